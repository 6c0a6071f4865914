//! What is wrong with a project's folders, settings and loops.

use super::survey::Survey;
use super::{Caller, FolderArg, clone, report};
use crate::engine::{Phase, Status, VAULT_FOLDERS, words};
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::store::{Place, config, home, links};
use crate::sys::file;

pub struct Finding {
    pub topic: &'static str,
    pub text: String,
    /// Present where something is wrong.
    pub fix: Option<String>,
}

impl Finding {
    pub fn fine(topic: &'static str, text: impl Into<String>) -> Self {
        Self { topic, text: text.into(), fix: None }
    }

    pub fn fault(topic: &'static str, text: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { topic, text: text.into(), fix: Some(fix.into()) }
    }

    pub fn error(topic: &'static str, error: &Error) -> Self {
        let fix = match error {
            Error::Usage { hint, .. } | Error::Refused { hint, .. } | Error::Idle { hint, .. } => hint,
            Error::Unreadable { .. } => "Mend that file, or move it away.",
            Error::Io(_) => "Check its permissions, and that the disk has room.",
        };
        Self::fault(topic, format!("{error}."), fix)
    }
}

/// The project's folder, and the findings.
pub fn examine(caller: &Caller, folder: &FolderArg) -> (std::path::PathBuf, Vec<Finding>) {
    let place = caller.find_place(folder.ralph_dir.as_deref());
    let or_error =
        |topic, found: Result<Finding>| found.unwrap_or_else(|error| Finding::error(topic, &error));
    let mut findings = vec![or_error("Folders", folders(&place)), or_error("Config", settings(&place))];
    findings.extend(loops(caller, &place));
    (place.project, findings)
}

fn folders(place: &Place) -> Result<Finding> {
    place.ensure_unambiguous()?;
    clone::ensure_no_link_leads_out(place)?;
    file::ensure_writable(&place.dir)?;
    file::ensure_writable(&home::data()?)?;
    let (vault, dir) = (place.vault(), place.dir.display());
    let missing: Vec<&str> = VAULT_FOLDERS.into_iter().filter(|name| !vault.join(name).is_dir()).collect();
    Ok(match (place.has_vault(), place.dir.is_dir()) {
        (true, _) if !missing.is_empty() => Finding::fault(
            "Folders",
            format!("The vault has no {}.", missing.join(", ")),
            "ralph init --vault",
        ),
        (true, _) => Finding::fine("Folders", format!("{dir}, in a vault")),
        (false, true) => Finding::fine("Folders", dir.to_string()),
        (false, false) => Finding::fine("Folders", format!("the first loop makes {dir}")),
    })
}

fn settings(place: &Place) -> Result<Finding> {
    config::load(place)?;
    let user = config::user_file()?;
    if let Some(ignored) = config::ignored_settings(place) {
        return Ok(Finding::fault("Config", ignored, "Change that line, or move it."));
    }
    if let Some(program) =
        config::notify_command()?.and_then(|line| checks::missing_program(&line, &place.project))
    {
        let text = format!("notify runs {}, which is not there.", words::one_line(&program, 120));
        return Ok(Finding::fault("Config", text, format!("Install it, or change {}.", user.display())));
    }
    let files: Vec<String> = [place.dir.join(config::FILE), user.clone()]
        .iter()
        .filter(|it| it.exists())
        .map(|it| place.show(it))
        .collect();
    let defaults = || format!("the defaults; yours would go in {}", user.display());
    Ok(Finding::fine("Config", if files.is_empty() { defaults() } else { files.join(", then ") }))
}

fn loops(caller: &Caller, place: &Place) -> Vec<Finding> {
    let Survey { mut loops, mut problems } = Survey::of(place);
    problems.extend(links::read(place).err());
    let mut findings: Vec<Finding> =
        problems.iter().map(|problem| Finding::error("Loops", problem)).collect();
    loops.retain(|held| !held.state.status.is_finished());
    for held in &mut loops {
        held.notice_interruption();
        let (id, title) = (&held.state.id, held.state.title());
        let unwatched =
            held.state.status != Status::Paused && held.state.own.turn != Phase::Open && held.is_unwatched();
        let fault = match held.contract() {
            Err(cause) => Some(cause),
            Ok(_) if held.state.is_watched() && held.state.status.is_going() => None,
            Ok(_) if !held.has_session() => {
                Some(format!("It is {} in no session.", held.state.status.label()))
            }
            Ok(_) => unwatched.then(|| "Nothing is left to wake it.".to_owned()),
        };
        let text = format!("{id} (\"{title}\"), {}", held.state.position());
        findings.push(match fault {
            Some(fault) => Finding::fault("Loops", format!("{text}. {fault}"), report::revive(caller, held)),
            None => Finding::fine("Loops", format!("{text}, {}", held.state.status.label())),
        });
    }
    if findings.is_empty() {
        findings.push(Finding::fine("Loops", "none is unfinished"));
    }
    findings
}
