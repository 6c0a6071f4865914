//! Which changed files go into a commit, and which may be restored.

use std::collections::HashSet;

use crate::engine::Commits;
use crate::engine::state::branch::BranchNotes;
use crate::text::path::{file_name, folders};
use crate::text::words::list;

const DEPENDENCY_FOLDERS: [&str; 7] = [
    "node_modules",
    "bower_components",
    ".pnpm-store",
    ".venv",
    "venv",
    ".tox",
    "__pycache__",
];
const KEY_FILES: [&str; 6] = [
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".netrc",
    ".pypirc",
];
const KEY_EXTENSIONS: [&str; 7] = ["pem", "key", "p12", "pfx", "jks", "keystore", "ppk"];
const TEMPLATE_WORDS: [&str; 8] = [
    "example", "sample", "template", "tpl", "tmpl", "dist", "defaults", "schema",
];

/// A changed path, as git and the file system describe it.
#[derive(Clone, Copy, Default)]
pub struct ChangedPath<'a> {
    /// From the top of the work tree.
    pub name: &'a str,
    /// Empty where the file is gone.
    pub stamp: &'a str,
    /// The last commit lacks the path.
    pub is_new: bool,
    pub is_ignored: bool,
    /// The change is inside a submodule or another repository.
    pub is_repository: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    ChangedBefore,
    KeptApart,
    Ignored,
    Secret,
    Dependencies,
    Repository,
}

/// A path that the loop has changed, and that a commit had to leave out.
#[derive(Clone, Debug)]
pub struct LeftOut {
    pub name: String,
    pub stamp: String,
    pub cause: Cause,
}

/// Tells the loop's own changes from those of a person.
pub struct Ownership<'a> {
    terms: &'a Commits,
    notes: &'a BranchNotes,
    /// A file that has one of these stamps was there before the loop, wherever it is now.
    earlier_stamps: HashSet<&'a str>,
}

impl<'a> Ownership<'a> {
    pub fn new(terms: &'a Commits, notes: &'a BranchNotes) -> Self {
        let held = terms
            .untouchable
            .iter()
            .filter(|(name, stamp)| !stamp.is_empty() && !notes.released.contains(*name));
        Self {
            terms,
            notes,
            earlier_stamps: held.map(|(_, stamp)| stamp.as_str()).collect(),
        }
    }

    /// Whether the file had changes before the loop, or was ignored then.
    pub fn was_there_before(&self, name: &str, stamp: &str) -> bool {
        let is_listed = |name: &str| {
            self.terms.untouchable.contains_key(name) && !self.notes.released.contains(name)
        };

        is_listed(name) || folders(name).any(is_listed) || self.earlier_stamps.contains(stamp)
    }

    /// Whether Ralph may put another version in the file's place.
    pub fn may_restore(&self, name: &str, stamp: &str) -> bool {
        !self.was_there_before(name, stamp) && !self.notes.kept_apart.contains_key(name)
    }

    /// Whether the file is as a person or an earlier story left it.
    pub fn is_known(&self, name: &str, stamp: &str) -> bool {
        let earlier = self.terms.untouchable.get(name);
        self.is_kept_apart(name, stamp)
            || earlier.map_or_else(
                || self.was_there_before(name, stamp),
                |earlier| earlier.is_empty() || earlier == stamp,
            )
    }

    fn is_kept_apart(&self, name: &str, stamp: &str) -> bool {
        matches!(self.notes.kept_apart.get(name), Some(Some(kept)) if kept == stamp)
    }

    /// Why a path stays out of a commit. `None` where the path goes in.
    pub fn why_left_out(&self, path: ChangedPath) -> Option<Cause> {
        let risk = if path.is_new {
            risk_of(path.name)
        } else {
            None
        };
        match risk {
            _ if self.was_there_before(path.name, path.stamp) => Some(Cause::ChangedBefore),
            _ if path.is_repository => Some(Cause::Repository),
            _ if path.is_new && path.is_ignored => Some(Cause::Ignored),
            Some(cause) => Some(cause),
            None => self
                .is_kept_apart(path.name, path.stamp)
                .then_some(Cause::KeptApart),
        }
    }
}

/// Why a new file of this name should not get into git by an agent's oversight, if it should not.
pub fn risk_of(name: &str) -> Option<Cause> {
    if dependency_folder(name).is_some() {
        return Some(Cause::Dependencies);
    }
    let file = file_name(name).to_lowercase();
    let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_template = file
        .split(['.', '-', '_'])
        .any(|word| TEMPLATE_WORDS.contains(&word));
    let is_secret = file.starts_with(".env.")
        || extension == "env"
        || KEY_FILES.contains(&file.as_str())
        || KEY_EXTENSIONS.contains(&extension);
    (is_secret && !is_template).then_some(Cause::Secret)
}

/// The folder of installed packages that the path is in, with its slash.
pub fn dependency_folder(name: &str) -> Option<&str> {
    folders(name).find(|folder| {
        folder
            .rsplit('/')
            .nth(1)
            .is_some_and(|last| DEPENDENCY_FOLDERS.contains(&last))
    })
}

/// Whether the text has the lines that git writes around a conflict.
pub fn has_conflict_markers(text: &[u8]) -> bool {
    let has = |marker: &[u8]| {
        text.split(|&byte| byte == b'\n')
            .any(|line| line.starts_with(marker))
    };
    has(b"<<<<<<< ") && has(b"=======") && has(b">>>>>>> ")
}

/// A sentence for each cause, each after a space.
pub fn describe(left_out: &[LeftOut]) -> String {
    const WORDING: [(Cause, &str); 5] = [
        (Cause::ChangedBefore, "for changes from before the loop"),
        (Cause::Ignored, "as ignored by git"),
        (Cause::Secret, "as a possible secret"),
        (Cause::Dependencies, "as installed packages"),
        (Cause::Repository, "as work in another repository"),
    ];
    let sentence = |(cause, why): (Cause, &str)| {
        let names: Vec<&str> = left_out
            .iter()
            .filter(|it| it.cause == cause)
            .map(|it| it.name.as_str())
            .collect();
        (!names.is_empty()).then(|| format!(" Left out, {why}: {}.", list(&names)))
    };
    WORDING.into_iter().filter_map(sentence).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_packages_are_risks_and_their_templates_are_not() {
        for (names, risk) in [
            (
                ".env app/.env.local .ENV.production prod.env id_rsa certs/server.pem a.p12",
                Some(Cause::Secret),
            ),
            (
                "node_modules/a/index.js web/node_modules/b .venv/bin/python src/__pycache__/a.pyc",
                Some(Cause::Dependencies),
            ),
            (
                ".env.example .env.local.sample example.env id_rsa.pub src/env.js keys.rs venv my_venv/a .envrc",
                None,
            ),
        ] {
            for name in names.split(' ') {
                assert_eq!(risk_of(name), risk, "{name}");
            }
        }
        assert_eq!(
            dependency_folder("web/node_modules/a/node_modules/b"),
            Some("web/node_modules/")
        );
    }

    #[test]
    fn a_persons_changes_are_never_restored_and_are_committed_only_with_a_storys_own() {
        let untouchable = [("dirty", "1"), ("ignored/", ""), ("committed", "2")];
        let terms = Commits {
            untouchable: untouchable
                .map(|(name, stamp)| (name.into(), stamp.into()))
                .into(),
            ..Commits::default()
        };
        let notes = BranchNotes {
            kept_apart: [("edited".into(), Some("3".into())), ("shared".into(), None)].into(),
            released: ["committed".into()].into(),
            ..BranchNotes::default()
        };
        let ownership = Ownership::new(&terms, &notes);
        for (name, stamp, cause, may_restore) in [
            ("dirty", "9", Some(Cause::ChangedBefore), false),
            ("moved", "1", Some(Cause::ChangedBefore), false),
            ("ignored/a", "9", Some(Cause::ChangedBefore), false),
            ("edited", "3", Some(Cause::KeptApart), false),
            ("edited", "9", None, false),
            ("shared", "9", None, false),
            ("committed", "9", None, true),
            ("deleted", "", None, true),
        ] {
            let path = ChangedPath {
                name,
                stamp,
                ..ChangedPath::default()
            };
            assert_eq!(ownership.why_left_out(path), cause, "{name}");
            assert_eq!(ownership.may_restore(name, stamp), may_restore, "{name}");
        }
    }

    #[test]
    fn an_underlined_heading_is_no_conflict() {
        assert!(has_conflict_markers(
            b"<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> other"
        ));
        assert!(!has_conflict_markers(b"Heading\n=======\n"));
    }
}
