//! A person's decision on a request. It is only a move of the file, as in any file manager.

use std::collections::HashMap;

use crate::args::RequestArgs;
use crate::control::Outcome;
use crate::control::unlock::decisions;
use crate::engine::request::Note;
use crate::engine::tasks::inbox;
use crate::engine::tasks::inbox::LeftOut;
use crate::engine::unlock::call::Grant;
use crate::engine::{APPROVED, PENDING_APPROVAL, REJECTED, RequestStatus};
use crate::error::{Error, Result, warning};
use crate::evidence::requests;
use crate::evidence::requests::Pending;
use crate::evidence::vault::task_name;
use crate::loops::{Caller, Loops, StoredLoop, clone_guard, finding};
use crate::report;
use crate::store::{Project, held_calls, links};
use crate::sys::clock::now;
use crate::sys::file;
use crate::text::words;

pub fn approve(caller: &Caller, args: &RequestArgs) -> Result<Outcome> {
    decide(caller, args, RequestStatus::Approved)
}

pub fn reject(caller: &Caller, args: &RequestArgs) -> Result<Outcome> {
    decide(caller, args, RequestStatus::Rejected)
}

fn decide(caller: &Caller, args: &RequestArgs, decision: RequestStatus) -> Result<Outcome> {
    let (verb, folder) = match decision {
        RequestStatus::Approved => ("approve", APPROVED),
        _ => ("reject", REJECTED),
    };
    caller.ensure_person(verb)?;
    let project = caller.project(args.folder.ralph_dir.as_deref());
    clone_guard::ensure_usable(&project)?;
    let vault = project.approvals();
    let links = links::read(&project).unwrap_or_default();
    let owners: HashMap<&String, &String> =
        links.iter().map(|it| (&it.request, &it.loop_id)).collect();
    let is_for = |stored: &StoredLoop, request: &Pending| {
        owners.get(&request.name) == Some(&&stored.state.id)
    };
    let copies = requests::conflict_copies(&vault)
        .into_iter()
        .map(|name| (name, LeftOut::ConflictCopy));
    let copies = inbox::describe(&copies.collect::<Vec<_>>(), 20).concat();
    let mut pending = requests::pending(&vault)?;
    if pending.is_empty() {
        let empty = format!("{} is empty.", project.show(&vault.join(PENDING_APPROVAL)));
        let hint = if copies.is_empty() { empty } else { copies };
        return Err(Error::refused(
            format!("there is no request to {verb}"),
            hint,
        ));
    }
    if let Some(own) = finding::own_loop(caller)
        .filter(|own| args.request.is_none() && pending.iter().any(|it| is_for(own, it)))
    {
        pending.retain(|request| is_for(&own, request));
    }
    let (request, note) = match (
        choose(&pending, args.request.as_deref(), &caller.command(verb)),
        &args.request,
    ) {
        (Err(error), Some(typed)) if decision == RequestStatus::Rejected && args.note.is_none() => {
            with_note(&pending, typed).ok_or(error)?
        }
        (chosen, _) => (chosen?, args.note.as_deref().unwrap_or_default()),
    };
    let caveat = caveat(&project, request, decision);
    // The note is stored first, because the move wakes the loop.
    let note = Note {
        request: request.name.clone(),
        stamp: request.stamp.clone(),
        decision,
        text: note.to_owned(),
        at: now(),
    };
    decisions::keep_note(&project, note.clone())?;
    fs_err::create_dir_all(vault.join(folder))?;
    let target = file::unused(
        &vault
            .join(folder)
            .join(request.path.file_name().unwrap_or_default()),
    );
    file::rename(&request.path, &target)?;
    let owner = Loops::of(&project)
        .loops
        .into_iter()
        .find(|stored| is_for(stored, request));
    let mut sequel = String::new();
    if let Some(stored) = owner {
        sequel = report::sequel(caller, &stored);
        sequel += &warning("This was not logged", decisions::log_given(&stored, &note));
    }
    let noted = match words::one_line(&note.text, 200) {
        text if text.is_empty() => text,
        text => format!(" Your note goes with it: \"{text}\"."),
    };
    let moved = format!(
        "Ralph: moved to {}.{caveat}{noted} {sequel}",
        words::one_line(&project.show(&target), 300)
    );
    Ok(Outcome::notice(
        format!("{} {copies}", moved.trim_end()).trim_end(),
    ))
}

/// A sentence after a space on why the decision may not do what the person expects, or nothing.
fn caveat(project: &Project, request: &Pending, decision: RequestStatus) -> String {
    let records = held_calls::read(project).unwrap_or_default();
    let held = records.calls.iter().find(|it| it.request == request.name);
    match held.map(|held| decisions::grant(held, &request.path)) {
        Some(Grant::Void(cause)) if decision == RequestStatus::Approved => {
            format!(" It allows nothing, because {cause}.")
        }
        Some(Grant::Used(_)) if decision == RequestStatus::Approved => {
            " It allows nothing, because its one call was made already.".to_owned()
        }
        _ if request.has_expired(now()) => " It had expired.".to_owned(),
        _ => String::new(),
    }
}

/// Reads a rejection's text, which names no request, as a request's whole name and then a note, or
/// as a note on the only request. A first word that may be a misspelt name is no note.
fn with_note<'a>(pending: &'a [Pending], typed: &'a str) -> Option<(&'a Pending, &'a str)> {
    let (first, rest) = typed
        .trim()
        .split_once(char::is_whitespace)
        .unwrap_or((typed, ""));
    let name = first.trim_end_matches([':', ',']);
    let is_named = |it: &&Pending| it.name == name || it.name.strip_suffix(".md") == Some(name);
    let is_plain = !first.contains(['_', '/', '\\']) && !first.to_lowercase().contains(".md");
    match (pending.iter().find(is_named), pending) {
        (Some(named), _) => Some((named, rest.trim())),
        (None, [only]) if is_plain && !rest.is_empty() => Some((only, typed.trim())),
        _ => None,
    }
}

/// The request that was named. This approves payments, so it never guesses.
fn choose<'a>(pending: &'a [Pending], typed: Option<&str>, command: &str) -> Result<&'a Pending> {
    let typed = typed.map(|typed| typed.trim().trim_start_matches('@').replace('\\', "/"));
    let path = typed.as_deref().unwrap_or_default();
    let name = task_name(path);
    let ways: [&dyn Fn(&Pending) -> bool; 3] = [
        &|it| path == it.name || path.ends_with(&format!("{PENDING_APPROVAL}/{}", it.name)),
        &|it| {
            path == it.file_name()
                || it
                    .file_name()
                    .rsplit_once('.')
                    .is_some_and(|(stem, _)| stem == path)
        },
        &|it| {
            typed.as_deref() != Some("")
                && it
                    .file_name()
                    .to_lowercase()
                    .starts_with(&path.to_lowercase())
        },
    ];
    let fitting =
        |fits: &&dyn Fn(&Pending) -> bool| pending.iter().filter(|it| fits(it)).collect::<Vec<_>>();
    let listed = |requests: &[&Pending]| {
        requests
            .iter()
            .take(20)
            .flat_map(|it| [format!("\n  {command} "), words::one_line(&it.name, 200)])
            .collect::<String>()
    };
    match ways
        .iter()
        .map(fitting)
        .find(|found| !found.is_empty())
        .as_deref()
    {
        Some([only]) => Ok(only),
        Some(several) => Err(Error::usage(
            format!("{} requests fit", several.len()),
            format!("Say which:{}", listed(several)),
        )),
        None => Err(Error::usage(
            format!(
                "there is no request {} in {PENDING_APPROVAL}",
                words::one_line(name, 120)
            ),
            format!(
                "These are there:{}",
                listed(&pending.iter().collect::<Vec<_>>())
            ),
        )),
    }
}
