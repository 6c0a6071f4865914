//! Drawing up a loop's contract. A command gets into it only from a person's own flags.

use crate::args::CheckArgs;
use crate::control::seal;
use crate::engine::{Contract, Strategy};
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::loops::{Author, Caller, StoredLoop};
use crate::store::{config, contract};
use crate::text::words;

impl StoredLoop {
    /// The contract, which is empty where the loop has none. An error tells that it should have one.
    pub fn contract(&self) -> std::result::Result<Contract, String> {
        if self.state.is_unnamed {
            return Ok(Contract::default());
        }
        match contract::read(&self.project, &self.state.id) {
            Ok(None) if self.state.runtime.has_contract => {
                Err("Its contract is not in this user's folder. Resume it, and give any --verify or --protect again."
                    .into())
            }
            Ok(found) => Ok(found.unwrap_or_default()),
            Err(error) => Err(format!("Its checks are lost: {}", error.render())),
        }
    }

    /// The contract with these flags in it. Flags of a kind replace what was there of that kind.
    pub fn build_contract(&mut self, caller: &Caller, author: Author, args: &CheckArgs) -> Result<Contract> {
        let given = author == Author::Person && !args.verify.is_empty();
        let is_whole = given
            || (self.state.verify.is_empty() && (self.state.protect.is_empty() || !args.protect.is_empty()));
        let mut contract = match self.contract() {
            Err(cause) if !is_whole => {
                return Err(Error::refused(format!("loop {} cannot go on", self.state.id), cause));
            }
            found => found.unwrap_or_default(),
        };
        if self.state.runtime.began.is_none() {
            self.choose_strategy()?;
        }
        if contract.is_empty() {
            contract.folder = self.project.mirror(&caller.folder());
        }
        contract.verify_timeout = args.verify_timeout.or(contract.verify_timeout);
        if !args.verify.is_empty() {
            self.state.verify.clone_from(&args.verify);
        }
        if given {
            args.verify.iter().try_for_each(|command| ensure_runnable(command, &contract))?;
            contract.verify.clone_from(&args.verify);
        }
        self.adopt_source(author, &mut contract)?;
        if author == Author::Person && contract.verify_timeout.is_none() && !contract.is_empty() {
            contract.verify_timeout = config::load(&self.project)?.verify_timeout;
        }
        if !args.protect.is_empty() {
            self.state.protect.clone_from(&args.protect);
        }
        seal::renew(self, caller, args, &mut contract)?;
        if self.state.runtime.began.is_none() && !self.state.runtime.has_contract {
            seal::inherit(self, args, &mut contract);
        }
        Ok(contract)
    }

    /// Refuses a loop that could never end.
    pub fn ensure_endable(&self, caller: &Caller, contract: &Contract) -> Result<()> {
        let state = &self.state;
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
    pub fn save_contract(&mut self, contract: &Contract) -> Result<()> {
        self.state.runtime.has_contract = !contract.is_empty();
        self.state.is_unnamed = false;
        if contract.is_empty() {
            contract::remove(&self.project, &self.state.id);
            return Ok(());
        }
        contract::write(&self.project, &self.state.id, contract)
    }
}

fn ensure_runnable(command: &str, contract: &Contract) -> Result<()> {
    let Some(program) = checks::missing_program(command, &contract.folder) else { return Ok(()) };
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
    Err(Error::usage(format!("the check {} cannot run: {cause}", words::commands(&[command])), hint))
}
