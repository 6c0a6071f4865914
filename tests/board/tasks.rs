//! Making, changing, moving and deleting tasks.

use serde_json::{Value, json};

use crate::driver::*;

#[test]
fn a_task_is_made_changed_and_deleted_as_a_file() {
    let project = Project::new();
    let board = project.board();
    let made = board.post(
        "/tasks",
        &json!({"title": "Fix the café's login", "description": "It hangs.\r\n\r\nAlways."}),
    );
    assert_eq!(made.status, 201);
    let id = made.body["id"].as_str().unwrap();
    let (route, file) = (format!("/tasks/{id}"), format!("Ralph/board/{id}.md"));
    assert_eq!(
        board.get("/tasks"),
        json!([{
            "id": id, "title": "Fix the café's login", "description": "It hangs.\n\nAlways.", "status": "todo", "position": 0.0,
            "ralph_enabled": false, "plan_iterations": 10, "build_iterations": 20, "error": null, "loop": null,
        }])
    );
    let edit = json!({"status": "done", "ralph_enabled": true, "build_iterations": 5, "description": "Fixed."});
    assert_eq!(
        board.send("PATCH", &route, edit.to_string()).ok()["status"],
        "done"
    );
    assert_eq!(
        project.read(&file),
        "---\nversion: 1\nstatus: done\nposition: 0\nralph_enabled: true\nbuild_iterations: 5\n---\n# Fix the café's login\n\nFixed.\n"
    );
    board.send("DELETE", &route, "").says("Deleted");
    assert!(!project.exists(&file));
    assert_eq!(
        board
            .log()
            .lines()
            .filter(|line| line.starts_with("[Ralph] ") && line.contains(id))
            .count(),
        3
    );
}

#[test]
fn cards_keep_the_order_that_they_were_given() {
    let project = Project::new();
    let board = project.board();
    let [a, b, _] = ["a", "b", "c"].map(|title| board.task(title, false));
    assert_eq!(board.all("/tasks", "title"), ["c", "b", "a"]);
    board.send("PATCH", &a, r#"{"index": 1}"#).ok();
    assert_eq!(board.all("/tasks", "title"), ["c", "a", "b"]);
    board.send("PATCH", &b, r#"{"title": "B"}"#).ok();
    assert_eq!(project.board().all("/tasks", "title"), ["c", "a", "B"]);
}

#[test]
fn any_title_stays_text_in_the_file_its_name_and_the_log() {
    let project = Project::new();
    let board = project.board();
    for title in [
        "../../x",
        "$(touch x); `y`",
        "---",
        "# <img src=x>",
        "日本語",
        "status: done",
        "CON",
        "a  \"b\" \\",
    ] {
        let task = board
            .post(
                "/tasks",
                &json!({"title": title, "description": "---\nstatus: done\n---\n# no"}),
            )
            .ok();
        assert_eq!(
            (&task["title"], &task["status"]),
            (&json!(title), &json!("todo"))
        );
        assert_eq!(task["description"], "---\nstatus: done\n---\n# no");
        assert!(
            task["id"]
                .as_str()
                .unwrap()
                .bytes()
                .all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        );
    }
    board
        .send(
            "DELETE",
            &board.task("a\n[Ralph] forged\u{1b}[2J", false),
            "",
        )
        .ok();
    assert_eq!(files_under(&project.path("Ralph/board")).len(), 8);
    assert!(!board.log().contains("\n[Ralph] forged") && !board.log().contains('\u{1b}'));
}

#[test]
fn a_bad_body_is_refused_with_its_cause_and_changes_nothing() {
    let project = Project::new();
    let board = project.board();
    let task = board.task("One", false);
    let before = board.get("/tasks");
    for (body, cause) in [
        ("{", "EOF"),
        ("[]", "not a JSON object"),
        (r#"{"title": " \n"}"#, "needs a title"),
        (r#"{"title": 7}"#, "expected a string"),
        (
            r#"{"title": "x", "ralph_enable": true}"#,
            "unknown field `ralph_enable`",
        ),
        (
            r#"{"title": "x", "status": "later"}"#,
            "expected todo, in_progress or done",
        ),
        (r#"{"title": "x", "plan_iterations": -1}"#, "-1"),
        (
            &json!({"title": "x".repeat(501)}).to_string(),
            "longer than 500",
        ),
        (
            &format!(r#"{{"title": {}"#, "[".repeat(100_000)),
            "expected a string",
        ),
    ] {
        board.send("POST", "/tasks", body).is_refused(400, cause);
        board.send("PATCH", &task, body).is_refused(400, cause);
    }
    board.act("/tasks").is_refused(400, "needs a title");
    assert_eq!(board.get("/tasks"), before);
    assert_has(
        &board.log(),
        "[Ralph] POST /api/tasks failed: A task needs a title.",
    );
}

#[test]
fn a_body_may_have_one_mebibyte_and_no_more() {
    let project = Project::new();
    let board = project.board();
    let sized = |bytes: usize| {
        format!(
            r#"{{"title":"x","description":"{}"}}"#,
            "d".repeat(bytes - 30)
        )
    };
    for bytes in [(1 << 20) + 1, 20 << 20] {
        board
            .send("POST", "/tasks", sized(bytes))
            .is_refused(413, "1 MiB");
    }
    assert!(!project.exists("Ralph"));
    assert_eq!(
        board.send("POST", "/tasks", sized(1 << 20)).ok()["description"]
            .as_str()
            .unwrap()
            .len(),
        (1 << 20) - 30
    );
}

#[test]
fn an_unknown_id_route_or_method_is_named_and_changes_nothing() {
    let project = Project::new();
    project.write("notes.md", "# Not a task");
    let board = project.board();
    for id in ["nope", "..%2F..%2Fnotes", "%00"] {
        for method in ["GET", "PATCH", "DELETE"] {
            board
                .send(method, &format!("/tasks/{id}"), "")
                .is_refused(404, "no task");
        }
        for action in [
            "run",
            "ralph/start-plan",
            "ralph/start-build",
            "ralph/stop",
            "ralph/open-terminal",
        ] {
            board
                .act(&format!("/tasks/{id}/{action}"))
                .is_refused(404, "no task");
        }
        for action in ["pause", "resume", "cancel", "open-terminal"] {
            board
                .act(&format!("/loops/{id}/{action}"))
                .is_refused(404, "no loop");
        }
        for part in ["", "/output", "/changes"] {
            board
                .send("GET", &format!("/loops/{id}{part}"), "")
                .is_refused(404, "no loop");
        }
    }
    board.send("GET", "/tasks/%FF", "").is_refused(400, "UTF-8");
    board.act("/nothing").is_refused(404, "no such route");
    board.send("DELETE", "/tasks", "").is_refused(405, "method");
    assert_eq!(files_under(&project.root), [project.path("notes.md")]);
}

#[test]
fn each_kind_of_task_refuses_the_others_controls() {
    let project = Project::new();
    let board = project.board();
    let (ralph, ordinary) = (board.task("a", true), board.task("b", false));
    board
        .act(&format!("{ralph}/run"))
        .is_refused(400, "Use the Ralph controls");
    for action in ["start-plan", "start-build"] {
        board
            .act(&format!("{ordinary}/ralph/{action}"))
            .is_refused(400, "not enabled");
    }
    board
        .act(&format!("{ralph}/ralph/stop"))
        .is_refused(409, "not running");
    board
        .act(&format!("{ralph}/ralph/open-terminal"))
        .is_refused(409, "no workspace");
    board
        .post(
            "/tasks",
            &json!({"title": "c", "start_ralph_immediately": true}),
        )
        .says("not started");
    assert_eq!(board.all("/tasks", "status"), ["todo"; 3]);
    assert_eq!(board.get("/loops"), json!([]));
}

#[test]
fn two_boards_that_write_at_once_lose_nothing() {
    let project = Project::new();
    let boards = [project.board(), project.board()];
    std::thread::scope(|scope| {
        for board in boards.iter().cycle().take(20) {
            scope.spawn(|| board.task("Same title", false));
        }
    });
    let mut positions: Vec<Value> = boards[0].all("/tasks", "position");
    positions.dedup();
    assert_eq!(positions.len(), 20);
}

#[test]
fn an_edit_is_refused_where_the_file_no_longer_has_what_the_editor_saw() {
    let project = Project::new();
    let board = project.board();
    let file = "---\nerror: No git\n---\n# Title\n\nWritten on disk";
    project.write("Ralph/board/note.md", file);
    let edit = |body: serde_json::Value| board.send("PATCH", "/tasks/note", body.to_string());
    edit(json!({"description": "Mine", "was": {"description": "Old"}}))
        .is_refused(409, "description changed");
    edit(json!({"dismiss_error": true, "was": {"error": "Older"}}))
        .is_refused(409, "error changed");
    assert_eq!(project.read("Ralph/board/note.md"), file);
    let saved = edit(json!({"title": "Mine", "dismiss_error": true, "was": {"title": "Title", "error": "No git"}})).ok();
    assert_eq!(
        json!([saved["title"], saved["description"], saved["error"]]),
        json!(["Mine", "Written on disk", null])
    );
}
