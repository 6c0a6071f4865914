//! Whose loop it is: a session finds its own, claims one that has no owner, or leaves.

use std::time::SystemTime;

use super::held::Held;
use super::settings::CheckArgs;
use super::survey::Survey;
use super::{Author, Caller, Outcome, Session, now, tree};
use crate::engine::{Kind, Origin, Status, Usage, words};
use crate::error::Result;
use crate::evidence::changes::Snapshot;
use crate::evidence::{git, host, requests};
use crate::store::{Ledger, sessions};
use crate::sys::platform;

/// What a session that has just stopped is involved in.
#[derive(Default)]
pub struct Engagement {
    pub(super) held: Option<Held>,
    /// A line for the user, or nothing.
    pub notice: String,
}

impl Engagement {
    pub fn has_loop(&self) -> bool {
        self.held.is_some()
    }

    fn notice(notice: String) -> Self {
        Self { held: None, notice }
    }
}

/// Finds or claims the session's loop, and brings the loop to where the session is.
pub fn engage(caller: &Caller, session: &Session) -> Result<Engagement> {
    let mut engagement = find_or_claim(caller, session)?;
    if let Some(held) = &mut engagement.held {
        take_over_from_earlier_process(held, session)?;
        if let Some(moved) = tree::follow_session(caller, held)? {
            format!("{}\n{moved}", engagement.notice).trim_start().clone_into(&mut engagement.notice);
        }
    }
    Ok(engagement)
}

/// The agent has entered or left a worktree. The prompt has the loop's files as they are named from there.
pub fn changed_tree(caller: &Caller, session: &Session) -> Result<Outcome> {
    let Some(mut held) = own_loop(caller) else { return Ok(Outcome::default()) };
    let Some(notice) = tree::follow_session(caller, &mut held)? else { return Ok(Outcome::default()) };
    let orders = super::remind(caller, session)?;
    Ok(Outcome { prompt: orders.map(|orders| format!("{notice}\n\n{orders}")), notice })
}

/// A conversation has gone on under this session's id, as after `/bg`.
pub fn arrive(caller: &Caller, session: &Session) -> Result<()> {
    let is_continued_here = |held: &Held| {
        held.transcript()
            .and_then(|it| host::continued_in(&it))
            .is_some_and(|successor| successor == session.id)
    };
    // The earlier session may not have ended yet.
    for held in Survey::of(&caller.place(None)).loops.iter().filter(|held| is_continued_here(held)) {
        pass_on(held, &session.id)?;
    }
    own_loop(caller).map_or(Ok(()), |mut held| take_over_from_earlier_process(&mut held, session))
}

/// Gives an unfinished loop to the session in which its conversation goes on.
fn pass_on(held: &Held, successor: &str) -> Result<()> {
    let changed = held.change(None, |Held { state, .. }, _| {
        let is_due =
            !state.status.is_finished() && state.session_id.is_some() && !state.belongs_to(successor);
        state.pass_to(successor);
        Ok(is_due)
    })?;
    changed.map_or(Ok(()), |changed| changed.held.bind_id(successor, None))
}

/// Notes the process and the transcript of a session that a loop was passed on to.
fn take_over_from_earlier_process(held: &mut Held, session: &Session) -> Result<()> {
    if !held.state.own.is_passed_on {
        return Ok(());
    }
    let changed = held.change(None, |held, _| {
        held.hand_to(session);
        Ok(true)
    })?;
    if let Some(changed) = changed {
        *held = changed.held;
    }
    Ok(())
}

fn find_or_claim(caller: &Caller, session: &Session) -> Result<Engagement> {
    let note = sessions::read(&session.id);
    let mut parting = String::new();
    if let Some(binding) = note.open_binding() {
        parting = match Held::read(&binding.place, &binding.slot)?
            .filter(|held| held.state.id == binding.loop_id)
        {
            // Something has rewritten the state without Ralph's own notes.
            Some(held)
                if held.state.belongs_to(&session.id)
                    && held.state.own.began.is_none()
                    && held.state.status.is_going() =>
            {
                return claim(&held, caller, session);
            }
            Some(held) if held.state.belongs_to(&session.id) => {
                return Ok(Engagement { held: Some(held), notice: String::new() });
            }
            Some(_) => format!("Ralph: loop {} is no longer this session's.", binding.loop_id),
            None => {
                let state = binding.place.show(&binding.slot.state());
                format!("Ralph: loop {} has ended: {state} was deleted or replaced.", binding.loop_id)
            }
        };
        close(session);
    }
    let place = note.open_binding().map_or_else(|| caller.find_place(None), |binding| binding.place.clone());
    let Survey { mut loops, problems } = Survey::of(&place);
    loops.retain(|held| !held.state.status.is_finished());
    if let Some(own) = loops.iter().find(|held| held.state.belongs_to(&session.id)) {
        if own.state.own.began.is_none() {
            return claim(own, caller, session);
        }
        // The state names its owner, so the loop works even where the note cannot be kept.
        let _ = own.bind(session, None);
        return Ok(Engagement { held: Some(own.clone()), notice: String::new() });
    }
    for held in loops.iter().filter(|held| is_unclaimed(held) && !note.offered.contains(&offer_key(held))) {
        if let Some(why) = reason_to_ask(held, session) {
            let _ = sessions::update(&session.id, |note| note.offered.push(offer_key(held)));
            let (id, title) = (&held.state.id, held.state.title());
            return Ok(Engagement::notice(format!(
                "Ralph: loop {id} (\"{title}\") {why}. /ralph-resume {id} runs it here."
            )));
        }
        let claimed = claim(held, caller, session)?;
        if claimed.has_loop() {
            return Ok(claimed);
        }
    }
    problems.into_iter().next().map_or(Ok(Engagement::notice(parting)), Err)
}

/// The session's unfinished loop.
pub(super) fn own_loop(caller: &Caller) -> Option<Held> {
    let session = caller.session.as_ref()?;
    let mut loops = Survey::of(&caller.place(None)).loops.into_iter();
    loops.find(|held| held.state.belongs_to(&session.id) && !held.state.status.is_finished())
}

/// The loop that the session has, or would claim if it stopped now. Nothing is written.
pub(super) fn involved(caller: &Caller, session: &Session) -> Option<Held> {
    let note = sessions::read(&session.id);
    let bound = Held::bound(&session.id, &note);
    if bound.as_ref().is_some_and(|held| !held.state.status.is_finished()) {
        return bound;
    }
    let is_next = |held: &Held| match held.state.session_id {
        Some(_) => held.state.belongs_to(&session.id) && !held.state.status.is_finished(),
        None => {
            is_unclaimed(held)
                && !note.offered.contains(&offer_key(held))
                && reason_to_ask(held, session).is_none()
        }
    };
    Survey::of(&caller.find_place(None)).loops.into_iter().find(is_next).or(bound)
}

/// Notes that the session has heard of its loop's end. If that fails, it only hears of it again.
pub(super) fn close(session: &Session) {
    let _ = set_closed(session, true);
}

pub(super) fn set_closed(session: &Session, closed: bool) -> Result<()> {
    sessions::update(&session.id, |note| note.binding.iter_mut().for_each(|binding| binding.closed = closed))
}

/// The session is ending.
pub fn leave(session: &Session) -> Result<()> {
    if let Some(binding) = sessions::read(&session.id).binding
        && let Some(held) = Held::read(&binding.place, &binding.slot)?
        && held.state.belongs_to(&session.id)
    {
        if let Some(successor) = session.transcript().and_then(|transcript| host::continued_in(&transcript)) {
            pass_on(&held, &successor)?;
            return sessions::forget(&session.id);
        }
        // A headless session that the API has failed exits without waiting for that hook.
        let failed =
            held.noted_failure().map(|failure| held.fail(&failure, Usage::default())).transpose()?.flatten();
        let held = failed.map_or(held, |changed| changed.held);
        let state = &held.state;
        let pauses = match state.status {
            Status::Paused => !session.is_runner,
            status => status.is_going() && !state.is_watched(),
        };
        let kind = if state.own.origin == Origin::Session && pauses { Kind::Paused } else { Kind::Released };
        let changed = held.change(kind, |held, _| {
            // An ended loop matters only where a waiter could still take it up.
            let resumable =
                !held.state.status.is_finished() || (session.attended && held.state.status.can_resume());
            let owned = resumable && held.state.belongs_to(&session.id);
            if held.state.own.origin == Origin::Session {
                held.notice_interruption();
            }
            held.state.lose_session(
                if session.is_runner { "Its runner ended" } else { "Its session ended" },
                Some(now()),
            );
            Ok(owned)
        })?;
        // The session may be resumed, and must then still find its loop.
        if !session.is_runner
            && changed.is_some_and(|changed| changed.held.state.session_id.is_some() && !binding.closed)
        {
            return Ok(());
        }
    }
    sessions::forget(&session.id)
}

fn is_unclaimed(held: &Held) -> bool {
    held.state.session_id.is_none() && held.state.status.is_going() && held.state.own.run.is_none()
}

fn offer_key(held: &Held) -> String {
    format!("{}:{}", held.state.id, held.state.subject())
}

fn written(held: &Held) -> SystemTime {
    held.slot
        .state()
        .metadata()
        .and_then(|metadata| metadata.modified())
        .unwrap_or_else(|_| SystemTime::now())
}

/// Why this session should be asked before the loop takes it over.
fn reason_to_ask(held: &Held, session: &Session) -> Option<&'static str> {
    let opened = || match session.pid.and_then(platform::birth) {
        Some(birth) => Some(birth.at),
        None => session.transcript.as_ref()?.metadata().ok()?.created().ok(),
    };
    if held.state.own.on_approval {
        Some("lost its session after an approval, so the approved action may already have happened")
    } else if session.attended && opened().is_some_and(|opened| opened < written(held)) {
        Some("was left for a session after this one opened")
    } else {
        match git::is_as_committed(&held.slot.state()) {
            Some(false) => None,
            Some(true) => Some("came with the repository, so it does not start by itself"),
            None => {
                Some("does not start by itself, because git cannot tell whether it came with the repository")
            }
        }
    }
}

fn claim(found: &Held, caller: &Caller, session: &Session) -> Result<Engagement> {
    // Reading the protected files can be slow, so it comes before the lock.
    let mut drafted = found.clone();
    let is_new = found.state.own.began.is_none();
    let contract =
        is_new.then(|| drafted.draw_up(caller, Author::Model, &CheckArgs::default())).transpose()?;
    let mut kept = Vec::new();
    let changed = found.change(Kind::Claimed, |held, ledger| {
        let is_free = is_unclaimed(held) || held.state.belongs_to(&session.id);
        if !is_free || (is_new && held.state != found.state) {
            return Ok(false);
        }
        if is_new {
            held.state = drafted.state;
        }
        kept = held.take_on(caller, ledger)?;
        contract.map_or(Ok(()), |contract| held.sign(&contract))?;
        held.hand_to(session);
        Ok(true)
    })?;
    let Some(changed) = changed else { return Ok(Engagement::default()) };
    let held = changed.held;
    let _ = held.bind(session, None);
    let state = held.place.show(&held.slot.state());
    let mut notice = format!(
        "Ralph: this session claimed loop {0} from {state}; /cancel-ralph {0} stops it.",
        held.state.id
    );
    notice.extend(kept.iter().map(|line| format!(" {line}")));
    let unconfirmed = held.contract().unwrap_or_default().unconfirmed(&held.state.verify);
    if !unconfirmed.is_empty() {
        let commands = words::commands(&unconfirmed);
        notice = format!(
            "{notice} It will not run {commands} from that file: only --verify on /ralph-resume can add a check."
        );
    }
    Ok(Engagement { held: Some(held), notice })
}

impl Held {
    /// Readies a loop to run, under the lock. One that another program wrote is completed first.
    /// Returns what the user should know.
    pub(super) fn take_on(&mut self, caller: &Caller, ledger: &Ledger) -> Result<Vec<String>> {
        let is_new = self.state.own.began.is_none();
        if is_new {
            self.choose_strategy()?;
            // A folder that cannot be read is reported by the verdict, which also ends the loop.
            let since = written(self);
            let _ = self.note_tasks(since);
            let older = requests::pending(&self.place.vault())
                .into_iter()
                .flatten()
                .filter(|it| it.modified <= since);
            self.state.own.requests_before = older.map(|request| request.name).collect();
            self.state.own.requests_since = Some(chrono::DateTime::<chrono::Utc>::from(since).into());
            self.slot.keep_snapshot(Some(&Snapshot::as_of(since)));
            self.state.begin(now());
        }
        let others = Survey::of(&self.place).loops;
        self.ensure_free(caller, others.iter().filter(|other| other.state.own.began.is_some()))?;
        if is_new { ledger.keep_earlier_files(&self.slot) } else { Ok(Vec::new()) }
    }
}
