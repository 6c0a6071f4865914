//! What the board keeps: a file for each task in `board/`, and the user's settings.

mod header;
pub mod settings;
mod task;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

pub use self::task::{Column, Fields, Task};
use crate::error::{Error, Result};
use crate::store::Project;
use crate::sys::file;
use crate::sys::file::MIB;

/// Room for the longest description that the API takes, in UTF-16.
const LARGEST: u64 = 4 * MIB;

/// A cache of the task files. A file is read again only when its stamp has changed.
#[derive(Default)]
pub struct TaskCache(HashMap<String, (String, Arc<Task>)>);

#[derive(Default)]
pub struct Listing {
    /// The tasks, in the order of their cards.
    pub tasks: Vec<Arc<Task>>,
    /// The files that cannot be read as tasks, by id.
    pub unreadable: Vec<(String, Error)>,
}

impl TaskCache {
    pub fn list(&mut self, project: &Project) -> Result<Listing> {
        let (mut known, mut listing) = (std::mem::take(&mut self.0), Listing::default());
        for entry in file::if_present(fs_err::read_dir(project.board()))?
            .into_iter()
            .flatten()
        {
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
        listing.tasks.sort_by(|a, b| {
            a.fields
                .position
                .total_cmp(&b.fields.position)
                .then(a.id.cmp(&b.id))
        });
        listing.unreadable.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(listing)
    }

    /// Drops a task from the cache. Call this after a write, because two writes within one tick of
    /// the file system's clock can have the same stamp.
    pub fn forget(&mut self, id: &str) {
        self.0.remove(id);
    }
}

/// The id of the task in this file. A README is not a task, and nor is an editor's lock file, which
/// starts with a dot or a tilde.
fn id_of(path: &Path) -> Option<&str> {
    let id = path.file_name()?.to_str()?.strip_suffix(".md")?;
    (!id.is_empty() && !id.starts_with(['.', '~']) && !id.eq_ignore_ascii_case("README"))
        .then_some(id)
}

fn read(id: &str, path: &Path) -> Result<Option<Arc<Task>>> {
    let parse =
        |text: String| Task::parse(id, &text).map_err(|cause| Error::unreadable(path, cause));
    Ok(file::read_text(path, LARGEST)?
        .map(parse)
        .transpose()?
        .map(Arc::new))
}
