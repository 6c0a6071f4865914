//! prd.json, in the shapes that people and other tools give it.

pub mod fields;
pub mod found;
mod story;
mod task_master;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

use self::fields::{FLAGS, STORIES, WORK, children, field, text_of};
use self::found::{Flag, Found};
use crate::prd::position::Lines;
use crate::prd::{LONGEST_ID, MOST_ALIKE, MOST_STORIES, Prd, Problem, Story, bounds, fence};

const DEEPEST: usize = 128;

const GROUPS: [&str; 5] = ["phases", "epics", "milestones", "sprints", "sections"];

/// Comments and trailing commas are fine. A missing comma is more likely a damaged edit.
fn options() -> ParseOptions {
    ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        ..ParseOptions::default()
    }
}

pub fn read(text: &str) -> Result<Prd, Problem> {
    parse(text).map(|(prd, _)| prd)
}

/// The document as plain JSON.
pub fn value(text: &str) -> Option<serde_json::Value> {
    bounds::ensure_few_marks(text).ok()?;
    let text = fence::removed(text, &fence::JSON);
    jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &options())
        .ok()?
        .value
        .map(Into::into)
}

/// The edits that mark these stories as not passed, in the order of the text.
pub fn reopen(text: &str, keys: &[&str]) -> Result<Vec<(Range<usize>, String)>, Problem> {
    let ((prd, unmarks), keys): (_, HashSet<_>) = (parse(text)?, keys.iter().collect());
    let chosen = prd
        .stories
        .iter()
        .zip(unmarks)
        .filter(|(story, _)| story.passes && keys.contains(&story.key()));
    let mut edits: Vec<_> = chosen.filter_map(|(_, flag)| flag.unmark).collect();
    edits.sort_by_key(|(range, _)| range.start);
    Ok(edits)
}

/// The edits that mark the stories which have passed in another version of the PRD, in the order of
/// the text.
pub fn mark(text: &str, other: &[Story]) -> Result<Vec<(Range<usize>, String)>, Problem> {
    let (prd, flags) = parse(text)?;
    let passed: HashSet<_> = other
        .iter()
        .filter(|it| it.passes)
        .map(|it| (it.key(), &it.title))
        .collect();
    let edit = |(story, flag): (&Story, Flag)| {
        if story.passes || !passed.contains(&(story.key(), &story.title)) {
            return None;
        }
        Some(match flag.unmark {
            Some((range, _)) => (range, story.mark.rsplit(": ").next()?.to_owned()),
            None => (flag.inside..flag.inside, format!("{}, ", story.mark)),
        })
    };
    let mut edits: Vec<_> = prd.stories.iter().zip(flags).filter_map(edit).collect();
    edits.sort_by_key(|(range, _)| range.start);
    Ok(edits)
}

fn parse(text: &str) -> Result<(Prd, Vec<Flag>), Problem> {
    bounds::ensure_few_marks(text)?;
    let text = &*fence::removed(text, &fence::JSON);
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options()).map_err(
        |error| {
            let message = format!("invalid JSON: {}", error.kind());
            Problem {
                column: Some(error.column_display()),
                ..Problem::error(error.line_display(), message)
            }
        },
    )?;
    let root = parsed
        .value
        .ok_or_else(|| Problem::error(1, "the file is empty"))?;
    let mut search = Search {
        lines: Lines::of(text),
        found: Vec::new(),
        doubts: Vec::new(),
    };
    search.check_depth(&root, 1)?;
    let tags = root.as_object().and_then(task_master::Tags::of);
    match (&root, &tags) {
        (_, Some(tags)) => search.list(tags.tasks, Entries::Stories)?,
        (Value::Object(object), None) => search.within(object, true)?,
        (other, None) => search.list(other, Entries::Either)?,
    }
    let head = |keys: &[&str]| {
        root.as_object()
            .and_then(|object| text_of(field(object, keys)?))
    };
    let Search {
        mut found,
        mut doubts,
        lines,
    } = search;
    if let Some(tags) = &tags {
        for task in &mut found {
            tags.adopt(task);
        }
    }
    name_apart(&mut found);
    doubts.extend(resolve_dependencies(&mut found));
    doubts.extend(
        found
            .iter_mut()
            .flat_map(|it| std::mem::take(&mut it.doubts)),
    );
    let (stories, unmarks) = found.into_iter().map(|it| (it.story, it.flag)).unzip();
    let mut prd = Prd {
        project: head(&["project", "projectname", "name", "title", "feature"]).unwrap_or_default(),
        branch: head(&["branchname", "branch"]).filter(|branch| !branch.is_empty()),
        description: head(&["description", "projectdescription", "taskdescription"])
            .unwrap_or_default(),
        context: root
            .as_object()
            .map(|object| fields::texts(field(object, &["context"])))
            .unwrap_or_default()
            .into_iter()
            .map(|(text, _)| text)
            .collect::<Vec<_>>()
            .join("\n"),
        source: head(&["source"]).filter(|source| !source.is_empty()),
        stories,
        doubts,
        other_tags: tags
            .iter()
            .flat_map(|tags| &tags.others)
            .map(|tag| tag.name.as_str().to_owned())
            .collect(),
    };
    if let Some((tags, choice)) = tags.zip(prd.tag_choice()) {
        prd.doubts.push(Problem::warning(
            lines.at(tags.others[0].range.start),
            choice,
        ));
    }
    Ok((
        prd.sized("it has no stories; they go in a list called \"userStories\"")?,
        unmarks,
    ))
}

struct Search {
    lines: Lines,
    found: Vec<Found>,
    doubts: Vec<Problem>,
}

fn holds_objects(value: &Value) -> bool {
    children(value)
        .iter()
        .any(|(key, child)| child.as_object().is_some() || (key.is_some() && holds_objects(child)))
}

/// The field of an object that holds its stories.
fn container<'a, 'b>(object: &'a Object<'b>) -> Option<(&'static str, &'a Value<'b>)> {
    let keys = STORIES.iter().chain(&WORK).chain(&GROUPS);
    keys.filter_map(|key| Some((*key, field(object, &[key])?)))
        .find(|(key, value)| {
            // A list of phases may only describe the phases, and hold no stories.
            let is_grouping = || {
                children(value)
                    .iter()
                    .any(|(_, it)| it.as_object().is_some_and(|it| container(it).is_some()))
            };
            holds_objects(value) && (!GROUPS.contains(key) || is_grouping())
        })
}

/// Whether anything under `value` has one of these fields.
fn has_any(value: &Value, keys: &[&str]) -> bool {
    let has = |child: &Value| {
        child
            .as_object()
            .is_some_and(|it| field(it, keys).is_some())
    };
    children(value)
        .iter()
        .any(|(_, child)| has(child) || has_any(child, keys))
}

/// Whether the property is a list such as "backlog" whose entries have a status or a flag.
fn is_flagged_work(property: &ObjectProp) -> bool {
    let is_work = STORIES
        .iter()
        .chain(&WORK)
        .any(|key| fields::is_named(property, key));
    is_work && has_any(&property.value, &FLAGS)
}

/// What a list's key says about the list's entries.
#[derive(Clone, Copy)]
enum Entries {
    Stories,
    Groups,
    Either,
}

impl Entries {
    fn under(key: &str) -> Self {
        match key {
            _ if STORIES.contains(&key) => Self::Stories,
            _ if GROUPS.contains(&key) => Self::Groups,
            _ => Self::Either,
        }
    }

    /// Whether an entry is a group of stories, possibly still empty, and not a story itself.
    fn is_group(self, entry: &Object) -> bool {
        let awaits = |keys: &[&str]| {
            field(entry, keys)
                .is_some_and(|it| it.as_array().is_some_and(|it| it.elements.is_empty()))
        };
        let passes = field(entry, &["passes"]).is_some();
        match (self, container(entry)) {
            (Self::Stories, _) => false,
            (Self::Groups, None) => awaits(&STORIES) || awaits(&WORK),
            (Self::Either, None) => awaits(&STORIES) && !passes,
            (Self::Groups, Some((_, inner))) => !passes || has_any(inner, &FLAGS),
            // An entry with a flag of its own is a story, even if the entry lists its parts.
            (Self::Either, Some((key, inner))) => {
                !passes
                    && (STORIES.contains(&key)
                        || has_any(inner, &FLAGS)
                        || field(entry, &FLAGS).is_none())
            }
        }
    }
}

impl Search {
    fn check_depth(&self, value: &Value, depth: usize) -> Result<(), Problem> {
        if depth > DEEPEST {
            return Err(Problem::error(
                self.lines.at(value.start()),
                "it is nested deeper than 128",
            ));
        }
        children(value)
            .iter()
            .try_for_each(|(_, child)| self.check_depth(child, depth + 1))
    }

    /// Takes the stories of the document, or of a group in it.
    fn within(&mut self, object: &Object, is_root: bool) -> Result<(), Problem> {
        let known = container(object);
        if let Some((key, value)) = known {
            self.list(value, Entries::under(key))?;
        }
        if !is_root {
            return Ok(());
        }
        // An empty list of stories says that there are none.
        let may_be_anywhere = known.is_none() && field(object, &STORIES).is_none();
        let others = object
            .properties
            .iter()
            .filter(|it| known.is_none_or(|(_, value)| !std::ptr::eq(value, &raw const it.value)));
        for other in others {
            let is_wrapper = other
                .value
                .as_object()
                .is_some_and(|inner| container(inner).is_some());
            let has_passes = has_any(&other.value, &["passes"]);
            if may_be_anywhere && (is_wrapper || has_passes) {
                match &other.value {
                    Value::Object(inner) if is_wrapper => self.within(inner, true)?,
                    value => self.list(value, Entries::Either)?,
                }
            } else if has_passes || is_flagged_work(other) {
                let name = other.name.as_str();
                let message = format!(
                    "\"{name}\" has entries that can pass, which were not taken as stories"
                );
                self.doubts
                    .push(Problem::warning(self.lines.at(other.range.start), message));
            }
        }
        Ok(())
    }

    /// Takes the stories of a phase or an epic. If the group is skipped, its open stories are
    /// skipped too.
    fn group(&mut self, group: &Object) -> Result<(), Problem> {
        let first = self.found.len();
        self.within(group, false)?;
        if let Some(status) = fields::skipped(group) {
            for found in self.found[first..]
                .iter_mut()
                .filter(|found| found.story.is_open())
            {
                found.story.skipped = Some(status.clone());
            }
        }
        Ok(())
    }

    /// Takes a list or a map of stories, or of groups of them.
    fn list(&mut self, value: &Value, entries: Entries) -> Result<(), Problem> {
        for (key, child) in children(value) {
            let line = self.lines.at(child.start());
            match child {
                // There are already enough stories to refuse the file.
                _ if self.found.len() > MOST_STORIES => break,
                Value::Object(object) if entries.is_group(object) => self.group(object)?,
                Value::Object(object) if story::is_story(object) => {
                    self.found.push(story::read(object, key, &self.lines));
                }
                _ if key.is_some() && holds_objects(child) => self.list(child, entries)?,
                // A map may have a name or a description beside its stories.
                _ if key.is_some() && child.as_object().is_none() => {}
                _ => {
                    return Err(Problem::error(
                        line,
                        "this is no story: one is an object with an id, a title or a description",
                    ));
                }
            }
        }
        Ok(())
    }
}

/// Numbers repeated titles. A story without an id is known by its title, so such titles must
/// differ.
fn name_apart(found: &mut [Found]) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for story in found
        .iter_mut()
        .map(|it| &mut it.story)
        .filter(|story| story.id.is_empty())
    {
        let count = counts
            .entry(story.title.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if *count > 1 {
            story.title = format!("{} ({count})", story.title);
        }
    }
}

/// Turns each dependency into a story's key. A dependency can be an id in any case, a title, or the
/// number that an id ends in.
fn resolve_dependencies(found: &mut [Found]) -> Vec<Problem> {
    let number = |id: &str| {
        id.rsplit(|c: char| !c.is_ascii_digit())
            .next()?
            .parse::<u64>()
            .ok()
            .map(|it| it.to_string())
    };
    let mut names: [HashMap<String, Option<String>>; 3] = Default::default();
    for Found { story, .. } in found.iter() {
        let mut ways = vec![Some(story.key().to_lowercase())];
        if story.id.len() <= LONGEST_ID {
            ways.extend([Some(story.title.to_lowercase()), number(&story.id)]);
        }
        for (names, name) in names
            .iter_mut()
            .zip(ways)
            .filter_map(|(names, name)| Some((names, name?)))
        {
            let key = story.key();
            names
                .entry(name)
                .and_modify(|one| drop(one.take_if(|it| it != key)))
                .or_insert_with(|| Some(key.to_owned()));
        }
    }
    let mut doubts = Vec::new();
    for Found { story, loosely, .. } in found {
        let earlier = doubts.len();
        for given in std::mem::take(&mut story.depends_on) {
            match names
                .iter()
                .find_map(|names| names.get(&given.to_lowercase())?.clone())
            {
                Some(key) => story.depends_on.push(key),
                // Under other names than dependsOn, people also list packages and services.
                None if *loosely && doubts.len() - earlier == MOST_ALIKE => {}
                None if *loosely => doubts.push(ignored(story, &given)),
                None => story.depends_on.push(given),
            }
        }
    }
    doubts
}

fn ignored(story: &Story, given: &str) -> Problem {
    Problem::warning(
        story.line,
        format!(
            "{} depends on {given}, which is missing, so that is ignored",
            story.key()
        ),
    )
    .about(story)
}

#[cfg(test)]
mod tests;
