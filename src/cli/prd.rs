//! `ralph prd`.

use std::process::ExitCode;

use clap::Subcommand;

use crate::args::{ConvertArgs, PrdArgs, VerifyArgs};
use crate::error::Result;
use crate::loops::Caller;
use crate::prd::document::SCHEMA;
use crate::prd_commands;
use crate::prd_commands::PrdFile;
use crate::sys::console;
use crate::text::words;

#[derive(Subcommand)]
pub enum Command {
    /// Turn a Markdown PRD into the project's prd.json
    Convert(ConvertArgs),
    /// Look for problems in a PRD; only an error makes it fail
    Check {
        #[command(flatten)]
        args: PrdArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the stories and their progress
    Show(PrdArgs),
    /// List the stories that can all start now
    Ready {
        #[command(flatten)]
        args: PrdArgs,
        /// Print a JSON array of ids, on one line
        #[arg(long)]
        json: bool,
    },
    /// Run the checks of the stories that have passed; exits 1 if one fails
    Verify(VerifyArgs),
    /// Print the JSON Schema of prd.json
    Schema,
}

pub fn run(caller: &Caller, command: &Command) -> Result<ExitCode> {
    match command {
        Command::Convert(args) => {
            let conversion = prd_commands::convert(caller, args)?;
            for finding in &conversion.findings {
                console::err(finding);
            }
            console::out(&conversion.output);
            return Ok(u8::from(!conversion.is_done).into());
        }
        Command::Check { args, json } => {
            let prd_file = PrdFile::of(caller, args)?;
            console::out(&if *json {
                format!("{:#}", prd_file.check_json())
            } else {
                prd_file.check()
            });
            return Ok(u8::from(!prd_file.is_usable()).into());
        }
        Command::Show(args) => console::out(&PrdFile::of(caller, args)?.show()?),
        Command::Ready { args, json } => {
            let prd_file = PrdFile::of(caller, args)?;
            let ready = prd_file.ready()?;
            if *json {
                console::out(&serde_json::json!(ready).to_string());
            } else {
                for key in ready {
                    console::out(&words::one_line(key, usize::MAX));
                }
            }
        }
        Command::Verify(args) => {
            return Ok(u8::from(!prd_commands::verify(caller, args, &console::out)?).into());
        }
        Command::Schema => console::out(SCHEMA.trim_end()),
    }
    Ok(ExitCode::SUCCESS)
}
