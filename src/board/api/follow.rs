//! Replies to a request to show a run in a terminal.

use serde_json::Value;

use crate::board::reply::Done;
use crate::board::services::follow::FollowCommand;
use crate::board::terminal;

/// Opens a terminal on a run. A missing terminal is not the client's mistake, so the status is 200
/// either way.
pub fn show(follow: &FollowCommand) -> Done {
    match terminal::open(follow) {
        Ok(name) => Done::new(&format!("loop {} is showing in {name}.", follow.loop_id))
            .with("terminal", name),
        Err(why) => Done::failure(&no_terminal_message(&why, follow)).with("terminal", Value::Null),
    }
    .with("command", follow.line())
}

pub fn no_terminal_message(why: &str, follow: &FollowCommand) -> String {
    format!("{why} To watch, run: {}", follow.line())
}
