//! `ralph watch`: a loop for each task in Needs_Action, one agent at a time.

use std::time::{Duration, Instant};

use crate::agents;
use crate::args::WatchArgs;
use crate::control::run::{Due, Watch};
use crate::engine::Loop;
use crate::error::{Error, Result};
use crate::loops::Caller;
use crate::runner::event::RunEventKind;
use crate::runner::exit::{Exit, refuse};
use crate::runner::supervise::{Stay, supervise};
use crate::runner::view::View;
use crate::sys::signal;
use crate::text::words;

/// How long `--once` waits for a task file that is still being written.
const WAIT_FOR_WRITER: Duration = Duration::from_secs(12);

pub fn watch(caller: &Caller, args: &WatchArgs, json: bool) -> u8 {
    signal::catch();
    let view = View::new(json, false);
    let watched = Watch::open(caller, args, &agents::check_agent)
        .and_then(|mut watch| work(&mut watch, &view, args.once));
    watched.unwrap_or_else(|error| refuse(&error)) as u8
}

fn work(watch: &mut Watch, view: &View, once: bool) -> Result<Exit> {
    if !once {
        view.tell(
            RunEventKind::Watching,
            &format!(
                "Ralph: watching {}. Ctrl-C ends that.",
                watch.inbox().display()
            ),
        );
    }
    let mut worst = Exit::Complete;
    // The lines that were shown last, which are not repeated while they still hold.
    let mut told = Vec::new();
    let mut idle_since = Instant::now();
    let mut has_worked = false;
    while !signal::asked_to_end() && !watch.is_asked_to_stop() {
        let due = match watch.next() {
            Ok(due) => due,
            Err(error @ Error::Usage { .. }) => return Err(error),
            Err(error) => {
                // A synced or network folder may be back in a moment.
                let line = error.render();
                if !told.contains(&line) {
                    view.tell(RunEventKind::Error, &format!("Ralph: {line}"));
                }
                if once {
                    return Ok(worst.max(Exit::NeedsPerson));
                }
                told = vec![line];
                watch.rest();
                continue;
            }
        };
        match due {
            Due::Loop(run, begun) => {
                let exit = supervise(
                    *run,
                    &begun,
                    view,
                    if once { Stay::Briefly } else { Stay::ForApi },
                );
                has_worked = true;
                idle_since = Instant::now();
                if exit == Exit::AgentFailed && watch.is_shut_out()? {
                    view.tell(
                        RunEventKind::Error,
                        "Ralph: the API refuses this account, so no other task is tried.",
                    );
                    return Ok(exit);
                }
                // Other exits do not count. Loops that still wait are counted at the end, and a
                // cancelled task was a person's choice.
                if matches!(exit, Exit::Limit | Exit::AgentFailed) {
                    worst = worst.max(exit);
                }
            }
            Due::Trouble(why) => {
                view.tell(RunEventKind::Error, &format!("Ralph: {why}"));
                worst = worst.max(Exit::NeedsPerson);
            }
            Due::Soon if !once || idle_since.elapsed() < WAIT_FOR_WRITER => watch.rest(),
            due => {
                let (is_anything_waiting, lines) = backlog(watch, matches!(due, Due::Soon));
                for line in lines.iter().filter(|line| !told.contains(*line)) {
                    view.tell(RunEventKind::Note, &format!("Ralph: {line}"));
                }
                if once {
                    if lines.is_empty() && !has_worked {
                        view.tell(RunEventKind::Idle, "Ralph: there is nothing to do.");
                    }
                    return Ok(if is_anything_waiting {
                        worst.max(Exit::NeedsPerson)
                    } else {
                        worst
                    });
                }
                told = lines;
                watch.rest();
            }
        }
    }
    view.tell(
        RunEventKind::Note,
        "Ralph: no longer watching. The next ralph watch takes up what is unfinished.",
    );
    Ok(Exit::Cancelled)
}

/// Whether a loop is left waiting, and a line for each thing that is not being worked on.
fn backlog(watch: &Watch, is_being_written: bool) -> (bool, Vec<String>) {
    let (waiting, left_alone) = watch.backlog();
    let describe = |it: &Loop| {
        format!(
            "loop {} is {}: {}",
            it.id,
            it.status.label(),
            words::one_line(&it.reason, 300)
        )
    };
    let unwritten = is_being_written
        .then(|| "a task is still being written, and is left for the next run.".to_owned());
    (
        !waiting.is_empty(),
        waiting
            .iter()
            .map(describe)
            .chain(left_alone)
            .chain(unwritten)
            .collect(),
    )
}
