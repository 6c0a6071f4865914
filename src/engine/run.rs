//! A loop that `ralph run` drives, with a new agent process for each turn.

mod echo;

pub use self::echo::without_echo;
use crate::engine::state::notes::Streaks;
use crate::engine::time::after;
use crate::engine::{
    Action, AgentFailure, Denial, Facts, Loop, Phase, Status, WaitReason, promise,
};

pub const STOPPED: &str = "A STOP file ended it.";
/// How many turns in a row may fail, or be denied a tool, and make no progress.
const MOST_BREAKDOWNS: u32 = 3;
const MOST_DENIED: u32 = 2;

pub fn is_claimed_by(state: &Loop, message: &str) -> bool {
    matches!(
        promise::read(message, &state.promises()),
        promise::Reading::Claimed(_)
    )
}

/// Ends a run whose agent keeps failing.
pub fn gives_up(state: &Loop, facts: &Facts, streaks: &Streaks) -> Option<(Action, String)> {
    let agent_failure = facts.turn.agent_failure.as_ref()?;
    let times = streaks.breakdowns;
    let reason = match agent_failure {
        _ if times >= MOST_BREAKDOWNS => format!("{agent_failure} That is {times} times running."),
        AgentFailure::Failed(_) if times > 0 && state.is_out_of_turns() => {
            agent_failure.to_string()
        }
        _ => return None,
    };
    Some((Action::End(Status::Error), reason))
}

/// Pauses a run whose agent lacks a permission, and makes a run wait a moment after a failure.
pub fn holds_back(
    state: &Loop,
    facts: &Facts,
    streaks: &Streaks,
    reason: &str,
) -> Option<(Action, String)> {
    if state.runtime.turn != Phase::Open
        || (facts.turn.denied.is_empty() && facts.turn.agent_failure.is_none())
    {
        return None;
    }

    if streaks.denied >= MOST_DENIED {
        let reason = format!(
            "The agent was denied a tool again, and got nowhere. {}",
            remedies(&facts.turn.denied)
        );
        return Some((Action::Wait(WaitReason::Help), reason));
    }
    let until = after(facts.now, streaks.breakdowns.into());
    let has_failed = matches!(
        facts.turn.agent_failure,
        Some(AgentFailure::Failed(_) | AgentFailure::FellShort(_))
    );
    (has_failed && streaks.breakdowns > 0).then(|| {
        (
            Action::Wait(WaitReason::Api {
                until,
                after_crash: true,
            }),
            format!("{reason} The next starts in {} s.", streaks.breakdowns),
        )
    })
}

/// A sentence about what would allow these calls.
pub fn remedies(denials: &[Denial]) -> String {
    let mut flags: Vec<&str> = denials
        .iter()
        .flat_map(|it| &it.flags)
        .map(String::as_str)
        .collect();
    flags.sort_unstable();
    flags.dedup();
    if flags.is_empty() {
        "No flag but --yolo allows that, or a rule of your own forbids it.".to_owned()
    } else {
        format!("To allow it, add: {}", flags.join(" "))
    }
}
