use super::*;
use crate::engine::Phase;
use crate::engine::Usage;
use crate::engine::api_error::wording::LAST_LINES;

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
            state.runtime.turn = Phase::Open;
            state.fail(
                &decide_api_error(&state, &failure, now),
                Usage::default(),
                now,
            );
            assert_eq!(state.status, Status::Waiting);
        }
        assert_eq!(
            decide_api_error(&state, &failure, now).action,
            Action::End(Status::Error)
        );
    }
}

fn guessed_kind(stdout: &str, stderr: &str) -> Option<String> {
    ApiError::guess(stdout, stderr).map(|error| error.kind.name().to_owned())
}

#[test]
fn a_clis_error_is_found_near_the_end_of_stderr() {
    for (line, kind) in [
        (
            "ERROR: You’ve hit your usage limit. Upgrade, or try again at 11:09 PM.",
            "rate_limit",
        ),
        (
            "ERROR: exceeded retry limit, last status: 429",
            "rate_limit",
        ),
        (
            "ERROR: We’re currently experiencing high demand, which may cause errors.",
            "server_error",
        ),
        (
            "Selected model is at capacity. Please try a different model.",
            "server_error",
        ),
        (
            "ApiError: The model is overloaded. Please try again later.",
            "server_error",
        ),
        (
            "TerminalQuotaError: You have exhausted your daily quota on this model.",
            "rate_limit",
        ),
        ("429 Too Many Requests", "rate_limit"),
        ("ERROR: Quota exceeded. Check your plan.", "billing_error"),
        (
            "ERROR: unexpected status 401 Unauthorized",
            "authentication_failed",
        ),
    ] {
        for after in [
            "",
            "tokens used\n1,100\n",
            "    at send (cli.js:1:2) {\n  cause: {}\n}\n",
        ] {
            assert_eq!(
                guessed_kind("Working.", &format!("{line}\n{after}")).as_deref(),
                Some(kind),
                "{line}"
            );
        }
    }
}

#[test]
fn on_stdout_only_a_known_message_that_stands_alone_counts() {
    for known in [
        "You've hit your session limit · resets 2:30pm (Pacific/Auckland)",
        "Claude AI usage limit reached|1749924000",
        "5-hour limit reached ∙ resets 2am",
        "API Error: Server is temporarily limiting requests (not your usage limit)",
        "Reading the code.\n[API Error: You have exhausted your daily quota on this model.]",
    ] {
        assert_eq!(
            guessed_kind(known, "a warning").as_deref(),
            Some("rate_limit"),
            "{known}"
        );
    }
    for prose in [
        "The rate limit test still fails.",
        "Rate limit exceeded errors are not handled yet.",
        "Invalid API key handling is still missing.",
        "Error: the test expects too many requests to fail.",
        "The server answers:\nRate limit exceeded.",
        "You've hit your usage limit.\nThat is the text that I added.",
    ] {
        assert_eq!(guessed_kind(prose, ""), None, "{prose}");
    }
}

#[test]
fn prose_and_other_errors_on_stderr_are_no_limit() {
    let long_ago = format!(
        "ERROR: rate limit exceeded\n{}",
        "more work\n".repeat(LAST_LINES)
    );
    for stderr in [
        "The rate limit test still fails.",
        "error: call of overloaded function is ambiguous",
        "write error: Disk quota exceeded.",
        "ERROR: unexpected status 400 Bad Request",
        &long_ago,
    ] {
        assert_eq!(guessed_kind("", stderr), None, "{stderr}");
    }
}
