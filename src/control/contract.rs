//! Building a loop's contract. A command gets into a contract only from a person.

use crate::args::CheckArgs;
use crate::control::{review, seal, source, unlock};
use crate::engine::review::notes;
use crate::engine::{Contract, Mode};
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::loops::{Author, Caller, StoredLoop, holding};
use crate::store::prd_memo::PrdMemo;
use crate::store::{config, contract, trust};
use crate::text::words;

/// The loop's contract with these flags in it. Flags of a kind replace what was there of that kind.
/// `draft` is a new loop, or a copy of a loop that is being resumed. Nothing is written.
pub fn build(
    draft: &mut StoredLoop,
    caller: &Caller,
    author: Author,
    args: &CheckArgs,
) -> Result<Contract> {
    let has_new_checks = author == Author::Person && !args.verify.is_empty();
    // A lost contract can be built anew only if the flags give all that the state says it had.
    let has_all_checks = has_new_checks
        || (draft.state.verify.is_empty()
            && (draft.state.protect.is_empty() || !args.protect.is_empty()));
    let can_start_afresh =
        has_all_checks && review::terms::replaces_lost(draft, author, &args.second_opinion);
    let mut contract = match draft.contract() {
        Err(cause) if !can_start_afresh => {
            return Err(Error::refused(
                format!("loop {} cannot go on", draft.state.id),
                cause,
            ));
        }
        found => found.unwrap_or_default(),
    };
    let is_new = draft.state.runtime.began.is_none();
    if is_new {
        holding::choose_strategy(draft)?;
    }
    let had_contract = !contract.is_empty();
    if !had_contract {
        contract.folder = draft.project.mirror(&caller.folder());
    }
    contract.setup = args.installed_by.clone().or(contract.setup);
    contract.variables.extend(args.variables.clone());
    contract.verify_timeout = args.verify_timeout.or(contract.verify_timeout);
    if !args.verify.is_empty() {
        draft.state.verify.clone_from(&args.verify);
    }
    if has_new_checks {
        args.verify
            .iter()
            .try_for_each(|command| ensure_runnable(command, &contract))?;
        contract.verify.clone_from(&args.verify);
    }
    if is_new && draft.state.mode() != Some(Mode::Plan) {
        take_trusted(draft, &mut contract)?;
    }
    source::adopt(draft, author, &mut contract)?;
    review::terms::adopt(draft, author, &args.second_opinion, &mut contract)?;
    unlock::terms::adopt(draft, &args.needs_approval, &mut contract)?;
    if author == Author::Person && contract.verify_timeout.is_none() && !contract.is_empty() {
        contract.verify_timeout = config::load(&draft.project)?.verify_timeout;
    }
    if !args.protect.is_empty() {
        draft.state.protect.clone_from(&args.protect);
    }
    seal::renew(draft, caller, args, &mut contract)?;
    if is_new && !had_contract {
        seal::inherit(draft, args, &mut contract);
    }
    Ok(contract)
}

/// Gives a new loop the checks and the protected files of the project's settings, where a person
/// has trusted those. Flags of a kind take their place.
fn take_trusted(draft: &mut StoredLoop, contract: &mut Contract) -> Result<()> {
    let trusted = trust::trusted_checks(&draft.project);
    if contract.verify.is_empty() {
        for command in trusted.verify {
            ensure_runnable(&command, contract)?;
            if !draft.state.verify.contains(&command) {
                draft.state.verify.push(command.clone());
            }
            contract.verify.push(command);
        }
    }
    if draft.state.protect.is_empty() {
        draft.state.protect = trusted.protect;
    }
    Ok(())
}

/// Stores the contract. The state, which is saved after the contract, then expects to find one.
pub fn save(stored: &mut StoredLoop, contract: &Contract) -> Result<()> {
    PrdMemo::forget(&stored.dir);
    stored.state.note_contract(!contract.is_empty());
    notes::note_terms(&mut stored.state.runtime.review, contract);
    unlock::terms::enact(stored, &contract.needs_approval)?;
    if contract.is_empty() {
        contract::remove(&stored.project, &stored.state.id);
        return Ok(());
    }
    contract::write(&stored.project, &stored.state.id, contract)
}

fn ensure_runnable(command: &str, contract: &Contract) -> Result<()> {
    // The set-up has yet to run, and may install the program.
    if contract.setup.is_some() {
        return Ok(());
    }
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
