//! Landing the story at the head of the queue.

use crate::control::branch::workplace;
use crate::control::jobs::{branch, whole};
use crate::control::landing::site::{Candidate, Site, Trial};
use crate::engine::jobs::outcome;
use crate::engine::jobs::outcome::Halt;
use crate::error::Result;
use crate::git::GitPath;
use crate::loops::StoredLoop;
use crate::prd::Story;
use crate::store::LockedStore;
use crate::sys::signal;
use crate::{git, report};

pub enum Landed {
    /// The story is on the branch in this commit. The text is for the user.
    Yes {
        commit: String,
        said: String,
    },
    SentBack(String),
    /// The story is still in the queue, and no other can land either.
    Halt(Halt),
    /// The story or the loop is no longer wanted.
    Abandoned,
}

/// Tries the story on the tip, and records what comes of that. `tell` gets lines for the user.
pub fn land(whole: &StoredLoop, key: &str, tell: &dyn Fn(&str)) -> Result<Landed> {
    let _lock = workplace::lock(whole)?;
    let Some(known) = whole.reread()? else {
        return Ok(Landed::Abandoned);
    };
    let (contract, stories) = whole::stories(&known)?;
    let (home, jobs) = (whole::home(&known, &contract)?, whole::jobs(&known)?);
    let work = jobs.queue().find(|job| job.key == key);
    let work = work.and_then(|job| job.work.as_ref());
    let (Some(work), Some(entry)) = (work, stories.find(key)) else {
        return Ok(Landed::Abandoned);
    };
    let moved = || branch::let_go_if_moved(&known, &home);
    if let Some(cause) = moved()? {
        return Ok(Landed::Halt(Halt::Pause(cause)));
    }
    let wanted = || known.is_still_wanted();
    let announce = |command: &str| tell(&report::setting_up(command));
    let site = branch::site(&known, &contract, &home, &wanted, &announce);
    let checks = outcome::landing_checks(&known.state, &stories, &contract.verify, key);
    // A person may have edited a file in this worktree.
    let is_edit = |path: &GitPath| {
        !home.record.contains(&path.within(home.root))
            && git::ignored::is_tracked(home.root, &path.name()).unwrap_or(true)
    };
    if let Some(name) = branch::save_and_remove(site.repo, &known.state.id, &is_edit)? {
        tell(&branch::about_displaced(&name));
    }
    let trial = site.try_on_tip((&jobs.tip, &work.commit), checks, tell)?;
    let is_left_out = known.contract().is_ok_and(|it| it.left_out.contains(key));
    let is_wanted = wanted() && !is_left_out && !signal::asked_to_end();
    let (mut whole, halt) = (known.clone(), moved()?.map(Halt::Pause));
    match (trial, halt) {
        (Trial::Green(candidate), None) if is_wanted => {
            let commit = commit(&known, &site, &candidate, &entry.story)?;
            let said = whole::change(&mut whole, |stored, _| {
                let has_been_green = &mut stored.state.runtime.stories.has_been_green;
                has_been_green.extend(candidate.turned_green.iter().map(|it| (it.clone(), true)));
                Ok(outcome::land(&mut stored.state, &stories, key, &commit))
            })?;
            Ok(Landed::Yes { commit, said })
        }
        (Trial::SentBack(setback), None) => whole::change(&mut whole, |stored, _| {
            let said = outcome::send_back(&mut stored.state, key, setback);
            Ok(Landed::SentBack(said))
        }),
        (Trial::BrokenTip(breakage), None) => Ok(Landed::Halt(Halt::Pause(format!(
            "{} So the environment has broken, and no story is blamed.",
            breakage.cause
        )))),
        (_, halt) => {
            site.tidy(None)?;
            Ok(halt.map_or(Landed::Abandoned, Landed::Halt))
        }
    }
}

/// Marks the story, and commits it. A failure leaves the files as the tip has them.
fn commit(whole: &StoredLoop, site: &Site, candidate: &Candidate, story: &Story) -> Result<String> {
    let set_marks = |on: &[Story], off: &[&str]| {
        let _locked = LockedStore::open(&whole.project)?;
        site.record.set_marks(on, off)
    };
    // progress.txt gets a commit of its own when the loop stops, so that a story can be reverted.
    let mut record = site.committed_record();
    record.retain(|path| path.within(site.repo.root) == site.record.prd);
    let made =
        set_marks(std::slice::from_ref(story), &[]).and_then(|()| site.commit(candidate, &record));
    if made.is_err() {
        // Where this fails too, the next resume does it.
        let _ = set_marks(&[], &[story.key()]).and_then(|()| site.tidy(None));
    }
    made
}
