//! Commands that change a repository. An error is a clause in git's own words.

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

/// Stages these paths. Unlike `git add`, this accepts a path whose removal is already staged.
pub fn stage(root: &Path, paths: &[String]) -> Result<(), String> {
    let arguments = [
        "update-index",
        "--add",
        "--remove",
        "--replace",
        "-z",
        "--stdin",
    ];
    let list: String = paths.iter().flat_map(|path| [path, "\0"]).collect();
    let git = Git {
        input: list.as_bytes(),
        // Large files and their filters can take any time.
        deadline: Duration::MAX,
        ..Git::new(root, &arguments)
    };
    git.output().map(drop).map_err(|error| error.to_string())
}
