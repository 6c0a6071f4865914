//! Reading when a limit ends from an error's text, for a CLI that gives no such field.

use chrono::{NaiveDateTime, NaiveTime, TimeDelta};

use crate::engine::Time;
use crate::engine::time::after;

/// The time that Codex or Gemini CLI names in an error. `now` gives the day and the time zone.
pub fn named_in(text: &str, now: Time) -> Option<Time> {
    let text = text.to_lowercase();
    if let Some((_, rest)) = text.rsplit_once("retry after ") {
        let seconds = rest.split_once('s')?.0;
        let (whole, fraction) = seconds.split_once('.').unwrap_or((seconds, ""));
        let whole: u32 = whole.parse().ok()?;
        return Some(after(
            now,
            u64::from(whole) + u64::from(!fraction.is_empty()),
        ));
    }
    let moment = text.rsplit_once("try again at ")?.1.trim_end();
    let moment = moment.trim_end_matches('.');
    let local = if let Some((day, rest)) = moment.split_once(", ") {
        let day = day.trim_end_matches(char::is_alphabetic);
        NaiveDateTime::parse_from_str(&format!("{day} {rest}"), "%b %d %Y %I:%M %p").ok()?
    } else {
        let time = NaiveTime::parse_from_str(moment, "%I:%M %p").ok()?;
        now.date_naive().and_time(time)
    };
    // The seconds are left out, so the limit may hold until the end of that minute.
    let named = local.and_local_timezone(*now.offset()).single()?;
    named.checked_add_signed(TimeDelta::minutes(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_time_is_read_in_the_local_zone() {
        let now: Time = "2026-12-29T11:14:30+02:00".parse().unwrap();
        for (text, expected) in [
            ("or try again at 11:16 AM.", Some("2026-12-29T11:17:00")),
            ("Try again at 9:05 PM.", Some("2026-12-29T21:06:00")),
            (
                "try again at Jan 1st, 2027 6:47 PM.",
                Some("2027-01-01T18:48:00"),
            ),
            ("Suggested retry after 90s.", Some("2026-12-29T11:16:00")),
            ("Suggested retry after 1.5s.", Some("2026-12-29T11:14:32")),
            ("Suggested retry after 99999999999999s.", None),
            ("try again at some point", None),
            ("try again later.", None),
        ] {
            let expected = expected.map(|it| format!("{it}+02:00").parse::<Time>().unwrap());
            assert_eq!(named_in(text, now), expected, "{text}");
        }
    }
}
