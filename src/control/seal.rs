//! Which version of the protected files a loop starts or goes on with. Running the same command line again must
//! never accept what an agent did to them.

use crate::args::CheckArgs;
use crate::engine::seal::{Seal, carried_over, differing};
use crate::engine::{Contract, Status};
use crate::error::Result;
use crate::evidence::protected;
use crate::loops::{Author, Caller, StoredLoop, all};
use crate::sys::clock::now;
use crate::text::words;

/// Seals the files that the loop's patterns match, unless the contract's seal stands.
pub fn renew(
    stored: &StoredLoop,
    caller: &Caller,
    args: &CheckArgs,
    contract: &mut Contract,
) -> Result<()> {
    // A runner's line may come from cron, so there the flag itself is no sign that a person has looked.
    let is_accepted = args.reseal
        || (!args.protect.is_empty() && !caller.is_runner() && caller.author == Author::Person);
    // Anyone can edit the patterns in state.json, so those count only where the contract has none.
    let has_new_patterns = (!args.protect.is_empty() || contract.protect.is_empty())
        && contract.protect != stored.state.protect;
    if has_new_patterns {
        contract.protect.clone_from(&stored.state.protect);
    } else if !is_accepted {
        return Ok(());
    }
    let new = match &args.sealed {
        Some(seal) => seal.clone(),
        None => current(stored, contract)?,
    };
    let is_covered = protected::coverage(&contract.folder, &contract.protect);
    contract.files = carried_over(&contract.files, new, |name| {
        !is_accepted && is_covered(name)
    });
    Ok(())
}

fn current(stored: &StoredLoop, contract: &Contract) -> Result<Seal> {
    let (mut seal, is_own) = (
        protected::seal(&contract.folder, &contract.protect)?,
        stored.own_files(),
    );
    seal.retain(|name, _| !is_own(&contract.folder.join(name)));
    Ok(seal)
}

/// Holds a new loop to the versions that the last loop with the same patterns had, for each file that changed while
/// that loop was at work. A file that was edited after that loop ended is a person's doing.
pub fn inherit(stored: &StoredLoop, args: &CheckArgs, contract: &mut Contract) {
    if contract.protect.is_empty() || args.reseal || args.sealed.is_some() {
        return;
    }
    let is_alike = |other: &StoredLoop| {
        other.state.protect == contract.protect
            && other.project == stored.project
            && other.state.runtime.began.is_some()
    };
    let Some(earlier) = all::latest_first(&stored.project)
        .into_iter()
        .find(is_alike)
    else {
        return;
    };
    let Ok(old) = earlier.contract() else { return };
    if earlier.state.status == Status::Completed || old.folder != contract.folder {
        return;
    }
    let ended =
        earlier.state.runtime.ended.unwrap_or_else(now) + chrono::TimeDelta::milliseconds(1);
    let is_edited_since = |name: &str| {
        let modified = old
            .folder
            .join(name)
            .metadata()
            .and_then(|metadata| metadata.modified());
        modified.is_ok_and(|at| at > ended.into())
    };
    let new = std::mem::take(&mut contract.files);
    contract.files = carried_over(&old.files, new, |name| !is_edited_since(name));
}

/// Sentences about the protected files that have changed: those that the contract accepts in place of the `old`
/// seal's, and those that it does not.
pub fn notes(old: &Seal, contract: &Contract) -> Vec<String> {
    let is_covered = protected::coverage(&contract.folder, &contract.protect);
    let mut accepted = differing(old, &contract.files);
    accepted.retain(|name| is_covered(name));
    let mut notes = Vec::new();
    if !accepted.is_empty() {
        notes.push(format!(
            "these protected files have changed, and are accepted: {}.",
            all_of(&accepted)
        ));
    }
    let refused = protected::changed(contract);
    if !refused.is_empty() {
        notes.push(format!(
            "these protected files have changed, so no claim will stand: {}. Put them back, or accept them with --reseal.",
            all_of(&refused)
        ));
    }
    notes
}

fn all_of(names: &[String]) -> String {
    const MOST_NAMED: usize = 30;
    let mut shown: Vec<String> = names
        .iter()
        .take(MOST_NAMED)
        .map(|name| words::one_line(name, 200))
        .collect();
    if names.len() > MOST_NAMED {
        shown.push(format!("and {} more", names.len() - MOST_NAMED));
    }
    shown.join(", ")
}
