//! What is done when a loop starts, comes to rest, and goes on again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use crate::control::branch::workplace::Workplace;
use crate::control::branch::{commit, swap, workplace};
use crate::engine::branch::TreeAfterRest;
use crate::engine::state::branch::{BranchNotes, Rest, TreeAtRest};
use crate::engine::stories::StoryProgress;
use crate::engine::{Contract, Phase, Status, branch, commits, stories};
use crate::error::{Error, Result};
use crate::git;
use crate::git::command::GitError;
use crate::git::{GitPath, checkpoint, files};
use crate::loops::{StoredLoop, work_list};
use crate::store::contract;
use crate::sys::clock::Stopwatch;
use crate::sys::{file, platform};
use crate::text::words;

/// How long the checkpoint at a loop's start or end may take.
const USUAL_DEADLINE: Duration = Duration::from_secs(30);
/// How long git gets for everything after a cancel, because a person waits for that.
const CANCEL_DEADLINE: Duration = Duration::from_secs(1);

/// For this long after a runner's last sign of life, a change may still be its agent's.
const IN_DOUBT: Duration = Duration::from_millis(500);

/// Takes the checkpoint of a loop's start. A loop works without one, and its report then lacks the
/// size.
pub fn note_start(stored: &StoredLoop, contract: &Contract) {
    let stopwatch = Stopwatch::start();
    let wanted = || stopwatch.elapsed() < USUAL_DEADLINE && stored.is_still_wanted();
    if let Some(Workplace { repo, .. }) = Workplace::of(stored, contract, &wanted) {
        let name = branch::loop_ref(&stored.state.id, "start");
        let _ = checkpoint::read_tree(repo).and_then(|tree| checkpoint::keep(repo, &tree, &name));
    }
}

/// For a loop that has just ended, paused or begun to wait: commits its record, takes its last
/// checkpoint, and brings its report up to date. Returns sentences for the user, each after a
/// space.
///
/// The caller must hold the work lock of a loop that commits its stories.
pub fn come_to_rest(stored: &mut StoredLoop) -> String {
    let state = &stored.state;
    // The whole loop keeps the record and the last checkpoint.
    if state.runtime.worker.is_some() {
        return String::new();
    }
    let has_stopped = state.status.is_finished()
        || (state.status == Status::Paused && stored.work_file().is_some());
    if state.status == Status::Running || !(has_stopped || state.runtime.branch.rest.is_some()) {
        return String::new();
    }
    let facts = work_list::read(stored);
    let progress = stories::list_at_rest(state, &facts);
    let (mut notes, mut said) = (state.runtime.branch.clone(), String::new());
    let (is_cancelled, stopwatch) = (state.status == Status::Cancelled, Stopwatch::start());
    let has_time = || !is_cancelled || stopwatch.elapsed() < CANCEL_DEADLINE;
    if let Some(workplace) = Workplace::of(stored, &facts.contract, &has_time) {
        let has_claims = progress.as_ref().is_some_and(StoryProgress::has_new_marks);
        if has_stopped && let Err(cause) = commit_record(&workplace, has_claims) {
            said = format!(
                " Its record was not committed: {}",
                words::sentence(&cause.to_string())
            );
        }
    }
    let stopwatch = Stopwatch::start();
    let wanted = || has_time() && stopwatch.elapsed() < USUAL_DEADLINE;
    if wanted()
        && let Some(workplace) = Workplace::of(stored, &facts.contract, &wanted)
    {
        // Without a look at the tree, a later step goes by the files' dates.
        let _ = look_at_tree(&workplace, has_stopped, &mut notes);
    }
    let changed = stored.update(None, |latest, _| {
        let is_unchanged = latest.state.runtime.branch == state.runtime.branch
            && latest.state.status == state.status;
        latest.state.runtime.branch = notes;
        if let Some(progress) =
            progress.filter(|_| latest.state.runtime.stories == state.runtime.stories)
        {
            latest.state.runtime.stories.records = stories::fill_records(&progress).records;
        }
        Ok(is_unchanged)
    });
    if let Ok(Some(changed)) = changed {
        *stored = changed.stored;
    }
    said
}

/// The same for a loop that has stopped with no step, as by a cancel. A step that is still under
/// way does that itself.
pub fn wind_up(stored: &mut StoredLoop) -> String {
    if !stored.state.runtime.branch.commits_stories && !stored.state.has_workers() {
        return come_to_rest(stored);
    }
    let Ok(Some(_lock)) = workplace::try_lock(stored) else {
        return String::new();
    };
    let contract = stored.contract().unwrap_or_default();
    let swapped = Workplace::of(stored, &contract, &|| true).map(|it| swap::swap_back(&it, false));
    match swapped {
        Some(Err(cause)) => words::sentence(&format!(
            " Files that were swapped out for a check may not be back: {cause}"
        )),
        _ => come_to_rest(stored),
    }
}

/// Commits progress.txt and the rest of the record. A mark that Ralph has not accepted is never
/// committed.
fn commit_record(workplace: &Workplace, has_claims: bool) -> std::result::Result<(), GitError> {
    let (contract, state) = (workplace.contract, &workplace.stored.state);
    // Where a commit has just failed, the user has been told why.
    if contract.commits.is_none()
        || contract.source.is_none()
        || state.runtime.streaks.failed_commits > 0
    {
        return Ok(());
    }
    let is_record = |path: &GitPath| {
        if workplace.is_list(path) {
            !has_claims
        } else {
            !workplace.is_work(path)
        }
    };
    let message = format!("chore: record the progress of loop {}\n", state.id);
    commit::make(workplace, &is_record, &message, false).map(drop)
}

fn look_at_tree(
    workplace: &Workplace,
    has_stopped: bool,
    notes: &mut BranchNotes,
) -> std::result::Result<(), GitError> {
    let (repo, state) = (workplace.repo, &workplace.stored.state);
    let tree = if has_stopped {
        Some(checkpoint::read_tree(repo)?)
    } else {
        None
    };
    let own_status;
    let status = if let Some(tree) = &tree {
        &tree.status
    } else {
        own_status = repo.status()?;
        &own_status
    };
    // A turn that was cut short may have been over for a while, and a person may have edited since.
    if let Some(Rest {
        tree: seen @ None, ..
    }) = &mut notes.rest
        && state.runtime.turn == Phase::Closed
    {
        *seen = Some(TreeAtRest {
            head: status.head.clone(),
            dirty: dirty_work(workplace, status),
        });
    }
    let Some(tree) = &tree else { return Ok(()) };
    let ownership = workplace.ownership();
    if workplace.contract.commits.is_some() {
        let is_own_work = |path: &&GitPath| {
            workplace.is_work(path) && commits::dependency_folder(&path.name()).is_none()
        };
        let paths = status.changes.iter().map(|it| &it.path).filter(is_own_work);
        let (known, new): (Vec<&GitPath>, Vec<&GitPath>) =
            paths.partition(|path| workplace.is_known(&ownership, path));
        notes.uncommitted = first_names(new);
        notes.beside_commits = first_names(known);
    }
    let end = checkpoint::keep(repo, tree, &branch::loop_ref(&state.id, "end"))?;
    if let Some(start) = repo.resolve(&branch::loop_ref(&state.id, "start")) {
        let is_own = workplace.stored.own_files();
        let counts = |path: &GitPath| !workplace.is_list(path) && !is_own(&path.within(repo.root));
        let changes = checkpoint::count_lines(repo, &start, &end)?;
        notes.size = Some(checkpoint::size(&changes, counts));
        let has_vanished = |path: &&GitPath| {
            workplace.is_work(path)
                && ownership.was_there_before(&path.name(), "")
                && status.changes.iter().all(|it| it.path != **path)
        };
        notes.vanished = first_names(changes.iter().map(|it| &it.path).filter(has_vanished));
    }
    Ok(())
}

fn first_names<'a>(paths: impl IntoIterator<Item = &'a GitPath>) -> Vec<String> {
    paths
        .into_iter()
        .take(20)
        .map(|path| path.name().into_owned())
        .collect()
}

/// The loop's uncommitted work, with each path's stamp.
fn dirty_work(workplace: &Workplace, status: &git::Status) -> BTreeMap<String, String> {
    let ownership = workplace.ownership();
    let paths = status
        .changes
        .iter()
        .map(|it| &it.path)
        .filter(|path| workplace.is_work(path));
    let stamped = paths.map(|path| (path.name().into_owned(), path.stamp(workplace.repo.root)));
    let is_loops = |(name, stamp): &(String, String)| {
        !ownership.was_there_before(name, stamp) && commits::dependency_folder(name).is_none()
    };
    stamped.filter(is_loops).collect()
}

/// Ends a rest, by noting what a person may have changed in it. Returns a sentence for the user
/// after a space, or nothing. The caller must hold the work lock.
pub fn wake(stored: &mut StoredLoop) -> Result<String> {
    let notes = &stored.state.runtime.branch;
    if !notes.commits_stories {
        return Ok(String::new());
    }
    let contract = stored.contract().unwrap_or_default();
    let (Some(terms), Some(workplace)) = (
        &contract.commits,
        Workplace::of(stored, &contract, &|| true),
    ) else {
        return Ok(String::new());
    };
    let refuse = |cause: GitError| {
        Error::refused(
            format!("git cannot tell what has changed: {cause}"),
            "Mend that, and resume the loop.",
        )
    };
    let swapped_back = swap::swap_back(&workplace, false).map_err(refuse)?;
    // Whatever changes in a worker's worktree is its story's work.
    let Some(rest) = notes
        .rest
        .as_ref()
        .filter(|_| stored.project.worker.is_none())
    else {
        return Ok(String::new());
    };
    let mut found = after_rest(&workplace, rest).map_err(refuse)?;
    found
        .newer
        .retain(|name| !swapped_back.iter().any(|path| path.name() == *name));
    drop(workplace);
    let mut theirs = Vec::new();
    let changed = stored.update(None, |stored, _| {
        theirs = branch::end_rest(&mut stored.state.runtime.branch, terms, &found);
        Ok(true)
    })?;
    if let Some(changed) = changed {
        *stored = changed.stored;
    }
    Ok(if theirs.is_empty() {
        String::new()
    } else {
        format!(
            " Your changes to {} stay out of its commits, unless a story changes those files too.",
            words::list(&theirs)
        )
    })
}

fn after_rest(workplace: &Workplace, rest: &Rest) -> std::result::Result<TreeAfterRest, GitError> {
    let (repo, stored) = (workplace.repo, workplace.stored);
    let state = &stored.state;
    let status = repo.status()?;
    // The time is stored in whole milliseconds.
    let mut since = file::nanos(rest.since.into()) + 1_000_000;
    // A runner that was killed could not note the time. In a session, the agent can work on in a
    // chat.
    let is_agent_gone = state.runtime.run.is_some() && !rest.is_shared;
    if is_agent_gone {
        since = since.max(contract::last_alive(&stored.project, &state.id).map_or(0, file::nanos));
    }
    // A file that is gone has changed its folder's date.
    let is_after = |path: &Path, moment: u128| {
        let found = path.ancestors().find_map(|it| it.symlink_metadata().ok());
        found.is_none_or(|metadata| platform::changed_at(&metadata) > moment)
    };
    let changed_after = |moment: u128| {
        let paths = status
            .changes
            .iter()
            .filter(|it| is_after(&it.path.within(repo.root), moment));
        paths.map(|it| it.path.name().into_owned()).collect()
    };
    let old_head = if let Some(tree) = &rest.tree {
        tree.head.as_ref()
    } else {
        let moves = git::own_folder(repo.root).map(|folder| folder.join("logs/HEAD"));
        let has_stood_still = moves.is_some_and(|log| log.exists() && !is_after(&log, since));
        let notes = &state.runtime.branch;
        let last_known = notes
            .turn_head
            .as_ref()
            .or(notes.piece.as_ref().and_then(|it| it.head.as_ref()));
        if has_stood_still { None } else { last_known }
    };
    let committed = match (old_head, &status.head) {
        (Some(old), Some(new)) if old != new => {
            let changes = files::differences(repo, old, new).unwrap_or_default();
            Some(
                changes
                    .iter()
                    .map(|it| it.path.name().into_owned())
                    .collect(),
            )
        }
        _ => None,
    };
    let progress = stories::list_at_rest(state, &work_list::read(stored));
    let dirty = dirty_work(workplace, &status);
    Ok(TreeAfterRest {
        still_theirs: status
            .dirty
            .iter()
            .filter(|name| !dirty.contains_key(*name))
            .cloned()
            .collect(),
        dirty,
        newer: changed_after(since),
        much_newer: if is_agent_gone {
            changed_after(since + IN_DOUBT.as_nanos())
        } else {
            BTreeSet::new()
        },
        committed,
        has_new_marks: progress.is_some_and(|it| it.has_new_marks()),
    })
}
