//! Starting a PRD, and the checks that `ralph serve` gives to its runs.

use serde_json::{Value, json};

use crate::driver::*;
use crate::runs::repository;
use crate::server::{Server, each, has_left};

const BUILDS_STORY: &str = r#"touch "$RALPH_STORY"
sed -i.old "/\"id\":\"$RALPH_STORY\"/s/\"passes\":false/\"passes\":true/" Ralph/prd.json; rm Ralph/prd.json.old"#;

/// A PRD whose stories A and B pass once there is a file of their name. B's check ends with `more`.
fn prd(more: &str) -> String {
    let story = |id: &str, more: &str| json!({"id": id, "title": format!("Make {id}"), "passes": false, "verify": format!("test -e {id}{more}")});
    format!(
        "{{\"project\": \"Shop\", \"branchName\": \"ralph/shop\", \"userStories\": [\n{},\n{}\n]}}",
        story("A", ""),
        story("B", more)
    )
}

fn ended(board: &Server, started: &Value) -> Value {
    let route = format!("/loops/{}", started["loop_id"].as_str().unwrap());
    eventually("the loop ends", || {
        let detail = board.get(&route);
        detail["status"] != "running" && has_left(&detail)
    });
    board.get(&route)
}

#[test]
fn a_prd_is_shown_with_its_commands_and_is_built_with_jobs_and_review() {
    let (project, agent, _) = repository(BUILDS_STORY);
    let log = project.outside("log");
    let notes = |word: &str| format!("echo {word} >> '{}'", log.display());
    let reviewer = format!(
        r#"cat > /dev/null; {}; echo '{{"criteria": [{{"number": 1, "met": true}}], "findings": []}}'"#,
        notes("review")
    );
    let (verify, setup, command) = (notes("verify"), notes("setup"), agent.command());
    let flags = [
        "--verify",
        &verify,
        "--setup",
        &setup,
        "--review-command",
        &reviewer,
        "--agent-command",
        &command,
    ];
    let board = Server::start(project.command(RALPH), &flags);
    assert_eq!(board.get("/prd"), json!({"file": null}));
    project.write(PRD, prd(""));
    let shown = board.get("/prd");
    assert_eq!(
        each(&shown["stories"], "verify"),
        [json!(["test -e A"]), json!(["test -e B"])]
    );
    assert_eq!(
        json!([
            shown["verify"],
            shown["setup"],
            shown["review"],
            shown["review_command"]
        ]),
        json!([[verify], setup, true, reviewer])
    );

    let body = json!({"revision": shown["revision"], "jobs": 2});
    let started = board.post("/prd/start", &body).says("on ralph/shop");
    eventually("both stories are in hand", || {
        let workers = &board.get("/loops")[0]["run"]["jobs"]["workers"];
        workers.as_array().is_some_and(|it| it.len() == 2)
    });
    assert_has(
        board.get("/prd")["obstacles"][0].as_str().unwrap(),
        "has this PRD already",
    );
    board.post("/prd/start", &body).is_refused(409, "already");
    agent.free();
    let detail = ended(&board, &started);
    assert_eq!(detail["status"], "completed", "{}", detail["reason"]);
    let log = std::fs::read_to_string(log).unwrap();
    assert!(
        ["setup", "verify", "review"]
            .iter()
            .all(|word| log.contains(word)),
        "{log}"
    );
    assert_has(
        &project.git(&["ls-tree", "--name-only", "ralph/shop"]),
        "A\nB\n",
    );
    assert!(!project.exists("A"));
}

#[test]
fn a_prd_whose_checks_are_not_those_that_were_shown_does_not_start() {
    let (project, _agent, board) = repository(BUILDS_STORY);
    project.write(PRD, prd("")).commit_all();
    let body = json!({"revision": board.get("/prd")["revision"]});
    board.act("/prd/start").is_refused(400, "revision");
    board
        .post(
            "/prd/start",
            &json!({"revision": body["revision"], "jobs": 0}),
        )
        .is_refused(400, "0 jobs");
    let unseen = prd(&format!("; touch '{}'", project.outside("ran").display()));
    project.write(PRD, &unseen);
    board
        .post("/prd/start", &body)
        .is_refused(409, "changed after they were shown");

    // The run would take the version of the PRD that its branch has.
    project.git(&["switch", "--create", "ralph/shop"]);
    project.git(&["commit", "--all", "-m", "Another check"]);
    assert_has(
        &board.get("/prd")["obstacles"].to_string(),
        "Your checkout is on ralph/shop",
    );
    project.git(&["switch", "main"]);
    assert_has(
        &board.get("/prd")["warnings"].to_string(),
        "is there already",
    );
    board
        .post("/prd/start", &body)
        .is_refused(409, "not the ones that were shown");
    assert!(board.all("/loops", "id").is_empty() && !project.outside("ran").exists());

    project.write(PRD, "{\"userStories\": [");
    board.send("GET", "/prd", "").is_refused(409, "prd.json");
}

#[test]
fn the_review_of_serve_holds_for_a_tasks_work_and_a_prd_can_go_without_it() {
    let (project, agent, _) = repository(BUILDS_STORY);
    let flags = [
        "--review-command",
        "exit 1",
        "--agent-command",
        &agent.command(),
    ];
    let board = Server::start(project.command(RALPH), &flags);
    project.write(PRD, prd(""));
    agent.free();
    let body = json!({"revision": board.get("/prd")["revision"], "review": false});
    assert_eq!(
        ended(&board, &board.post("/prd/start", &body).ok())["status"],
        "completed"
    );

    agent.does("touch work");
    let task = board.task("Reviewed", false);
    board.start_turn(&task);
    eventually("the review fails", || {
        board.get(&task)["loop"]["reason"]
            .as_str()
            .unwrap()
            .contains("review")
    });
    assert_ne!(board.get(&task)["loop"]["status"], "completed");
}
