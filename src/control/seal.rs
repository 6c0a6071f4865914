//! Which version of the protected files a loop starts or goes on with. Running the same command
//! line again must never accept what an agent did to them.

use crate::args::CheckArgs;
use crate::engine::seal::{Seal, carried_over, differing};
use crate::engine::{Contract, Status, terms};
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
    // A runner's line may come from cron, so there the flag itself is no sign that a person has
    // looked.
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

/// How many earlier loops a new loop's seal is compared with.
const MOST_EARLIER_LOOPS: usize = 20;

/// Holds a new loop to an earlier loop's version of each file that changed while that loop was at
/// work. For each file, the latest loop that protected the file decides. A file that was edited
/// after that loop ended is a person's work, and is taken as it is.
pub fn inherit(draft: &StoredLoop, args: &CheckArgs, contract: &mut Contract) {
    if contract.protect.is_empty() || args.reseal || args.sealed.is_some() {
        return;
    }
    let is_wanted = protected::coverage(&contract.folder, &contract.protect);
    let mut later_patterns = Vec::new();
    let protecting = earlier_loops(draft).filter(|earlier| !earlier.state.protect.is_empty());
    for earlier in protecting.take(MOST_EARLIER_LOOPS) {
        if let Some(old) = unmet_contract(&earlier, contract) {
            let is_decided = protected::coverage(&contract.folder, &later_patterns);
            let must_stay = |name: &str| {
                is_wanted(name)
                    && !is_decided(name)
                    && !is_edited_since(&earlier, &old.folder.join(name))
            };
            contract.files =
                carried_over(&old.files, std::mem::take(&mut contract.files), must_stay);
        }
        later_patterns.extend(
            earlier
                .state
                .protect
                .into_iter()
                .filter(|it| !it.starts_with('!')),
        );
    }
}

/// Gives a new loop's stories the checks that were taken out of the PRD while the last loop on that
/// PRD was at work. Returns a note for the person, if there are such stories.
pub fn inherit_story_checks(
    draft: &StoredLoop,
    args: &CheckArgs,
    contract: &mut Contract,
) -> Option<String> {
    let path = contract.source.clone()?;
    if args.reseal
        || contract
            .stories
            .iter()
            .all(|story| !story.verify.is_empty())
    {
        return None;
    }
    let earlier =
        earlier_loops(draft).find(|earlier| earlier.work_file().as_ref() == Some(&path))?;
    let old = unmet_contract(&earlier, contract)
        .filter(|old| !is_edited_since(&earlier, &path) && old.source == contract.source)?;
    let restored = terms::restore_checks(&mut contract.stories, &old.stories);
    (!restored.is_empty()).then(|| {
        format!(
            "the check for {} was taken out of the PRD during loop {}, and still holds. --reseal drops it.",
            words::list(&restored),
            earlier.state.id
        )
    })
}

/// The loops that have worked in the same folder, with the latest first.
fn earlier_loops(draft: &StoredLoop) -> impl Iterator<Item = StoredLoop> {
    let is_earlier =
        |other: &StoredLoop| other.project == draft.project && other.state.runtime.began.is_some();
    all::latest_first(&draft.project)
        .into_iter()
        .filter(is_earlier)
}

fn unmet_contract(earlier: &StoredLoop, new: &Contract) -> Option<Contract> {
    earlier
        .contract()
        .ok()
        .filter(|old| earlier.state.status != Status::Completed && old.folder == new.folder)
}

fn is_edited_since(earlier: &StoredLoop, path: &std::path::Path) -> bool {
    // The end is stored in whole milliseconds.
    let ended =
        earlier.state.runtime.ended.unwrap_or_else(now) + chrono::TimeDelta::milliseconds(1);
    path.metadata()
        .and_then(|metadata| metadata.modified())
        .is_ok_and(|at| at > ended.into())
}

/// Sentences about the protected files that have changed: those that the contract accepts in place
/// of the `old` seal's, and those that it does not.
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
