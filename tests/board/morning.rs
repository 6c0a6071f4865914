//! What a night's runs leave, and the actions that get them going again.

use serde_json::{Value, json};

use crate::agent::Agent;
use crate::common::eventually;
use crate::driver::*;
use crate::server::{Server, each, has_left};

#[track_caller]
fn reaches(board: &Server, route: &str, situation: &str) -> Value {
    eventually(situation, || board.get(route)["situation"] == situation);
    board.get(route)
}

/// Ends a process that the test has started, with no chance to tidy up.
fn kill(project: &Project, pid: &Value) {
    assert!(
        project
            .command("sh")
            .args(["-c", &format!("kill -9 {pid}")])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_run_at_its_time_limit_resumes_with_more_time() {
    let project = Project::new();
    let board = project.board();
    let agent =
        "sleep 1; echo more >> a.txt; [ -e enough ] && echo '<promise>COMPLETE</promise>'; true";
    project.ralph(&["run", "work", "--max-time", "1", "--agent-command", agent]);
    let route = board.the_loop();
    let stopped = reaches(&board, &route, "limit_reached");
    assert_eq!(
        stopped["resume"],
        json!({"max_iterations": null, "max_time": 60, "max_tokens": null, "max_cost": null})
    );
    let resume = |body: Value| board.post(&format!("{route}/resume"), &body);
    resume(json!({})).is_refused(409, "has used its budget");
    resume(json!({"max_time": "soon"})).is_refused(400, "expected a time");
    resume(json!({"max_time": 60, "max_cost": 5})).is_refused(409, "neither tokens nor cost");
    project.write("enough", "");
    let body = json!({"max_time": "2m", "state_revision": stopped["state_revision"]});
    resume(body).says("resumed");
    assert_eq!(reaches(&board, &route, "completed")["max_time"], 120);
}

#[test]
fn a_sessions_budget_of_tokens_is_raised_and_a_stale_page_changes_nothing() {
    let project = Project::new();
    let (board, session) = (
        project.board(),
        project.looping("work --max-tokens 10 --max-iterations 1"),
    );
    let route = board.the_loop();
    let running = json!({"state_revision": board.get(&route)["state_revision"]});
    session.stops("more").stops_with("limit");
    let resume = |body: Value| board.post(&format!("{route}/resume"), &body);
    let seen = board.get(&route)["state_revision"].take();
    resume(json!({"max_cost": 2})).is_refused(400, "no budget of cost");
    resume(json!({"max_iterations": 5, "max_tokens": "2k", "state_revision": seen})).ok();
    resume(json!({"max_iterations": 2, "state_revision": seen}))
        .is_refused(409, "changed since you saw it");
    for action in ["pause", "cancel"] {
        board
            .post(&format!("{route}/{action}"), &running)
            .is_refused(409, "changed since you saw it");
    }
    let state = project.state();
    assert_eq!(
        json!([
            state["status"],
            state["max_iterations"],
            state["max_tokens"]
        ]),
        json!(["running", 5, 2000])
    );
}

#[test]
fn a_killed_run_and_a_question_do_not_look_alike() {
    let project = Project::new();
    let (board, agent) = (
        project.board(),
        Agent::new(&project, "echo '<blocked>Which port?</blocked>'"),
    );
    project.ok(&[
        "run",
        "work",
        "--detach",
        "--agent-command",
        &agent.command(),
    ]);
    let route = board.the_loop();
    agent.prompt(1);
    assert_eq!(reaches(&board, &route, "working")["needs_person"], false);
    kill(&project, &project.state()["ralph"]["process"]["pid"]);
    assert_eq!(reaches(&board, &route, "interrupted")["needs_person"], true);
    board.act(&format!("{route}/resume")).ok();
    agent.prompt(2);
    agent.allow(2);
    assert_has(
        reaches(&board, &route, "blocked")["reason"]
            .as_str()
            .unwrap(),
        "Which port?",
    );
}

const STORIES: &str = r#"story=$RALPH_STORY
if [ "$story" = US-2 ] && ! grep -q 'Use 8080' "$here/prompt$turn"; then
    echo half > half.txt; echo '<blocked>Which <port>?</blocked>'; exit
fi
echo "$turn" > "$story.txt"
[ "$story" = US-1 ] && printf 'it.skip("adds", () => {});\n' > a.test.js
sed "/$story/s/false/true/" Ralph/prd.json > new && mv new Ralph/prd.json"#;

fn night(project: &Project, flags: &[&str]) -> Agent {
    let story = |id: &str| json!({"id": id, "title": "Build it", "verify": [format!("test -e {id}.txt")], "passes": false});
    project.write("a.test.js", "it(\"adds\", () => { expect(1).toBe(1); });\n");
    project
        .write(
            PRD,
            format!(
                "{{\"userStories\": [\n{},\n{}\n]}}\n",
                story("US-1"),
                story("US-2")
            ),
        )
        .commit_all();
    let agent = Agent::new(project, STORIES);
    agent.free();
    project.ralph(&[&["run", "--agent-command", &agent.command()], flags].concat());
    agent
}

#[test]
fn the_report_has_each_storys_evidence_and_diff_and_a_question_is_answered() {
    let project = Project::new();
    let (_agent, board) = (night(&project, &["--commit"]), project.board());
    let route = board.the_loop();
    let parked = reaches(&board, &route, "blocked")["parked"][0].take();
    assert_eq!(
        [&parked["key"], &parked["question"]],
        ["US-2", "Which <port>?"]
    );
    let report = || board.get(&format!("{route}/report"));
    let stories = report()["stories"].take();
    assert_eq!(each(&stories, "evidence"), [json!("proven"), Value::Null]);
    assert_has(&stories[0]["shortcut_lines"].to_string(), "test skipped");
    let files = |key: &str| {
        each(
            &board.get(&format!("{route}/changes?story={key}"))["files"],
            "path",
        )
    };
    assert_eq!(files("US-1"), ["US-1.txt", "a.test.js"]);
    assert_eq!(files("US-2"), ["half.txt"]);

    let steer = |action: &str, body: &Value| board.post(&format!("{route}/story/{action}"), body);
    let answer = json!({"story": "US-2", "note": "Use 8080", "revision": parked["revision"], "resume": true});
    steer("redo", &answer).says("resumed");
    reaches(&board, &route, "completed");
    eventually("the runner has left", || has_left(&board.get(&route)));
    steer("redo", &answer).is_refused(409, "changed since you saw it");
    steer("skip", &json!({"story": "US"})).is_refused(404, "no story");
    steer("skip", &json!({"story": "US-1"})).is_refused(409, "has passed");
    assert_eq!(report()["tally"], "2 of 2 stories pass: 2 proven.");
    assert_eq!(board.get(&route)["shortcuts"], 1);

    steer("drop", &json!({"story": "US-1"})).ok();
    assert!(!project.exists("US-1.txt") && project.exists("US-2.txt"));
    assert_eq!(
        each(&report()["stories"], "standing"),
        ["skipped", "passed"]
    );
    assert_eq!(files("US-1"), ["US-1.txt", "a.test.js"]);
    assert_eq!(board.get(&route)["shortcuts"], 0, "its skip went with it");
}

#[test]
fn a_parallel_run_is_read_from_its_checkpoints_once_its_worktrees_are_gone() {
    let project = Project::new();
    let (_agent, board) = (night(&project, &["--jobs", "2"]), project.board());
    let route = board.the_loop();
    board
        .post(
            &format!("{route}/story/redo"),
            &json!({"story": "US-2", "note": "Use 8080", "resume": true}),
        )
        .ok();
    let root = reaches(&board, &route, "completed")["run"]["worktree"]["root"].take();
    eventually("the runner has left", || has_left(&board.get(&route)));
    project.git(&["worktree", "remove", "--force", root.as_str().unwrap()]);
    let files = board.get(&format!("{route}/changes"))["files"].take();
    assert_eq!(each(&files, "path"), ["US-1.txt", "US-2.txt", "a.test.js"]);
    assert_eq!(each(&files, "change"), ["added", "added", "modified"]);
    assert_eq!(
        each(
            &board.get(&format!("{route}/changes?story=US-2"))["files"],
            "path"
        ),
        ["US-2.txt"]
    );
}

#[test]
fn a_watchers_loop_goes_back_to_its_watcher_and_says_when_that_is_gone() {
    let project = Project::vault(&["a.md"]);
    let (board, agent) = (
        project.board(),
        Agent::new(&project, "echo more >> notes.txt"),
    );
    let mut watch = project.command(RALPH);
    watch.args([
        "watch",
        "--max-iterations",
        "1",
        "--agent-command",
        &agent.command(),
    ]);
    let watcher = Started::new(&mut watch, b"");
    agent.prompt(1);
    let route = board.the_loop();
    agent.allow(1);
    reaches(&board, &route, "limit_reached");
    project.write("Needs_Action/b.md", "Another task");
    assert_has(&agent.prompt(2), "b.md");

    board
        .post(&format!("{route}/resume"), &json!({"max_iterations": 3}))
        .ok();
    let queued = reaches(&board, &route, "waiting");
    assert!(queued["run"]["alive"] == false && !agent.has_begun(3));
    agent.allow(2);
    assert_has(&agent.prompt(3), "a.md");
    assert_eq!(reaches(&board, &route, "working")["run"]["watched"], true);

    kill(&project, &json!(watcher.id()));
    drop(watcher);
    let adrift = reaches(&board, &route, "undriven");
    assert_has(adrift["hint"].as_str().unwrap(), "ralph watch");
    agent.does("mv Needs_Action/a.md Done/");
    agent.free();
    board.act(&format!("{route}/resume")).ok();
    reaches(&board, &route, "completed");
}

#[test]
fn an_approved_loop_no_longer_needs_approval() {
    let project = Project::vault(&["a.md"]);
    let board = project.board();
    project.ralph(&[
        "watch",
        "--once",
        "--agent-command",
        "echo 'Pay for a.md' > Pending_Approval/pay.md",
    ]);
    let route = board.the_loop();
    reaches(&board, &route, "needs_approval");
    board
        .post("/approvals/pay.md/approve", &json!({"note": " "}))
        .ok();
    assert_eq!(board.get(&route)["situation"], "undriven");
}
