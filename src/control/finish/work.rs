//! A task's work: what its branch and its worktree have, and what of that can leave them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::control::landing::site::git_failed;
use crate::engine::branch::loop_ref;
use crate::engine::commits;
use crate::engine::commits::Cause;
use crate::error::{Error, Result};
use crate::git;
use crate::git::files::Difference;
use crate::git::outlook::CommitLine;
use crate::git::{
    ChangeKind, GitPath, Repo, Status, checkpoint, files, leftovers, linked, outlook,
};
use crate::loops::StoredLoop;
use crate::store::home;
use crate::sys::file;
use crate::text::words;

pub struct Work {
    /// The top of the main checkout.
    pub checkout: PathBuf,
    /// The top of the task's worktree, unless only the branch is left.
    pub root: Option<PathBuf>,
    pub branch: String,
    /// The branch's commit.
    pub tip: String,
    /// The last commit that the branch shares with the main checkout.
    pub base: String,
    /// The files as they stand, committed or not, apart from the `stranded` ones.
    pub tree: String,
    pub commits: Vec<CommitLine>,
    /// How the files differ from `base`, without what is left out.
    pub files: Vec<Difference>,
    /// The changed paths that go into no merge and no pull request, each with the reason.
    pub left_out: BTreeMap<GitPath, &'static str>,
    /// The files that no commit or checkpoint can hold, so that only the worktree has them.
    pub stranded: Vec<GitPath>,
    /// The submodules whose commits only the worktree has.
    pub unshared_submodules: Vec<String>,
    /// What git says about the worktree. It is empty where there is none.
    pub status: Status,
}

impl Work {
    /// `stored` is the task's latest loop, and `head` is the main checkout's commit.
    pub fn read(stored: &StoredLoop, checkout: &Path, head: &str) -> Result<Self> {
        let repo = Repo::at(checkout);
        let (root, branch) = places(stored, checkout)?;
        let name = words::one_line(&branch, 120);
        let tip = repo
            .resolve(&format!("refs/heads/{branch}"))
            .ok_or_else(|| {
                Error::refused(
                    format!("the branch {name} is gone"),
                    "There is nothing to merge or discard.",
                )
            })?;
        let base = git::fork_point(checkout, &tip).ok_or_else(|| {
            Error::refused(
                format!("{name} shares no commit with this checkout"),
                "Switch back to the branch that the task began from.",
            )
        })?;
        let checkpoint::Tree { id, status, unheld } = match &root {
            Some(root) => checkpoint::read_tree(Repo::at(root)).map_err(git_failed)?,
            None => checkpoint::Tree {
                id: repo.resolve(&format!("{tip}^{{tree}}")).unwrap_or_default(),
                status: Status::default(),
                unheld: Vec::new(),
            },
        };
        let mut work = Self {
            checkout: checkout.to_owned(),
            files: files::differences(repo, &base, &id).map_err(git_failed)?,
            commits: outlook::commits_beyond(repo, head, &tip).map_err(git_failed)?,
            unshared_submodules: root
                .iter()
                .flat_map(|root| leftovers::unshared_submodules(checkout, root))
                .collect(),
            left_out: BTreeMap::new(),
            stranded: Vec::new(),
            tree: id,
            root,
            branch,
            tip,
            base,
            status,
        };
        work.leave_out(stored, unheld);
        Ok(work)
    }

    fn leave_out(&mut self, stored: &StoredLoop, unheld: Vec<GitPath>) {
        let main = stored.project.working_in(None);
        let is_ralphs = main.own_files();
        let has_plan = stored.state.playbook.is_some() || stored.state.has_own_plan();
        let (plans, stop_file) = (main.plan_places(), main.stop_file());
        let staged: HashSet<&GitPath> =
            self.uncommitted(|kind| kind == ChangeKind::Added).collect();
        let repositories: HashSet<GitPath> = self
            .uncommitted(|kind| kind == ChangeKind::Repository)
            .cloned()
            .collect();
        let (mut left_out, mut stranded) = (BTreeMap::new(), Vec::new());
        for Difference { path, new, .. } in &self.files {
            let place = path.within(&self.checkout);
            let why = if has_plan && plans.contains(&place) {
                "the task's own plan"
            } else if is_ralphs(&place) || (place == stop_file && new.is_some()) {
                "a file of Ralph's"
            } else if staged.contains(path)
                && let Some(risk) = commits::risk_of(&path.name())
            {
                if risk == Cause::Secret {
                    stranded.push(path.clone());
                }
                describe_risk(risk)
            } else {
                continue;
            };
            left_out.insert(path.clone(), why);
        }
        for path in unheld {
            let name = path.name().into_owned();
            if let Some(folder) = commits::dependency_folder(&name) {
                // A set-up can install packages again, so they keep no worktree alive.
                left_out.insert(GitPath(folder.into()), describe_risk(Cause::Dependencies));
                continue;
            }
            let why = match commits::risk_of(&name) {
                _ if repositories.contains(&path) => "work in another repository",
                Some(risk) => describe_risk(risk),
                None => "a new file of more than 5 MB",
            };
            left_out.insert(path.clone(), why);
            stranded.push(path);
        }
        // A submodule can have both a new commit, which is merged, and changes that are not.
        self.files
            .retain(|file| !left_out.contains_key(&file.path) || repositories.contains(&file.path));
        (self.left_out, self.stranded) = (left_out, stranded);
    }

    /// The paths whose changes are in no commit, and are of a kind that `fits`.
    pub fn uncommitted(&self, fits: fn(ChangeKind) -> bool) -> impl Iterator<Item = &GitPath> {
        let changes = self.status.changes.iter();
        changes.filter(move |it| fits(it.kind)).map(|it| &it.path)
    }

    /// Returns a test for the changed paths that are no part of what is merged.
    pub fn is_left_out(&self) -> impl Fn(&GitPath) -> bool {
        let taken: HashSet<&GitPath> = self.files.iter().map(|file| &file.path).collect();
        move |path| !taken.contains(path)
    }

    /// Keeps the branch and the uncommitted files under a ref of the loop, and returns the ref.
    pub fn save(&self, loop_id: &str, label: &str) -> Result<String> {
        let repo = Repo::at(&self.checkout);
        let stem = loop_ref(loop_id, label);
        let save = || {
            let head = self.status.head.as_ref().unwrap_or(&self.tip);
            if *head != self.tip {
                checkpoint::keep_numbered(repo, &self.tip, &stem)?;
            }
            let message = "A checkpoint of Ralph's";
            let id = checkpoint::commit_tree(repo, &self.tree, Some(head), message)?;
            checkpoint::keep_numbered(repo, &id, &stem)
        };
        save().map_err(git_failed)
    }

    /// Removes the worktree and the branch. The caller must have saved the work.
    pub fn remove(&self) -> Result<()> {
        let repo = Repo::at(&self.checkout);
        // Git also lists a worktree whose folder was deleted by hand, and then keeps its branch.
        let listed = linked::holders(&self.checkout, &self.branch).map_err(git_failed)?;
        let folder = home::worktrees_of(&self.checkout)?;
        let deleted = listed
            .iter()
            .filter(|it| it.starts_with(&folder) && !it.exists());
        for root in self.root.iter().chain(deleted) {
            linked::remove(&self.checkout, root).map_err(git_failed)?;
        }
        if let Some(shared) = git::trees::shared_folder(&self.checkout) {
            git::hidden::forget_removed_worktrees(repo, &shared);
        }
        repo.ask(&["branch", "--delete", "--force", "--", &self.branch])
            .map(drop)
            .map_err(git_failed)
    }
}

fn describe_risk(risk: Cause) -> &'static str {
    match risk {
        Cause::Dependencies => "installed packages",
        _ => "a possible secret",
    }
}

/// The top of the loop's worktree if that is still there, and its branch. Anyone can write a state,
/// and finishing removes both, so only a worktree and a branch that Ralph would have made count.
fn places(stored: &StoredLoop, checkout: &Path) -> Result<(Option<PathBuf>, String)> {
    let folder = home::worktrees_of(checkout)?;
    let worktree = stored.state.worktree().filter(|it| {
        file::resolve(&it.root) == folder.join(&it.name)
            && (it.branch == format!("ralph/{}", it.name)
                || it.branch.starts_with(&format!("ralph-{}", it.name)))
    });
    let worktree = worktree.ok_or_else(|| {
        Error::refused(
            format!(
                "loop {} has no worktree that Ralph made for this checkout",
                stored.state.id
            ),
            "Use git to merge or delete its branch.",
        )
    })?;
    let root = folder.join(&worktree.name);
    if root.exists() && !linked::is_usable(&root) {
        return Err(Error::refused(
            format!("git cannot read the worktree {}", root.display()),
            "Run git worktree repair.",
        ));
    }
    Ok((root.exists().then_some(root), worktree.branch.clone()))
}
