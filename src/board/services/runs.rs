//! A task's runs. Each is a `ralph` process of its own, in the task's worktree, and outlives the board.

use std::ffi::OsString;
use std::io::Write;
use std::process::Command;

use serde_json::Value;

use crate::board::services;
use crate::board::services::tasks::worktree_of;
use crate::board::services::{Answer, Board, Edit, lock_mutex};
use crate::engine::{Mode, Status};
use crate::error::Error;
use crate::store::board::{Column, Fields};
use crate::store::runs;
use crate::sys::file::Survives;
use crate::sys::{file, process, text};
use crate::text::{shell, words};

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    Playbook(Mode),
    /// One turn of the agent, for an ordinary task.
    Turn,
}

impl Job {
    pub fn limit(self, task: &Fields) -> u32 {
        match self {
            Self::Playbook(mode @ Mode::Plan) => task.plan_iterations.unwrap_or(mode.iterations()),
            Self::Playbook(mode @ Mode::Build) => {
                task.build_iterations.unwrap_or(mode.iterations())
            }
            Self::Turn => 1,
        }
    }

    fn ensure_fits(self, task: &Fields) -> Result<(), Error> {
        match (self, task.ralph_enabled) {
            (Self::Turn, true) => Err(Error::usage(
                "this task is in Ralph Mode",
                "Use the Ralph controls, Start Plan and Start Build, in place of Run.",
            )),
            (Self::Playbook(_), false) => Err(Error::usage(
                "Ralph Mode is not enabled for this task",
                "Enable it there, or use Run.",
            )),
            _ => Ok(()),
        }
    }
}

pub struct Started {
    pub message: String,
    pub follow: Follow,
}

/// The command that shows a run in a terminal.
pub struct Follow {
    pub loop_id: String,
    /// The program, and then its arguments.
    pub words: Vec<OsString>,
}

impl Follow {
    /// The command as it is typed into this platform's shell, which on Windows is PowerShell.
    pub fn line(&self) -> String {
        let quote = if cfg!(windows) {
            shell::quote_for_powershell
        } else {
            shell::quote
        };
        let words: Vec<String> = self
            .words
            .iter()
            .map(|word| quote(&word.to_string_lossy()))
            .collect();
        format!(
            "{}{}",
            if cfg!(windows) { "& " } else { "" },
            words.join(" ")
        )
    }
}

/// The sole right to start or delete a task, until it is dropped.
pub struct Claim<'a>(&'a Board, String);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        lock_mutex(&self.0.starting).remove(&self.1);
    }
}

impl Board {
    pub fn claim(&self, id: &str) -> Answer<Claim<'_>> {
        if lock_mutex(&self.starting).insert(id.to_owned()) {
            return Ok(Claim(self, id.to_owned()));
        }
        Err(Error::refused("this task is already being started", "Give it a moment.").into())
    }

    /// Starts a run, and only then changes the task. A `limit` becomes the task's own.
    pub fn start(&self, id: &str, job: Job, limit: Option<u32>) -> Answer<Started> {
        let task = self.task(id)?;
        job.ensure_fits(&task.fields)?;
        let _alone = self.claim(id)?;
        let mut goal = tempfile::NamedTempFile::new()?;
        // With its mark, no first character can be mistaken for another encoding's.
        write!(
            goal,
            "\u{feff}{}",
            format!("{}\n\n{}", task.fields.title, task.fields.description).trim_end()
        )?;
        let goal = goal.into_temp_path();
        let most = format!(
            "--max-iterations={}",
            limit.unwrap_or(job.limit(&task.fields))
        );
        let (subcommand, arguments, what): (_, &[&str], _) = match job {
            Job::Playbook(mode) => (
                mode.name(),
                &["--goal-file"],
                format!("{} mode", mode.name()),
            ),
            Job::Turn => (
                "run",
                &["--min-iterations=1", "--prompt-file"],
                "one turn".to_owned(),
            ),
        };
        let mut command = self.runner(subcommand);
        command
            .args(arguments)
            .arg(&goal)
            .arg(most)
            .arg(format!("--worktree={}", worktree_of(id)));
        let started = detach(command.args(&self.agent_flags))?;
        let edit = Edit {
            status: Some(Column::InProgress),
            plan_iterations: limit.filter(|_| job == Job::Playbook(Mode::Plan)),
            build_iterations: limit.filter(|_| job == Job::Playbook(Mode::Build)),
            error: Some(String::new()),
            ..Edit::default()
        };
        let unmoved = self
            .edit(id, &edit)
            .err()
            .map(|fault| format!(" The task was not moved: {fault}"));
        let [loop_id, branch] = [&started["loop_id"], &started["worktree"]["branch"]]
            .map(|it| it.as_str().unwrap_or_default());
        Ok(Started {
            message: format!(
                "started {what} on {branch}, as loop {loop_id}.{}",
                unmoved.unwrap_or_default()
            ),
            follow: self.follow(loop_id),
        })
    }

    /// Asks the task's run to end after its iteration. One whose process is gone would never hear of it.
    pub fn stop(&self, id: &str) -> Answer<String> {
        self.task(id)?;
        let idle = || Error::refused("this task is not running", "There is nothing to stop.");
        let loops = self.loops()?;
        let going = loops
            .latest_of(id)
            .filter(|seen| !seen.status.is_finished())
            .ok_or_else(idle)?;
        let (_, stored) = self.stored(&going.id)?;
        if !stored.has_runner() || !stored.project.root.is_dir() {
            return self.cancel(&going.id);
        }
        if !stored.project.playbook().exists() {
            runs::make_unlisted(&stored.project.playbook())?;
        }
        file::write(&stored.project.stop_file(), b"", Survives::Crash)?;
        let when = if stored.state.status == Status::Running {
            "when its iteration ends"
        } else {
            "now"
        };
        Ok(format!("loop {} stops {when}.", going.id))
    }

    /// How to watch the task's latest run.
    pub fn follow_task(&self, id: &str) -> Answer<Follow> {
        self.task(id)?;
        let none =
            || Error::refused("this task has no workspace yet", "Starting it makes one.").into();
        self.loops()?
            .latest_of(id)
            .map(|seen| self.follow(&seen.id))
            .ok_or_else(none)
    }

    pub fn follow_loop(&self, id: &str) -> Answer<Follow> {
        let inside = || {
            Error::refused(
                format!("loop {id} runs inside Claude Code"),
                "Watch it in its session.",
            )
        };
        Ok(self
            .loops()?
            .find(id)?
            .is_run
            .then(|| self.follow(id))
            .ok_or_else(inside)?)
    }

    pub fn follow(&self, loop_id: &str) -> Follow {
        let words: [&std::ffi::OsStr; 5] = [
            self.ralph.as_ref(),
            "follow".as_ref(),
            loop_id.as_ref(),
            "--ralph-dir".as_ref(),
            self.project.ralph_dir.as_ref(),
        ];
        Follow {
            loop_id: loop_id.to_owned(),
            words: words.map(OsString::from).into(),
        }
    }

    pub fn runner(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.ralph);
        command.current_dir(&self.project.root);
        command
            .args([subcommand, "--detach", "--json", "--ralph-dir"])
            .arg(&self.project.ralph_dir);
        command
    }
}

/// Gives the run's `started` event. The runner decides what may start, and its refusal is the board's.
pub fn detach(command: &mut Command) -> Answer<Value> {
    let output = process::capture(command, b"")?;
    let mut events = output
        .stdout
        .split(|&c| c == b'\n')
        .flat_map(serde_json::from_slice::<Value>);
    if let Some(started) = events
        .find(|event| event["event"] == "started")
        .filter(|_| output.status.success())
    {
        return Ok(started);
    }
    let said = text::plain(&String::from_utf8_lossy(&output.stderr));
    let cause = match words::one_line(said.trim().trim_start_matches("ralph: "), 2000) {
        cause if cause.is_empty() => format!("The runner gave no reason ({}).", output.status),
        cause => services::sentence(&cause),
    };
    Err(Error::refused("nothing was started", cause).into())
}
