//! Each limit from both sides, with the system capping memory and processor time. A debug build is slow at
//! these sizes, so the files are full-sized only where scripts/stress asks for that.

use std::fmt::Write;

use serde_json::{Value, json};

use super::agent::alone;
use super::chance::setting;
use crate::driver::*;

const MIB: usize = 1 << 20;
const STORY: &str = "### US-001: Cart\n**Acceptance Criteria:**\n- [ ] It is saved\n";

/// The size of a file that is not refused for its size.
fn size() -> usize {
    setting("RALPH_TEST_KIB", 48) as usize * 1024 - 1024
}

fn filled(start: &str, part: &str, end: &str) -> String {
    format!(
        "{start}{}{end}",
        part.repeat(size().saturating_sub(start.len()) / part.len())
    )
}

/// Runs `ralph` in `megabytes` of memory. It must end by itself, and not for want of memory or time.
#[track_caller]
fn capped(project: &Project, megabytes: usize, arguments: &[&str], input: &[u8]) -> Run {
    let script = format!(
        "ulimit -d {} && ulimit -t 60 && \"$0\" \"$@\"",
        megabytes * 1024
    );
    let run = run(
        alone(project, "sh")
            .args(["-c", &script, RALPH])
            .args(arguments),
        input,
    );
    assert!(
        run.code <= 1,
        "{arguments:?} ended with {}: {}",
        run.code,
        run.err
    );
    run
}

#[track_caller]
fn hook(project: &Project, megabytes: usize, event: &str, fields: Value) -> Reply {
    Reply::of(&capped(
        project,
        megabytes,
        &["hook", event],
        &project.session("a").input(fields),
    ))
}

#[track_caller]
fn start(project: &Project, megabytes: usize, text: &str) -> Reply {
    let fields = json!({"command_name": "ralph:ralph-loop", "command_args": text});
    hook(project, megabytes, "user-prompt-expansion", fields)
}

#[track_caller]
fn check(name: &str, text: &str) -> String {
    capped(
        Project::new().write(name, text),
        2048,
        &["prd", "check", name],
        b"",
    )
    .out
}

#[test]
fn a_prompt_of_a_mebibyte_arrives_whole_and_a_longer_one_is_refused() {
    for part in ["x", "'a ", "\" b"] {
        let (project, prompt) = (Project::new(), part.repeat(MIB)[..MIB - 1].to_owned() + "z");
        start(&project, 256, &prompt).prompts("long-prompt.md");
        assert!(project.read("Ralph/long-prompt.md") == prompt);
    }
    for text in [
        "x".repeat(MIB + 1),
        "--x --protect a ".repeat(size().max(3 * MIB) / 16),
    ] {
        start(&Project::new(), 256, &text).stops_with("larger than 1 MiB");
    }
}

#[test]
fn a_claim_is_found_at_the_end_of_any_message() {
    for part in ["a: b ", "<promise>", "<blocked>", "`a` "] {
        let project = Project::new();
        project.looping("work");
        let message = filled("", part, &format!("\n\n{CLAIM}"));
        hook(
            &project,
            256,
            "stop",
            json!({"last_assistant_message": message}),
        )
        .stops_with("completed");
    }
}

#[test]
fn a_state_is_never_saved_larger_than_it_may_be_read() {
    let stop = |state: String| {
        let project = Project::new();
        let reply = hook(
            project.write("Ralph/state.json", &state),
            512,
            "stop",
            json!({}),
        );
        (reply, project.read("Ralph/state.json") == state)
    };
    let holding = |value: String| format!(r#"{{"prompt": "work", "more": {value}}}"#);
    stop(holding(format!("\"{}\"", "x".repeat(size() - 8192))))
        .0
        .prompts("iteration 2");
    // Ralph indents what it saves.
    let nested = format!(
        "{}{}1{}",
        "[".repeat(100),
        "1,".repeat(170_000),
        "]".repeat(100)
    );
    for (value, cause) in [
        (nested, "would be larger than 32 MiB"),
        (
            format!("[{}1]", "1,".repeat(size().max(2 * MIB) / 2)),
            "more than 1,000,000 values",
        ),
    ] {
        let (reply, is_untouched) = stop(holding(value));
        reply.stops_with("state.json").tells(cause);
        assert!(is_untouched);
    }
}

#[test]
fn ten_thousand_stories_make_a_loop_and_one_more_is_refused() {
    let story = |id| json!({"id": id, "title": "t", "criteria": ["x".repeat((size() / 10_000).saturating_sub(45))]});
    let stories = |count| json!((0..count).map(story).collect::<Vec<_>>()).to_string();
    let project = Project::new();
    start(project.write(PRD, stories(10_000)), 1024, "").goes_on();
    hook(&project, 1024, "stop", json!({})).prompts("iteration 2");
    assert_has(
        &check("a.json", &stories(10_001)),
        "more than 10,000 stories",
    );
    assert_has(
        &check("a.md", &"### US-1: A\n".repeat(10_001)),
        "more than 10,000 stories",
    );
}

#[test]
fn a_conversion_is_never_saved_larger_than_it_may_be_read() {
    let mut text = String::new();
    // The id of each dependency is written out.
    for number in 1..=1800 {
        writeln!(
            text,
            "### US-{number:0190}: A\n**Depends on:** US-{:0190} to US-{:0190}",
            1, 100
        )
        .unwrap();
    }
    let project = Project::new();
    let run = capped(
        project.write("prd-a.md", text),
        1024,
        &["prd", "convert", "prd-a.md"],
        b"",
    );
    assert_has(&run.err, "would be larger than 32 MiB");
    assert!(!project.exists(PRD));
}

#[test]
fn no_shape_of_markdown_takes_more_than_its_size_warrants() {
    let lazy = |opener: &str| {
        format!(
            "{STORY}{}x\n{}",
            opener.repeat(size() / 8 / opener.len()),
            "y\n".repeat((size() / 4).min(900_000))
        )
    };
    for text in [lazy(">"), lazy("- ")] {
        assert_has(&check("a.md", &text), "1 story");
        start(
            Project::new().write("plan.md", text),
            2048,
            "--plan plan.md",
        )
        .prompts("It is saved");
    }
    // At full size, this has nearly as many lines and marks as may be read.
    assert_has(
        &check(
            "a.md",
            &filled(STORY, "- [a] [b] [c] and then some more words\n", ""),
        ),
        "1 story",
    );
    for part in [
        "x\n",
        "- x\n",
        "[",
        "*a ",
        "|x|y|\n",
        "|x|y|z|w|v|u|t|s|r|q|p|\n",
        "\n",
    ] {
        let said = check(
            "a.md",
            &filled(
                &format!("{STORY}\n{}|\n{}|\n", "|a".repeat(11), "|-".repeat(11)),
                part,
                "",
            ),
        );
        assert!(
            said.contains("1 story") || said.contains("to read"),
            "{part}: {said}"
        );
    }
    let ranges = (1..=100)
        .map(|number| format!("### US-{number}: A\n"))
        .collect::<Vec<_>>()
        .concat();
    assert_has(
        &check(
            "a.md",
            &filled(&(ranges + "**Depends on:** "), "US-1 to US-99, ", ""),
        ),
        "100 stories",
    );
    assert_has(
        &check("a.md", &"x\n".repeat(1_000_001)),
        "more than 1,000,000 lines",
    );
}

#[test]
fn no_shape_of_json_takes_more_than_its_size_warrants() {
    // At full size, each has nearly as many marks as may be read.
    let list = |part: &str, marks: usize| part.repeat((size() / part.len()).min(7_900_000 / marks));
    for (part, marks) in [("1,", 1), ("[1],", 3), (r#"{"a":1},"#, 6)] {
        let text = format!(
            r#"{{"stories": [{{"id": 1}}], "more": [{}]}}"#,
            list(part, marks)
        );
        assert_has(&check("a.json", &text), "1 story");
    }
    assert_has(&check("a.json", &list("[", 1)), "nesting depth");
    assert_has(
        &check("a.json", &"[".repeat(8_000_001)),
        "more than 8,000,000 marks",
    );
}

#[test]
fn a_transcript_and_a_checks_output_are_streamed() {
    let project = Project::new();
    let session = project
        .looping("work --verify '/usr/bin/head -c 200000000 /dev/zero; echo the end; false'");
    // One line of 200 MB, which takes no room on disk.
    std::fs::File::create(&session.transcript)
        .unwrap()
        .set_len(200_000_000)
        .unwrap();
    session.transcribe(&json!({}));
    session.transcribe_reply(CLAIM);
    hook(&project, 32, "stop", json!({})).prompts("the end");
}

#[test]
fn an_agents_output_is_streamed() {
    let agent = format!("/usr/bin/head -c 48000000 /dev/zero; echo; echo; echo '{CLAIM}'");
    let project = Project::new();
    assert_eq!(
        capped(
            &project,
            32,
            &["run", "work", "--agent-command", &agent],
            b""
        )
        .code,
        0
    );
    assert_eq!(project.standing(), "completed 1");
}

#[test]
fn hook_input_of_endless_small_values_is_refused_in_little_memory() {
    let input = format!(
        r#"{{"session_id": "a", "tool_input": [{}1]}}"#,
        "1,".repeat(3_000_000)
    );
    Reply::of(&capped(
        &Project::new(),
        64,
        &["hook", "stop"],
        input.as_bytes(),
    ))
    .stops_with("more than 1,000,000 values");
}
