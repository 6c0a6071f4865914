//! The shortcuts in a change that git holds.

use crate::engine::shortcuts::{self, Shortcut};
use crate::git::command::GitError;
use crate::git::{Repo, patch};

/// `old` and `new` are ids of commits or trees, and `checks` are the loop's check commands.
pub fn between(
    repo: Repo,
    old: &str,
    new: &str,
    checks: &[&str],
) -> Result<Vec<Shortcut>, GitError> {
    let files = patch::versions(repo, old, new, |path| shortcuts::is_read(path, checks))?;
    Ok(shortcuts::find(&files, checks))
}
