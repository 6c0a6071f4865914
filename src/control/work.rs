//! The work that a loop holds: what it is, and that no other loop holds it too.

use std::time::SystemTime;

use super::held::Held;
use super::{Caller, report};
use crate::engine::{Strategy, Whereabouts, words};
use crate::error::{Error, Result};
use crate::evidence::vault::task_name;
use crate::sys::file;

impl Held {
    /// Settles the strategy by what is in the vault now.
    pub fn choose_strategy(&mut self) -> Result<()> {
        let inbox = file::if_present(self.folders().inbox())?;
        self.state.choose_strategy(inbox.as_deref());
        match self.state.strategy() {
            Strategy::Prd => {
                _ = self.state.prd_file.get_or_insert_with(|| self.place.show(&self.place.prd()));
            }
            Strategy::Checklist => {
                _ = self.state.checklist_file.get_or_insert_with(|| self.place.show(&self.place.plan()));
            }
            _ => {}
        }
        Ok(())
    }

    /// Notes the tasks that wait, and the files of the same name that were there by `since`.
    pub fn note_tasks(&mut self, since: SystemTime) -> Result<()> {
        if self.state.strategy() == Strategy::FileMovement {
            let folders = self.folders();
            let waiting = folders.survey(&self.state)?.at(Whereabouts::Source);
            self.state.own.tasks.old_copies = folders.old_copies(&waiting, since)?;
            if self.state.task_file.is_none() {
                self.state.own.tasks_left = waiting;
            }
        }
        Ok(())
    }

    pub fn ensure_free<'a>(&self, caller: &Caller, others: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        let mut rivals = others
            .into_iter()
            .filter(|other| other.state.id != self.state.id && !other.state.status.is_finished());
        let Some((held, work)) = rivals.find_map(|other| Some((other, self.shared_work(other)?))) else {
            return Ok(());
        };
        let other = &held.state;
        let message = format!("loop {} ({}) already holds {work}", other.id, other.status.label());
        let (resume, cancel) = (report::resume_command(caller, held), caller.command("cancel"));
        Err(Error::refused(
            message,
            match other.status {
                crate::engine::Status::Paused => {
                    format!("{resume} {0} goes on with it; {cancel} {0} ends it.", other.id)
                }
                _ => format!("{cancel} {} ends it.", other.id),
            },
        ))
    }

    pub fn holds_any(&self, tasks: &[String]) -> bool {
        self.held_tasks().is_some_and(|held| {
            tasks.iter().any(|task| held.is_empty() || held.iter().any(|it| *it == words::composed(task)))
        })
    }

    fn shared_work(&self, other: &Self) -> Option<String> {
        let (state, is_beside) = (&self.state, self.place.project == other.place.project);
        if let Some(worktree) = state.worktree().filter(|_| is_beside) {
            return Some(format!("the worktree {}", worktree.name));
        }
        if let Some(file) = self.work_file() {
            // Worktrees have copies of one PRD, and each may take a story. Each has a plan of its own.
            let apart =
                state.story.is_some() && other.state.story.is_some() && state.story != other.state.story;
            let is_copy = state.prd_file.is_some() && state.prd_file == other.state.prd_file && !apart;
            return (other.work_file()? == file || is_copy).then(|| self.place.show(&file));
        }
        let is_twin = state.own.run.is_some() && other.state.own.run.is_some() && other.has_session();
        if is_twin && is_beside && state.task() == other.state.task() {
            return Some("this task".to_owned());
        }
        let (mine, theirs) = (self.held_tasks()?, other.held_tasks()?);
        if file::resolve(&self.folders().source) != file::resolve(&other.folders().source) {
            return None;
        }
        match (mine.as_slice(), theirs.as_slice()) {
            (_, []) => Some(format!("all of {}", self.names().source)),
            ([], named) => Some(words::list(named)),
            _ => mine.iter().find(|task| theirs.contains(task)).map(|task| words::one_line(task, 120)),
        }
    }

    /// The names of the tasks held. An empty list is the whole folder, and `None` is no task.
    fn held_tasks(&self) -> Option<Vec<String>> {
        let mut settled = self.clone();
        if settled.state.own.began.is_none() {
            settled.choose_strategy().ok()?;
        }
        let named: Vec<String> = settled
            .state
            .named_tasks()
            .into_iter()
            .map(|task| words::composed(task_name(task)).into_owned())
            .collect();
        (!named.is_empty() || settled.state.strategy() == Strategy::FileMovement).then_some(named)
    }
}
