//! Noticing that a loop is getting nowhere.

use crate::engine::state::notes::Streaks;
use crate::engine::stories::StoryProgress;
use crate::engine::verdict::Assessment;
use crate::engine::{AgentFailure, Checked, Facts, Loop, Phase, TurnReport, Whereabouts, limits};
use crate::text::words;

/// Iterations in a row with no change that make a struggle.
const UNCHANGED: u32 = 3;
/// How many characters at the end of an error are compared.
const COMPARED: usize = 2000;

/// What went wrong in the turn: in its tools, in its own words, and in a check.
pub fn all_errors(facts: &Facts) -> Vec<String> {
    let mut errors = facts.turn.errors.clone();
    errors.extend(
        facts
            .turn
            .message
            .lines()
            .filter(|line| is_error(line))
            .take(5)
            .map(str::to_owned),
    );
    errors.extend(
        facts
            .turn
            .denied
            .iter()
            .map(|denial| format!("Denied: {}", denial.call)),
    );
    errors.extend(facts.turn.agent_failure.iter().map(AgentFailure::to_string));
    for result in facts.story_checks.values().chain(&facts.checked) {
        if let Checked::Failed {
            command,
            fault,
            output,
        } = result
        {
            errors.push(format!("{} {output}", fault.describe(command)));
        }
    }
    errors
}

fn was_seen_to_progress(state: &Loop, facts: &Facts, stories: Option<&StoryProgress>) -> bool {
    let was_finished = |(name, place): &(String, Whereabouts)| {
        matches!(place, Whereabouts::Done | Whereabouts::Rejected)
            && state.runtime.tasks_left.contains(name)
    };
    facts.planning
        || facts.plan_digest != state.runtime.plan
        || facts.has_seen_changes()
        || stories.is_some_and(|stories| stories.won().next().is_some())
        || facts
            .work
            .tasks()
            .is_some_and(|tasks| tasks.0.iter().any(was_finished))
}

/// Counts the turn into the loop's streaks.
pub fn assess(state: &Loop, facts: &Facts, stories: Option<StoryProgress>) -> Assessment {
    let old = &state.runtime.streaks;
    let was_seen = was_seen_to_progress(state, facts, stories.as_ref());
    // Changes that could not be seen count as progress, so that a guess never pauses a loop.
    let progressed = was_seen || facts.changes.is_none();
    let errors: Vec<(String, String)> = all_errors(facts)
        .into_iter()
        .map(|error| (fingerprint(&error), error))
        .collect();
    let repeated = errors
        .iter()
        .rfind(|(digest, _)| old.errors.contains(digest));
    let streaks = Streaks {
        unchanged: if progressed {
            0
        } else {
            old.unchanged.saturating_add(1)
        },
        forgiven: if progressed { 0 } else { old.forgiven },
        repeated: repeated.map(|(_, error)| words::one_line(error, 160)),
        errors: errors.into_iter().map(|(digest, _)| digest).collect(),
        challenged: old.challenged && !progressed,
        idle_stops: facts.turn.idle_stops,
        api_failures: 0,
        breakdowns: match facts.turn.agent_failure {
            None => 0,
            Some(AgentFailure::CutOff(_)) if progressed => 0,
            // Only progress that was seen counts here. Otherwise an agent that fails at once would
            // be started for ever in a project whose changes cannot be seen.
            Some(_) if was_seen => 0,
            Some(_) => old.breakdowns + 1,
        },
        denied: if progressed || facts.turn.denied.is_empty() {
            0
        } else {
            old.denied + 1
        },
        was_work_gone: facts.work.problem().is_some_and(|problem| problem.is_gone),
        failed_commits: match &facts.kept {
            None => old.failed_commits,
            Some(kept) if kept.failure.is_some() => old.failed_commits + 1,
            Some(_) => 0,
        },
    };
    let is_struggling = streaks.repeated.is_some()
        || streaks.unchanged >= UNCHANGED
        || (state.struggle && !progressed);
    Assessment {
        stories,
        progressed,
        is_struggling,
        streaks,
    }
}

/// Why the loop should pause for lack of progress, if it should.
pub fn stall(state: &Loop, facts: &Facts, streaks: &Streaks) -> Option<String> {
    if state.runtime.turn != Phase::Open {
        return None;
    }
    let TurnReport {
        host_patience,
        idle_stops,
        ..
    } = facts.turn;
    if host_patience.is_some_and(|patience| idle_stops > patience) {
        return Some(format!(
            "the agent stopped {idle_stops} times in a row with no tool call between"
        ));
    }
    is_stalled(state, streaks).then(|| unchanged_for(streaks.unchanged))
}

/// Whether too many turns have changed nothing since a person last resumed the loop.
pub fn is_stalled(state: &Loop, streaks: &Streaks) -> bool {
    let unseen = streaks.unchanged.saturating_sub(streaks.forgiven);
    state.stall_limit().is_some_and(|limit| unseen >= limit)
}

fn unchanged_for(iterations: u32) -> String {
    let iterations = words::counted(iterations, "iteration");
    format!("no file has changed for {iterations}")
}

/// A promise from a struggling turn that changed nothing is challenged once, if a turn is left.
pub fn doubts_a_promise(state: &Loop, facts: &Facts, assessment: &Assessment) -> bool {
    state.runtime.turn == Phase::Open
        && state.struggle
        && !assessment.progressed
        && !state.runtime.streaks.challenged
        && limits::used_up(state, facts.turn.usage, facts.now).is_none()
        && !state.is_out_of_turns()
}

/// What shows the struggle, if there is one.
pub fn struggle_sign(state: &Loop) -> Option<String> {
    let Streaks {
        unchanged,
        repeated,
        ..
    } = &state.runtime.streaks;
    state.struggle.then(|| match repeated {
        Some(error) => format!(
            "the same error came twice running ({})",
            error.trim_end_matches('.')
        ),
        None if *unchanged >= UNCHANGED => unchanged_for(*unchanged),
        None => "nothing has changed since the last errors".to_owned(),
    })
}

/// A line as programs print them: `error: …`, `TypeError: …`, `fatal: …`.
fn is_error(line: &str) -> bool {
    line.trim_start_matches([' ', '*', '-', '`', '>'])
        .split_once(':')
        .is_some_and(|(label, rest)| {
            let label = label
                .split('[')
                .next()
                .unwrap_or(label)
                .trim_end_matches('*')
                .to_lowercase();
            !label.contains(' ')
                && ["error", "exception", "fatal"]
                    .iter()
                    .any(|kind| label.ends_with(kind))
                && rest.split_whitespace().nth(1).is_some()
        })
}

/// A digest that leaves out times, durations, addresses and ids. Small counts stay in,
/// because a test run with fewer failures is a new result.
fn fingerprint(error: &str) -> String {
    const UNITS: [&str; 11] = [
        "ns", "us", "µs", "ms", "s", "m", "sec", "secs", "second", "seconds", "min",
    ];
    let mut kept = String::new();
    let mut parts = words::tail(error, COMPARED).split_whitespace().peekable();
    while let Some(word) = parts.next() {
        let is_unit = |text: &str| UNITS.contains(&text.trim_matches(|c: char| !c.is_alphabetic()));
        let joined = |it: &[u8]| {
            it[0].is_ascii_digit() && b":.-/".contains(&it[1]) && it[2].is_ascii_digit()
        };
        let volatile = word.contains("0x")
            || word.bytes().filter(u8::is_ascii_digit).count() > 4
            || word.as_bytes().windows(3).any(joined)
            || is_unit(word)
            || parts.peek().is_some_and(|next| is_unit(next));
        for run in word.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
            let masked = volatile && run.contains(|c: char| c.is_ascii_digit());
            kept.push_str(if masked { "#" } else { run });
        }
        kept.push(' ');
    }
    words::digest(kept.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_addresses_do_not_tell_errors_apart() {
        for (a, b) in [
            (
                "2026-01-14T10:00:01Z refused",
                "2026-01-15T09:12:44Z refused",
            ),
            ("segfault at 0x7ffeab", "segfault at 0xdeadbeef"),
            ("2 failed in 0.31s", "2 failed in 12.07s"),
            (
                "timed out (31ms) after 5 seconds",
                "timed out (120ms) after 9 seconds",
            ),
            (
                "connect 10.0.0.7:5432, pid 48211",
                "connect 10.0.0.19:6000, pid 50123",
            ),
        ] {
            assert_eq!(fingerprint(a), fingerprint(b), "{a}");
        }
    }

    #[test]
    fn counts_codes_and_names_do() {
        for (a, b) in [
            ("3 failed", "2 failed"),
            ("error[E0308]", "error[E0599]"),
            ("a.rs:1:2", "b.rs:1:2"),
        ] {
            assert_ne!(fingerprint(a), fingerprint(b), "{a}");
        }
    }

    #[test]
    fn only_a_programs_error_line_is_taken_from_a_message() {
        for line in [
            "Error: cannot connect",
            "  TypeError: x is undefined",
            "error[E0308]: mismatched types",
        ] {
            assert!(is_error(line), "{line}");
        }
        for line in [
            "I fixed the error: it works now",
            "Errors: none so far",
            "Error: none",
            "no colon",
        ] {
            assert!(!is_error(line), "{line}");
        }
    }
}
