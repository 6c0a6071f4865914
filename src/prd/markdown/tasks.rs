//! spec-kit's tasks.md. Its `T001` tasks are the stories, and its user stories only say what the
//! tasks are for.

use std::collections::{HashMap, HashSet};

use crate::prd::markdown::depends::Known;
use crate::prd::markdown::find::nesting::{ancestors, outermost};
use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::marker::{Class, Marker};
use crate::prd::markdown::outline::Node;
use crate::prd::markdown::vocabulary::Field;
use crate::prd::markdown::{emphasis, feature, marker, story};
use crate::prd::{MOST_STORIES, Prd, Problem, Story, is_task_id, skip};

/// A phase's heading and opening lines are repeated in each of its tasks, so only this many lines
/// are kept.
const MOST_CONTEXT_LINES: usize = 12;
const LONGEST_CONTEXT: usize = 800;

/// Returns `None` unless the document is a list of tasks. `stories` are the lines at which `find`
/// saw stories start.
pub fn read(nodes: &[Node], stories: &[usize], front_matter: &str) -> Option<Prd> {
    let numbered = outermost(nodes, |_, node| is_task(node));
    if numbered.is_empty()
        || (!is_titled_tasks(nodes) && has_stories_of_its_own(nodes, stories, &numbered))
    {
        return None;
    }
    let all = outermost(nodes, |at, node| {
        is_task(node) || is_other_work(nodes, at, &numbered)
    });
    let first = *all.first()?;
    let mut starts = without_repeats(nodes, &all);
    starts.truncate(MOST_STORIES + 1);
    let known = Known::new(
        starts
            .iter()
            .filter_map(|&at| Some(nodes[at].marker.as_ref()?.id.clone()))
            .collect(),
    );
    let ticked: HashSet<String> = all
        .iter()
        .filter(|&&at| nodes[at].line.ticked == Some(true))
        .map(|&at| id_of(&nodes[at]))
        .collect();
    let input = nodes[..first]
        .iter()
        .find(|node| node.line.text.starts_with("**Input"));
    let input = input.map(|node| shortened(&emphasis::plain(&node.line.text)));
    let mut prd = feature::read(&nodes[..first], nodes, front_matter);
    let name = prd
        .project
        .split_once("Tasks:")
        .map(|(_, name)| name.trim().to_owned());
    prd.project = name.unwrap_or(prd.project);
    let phases = phases(nodes, &starts);
    let mut earlier = HashSet::new();
    for &at in &starts {
        let node = &nodes[at];
        let story::Draft {
            mut story,
            mut depends,
            doubts,
        } = read_task(nodes, at);
        prd.doubts.extend(doubts);
        // A heading has no checkbox, so the task may be ticked in a summary list instead.
        story.passes |= node.level().is_some() && ticked.contains(&id_of(node));
        if story.passes {
            story.skipped = None;
        }
        depends.push_str(&dependencies_in(&story.title));
        // The tasks are listed in the order of the work. A mention of a later task must not create
        // a circle of dependencies.
        story.depends_on = known.named_in(&depends.replace("-T", " - T"), &story.id);
        story.depends_on.retain(|id| earlier.contains(id));
        earlier.insert(story.id.clone());
        let mut context: Vec<String> = headings_over(nodes, at)
            .map(|heading| phases[&heading].clone())
            .collect();
        context.reverse();
        let own = Some(story.description).filter(|text| !text.is_empty());
        let parts: Vec<String> = own
            .into_iter()
            .chain(context)
            .chain(input.clone())
            .collect();
        prd.stories.push(Story {
            description: parts.join("\n\n"),
            priority: None,
            ..story
        });
    }
    prd.doubts.extend(unnumbered(nodes, &starts, &all));
    Some(prd)
}

/// Whether the line is a heading or a checkbox with a task's id. A bare item only mentions a task,
/// as in a list of dependencies.
fn is_task(node: &Node) -> bool {
    let line = &node.line;
    let has_box = line.ticked.is_some() || line.has_dash_box || line.text.starts_with(['✅', '~']);
    node.marker
        .as_ref()
        .is_some_and(|marker| is_task_id(&marker.id))
        && (node.level().is_some() || (has_box && !line.in_table))
}

/// Whether the line is a task that is numbered in another way, such as "T7" or "Task 7". A group of
/// the `numbered` tasks does not count.
fn is_other_work(nodes: &[Node], at: usize, numbered: &[usize]) -> bool {
    let node = &nodes[at];
    let next = numbered.get(numbered.partition_point(|&task| task < at));
    node.marker
        .as_ref()
        .is_some_and(|it| matches!(it.family.as_str(), "t" | "task") && !it.id.contains("-T"))
        && (node.level().is_some() || node.line.ticked.is_some())
        && next.is_none_or(|&task| task >= node.end)
}

fn id_of(node: &Node) -> String {
    node.marker
        .as_ref()
        .map(|marker| marker::normal(&marker.id))
        .unwrap_or_default()
}

fn is_titled_tasks(nodes: &[Node]) -> bool {
    nodes
        .iter()
        .find(|node| node.level().is_some())
        .is_some_and(|title| title.line.text.contains("Tasks:"))
}

/// The headings that enclose a line, innermost first, except the document's title.
fn headings_over(nodes: &[Node], at: usize) -> impl Iterator<Item = usize> {
    ancestors(nodes, at).filter(|&above| nodes[above].level().is_some_and(|level| level > 1))
}

/// Whether this is a PRD that also lists tasks: most of its stories are told in full, and do not
/// merely open a phase of tagged tasks.
fn has_stories_of_its_own(nodes: &[Node], stories: &[usize], tasks: &[usize]) -> bool {
    let is_tagged =
        |marker: &Marker| marker.title.starts_with("[P]") || marker.title.starts_with("[US");
    let tagged = tasks
        .iter()
        .filter(|&&at| nodes[at].marker.as_ref().is_some_and(is_tagged));
    let phases: HashSet<usize> = tagged.flat_map(|&at| headings_over(nodes, at)).collect();
    let is_told = |&&at: &&usize| {
        let story = &nodes[at];
        let has_boxes = nodes[at + 1..story.end]
            .iter()
            .any(|node| node.line.ticked.is_some() && !is_task(node));
        let opens_a_phase =
            phases.contains(&at) || headings_over(nodes, at).any(|above| phases.contains(&above));
        (story.holds.criteria + story.holds.sentences > 0 || story.is_sentence || has_boxes)
            && !is_task(story)
            && !opens_a_phase
    };
    stories.iter().filter(is_told).count() * 2 > stories.len()
}

/// Drops the tasks that a summary repeats. Two different tasks with the same id both stay, so that
/// the lint can report them.
fn without_repeats(nodes: &[Node], tasks: &[usize]) -> Vec<usize> {
    let headed: HashSet<String> = tasks
        .iter()
        .map(|&at| &nodes[at])
        .filter(|node| node.level().is_some())
        .map(id_of)
        .collect();
    let mut titles: HashMap<String, String> = HashMap::new();
    let mut is_new = |&at: &usize| {
        let (node, id) = (&nodes[at], id_of(&nodes[at]));
        if node.level().is_none() && headed.contains(&id) {
            return false;
        }
        let title = split_tags(node.marker.as_ref().map_or("", |marker| &marker.title)).1;
        if let Some(first) = titles.get(&id) {
            return !first.starts_with(&title);
        }
        titles.insert(id, title);
        true
    };
    tasks.iter().copied().filter(&mut is_new).collect()
}

/// Reads one task, without the text of its phase.
fn read_task(nodes: &[Node], at: usize) -> story::Draft {
    let node = &nodes[at];
    let mut draft = story::read(&nodes[at..node.end]);
    let story = &mut draft.story;
    let (tags, title) = split_tags(&story.title);
    story.title = title;
    story.passes |=
        tags.iter().any(|tag| tag.eq_ignore_ascii_case("x")) || node.line.text.starts_with('✅');
    let is_deferred = node.section == Some(Field::Excluded);
    let status = tags
        .iter()
        .find_map(|tag| skip::status(tag))
        .or(story.skipped.take());
    story.skipped = match status {
        None if node.line.has_dash_box => Some("skipped".to_owned()),
        None if is_deferred => Some("deferred".to_owned()),
        status => status,
    };
    let served: Vec<String> = tags.into_iter().filter(|tag| is_story_tag(tag)).collect();
    if !served.is_empty() {
        let text = format!("{}\n\nUser story: {}", story.description, served.join(", "));
        text.trim_start().clone_into(&mut story.description);
    }
    draft
}

fn is_story_tag(tag: &str) -> bool {
    marker::read(tag).is_some_and(|marker| marker.class == Class::Story)
}

/// Takes `[P]`, `[US1]`, `[X]` and a status off the front of a title. Other tags stay in the title.
fn split_tags(written: &str) -> (Vec<String>, String) {
    let (mut tags, mut title, mut rest) = (Vec::new(), String::new(), written);
    while let Some((tag, after)) = rest
        .strip_prefix('[')
        .and_then(|inside| inside.split_once(']'))
        && !after.starts_with('(')
    {
        if ["P", "X", "x"].contains(&tag) || is_story_tag(tag) || skip::status(tag).is_some() {
            tags.push(tag.to_owned());
        } else {
            title.extend(["[", tag, "] "]);
        }
        rest = after.trim_start_matches([' ', ':']);
    }
    (tags, (title + rest).trim_end().to_owned())
}

/// The ids in a remark such as "(depends on T012, T013)".
fn dependencies_in(title: &str) -> String {
    let lowered = title.to_ascii_lowercase();
    let start = ["depends on", "depends:", "deps:"]
        .iter()
        .find_map(|lead| Some(lowered.find(lead)? + lead.len()));
    start
        .and_then(|start| title[start..].split(')').next())
        .unwrap_or_default()
        .to_owned()
}

/// For each heading above a task, the text of the heading and of the lines that open its section.
fn phases(nodes: &[Node], tasks: &[usize]) -> HashMap<usize, String> {
    let headings: HashSet<usize> = tasks
        .iter()
        .flat_map(|&at| headings_over(nodes, at))
        .collect();
    let describe = |&heading: &usize| {
        let opening = (heading + 1..nodes[heading].end).take(MOST_CONTEXT_LINES);
        let opening = opening.take_while(|at| !headings.contains(at) && !is_task(&nodes[*at]));
        let mut text = format!("Part of: {}", emphasis::plain(&nodes[heading].line.text));
        for line in opening
            .map(|at| &nodes[at].line)
            .filter(|line| !matches!(line.kind, Kind::Code | Kind::Rule))
        {
            let bullet = if line.kind == Kind::Item { "- " } else { "" };
            text.extend(["\n", bullet, &emphasis::plain(&line.text)]);
        }
        (heading, shortened(&text))
    };
    headings.iter().map(describe).collect()
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_CONTEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Warns of each open box that stands among the tasks and has no task's id.
fn unnumbered(nodes: &[Node], starts: &[usize], all: &[usize]) -> Vec<Problem> {
    let lists: HashSet<_> = starts
        .iter()
        .map(|&at| (nodes[at].parent, nodes[at].line.kind))
        .collect();
    let is_left_out = |node: &&Node| {
        node.line.ticked == Some(false) && lists.contains(&(node.parent, node.line.kind))
    };
    let others = (0..nodes.len())
        .filter(|at| all.binary_search(at).is_err())
        .map(|at| &nodes[at]);
    let message =
        "this box stands among the tasks but has no id such as T001, so it was not made a story";
    others
        .filter(is_left_out)
        .map(|node| Problem::warning(node.line.number, message))
        .collect()
}
