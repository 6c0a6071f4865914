//! The command line.

mod demo;
mod install;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::control::report::Overview;
use crate::control::{self, Author, Caller, CancelArgs, FolderArg, LoopArgs, ResumeArgs, Target};
use crate::error::Result;
use crate::hook;
use crate::sys::console;

#[derive(Parser)]
#[command(
    name = "ralph",
    version,
    about,
    after_help = "In Claude Code, /ralph-loop \"your task\" starts a loop."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Leave a loop for the next Claude Code session in this project
    Start(LoopArgs),
    /// Show this project's loops
    Status {
        #[command(flatten)]
        target: Target,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End a loop
    Cancel(CancelArgs),
    /// Go on with a loop that is paused or at its limit
    Resume(ResumeArgs),
    /// Make the Ralph folder
    Init {
        #[arg(long, help = "Also make a vault's folders: Needs_Action, Done and the rest")]
        vault: bool,
        #[command(flatten)]
        folder: FolderArg,
    },
    /// Add the plugin to Claude Code
    Install,
    /// Remove the plugin from Claude Code; projects' files stay
    Uninstall,
    /// Watch a loop run, with a scripted stand-in for the agent
    Demo,
    /// Answer a Claude Code hook, with its JSON on stdin
    Hook {
        /// The event, such as stop
        event: OsString,
    },
}

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    // Hooks bypass clap: it takes time to set up, and its exit code for a mistake would keep a turn going.
    if let [_, first, rest @ ..] = arguments.as_slice()
        && first == "hook"
        && !matches!(rest, [only] if only == "--help" || only == "-h")
    {
        hook::run(rest);
        return ExitCode::SUCCESS;
    }
    let Some(command) = Cli::parse_from(arguments).command else {
        console::out(Cli::command().render_help().to_string().trim_end());
        return ExitCode::SUCCESS;
    };
    dispatch(command).unwrap_or_else(|error| {
        console::err(&format!("ralph: {}", error.render()));
        error.exit_code().into()
    })
}

fn dispatch(command: Command) -> Result<ExitCode> {
    let caller = Caller::new(None, None)?;
    let text = match command {
        Command::Start(args) => control::start(&caller, &args, Author::Person)?.notice,
        Command::Status { target, json } => {
            let overview = Overview::read(&caller, &target)?;
            console::out(&if json { format!("{:#}", overview.json()) } else { overview.text() });
            return Ok(u8::from(overview.has_problems()).into());
        }
        Command::Cancel(args) => control::cancel(&caller, &args)?.notice,
        Command::Resume(args) => control::resume(&caller, &args)?.notice,
        Command::Init { vault, folder } => control::init(&caller, &folder, vault)?.notice,
        Command::Install => install::install()?,
        Command::Uninstall => install::uninstall()?,
        Command::Demo => demo::run()?,
        Command::Hook { event } => {
            hook::run(&[event]);
            return Ok(ExitCode::SUCCESS);
        }
    };
    console::out(&text);
    Ok(ExitCode::SUCCESS)
}
