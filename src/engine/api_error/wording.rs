//! Recognising an API error by its wording, for a CLI that gives only text.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::api_error::ApiErrorKind;

/// How many lines at the end of stderr are searched. A stack trace or a token count often follows
/// the error.
pub const LAST_LINES: usize = 40;

fn pattern(parts: &[&str]) -> Regex {
    Regex::new(&parts.concat()).expect("the pattern is valid")
}

/// The account may not use the API until a person changes that.
static NO_CREDIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"spend limit|credit balance|out of usage credits|insufficient_quota|(^|: )quota exceeded\.",
        r"|disabled (by your admin|for your org)|seat type doesn't include",
    ])
});
static BAD_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(&["invalid api key|api key not valid"]));
/// An allowance that takes hours to come back.
static USAGE_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"usage limit|(hour|weekly) limit|hit your [^.]*limit|out of extra usage|exhausted your",
    ])
});
static RATE_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        "rate[ _-]?limit|limiting requests|too many requests|resource_exhausted|quota exceeded for",
    ])
});
static OVERLOAD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"at capacity|(is|are|currently|servers?|model|:) overloaded|^overloaded|overloaded_error|high demand",
    ])
});
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[r"(?:api error:|unexpected status|last status:) ([45][0-9][0-9])(?-u:\b)"])
});
/// Matches a line that reports an error, and not prose that only mentions a limit.
static REPORTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(error|exception|fatal)[^ ]*( [0-9]+)?[:\]]|^[^a-z]*error |(?-u:\b)(429|503|529)(?-u:\b)",
        r"|exceeded|reached|try again|retry (in|after)|too many requests|rate[ -]limited",
        r"|(limit|capacity|overloaded)[.!]?$",
    ])
});
/// Matches a line that starts with a message of Claude Code, Codex or Gemini CLI, and does not go
/// on as prose.
static KNOWN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^\[api error: |^api error: ([0-9]{3}|server is|rate limit|overloaded|request rejected)",
        r"|^(error: )?(you've hit your [^.,]*limit|you're out of (extra usage|usage credits)",
        r"|(claude (ai )?usage|usage|[0-9]+-hour|weekly) limit reached|rate limit (exceeded|reached)",
        r"|credit balance is too low|invalid api key|quota exceeded|exceeded retry limit",
        r"|your usage allocation has been disabled by your admin|(selected )?model is at capacity",
        r"|we're currently experiencing high demand)($| ?[^a-z ])",
    ])
});

fn normalise(text: &str) -> String {
    text.trim().to_lowercase().replace('’', "'")
}

pub fn kind_of(text: &str) -> Option<ApiErrorKind> {
    let text = normalise(text);
    // Claude Code also mentions a spend limit when only the plan's usage limit is reached. That
    // limit resets, so it is no billing error.
    if NO_CREDIT.is_match(&text) && !text.contains("limit resets") {
        Some(ApiErrorKind::BillingError)
    } else if BAD_KEY.is_match(&text) {
        Some(ApiErrorKind::AuthenticationFailed)
    } else if let Some(status) = STATUS.captures(&text) {
        ApiErrorKind::from_status(status[1].parse().ok()?)
    } else if USAGE_LIMIT.is_match(&text) || RATE_LIMIT.is_match(&text) {
        Some(ApiErrorKind::RateLimit)
    } else {
        OVERLOAD
            .is_match(&text)
            .then_some(ApiErrorKind::ServerError)
    }
}

pub fn is_usage_limit(text: &str) -> bool {
    USAGE_LIMIT.is_match(&normalise(text))
}

/// The lines of a failed command's output that may be the CLI's own error, the likeliest first.
/// Stdout holds the model's words, so only the last line of stdout counts, and only if that line is
/// a known message.
pub fn error_lines<'a>(stdout: &'a str, stderr: &'a str) -> Vec<&'a str> {
    let from_the_end = |text: &'a str| {
        text.lines()
            .rev()
            .map(str::trim)
            .filter(|line| !line.is_empty())
    };
    let is_known = |line: &str| KNOWN.is_match(&normalise(line));
    let mut lines: Vec<&str> = from_the_end(stderr)
        .take(LAST_LINES)
        .filter(|line| is_known(line) || REPORTS.is_match(&normalise(line)))
        .collect();
    let mut reply = from_the_end(stdout);
    if let Some(last) = reply.next() {
        let is_quoted = reply.next().is_some_and(|line| line.ends_with(':'));
        if is_known(last) && !is_quoted {
            lines.push(last);
        }
    }
    lines
}
