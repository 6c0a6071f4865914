//! The rules for a loop's checkpoints, and for what a person changed while the loop rested.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::commits;
use crate::engine::state::branch::{BranchNotes, TreeAtRest};
use crate::engine::{Commits, Facts};
use crate::text::words;

/// The full name of one of a loop's refs, such as `refs/ralph/3f2a1c/start`.
pub fn loop_ref(loop_id: &str, name: &str) -> String {
    format!("refs/ralph/{loop_id}/{name}")
}

/// The same for one of a story's refs. A key that git would refuse, or that a shell would read as
/// more than a word, is replaced by its letters and a digest.
pub fn story_ref(loop_id: &str, key: &str, name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let folder = if (1..=40).contains(&key.len()) && key.chars().all(is_plain) {
        key.to_owned()
    } else {
        let parts: Vec<&str> = key
            .split(|c| !is_plain(c))
            .filter(|it| !it.is_empty())
            .collect();
        let letters: String = parts.join("-").chars().take(24).collect();
        format!("{letters}-{}", words::short_digest(key.as_bytes()))
    };
    loop_ref(loop_id, &format!("stories/{folder}/{name}"))
}

/// Notes what a step has done to the tree.
pub fn note_step(notes: &mut BranchNotes, facts: &Facts) {
    if let Some(kept) = &facts.kept {
        if !kept.commits.is_empty() {
            notes.piece = None;
        }
        let named = kept
            .left_out
            .iter()
            .map(|it| (it.name.clone(), Some(it.stamp.clone())));
        notes.kept_apart.extend(named);
    }
    if let Some(parked) = facts.parked.as_ref().filter(|it| it.failure.is_none()) {
        notes.piece = None;
        if notes.commits_stories {
            let left = parked.left_behind.iter();
            notes
                .kept_apart
                .extend(left.map(|(name, stamp)| (name.clone(), Some(stamp.clone()))));
        }
    }
}

/// Sentences about the step's commits, each after a space. `whose` names their stories, where other
/// news comes between.
pub fn describe_step(facts: &Facts, whose: &[&str]) -> String {
    let mut sentences = Vec::new();
    if let Some(name) = &facts.folded_into {
        sentences.push(format!(
            " What the agent itself did to the branch is folded into the work, and saved as {name}."
        ));
    }
    if let Some(kept) = &facts.kept {
        let ids: Vec<&str> = kept
            .commits
            .iter()
            .flatten()
            .map(|id| short_id(id))
            .collect();
        if !ids.is_empty() {
            let whose = if whose.is_empty() {
                String::new()
            } else {
                format!(" for {}", words::list(whose))
            };
            sentences.push(format!(" Committed {}{whose}.", words::list(&ids)));
        }
        sentences.push(commits::describe(&kept.left_out));
    }
    sentences.concat()
}

pub fn short_id(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// The work tree as Ralph finds it after a rest.
#[derive(Default)]
pub struct TreeAfterRest {
    /// The paths that have had changes since before the loop, and still have.
    pub still_theirs: BTreeSet<String>,
    /// The other paths that have uncommitted changes, each with its stamp.
    pub dirty: BTreeMap<String, String>,
    /// Those of the paths that may have changed since the rest began, by their dates.
    pub newer: BTreeSet<String>,
    /// Those of the newer paths that changed when no agent can have been at work.
    pub much_newer: BTreeSet<String>,
    /// The paths in the commits that were made during the rest. `None` where the branch stood
    /// still.
    pub committed: Option<Vec<String>>,
    /// A story was marked during the rest, so the changes may be that story's work.
    pub has_new_marks: bool,
}

/// Ends a rest. Whatever a person may have changed in it is never restored. Returns the paths that
/// are plainly a person's, and so stay out of the commits too.
pub fn end_rest(notes: &mut BranchNotes, terms: &Commits, found: &TreeAfterRest) -> Vec<String> {
    let Some(rest) = notes.rest.take() else {
        return Vec::new();
    };
    let mut theirs = Vec::new();
    for (name, stamp) in &found.dirty {
        let before = rest
            .tree
            .as_ref()
            .map(|TreeAtRest { dirty, .. }| dirty.get(name));
        let was_theirs = matches!(notes.kept_apart.get(name), Some(Some(_)));
        let is_theirs = match before {
            Some(Some(old)) if old == stamp => continue,
            None if !found.newer.contains(name) => continue,
            Some(None) => !found.has_new_marks,
            None if found.much_newer.contains(name) => !found.has_new_marks,
            // The file holds a story's work too, or may do.
            Some(Some(_)) | None => was_theirs,
        };
        notes
            .kept_apart
            .insert(name.clone(), is_theirs.then(|| stamp.clone()));
        if is_theirs {
            theirs.push(name.clone());
        }
    }
    if let Some(committed) = &found.committed {
        notes.turn_head = None;
        for name in committed {
            notes.kept_apart.entry(name.clone()).or_insert(None);
            if terms.untouchable.contains_key(name) && !found.still_theirs.contains(name) {
                notes.released.insert(name.clone());
            }
        }
    }
    theirs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::state::branch::Rest;

    #[test]
    fn any_key_gives_a_ref_of_its_own_that_is_one_plain_word() {
        let keys = [
            "US-001",
            "1.2",
            "1..2",
            "$(touch x) ~a.lock",
            "要件",
            "要求",
            "",
        ];
        let refs = keys.map(|key| story_ref("id", key, "end"));
        assert_eq!(refs[0], "refs/ralph/id/stories/US-001/end");
        assert_eq!(BTreeSet::from_iter(&refs).len(), keys.len());
        for name in refs {
            assert!(
                name.chars()
                    .all(|c| c.is_ascii_alphanumeric() || "/-".contains(c)),
                "{name}"
            );
        }
    }

    #[test]
    fn what_changed_in_a_rest_is_kept_apart() {
        let stamps = |pairs: &[(&str, &str)]| {
            pairs
                .iter()
                .map(|&(name, stamp)| (name.to_owned(), stamp.to_owned()))
                .collect()
        };
        let seen = TreeAtRest {
            head: None,
            dirty: stamps(&[("agents", "1"), ("both", "1")]),
        };
        let theirs = Some("2".to_owned());
        for (tree, has_new_marks, expected) in [
            (Some(seen.clone()), false, [("both", None), ("new", theirs)]),
            (Some(seen), true, [("both", None), ("new", None)]),
            (None, false, [("both", None), ("new", None)]),
        ] {
            let mut notes = BranchNotes {
                rest: Some(Rest {
                    tree,
                    ..Rest::default()
                }),
                ..BranchNotes::default()
            };
            let found = TreeAfterRest {
                dirty: stamps(&[("agents", "1"), ("both", "2"), ("new", "2")]),
                newer: ["both".into(), "new".into()].into(),
                has_new_marks,
                ..TreeAfterRest::default()
            };
            end_rest(&mut notes, &Commits::default(), &found);
            assert_eq!(
                notes.kept_apart,
                expected
                    .map(|(name, stamp)| (name.to_owned(), stamp))
                    .into()
            );
        }
    }
}
