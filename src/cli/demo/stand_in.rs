//! The program `stand-in`, which plays the agent, the reviewer and the test runner in the coding
//! demo. It is this binary under another name, so the demo needs no other program on any platform.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::cli::demo::javascript;
use crate::cli::demo::shop::{PRD, STORIES, Story};
use crate::error::{Error, Result};
use crate::sys::{console, env, file, platform};

const NAME: &str = "stand-in";
pub const AGENT: &str = "stand-in agent";
pub const REVIEWER: &str = "stand-in reviewer";
pub const TEST: &str = "stand-in test";
/// Names the folder in which the demo leaves its cues.
pub const CUES_VARIABLE: &str = "RALPH_DEMO_CUES";
/// An agent gives up after this long, so that a demo that was killed leaves no process behind.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Puts the program in a folder that the demo has on its PATH.
pub fn install(folder: &Path) -> Result<()> {
    let this = std::env::current_exe()?;
    let program = folder.join(format!("{NAME}{}", std::env::consts::EXE_SUFFIX));
    fs_err::create_dir_all(folder)?;
    // A link also runs where the temporary folder allows no programs. Windows seldom permits one.
    if cfg!(windows) || platform::link(&this, &program).is_err() {
        fs_err::copy(this, program)?;
    }
    Ok(())
}

/// The file for which an agent waits before an attempt, so that the demo shows one thing at a time.
pub fn cue(cues: &Path, story: &Story, attempt: u8) -> PathBuf {
    cues.join(format!("{}-{attempt}", story.id))
}

/// Whether this process was started as `stand-in`.
pub fn is_named_by(program: &OsStr) -> bool {
    Path::new(program).file_stem() == Some(NAME.as_ref())
}

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let id: Option<String> = env::parsed("RALPH_STORY");
    let story = STORIES.iter().find(|it| Some(it.id) == id.as_deref());
    match (arguments, story) {
        ([part], Some(story)) if part == "agent" => work_on(story)?,
        ([part], Some(story)) if part == "reviewer" => review(std::slice::from_ref(story))?,
        ([part], None) if part == "reviewer" => review(&STORIES)?,
        ([part, function], _) if part == "test" => return test(function),
        _ => return Err(not_for_people()),
    }
    Ok(ExitCode::SUCCESS)
}

fn not_for_people() -> Error {
    Error::usage("the stand-in has no such part", "Run ralph demo.")
}

fn work_on(story: &Story) -> Result<()> {
    let prompt = io::read_to_string(io::stdin())?;
    let refusal = prompt
        .lines()
        .find_map(|line| Some(&line[line.find(story.refusal)?..]));
    let (number, attempt) = match refusal {
        None => (1, &story.first),
        Some(_) => (2, &story.second),
    };
    let cues = env::path(CUES_VARIABLE).ok_or_else(not_for_people)?;
    wait_for(&cue(&cues, story, number))?;

    if let Some(refusal) = refusal {
        console::out(&format!("(is told) {refusal}"));
    }
    let definition = format!("const {} = {}", story.function, attempt.code);
    fs_err::create_dir_all("src")?;
    fs_err::write(story.source_file(), format!("export {definition}\n"))?;
    console::out(&format!("(writes) {definition}"));
    if let Some((old, new)) = attempt.test_edit {
        let tests = fs_err::read_to_string(story.test_file())?;
        fs_err::write(story.test_file(), tests.replace(old, new))?;
        console::out(&format!("(edits) {}", story.test_file()));
    }
    mark_as_passed(story)?;
    console::out(&format!("\"{}\"", attempt.reply));
    Ok(())
}

fn wait_for(cue: &Path) -> Result<()> {
    let start = Instant::now();
    while !cue.exists() {
        if start.elapsed() > LONGEST_WAIT {
            return Err(Error::refused("the demo gave no cue", "Run it again."));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

fn mark_as_passed(story: &Story) -> Result<()> {
    let mut prd: Value = file::read_json(Path::new(PRD))?.unwrap_or_default();
    for entry in prd["userStories"].as_array_mut().into_iter().flatten() {
        if entry["id"] == story.id {
            entry["passes"] = true.into();
        }
    }
    Ok(fs_err::write(PRD, format!("{prd:#}\n"))?)
}

/// Tries each story's example on the code as it is. A story has one criterion, and so has the
/// review of the whole change.
fn review(stories: &[Story]) -> Result<()> {
    io::copy(&mut io::stdin(), &mut io::sink())?;
    let mut faults = Vec::new();
    for story in stories {
        let (call, expected) = story.example;
        let source = fs_err::read_to_string(story.source_file())?;
        faults.extend(javascript::mismatch(&source, call, expected));
    }
    let answer = json!({"number": 1, "met": faults.is_empty(), "evidence": faults.join(" ")});
    console::out(&json!({"criteria": [answer], "findings": []}).to_string());
    Ok(())
}

fn test(function: &OsStr) -> Result<ExitCode> {
    let story = STORIES.iter().find(|it| function == it.function);
    let story = story.ok_or_else(not_for_people)?;
    let source = file::if_present(fs_err::read_to_string(story.source_file()))?;
    let tests = fs_err::read_to_string(story.test_file())?;
    let failures = javascript::failures(&source.unwrap_or_default(), &tests);
    for failure in &failures {
        console::out(failure);
    }
    Ok(u8::from(!failures.is_empty()).into())
}
