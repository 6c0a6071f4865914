//! Gathering the facts for a verdict. This can be slow, so no lock is held.

use std::cell::Cell;
use std::collections::BTreeMap;

use crate::control::branch::workplace::Workplace;
use crate::control::branch::{fold, keep, park, swap};
use crate::control::requests::Requests;
use crate::control::review::{call, inspect};
use crate::control::unlock::decisions;
use crate::control::{TurnEnd, requests, snapshots, stop_file, turn_end};
use crate::engine::jobs;
use crate::engine::{
    Checked, Decision, Facts, Kept, Need, Parked, Pass, Phase, Strategy, Verdict, Work, decide,
};
use crate::error::Result;
use crate::evidence::changes::Snapshot;
use crate::evidence::{checks, protected};
use crate::loops::{Driver, StoredLoop, work_list};
use crate::sys::clock::now;
use crate::sys::signal;
use crate::text::words;

const ENDED: &str = "the loop was ended first";

/// The facts, and what must be stored along with a verdict on those facts.
pub struct Evidence {
    pub facts: Facts,
    pub requests: Requests,
    /// The project as the next turn will find it. `None` where the project was not looked through.
    pub snapshot: Option<Snapshot>,
}

/// What the files say, with no turn looked at and no check run.
pub fn at_rest(stored: &StoredLoop) -> Result<Evidence> {
    let mut facts = work_list::read_for_step(stored, None);
    facts.planning = stored.state.runtime.planning;
    let requests = read_vault(stored, &mut facts, true)?;
    Ok(Evidence {
        facts,
        requests,
        snapshot: None,
    })
}

/// Just enough facts to tell whether a wait is over.
pub fn for_waiting(stored: &StoredLoop) -> Result<Facts> {
    let mut facts = Facts::default();
    read_vault(stored, &mut facts, false)?;
    Ok(facts)
}

/// Fills in the time, the tasks and the requests. With `adopt`, new requests are looked for too.
fn read_vault(stored: &StoredLoop, facts: &mut Facts, adopt: bool) -> Result<Requests> {
    if stored.state.strategy() == Strategy::FileMovement && facts.contract.source.is_none() {
        let tasks = stored.folders().survey(&stored.state);
        facts.work =
            Work::Tasks(tasks.map_err(|cause| {
                words::sentence(&format!("The tasks cannot be checked: {cause}"))
            }));
    }
    let requests = requests::look(stored, facts.work.tasks(), adopt)?;
    facts.requests.clone_from(&requests.facts);
    if adopt {
        decisions::add_to(&stored.project, &mut facts.requests);
    }
    facts.pending.clone_from(&requests.pending);
    facts.now = now();
    Ok(requests)
}

/// Gathers the facts, and then whatever more the engine asks for, until there is a verdict.
/// `meanwhile` is called now and then while a check runs.
pub fn until_verdict(
    stored: &StoredLoop,
    driver: &Driver,
    end: TurnEnd,
    meanwhile: &dyn Fn(),
) -> Result<(Evidence, Verdict)> {
    let mut evidence = first_look(stored, driver, end)?;
    let is_wanted = || {
        meanwhile();
        stored.is_still_wanted()
    };
    let facts = &mut evidence.facts;
    if stored.state.runtime.branch.turn_head.is_some() && facts.turn.interrupted.is_none() {
        facts.folded_into =
            Workplace::of(stored, &facts.contract, &is_wanted).and_then(|it| fold::fold(&it));
    }
    loop {
        let facts = &mut evidence.facts;
        facts.stop_asked = !stored.state.started_by_watch() && stop_file::is_asked_of(stored);
        match decide(&stored.state, facts) {
            Decision::Verdict(verdict) => {
                leave_out_own_changes(stored, &mut evidence);
                return Ok((evidence, *verdict));
            }
            Decision::Needs(need) => {
                meet(need, stored, driver, facts, &is_wanted);
                // A task may have come, or a request been decided, in the meantime.
                evidence.requests = read_vault(stored, &mut evidence.facts, true)?;
            }
        }
    }
}

/// Does the slow work that the engine has asked for, and adds the answer to the facts.
fn meet(
    need: Need,
    stored: &StoredLoop,
    driver: &Driver,
    facts: &mut Facts,
    is_wanted: &dyn Fn() -> bool,
) {
    let workplace = || Workplace::of(stored, &facts.contract, is_wanted);
    // A loop that has been cancelled during a check gets no commit, and keeps its files.
    let unless_cancelled = || workplace().filter(|_| is_wanted() && !signal::asked_to_end());
    match need {
        Need::ProtectedFiles => facts.tampered = Some(protected::changed(&facts.contract)),
        Need::StoryChecks(commands) => run_story_checks(facts, commands, is_wanted),
        Need::Checks => run_checks(stored, facts, is_wanted),
        Need::WhenGood {
            command,
            checkpoint,
        } => {
            let answer = unless_cancelled().map(|it| swap::when_good(&it, &command, &checkpoint));
            facts.when_good.insert(command, answer.unwrap_or_default());
        }
        Need::Inspect(span) => {
            let inspection = inspect::inspect(stored, facts, &span, is_wanted);
            facts.inspections.insert(span, inspection);
        }
        Need::Review(request) => {
            let attempt = call::call(stored, driver, facts, &request, is_wanted);
            facts.reviews.entry(request.key).or_default().push(attempt);
        }
        Need::Keep(pieces) => {
            let kept = unless_cancelled().map(|it| keep::keep(&it, &pieces));
            facts.kept = Some(kept.unwrap_or_else(|| Kept {
                failure: Some(ENDED.into()),
                ..Kept::default()
            }));
        }
        Need::Park(key) => {
            let parked = unless_cancelled().map(|it| park::park(&it, &key));
            let parked = parked.unwrap_or_else(|| Parked {
                failure: Some(ENDED.into()),
                ..Parked::default()
            });
            if parked.has_restored {
                facts.checks_after_restore = Some(BTreeMap::new());
                facts.checked = None;
            }
            facts.parked = Some(parked);
        }
    }
}

fn first_look(stored: &StoredLoop, driver: &Driver, end: TurnEnd) -> Result<Evidence> {
    let read_the_rest = || {
        (
            at_rest(stored),
            turn_end::report(&stored.state, driver, end),
        )
    };
    // Git takes longest, so the rest is read while git runs.
    let rest = Cell::new(None);
    let seen = match stored.state.runtime.turn {
        Phase::Open => snapshots::look(stored, &|| rest.set(Some(read_the_rest())), || {
            stored.dir.read_snapshot()
        }),
        _ => None,
    };
    let (evidence, turn) = rest.take().unwrap_or_else(read_the_rest);
    let (snapshot, changes) = seen.unzip();
    let (mut evidence, changes) = (evidence?, changes.flatten());
    let facts = &mut evidence.facts;
    if matches!(facts.work, Work::Boxes(_)) && !stored.project.root.join(&facts.names.work).exists()
    {
        // The turn's changes may show where the plan has gone.
        *facts = Facts {
            planning: facts.planning,
            ..work_list::read_for_step(stored, changes.as_ref())
        };
        evidence.requests = read_vault(stored, facts, true)?;
    }
    if turn.has_ended {
        facts.planning = driver.is_planning();
    }
    facts.turn = turn;
    facts.changes = changes;
    Ok(Evidence {
        snapshot,
        ..evidence
    })
}

/// Runs each command that has no result yet, and stops at a command that is abandoned.
fn run_story_checks(facts: &mut Facts, commands: Vec<String>, is_wanted: &dyn Fn() -> bool) {
    // A check can change a protected file, which matters until the turn's marks are accepted.
    if facts.kept.is_none() && facts.parked.is_none() {
        facts.tampered = None;
    }
    for command in commands {
        if facts.results().contains_key(&command) {
            continue;
        }
        let result = checks::run_one(&facts.contract, &command, &mut || is_wanted());
        let is_abandoned = result == Checked::Abandoned;
        facts.results_mut().insert(command, result);
        if is_abandoned {
            return;
        }
    }
}

fn run_checks(stored: &StoredLoop, facts: &mut Facts, is_wanted: &dyn Fn() -> bool) {
    let required = jobs::worker::required(&stored.state, &facts.contract);
    let contract = required.as_ref().unwrap_or(&facts.contract);
    let mut checked = checks::run(contract, facts.results(), &mut || is_wanted());
    if let Checked::Passed(Pass { added, .. }) = &mut checked {
        let is_own = stored.own_files();
        added.retain(|name| !is_own(&facts.contract.folder.join(name)));
    }
    facts.checked = Some(checked);
}

/// Takes the snapshot again, so that what a check or Ralph itself has changed is not the next
/// turn's progress.
fn leave_out_own_changes(
    stored: &StoredLoop,
    Evidence {
        facts, snapshot, ..
    }: &mut Evidence,
) {
    let may_go_on = match &facts.checked {
        Some(checked) => {
            !checked.is_pass()
                || facts.commit_failure().is_some()
                || facts.contract.wants_second_opinion()
        }
        None => {
            !facts.story_checks.is_empty()
                || facts.kept.is_some()
                || facts.parked.is_some()
                || facts.folded_into.is_some()
        }
    };
    if may_go_on && snapshot.is_some() {
        *snapshot =
            snapshots::look(stored, &|| {}, || snapshot.take()).map(|(snapshot, _)| snapshot);
    }
}
