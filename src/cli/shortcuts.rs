//! `ralph shortcuts`: the shortcuts in the change from a commit to the files as they are.

use std::process::ExitCode;

use crate::engine::shortcuts::Shortcut;
use crate::error::{Error, Result};
use crate::git::command::GitError;
use crate::git::{Repo, checkpoint};
use crate::sys::console;
use crate::text::words;
use crate::{evidence, git};

pub const EXIT_CODES: &str =
    "Exit codes: 0 no shortcut, 1 at least one, 2 the change could not be read.";

#[derive(clap::Args)]
pub struct Args {
    /// The commit, branch or tag to compare the files with [default: HEAD]
    base: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let shortcuts = read(args.base.as_deref())?;
    console::out(&if args.json {
        format!("{:#}", serde_json::json!({ "shortcuts": shortcuts }))
    } else if shortcuts.is_empty() {
        "No shortcuts found.".to_owned()
    } else {
        let lines: Vec<String> = shortcuts.iter().map(Shortcut::to_string).collect();
        lines.join("\n")
    });
    Ok(u8::from(!shortcuts.is_empty()).into())
}

/// Every error is one of usage, because exit code 1 says that there is a shortcut.
fn read(base: Option<&str>) -> Result<Vec<Shortcut>> {
    let folder = std::path::absolute(".").map_err(|error| unreadable(error.into()))?;
    let root = git::root(&folder).ok_or_else(|| {
        Error::usage(
            "this folder is not in a git repository",
            "Shortcuts are read from the change since a commit.",
        )
    })?;
    let repo = Repo::at(root);
    let files = checkpoint::read_tree(repo).map_err(unreadable)?;
    let base = match (base, files.status.head) {
        (None | Some("HEAD"), Some(head)) => head,
        // Before the first commit, every file is new.
        (None | Some("HEAD"), None) => repo.empty_tree().map_err(unreadable)?,
        (Some(name), _) => tree_of(repo, name)?,
    };
    evidence::shortcuts::between(repo, &base, &files.id, &[]).map_err(unreadable)
}

fn tree_of(repo: Repo, name: &str) -> Result<String> {
    // The name is resolved by itself first, since a suffix would become part of `:/text`.
    let tree = repo
        .resolve(name)
        .and_then(|id| repo.resolve(&format!("{id}^{{tree}}")))
        .filter(|id| !id.starts_with('^'));
    tree.ok_or_else(|| {
        Error::usage(
            format!("git knows no commit `{}`", words::one_line(name, 120)),
            "Give one commit, branch or tag, such as main or HEAD~3.",
        )
    })
}

#[expect(clippy::needless_pass_by_value, reason = "`map_err` passes it")]
fn unreadable(error: GitError) -> Error {
    Error::usage(
        format!("cannot read the change: {error}"),
        "Nothing was checked.",
    )
}
