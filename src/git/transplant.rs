//! Taking a piece of work from the commit that it was built on, and putting it on another.

use std::ffi::OsStr;
use std::time::Duration;

use crate::engine::finished::TRAILER;
use crate::engine::landing::BranchCommit;
use crate::git::command::{Git, GitError, ask};
use crate::git::path::{GitPath, nul_separated};
use crate::git::repo::{Index, Repo, checked_id};
use crate::git::work_tree::ChangeKind;
use crate::git::{checkpoint, files};

/// A commit's author and message.
pub struct Authorship {
    /// The variables that tell git who wrote the commit, and when.
    author: Vec<(&'static str, String)>,
    pub message: String,
}

impl Authorship {
    pub fn of_user(message: String) -> Self {
        Self {
            author: Vec::new(),
            message,
        }
    }
}

pub fn authorship(repo: Repo, commit: &str) -> Result<Authorship, GitError> {
    let answer = repo.ask(&[
        "log",
        "--no-show-signature",
        "--encoding=UTF-8",
        "--max-count=1",
        "--format=%an%x00%ae%x00%aI%x00%B",
        checked_id(commit)?,
        "--",
    ])?;
    let mut fields = answer.splitn(4, '\0').map(str::to_owned);
    let mut next = || fields.next().unwrap_or_default();
    Ok(Authorship {
        author: ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"]
            .map(|name| (name, next()))
            .into(),
        message: next() + "\n",
    })
}

/// Whether the user has git sign each commit.
pub fn signs_commits(repo: Repo) -> bool {
    ask(repo.root, &["config", "--type=bool", "commit.gpgSign"])
        .is_some_and(|answer| answer.concat().trim() == "true")
}

/// Makes a commit that is on no branch, with the user as its committer. No hook runs.
pub fn commit(
    repo: Repo,
    tree: &str,
    parent: &str,
    authorship: &Authorship,
    signs: bool,
) -> Result<String, GitError> {
    let arguments = [
        "-c",
        "i18n.commitEncoding=UTF-8",
        "commit-tree",
        if signs { "-S" } else { "--no-gpg-sign" },
        "-p",
        checked_id(parent)?,
        checked_id(tree)?,
    ];
    let author = authorship.author.iter();
    let env: Vec<_> = author.map(|(name, it)| (*name, OsStr::new(it))).collect();
    let git = Git {
        input: authorship.message.as_bytes(),
        env: &env,
        deadline: Duration::from_secs(600),
        wanted: repo.wanted,
        ..Git::new(repo.root, &arguments)
    };
    Ok(git.fields()?.concat().trim().to_owned())
}

/// All that differs between two commits, as one commit on `base`.
pub struct Work {
    pub commit: String,
    pub paths: Vec<GitPath>,
}

/// The changes from `base` to `head`, without the paths that are `left_out`.
pub fn extract(
    repo: Repo,
    base: &str,
    head: &str,
    authorship: &Authorship,
    left_out: &dyn Fn(&GitPath) -> bool,
) -> Result<Work, GitError> {
    let changed = files::differences(repo, base, head)?;
    let (undone, paths): (Vec<GitPath>, Vec<GitPath>) =
        changed.into_iter().map(|it| it.path).partition(left_out);
    let index = Index::empty()?;
    repo.run(&["read-tree", checked_id(head)?], &[], Some(&index))?;
    restore(repo, base, &["--staged"], &undone, Some(&index))?;
    let tree = repo.write_tree(&index)?;
    Ok(Work {
        commit: commit(repo, &tree, base, authorship, false)?,
        paths,
    })
}

/// Gives the paths the versions that a commit has, in the `places` that `git restore` names.
fn restore<'a>(
    repo: Repo,
    source: &str,
    places: &[&str],
    paths: impl IntoIterator<Item = &'a GitPath>,
    index: Option<&Index>,
) -> Result<(), GitError> {
    let list = nul_separated(paths);
    if list.is_empty() {
        return Ok(());
    }
    let source = format!("--source={source}");
    let command = [
        "--literal-pathspecs",
        "restore",
        "--quiet",
        "--pathspec-from-file=-",
        "--pathspec-file-nul",
        &source,
    ];
    repo.run(&[&command, places].concat(), &list, index)
        .map(drop)
}

/// Discards the changes to these tracked paths, and any conflict in them.
pub fn discard<'a>(
    repo: Repo,
    paths: impl IntoIterator<Item = &'a GitPath>,
) -> Result<(), GitError> {
    restore(repo, "HEAD", &["--staged", "--worktree"], paths, None)
}

/// Adds a commit's changes to the files and the index. Returns the paths that conflict, which then
/// have git's markers where they are text.
pub fn apply(repo: Repo, commit: &str) -> Result<Vec<GitPath>, GitError> {
    // A remembered resolution would put something in the files that nobody has asked for.
    let arguments = [
        "-c",
        "rerere.enabled=false",
        "cherry-pick",
        "--no-commit",
        checked_id(commit)?,
    ];
    let Err(error) = repo.ask(&arguments) else {
        return Ok(Vec::new());
    };
    let changes = repo.status()?.changes.into_iter();
    let unmerged = changes.filter(|it| it.kind == ChangeKind::Unmerged);
    let conflicts: Vec<GitPath> = unmerged.map(|it| it.path).collect();
    if conflicts.is_empty() {
        Err(error)
    } else {
        Ok(conflicts)
    }
}

/// Stages conflicting paths as they are on disk, so that git no longer counts them as unmerged.
pub fn settle(repo: Repo, paths: &[GitPath]) -> Result<(), GitError> {
    let arguments = [
        "update-index",
        "--add",
        "--remove",
        "--replace",
        "-z",
        "--stdin",
    ];
    repo.run(&arguments, &nul_separated(paths), None).map(drop)
}

/// For an agent: the commits that `tip` has gained since the commit `work` was built, and the start
/// of their changes. Where `paths` are given, only the changes to those are shown.
pub fn account_since(repo: Repo, work: &str, tip: &str, paths: &[GitPath]) -> String {
    const LONGEST: usize = 12_000;
    let account = || -> Result<String, GitError> {
        let range = format!("{}^..{}", checked_id(work)?, checked_id(tip)?);
        let plainly = [
            "--literal-pathspecs",
            "log",
            "--no-show-signature",
            "--no-color",
        ];
        let subjects = ["--max-count=30", "--format=%h %s", &range, "--"];
        let subjects = repo.ask(&[&plainly[..], &subjects].concat())?;
        let names: Vec<_> = paths.iter().take(50).map(GitPath::name).collect();
        let mut patch = vec![
            "--patch",
            "--no-ext-diff",
            "--max-count=10",
            "--format=%h %s",
        ];
        patch.extend([&range, "--"]);
        patch.extend(names.iter().map(|name| &**name));
        let patch = repo.ask(&[&plainly[..], &patch].concat())?;
        Ok(format!("{subjects}\n\n{patch}"))
    };
    let text = account().unwrap_or_default();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…\n`git show` has the rest.", &text[..end]),
        None => text,
    }
}

/// What is staged at one moment. Nothing that a check stages later gets into it.
pub struct Staged(Index);

impl Staged {
    pub fn now(repo: Repo) -> Result<Self, GitError> {
        Index::copy_of(repo).map(Self)
    }

    /// The tree, with these paths as they are on disk.
    pub fn tree_with(&self, repo: Repo, paths: &[GitPath]) -> Result<String, GitError> {
        checkpoint::stage(repo, &self.0, paths)?;
        repo.write_tree(&self.0)
    }
}

/// Moves HEAD, and with it any branch that is checked out, unless it has left `old`. The files and
/// the index stay as they are.
pub fn advance(repo: Repo, old: &str, new: &str) -> Result<(), GitError> {
    let (old, new) = (checked_id(old)?, checked_id(new)?);
    repo.ask(&["update-ref", "-m", "ralph: land", "HEAD", new, old])
        .map(drop)
}

/// Brings the submodules that are checked out to the commits that the index names. One that cannot
/// follow stays as it is, and the checks then show whether that matters.
pub fn update_submodules(repo: Repo) {
    if repo.root.join(".gitmodules").is_file() {
        let _ = repo.ask(&["submodule", "--quiet", "update", "--recursive"]);
    }
}

/// The commits from `base` to `head` along the first parents, oldest first.
pub fn commits_between(repo: Repo, base: &str, head: &str) -> Result<Vec<BranchCommit>, GitError> {
    let format = format!("--format=%H%n%ct%n%(trailers:key={TRAILER},valueonly)");
    let range = format!("{}..{}", checked_id(base)?, checked_id(head)?);
    let answer = repo.ask(&[
        "log",
        "--no-show-signature",
        "-z",
        "--first-parent",
        "--reverse",
        &format,
        &range,
        "--",
    ])?;
    let read = |entry: &str| {
        let mut lines = entry.lines();
        Some(BranchCommit {
            id: lines.next()?.to_owned(),
            seconds: lines.next()?.parse().ok()?,
            trailers: lines.map(str::to_owned).collect(),
        })
    };
    Ok(answer.split('\0').filter_map(read).collect())
}
