//! Making, changing and deleting tasks.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::board::services::loops::Loops;
use crate::board::services::{Answer, Board, Fault, Job, lock_mutex, order};
use crate::engine::Mode;
use crate::error::Error;
use crate::prd::document::slug;
use crate::store::LockedStore;
use crate::store::board::{Column, Fields, Listing, Task};
use crate::text::words;

const LONGEST_TITLE: usize = 500;
const LONGEST_WORKTREE: usize = 64;

/// A task with its latest loop.
#[derive(Clone, PartialEq)]
pub struct Card {
    pub task: Arc<Task>,
    pub latest: Option<Arc<Value>>,
}

impl Serialize for Card {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<'a> {
            id: &'a str,
            title: &'a str,
            description: &'a str,
            status: Column,
            position: f64,
            ralph_enabled: bool,
            plan_iterations: u32,
            build_iterations: u32,
            error: Option<&'a str>,
            #[serde(rename = "loop")]
            latest: Option<&'a Value>,
        }
        let Task { id, fields, .. } = &*self.task;
        let shown = Shown {
            id,
            title: &fields.title,
            description: &fields.description,
            status: fields.status,
            position: fields.position,
            ralph_enabled: fields.ralph_enabled,
            plan_iterations: Job::Playbook(Mode::Plan).limit(fields),
            build_iterations: Job::Playbook(Mode::Build).limit(fields),
            error: fields.error.as_deref(),
            latest: self.latest.as_deref(),
        };
        shown.serialize(serializer)
    }
}

/// What to change in a task. `None` leaves a thing as it is.
#[derive(Default)]
pub struct Edit {
    pub title: Option<String>,
    pub description: Option<String>,
    pub status: Option<Column>,
    /// The card's place in its column, from 0 at the top.
    pub index: Option<usize>,
    pub ralph_enabled: Option<bool>,
    pub plan_iterations: Option<u32>,
    pub build_iterations: Option<u32>,
    /// An empty one clears it.
    pub error: Option<String>,
}

impl Edit {
    fn apply(&self, fields: &mut Fields) -> Answer<()> {
        if let Some(title) = &self.title {
            fields.title = title_from(title)?;
        }
        if let Some(description) = &self.description {
            fields.description = description.replace("\r\n", "\n");
        }
        if let Some(error) = &self.error {
            fields.error = Some(error.clone()).filter(|error| !error.is_empty());
        }
        fields.status = self.status.unwrap_or(fields.status);
        fields.ralph_enabled = self.ralph_enabled.unwrap_or(fields.ralph_enabled);
        fields.plan_iterations = self.plan_iterations.or(fields.plan_iterations);
        fields.build_iterations = self.build_iterations.or(fields.build_iterations);
        Ok(())
    }
}

fn title_from(typed: &str) -> Result<String, Error> {
    let title = typed.replace(char::is_control, " ").trim().to_owned();
    match title.chars().count() {
        0 => Err(Error::usage(
            "a task needs a title",
            "Say in a line what is to be done.",
        )),
        1..=LONGEST_TITLE => Ok(title),
        _ => Err(Error::usage(
            format!("the title is longer than {LONGEST_TITLE} characters"),
            "Put the rest in the description.",
        )),
    }
}

/// Words that are safe in a file's name and a branch's, and then a mark that tells the task from others.
fn name_from(words: &str, mark: &str) -> String {
    let plain = slug(&words.replace(|c: char| !c.is_ascii(), " "));
    format!(
        "{}-{}",
        if plain.is_empty() { "task" } else { &plain },
        &words::digest(mark.as_bytes())[10..]
    )
}

/// The name of a task's worktree, and of its branch. A file that a person named may be called anything.
pub fn worktree_of(id: &str) -> String {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9'))
    };
    if id.len() <= LONGEST_WORKTREE && id.split('-').all(is_word) {
        id.to_owned()
    } else {
        name_from(id, id)
    }
}

fn find(listing: Listing, id: &str) -> Answer<Arc<Task>> {
    let problem = listing
        .unreadable
        .into_iter()
        .find(|(name, _)| name == id)
        .map(|(_, problem)| problem.into());
    let task = listing.tasks.into_iter().find(|task| task.id == id);
    task.ok_or_else(|| problem.unwrap_or_else(|| Fault::unknown("task", id)))
}

impl Loops {
    pub fn card(&self, task: Arc<Task>) -> Card {
        Card {
            latest: self.latest_of(&task.id).map(|it| Arc::clone(&it.summary)),
            task,
        }
    }
}

impl Board {
    pub fn listing(&self) -> Answer<Listing> {
        Ok(lock_mutex(&self.task_cache).list(&self.project)?)
    }

    /// An id is only ever compared with the files' names, so it cannot lead out of the folder.
    pub fn task(&self, id: &str) -> Answer<Arc<Task>> {
        find(self.listing()?, id)
    }

    pub fn card(&self, id: &str) -> Answer<Card> {
        let task = self.task(id)?;
        Ok(self.loops()?.card(task))
    }

    pub fn cards(&self) -> Answer<Vec<Card>> {
        let loops = self.loops()?;
        Ok(self
            .listing()?
            .tasks
            .into_iter()
            .map(|task| loops.card(task))
            .collect())
    }

    /// Puts a new task at the top of its column, and gives its id.
    pub fn create(&self, edit: &Edit) -> Answer<String> {
        let mut fields = Fields {
            title: title_from(edit.title.as_deref().unwrap_or_default())?,
            ..Fields::default()
        };
        edit.apply(&mut fields)?;
        let locked = LockedStore::create(&self.project)?;
        let id = loop {
            let id = name_from(
                &fields.title,
                &format!("{:?}", std::time::SystemTime::now()),
            );
            if !self.project.task_file(&id).exists() {
                break id;
            }
        };
        self.save(
            &locked,
            Task::new(id.clone(), fields),
            Some(edit.index.unwrap_or(0)),
        )?;
        Ok(id)
    }

    /// A task that changes columns goes to the top, unless it is given a place.
    pub fn edit(&self, id: &str, edit: &Edit) -> Answer<()> {
        // Tried first, so that a refusal makes no folder and no lock.
        edit.apply(&mut self.task(id)?.fields.clone())?;
        let locked = LockedStore::create(&self.project)?;
        let old = self.task(id)?;
        let mut task = Task::clone(&old);
        edit.apply(&mut task.fields)?;
        let index = edit
            .index
            .or((task.fields.status != old.fields.status).then_some(0));
        if task == *old && index.is_none() {
            Ok(())
        } else {
            self.save(&locked, task, index)
        }
    }

    fn save(&self, locked: &LockedStore, mut task: Task, index: Option<usize>) -> Answer<()> {
        if let Some(index) = index {
            let mut column = self.listing()?.tasks;
            column.retain(|other| other.fields.status == task.fields.status && other.id != task.id);
            let positions: Vec<f64> = column.iter().map(|other| other.fields.position).collect();
            let placing = order::insert(&positions, index);
            for (at, position) in placing.shifted {
                let mut other = Task::clone(&column[at]);
                other.fields.position = position;
                self.write(locked, &other)?;
            }
            task.fields.position = placing.position;
        }
        self.write(locked, &task)
    }

    fn write(&self, locked: &LockedStore, task: &Task) -> Answer<()> {
        locked.save_task(&self.project, task)?;
        lock_mutex(&self.task_cache).forget(&task.id);
        Ok(())
    }

    /// Removes the task's file. Its branch and worktree may hold work, so they stay.
    pub fn delete(&self, id: &str) -> Answer<String> {
        let task = self.task(id)?;
        let _alone = self.claim(id)?;
        let loops = self.loops()?;
        let latest = loops.latest_of(id);
        if let Some(going) = latest.filter(|it| !it.status.is_finished()) {
            let message = format!("this task's loop {} is {}", going.id, going.status.label());
            return Err(Error::refused(message, "Stop or cancel it first.").into());
        }
        LockedStore::create(&self.project)?.remove_task(&self.project, id)?;
        let kept = latest
            .and_then(|it| it.worktree.as_ref())
            .map(|it| format!(" Its branch {} stays.", it.branch));
        Ok(format!(
            "deleted \"{}\".{}",
            words::one_line(&task.fields.title, 80),
            kept.unwrap_or_default()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_file_name_gives_a_worktree_name_of_its_own() {
        assert_eq!(worktree_of("fix-login-1a2b3c"), "fix-login-1a2b3c");
        let ids = [
            "Fix login",
            "fix login",
            "日本語",
            "한국어",
            "--force",
            "a..b.lock",
            &"long-".repeat(30),
        ];
        let names: std::collections::HashSet<String> =
            ids.iter().map(|id| worktree_of(id)).collect();
        assert_eq!(names.len(), ids.len());
        for name in names {
            assert_eq!(worktree_of(&name), name);
        }
    }
}
