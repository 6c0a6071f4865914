//! Slash commands: typed, typed while a turn runs, or invoked by the model.

use clap::{Args, FromArgMatches};

use crate::args::slash::Parsed;
use crate::args::{TrustArgs, TypedStoryArgs, slash};
use crate::control;
use crate::control::{Outcome, queue};
use crate::error::{Error, Result};
use crate::hook::input::Input;
use crate::hook::reply::{Reply, lines};
use crate::loops::{Caller, Driver};
use crate::prd_commands::drafting;
use crate::report::{History, LoopReport, Overview};

#[derive(Clone, Copy, PartialEq)]
enum Command {
    Loop,
    Status,
    History,
    Cancel,
    Pause,
    Resume,
    Context,
    Approve,
    Reject,
    Prd,
    Converter,
    Report,
    Story,
    PullRequest,
    Trust,
}

impl Command {
    const ALL: [(&str, Self); 15] = [
        ("/ralph-loop", Self::Loop),
        ("/ralph-status", Self::Status),
        ("/cancel-ralph", Self::Cancel),
        ("/ralph-history", Self::History),
        ("/ralph-pause", Self::Pause),
        ("/ralph-resume", Self::Resume),
        ("/ralph-context", Self::Context),
        ("/ralph-approve", Self::Approve),
        ("/ralph-reject", Self::Reject),
        ("/prd", Self::Prd),
        ("/ralph-converter", Self::Converter),
        ("/ralph-report", Self::Report),
        ("/ralph-story", Self::Story),
        ("/ralph-pr", Self::PullRequest),
        ("/ralph-trust", Self::Trust),
    ];

    /// Takes "ralph-loop" or "ralph:ralph-loop". Another plugin's command of the same name is not
    /// Ralph's.
    fn named(name: &str) -> Option<Self> {
        let name = name.trim().trim_start_matches('/');
        let name = name.strip_prefix("ralph:").unwrap_or(name);
        Self::ALL
            .iter()
            .find(|(known, _)| known[1..] == *name)
            .map(|(_, command)| *command)
    }

    fn name(self) -> &'static str {
        Self::ALL
            .iter()
            .find(|(_, command)| *command == self)
            .map_or("", |(name, _)| name)
    }

    fn run(self, caller: &Caller, driver: &Driver, typed: &str) -> Result<Outcome> {
        match self {
            Self::Loop => self.with(typed, |args| control::start(caller, args)),
            Self::Status => self.with(typed, |args| {
                Ok(Outcome::notice(Overview::read(caller, args)?.text()))
            }),
            Self::Cancel => self.with(typed, |args| control::cancel(caller, args)),
            Self::History => self.with(typed, |args| {
                Ok(Outcome::notice(History::read(caller, args)?.text()))
            }),
            Self::Pause => self.with(typed, |args| control::pause(caller, args)),
            Self::Resume => self.with(typed, |args| control::resume(caller, args)),
            Self::Context => self.with(typed, |args| control::context(caller, args)),
            Self::Approve => self.with(typed, |args| control::approve(caller, args)),
            Self::Reject => self.with(typed, |args| control::reject(caller, args)),
            Self::Report => self.with(typed, |args| {
                Ok(Outcome::notice(LoopReport::read(caller, args)?.text()))
            }),
            Self::Story => self.with(typed, |args: &TypedStoryArgs| {
                control::story(caller, &args.split()?)
            }),
            Self::PullRequest => self.with(typed, |args| control::pull_request(caller, args)),
            Self::Trust => self.with(typed, |args| trust(caller, args)),
            Self::Prd => drafting::write(caller, driver),
            Self::Converter => self.with(typed, |args| drafting::converter(caller, driver, args)),
        }
    }

    fn with<T: Args + FromArgMatches>(
        self,
        typed: &str,
        run: impl FnOnce(&T) -> Result<Outcome>,
    ) -> Result<Outcome> {
        match slash::parse(self.name(), typed)? {
            Parsed::Args(args) => run(&args),
            Parsed::Help(text) => Ok(Outcome::notice(text)),
        }
    }

    fn failure(self, error: &Error) -> String {
        format!(
            "{}: {}",
            if self == Self::Loop {
                "Ralph started nothing"
            } else {
                "Ralph"
            },
            error.render()
        )
    }

    fn key(self, typed: &str) -> String {
        format!("{} {}", self.name(), typed.trim())
    }
}

/// A hook cannot ask a question, so a person says yes by typing the command again with the
/// settings' code.
fn trust(caller: &Caller, args: &TrustArgs) -> Result<Outcome> {
    let offer = control::offer_of_trust(caller, &args.folder)?;
    if !offer.is_open() {
        Ok(Outcome::notice(offer.text()))
    } else if args.code == Some(offer.code()) {
        offer.accept()
    } else {
        Ok(Outcome::notice(format!(
            "{}\nTo trust them, type: /ralph-trust {}",
            offer.text(),
            offer.code()
        )))
    }
}

/// A person typed a command, and the host has delivered it.
pub fn typed(caller: &Caller, driver: &Driver, input: &Input) -> Result<Reply> {
    // A project's own command has no plugin's name before it, and is not Ralph's either.
    let name = input
        .command_name
        .as_deref()
        .filter(|name| name.starts_with("ralph:"));
    let Some(command) = name.and_then(Command::named) else {
        return Ok(Reply::default());
    };
    let typed = input.command_args.as_deref().unwrap_or_default();
    if let Some(answer) = queue::recall(driver, &command.key(typed))? {
        return Ok(Reply::halt(format!("{answer} (Done when you typed it.)")));
    }
    Ok(match command.run(caller, driver, typed) {
        Ok(Outcome {
            notice,
            prompt: Some(prompt),
        }) => Reply::context(notice, "UserPromptExpansion", prompt),
        Ok(Outcome {
            notice,
            prompt: None,
        }) => Reply::halt(notice),
        Err(error) => Reply::halt(command.failure(&error)),
    })
}

/// Carries out the commands that wait in the host's queue, and returns their answers.
///
/// The agent can write to the transcript that shows the queue, so only commands that give the agent
/// no advantage are taken from there. The others wait for the host.
pub fn queued(caller: &Caller, driver: &Driver) -> String {
    let answer = |line: String| {
        let (name, typed) = line
            .trim()
            .split_once(char::is_whitespace)
            .unwrap_or((line.trim(), ""));
        let command = Command::named(name.strip_prefix('/')?).filter(|it| {
            matches!(
                it,
                Command::Status
                    | Command::History
                    | Command::Report
                    | Command::Pause
                    | Command::Context
                    | Command::Cancel
            )
        })?;
        let done = command
            .run(caller, driver, typed)
            .and_then(|Outcome { notice, .. }| {
                if !matches!(
                    command,
                    Command::Status | Command::History | Command::Report
                ) {
                    queue::remember(driver, &command.key(typed), &notice)?;
                }
                Ok(notice)
            });
        Some(done.unwrap_or_else(|error| command.failure(&error)))
    };
    // Where the queue cannot be read, its commands only wait longer.
    lines(
        queue::take(driver)
            .unwrap_or_default()
            .into_iter()
            .filter_map(answer),
    )
}

/// The model invoked a skill. This runs after the tool, so one that the user denied starts nothing.
pub fn invoked(caller: &Caller, driver: &Driver, input: &Input) -> Reply {
    let text = |field: &str| input.tool_input[field].as_str().unwrap_or_default();
    let command = Command::named(text("skill"))
        .filter(|it| matches!(it, Command::Loop | Command::Prd | Command::Converter));
    let Some(command) = command.filter(|_| input.tool_name.as_deref() == Some("Skill")) else {
        return Reply::default();
    };
    let outcome = match (&input.agent_id, command) {
        (Some(_), Command::Loop) => Err(Error::refused(
            "a subagent cannot start a loop",
            "Leave that to the main agent.",
        )),
        _ => command.run(caller, driver, text("args")),
    };
    let Outcome { notice, prompt } =
        outcome.unwrap_or_else(|error| Outcome::notice(command.failure(&error)));
    let text = prompt.unwrap_or_else(|| notice.clone());
    Reply::context(notice, "PostToolUse", text)
}
