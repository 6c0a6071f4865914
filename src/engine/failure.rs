//! The verdict on a turn that the API cut short.

use super::waiting::after;
use super::{Awaited, Course, Loop, Status, Time, Verdict, words};

const FIRST_BACK_OFF: u64 = 5;
const LONGEST_BACK_OFF: u64 = 600;
/// Two clocks never quite agree.
const SLACK: u64 = 2;

/// An error as the agent's CLI reports it. What the agent or a tool says about limits never comes here.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// Such as `rate_limit` or `authentication_failed`.
    pub kind: String,
    pub text: String,
    pub resets_at: Option<Time>,
}

impl Failure {
    /// Tells the kind of an error from its text, for a CLI that gives no more than that.
    pub fn kind_of(text: &str) -> Option<&'static str> {
        const LIMITS: [&str; 8] = [
            "usage limit",
            "hour limit reached",
            "weekly limit reached",
            "hit your",
            "out of extra usage",
            "limiting requests",
            "rate limit",
            "too many requests",
        ];
        let text = text.to_lowercase();
        let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        if has(&["spend limit", "credit balance"]) {
            Some("billing_error")
        } else if has(&["invalid api key"]) {
            Some("authentication_failed")
        } else {
            has(&LIMITS).then_some("rate_limit")
        }
    }

    /// The same, from an HTTP status.
    pub fn kind_of_status(status: u64) -> Option<&'static str> {
        match status {
            401 | 403 => Some("authentication_failed"),
            402 => Some("billing_error"),
            429 => Some("rate_limit"),
            408 | 500.. => Some("server_error"),
            _ => None,
        }
    }

    /// Whether the API is at fault, and not the request: a fresh context would fare no better.
    pub fn is_of_the_api(&self) -> bool {
        self.is_final() || self.may_pass()
    }

    pub fn is_final(&self) -> bool {
        let is_final = |kind: &str| matches!(kind, "authentication_failed" | "billing_error");
        is_final(&self.kind) || Self::kind_of(&self.text).is_some_and(is_final)
    }

    fn may_pass(&self) -> bool {
        matches!(self.kind.as_str(), "rate_limit" | "server_error" | "overloaded" | "unknown")
    }
}

pub fn decide_failure(state: &Loop, failure: &Failure, now: Time) -> Verdict {
    let said =
        words::one_line(if failure.text.trim().is_empty() { &failure.kind } else { &failure.text }, 200);
    let said = said.trim_end_matches('.');
    let (course, reason) = if failure.is_final() {
        (Course::End(Status::Error), format!("The API refused, and waiting would not help: {said}."))
    } else if failure.may_pass() {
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
