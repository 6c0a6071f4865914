//! Starting a loop.

use super::describe::{check_tasks, describe};
use super::held::Held;
use super::survey::Survey;
use super::{Author, Caller, LoopArgs, Outcome, Session, clone, now, report, seal, tree};
use crate::engine::{Agent, Contract, Event, Kind};
use crate::error::{Error, Result};
use crate::evidence::requests;
use crate::store::{Ledger, config};

pub fn start(caller: &Caller, args: &LoopArgs) -> Result<Outcome> {
    launch(caller, args, draft(caller, args)?, None).map(|(_, outcome)| outcome)
}

/// The loop that the flags ask for. Nothing is written yet.
pub(super) fn draft(caller: &Caller, args: &LoopArgs) -> Result<Held> {
    caller.ensure_person("start")?;
    let place = caller.find_place(args.folder.ralph_dir.as_deref());
    place.ensure_unambiguous()?;
    caller.ensure_may_use(&place, &args.folder)?;
    clone::ensure_no_link_leads_out(&place)?;
    let config = config::load(&place)?;
    let mut held = describe(caller, args, &config, caller.seen_from_its_tree(place))?;
    tree::start_in_sessions_tree(&mut held)?;
    Ok(held)
}

/// Starts a drafted loop. A run brings its `agent`.
pub(super) fn launch(
    caller: &Caller,
    args: &LoopArgs,
    mut held: Held,
    agent: Option<Agent>,
) -> Result<(Held, Outcome)> {
    let by_model = caller.author == Author::Model;
    check_tasks(&mut held, caller)?;
    let mut contract = held.draw_up(caller, caller.author, &args.checks)?;
    let mut asides = held.survey_source(caller, &contract)?;
    held.ensure_endable(caller, &contract)?;
    let previous = super::engage::own_loop(caller);
    if let Some(previous) = previous.as_ref().filter(|_| by_model) {
        let message = format!("this session already has loop {}", previous.state.id);
        return Err(Error::refused(message, "Only a person can replace it."));
    }
    let mut others = Survey::of(&held.place).loops;
    others.retain(|other| {
        !other.state.status.is_finished() && previous.as_ref().is_none_or(|it| it.slot != other.slot)
    });
    held.ensure_free(caller, &others)?;
    if args.commit && by_model {
        asides.push(
            "--commit was left out: a commit runs the project's git hooks, so only a person can ask for it."
                .into(),
        );
    } else if args.commit {
        let (commits, said) = held.prepare_commits(&contract, &others)?;
        // The other branch may have other files.
        let redrawn = held
            .draw_up(caller, caller.author, &args.checks)
            .map_err(|error| Error::refused(error.to_string(), format!("Note: {}", said.join(" "))))?;
        contract = Contract { commits: Some(commits), ..redrawn };
        asides.extend(said);
    }
    contract.agent = agent;
    asides.extend(seal::notes(&contract.files, &contract));
    let mut notes = Vec::new();
    if let Some(previous) = previous
        && super::steer::end(&previous, "Replaced by a new loop.")?.is_some()
    {
        notes.push(format!("It replaces this session's loop {}, which is cancelled.", previous.state.id));
    }
    asides.extend(place_loop(&mut held, caller, &contract)?);
    asides.extend(config::ignored_settings(&held.place));
    asides.extend(caller.session.as_ref().and_then(mode_warning).map(str::to_owned));
    notes.extend(asides.iter().filter(|it| !it.is_empty()).map(|it| format!("Note: {}", it.trim())));
    let prompt = caller.session.as_ref().map(|session| held.prompt(session)).transpose()?;
    let notice = report::started(caller, &held, &notes);
    Ok((held, Outcome { notice, prompt }))
}

/// What the session's permission mode means for someone who walks away.
fn mode_warning(session: &Session) -> Option<&'static str> {
    match (session.permission_mode.as_str(), session.attended) {
        ("plan", _) => {
            Some("in plan mode the loop works on the plan, runs no check, and pauses when the plan is ready.")
        }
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
fn place_loop(held: &mut Held, caller: &Caller, contract: &Contract) -> Result<Vec<String>> {
    let (place, snapshot, now) = (held.place.clone(), held.snapshot(), now());
    held.state.reason = "Started.".into();
    held.state.begin(now);
    held.state.own.requests_since = Some(now);
    held.state.own.requests_before =
        requests::pending(&place.vault())?.into_iter().map(|it| it.name).collect();
    let ledger = Ledger::create(&place)?;
    let Survey { loops, problems } = Survey::of(&place);
    held.ensure_free(caller, &loops)?;
    for ended in loops.iter().filter(|other| other.state.status.is_finished()) {
        ledger.archive(&ended.slot, &ended.state, now.date_naive())?;
    }
    held.slot = ledger.free_slot(&held.state.id)?;
    held.sign(contract)?;
    let mut notes: Vec<String> = problems.iter().map(Error::render).collect();
    notes.extend(ledger.keep_earlier_files(&held.slot)?);
    if let Some(session) = &caller.session {
        held.move_into(session);
        let evidence = held.glance(true)?;
        notes.push(held.open_typed_turn(session, &evidence));
        evidence.requests.keep(&ledger, held)?;
    }
    // The state is written last, so that any failure leaves no loop behind.
    ledger.log(&Event::new(Kind::Started, &held.state, now))?;
    held.slot.keep_snapshot(snapshot.as_ref());
    if let Some(session) = &caller.session {
        held.bind(session, held.state.own.transcript.clone())?;
    }
    ledger.save(&held.slot, &held.state)?;
    Ok(notes)
}
