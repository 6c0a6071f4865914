//! Looks up the fields of a JSON object under the many names that people give them.

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;

use crate::prd::skip;

/// The fields that say whether a story has passed. The first field that a story has decides.
pub const FLAGS: [&str; 6] = [
    "passes",
    "done",
    "complete",
    "completed",
    "passed",
    "status",
];

const SKIP_FLAGS: [&str; 5] = ["cancelled", "canceled", "deferred", "skipped", "skip"];

/// Whether a property has this name, ignoring case, spaces, hyphens and underscores.
pub fn is_named(property: &ObjectProp, key: &str) -> bool {
    let name = property.name.as_str();
    // Every field of every story is looked up at each Stop, and most names differ in their first
    // letter.
    if let (Some(first), Some(wanted)) = (name.as_bytes().first(), key.as_bytes().first())
        && first.is_ascii_lowercase()
        && first != wanted
    {
        return false;
    }
    let letters = name.bytes().filter(|c| !b"_- ".contains(c));
    letters.map(|c| c.to_ascii_lowercase()).eq(key.bytes())
}

/// The property for the first of `keys` that is present. If a name occurs twice, the last
/// occurrence counts, as in JavaScript.
pub fn property<'a, 'b>(object: &'a Object<'b>, keys: &[&str]) -> Option<&'a ObjectProp<'b>> {
    keys.iter().find_map(|key| {
        let last = object.properties.iter().rfind(|it| is_named(it, key));
        last.filter(|it| !matches!(it.value, Value::NullKeyword(_)))
    })
}

pub fn field<'a, 'b>(object: &'a Object<'b>, keys: &[&str]) -> Option<&'a Value<'b>> {
    property(object, keys).map(|it| &it.value)
}

pub fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::StringLit(text) => Some(text.value.trim().to_owned()),
        Value::NumberLit(number) => Some(number.value.to_owned()),
        _ => None,
    }
}

/// The texts in a list, or a single text, each with its offset in the file.
pub fn texts(value: Option<&Value>) -> Vec<(String, usize)> {
    let of = |value: &Value| {
        let text = match value {
            Value::Object(object) => {
                match field(object, &["text", "description", "criterion", "title", "id"]) {
                    Some(text) => text_of(text)?,
                    None => object
                        .properties
                        .iter()
                        .filter_map(|it| {
                            Some(format!("{} {}", it.name.as_str(), text_of(&it.value)?))
                        })
                        .collect::<Vec<_>>()
                        .join(", "),
                }
            }
            other => text_of(other)?,
        };
        (!text.is_empty()).then(|| (text, value.start()))
    };
    match value {
        Some(Value::Array(array)) => array.elements.iter().filter_map(of).collect(),
        other => other.and_then(of).into_iter().collect(),
    }
}

/// Why a story or a group is not to be built: a status such as "cancelled", or a flag such as
/// `"deferred": true`.
pub fn skipped(object: &Object) -> Option<String> {
    object
        .properties
        .iter()
        .find_map(|property| match &property.value {
            Value::StringLit(word) if FLAGS.iter().any(|flag| is_named(property, flag)) => {
                skip::status(&word.value)
            }
            Value::BooleanLit(flag) if flag.value => SKIP_FLAGS
                .iter()
                .find(|name| is_named(property, name))
                .map(|name| (*name).to_owned()),
            _ => None,
        })
}

/// Keys that hold stories, the surest first.
pub const STORIES: [&str; 2] = ["userstories", "stories"];

pub const WORK: [&str; 7] = [
    "tasks",
    "features",
    "items",
    "requirements",
    "tickets",
    "issues",
    "backlog",
];

pub fn children<'a, 'b>(value: &'a Value<'b>) -> Vec<(Option<&'a str>, &'a Value<'b>)> {
    match value {
        Value::Array(array) => array.elements.iter().map(|value| (None, value)).collect(),
        Value::Object(object) => object
            .properties
            .iter()
            .map(|it| (Some(it.name.as_str()), &it.value))
            .collect(),
        _ => Vec::new(),
    }
}
