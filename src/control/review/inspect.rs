//! Reading a claimed change: its shortcuts, and what the reviewer is shown of it.

use std::path::Path;

use crate::control::branch::workplace::Workplace;
use crate::control::review::terms;
use crate::engine::patch::FilePatch;
use crate::engine::review::evidence::Inspection;
use crate::engine::review::request::Span;
use crate::engine::{Facts, Mode, Strategy, Whereabouts, branch, commits};
use crate::evidence::{outside_git, shortcuts};
use crate::git::checkpoint::{self, Tree};
use crate::git::command::GitError;
use crate::git::{self, GitPath, patch};
use crate::loops::StoredLoop;
use crate::store::runs::RunFolder;
use crate::sys::file;

const NO_GIT: &str = "the project is not in a git repository";
/// How many task files the reviewer is given, and how many bytes each may have.
const MOST_TASKS: usize = 20;
const LONGEST_TASK: u64 = 50_000;

/// Answers `Need::Inspect`.
pub fn inspect(
    stored: &StoredLoop,
    facts: &Facts,
    span: &Span,
    is_wanted: &dyn Fn() -> bool,
) -> Inspection {
    let mut inspection = Inspection::default();
    let workplace = Workplace::of(stored, &facts.contract, is_wanted);
    let tree = match &workplace {
        Some(workplace) => {
            read_change(workplace, span, &mut inspection).map_err(|it| it.to_string())
        }
        None => Err(NO_GIT.to_owned()),
    };
    inspection.unread = tree.as_ref().err().cloned();
    if facts.contract.review.is_some() {
        let in_git = workplace.as_ref().zip(tree.as_ref().ok());
        add_the_rest(stored, facts, in_git, &mut inspection);
    }
    inspection
}

/// Fills in what git can tell, and returns the files as they stand.
fn read_change(
    workplace: &Workplace,
    span: &Span,
    inspection: &mut Inspection,
) -> Result<Tree, GitError> {
    let (repo, contract) = (workplace.repo, workplace.contract);
    let base = match &span.base {
        Some(base) => base.clone(),
        None => start_of_loop(workplace)?,
    };
    let tree = checkpoint::read_tree(repo)?;
    let reviewer = contract.review.iter().flat_map(|terms| &terms.command);
    let commands = contract
        .verify
        .iter()
        .chain(contract.story_commands())
        .chain(reviewer);
    let commands: Vec<&str> = commands.map(String::as_str).collect();
    let mut found = shortcuts::between(repo, &base, &tree.id, &commands)?;
    found.retain(|shortcut| workplace.is_work(&GitPath(shortcut.file.clone().into_bytes())));
    if contract.review.is_some() {
        let patches_since = |old: &str| -> Result<Vec<FilePatch>, GitError> {
            let mut patches = patch::between(repo, old, &tree.id)?;
            patches.retain(|it| is_shown(workplace, &GitPath(it.path.clone().into_bytes())));
            Ok(patches)
        };
        inspection.patches = patches_since(&base)?;
        // Git may have pruned that tree since, because no ref holds it.
        inspection.since_reviewed = span.reviewed.as_ref().and_then(|it| patches_since(it).ok());
        inspection.files.tree = Some(tree.id.clone());
    }
    inspection.shortcuts = found;
    Ok(tree)
}

/// The files before the loop's first turn, in the work tree that the loop is in now.
fn start_of_loop(workplace: &Workplace) -> Result<String, GitError> {
    let (repo, state) = (workplace.repo, &workplace.stored.state);
    let checkpoint = || repo.resolve(&branch::loop_ref(&state.id, "start"));
    // A loop that another program wrote has no checkpoint of its start.
    let by_date = || git::commit_at(repo.root, state.start_time());
    (state.runtime.review.entered_at.clone())
        .or_else(checkpoint)
        .or_else(by_date)
        .ok_or_else(|| GitError::Refused("git cannot tell how the files were at the start".into()))
}

/// Whether the reviewer sees the change to this path. The PRD and progress.txt hold the builder's
/// own words. A plan is the work of `ralph plan`, and the vault is the work of a loop over tasks.
fn is_shown(workplace: &Workplace, path: &GitPath) -> bool {
    let state = &workplace.stored.state;
    match state.strategy() {
        _ if state.mode() == Some(Mode::Plan) && workplace.is_list(path) => true,
        Strategy::FileMovement => !workplace.is_own(path),
        _ => workplace.is_work(path),
    }
}

/// Adds what the reviewer needs besides the diff.
fn add_the_rest(
    stored: &StoredLoop,
    facts: &Facts,
    in_git: Option<(&Workplace, &Tree)>,
    inspection: &mut Inspection,
) {
    let (project, state) = (&stored.project, &stored.state);
    let seen = in_git.map(|(workplace, tree)| (workplace.repo.root, &tree.status));
    let mut places = outside_git::folders(&project.root, &project.work_vault(), seen);
    if let Some((workplace, tree)) = in_git {
        let is_work = |path: &&GitPath| {
            workplace.is_work(path) && commits::dependency_folder(&path.name()).is_none()
        };
        let unheld = tree.unheld.iter().filter(is_work);
        places.extend(unheld.map(|path| path.within(workplace.repo.root)));
        let folder = file::shown(terms::folder(stored, &facts.contract), workplace.repo.root);
        inspection.subfolder = Some(folder).filter(|folder| folder != ".");
    }
    let is_own = stored.own_files();
    let list = facts
        .contract
        .source
        .as_deref()
        .filter(|_| state.mode() != Some(Mode::Plan));
    let is_left_out = |path: &Path| is_own(path) || Some(path) == list;
    if let Some(files) = outside_git::read(&places, &is_left_out) {
        inspection.files.outside_git = Some(files.digest());
        let newer = files.changed_since(state.start_time().into());
        inspection.unshown = newer.map(|path| project.show(path)).collect();
    }
    inspection.tasks = done_tasks(stored, facts);
    let folder = RunFolder::of(project, &state.id).review_attachments();
    // Where there is no such folder, the call of the reviewer fails and says why.
    inspection.attachment_folder = folder.unwrap_or_default().display().to_string();
}

/// A task that was filed under another name, or is too long, is left for the reviewer to open.
fn done_tasks(stored: &StoredLoop, facts: &Facts) -> Vec<(String, String)> {
    let Some(tasks) = facts.work.tasks() else {
        return Vec::new();
    };
    let target = stored.folders().target;
    let read = |name: String| {
        let places = [
            target.join(&name),
            target.join(Path::new(&name).file_name()?),
        ];
        let path = places.into_iter().find(|path| path.is_file())?;
        let text = file::read_text(&path, LONGEST_TASK).ok()??;
        Some((stored.project.show(&path), text))
    };
    let done = tasks.at(Whereabouts::Done).into_iter();
    done.filter_map(read).take(MOST_TASKS).collect()
}
