//! Running the user's `notify` command. The event goes to the command's stdin, and never into its
//! text.

use crate::engine::{Event, Loop, record};
use crate::error::{Result, warning};
use crate::store::{Project, config};
use crate::sys::clock::now;
use crate::sys::{platform, process};

/// Tells of a loop that has just ended or come to need a person. Returns a warning, or nothing.
pub fn on_change(project: &Project, before: &Loop, after: &Loop) -> String {
    let Some(kind) = record::to_notify(before, after) else {
        return String::new();
    };
    warning(
        "notify did not run",
        send(project, record::event(kind, after, now())),
    )
}

pub fn send(project: &Project, event: Event) -> Result<()> {
    let Some(line) = config::notify_command()? else {
        return Ok(());
    };
    let mut json = serde_json::to_value(event).map_err(std::io::Error::from)?;
    json["project"] = project.root.to_string_lossy().into();
    let mut command = platform::shell(&line);
    // The command acts for the user, and not for the session's agent.
    command.current_dir(&project.root).env_remove("CLAUDECODE");
    Ok(process::launch(
        &mut command,
        format!("{json}\n").as_bytes(),
    )?)
}
