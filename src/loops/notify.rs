//! Running the user's `notify` command. The event goes to the command's stdin, and never into its
//! text.

use serde_json::{Value, json};

use crate::engine::{Event, EventKind, Loop, PENDING_APPROVAL, WaitReason, notification, record};
use crate::error::{Result, warning};
use crate::store::{Project, config};
use crate::sys::clock::now;
use crate::sys::file::MIB;
use crate::sys::{file, platform, process};

/// How many requests an event carries, and how many characters of each.
const MOST_REQUESTS: usize = 10;
const LONGEST_TEXT: usize = 3000;

/// Tells of a loop that has just ended or come to need a person. Returns a warning, or nothing.
pub fn on_change(project: &Project, before: &Loop, after: &Loop) -> String {
    let sent = of_stories(project, before, after).and_then(|()| of_loop(project, before, after));
    warning("notify did not run", sent)
}

fn of_loop(project: &Project, before: &Loop, after: &Loop) -> Result<()> {
    let Some(kind) = record::to_notify(before, after) else {
        return Ok(());
    };
    let mut details = json!({});
    if let Some(WaitReason::Approval { requests, .. }) = &after.runtime.awaited {
        // The latest are those that the person has not heard of yet.
        let latest = &requests[requests.len().saturating_sub(MOST_REQUESTS)..];
        let describe = |name| json!({"name": name, "text": text_of(project, name)});
        details["requests"] = latest.iter().map(describe).collect();
    }
    let questions = notification::questions(after);
    if !questions.is_empty() {
        let describe = |(story, question)| json!({"story": story, "question": question});
        details["questions"] = questions.into_iter().map(describe).collect();
    }
    send_with(project, record::event(kind, after, now()), details)
}

fn of_stories(project: &Project, before: &Loop, after: &Loop) -> Result<()> {
    for news in notification::story_news(before, after) {
        if config::notify_also()?.contains(&news.event) {
            let event = record::event(EventKind::Iteration, after, now());
            send_with(project, event, json!(news))?;
        }
    }
    Ok(())
}

/// The start of a pending request. A file that is not text gives an empty text.
fn text_of(project: &Project, name: &String) -> String {
    let path = project.approvals().join(PENDING_APPROVAL).join(name);
    // The text leaves the machine, so a link to some other file is not followed.
    if path.is_symlink() {
        return String::new();
    }
    let mut text = file::read_text(&path, MIB)
        .ok()
        .flatten()
        .unwrap_or_default();
    if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
        text.replace_range(end.., "…");
    }
    text
}

pub fn send(project: &Project, event: Event) -> Result<()> {
    send_with(project, event, Value::Null)
}

/// The fields of `details` are added to the event's, or take their place.
fn send_with(project: &Project, event: Event, details: Value) -> Result<()> {
    let Some(line) = config::notify_command()? else {
        return Ok(());
    };
    let mut json = serde_json::to_value(event).map_err(std::io::Error::from)?;
    if let (Value::Object(fields), Value::Object(details)) = (&mut json, details) {
        fields.extend(details);
    }
    json["project"] = project.root.to_string_lossy().into();
    let mut command = platform::shell(&line);
    // The command acts for the user, and not for the session's agent.
    command.current_dir(&project.root).env_remove("CLAUDECODE");
    Ok(process::launch(
        &mut command,
        format!("{json}\n").as_bytes(),
    )?)
}
