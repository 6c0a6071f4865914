//! Parsers for the values of flags.

use crate::engine::lenient::{check_timeout, parse_seconds};
use crate::engine::unlock::rule;

pub fn filled(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("it is empty"),
        text => Ok(text.to_owned()),
    }
}

pub fn timeout(text: &str) -> Result<u64, &'static str> {
    check_timeout(parse_seconds(text)?)
}

pub fn tool_rules(text: &str) -> Result<String, String> {
    rule::split(text).map(|_| text.to_owned())
}
