//! Reading and changing the whole loop, from any of the runner's threads.

use crate::control::landing::site::RecordFiles;
use crate::engine::jobs::turns;
use crate::engine::state::jobs::Jobs;
use crate::engine::stories::StoryProgress;
use crate::engine::{Commits, Contract, record, stories};
use crate::error::{Error, Result};
use crate::loops::{StoredLoop, work_list};
use crate::store::LockedStore;
use crate::sys::clock::now;
use crate::sys::platform;

/// Changes the loop as it stands under the lock, and leaves that version in `whole`.
pub fn change<T>(
    whole: &mut StoredLoop,
    edit: impl FnOnce(&mut StoredLoop, &LockedStore) -> Result<T>,
) -> Result<T> {
    let mut outcome = None;
    whole.update(None, |stored, locked| {
        let before = stored.state.clone();
        let answer = edit(stored, locked)?;
        let state = &mut stored.state;
        turns::sum_up(state, now(), platform::time_asleep());
        if state.status != before.status
            && let Some(kind) = record::between_turns(before.status, state.status)
        {
            locked.log(&record::event(kind, state, now()))?;
        }
        let has_changed = *state != before;
        outcome = Some((stored.clone(), answer));
        Ok(has_changed)
    })?;
    let (stored, answer) =
        outcome.ok_or_else(|| damaged("its state.json was deleted or replaced"))?;
    *whole = stored;
    Ok(answer)
}

fn damaged(cause: &str) -> Error {
    Error::refused(
        cause,
        "The work is kept in its worktrees, and under refs/ralph/.",
    )
}

pub fn jobs(whole: &StoredLoop) -> Result<&Jobs> {
    let jobs = whole.state.runtime.jobs.as_deref();
    jobs.ok_or_else(|| damaged("its state.json has lost the notes on the workers"))
}

pub fn terms(whole: &StoredLoop) -> Result<Contract> {
    let lost = |cause: String| damaged(cause.trim_end_matches('.'));
    whole.contract().map_err(lost)
}

/// The contract, and how the stories stand on the branch.
pub fn stories(whole: &StoredLoop) -> Result<(Contract, StoryProgress)> {
    let facts = work_list::read(whole);
    let problem = facts.work.problem().map(|it| &it.cause);
    if let Some(cause) = facts.contract_lost.as_ref().or(problem) {
        return Err(damaged(cause.trim_end_matches('.')));
    }
    let stories = stories::progress_at_rest(&whole.state, &facts);
    Ok((
        facts.contract,
        stories.ok_or_else(|| damaged("it has no PRD"))?,
    ))
}

/// Where the stories land.
pub struct Home<'a> {
    /// The top of the whole loop's worktree.
    pub root: &'a std::path::Path,
    pub branch: &'a str,
    pub record: RecordFiles,
}

/// Anyone can edit the state, and Ralph discards changes in this worktree, so the contract names it.
pub fn home<'a>(whole: &StoredLoop, contract: &'a Contract) -> Result<Home<'a>> {
    match (&contract.commits, &contract.source, whole.state.worktree()) {
        (
            Some(Commits {
                root,
                branch: Some(branch),
                ..
            }),
            Some(prd),
            Some(worktree),
        ) if worktree.root == *root && whole.project.root.starts_with(root) => Ok(Home {
            root,
            branch,
            record: RecordFiles {
                prd: prd.clone(),
                progress: whole.progress_file(),
            },
        }),
        _ => Err(Error::refused(
            format!("loop {} has lost the terms of --jobs", whole.state.id),
            "Cancel it. A new run goes on from its branch.",
        )),
    }
}
