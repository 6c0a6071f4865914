//! What a large PRD held when a Stop last parsed the file. Parsing a thousand stories takes three
//! times as long as the rest of a Stop, and most turns leave the file alone.

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::stories::FileStory;
use crate::prd::Story;
use crate::store::LoopDir;
use crate::sys::file;
use crate::sys::file::Survives;

/// Below this many stories, parsing the PRD is quicker than keeping a memo.
const FEWEST_STORIES: usize = 200;

/// A PRD's stories, stored as their differences from the contract's stories.
///
/// A memo is valid for one text of the PRD and one contract. It can be deleted at any time.
#[derive(Serialize, Deserialize)]
pub struct PrdMemo {
    /// The digest of the PRD's text.
    digest: u64,
    stories: Vec<Remembered>,
}

#[derive(Serialize, Deserialize)]
enum Remembered {
    /// The contract's story at the same position, and whether the file marks that story.
    Agreed(bool),
    /// Any other story, and its details, which a `Story` does not store.
    Other(Box<Story>, String),
}

impl PrdMemo {
    /// The digest of a PRD's text. Another release may work out another digest, and then only
    /// misses the memo.
    pub fn digest(text: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        hasher.write(text.as_bytes());
        hasher.finish()
    }

    /// The memo for the PRD text with this digest, if there is one.
    pub fn read(dir: &LoopDir, digest: u64) -> Option<Self> {
        let memo: Self = file::read_json(&dir.prd_memo()).ok()??;
        (memo.digest == digest).then_some(memo)
    }

    /// Stores a memo of these stories. A failure is ignored, and only makes the next Stop slower.
    pub fn keep(dir: &LoopDir, digest: u64, stories: &[Story], contract: &[Arc<Story>]) {
        if stories.len() < FEWEST_STORIES {
            return;
        }
        let remember = |(at, story): (usize, &Story)| {
            let is_agreed = contract.get(at).is_some_and(|agreed| {
                let passes = agreed.passes;
                **agreed == *story
                    || **agreed
                        == Story {
                            passes,
                            ..story.clone()
                        }
            });
            if is_agreed {
                Remembered::Agreed(story.passes)
            } else {
                Remembered::Other(Box::new(story.clone()), story.details.clone())
            }
        };
        let stories = stories.iter().enumerate().map(remember).collect();
        if let Ok(bytes) = serde_json::to_vec(&Self { digest, stories }) {
            let _ = file::write(&dir.prd_memo(), &bytes, Survives::Crash);
        }
    }

    pub fn forget(dir: &LoopDir) {
        let _ = std::fs::remove_file(dir.prd_memo());
    }

    /// The PRD's stories. `None` where the memo does not fit the contract.
    pub fn stories(self, contract: &[Arc<Story>]) -> Option<Vec<FileStory>> {
        let recall = |(at, story): (usize, Remembered)| match story {
            Remembered::Agreed(is_marked) => Some(FileStory {
                story: Arc::clone(contract.get(at)?),
                is_marked,
            }),
            Remembered::Other(story, details) => Some(Story { details, ..*story }.into()),
        };
        self.stories.into_iter().enumerate().map(recall).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memo_gives_back_the_stories_of_its_own_text_only() {
        let folder = tempfile::tempdir().unwrap();
        let dir = LoopDir::new(folder.path().into());
        let story = |number: usize| Story {
            id: number.to_string(),
            ..Story::default()
        };
        let mut file: Vec<Story> = (0..FEWEST_STORIES).map(story).collect();
        let contract: Vec<Arc<Story>> = file.iter().cloned().map(Arc::new).collect();
        (file[0].passes, file[1].line) = (true, 7);
        (file[2].notes, file[3].details) = ("note".into(), "details".into());
        file.remove(150);
        file.extend([story(998), story(999)]);
        PrdMemo::keep(&dir, 1, &file, &contract);
        let recall = |digest, contract| PrdMemo::read(&dir, digest)?.stories(contract);
        let marked = |found: FileStory| Story {
            passes: found.is_marked,
            ..Story::clone(&found.story)
        };
        let recalled: Vec<Story> = recall(1, &contract)
            .unwrap()
            .into_iter()
            .map(marked)
            .collect();
        assert_eq!(recalled, file);
        assert_eq!(recall(2, &contract), None);
        assert_eq!(recall(1, &contract[..5]), None);
    }
}
