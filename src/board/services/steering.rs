//! Pausing, resuming and cancelling a loop from the panel, and giving it context.

use crate::args::{CancelArgs, ContextArgs, ResumeArgs, Target};
use crate::board::services::tasks::worktree_of;
use crate::board::services::{Answer, Board, runs, said};
use crate::control;
use crate::control::Outcome;
use crate::engine::Status;
use crate::error::Error;
use crate::loops::StoredLoop;
use crate::report::resume_command;

impl Board {
    fn target(&self, id: &str) -> Target {
        Target {
            id: Some(id.to_owned()),
            folder: self.folder(),
        }
    }

    /// The commands take a loop that has ended as nothing to do. To a program that is a refusal.
    fn steerable(&self, id: &str, can: fn(Status) -> bool, verb: &str) -> Answer<StoredLoop> {
        let (seen, stored) = self.stored(id)?;
        if can(seen.status) {
            return Ok(stored);
        }
        let standing = seen.status.label();
        Err(Error::refused(
            format!("cannot {verb} loop {id}"),
            format!("Its status is: {standing}."),
        )
        .into())
    }

    pub fn pause(&self, id: &str) -> Answer<String> {
        let stored = self.steerable(id, |status| !status.is_finished(), "pause")?;
        let for_terminal = format!(" {} {id} goes on.", resume_command(&self.caller, &stored));
        Ok(said(&control::pause(&self.caller, &self.target(id))?).replace(&for_terminal, ""))
    }

    pub fn cancel(&self, id: &str) -> Answer<String> {
        self.steerable(id, |status| !status.is_finished(), "cancel")?;
        Ok(said(&control::cancel(
            &self.caller,
            &CancelArgs {
                target: self.target(id),
                all: false,
            },
        )?))
    }

    /// A run whose process is gone gets a new one. A task's gets the board's agent flags too, which may allow
    /// what it was denied.
    pub fn resume(&self, id: &str, limit: Option<u32>) -> Answer<String> {
        let stored = self.steerable(id, Status::can_resume, "resume")?;
        if stored.needs_new_runner() {
            let mut command = self.runner("run");
            command
                .arg(format!("--resume={id}"))
                .args(limit.map(|it| format!("--max-iterations={it}")));
            let name = stored.state.worktree().map(|worktree| &worktree.name);
            if self
                .listing()?
                .tasks
                .iter()
                .any(|task| name == Some(&worktree_of(&task.id)))
            {
                command.args(&self.agent_flags);
            }
            let started = runs::detach(&mut command)?;
            return Ok(said(&Outcome::notice(
                started["text"].as_str().unwrap_or_default(),
            )));
        }
        let mut args = ResumeArgs {
            target: self.target(id),
            ..ResumeArgs::default()
        };
        args.limits.max_iterations = limit;
        Ok(said(&control::resume(&self.caller, &args)?))
    }

    /// `None` takes back what is pending.
    pub fn context(&self, id: &str, text: Option<String>) -> Answer<String> {
        self.steerable(id, Status::can_resume, "give context to")?;
        if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(
                Error::usage("the context is empty", "Write what the agent should know.").into(),
            );
        }
        let (clear, text) = (text.is_none(), Vec::from_iter(text));
        let args = ContextArgs {
            text,
            clear,
            id: Some(id.to_owned()),
            folder: self.folder(),
        };
        Ok(said(&control::context(&self.caller, &args)?))
    }
}
