//! What people read about a loop.

use serde_json::{Value, json};

use super::held::{Held, Survey};
use super::{Caller, Target, now};
use crate::engine::{Loop, Status, prompt, words};
use crate::error::{Error, Result};

/// The one line after each turn: the iteration, and why the loop goes on or ended.
pub(super) fn line(caller: &Caller, state: &Loop) -> String {
    let (position, reason) = (state.position(), &state.reason);
    match state.status {
        Status::Running => format!("Ralph: on to {position}. {reason}"),
        Status::Paused => {
            format!("Ralph: paused at {position}. {reason} {} goes on.", caller.command("resume"))
        }
        Status::LimitReached => {
            format!(
                "Ralph: limit reached at {position}, not done. {reason} {} goes on.",
                raise_limit(caller, state)
            )
        }
        status => format!("Ralph: {} at {position}. {reason}", status.label()),
    }
}

pub(super) fn raise_limit(caller: &Caller, state: &Loop) -> String {
    format!("{} --max-iterations {}", caller.command("resume"), state.iteration().saturating_mul(2))
}

pub(super) fn started(caller: &Caller, held: &Held, notes: &[String]) -> String {
    let limit = match held.state.limit() {
        None => "none".to_owned(),
        Some(1) => "1 iteration".to_owned(),
        Some(limit) => format!("{limit} iterations"),
    };
    let mut rows = about(held);
    rows.extend([
        ("Limit", limit),
        ("State", held.place.show(&held.slot.state())),
        ("Next", next(caller, held, false)),
    ]);
    let table = table(&format!("Ralph: loop {} started.", held.state.id), &rows);
    [&[table], notes].concat().join("\n")
}

pub(super) fn resumed(caller: &Caller, held: &Held) -> String {
    let Loop { id, .. } = &held.state;
    match (&caller.session, held.has_session()) {
        (Some(_), _) => {
            table(&format!("Ralph: loop {id} resumed at {}.", held.state.position()), &about(held))
        }
        (None, true) => format!("Ralph: loop {id} resumed. It goes on when its session next stops."),
        (None, false) => format!("Ralph: loop {id} resumed. {}", next(caller, held, false)),
    }
}

/// The loops of a Ralph folder, read without waiting for anything.
pub struct Overview<'a> {
    caller: &'a Caller,
    dir: std::path::PathBuf,
    survey: Survey,
}

impl<'a> Overview<'a> {
    pub fn read(caller: &'a Caller, target: &Target) -> Result<Self> {
        let place = caller.place(target.folder.ralph_dir.as_deref());
        let mut survey = Survey::of(&place);
        if let Some(id) = &target.id {
            survey = Survey {
                loops: Vec::from_iter(survey.choose(caller, Some(id), |_| true)?),
                problems: Vec::new(),
            };
        }
        for held in survey.loops.iter_mut().filter(|held| held.state.own.began.is_none()) {
            held.choose_strategy()?;
        }
        survey.loops.sort_by_key(|held| (!is_own(caller, held), held.state.status.is_finished()));
        Ok(Self { caller, dir: place.dir, survey })
    }

    pub fn has_problems(&self) -> bool {
        !self.survey.problems.is_empty()
    }

    pub fn text(&self) -> String {
        let Survey { loops, problems } = &self.survey;
        let mut parts: Vec<String> =
            loops.iter().map(|held| card(self.caller, held, loops.len() > 1)).collect();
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

    pub fn json(&self) -> Value {
        let describe = |held: &Held| {
            let state = &held.state;
            json!({
                "id": state.id,
                "status": state.status,
                "reason": state.reason,
                "current_iteration": state.iteration(),
                "max_iterations": state.limit().unwrap_or(0),
                "prompt": state.prompt,
                "completion_strategy": state.strategy(),
                "completion_promise": state.completion_promise,
                "task_files": state.named_tasks(),
                "session_id": state.session_id,
                "started_at": state.started_at,
                "ended_at": state.own.ended,
                "state_file": held.slot.state().to_string_lossy(),
            })
        };
        json!({
            "ralph_dir": self.dir.to_string_lossy(),
            "loops": self.survey.loops.iter().map(describe).collect::<Value>(),
            "problems": self.survey.problems.iter().map(Error::to_string).collect::<Value>(),
        })
    }
}

fn is_own(caller: &Caller, held: &Held) -> bool {
    caller.session.as_ref().is_some_and(|session| held.state.belongs_to(&session.id))
}

fn card(caller: &Caller, held: &Held, among_others: bool) -> String {
    let state = &held.state;
    let whose = match &state.session_id {
        _ if state.status.is_finished() => String::new(),
        _ if is_own(caller, held) => ", in this session".to_owned(),
        Some(session) if held.has_session() => format!(", in session {}", words::one_line(session, 40)),
        _ => ", in no session".to_owned(),
    };
    let mut rows = about(held);
    rows.push(("Last", words::one_line(&state.reason, 400)));
    if let Some(began) = state.own.began {
        let minutes = (state.own.ended.unwrap_or_else(now) - began).num_minutes();
        let lasted = if minutes < 60 {
            format!("{minutes} min")
        } else {
            format!("{} h {} min", minutes / 60, minutes % 60)
        };
        rows.push(("Started", format!("{} ({lasted})", began.format("%Y-%m-%d %H:%M"))));
    }
    rows.push(("Next", next(caller, held, among_others)));
    table(&format!("Ralph: loop {}, {}, {}{whose}", state.id, state.status.label(), state.position()), &rows)
}

fn about(held: &Held) -> Vec<(&'static str, String)> {
    let goal = words::one_line(&prompt::goal(&held.state, &held.names()), 400);
    vec![("Task", held.state.title()), ("Done when", goal)]
}

/// What to type next.
fn next(caller: &Caller, held: &Held, among_others: bool) -> String {
    let state = &held.state;
    let foreign = caller.session.is_some() && !is_own(caller, held);
    let id = if among_others || foreign { format!(" {}", state.id) } else { String::new() };
    let (cancel, resume) = (caller.command("cancel") + &id, caller.command("resume") + &id);
    match state.status {
        Status::Completed | Status::Cancelled => String::new(),
        Status::LimitReached => format!("{}{id} goes on.", raise_limit(caller, state)),
        Status::Error => format!("{resume} tries again."),
        Status::Paused => format!("{resume} goes on; {cancel} ends it."),
        _ if held.has_session() => format!("{cancel} stops it."),
        _ => format!(
            "The next Claude Code session started here claims it; in an open one, type /ralph-resume{id}."
        ),
    }
}

fn table(heading: &str, rows: &[(&str, String)]) -> String {
    let rows = rows
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("  {label:<10} {value}"));
    std::iter::once(heading.to_owned()).chain(rows).collect::<Vec<_>>().join("\n")
}
