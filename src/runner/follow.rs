//! `ralph follow`: a run's live view, from another process. Ending the view does not affect the
//! run.

use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::time::Duration;

use crate::args::Target;
use crate::control::run::RunFollower;
use crate::error::{Error, Result};
use crate::loops::Caller;
use crate::runner::event::{RunEvent, RunEventKind};
use crate::runner::status_line::StatusLine;
use crate::runner::view::View;
use crate::sys::{clock, signal};

/// How far back the view starts, in bytes of events.
const PAST: u64 = 256 * 1024;
const TICK: Duration = Duration::from_millis(200);
/// How many ticks to wait for the summary, which the runner writes a moment after the loop ends.
const TICKS_FOR_SUMMARY: u32 = 5;

pub fn follow(caller: &Caller, target: &Target, json: bool) -> Result<()> {
    let run = RunFollower::find(caller, target)?;
    let path = run.logs().events();
    signal::catch();
    if !clock::within(Duration::from_secs(2), || path.exists()) {
        return Err(Error::refused(
            format!("the run's log {} is gone", path.display()),
            "`ralph report` still shows what the run did.",
        ));
    }
    let mut events = BufReader::new(fs_err::File::open(path)?);
    let start = events.get_ref().metadata()?.len().saturating_sub(PAST);
    events.seek(SeekFrom::Start(start))?;
    let view = View::new(json, false);
    let mut line = Vec::new();
    let mut has_ended = false;
    let mut ticks_left = TICKS_FOR_SUMMARY;
    while !signal::asked_to_end() {
        let current = run.look();
        while events.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            if let Ok(event) = serde_json::from_slice::<RunEvent>(&std::mem::take(&mut line)) {
                has_ended = event.kind == RunEventKind::Ended;
                view.show(&event);
            }
        }
        match current {
            Some((state, progress)) => view.set_status(StatusLine::of(&state, progress)),
            None if has_ended => break,
            None if ticks_left > 0 => ticks_left -= 1,
            None => {
                view.tell(
                    RunEventKind::Note,
                    "Ralph: the runner is gone. ralph status says how to go on.",
                );
                break;
            }
        }
        view.tick();
        std::thread::sleep(TICK);
    }
    view.close();
    Ok(())
}
