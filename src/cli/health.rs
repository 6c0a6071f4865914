//! What is wrong with a project's folders, settings and loops.

use crate::args::FolderArg;
use crate::engine::{Phase, Status, VAULT_FOLDERS};
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::loops::{Caller, Loops, clone_guard};
use crate::report::advice;
use crate::store::{Project, config, home, links};
use crate::sys::file;
use crate::text::words;

/// One line of `ralph doctor`'s report.
pub struct Finding {
    pub topic: &'static str,
    pub text: String,
    /// How to mend the problem. `None` means that nothing is wrong.
    pub fix: Option<String>,
}

impl Finding {
    pub fn fine(topic: &'static str, text: impl Into<String>) -> Self {
        Self {
            topic,
            text: text.into(),
            fix: None,
        }
    }

    pub fn problem(topic: &'static str, text: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            topic,
            text: text.into(),
            fix: Some(fix.into()),
        }
    }

    pub fn error(topic: &'static str, error: &Error) -> Self {
        let fix = match error {
            Error::Usage { hint, .. } | Error::Refused { hint, .. } | Error::Idle { hint, .. } => {
                hint
            }
            Error::Unreadable { .. } => "Mend that file, or move it away.",
            Error::Io(_) => "Check its permissions, and that the disk has room.",
        };
        Self::problem(topic, format!("{error}."), fix)
    }
}

/// Examines the project, and returns its root folder with the findings.
pub fn examine(caller: &Caller, folder: &FolderArg) -> (std::path::PathBuf, Vec<Finding>) {
    let project = caller.find_project(folder.ralph_dir.as_deref());
    let or_error =
        |topic, found: Result<Finding>| found.unwrap_or_else(|error| Finding::error(topic, &error));
    let mut findings = vec![
        or_error("Folders", folders(&project)),
        or_error("Config", settings(&project)),
    ];
    findings.extend(loops(caller, &project));
    (project.root, findings)
}

fn folders(project: &Project) -> Result<Finding> {
    clone_guard::ensure_usable(project)?;
    file::ensure_writable(&project.ralph_dir)?;
    file::ensure_writable(&home::data()?)?;
    let (vault, dir) = (project.vault(), project.ralph_dir.display());
    let missing: Vec<&str> = VAULT_FOLDERS
        .into_iter()
        .filter(|name| !vault.join(name).is_dir())
        .collect();
    Ok(match (project.has_vault(), project.ralph_dir.is_dir()) {
        (true, _) if !missing.is_empty() => Finding::problem(
            "Folders",
            format!("The vault has no {}.", missing.join(", ")),
            "ralph init --vault",
        ),
        (true, _) => Finding::fine("Folders", format!("{dir}, in a vault")),
        (false, true) => Finding::fine("Folders", dir.to_string()),
        (false, false) => Finding::fine("Folders", format!("the first loop makes {dir}")),
    })
}

fn settings(project: &Project) -> Result<Finding> {
    config::load(project)?;
    let user = config::user_file()?;
    if let Some(ignored) = config::ignored_settings(project) {
        return Ok(Finding::problem(
            "Config",
            ignored,
            "Change that line, or move it.",
        ));
    }
    if let Some(program) =
        config::notify_command()?.and_then(|line| checks::missing_program(&line, &project.root))
    {
        let text = format!(
            "notify runs {}, which is not there.",
            words::one_line(&program, 120)
        );
        return Ok(Finding::problem(
            "Config",
            text,
            format!("Install it, or change {}.", user.display()),
        ));
    }
    let files: Vec<String> = [project.ralph_dir.join(config::FILE), user.clone()]
        .iter()
        .filter(|it| it.exists())
        .map(|it| project.show(it))
        .collect();
    let defaults = || format!("the defaults; yours would go in {}", user.display());
    Ok(Finding::fine(
        "Config",
        if files.is_empty() {
            defaults()
        } else {
            files.join(", then ")
        },
    ))
}

fn loops(caller: &Caller, project: &Project) -> Vec<Finding> {
    let Loops {
        mut loops,
        mut problems,
    } = Loops::of(project);
    problems.extend(links::read(project).err());
    let mut findings: Vec<Finding> = problems
        .iter()
        .map(|problem| Finding::error("Loops", problem))
        .collect();
    loops.retain(|stored| !stored.state.status.is_finished());
    for stored in &mut loops {
        stored.notice_interruption();
        let (id, title) = (&stored.state.id, stored.state.title());
        let cannot_wake = stored.state.status != Status::Paused
            && stored.state.runtime.turn != Phase::Open
            && stored.lacks_waiter();
        let problem = match stored.contract() {
            Err(cause) => Some(cause),
            Ok(_) if stored.state.started_by_watch() && stored.state.status.is_going() => None,
            Ok(_) if !stored.state.has_session() => Some(format!(
                "It is {} in no session.",
                stored.state.status.label()
            )),
            Ok(_) => cannot_wake.then(|| "Nothing is left to wake it.".to_owned()),
        };
        let text = format!("{id} (\"{title}\"), {}", stored.state.position());
        findings.push(match problem {
            Some(problem) => Finding::problem(
                "Loops",
                format!("{text}. {problem}"),
                advice::revive(caller, &stored.state),
            ),
            None => Finding::fine("Loops", format!("{text}, {}", stored.state.status.label())),
        });
    }
    if findings.is_empty() {
        findings.push(Finding::fine("Loops", "none is unfinished"));
    }
    findings
}
