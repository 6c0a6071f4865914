//! The runner's hold on the whole loop while workers take its turns.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::control::branch::{rest, workplace};
use crate::control::jobs::workbench::Workbench;
use crate::control::jobs::{branch, whole, workbench};
use crate::control::{contract, pull_request, steer};
use crate::engine::jobs::outcome::Halt;
use crate::engine::jobs::turns::Permit;
use crate::engine::jobs::{outcome, schedule, turns};
use crate::engine::opening::{Due, TreeBefore};
use crate::engine::state::jobs::Job;
use crate::engine::stories::Entry;
use crate::engine::{Checked, Facts, opening};
use crate::error::Result;
use crate::evidence::checks;
use crate::git::Repo;
use crate::loops::{Progress, StoredLoop};
use crate::report;
use crate::store::context;
use crate::store::runs::{Reserve, RunFolder};
use crate::sys::clock::now;
use crate::sys::{file, signal};

pub struct Team {
    /// The whole loop, as it was last read.
    pub whole: StoredLoop,
    /// The top of the whole loop's worktree.
    home: PathBuf,
    /// The stamps of the state and of context.md at the last plan.
    stamps: [String; 2],
    reserve: Option<Reserve>,
}

/// What the runner is to set going.
#[derive(Default)]
pub struct Plan {
    /// The stories whose workers can go on.
    pub shifts: Vec<Job>,
    /// The story to land next.
    pub landing: Option<String>,
    pub progress: Option<Progress>,
    /// Why the loop must stop, if nothing is under way any more.
    pub trouble: Option<Halt>,
}

impl Team {
    /// Takes the branch, and readies the loop for its workers. Gives no team where the loop has a
    /// turn of its own to finish. Also returns lines for the user.
    pub fn gather(mut whole: StoredLoop) -> Result<(Option<Self>, Vec<String>)> {
        let _lock = workplace::lock(&whole)?;
        let taken = branch::take(&mut whole)?;
        if taken.has_own_work {
            return Ok((None, taken.notes));
        }
        whole::change(&mut whole, |stored, _| {
            turns::begin(&mut stored.state);
            Ok(())
        })?;
        let home = whole::home(&whole, &whole::terms(&whole)?)?.root.to_owned();
        let reserve = RunFolder::of(&whole.project, &whole.state.id).reserve_space()?;
        let team = Self {
            reserve: Some(reserve),
            whole,
            home,
            stamps: Default::default(),
        };
        Ok((Some(team), taken.notes))
    }

    /// Sets the whole loop's worktree up, and runs those of the loop's checks that have never run,
    /// before a model is paid. `tell` gets lines for the user.
    pub fn check_before_work(&mut self, tell: &dyn Fn(&str), meanwhile: &dyn Fn()) -> Result<()> {
        let (known, contract) = (self.whole.clone(), whole::terms(&self.whole)?);
        let home = whole::home(&known, &contract)?;
        let wanted = || {
            meanwhile();
            known.is_still_wanted()
        };
        let announce = |command: &str| tell(&report::setting_up(command));
        let site = branch::site(&known, &contract, &home, &wanted, &announce);
        let mut made = HashSet::new();
        let set_up = site.set_up(&mut made);
        if signal::asked_to_end() || !wanted() {
            return Ok(());
        }
        set_up?;
        if !made.is_empty() {
            // A set-up that rewrites a lockfile must not leave that in the first landing's way.
            site.tidy(None)?;
            self.note_untracked()?;
        }
        let has_been_green = &known.state.runtime.stories.has_been_green;
        let mut due = Due::default();
        due.loop_checks.clone_from(&contract.verify);
        due.loop_checks
            .retain(|it| !has_been_green.contains_key(it));
        if due.is_empty() {
            return Ok(());
        }
        tell("Ralph: running the checks once before the work.");
        let (untracked, mut facts) = (site.tidy(None)?, Facts::default());
        for command in &due.loop_checks {
            match checks::run_one(&contract, command, &mut || wanted()) {
                Checked::Abandoned => return Ok(()),
                result => facts.results_mut().insert(command.clone(), result),
            };
        }
        site.tidy(Some(&untracked))?;
        let notes = whole::change(&mut self.whole, |stored, _| {
            let tree = TreeBefore::default();
            Ok(opening::note(&mut stored.state, &facts, &due, &tree, now()))
        })?;
        for note in notes {
            tell(&format!("Note: {note}"));
        }
        Ok(())
    }

    fn current_stamps(whole: &StoredLoop) -> [String; 2] {
        [whole.dir.state(), whole.dir.context()].map(|path| file::stamp_of(&path))
    }

    /// Whether anything has happened that the last plan does not know of.
    pub fn has_news(&self) -> bool {
        self.stamps != Self::current_stamps(&self.whole)
    }

    /// Asks the scheduler, and stores its answer. `landing` is the story that is being landed.
    pub fn plan(&mut self, landing: Option<&str>, may_start: bool) -> Result<Plan> {
        let stamps = &mut self.stamps;
        whole::change(&mut self.whole, |stored, _| {
            *stamps = Self::current_stamps(stored);
            if stored.state.status.is_finished() {
                return Ok(Plan::default());
            }
            // The stories are read under the lock, so that none has landed since.
            let (_, stories) = whole::stories(stored)?;
            // Context that cannot be read stays in its file, and `ralph context` names the cause.
            if let Ok(Some((text, stamp))) = context::pending(&stored.dir, &stored.state) {
                stored.state.add_context(&text, stamp);
                schedule::share_context(&mut stored.state);
            }
            schedule::withdraw_unwanted(&mut stored.state, &stories, landing);
            if may_start {
                schedule::start_stories(&mut stored.state, &stories, landing, now());
            }
            let (state, jobs) = (&stored.state, whole::jobs(stored)?);
            let can_go_on = |job: &&Job| turns::permit(state, &job.key, now()) != Permit::Stop;
            Ok(Plan {
                shifts: jobs.under_way.iter().filter(can_go_on).cloned().collect(),
                landing: schedule::next_landing(state, &stories, now()).map(|job| job.key.clone()),
                progress: Some(Progress {
                    done: stories.keys(Entry::passes).len(),
                    total: stories.entries.len(),
                    noun: "stories",
                    skipped: stories.skipped().count(),
                }),
                trouble: outcome::shared_trouble(state, &stories),
            })
        })
    }

    /// Ends the workers' agents and checks, for a loop that has ended. Their files stay.
    pub fn dismiss(&self) {
        let shifts = self
            .whole
            .state
            .runtime
            .jobs
            .iter()
            .flat_map(|it| it.shifts());
        for (_, shift) in shifts {
            let bench = Workbench::of(&self.whole, &self.home, shift.worker);
            if let Ok(Some(own)) = StoredLoop::read(&bench.project, &bench.dir) {
                // A worker that is not told stops when its turn ends.
                let _ = steer::end(&own, "The whole loop has ended.");
            }
        }
    }

    /// For workers that are all idle: stops the loop for the `halt`, or hands it to its own steps.
    /// With `is_cut_short` it does neither. Returns sentences for the user, each after a space.
    pub fn disband(mut self, halt: Option<Halt>, is_cut_short: bool) -> Result<String> {
        self.reserve = None;
        let whole = &mut self.whole;
        let _lock = workplace::lock(whole)?;
        // A worker that ended on an error has not told the loop that its turn is over.
        whole::change(whole, |stored, _| {
            turns::begin(&mut stored.state);
            Ok(())
        })?;
        let terms = whole::terms(whole)?;
        let home = whole::home(whole, &terms)?;
        let halt = branch::let_go_if_moved(whole, &home)?
            .map(Halt::Pause)
            .or(halt);
        if is_cut_short || whole.state.status.is_finished() {
            return Ok(String::new());
        }
        if let Some(halt) = halt {
            whole::change(whole, |stored, _| {
                outcome::halt(&mut stored.state, &halt, now());
                Ok(())
            })?;
            return Ok(rest::come_to_rest(whole) + &pull_request::if_asked_for(whole, &terms));
        }
        self.note_untracked()?;
        whole::change(&mut self.whole, |stored, _| {
            turns::finish(&mut stored.state);
            Ok(String::new())
        })
    }

    /// Notes the files that the set-up and the checks have left in the whole loop's worktree, which
    /// are no story's work.
    fn note_untracked(&mut self) -> Result<()> {
        let record = whole::home(&self.whole, &whole::terms(&self.whole)?)?.record;
        let untouchable = workbench::untracked_and_ignored(Repo::at(&self.home), &record)?;
        whole::change(&mut self.whole, |stored, _| {
            let mut terms = whole::terms(stored)?;
            match &mut terms.commits {
                Some(commits) if commits.untouchable != untouchable => {
                    commits.untouchable = untouchable;
                    contract::save(stored, &terms)
                }
                _ => Ok(()),
            }
        })
    }
}
