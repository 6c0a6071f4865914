//! Putting `--review` and `--strict` into a contract, and seeing that the reviewer can work.

use std::path::Path;

use crate::agents;
use crate::args::ReviewArgs;
use crate::engine::{Agent, AgentKind, Contract};
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::git;
use crate::loops::{Author, Caller, StoredLoop};
use crate::store::{config, trust};
use crate::text::words;

const COSTS: &str = "each review costs model calls, which count in the loop's budgets.";
const COMMAND_COSTS: &str =
    "each review runs your command. Its model calls cost extra, and Ralph cannot count them.";
const NO_LOGIN: &str = "the reviewer cannot log in, so the loop will pause at its first review.";
const TOKEN_IS_KEPT: &str = " Claude Code keeps CLAUDE_CODE_OAUTH_TOKEN from hooks, so that token \
    works only for `ralph run`.";

/// Applies the flags to the contract. A new loop starts from the settings. A model may ask for a
/// second opinion, but may neither weaken one nor choose a command.
pub fn adopt(
    draft: &StoredLoop,
    author: Author,
    args: &ReviewArgs,
    contract: &mut Contract,
) -> Result<()> {
    if draft.state.runtime.began.is_none() {
        let of_project = trust::trusted_checks(&draft.project).review;
        // A loop from an orchestrator's state.json starts even where the settings are unreadable.
        let of_user = config::users_review().unwrap_or_default();
        let is_strict = config::load(&draft.project).is_ok_and(|it| it.strict == Some(true));
        contract.review = contract.review.take().or(of_project).or(of_user);
        contract.is_strict |= is_strict;
    }
    let review = match (args.terms(), contract.review.clone()) {
        _ if args.no_review => None,
        (Some(given), earlier) => Some(given.over(earlier.unwrap_or_default())),
        (None, earlier) => earlier,
    };
    let is_strict = (contract.is_strict || args.strict) && !args.no_strict;
    if author != Author::Person {
        if args.review_command.is_some() {
            return Err(Error::refused(
                "only a person can give --review-command",
                "--review asks for Ralph's own reviewer.",
            ));
        }
        if (contract.review.is_some() && review != contract.review)
            || (contract.is_strict && !is_strict)
        {
            return Err(Error::refused(
                "only a person can change a loop's review, or turn off --strict",
                "Leave those flags out.",
            ));
        }
    }
    contract.review = review;
    contract.is_strict = is_strict;
    Ok(())
}

/// Whether the flags say anew all that a lost contract said of the second opinion.
pub fn replaces_lost(draft: &StoredLoop, author: Author, args: &ReviewArgs) -> bool {
    let notes = &draft.state.runtime.review;
    let is_person = author == Author::Person;
    (notes.reviewer.is_none() || (is_person && (args.terms().is_some() || args.no_review)))
        && (!notes.is_strict || args.strict || (is_person && args.no_strict))
}

/// Where the reviewer starts. A command starts where the checks do.
pub fn folder<'a>(stored: &'a StoredLoop, contract: &'a Contract) -> &'a Path {
    match &contract.review {
        Some(terms) if terms.command.is_some() => &contract.folder,
        _ => &stored.project.root,
    }
}

/// Refuses a reviewer that cannot be started, and returns notes for the person who is about to walk
/// away. `builder` is a run's agent.
pub fn ensure_ready(
    stored: &StoredLoop,
    contract: &Contract,
    builder: Option<&Agent>,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    if contract.is_strict && git::root(&stored.project.root).is_none() {
        notes.push("--strict can refuse nothing here, because shortcuts are read from git.".into());
    }
    let Some(terms) = &contract.review else {
        return Ok(notes);
    };
    let (reviewer, folder) = (terms.reviewer(builder), folder(stored, contract));
    if let Some(command) = &reviewer.command {
        if let Some(program) = checks::missing_program(command, folder) {
            return Err(Error::usage(
                format!(
                    "--review-command cannot run {}",
                    words::one_line(&program, 120)
                ),
                format!(
                    "Check its path, and that it is executable. It is run from {}.",
                    folder.display()
                ),
            ));
        }
        notes.push(COMMAND_COSTS.into());
        return Ok(notes);
    }
    let cli = agents::cli_for(&reviewer);
    let program = agents::program_of(reviewer.kind);
    cli.check_installed(folder).map_err(|error| {
        Error::refused(
            format!("the reviewer cannot start: {error}"),
            format!(
                "Choose another with --review-agent or --review-command, or install it: {}",
                program.install_command
            ),
        )
    })?;
    notes.push(COSTS.into());
    // A run whose own agent cannot log in fails at once, and says so.
    let is_builders = builder.is_some_and(|it| it.command.is_none() && it.kind == reviewer.kind);
    if !is_builders && cli.is_logged_out(folder) {
        let is_in_hook = builder.is_none() && reviewer.kind == AgentKind::Claude;
        let token = if is_in_hook { TOKEN_IS_KEPT } else { "" };
        notes.push(format!("{NO_LOGIN} {}{token}", program.login_hint));
    }
    Ok(notes)
}

/// Refuses a watcher whose reviewer could not start, long before its first task arrives. `sample`
/// stands for the loops that the watcher will start.
pub fn ensure_possible(
    sample: &StoredLoop,
    caller: &Caller,
    args: &ReviewArgs,
    builder: &Agent,
) -> Result<()> {
    let mut contract = Contract {
        folder: caller.folder(),
        ..Contract::default()
    };
    adopt(sample, Author::Person, args, &mut contract)?;
    ensure_ready(sample, &contract, Some(builder)).map(drop)
}
