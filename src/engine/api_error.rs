//! An error from the API, and the verdict on a turn that such an error cut short.

mod kind;
pub mod reset;
mod wording;

pub use self::kind::ApiErrorKind;
use crate::engine::time::after;
use crate::engine::{Action, Loop, Status, Time, Verdict, WaitReason};
use crate::text::words;

/// The wait before another try, in seconds. The wait doubles with each failure, up to the longest.
const FIRST_BACK_OFF: u64 = 5;
const LONGEST_BACK_OFF: u64 = 600;
/// Seconds added to a reset time, because the API's clock and this machine's clock may differ.
const SLACK: u64 = 2;
/// How many times in a row Ralph retries an error that may never go away. That takes about 20
/// minutes.
const MOST_DOUBTFUL_TRIES: u32 = 8;
/// The same for output that reads like a usage limit. That takes a little longer than the five
/// hours that such a limit commonly lasts.
const MOST_TRIES_AT_A_USAGE_LIMIT: u32 = 40;
const SHORTER_REPLIES: &str =
    "Your last reply was cut off at the limit on output. Work in smaller steps.";

/// An error from the model's API, as the agent's CLI reports it.
///
/// What the model or a tool merely says about limits does not become an `ApiError`. A plain command
/// does not separate its errors from the model's words, so an error from such a command is marked
/// as a guess, and is retried only a limited number of times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApiError {
    pub kind: ApiErrorKind,
    pub text: String,
    /// When the limit ends, if the CLI says so.
    pub resets_at: Option<Time>,
    /// The error was read from a command's plain output, and may only look like an API error.
    pub is_guess: bool,
}

impl ApiError {
    /// An error that the CLI has marked as the API's. `kind` is the CLI's name for the error, such
    /// as `rate_limit`. If that name is empty or `unknown`, the kind is read from the text.
    pub fn reported(kind: &str, text: &str, resets_at: Option<Time>) -> Self {
        Self::of_kind(ApiErrorKind::from_name(kind), text, resets_at)
    }

    /// The same as `reported`, for a kind that has been parsed already.
    pub fn of_kind(kind: ApiErrorKind, text: &str, resets_at: Option<Time>) -> Self {
        let kind = match kind {
            ApiErrorKind::Unnamed | ApiErrorKind::Unknown => wording::kind_of(text).unwrap_or(kind),
            known => known,
        };
        Self {
            kind,
            text: text.to_owned(),
            resets_at,
            is_guess: false,
        }
    }

    /// The API's error that the output of a failed command seems to end with.
    pub fn guess(stdout: &str, stderr: &str) -> Option<Self> {
        let mut candidates = wording::error_lines(stdout, stderr)
            .into_iter()
            .map(|line| Self::reported("", line, None));
        candidates.find(Self::is_of_the_api).map(|error| Self {
            is_guess: true,
            ..error
        })
    }

    /// Whether the API is at fault and not the request, so that a fresh context would fail too.
    pub fn is_of_the_api(&self) -> bool {
        self.is_final() || self.kind.is_transient()
    }

    pub fn is_overlong_reply(&self) -> bool {
        self.kind == ApiErrorKind::MaxOutputTokens
    }

    /// The text is read too, because a lack of credit can be reported as a rate limit.
    fn is_final(&self) -> bool {
        self.kind.is_final() || wording::kind_of(&self.text).is_some_and(|kind| kind.is_final())
    }

    /// The reset time, if that is still ahead. A reset time is trusted over any wording in the
    /// text, but does not apply to a bad key.
    fn reset_after(&self, now: Time) -> Option<Time> {
        let is_limit = self.kind.is_transient() || self.kind == ApiErrorKind::BillingError;
        if !is_limit {
            return None;
        }
        self.resets_at.filter(|reset| *reset > now)
    }

    /// How many times in a row this error may be retried. `None` means that there is no limit.
    fn most_tries(&self) -> Option<u32> {
        if self.is_guess && wording::is_usage_limit(&self.text) {
            Some(MOST_TRIES_AT_A_USAGE_LIMIT)
        } else if self.is_guess || self.kind == ApiErrorKind::Unknown || self.is_overlong_reply() {
            Some(MOST_DOUBTFUL_TRIES)
        } else {
            None
        }
    }
}

/// Decides whether the loop waits and tries again, pauses for a person, or ends.
pub fn decide_api_error(state: &Loop, error: &ApiError, now: Time) -> Verdict {
    let (action, reason) = next_step(error, state.runtime.streaks.api_failures, now);
    let feedback = &state.runtime.feedback;
    if error.is_overlong_reply() && !feedback.contains(SHORTER_REPLIES) {
        return Verdict::new(action, reason, &format!("{feedback}\n{SHORTER_REPLIES}"));
    }
    Verdict::new(action, reason, feedback)
}

/// What to do about an error, and why. `tries` is how many times in a row the API has failed
/// before.
pub fn next_step(error: &ApiError, tries: u32, now: Time) -> (Action, String) {
    let cause = words::one_line(
        if error.text.trim().is_empty() {
            error.kind.name()
        } else {
            &error.text
        },
        200,
    );
    let cause = words::sentence(&cause);
    let wait = |until: Time| {
        let reason = format!(
            "The API failed: {cause} It can be tried again at {}.",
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
    if let Some(reset) = error.reset_after(now) {
        wait(after(reset, SLACK))
    } else if error.is_final() {
        (
            Action::End(Status::Error),
            format!("The API refused, and waiting would not help: {cause}"),
        )
    } else if !error.kind.is_transient() && !error.is_overlong_reply() {
        (
            Action::Wait(WaitReason::Help),
            format!("The API failed, and would fail the same way again: {cause}"),
        )
    } else if error.most_tries().is_some_and(|most| tries >= most) {
        (
            Action::End(Status::Error),
            format!("The API still failed after {tries} more tries: {cause}"),
        )
    } else {
        // There is no reset time, or the limit still holds after the reset time.
        wait(after(
            now,
            (FIRST_BACK_OFF << tries.min(16)).min(LONGEST_BACK_OFF),
        ))
    }
}

#[cfg(test)]
mod tests;
