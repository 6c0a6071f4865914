//! The terms of `--commit`, as a loop's start settles them.

use std::path::{Path, PathBuf};

use crate::control::branch::commit;
use crate::control::branch::workplace::Workplace;
use crate::engine::state::branch::{Piece, Rest, TreeAtRest};
use crate::engine::{Commits, Contract};
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::git;
use crate::git::GitPath;
use crate::loops::{StoredLoop, all};
use crate::sys::clock::now;
use crate::sys::file;
use crate::text::words;

/// Goes to the PRD's branch, and notes the changes that are not the loop's. Also returns what to
/// say of that.
pub fn prepare(
    stored: &mut StoredLoop,
    contract: &Contract,
    others: &[StoredLoop],
) -> Result<(Commits, Vec<String>)> {
    let root = &git::root(&stored.project.root)
        .map(Path::to_owned)
        .ok_or_else(|| refuse("this is no git repository", "Run git init."))?;
    if !git::commit::knows_user(root) {
        let hint = "Set user.name and user.email.";
        return Err(refuse("git does not know who you are", hint));
    }
    let status =
        || git::status(root).ok_or_else(|| refuse("git status fails here", "Run it to see why."));
    let others: Vec<&StoredLoop> = others
        .iter()
        .filter(|it| git::root(&it.project.root) == Some(root))
        // A watcher has one agent at a time, and its tasks that wait step aside.
        .filter(|it| {
            !(stored.state.started_by_watch()
                && it.state.started_by_watch()
                && !it.state.has_runner())
        })
        .collect();
    if let Some(other) = others
        .iter()
        .find(|other| other.contract().is_ok_and(|it| it.commits.is_some()))
    {
        return Err(shared(other, "commits here too"));
    }
    let prd = contract.source.as_ref().filter(|_| {
        !contract.stories.is_empty() && stored.project.root == stored.project.checkout()
    });
    let mut notes = Vec::new();
    if let Some(branch) = prd
        .map(|path| work_file::stories(path))
        .transpose()?
        .and_then(|prd| prd.branch)
        .map(|wanted| git::branches::usable_name(root, &wanted))
        && status()?.branch.as_ref() != Some(&branch)
    {
        switch_to(root, &branch, prd, others.first().copied())?;
        let shown = words::one_line(&branch, 120);
        notes.push(format!("the project is now on the branch {shown}."));
    }
    notes.extend(commit_new_list(stored, contract, root, status()?.branch));
    let git::Status {
        head,
        branch,
        mut dirty,
        ignored,
        ..
    } = status()?;
    let all_dirty = dirty.clone();
    notes.extend(adopt_unfinished(
        stored,
        contract,
        root,
        head.as_ref(),
        &mut dirty,
    ));
    if stored.state.runtime.run.is_none() && contract.source.is_some() {
        rest_until_first_turn(stored, root, head, &all_dirty);
    }
    let is_own = stored.own_files();
    let theirs: Vec<&String> = dirty
        .iter()
        .filter(|path| !is_own(&root.join(path)) && contract.source != Some(root.join(path)))
        .collect();
    if !theirs.is_empty() {
        notes.push(format!(
            "these have changes from before the loop, and stay out of its commits: {}.",
            words::list(&theirs)
        ));
    }
    let stamped = |name: String| (name.clone(), stamp_for_commits(stored, &root.join(name)));
    // The record is Ralph's to commit. A run's worktree has copies of a person's uncommitted files,
    // which would stand in the merge's way.
    let is_record = |name: &String| {
        let path = root.join(name);
        stored.project.root == stored.project.checkout()
            && contract.source.is_some()
            && (path == stored.progress_file() || contract.source.as_ref() == Some(&path))
    };
    let untouchable = dirty
        .into_iter()
        .filter(|name| !is_record(name))
        .chain(ignored)
        .map(stamped)
        .collect();
    Ok((
        Commits {
            root: root.to_owned(),
            branch,
            untouchable,
        },
        notes,
    ))
}

/// A session's first turn can open days after `ralph start`. What changes until then is a person's.
fn rest_until_first_turn(
    stored: &mut StoredLoop,
    root: &Path,
    head: Option<String>,
    dirty: &[String],
) {
    let notes = &mut stored.state.runtime.branch;
    let stamps = dirty
        .iter()
        .map(|name| (name.clone(), file::stamp_of(&root.join(name))));
    notes.commits_stories = true;
    notes.rest = Some(Rest {
        since: now(),
        tree: Some(TreeAtRest {
            head,
            dirty: stamps.collect(),
        }),
        is_shared: false,
    });
}

/// Takes over the work on a story that the last loop on this PRD or plan left in the files, as
/// after a Ctrl-C or a limit. Only files that nobody has touched since count, and they are taken
/// out of `dirty`. Returns a note for the person.
fn adopt_unfinished(
    draft: &mut StoredLoop,
    contract: &Contract,
    root: &Path,
    head: Option<&String>,
    dirty: &mut Vec<String>,
) -> Option<String> {
    let list = contract.source.as_ref()?;
    let is_earlier = |other: &StoredLoop| {
        other.work_file().as_ref() == Some(list) && other.state.runtime.began.is_some()
    };
    let earlier = all::latest_first(&draft.project)
        .into_iter()
        .find(is_earlier)?
        .state
        .runtime;
    let (key, left) = (earlier.branch.piece?.key, earlier.branch.rest?.tree?.dirty);
    let is_open = contract
        .stories
        .iter()
        .any(|it| it.key() == key && it.is_open())
        || contract.boxes.iter().any(|label| label.starts_with(&key));
    let is_storys = |name: &mut String| {
        is_open
            && !earlier.branch.kept_apart.contains_key(name)
            && left.get(name) == Some(&file::stamp_of(&root.join(name)))
    };
    let adopted: Vec<String> = dirty.extract_if(.., is_storys).collect();
    if adopted.is_empty() {
        return None;
    }
    let runtime = &mut draft.state.runtime;
    let was_green_before = earlier
        .stories
        .records
        .get(&key)
        .and_then(|record| record.was_green_before);
    runtime
        .stories
        .records
        .entry(key.clone())
        .or_default()
        .was_green_before = was_green_before;
    let note = format!(
        "it goes on with the unfinished work on {} that the last loop left in {}.",
        words::one_line(&key, 80),
        words::list(&adopted)
    );
    runtime.branch.piece = Some(Piece {
        key,
        checkpoint: head.cloned(),
        head: head.cloned(),
    });
    Some(note)
}

/// Commits a PRD or plan that is new or edited, and the Markdown that the PRD was converted from,
/// so that each story's commit changes only its own mark. Returns a note for the person.
fn commit_new_list(
    stored: &StoredLoop,
    contract: &Contract,
    root: &Path,
    branch: Option<String>,
) -> Option<String> {
    let (project, list) = (&stored.project, contract.source.as_ref()?);
    if project.root != project.checkout() {
        return None;
    }
    let markdown = work_file::stories(list).ok().and_then(|prd| {
        let feature = prd
            .branch
            .as_deref()
            .and_then(|name| name.strip_prefix("ralph/"));
        let by_name = feature.map(|name| project.drafts().join(format!("prd-{name}.md")));
        prd.source.map(|name| project.root.join(name)).or(by_name)
    });
    // A PRD can name any file as its source.
    let markdown = markdown.filter(|path| {
        path.extension()
            .is_some_and(|it| it == "md" || it == "markdown")
    });
    let contract = Contract {
        commits: Some(Commits {
            root: root.to_owned(),
            branch,
            ..Commits::default()
        }),
        ..contract.clone()
    };
    let workplace = Workplace::of(stored, &contract, &|| true)?;
    let is_wanted = |path: &GitPath| workplace.is_list(path) || Some(path.within(root)) == markdown;
    let name = words::one_line(&project.show(list), 200);
    match commit::make(
        &workplace,
        &is_wanted,
        &format!("docs: add the work list {name}\n"),
        false,
    ) {
        Ok(made) => made.id.map(|_| format!("{name} is committed first.")),
        Err(cause) => Some(format!(
            "{name} could not be committed first: {}",
            words::sentence(&cause.to_string())
        )),
    }
}

fn refuse(cause: impl std::fmt::Display, hint: &str) -> Error {
    Error::refused(format!("--commit cannot work: {cause}"), hint)
}

fn shared(other: &StoredLoop, how: &str) -> Error {
    refuse(
        format!("loop {} {how}", other.state.id),
        "Let it end, or use another checkout.",
    )
}

/// Switches to the PRD's branch, and creates the branch if need be. `other` is another loop that is
/// at work in the same tree.
fn switch_to(
    root: &Path,
    branch: &str,
    prd: Option<&PathBuf>,
    other: Option<&StoredLoop>,
) -> Result<()> {
    let git = |arguments: &[&str]| git::run(root, arguments, 30);
    let (shown, full) = (words::one_line(branch, 120), format!("refs/heads/{branch}"));
    if !git::branches::is_valid_name(root, branch) {
        return Err(refuse(
            format!("\"{shown}\" is no name for a branch"),
            "Mend branchName.",
        ));
    }
    let exists = git::branches::exists(root, branch);
    let is_same = |path: &PathBuf| {
        git(&[
            "diff",
            "--quiet",
            "HEAD",
            &full,
            "--",
            &path.to_string_lossy(),
        ])
        .is_ok()
    };
    if exists
        && !prd
            .filter(|path| path.starts_with(root))
            .is_none_or(is_same)
    {
        return Err(refuse(
            format!("the branch {shown} has another version of the PRD"),
            "Switch to it yourself, or change branchName.",
        ));
    }
    if let Some(other) = other {
        return Err(shared(other, "is at work on this branch"));
    }
    let how = if exists { "--no-guess" } else { "--create" };
    git(&["switch", how, branch]).map_err(|said| {
        refuse(
            format!("git would not switch to {shown}: {said}"),
            "Nothing was changed.",
        )
    })
}

/// A stamp by which a file that is not the loop's is found again after a move. Moving a task is the
/// loop's own work, so a task gets none.
pub fn stamp_for_commits(stored: &StoredLoop, path: &Path) -> String {
    if path.starts_with(stored.folders().source) || stored.own_files()(path) {
        return String::new();
    }
    file::stamp_of(path)
}
