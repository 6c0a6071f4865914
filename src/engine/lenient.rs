//! Readers for values that people and other programs write in their own ways: in state.json, in the
//! configuration and in flags. What cannot be read is an error, so a mistake never means "no
//! limit".

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::engine::state::strategy;
use crate::text::words;

/// The seconds that a check may be given. The host drops a hook after about 23 days, and a Stop may
/// run several.
pub const LONGEST_CHECK: u64 = 24 * 3600;

/// `3` or `3.0`.
pub fn parse_count(text: &str) -> Result<u32, &'static str> {
    text.strip_suffix(".0")
        .unwrap_or(text)
        .parse()
        .map_err(|_| "expected a whole number from 0 up")
}

/// How often a reviewer may refuse. A review must end, so zero does not lift the limit.
pub fn parse_rounds(text: &str) -> Result<u32, &'static str> {
    match parse_count(text)? {
        0 => Err("expected at least 1"),
        rounds => Ok(rounds),
    }
}

/// `90s`, `10m` or `1h 30m`, in seconds. A number alone is seconds.
pub fn parse_seconds(text: &str) -> Result<u64, &'static str> {
    let parsed =
        humantime::parse_duration(text).or_else(|_| humantime::parse_duration(&format!("{text}s")));
    let span = parsed.map_err(|_| "expected a time such as 90s, 10m or 2h")?;
    Ok(span
        .as_secs()
        .saturating_add(u64::from(span.subsec_nanos() > 0)))
}

/// Refuses a time that no check may be given, whether it comes from a flag or from config.toml.
pub fn check_timeout(seconds: u64) -> Result<u64, &'static str> {
    if (1..=LONGEST_CHECK).contains(&seconds) {
        Ok(seconds)
    } else {
        Err("expected from 1s to 24h")
    }
}

/// `500000`, `500,000`, `500k` or `1.5M`.
pub fn parse_amount(text: &str) -> Result<u64, &'static str> {
    let plain = text.to_lowercase().replace('_', "");
    let (number, zeros) = match (plain.strip_suffix('k'), plain.strip_suffix('m')) {
        (Some(number), _) => (number, 3),
        (_, Some(number)) => (number, 6),
        _ => (plain.as_str(), 0),
    };
    // Programs that keep numbers as floats write `500000.0`.
    let number = number.strip_suffix(".0").unwrap_or(number);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let sound = !whole.is_empty()
        && whole.split(',').skip(1).all(|group| group.len() == 3)
        && fraction.len() <= zeros;
    let parsed = format!("{}{fraction:0<zeros$}", whole.replace(',', ""))
        .parse()
        .ok();
    parsed
        .filter(|_| sound)
        .ok_or("expected a number such as 50000, 500k or 2M")
}

/// `5`, `2.50` or `$5`, in US dollars.
pub fn parse_dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|it| it.is_finite() && *it >= 0.0)
        .ok_or("expected US dollars, such as 5 or 2.50")
}

/// Reads a number or a string with one of the parsers above.
fn with<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: fn(&str) -> Result<T, &'static str>,
) -> Result<Option<T>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let parsed = match &value {
        Value::Null => return Ok(None),
        Value::String(text) => parse(text.trim()),
        other => parse(&other.to_string()),
    };
    parsed.map(Some).map_err(|cause| {
        D::Error::custom(format!(
            "{cause}, found {}",
            words::one_line(&value.to_string(), 40)
        ))
    })
}

pub fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    with(deserializer, parse_count)
}

pub fn rounds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    with(deserializer, parse_rounds)
}

pub fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    with(deserializer, parse_seconds)
}

pub fn amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    with(deserializer, parse_amount)
}

pub fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    with(deserializer, parse_dollars)
}

pub fn phrase<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    with(deserializer, strategy::phrase)
}

/// Whether a count can be left out of a stored file.
pub fn is_zero<N: Default + PartialEq>(count: &N) -> bool {
    *count == N::default()
}

/// Text that counts as absent when it is blank.
pub fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.filter(|text| !text.trim().is_empty()))
}

pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// A list, of which a lone value is the only item.
pub fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Value>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        other => vec![other],
    })
}

/// A list of texts, or a lone one.
pub fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let texts: Vec<String> =
        serde_json::from_value(list(deserializer)?.into()).map_err(D::Error::custom)?;
    Ok(texts
        .into_iter()
        .filter(|text| !text.trim().is_empty())
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_amounts_are_read_as_people_write_them() {
        for (text, seconds) in [
            ("90", 90),
            ("0", 0),
            ("10m", 600),
            ("1h 30m", 5400),
            ("1.5h", 5400),
            ("200ms", 1),
        ] {
            assert_eq!(parse_seconds(text), Ok(seconds), "{text}");
        }
        for (text, amount) in [
            ("7", 7),
            ("50,000", 50_000),
            ("1_000", 1000),
            ("500k", 500_000),
            ("1.5M", 1_500_000),
            ("900.0", 900),
        ] {
            assert_eq!(parse_amount(text), Ok(amount), "{text}");
        }
    }

    #[test]
    fn a_mistake_is_never_read_as_zero() {
        for text in ["", "soon", "-1", "k", "1,5k", "0.5", "1e99", "500.000"] {
            assert!(parse_amount(text).is_err(), "{text}");
            assert_ne!(parse_seconds(text), Ok(0), "{text}");
        }
    }
}
