//! What kind of API error a text tells of, for a CLI that gives no more than text.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::ApiError;

/// How many of the last lines of stderr can hold the error. A stack trace or a token count often follows it.
const LAST_LINES: usize = 40;

fn cue(parts: &[&str]) -> Regex {
    Regex::new(&parts.concat()).expect("the cue is a valid pattern")
}

/// The account may not use the API until a person changes that.
static NO_CREDIT: LazyLock<Regex> = LazyLock::new(|| {
    cue(&[
        r"spend limit|credit balance|out of usage credits|insufficient_quota|(^|: )quota exceeded\.",
        r"|disabled (by your admin|for your org)|seat type doesn't include",
    ])
});
static BAD_KEY: LazyLock<Regex> = LazyLock::new(|| cue(&["invalid api key|api key not valid"]));
/// An allowance that takes hours to come back.
static USAGE_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    cue(&[r"usage limit|(hour|weekly) limit|hit your [^.]*limit|out of extra usage|exhausted your"])
});
static RATE_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    cue(&[
        "rate[ _-]?limit|limiting requests|too many requests|resource_exhausted|quota exceeded for",
    ])
});
static OVERLOAD: LazyLock<Regex> = LazyLock::new(|| {
    cue(&[
        r"at capacity|(is|are|currently|servers?|model|:) overloaded|^overloaded|overloaded_error|high demand",
    ])
});
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    cue(&[r"(?:api error:|unexpected status|last status:) ([45][0-9][0-9])(?-u:\b)"])
});
/// A line that reports an error, where prose would only name a limit.
static REPORTS: LazyLock<Regex> = LazyLock::new(|| {
    cue(&[
        r"(error|exception|fatal)[^ ]*( [0-9]+)?[:\]]|^[^a-z]*error |(?-u:\b)(429|503|529)(?-u:\b)",
        r"|exceeded|reached|try again|retry (in|after)|too many requests|rate[ -]limited",
        r"|(limit|capacity|overloaded)[.!]?$",
    ])
});
/// A line that opens with one of the messages of Claude Code, Codex or Gemini CLI, and does not run on as prose.
static KNOWN: LazyLock<Regex> = LazyLock::new(|| {
    cue(&[
        r"^\[api error: |^api error: ([0-9]{3}|server is|rate limit|overloaded|request rejected)",
        r"|^(error: )?(you've hit your [^.,]*limit|you're out of (extra usage|usage credits)",
        r"|(claude (ai )?usage|usage|[0-9]+-hour|weekly) limit reached|rate limit (exceeded|reached)",
        r"|credit balance is too low|invalid api key|quota exceeded|exceeded retry limit",
        r"|your usage allocation has been disabled by your admin|(selected )?model is at capacity",
        r"|we're currently experiencing high demand)($| ?[^a-z ])",
    ])
});

fn plain(text: &str) -> String {
    text.trim().to_lowercase().replace('’', "'")
}

pub fn kind_of(text: &str) -> Option<&'static str> {
    let text = plain(text);
    // Claude Code names a spend limit also where only the plan's own limit, which resets, is in the way.
    if NO_CREDIT.is_match(&text) && !text.contains("limit resets") {
        Some("billing_error")
    } else if BAD_KEY.is_match(&text) {
        Some("authentication_failed")
    } else if let Some(status) = STATUS.captures(&text) {
        ApiError::kind_of_status(status[1].parse().ok()?)
    } else if USAGE_LIMIT.is_match(&text) || RATE_LIMIT.is_match(&text) {
        Some("rate_limit")
    } else {
        OVERLOAD.is_match(&text).then_some("server_error")
    }
}

pub fn is_usage_limit(text: &str) -> bool {
    USAGE_LIMIT.is_match(&plain(text))
}

/// The lines of a failed command's output that may be its CLI's own error, the likeliest first.
/// Stdout holds what the model says, so only its last line counts, and only if that is a known message.
pub fn error_lines<'a>(stdout: &'a str, stderr: &'a str) -> Vec<&'a str> {
    let from_the_end = |text: &'a str| {
        text.lines()
            .rev()
            .map(str::trim)
            .filter(|line| !line.is_empty())
    };
    let is_known = |line: &str| KNOWN.is_match(&plain(line));
    let mut lines: Vec<&str> = from_the_end(stderr)
        .take(LAST_LINES)
        .filter(|line| is_known(line) || REPORTS.is_match(&plain(line)))
        .collect();
    let mut said = from_the_end(stdout);
    if let Some(last) = said.next() {
        let is_quoted = said.next().is_some_and(|line| line.ends_with(':'));
        if is_known(last) && !is_quoted {
            lines.push(last);
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guess(stdout: &str, stderr: &str) -> Option<String> {
        ApiError::guess(stdout, stderr).map(|failure| failure.kind)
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
                    guess("Working.", &format!("{line}\n{after}")).as_deref(),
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
                guess(known, "a warning").as_deref(),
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
            assert_eq!(guess(prose, ""), None, "{prose}");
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
            assert_eq!(guess("", stderr), None, "{stderr}");
        }
    }
}
