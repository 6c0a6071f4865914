use serde_json::json;

use crate::host::*;
use crate::terminal::Terminal;

#[test]
fn headless_a_pause_holds_resume_wakes_and_context_goes_in_once() {
    let project = Project::new();
    let (model, gate) = gated(0, [say("More."), say("More."), say(CLAIM)]);
    let session = project.begin(&model, "/ralph-loop work");
    eventually("the first turn is under way", || model.calls() == 1);
    project.ralph(&["pause"]);
    gate.open();
    project.ralph(&["context", "use the blue one"]);
    model.is_left_alone_for(3);
    assert_eq!(project.standing(), "paused 1");
    project.ralph(&["resume"]);
    assert_has(&session.finish(), "completed at iteration 3");
    assert_has(&model.heard(1), "use the blue one");
    assert_eq!(model.times_heard("use the blue one"), 1);
}

#[test]
fn pause_and_context_work_when_typed_while_the_loop_runs() {
    let project = Project::new();
    let (model, gate) = gated(0, [say("More."), say("More."), say(CLAIM)]);
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work");
    terminal.shows("Done when");
    terminal.queues("/ralph-context use the blue one");
    terminal.queues("/ralph-pause");
    gate.open();
    terminal.until("the host delivering both", |screen| {
        screen.matches("Done when you typed it").count() == 2
    });
    model.is_left_alone_for(1);
    terminal.types("/ralph-resume");
    terminal.shows("completed at iteration 3");
    terminal.types("/ralph-history");
    terminal.shows("Verdict");
    assert_eq!(
        (model.calls(), model.times_heard("use the blue one")),
        (3, 1)
    );
}

#[test]
fn a_higher_limit_from_another_terminal_wakes_the_session() {
    let (project, model) = (Project::new(), Model::new([say("More."), say(CLAIM)]));
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work --max-iterations 1");
    terminal.shows("limit reached");
    project.ralph(&["resume", "--max-iterations", "3"]);
    terminal.shows("completed at iteration 2 of 3");
}

#[test]
fn the_struggle_hint_comes_in_the_fourth_iteration_with_no_change() {
    let project = Project::new();
    let model = Model::scripted(|n| {
        if n % 2 == 0 {
            bash("true")
        } else {
            say("More.")
        }
    });
    project.run(&model, "/ralph-loop work --max-iterations 4");
    assert_eq!(
        [0, 2, 4, 6].map(|n| model.heard(n).contains("You seem to be stuck")),
        [false, false, false, true]
    );
}

#[test]
fn the_struggle_hint_comes_after_the_same_error_twice() {
    let project = Project::new();
    let fails = bash("date +%N >> work; echo \"$(date +%T) no such table\"; exit 3");
    let model = Model::scripted(move |n| {
        if n % 2 == 0 {
            fails.clone()
        } else {
            say("More.")
        }
    });
    project.run(&model, "/ralph-loop work --max-iterations 3");
    assert_eq!(
        [2, 4].map(|n| model.heard(n).contains("the same error came twice running")),
        [false, true]
    );
}

#[test]
fn notify_fires_at_a_permission_prompt() {
    let project = Project::new();
    let config = project.home.join("config");
    std::fs::create_dir(&config).unwrap();
    std::fs::write(
        config.join("config.toml"),
        "notify = 'cat > event.tmp; mv event.tmp event'",
    )
    .unwrap();
    let model = Model::new([tool(
        "Read",
        json!({"file_path": config.join("config.toml")}),
    )]);
    let terminal = Terminal::open_with(
        &project,
        &model,
        &[&format!("RALPH_HOME={}", config.display())],
    );
    terminal.types("/ralph-loop work");
    terminal.shows("stops to ask");
    eventually("notify runs", || project.exists("event"));
    assert_eq!(
        project.json("event")["reason"],
        "Claude Code asks for permission to use Read."
    );
}

#[test]
fn the_status_line_shows_the_sessions_loop() {
    let (project, model) = (
        Project::new(),
        Model::new([say("<blocked>no key</blocked>")]),
    );
    let settings =
        json!({"statusLine": {"type": "command", "command": format!("'{RALPH}' status --line")}});
    project.write(".claude/settings.json", settings.to_string());
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work");
    terminal.shows("Ralph 1/10 paused: The agent is blocked: no key");
}
