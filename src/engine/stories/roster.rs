//! The stories that a loop must finish, with what the file now says about each.

use std::sync::Arc;

use fnv::{FnvHashMap, FnvHashSet};

use crate::engine::state::notes::StoryNotes;
use crate::prd::Story;

/// The contract's stories, and after them the stories that the file has gained since.
///
/// The contract's terms hold whatever the file says, so an agent cannot finish a story by editing
/// or deleting it. No check has been taken into account yet.
#[derive(Clone, Debug)]
pub struct Roster(pub Vec<Entry>);

/// One story, on the contract's terms.
#[derive(Clone, Debug)]
pub struct Entry {
    pub story: Arc<Story>,
    pub status: StoryStatus,
    pub is_deleted: bool,
    /// The file gives the story another check than the contract does.
    pub has_other_check: bool,
    /// The parts, such as "criteria", in which the file differs from the contract.
    pub edited: Vec<&'static str>,
    /// The file has come to call the story cancelled, which does not take it out of the loop.
    pub is_skipped_too_late: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StoryStatus {
    Open,
    /// The agent has marked the story, and Ralph has not checked it yet.
    Claimed,
    /// The story passed in this turn.
    Won,
    Passed,
    /// The story was cancelled or deferred when it came into the loop and still is, or a person has
    /// left it out.
    Skipped,
    /// The story was sent back in this turn.
    Refused(Refusal),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Refusal {
    /// For the user and the agent.
    pub why: String,
    /// What else the agent should hear, such as the check's output.
    pub advice: String,
    /// The check of the loop's own that the story's work has broken.
    pub broke: Option<String>,
}

impl Entry {
    /// An entry that the file says nothing special about.
    pub fn new(story: Story, status: StoryStatus) -> Self {
        Self {
            story: Arc::new(story),
            status,
            is_deleted: false,
            has_other_check: false,
            edited: Vec::new(),
            is_skipped_too_late: false,
        }
    }

    pub fn key(&self) -> &str {
        self.story.key()
    }

    /// Leaves the story out at a person's word.
    pub fn leave_out(&mut self) {
        Arc::make_mut(&mut self.story).skipped = Some("left out by a person".into());
        self.status = StoryStatus::Skipped;
        self.is_skipped_too_late = false;
    }

    pub fn passes(&self) -> bool {
        matches!(self.status, StoryStatus::Won | StoryStatus::Passed)
    }

    /// Whether the loop has nothing more to do for the story.
    pub fn is_settled(&self) -> bool {
        self.passes() || self.status == StoryStatus::Skipped
    }

    pub fn is_open(&self) -> bool {
        matches!(self.status, StoryStatus::Open | StoryStatus::Refused(..))
    }
}

/// A story as the file has it now.
#[derive(Clone, Debug, PartialEq)]
pub struct FileStory {
    /// This may be the contract's own story, where only the mark differs.
    pub story: Arc<Story>,
    pub is_marked: bool,
}

impl From<Story> for FileStory {
    fn from(story: Story) -> Self {
        Self {
            is_marked: story.passes,
            story: Arc::new(story),
        }
    }
}

impl Roster {
    pub fn new(notes: &StoryNotes, contract: &[Arc<Story>], file: &[FileStory]) -> Self {
        // A story that stands in the file twice is marked only if both are.
        let mut in_file: FnvHashMap<&str, (&Arc<Story>, bool)> = FnvHashMap::default();
        in_file.reserve(file.len());
        for FileStory { story, is_marked } in file {
            in_file.entry(story.key()).or_insert((story, true)).1 &= is_marked;
        }
        let mut known: FnvHashSet<&str> = contract.iter().map(|story| story.key()).collect();
        let joined = notes
            .joined
            .iter()
            .chain(file.iter().map(|found| &*found.story))
            .filter(|story| known.insert(story.key()));
        let joined = joined.map(|story| {
            Arc::new(Story {
                verify: Vec::new(),
                passes: false,
                ..story.clone()
            })
        });
        let entry = |story: Arc<Story>| {
            // Another story may have taken this story's id. That story's mark does not count here.
            let found = in_file
                .get(story.key())
                .filter(|(now, _)| now.title == story.title);
            entry(notes, story, found.copied())
        };
        Self(contract.iter().cloned().chain(joined).map(entry).collect())
    }
}

/// `found` is the file's version of the story, and whether the file marks it as passed.
fn entry(notes: &StoryNotes, mut story: Arc<Story>, found: Option<(&Arc<Story>, bool)>) -> Entry {
    let is_accepted = notes
        .accepted
        .get(story.key())
        .copied()
        .unwrap_or(story.passes);
    let different = found
        .map(|(now, _)| now)
        .filter(|now| !Arc::ptr_eq(now, &story));
    // Only the contract can skip a story. The file can only bring a skipped story back.
    let is_skipped_in_file = found.is_some_and(|(now, _)| now.skipped.is_some());
    let is_revived =
        (found.is_some() && !is_skipped_in_file) || notes.revived.contains(story.key());
    if is_revived && story.skipped.is_some() {
        Arc::make_mut(&mut story).skipped = None;
    }
    let status = match found {
        Some((_, true)) if is_accepted => StoryStatus::Passed,
        Some((_, true)) => StoryStatus::Claimed,
        _ if story.skipped.is_some() => StoryStatus::Skipped,
        _ => StoryStatus::Open,
    };
    if let Some(now) = different {
        let story = Arc::make_mut(&mut story);
        story.priority = now.priority;
        story.line = now.line;
        story.notes.clone_from(&now.notes);
        story.mark.clone_from(&now.mark);
        story.details.clone_from(&now.details);
        if story.test_strategy.is_empty() {
            story.test_strategy.clone_from(&now.test_strategy);
        }
    }
    Entry {
        status,
        is_deleted: found.is_none(),
        has_other_check: different.is_some_and(|now| now.verify != story.verify),
        edited: different
            .map(|now| edited_parts(&story, now))
            .unwrap_or_default(),
        is_skipped_too_late: is_skipped_in_file && story.skipped.is_none(),
        story,
    }
}

fn edited_parts(agreed: &Story, now: &Story) -> Vec<&'static str> {
    let has_same_criteria = agreed
        .criteria
        .iter()
        .map(|it| &it.text)
        .eq(now.criteria.iter().map(|it| &it.text));
    let parts = [
        ("description", agreed.description == now.description),
        ("criteria", has_same_criteria),
        ("test strategy", agreed.test_strategy == now.test_strategy),
        (
            "check",
            agreed.verify.is_empty() || agreed.verify == now.verify,
        ),
        ("dependencies", agreed.depends_on == now.depends_on),
    ];
    parts
        .into_iter()
        .filter(|(_, is_same)| !is_same)
        .map(|(part, _)| part)
        .collect()
}
