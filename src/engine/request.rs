//! Approval requests. People and agents write them freehand, so nothing about their form is
//! required.

use chrono::{Datelike, NaiveDate, NaiveDateTime};
use serde::{Deserialize, Serialize};

use crate::engine::Time;
use crate::engine::unlock::call::Grant;
use crate::text::words;

/// One of the loop's requests, as it stands now.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub name: String,
    /// Where it is, or last was, as the agent would type it.
    pub path: String,
    /// The tasks that it is for. None are known where it names none.
    pub tasks: Vec<String>,
    pub status: RequestStatus,
    /// An agent has been told of this standing.
    pub told: bool,
    /// When the file was last written while it was pending, in nanoseconds since 1970.
    pub written: u128,
    /// What the person said along with the decision.
    pub note: Option<String>,
    /// What the request allows, if Ralph wrote it for a tool call.
    pub grant: Option<Grant>,
}

/// What a person said when approving or rejecting a request with a command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// The request's path from Pending_Approval, and its stamp at the decision.
    pub request: String,
    pub stamp: String,
    pub decision: RequestStatus,
    pub text: String,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestStatus {
    #[default]
    Pending,
    Approved,
    Rejected,
    Expired,
    Vanished,
}

impl Request {
    pub fn is_news(&self) -> bool {
        self.status != RequestStatus::Pending && !self.told
    }

    /// Whether this is a rejection that an agent has answered with the `later` request, which was
    /// approved. Told of both, the next agent would not know which one holds.
    pub fn is_revised_by(&self, later: &Self) -> bool {
        let is_same_work =
            self.tasks == later.tasks || self.tasks.iter().any(|it| later.tasks.contains(it));
        (self.status, later.status) == (RequestStatus::Rejected, RequestStatus::Approved)
            && self.told
            && self.written <= later.written
            && is_same_work
    }

    pub fn headline(&self) -> String {
        let what = match self.status {
            RequestStatus::Pending => "is pending",
            RequestStatus::Approved => "was approved",
            RequestStatus::Rejected => "was rejected",
            RequestStatus::Expired => "expired",
            RequestStatus::Vanished => "is gone, with no decision",
        };
        format!("{} {what}.", words::one_line(&self.name, 120))
    }
}

/// The tasks that the request at `path` may be for.
#[cfg(any(test, feature = "fuzzing"))]
pub fn tasks_named(path: &str, text: &str, tasks: &[String]) -> Vec<String> {
    let index = super::tasks::mentions::TaskIndex::new(tasks);
    index
        .named_by_request(path, text)
        .concat()
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[derive(Debug, PartialEq)]
pub enum Expiry {
    At(Time),
    /// On the clock of the machine that wrote it.
    Local(NaiveDateTime),
    /// Counted from when the file was written.
    After(std::time::Duration),
}

/// The first expiry that the text gives, in frontmatter or as a label. The frontmatter need not be
/// valid YAML.
pub fn expiry(text: &str) -> Option<Expiry> {
    const LABELS: [&str; 5] = ["expires", "expire", "expiry", "expiration", "validuntil"];
    let markup = |c: char| c.is_whitespace() || "*_`\"'“”‘’{},|".contains(c);
    text.lines().find_map(|line| {
        // A table's row and TOML have no colon.
        let (label, value) = line
            .trim_start_matches(markup)
            .split_once([':', '：', '=', '|'])?;
        let label: String = label
            .chars()
            .filter(|c| c.is_alphabetic())
            .flat_map(char::to_lowercase)
            .collect();
        let is_label = |known: &&str| {
            label
                .strip_prefix(known)
                .is_some_and(|rest| ["", "at", "on", "in", "date", "time"].contains(&rest))
        };
        let value = value.split(['(', '#']).next()?.trim_matches(markup);
        LABELS
            .iter()
            .any(is_label)
            .then(|| moment(&value.replace(char::is_whitespace, " ")))?
    })
}

fn moment(value: &str) -> Option<Expiry> {
    // Not 02/03/2026, which is one day or another.
    let days = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%B %d, %Y",
        "%B %d %Y",
        "%d %B %Y",
        "%A, %B %d, %Y",
        "%A, %d %B %Y",
    ];
    let mut found = days
        .iter()
        .filter_map(|format| NaiveDate::parse_and_remainder(value, format).ok());
    let Some((day, rest)) = found.find(|(day, _)| day.year() >= 1000) else {
        return humantime::parse_duration(value.trim_start_matches("in "))
            .ok()
            .map(Expiry::After);
    };
    let rest = rest
        .trim_start_matches(['T', ' ', ','])
        .trim_start_matches("at ");
    let clock = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"]
        .iter()
        .find_map(|format| chrono::NaiveTime::parse_and_remainder(rest, format).ok());
    let Some((time, zone)) = clock else {
        return day.and_hms_opt(23, 59, 59).map(Expiry::Local);
    };
    let offset = match zone
        .trim()
        .trim_start_matches("UTC")
        .trim_start_matches("GMT")
        .trim_end_matches('Z')
    {
        _ if zone.trim().is_empty() => None,
        "" => chrono::FixedOffset::east_opt(0),
        // Names such as PST and IST mean different things in different places.
        name if name.len() <= 5 && name.bytes().all(|c| c.is_ascii_uppercase()) => return None,
        offset => offset.parse().ok().or_else(|| short_offset(offset)),
    };
    let local = day.and_time(time);
    offset.map_or(Some(Expiry::Local(local)), |offset| {
        local.and_local_timezone(offset).single().map(Expiry::At)
    })
}

/// The `+5` or `+5:30` of `UTC+5`.
fn short_offset(offset: &str) -> Option<chrono::FixedOffset> {
    let (sign, rest) = offset.split_at_checked(1)?;
    let (hours, minutes) = rest.split_once(':').unwrap_or((rest, "00"));
    format!("{sign}{hours:0>2}:{minutes}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_names_its_task_in_its_text_or_its_own_name() {
        let tasks = ["EMAIL_a1.md", "EMAIL_a1_2.md", "invoice.md"].map(String::from);
        for (name, text, named) in [
            ("EMAIL_a1.md", "about invoice.md", "EMAIL_a1.md"),
            (
                "x.md",
                "source_task: EMAIL_a1.md\n: not [yaml",
                "EMAIL_a1.md",
            ),
            (
                "x.md",
                "**Original Request**: /Needs_Action/invoice.md",
                "invoice.md",
            ),
            ("APPROVAL_EMAIL_a1.md", "source: invoice.md", "invoice.md"),
            ("APPROVAL_EMAIL_a1_2.md", "", "EMAIL_a1_2.md"),
            ("x.md", "See [[EMAIL_a1]].", "EMAIL_a1.md"),
            (
                "x.md",
                "For EMAIL_a1.md and invoice.md",
                "EMAIL_a1.md invoice.md",
            ),
            (
                "PAYMENT_invoice.md",
                "Pay the invoice. PLAN_EMAIL_a1.md",
                "",
            ),
            ("APPROVAL_EMAIL_a12.md", "", ""),
        ] {
            assert_eq!(
                tasks_named(name, text, &tasks).join(" "),
                named,
                "{name}: {text}"
            );
        }
    }

    #[test]
    fn an_expiry_is_read_in_the_forms_that_people_write() {
        let local = |text: &str| Some(Expiry::Local(text.parse().unwrap()));
        let at = |text: &str| Some(Expiry::At(text.parse().unwrap()));
        for (text, expected) in [
            (
                "---\nsubject: Re: x\nexpires: 2026-02-27T23:59:27.5\n---",
                local("2026-02-27T23:59:27.5"),
            ),
            (
                "expires_at: \"2026-02-27T10:00:00Z\"",
                at("2026-02-27T10:00:00Z"),
            ),
            (
                "expires: 2026-02-27T10:00:00+00:00Z # a day",
                at("2026-02-27T10:00:00Z"),
            ),
            (
                "  \"expiresAt\": \"2026-02-27T10:00:00+05:00\",",
                at("2026-02-27T05:00:00Z"),
            ),
            (
                "- **Expires:** 2026-02-27 10:00 UTC (24 hours)",
                at("2026-02-27T10:00:00Z"),
            ),
            (
                "**Valid until**: 2026-02-27 at 3:30 PM",
                local("2026-02-27T15:30:00"),
            ),
            ("Expiry date: 2026-02-27", local("2026-02-27T23:59:59")),
            (
                "expires: 24 hours",
                Some(Expiry::After(std::time::Duration::from_secs(86_400))),
            ),
            (
                "| **Expires** | 2026-02-27 10:00 |",
                local("2026-02-27T10:00:00"),
            ),
            (
                "expires = “2026/02/27 10:00 UTC+5:30”",
                at("2026-02-27T04:30:00Z"),
            ),
            (
                "Expires：2026-02-27\u{a0}10:00 GMT-5",
                at("2026-02-27T15:00:00Z"),
            ),
            (
                "Expires: Feb 27, 2026, 3:30\u{202f}PM",
                local("2026-02-27T15:30:00"),
            ),
            (
                "Expires: Fri, 27 Feb 2026 10:00:00 GMT",
                at("2026-02-27T10:00:00Z"),
            ),
            (
                "Valid until: 27 February 2026",
                local("2026-02-27T23:59:59"),
            ),
            ("Expires: February 27 10:00", None),
            ("expires: 02/03/2026", None),
            ("expires: 02-03-2026", None),
            ("expires: 2026-02-27 10:00 PST", None),
            ("expires: never", None),
            ("expires: 12/27", None),
            ("The domain expires: 2020-01-01", None),
            ("**Deadline**: 2020-01-01", None),
        ] {
            assert_eq!(expiry(text), expected, "{text}");
        }
    }
}
