//! Starts and stops a task's runs. Each run is a separate `ralph` process that works in the task's
//! worktree.

use std::io::Write;

use serde_json::Value;

use crate::board::services::follow::FollowCommand;
use crate::board::services::names::worktree_of;
use crate::board::services::tasks::TaskEdit;
use crate::board::services::{
    Board, RunKind, ServiceResult, cards, follow, launch, loops, steering, task_lock, tasks,
};
use crate::control::stop_file;
use crate::engine::{Mode, Status};
use crate::error::Error;
use crate::store::board::Column;

pub struct StartedRun {
    pub message: String,
    pub follow: FollowCommand,
}

impl StartedRun {
    /// `what` names the work, and `started` is the runner's event of that name.
    pub fn new(board: &Board, what: &str, started: &Value) -> Self {
        let [loop_id, branch] = [&started["loop_id"], &started["worktree"]["branch"]]
            .map(|it| it.as_str().unwrap_or_default());
        Self {
            message: format!("started {what} on {branch}, as loop {loop_id}."),
            follow: follow::command(board, loop_id),
        }
    }
}

/// Starts a run, and moves the task to In Progress only if that succeeds. A `limit` is saved in the
/// task for later runs.
pub fn start(
    board: &Board,
    id: &str,
    kind: RunKind,
    limit: Option<u32>,
) -> ServiceResult<StartedRun> {
    let task = tasks::get(board, id)?;
    kind.ensure_fits(&task.fields)?;
    let _lock = task_lock::acquire(board, id, "started")?;
    let has_new_branch = cards::get(board, id)?.ending().is_some();
    let mut goal = tempfile::NamedTempFile::new()?;
    let text = format!("{}\n\n{}", task.fields.title, task.fields.description);
    goal.write_all(text.trim_end().as_bytes())?;
    let goal = goal.into_temp_path();
    let limit_flag = format!(
        "--max-iterations={}",
        limit.unwrap_or(kind.limit(&task.fields))
    );
    let (subcommand, arguments, description): (_, &[&str], _) = match kind {
        RunKind::Playbook(mode) => (
            mode.name(),
            &["--own-plan", "--goal-file"],
            format!("{} mode", mode.name()),
        ),
        RunKind::Turn { needs_promise } => (
            "run",
            if needs_promise {
                &["--min-iterations=1", "--prompt-file"]
            } else {
                &["--one-turn", "--min-iterations=0", "--prompt-file"]
            },
            "one turn".to_owned(),
        ),
    };
    let mut command = launch::command(board, subcommand);
    command
        .args(arguments)
        .arg(&goal)
        .arg(limit_flag)
        .arg(format!("--worktree={}", worktree_of(id)));
    // A plan is neither checked nor reviewed, but its agent may need the packages.
    command.args(board.checks.setup_flag());
    if kind != RunKind::Playbook(Mode::Plan) {
        command
            .args(board.checks.verify_flags())
            .args(board.checks.review_flags(None));
    }
    let started = launch::detach(command.args(&board.agent_flags))?;
    let mut edit = TaskEdit {
        status: Some(Column::InProgress),
        error: Some(String::new()),
        pull_request: has_new_branch.then(String::new),
        ..TaskEdit::default()
    };
    match kind {
        RunKind::Playbook(Mode::Plan) => edit.plan_iterations = limit,
        RunKind::Playbook(Mode::Build) => edit.build_iterations = limit,
        RunKind::Turn { .. } => {}
    }
    let mut run = StartedRun::new(board, &description, &started);
    if let Err(error) = tasks::edit(board, id, &edit) {
        run.message = format!("{} The task was not moved: {error}", run.message);
    }
    Ok(run)
}

/// Asks the task's run to end after its iteration. A run with no runner or no worktree would never
/// see the request, so it is cancelled.
pub fn stop(board: &Board, id: &str) -> ServiceResult<String> {
    tasks::get(board, id)?;
    let idle = || Error::refused("this task is not running", "There is nothing to stop.");
    let loops = loops::index(board)?;
    let unfinished = loops
        .latest_of(id)
        .filter(|summary| !summary.status.is_finished())
        .ok_or_else(idle)?;
    let (_, stored) = loops::load(board, &unfinished.id)?;
    if !stored.state.has_runner() || !stored.project.root.is_dir() {
        return steering::cancel(board, &unfinished.id, None);
    }
    stop_file::ask(&stored.project)?;
    let when = if stored.state.status == Status::Running {
        "when its iteration ends"
    } else {
        "now"
    };
    Ok(format!("loop {} stops {when}.", unfinished.id))
}
