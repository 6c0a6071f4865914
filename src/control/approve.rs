//! A person's decision on a request. It is only a move of the file, as in any file manager.

use std::collections::HashMap;

use crate::args::RequestArgs;
use crate::control::Outcome;
use crate::engine::tasks::inbox;
use crate::engine::tasks::inbox::LeftOut;
use crate::engine::{APPROVED, PENDING_APPROVAL, REJECTED};
use crate::error::{Error, Result};
use crate::evidence::requests;
use crate::evidence::requests::Pending;
use crate::evidence::vault::task_name;
use crate::loops::{Caller, Loops, StoredLoop, clone_guard, finding};
use crate::report;
use crate::store::links;
use crate::sys::clock::now;
use crate::sys::file;
use crate::text::words;

pub fn approve(caller: &Caller, args: &RequestArgs) -> Result<Outcome> {
    decide(caller, args, "approve", APPROVED)
}

pub fn reject(caller: &Caller, args: &RequestArgs) -> Result<Outcome> {
    decide(caller, args, "reject", REJECTED)
}

fn decide(caller: &Caller, args: &RequestArgs, verb: &str, folder: &str) -> Result<Outcome> {
    caller.ensure_person(verb)?;
    let project = caller.project(args.folder.ralph_dir.as_deref());
    project.ensure_unambiguous()?;
    clone_guard::ensure_no_link_leads_out(&project)?;
    let vault = project.vault();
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
    let request = choose(&pending, args.request.as_deref(), &caller.command(verb))?;
    let expired = if request.has_expired(now()) {
        " It had expired."
    } else {
        ""
    };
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
    let sequel = owner
        .map(|stored| report::sequel(caller, &stored))
        .unwrap_or_default();
    let moved = format!(
        "Ralph: moved to {}.{expired} {sequel}",
        words::one_line(&project.show(&target), 300)
    );
    Ok(Outcome::notice(
        format!("{} {copies}", moved.trim_end()).trim_end(),
    ))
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
