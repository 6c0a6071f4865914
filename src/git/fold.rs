//! Taking an agent's own commits off the branch, while their changes stay in the files.

use crate::engine::finished::TRAILER;
use crate::git::checkpoint;
use crate::git::command::{GitError, ask};
use crate::git::repo::{Repo, checked_id};

/// Moves the branch from `head` back towards `base`, and saves what it held under a ref with this
/// stem. Returns that ref, or `None` where no commit could be taken off.
///
/// A commit stays, with all below it, if it was pushed or tagged, is a merge, or is by anyone else
/// than the user.
pub fn fold(repo: Repo, base: &str, head: &str, stem: &str) -> Result<Option<String>, GitError> {
    let range = format!("{}..{head}", checked_id(base)?);
    let format =
        format!("--format=%H%x09%P%x09<%ae>%x09%(trailers:key={TRAILER},valueonly,separator=%x2C)");
    let commits = repo.ask(&[
        "log",
        "--no-show-signature",
        "--first-parent",
        &format,
        &range,
    ])?;
    let unpublished = repo.ask(&["rev-list", &range, "--not", "--remotes", "--tags"])?;
    let user = ask(repo.root, &["var", "GIT_AUTHOR_IDENT"])
        .unwrap_or_default()
        .concat();
    let commits: Vec<Vec<&str>> = commits
        .lines()
        .map(|line| line.split('\t').collect())
        .collect();
    let is_agents = |commit: &&Vec<&str>| matches!(commit[..], [id, parents, author, ..] if unpublished.contains(id) && !parents.contains(' ') && user.contains(author));
    // The agent may also have amended or dropped a commit of Ralph's, and that commit then comes
    // back.
    let target = if commits.iter().all(|commit| is_agents(&commit)) {
        base
    } else {
        let is_no_storys = |commit: &&Vec<&str>| commit.get(3).is_none_or(|story| story.is_empty());
        match commits
            .iter()
            .take_while(|commit| is_agents(commit) && is_no_storys(commit))
            .last()
        {
            Some(oldest) => oldest[1],
            None => return Ok(None),
        }
    };
    let name = checkpoint::keep_numbered(repo, head, stem)?;
    repo.ask(&[
        "update-ref",
        "-m",
        "ralph: fold the agent's commits",
        "HEAD",
        target,
        head,
    ])?;
    Ok(Some(name))
}
