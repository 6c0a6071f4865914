//! What people read about a loop.

mod history;
mod overview;

pub use history::History;
pub use overview::Overview;
#[cfg(feature = "board")]
pub(super) use overview::describe;

use super::held::Held;
use super::{Caller, now};
use crate::engine::stories::{self, Review};
use crate::engine::{Agent, Awaited, Facts, Loop, Phase, Status, prompt, shell, words};
use crate::store::{baton, context};

/// The one line after each turn: the iteration, and why the loop goes on or ended.
pub(super) fn line(caller: &Caller, held: &Held) -> String {
    let state = &held.state;
    let (position, reason) = (state.position(), &state.reason);
    let line = match (state.status, &state.own.awaited) {
        (Status::Running, _) => {
            let struggle =
                state.struggle_sign().map(|sign| format!("Struggling: {sign}.")).unwrap_or_default();
            format!("Ralph: on to {position}. {reason} {struggle}")
        }
        (Status::Waiting, Some(Awaited::Approval { .. })) => {
            format!("Ralph: waiting after {position}. {reason} {}", decide(caller))
        }
        (Status::Paused, _) => {
            format!("Ralph: paused at {position}. {reason} {} goes on.", raise_limit(caller, held, ""))
        }
        (Status::LimitReached, _) => {
            format!(
                "Ralph: limit reached at {position}, not done. {reason} {} goes on.",
                raise_limit(caller, held, "")
            )
        }
        (Status::Completed, _) if pending_context(held).is_some() => {
            format!("Ralph: completed at {position}. {reason} Your context came too late to go in.")
        }
        (status, _) => format!("Ralph: {} at {position}. {reason}", status.label()),
    };
    line.trim_end().to_owned()
}

fn decide(caller: &Caller) -> String {
    format!("{} or {}, or move the file.", caller.command("approve"), caller.command("reject"))
}

fn pending_context(held: &Held) -> Option<String> {
    context::pending(&held.slot, &held.state).ok().flatten().map(|(text, _)| text)
}

/// The command that lets the loop go on. `id` is empty, or starts with a space.
pub(super) fn raise_limit(caller: &Caller, held: &Held, id: &str) -> String {
    resume_command(caller, held) + id + &higher_limits(&held.state)
}

/// A runner stays through a person's pause. After any other, a new one is needed.
pub(super) fn resume_command(caller: &Caller, held: &Held) -> String {
    let state = &held.state;
    let stays = held.has_runner() && state.own.awaited != Some(Awaited::Help);
    match &state.own.run {
        None if !caller.is_runner() => caller.command("resume"),
        _ if stays || (state.is_watched() && !state.status.is_finished()) => "ralph resume".to_owned(),
        _ => "ralph run --resume".to_owned(),
    }
}

/// The flags that double each limit that the loop has reached.
fn higher_limits(state: &Loop) -> String {
    let doubled =
        |budget: Option<u64>, used: u64| budget.filter(|&it| used >= it).map(|_| used.saturating_mul(2));
    let flags = [
        doubled(state.limit().map(u64::from), state.turns_ended().into())
            .map(|it| format!(" --max-iterations {it}")),
        doubled(state.time_budget(), state.worked(now()))
            .map(|it| format!(" --max-time {}m", it.div_ceil(60))),
        doubled(state.token_budget(), state.own.tokens)
            .map(|it| format!(" --max-tokens {}k", it.div_ceil(1000))),
        state
            .cost_budget()
            .filter(|&it| state.own.cost >= it)
            .map(|_| format!(" --max-cost {:.2}", (state.own.cost * 2.0).max(0.01))),
    ];
    flags.into_iter().flatten().collect()
}

pub(super) fn started(caller: &Caller, held: &Held, notes: &[String]) -> String {
    let mut rows = about(held, usize::MAX);
    rows.extend([
        ("Limit", limits(&held.state)),
        ("State", held.show_own(&held.slot.state())),
        ("Next", next(caller, held, false)),
    ]);
    let table = table(&format!("Ralph: loop {} started.", held.state.id), &rows);
    [&[table], notes].concat().join("\n")
}

fn limits(state: &Loop) -> String {
    let limits = [
        state.limit().map(|limit| words::counted(limit, "iteration")),
        state.time_budget().map(|time| format!("{} of work", words::span(time))),
        state.token_budget().map(|tokens| format!("{} tokens", words::count(tokens))),
        state.cost_budget().map(words::dollars),
    ];
    Some(limits.into_iter().flatten().collect::<Vec<_>>().join(", "))
        .filter(|it| !it.is_empty())
        .unwrap_or("none".into())
}

pub(super) fn resumed(caller: &Caller, held: &Held) -> String {
    let Loop { id, status, reason, .. } = &held.state;
    let heading = match (&caller.session, status) {
        (_, Status::Waiting) => format!("Ralph: loop {id} resumed, and waits again. {reason}"),
        (Some(_), _) => format!("Ralph: loop {id} resumed at {}.", held.state.position()),
        (None, _) if held.has_session() && !held.is_unwatched() => format!("Ralph: loop {id} resumed."),
        (None, _) => format!("Ralph: loop {id} resumed. {}", next(caller, held, false)),
    };
    table(&heading, &about(held, usize::MAX))
}

/// What becomes of a loop whose request has just been decided.
pub(super) fn sequel(caller: &Caller, held: &Held) -> String {
    match held.state.status {
        Status::Completed | Status::Cancelled => String::new(),
        Status::Running | Status::Waiting if held.has_session() && !held.is_unwatched() => {
            format!("Loop {} goes on.", held.state.id)
        }
        status => format!(
            "Loop {} is {}, and hears of it when it goes on. {}",
            held.state.id,
            status.label(),
            revive(caller, held)
        ),
    }
}

/// How to get a loop going that nothing drives.
pub(super) fn revive(caller: &Caller, held: &Held) -> String {
    let id = &held.state.id;
    if held.state.is_watched() && held.state.status.is_going() {
        return "ralph watch takes it up.".to_owned();
    }
    let resume = match held.state.own.run {
        Some(_) => resume_command(caller, held),
        None => "In Claude Code, /ralph-resume".to_owned(),
    };
    format!("{resume} {id} goes on with it; {} {id} ends it.", caller.command("cancel"))
}

impl Held {
    /// The loop is between turns, and its session has no waiter that could start the next.
    pub(super) fn is_unwatched(&self) -> bool {
        (self.state.own.turn != Phase::Open || self.state.status == Status::Waiting)
            && !self.has_runner()
            && !self.state.session_id.as_deref().is_some_and(baton::has_waiter)
    }
}

/// The loop's terms. Of the stories' commands it names `most`.
fn about(held: &Held, most: usize) -> Vec<(&'static str, String)> {
    let state = &held.state;
    let goal = words::one_line(&prompt::goal(state, &held.names()), 400);
    let mut rows = vec![("Task", state.title()), ("Done when", goal)];
    let mut facts = Facts::default();
    held.read_source(&mut facts);
    let (contract, review) = (&facts.contract, stories::review_at_rest(state, &facts));
    // The file may since have gone on to another feature.
    let review = review.filter(|_| state.status.can_resume());
    rows.extend(standing(&facts, review.as_ref()).into_iter().filter(|_| state.status.can_resume()));
    let elsewhere =
        Some(held.place.show(&contract.folder)).filter(|it| it != ".").map(|it| format!(", in {it}"));
    let terms = format!("(up to {}{})", words::span(contract.timeout()), elsewhere.unwrap_or_default());
    // A command is shown whole: what a person agrees to must not be hidden behind an ellipsis.
    let whole = |command: &String| words::one_line(command, usize::MAX);
    rows.extend(contract.verify.iter().map(|command| ("Check", format!("{}  {terms}", whole(command)))));
    let unconfirmed = contract.unconfirmed(&state.verify).into_iter();
    rows.extend(
        unconfirmed
            .map(|it| ("Not run", format!("{}  (until a person resumes with it as --verify)", whole(it)))),
    );
    let commands = contract.story_commands();
    rows.extend(commands.iter().take(most).map(|command| ("Check", whole(command))));
    rows.extend((commands.len() > most).then(|| ("Check", format!("and {} more", commands.len() - most))));
    if let Some(other) =
        review.as_ref().map(|it| it.keys(|entry| entry.has_other_check)).filter(|keys| !keys.is_empty())
    {
        let why = "(a person's resume adds a story's first check; a new loop takes changed ones)";
        rows.push(("Not run", format!("the file's check for {}  {why}", words::list(&other))));
    }
    if let Some(commits) = &contract.commits {
        rows.push((
            "Commits",
            format!("on {}", words::one_line(commits.branch.as_deref().unwrap_or("a detached HEAD"), 120)),
        ));
    }
    rows.extend(contract.agent.iter().filter(|_| state.own.run.is_some()).flat_map(agent_rows));
    rows.extend(state.worktree().map(|it| ("Worktree", format!("{}, on {}", it.path.display(), it.branch))));
    if !contract.protect.is_empty() {
        let files = contract.files.len();
        rows.push((
            "Protected",
            format!("{} ({})", words::list(&contract.protect), words::counted(files, "file")),
        ));
    }
    rows
}

fn agent_rows(agent: &Agent) -> [(&'static str, String); 2] {
    let whole = |text: &str| words::one_line(text, usize::MAX);
    let mut line = agent.command.clone().unwrap_or_else(|| agent.kind.name().to_owned());
    line.extend(agent.model.iter().map(|model| format!(" --model {model}")));
    line.extend(agent.arguments.iter().map(|word| format!(" {}", shell::quote(word))));
    line.extend(agent.timeout.map(|seconds| format!("  (up to {} an iteration)", words::span(seconds))));
    let may = match agent.command {
        Some(_) => String::new(),
        None if agent.yolo => "do anything, with no permission checks (--yolo)".to_owned(),
        None if agent.allow.is_empty() => {
            "edit, commit, run the checks, and what your own rules allow".to_owned()
        }
        None => {
            format!("edit, commit, run the checks, what your own rules allow, and {}", agent.allow.join(", "))
        }
    };
    [("Agent", whole(&line)), ("It may", whole(&may))]
}

/// How far the stories or boxes are.
fn standing(facts: &Facts, review: Option<&Review>) -> Vec<(&'static str, String)> {
    match (review, &facts.stories, &facts.boxes) {
        (Some(review), ..) => vec![
            ("Stories", review.tally()),
            (
                "Story",
                review.next().map(|entry| words::one_line(&entry.story.heading(), 100)).unwrap_or_default(),
            ),
            ("Set aside", words::list(&review.keys(|entry| review.is_set_aside(entry)))),
        ],
        (_, Some(Err(cause)), _) | (.., Some(Err(cause))) => vec![("Problem", words::one_line(cause, 400))],
        (.., Some(Ok(boxes))) if !boxes.is_empty() => vec![(
            "Boxes",
            format!("{} of {} ticked", boxes.iter().filter(|it| it.done).count(), boxes.len()),
        )],
        _ => Vec::new(),
    }
}

/// What to type next.
pub(super) fn next(caller: &Caller, held: &Held, among_others: bool) -> String {
    let state = &held.state;
    let foreign = caller.session.is_some() && !caller.owns(state);
    let id = if among_others || foreign { format!(" {}", state.id) } else { String::new() };
    let [cancel, resume, pause] = ["cancel", "resume", "pause"].map(|name| caller.command(name) + &id);
    // From a terminal, resuming needs a waiter in the session to take it up.
    let resume = if state.own.run.is_some() {
        resume_command(caller, held) + &id
    } else if caller.session.is_none() && held.is_unwatched() {
        format!("In Claude Code, /ralph-resume{id}")
    } else {
        resume
    };
    match (state.status, &state.own.awaited) {
        (Status::Completed | Status::Cancelled, _) => String::new(),
        (Status::LimitReached, _) => format!("{} goes on.", raise_limit(caller, held, &id)),
        (Status::Error, _) => format!("{resume} tries again."),
        (Status::Paused, _) => format!("{resume}{} goes on; {cancel} ends it.", higher_limits(state)),
        (Status::Waiting, Some(Awaited::Approval { .. } | Awaited::Api { .. }))
            if held.has_session() && held.is_unwatched() =>
        {
            format!("Nothing is left to wake it. {resume} goes on.")
        }
        (_, Some(Awaited::Approval { .. })) if held.has_session() || state.is_watched() => decide(caller),
        _ if !held.has_session() && state.own.run.is_some() => revive(caller, held),
        _ if !held.has_session() => {
            format!(
                "The next Claude Code session started here claims it; in an open one, type /ralph-resume{id}."
            )
        }
        (Status::Running, _) if held.is_unwatched() => {
            format!("It goes on when its session next stops, or at /ralph-resume{id} there.")
        }
        _ => format!("{pause} holds it; {cancel} stops it."),
    }
}

pub(super) fn table(heading: &str, rows: &[(&str, String)]) -> String {
    let rows = rows
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("  {label:<10} {value}"));
    std::iter::once(heading.to_owned()).chain(rows).collect::<Vec<_>>().join("\n")
}
