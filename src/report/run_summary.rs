//! What a person reads when a run is over.

use crate::engine::{Mode, Status, Worktree, limits};
use crate::git;
use crate::loops::{Caller, StoredLoop, work_list};
use crate::report::{advice, table};
use crate::sys::clock::now;
use crate::text::{shell, words};

pub fn text(caller: &Caller, stored: &StoredLoop) -> String {
    let state = &stored.state;
    let progress = work_list::count(stored).map(|it| it.to_string());
    let mut rows = vec![
        ("Task", state.title()),
        ("Why", words::one_line(&state.reason, 600)),
        ("Done", progress.unwrap_or_default()),
        ("Spent", limits::spent(state, now())),
        ("Logs", stored.logs()),
    ];
    // A plan alone is not yet worth merging.
    let most = if state.mode() == Some(Mode::Plan) {
        1
    } else {
        usize::MAX
    };
    rows.extend(state.worktree().into_iter().flat_map(merging).take(most));
    let next = match (state.mode(), state.status) {
        (Some(Mode::Plan), Status::Completed)
            if !stored.work_file().is_some_and(|it| it.exists()) =>
        {
            format!(
                "The agent wrote no {}. Its log may say why.",
                stored.names().work
            )
        }
        (Some(Mode::Plan), Status::Completed) => {
            let worktree = state
                .worktree()
                .map(|it| format!(" --worktree={}", it.name));
            format!(
                "Read {}. Then: ralph build{}",
                stored
                    .work_file()
                    .map(|it| stored.show_own(&it))
                    .unwrap_or_default(),
                worktree.unwrap_or_default()
            )
        }
        _ => advice::next(caller, stored),
    };
    rows.push(("Next", next));
    table::render(
        &format!(
            "Ralph: loop {} {}, at {}.",
            state.id,
            state.status.label(),
            state.position()
        ),
        &rows,
    )
}

/// Where the work is, and how to bring it into the main checkout.
fn merging(
    Worktree {
        root, branch, base, ..
    }: &Worktree,
) -> Vec<(&'static str, String)> {
    let Some(status) = git::status(root) else {
        return Vec::new();
    };
    let (folder, branch) = (
        shell::quote(&root.to_string_lossy()),
        status.branch.as_ref().unwrap_or(branch),
    );
    let branch = shell::quote(branch);
    let commits = git::commits_since(root, base);
    let mut work = format!("{} on {branch}", words::counted(commits, "commit"));
    let mut rows = vec![("Worktree", root.display().to_string())];
    if !status.dirty.is_empty() {
        work = format!("{work}; not committed: {}", words::list(&status.dirty));
    }
    rows.push(("Work", work));
    if !status.dirty.is_empty() {
        rows.push((
            "Commit",
            format!("git -C {folder} add --all && git -C {folder} commit"),
        ));
    }
    if commits > 0 || !status.dirty.is_empty() {
        rows.push(("Merge", format!("git merge {branch}")));
    }
    rows.push((
        "Remove",
        format!("git worktree remove {folder} && git branch --delete {branch}"),
    ));
    rows
}
