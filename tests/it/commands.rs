use serde_json::json;

use crate::driver::*;

#[test]
fn the_start_shows_what_was_understood() {
    let project = Project::new();
    let reply = project.session("a").types(
        "ralph-loop",
        "fix\nit --max-iterations=0 --completion-promise OK",
    );
    let id = project.state()["loop_id"].as_str().unwrap().to_owned();
    let expected = "Ralph: loop ID started.\n  Task       fix it\n  Done when  the agent promises OK\n  Limit      none\n  State      Ralph/state.json\n  Next       /ralph-pause ID holds it; /cancel-ralph ID stops it.";
    assert_eq!(
        reply
            .prompts("Task:\nfix\nit\n")
            .notice()
            .replace(&id, "ID"),
        expected
    );
}

#[test]
fn a_wrong_flag_starts_nothing() {
    let project = Project::new();
    let reply = project
        .session("a")
        .types("ralph-loop", "fix it --max-iteration 3");
    assert_eq!(
        reply.stops_with("did you mean --max-iterations?").0["continue"],
        false
    );
    for arguments in [
        &["start", "x", "--max-iteration", "3"][..],
        &["start", "x", "--max-iterations", "-1"],
        &["start"],
        &["start", "--prompt-file", "no.md"],
    ] {
        assert_eq!(project.ralph(arguments).code, 2, "{arguments:?}");
    }
    assert!(!project.exists("Ralph"));
}

#[test]
fn a_task_that_expects_a_shell_starts_nothing_and_the_advised_line_works() {
    let project = Project::new();
    let session = project.write("TASK.md", "Paint the fence").session("a");
    let advised = "--prompt-file TASK.md --completion-promise \"ALL DONE\"";
    session
        .types(
            "ralph-loop",
            "\"$(cat TASK.md)\" --completion-promise 'ALL DONE'",
        )
        .stops_with(advised);
    assert!(!project.exists("Ralph"));
    session
        .types("ralph-loop", advised)
        .prompts("Task:\nPaint the fence");
}

#[test]
fn help_calls_no_model() {
    let project = Project::new();
    project
        .session("a")
        .types("ralph-loop", "--help")
        .stops_with("--completion-promise <TEXT>");
}

#[test]
fn the_prompt_can_come_from_a_file_however_it_was_saved() {
    let project = Project::new();
    let utf16: Vec<u8> = "\u{feff}café\r\n--max-iterations 3"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    project.write("my prompt.md", utf16);
    project
        .looping("--prompt-file 'my prompt.md'")
        .stops("")
        .prompts("Task:\ncafé\n--max-iterations 3\n");
}

#[test]
fn status_and_cancel_call_no_model() {
    let project = Project::new();
    let session = project.looping("work");
    let status = session
        .types("ralph-status", "")
        .stops_with("running, iteration 1 of 10, in this session");
    assert_eq!(status.0["continue"], false);
    session.types("cancel-ralph", "").stops_with("cancelled");
    session.stops("").is_silent();
    session
        .types("cancel-ralph", "")
        .stops_with("no running loop");
    session
        .types("ralph-resume", "")
        .stops_with("no loop to resume");
}

#[test]
fn a_cancel_from_a_terminal_is_announced_at_the_next_stop() {
    let project = Project::new();
    let session = project.looping("work");
    assert_has(&project.ok(&["cancel"]), "cancelled");
    session
        .stops(CLAIM)
        .stops_with("cancelled at iteration 1 of 10. A person cancelled it.");
    assert_has(
        &project.read("Ralph/progress.txt"),
        "**Result:** A person cancelled it. (cancelled)",
    );
    session.stops("").is_silent();
}

#[test]
fn commands_typed_while_the_loop_runs_are_answered_ahead_of_the_queue() {
    let project = Project::new();
    let session = project.looping("work");
    session.queues("/ralph-status");
    session
        .hook("pre-tool-use", json!({}))
        .tells("running, iteration 1");
    assert!(!session.stops("").goes_on().notice().contains("Task"));
    session.queues("please /cancel-ralph later");
    session.stops("").goes_on();
    session.queues("/ralph:cancel-ralph");
    session.stops("").stops_with("cancelled");
    // The host delivers it afterwards, and it must not then reach another loop.
    project.ok(&["start", "next"]);
    session.types("cancel-ralph", "").stops_with("cancelled");
    assert_eq!(project.standing(), "running 1");
}

#[test]
fn another_sessions_loop_is_cancelled_only_by_its_id() {
    let project = Project::new();
    project.looping("work");
    let (other, id) = (
        project.session("b"),
        project.state()["loop_id"].as_str().unwrap().to_owned(),
    );
    other
        .types("cancel-ralph", "")
        .stops_with(&format!("/cancel-ralph {id}"));
    assert_eq!(project.standing(), "running 1");
    other
        .types("cancel-ralph", &id[..4])
        .stops_with("cancelled");
}

#[test]
fn among_several_loops_the_terminal_must_choose() {
    let project = Project::new();
    project.ok(&["start", "one"]);
    project.ok(&["start", "two"]);
    assert_has(&project.ralph(&["cancel"]).err, "say which loop");
    assert_has(&project.ralph(&["cancel", "zz"]).err, "there is no loop zz");
    assert_eq!(project.ok(&["cancel", "--all"]).lines().count(), 2);
    assert!(project.loops().iter().all(|it| it["status"] == "cancelled"));
}

#[test]
fn a_person_can_replace_the_sessions_loop_but_the_model_cannot() {
    let project = Project::new();
    let session = project.session("a");
    session
        .invokes("one --max-iterations 2")
        .tells("started")
        .prompts("iteration 1 of 2");
    session.invokes("two").tells("already has loop");
    session
        .types("ralph-loop", "three")
        .tells("replaces this session's loop");
    session.stops("").prompts("Task:\nthree");
}

#[test]
fn the_model_cannot_read_or_write_through_the_hook() {
    let project = Project::new();
    let session = project.write("secret.txt", "hunter2").session("a");
    session
        .invokes("work --ralph-dir ../elsewhere")
        .tells("outside the project");
    assert!(!project.outside("elsewhere").exists());
    let reply = session
        .invokes("--prompt-file secret.txt")
        .prompts("secret.txt and do what it says");
    assert!(!reply.0.to_string().contains("hunter2"));
}

#[test]
fn another_plugins_command_of_the_same_name_is_left_to_it() {
    let project = Project::new();
    let session = project.session("a");
    for name in ["ralph-loop:ralph-loop", "ralph-loop"] {
        session
            .hook(
                "user-prompt-expansion",
                json!({"command_name": name, "command_args": "x"}),
            )
            .is_silent();
    }
    let used = json!({"tool_name": "Skill", "tool_input": {"skill": "ralph-loop:ralph-loop", "args": "x"}});
    session.hook("post-tool-use", used).is_silent();
}

#[test]
fn settings_come_from_flags_then_the_project_then_the_user() {
    let project = Project::new();
    std::fs::write(
        project.home.join("config.toml"),
        "max_iterations = 3\ncompletion_promise = 'MINE'",
    )
    .unwrap();
    project.write("Ralph/config.toml", "\u{feff}max_iterations = 4\r\n");
    project
        .looping("work")
        .stops("")
        .prompts("of 4")
        .prompts("<promise>MINE");
    project
        .looping("work --max-iterations 5")
        .stops("")
        .prompts("of 5");
    project.write("Ralph/config.toml", "\nmax_iteration = 4");
    project
        .session("b")
        .types("ralph-loop", "work")
        .stops_with("config.toml: line 2")
        .tells("did you mean \"max_iterations\"?");
}

#[test]
fn init_makes_what_is_missing_and_changes_nothing_else() {
    let project = Project::new();
    project.ok(&["init"]);
    assert!(project.exists("Ralph/config.toml") && !project.exists("Needs_Action"));
    project.ok(&["start", "the template is a valid configuration"]);
    project.write("Ralph/config.toml", "max_iterations = 2");
    project.ok(&["init", "--vault"]);
    for folder in [
        "Needs_Action",
        "Plans",
        "Pending_Approval",
        "Approved",
        "Rejected",
        "Done",
        "Logs",
    ] {
        assert!(project.path(folder).is_dir(), "{folder}");
    }
    assert_eq!(project.read("Ralph/config.toml"), "max_iterations = 2");
    assert_has(&project.ok(&["init", "--vault"]), "already set up");
}

#[test]
fn install_without_claude_code_says_how_to_get_it() {
    let project = Project::new();
    let install = run(
        project
            .command(RALPH)
            .arg("install")
            .env("PATH", &project.root),
        b"",
    );
    assert_eq!(install.code, 1);
    assert_has(&install.err, "npm install -g @anthropic-ai/claude-code");
    assert!(files_under(&project.home).is_empty());
}

#[test]
fn init_writes_one_workflow_at_the_top_of_the_repository_with_the_projects_settings() {
    let project = Project::new();
    assert_has(
        &project.ralph(&["init", "--github"]).err,
        "needs a git repository",
    );
    assert!(!project.exists("Ralph"));
    project
        .write("web/Ralph/config.toml", "verify = \"not trusted\"")
        .write("web/package.json", r#"{"scripts": {"test": "jest"}}"#)
        .write("web/package-lock.json", "{}")
        .commit_all();
    let init = || {
        let mut command = project.command(RALPH);
        run(
            command
                .current_dir(project.path("web"))
                .args(["init", "--github"]),
            b"",
        )
        .out
    };
    assert_has(&init(), "the set-up `npm ci`, and the check `npm test`");
    let workflow = ".github/workflows/ralph.yml";
    assert_has(
        &project.read(workflow),
        "  RALPH_PROJECT: \"web\"\n  RALPH_PRD: \"Ralph/prd.json\"\n  RALPH_SETUP: \"npm ci\"\n  RALPH_VERIFY_1: \"npm test\"\n",
    );
    project.write(workflow, "mine");
    assert_has(&init(), "was left as it is");
    assert_eq!(project.read(workflow), "mine");
}
