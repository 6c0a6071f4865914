//! Which lines start a story. The surest sign that a document has decides, so that its requirements, phases
//! and checklists are not taken for stories as well.

use std::collections::{HashMap, HashSet};

use super::label::{self, Field};
use super::lines::Kind;
use super::marker::{self, Class, Marker};
use super::outline::Node;
use crate::prd::Problem;

pub fn starts(nodes: &[Node]) -> Vec<usize> {
    let signs = [by_id, by_section, by_criteria, by_sentence, by_work_id];
    signs.iter().map(|sign| sign(nodes)).find(|starts| !starts.is_empty()).unwrap_or_default()
}

fn ancestors(nodes: &[Node], at: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(nodes[at].parent, |&parent| nodes[parent].parent)
}

/// The lines that `fit`, but for those that stand under another that does.
fn outermost(nodes: &[Node], fits: impl Fn(usize, &Node) -> bool) -> Vec<usize> {
    let mut covered = 0;
    let mut is_start = |&at: &usize| {
        let starts = at >= covered && fits(at, &nodes[at]);
        covered = if starts { nodes[at].end } else { covered };
        starts
    };
    (0..nodes.len()).filter(&mut is_start).collect()
}

/// A line that could be a story's title.
fn is_title(node: &Node) -> bool {
    (node.level().is_some() || node.is_caption() || node.line.kind == Kind::Item)
        && node.field().is_none()
        && node.class() != Some(Class::Other)
}

/// The story id that a line gives, if it does more than mention it.
fn story_id(node: &Node) -> Option<&Marker> {
    node.marker.as_ref().filter(|marker| {
        let is_field = node.field() == Some(Field::Id);
        let stands_out = marker.is_set_apart
            || node.level().is_some()
            || (node.line.kind == Kind::Item && marker.id.contains('-'));
        (marker.class == Class::Story && stands_out) || (is_field && node.section == Some(Field::Stories))
    })
}

fn weight(node: &Node) -> (bool, bool, u8) {
    let form = match node.line.kind {
        Kind::Heading(_) => 3,
        _ if node.line.in_table => 0,
        Kind::Item => 1,
        _ => 2,
    };
    (node.section != Some(Field::Criteria), node.holds.criteria > 0 || node.field() == Some(Field::Id), form)
}

/// Lines with an id such as US-001. A table of contents or a status list repeats them, and adds none.
fn by_id(nodes: &[Node]) -> Vec<usize> {
    let mut candidates: Vec<(usize, String)> = Vec::new();
    for (at, node) in nodes.iter().enumerate() {
        let Some(marker) = story_id(node).filter(|_| node.section != Some(Field::Depends)) else { continue };
        let owner = ancestors(nodes, at).find(|&above| story_id(&nodes[above]).is_some());
        // What stands under a story is part of it, unless it is fuller than that.
        if owner.is_some_and(|owner| {
            node.level().is_none() && (node.holds.criteria == 0 || nodes[owner].holds.criteria == 1)
        }) {
            continue;
        }
        let titled = node.parent.filter(|&above| {
            node.field() == Some(Field::Id) && is_title(&nodes[above]) && nodes[above].holds.ids == 1
        });
        let titled = titled.filter(|&above| {
            nodes[above].parent.is_some()
                || nodes[above].level() != Some(1)
                || nodes[above].holds.criteria == 1
        });
        candidates.push((titled.unwrap_or(at), marker::normal(&marker.id)));
    }
    let mut best: HashMap<&str, usize> = HashMap::new();
    for (at, id) in &candidates {
        best.entry(id)
            .and_modify(|old| {
                if weight(&nodes[*at]) > weight(&nodes[*old]) {
                    *old = *at;
                }
            })
            .or_insert(*at);
    }
    let fullest = candidates.iter().map(|(at, _)| weight(&nodes[*at]).2).max();
    let is_story = |(at, id): &&(usize, String)| {
        let (node, first) = (&nodes[*at], &nodes[best[id.as_str()]]);
        let (_, is_full, form) = weight(node);
        let is_rival = weight(node) == weight(first)
            && (is_full || node.parent == first.parent || (form == 3 && node.section == first.section));
        let is_placed =
            node.section == Some(Field::Stories) || (Some(form) == fullest && node.section.is_none());
        (std::ptr::eq(node, first) || is_rival) && (is_full || form == 3 || is_placed)
    };
    let mut starts: Vec<usize> = candidates.iter().filter(is_story).map(|(at, _)| *at).collect();
    starts.sort_unstable();
    starts.dedup();
    with_their_like(nodes, without_groups(nodes, &starts))
}

/// A story that only holds further stories is their group.
fn without_groups(nodes: &[Node], starts: &[usize]) -> Vec<usize> {
    let is_group = |index: usize| {
        let own = starts
            .get(index + 1)
            .filter(|&&next| next < nodes[starts[index]].end)
            .map(|&next| &nodes[starts[index]..next]);
        own.is_some_and(|own| !own.iter().any(|node| node.field() == Some(Field::Criteria)))
    };
    (0..starts.len()).filter(|&index| !is_group(index)).map(|index| starts[index]).collect()
}

/// Adds the headings that stand among the stories and have criteria like them, whatever they are called.
fn with_their_like(nodes: &[Node], mut starts: Vec<usize>) -> Vec<usize> {
    let places: HashSet<_> = starts.iter().map(|&at| (nodes[at].parent, nodes[at].line.kind)).collect();
    let families: HashSet<_> =
        starts.iter().filter_map(|&at| Some(&nodes[at].marker.as_ref()?.family)).collect();
    let has_start = |from: usize, to: usize| {
        starts.get(starts.partition_point(|&at| at < from)).is_some_and(|&at| at < to)
    };
    let like = outermost(nodes, |at, node| {
        let is_beside = places.contains(&(node.parent, node.line.kind)) && node.parent.is_some();
        let is_kin = node.marker.as_ref().is_some_and(|it| families.contains(&it.family));
        let is_inside = ancestors(nodes, at).any(|above| starts.binary_search(&above).is_ok());
        let is_among = (is_beside && (node.section == Some(Field::Stories) || node.marker.is_some()))
            || (node.section == Some(Field::Stories) && node.level().is_some());
        !starts.is_empty()
            && is_title(node)
            && node.holds.criteria == 1
            && is_among
            && !is_kin
            && !is_inside
            && !has_start(at, node.end)
    });
    starts.extend(like);
    starts.sort_unstable();
    starts
}

/// What stands under a heading such as "User Stories".
fn by_section(nodes: &[Node]) -> Vec<usize> {
    let section_of = |at| ancestors(nodes, at).find(|&above| nodes[above].field() == Some(Field::Stories));
    // A list with a sentence in it is a list of stories.
    let lists: HashSet<_> =
        nodes.iter().filter(|it| it.is_sentence && it.line.kind == Kind::Item).map(|it| it.parent).collect();
    let mut starts = outermost(nodes, |at, node| {
        let Some(section) = section_of(at).filter(|_| node.section == Some(Field::Stories)) else {
            return false;
        };
        let (held, is_item) = (node.holds, node.line.kind == Kind::Item);
        let is_single = held.sentences + usize::from(node.is_sentence) <= 1 && held.criteria <= 1;
        let is_labelled = ancestors(nodes, at)
            .take_while(|&above| above != section)
            .any(|above| nodes[above].field().is_some());
        let is_listed = is_item
            && !label::is_clause(&node.line.text)
            && (nodes[section].holds.sentences + nodes[section].holds.criteria == 0
                || (lists.contains(&node.parent)
                    && nodes[at].line.depth == 1
                    && nodes[section].holds.criteria == 0));
        let has_id = node.marker.is_some()
            && (!is_item
                || node.marker.as_ref().is_some_and(|it| {
                    it.is_set_apart && it.class != Class::Number && it.id.contains(['-', '.'])
                }));
        !is_labelled
            && (node.is_sentence
                || (is_title(node)
                    && is_single
                    && (held.sentences + held.criteria > 0 || has_id || is_listed)))
    });
    // The bullets under a sentence that is a paragraph are its own.
    let mut after_paragraph = None;
    starts.retain(|&at| {
        let node = &nodes[at];
        let is_its_bullet =
            node.line.kind == Kind::Item && !node.is_sentence && after_paragraph == Some(node.parent);
        after_paragraph = if node.end == at + 1 && node.line.kind != Kind::Item {
            Some(node.parent)
        } else {
            after_paragraph
        };
        !is_its_bullet
    });
    starts
}

/// A series of headings, such as Kiro's requirements, that each have criteria or a sentence of their own.
fn by_criteria(nodes: &[Node]) -> Vec<usize> {
    let is_full = |node: &Node| {
        node.holds.criteria == 1
            || (node.holds.criteria == 0 && node.holds.sentences == 1 && node.marker.is_some())
    };
    let is_eligible = |node: &Node| is_title(node) && node.section.is_none();
    let named = |node: &Node| {
        node.marker
            .as_ref()
            .filter(|it| is_eligible(node) && it.class != Class::Number)
            .map(|it| (it.family.clone(), node.line.kind))
    };
    let mut series: HashMap<_, (usize, usize)> = HashMap::new();
    for (node, key) in nodes.iter().filter_map(|node| Some((node, named(node)?))) {
        let (full, all) = series.entry(key).or_default();
        (*full, *all) = (*full + usize::from(is_full(node)), *all + 1);
    }
    let in_series = |node: &Node| {
        named(node).is_some_and(|key| {
            series[&key].0 * 2 >= series[&key].1 && (series[&key].0 > 1 || node.class() == Some(Class::Work))
        })
    };
    let starts = outermost(nodes, |_, node| in_series(node));
    if !starts.is_empty() {
        return with_their_like(nodes, starts);
    }
    // One heading with criteria is more likely the whole feature's, unless a sentence goes with it.
    let starts = outermost(nodes, |_, node| {
        is_eligible(node) && node.holds.criteria == 1 && node.holds.sentences <= 1
    });
    if starts.len() > 1 || starts.iter().any(|&at| nodes[at].holds.sentences == 1) {
        starts
    } else {
        Vec::new()
    }
}

fn by_sentence(nodes: &[Node]) -> Vec<usize> {
    outermost(nodes, |_, node| node.is_sentence && node.section.is_none())
}

/// "Task 1" headings, or a checklist of "T001" items.
fn by_work_id(nodes: &[Node]) -> Vec<usize> {
    outermost(nodes, |_, node| {
        node.class() == Some(Class::Work)
            && node.section.is_none()
            && (node.level().is_some() || node.line.ticked.is_some())
    })
}

/// What looks like a story, or a part of one, but is in none of those that were read.
pub fn strays(nodes: &[Node], is_read: &[bool], ids: &HashMap<String, String>) -> Vec<Problem> {
    let mut reported = HashSet::new();
    let mut describe = |node: &Node| {
        if let Some(marker) = story_id(node) {
            let id = marker::normal(&marker.id);
            let is_new = !ids.contains_key(&id) && node.holds.criteria < 2 && reported.insert(id);
            is_new.then(|| format!("{} is only mentioned here, so it was not made a story", marker.id))
        } else if node.field() == Some(Field::Criteria) && node.section != Some(Field::Criteria) {
            // A feature's success criteria are not meant for any one story, and once is enough for the others.
            let is_first =
                !node.line.text.to_lowercase().contains("success") && reported.insert(String::new());
            is_first.then(|| {
                "these criteria belong to no story, so the loop will not see them or others like them"
                    .to_owned()
            })
        } else {
            let is_listed = node.section == Some(Field::Stories) && node.line.ticked.is_some();
            (node.is_sentence || is_listed)
                .then(|| "this reads like a story, but was not made one".to_owned())
        }
    };
    let unread = nodes.iter().zip(is_read).filter(|(_, is_read)| !**is_read);
    unread.filter_map(|(node, _)| Some(Problem::warning(node.line.number, describe(node)?))).collect()
}
