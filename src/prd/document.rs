//! prd.json as Ralph writes it. docs/prd.schema.json is generated from these types.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::prd::{Prd, Story};

/// A feature, as stories that a Ralph loop works through one at a time.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(title = "Ralph PRD"))]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    #[serde(default)]
    project: &'a str,
    /// The branch that --commit works on.
    #[serde(skip_serializing_if = "Option::is_none")]
    branch_name: Option<&'a str>,
    #[serde(default)]
    description: &'a str,
    /// What holds for every story, such as assumptions and non-goals. It goes into each story's
    /// prompt.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    context: &'a str,
    /// The Markdown file that this was converted from, as a path from the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
    #[cfg_attr(test, schemars(length(min = 1, max = 10_000)))]
    user_stories: Vec<UserStory<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct UserStory<'a> {
    /// Unique in the file.
    id: &'a str,
    title: &'a str,
    #[serde(default)]
    description: &'a str,
    #[serde(default)]
    acceptance_criteria: Vec<&'a str>,
    /// Lower comes first.
    #[serde(default)]
    priority: usize,
    /// Set by the agent, and taken back by Ralph if the story's check fails.
    #[serde(default)]
    passes: bool,
    /// A word such as "cancelled" or "deferred" makes a loop skip the story.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'a str>,
    #[serde(default)]
    notes: &'a str,
    /// The ids of the stories that must pass first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<&'a str>,
    /// Names for what only one story at a time may work on, such as a lockfile or a database.
    /// Stories that share a name never run together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    exclusive: Vec<&'a str>,
    /// What must exit with 0 for the story to pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    verify: Option<Commands<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
enum Commands<'a> {
    One(&'a str),
    Several(&'a [String]),
}

pub const SCHEMA: &str = include_str!("../../docs/prd.schema.json");

impl Prd {
    /// The PRD as the text of a prd.json. Priorities become 1, 2, 3 and so on.
    pub fn to_json(&self) -> String {
        let mut order: Vec<usize> = (0..self.stories.len()).collect();
        order.sort_by(|&a, &b| self.stories[a].rank().total_cmp(&self.stories[b].rank()));
        let mut user_stories: Vec<UserStory> = self.stories.iter().map(UserStory::of).collect();
        for (place, at) in order.into_iter().enumerate() {
            user_stories[at].priority = place + 1;
        }
        let Self {
            project,
            description,
            ..
        } = self;
        let document = Document {
            project,
            branch_name: self.branch.as_deref(),
            description,
            context: if self.context == *description {
                ""
            } else {
                &self.context
            },
            source: self.source.as_deref(),
            user_stories,
        };
        serde_json::to_string_pretty(&document).unwrap_or_default() + "\n"
    }

    /// Whether `old` is an earlier version of this PRD. The two must share a story, and two of
    /// these three: the branch, the name, and half of the titles.
    pub fn is_same_feature(&self, old: &Self) -> bool {
        let titles: HashSet<&String> = old.stories.iter().map(|story| &story.title).collect();
        let shared = self
            .stories
            .iter()
            .filter(|story| titles.contains(&story.title))
            .count();
        let same_branch = self.branch == old.branch;
        // One shared title proves little: "Set up the project" can be in any PRD.
        let same_stories = shared * 2 >= old.stories.len().min(self.stories.len());
        let signs = [same_branch, self.project == old.project, same_stories];
        shared > 0 && signs.into_iter().filter(|&same| same).count() >= 2
    }

    /// Copies `passes` and `notes` from `old` for the stories that have not changed. Returns the
    /// number of such stories.
    pub fn keep_progress(&mut self, old: &Self) -> usize {
        let mut earlier: HashMap<_, Vec<&Story>> = HashMap::new();
        for story in &old.stories {
            earlier.entry(substance(story)).or_default().push(story);
        }
        let mut kept = 0;
        for story in &mut self.stories {
            let Some(alike) = earlier.get_mut(&substance(story)) else {
                continue;
            };
            // Generated ids shift when the document is edited, so an id only chooses between
            // stories that are otherwise alike.
            let at = alike.iter().position(|old| old.id == story.id).unwrap_or(0);
            if at < alike.len() && (story.verify.is_empty() || story.verify == alike[at].verify) {
                let old = alike.remove(at);
                story.passes |= old.passes;
                story.notes.clone_from(&old.notes);
                if story.passes {
                    story.skipped = None;
                }
                kept += 1;
            }
        }
        kept
    }
}

fn substance(story: &Story) -> (String, String, Vec<String>) {
    (
        story.title.clone(),
        story.description.clone(),
        story.criteria.iter().map(|it| it.text.clone()).collect(),
    )
}

impl<'a> UserStory<'a> {
    fn of(story: &'a Story) -> Self {
        Self {
            id: &story.id,
            title: &story.title,
            description: &story.description,
            acceptance_criteria: story.criteria.iter().map(|it| it.text.as_str()).collect(),
            priority: 0,
            passes: story.passes,
            status: story.skipped.as_deref(),
            notes: &story.notes,
            depends_on: story.depends_on.iter().map(String::as_str).collect(),
            exclusive: story.exclusive.iter().map(String::as_str).collect(),
            verify: match story.verify.as_slice() {
                [] => None,
                [one] => Some(Commands::One(one)),
                several => Some(Commands::Several(several)),
            },
        }
    }
}

/// A name for a branch or a folder, in any script: "Email flow (v2)" gives "email-flow-v2".
pub fn slug(text: &str) -> String {
    let lowered = text.to_lowercase();
    let words: Vec<&str> = lowered
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words
        .join("-")
        .chars()
        .take(50)
        .collect::<String>()
        .trim_end_matches('-')
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_schema_is_that_of_these_types() {
        let generated =
            serde_json::to_string_pretty(&schemars::schema_for!(Document)).unwrap() + "\n";
        assert!(
            generated == SCHEMA,
            "docs/prd.schema.json should be:\n{generated}"
        );
    }
}
