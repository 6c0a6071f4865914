//! Readers for the fields of state.json that other programs write in their own ways.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A count written as `3`, `3.0` or `"3"`. Anything else is an error, so a mistake never means "no limit".
pub fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let text = match &value {
        Value::Null => return Ok(None),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    let parsed = text.strip_suffix(".0").unwrap_or(&text).parse();
    parsed.map(Some).map_err(|_| {
        let found = super::words::one_line(&value.to_string(), 40);
        D::Error::custom(format!("expected a whole number from 0 up, found {found}"))
    })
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
