//! Commands that change a repository. An error is a clause in git's own words.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use crate::git::command::Git;

/// Runs a command that may run the project's hooks. Paths among the arguments are not patterns.
pub fn run(root: &Path, arguments: &[&str], seconds: u64) -> Result<(), String> {
    let arguments = [&["--literal-pathspecs"], arguments].concat();
    let git = Git {
        deadline: Duration::from_secs(seconds),
        ..Git::new(root, &arguments)
    };
    git.run_with_hooks().map_err(|error| error.to_string())
}

/// `ours` with the edits that lead from `base` to `theirs`. `None` where the edits conflict. The
/// files need not be in a repository.
pub fn merged(ours: &Path, base: &Path, theirs: &Path) -> Option<Vec<u8>> {
    let mut arguments: Vec<&OsStr> = vec!["merge-file".as_ref(), "--stdout".as_ref()];
    arguments.extend([ours, base, theirs].map(Path::as_os_str));
    Git::new(ours.parent()?, &arguments).output().ok()
}
