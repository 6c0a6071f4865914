use serde_json::json;

use crate::driver::*;

#[test]
fn the_line_is_about_the_session_that_asks_and_is_empty_with_no_loop() {
    let project = Project::new();
    let line = |session: &str| {
        let input = json!({"session_id": session, "cwd": project.root}).to_string();
        run(
            project
                .command(RALPH)
                .args(["status", "--line"])
                .current_dir(&project.home),
            input.as_bytes(),
        )
        .out
    };
    assert_eq!(line("a"), "");
    let (a, b) = (
        project.looping("one"),
        project.session("b").looping("two --max-iterations 0"),
    );
    b.stops("");
    assert_eq!(line("b"), "Ralph 2 running (+1 more)\n");
    a.stops(CLAIM);
    assert_eq!(
        [line("a"), line("c")],
        ["Ralph 1/10 completed (+1 more)\n", "Ralph 2 running\n"]
    );
}

#[test]
fn the_start_warns_of_a_mode_that_stops_for_prompts() {
    let (project, host) = (Project::new(), Host::new());
    let start = |mode: &str| {
        let typed = json!({"command_name": "ralph:ralph-loop", "command_args": "work", "permission_mode": mode});
        host.attended(&project, "a")
            .hook("user-prompt-expansion", typed)
    };
    start("default").tells("stops to ask");
    start("bypassPermissions").omits("stops to ask");
}

#[test]
fn a_wrong_setting_gets_its_line() {
    let project = Project::new();
    for (config, cause) in [
        (
            "\nstall_limt = 3",
            "line 2: there is no setting \"stall_limt\" (did you mean \"stall_limit\"?)",
        ),
        ("max_time = 'soon'", "line 1: expected a time such as 90s"),
        ("completion_promise = ''", "line 1: the phrase is empty"),
        ("yolo = true", "a person gives --yolo to each loop"),
    ] {
        project
            .write("Ralph/config.toml", config)
            .session("a")
            .types("ralph-loop", "work")
            .stops_with(cause);
    }
}

/// With no `claude` to be found, so that this machine's is never started.
fn doctor(project: &Project) -> Run {
    run(
        project
            .command(RALPH)
            .arg("doctor")
            .env("PATH", &project.home),
        b"",
    )
}

#[test]
fn doctor_gives_each_finding_with_its_fix_and_changes_nothing() {
    let project = Project::vault(&[]);
    project.looping("work").ends();
    project
        .write("Ralph/config.toml", "max_iteration = 1")
        .write("Ralph/loops/x/state.json", "{");
    let settings = json!({"disableAllHooks": true, "hooks": {"Stop": [{"hooks": [{"command": "./ralph.sh"}]}]}});
    project
        .write(".claude/settings.json", settings.to_string())
        .write(".claude/skills/ralph-loop/SKILL.md", "");
    let before = files_under(&project.outside(""));
    let report = doctor(&project);
    assert_eq!(
        (report.code, files_under(&project.outside(""))),
        (1, before)
    );
    for part in [
        "-> Install Claude Code first",
        "-> Remove disableAllHooks",
        "has a Stop hook `./ralph.sh`",
        "takes the name /ralph-loop",
        "The vault has no Plans.\n                  -> ralph init --vault",
        "did you mean \"max_iterations\"?",
        "state.json: EOF",
        "It is paused in no session.\n                  -> In Claude Code, /ralph-resume",
        "8 things to fix.",
    ] {
        assert_has(&report.out, part);
    }
}
