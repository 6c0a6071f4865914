//! The verdict on a turn that the API cut short.

mod wording;

use crate::engine::time::after;
use crate::engine::{Action, Loop, Status, Time, Verdict, WaitReason};
use crate::text::words;

const FIRST_BACK_OFF: u64 = 5;
const LONGEST_BACK_OFF: u64 = 600;
/// Two clocks never quite agree.
const SLACK: u64 = 2;
/// How often in a row an error is tried again where Ralph cannot be sure that it passes: for about 20 minutes,
/// or for what reads like a usage limit, a little longer than the five hours that such a limit commonly lasts.
const MOST_DOUBTFUL_TRIES: u32 = 8;
const MOST_TRIES_AT_A_USAGE_LIMIT: u32 = 40;
const SHORTER_REPLIES: &str =
    "Your last reply was cut off at the limit on output. Work in smaller steps.";

/// An error as the agent's CLI reports it. What the agent or a tool says about limits never comes here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApiError {
    /// Such as `rate_limit` or `authentication_failed`.
    pub kind: String,
    pub text: String,
    pub resets_at: Option<Time>,
    /// It was read from a command's plain output, which may only look like an error of the API.
    pub is_guess: bool,
}

impl ApiError {
    /// An error that the CLI has marked as the API's. Where the CLI does not know its kind, the text may tell.
    pub fn reported(kind: &str, text: &str, resets_at: Option<Time>) -> Self {
        let kind = match kind {
            "" | "unknown" => wording::kind_of(text).unwrap_or(kind),
            known => known,
        };
        Self {
            kind: kind.to_owned(),
            text: text.to_owned(),
            resets_at,
            is_guess: false,
        }
    }

    /// The API's error that the output of a failed command seems to end with.
    pub fn guess(stdout: &str, stderr: &str) -> Option<Self> {
        let mut read = wording::error_lines(stdout, stderr)
            .into_iter()
            .map(|line| Self::reported("", line, None));
        read.find(Self::is_of_the_api).map(|failure| Self {
            is_guess: true,
            ..failure
        })
    }

    /// The kind of error that an HTTP status stands for.
    pub fn kind_of_status(status: u64) -> Option<&'static str> {
        match status {
            401 | 403 => Some("authentication_failed"),
            402 => Some("billing_error"),
            429 => Some("rate_limit"),
            408 | 500.. => Some("server_error"),
            400.. => Some("invalid_request"),
            _ => None,
        }
    }

    /// Whether the API is at fault, and not the request: a fresh context would fare no better.
    pub fn is_of_the_api(&self) -> bool {
        self.is_final() || self.may_pass()
    }

    pub fn is_overlong_reply(&self) -> bool {
        self.kind == "max_output_tokens"
    }

    fn is_final(&self) -> bool {
        let is_final = |kind: &str| matches!(kind, "authentication_failed" | "billing_error");
        is_final(&self.kind) || wording::kind_of(&self.text).is_some_and(is_final)
    }

    fn may_pass(&self) -> bool {
        matches!(
            self.kind.as_str(),
            "rate_limit" | "server_error" | "overloaded" | "unknown"
        )
    }

    /// When the limit ends, if that is still to come. No wording changes that, but a bad key stays bad.
    fn reset_after(&self, now: Time) -> Option<Time> {
        let is_limit = self.may_pass() || self.kind == "billing_error";
        self.resets_at.filter(|reset| is_limit && *reset > now)
    }

    /// How often in a row this may be tried again. `None` means for as long as it takes.
    fn most_tries(&self) -> Option<u32> {
        if self.is_guess && wording::is_usage_limit(&self.text) {
            Some(MOST_TRIES_AT_A_USAGE_LIMIT)
        } else if self.is_guess || self.kind == "unknown" || self.is_overlong_reply() {
            Some(MOST_DOUBTFUL_TRIES)
        } else {
            None
        }
    }
}

pub fn decide_api_error(state: &Loop, failure: &ApiError, now: Time) -> Verdict {
    let said = words::one_line(
        if failure.text.trim().is_empty() {
            &failure.kind
        } else {
            &failure.text
        },
        200,
    );
    let said = said.trim_end_matches('.');
    let tries = state.runtime.streaks.api_failures;
    let wait = |until: Time| {
        let reason = format!(
            "The API failed: {said}. It can be tried again at {}.",
            words::moment(until, now)
        );
        (
            Action::Wait(WaitReason::Api {
                until,
                after_crash: false,
            }),
            reason,
        )
    };
    let (action, reason) = if let Some(reset) = failure.reset_after(now) {
        wait(after(reset, SLACK))
    } else if failure.is_final() {
        (
            Action::End(Status::Error),
            format!("The API refused, and waiting would not help: {said}."),
        )
    } else if !failure.may_pass() && !failure.is_overlong_reply() {
        (
            Action::Wait(WaitReason::Help),
            format!("The API failed, and would fail the same way again: {said}."),
        )
    } else if failure.most_tries().is_some_and(|most| tries >= most) {
        (
            Action::End(Status::Error),
            format!("The API still failed after {tries} more tries: {said}."),
        )
    } else {
        // A reset time can pass while the limit holds.
        wait(after(
            now,
            (FIRST_BACK_OFF << tries.min(16)).min(LONGEST_BACK_OFF),
        ))
    };
    let feedback = &state.runtime.feedback;
    if failure.is_overlong_reply() && !feedback.contains(SHORTER_REPLIES) {
        return Verdict::new(action, reason, &format!("{feedback}\n{SHORTER_REPLIES}"));
    }
    Verdict::new(action, reason, feedback)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn action(kind: &str, text: &str, reset: Option<u64>, failures: u32) -> Action {
        let (mut state, now) = (Loop::default(), after(Time::default(), 1000));
        state.runtime.streaks.api_failures = failures;
        let resets_at = reset.map(|reset| after(Time::default(), reset));
        decide_api_error(&state, &ApiError::reported(kind, text, resets_at), now).action
    }

    fn until(seconds: u64) -> Action {
        Action::Wait(WaitReason::Api {
            until: after(Time::default(), seconds),
            after_crash: false,
        })
    }

    #[test]
    fn a_limit_is_waited_out_until_its_reset() {
        assert_eq!(
            action("rate_limit", "You've hit your limit", Some(5000), 0),
            until(5002)
        );
    }

    #[test]
    fn with_no_reset_ahead_the_wait_doubles_up_to_a_cap() {
        assert_eq!(action("server_error", "", None, 0), until(1005));
        assert_eq!(action("rate_limit", "", Some(900), 2), until(1020));
        assert_eq!(action("server_error", "", None, 500), until(1600));
    }

    #[test]
    fn a_bad_key_or_no_credit_ends_the_loop_and_a_bad_request_pauses_it() {
        for (kind, text) in [
            ("authentication_failed", ""),
            ("billing_error", ""),
            ("rate_limit", "You've hit your monthly spend limit."),
            (
                "rate_limit",
                "Your usage allocation has been disabled by your admin · ask your admin",
            ),
            ("rate_limit", "This service is disabled for your org"),
            ("rate_limit", "Your seat type doesn't include usage credits"),
            ("rate_limit", "You're out of usage credits"),
        ] {
            assert_eq!(
                action(kind, text, None, 0),
                Action::End(Status::Error),
                "{text}"
            );
        }
        for (kind, text) in [
            ("invalid_request", "Prompt is too long"),
            ("unknown", "API Error: 422 no such field"),
        ] {
            assert_eq!(action(kind, text, None, 0), Action::Wait(WaitReason::Help));
        }
    }

    #[test]
    fn a_reset_ahead_beats_any_wording_but_not_a_bad_key() {
        assert_eq!(
            action(
                "rate_limit",
                "You've hit your monthly spend limit.",
                Some(5000),
                0
            ),
            until(5002)
        );
        assert_eq!(
            action("", "Credit balance is too low", Some(5000), 0),
            until(5002)
        );
        assert_eq!(
            action("authentication_failed", "", Some(5000), 0),
            Action::End(Status::Error)
        );
        let both = "You've hit your individual spend limit · your 5-hour limit resets 9:11pm";
        assert_eq!(action("rate_limit", both, Some(900), 0), until(1005));
    }

    #[test]
    fn an_error_that_may_never_pass_is_tried_a_bounded_number_of_times() {
        let guess = |stderr| ApiError::guess("", stderr).unwrap();
        for (failure, most) in [
            (ApiError::reported("unknown", "Something is wrong", None), 8),
            (ApiError::reported("max_output_tokens", "", None), 8),
            (guess("error: rate limit exceeded"), 8),
            (guess("You've hit your usage limit."), 40),
        ] {
            let (mut state, now) = (Loop::default(), Time::default());
            for _ in 0..most {
                state.fail(&decide_api_error(&state, &failure, now), now);
                assert_eq!(state.status, Status::Waiting);
            }
            assert_eq!(
                decide_api_error(&state, &failure, now).action,
                Action::End(Status::Error)
            );
        }
    }
}
