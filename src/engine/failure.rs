//! The verdict on a turn that the API cut short.

use super::waiting::after;
use super::{Awaited, Course, Loop, Status, Time, Verdict, words};

const FIRST_BACK_OFF: u64 = 5;
const LONGEST_BACK_OFF: u64 = 600;
/// Two clocks never quite agree.
const SLACK: u64 = 2;

/// An error as the agent's CLI reports it. What the agent or a tool says about limits never comes here.
pub struct Failure {
    /// Such as `rate_limit` or `authentication_failed`.
    pub kind: String,
    pub text: String,
    pub resets_at: Option<Time>,
}

pub fn decide_failure(state: &Loop, failure: &Failure, now: Time) -> Verdict {
    const FINAL: [&str; 3] = ["spend limit", "credit balance", "invalid api key"];
    let said =
        words::one_line(if failure.text.trim().is_empty() { &failure.kind } else { &failure.text }, 200);
    let (said, kind) = (said.trim_end_matches('.'), failure.kind.as_str());
    let (course, reason) = if matches!(kind, "authentication_failed" | "billing_error")
        || FINAL.iter().any(|sign| said.to_lowercase().contains(sign))
    {
        (Course::End(Status::Error), format!("The API refused, and waiting would not help: {said}."))
    } else if matches!(kind, "rate_limit" | "server_error" | "overloaded" | "unknown") {
        // A reset time can pass while the limit holds.
        let back_off = (FIRST_BACK_OFF << state.own.streaks.api_failures.min(16)).min(LONGEST_BACK_OFF);
        let reset = failure.resets_at.filter(|reset| *reset > now);
        let until = reset.map_or(after(now, back_off), |reset| after(reset, SLACK));
        let reason =
            format!("The API failed: {said}. It can be tried again at {}.", words::moment(until, now));
        (Course::Wait(Awaited::Api { until }), reason)
    } else {
        (Course::Wait(Awaited::Help), format!("The API failed, and would fail the same way again: {said}."))
    };
    Verdict::new(course, reason, &state.own.feedback)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn course(kind: &str, text: &str, reset: Option<u64>, failures: u32) -> Course {
        let (mut state, now) = (Loop::default(), after(Time::default(), 1000));
        state.own.streaks.api_failures = failures;
        let resets_at = reset.map(|reset| after(Time::default(), reset));
        decide_failure(&state, &Failure { kind: kind.into(), text: text.into(), resets_at }, now).course
    }

    fn until(seconds: u64) -> Course {
        Course::Wait(Awaited::Api { until: after(Time::default(), seconds) })
    }

    #[test]
    fn a_limit_is_waited_out_until_its_reset() {
        assert_eq!(course("rate_limit", "You've hit your limit", Some(5000), 0), until(5002));
    }

    #[test]
    fn with_no_reset_ahead_the_wait_doubles_up_to_a_cap() {
        assert_eq!(course("server_error", "", None, 0), until(1005));
        assert_eq!(course("rate_limit", "", Some(900), 2), until(1020));
        assert_eq!(course("server_error", "", None, 500), until(1600));
    }

    #[test]
    fn a_bad_key_or_no_credit_ends_the_loop_and_a_bad_request_pauses_it() {
        for (kind, text) in [
            ("authentication_failed", ""),
            ("billing_error", ""),
            ("rate_limit", "You've hit your monthly spend limit."),
        ] {
            assert_eq!(course(kind, text, Some(5000), 0), Course::End(Status::Error));
        }
        assert_eq!(course("invalid_request", "Prompt is too long", None, 0), Course::Wait(Awaited::Help));
    }
}
