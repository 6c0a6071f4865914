//! The shortcuts in a change that git holds.

use crate::engine::shortcuts::{Finder, Shortcut};
use crate::git::command::GitError;
use crate::git::{Repo, patch};

/// `old` and `new` are ids of commits or trees, and `checks` are the loop's check commands.
pub fn between(
    repo: Repo,
    old: &str,
    new: &str,
    checks: &[&str],
) -> Result<Vec<Shortcut>, GitError> {
    let finder = Finder::new(checks);
    let files = patch::versions(repo, old, new, |path| finder.reads(path))?;
    finder.find(&files, |is_test| {
        patch::versions(repo, &repo.empty_tree()?, new, is_test)
    })
}
