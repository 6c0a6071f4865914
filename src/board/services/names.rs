//! The names of a task's file, worktree and branch.

use crate::prd::document::slug;
use crate::text::words;

const LONGEST_WORKTREE: usize = 64;

/// Makes a name that is safe for a file and a branch: a slug of `words`, and then a short digest of
/// `mark` that keeps the name unique.
pub fn name_from(words: &str, mark: &str) -> String {
    let plain = slug(&words.replace(|c: char| !c.is_ascii(), " "));
    format!(
        "{}-{}",
        if plain.is_empty() { "task" } else { &plain },
        words::short_digest(mark.as_bytes())
    )
}

/// Returns the name of a task's worktree and branch. That is the task's id if the id is safe, which
/// it need not be when a person named the file.
pub fn worktree_of(id: &str) -> String {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9'))
    };
    if id.len() <= LONGEST_WORKTREE && id.split('-').all(is_word) {
        id.to_owned()
    } else {
        name_from(id, id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_file_name_gives_a_worktree_name_of_its_own() {
        assert_eq!(worktree_of("fix-login-1a2b3c"), "fix-login-1a2b3c");
        let ids = [
            "Fix login",
            "fix login",
            "日本語",
            "한국어",
            "--force",
            "a..b.lock",
            &"long-".repeat(30),
        ];
        let names: std::collections::HashSet<String> =
            ids.iter().map(|id| worktree_of(id)).collect();
        assert_eq!(names.len(), ids.len());
        for name in names {
            assert_eq!(worktree_of(&name), name);
        }
    }
}
