//! `ralph story`: leaving a story out, reopening it, or reverting it.

use crate::args::{ResumeArgs, StoryAction, StoryArgs, Target};
use crate::control::branch::workplace::Workplace;
use crate::control::branch::{park, rest, revert, workplace};
use crate::control::{Outcome, contract, jobs, resume, work};
use crate::engine::stories::{Entry, StoryProgress, StoryStatus, steering};
use crate::engine::{
    Commits, Contract, EventKind, Facts, Phase, Status, WaitReason, branch, stories,
};
use crate::error::{Error, Result};
use crate::git;
use crate::loops::{Caller, Loops, StoredLoop, all, work_list};
use crate::report::advice;
use crate::store;
use crate::store::LockedStore;
use crate::sys::clock::now;
use crate::text::words;

/// One story of one loop, as a person has named it.
struct Chosen<'a> {
    contract: Contract,
    progress: &'a StoryProgress,
    entry: &'a Entry,
    note: String,
    /// An agent or a check is at work, so the files must be left alone.
    is_busy: bool,
}

impl Chosen<'_> {
    fn name(&self) -> String {
        words::one_line(self.entry.key(), 80)
    }
}

pub fn story(caller: &Caller, args: &StoryArgs) -> Result<Outcome> {
    let (stored, said) = change_story(caller, args)?;
    if args.action == StoryAction::Redo
        && let Some(resumed) = go_on(caller, &stored, args)
    {
        return Ok(Outcome {
            notice: format!("Ralph: {said}\n{}", resumed.notice),
            ..resumed
        });
    }
    let next = if stored.state.status.is_going() {
        String::new()
    } else {
        advice::next(caller, &stored)
    };
    Ok(Outcome::notice(format!("Ralph: {said} {next}").trim_end()))
}

/// Changes the story, and resumes nothing. Returns the changed loop, and sentences that say what
/// was done.
pub fn change_story(caller: &Caller, args: &StoryArgs) -> Result<(StoredLoop, String)> {
    caller.ensure_person("story")?;
    let (project, id) = (
        caller.project(args.folder.ralph_dir.as_deref()),
        args.id.as_deref(),
    );
    let found = Loops::for_id(&project, id).choose(caller, id, |it| it.work_file().is_some())?;
    let mut stored = found.ok_or_else(|| {
        Error::refused(
            "there is no loop with stories here",
            format!("{} starts one.", caller.command("start")),
        )
    })?;
    stored.notice_interruption();
    let lock = workplace::try_lock(&stored)?;
    let borrowed = match lock {
        Some(_) => jobs::branch::borrow(&mut stored)?,
        None => None,
    };
    let state = &stored.state;
    let is_busy = lock.is_none()
        || (state.runtime.turn == Phase::Open
            && !state.status.is_finished()
            && state.has_session());
    let facts = work_list::read(&stored);
    ensure_current(&stored, &facts.contract)?;
    let progress = list_of(&stored, &facts)?;
    let entry = steering::choose(&progress, &args.story)?;
    let chosen = Chosen {
        contract: facts.contract.clone(),
        progress: &progress,
        entry,
        note: args.note.join(" ").trim().to_owned(),
        is_busy,
    };
    let mut said = match args.action {
        StoryAction::Redo => redo(&mut stored, &chosen, caller)?,
        StoryAction::Drop
            if entry.passes()
                || progress
                    .record(entry)
                    .is_some_and(|it| !it.commits.is_empty()) =>
        {
            drop_story(&mut stored, &chosen)?
        }
        StoryAction::Drop => skip(&mut stored, &chosen, caller)? + " It had no commit to revert.",
        StoryAction::Skip => skip(&mut stored, &chosen, caller)?,
    };
    if !is_busy {
        said += &rest::come_to_rest(&mut stored);
    }
    drop(borrowed);
    drop(lock);
    Ok((stored, said))
}

/// Refuses a loop whose files are no longer the ones at hand: a later loop has had them, or they
/// are on another branch.
fn ensure_current(stored: &StoredLoop, contract: &Contract) -> Result<()> {
    let (state, id) = (&stored.state, &stored.state.id);
    if !stored.project.root.is_dir() {
        return Err(Error::refused(
            format!("the worktree of loop {id} is gone"),
            "To undo a story, git revert its commit, which `ralph report` names.",
        ));
    }
    let is_later = |other: &StoredLoop| {
        other.state.runtime.began > state.runtime.began && other.work_file() == stored.work_file()
    };
    if state.status.is_finished()
        && let Some(later) = all::latest_first(&stored.project)
            .into_iter()
            .find(is_later)
    {
        let message = format!(
            "loop {} has worked on {} since loop {id}",
            later.state.id,
            stored.names().work
        );
        return Err(Error::refused(message, "Nothing was changed."));
    }
    match &contract.commits {
        Some(Commits {
            root,
            branch: Some(branch),
            ..
        }) if git::status(root).is_some_and(|it| it.branch.as_ref() != Some(branch)) => {
            Err(Error::refused(
                format!(
                    "loop {id} works on the branch {}, and the project has left it",
                    words::one_line(branch, 120)
                ),
                "Switch back to it first.",
            ))
        }
        _ => Ok(()),
    }
}

fn list_of(stored: &StoredLoop, facts: &Facts) -> Result<StoryProgress> {
    let id = &stored.state.id;
    if facts.contract_lost.is_some() && stored.state.status == Status::Completed {
        return Err(Error::refused(
            format!("loop {id} is complete and archived, so its checks are gone"),
            "To undo a story, git revert its commit, which `ralph report` names.",
        ));
    }
    let cause = facts
        .contract_lost
        .as_ref()
        .or(facts.work.problem().map(|it| &it.cause));
    stories::list_at_rest(&stored.state, facts)
        .filter(|_| cause.is_none())
        .ok_or_else(|| {
            Error::refused(
                format!("loop {id} has no stories that can be read"),
                cause.map_or("Nothing was changed.", String::as_str),
            )
        })
}

/// Changes the loop and its contract under the lock.
fn change(
    stored: &mut StoredLoop,
    contract: &Contract,
    edit: impl FnOnce(&mut StoredLoop, &LockedStore) -> Result<()>,
) -> Result<String> {
    let changed = stored.update(EventKind::Steered, |stored, locked| {
        stored.notice_interruption();
        edit(stored, locked)?;
        contract::save(stored, contract)?;
        if stored.state.status == Status::Completed {
            store::contract::mark_met(&stored.project, &stored.state.id)?;
        }
        if stored.state.runtime.turn != Phase::Open {
            stored.state.runtime.branch.begin_rest(now());
        }
        Ok(true)
    })?;
    let changed =
        changed.ok_or_else(|| Error::refused("the loop is gone", "Nothing was changed."))?;
    *stored = changed.stored;
    Ok(changed.warning)
}

fn skip(stored: &mut StoredLoop, chosen: &Chosen, caller: &Caller) -> Result<String> {
    let (key, name) = (chosen.entry.key(), chosen.name());
    if chosen.entry.passes() {
        return Err(Error::refused(
            format!("{name} has passed"),
            format!("{} drop reverts it.", caller.command("story")),
        ));
    }
    if chosen.entry.status == StoryStatus::Skipped {
        return Ok(format!("{name} is left out already."));
    }
    let is_in_tree = chosen.progress.in_tree.as_deref() == Some(key);
    let jobs = stored.state.runtime.jobs.as_ref();
    let is_under_way = stored.state.has_runner() && jobs.is_some_and(|it| it.shift(key).is_some());
    let mut facts = Facts::default();
    if is_in_tree && !chosen.is_busy {
        rest::wake(stored)?;
        facts.parked =
            Workplace::of(stored, &chosen.contract, &|| true).map(|it| park::park(&it, key));
    }
    let mut contract = chosen.contract.clone();
    contract.left_out.insert(key.to_owned());
    let warning = change(stored, &contract, |stored, locked| {
        if let (Some(path), StoryStatus::Claimed) = (&contract.source, &chosen.entry.status) {
            locked.take_marks_off(path, chosen.progress.kind, &[chosen.entry])?;
        }
        let runtime = &mut stored.state.runtime;
        steering::skip(&mut runtime.stories, key, &chosen.note);
        if let Some(parked) = &facts.parked {
            steering::note_parked(&mut runtime.stories, key, parked);
        }
        branch::note_step(&mut runtime.branch, &facts);
        Ok(())
    })?;
    let work = match &facts.parked {
        Some(parked) => format!(" {}", stories::describe_parked(parked)),
        None if is_in_tree || is_under_way => {
            " Its work is put aside when this turn ends.".to_owned()
        }
        None => String::new(),
    };
    Ok(format!(
        "{name} is left out.{}{}{warning}",
        work.trim_end(),
        dependants(chosen, "cannot be taken up without it")
    ))
}

fn redo(stored: &mut StoredLoop, chosen: &Chosen, caller: &Caller) -> Result<String> {
    let (entry, name) = (chosen.entry, chosen.name());
    let mut contract = chosen.contract.clone();
    if stored.state.status == Status::Cancelled {
        let message = format!("loop {} was cancelled", stored.state.id);
        return Err(Error::refused(
            message,
            format!("{} starts another.", caller.command("start")),
        ));
    }
    if entry.status == StoryStatus::Skipped && !contract.left_out.remove(entry.key()) {
        return Err(Error::refused(
            format!("the PRD itself skips {name}"),
            "To build it, change its status there.",
        ));
    }
    ensure_present(stored, chosen)?;
    work::ensure_free(stored, caller, &Loops::of(&stored.project).loops)?;
    let warning = change(stored, &contract, |stored, locked| {
        if let Some(path) = &contract.source {
            locked.take_marks_off(path, chosen.progress.kind, &[entry])?;
        }
        steering::redo(&mut stored.state, entry, &chosen.note);
        Ok(())
    })?;
    let with_note = if chosen.note.is_empty() {
        ""
    } else {
        ", with your note"
    };
    Ok(format!(
        "{name} is open again{with_note}.{}{warning}",
        dependants(chosen, "may be affected")
    ))
}

fn drop_story(stored: &mut StoredLoop, chosen: &Chosen) -> Result<String> {
    let (entry, name) = (chosen.entry, chosen.name());
    if chosen.is_busy {
        let message = format!("loop {} is at work on the files", stored.state.id);
        return Err(Error::refused(
            message,
            "Pause it, and drop the story once its turn has ended.",
        ));
    }
    ensure_no_other_loop_commits(stored)?;
    ensure_present(stored, chosen)?;
    let commit = revert::revert(stored, &chosen.contract, chosen.progress, entry)?;
    let mut contract = chosen.contract.clone();
    contract.left_out.insert(entry.key().to_owned());
    let warning = change(stored, &contract, |stored, _| {
        steering::drop_work(&mut stored.state, entry, commit.clone());
        steering::skip(&mut stored.state.runtime.stories, entry.key(), &chosen.note);
        Ok(())
    })?;
    let by = commit
        .map(|id| format!(" by {}", branch::short_id(&id)))
        .unwrap_or_default();
    Ok(format!(
        "{name} is reverted{by}, and left out.{}{warning}",
        dependants(chosen, "may need it")
    ))
}

/// Refuses a revert beside a loop that would take the reverted files for its agent's work.
fn ensure_no_other_loop_commits(stored: &StoredLoop) -> Result<()> {
    let is_in_the_way = |other: &StoredLoop| {
        let state = &other.state;
        let is_in_turn = !state.status.is_finished() && state.runtime.turn == Phase::Open;
        state.id != stored.state.id
            && (state.status.is_going() || is_in_turn)
            && git::root(&other.project.root) == git::root(&stored.project.root)
            && other.contract().is_ok_and(|it| it.commits.is_some())
    };
    let others = Loops::of(&stored.project).loops;
    others
        .into_iter()
        .find(is_in_the_way)
        .map_or(Ok(()), |other| {
            Err(Error::refused(
                format!("loop {} commits in the same files", other.state.id),
                "Pause that loop, and drop the story once its turn has ended.",
            ))
        })
}

/// Refuses a story that the file no longer has, as when the PRD has gone on to another feature.
fn ensure_present(stored: &StoredLoop, chosen: &Chosen) -> Result<()> {
    if chosen.entry.is_deleted && stored.state.status.is_finished() {
        return Err(Error::refused(
            format!("{} is no longer in {}", chosen.name(), stored.names().work),
            "Nothing was changed.",
        ));
    }
    Ok(())
}

/// A sentence after a space that names the story's dependants, or nothing.
fn dependants(chosen: &Chosen, consequence: &str) -> String {
    let keys: Vec<&str> = steering::dependants(chosen.progress, chosen.entry.key())
        .into_iter()
        .map(Entry::key)
        .collect();
    match keys.len() {
        0 => String::new(),
        1 => format!(" {} depends on it, and {consequence}.", words::list(&keys)),
        _ => format!(" {} depend on it, and {consequence}.", words::list(&keys)),
    }
}

/// Resumes a loop that has paused for a person, where a session is there to take the turn.
fn go_on(caller: &Caller, stored: &StoredLoop, args: &StoryArgs) -> Option<Outcome> {
    let state = &stored.state;
    let has_session =
        state.runtime.run.is_none() && (caller.session().is_some() || state.has_session());
    if state.runtime.awaited != Some(WaitReason::Help) || !has_session {
        return None;
    }
    let target = Target {
        id: Some(state.id.clone()),
        folder: args.folder.clone(),
    };
    // Where the loop cannot go on, as at a limit, the advice that follows says what to type.
    resume::resume(
        caller,
        &ResumeArgs {
            target,
            ..ResumeArgs::default()
        },
    )
    .ok()
}
