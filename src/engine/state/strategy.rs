//! How a loop knows that it is done.

use serde::{Deserialize, Serialize};

use crate::text::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum Strategy {
    Promise,
    FileMovement,
    Verify,
    Prd,
    Checklist,
}

impl std::str::FromStr for Strategy {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().replace('-', "_").as_str() {
            "promise" => Ok(Self::Promise),
            "file_movement" => Ok(Self::FileMovement),
            "verify" => Ok(Self::Verify),
            "prd" => Ok(Self::Prd),
            "checklist" => Ok(Self::Checklist),
            _ => Err(format!(
                "\"{}\" is not a strategy (promise, file_movement, prd, checklist, verify)",
                words::one_line(name, 40)
            )),
        }
    }
}

impl TryFrom<String> for Strategy {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

/// The phrase alone, whether or not it was given inside its tag.
pub fn bare_promise(given: &str) -> &str {
    let given = given.trim();
    given
        .strip_prefix("<promise>")
        .and_then(|rest| rest.strip_suffix("</promise>"))
        .unwrap_or(given)
        .trim()
}

/// A phrase that an agent could claim with.
pub fn phrase(given: &str) -> Result<String, &'static str> {
    match bare_promise(given) {
        "" => Err("the phrase is empty"),
        phrase if phrase.len() > 1000 => Err("the phrase is longer than 1,000 bytes"),
        phrase if phrase.contains("promise>") => Err("the phrase cannot hold a promise tag"),
        phrase => Ok(phrase.to_owned()),
    }
}
