//! Which loop a session that has just stopped is to work on: its own, or a loop with no owner.

use crate::args::CheckArgs;
use crate::control::{contract, tree, work};
use crate::engine::{EventKind, ownership};
use crate::error::Result;
use crate::evidence::changes::Snapshot;
use crate::evidence::requests;
use crate::loops::{Author, Caller, Changed, Driver, Loops, StoredLoop, finding, holding};
use crate::store::sessions::Binding;
use crate::store::{LockedStore, sessions};
use crate::sys::clock::now;
use crate::{report, store};

/// The loop that a session is to work on, if there is any.
#[derive(Default)]
pub struct Found {
    pub stored: Option<StoredLoop>,
    /// Lines for the user, or nothing.
    pub notice: String,
}

impl Found {
    fn own(stored: StoredLoop) -> Self {
        Self {
            stored: Some(stored),
            notice: String::new(),
        }
    }

    fn none(notice: String) -> Self {
        Self {
            stored: None,
            notice,
        }
    }
}

/// Finds or claims the session's loop, and brings the loop to the work tree that the session is in.
pub fn find_or_claim(caller: &Caller, driver: &Driver) -> Result<Found> {
    let mut found = find(caller, driver)?;
    if let Some(stored) = &mut found.stored {
        complete_handover(stored, driver)?;
        if let Some(moved) = tree::follow_session(caller, stored)? {
            found.notice = format!("{}\n{moved}", found.notice).trim_start().into();
        }
    }
    Ok(found)
}

/// Notes the process and the transcript of a session that the loop was passed on to.
pub fn complete_handover(stored: &mut StoredLoop, driver: &Driver) -> Result<()> {
    if !stored.state.runtime.is_passed_on {
        return Ok(());
    }
    let changed = stored.update(None, |stored, _| {
        ownership::hand_to(&mut stored.state, &driver.owner());
        Ok(true)
    })?;
    if let Some(changed) = changed {
        *stored = changed.stored;
    }
    Ok(())
}

fn find(caller: &Caller, driver: &Driver) -> Result<Found> {
    let note = sessions::read(driver.id());
    let mut parting = String::new();
    if let Some(binding) = note.open_binding() {
        let id = &binding.loop_id;
        parting = match read_bound(binding, driver)? {
            Some(stored) if stored.state.belongs_to(driver.id()) => {
                // Something may have rewritten the state without Ralph's own notes.
                let lacks_notes =
                    stored.state.runtime.began.is_none() && stored.state.status.is_going();
                return if lacks_notes {
                    claim(&stored, caller, driver)
                } else {
                    Ok(Found::own(stored))
                };
            }
            Some(_) => format!("Ralph: loop {id} is no longer this session's."),
            None => {
                let state = binding.project.show(&binding.dir.state());
                format!("Ralph: loop {id} has ended: {state} was deleted or replaced.")
            }
        };
        set_told_of_end(driver, true);
    }
    let project = note.open_binding().map_or_else(
        || caller.find_project(None),
        |binding| binding.project.clone(),
    );
    let Loops {
        mut loops,
        problems,
    } = Loops::of(&project);
    loops.retain(|stored| !stored.state.status.is_finished());
    if let Some(own) = loops
        .iter()
        .find(|stored| stored.state.belongs_to(driver.id()))
    {
        if own.state.runtime.began.is_none() {
            return claim(own, caller, driver);
        }
        // The state names its owner, so the loop works even where the note cannot be written.
        let _ = own.bind(driver.id(), None);
        return Ok(Found::own(own.clone()));
    }
    for stored in loops
        .iter()
        .filter(|stored| finding::is_on_offer(stored, &note))
    {
        if let Some(why) = finding::reason_to_ask(stored, driver) {
            let _ = sessions::update(driver.id(), |note| {
                note.offered.push(ownership::offer_key(&stored.state));
            });
            let (id, title) = (&stored.state.id, stored.state.title());
            return Ok(Found::none(format!(
                "Ralph: loop {id} (\"{title}\") {why}. /ralph-resume {id} runs it here."
            )));
        }
        let claimed = claim(stored, caller, driver)?;
        if claimed.stored.is_some() {
            return Ok(claimed);
        }
    }
    problems
        .into_iter()
        .next()
        .map_or(Ok(Found::none(parting)), Err)
}

/// Reads the loop that a session is bound to. While the loop's contract is unmet, a state that has
/// been put in its place is taken for the same loop, so that dropping the id sheds no check.
fn read_bound(binding: &Binding, driver: &Driver) -> Result<Option<StoredLoop>> {
    let Some(stored) = StoredLoop::read(&binding.project, &binding.dir)? else {
        return Ok(None);
    };
    let (id, state) = (&binding.loop_id, &stored.state);
    if state.id == *id {
        return Ok(Some(stored));
    }
    let is_rewritten = state.runtime.ended.is_none()
        && (state.session_id.is_none() || state.belongs_to(driver.id()))
        && store::contract::is_awaited(&binding.project, id)
        && StoredLoop::archived(&binding.project, id).is_none();
    if !is_rewritten {
        return Ok(None);
    }
    let changed = stored.update(None, |stored, _| {
        stored.state.restore_identity(id, driver.id());
        Ok(true)
    })?;
    Ok(changed.map(|changed| changed.stored))
}

/// Notes whether the session has heard of its loop's end. Where the note cannot be written, the
/// session only hears of the end again.
pub fn set_told_of_end(driver: &Driver, is_told: bool) {
    let _ = sessions::update(driver.id(), |note| {
        if let Some(binding) = &mut note.binding {
            binding.closed = is_told;
            if !binding.needs_approval.is_empty() {
                binding.closed_during = driver.session().and_then(|it| it.prompt_id.clone());
            }
        }
    });
}

fn claim(found: &StoredLoop, caller: &Caller, driver: &Driver) -> Result<Found> {
    // Reading the protected files can be slow, so the contract is built before the lock is taken.
    let mut drafted = found.clone();
    let new_contract = match found.state.runtime.began {
        None => Some(contract::build(
            &mut drafted,
            caller,
            Author::Model,
            &CheckArgs::default(),
        )?),
        Some(_) => None,
    };
    let mut notes = Vec::new();
    let changed = found.update(EventKind::Claimed, |stored, locked| {
        let is_free =
            ownership::is_unclaimed(&stored.state) || stored.state.belongs_to(driver.id());
        if !is_free || (new_contract.is_some() && stored.state != found.state) {
            return Ok(false);
        }
        if new_contract.is_some() {
            *stored = drafted;
        }
        notes = make_ready(stored, caller, locked)?;
        if let Some(new_contract) = &new_contract {
            contract::save(stored, new_contract)?;
        }
        ownership::hand_to(&mut stored.state, &driver.owner());
        Ok(true)
    })?;
    let Some(Changed { stored, .. }) = changed else {
        return Ok(Found::default());
    };
    let _ = stored.bind(driver.id(), None);
    Ok(Found {
        notice: report::claimed(&stored, &notes),
        stored: Some(stored),
    })
}

/// Readies a loop to run, under the lock. A loop that another program wrote begins here. Returns
/// sentences for the user.
pub fn make_ready(
    stored: &mut StoredLoop,
    caller: &Caller,
    locked: &LockedStore,
) -> Result<Vec<String>> {
    let is_new = stored.state.runtime.began.is_none();
    if is_new {
        holding::choose_strategy(stored)?;
        let since = finding::written_at(stored);
        // A folder that cannot be read is reported by the verdict, which also ends the loop.
        let _ = work::note_tasks(stored, since);
        let pending = requests::pending(&stored.project.approvals())
            .unwrap_or_default()
            .into_iter();
        let older = pending
            .filter(|request| request.modified <= since)
            .map(|request| request.name);
        stored.dir.keep_snapshot(Some(&Snapshot::as_of(since)));
        stored.state.begin(
            now(),
            older.collect(),
            chrono::DateTime::<chrono::Utc>::from(since).into(),
        );
    }
    let others = Loops::of(&stored.project).loops;
    work::ensure_free(
        stored,
        caller,
        others
            .iter()
            .filter(|other| other.state.runtime.began.is_some()),
    )?;
    if is_new {
        locked.keep_earlier_files(&stored.dir)
    } else {
        Ok(Vec::new())
    }
}
