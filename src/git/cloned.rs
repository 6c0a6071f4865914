//! Links that came with a repository. Whoever wrote the repository chose where they lead.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::git;
use crate::git::command::ask;
use crate::sys::file;

/// Deep enough for every file that Ralph keeps under its folder.
pub const WHOLE_FOLDER: usize = 4;

/// A link that git tracks and that leads out of its repository: on the way to `path`, at it, or up
/// to `depth` levels below it.
pub fn link_leading_out(path: &Path, depth: usize) -> Option<PathBuf> {
    let on_the_way = path
        .ancestors()
        .find(|step| step.is_symlink() && leads_out(step));
    on_the_way
        .map(Path::to_owned)
        .or_else(|| link_below(path, depth))
}

fn link_below(folder: &Path, depth: usize) -> Option<PathBuf> {
    if depth == 0 {
        return None;
    }
    // Links are followed here and not by the walk, which would hide a link that it cannot open.
    WalkDir::new(folder)
        .max_depth(depth)
        .into_iter()
        .flatten()
        .filter(|entry| entry.depth() > 0 && entry.path_is_symlink())
        .find_map(|link| {
            if leads_out(link.path()) {
                Some(link.into_path())
            } else {
                link_below(link.path(), depth - link.depth())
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
