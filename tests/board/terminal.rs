//! Opening a Linux desktop's terminal. tests/browser has tmux.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::driver::*;
use crate::server::Server;

/// A board whose `$TERMINAL` is this script, in a Ralph folder with an awkward name.
fn board(project: &Project, script: Option<&str>) -> (Server, String) {
    project.commit_all();
    let mut ralph = project.command(RALPH);
    if let Some(script) = script {
        let path = project.outside("term");
        std::fs::write(&path, format!("#!/bin/sh\n{script}")).unwrap();
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        ralph.env("TERMINAL", path);
    }
    let board = Server::start(
        ralph,
        &[
            "--ralph-dir",
            "it's $(touch x);",
            "--agent-command",
            "echo Hello there",
        ],
    );
    let task = board.task("`touch y`", false);
    (board, task)
}

#[test]
fn starting_shows_the_run_in_the_users_terminal_unless_that_is_turned_off() {
    let project = Project::new();
    let (board, task) = board(
        &project,
        Some("[ \"$1\" = -e ] && shift && \"$@\" >> ../screen"),
    );
    let screen = || std::fs::read_to_string(project.outside("screen")).unwrap_or_default();
    board
        .send("PUT", "/settings", r#"{"open_terminal": false}"#)
        .ok();
    assert!(board.act(&format!("{task}/run")).ok()["terminal"].is_null());
    board.reaches(&task, "limit_reached");
    assert_eq!(screen(), "");
    board
        .act(&format!("{task}/ralph/open-terminal"))
        .says("showing in term");
    board
        .send("PUT", "/settings", r#"{"open_terminal": true}"#)
        .ok();
    assert_eq!(board.act(&format!("{task}/run")).ok()["terminal"], "term");
    eventually("both runs have shown", || {
        screen().matches("Press Enter to close.").count() == 2
    });
    assert_has(&screen(), "Hello there");
    assert!(!project.exists("x") && !project.exists("y"));
}

#[test]
fn with_no_terminal_the_run_starts_and_its_command_can_be_pasted() {
    for (script, why) in [
        (None, "There is no terminal"),
        (Some("echo no display >&2; exit 1"), "(term: no display)"),
    ] {
        let project = Project::new();
        let (board, task) = board(&project, script);
        let command = board.act(&format!("{task}/run")).says("Started")["command"].take();
        board.reaches(&task, "limit_reached");
        let opened = board.act(&format!("{task}/ralph/open-terminal"));
        opened.is_refused(200, why);
        assert_eq!(
            (&opened.body["command"], &opened.body["terminal"]),
            (&command, &json!(null))
        );
        let pasted = run(
            project
                .command("sh")
                .current_dir(&project.home)
                .args(["-c", command.as_str().unwrap()]),
            b"",
        );
        assert_has(&pasted.out, "Hello there");
        assert!(!project.home.join("x").exists());
    }
}
