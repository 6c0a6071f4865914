//! The work between the opening of a turn and its prompt: the checks before the work, and the
//! checkpoint from which a story begins. This can be slow, so the Ralph folder is not locked.

use crate::control::branch::workplace::Workplace;
use crate::control::branch::{rest, workplace};
use crate::control::snapshots;
use crate::engine::opening::{Due, TreeBefore};
use crate::engine::stories::StoryProgress;
use crate::engine::{Checked, Facts, branch, opening, stories};
use crate::error::Result;
use crate::evidence::checks;
use crate::git::checkpoint;
use crate::loops::{StoredLoop, work_list};
use crate::sys::clock::now;
use crate::text::words;

/// Readies the first turn after a start or a resume. Returns notes for the user.
pub fn prepare_first(stored: &mut StoredLoop, meanwhile: &dyn Fn()) -> Result<Vec<String>> {
    if stored.work_file().is_none() {
        return Ok(Vec::new());
    }
    let _lock = stored
        .state
        .runtime
        .branch
        .commits_stories
        .then(|| workplace::lock(stored))
        .transpose()?;
    let mut notes = Vec::new();
    if stored.state.session_id.is_some() {
        notes.push(rest::wake(stored)?);
    }
    let mut facts = work_list::read(stored);
    facts.planning = stored.state.runtime.planning;
    if let Some(progress) = stories::list_at_rest(&stored.state, &facts) {
        notes.extend(prepare(stored, &mut facts, &progress, meanwhile)?);
    }
    notes.retain(|note| !note.is_empty());
    Ok(notes)
}

/// Whether `prepare_first` will run a check.
pub fn has_checks_due(stored: &StoredLoop) -> bool {
    let facts = work_list::read(stored);
    stories::list_at_rest(&stored.state, &facts)
        .is_some_and(|progress| Due::of(&stored.state, &facts, &progress).has_checks())
}

/// Readies the turn that has just opened. A result that is among the `facts` is not got again.
/// Where a check is abandoned nothing is noted, and the next turn's opening starts afresh.
pub fn prepare(
    stored: &mut StoredLoop,
    facts: &mut Facts,
    progress: &StoryProgress,
    meanwhile: &dyn Fn(),
) -> Result<Vec<String>> {
    let due = Due::of(&stored.state, facts, progress);
    if due.is_empty() || facts.contract_lost.is_some() {
        return Ok(Vec::new());
    }
    let is_wanted = || {
        meanwhile();
        stored.is_still_wanted()
    };
    for (command, is_storys) in (due.loop_checks.iter().map(|it| (it, false)))
        .chain(due.story_checks.iter().map(|it| (it, true)))
    {
        if !facts.results().contains_key(command) {
            let result = checks::run_one(&facts.contract, command, &mut || is_wanted());
            facts.results_mut().insert(command.clone(), result);
        }
        match &facts.results()[command] {
            Checked::Abandoned => return Ok(Vec::new()),
            result if is_storys && !result.is_pass() => break,
            _ => {}
        }
    }
    let (tree, mut notes) = look_at_tree(stored, facts, &due, &is_wanted);
    let snapshot = if due.has_checks() {
        snapshots::take(stored)
    } else {
        None
    };
    let position = (stored.state.iteration(), stored.state.runtime.turn);
    let changed = stored.update(None, |StoredLoop { state, dir, .. }, _| {
        if (state.iteration(), state.runtime.turn) != position || state.status.is_finished() {
            return Ok(false);
        }
        notes.extend(opening::note(state, facts, &due, &tree, now()));
        if state.runtime.stories.current.is_some() {
            opening::reassign(state, facts, progress);
        }
        // What the checks wrote is not the turn's progress.
        dir.keep_snapshot(snapshot.as_ref());
        Ok(true)
    })?;
    if let Some(changed) = changed {
        *stored = changed.stored;
    }
    Ok(notes)
}

/// Also returns a note where a checkpoint was due and could not be taken.
fn look_at_tree(
    stored: &StoredLoop,
    facts: &Facts,
    due: &Due,
    is_wanted: &dyn Fn() -> bool,
) -> (TreeBefore, Vec<String>) {
    let Some(Workplace { repo, .. }) = Workplace::of(stored, &facts.contract, is_wanted) else {
        return Default::default();
    };
    let Some(key) = &due.begins else {
        let head = if due.notes_head {
            repo.resolve("HEAD")
        } else {
            None
        };
        return (
            TreeBefore {
                head,
                ..TreeBefore::default()
            },
            Vec::new(),
        );
    };
    let taken = checkpoint::read_tree(repo).and_then(|tree| {
        let id = checkpoint::keep(
            repo,
            &tree,
            &branch::story_ref(&stored.state.id, key, "start"),
        )?;
        Ok(TreeBefore {
            head: tree.status.head,
            checkpoint: Some(id),
            dirty: Some(tree.status.dirty.into_iter().collect()),
        })
    });
    match taken {
        Ok(tree) => (tree, Vec::new()),
        Err(cause) => {
            // Where each story is committed, the last commit is the last good state.
            let head = repo.resolve("HEAD");
            let checkpoint = if due.notes_head { head.clone() } else { None };
            (
                TreeBefore {
                    head,
                    checkpoint,
                    dirty: None,
                },
                vec![words::sentence(&format!(
                    "No checkpoint was taken: {cause}"
                ))],
            )
        }
    }
}
