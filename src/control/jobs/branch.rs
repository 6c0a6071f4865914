//! The result's branch. The whole loop's worktree has it only while Ralph is at work, so that a
//! person can check it out at any other time.

use std::path::Path;

use crate::control::branch::rest;
use crate::control::jobs::whole;
use crate::control::jobs::whole::Home;
use crate::control::landing::site::{Site, git_failed, passed_in};
use crate::control::provision;
use crate::engine::branch::{loop_ref, short_id};
use crate::engine::jobs::outcome;
use crate::engine::stories::StoryStatus;
use crate::engine::{Contract, finished};
use crate::error::{Error, Result};
use crate::git::{ChangeKind, GitPath, Repo, checkpoint, files, linked, transplant};
use crate::loops::{Loops, StoredLoop};
use crate::prd::Story;
use crate::store::progress_notes;
use crate::store::runs::RunFolder;
use crate::sys::file;
use crate::sys::file::Survives;
use crate::text::{shell, words};

/// Refuses a branch that a work tree other than `own` has checked out.
pub fn ensure_free(own: &Path, repository: &Path, branch: &str) -> Result<()> {
    let holders = linked::holders(repository, branch).map_err(git_failed)?;
    let Some(holder) = holders.iter().find(|holder| *holder != own) else {
        return Ok(());
    };
    let command = if holder.is_dir() {
        let folder = shell::quote(&holder.to_string_lossy());
        format!("git -C {folder} switch --detach")
    } else {
        "git worktree prune".to_owned()
    };
    Err(Error::refused(
        format!(
            "the branch {} is checked out in {}, so Ralph cannot move it",
            words::one_line(branch, 120),
            holder.display()
        ),
        format!("This frees it: {command}"),
    ))
}

/// Saves a worktree's files under a ref, if any path that `is_work` has changed, and removes those
/// of the paths that are untracked and saved. Returns the ref.
pub fn save_and_remove(
    repo: Repo,
    loop_id: &str,
    is_work: &dyn Fn(&GitPath) -> bool,
) -> Result<Option<String>> {
    let status = repo.status().map_err(git_failed)?;
    if !status.changes.iter().any(|change| is_work(&change.path)) {
        return Ok(None);
    }
    let tree = checkpoint::read_tree(repo).map_err(git_failed)?;
    let mut held = tree.status.changes;
    held.retain(|change| is_work(&change.path) && !tree.unheld.contains(&change.path));
    if held.is_empty() {
        return Ok(None);
    }
    let parent = tree.status.head.as_deref();
    let name = checkpoint::commit_tree(repo, &tree.id, parent, "Files that were in Ralph's way")
        .and_then(|id| checkpoint::keep_numbered(repo, &id, &loop_ref(loop_id, "displaced")))
        .map_err(git_failed)?;
    for change in held.iter().filter(|it| it.kind == ChangeKind::Untracked) {
        // The set-up may have made the file, and then makes it again.
        provision::forget_setup(repo.root)?;
        fs_err::remove_file(change.path.within(repo.root))?;
    }
    Ok(Some(name))
}

pub fn about_displaced(name: &str) -> String {
    format!("Note: the changes in the loop's worktree were in the way, and are saved as {name}.")
}

pub fn site<'a>(
    whole: &'a StoredLoop,
    contract: &'a Contract,
    home: &'a Home,
    wanted: &'a dyn Fn() -> bool,
    announce: &'a dyn Fn(&str),
) -> Site<'a> {
    Site {
        repo: Repo {
            root: home.root,
            wanted,
        },
        project: &whole.project,
        contract,
        record: &home.record,
        setup_log: Some(RunFolder::of(&whole.project, &whole.state.id).setup_log()),
        announce,
    }
}

/// What `take` has found.
#[derive(Default)]
pub struct Taken {
    /// The loop was taking a turn of its own, whose work is still in the files.
    pub has_own_work: bool,
    pub notes: Vec<String>,
}

/// Puts the worktree on the branch, wherever that now is, and brings the files and the loop up to
/// it. This also finishes a landing that a kill has cut short. The caller must hold the work lock.
pub fn take(whole: &mut StoredLoop) -> Result<Taken> {
    let contract = whole::terms(whole)?;
    let home = whole::home(whole, &contract)?;
    let known = whole.clone();
    let site = site(&known, &contract, &home, &|| true, &|_| ());
    let (repo, jobs) = (site.repo, whole::jobs(&known)?);
    ensure_free(home.root, home.root, home.branch)?;
    linked::wait_for_index(home.root);
    let head = repo.resolve(&format!("refs/heads/{}", home.branch));
    let head = head.ok_or_else(|| {
        let name = shell::quote(&words::one_line(home.branch, 200));
        let hint = format!(
            "This brings it back: git branch {name} {}",
            short_id(&jobs.tip)
        );
        Error::refused(format!("the branch {name} is gone"), hint)
    })?;
    let untouchable = contract.commits.iter().flat_map(|it| it.untouchable.keys());
    let untouchable: Vec<&String> = untouchable.collect();
    let is_work = |path: &GitPath| {
        !home.record.contains(&path.within(home.root))
            && !untouchable.iter().any(|name| **name == path.name())
    };
    let mut taken = Taken::default();
    let status = repo.status().map_err(git_failed)?;
    let was_attached = status.branch.is_some();
    // The commit that the files are from.
    let old = status
        .head
        .filter(|_| !was_attached)
        .unwrap_or(jobs.tip.clone());
    if jobs.is_finishing && (was_attached || head == old) {
        linked::attach(repo, home.branch).map_err(git_failed)?;
        rest::wake(whole)?;
        let changes = repo.status().map_err(git_failed)?.changes;
        taken.has_own_work = changes.iter().any(|change| is_work(&change.path));
        if taken.has_own_work {
            return Ok(taken);
        }
    }
    // After a kill these are the files of a landing, whose work is kept anyway.
    if let (Some(name), false) = (
        save_and_remove(repo, &known.state.id, &is_work)?,
        was_attached,
    ) {
        taken.notes.push(about_displaced(&name));
    }
    linked::attach(repo, home.branch).map_err(git_failed)?;
    site.tidy(None)?;
    update_record(&site, &old, &head)?;
    taken.notes.extend(catch_up(whole, &site, &head)?);
    Ok(taken)
}

/// Gives the PRD and progress.txt what the branch has changed in them from `old` to `head`.
fn update_record(site: &Site, old: &str, head: &str) -> Result<()> {
    let (repo, record) = (site.repo, site.record);
    if old != head {
        let versions = |path| [old, head].map(|commit| site.bytes_at(commit, path));
        if let [before, Some(after)] = versions(&record.prd)
            && before.as_ref() != Some(&after)
        {
            file::write(&record.prd, &after, Survives::Crash)?;
        }
        let [before, after] = versions(&record.progress).map(Option::unwrap_or_default);
        progress_notes::take_in(&record.progress, &before, &after)?;
    }
    files::unstage(repo, &site.committed_record()).map_err(git_failed)
}

/// Brings the loop from the tip that it knows to `head`. Returns a line for each story that has
/// landed in between.
fn catch_up(whole: &mut StoredLoop, site: &Site, head: &str) -> Result<Vec<String>> {
    let (record, old) = (site.record, whole::jobs(whole)?.tip.clone());
    let (mut marked, mut commits) = (Vec::new(), Vec::new());
    if old != head {
        let passed_at = |commit| {
            site.bytes_at(commit, &record.prd)
                .and_then(|it| passed_in(&it))
        };
        let before = passed_at(&old).unwrap_or_default();
        marked = passed_at(head).unwrap_or_default();
        marked.retain(|story| before.iter().all(|it| it.key() != story.key()));
        commits = transplant::commits_between(site.repo, &old, head).unwrap_or_default();
    }
    whole::change(whole, |stored, _| {
        let (_, stories) = whole::stories(stored)?;
        let (mut said, mut on, mut off) = (Vec::new(), Vec::new(), Vec::new());
        for entry in stories.entries.iter().filter(|entry| !entry.is_settled()) {
            let (key, trailer) = (entry.key(), finished::trailer_value(entry.key()));
            let own = commits.iter().rfind(|it| it.trailers.contains(&trailer));
            let is_queued = whole::jobs(stored)?.queue().any(|job| job.key == key);
            if (is_queued && own.is_some()) || marked.iter().any(|it| it.key() == key) {
                let commit = own.map_or(head, |it| &it.id);
                let line = outcome::land(&mut stored.state, &stories, key, commit);
                said.push(format!("Ralph: {line}"));
                on.push(Story::clone(&entry.story));
            } else if entry.status == StoryStatus::Claimed {
                off.push(key);
            }
        }
        record.set_marks(&on, &off)?;
        if let Some(jobs) = &mut stored.state.runtime.jobs {
            head.clone_into(&mut jobs.tip);
        }
        Ok(said)
    })
}

/// Where the branch is not as Ralph left it, lets go of the branch and returns sentences about that.
/// The caller must hold the work lock.
pub fn let_go_if_moved(whole: &StoredLoop, home: &Home) -> Result<Option<String>> {
    let repo = Repo::at(home.root);
    let tip = &whole::jobs(whole)?.tip;
    if linked::head_on(repo, home.branch).as_ref() == Some(tip) {
        return Ok(None);
    }
    let head = repo.resolve(&format!("refs/heads/{}", home.branch));
    linked::detach(repo, tip).map_err(git_failed)?;
    let name = words::one_line(home.branch, 120);
    Ok(Some(match head {
        Some(head) if head != *tip => format!(
            "Someone moved the branch {name} from {} to {}. All work is kept, and a resume lands it on the branch as it then is.",
            short_id(tip),
            short_id(&head)
        ),
        Some(_) => format!("Someone took the loop's worktree off the branch {name}."),
        None => format!(
            "Someone deleted the branch {name}, which was at {}.",
            short_id(tip)
        ),
    }))
}

/// Lets go of the branch. A failure only leaves it checked out in the loop's worktree.
pub fn release(whole: &StoredLoop) {
    let contract = whole.contract().unwrap_or_default();
    if let Ok(home) = whole::home(whole, &contract) {
        let _ = linked::leave_branch(Repo::at(home.root));
    }
}

/// The branch, for the length of a person's command that may commit on it.
pub struct Borrowed(StoredLoop);

/// `None` where the loop has no workers, or cannot have its branch just now. The caller must
/// hold the work lock until the result is dropped.
pub fn borrow(whole: &mut StoredLoop) -> Result<Option<Borrowed>> {
    let contract = whole.contract().unwrap_or_default();
    let home = whole::home(whole, &contract);
    let (Some(jobs), Ok(home)) = (&whole.state.runtime.jobs, home) else {
        return Ok(None);
    };
    // A later loop on the same branch has the same worktree.
    let is_rival = |other: &StoredLoop| {
        other.state.id != whole.state.id
            && !other.state.status.is_finished()
            && other.project.root == whole.project.root
    };
    if !home.root.is_dir() || Loops::of(&whole.project).loops.iter().any(is_rival) {
        return Ok(None);
    }
    if !whole.state.has_runner() {
        take(whole)?;
    } else if Repo::at(home.root).resolve("HEAD").as_ref() != Some(&jobs.tip) {
        return Ok(None);
    }
    Ok(Some(Borrowed(whole.clone())))
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let whole = &mut self.0;
        if !whole.state.has_runner() {
            return release(whole);
        }
        let head = Repo::at(&whole.project.root).resolve("HEAD");
        // Where this fails, the runner pauses for a branch that has moved.
        let _ = whole::change(whole, |stored, _| {
            if let (Some(jobs), Some(head)) = (&mut stored.state.runtime.jobs, head) {
                jobs.tip = head;
            }
            Ok(())
        });
    }
}
