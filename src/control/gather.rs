//! Gathering the facts for a verdict. It can be slow, so no lock is held.

use crate::control::requests::Requests;
use crate::control::{requests, source};
use crate::engine::{
    BackgroundTask, Changes, Checked, Facts, Pass, Phase, Strategy, TurnReport, stories,
    wants_checks,
};
use crate::error::Result;
use crate::evidence::changes::{Scope, Snapshot};
use crate::evidence::{activity, checks, protected, transcript};
use crate::loops::{Session, StoredLoop};
use crate::sys::clock::now;
use crate::sys::job;

/// What the host says about the turn that just ended.
pub struct Turn<'a> {
    pub last_block: Option<&'a str>,
    /// The turn began because a hook refused the Stop before it.
    pub chained: bool,
    pub host_patience: Option<u32>,
    pub background: Vec<BackgroundTask>,
    /// Called now and then while a check runs.
    pub meanwhile: &'a dyn Fn(),
    /// A runner's, which takes the place of a transcript.
    pub account: Option<&'a TurnReport>,
}

impl Turn<'_> {
    /// Adds what the host or the runner tells.
    fn tell(&self, session: &Session, facts: &mut Facts) {
        facts.planning = session.is_planning();
        facts.background.clone_from(&self.background);
        facts.host_patience = self.host_patience;
        if let Some(TurnReport {
            errors,
            usage,
            denied,
            agent_failure,
            ..
        }) = self.account
        {
            (facts.errors, facts.usage) = (errors.clone(), *usage);
            (facts.denied, facts.agent_failure) = (denied.clone(), agent_failure.clone());
        }
    }
}

pub struct Evidence {
    pub facts: Facts,
    pub requests: Requests,
    /// The project as the next turn will find it, where that was looked at.
    pub snapshot: Option<Snapshot>,
}

/// What the files say, with no turn looked at. Without `fully`, just enough to tell whether a wait is over.
pub fn glance(stored: &StoredLoop, fully: bool) -> Result<Evidence> {
    let mut evidence = tasks_and_requests(stored, fully)?;
    if fully {
        source::read_source(stored, &mut evidence.facts);
    }
    Ok(evidence)
}

fn tasks_and_requests(stored: &StoredLoop, fully: bool) -> Result<Evidence> {
    let state = &stored.state;
    let tasks = (state.strategy() == Strategy::FileMovement).then(|| {
        stored
            .folders()
            .survey(state)
            .map_err(|cause| format!("The tasks cannot be checked: {cause}."))
    });
    let requests = requests::look(
        stored,
        tasks.as_ref().and_then(|tasks| tasks.as_ref().ok()),
        fully,
    )?;
    let facts = Facts {
        now: now(),
        tasks,
        requests: requests.facts.clone(),
        names: stored.names(),
        planning: state.runtime.planning,
        ..Facts::default()
    };
    Ok(Evidence {
        facts,
        requests,
        snapshot: None,
    })
}

/// All the facts. `turn` is `None` in a look between turns.
pub fn gather(stored: &StoredLoop, session: &Session, turn: Option<&Turn>) -> Result<Evidence> {
    let partial = turn.map(|turn| (turn.last_block, turn.chained));
    let read = || -> Result<Evidence> {
        let mut evidence = glance(stored, true)?;
        if let Some((last_block, _)) = partial {
            let since = stored.state.runtime.transcript.as_ref();
            evidence.facts.message = Some(activity::final_message(
                session.transcript().as_ref(),
                since,
                last_block,
            ));
        }
        if stored.state.runtime.turn == Phase::Open {
            account(
                stored,
                session,
                partial.is_some_and(|(_, chained)| chained),
                &mut evidence.facts,
            );
        }
        Ok(evidence)
    };
    // Looking through the project takes longest, so the rest is read meanwhile.
    let look_through = || {
        (stored.state.runtime.turn == Phase::Open)
            .then(|| look(stored, || stored.dir.read_snapshot()))
            .flatten()
    };
    let (seen, evidence) = job::side_by_side(look_through, read);
    let mut evidence = evidence?;
    (evidence.snapshot, evidence.facts.changes) =
        seen.map_or((None, None), |(new, changes)| (Some(new), changes));
    if evidence.facts.is_work_gone {
        // The turn's changes may show where it went.
        source::read_source(stored, &mut evidence.facts);
    }
    turn.inspect(|turn| turn.tell(session, &mut evidence.facts));
    let mut wanted = || {
        turn.inspect(|turn| (turn.meanwhile)());
        is_still_wanted(stored)
    };
    check_stories(stored, &mut evidence.facts, &mut wanted);
    let facts = &mut evidence.facts;
    if wants_checks(&stored.state, facts) {
        facts.checked = Some(checks::run(&facts.contract, &mut wanted));
    } else if facts.story_checks.is_empty() {
        return Ok(evidence);
    }
    if let Some(Checked::Passed(Pass { added, .. })) = &mut facts.checked {
        let is_own = stored.own_files();
        added.retain(|name| !is_own(&facts.contract.folder.join(name)));
    } else if evidence.snapshot.is_some() {
        // What a check writes is not the next turn's progress.
        evidence.snapshot = look(stored, || evidence.snapshot.take()).map(|(snapshot, _)| snapshot);
    }
    // A task may have come, or a request been decided, while the checks ran.
    let Evidence {
        facts:
            Facts {
                now,
                tasks,
                requests,
                ..
            },
        requests: links,
        ..
    } = tasks_and_requests(stored, true)?;
    let facts = Facts {
        now,
        tasks,
        requests,
        ..evidence.facts
    };
    Ok(Evidence {
        facts,
        requests: links,
        snapshot: evidence.snapshot,
    })
}

/// Whether what is being done for the loop still matters: nobody has ended it or taken it over.
pub fn is_still_wanted(stored: &StoredLoop) -> bool {
    // A state that cannot be read just now may be in an editor's hands.
    stored.reread().map_or(true, |latest| {
        latest.is_some_and(|StoredLoop { state, .. }| {
            !state.status.is_finished() && state.runtime.process == stored.state.runtime.process
        })
    })
}

/// Runs the stories' commands that the engine asks for, each once, until it asks for no more.
fn check_stories(stored: &StoredLoop, facts: &mut Facts, wanted: &mut dyn FnMut() -> bool) {
    if facts.stories.is_none() || facts.contract_lost.is_some() || stored.state.status.is_finished()
    {
        return;
    }
    loop {
        let Some(progress) = stories::progress(&stored.state, facts) else {
            return;
        };
        // Only a mark that is about to stand needs the protected files read.
        if progress.has_new_marks() {
            facts.tampered = protected::changed(&facts.contract);
        }
        let due = if facts.tampered.is_empty() {
            progress.due
        } else {
            stories::progress(&stored.state, facts)
                .map(|it| it.due)
                .unwrap_or_default()
        };
        if due.is_empty() {
            return;
        }
        for command in due {
            let run = || checks::run_one(&facts.contract, &command, wanted);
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
}

/// Adds what the open turn has done.
fn account(stored: &StoredLoop, session: &Session, chained: bool, facts: &mut Facts) {
    let own = &stored.state.runtime;
    let activity = activity::activity(
        session.transcript().as_ref(),
        own.transcript.as_ref(),
        own.turn_began.or(own.began),
    );

    facts.idle_stops = if chained && activity.only_talked {
        own.streaks.idle_stops + 1
    } else {
        1
    };
    facts.interrupted = activity.interrupted.or(own
        .turn_began
        .filter(|_| !chained && was_taken_back(stored, session)));
    (facts.errors, facts.usage.tokens, facts.transcript) =
        (activity.errors, activity.tokens, activity.cursor);
}

/// Esc before the first word of the reply leaves no note. It shows only in that another prompt stops first.
fn was_taken_back(stored: &StoredLoop, session: &Session) -> bool {
    let own = &stored.state.runtime;
    let other = session
        .prompt_id
        .as_ref()
        .filter(|id| own.prompt_id.as_ref().is_some_and(|typed| typed != *id));
    other
        .zip(session.transcript())
        .is_some_and(|(id, transcript)| {
            transcript::mentions(
                &transcript,
                own.transcript.as_ref(),
                &[format!("\"promptId\":\"{id}\"")],
            )
        })
}

pub fn snapshot(stored: &StoredLoop) -> Option<Snapshot> {
    look(stored, || None).map(|(snapshot, _)| snapshot)
}

fn look(
    stored: &StoredLoop,
    old: impl FnOnce() -> Option<Snapshot>,
) -> Option<(Snapshot, Option<Changes>)> {
    let vault = if stored.project.has_vault() {
        stored.project.vault()
    } else {
        stored.project.root.clone()
    };
    let scope = Scope {
        project: &stored.project.root,
        vault: &vault,
        is_own: &stored.own_files(),
    };
    // A loop that has not begun has no state that could be cancelled.
    scope.look_while(
        &|| stored.state.runtime.began.is_none() || is_still_wanted(stored),
        old,
    )
}
