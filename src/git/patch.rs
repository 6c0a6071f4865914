//! The change between two commits or trees, file by file. It is the same whatever the user's
//! settings for `git diff` are.

use std::time::Duration;

use similar::TextDiff;

use crate::engine::patch::{FilePatch, FileVersions};
use crate::git::blobs::{self, Contents, Pair};
use crate::git::command::GitError;
use crate::git::repo::Repo;
use crate::sys::text;
use crate::text::words;

/// The most bytes of one file's patch.
const LONGEST_PATCH: usize = 512 * 1024;
/// After this time a file's diff is finished roughly: it is still right, but not the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

/// The unified diff of each changed file. `old` and `new` are ids of commits or trees.
pub fn between(repo: Repo, old: &str, new: &str) -> Result<Vec<FilePatch>, GitError> {
    let pairs = blobs::changed(repo, old, new)?;
    let contents = Contents::read(repo, &pairs)?;
    let mut patches = Vec::new();
    for pair in &pairs {
        if !(repo.wanted)() {
            return Err(GitError::GivenUp);
        }
        patches.push(patch_of(pair, contents.of(pair)));
    }
    Ok(patches)
}

/// The whole text, before and after, of each changed file with a path that `is_wanted`. A side
/// that is no text is empty, and a file that is too large to read is left out.
pub fn versions(
    repo: Repo,
    old: &str,
    new: &str,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<FileVersions>, GitError> {
    let mut pairs = blobs::changed(repo, old, new)?;
    pairs.retain(|pair| pair.entries().any(|entry| is_wanted(&entry.path)));
    let contents = Contents::read(repo, &pairs)?;
    let read = |pair: &Pair| {
        let ((old_path, path), (old, new)) = (pair.paths(), contents.of(pair)?);
        Some(FileVersions {
            path: path.to_owned(),
            old_path: old_path.to_owned(),
            old: as_text(old).unwrap_or_default(),
            new: as_text(new).unwrap_or_default(),
        })
    };
    Ok(pairs.iter().filter_map(read).collect())
}

/// `None` for a binary file.
fn as_text(bytes: &[u8]) -> Option<String> {
    let text = text::decode(bytes).unwrap_or_else(|_| text::decode_appended(bytes));
    (!text.contains('\0')).then_some(text)
}

fn patch_of(pair: &Pair, contents: Option<(&[u8], &[u8])>) -> FilePatch {
    let mut patch = FilePatch {
        path: pair.paths().1.to_owned(),
        text: header(pair),
        ..FilePatch::default()
    };
    let Some((old, new)) = contents else {
        patch.is_cut = true;
        patch.text.push_str("The file is too large to compare.\n");
        return patch;
    };
    if old == new {
        return patch;
    }
    match as_text(old).zip(as_text(new)) {
        None => {
            patch.is_binary = true;
            patch.text.push_str("Binary files differ.\n");
        }
        Some((old, new)) if old == new => {
            let note = "Only the line endings or the encoding differ.\n";
            patch.text.push_str(note);
        }
        Some((old, new)) => {
            let diff = TextDiff::configure()
                .timeout(PATIENCE)
                .diff_lines(&old, &new);
            patch.text.push_str(&diff.unified_diff().to_string());
        }
    }
    if patch.text.len() > LONGEST_PATCH {
        let kept = &patch.text.as_bytes()[..LONGEST_PATCH];
        let end = memchr::memrchr(b'\n', kept).map_or(0, |at| at + 1);
        patch.text.truncate(end);
        patch.is_cut = true;
    }
    patch
}

/// The lines that git puts before a file's hunks.
fn header(pair: &Pair) -> String {
    let (old_path, new_path) = pair.paths();
    let (old_path, new_path) = (words::verbatim(old_path), words::verbatim(new_path));
    let (mut from, mut to) = (format!("a/{old_path}"), format!("b/{new_path}"));
    let mut lines = vec![format!("diff --git {from} {to}")];
    match (&pair.old, &pair.new) {
        (None, Some(new)) => {
            lines.push(format!("new file mode {}", new.mode));
            from = "/dev/null".into();
        }
        (Some(old), None) => {
            lines.push(format!("deleted file mode {}", old.mode));
            to = "/dev/null".into();
        }
        (Some(old), Some(new)) if old.mode != new.mode => {
            lines.push(format!("old mode {}\nnew mode {}", old.mode, new.mode));
        }
        _ => {}
    }
    if old_path != new_path {
        lines.push(format!("rename from {old_path}\nrename to {new_path}"));
    }
    format!("{}\n--- {from}\n+++ {to}\n", lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::checkpoint;

    /// A repository whose settings would spoil `git diff`.
    struct Scene(tempfile::TempDir);

    impl Scene {
        fn new() -> Self {
            let scene = Self(tempfile::tempdir().unwrap());
            scene.repo().ask(&["init"]).unwrap();
            for (name, value) in [
                ("core.autocrlf", "false"),
                ("core.quotePath", "true"),
                ("color.ui", "always"),
                ("diff.noprefix", "true"),
                ("diff.external", "false"),
                ("diff.renames", "false"),
                ("diff.hide.textconv", "true"),
            ] {
                scene.repo().ask(&["config", name, value]).unwrap();
            }
            scene.tree(&[(".gitattributes", b"*.py diff=hide\n*.js -diff\n")]);
            scene
        }

        fn repo(&self) -> Repo<'_> {
            Repo {
                root: self.0.path(),
                wanted: &|| true,
            }
        }

        /// Writes the files, or deletes those with no content, and gives the tree's id.
        fn tree(&self, files: &[(&str, &[u8])]) -> String {
            for (name, content) in files {
                match content {
                    [] => std::fs::remove_file(self.0.path().join(name)).unwrap(),
                    _ => std::fs::write(self.0.path().join(name), content).unwrap(),
                }
            }
            checkpoint::read_tree(self.repo()).unwrap().id
        }
    }

    #[test]
    fn each_file_has_its_own_patch_whatever_the_settings() {
        let scene = Scene::new();
        let old = scene.tree(&[
            ("a é.py", b"one\r\ntwo\r\n"),
            ("b.js", b"gone\n"),
            ("c", b"moved\n"),
            ("e", b"same\n"),
        ]);
        let new = scene.tree(&[
            ("a é.py", b"one\r\n2\r\n"),
            ("b.js", b""),
            ("c", b""),
            ("d", b"moved\n"),
            ("e", b"same\r\n"),
            ("f.png", b"\x89PNG\0\0\0\0"),
        ]);
        let patches = between(scene.repo(), &old, &new).unwrap();
        let seen: Vec<_> = patches
            .iter()
            .map(|it| (it.path.as_str(), it.text.as_str(), it.is_binary))
            .collect();
        let expected = [
            (
                "a é.py",
                "diff --git a/a é.py b/a é.py\n--- a/a é.py\n+++ b/a é.py\n\
                 @@ -1,2 +1,2 @@\n one\n-two\n+2\n",
                false,
            ),
            (
                "b.js",
                "diff --git a/b.js b/b.js\ndeleted file mode 100644\n--- a/b.js\n+++ /dev/null\n\
                 @@ -1 +0,0 @@\n-gone\n",
                false,
            ),
            (
                "d",
                "diff --git a/c b/d\nrename from c\nrename to d\n--- a/c\n+++ b/d\n",
                false,
            ),
            (
                "e",
                "diff --git a/e b/e\n--- a/e\n+++ b/e\n\
                 Only the line endings or the encoding differ.\n",
                false,
            ),
            (
                "f.png",
                "diff --git a/f.png b/f.png\nnew file mode 100644\n--- /dev/null\n+++ b/f.png\n\
                 Binary files differ.\n",
                true,
            ),
        ];
        assert_eq!(seen, expected);
        assert!(between(scene.repo(), &new, &new).unwrap().is_empty());
        assert!(between(scene.repo(), "--output=x", &new).is_err());
    }

    #[test]
    fn a_large_change_is_cut_and_hides_no_other() {
        let scene = Scene::new();
        let old = scene.tree(&[]);
        let line = format!("{}\n", "é".repeat(500));
        let new = scene.tree(&[
            ("huge", line.repeat(4500).as_bytes()),
            ("long", line.repeat(600).as_bytes()),
            ("small", b"a\n"),
        ]);
        let patches = between(scene.repo(), &old, &new).unwrap();
        let cut: Vec<bool> = patches.iter().map(|it| it.is_cut).collect();
        assert_eq!(cut, [true, true, false]);
        assert!(patches[0].text.ends_with("too large to compare.\n"));
        assert!(patches[1].text.len() <= LONGEST_PATCH && patches[1].text.ends_with(&line));
        assert!(patches[2].text.ends_with("+a\n"));
    }
}
