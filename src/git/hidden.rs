//! Hiding files from git in one linked worktree, and in no other.
//!
//! `info/exclude` holds for every work tree of a repository. So the worktree gets a list of ignored
//! files of its own, which a conditional include in the repository's settings turns on there alone.

use std::path::{Path, PathBuf};

use crate::git::command::{GitError, ask};
use crate::git::path::{GitPath, nul_separated};
use crate::git::repo::Repo;
use crate::git::{ignored, trees, work_tree};
use crate::sys::file::Survives;
use crate::sys::{env, file};

/// The two files in git's folder for the worktree. Git removes them with the worktree.
const SETTINGS: &str = "ralph-hidden.config";
const PATTERNS: &str = "ralph-hidden.exclude";

/// Whether `hide` has been called for the worktree with this top.
pub fn has_any(root: &Path) -> bool {
    work_tree::own_folder(root).is_some_and(|folder| folder.join(SETTINGS).is_file())
}

/// Makes git overlook these files, tracked or not, so that no `git add` or `git commit` in the
/// worktree takes them. The names are paths from `root`, which is the worktree's top.
pub fn hide(root: &Path, names: &[String]) -> Result<(), GitError> {
    let (Some(own), Some(shared)) = (work_tree::own_folder(root), trees::shared_folder(root))
    else {
        return Err(GitError::Refused("this is no git worktree".into()));
    };
    let repo = Repo::at(root);
    let mut tracked = Vec::new();
    for name in names {
        if ignored::is_tracked(root, name)? {
            tracked.push(GitPath(name.clone().into_bytes()));
        }
    }
    let arguments = ["update-index", "--skip-worktree", "-z", "--stdin"];
    repo.run(&arguments, &nul_separated(&tracked), None)?;

    // The worktree's list takes the place of the user's own, so it begins with a copy of that.
    let mut patterns = users_patterns(&shared, root).unwrap_or_default();
    for name in names {
        patterns.extend(format!("\n{}\n", exact_pattern(name)).bytes());
    }
    let list = file::resolve(&own).join(PATTERNS);
    file::write(&list, &patterns, Survives::Crash)?;

    forget_removed_worktrees(repo, &shared);
    let name = own.file_name().unwrap_or_default().to_string_lossy();
    let key = format!("includeIf.gitdir:./worktrees/{name}.path");
    let included = format!("worktrees/{name}/{SETTINGS}");
    if repo
        .ask(&["config", "--local", "--get", &key])
        .ok()
        .as_ref()
        != Some(&included)
    {
        repo.ask(&["config", "--local", &key, &included])?;
    }
    let [settings, list] = [own.join(SETTINGS), list].map(|it| it.to_string_lossy().into_owned());
    repo.ask(&["config", "--file", &settings, "core.excludesFile", &list])
        .map(drop)
}

/// Removes the includes of worktrees that are gone. One that stays does no harm, because git passes
/// over a file that is missing.
pub fn forget_removed_worktrees(repo: Repo, shared: &Path) {
    let question = [
        "config",
        "--local",
        "--get-regexp",
        r"^includeif\..*\.path$",
    ];
    for line in repo.ask(&question).unwrap_or_default().lines() {
        if let Some((key, path)) = line.split_once(' ')
            && path.ends_with(SETTINGS)
            && !shared.join(path).with_file_name("gitdir").exists()
        {
            let _ = repo.ask(&["config", "--local", "--unset", key]);
        }
    }
}

/// The text of the file in which the user lists what git ignores in every repository.
fn users_patterns(shared: &Path, root: &Path) -> Option<Vec<u8>> {
    // Asked in the shared folder, git does not answer with the worktree's own list.
    let named = ask(shared, &["config", "--path", "--get", "core.excludesFile"]);
    let usual = || {
        let folder =
            env::path("XDG_CONFIG_HOME").or_else(|| Some(std::env::home_dir()?.join(".config")));
        Some(folder?.join("git").join("ignore"))
    };
    let path = named
        .map(|fields| PathBuf::from(fields.concat().trim_end()))
        .or_else(usual)?;
    std::fs::read(root.join(path)).ok()
}

/// A line of .gitignore that matches this path and no other.
fn exact_pattern(name: &str) -> String {
    let mut pattern = "/".to_owned();
    for character in name.chars() {
        if r"\*?[".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}
