//! Questions for git. Where git is missing, or there is no repository, the answer is no.

use std::path::Path;
use std::process::Command;

use crate::sys::process;

/// Whether the file is tracked and unchanged, as after a clone.
pub fn is_as_committed(path: &Path) -> bool {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
    let mut git = Command::new("git");
    git.current_dir(folder).args([
        "--no-optional-locks",
        "status",
        "--porcelain",
        "-uall",
        "--ignored",
        "--",
    ]);
    process::capture(git.arg(name), b"")
        .is_ok_and(|output| output.status.success() && output.stdout.is_empty())
}
