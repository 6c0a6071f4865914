//! Starting a loop.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::held::Held;
use super::survey::Survey;
use super::{Author, Caller, LoopArgs, Outcome, Session, now, report};
use crate::engine::{Contract, Event, Kind, Loop, NEEDS_ACTION, Strategy, Whereabouts, words};
use crate::error::{Error, Result};
use crate::evidence::requests;
use crate::store::config::{self, Config};
use crate::store::{Ledger, Place};
use crate::sys::file::{self, MIB};

const PROMPT_LIMIT: u64 = MIB;

pub fn start(caller: &Caller, args: &LoopArgs) -> Result<Outcome> {
    caller.ensure_person("start")?;
    let place = caller.find_place(args.folder.ralph_dir.as_deref());
    place.ensure_unambiguous()?;
    let by_model = caller.author == Author::Model;
    if by_model && args.folder.ralph_dir.is_some() && !place.dir.starts_with(&place.project) {
        return Err(Error::refused(
            "--ralph-dir is outside the project",
            "Only a person can start a loop there.",
        ));
    }
    let config = config::load(&place)?;
    let mut held = describe(caller, args, &config, place)?;
    check_tasks(&mut held, caller)?;
    let mut contract = held.draw_up(caller, caller.author, &args.checks)?;
    let mut asides = held.survey_source(caller, &contract)?;
    held.ensure_endable(caller, &contract)?;
    let previous = super::engage::own_loop(caller);
    if let Some(previous) = previous.as_ref().filter(|_| by_model) {
        let message = format!("this session already has loop {}", previous.state.id);
        return Err(Error::refused(message, "Only a person can replace it."));
    }
    let others = Survey::of(&held.place).loops;
    held.ensure_free(
        caller,
        others.iter().filter(|other| previous.as_ref().is_none_or(|it| it.slot != other.slot)),
    )?;
    if args.commit && by_model {
        asides.push(
            "--commit was left out: a commit runs the project's git hooks, so only a person can ask for it."
                .into(),
        );
    } else if args.commit {
        let (commits, said) = held.prepare_commits(&contract)?;
        // The other branch may have other files.
        contract = Contract { commits: Some(commits), ..held.draw_up(caller, caller.author, &args.checks)? };
        asides.extend(said);
    }
    let mut notes = Vec::new();
    if let Some(previous) = previous
        && super::steer::end(&previous, "Replaced by a new loop.")?.is_some()
    {
        notes.push(format!("It replaces this session's loop {}, which is cancelled.", previous.state.id));
    }
    asides.extend(place_loop(&mut held, caller, &contract)?);
    asides.extend(config::ignored_notify(&held.place));
    asides.extend(caller.session.as_ref().and_then(mode_warning).map(str::to_owned));
    notes.extend(asides.iter().filter(|it| !it.is_empty()).map(|it| format!("Note: {}", it.trim())));
    let prompt = caller.session.as_ref().map(|session| held.prompt(session)).transpose()?;
    Ok(Outcome { notice: report::started(caller, &held, &notes), prompt })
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

/// The loop that the flags and the configuration ask for.
fn describe(caller: &Caller, args: &LoopArgs, config: &Config, place: Place) -> Result<Held> {
    let mut prompt = args.prompt.join(" ");
    if let Some(path) = &args.prompt_file {
        let text = prompt_from(&caller.path(path), caller.author)?;
        prompt = if prompt.is_empty() { text } else { format!("{}\n\n{prompt}", text.trim_end()) };
    }
    if prompt.len() as u64 > PROMPT_LIMIT {
        let hint = "Put the details in a file, and name that file in the prompt.";
        return Err(Error::usage("the prompt is larger than 1 MiB", hint));
    }
    let named =
        |given: &Option<PathBuf>| given.as_ref().map(|path| place.show(&file::resolve(&caller.path(path))));
    let is_bare = prompt.trim().is_empty()
        && args.task_file.is_none()
        && args.plan.is_none()
        && args.completion_strategy.is_none();
    let prd_file = named(&args.prd)
        .or_else(|| Some(place.prd()).filter(|it| is_bare && it.exists()).map(|it| place.show(&it)));
    if let Some(markdown) =
        prd_file.as_ref().filter(|name| Path::new(name).extension().is_some_and(|it| it == "md"))
    {
        return Err(Error::usage(
            format!("{markdown} is Markdown"),
            "Convert it first, with /ralph-converter or ralph prd convert.",
        ));
    }
    let says_how = args.completion_promise.is_some()
        || args.task_file.is_some()
        || args.plan.is_some()
        || prd_file.is_some();
    let mut state = Loop {
        id: Loop::id_from(&format!("{:?} {}", SystemTime::now(), std::process::id())),
        prompt,
        max_iterations: config.max_iterations,
        min_iterations: config.min_iterations,
        max_time: config.max_time,
        max_tokens: config.max_tokens,
        stall_limit: config.stall_limit,
        story_attempts: config.story_attempts,
        checklist_file: named(&args.plan),
        prd_file,
        background_wait: config.background_wait,
        completion_strategy: args.completion_strategy.or(config.completion_strategy.filter(|_| !says_how)),
        completion_promise: args.completion_promise.clone(),
        ..Loop::default()
    };
    args.limits.apply(&mut state);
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
    let mut held = Held { state, slot: place.main_slot(), place };
    held.choose_strategy()?;
    if held.state.prompt.trim().is_empty()
        && held.state.task_file.is_none()
        && matches!(held.state.strategy(), Strategy::Promise | Strategy::Verify)
    {
        let example = format!("{} \"Make the tests pass\" --max-iterations 10", caller.command("start"));
        return Err(Error::usage(
            "there is no task, and no prd.json",
            format!("Say what to do, as in: {example}"),
        ));
    }
    if held.state.strategy() == Strategy::Promise && held.state.completion_promise.is_none() {
        held.state.completion_promise.clone_from(&config.completion_promise);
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
