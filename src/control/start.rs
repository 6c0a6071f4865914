//! Starting a loop.

use crate::args::LoopArgs;
use crate::control::branch::rest;
use crate::control::describe::{check_tasks, describe};
use crate::control::{
    Outcome, branch, contract, gather, opening, prompting, pull_request, review, seal, snapshots,
    source, steer, tree, trust, unlock, work,
};
use crate::engine::{Agent, Contract, EventKind, Mode, Strategy, ownership, record, terms};
use crate::error::{Error, Result};
use crate::evidence::{requests, test_command};
use crate::loops::{Author, Caller, Loops, Session, StoredLoop, clone_guard, finding};
use crate::store::{LockedStore, config};
use crate::sys::clock::now;
use crate::sys::signal;
use crate::{git, report};

const COMMIT_LEFT_OUT: &str = "--commit was left out: a commit runs the project's git hooks, so only a person can ask for it.";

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
    let by_person = caller.author == Author::Person;
    check_tasks(&mut stored, caller)?;
    let mut contract = contract::build(&mut stored, caller, caller.author, &args.checks)?;
    terms::ensure_as_shown(&contract, args.checks.shown_checks.as_deref())?;
    let mut notes = source::examine(&stored, caller, &contract)?;
    unlock::terms::ensure_guarded(&contract.needs_approval, agent.as_ref())?;
    notes.extend(unlock::terms::note_on_task(&stored, &contract));
    terms::ensure_endable(&stored.state, &contract, by_person)?;
    notes.extend(review::terms::ensure_ready(
        &stored,
        &contract,
        agent.as_ref(),
    )?);
    let previous = finding::own_loop(caller);
    if !by_person && let Some(previous) = &previous {
        let message = format!("this session already has loop {}", previous.state.id);
        return Err(Error::refused(message, "Only a person can replace it."));
    }
    let mut others = Loops::of(&stored.project).loops;
    others.retain(|other| {
        !other.state.status.is_finished() && previous.as_ref().is_none_or(|it| it.dir != other.dir)
    });
    work::ensure_free(&stored, caller, &others)?;
    let asks_for_commits = args.commit || args.pr;
    if args.pr && by_person {
        pull_request::ensure_possible(&stored, &contract)?;
    }
    if asks_for_commits && !by_person {
        notes.push(COMMIT_LEFT_OUT.into());
    } else if asks_for_commits {
        let left = git::root(stored.project.checkout())
            .and_then(git::status)
            .and_then(|it| it.branch);
        let (commits, said) = branch::terms::prepare(&mut stored, &contract, &others)?;
        let branch = &mut stored.state.runtime.branch;
        branch.left = left.filter(|name| Some(name) != commits.branch.as_ref());
        branch.name.clone_from(&commits.branch);
        // The project may now be on another branch, which has other files.
        let rebuilt =
            contract::build(&mut stored, caller, caller.author, &args.checks).map_err(|error| {
                Error::refused(error.to_string(), format!("Note: {}", said.join(" ")))
            })?;
        contract = Contract {
            commits: Some(commits),
            opens_pull_request: args.pr,
            ..rebuilt
        };
        notes.extend(said);
    }
    contract.agent = agent;
    notes.extend(seal::notes(&contract.files, &contract));
    if by_person {
        notes.extend(seal::inherit_story_checks(
            &stored,
            &args.checks,
            &mut contract,
        ));
    }
    let mut lines = Vec::new();
    if let Some(previous) = previous
        && steer::end(&previous, "Replaced by a new loop.")?.is_some()
    {
        lines.push(format!(
            "It replaces this session's loop {}, which is cancelled.",
            previous.state.id
        ));
    }
    notes.extend(save_new(&mut stored, caller, &contract)?);
    notes.extend(config::ignored_settings(&stored.project));
    notes.extend(caller.session().and_then(mode_warning).map(str::to_owned));
    notes.extend(trust::not_run(caller, &stored, &args.checks));
    notes.extend(suggest_check(&stored, &contract));
    rest::note_start(&stored, &contract);
    // A runner first shows the start, and then runs the checks itself.
    if !caller.is_runner() {
        notes.extend(opening::prepare_first(&mut stored, &|| ())?);
        ensure_not_broken_off(&mut stored)?;
    }
    lines.extend(
        notes
            .iter()
            .filter(|it| !it.is_empty())
            .map(|it| format!("Note: {}", it.trim())),
    );
    let prompt = caller
        .driver
        .as_ref()
        .map(|driver| prompting::for_turn(&stored, driver, &contract))
        .transpose()?;
    let notice = report::started(caller, &stored, &lines);
    Ok((stored, Outcome { notice, prompt }))
}

/// Refuses a start during whose checks a person has pressed Esc or Ctrl-C, or has cancelled the
/// loop.
fn ensure_not_broken_off(stored: &mut StoredLoop) -> Result<()> {
    if signal::asked_to_end() {
        steer::end(stored, "A person broke its start off.")?;
    } else if stored.work_file().is_none() || stored.is_still_wanted() {
        return Ok(());
    }
    Err(Error::refused(
        format!("loop {} was ended before its first turn", stored.state.id),
        "Nothing was changed by an agent.",
    ))
}

/// Suggests the project's test command to a loop that has no check at all.
fn suggest_check(stored: &StoredLoop, contract: &Contract) -> Option<String> {
    let state = &stored.state;
    let is_about_code =
        state.strategy() != Strategy::FileMovement && state.mode() != Some(Mode::Plan);
    let has_check = !state.verify.is_empty() || !contract.story_commands().is_empty();
    if has_check || !is_about_code {
        return None;
    }
    let command = test_command::find(&stored.project.root)?;
    let whose = if contract.review.is_some() {
        "reviewer's"
    } else {
        "agent's"
    };
    Some(format!(
        "it has no check, so it ends on the {whose} word. To have Ralph run the tests, add --verify \"{command}\"."
    ))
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

/// Archives the loops that have ended, and saves the new loop. Returns notes for the person.
fn save_new(stored: &mut StoredLoop, caller: &Caller, contract: &Contract) -> Result<Vec<String>> {
    let (project, snapshot, now) = (stored.project.clone(), snapshots::take(stored), now());
    let pending = requests::pending(&project.approvals())?
        .into_iter()
        .map(|request| request.name);
    stored.state.begin(now, pending.collect(), now);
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
    contract::save(stored, contract)?;
    let mut notes: Vec<String> = problems.iter().map(Error::render).collect();
    notes.extend(locked.keep_earlier_files(&stored.dir)?);
    if let Some(driver) = &caller.driver {
        ownership::move_into(&mut stored.state, &driver.owner());
        stored.skip_transcript();
        let evidence = gather::at_rest(stored)?;
        notes.push(prompting::open_first_turn(
            stored, driver, &evidence, &locked,
        )?);
    }
    // The state is written last, so that any failure leaves no loop behind.
    locked.log(&record::event(EventKind::Started, &stored.state, now))?;
    stored.dir.keep_snapshot(snapshot.as_ref());
    if let Some(driver) = &caller.driver {
        stored.bind(driver.id(), stored.state.runtime.transcript.clone())?;
    }
    locked.save(&stored.dir, &stored.state)?;
    Ok(notes)
}
