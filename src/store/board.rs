//! What the board keeps: a file for each task in `board/`, and the user's settings.

mod header;
pub mod settings;
mod task;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use task::{Column, Fields, Task};

use super::{Ledger, Place};
use crate::error::{Error, Result};
use crate::sys::file::{self, MIB, Survives};

/// Room for the longest description that the API takes, in UTF-16.
const LARGEST: u64 = 4 * MIB;

impl Place {
    pub fn board(&self) -> PathBuf {
        self.dir.join("board")
    }

    pub fn task_file(&self, id: &str) -> PathBuf {
        self.board().join(format!("{id}.md"))
    }

    /// The folders in which a loop's files appear and change.
    pub fn loop_folders(&self) -> Vec<PathBuf> {
        self.slots().iter().map(|slot| slot.dir().to_owned()).chain([self.further_loops()]).collect()
    }
}

/// The task files, each read again only once it has changed.
#[derive(Default)]
pub struct Shelf(HashMap<String, (String, Arc<Task>)>);

#[derive(Default)]
pub struct Listing {
    /// In the order of their cards.
    pub tasks: Vec<Arc<Task>>,
    /// The files that are no task as they stand, by id.
    pub unreadable: Vec<(String, Error)>,
}

impl Shelf {
    pub fn list(&mut self, place: &Place) -> Result<Listing> {
        let (mut known, mut listing) = (std::mem::take(&mut self.0), Listing::default());
        for entry in file::if_present(fs_err::read_dir(place.board()))?.into_iter().flatten() {
            let path = entry?.path();
            let Some(id) = id_of(&path) else { continue };
            let stamp = file::stamp_of(&path);
            let found = match known.remove(id) {
                Some((old, task)) if old == stamp => Ok(Some(task)),
                _ => read(id, &path),
            };
            match found {
                Ok(None) => {}
                Ok(Some(task)) => {
                    self.0.insert(id.to_owned(), (stamp, Arc::clone(&task)));
                    listing.tasks.push(task);
                }
                Err(problem) => listing.unreadable.push((id.to_owned(), problem)),
            }
        }
        listing.tasks.sort_by(|a, b| a.fields.position.total_cmp(&b.fields.position).then(a.id.cmp(&b.id)));
        listing.unreadable.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(listing)
    }

    /// Two writes within one tick of the file system's clock can have the same stamp.
    pub fn forget(&mut self, id: &str) {
        self.0.remove(id);
    }
}

/// Editors' lock files start with a dot or a tilde.
fn id_of(path: &Path) -> Option<&str> {
    let id = path.file_name()?.to_str()?.strip_suffix(".md")?;
    (!id.is_empty() && !id.starts_with(['.', '~']) && !id.eq_ignore_ascii_case("README")).then_some(id)
}

fn read(id: &str, path: &Path) -> Result<Option<Arc<Task>>> {
    let parse = |text: String| Task::parse(id, &text).map_err(|cause| Error::unreadable(path, cause));
    Ok(file::read_text(path, LARGEST)?.map(parse).transpose()?.map(Arc::new))
}

#[expect(clippy::unused_self, reason = "holding the lock is the right to write")]
impl Ledger<'_> {
    pub fn save_task(&self, place: &Place, task: &Task) -> Result<()> {
        fs_err::create_dir_all(place.board())?;
        Ok(file::write(&place.task_file(&task.id), task.text().as_bytes(), Survives::PowerLoss)?)
    }

    pub fn remove_task(&self, place: &Place, id: &str) -> Result<()> {
        Ok(fs_err::remove_file(place.task_file(id))?)
    }
}
