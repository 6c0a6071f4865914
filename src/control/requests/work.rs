//! Whether a request that an earlier loop left is for the same work as this loop's.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use crate::engine::stable::Spelling;
use crate::engine::{Link, Strategy, approvals, box_roster};
use crate::evidence::work_file;
use crate::loops::{Loops, StoredLoop};

/// Tells whether a link was made for the work of one loop.
pub struct SameWork<'a> {
    stored: &'a StoredLoop,
    /// The loop's digest in each spelling. The first is the spelling that is stored.
    digests: [String; 2],
    /// The stories or boxes that the loop covers.
    items: OnceCell<Vec<String>>,
    /// Whether each loop that left a link under release 0.1.0 had the same PRD or plan.
    earlier_loops: RefCell<HashMap<String, bool>>,
}

impl<'a> SameWork<'a> {
    pub fn of(stored: &'a StoredLoop) -> Self {
        Self {
            stored,
            digests: Spelling::ALL.map(|spelling| approvals::work_digest(&stored.state, spelling)),
            items: OnceCell::new(),
            earlier_loops: RefCell::default(),
        }
    }

    /// Makes a link this loop's.
    pub fn take_over(&self, link: Link) -> Link {
        let state = &self.stored.state;
        Link {
            loop_id: state.id.clone(),
            work: self.digests[0].clone(),
            work_file: Some(approvals::work_file(state)),
            ..link
        }
    }

    pub fn covers(&self, link: &Link) -> bool {
        if !self.digests.contains(&link.work) {
            return false;
        }
        let Some(file) = &link.work_file else {
            return self.was_the_work_of(&link.loop_id);
        };
        // The next PRD or plan often takes the path of the last, so the story or box must be there
        // too.
        *file == approvals::work_file(&self.stored.state)
            && link.item.as_ref().is_none_or(|item| self.has_item(item))
    }

    fn has_item(&self, item: &str) -> bool {
        let state = &self.stored.state;
        let items = self
            .items
            .get_or_init(|| match (self.stored.work_file(), state.strategy()) {
                (Some(path), Strategy::Prd) => {
                    let stories = work_file::stories(&path)
                        .map(|prd| prd.stories)
                        .unwrap_or_default()
                        .into_iter();
                    let is_covered = |key: &str| {
                        state
                            .story
                            .as_ref()
                            .is_none_or(|only| only.eq_ignore_ascii_case(key))
                    };
                    stories
                        .filter(|story| is_covered(story.key()))
                        .map(|story| story.heading())
                        .collect()
                }
                (Some(path), _) => work_file::plan(&path)
                    .unwrap_or_default()
                    .boxes
                    .iter()
                    .map(box_roster::label)
                    .collect(),
                (None, _) => Vec::new(),
            });
        // Agents add notes to the end of a box's text.
        let with_notes = |label: &str| {
            label
                .strip_prefix(item.trim_end_matches('…'))
                .is_some_and(|rest| rest.starts_with(' '))
        };
        items
            .iter()
            .any(|it| it == item || (state.strategy() == Strategy::Checklist && with_notes(it)))
    }

    /// A link of release 0.1.0 names no file, but its loop's state does. Where that state is gone,
    /// the link is taken to be for this work.
    fn was_the_work_of(&self, loop_id: &str) -> bool {
        let StoredLoop { project, state, .. } = self.stored;
        *self
            .earlier_loops
            .borrow_mut()
            .entry(loop_id.to_owned())
            .or_insert_with(|| {
                let current = Loops::of(project)
                    .loops
                    .into_iter()
                    .find(|stored| stored.state.id == loop_id);
                current
                    .or_else(|| StoredLoop::archived(project, loop_id))
                    .is_none_or(|StoredLoop { state: earlier, .. }| {
                        let is_other_story = earlier
                            .story
                            .as_ref()
                            .zip(state.story.as_ref())
                            .is_some_and(|(a, b)| a != b);
                        approvals::work_file(&earlier) == approvals::work_file(state)
                            && !is_other_story
                    })
            })
    }
}
