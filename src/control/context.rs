//! Words from a person for the agent's next turn.

use super::survey::Survey;
use super::{Caller, ContextArgs, Outcome, clone};
use crate::engine::{Status, words};
use crate::error::{Error, Result};
use crate::store::context;

pub fn context(caller: &Caller, args: &ContextArgs) -> Result<Outcome> {
    caller.ensure_person("context")?;
    let survey = Survey::for_id(&caller.place(args.folder.ralph_dir.as_deref()), args.id.as_deref());
    let nothing = || {
        Error::refused(
            "there is no loop to give context to",
            format!("{} starts one.", caller.command("start")),
        )
    };

    let found = survey.choose(caller, args.id.as_deref(), |held| {
        held.state.status.can_resume() && held.is_within_reach(caller)
    })?;
    let found = found.ok_or_else(nothing)?;
    let ledger = clone::lock(&found.place)?;
    let held = found.reread()?.filter(|held| held.state.status.can_resume()).ok_or_else(nothing)?;
    let (id, text) = (&held.state.id, args.text.join(" "));
    Ok(Outcome::notice(if args.clear {
        ledger.clear_context(&held.slot)?;
        format!("Ralph: no context is pending for loop {id} now.")
    } else if text.trim().is_empty() {
        match context::pending(&held.slot, &held.state)? {
            Some((text, _)) => format!("Ralph: pending for loop {id}: {}", words::one_line(&text, 2000)),
            None => format!(
                "Ralph: no context is pending for loop {id}. {} TEXT adds some.",
                caller.command("context")
            ),
        }
    } else {
        ledger.add_context(&held.slot, &held.state, &text)?;
        let when = match held.state.status {
            Status::Running => "",
            Status::Waiting => ", after its wait",
            _ => ", once it is resumed",
        };
        format!("Ralph: loop {id} gets this with its next prompt{when}.")
    }))
}
