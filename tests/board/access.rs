//! Who may use the board.

use crate::driver::*;

const TASK: &[u8] = br#"{"title": "x"}"#;

#[test]
fn the_address_is_on_loopback_with_a_new_token_that_is_stored_nowhere() {
    let project = Project::new();
    let (board, other) = (project.board(), project.board());
    assert!(board.url.starts_with("http://127.0.0.1:"));
    assert!(board.token.len() == 32 && board.token != other.token);
    assert!(files_under(&project.root).is_empty());
    board.raw("GET", &format!("/?token={}", board.token), &[], b"");
    board.task("One", true);
    for path in files_under(project.root.parent().unwrap()) {
        assert!(
            !std::fs::read_to_string(path)
                .unwrap()
                .contains(&board.token)
        );
    }
    assert!(!board.log().contains(&board.token));
}

#[test]
fn every_route_of_the_api_needs_the_token_in_its_header() {
    let project = Project::new();
    let board = project.board();
    let wrong = [
        "Bearer",
        "Bearer 0",
        &board.token,
        &format!("Basic {}", board.token),
        &board.bearer()[..38],
    ];
    for value in wrong {
        board
            .send_with("POST", "/tasks", &[("authorization", value)], TASK)
            .is_refused(401, "token");
    }
    for path in [
        "/tasks",
        "/loops",
        "/approvals",
        "/events",
        "/settings",
        "/other",
        &format!("/tasks?token={}", board.token),
    ] {
        board
            .send_with("GET", path, &[], b"")
            .is_refused(401, "token");
    }
    assert!(!project.exists("Ralph"));
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let project = Project::new();
    let board = project.board();
    let post = |name, value| {
        board.send_with(
            "POST",
            "/tasks",
            &[("authorization", &board.bearer()), (name, value)],
            TASK,
        )
    };
    for host in [
        "board.example",
        "127.0.0.1.example:80",
        "localhost.example",
        "localhost:80@board.example",
    ] {
        post("host", host).is_refused(403, "Host");
        assert_eq!(board.raw("GET", "/", &[("host", host)], b"").status(), 403);
    }
    let secure = board.origin.replace("http", "https");
    for origin in [
        "http://board.example",
        "null",
        "http://127.0.0.1:1",
        &secure,
    ] {
        post("origin", origin).is_refused(403, "Origin");
    }
    assert!(!project.exists("Ralph"));
    post("origin", &board.origin).ok();
    post("host", "localhost:9000").ok();
}

#[test]
fn the_page_may_load_only_its_own_files_and_every_one_is_served() {
    let project = Project::new();
    let board = project.board();
    let mut page = board.raw("GET", "/", &[], b"");
    let policy = page.headers()["content-security-policy"]
        .to_str()
        .unwrap()
        .to_owned();
    assert!(
        policy.starts_with("default-src 'none';") && !policy.contains("unsafe"),
        "{policy}"
    );
    assert_has(&policy, "frame-ancestors 'none'");
    let html = page.body_mut().read_to_string().unwrap();
    assert!(!html.contains("://"));
    for (path, kind) in [
        ("/main.js", "text/javascript"),
        ("/style.css", "text/css"),
        ("/icon.svg", "image/svg"),
    ] {
        assert_has(&html, &format!("=\"{}\"", &path[1..]));
        assert_has(
            board.raw("GET", path, &[], b"").headers()["content-type"]
                .to_str()
                .unwrap(),
            kind,
        );
    }
}

#[test]
fn a_port_that_is_taken_is_named() {
    let project = Project::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let run = project.ralph(&["serve", "--port", &port, "--agent-command", "true"]);
    assert_eq!((run.code, run.out.as_str()), (1, ""));
    assert_has(&run.err, &format!("cannot listen on port {port}"));
}

#[test]
fn a_loops_own_agent_cannot_start_a_board_to_get_a_token() {
    let project = Project::new();
    project.looping("work");
    let mut serve = project.command(RALPH);
    serve.args(["serve", "--port", "0", "--agent-command", "true"]);
    let run = run(
        serve.envs([("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "a")]),
        b"",
    );
    assert_eq!((run.code, run.out.as_str()), (1, ""));
    assert_has(&run.err, "only a person");
}
