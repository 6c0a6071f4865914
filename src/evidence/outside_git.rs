//! The files of a project that no git tree holds.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::evidence::walk;
use crate::git;
use crate::sys::file::{self, MIB};
use crate::text::words;

/// More files than this are not read.
const MOST_FILES: usize = 20_000;

/// Those of the project and its vault that git does not look into. `repository` is the top of the
/// work tree, with its status.
pub fn folders(
    project: &Path,
    vault: &Path,
    repository: Option<(&Path, &git::Status)>,
) -> Vec<PathBuf> {
    let is_unseen = |folder: &&Path| {
        repository.is_none_or(|(root, status)| {
            let holds_folder = |ignored: &String| folder.starts_with(root.join(ignored));
            !folder.starts_with(root) || status.ignored.iter().any(holds_folder)
        })
    };
    let mut folders: Vec<&Path> = [project, vault].into_iter().filter(is_unseen).collect();
    folders.dedup_by(|vault, project| vault.starts_with(project));
    folders.into_iter().map(Path::to_owned).collect()
}

/// Files in the order of their paths.
pub struct Files(Vec<SeenFile>);

struct SeenFile {
    path: PathBuf,
    /// A digest of the content, or the stamp of a large file.
    version: String,
    modified: Option<SystemTime>,
}

/// Reads the files at these places, and those under them. `None` where there are too many.
pub fn read(places: &[PathBuf], is_left_out: &(dyn Fn(&Path) -> bool + Sync)) -> Option<Files> {
    let describe = |path: &Path| {
        let metadata = path
            .symlink_metadata()
            .ok()
            .filter(|_| !is_left_out(path))?;
        let is_small = metadata.is_file() && metadata.len() <= MIB;
        let bytes = is_small.then(|| std::fs::read(path).ok()).flatten();
        Some(SeenFile {
            path: path.to_owned(),
            version: bytes.map_or_else(|| file::stamp(&metadata), |it| words::digest(&it)),
            modified: metadata.modified().ok(),
        })
    };
    let mut files = Vec::new();
    for place in places {
        let room = MOST_FILES.checked_sub(files.len())?;
        files.extend(walk::describe(place, room, &describe)?);
    }
    files.sort_by(|one, other| one.path.cmp(&other.path));
    Some(Files(files))
}

impl Files {
    pub fn digest(&self) -> String {
        let parts = self.0.iter().flat_map(|file| {
            [
                file.path.as_os_str().as_encoded_bytes(),
                file.version.as_bytes(),
            ]
        });
        words::digest(&parts.collect::<Vec<_>>().join(&0))
    }

    pub fn changed_since(&self, moment: SystemTime) -> impl Iterator<Item = &Path> {
        let is_newer = move |file: &&SeenFile| file.modified.is_none_or(|at| at >= moment);
        self.0
            .iter()
            .filter(is_newer)
            .map(|file| file.path.as_path())
    }
}
