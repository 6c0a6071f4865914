//! What a worktree gets from the main checkout: ignored files, and submodules.

use std::collections::BTreeSet;
use std::path::Path;

use crate::control::provision::copy;
use crate::engine::provision;
use crate::error::{Error, Result};
use crate::git;
use crate::git::command::GitError;
use crate::git::{GitPath, ignored, submodules};
use crate::store::Project;
use crate::sys::file;
use crate::sys::file::MIB;
use crate::text::words;

/// Claude Code's name for the list of ignored files that each worktree gets.
const INCLUDE: &str = ".worktreeinclude";
/// The rights and variables that a person has given Claude Code in this project.
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// Gives the worktree whose top is `root` the ignored files that .worktreeinclude names, Claude
/// Code's local settings, and the submodules. What the worktree has already stays as it is, so this
/// can be called again. Returns notes for the person.
pub fn fill(project: &Project, root: &Path) -> Result<Vec<String>> {
    let project = project.working_in(None);
    let Some(checkout) = git::root(&project.root) else {
        return Ok(Vec::new());
    };
    let mut notes = Vec::new();
    let absent = check_out_submodules(checkout, root)?;
    if !absent.is_empty() {
        notes.push(format!(
            "a worktree lacks the submodules that this checkout lacks: {}. `git submodule update --init --recursive` gets them.",
            words::list(&absent)
        ));
    }
    let has_own_plan = git::hidden::has_any(root);
    let is_due = |path: &GitPath| {
        let original = path.within(checkout);
        let is_ralphs = original.starts_with(&project.ralph_dir)
            || original == project.stop_file()
            || (has_own_plan && project.plan_places().contains(&original));
        let is_other_worktree = original.join(".git").is_file();
        !is_ralphs
            && !is_other_worktree
            && path.has_plain_folders(root)
            && path.within(root).symlink_metadata().is_err()
    };
    let mut wanted = included(checkout)?;
    wanted.retain(is_due);
    let mut settings = local_settings(&project, checkout)?;
    settings.retain(is_due);
    if ignored::among(root, &settings).map_err(cannot_list)? != settings {
        ignored::exclude(root, &format!("**/{LOCAL_SETTINGS}")).map_err(cannot_list)?;
    }
    wanted.extend(settings);
    // A copy that the branch does not ignore would be committed, and may hold secrets.
    let safe = ignored::among(root, &wanted).map_err(cannot_list)?;
    let copied: BTreeSet<&GitPath> = safe.iter().collect();
    let exposed = wanted.iter().filter(|path| !copied.contains(path));
    let exposed: Vec<_> = exposed.map(GitPath::name).collect();
    if !exposed.is_empty() {
        notes.push(format!(
            "{} not copied into a worktree, whose branch does not ignore that. Commit .gitignore first.",
            words::list_is(&exposed)
        ));
    }
    if !safe.is_empty() {
        copy::missing(checkout, root, &safe)?;
    }
    Ok(notes)
}

/// Notes on the packages and settings that the main checkout has, and a filled worktree has not.
pub fn lacking(project: &Project, root: &Path, has_setup: bool) -> Vec<String> {
    let status = git::root(project.checkout()).and_then(git::status);
    let ignored = status.unwrap_or_default().ignored;
    let paths = ignored.iter().map(String::as_str);
    let missing: Vec<&str> = paths.filter(|path| !root.join(path).exists()).collect();
    let suggestion = provision::suggested_setup(|name| project.checkout().join(name).is_file());
    provision::lacking(&missing, has_setup, suggestion)
}

/// Whether `fill` takes this file of the main checkout as it is, committed or not.
pub fn is_read_from_checkout(path: &Path) -> bool {
    path.ends_with(INCLUDE) || path.ends_with(LOCAL_SETTINGS)
}

/// As in Claude Code, a file counts only if it is both named and ignored.
fn included(checkout: &Path) -> Result<Vec<GitPath>> {
    let Some(patterns) = file::read_text(&checkout.join(INCLUDE), MIB)? else {
        return Ok(Vec::new());
    };
    ignored::untracked_matching(checkout, &patterns)
        .and_then(|named| ignored::among(checkout, &named))
        .map_err(cannot_list)
}

/// The untracked local settings at the repository's top, and in the project's own folder.
fn local_settings(project: &Project, checkout: &Path) -> Result<Vec<GitPath>> {
    let mut found = BTreeSet::new();
    for path in [checkout, &project.root].map(|folder| folder.join(LOCAL_SETTINGS)) {
        let name = file::shown(&path, checkout);
        if path.is_file() && !ignored::is_tracked(checkout, &name).map_err(cannot_list)? {
            found.insert(GitPath(name.into_bytes()));
        }
    }
    Ok(found.into_iter().collect())
}

/// Checks out each submodule that `checkout` has and `root` lacks. Returns the paths of the
/// submodules that both lack.
fn check_out_submodules(checkout: &Path, root: &Path) -> Result<Vec<String>> {
    let mut absent = Vec::new();
    for submodule in submodules::list(root) {
        let path = &submodule.path;
        if !submodule.is_checked_out(root) {
            if !submodule.is_checked_out(checkout) {
                absent.push(submodule.path);
                continue;
            }
            submodule.check_out(root, checkout).map_err(|cause| {
                Error::refused(
                    format!(
                        "the submodule {} cannot be checked out in a worktree: {}",
                        words::one_line(path, 120),
                        cause.to_string().trim_end_matches('.')
                    ),
                    "Try `git submodule update --recursive` in this checkout.",
                )
            })?;
        }
        let inner = check_out_submodules(&checkout.join(path), &root.join(path))?;
        absent.extend(inner.iter().map(|name| format!("{path}/{name}")));
    }
    Ok(absent)
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to map_err")]
fn cannot_list(cause: GitError) -> Error {
    Error::refused(
        format!("git cannot tell which ignored files a worktree gets: {cause}"),
        format!("Check {INCLUDE}."),
    )
}
