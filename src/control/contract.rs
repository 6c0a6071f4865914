//! Drawing up a loop's contract. A command gets into it only from a person's own flags.

use crate::args::CheckArgs;
use crate::control::{seal, source, work};
use crate::engine::{Contract, Strategy};
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::loops::{Author, Caller, StoredLoop};
use crate::store::{config, contract};
use crate::text::words;

/// The contract with these flags in it. Flags of a kind replace what was there of that kind.
pub fn build_contract(
    stored: &mut StoredLoop,
    caller: &Caller,
    author: Author,
    args: &CheckArgs,
) -> Result<Contract> {
    let given = author == Author::Person && !args.verify.is_empty();
    let is_whole = given
        || (stored.state.verify.is_empty()
            && (stored.state.protect.is_empty() || !args.protect.is_empty()));
    let mut contract = match stored.contract() {
        Err(cause) if !is_whole => {
            return Err(Error::refused(
                format!("loop {} cannot go on", stored.state.id),
                cause,
            ));
        }
        found => found.unwrap_or_default(),
    };
    if stored.state.runtime.began.is_none() {
        work::choose_strategy(stored)?;
    }
    if contract.is_empty() {
        contract.folder = stored.project.mirror(&caller.folder());
    }
    contract.verify_timeout = args.verify_timeout.or(contract.verify_timeout);
    if !args.verify.is_empty() {
        stored.state.verify.clone_from(&args.verify);
    }
    if given {
        args.verify
            .iter()
            .try_for_each(|command| ensure_runnable(command, &contract))?;
        contract.verify.clone_from(&args.verify);
    }
    source::adopt_source(stored, author, &mut contract)?;
    if author == Author::Person && contract.verify_timeout.is_none() && !contract.is_empty() {
        contract.verify_timeout = config::load(&stored.project)?.verify_timeout;
    }
    if !args.protect.is_empty() {
        stored.state.protect.clone_from(&args.protect);
    }
    seal::renew(stored, caller, args, &mut contract)?;
    if stored.state.runtime.began.is_none() && !stored.state.runtime.has_contract {
        seal::inherit(stored, args, &mut contract);
    }
    Ok(contract)
}

/// Refuses a loop that could never end.
pub fn ensure_endable(stored: &StoredLoop, caller: &Caller, contract: &Contract) -> Result<()> {
    let state = &stored.state;
    if state.strategy() == Strategy::Verify && contract.verify.is_empty() {
        let hint = match caller.author {
            Author::Person => "Give it one with --verify \"COMMAND\".",
            Author::Model => "Only a person can give it one, by typing /ralph-loop with --verify.",
        };
        return Err(Error::usage("the verify strategy needs a check", hint));
    }
    match (state.min_iterations, state.limit()) {
        (Some(least), Some(most)) if least > most => Err(Error::usage(
            format!("--min-iterations {least} is above the limit of {most}"),
            "Raise --max-iterations.",
        )),
        _ => Ok(()),
    }
}

/// Stores the contract. The state, which is saved after it, then expects one.
pub fn save_contract(stored: &mut StoredLoop, contract: &Contract) -> Result<()> {
    stored.state.runtime.has_contract = !contract.is_empty();
    stored.state.is_unnamed = false;
    if contract.is_empty() {
        contract::remove(&stored.project, &stored.state.id);
        return Ok(());
    }
    contract::write(&stored.project, &stored.state.id, contract)
}

fn ensure_runnable(command: &str, contract: &Contract) -> Result<()> {
    let Some(program) = checks::missing_program(command, &contract.folder) else {
        return Ok(());
    };
    let shown = words::one_line(&program, 120);
    let (cause, hint) = match (program.contains('/'), contract.folder.join(&program).is_file()) {
        _ if cfg!(windows) => (
            format!("cmd finds no program {shown}"),
            "Checks run in cmd: write a path with backslashes, and a variable as \"set NAME=VALUE&& \"."
                .to_owned(),
        ),
        (true, true) => {
            (format!("{shown} is not executable"), format!("Run chmod +x on it, or use \"sh {shown}\"."))
        }
        (true, false) => (
            format!("there is no {shown} in {}", contract.folder.display()),
            format!("If the agent is to write it, use \"sh {shown}\"."),
        ),
        (false, true) => {
            (format!("there is no program {shown} on the PATH"), format!("Did you mean ./{shown}?"))
        }
        (false, false) => (format!("there is no program {shown} on the PATH"), "Check --verify.".to_owned()),
    };
    Err(Error::usage(
        format!(
            "the check {} cannot run: {cause}",
            words::commands(&[command])
        ),
        hint,
    ))
}
