//! A loop's limits and budgets: setting them, testing them, and describing them.

use serde::Serialize;

use crate::engine::{Loop, Time, Usage};
use crate::text::words;
use crate::text::words::{count, dollars, span};

/// The limits that flags or settings give. `None` leaves a limit as it is, and zero lifts it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub max_iterations: Option<u32>,
    pub min_iterations: Option<u32>,
    pub max_time: Option<u64>,
    pub max_tokens: Option<u64>,
    pub stall_limit: Option<u32>,
    pub story_attempts: Option<u32>,
    pub background_wait: Option<u64>,
}

pub fn apply(state: &mut Loop, given: &Limits) {
    state.max_iterations = given.max_iterations.or(state.max_iterations);
    state.min_iterations = given.min_iterations.or(state.min_iterations);
    state.max_time = given.max_time.or(state.max_time);
    state.max_tokens = given.max_tokens.or(state.max_tokens);
    state.stall_limit = given.stall_limit.or(state.stall_limit);
    state.story_attempts = given.story_attempts.or(state.story_attempts);
    state.background_wait = given.background_wait.or(state.background_wait);
}

/// Says which budget is used up, once a turn with this `usage` is counted.
pub fn used_up(state: &Loop, usage: Usage, now: Time) -> Option<String> {
    let tokens = state.runtime.tokens.saturating_add(usage.tokens);
    if let Some(budget) = state
        .time_budget()
        .filter(|&budget| state.worked(now) >= budget)
    {
        Some(format!(
            "Its {} of working time are used up.",
            words::span(budget)
        ))
    } else if let Some(budget) = state.token_budget().filter(|&budget| tokens >= budget) {
        Some(format!("Its {} tokens are used up.", words::count(budget)))
    } else {
        let budget = state
            .cost_budget()
            .filter(|&budget| state.runtime.cost + usage.cost >= budget)?;
        Some(format!(
            "Its budget of {} is used up.",
            words::dollars(budget)
        ))
    }
}

/// How many US dollars are left, once this `usage` is counted.
pub fn cost_left(state: &Loop, usage: Usage) -> Option<f64> {
    let spent = state.runtime.cost + usage.cost;
    state.cost_budget().map(|budget| (budget - spent).max(0.0))
}

/// Each limit that a loop has reached, at twice what the loop has used.
#[derive(Debug, Serialize)]
#[expect(
    clippy::struct_field_names,
    reason = "they are the names of the limits"
)]
pub struct Raised {
    pub max_iterations: Option<u64>,
    /// In seconds, as whole minutes.
    pub max_time: Option<u64>,
    /// As whole thousands.
    pub max_tokens: Option<u64>,
    /// In US dollars, as whole cents.
    pub max_cost: Option<f64>,
}

pub fn raised(state: &Loop, now: Time) -> Raised {
    let doubled = |limit: Option<u64>, used: u64, step: u64| {
        let is_reached = limit.is_some_and(|it| used >= it);
        is_reached.then(|| used.saturating_mul(2).div_ceil(step).saturating_mul(step))
    };
    let cost = state.runtime.cost;
    Raised {
        max_iterations: doubled(state.limit().map(u64::from), state.turns_ended().into(), 1),
        max_time: doubled(state.time_budget(), state.worked(now), 60),
        max_tokens: doubled(state.token_budget(), state.runtime.tokens, 1000),
        max_cost: (state.cost_budget().is_some_and(|it| cost >= it))
            .then(|| (cost * 200.0).round().max(1.0) / 100.0),
    }
}

/// The flags that set the `raised` limits, each after a space.
pub fn raising_flags(state: &Loop, now: Time) -> String {
    let raised = raised(state, now);
    let flags = [
        (raised.max_iterations).map(|it| format!(" --max-iterations {it}")),
        (raised.max_time).map(|it| format!(" --max-time {}m", it / 60)),
        (raised.max_tokens).map(|it| format!(" --max-tokens {}k", it / 1000)),
        (raised.max_cost).map(|it| format!(" --max-cost {it:.2}")),
    ];
    flags.into_iter().flatten().collect()
}

/// The limits in words, such as "10 iterations, 2 h of work".
pub fn describe(state: &Loop) -> String {
    let limits = [
        state
            .limit()
            .map(|limit| words::counted(limit, "iteration")),
        state
            .time_budget()
            .map(|time| format!("{} of work", words::span(time))),
        state
            .token_budget()
            .map(|tokens| format!("{} tokens", words::count(tokens))),
        state.cost_budget().map(words::dollars),
    ];
    let limits: Vec<String> = limits.into_iter().flatten().collect();
    if limits.is_empty() {
        "none".to_owned()
    } else {
        limits.join(", ")
    }
}

/// Time, tokens and cost, each against its budget.
pub fn spent(state: &Loop, now: Time) -> String {
    let of = |budget: Option<String>| budget.map(|it| format!(" of {it}")).unwrap_or_default();
    let (own, tokens, cost) = (&state.runtime, state.token_budget(), state.cost_budget());
    let parts = [
        Some(format!(
            "{}{} at work",
            span(state.worked(now)),
            of(state.time_budget().map(span))
        )),
        (own.tokens > 0 || tokens.is_some())
            .then(|| format!("{}{} tokens", count(own.tokens), of(tokens.map(count)))),
        (own.cost > 0.0 || cost.is_some()).then(|| dollars(own.cost) + &of(cost.map(dollars))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::fixtures::state;

    #[test]
    fn each_budget_that_is_used_up_is_named_with_the_flag_that_raises_it() {
        let runtime = json!({"worked_ms": 90_000, "tokens": 1500, "cost": 2.0});
        for (limit, value, said, flags) in [
            (
                "max_time",
                60,
                "Its 1 min of working time are used up.",
                " --max-time 3m",
            ),
            (
                "max_tokens",
                1500,
                "Its 1,500 tokens are used up.",
                " --max-tokens 3k",
            ),
            (
                "max_cost_usd",
                1,
                "Its budget of $1.00 is used up.",
                " --max-cost 4.00",
            ),
            ("max_tokens", 1501, "", ""),
            ("max_time", 0, "", ""),
        ] {
            let (state, now) = (
                state(json!({limit: value, "ralph": runtime})),
                Time::default(),
            );
            assert_eq!(
                used_up(&state, Usage::default(), now).unwrap_or_default(),
                said
            );
            assert_eq!(raising_flags(&state, now), flags);
        }
    }
}
