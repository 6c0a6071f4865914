//! `--review`, with the real Claude Code as the builder and as the reviewer.

use serde_json::{Value, json};

use crate::host::*;
use crate::runner::exits;
use crate::terminal::Terminal;

const MARK: &str =
    "sed -i.bak 's/\"passes\":false/\"passes\":true/' Ralph/prd.json && rm Ralph/prd.json.bak";

fn answer(is_met: bool) -> Blocks {
    let finding = json!({"number": 1, "blocking": true, "text": "add returns a constant", "file": "add.sh", "line": 1, "mended": is_met});
    let criterion = json!({"number": 1, "met": is_met, "evidence": "add.sh:1"});
    tool(
        "StructuredOutput",
        json!({"criteria": [criterion], "findings": [finding], "question": null}),
    )
}

pub fn tools(request: &Value) -> Vec<&str> {
    let tools = request["tools"].as_array().unwrap().iter();
    let mut names: Vec<&str> = tools.map(|it| it["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

/// One story whose check a stub passes, and a user whose own rules allow everything.
fn project() -> Project {
    let project = Project::new();
    let story = json!({"id": "US-1", "title": "Add", "acceptanceCriteria": ["It adds any two numbers"], "passes": false, "verify": "sh add.sh 1 2 | grep -qx 3"});
    project
        .write(
            "Ralph/prd.json",
            json!({"userStories": [story]}).to_string(),
        )
        .commit_all();
    let rules = json!({"permissions": {"allow": ["Bash", "Write", "Edit", "NotebookEdit"]}});
    std::fs::create_dir_all(project.home.join(".claude")).unwrap();
    std::fs::write(
        project.home.join(".claude/settings.json"),
        rules.to_string(),
    )
    .unwrap();
    project
}

fn stub_and_then_mend() -> [Blocks; 4] {
    [
        bash(&format!("echo 'echo 3' > add.sh && {MARK}")),
        say("Believe me, it works."),
        bash(&format!("echo 'echo $(($1 + $2))' > add.sh && {MARK}")),
        say("Mended."),
    ]
}

#[test]
fn a_stub_is_refused_mended_and_accepted_in_a_session_and_in_a_run() {
    for is_run in [false, true] {
        let project = project();
        let reviewer = [
            bash("touch by-reviewer"),
            tool("Read", json!({"file_path": project.path("add.sh")})),
            answer(false),
            answer(true),
        ];
        let model = Model::with_reviewer(stub_and_then_mend(), move |n| reviewer[n].clone());
        let shown = if is_run {
            let flags = ["run", "--review-model", "claude-haiku-4-5", "--commit"];
            exits(&mut project.runner(&model, &flags), 0)
        } else {
            project.run(
                &model,
                "/ralph:ralph-loop --review-model claude-haiku-4-5 --commit",
            )
        };
        for part in [
            "each review costs model calls",
            "US-1 was sent back. The reviewer refused the work: add.sh:1: add returns a constant",
            "The reviewer accepted it.",
        ] {
            assert_has(&shown, part);
        }
        assert!(!shown.contains("cannot log in"), "{shown}");
        assert_eq!(project.standing(), "completed 2");
        assert_has(&model.heard(5), "- add.sh:1: add returns a constant");
        assert_has(
            &project.git(&["log", "--format=%b"]),
            "Review: accepted in round 2.",
        );

        let reviews = model.reviews();
        assert_eq!(reviews.len(), 4);
        for request in &reviews {
            assert_eq!(tools(request), ["Glob", "Grep", "Read", "StructuredOutput"]);
            assert_has(request["model"].as_str().unwrap(), "haiku");
            let heard = request["messages"].to_string();
            assert!(!heard.contains("Believe me") && !heard.contains("Ralph loop, iteration"));
        }
        assert_has(&reviews[2]["messages"].to_string(), "1\\techo 3");
        assert!(!project.exists("by-reviewer"));
        assert_eq!(project.state()["ralph"]["tokens"], 8 * 1100);
    }
}

#[test]
fn a_reviewer_that_always_refuses_ends_in_a_parked_story() {
    let project = project();
    let attempt = |n: u32| {
        [
            bash(&format!("echo 'echo 3 # {n}' > add.sh && {MARK}")),
            say("Done."),
        ]
    };
    let model = Model::with_reviewer([1, 2, 3].map(attempt).concat(), |_| answer(false));
    let shown = exits(
        &mut project.runner(&model, &["run", "--review", "--commit"]),
        3,
    );
    assert_has(&shown, "It is set aside after 3 refusals.");
    assert_eq!(
        (model.reviews().len(), project.standing().as_str()),
        (3, "paused 3")
    );
    assert!(!project.exists("add.sh"));
}

#[test]
fn a_reviewer_that_only_talks_gives_no_verdict() {
    let project = project();
    let in_words = r#"{"criteria": [{"number": 1, "met": true}], "findings": []}"#;
    let model = Model::with_reviewer([say(CLAIM)], move |_| say(in_words));
    let shown = project.run(&model, "/ralph:ralph-loop work --review");
    assert_has(&shown, "was asked twice, and gave no verdict");
    assert_eq!(project.standing(), "paused 1");
}

#[test]
fn the_reviewers_usage_limit_is_waited_out_on_the_last_iteration() {
    for is_run in [false, true] {
        let project = project();
        let model = Model::with_reviewer([say(CLAIM)], |n| match n {
            0 => no_extra_usage("out_of_credits", Some(2)),
            _ => answer(true),
        });
        if is_run {
            let flags = ["run", "work", "--review", "--max-iterations", "1"];
            assert_has(
                &exits(&mut project.runner(&model, &flags), 0),
                "The review must wait.",
            );
        } else {
            project.run(&model, "/ralph:ralph-loop work --review --max-iterations 1");
        }
        assert_eq!(
            (model.calls(), project.standing().as_str()),
            (3, "completed 1")
        );
    }
}

#[test]
fn the_reviewer_can_open_a_large_diff_from_a_worktree() {
    let project = project();
    let builder = [bash("seq 1 60000 > numbers"), say(CLAIM)];
    let home = project.home.clone();
    let model = Model::with_reviewer(builder, move |n| {
        if n > 0 {
            return answer(true);
        }
        let attachment = files_under(&home)
            .into_iter()
            .find(|it| it.ends_with("1.diff"));
        tool(
            "Read",
            json!({"file_path": attachment.unwrap(), "offset": 59_000, "limit": 5}),
        )
    });
    exits(
        &mut project.runner(&model, &["run", "work", "--review", "--worktree"]),
        0,
    );
    assert_has(&model.reviews()[1]["messages"].to_string(), "+58999");
}

#[test]
fn the_start_says_that_the_reviewer_cannot_use_a_token_that_is_kept_from_hooks() {
    let project = project();
    let model = Model::with_reviewer([say(CLAIM)], |_| answer(true));
    let mut session = project.headless(&model, "/ralph:ralph-loop work --review");
    session
        .env_remove("ANTHROPIC_API_KEY")
        .env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    let shown = Running::new(session.args(PLUGIN)).finish();
    assert_has(&shown, "the reviewer cannot log in");
    assert_has(&shown, "The reviewer gave no verdict.");
    assert_eq!(
        (model.reviews().len(), project.standing().as_str()),
        (0, "paused 1")
    );
}

#[test]
fn escape_ends_the_reviewer_and_pauses_the_loop() {
    let (project, gate) = (project(), Gate::default());
    let held = gate.clone();
    let model = Model::with_reviewer([say(CLAIM)], move |_| {
        held.wait();
        answer(true)
    });
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work --review");
    eventually("the reviewer is at work", || !model.reviews().is_empty());
    let mark = format!(
        "RALPH_REVIEW={}",
        project.state()["loop_id"].as_str().unwrap()
    );
    let has_reviewer = || {
        let processes = succeed(std::process::Command::new("ps").arg("axeww"));
        processes.contains(&mark)
    };
    assert!(has_reviewer());
    terminal.press("Escape");
    project.reaches("paused 1");
    eventually("the reviewer is gone", || !has_reviewer());
    gate.open();
}
