//! Starting a loop.

use std::path::Path;
use std::time::SystemTime;

use super::held::{Held, Survey};
use super::{Caller, LoopArgs, Outcome, now, report};
use crate::engine::{Event, Kind, Loop, NEEDS_ACTION, Origin, Strategy, Whereabouts, words};
use crate::error::{Error, Result};
use crate::store::{Ledger, Place, config};
use crate::sys::file::{self, MIB};

const PROMPT_LIMIT: u64 = MIB;

/// Who wrote the arguments. Hooks run outside the permission system, so a model's are trusted less.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Person,
    Model,
}

pub fn start(caller: &Caller, args: &LoopArgs, author: Author) -> Result<Outcome> {
    let place = caller.find_place(args.folder.ralph_dir.as_deref());
    place.ensure_unambiguous()?;
    if author == Author::Model && args.folder.ralph_dir.is_some() && !place.dir.starts_with(&place.project) {
        return Err(Error::refused(
            "--ralph-dir is outside the project",
            "Only a person can start a loop there.",
        ));
    }
    let mut held = describe(caller, args, author, place)?;
    check_tasks(&mut held, caller)?;
    let previous = super::engage::own_loop(caller);
    if let Some(previous) = previous.as_ref().filter(|_| author == Author::Model) {
        let message = format!("this session already has loop {}", previous.state.id);
        return Err(Error::refused(message, "Only a person can replace it."));
    }
    let mut notes = Vec::new();
    if let Some(previous) = previous {
        let others = Survey::of(&held.place).loops;
        held.ensure_free(caller, others.iter().filter(|other| other.slot != previous.slot))?;
        if super::steer::end(&previous, "Replaced by a new loop.")?.is_some() {
            notes.push(format!("It replaces this session's loop {}, which is cancelled.", previous.state.id));
        }
    }
    notes.extend(place_loop(&mut held, caller)?);
    let prompt = caller.session.as_ref().map(|session| held.prompt(session)).transpose()?;
    Ok(Outcome { notice: report::started(caller, &held, &notes), prompt })
}

/// The loop that the flags and the configuration ask for.
fn describe(caller: &Caller, args: &LoopArgs, author: Author, place: Place) -> Result<Held> {
    let config = config::load(&place)?;
    let mut prompt = args.prompt.join(" ");
    if let Some(path) = &args.prompt_file {
        let text = prompt_from(&caller.path(path), author)?;
        prompt = if prompt.is_empty() { text } else { format!("{}\n\n{prompt}", text.trim_end()) };
    }
    if prompt.len() as u64 > PROMPT_LIMIT {
        let hint = "Put the details in a file, and name that file in the prompt.";
        return Err(Error::usage("the prompt is larger than 1 MiB", hint));
    }
    let says_how = args.completion_promise.is_some() || args.task_file.is_some();
    let mut state = Loop {
        prompt,
        max_iterations: args.max_iterations.or(config.max_iterations),
        completion_strategy: args.completion_strategy.or(config.completion_strategy.filter(|_| !says_how)),
        completion_promise: args.completion_promise.clone(),
        ..Loop::default()
    };
    if let Some(given) = &args.task_file {
        let path = caller.path(given);
        let name = path.file_name().unwrap_or_default();
        let vault = place.vault();
        // A path that leads to a file says where the task is. Otherwise it is in Needs_Action.
        let in_inbox = given.components().count() == 1 && vault.join(NEEDS_ACTION).join(name).exists();
        let found = [path.clone(), vault.join(given)].into_iter().find(|path| !in_inbox && path.is_file());
        state.original_location = found.as_deref().and_then(Path::parent).map(file::resolve).map(|folder| {
            folder
                .strip_prefix(&vault)
                .map_or_else(|_| folder.display().to_string(), |inside| format!("/{}", inside.display()))
        });
        state.task_file = Some(name.to_string_lossy().into_owned());
    }
    if state.prompt.trim().is_empty()
        && state.task_file.is_none()
        && state.completion_strategy != Some(Strategy::FileMovement)
    {
        let example = format!("{} \"Make the tests pass\" --max-iterations 10", caller.command("start"));
        return Err(Error::usage("there is no task", format!("Say what to do, as in: {example}")));
    }
    let mut held = Held { state, slot: place.main_slot(), place };
    held.choose_strategy()?;
    if held.state.strategy() == Strategy::Promise && held.state.completion_promise.is_none() {
        held.state.completion_promise = config.completion_promise;
    }
    Ok(held)
}

fn prompt_from(path: &Path, author: Author) -> Result<String> {
    let missing =
        || Error::usage(format!("there is no prompt file {}", path.display()), "Check --prompt-file.");
    if author == Author::Model {
        // The agent reads it with its own tools, where the user's permission rules apply.
        return path
            .is_file()
            .then(|| format!("Read {} and do what it says.", path.display()))
            .ok_or_else(missing);
    }
    match file::read_text(path, PROMPT_LIMIT)?.ok_or_else(missing)? {
        text if text.trim().is_empty() => {
            Err(Error::usage(format!("{} is empty", path.display()), "Write the task in it."))
        }
        text => Ok(text),
    }
}

/// Refuses a loop whose tasks are not there: it could only end at once, or never.
fn check_tasks(held: &mut Held, caller: &Caller) -> Result<()> {
    if held.state.strategy() != Strategy::FileMovement {
        return Ok(());
    }
    let (folders, names) = (held.folders(), held.names());
    let Some(inbox) = file::if_present(folders.inbox())? else {
        return Err(Error::refused(
            format!("there is no folder {}", names.source),
            "ralph init --vault makes a vault.",
        ));
    };
    let tasks = folders.survey(&held.state)?;
    let absent =
        tasks.0.iter().find(|(_, found)| *found != Whereabouts::Source || folders.source == folders.target);
    if let Some((name, found)) = absent {
        let shown = words::one_line(name, 120);
        return Err(match (found, words::nearest(name, inbox.iter().map(String::as_str))) {
            (Whereabouts::Done | Whereabouts::Source, _) => {
                Error::refused(format!("{shown} is already in {}", names.target), "There is nothing to do.")
            }
            (_, meant) => Error::usage(
                format!("there is no task {shown} in {}", names.source),
                meant.map_or("Check --task-file.".into(), |meant| {
                    format!("Did you mean {}?", words::one_line(meant, 120))
                }),
            ),
        });
    }
    if tasks.0.is_empty() {
        let hint =
            format!("For work of another kind, give {} a --completion-promise.", caller.command("start"));
        return Err(Error::refused(format!("there is nothing to do: {} has no tasks", names.source), hint));
    }
    held.note_tasks(SystemTime::now())
}

/// Saves the new loop, after archiving those that have ended. Returns what else the user should know.
fn place_loop(held: &mut Held, caller: &Caller) -> Result<Vec<String>> {
    let (place, now) = (held.place.clone(), now());
    let state = &mut held.state;
    state.id = Loop::id_from(&format!("{:?} {}", SystemTime::now(), std::process::id()));
    state.reason = "Started.".into();
    state.begin(now);
    if let Some(session) = &caller.session {
        state.own.origin = Origin::Session;
        state.hand_to(&session.id, session.process());
        state.own.transcript = session.transcript().map(|transcript| transcript.end());
        state.open_turn(now);
    }
    let ledger = Ledger::create(&place)?;
    let Survey { loops, problems } = Survey::of(&place);
    held.ensure_free(caller, &loops)?;
    for ended in loops.iter().filter(|other| other.state.status.is_finished()) {
        ledger.archive(&ended.slot, &ended.state, now.date_naive())?;
    }
    held.slot = ledger.free_slot(&held.state.id)?;
    // The state is written last, so that any failure leaves no loop behind.
    ledger.log(&Event::new(Kind::Started, &held.state, now))?;
    if let Some(session) = &caller.session {
        held.bind(session, held.state.own.transcript.clone())?;
    }
    ledger.save(&held.slot, &held.state)?;
    Ok(problems.iter().map(|problem| format!("Note: {}", problem.render())).collect())
}
