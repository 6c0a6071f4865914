//! What a run's agent is started with.

use std::path::PathBuf;

use crate::agents::LaunchSpec;
use crate::engine::{APPROVED, Agent, REJECTED, Usage, VAULT_FOLDERS, limits};
use crate::evidence::vault::Folders;
use crate::loops::StoredLoop;

/// `run` is the runner's id.
pub fn of(stored: &StoredLoop, agent: &Agent, run: &str) -> LaunchSpec {
    let state = &stored.state;
    LaunchSpec {
        agent: agent.clone(),
        folder: stored.project.root.clone(),
        further: further_folders(stored),
        checks: current_checks(stored),
        run: run.to_owned(),
        budget_left: limits::cost_left(state, Usage::default()),
        needs_approval: state.runtime.needs_approval.clone(),
        review_schema: None,
    }
}

/// The folders outside the project that the agent must be able to write in.
pub fn further_folders(stored: &StoredLoop) -> Vec<PathBuf> {
    let project = &stored.project;
    let files = [stored.work_file(), Some(stored.progress_file())]
        .into_iter()
        .flatten();
    let mut folders: Vec<PathBuf> = files
        .filter_map(|file| Some(file.parent()?.to_owned()))
        .collect();
    if project.has_vault() {
        folders.extend(VAULT_FOLDERS.map(|name| project.vault().join(name)));
    }
    if project.approvals() == project.ralph_dir {
        folders.extend([APPROVED, REJECTED].map(|name| project.ralph_dir.join(name)));
    }
    if stored.state.original_location.is_some() {
        let Folders { source, target, .. } = stored.folders();
        folders.extend([source, target]);
    }
    folders.retain(|folder| !folder.starts_with(&project.root) && folder.is_dir());
    folders.sort();
    folders.dedup();
    folders
}

/// The commands that Ralph will run on the turn in progress.
pub fn current_checks(stored: &StoredLoop) -> Vec<String> {
    let contract = stored.contract().unwrap_or_default();
    let current = stored
        .state
        .runtime
        .stories
        .current
        .as_ref()
        .map(|(key, _)| key.as_str());
    let story = contract
        .stories
        .into_iter()
        .find(|story| Some(story.key()) == current);
    contract
        .verify
        .into_iter()
        .chain(story.into_iter().flat_map(|story| story.verify.clone()))
        .collect()
}
