//! The second copy that a sync client makes of a file that was changed in two places.

use crate::text::words;
/// What clients put in brackets, among a device's name and a date. Dropbox translates its phrase.
const PHRASES: [&str; 10] = [
    "conflicted copy",
    "conflicting copy",
    "sfconflict",
    "in konflikt stehende kopie",
    "copie en conflit",
    "copia en conflicto",
    "copia in conflitto",
    "cópia em conflito",
    "конфликтующая копия",
    "競合コピー",
];
/// Words that mark a conflict copy only if the brackets hold nothing else but a number, because
/// people write these words too.
const WHOLE_PHRASES: [&str; 5] = [
    "conflicted",
    "case conflict",
    "selective sync conflict",
    "unicode encoding conflict",
    "whitespace conflict",
];

/// Whether the file's name, or that of a folder on its path, shows it to be a conflict copy.
/// `exists` tells whether the vault has a file at a path.
///
/// Names such as `a 2.md` and `a (1).md` show nothing, because people give them to different files
/// too.
pub fn is_conflict_copy(path: &str, exists: &dyn Fn(&str) -> bool) -> bool {
    let lowered = words::composed(path).to_lowercase();
    lowered
        .split('/')
        .any(|name| has_phrase(name) || has_suffix(name))
        || without_computer_name(path).is_some_and(|original| exists(&original))
}

/// Dropbox, Nextcloud, Obsidian, Seafile and others put a phrase in brackets.
fn has_phrase(name: &str) -> bool {
    let bracketed = name
        .split_once(['(', '['])
        .and_then(|(_, rest)| rest.rsplit_once([')', ']']));
    bracketed.is_some_and(|(inside, _)| {
        let words = inside
            .rsplit(['(', '['])
            .next()
            .unwrap_or(inside)
            .trim_end_matches(|c: char| !c.is_alphabetic());
        WHOLE_PHRASES.contains(&words) || PHRASES.iter().any(|phrase| inside.contains(phrase))
    })
}

fn has_suffix(name: &str) -> bool {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    // Syncthing, and older clients of Nextcloud, add a date and a time.
    let is_dated = |mark: &&str| {
        name.split(mark).skip(1).any(|rest| {
            digits(rest) == 8
                && rest[8..]
                    .strip_prefix('-')
                    .is_some_and(|time| digits(time) == 6)
        })
    };
    // Resilio and rclone add an extension.
    let is_extension = |part: &str| {
        part.strip_prefix("conflict")
            .is_some_and(|number| digits(number) == number.len())
    };
    // Synology Drive adds a time and a cause, as in `_Jan-03-0901-2013_CaseConflict_1`.
    let parts: Vec<&str> = name.split(['_', '.']).collect();
    let is_synologys = |pair: &[&str]| {
        let time: Vec<usize> = pair[0].split('-').map(digits).collect();
        pair[1].ends_with("conflict") && matches!(time[..], [0, 2, 4 | 6, 4])
    };
    [".sync-conflict-", "_conflict-"].iter().any(is_dated)
        || name.split('.').skip(1).any(is_extension)
        || parts.windows(2).any(is_synologys)
}

/// `OneDrive` adds only the computer's name. Gives the path without that name, if the name is one
/// that systems make up.
fn without_computer_name(path: &str) -> Option<String> {
    let (stem, extension) = path.rsplit_once('.')?;
    let by_windows = [("-DESKTOP-", 7), ("-LAPTOP-", 8)]
        .iter()
        .find_map(|(kind, length)| {
            let (original, rest) = stem.rsplit_once(kind)?;
            let serial = rest.split('-').next()?;
            let is_serial = serial
                .bytes()
                .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
            (is_serial && serial.len() == *length).then_some(original)
        });
    let by_macos = || {
        let (before, _) = ["’s MacBook", "'s MacBook", "’s iMac", "’s Mac mini"]
            .iter()
            .find_map(|model| stem.rsplit_once(model))?;
        Some(before.rsplit_once('-')?.0)
    };
    Some(format!("{}.{extension}", by_windows.or_else(by_macos)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_shows_a_conflict_counts() {
        let exists = |path: &str| path == "rent.md";
        for path in [
            "rent (Ada's conflicted copy 2026-03-01).md",
            "rent (conflicted copy 2026-03-01 093612).md",
            "rent (Conflicted copy phone 202603010936).md",
            "rent (Ada (work)'s conflicted copy 2026-03-01).md",
            "rent (In Konflikt stehende Kopie von Ada 2026-03-01).md",
            "rent (Case Conflict 1).md",
            "rent.md (SFConflict ada@example.com 2026-03-01-09-36-12)",
            "rent [conflicted].md",
            "rent.sync-conflict-20260301-093612-K7QX2ZA.md",
            "rent_conflict-20260301-093612.md",
            "rent.Conflict.md",
            "rent.md.conflict2",
            "rent_Ada-PC_Mar-01-093612-2026_Conflict.md",
            "rent-DESKTOP-4K7QX2Z.md",
            "rent-LAPTOP-4K7QX2ZA-2.md",
            "rent-Ada’s MacBook Pro.md",
            "email (Selective Sync Conflict)/rent.md",
        ] {
            assert!(is_conflict_copy(path, &exists), "{path}");
        }
        for path in [
            "rent 2.md",
            "rent (1).md",
            "rent-copy.md",
            "conflict.md",
            "conflicts/rent.md",
            "meeting (conflict).md",
            "Smith (case conflict check).md",
            "EMAIL_conflict-20260301.md",
            "explain the conflicted copy.md",
            "fix.sync-conflict-handling.md",
            "repair-DESKTOP-4K7QX2Z.md",
        ] {
            assert!(!is_conflict_copy(path, &exists), "{path}");
        }
    }
}
