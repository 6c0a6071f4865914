//! The arguments of `ralph story` and `/ralph-story`.

use clap::{Args, ValueEnum};

use crate::args::FolderArg;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum StoryAction {
    /// Leave the story out of the loop
    Skip,
    /// Reopen the story, with a note or an answer
    Redo,
    /// Revert the story's commit, and leave the story out
    Drop,
}

#[derive(Args, Clone, Debug)]
pub struct StoryArgs {
    pub action: StoryAction,
    /// The story's id, or the start of a box's text
    #[arg(value_name = "ID")]
    pub story: String,
    /// What the agent is to hear about the story, or why it is left out
    pub note: Vec<String>,
    /// The loop's id; needed only where there are several
    #[arg(long = "loop", value_name = "ID")]
    pub id: Option<String>,
    #[command(flatten)]
    pub folder: FolderArg,
}

// A slash command gets all of its text as one argument.
#[derive(Args, Clone, Debug)]
pub struct TypedStoryArgs {
    /// skip, redo or drop, then the story's id, and then any note
    #[arg(value_name = "skip|redo|drop ID [NOTE]")]
    text: Option<String>,
    /// The loop's id; needed only where there are several
    #[arg(long = "loop", value_name = "ID")]
    id: Option<String>,
    #[command(flatten)]
    folder: FolderArg,
}

impl TypedStoryArgs {
    pub fn split(&self) -> Result<StoryArgs> {
        let (action, rest) = first_word(self.text.as_deref().unwrap_or_default());
        let (story, note) = first_word(rest);
        let action = StoryAction::from_str(action, true)
            .ok()
            .filter(|_| !story.is_empty());
        let action = action.ok_or_else(|| {
            Error::usage(
                "say what to do with which story",
                "Type: /ralph-story skip|redo|drop ID [NOTE]",
            )
        })?;
        let note = match first_word(note) {
            (quoted, "") => quoted,
            _ => note,
        };
        Ok(StoryArgs {
            action,
            story: story.to_owned(),
            note: vec![note.to_owned()],
            id: self.id.clone(),
            folder: self.folder.clone(),
        })
    }
}

/// The first word, which may be in quotes, and the text after it.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let quoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    let (word, rest) = quoted
        .or_else(|| text.split_once(char::is_whitespace))
        .unwrap_or((text, ""));
    (word, rest.trim())
}
