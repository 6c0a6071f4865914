//! Holding back a call that needs an approval, and letting it through once it has one.

use std::path::Path;

use serde_json::Value;

use crate::control::unlock::{decisions, terms};
use crate::control::{gather, requests};
use crate::engine::unlock::call::{Call, HeldCall};
use crate::engine::unlock::document::LIFETIME;
use crate::engine::unlock::ruling::{Attempt, Ruling};
use crate::engine::unlock::spelling;
use crate::engine::unlock::{document, messages, rule, ruling};
use crate::engine::{
    Event, EventKind, Facts, PENDING_APPROVAL, Request, TaskFacts, Time, approvals,
};
use crate::error::{Error, Result};
use crate::loops::{StoredLoop, clone_guard};
use crate::store::held_calls::LockedRecords;
use crate::store::sessions::Binding;
use crate::store::{LockedStore, audit, sessions};
use crate::sys::clock::now;
use crate::sys::file;
use crate::sys::file::{MIB, Survives};
use crate::text::words;

/// A tool call as the host announces it.
pub struct ToolUse<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
    /// Where the tool runs.
    pub folder: Option<&'a Path>,
    pub prompt_id: Option<&'a str>,
    /// Tells this call from every other, and is the same for each hook of this call.
    pub id: Option<String>,
    /// Tells this hook from the call's other hooks.
    pub hook: String,
}

pub enum Answer {
    Allow,
    /// With what the agent is told.
    Deny(String),
    /// The call needs no approval, but a rule comes close to its tool. With what the person is told.
    NearMiss(String),
}

/// The binding of a session or runner whose loop has rules. The rules are in the binding so that
/// one small file tells, and so that they hold whatever happens to the project's files.
fn guarded_binding(owner: &str, prompt_id: Option<&str>) -> Option<Binding> {
    let binding = sessions::read(owner).binding?;
    let is_same_prompt = prompt_id.is_some() && binding.closed_during.as_deref() == prompt_id;
    ((!binding.closed || is_same_prompt) && !binding.needs_approval.is_empty()).then_some(binding)
}

pub fn has_rules(owner: &str) -> bool {
    guarded_binding(owner, None).is_some()
}

/// `None` for a call that needs no approval. `owner` is the id of the session or runner.
pub fn answer(owner: &str, tool_use: &ToolUse) -> Option<Answer> {
    let binding = guarded_binding(owner, tool_use.prompt_id)?;
    if !rule::covers(&binding.needs_approval, tool_use.tool, tool_use.input) {
        let (rules, tool) = (&binding.needs_approval, tool_use.tool);
        let near = rules
            .iter()
            .find(|it| spelling::meant_by(it, rules, &[tool]).is_some())?;
        return Some(Answer::NearMiss(messages::near_miss(near, tool)));
    }
    let denial = |error: Error| Answer::Deny(messages::undecidable(&error.render()));
    Some(decide(owner, &binding, tool_use).unwrap_or_else(denial))
}

fn decide(owner: &str, binding: &Binding, tool_use: &ToolUse) -> Result<Answer> {
    let read = || StoredLoop::read(&binding.project, &binding.dir);
    let is_live = |it: &StoredLoop| it.state.belongs_to(owner) && !it.state.status.is_finished();
    // Checked before the lock too, so that a deleted folder is not made again.
    if !read()?.is_some_and(|it| is_live(&it)) {
        return Ok(Answer::Deny(messages::loop_has_ended()));
    }
    let locked = clone_guard::lock_for_loop(&binding.project, &binding.dir, &binding.loop_id)?;
    let Some(stored) = read()?.filter(is_live) else {
        return Ok(Answer::Deny(messages::loop_has_ended()));
    };
    terms::make_folders(&stored.project)?;
    let mut held = LockedRecords::open(&stored.project)?;
    let mut facts = gather::for_waiting(&stored)?;
    decisions::add_from(&stored.project, &held.records, &mut facts.requests);
    decisions::log_all(&stored, &mut held, &facts.requests)?;
    let (call, state) = (Call::new(tool_use.tool, tool_use.input), &stored.state);
    let work = approvals::current_item(state).or_else(|| state.task_file.clone());
    let attempt = Attempt {
        call: &call,
        work: work.as_deref().unwrap_or_default(),
        id: tool_use.id.as_deref(),
        hook: &tool_use.hook,
        now: now(),
    };
    let ruling = ruling::rule(&attempt, &facts.requests, &mut held.records.calls);
    // A use is on the disk before the call is allowed, so no crash can repeat the call.
    held.save(attempt.now)?;
    let mut gate = Gate {
        stored: &stored,
        held,
        attempt: &attempt,
    };
    let held_back = |path: &str| Answer::Deny(messages::held_back(path, &call, &facts.requests));
    Ok(match ruling {
        Ruling::Allow(request) => {
            gate.log_use(request)?;
            Answer::Allow
        }
        Ruling::AllowToo => Answer::Allow,
        Ruling::Used(at) => Answer::Deny(messages::used(at, attempt.now)),
        Ruling::Rejected(request) => Answer::Deny(messages::rejected(&request)),
        Ruling::Pending(request) => held_back(&request.path),
        Ruling::Renew(request) if gate.renew(request)? => held_back(&request.path),
        Ruling::Renew(_) | Ruling::Ask => held_back(&gate.ask(&locked, &facts, tool_use.folder)?),
    })
}

/// One attempt, while the Ralph folder and the records are locked.
struct Gate<'a> {
    stored: &'a StoredLoop,
    held: LockedRecords,
    attempt: &'a Attempt<'a>,
}

impl Gate<'_> {
    fn expiry(&self) -> Time {
        self.attempt.now + LIFETIME
    }

    /// Writes a request for the call, and gives the request's path.
    fn ask(
        &mut self,
        locked: &LockedStore,
        facts: &Facts,
        folder: Option<&Path>,
    ) -> Result<String> {
        let (StoredLoop { project, state, .. }, Attempt { call, now, .. }) =
            (self.stored, *self.attempt);
        let (digest, expires) = (call.digest(), self.expiry());
        let calls = &mut self.held.records.calls;
        // Among several open tasks Ralph cannot tell which one the call is for.
        let mut tasks = facts.work.tasks().map(TaskFacts::open).unwrap_or_default();
        let task = match &tasks[..] {
            [] => approvals::current_item(state).unwrap_or_else(|| state.title()),
            [only] => only.clone(),
            _ => format!("one of {}", words::list(&std::mem::take(&mut tasks))),
        };
        let mut earlier = calls
            .iter()
            .rev()
            .filter(|it| ruling::is_about(it, &digest));
        let context = document::Context {
            task: &task,
            loop_id: &state.id,
            folder: &folder.unwrap_or(&project.root).to_string_lossy(),
            expires,
            earlier: earlier.find_map(messages::earlier),
        };
        let text = document::write(call, &context);
        if text.len() as u64 > MIB {
            return Err(Error::refused(
                "its input is too large for a person to approve",
                "A request holds up to 1 MiB.",
            ));
        }
        let name = document::file_name(
            call,
            &format!("{now} {} {} {digest}", state.id, calls.len()),
        );
        ruling::replace_earlier(&digest, &facts.requests, calls);
        calls.push(HeldCall {
            request: name.clone(),
            tool: call.tool.clone(),
            asked: digest,
            preview: document::preview_digest(call),
            work: self.attempt.work.to_owned(),
            expires,
            ..HeldCall::default()
        });
        // The record comes first, so that a crash leaves no request that could unlock nothing.
        self.held.save(now)?;
        let path = project.approvals().join(PENDING_APPROVAL).join(&name);
        file::write(&path, text.as_bytes(), Survives::PowerLoss)?;
        requests::link(self.stored, locked, (&name, file::stamp_of(&path)), tasks)?;
        self.log(EventKind::Requested, &name, "asks for approval of a call")?;
        Ok(project.show(&path))
    }

    /// Gives an expired request a new expiry. False where its line for that is gone.
    fn renew(&mut self, request: &Request) -> Result<bool> {
        let (path, expires) = (self.stored.project.root.join(&request.path), self.expiry());
        let text = file::read_text(&path, MIB)?.unwrap_or_default();
        let Some(text) = document::renewed(&text, expires) else {
            return Ok(false);
        };
        let calls = self.held.records.calls.iter_mut();
        for held in calls.filter(|it| it.request == request.name) {
            held.expires = expires;
        }
        self.held.save(self.attempt.now)?;
        file::write(&path, text.as_bytes(), Survives::PowerLoss)?;
        self.log(
            EventKind::Requested,
            &request.name,
            "had expired, and asks again",
        )?;
        Ok(true)
    }

    /// A use that cannot be logged is taken back, so that the approval is not lost with the call.
    fn log_use(&mut self, request: &Request) -> Result<()> {
        let logged = self.log(EventKind::Used, &request.name, "allowed its one call");
        if logged.is_err() {
            let calls = self.held.records.calls.iter_mut();
            for held in calls.filter(|it| it.request == request.name) {
                held.used = None;
            }
            self.held.save(self.attempt.now)?;
        }
        logged
    }

    /// Logs an event of the request with this name. `what` ends the sentence that the name begins.
    fn log(&self, kind: EventKind, name: &str, what: &str) -> Result<()> {
        let calls = &self.held.records.calls;
        let Some(held) = calls.iter().find(|it| it.request == name) else {
            return Ok(());
        };
        let (reason, now) = (format!("{name} {what}."), self.attempt.now);
        let event = Event {
            input: Some(self.attempt.call.input.clone()),
            ..decisions::event(kind, &self.stored.state, held, reason, now)
        };
        audit::append(&self.stored.project.logs(), &event)
    }
}
