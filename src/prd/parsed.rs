//! A whole PRD, as the readers return it.

use crate::prd::{MOST_STORIES, Problem, Story, lint};

/// A feature and its stories, as read from JSON or Markdown.
///
/// The readers return a `Prd` only if there are between 1 and `MOST_STORIES` stories. The stories
/// may still be unfit for a loop, as with duplicate ids; `problems` reports that.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prd {
    pub project: String,
    pub branch: Option<String>,
    pub description: String,
    /// What holds for every story, such as the introduction, the assumptions and the non-goals.
    pub context: String,
    /// The Markdown file that the PRD was converted from, as a path from the project.
    pub source: Option<String>,
    pub stories: Vec<Story>,
    /// The problems that the reader noticed while parsing.
    pub doubts: Vec<Problem>,
    /// The tags of a Task Master file whose tasks were not read.
    pub other_tags: Vec<String>,
}

impl Prd {
    pub fn passed(&self) -> usize {
        self.stories.iter().filter(|story| story.passes).count()
    }

    /// Which tag was read and which were not, where a Task Master file has several.
    pub fn tag_choice(&self) -> Option<String> {
        let tag = self.stories.first()?.tag.as_ref()?;
        let others: Vec<String> = self
            .other_tags
            .iter()
            .map(|name| format!("\"{name}\""))
            .collect();
        Some(format!(
            "only the tag \"{tag}\" is read; left out: {}",
            others.join(", ")
        ))
    }

    /// Everything that is wrong or doubtful, errors first and then by line.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = self.doubts.clone();
        problems.extend(lint::lint(&self.stories));
        problems.sort_by_key(|problem| (problem.severity, problem.line));
        problems
    }

    /// Refuses a list that no loop could work through.
    pub(super) fn sized(self, none: &str) -> Result<Self, Problem> {
        match self.stories.get(MOST_STORIES) {
            Some(story) => Err(Problem::error(
                story.line,
                "there are more than 10,000 stories",
            )),
            None if self.stories.is_empty() => Err(Problem::error(1, none)),
            None => Ok(self),
        }
    }
}
