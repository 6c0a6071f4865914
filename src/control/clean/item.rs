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
        /// The branch is a run's own, and merged.
        takes_branch: bool,
    },
    Record {
        logs: Option<PathBuf>,
        refs: Vec<LoopRef>,
    },
}

pub fn repo_of(project: &Project) -> Option<Repo<'_>> {
    git::root(&project.root).map(|root| Repo {
        root,
        wanted: &|| true,
    })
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
            tree,
            takes_branch: true,
        } = &self.thing
        {
            let branch = words::one_line(tree.branch.as_deref().unwrap_or_default(), 120);
            text = format!("{text} with its branch {branch}");
        }
        match self.reason() {
            "" => text,
            reason => format!("{text}, although {reason}"),
        }
    }

    /// Returns a note for the person about what is left.
    pub fn remove(&self, project: &Project) -> Result<Option<String>> {
        match (&self.thing, repo_of(project)) {
            (Thing::Worktree { tree, takes_branch }, Some(repo)) => {
                remove_worktree(repo, tree, *takes_branch)
            }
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

fn remove_worktree(repo: Repo, tree: &ListedTree, takes_branch: bool) -> Result<Option<String>> {
    linked::remove(repo.root, &tree.root).map_err(git_failed)?;
    let Some(branch) = &tree.branch else {
        return Ok(None);
    };
    if takes_branch {
        repo.ask(&["branch", "--delete", "--force", "--", branch])
            .map_err(git_failed)?;
        return Ok(None);
    }
    let name = shell::quote(branch);
    Ok(Some(format!(
        "the branch {name} stays. `git branch -D {name}` deletes it."
    )))
}
