//! `ralph demo`: a real `ralph run --jobs` on a small PRD, told step by step.
//!
//! Every line of Ralph's comes from the run's events. The demo adds the headings, and tells each
//! stand-in agent when to act.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::Value;

use crate::cli::demo::narrator::Narrator;
use crate::cli::demo::scratch::Scratch;
use crate::cli::demo::shop::{PRD, STORIES, Story};
use crate::cli::demo::{scratch, shop, stand_in};
use crate::error::{Error, Result};
use crate::sys::signal;

const RUN: [&str; 5] = ["run", "--jobs", "3", "--strict", "--review"];

/// Plays the demo, and returns its closing words.
pub fn play(scratch: &Scratch) -> Result<String> {
    make_project(scratch)?;
    let narrator = Narrator::new();
    let [total, discount, shipping] = &STORIES;
    narrator.explain(
        "Ralph demo: three agents build a small shop, side by side, in a temporary git repository.\n\
         The agents, the reviewer and the test runner are stand-ins, so no model is called.\n\
         Everything that Ralph does and says is real.",
    );

    narrator.step(
        "1. A feature is a list of stories, called a PRD",
        "Each story has a check that must pass. Each agent gets one story, and its own git worktree.",
    );
    narrator.command("prd show", &scratch.ralph(&["prd", "show"], "")?);
    narrator.command(&RUN.join(" "), "");
    let mut run = Run::start(scratch, &narrator)?;
    run.show_starts()?;

    narrator.step(
        "2. An agent says \"done\", and is wrong",
        "Ralph does not take the agent's word. It runs the story's check.",
    );
    run.show_attempt(total, 1, "verdict")?;
    narrator.step(
        "3. An agent skips the test that fails",
        "The check is green now, but Ralph also reads the change for shortcuts.",
    );
    run.show_attempt(discount, 1, "verdict")?;
    narrator.step(
        "4. An agent passes the tests, with a bug that they miss",
        "A second agent reviews the work against the story.",
    );
    run.show_attempt(shipping, 1, "verdict")?;

    narrator.step(
        "5. Each agent is told why, and tries again",
        "A story lands on the branch only after the checks have passed there too.",
    );
    for story in &STORIES {
        run.show_attempt(story, 2, "landed")?;
    }
    run.finish()?;

    narrator.step(
        "6. You come back, and read the report",
        "\"Proven\" means that the story's check failed before the work, and passed after it.",
    );
    let report = scratch.ralph(&["report"], "")?;
    // The lines about the worktree have long paths, which lead nowhere once the demo has ended.
    let lines: Vec<&str> = report
        .lines()
        .filter(|it| !it.contains(scratch::PREFIX))
        .collect();
    narrator.command("report", &lines.join("\n"));
    Ok(
        "\nThe temporary repository is removed. `ralph --help` shows how to start on your own \
        project,\nand `ralph demo --vault` shows a task that waits for your approval."
            .to_owned(),
    )
}

fn make_project(scratch: &Scratch) -> Result<()> {
    stand_in::install(&scratch.beside("bin"))?;
    scratch.write("package.json", "{\"type\": \"module\"}\n")?;
    scratch.write(PRD, &format!("{:#}\n", shop::prd(stand_in::TEST)))?;
    for story in &STORIES {
        scratch.write(&story.test_file(), &story.tests())?;
    }
    scratch.commit_all()
}

/// The process of `ralph run`. Dropping this cancels a run that has not ended.
struct Run<'a> {
    scratch: &'a Scratch,
    narrator: &'a Narrator,
    process: Child,
    events: Receiver<Value>,
    cues: PathBuf,
}

impl<'a> Run<'a> {
    fn start(scratch: &'a Scratch, narrator: &'a Narrator) -> Result<Self> {
        let cues = scratch.beside("cues");
        fs_err::create_dir(&cues)?;
        let (reader, writer) = std::io::pipe()?;
        let process = scratch
            .command(&RUN)?
            .args(["--json", "--agent-command", stand_in::AGENT])
            .args(["--review-command", stand_in::REVIEWER])
            .env(stand_in::CUES_VARIABLE, &cues)
            .stdin(Stdio::null())
            .stdout(writer)
            .spawn()?;
        let (sender, events) = channel();
        std::thread::spawn(move || {
            let lines = BufReader::new(reader)
                .lines()
                .map_while(std::io::Result::ok);
            let mut events = lines.filter_map(|line| serde_json::from_str(&line).ok());
            events.try_for_each(|event| sender.send(event))
        });
        Ok(Self {
            scratch,
            narrator,
            process,
            events,
            cues,
        })
    }

    /// Waits until each story has an agent, and shows the agents in the order of their stories.
    fn show_starts(&self) -> Result<()> {
        let mut starts = Vec::new();
        for _ in &STORIES {
            starts.push(self.show_until("iteration")?);
        }
        starts.sort_by_key(|event| event["worker"].as_u64());
        for event in &starts {
            let story = event["story"].as_str().unwrap_or_default();
            self.narrator
                .agent(&event["worker"], &format!("(starts on {story})"));
        }
        Ok(())
    }

    /// Lets a story's agent make an attempt, and shows what follows up to an event of this kind.
    fn show_attempt(&self, story: &Story, attempt: u8, last: &str) -> Result<()> {
        fs_err::write(stand_in::cue(&self.cues, story, attempt), "")?;
        self.show_until(last).map(drop)
    }

    fn finish(&mut self) -> Result<()> {
        self.show_until("ended")?;
        if self.process.wait()?.success() {
            Ok(())
        } else {
            Err(incomplete())
        }
    }

    /// Shows events until one of this kind has come, and returns that event.
    fn show_until(&self, kind: &str) -> Result<Value> {
        while !signal::asked_to_end() {
            match self.events.recv_timeout(Duration::from_millis(100)) {
                Ok(event) => {
                    self.show(&event);
                    if event["event"] == kind {
                        return Ok(event);
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Err(incomplete())
    }

    fn show(&self, event: &Value) {
        let text = event["text"].as_str().unwrap_or_default();
        match event["event"].as_str().unwrap_or_default() {
            "text" | "stderr" => self.narrator.agent(&event["worker"], text),
            // The report has what the tables at the start and at the end would say.
            "started" | "iteration" | "ended" => {}
            // The reason is the text without the turn's figures.
            "verdict" => self
                .narrator
                .ralph(event["reason"].as_str().unwrap_or(text)),
            _ => self.narrator.ralph(text),
        }
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if matches!(self.process.try_wait(), Ok(None)) {
            // A cancel ends the agents too. A run that has no loop yet has no agents either.
            if self.scratch.ralph(&["cancel"], "").is_err() {
                let _ = self.process.kill();
            }
            let _ = self.process.wait();
        }
    }
}

fn incomplete() -> Error {
    Error::refused(
        "the demo's loop did not complete",
        "The lines above say why.",
    )
}
