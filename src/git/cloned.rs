//! Links that came with a repository. Whoever wrote the repository chose where they lead.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::git;
use crate::git::command::ask;
use crate::sys::file;

/// Deep enough for every file that Ralph keeps under its folder.
const WHOLE_FOLDER: usize = 4;

/// A link that git tracks and that leads out of its repository, on the way to `path` or at it.
pub fn link_leading_out(path: &Path) -> Option<PathBuf> {
    let mut steps = path.ancestors();
    let link = steps.find(|step| step.is_symlink() && leads_out(step));
    link.map(Path::to_owned)
}

/// Like `link_leading_out`, and also looks inside the folder, but not inside those `passed_over`.
pub fn link_in_folder(folder: &Path, passed_over: &[PathBuf]) -> Option<PathBuf> {
    link_leading_out(folder).or_else(|| link_below(folder, WHOLE_FOLDER, passed_over))
}

fn link_below(folder: &Path, depth: usize, passed_over: &[PathBuf]) -> Option<PathBuf> {
    let is_passed_over = |path: &Path| passed_over.iter().any(|it| it == path);
    if depth == 0 || is_passed_over(folder) {
        return None;
    }
    // Links are followed here and not by the walk, which would hide a link that it cannot open.
    WalkDir::new(folder)
        .max_depth(depth)
        .into_iter()
        .filter_entry(|entry| !entry.file_type().is_dir() || !is_passed_over(entry.path()))
        .flatten()
        .filter(|entry| entry.depth() > 0 && entry.path_is_symlink())
        .find_map(|link| {
            if leads_out(link.path()) {
                Some(link.into_path())
            } else {
                link_below(link.path(), depth - link.depth(), passed_over)
            }
        })
}

fn leads_out(link: &Path) -> bool {
    let (Some(folder), Some(name)) = (link.parent().map(file::resolve), link.file_name()) else {
        return false;
    };
    let Some(root) = git::root(&folder) else {
        return false;
    };
    // A link to nothing counts, because writing through it would make the file. So does one into
    // .git.
    let stays_inside = dunce::canonicalize(link)
        .is_ok_and(|target| target.starts_with(root) && !target.starts_with(root.join(".git")));
    if stays_inside {
        return false;
    }
    // Where git cannot answer, nothing shows that the user made the link.
    let question = [
        "--literal-pathspecs",
        "ls-files",
        "-z",
        "--",
        &name.to_string_lossy(),
    ];
    ask(&folder, &question).is_none_or(|tracked| !tracked.is_empty())
}
