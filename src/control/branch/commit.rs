//! One commit on a loop's branch. It takes only what the loop changed, and never pushes.

use std::collections::HashSet;

use crate::control::branch::workplace::Workplace;
use crate::engine::commits;
use crate::engine::commits::{Cause, ChangedPath, LeftOut};
use crate::git;
use crate::git::command::GitError;
use crate::git::{Change, ChangeKind, GitPath, Status};
use crate::sys::file::MIB;
use crate::text::words;

#[derive(Default)]
pub struct Made {
    /// `None` where there was nothing to commit.
    pub id: Option<String>,
    /// What has changed since it was last named, and could not go in.
    pub left_out: Vec<LeftOut>,
    /// What went in, and was not the loop's alone.
    pub shared: Vec<String>,
}

/// Commits the changed paths that are wanted and are the loop's own.
pub fn make(
    workplace: &Workplace,
    is_wanted: &dyn Fn(&GitPath) -> bool,
    message: &str,
    may_be_empty: bool,
) -> Result<Made, GitError> {
    let (repo, ownership) = (workplace.repo, workplace.ownership());
    let status = repo.status()?;
    let wanted: Vec<&Change> = status
        .changes
        .iter()
        .filter(|it| is_wanted(&it.path))
        .collect();
    if wanted.is_empty() && !may_be_empty {
        return Ok(Made::default());
    }
    ensure_ready(workplace, &status)?;
    let staged = wanted.iter().filter(|it| it.kind == ChangeKind::Added);
    let staged: Vec<GitPath> = staged.map(|it| it.path.clone()).collect();
    let ignored = git::ignored::among(repo.root, &staged).unwrap_or_default();
    let ignored: HashSet<GitPath> = ignored.into_iter().collect();
    let (mut taken, mut left_out, mut to_unstage) = (Vec::new(), Vec::<LeftOut>::new(), Vec::new());
    for change in wanted {
        let (name, stamp) = (change.path.name(), change.path.stamp(repo.root));
        let cause = ownership.why_left_out(ChangedPath {
            name: &name,
            stamp: &stamp,
            is_new: matches!(change.kind, ChangeKind::Added | ChangeKind::Untracked),
            is_ignored: ignored.contains(&change.path),
            is_repository: change.kind == ChangeKind::Repository,
        });
        let Some(cause) = cause else {
            taken.push(change);
            continue;
        };
        if change.kind == ChangeKind::Added
            && !matches!(cause, Cause::ChangedBefore | Cause::KeptApart)
        {
            to_unstage.push(&change.path);
        }
        let (name, stamp) = match commits::dependency_folder(&name) {
            Some(folder) if cause == Cause::Dependencies => (folder.to_owned(), String::new()),
            _ => (name.into_owned(), stamp),
        };
        if !ownership.is_known(&name, &stamp)
            && left_out.last().is_none_or(|last| last.name != name)
        {
            left_out.push(LeftOut { name, stamp, cause });
        }
    }
    ensure_no_markers(workplace, &taken)?;
    let id = git::commit::make(
        repo,
        &taken,
        message,
        may_be_empty,
        workplace.contract.timeout(),
    )?;
    git::files::unstage(repo, to_unstage)?;
    let kept_apart = &workplace.stored.state.runtime.branch.kept_apart;
    let names = taken.iter().map(|it| it.path.name().into_owned());
    let shared = names
        .filter(|name| kept_apart.contains_key(name))
        .take(20)
        .collect();
    Ok(Made {
        id,
        left_out,
        shared,
    })
}

/// Refuses a tree that is on another branch, or in the middle of a merge or a conflict.
pub fn ensure_ready(workplace: &Workplace, status: &Status) -> Result<(), GitError> {
    ensure_on_branch(workplace, status)?;
    let unmerged = status
        .changes
        .iter()
        .filter(|it| it.kind == ChangeKind::Unmerged);
    let unmerged: Vec<_> = unmerged.map(|it| it.path.name()).collect();
    if !unmerged.is_empty() {
        return Err(GitError::Refused(format!(
            "{} unmerged. Resolve the conflict and stage the result, or undo what caused it",
            words::list_is(&unmerged)
        )));
    }
    match git::commit::unfinished_operation(workplace.repo) {
        Some(operation) => Err(GitError::Refused(format!(
            "a {operation} is in progress. Finish or abort it"
        ))),
        None => Ok(()),
    }
}

pub fn ensure_on_branch(workplace: &Workplace, status: &Status) -> Result<(), GitError> {
    let branch = workplace
        .contract
        .commits
        .as_ref()
        .and_then(|terms| terms.branch.as_deref());
    if status.branch.as_deref() == branch {
        return Ok(());
    }
    let name = words::one_line(branch.unwrap_or("that it was on"), 120);
    Err(GitError::Refused(format!(
        "the project has left the branch {name}"
    )))
}

/// Refuses a file that has gained a conflict's markers, as when an agent stages a conflict
/// unresolved.
fn ensure_no_markers(workplace: &Workplace, changes: &[&Change]) -> Result<(), GitError> {
    let repo = workplace.repo;
    let has_new_markers = |path: &&GitPath| {
        let file = path.within(repo.root);
        let committed = || git::bytes_at(repo, "HEAD", path);
        file.symlink_metadata()
            .is_ok_and(|it| it.is_file() && it.len() <= 4 * MIB)
            && std::fs::read(file).is_ok_and(|text| commits::has_conflict_markers(&text))
            && !committed().is_some_and(|text| commits::has_conflict_markers(&text))
    };
    let names: Vec<_> = changes
        .iter()
        .map(|it| &it.path)
        .filter(has_new_markers)
        .map(GitPath::name)
        .collect();
    if names.is_empty() {
        return Ok(());
    }
    Err(GitError::Refused(format!(
        "there are conflict markers in {}",
        words::list(&names)
    )))
}
