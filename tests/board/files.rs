//! Task files as people write and save them.

use serde_json::json;

use crate::driver::*;

const TASK: &str = "---\nstatus: in_progress\nralph_enabled: true\n---\n# Café\n\nOne\ntwo\n";

#[test]
fn every_usual_way_to_save_a_file_reads_like_the_clean_one() {
    let project = Project::new();
    let windows = format!("\u{feff}{}", TASK.replace('\n', "\r\n"));
    let saved: [Vec<u8>; 5] = [
        TASK.into(),
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        TASK.chars().map(|c| u8::try_from(c).unwrap()).collect(),
    ];
    let board = project.board();
    for (number, bytes) in saved.iter().enumerate() {
        project.write(&format!("Ralph/board/{number}.md"), bytes);
        let task = board
            .send(
                "PATCH",
                &format!("/tasks/{number}"),
                r#"{"plan_iterations": 3}"#,
            )
            .ok();
        let read =
            ["title", "description", "status", "ralph_enabled"].map(|field| task[field].clone());
        assert_eq!(
            json!(read),
            json!(["Café", "One\ntwo", "in_progress", true])
        );
        assert_eq!(
            project.read(&format!("Ralph/board/{number}.md")),
            project.read("Ralph/board/0.md")
        );
    }
}

#[test]
fn a_bare_note_is_a_task_and_an_editors_leftovers_are_not() {
    let project = Project::new();
    for name in [
        "Call the bank 100%.md",
        ".#a.md",
        "a.md~",
        "a.md.swp",
        "README.md",
        "~$a.md",
    ] {
        project.write(&format!("Ralph/board/{name}"), "Before noon.");
    }
    let board = project.board();
    assert_eq!(board.all("/tasks", "title"), ["Call the bank 100%"]);
    let moved = board
        .send(
            "PATCH",
            "/tasks/Call%20the%20bank%20100%25",
            r#"{"status": "done"}"#,
        )
        .ok();
    assert_eq!(
        (&moved["title"], &moved["description"]),
        (&json!("Call the bank 100%"), &json!("Before noon."))
    );
}

#[test]
fn a_card_can_go_between_files_that_have_no_position() {
    let project = Project::new();
    for name in ["a", "b", "c", "d"] {
        project.write(&format!("Ralph/board/{name}.md"), "");
    }
    let board = project.board();
    board.send("PATCH", "/tasks/d", r#"{"index": 1}"#).ok();
    assert_eq!(board.all("/tasks", "id"), ["a", "d", "b", "c"]);
}

#[test]
fn a_file_that_cannot_be_read_is_reported_and_left_alone() {
    let project = Project::new();
    let broken = [
        ("newer", "---\nversion: 2\n---\n", "newer Ralph"),
        ("typo", "---\nstatus: dome\n---\n", "line 2: status"),
    ];
    project.write("Ralph/board/good.md", TASK);
    let board = project.board();
    for (id, text, cause) in broken {
        project.write(&format!("Ralph/board/{id}.md"), text);
        for method in ["GET", "PATCH", "DELETE"] {
            board
                .send(method, &format!("/tasks/{id}"), "")
                .is_refused(409, cause);
        }
        assert_eq!(project.read(&format!("Ralph/board/{id}.md")), text);
        assert_has(&board.events().next().1["problems"].to_string(), cause);
    }
    assert_eq!(board.all("/tasks", "id"), ["good"]);
}

#[test]
fn the_setting_is_the_users_and_keeps_what_it_does_not_know() {
    let project = Project::new();
    let board = project.board();
    let file = project.home.join("board.json");
    std::fs::write(&file, "\u{feff}{\"later\": 1}\r\n").unwrap();
    assert_eq!(board.get("/settings"), json!({"open_terminal": true}));
    board
        .send("PUT", "/settings", r#"{"open_terminal": false}"#)
        .ok();
    let saved: serde_json::Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    assert_eq!(
        saved,
        json!({"version": 1, "open_terminal": false, "later": 1})
    );
    std::fs::write(&file, r#"{"version": 2}"#).unwrap();
    board
        .send("PUT", "/settings", r#"{"open_terminal": true}"#)
        .is_refused(409, "newer Ralph");
}
