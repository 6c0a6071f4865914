//! `kill -9` at random moments.

mod branch;
mod converting;
mod hook;
mod jobs;
mod runner;

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::books::assert_whole;
use super::chance::{Chance, setting};
use crate::driver::*;

struct Killer {
    chance: Chance,
    /// For each kind of command, the time within which the kill falls.
    spans: HashMap<&'static str, Duration>,
    /// Only those that met a living process.
    kills: u32,
    wanted: u32,
}

impl Killer {
    fn new(usual: u32) -> Self {
        Self {
            chance: Chance::new(),
            spans: HashMap::new(),
            kills: 0,
            wanted: setting("RALPH_TEST_KILLS", usual),
        }
    }

    fn wants_more(&self) -> bool {
        self.kills < self.wanted
    }

    /// Runs a command and tries to kill it. Gives its exit code, if it ended first.
    #[track_caller]
    fn strike(
        &mut self,
        project: &Project,
        kind: &'static str,
        command: &mut Command,
        input: &[u8],
    ) -> Option<i32> {
        let span = self.spans.entry(kind).or_insert(Duration::from_millis(15));
        let errors = std::fs::File::create(project.outside("errors")).unwrap();
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(errors)
            .spawn()
            .unwrap();
        let moment = Instant::now() + *span * self.chance.below(10_000) / 10_000;
        child.stdin.take().unwrap().write_all(input).unwrap();
        while let Some(left) = moment.checked_duration_since(Instant::now())
            && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(left.min(Duration::from_millis(5)));
        }
        child.kill().unwrap();
        let status = child.wait().unwrap();
        let killed = status.signal() == Some(libc::SIGKILL);
        assert!(
            killed || matches!(status.code(), Some(0 | 1 | 3)),
            "{kind}: {status}: {}",
            project.read("../errors")
        );
        self.kills += u32::from(killed);
        // The span settles where three in four are killed, so it covers a whole run on any machine.
        *span = span.mul_f64(if killed { 1.05 } else { 0.86 });
        assert_whole(project);
        status.code()
    }
}
