//! `ralph watch`: a loop for each task in Needs_Action, one agent at a time.

use std::time::{Duration, Instant};

use super::supervise::{Stay, supervise};
use super::view::View;
use super::{Exit, agent, refuse};
use crate::control::Caller;
use crate::control::run::{Due, Watch, WatchArgs};
use crate::engine::words;
use crate::error::Result;
use crate::sys::signal;

/// How long `--once` stays for a task that is still being written.
const FOR_WRITER: Duration = Duration::from_secs(12);

pub fn watch(caller: &Caller, args: &WatchArgs, json: bool) -> u8 {
    signal::catch();
    let view = View::new(json, false);
    let watched =
        Watch::open(caller, args, &agent::vet).and_then(|mut watch| work(&mut watch, &view, args.once));
    watched.unwrap_or_else(|error| refuse(&error)) as u8
}

fn work(watch: &mut Watch, view: &View, once: bool) -> Result<Exit> {
    if !once {
        view.tell("watching", &format!("Ralph: watching {}. Ctrl-C ends that.", watch.inbox().display()));
    }
    let (mut worst, mut told, mut idle_since) = (Exit::Complete, Vec::new(), Instant::now());
    let mut has_worked = false;
    while !signal::asked_to_end() && !watch.is_asked_to_stop() {
        match watch.next()? {
            Due::Loop(drive, begun) => {
                let exit = supervise(*drive, begun, view, if once { Stay::Briefly } else { Stay::ForApi });
                (has_worked, idle_since) = (true, Instant::now());
                if exit == Exit::AgentFailed && watch.is_shut_out()? {
                    view.tell("error", "Ralph: the API refuses this account, so no other task is tried.");
                    return Ok(exit);
                }
                // What still waits is counted at the end, and a cancelled task is a person's choice.
                if matches!(exit, Exit::Limit | Exit::AgentFailed) {
                    worst = worst.max(exit);
                }
            }
            Due::Trouble(why) => {
                view.tell("error", &format!("Ralph: {why}"));
                worst = worst.max(Exit::NeedsPerson);
            }
            Due::Soon if !once || idle_since.elapsed() < FOR_WRITER => watch.rest(),
            due => {
                let (waiting, left_alone) = watch.backlog();
                let describe = |it: &crate::engine::Loop| {
                    format!("loop {} is {}: {}", it.id, it.status.label(), words::one_line(&it.reason, 300))
                };
                let mut lines: Vec<String> = waiting.iter().map(describe).chain(left_alone).collect();
                lines.extend(
                    matches!(due, Due::Soon)
                        .then(|| "a task is still being written, and is left for the next run.".to_owned()),
                );
                lines
                    .iter()
                    .filter(|line| !told.contains(*line))
                    .for_each(|line| view.tell("note", &format!("Ralph: {line}")));
                if once {
                    if lines.is_empty() && !has_worked {
                        view.tell("idle", "Ralph: there is nothing to do.");
                    }
                    return Ok(if waiting.is_empty() { worst } else { worst.max(Exit::NeedsPerson) });
                }
                told = lines;
                watch.rest();
            }
        }
    }
    view.tell("note", "Ralph: no longer watching. The next ralph watch takes up what is unfinished.");
    Ok(Exit::Cancelled)
}
