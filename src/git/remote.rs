//! A repository's remote, and pushing a branch to it.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use crate::git::command::{Git, GitError, ask};

/// Nobody may be there to type a password.
const NO_PROMPT: (&str, &str) = ("GIT_TERMINAL_PROMPT", "0");

/// The remote that git itself would push this branch to.
pub fn for_branch(root: &Path, branch: &str) -> Option<String> {
    let lines = |arguments: &[&str]| -> Vec<String> {
        ask(root, arguments)
            .unwrap_or_default()
            .concat()
            .lines()
            .map(str::to_owned)
            .collect()
    };
    let remotes = lines(&["remote"]);
    let settings = [
        format!("branch.{branch}.pushRemote"),
        "remote.pushDefault".to_owned(),
        format!("branch.{branch}.remote"),
    ];
    let preferred = settings
        .iter()
        .flat_map(|key| lines(&["config", "--get", key]));
    let known = preferred
        .chain(["origin".to_owned()])
        .find(|name| remotes.contains(name));
    known.or(remotes.into_iter().next())
}

/// The remote's default branch. `None` where the remote does not say.
pub fn default_branch(root: &Path, remote: &str) -> Result<Option<String>, GitError> {
    let arguments = ["ls-remote", "--symref", "--", remote, "HEAD"];
    let git = Git {
        env: &[(NO_PROMPT.0, OsStr::new(NO_PROMPT.1))],
        ..Git::new(root, &arguments)
    };
    let answer = git.fields()?.concat();
    let name = answer
        .lines()
        .find_map(|line| line.strip_prefix("ref: refs/heads/")?.split('\t').next());
    Ok(name.map(str::to_owned))
}

/// Pushes one branch, and no tag or other ref. It never forces.
pub fn push(root: &Path, remote: &str, branch: &str) -> Result<(), GitError> {
    let both = format!("refs/heads/{branch}:refs/heads/{branch}");
    let arguments = [
        "-c",
        "advice.pushUpdateRejected=false",
        "push",
        "--no-follow-tags",
        "--set-upstream",
        "--",
        remote,
        &both,
    ];
    Git {
        env: &[(NO_PROMPT.0, OsStr::new(NO_PROMPT.1))],
        deadline: Duration::from_secs(1800),
        ..Git::new(root, &arguments)
    }
    .run_with_hooks()
}

/// Whether the remote's default branch, as last fetched, has every commit of this branch.
pub fn has_nothing_beyond(root: &Path, branch: &str, remote: &str, default: &str) -> bool {
    let (branch, default) = (
        format!("refs/heads/{branch}"),
        format!("refs/remotes/{remote}/{default}"),
    );
    ask(root, &["merge-base", "--is-ancestor", &branch, &default]).is_some()
}
