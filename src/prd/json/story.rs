//! Reads one story from a JSON object.

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;

use crate::prd::json::{Unmark, task_master};
use crate::prd::position::Lines;
use crate::prd::{Criterion, Problem, Story, is_done, rank, skip};

const ID: [&str; 4] = ["id", "storyid", "taskid", "key"];
const TITLE: [&str; 3] = ["title", "name", "summary"];
const DESCRIPTION: [&str; 8] = [
    "description",
    "desc",
    "story",
    "userstory",
    "task",
    "prompt",
    "scope",
    "feature",
];
const CRITERIA: [&str; 6] = [
    "acceptancecriteria",
    "acceptance",
    "criteria",
    "steps",
    "stepstoverify",
    "verification",
];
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

pub struct Found {
    pub story: Story,
    pub unmark: Unmark,
    /// The story's dependencies were not under `dependsOn`, so an unknown dependency is only a
    /// warning.
    pub loosely: bool,
    pub doubts: Vec<Problem>,
}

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
fn property<'a, 'b>(object: &'a Object<'b>, keys: &[&str]) -> Option<&'a ObjectProp<'b>> {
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

pub fn is_story(object: &Object) -> bool {
    ID.iter()
        .chain(&TITLE)
        .chain(&DESCRIPTION)
        .any(|key| field(object, &[key]).and_then(text_of).is_some())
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

/// `key` is the story's key, if the story is an entry of a map.
pub fn read(object: &Object, key: Option<&str>, lines: &Lines) -> Found {
    let text = |keys: &[&str]| {
        keys.iter()
            .find_map(|key| text_of(field(object, &[key])?).filter(|it| !it.is_empty()))
    };
    let list = |keys: &[&str]| {
        texts(field(object, keys))
            .into_iter()
            .map(|(text, _)| text)
            .collect::<Vec<_>>()
    };
    let (title, description) = match (text(&TITLE), text(&DESCRIPTION).unwrap_or_default()) {
        (Some(title), description) => (title, description),
        (None, description) => (description, String::new()),
    };
    let criteria = texts(field(object, &CRITERIA))
        .into_iter()
        .map(|(text, at)| Criterion {
            text,
            line: lines.at(at),
        });
    let mut story = Story {
        id: text(&ID).or(key.map(str::to_owned)).unwrap_or_default(),
        title,
        description,
        criteria: criteria.collect(),
        priority: text(&["priority"]).and_then(|priority| rank(&priority)),
        notes: list(&["notes"]).join("\n"),
        depends_on: list(&["dependson", "dependencies", "deps", "blockedby"]),
        verify: Vec::new(),
        line: lines.at(object.range.start),
        mark: "\"passes\": true".to_owned(),
        passes: false,
        skipped: None,
        test_strategy: list(&["teststrategy"]).join("\n"),
        details: task_master::details(object),
        tag: None,
    };
    let mut doubts = Vec::new();
    if let Some(verify) = field(object, &["verify"]) {
        let commands = verify
            .as_array()
            .map_or(std::slice::from_ref(verify), |array| &array.elements);
        if commands
            .iter()
            .all(|command| command.as_string_lit().is_some())
        {
            story.verify = list(&["verify"]);
        } else {
            let message = format!(
                "the \"verify\" of {} must be a command or a list of commands",
                story.key()
            );
            doubts.push(Problem::error(lines.at(verify.start()), message));
        }
    }
    let mut unmark = property(object, &FLAGS).map(|flag| read_flag(flag, &mut story));
    if !story.passes {
        story.skipped = skipped(object);
    } else if field(object, &["teststrategy", "subtasks"]).is_some() {
        task_master::reopen_as_pending(&mut unmark);
    }
    let status = text(&["status"]).filter(|status| story.passes && !is_done(status));
    doubts.extend(status.map(|status| {
        Problem::warning(
            story.line,
            format!(
                "{} is marked as passed, but its status is \"{status}\"; it counts as passed",
                story.key()
            ),
        )
    }));
    let doubts = doubts
        .into_iter()
        .map(|doubt| doubt.about(&story))
        .collect();
    Found {
        story,
        unmark,
        loosely: field(object, &["dependson"]).is_none(),
        doubts,
    }
}

/// Records in the story what the flag says. Returns the edit that turns the flag off and keeps its
/// JSON type.
fn read_flag(flag: &ObjectProp, story: &mut Story) -> (std::ops::Range<usize>, String) {
    let name = flag.name.as_str();
    let is_status = name.eq_ignore_ascii_case("status");
    let (passes, off) = match &flag.value {
        Value::BooleanLit(flag) => (flag.value, "false"),
        Value::NumberLit(number) => (number.value == "1", "0"),
        Value::StringLit(word) => (
            is_done(&word.value),
            if is_status { "\"todo\"" } else { "\"false\"" },
        ),
        _ => (false, "false"),
    };
    story.passes = passes;
    story.mark = format!(
        "\"{name}\": {}",
        if is_status && off != "false" {
            "\"done\""
        } else {
            "true"
        }
    );
    (flag.value.start()..flag.value.end(), off.to_owned())
}
