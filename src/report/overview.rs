//! `status`: the loops of a Ralph folder, read without waiting for anything.

use serde_json::{Value, json};

use crate::args::Target;
use crate::engine::report::Report;
use crate::engine::state::records::Standing;
use crate::engine::stories::Entry;
use crate::engine::{
    Facts, Loop, Status, Strategy, WaitReason, limits, ownership, stories, struggle,
};
use crate::error::{Error, Result};
use crate::evidence::{host, processes};
use crate::loops::{Caller, Loops, StoredLoop, holding, work_list};
use crate::report::advice::next;
use crate::report::notices::pending_context;
use crate::report::{table, workers};
use crate::store::runs::RunFolder;
use crate::store::sessions;
use crate::sys::clock::now;
use crate::text::words;

pub struct Overview<'a> {
    caller: &'a Caller,
    dir: std::path::PathBuf,
    pub all: Loops,
}

impl<'a> Overview<'a> {
    pub fn read(caller: &'a Caller, target: &Target) -> Result<Self> {
        let project = caller.project(target.folder.ralph_dir.as_deref());
        let mut all = Loops::for_id(&project, target.id.as_deref());
        if let Some(id) = &target.id {
            all = Loops {
                loops: Vec::from_iter(all.choose(caller, Some(id), |_| true)?),
                problems: Vec::new(),
            };
        }
        for stored in &mut all.loops {
            assume_alive_if_out_of_sight(stored);
            stored.notice_interruption();
            if stored.state.runtime.began.is_none() {
                holding::choose_strategy(stored)?;
            }
        }
        all.loops.sort_by_key(|stored| {
            (
                !caller.owns(&stored.state),
                stored.state.status.is_finished(),
            )
        });
        Ok(Self {
            caller,
            dir: project.ralph_dir,
            all,
        })
    }

    pub fn has_problems(&self) -> bool {
        !self.all.problems.is_empty()
    }

    pub fn text(&self) -> String {
        let Loops { loops, problems } = &self.all;
        let mut parts: Vec<String> = loops
            .iter()
            .map(|stored| card(self.caller, stored))
            .collect();
        parts.extend(
            problems
                .iter()
                .map(|problem| format!("Ralph: {}", problem.render())),
        );
        if parts.is_empty() {
            return format!(
                "Ralph: no loop in {}. {} starts one.",
                self.dir.display(),
                self.caller.command("start")
            );
        }
        parts.join("\n\n")
    }

    /// For a status line: the session's loop, else the first unfinished one. Empty where there is
    /// neither.
    pub fn line(&self) -> String {
        let shown = |stored: &&StoredLoop| {
            self.caller.owns(&stored.state) || !stored.state.status.is_finished()
        };
        let mut loops = self.all.loops.iter().filter(shown);
        let Some(stored @ StoredLoop { state, .. }) = loops.next() else {
            return if self.has_problems() {
                "Ralph: unreadable state".to_owned()
            } else {
                String::new()
            };
        };
        let standing = match &state.runtime.awaited {
            _ if permission_prompt(stored).is_some() => "awaits a permission".to_owned(),
            Some(WaitReason::Approval { requests, .. }) => {
                format!(
                    "awaits approval of {}",
                    words::one_line(&words::list(requests), 40)
                )
            }
            Some(WaitReason::Background { .. }) => "awaits a background task".to_owned(),
            Some(WaitReason::Api {
                after_crash: true, ..
            }) => "tries again in a moment".to_owned(),
            Some(WaitReason::Api { until, .. }) => {
                format!("awaits the API until {}", words::moment(*until, now()))
            }
            Some(WaitReason::Help) => {
                format!(
                    "paused: {}",
                    words::one_line(state.reason.trim_end_matches('.'), 50)
                )
            }
            _ if state.struggle && state.status == Status::Running => "struggling".to_owned(),
            _ => match state
                .runtime
                .stories
                .current
                .as_ref()
                .filter(|_| state.status == Status::Running)
            {
                Some((key, _)) => format!("on {}", words::one_line(key, 40)),
                None => state.status.label().to_owned(),
            },
        };
        let limit = state
            .limit()
            .map(|limit| format!("/{limit}"))
            .unwrap_or_default();
        let others = Some(loops.count())
            .filter(|&more| more > 0)
            .map(|more| format!(" (+{more} more)"));
        format!(
            "Ralph {}{limit} {standing}{}",
            state.iteration(),
            others.unwrap_or_default()
        )
    }

    pub fn json(&self) -> Value {
        json!({
            "ralph_dir": self.dir.to_string_lossy(),
            "loops": self.all.loops.iter().map(describe).collect::<Value>(),
            "problems": self.all.problems.iter().map(Error::to_string).collect::<Value>(),
        })
    }
}

/// From another container or sandbox a live process looks like a dead one, so the state is shown as
/// it is saved.
fn assume_alive_if_out_of_sight(stored: &mut StoredLoop) {
    if stored.state.runtime.process.is_none()
        && let Ok(Some(mut saved)) = stored.dir.read()
        && !saved.status.is_finished()
        && saved
            .runtime
            .process
            .as_ref()
            .is_some_and(processes::is_out_of_sight)
    {
        saved
            .reason
            .push_str(" Its process cannot be seen from here, and may have ended.");
        stored.state = saved;
    }
}

/// What the session asks, if a permission prompt is holding the turn up.
fn permission_prompt(StoredLoop { state, .. }: &StoredLoop) -> Option<String> {
    if state.status != Status::Running {
        return None;
    }
    let prompt = sessions::read(state.session_id.as_ref()?).permission_prompt?;
    let pid = state.runtime.process.as_ref().map(|process| process.pid);
    let is_open = prompt.shown_at >= state.runtime.turn_began?
        && host::still_asks(state.runtime.transcript_path.as_ref()?, &prompt.cursor, pid);
    is_open.then_some(prompt.reason)
}

/// How the stories of a PRD stand. An ended loop is shown from its own records, because the PRD may
/// have gone on to another feature. Release 0.1.0 kept no such records.
fn describe_stories(state: &Loop, facts: &Facts) -> Option<Value> {
    let (notes, is_ended) = (&state.runtime.stories, state.status.is_finished());
    let (total, passed, set_aside, blocked);
    let progress;
    if is_ended && notes.total > 0 && state.strategy() == Strategy::Prd {
        let stories = Report::of(state).stories;
        let with = |standing: Standing| -> Vec<&str> {
            let found = stories.iter().filter(|(_, it)| it.standing == standing);
            found.map(|(key, _)| *key).collect()
        };
        (total, passed) = (notes.total, with(Standing::Passed).len());
        (set_aside, blocked) = (with(Standing::SetAside), with(Standing::Blocked));
    } else {
        progress = stories::progress_at_rest(state, facts)?;
        (total, passed) = (progress.entries.len(), progress.keys(Entry::passes).len());
        set_aside = progress.keys(|entry| progress.is_set_aside(entry));
        blocked = progress.keys(|entry| progress.is_blocked(entry));
    }
    let current = notes.current.as_ref().filter(|_| !is_ended);
    let mut stories = json!({
        "total": total,
        "passed": passed,
        "current": current.map(|(key, _)| key),
        "set_aside": set_aside,
    });
    if !blocked.is_empty() {
        stories["blocked"] = json!(blocked);
    }
    Some(stories)
}

pub fn describe(stored: &StoredLoop) -> Value {
    let asked = permission_prompt(stored);
    let (state, facts) = (&stored.state, work_list::read(stored));
    let stories = describe_stories(state, &facts);
    let contract = &facts.contract;
    let run = state.runtime.run.as_ref().map(|run| {
        let mut described = json!({
            "agent": contract.agent.as_ref().map(|it| it.command.as_deref().unwrap_or(it.kind.name())),
            "alive": stored.state.has_runner(),
            "watched": run.watched,
            "worktree": run.worktree,
            "events": RunFolder::of(&stored.project, &state.id).events().to_string_lossy(),
        });
        if run.is_one_turn {
            described["one_turn"] = true.into();
        }
        if let Some(jobs) = &state.runtime.jobs {
            described["jobs"] = workers::describe(jobs);
        }
        described
    });
    let (requests, until) = match &state.runtime.awaited {
        Some(WaitReason::Approval { requests, .. }) => (requests.as_slice(), None),
        Some(WaitReason::Background { until, .. } | WaitReason::Api { until, .. }) => {
            (&[][..], Some(until))
        }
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
        "waiting_for": if asked.is_some() { Some("permission") } else { state.runtime.awaited.as_ref().map(WaitReason::name) },
        "waiting_until": until,
        "requests": requests,
        "pending_context": pending_context(stored),
        "worked_seconds": state.worked(now()),
        "tokens": state.runtime.tokens,
        "cost_usd": state.runtime.cost,
        "max_cost": state.cost_budget(),
        "playbook": state.mode(),
        "run": run,
        "session_id": state.session_id,
        "started_at": state.started_at,
        "ended_at": state.runtime.ended,
        "state_file": stored.dir.state().to_string_lossy(),
    })
}

fn card(caller: &Caller, stored: &StoredLoop) -> String {
    let state = &stored.state;
    let whose = match &state.session_id {
        _ if state.status.is_finished() => String::new(),
        _ if stored.state.has_runner() => {
            format!(
                ", in a run (process {})",
                state.runtime.process.as_ref().map_or(0, |it| it.pid)
            )
        }
        _ if ownership::is_left_for_watcher(state) => ", under ralph watch".to_owned(),
        _ if state.runtime.run.is_some() => ", with no runner".to_owned(),
        _ if caller.owns(state) => ", in this session".to_owned(),
        Some(session) if stored.state.has_session() => {
            format!(", in session {}", words::one_line(session, 40))
        }
        _ => ", in no session".to_owned(),
    };
    let (status, reason, next) = match permission_prompt(stored) {
        Some(asked) => (
            Status::Waiting,
            asked,
            "Answer the prompt in Claude Code.".to_owned(),
        ),
        None => (state.status, state.reason.clone(), next(caller, stored)),
    };
    let label = match status {
        Status::Running => "Last",
        Status::Waiting => "Waits",
        _ => "Why",
    };
    // The host later shows the agent what a slash command printed. Context must reach the agent
    // only once, so a session is not shown the text.
    let pending = |text: String| match caller.driver {
        Some(_) => "pending".to_owned(),
        None => words::one_line(&text, 100) + " (pending)",
    };
    let mut rows = table::terms(stored, 3);
    let workers = workers::lines(state);
    rows.extend(workers.iter().map(|(label, text)| (&**label, text.clone())));
    rows.extend([
        (
            "Tasks left",
            if state.status == Status::Completed || state.checklist_file.is_some() {
                String::new()
            } else {
                words::list(&state.runtime.tasks_left)
            },
        ),
        (label, words::one_line(&reason, 600)),
        (
            "Struggle",
            struggle::struggle_sign(state)
                .filter(|_| state.status != Status::Completed)
                .unwrap_or_default(),
        ),
        (
            "Context",
            pending_context(stored).map(pending).unwrap_or_default(),
        ),
    ]);
    if let Some(began) = state.runtime.began {
        rows.push((
            "Spent",
            format!(
                "{}, since {}",
                limits::spent(state, now()),
                began.format("%Y-%m-%d %H:%M")
            ),
        ));
    }
    if state.status.is_finished() && stored.dir.summary().exists() {
        rows.push(("Summary", stored.show_own(&stored.dir.summary())));
    }
    if state.runtime.run.is_some() {
        rows.push(("Logs", stored.logs().unwrap_or_default()));
    }
    rows.push(("Next", next));
    table::render(
        &format!(
            "Ralph: loop {}, {}, {}{whose}",
            state.id,
            status.label(),
            state.position()
        ),
        &rows,
    )
}
