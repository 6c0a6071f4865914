//! Following a session into a linked worktree of its repository, and out again. The checks, the
//! protected files, the PRD or plan, progress.txt and the commits must all be about the files that
//! the agent is changing.

use std::path::{Path, PathBuf};

use crate::control::branch::terms;
use crate::control::contract;
use crate::engine::{Commits, Contract, Worktree, ownership};
use crate::error::Result;
use crate::evidence::changes::Snapshot;
use crate::evidence::protected;
use crate::git;
use crate::git::{GitPath, Repo, trees};
use crate::loops::{Caller, StoredLoop};
use crate::store::runs;
use crate::sys::clock::now;
use crate::sys::file;
use crate::text::words;

/// Moves the loop to the work tree that the session is in. Gives a line for the user if the loop
/// has moved.
pub fn follow_session(caller: &Caller, stored: &mut StoredLoop) -> Result<Option<String>> {
    let main = stored.project.checkout().to_owned();
    let Some(top) = caller.work_tree(&main, stored.state.runtime.entered.is_some()) else {
        return Ok(None);
    };
    let Some(main_top) = git::root(&main) else {
        return Ok(None);
    };
    let old_top = stored
        .state
        .runtime
        .entered
        .as_ref()
        .map_or(main_top, |entered| &entered.root)
        .to_owned();
    if top == old_top || stored.state.runtime.run.is_some() || stored.state.status.is_finished() {
        return Ok(None);
    }
    // A contract that is lost pauses the loop, wherever the session is.
    let Ok(mut contract) = stored.contract() else {
        return Ok(None);
    };
    let left = git::status(&old_top).unwrap_or_default();
    let entered = (top != main_top).then(|| describe(&top, &main, left.head.as_deref()));
    let mut moved = stored.clone();
    moved.project = stored
        .project
        .working_in(entered.as_ref().map(|worktree| worktree.path.as_path()));

    // One tree can be inside another, and a path then belongs to the innermost tree.
    let mut tops = [&*old_top, &*top, main_top];
    tops.sort_by_key(|top| std::cmp::Reverse(top.as_os_str().len()));
    let relocate = |path: &Path| -> PathBuf {
        let inside = tops.iter().find_map(|tree| path.strip_prefix(tree).ok());
        inside.map_or_else(
            || path.to_owned(),
            |inside| top.iter().chain(inside).collect(),
        )
    };
    let mut copied = Vec::new();
    if let Some(worktree) = &entered {
        runs::make_unlisted(&moved.project.mirror(&moved.project.ralph_dir))?;
        copied = bring_along(&inputs(stored, &contract), &old_top, worktree)?;
    }
    contract.folder = relocate(&contract.folder);
    contract.source = contract.source.as_deref().map(relocate);
    move_commits(&moved, &mut contract, &top, &copied);

    let mut behind = left.dirty.clone();
    behind.retain(|name| {
        !name.ends_with('/') && !copied.contains(name) && !stored.own_files()(&old_top.join(name))
    });
    let stranded = stored
        .state
        .runtime
        .entered
        .as_ref()
        .map(|worktree| worktree.name.clone());
    let stranded = if !behind.is_empty() || has_unmerged_commits(&left, &top) {
        stranded
    } else {
        None
    };
    let head = git::status(&top).and_then(|status| status.head);
    let changed = stored.update(None, |stored, _| {
        stored.project = moved.project;
        stored.state.enter(entered.clone(), stranded, head);
        stored.state.runtime.branch.name =
            contract.commits.as_ref().and_then(|it| it.branch.clone());
        let transcript = caller
            .session()
            .and_then(|session| session.transcript.clone());
        ownership::note_transcript(&mut stored.state, transcript);
        contract::save(stored, &contract)?;
        stored.dir.keep_snapshot(Some(&Snapshot::as_of(
            stored.state.runtime.turn_began.unwrap_or_else(now).into(),
        )));
        Ok(true)
    })?;
    let Some(changed) = changed else {
        return Ok(None);
    };
    *stored = changed.stored;
    Ok(Some(announce(stored, &behind)))
}

/// Whether the tree that is `left` has commits that the tree with this `top` lacks.
fn has_unmerged_commits(left: &git::Status, top: &Path) -> bool {
    left.head
        .as_ref()
        .is_some_and(|head| git::fork_point(top, head).as_ref() != Some(head))
}

/// Readies a drafted loop whose session is in a worktree already. A PRD or plan that only the main
/// checkout has is copied in.
pub fn start_in_sessions_tree(stored: &mut StoredLoop) -> Result<()> {
    let (project, main) = (stored.project.clone(), stored.project.checkout().to_owned());
    let (Some(top), Some(main_top)) = (git::root(&project.root), git::root(&main)) else {
        return Ok(());
    };
    if project.root == main {
        return Ok(());
    }
    let worktree = describe(
        top,
        &main,
        git::status(main_top)
            .and_then(|status| status.head)
            .as_deref(),
    );
    runs::make_unlisted(&project.mirror(&project.ralph_dir))?;
    if let Some(path) = stored.work_file().filter(|path| !path.starts_with(top)) {
        bring_along(std::slice::from_ref(&path), main_top, &worktree)?;
        let name = project.show(&project.mirror(&path));
        for file in [&mut stored.state.prd_file, &mut stored.state.checklist_file]
            .into_iter()
            .flatten()
        {
            file.clone_from(&name);
        }
    }
    stored.state.runtime.entered = Some(worktree);
    Ok(())
}

fn describe(top: &Path, main: &Path, left_commit: Option<&str>) -> Worktree {
    Worktree {
        name: top
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        path: trees::project_in(top, main),
        root: top.to_owned(),
        branch: git::status(top)
            .and_then(|status| status.branch)
            .unwrap_or_default(),
        base: left_commit
            .and_then(|commit| git::fork_point(top, commit))
            .unwrap_or_default(),
    }
}

/// The files that the loop needs wherever it works. A protected file that was changed is not one of
/// them.
fn inputs(stored: &StoredLoop, contract: &Contract) -> Vec<PathBuf> {
    let tampered = protected::changed(contract);
    let sealed = contract
        .files
        .keys()
        .filter(|name| !tampered.contains(name));
    let sealed = sealed.map(|name| contract.folder.join(name));
    sealed
        .chain(contract.source.clone())
        .chain([stored.progress_file()])
        .collect()
}

/// Copies files into a worktree as they are on disk, which may be ahead of the commit that the
/// worktree began from. A file that has been changed in the worktree stays. Gives the names of the
/// copies.
pub fn bring_along(files: &[PathBuf], old_top: &Path, worktree: &Worktree) -> Result<Vec<String>> {
    let changed = trees::changed_since(&worktree.root, &worktree.base).unwrap_or_default();
    let mut copied = Vec::new();
    for from in files
        .iter()
        .filter(|path| path.starts_with(old_top) && path.is_file())
    {
        let name = file::shown(from, old_top);
        let to = worktree.root.join(&name);
        let is_committed = |name: &str| {
            let path = GitPath(name.as_bytes().to_vec());
            git::bytes_at(Repo::at(&worktree.root), "HEAD", &path).is_some()
        };
        let is_wanted = match to.symlink_metadata() {
            Err(_) => true,
            Ok(there) => {
                there.is_file() && fs_err::read(&to)? != fs_err::read(from)? && is_committed(&name)
            }
        };
        if is_wanted && !changed.contains(&name) && file::resolve(&to).starts_with(&worktree.root) {
            fs_err::create_dir_all(to.parent().unwrap_or(&to))?;
            fs_err::copy(from, &to)?;
            copied.push(name);
        }
    }
    Ok(copied)
}

/// Sets the terms of `--commit` for the tree with this top, and keeps those of the tree that is
/// left.
fn move_commits(moved: &StoredLoop, contract: &mut Contract, top: &Path, copied: &[String]) {
    let Some(left) = contract.commits.take_if(|commits| commits.root != top) else {
        return;
    };
    let known = contract
        .commits_elsewhere
        .extract_if(.., |commits| commits.root == top)
        .last();
    let status = git::status(top).unwrap_or_default();
    let mut commits = known.unwrap_or(Commits {
        root: top.to_owned(),
        branch: status.branch,
        ..Commits::default()
    });
    let turn_began = moved.state.runtime.turn_began.unwrap_or_else(now);
    let is_not_the_loops = |name: &String| {
        if copied.contains(name) {
            return left.untouchable.contains_key(name);
        }
        top.join(name)
            .metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|at| at < turn_began.into())
    };
    for name in status
        .dirty
        .into_iter()
        .filter(is_not_the_loops)
        .chain(status.ignored)
    {
        let stamp = terms::stamp_for_commits(moved, &top.join(&name));
        commits.untouchable.entry(name).or_insert(stamp);
    }
    contract.commits_elsewhere.push(left);
    contract.commits = Some(commits);
}

fn announce(stored: &StoredLoop, behind: &[String]) -> String {
    let tree = match &stored.state.runtime.entered {
        Some(worktree) => {
            format!(
                "into the worktree {}",
                words::one_line(&stored.show_own(&worktree.root), 300)
            )
        }
        None => "back to the main checkout".to_owned(),
    };
    let line = format!(
        "Ralph: loop {} follows the session {tree}, and judges the files there.",
        stored.state.id
    );
    let mut sentences = vec![line];
    if !behind.is_empty() {
        sentences.push(format!(
            "The uncommitted changes to {} stay behind.",
            words::list(behind)
        ));
    }
    if !stored.state.runtime.work_left_in.is_empty() {
        let names = words::list(&stored.state.runtime.work_left_in);
        sentences.push(format!(
            "Work of this loop is still unmerged in the worktree {names}."
        ));
    }
    sentences.join(" ")
}
