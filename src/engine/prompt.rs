//! What the agent is told.

use crate::engine::unlock::messages;
use crate::engine::{
    Contract, Facts, Loop, Mode, Names, Origin, Request, RequestStatus, Strategy, struggle, tasks,
};
use crate::text::words;
use crate::text::words::{list, list_is};

/// How many requests a prompt describes one by one.
const MOST_REQUESTS: usize = 10;

/// The words that every prompt of this turn starts with.
pub fn opening(state: &Loop) -> String {
    format!("Ralph loop, {}.", state.position())
}

/// The prompt for the turn in progress. `task` is the task's text, or where to read it, and
/// `memory` is what a fresh agent is told of earlier turns.
pub fn for_turn(
    state: &Loop,
    names: &Names,
    contract: &Contract,
    task: &str,
    memory: &str,
) -> String {
    let labelled = |label: &str, text: &str| (!text.is_empty()).then(|| format!("{label}{text}"));
    let hint = struggle::struggle_sign(state).map(|sign| {
        format!(
            "You seem to be stuck: {sign}. Do not repeat the last attempt. Question what you assumed, \
             and try a different approach or a smaller step."
        )
    });
    // The news of a work list can be good news.
    let label = match state.strategy() {
        Strategy::Prd | Strategy::Checklist => " ",
        _ => " Not finished: ",
    };
    let parts = [
        Some(opening(state) + &labelled(label, &state.runtime.feedback).unwrap_or_default()),
        labelled("", &state.runtime.briefing),
        hint,
        labelled("", memory),
        labelled("The user added this context:\n", &state.runtime.context),
        Some(format!("Task:\n{task}")),
        labelled(
            "",
            if state.runtime.planning {
                ""
            } else {
                &state.runtime.assignment
            },
        ),
        Some(rules(state, names, contract)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// Whether the loop's session has had a prompt of this loop before, so that its conversation holds
/// what is said only once. `before` is the loop before the step that opens the turn.
pub fn has_been_prompted(before: &Loop) -> bool {
    let last = before.runtime.last_record.as_ref();
    before.runtime.run.is_none()
        && (before.runtime.origin == Origin::Session
            || last.is_some_and(|it| it.session_id == before.session_id))
}

/// What an agent with no conversation behind it needs from progress.txt.
pub fn memory(state: &Loop, names: &Names, patterns: &str, entries: &[String]) -> String {
    let entries: Vec<String> = entries
        .iter()
        .filter_map(|entry| for_this_story(state, entry))
        .collect();
    let mut parts = Vec::new();
    if !patterns.is_empty() && !state.runtime.assignment.contains(patterns) {
        parts.push(format!("Codebase patterns:\n{patterns}"));
    }
    if !entries.is_empty() {
        let heading = format!(
            "You start afresh; earlier work is in the files. The latest entries of {}:",
            names.progress
        );
        parts.push(format!(
            "{heading}\n{}",
            words::fenced(&entries.join("\n\n"))
        ));
    }
    parts.join("\n\n")
}

/// An entry of progress.txt as this turn's agent is shown it. Of Ralph's entry on another story
/// only the learning is shown, because that story's errors would mislead.
fn for_this_story(state: &Loop, entry: &str) -> Option<String> {
    let task = entry
        .lines()
        .find_map(|line| line.strip_prefix("**Task:** "));
    let (Some((_, heading)), Some(task)) = (&state.runtime.stories.current, task) else {
        return Some(entry.to_owned());
    };
    if task.starts_with(&format!("{} (loop ", words::one_line(heading, 100))) {
        return Some(entry.to_owned());
    }
    let learning = entry.lines().find(|line| line.starts_with("**Learning:**"));
    learning.map(str::to_owned)
}

/// The same turn, for an agent whose conversation was compacted: only what still holds.
pub fn standing_orders(state: &Loop) -> Loop {
    let mut plain = Loop {
        struggle: false,
        ..state.clone()
    };
    plain.runtime.feedback.clear();
    plain.runtime.context.clear();
    plain
}

fn rules(state: &Loop, names: &Names, contract: &Contract) -> String {
    let Names {
        progress,
        pending,
        work,
        ..
    } = names;
    let tag = format!(
        "end your reply with <promise>{}</promise> on a line of its own.",
        state.promises()[0]
    );
    if state.runtime.planning {
        return format!(
            "You are in plan mode: improve the plan, carry none of it out, and stay in that mode. \
             Only when the plan is ready, {tag}"
        );
    }
    let mut rules = vec![match state.strategy() {
        _ if state.mode() == Some(Mode::Plan) => {
            format!("The plan is {work}. The loop ends after a turn that leaves it unchanged.")
        }
        _ if state.playbook.is_some() => format!(
            "The plan is {work}. The loop ends when all its boxes are ticked. If it has none, then only when all of it is done, {tag}"
        ),
        Strategy::Promise if state.is_one_turn() => {
            "You get this one turn, so finish the task before you end it.".to_owned()
        }
        Strategy::Promise => format!("Only when all of it is done, {tag}"),
        Strategy::Verify => "The loop ends when its checks pass.".to_owned(),
        Strategy::Prd | Strategy::Checklist => {
            format!(
                "Add what holds for the whole codebase under \"Codebase Patterns\" in {progress}."
            )
        }
        Strategy::FileMovement => tasks::rule(state, names),
    }];
    if state.has_own_plan() && state.playbook.is_some() {
        rules.push("Git ignores the plan on purpose: do not add or commit it.".to_owned());
    }
    // A story's own words name the loop's checks.
    let is_named = state.runtime.stories.current.is_some() && state.playbook.is_none();
    if !contract.verify.is_empty() && !is_named {
        rules.push(format!(
            "Ralph checks with {}.",
            words::commands(&contract.verify)
        ));
    }
    if !contract.protect.is_empty() {
        rules.push(format!(
            "Do not change {}: leave the files that are there as they are. New files there are welcome.",
            list(&contract.protect)
        ));
    }
    if contract.review.is_some() {
        rules.push(
            "A reviewer holds your change to the task, and does not see your reply.".to_owned(),
        );
    }
    if contract.is_strict {
        rules.push(
            "A claim is refused while the change skips, deletes or weakens a test, or leaves a stub."
                .to_owned(),
        );
    }
    if contract.commits.is_some() {
        rules.push("Ralph makes the commits; stay on this branch.".to_owned());
    }
    if state.runtime.run.is_some() {
        rules.push("Nobody can answer you. Stop any server that you start.".to_owned());
    }
    if let Some(vault) = &names.vault {
        rules.push(tasks::conduct(names, vault));
    } else if let Some(pending) = pending {
        rules.push(format!(
            "For a step that needs approval, put a request that names its task in {pending} and end your turn."
        ));
    }
    if !contract.needs_approval.is_empty() {
        rules.push(messages::rule(&contract.needs_approval));
    }
    rules.push(format!(
        "If only a person can help, end with <blocked>reason</blocked>. \
         Put what later turns need in a line that starts \"Learning:\"; it is kept in {progress}."
    ));
    rules.join(" ")
}

/// The turn's story or box, after the codebase's patterns. A playbook's agent gets those with its
/// memory.
pub fn with_patterns(state: &Loop, facts: &Facts, assignment: String) -> String {
    if facts.patterns.is_empty() || state.playbook.is_some() {
        assignment
    } else {
        format!("Codebase patterns:\n{}\n\n{assignment}", facts.patterns)
    }
}

/// Where the loop's requests stand. The host tells the model that a hook cannot carry an approval,
/// so this points to the file.
pub fn briefing(requests: &[Request]) -> String {
    let standing = |request: &Request| {
        let path = words::one_line(&request.path, 300);
        match (request.status, request.told) {
            (RequestStatus::Pending, _) => {
                format!("{path} still awaits a decision. Do not act on it or ask again.")
            }
            (RequestStatus::Approved, false) => format!(
                "The request was approved: it is now {path}. See for yourself, read it, and do only what it covers."
            ),
            (RequestStatus::Approved, true) => format!(
                "{path} was approved before this turn. Find out whether it was already carried out before you act."
            ),
            (RequestStatus::Rejected, _) => format!(
                "The request was rejected: it is now {path}. Do not do what it asked.{}{}",
                if request.note.is_some() {
                    ""
                } else {
                    " Read it for a note."
                },
                if request.tasks.is_empty() {
                    ""
                } else {
                    " If that ends its task, move the task file there too."
                }
            ),
            (RequestStatus::Expired, _) => format!(
                "The request {path} expired with no decision. Do not act on it; renew it only if it is still needed."
            ),
            (RequestStatus::Vanished, _) => {
                format!("The request {path} is gone, with no decision. Do not act on it.")
            }
        }
    };
    let describe = |request: &Request| {
        let text = messages::briefing(request).unwrap_or_else(|| standing(request));
        match &request.note {
            Some(note) => format!("{text}\nThe person's note on it:\n{}", words::fenced(note)),
            None => text,
        }
    };
    let current = requests.iter().filter(|request| {
        request.status != RequestStatus::Rejected
            || !requests.iter().any(|it| request.is_revised_by(it))
    });
    // A decision is announced only in this prompt, so every new decision is listed.
    let (news, known): (Vec<&Request>, Vec<&Request>) = current.partition(|it| it.is_news());
    let mut lines: Vec<String> = news
        .iter()
        .chain(known.iter().take(MOST_REQUESTS))
        .map(|it| describe(it))
        .collect();
    if known.len() > MOST_REQUESTS {
        lines.push(format!(
            "{} more requests stand as they did.",
            known.len() - MOST_REQUESTS
        ));
    }
    lines.join("\n")
}

/// What ends the loop, for a person.
pub fn goal(state: &Loop, names: &Names) -> String {
    let goal = match (state.strategy(), state.named_tasks().as_slice()) {
        _ if state.mode() == Some(Mode::Plan) => format!("a turn leaves {} unchanged", names.work),
        _ if state.playbook.is_some() => {
            format!(
                "every box in {} is ticked or, where it has none, the agent promises",
                names.work
            )
        }
        (Strategy::Prd, _) if state.story.is_some() => {
            format!(
                "{} in {} passes",
                state.story.as_deref().unwrap_or_default(),
                names.work
            )
        }
        (Strategy::Promise, _) if state.is_one_turn() => "the agent finishes its turn".to_owned(),
        (Strategy::Promise, _) => format!("the agent promises {}", state.promises().join(" or ")),
        (Strategy::Verify, _) => "the checks pass".to_owned(),
        (Strategy::Prd, _) => format!("every story in {} passes", names.work),
        (Strategy::Checklist, _) => format!("every box in {} is ticked", names.work),
        (Strategy::FileMovement, []) => format!("no task is left in {}", names.source),
        (Strategy::FileMovement, tasks) => format!("{} in {}", list_is(tasks), names.target),
    };
    match state.min_iterations {
        Some(least @ 2..) => format!("{goal}, after at least {least} iterations"),
        _ => goal,
    }
}
