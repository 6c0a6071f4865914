//! `status`: the loops of a Ralph folder, read without waiting for anything.

use serde_json::{Value, json};

use super::{about, next, pending_context, table};
use crate::control::held::Held;
use crate::control::survey::Survey;
use crate::control::{Caller, Target, now};
use crate::engine::stories::{self, Entry};
use crate::engine::{Awaited, Facts, Status, summary, words};
use crate::error::{Error, Result};
use crate::evidence::{host, processes};
use crate::store::runs::RunFolder;
use crate::store::sessions;

pub struct Overview<'a> {
    caller: &'a Caller,
    dir: std::path::PathBuf,
    pub(in crate::control) survey: Survey,
}

impl<'a> Overview<'a> {
    pub fn read(caller: &'a Caller, target: &Target) -> Result<Self> {
        let place = caller.place(target.folder.ralph_dir.as_deref());
        let mut survey = Survey::for_id(&place, target.id.as_deref());
        if let Some(id) = &target.id {
            survey = Survey {
                loops: Vec::from_iter(survey.choose(caller, Some(id), |_| true)?),
                problems: Vec::new(),
            };
        }
        for held in &mut survey.loops {
            assume_alive_if_out_of_sight(held);
            held.notice_interruption();
            if held.state.own.began.is_none() {
                held.choose_strategy()?;
            }
        }
        survey.loops.sort_by_key(|held| (!caller.owns(&held.state), held.state.status.is_finished()));
        Ok(Self { caller, dir: place.dir, survey })
    }

    pub fn has_problems(&self) -> bool {
        !self.survey.problems.is_empty()
    }

    pub fn text(&self) -> String {
        let Survey { loops, problems } = &self.survey;
        let mut parts: Vec<String> = loops.iter().map(|held| card(self.caller, held)).collect();
        parts.extend(problems.iter().map(|problem| format!("Ralph: {}", problem.render())));
        if parts.is_empty() {
            return format!(
                "Ralph: no loop in {}. {} starts one.",
                self.dir.display(),
                self.caller.command("start")
            );
        }
        parts.join("\n\n")
    }

    /// For a status line: the session's loop, else the first unfinished one. Empty where there is neither.
    pub fn line(&self) -> String {
        let shown = |held: &&Held| self.caller.owns(&held.state) || !held.state.status.is_finished();
        let mut loops = self.survey.loops.iter().filter(shown);
        let Some(held @ Held { state, .. }) = loops.next() else {
            return if self.has_problems() { "Ralph: unreadable state".to_owned() } else { String::new() };
        };
        let standing = match &state.own.awaited {
            _ if permission_prompt(held).is_some() => "awaits a permission".to_owned(),
            Some(Awaited::Approval { requests, .. }) => {
                format!("awaits approval of {}", words::one_line(&words::list(requests), 40))
            }
            Some(Awaited::Background { .. }) => "awaits a background task".to_owned(),
            Some(Awaited::Api { after_crash: true, .. }) => "tries again in a moment".to_owned(),
            Some(Awaited::Api { until, .. }) => {
                format!("awaits the API until {}", words::moment(*until, now()))
            }
            Some(Awaited::Help) => {
                format!("paused: {}", words::one_line(state.reason.trim_end_matches('.'), 50))
            }
            _ if state.struggle && state.status == Status::Running => "struggling".to_owned(),
            _ => match state.own.stories.current.as_ref().filter(|_| state.status == Status::Running) {
                Some((key, _)) => format!("on {}", words::one_line(key, 40)),
                None => state.status.label().to_owned(),
            },
        };
        let limit = state.limit().map(|limit| format!("/{limit}")).unwrap_or_default();
        let others = Some(loops.count()).filter(|&more| more > 0).map(|more| format!(" (+{more} more)"));
        format!("Ralph {}{limit} {standing}{}", state.iteration(), others.unwrap_or_default())
    }

    pub fn json(&self) -> Value {
        json!({
            "ralph_dir": self.dir.to_string_lossy(),
            "loops": self.survey.loops.iter().map(describe).collect::<Value>(),
            "problems": self.survey.problems.iter().map(Error::to_string).collect::<Value>(),
        })
    }
}

/// From another container or sandbox a live process looks like a dead one, so the state is shown as it is saved.
fn assume_alive_if_out_of_sight(held: &mut Held) {
    if held.state.own.process.is_none()
        && let Ok(Some(mut saved)) = held.slot.read()
        && !saved.status.is_finished()
        && saved.own.process.as_ref().is_some_and(processes::is_out_of_sight)
    {
        saved.reason.push_str(" Its process cannot be seen from here, and may have ended.");
        held.state = saved;
    }
}

/// What the session asks, if a permission prompt is holding the turn up.
fn permission_prompt(Held { state, .. }: &Held) -> Option<String> {
    if state.status != Status::Running {
        return None;
    }
    let prompt = sessions::read(state.session_id.as_ref()?).permission_prompt?;
    let pid = state.own.process.as_ref().map(|process| process.pid);
    let is_open = prompt.shown_at >= state.own.turn_began?
        && host::still_asks(state.own.transcript_path.as_ref()?, &prompt.cursor, pid);
    is_open.then_some(prompt.reason)
}

pub(in crate::control) fn describe(held: &Held) -> Value {
    let asked = permission_prompt(held);
    let (state, mut facts) = (&held.state, Facts::default());
    held.read_source(&mut facts);
    let stories = stories::review_at_rest(state, &facts).map(|review| {
        let current =
            state.own.stories.current.as_ref().filter(|_| !state.status.is_finished()).map(|(key, _)| key);
        json!({
            "total": review.entries.len(),
            "passed": review.keys(Entry::passes).len(),
            "current": current,
            "set_aside": review.keys(|entry| review.is_set_aside(entry)),
        })
    });
    let contract = &facts.contract;
    let run = state.own.run.as_ref().map(|run| {
        json!({
            "agent": contract.agent.as_ref().map(|it| it.command.as_deref().unwrap_or(it.kind.name())),
            "alive": held.has_runner(),
            "watched": run.watched,
            "worktree": run.worktree,
            "events": RunFolder::of(&held.place, &state.id).events().to_string_lossy(),
        })
    });
    let (requests, until) = match &state.own.awaited {
        Some(Awaited::Approval { requests, .. }) => (requests.as_slice(), None),
        Some(Awaited::Background { until, .. } | Awaited::Api { until, .. }) => (&[][..], Some(until)),
        _ => (&[][..], None),
    };
    json!({
        "id": state.id,
        "status": if asked.is_some() { Status::Waiting } else { state.status },
        "reason": asked.as_ref().unwrap_or(&state.reason),
        "current_iteration": state.iteration(),
        "max_iterations": state.limit().unwrap_or(0),
        "prompt": state.prompt,
        "completion_strategy": state.strategy(),
        "completion_promise": state.completion_promise,
        "task_files": state.named_tasks(),
        "verify": contract.verify,
        "protect": contract.protect,
        "stories": stories,
        "struggle": state.struggle,
        "waiting_for": if asked.is_some() { Some("permission") } else { state.own.awaited.as_ref().map(Awaited::name) },
        "waiting_until": until,
        "requests": requests,
        "pending_context": pending_context(held),
        "worked_seconds": state.worked(now()),
        "tokens": state.own.tokens,
        "cost_usd": state.own.cost,
        "max_cost": state.cost_budget(),
        "playbook": state.mode(),
        "run": run,
        "session_id": state.session_id,
        "started_at": state.started_at,
        "ended_at": state.own.ended,
        "state_file": held.slot.state().to_string_lossy(),
    })
}

fn card(caller: &Caller, held: &Held) -> String {
    let state = &held.state;
    let whose = match &state.session_id {
        _ if state.status.is_finished() => String::new(),
        _ if held.has_runner() => {
            format!(", in a run (process {})", state.own.process.as_ref().map_or(0, |it| it.pid))
        }
        _ if state.own.run.is_some() => ", with no runner".to_owned(),
        _ if caller.owns(state) => ", in this session".to_owned(),
        Some(session) if held.has_session() => format!(", in session {}", words::one_line(session, 40)),
        _ => ", in no session".to_owned(),
    };
    let (status, reason, next) = match permission_prompt(held) {
        Some(asked) => (Status::Waiting, asked, "Answer the prompt in Claude Code.".to_owned()),
        None => (state.status, state.reason.clone(), next(caller, held)),
    };
    let label = match status {
        Status::Running => "Last",
        Status::Waiting => "Waits",
        _ => "Why",
    };
    // The host later shows the agent what a command printed, and context is to reach it once.
    let pending = |text: String| match caller.session {
        Some(_) => "pending".to_owned(),
        None => words::one_line(&text, 100) + " (pending)",
    };
    let mut rows = about(held, 3);
    rows.extend([
        (
            "Tasks left",
            if state.status == Status::Completed || state.checklist_file.is_some() {
                String::new()
            } else {
                words::list(&state.own.tasks_left)
            },
        ),
        (label, words::one_line(&reason, 600)),
        ("Struggle", state.struggle_sign().filter(|_| state.status != Status::Completed).unwrap_or_default()),
        ("Context", pending_context(held).map(pending).unwrap_or_default()),
    ]);
    if let Some(began) = state.own.began {
        rows.push((
            "Spent",
            format!("{}, since {}", summary::spent(state, now()), began.format("%Y-%m-%d %H:%M")),
        ));
    }
    if state.status.is_finished() && held.slot.summary().exists() {
        rows.push(("Summary", held.show_own(&held.slot.summary())));
    }
    rows.extend(state.own.run.as_ref().map(|_| ("Logs", held.logs())));
    rows.push(("Next", next));
    table(&format!("Ralph: loop {}, {}, {}{whose}", state.id, status.label(), state.position()), &rows)
}
