//! The stream of changes.

use serde_json::json;

use crate::driver::*;
use crate::server::each;

#[test]
fn the_whole_board_comes_first_and_then_only_what_changed() {
    let project = Project::new();
    let board = project.board();
    let (kept, deleted) = (board.task("Kept", false), board.task("Deleted", false));
    let mut events = board.events();
    let (name, whole) = events.next();
    assert_eq!(
        (name.as_str(), &whole["project"]["name"]),
        ("board", &json!("my café"))
    );
    assert_eq!(whole["tasks"], board.get("/tasks"));
    board.send("PATCH", &kept, r#"{"title": "Renamed"}"#).ok();
    assert_eq!(
        events.next(),
        (
            "change".into(),
            json!({"tasks": [board.get(&kept)], "removed": []})
        )
    );
    board.send("DELETE", &deleted, "").ok();
    assert_eq!(
        events.next().1,
        json!({"tasks": [], "removed": [deleted.strip_prefix("/tasks/")]})
    );
}

#[test]
fn what_other_programs_do_shows_even_in_folders_that_come_and_go() {
    let project = Project::new();
    let board = project.board();
    let mut events = board.events();
    events.next();
    for title in ["First", "Second"] {
        project.write("Ralph/board/note.md", "# New");
        events.until(|news| each(&news["tasks"], "title") == ["New"]);
        project.write("Ralph/board/note.md", format!("# {title}"));
        events.until(|news| each(&news["tasks"], "title") == [title]);
        std::fs::remove_dir_all(project.path("Ralph")).unwrap();
        events.until(|news| news["removed"] == json!(["note"]));
    }
    project.write("Pending_Approval/mail/a.md", "Send it?");
    events.until(|news| news["approvals"][0]["text"] == "Send it?");
}

#[test]
fn a_loops_turns_its_output_and_its_sessions_death_all_show() {
    let project = Project::new();
    let (board, host) = (project.board(), Host::new());
    let mut events = board.events();
    let session = host.session(&project, "a").looping("work");
    session.stops("more").goes_on();
    let before = events.until(|news| news["loops"][0]["current_iteration"] == 2);
    session.transcribe_reply("Still at it.");
    events.until(|news| news["loops"][0]["revision"] != before["loops"][0]["revision"]);
    drop(host);
    assert_eq!(
        events.until(|news| news["loops"][0]["status"] == "paused")["loops"][0]["reason"],
        "Its session died."
    );
}
