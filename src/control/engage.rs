//! Whose loop it is: a session finds its own, claims one that has no owner, or leaves.

use std::time::SystemTime;

use super::held::Held;
use super::settings::CheckArgs;
use super::survey::Survey;
use super::{Author, Caller, Session, now};
use crate::engine::{Kind, Origin, Status, Usage, words};
use crate::error::Result;
use crate::evidence::changes::Snapshot;
use crate::evidence::{git, requests};

use crate::store::sessions;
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

pub fn engage(caller: &Caller, session: &Session) -> Result<Engagement> {
    let note = sessions::read(&session.id);
    let mut parting = String::new();
    if let Some(binding) = note.open_binding() {
        parting = match Held::read(&binding.place, &binding.slot)?
            .filter(|held| held.state.id == binding.loop_id)
        {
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
    } else if git::is_as_committed(&held.slot.state()) {
        Some("came with the repository, so it does not start by itself")
    } else {
        None
    }
}

fn claim(found: &Held, caller: &Caller, session: &Session) -> Result<Engagement> {
    let changed = found.change(Kind::Claimed, |held, _| {
        if !is_unclaimed(held) && !held.state.belongs_to(&session.id) {
            return Ok(false);
        }
        let contract = held
            .state
            .own
            .began
            .is_none()
            .then(|| held.draw_up(caller, Author::Model, &CheckArgs::default()))
            .transpose()?;
        held.take_on(caller)?;
        contract.map_or(Ok(()), |contract| held.sign(&contract))?;
        held.hand_to(session);
        Ok(true)
    })?;
    let Some(changed) = changed else { return Ok(Engagement::default()) };
    let held = changed.held;
    let _ = held.bind(session, None);
    let state = held.place.show(&held.slot.state());
    let mut notice =
        format!("Ralph: this session claimed loop {} from {state}; /cancel-ralph stops it.", held.state.id);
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
    pub(super) fn take_on(&mut self, caller: &Caller) -> Result<()> {
        if self.state.own.began.is_none() {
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
        self.ensure_free(caller, others.iter().filter(|other| other.state.own.began.is_some()))
    }
}
