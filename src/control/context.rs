//! Words from a person for the agent's next turn.

use crate::args::ContextArgs;
use crate::control::Outcome;
use crate::engine::Status;
use crate::error::{Error, Result};
use crate::loops::{Caller, Loops};
use crate::store::context;
use crate::text::words;

pub fn context(caller: &Caller, args: &ContextArgs) -> Result<Outcome> {
    caller.ensure_person("context")?;
    let all = Loops::for_id(
        &caller.project(args.folder.ralph_dir.as_deref()),
        args.id.as_deref(),
    );
    let nothing = || {
        Error::refused(
            "there is no loop to give context to",
            format!("{} starts one.", caller.command("start")),
        )
    };

    let found = all.choose(caller, args.id.as_deref(), |stored| {
        stored.state.status.can_resume() && caller.can_reach(&stored.state)
    })?;
    let found = found.ok_or_else(nothing)?;
    let locked = found.lock()?;
    let stored = found
        .reread()?
        .filter(|stored| stored.state.status.can_resume())
        .ok_or_else(nothing)?;
    let (id, text) = (&stored.state.id, args.text.join(" "));
    Ok(Outcome::notice(if args.clear {
        locked.clear_context(&stored.dir)?;
        format!("Ralph: no context is pending for loop {id} now.")
    } else if text.trim().is_empty() {
        match context::pending(&stored.dir, &stored.state)? {
            Some((text, _)) => format!(
                "Ralph: pending for loop {id}: {}",
                words::one_line(&text, 2000)
            ),
            None => format!(
                "Ralph: no context is pending for loop {id}. {} TEXT adds some.",
                caller.command("context")
            ),
        }
    } else {
        locked.add_context(&stored.dir, &stored.state, &text)?;
        let when = match stored.state.status {
            Status::Running => "",
            Status::Waiting => ", after its wait",
            _ => ", once it is resumed",
        };
        format!("Ralph: loop {id} gets this with its next prompt{when}.")
    }))
}
