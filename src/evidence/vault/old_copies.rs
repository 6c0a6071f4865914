//! Files that had a task's name before the task's loop began, and how to recognise such files
//! later.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use crate::engine::state::notes::OldContent;
use crate::engine::tasks::old_copies::OldCopyNotes;
use crate::engine::tasks::orchestrator;
use crate::engine::tasks::placing::Age;
use crate::engine::{Loop, PENDING_APPROVAL, Whereabouts};
use crate::evidence::vault::stamps::{identity, size_and_date};
use crate::evidence::vault::tree::Entry;
use crate::evidence::vault::{Folders, named_tasks, tree};
use crate::sys::file;
use crate::text::path::file_name;
use crate::text::words;
use crate::text::words::composed;

/// How much of an old copy's start is compared.
const COMPARED: u64 = 64 * 1024;

/// Finds the files elsewhere that share a name with a `waiting` task, and date from `since` or
/// before.
pub fn find(
    folders: &Folders,
    state: &Loop,
    waiting: &[String],
    since: SystemTime,
) -> io::Result<OldCopyNotes> {
    // The first turn of an orchestrator's loop is over already, and may have put its task up
    // for approval.
    let mut asked: Vec<String> = named_tasks(state).into_iter().map(str::to_owned).collect();
    let pending = folders.vault.join(PENDING_APPROVAL);
    asked.retain(|task| !waiting.contains(task) && pending.join(file_name(task)).exists());
    let names = waiting
        .iter()
        .chain(&asked)
        .flat_map(|task| [file_name(task), orchestrator::filing_name(state, task)]);
    let names: HashSet<String> = names.map(|name| composed(name).into_owned()).collect();
    let mut notes = OldCopyNotes::default();
    let mut copied = HashSet::new();
    for (folder, place) in folders.destinations() {
        for entry in tree::files(&folder, &|name| names.contains(&*composed(name)))? {
            let is_filed = matches!(place, Whereabouts::Done | Whereabouts::Rejected);
            if !is_filed
                && asked
                    .iter()
                    .any(|task| file_name(task) == file_name(&entry.name))
            {
                continue;
            }
            let is_old =
                |metadata: &std::fs::Metadata| metadata.modified().is_ok_and(|at| at <= since);
            let Some(metadata) = entry.metadata()?.filter(is_old) else {
                continue;
            };
            notes.stamps.push(file::stamp(&metadata));
            copied.insert(composed(file_name(&entry.name)).into_owned());
            if is_filed {
                let (path, length) = (
                    file::shown(&entry.path, &folders.vault),
                    metadata.len().min(COMPARED),
                );
                let digest = digest_of_start(&entry.path, length);
                notes.contents.extend(digest.map(|digest| OldContent {
                    path,
                    length,
                    digest,
                }));
            }
        }
    }
    let stamp = |task: &String| file::stamp_of(&folders.source.join(task));
    notes.task_stamps = waiting
        .iter()
        .filter(|task| copied.contains(&*composed(file_name(task))))
        .map(stamp)
        .collect();
    if state.task_file.is_some() {
        // A task of the same name in another subfolder is not this loop's, wherever it goes.
        for other in folders.inbox().unwrap_or_default().tasks {
            let is_twin = |task: &&String| file_name(task) == file_name(&other);
            if !waiting.contains(&other)
                && let Some(task) = waiting.iter().find(is_twin)
            {
                notes.stamps.push(stamp(&other));
                notes.tasks_with_twins.push(task.clone());
            }
        }
    }
    Ok(notes)
}

fn digest_of_start(path: &Path, length: u64) -> Option<String> {
    // Opening a pipe would hang.
    let mut file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
    // At least one byte is read. Otherwise the start of an empty file would match every file.
    Some(words::digest(
        &file::read_at(&mut file, 0, length.max(1)).ok()?,
    ))
}

/// A loop's notes on old copies, ready to be searched.
pub struct OldCopies<'a> {
    vault: &'a Path,
    stamps: HashSet<&'a str>,
    traits: HashSet<&'a str>,
    contents: HashMap<&'a str, &'a OldContent>,
    tasks: HashSet<&'a str>,
}

impl<'a> OldCopies<'a> {
    pub fn of(state: &'a Loop, vault: &'a Path) -> Self {
        let notes = &state.runtime.tasks;
        Self {
            vault,
            stamps: notes.old_copies.iter().map(String::as_str).collect(),
            traits: notes
                .old_copies
                .iter()
                .flat_map(|stamp| [identity(stamp), size_and_date(stamp)])
                .collect(),
            contents: notes
                .old_contents
                .iter()
                .map(|old| (old.path.as_str(), old))
                .collect(),
            tasks: notes.task_stamps.iter().map(String::as_str).collect(),
        }
    }

    /// Returns `None` if the file has gone since the listing.
    pub fn age(&self, entry: &Entry) -> io::Result<Option<Age>> {
        let Some(metadata) = entry.metadata()? else {
            return Ok(None);
        };
        let stamp = file::stamp(&metadata);
        let starts_as_before = || {
            let old = self
                .contents
                .get(file::shown(&entry.path, self.vault).as_str());
            old.is_some_and(|old| {
                digest_of_start(&entry.path, old.length).as_ref() == Some(&old.digest)
            })
        };
        Ok(Some(if self.tasks.contains(stamp.as_str()) {
            Age::Task
        } else if self.stamps.contains(stamp.as_str()) || starts_as_before() {
            Age::Old
        } else if self.traits.contains(identity(&stamp))
            || self.traits.contains(size_and_date(&stamp))
        {
            Age::Doubtful
        } else {
            Age::New
        }))
    }
}
