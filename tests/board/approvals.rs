//! Deciding requests.

use serde_json::json;

use crate::driver::*;

#[test]
fn a_decision_moves_the_file_and_wakes_the_loop() {
    for (verb, folder, heard) in [
        ("approve", "Approved", "approved"),
        ("reject", "Rejected", "rejected"),
    ] {
        let project = Project::vault(&["task.md"]);
        let (board, host) = (project.board(), Host::new());
        let session = host.attended(&project, "a").looping("do task.md");
        project.write(
            "Pending_Approval/pay #1.md",
            "\u{feff}Pay €5\r\nfor task.md",
        );
        let waiter = session.rests("Asked.", "waiting");
        let request = &board.get("/approvals")[0];
        assert_eq!(
            (&request["text"], &request["loop_id"]),
            (&json!("Pay €5\nfor task.md"), &project.state()["loop_id"])
        );
        let route = format!("/approvals/pay%20%231.md/{verb}");
        board
            .post(&route, &json!({"revision": request["revision"]}))
            .says("goes on");
        assert!(project.exists(&format!("{folder}/pay #1.md")));
        waiter.wakes(heard);
        board.act(&route).is_refused(404, "no request");
    }
}

#[test]
fn a_request_that_changed_since_it_was_read_is_not_approved() {
    let project = Project::vault(&[]);
    project.write("Pending_Approval/pay.md", "Pay 100");
    let board = project.board();
    let read = json!({"revision": board.get("/approvals")[0]["revision"]});
    project.write("Pending_Approval/pay.md", "Pay 900");
    board
        .post("/approvals/pay.md/approve", &read)
        .is_refused(409, "has changed");
    assert!(project.exists("Pending_Approval/pay.md"));
}

#[test]
fn only_the_exact_name_is_decided() {
    let project = Project::vault(&["task.md"]);
    project
        .write("Pending_Approval/pay.md", "")
        .write("Pending_Approval/old/pay.md", "");
    let board = project.board();
    for name in ["pay", "p", "PAY.md", "..%2FNeeds_Action%2Ftask.md"] {
        board
            .act(&format!("/approvals/{name}/approve"))
            .is_refused(404, "no request");
    }
    board.act("/approvals/old%2Fpay.md/approve").ok();
    assert_eq!(board.all("/approvals", "name"), ["pay.md"]);
}

#[test]
fn a_request_that_has_expired_or_is_no_text_says_so() {
    let project = Project::vault(&[]);
    let board = project.board();
    project.write("Pending_Approval/a", "expires: 2020-01-01");
    assert_eq!(board.all("/approvals", "expired"), [true]);
    project.write("Pending_Approval/a", b"%PDF\0\0\x01");
    assert!(board.get("/approvals")[0]["text"].is_null());
    assert_has(
        board.get("/approvals")[0]["problem"].as_str().unwrap(),
        "not text",
    );
}

#[test]
fn a_held_call_is_listed_as_its_text_and_the_boards_approval_unlocks_it() {
    let project = Project::new();
    let session = project.looping("work --needs-approval mcp__mail");
    let input = json!({"body": "<img src=x>\n```\n---"});
    session.uses("mcp__mail__send", &input);
    let board = project.board();
    let request = &board.get("/approvals")[0];
    assert_has(
        request["text"].as_str().unwrap(),
        &format!("````json\n{input:#}\n````"),
    );
    assert_eq!(request["loop_id"], project.state()["loop_id"]);
    let name = request["name"].as_str().unwrap();
    board
        .act(&format!("/approvals/{name}/approve"))
        .says("Ralph/Approved/");
    let reply = session.uses("mcp__mail__send", &input);
    assert_eq!(reply.0["hookSpecificOutput"]["permissionDecision"], "allow");
}
