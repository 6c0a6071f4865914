//! Gathering the facts for a verdict. This can be slow, so no lock is held.

use crate::control::requests::Requests;
use crate::control::{TurnEnd, requests, stop_file, turn_end};
use crate::engine::{
    Changes, Checked, Decision, Facts, Need, Pass, Phase, Strategy, Verdict, Work, decide,
};
use crate::error::Result;
use crate::evidence::changes::{Scope, Snapshot};
use crate::evidence::{checks, protected};
use crate::loops::{Driver, StoredLoop, work_list};
use crate::sys::clock::now;
use crate::sys::job;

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
            Work::Tasks(tasks.map_err(|cause| format!("The tasks cannot be checked: {cause}.")));
    }
    let requests = requests::look(stored, facts.work.tasks(), adopt)?;
    facts.requests.clone_from(&requests.facts);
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
    let mut is_wanted = || {
        meanwhile();
        stored.is_still_wanted()
    };
    loop {
        let facts = &mut evidence.facts;
        facts.stop_asked = !stored.state.started_by_watch() && stop_file::is_asked_of(stored);
        match decide(&stored.state, facts) {
            Decision::Verdict(verdict) => {
                leave_out_checks_output(stored, &mut evidence);
                return Ok((evidence, *verdict));
            }
            Decision::Needs(Need::ProtectedFiles) => {
                facts.tampered = Some(protected::changed(&facts.contract));
                continue;
            }
            Decision::Needs(Need::StoryChecks(commands)) => {
                run_story_checks(facts, commands, &mut is_wanted);
            }
            Decision::Needs(Need::Checks) => run_checks(stored, facts, &mut is_wanted),
        }
        // A task may have come, or a request been decided, while the checks ran.
        evidence.requests = read_vault(stored, &mut evidence.facts, true)?;
    }
}

fn first_look(stored: &StoredLoop, driver: &Driver, end: TurnEnd) -> Result<Evidence> {
    let look_through = || match stored.state.runtime.turn {
        Phase::Open => look(stored, || stored.dir.read_snapshot()),
        _ => None,
    };
    let read_the_rest = || {
        (
            at_rest(stored),
            turn_end::report(&stored.state, driver, end),
        )
    };
    // Looking through the project takes longest, so the rest is read meanwhile.
    // A PRD can take longer still, and memory is quicker to get on the main thread.
    let (seen, (evidence, turn)) = if stored.state.strategy() == Strategy::Prd {
        let (rest, seen) = job::side_by_side(read_the_rest, look_through);
        (seen, rest)
    } else {
        job::side_by_side(look_through, read_the_rest)
    };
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
fn run_story_checks(facts: &mut Facts, commands: Vec<String>, is_wanted: &mut dyn FnMut() -> bool) {
    // A check can change a protected file.
    facts.tampered = None;
    for command in commands {
        let run = || checks::run_one(&facts.contract, &command, is_wanted);
        if *facts
            .story_checks
            .entry(command.clone())
            .or_insert_with(run)
            == Checked::Abandoned
        {
            return;
        }
    }
}

fn run_checks(stored: &StoredLoop, facts: &mut Facts, is_wanted: &mut dyn FnMut() -> bool) {
    let mut checked = checks::run(&facts.contract, is_wanted);
    if let Checked::Passed(Pass { added, .. }) = &mut checked {
        let is_own = stored.own_files();
        added.retain(|name| !is_own(&facts.contract.folder.join(name)));
    }
    facts.checked = Some(checked);
}

/// Takes the snapshot again after a check, so that what the check wrote is not the next turn's
/// progress.
fn leave_out_checks_output(
    stored: &StoredLoop,
    Evidence {
        facts, snapshot, ..
    }: &mut Evidence,
) {
    let may_go_on = match &facts.checked {
        Some(checked) => !matches!(checked, Checked::Passed(_)),
        None => !facts.story_checks.is_empty(),
    };
    if may_go_on && snapshot.is_some() {
        *snapshot = look(stored, || snapshot.take()).map(|(snapshot, _)| snapshot);
    }
}

pub fn snapshot(stored: &StoredLoop) -> Option<Snapshot> {
    look(stored, || None).map(|(snapshot, _)| snapshot)
}

/// Takes a snapshot of the project, and compares it with the `old` snapshot if there is one.
fn look(
    stored: &StoredLoop,
    old: impl FnOnce() -> Option<Snapshot>,
) -> Option<(Snapshot, Option<Changes>)> {
    let project = &stored.project;
    let vault = if project.has_vault() {
        project.vault()
    } else {
        project.root.clone()
    };
    let scope = Scope {
        project: &project.root,
        vault: &vault,
        is_own: &stored.own_files(),
    };
    // A loop that has not begun has no state that could be cancelled.
    scope.look_while(
        &|| stored.state.runtime.began.is_none() || stored.is_still_wanted(),
        old,
    )
}
