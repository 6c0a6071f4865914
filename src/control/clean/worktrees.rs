//! The worktrees that Ralph has made, as `ralph clean` lists them.

use std::path::Path;

use crate::control::clean::item::{Branch, Item, Thing, git_failed, repo_of};
use crate::engine::cleaning::WorktreeFacts;
use crate::engine::{Mode, Worktree, cleaning};
use crate::error::Result;
use crate::evidence::work_file;
use crate::git;
use crate::git::leftovers::ListedTree;
use crate::git::{Repo, leftovers};
use crate::loops::StoredLoop;
use crate::prd::Story;
use crate::report::merging::{RecordFile, record_files};
use crate::store::{Project, home};
use crate::sys::file;
use crate::text::words;

/// `loops` has the latest first.
pub fn items(project: &Project, loops: &[StoredLoop]) -> Result<Vec<Item>> {
    let Some(repo) = repo_of(project) else {
        return Ok(Vec::new());
    };
    let folder = home::worktrees_of(repo.root)?;
    let trees = leftovers::work_trees(repo).map_err(git_failed)?;
    let item = |tree: &ListedTree| {
        let tree = tree.clone();
        let name = file::shown(&tree.root, &folder);
        if name == home::LANDING_TREE {
            return Item {
                label: "the worktree that `ralph land` left".to_owned(),
                names: vec![name],
                hold: None,
                thing: Thing::Worktree {
                    tree,
                    branch: Branch::Untouched,
                },
            };
        }
        of_run(repo, name, tree, &trees, loops)
    };
    let is_ralphs = |tree: &&ListedTree| tree.root != folder && tree.root.starts_with(&folder);
    Ok(trees.iter().filter(is_ralphs).map(item).collect())
}

fn of_run(
    repo: Repo,
    name: String,
    tree: ListedTree,
    all: &[ListedTree],
    loops: &[StoredLoop],
) -> Item {
    let worked_here = |stored: &&StoredLoop| {
        let worktree = stored.state.worktree();
        worktree.is_some_and(|it| file::resolve(&it.root) == tree.root)
    };
    let worker_of = |stored: &StoredLoop| Worktree::worker_named(&name, &stored.state.id);
    let employer = loops.iter().find(|stored| worker_of(stored).is_some());
    let is_needed = |branch: &String| {
        let mut states = loops.iter().map(|stored| &stored.state);
        states.any(|state| cleaning::needs_branch(state, branch))
    };
    let loops: Vec<&StoredLoop> = loops.iter().filter(worked_here).collect();
    let (latest, is_gone) = (loops.first(), !tree.root.exists());
    let mut facts = WorktreeFacts {
        loops: loops.iter().map(|stored| &stored.state).collect(),
        is_gone,
        is_locked: tree.is_locked,
        uncommitted: Some(Vec::new()),
        is_merged: leftovers::is_merged(repo, &tree.head),
        ..WorktreeFacts::default()
    };
    if let Some(stored) = employer {
        // A worker's commits land as new ones, so only a story that it still has counts.
        let mut shifts = stored.state.runtime.jobs.iter().flat_map(|it| it.shifts());
        facts.is_merged = shifts.all(|(_, shift)| Some(shift.worker) != worker_of(stored));
        facts.loops.push(&stored.state);
    }
    if !is_gone {
        let records = latest
            .map(|stored| record_files(stored))
            .unwrap_or_default();
        facts.uncommitted = uncommitted(&tree.root, &records);
        if let (Some(files), Some(stored)) = (&mut facts.uncommitted, latest) {
            files.extend(unbuilt_plan(stored));
        }
        facts.unshared_submodules = leftovers::unshared_submodules(repo.root, &tree.root);
        facts.uncollected = latest
            .filter(|stored| records.iter().any(|record| has_news(stored, record)))
            .map(|stored| stored.state.id.as_str());
    }
    let own_branch = latest.and_then(|stored| Some(&stored.state.worktree()?.branch));
    let branch = match own_branch.map(|name| fate_of(repo, name, &tree, all)) {
        Some(Branch::Goes(name)) if is_needed(&name) => Branch::Untouched,
        fate => fate.unwrap_or(Branch::Untouched),
    };
    let label = format!("worktree {}", words::one_line(&name, 120));
    let latest_id = latest
        .copied()
        .or(employer)
        .map(|stored| stored.state.id.clone());
    Item {
        names: [name].into_iter().chain(latest_id).collect(),
        label,
        hold: cleaning::worktree_hold(&facts),
        thing: Thing::Worktree { tree, branch },
    }
}

/// `name` is the branch of the loop in `tree`. Under `--jobs` that is the PRD's, which may be any
/// branch of the person's, and the worktree has let go of it.
fn fate_of(repo: Repo, name: &str, tree: &ListedTree, all: &[ListedTree]) -> Branch {
    let is_ralphs = name.starts_with("ralph/") || name.starts_with("ralph-");
    let holds_it = |other: &ListedTree| other != tree && other.branch.as_deref() == Some(name);
    match repo.resolve(&format!("refs/heads/{name}")) {
        Some(tip) if !leftovers::is_merged(repo, &tip) => Branch::Unmerged(name.to_owned()),
        Some(_) if is_ralphs && !all.iter().any(holds_it) => Branch::Goes(name.to_owned()),
        _ => Branch::Untouched,
    }
}

/// The changed files, apart from the record, which `has_news` judges.
fn uncommitted(root: &Path, records: &[RecordFile]) -> Option<Vec<String>> {
    // Without this link, git would answer for any repository around the folder.
    git::own_folder(root)?;
    let mut dirty = git::status(root)?.dirty;
    dirty.retain(|name| records.iter().all(|record| record.copy != root.join(name)));
    Some(dirty)
}

/// The name of a task's own plan, if work is left in the plan. Git does not see that file.
fn unbuilt_plan(stored: &StoredLoop) -> Option<String> {
    let path = stored.project.plan();
    let boxes = work_file::plan(&path).ok()?.boxes;
    let is_unbuilt = boxes.iter().any(|it| !it.done) || stored.state.mode() == Some(Mode::Plan);
    (stored.state.has_own_plan() && is_unbuilt).then(|| stored.project.show(&path))
}

/// Whether the worktree's copy has marks or notes that the main checkout has not got.
fn has_news(stored: &StoredLoop, RecordFile { original, copy, .. }: &RecordFile) -> bool {
    let text = |path: &Path| work_file::text(path).unwrap_or_default();
    let Ok(copied) = work_file::text(copy) else {
        return true;
    };
    let given = text(&stored.project.given_copy(original));
    // One story's mark reads like another's, so marks are compared by story.
    let passed = |path: &Path| -> Vec<String> {
        let stories = work_file::stories(path).unwrap_or_default().stories;
        let passed = stories.iter().filter(|story| story.passes);
        passed.map(Story::heading).collect()
    };
    let known = passed(original);
    copied != given
        && (cleaning::has_own_lines(&copied, &given, &text(original))
            || passed(copy).iter().any(|story| !known.contains(story)))
}
