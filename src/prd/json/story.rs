//! Reads one story from a JSON object.

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;

use crate::prd::json::fields::{FLAGS, field, is_named, property, skipped, text_of, texts};
use crate::prd::json::found::{Flag, Found};
use crate::prd::json::task_master;
use crate::prd::position::Lines;
use crate::prd::{Criterion, Problem, Story, is_done, rank};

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

pub fn is_story(object: &Object) -> bool {
    ID.iter()
        .chain(&TITLE)
        .chain(&DESCRIPTION)
        .any(|key| field(object, &[key]).and_then(text_of).is_some())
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
        exclusive: list(&["exclusive"]),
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
    if let Some(Value::BooleanLit(flag)) = field(object, &["exclusive"])
        && flag.value
    {
        let message = format!(
            "the \"exclusive\" of {} is ignored; it takes names, such as [\"database\"]",
            story.key()
        );
        doubts.push(Problem::warning(lines.at(flag.start()), message));
    }
    // A mark must replace `"passes": null`. The null would override a mark that stood before it.
    let null_flag = || object.properties.iter().rfind(|it| is_named(it, "passes"));
    let flag = property(object, &FLAGS).or_else(null_flag);
    let mut unmark = flag.map(|flag| read_flag(flag, &mut story));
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
        flag: Flag {
            unmark,
            inside: object.range.start + 1,
        },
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
