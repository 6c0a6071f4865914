//! Runs, each in its task's worktree.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agent::{Agent, BUILDS, PLANS};
use crate::driver::*;
use crate::server::{Server, each, has_left};

pub fn repository(work: &str) -> (Project, Agent, Server) {
    let project = Project::new();
    project.write("README.md", "A shop").commit_all();
    let agent = Agent::new(&project, work);
    let board = project.board_with(&agent.command());
    (project, agent, board)
}

impl Server {
    /// Waits until the task's loop has that status and, if that is an ending, until its process is gone.
    #[track_caller]
    pub fn reaches(&self, task: &str, status: &str) -> Value {
        eventually(status, || {
            let latest = &self.get(task)["loop"];
            latest["status"] == status
                && (latest["ended_at"].is_null() || status == "cancelled" || has_left(latest))
        });
        self.get(task)["loop"].take()
    }
}

pub fn worktree(latest: &Value) -> PathBuf {
    latest["run"]["worktree"]["path"].as_str().unwrap().into()
}

#[test]
fn a_task_is_planned_and_then_built_on_its_own_branch() {
    let (project, agent, board) = repository(PLANS);
    let body = json!({"title": "--help $(touch x)", "description": "Keep `it` simple.", "ralph_enabled": true});
    let id = board.post("/tasks", &body).ok()["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let task = format!("/tasks/{id}");
    agent.free();
    board
        .act(&format!("{task}/ralph/start-plan"))
        .says(&format!("plan mode on ralph/{id}"));
    assert_eq!(board.get(&task)["status"], "in_progress");
    assert_has(&agent.prompt(1), "--help $(touch x)\n\nKeep `it` simple.");
    let planned = board.reaches(&task, "completed");
    assert_eq!(
        (&planned["playbook"], &planned["max_iterations"]),
        (&json!("plan"), &json!(10))
    );
    assert_eq!(
        each(&board.get(&board.the_loop())["work"]["boxes"], "text"),
        ["one", "two"]
    );

    agent.does(BUILDS);
    board.act(&format!("{task}/ralph/start-build")).ok();
    let built = board.reaches(&task, "completed");
    assert_eq!(
        (&built["playbook"], &built["max_iterations"]),
        (&json!("build"), &json!(20))
    );
    assert!(
        worktree(&built).join("built.txt").exists()
            && !project.exists("built.txt")
            && !project.exists("x")
    );
    let route = board.the_loop();
    assert_eq!(
        each(&board.get(&format!("{route}/changes"))["files"], "path"),
        ["built.txt"]
    );
    assert!(
        each(&board.get(&format!("{route}/output"))["events"], "text")
            .contains(&json!("Turn 3 <b>begins</b>"))
    );

    project.looping("other work");
    let archived = board.get(&task)["loop"].take();
    assert_eq!(
        (&archived["id"], &archived["archived"]),
        (&built["id"], &json!(true))
    );
    assert_eq!(
        each(&board.get(&route)["work"]["boxes"], "done"),
        [true, true]
    );
    assert_eq!(board.get(&format!("{route}/changes"))["total"], 1);
    board
        .send("DELETE", &task, "")
        .says(&format!("ralph/{id} stays"));
    assert!(worktree(&built).join("built.txt").exists());
}

#[test]
fn run_is_one_turn_and_tasks_run_side_by_side() {
    let (_project, agent, board) = repository("echo x > done.txt");
    let tasks = ["First", "Second"].map(|title| board.task(title, false));
    for (turn, task) in (1..).zip(&tasks) {
        board.act(&format!("{task}/run")).says("one turn");
        agent.prompt(turn);
    }
    agent.free();
    let [first, second] = tasks.map(|task| worktree(&board.reaches(&task, "limit_reached")));
    assert!(first != second && first.join("done.txt").exists() && second.join("done.txt").exists());
    assert!(!agent.has_begun(3));
}

#[test]
fn a_limit_that_is_given_applies_and_is_remembered() {
    let (_project, agent, board) = repository("echo $turn > IMPLEMENTATION_PLAN.md");
    let task = board.task("Endless", true);
    agent.free();
    board
        .post(
            &format!("{task}/ralph/start-plan"),
            &json!({"max_iterations": -2}),
        )
        .is_refused(400, "-2");
    board
        .post(
            &format!("{task}/ralph/start-plan"),
            &json!({"max_iterations": 2}),
        )
        .ok();
    assert_eq!(
        board.reaches(&task, "limit_reached")["current_iteration"],
        2
    );
    assert_eq!(
        (
            board.get(&task)["plan_iterations"].take(),
            board.get(&task)["build_iterations"].take()
        ),
        (json!(2), json!(20))
    );
    let resume = format!("{}/resume", board.the_loop());
    board.act(&resume).is_refused(409, "has used 2");
    board.post(&resume, &json!({"max_iterations": 3})).ok();
    agent.prompt(3);
    assert_eq!(
        board.reaches(&task, "limit_reached")["current_iteration"],
        3
    );
}

#[test]
fn stop_ends_the_run_after_its_iteration_and_does_not_stop_the_next() {
    let (_project, agent, board) = repository("echo $turn > IMPLEMENTATION_PLAN.md");
    let task = board.task("Endless", true);
    board.act(&format!("{task}/ralph/start-plan")).ok();
    agent.prompt(1);
    board
        .send("DELETE", &task, "")
        .is_refused(409, "Stop or cancel it first");
    board.act(&format!("{task}/ralph/stop")).ok();
    let stopping = board.get(&task)["loop"].take();
    assert!(stopping["stopping"] == true && worktree(&stopping).join(".ralph/STOP").exists());
    agent.allow(1);
    assert!(
        worktree(&board.reaches(&task, "cancelled"))
            .join("IMPLEMENTATION_PLAN.md")
            .exists()
    );
    assert_eq!(board.get(&task)["status"], "in_progress");
    board.act(&format!("{task}/ralph/start-plan")).ok();
    agent.allow(2);
    agent.prompt(3);
}

#[test]
fn of_many_starts_at_once_one_runs() {
    let (project, agent, board) = repository(PLANS);
    let (other, task) = (
        project.board_with(&agent.command()),
        board.task("Once", true),
    );
    let start = |board: &Server| board.act(&format!("{task}/ralph/start-plan")).status;
    let mut statuses = std::thread::scope(|scope| {
        [&board, &board, &board, &other]
            .map(|board| scope.spawn(|| start(board)))
            .map(|it| it.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409]);
    board.send("PATCH", &task, r#"{"status": "done"}"#).ok();
    board
        .post(
            &format!("{task}/ralph/start-build"),
            &json!({"max_iterations": 3}),
        )
        .is_refused(409, "already");
    assert_eq!(
        (
            board.get(&task)["status"].take(),
            board.get(&task)["build_iterations"].take()
        ),
        (json!("done"), json!(20))
    );
    assert_eq!(project.loops().len(), 1);
}

#[test]
fn without_git_or_a_commit_nothing_starts_and_a_new_task_keeps_the_reason() {
    let project = Project::new();
    let board = project.board();
    let task = board.task("Later", true);
    let contents = || {
        files_under(&project.root)
            .into_iter()
            .map(|it| std::fs::read(it).unwrap())
            .collect::<Vec<_>>()
    };
    for cause in ["git", "commit"] {
        let before = contents();
        board
            .act(&format!("{task}/ralph/start-plan"))
            .is_refused(409, cause);
        assert_eq!(contents(), before);
        let made = board.post(
            "/tasks",
            &json!({"title": "Now", "ralph_enabled": true, "start_ralph_immediately": true}),
        );
        assert_eq!((made.status, &made.body["status"]), (201, &json!("todo")));
        assert_has(board.get("/tasks")[0]["error"].as_str().unwrap(), cause);
        project.git(&["init"]);
    }
    project.commit_all();
    let retried = format!("/tasks/{}", board.get("/tasks")[0]["id"].as_str().unwrap());
    board.act(&format!("{retried}/ralph/start-plan")).ok();
    assert!(board.get(&retried)["error"].is_null());
}

#[test]
fn a_run_outlives_the_server_and_the_next_one_steers_it() {
    let (project, agent, mut first) = repository("echo $turn > IMPLEMENTATION_PLAN.md");
    let made = first
        .post(
            "/tasks",
            &json!({"title": "Now", "ralph_enabled": true, "start_ralph_immediately": true}),
        )
        .ok();
    assert_eq!(
        (&made["status"], &made["loop"]["playbook"]),
        (&json!("in_progress"), &json!("plan"))
    );
    first.kill();
    agent.allow(1);
    agent.prompt(2);
    let board = project.board();
    let (task, route) = (
        format!("/tasks/{}", made["id"].as_str().unwrap()),
        board.the_loop(),
    );
    board.act(&format!("{route}/pause")).ok();
    board
        .post(
            &format!("{route}/context"),
            &json!({"text": "Mind the gap"}),
        )
        .ok();
    agent.allow(2);
    eventually("the turn ends", || {
        each(&board.get(&route)["history"], "iteration") == [1, 2]
    });
    assert!(board.reaches(&task, "paused")["run"]["alive"] == true && !agent.has_begun(3));
    board.act(&format!("{route}/resume")).ok();
    assert_has(&agent.prompt(3), "Mind the gap");
    board.act(&format!("{route}/cancel")).ok();
    board.reaches(&task, "cancelled");
}

#[test]
fn a_run_whose_process_is_gone_is_resumed_with_a_new_one_or_stopped_at_once() {
    let (_project, agent, board) = repository("echo '<blocked>Which database?</blocked>'");
    let task = board.task("Unclear", true);
    let rests = |turn| {
        agent.prompt(turn);
        eventually("it leaves", || {
            board.get(&task)["loop"]["run"]["alive"] == false
        });
        assert_has(
            board.reaches(&task, "paused")["reason"].as_str().unwrap(),
            "Which database?",
        );
    };
    agent.free();
    board.act(&format!("{task}/ralph/start-plan")).ok();
    rests(1);
    board
        .act(&format!("{}/resume", board.the_loop()))
        .says("resumed");
    rests(2);
    board.act(&format!("{task}/ralph/stop")).says("cancelled");
    assert!(
        !worktree(&board.reaches(&task, "cancelled"))
            .join(".ralph/STOP")
            .exists()
    );
}

#[test]
fn a_file_with_any_name_gets_a_branch() {
    let (project, agent, board) = repository("true");
    project.write("Ralph/board/Fix ..it; $(now).md", "Please.");
    board
        .act("/tasks/Fix%20..it%3B%20%24(now)/run")
        .says("on ralph/fix-it-now-");
    assert_has(&agent.prompt(1), "Fix ..it; $(now)\n\nPlease.");
}

#[test]
fn a_tasks_worktree_gets_the_included_files_and_the_trusted_setup() {
    let (project, agent, board) = repository(&format!("cp installed seen; {PLANS}"));
    project
        .write(".gitignore", ".env\ninstalled\n")
        .write(".worktreeinclude", ".env")
        .write(".env", "KEY=1")
        .write("Ralph/config.toml", "setup = \"cp .env installed\"")
        .commit_all();
    assert_eq!(run(project.command(RALPH).arg("trust"), b"yes\n").code, 0);
    let task = board.task("Add a cart", true);
    agent.free();
    board.act(&format!("{task}/ralph/start-plan")).ok();
    let seen = worktree(&board.reaches(&task, "completed")).join("seen");
    assert_eq!(std::fs::read_to_string(seen).unwrap(), "KEY=1");
}
