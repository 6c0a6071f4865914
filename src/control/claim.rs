//! Whose loop it is: a session finds its own, claims one that has no owner, or leaves.

use std::time::SystemTime;

use crate::args::CheckArgs;
use crate::control::{Outcome, api_error, contract, prompting, tree, work};
use crate::engine::{EventKind, Origin, Status, Usage};
use crate::error::Result;
use crate::evidence::changes::Snapshot;
use crate::evidence::{host, requests};
use crate::git;
use crate::loops::{Author, Caller, Loops, Session, StoredLoop};
use crate::store::{LockedStore, sessions};
use crate::sys::clock::now;
use crate::sys::platform;
use crate::text::words;

/// What a session that has just stopped is involved in.
#[derive(Default)]
pub struct Engagement {
    pub stored: Option<StoredLoop>,
    /// A line for the user, or nothing.
    pub notice: String,
}

impl Engagement {
    pub fn has_loop(&self) -> bool {
        self.stored.is_some()
    }

    fn notice(notice: String) -> Self {
        Self {
            stored: None,
            notice,
        }
    }
}

/// Finds or claims the session's loop, and brings the loop to where the session is.
pub fn engage(caller: &Caller, session: &Session) -> Result<Engagement> {
    let mut engagement = find_or_claim(caller, session)?;
    if let Some(stored) = &mut engagement.stored {
        take_over_from_earlier_process(stored, session)?;
        if let Some(moved) = tree::follow_session(caller, stored)? {
            format!("{}\n{moved}", engagement.notice)
                .trim_start()
                .clone_into(&mut engagement.notice);
        }
    }
    Ok(engagement)
}

/// The agent has entered or left a worktree. The prompt has the loop's files as they are named from there.
pub fn changed_tree(caller: &Caller, session: &Session) -> Result<Outcome> {
    let Some(mut stored) = own_loop(caller) else {
        return Ok(Outcome::default());
    };
    let Some(notice) = tree::follow_session(caller, &mut stored)? else {
        return Ok(Outcome::default());
    };
    let orders = prompting::remind(caller, session)?;
    Ok(Outcome {
        prompt: orders.map(|orders| format!("{notice}\n\n{orders}")),
        notice,
    })
}

/// A conversation has gone on under this session's id, as after `/bg`.
pub fn arrive(caller: &Caller, session: &Session) -> Result<()> {
    let is_continued_here = |stored: &StoredLoop| {
        stored
            .transcript()
            .and_then(|it| host::continued_in(&it))
            .is_some_and(|successor| successor == session.id)
    };
    // The earlier session may not have ended yet.
    for stored in Loops::of(&caller.project(None))
        .loops
        .iter()
        .filter(|stored| is_continued_here(stored))
    {
        pass_on(stored, &session.id)?;
    }
    own_loop(caller).map_or(Ok(()), |mut stored| {
        take_over_from_earlier_process(&mut stored, session)
    })
}

/// Gives an unfinished loop to the session in which its conversation goes on.
fn pass_on(stored: &StoredLoop, successor: &str) -> Result<()> {
    let changed = stored.update(None, |StoredLoop { state, .. }, _| {
        let is_due = !state.status.is_finished()
            && state.session_id.is_some()
            && !state.belongs_to(successor);
        state.pass_to(successor);
        Ok(is_due)
    })?;
    changed.map_or(Ok(()), |changed| changed.stored.bind_id(successor, None))
}

/// Notes the process and the transcript of a session that a loop was passed on to.
fn take_over_from_earlier_process(stored: &mut StoredLoop, session: &Session) -> Result<()> {
    if !stored.state.runtime.is_passed_on {
        return Ok(());
    }
    let changed = stored.update(None, |stored, _| {
        prompting::hand_to(stored, session);
        Ok(true)
    })?;
    if let Some(changed) = changed {
        *stored = changed.stored;
    }
    Ok(())
}

fn find_or_claim(caller: &Caller, session: &Session) -> Result<Engagement> {
    let note = sessions::read(&session.id);
    let mut parting = String::new();
    if let Some(binding) = note.open_binding() {
        parting = match StoredLoop::read(&binding.project, &binding.dir)?
            .filter(|stored| stored.state.id == binding.loop_id)
        {
            // Something has rewritten the state without Ralph's own notes.
            Some(stored)
                if stored.state.belongs_to(&session.id)
                    && stored.state.runtime.began.is_none()
                    && stored.state.status.is_going() =>
            {
                return claim(&stored, caller, session);
            }
            Some(stored) if stored.state.belongs_to(&session.id) => {
                return Ok(Engagement {
                    stored: Some(stored),
                    notice: String::new(),
                });
            }
            Some(_) => format!(
                "Ralph: loop {} is no longer this session's.",
                binding.loop_id
            ),
            None => {
                let state = binding.project.show(&binding.dir.state());
                format!(
                    "Ralph: loop {} has ended: {state} was deleted or replaced.",
                    binding.loop_id
                )
            }
        };
        close(session);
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
        .find(|stored| stored.state.belongs_to(&session.id))
    {
        if own.state.runtime.began.is_none() {
            return claim(own, caller, session);
        }
        // The state names its owner, so the loop works even where the note cannot be kept.
        let _ = own.bind(session, None);
        return Ok(Engagement {
            stored: Some(own.clone()),
            notice: String::new(),
        });
    }
    for stored in loops
        .iter()
        .filter(|stored| is_unclaimed(stored) && !note.offered.contains(&offer_key(stored)))
    {
        if let Some(why) = reason_to_ask(stored, session) {
            let _ = sessions::update(&session.id, |note| note.offered.push(offer_key(stored)));
            let (id, title) = (&stored.state.id, stored.state.title());
            return Ok(Engagement::notice(format!(
                "Ralph: loop {id} (\"{title}\") {why}. /ralph-resume {id} runs it here."
            )));
        }
        let claimed = claim(stored, caller, session)?;
        if claimed.has_loop() {
            return Ok(claimed);
        }
    }
    problems
        .into_iter()
        .next()
        .map_or(Ok(Engagement::notice(parting)), Err)
}

/// The session's unfinished loop.
pub fn own_loop(caller: &Caller) -> Option<StoredLoop> {
    let session = caller.session.as_ref()?;
    let mut loops = Loops::of(&caller.project(None)).loops.into_iter();
    loops.find(|stored| stored.state.belongs_to(&session.id) && !stored.state.status.is_finished())
}

/// The loop that the session has, or would claim if it stopped now. Nothing is written.
pub fn involved(caller: &Caller, session: &Session) -> Option<StoredLoop> {
    let note = sessions::read(&session.id);
    let bound = StoredLoop::bound(&session.id, &note);
    if bound
        .as_ref()
        .is_some_and(|stored| !stored.state.status.is_finished())
    {
        return bound;
    }
    let is_next = |stored: &StoredLoop| match stored.state.session_id {
        Some(_) => stored.state.belongs_to(&session.id) && !stored.state.status.is_finished(),
        None => {
            is_unclaimed(stored)
                && !note.offered.contains(&offer_key(stored))
                && reason_to_ask(stored, session).is_none()
        }
    };
    Loops::of(&caller.find_project(None))
        .loops
        .into_iter()
        .find(is_next)
        .or(bound)
}

/// Notes that the session has heard of its loop's end. If that fails, it only hears of it again.
pub fn close(session: &Session) {
    let _ = set_closed(session, true);
}

pub fn set_closed(session: &Session, closed: bool) -> Result<()> {
    sessions::update(&session.id, |note| {
        note.binding
            .iter_mut()
            .for_each(|binding| binding.closed = closed)
    })
}

/// The session is ending.
pub fn leave(session: &Session) -> Result<()> {
    if let Some(binding) = sessions::read(&session.id).binding
        && let Some(stored) = StoredLoop::read(&binding.project, &binding.dir)?
        && stored.state.belongs_to(&session.id)
    {
        if let Some(successor) = session
            .transcript()
            .and_then(|transcript| host::continued_in(&transcript))
        {
            pass_on(&stored, &successor)?;
            return sessions::forget(&session.id);
        }
        // A headless session that the API has failed exits without waiting for that hook.
        let failed = api_error::in_transcript(&stored)
            .map(|failure| api_error::record(&stored, &failure, Usage::default()))
            .transpose()?
            .flatten();
        let stored = failed.map_or(stored, |changed| changed.stored);
        let state = &stored.state;
        let pauses = match state.status {
            Status::Paused => !session.is_runner,
            status => status.is_going() && !state.started_by_watch(),
        };
        let kind = if state.runtime.origin == Origin::Session && pauses {
            EventKind::Paused
        } else {
            EventKind::Released
        };
        let changed = stored.update(kind, |stored, _| {
            // An ended loop matters only where a waiter could still take it up.
            let resumable = !stored.state.status.is_finished()
                || (session.attended && stored.state.status.can_resume());
            let owned = resumable && stored.state.belongs_to(&session.id);
            if stored.state.runtime.origin == Origin::Session {
                stored.notice_interruption();
            }
            stored.state.lose_session(
                if session.is_runner {
                    "Its runner ended"
                } else {
                    "Its session ended"
                },
                Some(now()),
            );
            Ok(owned)
        })?;
        // The session may be resumed, and must then still find its loop.
        if !session.is_runner
            && changed
                .is_some_and(|changed| changed.stored.state.session_id.is_some() && !binding.closed)
        {
            return Ok(());
        }
    }
    sessions::forget(&session.id)
}

fn is_unclaimed(stored: &StoredLoop) -> bool {
    stored.state.session_id.is_none()
        && stored.state.status.is_going()
        && stored.state.runtime.run.is_none()
}

fn offer_key(stored: &StoredLoop) -> String {
    format!("{}:{}", stored.state.id, stored.state.subject())
}

fn written(stored: &StoredLoop) -> SystemTime {
    stored
        .dir
        .state()
        .metadata()
        .and_then(|metadata| metadata.modified())
        .unwrap_or_else(|_| SystemTime::now())
}

/// Why this session should be asked before the loop takes it over.
fn reason_to_ask(stored: &StoredLoop, session: &Session) -> Option<&'static str> {
    let opened = || match session.pid.and_then(platform::birth) {
        Some(birth) => Some(birth.at),
        None => session.transcript.as_ref()?.metadata().ok()?.created().ok(),
    };
    if stored.state.runtime.on_approval {
        Some("lost its session after an approval, so the approved action may already have happened")
    } else if session.attended && opened().is_some_and(|opened| opened < written(stored)) {
        Some("was left for a session after this one opened")
    } else {
        match git::is_as_committed(&stored.dir.state()) {
            Some(false) => None,
            Some(true) => Some("came with the repository, so it does not start by itself"),
            None => Some(
                "does not start by itself, because git cannot tell whether it came with the repository",
            ),
        }
    }
}

fn claim(found: &StoredLoop, caller: &Caller, session: &Session) -> Result<Engagement> {
    // Reading the protected files can be slow, so it comes before the lock.
    let mut drafted = found.clone();
    let is_new = found.state.runtime.began.is_none();
    let contract = is_new
        .then(|| {
            contract::build_contract(&mut drafted, caller, Author::Model, &CheckArgs::default())
        })
        .transpose()?;
    let mut kept = Vec::new();
    let changed = found.update(EventKind::Claimed, |stored, locked| {
        let is_free = is_unclaimed(stored) || stored.state.belongs_to(&session.id);
        if !is_free || (is_new && stored.state != found.state) {
            return Ok(false);
        }
        if is_new {
            stored.state = drafted.state;
        }
        kept = take_on(stored, caller, locked)?;
        contract.map_or(Ok(()), |contract| {
            contract::save_contract(stored, &contract)
        })?;
        prompting::hand_to(stored, session);
        Ok(true)
    })?;
    let Some(changed) = changed else {
        return Ok(Engagement::default());
    };
    let stored = changed.stored;
    let _ = stored.bind(session, None);
    let state = stored.project.show(&stored.dir.state());
    let mut notice = format!(
        "Ralph: this session claimed loop {0} from {state}; /cancel-ralph {0} stops it.",
        stored.state.id
    );
    notice.extend(kept.iter().map(|line| format!(" {line}")));
    let unconfirmed = stored
        .contract()
        .unwrap_or_default()
        .unconfirmed(&stored.state.verify);
    if !unconfirmed.is_empty() {
        let commands = words::commands(&unconfirmed);
        notice = format!(
            "{notice} It will not run {commands} from that file: only --verify on /ralph-resume can add a check."
        );
    }
    Ok(Engagement {
        stored: Some(stored),
        notice,
    })
}

/// Readies a loop to run, under the lock. One that another program wrote is completed first.
/// Returns what the user should know.
pub fn take_on(
    stored: &mut StoredLoop,
    caller: &Caller,
    locked: &LockedStore,
) -> Result<Vec<String>> {
    let is_new = stored.state.runtime.began.is_none();
    if is_new {
        work::choose_strategy(stored)?;
        // A folder that cannot be read is reported by the verdict, which also ends the loop.
        let since = written(stored);
        let _ = work::note_tasks(stored, since);
        let older = requests::pending(&stored.project.vault())
            .into_iter()
            .flatten()
            .filter(|it| it.modified <= since);
        stored.state.runtime.requests_before = older.map(|request| request.name).collect();
        stored.state.runtime.requests_since =
            Some(chrono::DateTime::<chrono::Utc>::from(since).into());
        stored.dir.keep_snapshot(Some(&Snapshot::as_of(since)));
        stored.state.begin(now());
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
