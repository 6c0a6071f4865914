use serde_json::json;

use super::*;
use crate::server::{Server, each};

#[test]
fn the_board_starts_a_task_in_its_worktree_and_shows_its_changes() {
    let stage = Stage::new(Project::new());
    stage.write("src/old", "").commit_all();
    std::fs::write(stage.home.join("board.json"), r#"{"open_terminal": false}"#).unwrap();
    let board = Server::start(
        stage.call(&[]),
        &["--agent-command", "act listen await go write src/new claim"],
    );
    let created = board
        .post(
            "/tasks",
            &json!({"title": "Add a cart", "ralph_enabled": true}),
        )
        .ok();
    let task = format!("/tasks/{}", created["id"].as_str().unwrap());
    board
        .act(&format!("{task}/ralph/start-build"))
        .says("Started build mode");
    stage.write("../go", "");
    eventually("the run ends", || {
        board.get(&task)["loop"]["run"]["alive"] == false
    });
    assert_eq!(board.get(&task)["loop"]["status"], "completed");
    assert_has(&stage.note("heard"), "Add a cart");
    assert_eq!(
        each(
            &board.get(&format!("{}/changes", board.the_loop()))["files"],
            "path"
        ),
        ["src/new"]
    );
}
