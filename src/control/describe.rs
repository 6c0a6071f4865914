//! From flags and settings to a loop that has not started yet.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::args::LoopArgs;
use crate::control::work;
use crate::engine::{Loop, NEEDS_ACTION, Strategy, Whereabouts, limits};
use crate::error::{Error, Result};
use crate::evidence::vault::Folders;
use crate::loops::{Author, Caller, StoredLoop, holding};
use crate::report::misfit;
use crate::store::Project;
use crate::store::config::Config;
use crate::sys::file;
use crate::sys::file::MIB;
use crate::text::path::file_name;
use crate::text::words;

const PROMPT_LIMIT: u64 = MIB;

/// The loop that the flags and the configuration ask for.
pub fn describe(
    caller: &Caller,
    args: &LoopArgs,
    config: &Config,
    project: Project,
) -> Result<StoredLoop> {
    let mut prompt = args.prompt.join(" ");
    if let Some(path) = &args.prompt_file {
        let text = prompt_from(&caller.path(path), caller.author)?;
        prompt = if prompt.is_empty() {
            text
        } else {
            format!("{}\n\n{prompt}", text.trim_end())
        };
    }
    if prompt.len() as u64 > PROMPT_LIMIT {
        let hint = "Put the details in a file, and name that file in the prompt.";
        return Err(Error::usage("the prompt is larger than 1 MiB", hint));
    }
    let named = |given: &Option<PathBuf>| {
        given
            .as_ref()
            .map(|path| project.show(&file::resolve(&caller.path(path))))
    };
    let is_bare = prompt.trim().is_empty()
        && args.task_file.is_none()
        && args.plan.is_none()
        && args.completion_strategy.is_none();
    let prd_file = named(&args.prd).or_else(|| {
        Some(project.prd())
            .filter(|it| is_bare && it.exists())
            .map(|it| project.show(&it))
    });
    if let Some(markdown) = prd_file
        .as_ref()
        .filter(|name| Path::new(name).extension().is_some_and(|it| it == "md"))
    {
        if let Some(refusal) = misfit::refusal(&project.root.join(markdown), markdown) {
            return Err(refusal);
        }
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
        reason: "Started.".into(),
        checklist_file: named(&args.plan),
        prd_file,
        completion_strategy: if says_how {
            args.completion_strategy
        } else {
            args.completion_strategy.or(config.completion_strategy)
        },
        completion_promise: args.completion_promise.clone(),
        ..Loop::default()
    };
    limits::apply(&mut state, &config.limits());
    limits::apply(&mut state, &args.limits.given());
    if let Some(given) = &args.task_file {
        name_task(&mut state, given, caller, &project)?;
    }
    let mut stored = StoredLoop {
        state,
        dir: project.main_dir(),
        project,
    };
    holding::choose_strategy(&mut stored)?;
    if stored.state.prompt.trim().is_empty()
        && stored.state.task_file.is_none()
        && matches!(
            stored.state.strategy(),
            Strategy::Promise | Strategy::Verify
        )
    {
        let example = format!(
            "{} \"Make the tests pass\" --max-iterations 10",
            caller.command("start")
        );
        return Err(Error::usage(
            "there is no task, and no prd.json",
            format!("Say what to do, as in: {example}"),
        ));
    }
    if stored.state.strategy() == Strategy::Promise && stored.state.completion_promise.is_none() {
        stored
            .state
            .completion_promise
            .clone_from(&config.completion_promise);
    }
    Ok(stored)
}

/// A path that leads to a file says where the task is. Otherwise the task is in Needs_Action or a
/// subfolder.
fn name_task(state: &mut Loop, given: &Path, caller: &Caller, project: &Project) -> Result<()> {
    let (path, vault) = (caller.path(given), project.vault());
    let inbox = vault.join(NEEDS_ACTION);
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let is_bare = given.components().count() == 1;
    state.task_file = Some(name.clone());
    if is_bare && inbox.join(&name).exists() {
        return Ok(());
    }
    let from_here = path
        .strip_prefix(caller.path(Path::new("")))
        .unwrap_or(given);
    let mut found = [path.clone(), vault.join(given), inbox.join(from_here)]
        .into_iter()
        .find(|it| it.is_file());
    if found.is_none() && is_bare {
        let mut tasks = Folders::of(state, &vault, &project.root)
            .inbox()
            .unwrap_or_default()
            .tasks;
        tasks.retain(|task| words::composed(file_name(task)) == words::composed(&name));
        if tasks.len() > 1 {
            let message = format!(
                "{} tasks are called {}",
                tasks.len(),
                words::one_line(&name, 120)
            );
            return Err(Error::usage(
                message,
                format!("Give one of their paths: {}.", words::list(&tasks)),
            ));
        }
        found = tasks.first().map(|task| inbox.join(task));
    }
    // A task that has left a subfolder must not be taken for one of the same name at the top.
    let folders = [
        path.parent().map(Path::to_owned),
        inbox.join(from_here).parent().map(Path::to_owned),
    ];
    let inbox = file::resolve(&inbox);
    let is_subfolder =
        |folder: &PathBuf| *folder != inbox && folder.starts_with(&inbox) && folder.is_dir();
    let folder = match &found {
        Some(task) => task.parent().map(file::resolve),
        None => folders
            .iter()
            .flatten()
            .map(|folder| file::resolve(folder))
            .find(is_subfolder),
    };
    match folder {
        Some(folder) if is_subfolder(&folder) => {
            state.task_file = Some(format!("{}/{name}", file::shown(&folder, &inbox)));
            state.runtime.tasks.tasks_are_paths = true;
        }
        Some(folder) => {
            let inside = folder
                .strip_prefix(&vault)
                .map(|inside| format!("/{}", inside.display()));
            state.original_location = Some(inside.unwrap_or_else(|_| folder.display().to_string()));
        }
        None => {}
    }
    Ok(())
}

pub fn prompt_from(path: &Path, author: Author) -> Result<String> {
    let missing = || {
        Error::usage(
            format!("there is no prompt file {}", path.display()),
            "Check its path.",
        )
    };
    if author == Author::Model {
        // The agent reads it with its own tools, where the user's permission rules apply.
        return path
            .is_file()
            .then(|| format!("Read {} and do what it says.", path.display()))
            .ok_or_else(missing);
    }
    match file::read_text(path, PROMPT_LIMIT)?.ok_or_else(missing)? {
        text if text.trim().is_empty() => Err(Error::usage(
            format!("{} is empty", path.display()),
            "Write the task in it.",
        )),
        text => Ok(text),
    }
}

/// Refuses a loop whose tasks are not there: it could only end at once, or never.
pub fn check_tasks(stored: &mut StoredLoop, caller: &Caller) -> Result<()> {
    if stored.state.strategy() != Strategy::FileMovement {
        return Ok(());
    }
    let (folders, names) = (stored.folders(), stored.names());
    let Some(inbox) = file::if_present(folders.inbox())? else {
        return Err(Error::refused(
            format!("there is no folder {}", names.source),
            "ralph init --vault makes a vault.",
        ));
    };
    let tasks = folders.survey(&stored.state)?;
    let left_out = tasks.left_out(|_| true);
    let absent = tasks
        .tasks()
        .find(|(_, found)| *found != Whereabouts::Source || folders.source == folders.target);
    if let Some((name, found)) = absent {
        let shown = words::one_line(name, 120);
        return Err(
            match (
                found,
                words::nearest(name, inbox.tasks.iter().map(String::as_str)),
            ) {
                (Whereabouts::Done | Whereabouts::Source, _) => Error::idle(
                    format!("{shown} is already in {}", names.target),
                    "There is nothing to do.",
                ),
                (_, meant) => Error::usage(
                    format!("there is no task {shown} in {}", names.source),
                    meant.map_or("Check --task-file.".into(), |meant| {
                        format!("Did you mean {}?", words::one_line(meant, 120))
                    }) + &left_out,
                ),
            },
        );
    }
    if tasks.tasks().next().is_none() {
        let hint = format!(
            "For work of another kind, give {} a --completion-promise.{left_out}",
            caller.command("start")
        );
        return Err(Error::idle(
            format!("there is nothing to do: {} has no tasks", names.source),
            hint,
        ));
    }
    work::note_tasks(stored, SystemTime::now())
}
