//! Starting a loop.

use crate::args::LoopArgs;
use crate::control::describe::{check_tasks, describe};
use crate::control::{
    Outcome, claim, commit, contract, gather, prompting, seal, source, steer, tree, work,
};
use crate::engine::{Agent, Contract, Event, EventKind};
use crate::error::{Error, Result};
use crate::evidence::requests;
use crate::loops::{Author, Caller, Loops, Session, StoredLoop, clone_guard};
use crate::report;
use crate::store::{LockedStore, config};
use crate::sys::clock::now;

pub fn start(caller: &Caller, args: &LoopArgs) -> Result<Outcome> {
    launch(caller, args, draft(caller, args)?, None).map(|(_, outcome)| outcome)
}

/// The loop that the flags ask for. Nothing is written yet.
pub fn draft(caller: &Caller, args: &LoopArgs) -> Result<StoredLoop> {
    caller.ensure_person("start")?;
    let project = caller.find_project(args.folder.ralph_dir.as_deref());
    project.ensure_unambiguous()?;
    caller.ensure_may_use(&project, &args.folder)?;
    clone_guard::ensure_no_link_leads_out(&project)?;
    let config = config::load(&project)?;
    let mut stored = describe(caller, args, &config, caller.seen_from_its_tree(project))?;
    tree::start_in_sessions_tree(&mut stored)?;
    Ok(stored)
}

/// Starts a drafted loop. A run brings its `agent`.
pub fn launch(
    caller: &Caller,
    args: &LoopArgs,
    mut stored: StoredLoop,
    agent: Option<Agent>,
) -> Result<(StoredLoop, Outcome)> {
    let by_model = caller.author == Author::Model;
    check_tasks(&mut stored, caller)?;
    let mut contract = contract::build_contract(&mut stored, caller, caller.author, &args.checks)?;
    let mut remarks = source::survey_source(&stored, caller, &contract)?;
    contract::ensure_endable(&stored, caller, &contract)?;
    let previous = claim::own_loop(caller);
    if let Some(previous) = previous.as_ref().filter(|_| by_model) {
        let message = format!("this session already has loop {}", previous.state.id);
        return Err(Error::refused(message, "Only a person can replace it."));
    }
    let mut others = Loops::of(&stored.project).loops;
    others.retain(|other| {
        !other.state.status.is_finished() && previous.as_ref().is_none_or(|it| it.dir != other.dir)
    });
    work::ensure_free(&stored, caller, &others)?;
    if args.commit && by_model {
        remarks.push(
            "--commit was left out: a commit runs the project's git hooks, so only a person can ask for it."
                .into(),
        );
    } else if args.commit {
        let (commits, said) = commit::prepare_commits(&stored, &contract, &others)?;
        // The other branch may have other files.
        let redrawn = contract::build_contract(&mut stored, caller, caller.author, &args.checks)
            .map_err(|error| {
                Error::refused(error.to_string(), format!("Note: {}", said.join(" ")))
            })?;
        contract = Contract {
            commits: Some(commits),
            ..redrawn
        };
        remarks.extend(said);
    }
    contract.agent = agent;
    remarks.extend(seal::notes(&contract.files, &contract));
    let mut notes = Vec::new();
    if let Some(previous) = previous
        && steer::end(&previous, "Replaced by a new loop.")?.is_some()
    {
        notes.push(format!(
            "It replaces this session's loop {}, which is cancelled.",
            previous.state.id
        ));
    }
    remarks.extend(place_loop(&mut stored, caller, &contract)?);
    remarks.extend(config::ignored_settings(&stored.project));
    remarks.extend(
        caller
            .session
            .as_ref()
            .and_then(mode_warning)
            .map(str::to_owned),
    );
    notes.extend(
        remarks
            .iter()
            .filter(|it| !it.is_empty())
            .map(|it| format!("Note: {}", it.trim())),
    );
    let prompt = caller
        .session
        .as_ref()
        .map(|session| prompting::for_turn(&stored, session))
        .transpose()?;
    let notice = report::started(caller, &stored, &notes);
    Ok((stored, Outcome { notice, prompt }))
}

/// What the session's permission mode means for someone who walks away.
fn mode_warning(session: &Session) -> Option<&'static str> {
    match (session.permission_mode.as_str(), session.attended) {
        ("plan", _) => Some(
            "in plan mode the loop works on the plan, runs no check, and pauses when the plan is ready.",
        ),
        ("default" | "acceptEdits", true) => Some(
            "in this permission mode Claude Code stops to ask about tools that you have not allowed, \
             and the loop waits. Shift+Tab changes the mode.",
        ),
        ("default" | "acceptEdits", false) => Some(
            "nobody is here to answer a permission prompt, so tools that you have not allowed are denied.",
        ),
        _ => None,
    }
}

/// Saves the new loop, after archiving those that have ended. Returns what else the user should know.
fn place_loop(
    stored: &mut StoredLoop,
    caller: &Caller,
    contract: &Contract,
) -> Result<Vec<String>> {
    let (project, snapshot, now) = (stored.project.clone(), gather::snapshot(stored), now());
    stored.state.reason = "Started.".into();
    stored.state.begin(now);
    stored.state.runtime.requests_since = Some(now);
    stored.state.runtime.requests_before = requests::pending(&project.vault())?
        .into_iter()
        .map(|it| it.name)
        .collect();
    let locked = LockedStore::create(&project)?;
    let Loops { loops, problems } = Loops::of(&project);
    work::ensure_free(stored, caller, &loops)?;
    for ended in loops
        .iter()
        .filter(|other| other.state.status.is_finished())
    {
        locked.archive(&ended.dir, &ended.state, now.date_naive())?;
    }
    stored.dir = locked.free_dir(&stored.state.id)?;
    contract::save_contract(stored, contract)?;
    let mut notes: Vec<String> = problems.iter().map(Error::render).collect();
    notes.extend(locked.keep_earlier_files(&stored.dir)?);
    if let Some(session) = &caller.session {
        prompting::move_into(stored, session);
        let evidence = gather::glance(stored, true)?;
        notes.push(prompting::open_typed_turn(stored, session, &evidence));
        evidence.requests.keep(&locked, stored)?;
    }
    // The state is written last, so that any failure leaves no loop behind.
    locked.log(&Event::new(EventKind::Started, &stored.state, now))?;
    stored.dir.keep_snapshot(snapshot.as_ref());
    if let Some(session) = &caller.session {
        stored.bind(session, stored.state.runtime.transcript.clone())?;
    }
    locked.save(&stored.dir, &stored.state)?;
    Ok(notes)
}
