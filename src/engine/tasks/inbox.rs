//! Which files in the folder of tasks are tasks, and why others are left out.

use crate::engine::VAULT_FOLDERS;
use crate::engine::tasks::conflict::is_conflict_copy;
use crate::text::words::one_line;

/// Why a file is not run as a task, although a person may expect it to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    ConflictCopy,
    NotDownloaded,
    NotANote,
    Unreadable,
    /// Only the watcher leaves files out for the last two reasons.
    NotUnicode,
    OlderNote,
}

impl LeftOut {
    fn explanation(self) -> &'static str {
        match self {
            Self::ConflictCopy => "a sync client's conflict copy",
            Self::NotDownloaded => "not downloaded from iCloud",
            Self::NotANote => "in a subfolder, and not a task note",
            Self::Unreadable => "not a file or folder that Ralph can look into",
            Self::NotUnicode => "the name is not UTF-8; rename the file to have it done",
            Self::OlderNote => {
                "there before subfolders were watched; edit or touch a note to have it done"
            }
        }
    }
}

/// A sentence for each reason, which names at most `most` files.
pub fn describe(files: &[(String, LeftOut)], most: usize) -> Vec<String> {
    let mut sorted: Vec<_> = files.iter().map(|(name, reason)| (*reason, name)).collect();
    sorted.sort();
    let sentence = |group: &[(LeftOut, &String)]| {
        let mut names: Vec<String> = group
            .iter()
            .take(most)
            .map(|(_, name)| one_line(name, 200))
            .collect();
        if group.len() > most {
            names.push(format!("and {} more", group.len() - most));
        }
        format!(
            "Left out ({}): {}.",
            group[0].0.explanation(),
            names.join(", ")
        )
    };
    sorted.chunk_by(|a, b| a.0 == b.0).map(sentence).collect()
}

/// Hidden files, and what editors, browsers and file managers leave behind, are neither tasks nor
/// requests.
pub fn is_litter(name: &str) -> bool {
    const TEMPORARY: [&str; 8] = [
        "~",
        ".swp",
        ".swo",
        ".tmp",
        ".part",
        ".crdownload",
        "___jb_tmp___",
        "___jb_old___",
    ];
    let name = name.to_lowercase();
    name.starts_with(['.', '~'])
        || (name.starts_with('#') && name.ends_with('#'))
        || TEMPORARY.iter().any(|ending| name.ends_with(ending))
        || matches!(name.as_str(), "thumbs.db" | "desktop.ini" | "icon\r")
}

/// Whether a subfolder's name shows that it holds no work, as `archive` and `99_Templates` do.
pub fn holds_no_tasks(folder: &str) -> bool {
    const NAMES: [&str; 13] = [
        "archive",
        "archived",
        "backup",
        "cancelled",
        "completed",
        "eadir",
        "example",
        "macosx",
        "node_modules",
        "old",
        "processed",
        "template",
        "trash",
    ];
    let word = folder
        .trim_matches(|c: char| !c.is_alphabetic())
        .to_lowercase();
    folder.starts_with('.')
        || NAMES.contains(&word.as_str())
        || word
            .strip_suffix('s')
            .is_some_and(|singular| NAMES.contains(&singular))
        || VAULT_FOLDERS
            .iter()
            .any(|name| name.eq_ignore_ascii_case(&word))
}

/// The path of the file that an iCloud placeholder, such as `.a.md.icloud`, stands for.
pub fn behind_placeholder(path: &str) -> Option<String> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    Some(format!(
        "{folder}{}",
        name.strip_prefix('.')?.strip_suffix(".icloud")?
    ))
}

/// Why the file at `path` is no task, if it is none. `exists` tells whether the vault has a file at
/// a path.
pub fn reason_to_leave_out(path: &str, exists: &dyn Fn(&str) -> bool) -> Option<LeftOut> {
    if is_conflict_copy(path, exists) {
        return Some(LeftOut::ConflictCopy);
    }
    let lowered = path.to_lowercase();
    let (folders, name) = lowered.rsplit_once('/')?;
    let is_markdown = matches!(name.rsplit_once('.'), Some((_, "md" | "markdown")));
    let is_attached = folders
        .split('/')
        .any(|folder| folder.trim_start_matches('_') == "attachments");
    (!is_markdown || is_attached || name == "readme.md").then_some(LeftOut::NotANote)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_known_by_its_name() {
        for name in [
            "archive",
            "_Templates",
            "99 Archive",
            "Archive-2025",
            ".obsidian",
            "done",
            "@eaDir",
        ] {
            assert!(holds_no_tasks(name), "{name}");
        }
        for name in ["email", "2026-01", "archive requests", "gold", "客户"] {
            assert!(!holds_no_tasks(name), "{name}");
        }
    }

    #[test]
    fn a_long_list_is_counted_for_each_reason() {
        let files = [
            ("a", LeftOut::NotDownloaded),
            ("b", LeftOut::ConflictCopy),
            ("c", LeftOut::NotDownloaded),
        ];
        assert_eq!(
            describe(&files.map(|(name, reason)| (name.to_owned(), reason)), 1),
            [
                "Left out (a sync client's conflict copy): b.",
                "Left out (not downloaded from iCloud): a, and 1 more."
            ]
        );
    }
}
