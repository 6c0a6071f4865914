//! What an agent is started with.

use std::path::PathBuf;

use crate::agents::LaunchSpec;
use crate::control::run::RunHandle;
use crate::engine::VAULT_FOLDERS;
use crate::loops::StoredLoop;

impl RunHandle {
    pub fn spec(&self) -> LaunchSpec {
        let StoredLoop { project, state, .. } = &self.stored;
        let (vault, folders) = (project.vault(), self.stored.folders());
        let mut further: Vec<PathBuf> =
            VAULT_FOLDERS.iter().filter(|_| project.has_vault()).map(|it| vault.join(it)).collect();
        let files = [self.stored.work_file(), Some(self.stored.progress())].into_iter().flatten();
        further.extend(files.filter_map(|file| Some(file.parent()?.to_owned())));
        further.extend(
            state.original_location.iter().flat_map(|_| [folders.source.clone(), folders.target.clone()]),
        );
        further.retain(|folder| !folder.starts_with(&project.root) && folder.is_dir());
        further.sort();
        further.dedup();
        LaunchSpec {
            agent: self.agent.clone(),
            folder: project.root.clone(),
            further,
            checks: self.stored.checks(),
            run: self.session.id.clone(),
            budget_left: state.cost_budget().map(|budget| (budget - state.runtime.cost).max(0.0)),
        }
    }
}

impl StoredLoop {
    /// The commands that Ralph will run on the turn in progress.
    pub fn checks(&self) -> Vec<String> {
        let contract = self.contract().unwrap_or_default();
        let current = self.state.runtime.stories.current.as_ref().map(|(key, _)| key.as_str());
        let story = contract.stories.into_iter().find(|story| Some(story.key()) == current);
        contract.verify.into_iter().chain(story.into_iter().flat_map(|story| story.verify)).collect()
    }
}
