//! `ralph follow`: a run's live view, from another process. Leaving it does nothing to the run.

use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::time::Duration;

use crate::args::Target;
use crate::control::run::RunFollower;
use crate::error::Result;
use crate::loops::Caller;
use crate::runner::event::Event;
use crate::runner::view::{StatusLine, View};
use crate::sys::{job, signal};

/// How far back the view starts, in bytes of events.
const PAST: u64 = 256 * 1024;
const TICK: Duration = Duration::from_millis(200);

pub fn follow(caller: &Caller, target: &Target, json: bool) -> Result<()> {
    let run = RunFollower::find(caller, target)?;
    let path = run.logs().events();
    signal::catch();
    job::within(Duration::from_secs(2), || path.exists());
    let mut events = BufReader::new(fs_err::File::open(path)?);
    let start = events.get_ref().metadata()?.len().saturating_sub(PAST);
    events.seek(SeekFrom::Start(start))?;
    let (view, mut line) = (View::new(json, false), Vec::new());
    let (mut has_ended, mut patience) = (false, 5);
    while !signal::asked_to_end() {
        let standing = run.look();
        while events.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            if let Ok(event) = serde_json::from_slice::<Event>(&std::mem::take(&mut line)) {
                has_ended = event.kind == "ended";
                view.show(&event);
            }
        }
        match standing {
            Some((state, progress)) => view.set(StatusLine::of(&state, progress)),
            None if has_ended => break,
            // The summary comes a moment after the loop's end.
            None if patience > 0 => patience -= 1,
            None => {
                view.tell(
                    "note",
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
