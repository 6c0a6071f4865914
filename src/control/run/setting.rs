//! What an agent is started with.

use std::path::PathBuf;

use super::Drive;
use crate::control::held::Held;
use crate::engine::{Agent, VAULT_FOLDERS};

#[derive(Default)]
pub struct Setting {
    pub agent: Agent,
    pub folder: PathBuf,
    /// Folders outside `folder` that the work is in too.
    pub further: Vec<PathBuf>,
    pub checks: Vec<String>,
    /// The value of `RUN_VARIABLE`.
    pub run: String,
    /// In US dollars.
    pub budget_left: Option<f64>,
}

impl Drive {
    pub fn setting(&self) -> Setting {
        let Held { place, state, .. } = &self.held;
        let (vault, folders) = (place.vault(), self.held.folders());
        let mut further: Vec<PathBuf> =
            VAULT_FOLDERS.iter().filter(|_| place.has_vault()).map(|it| vault.join(it)).collect();
        let files = [self.held.work_file(), Some(self.held.progress())].into_iter().flatten();
        further.extend(files.filter_map(|file| Some(file.parent()?.to_owned())));
        further.extend(
            state.original_location.iter().flat_map(|_| [folders.source.clone(), folders.target.clone()]),
        );
        further.retain(|folder| !folder.starts_with(&place.project) && folder.is_dir());
        further.sort();
        further.dedup();
        Setting {
            agent: self.agent.clone(),
            folder: place.project.clone(),
            further,
            checks: self.held.checks(),
            run: self.session.id.clone(),
            budget_left: state.cost_budget().map(|budget| (budget - state.own.cost).max(0.0)),
        }
    }
}

impl Held {
    /// The commands that Ralph will run on the turn in progress.
    pub fn checks(&self) -> Vec<String> {
        let contract = self.contract().unwrap_or_default();
        let current = self.state.own.stories.current.as_ref().map(|(key, _)| key.as_str());
        let story = contract.stories.into_iter().find(|story| Some(story.key()) == current);
        contract.verify.into_iter().chain(story.into_iter().flat_map(|story| story.verify)).collect()
    }
}
