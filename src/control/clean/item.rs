//! One line of `ralph clean`'s list, and removing what it stands for.

use std::path::PathBuf;

use crate::engine::cleaning::Hold;
use crate::error::{Error, Result};
use crate::git;
use crate::git::command::GitError;
use crate::git::leftovers::{ListedTree, LoopRef};
use crate::git::{Repo, leftovers, linked};
use crate::store::Project;
use crate::text::{shell, words};

#[derive(PartialEq)]
pub struct Item {
    /// The words by which a person can name it.
    pub names: Vec<String>,
    pub label: String,
    pub hold: Option<Hold>,
    pub thing: Thing,
}

#[derive(PartialEq)]
pub enum Thing {
    Worktree {
        tree: ListedTree,
        branch: Branch,
    },
    Record {
        logs: Option<PathBuf>,
        refs: Vec<LoopRef>,
    },
}

/// What becomes of a worktree's branch.
#[derive(PartialEq)]
pub enum Branch {
    Goes(String),
    /// It stays, and the person is told, because it has work that is not merged.
    Unmerged(String),
    /// There is none, or it is not Ralph's to remove.
    Untouched,
}

pub fn repo_of(project: &Project) -> Option<Repo<'_>> {
    git::root(&project.root).map(Repo::at)
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to map_err")]
pub fn git_failed(cause: GitError) -> Error {
    let said = cause.to_string();
    Error::refused(
        format!("git failed: {}", said.trim_end_matches('.')),
        "Run ralph clean again once that is mended.",
    )
}

impl Item {
    pub fn reason(&self) -> &str {
        match &self.hold {
            Some(Hold::Valuable(reason) | Hold::InUse(reason)) => reason,
            None => "",
        }
    }

    /// All that removing it takes away.
    pub fn loss(&self) -> String {
        let mut text = self.label.clone();
        if let Thing::Worktree {
            branch: Branch::Goes(name),
            ..
        } = &self.thing
        {
            text = format!("{text} with its branch {}", words::one_line(name, 120));
        }
        match self.reason() {
            "" => text,
            reason => format!("{text}, although {reason}"),
        }
    }

    /// Returns a note for the person about what is left.
    pub fn remove(&self, project: &Project) -> Result<Option<String>> {
        match (&self.thing, repo_of(project)) {
            (Thing::Worktree { tree, branch }, Some(repo)) => remove_worktree(repo, tree, branch),
            (Thing::Worktree { .. }, None) => Ok(None),
            (Thing::Record { logs, refs }, repo) => {
                logs.as_deref().map_or(Ok(()), fs_err::remove_dir_all)?;
                if let (Some(repo), false) = (repo, refs.is_empty()) {
                    leftovers::delete_refs(repo, refs).map_err(git_failed)?;
                }
                Ok(None)
            }
        }
    }
}

fn remove_worktree(repo: Repo, tree: &ListedTree, branch: &Branch) -> Result<Option<String>> {
    linked::remove(repo.root, &tree.root).map_err(git_failed)?;
    match branch {
        Branch::Goes(name) => {
            repo.ask(&["branch", "--delete", "--force", "--", name])
                .map_err(git_failed)?;
            Ok(None)
        }
        Branch::Unmerged(name) => {
            let name = shell::quote(name);
            Ok(Some(format!(
                "the branch {name} stays. `git branch -D {name}` deletes it."
            )))
        }
        Branch::Untouched => Ok(None),
    }
}
