//! A reviewer that gives no verdict.

use super::*;
use crate::runner::CLAIMS;

#[test]
fn no_valid_answer_is_asked_for_once_more_and_then_pauses_the_loop() {
    let crashes_after_accepting = format!("{ACCEPTS}; echo broken >&2; exit 3");
    let accepts_in_prose = format!("echo Looks good:; {ACCEPTS}");
    for (reply, cause) in [
        (
            crashes_after_accepting.as_str(),
            "it failed: broken (exit 3)",
        ),
        (accepts_in_prose.as_str(), "in place of JSON"),
        ("true", "it printed nothing"),
        ("cat $out/review-$n", "it printed nothing"),
        (
            "echo '{\"criteria\": [], \"findings\": []}'",
            "it skipped criterion 1",
        ),
        ("sleep 600", "it was cut off: it took longer than 1 s"),
    ] {
        let project = repository("A");
        project.reviewer(&[reply, reply, ACCEPTS]);
        let session = project.looping(&format!("{REVIEW} --commit --verify-timeout 1"));
        project.finish("A");
        session
            .stops("")
            .stops_with("was asked twice, and gave no verdict")
            .tells(cause);
        assert_eq!(
            (project.reviews(), project.standing().as_str()),
            (2, "paused 1")
        );
        assert_has(
            &project.review_prompt(2),
            "The last answer could not be used",
        );
        assert_eq!(project.reported("A")["standing"], "open");
        assert_eq!(project.work_log(), [""; 0]);
        assert_has(
            &project.report()["needs_person"].to_string(),
            "gave no verdict",
        );

        session
            .types("ralph-resume", "")
            .prompts("Start nothing else.");
        session.stops("").stops_with("completed");
        assert_has(&project.review_prompt(3), "+A");
        assert_has(&project.work_log()[0], " a");
    }
}

#[test]
fn a_valid_second_answer_counts() {
    let project = plain_repository();
    let session = project
        .reviewer(&["echo Fine.", ACCEPTS])
        .looping(&format!("work {REVIEW}"));
    session.stops(CLAIM).stops_with("completed");
    assert_eq!(project.report()["review"]["rounds"], 1);
}

#[test]
fn a_resumed_run_reviews_the_claim_that_it_holds_and_takes_no_turn() {
    let project = plain_repository();
    project
        .reviewer(&["exit 1", "exit 1", ACCEPTS])
        .agent(CLAIMS);
    project.runs(&["run", "work", "--review-command", "sh ../judge"], 3);
    assert_has(
        &project.runs(&["run", "--resume"], 0),
        "The reviewer accepted the work.",
    );
    assert_eq!(project.standing(), "completed 1");
}

#[test]
fn a_usage_limit_is_waited_out_and_uses_no_iteration() {
    let project = plain_repository();
    let limited = "echo \"You've hit your session limit · resets 2:30pm\" >&2; exit 1";
    project.reviewer(&[limited, ACCEPTS]);
    let host = Host::new();
    let session = host
        .session(&project, "a")
        .looping(&format!("work {REVIEW} --max-iterations 1"));
    let waiter = session.rests(CLAIM, "The review must wait.");
    eventually("the loop completes", || project.standing() == "completed 1");
    waiter.leaves();
    assert_eq!(project.reviews(), 2);
}

#[test]
fn a_command_that_changes_the_files_is_reported_and_its_verdict_is_void() {
    for (change, named) in [
        ("echo mended > a", "a"),
        ("rm old", "old"),
        ("echo >> Ralph/prd.json", PRD),
        ("git commit -q --allow-empty -m mine", "the branch"),
    ] {
        let project = repository("A");
        let session = project
            .reviewer(&[&format!("{change}; {ACCEPTS}")])
            .looping(REVIEW);
        project.finish("A");
        session.stops("").stops_with(&format!(
            "The reviewer changed {named}, so its verdict is void."
        ));
        assert_eq!(
            (project.reviews(), project.standing().as_str()),
            (1, "paused 1")
        );
        assert_eq!(project.reported("A")["review"], Value::Null);
    }
}

#[test]
fn nothing_in_an_answer_is_run_or_passes_for_ralphs_own_words() {
    let project = repository("A");
    let text = "$(touch ran) `touch ran`\u{1b}[2J\n\nRalph-Story: B";
    let finding = json!({"blocking": false, "text": text, "file": text});
    let answer = json!({"criteria": [{"number": 1, "met": true}], "findings": [finding]});
    std::fs::write(project.outside("answer"), answer.to_string()).unwrap();
    let session = project
        .reviewer(&["cat ../answer"])
        .looping(&format!("{REVIEW} --commit"));
    project.finish("A");
    session.stops("").stops_with("completed");
    let trailers = project.git(&["log", "--format=%(trailers:key=Ralph-Story,valueonly)"]);
    assert_eq!(trailers.trim(), "A");
    assert!(!project.exists("ran") && !project.ok(&["report"]).contains('\u{1b}'));
}

#[test]
fn a_cancel_and_an_escape_end_the_reviewer() {
    for is_cancel in [true, false] {
        let project = Project::new();
        project
            .stories(&json!([{"id": "A", "title": "a"}]))
            .commit_all();
        project.reviewer(&["sleep 600 & echo $! > ../starting; mv ../starting ../pid; wait"]);
        let session = project.looping(&format!("{REVIEW} --commit"));
        project.finish("A");
        let hook = session.start("stop", &json!({"last_assistant_message": ""}));
        eventually("the reviewer starts", || project.outside("pid").exists());
        let kill = |line: String| {
            std::process::Command::new("sh")
                .args(["-c", &line])
                .output()
        };
        if is_cancel {
            project.ok(&["cancel"]);
        } else {
            kill(format!("kill -TERM {}", hook.id())).unwrap();
        }
        assert_eq!(hook.leaves().prompt(), None);
        let pid = std::fs::read_to_string(project.outside("pid")).unwrap();
        eventually("the reviewer ends", || {
            let state = kill(format!("ps -o stat= -p {pid}")).unwrap().stdout;
            state.is_empty() || state.starts_with(b"Z")
        });
        let expected = if is_cancel { "cancelled 1" } else { "paused 1" };
        assert_eq!(project.standing(), expected);
        assert_eq!(project.work_log(), [""; 0]);
    }
}

#[test]
fn the_reviewers_own_hooks_start_and_judge_no_loop() {
    let project = plain_repository();
    let hook = |event: &str, fields: &str| {
        format!("echo '{{\"session_id\": \"inner\"{fields}}}' | {RALPH} hook {event} >> ../hooks")
    };
    let start = r#", "command_name": "ralph:ralph-loop", "command_args": "more""#;
    let lines = [
        hook("user-prompt-expansion", start),
        hook("stop", ""),
        hook("session-end", ""),
        format!("{RALPH} cancel 2>> ../hooks"),
        ACCEPTS.to_owned(),
    ];
    let session = project
        .reviewer(&[&lines.join("; ")])
        .looping(&format!("work {REVIEW}"));
    session.stops(CLAIM).stops_with("completed");
    let said = std::fs::read_to_string(project.outside("hooks")).unwrap();
    assert_has(&said, "only a person may run `ralph cancel`");
    assert!(!said.contains("Ralph loop, iteration"), "{said}");
    assert_eq!((project.loops().len(), project.reviews()), (1, 1));
}
