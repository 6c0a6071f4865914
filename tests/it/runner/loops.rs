use serde_json::json;

use super::*;

#[test]
fn each_iteration_gets_the_task_the_last_outcome_and_the_memory() {
    let project = Project::new();
    project.write(
        "Ralph/progress.txt",
        "## Codebase Patterns\n- Money is in cents\n\n---\n",
    );
    project.agent(&format!(
        "echo $n > work; echo 'Learning: use make'; echo did step $n; [ $n -lt 2 ] || {CLAIMS}"
    ));
    let shown = project.runs(&["run", "Don't $(touch x); ship it"], 0);
    for part in [
        "iteration 2 of 10",
        "No promise yet.",
        "Don't $(touch x); ship it",
        "Money is in cents",
        "did step 1",
        "use make",
    ] {
        assert_has(&project.prompt(2), part);
    }
    assert_has(
        &shown,
        "== iteration 1 of 10\n  | Learning: use make\n  | did step 1\nRalph: on to iteration 2 of 10.",
    );
    assert!(!project.exists("x") && !shown.contains('\x1b'));
    assert_eq!(project.logged("Ralph/Logs"), [1, 2]);
    let id = project.state()["loop_id"].as_str().unwrap().to_owned();
    assert_has(
        &project.read(&format!("Ralph/runs/{id}/iteration-002.log")),
        "did step 2",
    );
}

#[test]
fn a_limit_gives_exactly_that_many_turns_and_can_be_raised() {
    let project = Project::new();
    assert_has(
        &project
            .agent("echo $n > work")
            .runs(&["run", "work", "--max-iterations=3"], 1),
        "--max-iterations 6 goes on",
    );
    assert_has(
        &project.runs(&["run", "--resume"], 2),
        "has used 3 iterations",
    );
    project.runs(&["run", "--resume", "--max-iterations", "4"], 1);
    assert_eq!(
        (project.calls(), project.logged("Ralph/Logs")),
        (4, vec![1, 2, 3, 4])
    );
}

#[test]
fn the_same_line_with_resume_starts_a_loop_or_goes_on_with_it() {
    let project = Project::new();
    project.agent(&format!(
        "[ $n -lt 3 ] && echo '<blocked>help</blocked>' || {CLAIMS}"
    ));
    let line = |task| ["run", task, "--agent-command", "agent", "--resume"];
    project.runs(&line("work"), 3);
    project.runs(&line("other work"), 3);
    project.runs(&line("work"), 0);
    assert_has(&project.prompt(3), "iteration 2 of 10");
    assert_has(
        &project.runs(&["run", "--resume", "some", "work"], 2),
        "put a prompt before --resume",
    );
}

#[test]
fn a_claim_is_held_to_the_checks() {
    let project = Project::new();
    project.write("spec", "old").agent(&format!(
        "case $n in 2) touch done; echo x > spec;; 3) printf old > spec;; esac; {CLAIMS}"
    ));
    project.runs(
        &[
            "run",
            "work",
            "--verify",
            "test -e done || { echo not there; false; }",
            "--protect",
            "spec",
        ],
        0,
    );
    assert_has(&project.prompt(2), "not there");
    assert_has(&project.prompt(3), "spec is protected");
    assert_eq!(project.calls(), 3);
}

fn three_stories() -> Project {
    let project = Project::new();
    project.stories(&json!([
        {"id": "A", "title": "First", "passes": false, "verify": "test -e A"},
        {"id": "B", "title": "Second", "passes": false, "dependsOn": ["A"]},
        {"id": "C", "title": "Third", "passes": false},
    ]));
    project.agent(DOES_ITS_STORY);
    project
}

pub const DOES_ITS_STORY: &str = r#"export ID=$(sed -n 's/^Work on this story, and no other: \(.\):.*/\1/p' "$OUT/prompt-$n"); touch $ID
perl -0pi -e 's/("id": "$ENV{ID}".*?"passes": )false/$1true/s' Ralph/prd.json"#;

#[test]
fn a_prd_is_worked_a_story_at_a_time() {
    let project = three_stories();
    project.commit_all();
    assert_has(
        &project.runs(&["run", "--commit"], 0),
        "== iteration 2 of 10 · 1 of 3 stories · B: Second",
    );
    assert_eq!(
        project.git(&["log", "--format=%s"]),
        project.with_id("chore: record the progress of loop ID\nfeat: C - Third\nfeat: B - Second\nfeat: A - First\nfirst\n")
    );
}

#[test]
fn one_story_can_be_run_alone_once_its_turn_has_come() {
    let project = three_stories();
    assert_has(&project.runs(&["run", "--story", "B"], 2), "B depends on A");
    assert_has(
        &project.runs(&["run", "--story", "Z"], 2),
        "there is no story Z. The PRD has A, B and C.",
    );
    project.runs(&["run", "--story", "c"], 0);
    assert_eq!(
        (project.calls(), project.exists("C"), project.exists("A")),
        (1, true, false)
    );
    assert_has(
        &project.runs(&["run", "--story", "C"], 0),
        "C passes already",
    );
}

#[test]
fn with_nothing_to_do_no_agent_starts_and_cron_sees_success() {
    let project = Project::vault(&[]);
    assert_has(
        &project
            .agent("true")
            .runs(&["run", "Process Needs_Action"], 0),
        "there is nothing to do",
    );
    assert_eq!(
        (
            project.calls(),
            project.ralph(&["start", "Process Needs_Action"]).code
        ),
        (0, 1)
    );
}

#[test]
fn a_blocked_or_stalled_agent_needs_a_person() {
    let project = Project::new();
    let shown = project
        .agent("echo '<blocked>no password</blocked>'")
        .runs(&["run", "work"], 3);
    assert_has(
        &shown,
        &project.with_id("The agent is blocked: no password. ralph run --resume ID goes on."),
    );
    assert_has(
        &project.ralph(&["resume"]).err,
        "has no runner. In a terminal, ralph run --resume",
    );
    assert_has(
        &project
            .agent("true")
            .runs(&["run", "--resume", "--stall-limit", "2"], 3),
        "Stalled",
    );
}

#[test]
fn a_prompt_of_100_kb_arrives_whole_even_if_nobody_reads_it() {
    let (project, text) = (Project::new(), "a line of the task\n".repeat(6000));
    project
        .write("task.md", &text)
        .agent(CLAIMS)
        .runs(&["run", "--prompt-file", "task.md"], 0);
    assert!(project.prompt(1).contains(&text));
    project.remove("../bin/agent");
    project.runs(
        &["run", "--prompt-file", "task.md", "--agent-command", CLAIMS],
        0,
    );
}

#[test]
fn arguments_after_the_dashes_reach_the_agent_as_they_are() {
    let project = Project::new();
    project
        .agent(CLAIMS)
        .runs(&["run", "work", "--", "--effort", "a b; $(touch x)"], 0);
    assert_eq!(project.noted("arguments"), "--effort\na b; $(touch x)\n");
}

#[test]
fn json_is_one_event_a_line_and_the_same_as_the_record() {
    let project = Project::new();
    let output = project.agent(CLAIMS).runs(&["run", "work", "--json"], 0);
    let all = events(&output);
    let kinds: Vec<&Value> = all.iter().map(|event| &event["event"]).collect();
    assert_eq!(kinds, ["started", "iteration", "text", "verdict", "ended"]);
    assert_eq!(
        (&all[4]["status"], &all[4]["exit_code"]),
        (&json!("completed"), &json!(0))
    );
    assert_eq!(
        std::fs::read_to_string(project.loops()[0]["run"]["events"].as_str().unwrap()).unwrap(),
        output
    );
}

#[test]
fn a_missing_agent_is_reported_before_anything_starts() {
    let project = Project::vault(&["a.md"]);
    assert_has(
        &project.runs(&["run", "work"], 2),
        "npm install -g @anthropic-ai/claude-code",
    );
    assert_has(
        &project.runs(&["watch", "--agent", "opencode"], 2),
        "npm install -g opencode-ai",
    );
    assert_has(
        &project.runs(&["plan", "--agent-command", "codex exec -"], 2),
        "npm install -g @openai/codex",
    );
    assert_has(
        &project.runs(&["run", "work", "--agent", "gemini"], 2),
        "npm install -g @google/gemini-cli",
    );
    assert_has(
        &project.runs(&["run", "work", "--agent", "nobody"], 2),
        "--agent-command runs any other",
    );
    assert!(!project.exists("Ralph"));
}

#[test]
fn a_budget_or_a_permission_that_could_not_be_kept_is_refused() {
    let project = Project::new();
    for flag in [
        "--max-cost=1",
        "--max-tokens=5k",
        "--yolo",
        "--allow=Bash",
        "--model=x",
    ] {
        assert_has(
            &project.agent("true").runs(&["run", "work", flag], 2),
            "--agent-command",
        );
    }
    assert_has(
        &project.runs(&["run", "work", "--max-cost", "-1"], 2),
        "expected US dollars",
    );
}

#[test]
fn loops_pass_between_the_runner_and_claude_code() {
    let project = Project::new();
    let session = project.looping("work");
    session.stops("one").goes_on();
    session.ends();
    project
        .agent("echo '<blocked>help</blocked>'")
        .runs(&["run", "--resume", "--agent-command", "agent"], 3);
    assert_has(&project.prompt(1), "iteration 2 of 10");
    project.session("other").stops("hello").is_silent();
    let session = project.session("b");
    session
        .types("ralph-resume", "")
        .prompts("iteration 3 of 10");
    session.stops(CLAIM).stops_with("completed");
}

#[test]
fn an_orchestrators_state_can_be_run() {
    let project = Project::vault(&["EMAIL_urgent_client.md"]);
    project
        .write("Ralph/state.json", ORCHESTRATED)
        .agent("mv Needs_Action/* Done/");
    project.runs(&["run", "--resume", "--agent-command", "agent"], 0);
    assert_eq!(project.standing(), "completed 3");
}

#[test]
fn turns_that_fail_count_against_the_run_only_while_they_make_no_progress() {
    let project = Project::new();
    project.stories(
        &["A", "B", "C", "D"]
            .map(|id| json!({"id": id, "title": id, "passes": false}))
            .into(),
    );
    project
        .agent(&format!(
            "{DOES_ITS_STORY}; echo 'no telemetry' >&2; exit 1"
        ))
        .runs(&["run"], 0);
    let project = Project::new();
    project
        .agent("[ $n != 2 ] || touch work; exit 1")
        .runs(&["run", "work"], 4);
    assert_eq!(project.calls(), 5);
}

#[test]
fn a_verify_timeout_in_the_settings_is_held_to_the_flags_range() {
    for (written, used, stored) in [
        ("'30d'", "24 h", json!(86_400)),
        ("0", "the default", json!(null)),
    ] {
        let project = Project::new();
        project.write("Ralph/config.toml", format!("verify_timeout = {written}"));
        let shown = project
            .agent("echo '<blocked>help</blocked>'")
            .runs(&["run", "work", "--verify", "false"], 3);
        assert_has(
            &shown,
            &format!("is out of range (expected from 1s to 24h), so checks get {used}."),
        );
        let files = files_under(&project.home)
            .into_iter()
            .filter_map(|path| std::fs::read(path).ok());
        let mut documents = files.filter_map(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let contract = documents
            .find(|document| document["verify"] == json!(["false"]))
            .unwrap();
        assert_eq!(contract["verify_timeout"], stored);
    }
}
