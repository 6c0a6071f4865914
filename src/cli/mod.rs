//! The command line.

mod agents;
mod claude;
mod clean;
mod completions;
mod demo;
mod doctor;
mod health;
mod help;
mod install;
mod land;
mod link;
mod prd;
mod shortcuts;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::args::{
    CancelArgs, CleanArgs, ContextArgs, FolderArg, InitArgs, LoopArgs, PlaybookArgs, RequestArgs,
    ResumeArgs, RunArgs, StoryArgs, Target, WatchArgs,
};
#[cfg(feature = "board")]
use crate::board;
use crate::control::run::begin;
use crate::engine::Mode;
use crate::error::{Error, Result};
use crate::loops::Caller;
use crate::report::{History, LoopReport, Overview};
use crate::runner::OutputArgs;
use crate::sys::console;
use crate::{control, hook, runner};

#[derive(Parser)]
#[command(name = "ralph", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Leave a loop for the next Claude Code session in this project
    Start(LoopArgs),
    /// Work on one task, or on a PRD's stories, with a fresh agent for each turn
    #[command(after_help = EXIT_CODES)]
    Run {
        #[command(flatten)]
        args: Box<RunArgs>,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Have fresh agents write a plan for `ralph build`, until one finds nothing to change
    #[command(after_help = EXIT_CODES)]
    Plan(Box<Playbook>),
    /// Work through the checklist that `ralph plan` wrote, with a fresh agent for each turn
    #[command(after_help = EXIT_CODES)]
    Build(Box<Playbook>),
    #[command(about = "Keep running, and work on each task file that appears in the folder Needs_Action", after_help = EXIT_CODES)]
    Watch {
        /// Print events as JSON, one a line
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        args: Box<WatchArgs>,
    },
    /// Show a run's live view; leaving it does not stop the run
    Follow {
        #[command(flatten)]
        target: Target,
        /// Print events as JSON, one a line
        #[arg(long)]
        json: bool,
    },
    /// Show this project's loops
    Status {
        #[command(flatten)]
        target: Target,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Print one short line, for Claude Code's status line
        #[arg(long, conflicts_with = "json")]
        line: bool,
    },
    /// Show a loop's last 50 iterations
    History {
        #[command(flatten)]
        target: Target,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what a loop has left: what needs you, what is doubtful, and what is proven
    Report {
        #[command(flatten)]
        target: Target,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the skipped tests, loosened assertions, stubs and other shortcuts in a change
    #[command(after_help = shortcuts::EXIT_CODES)]
    Shortcuts(shortcuts::Args),
    /// Leave a story out, reopen it, or revert it
    Story(StoryArgs),
    /// Push a loop's branch, and open or update its pull request
    Pr(Target),
    /// Bring a worktree's marks and progress.txt into this checkout, after merging its branch
    Collect(Target),
    /// Put other branches' stories on this branch, each only if the checks pass there
    #[command(after_help = land::EXIT_CODES)]
    Land(crate::args::LandArgs),
    /// Remove merged worktrees, and the logs and checkpoints of ended loops; it asks first
    Clean(CleanArgs),
    /// Let the checks in this project's config.toml run
    Trust(FolderArg),
    /// Hold a loop after its current turn
    Pause(Target),
    /// Go on with a loop that is paused, failed or at its limit
    Resume(ResumeArgs),
    /// End a loop
    Cancel(CancelArgs),
    /// Add words for the agent to the next prompt
    Context(ContextArgs),
    /// Allow what an agent has asked for, by moving its request to Approved
    Approve(RequestArgs),
    /// Refuse what an agent has asked for, by moving its request to Rejected
    Reject(RequestArgs),
    /// Open the task board and the loop panel, on this machine only
    #[cfg(feature = "board")]
    Serve(board::ServeArgs),
    /// Convert, check or show a PRD, which describes a feature as a list of stories
    #[command(subcommand)]
    Prd(prd::Command),
    /// Make the Ralph folder, which holds a project's settings and loops
    Init(InitArgs),
    /// Add the plugin to Claude Code
    Install,
    /// Put the installed plugin's `ralph` command on your PATH
    Link(link::Args),
    /// Remove the plugin from Claude Code; projects' files stay
    Uninstall,
    /// Look for problems with the installation and this project
    Doctor(FolderArg),
    /// See Ralph work on a small project; it takes seconds, and calls no model
    Demo(demo::Args),
    /// Print a script that completes Ralph's commands and flags in a shell
    #[command(after_help = completions::SETUP)]
    Completions { shell: clap_complete::Shell },
    /// Answer a Claude Code hook, with its JSON on stdin
    Hook {
        /// The event, such as stop
        event: OsString,
    },
}

#[derive(clap::Args)]
struct Playbook {
    #[command(flatten)]
    args: PlaybookArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Playbook {
    fn run(&self, caller: &Caller, mode: Mode) -> ExitCode {
        runner::run(&self.output, |check_agent| {
            begin::playbook(caller, mode, &self.args, check_agent)
        })
        .into()
    }
}

const EXIT_CODES: &str = "Exit codes: 0 complete, 1 at a limit, 2 nothing was started, 3 it needs a person, \
                          4 the agent failed, 130 cancelled.";

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    // Hooks bypass clap. It takes time to set up, and it exits with 2 on a mistake, which would
    // tell Claude Code to keep the turn going.
    if let [_, first, rest @ ..] = arguments.as_slice()
        && first == "hook"
        && !matches!(rest, [only] if only == "--help" || only == "-h")
    {
        return hook::run(rest).into();
    }
    if let [program, rest @ ..] = arguments.as_slice()
        && demo::stand_in::is_named_by(program)
    {
        return demo::stand_in::run(rest).unwrap_or_else(|error| fail(&error));
    }
    let mut parser = help::arrange(Cli::command());
    let parsed = parser
        .try_get_matches_from_mut(arguments)
        .and_then(|matches| Cli::from_arg_matches(&matches));
    let Some(command) = parsed.unwrap_or_else(|error| error.exit()).command else {
        console::out(parser.render_help().to_string().trim_end());
        return ExitCode::SUCCESS;
    };
    dispatch(command).unwrap_or_else(|error| fail(&error))
}

fn fail(error: &Error) -> ExitCode {
    console::err(&format!("ralph: {}", error.render()));
    error.exit_code().into()
}

fn dispatch(command: Command) -> Result<ExitCode> {
    let caller = Caller::new(None, None)?;
    let text = match command {
        Command::Start(args) => control::start(&caller, &args)?.notice,
        Command::Run { args, output } => {
            return Ok(runner::run(&output, |check_agent| {
                begin::run(&caller, &args, check_agent)
            })
            .into());
        }
        Command::Plan(playbook) => return Ok(playbook.run(&caller, Mode::Plan)),
        Command::Build(playbook) => return Ok(playbook.run(&caller, Mode::Build)),
        Command::Watch { args, json } => return Ok(runner::watch(&caller, &args, json).into()),
        Command::Follow { target, json } => {
            runner::follow(&caller, &target, json).map(|()| String::new())?
        }
        Command::Status {
            target, line: true, ..
        } => {
            // Claude Code tells a status line's command which session and project it is for.
            let caller = hook::status_line_caller(&console::piped()).unwrap_or(caller);
            Overview::read(&caller, &target)?.line()
        }
        Command::Status { target, json, .. } => {
            let overview = Overview::read(&caller, &target)?;
            console::out(&if json {
                format!("{:#}", overview.json())
            } else {
                overview.text()
            });
            return Ok(u8::from(overview.has_problems()).into());
        }
        Command::Cancel(args) => control::cancel(&caller, &args)?.notice,
        Command::Resume(args) => control::resume(&caller, &args)?.notice,
        Command::History { target, json } => {
            let history = History::read(&caller, &target)?;
            if json {
                format!("{:#}", serde_json::json!(history.events))
            } else {
                history.text()
            }
        }
        #[cfg(feature = "board")]
        Command::Serve(args) => return board::serve(&caller, &args),
        Command::Prd(command) => return prd::run(&caller, &command),
        Command::Report { target, json } => {
            let report = LoopReport::read(&caller, &target)?;
            if json {
                format!("{:#}", report.json())
            } else {
                report.text()
            }
        }
        Command::Shortcuts(args) => return shortcuts::run(&args),
        Command::Story(args) => control::story(&caller, &args)?.notice,
        Command::Pr(target) => control::pull_request(&caller, &target)?.notice,
        Command::Collect(target) => control::collect(&caller, &target)?.notice,
        Command::Land(args) => return land::run(&caller, &args),
        Command::Clean(args) => clean::run(&caller, &args)?,
        Command::Trust(folder) => ask_for_trust(&caller, &folder)?,
        Command::Pause(target) => control::pause(&caller, &target)?.notice,
        Command::Context(args) => control::context(&caller, &args)?.notice,
        Command::Approve(args) => control::approve(&caller, &args)?.notice,
        Command::Reject(args) => control::reject(&caller, &args)?.notice,
        Command::Doctor(folder) => {
            let (report, healthy) = doctor::run(&caller, &folder);
            console::out(&report);
            return Ok(u8::from(!healthy).into());
        }
        Command::Init(args) => control::init(&caller, &args)?.notice,
        Command::Install => install::install()?,
        Command::Link(args) => link::run(&args)?,
        Command::Uninstall => install::uninstall()?,
        Command::Demo(args) => return demo::run(&args),
        Command::Completions { shell } => completions::script(shell, Cli::command()),
        Command::Hook { event } => return Ok(hook::run(&[event]).into()),
    };
    if !text.is_empty() {
        console::out(&text);
    }
    Ok(ExitCode::SUCCESS)
}

fn ask_for_trust(caller: &Caller, folder: &FolderArg) -> Result<String> {
    let offer = control::offer_of_trust(caller, folder)?;
    if !offer.is_open() {
        return Ok(offer.text());
    }
    console::out(&format!("{}\nTrust them? Type yes or no.", offer.text()));
    if !console::says_yes() {
        return Err(Error::refused(
            "the answer was not yes",
            "Nothing was trusted.",
        ));
    }
    Ok(offer.accept()?.notice)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::args::slash;
    use crate::text::shell;

    #[test]
    fn every_command_is_in_exactly_one_group_of_the_help() {
        let parser = Cli::command();
        let mut commands: Vec<&str> = parser
            .get_subcommands()
            .map(clap::Command::get_name)
            .collect();
        commands.push(help::SLASH_COMMAND);
        if !cfg!(feature = "board") {
            commands.push("serve");
        }
        let mut grouped: Vec<&str> = help::entries().map(|entry| entry.name).collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }

    #[test]
    fn every_example_parses_as_the_command_that_it_is_for() {
        for entry in help::entries() {
            for example in entry.examples {
                if let Some(typed) = example.strip_prefix(help::SLASH_COMMAND) {
                    let parsed = slash::parse::<LoopArgs>(help::SLASH_COMMAND, typed);
                    // A flag that the slash command does not know would become part of the task.
                    let is_sound = matches!(parsed, Ok(slash::Parsed::Args(args)) if !args.prompt.concat().contains("--"));
                    assert!(is_sound, "{example}");
                    continue;
                }
                let words = &shell::read(example)[0].words;
                assert_eq!(words[..2], ["ralph", entry.name], "{example}");
                if let Err(error) = Cli::try_parse_from(words) {
                    panic!("{example}: {error}");
                }
            }
        }
    }
}
