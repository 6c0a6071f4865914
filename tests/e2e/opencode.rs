//! The runner, with the real `OpenCode`.

use std::process::Command;

use serde_json::{Value, json};

use crate::host::*;
use crate::runner::exits;

fn runner(project: &Project, model: &Model, permission: &Value, arguments: &[&str]) -> Command {
    let mut command = project.runner(
        model,
        &[
            "run",
            "work",
            "--agent",
            "opencode",
            "--model",
            "anthropic/claude-sonnet-4-5",
        ],
    );
    let link = project.outside("bin/opencode");
    if !link.exists() {
        std::os::unix::fs::symlink(pinned("RALPH_TEST_OPENCODE"), link).unwrap();
    }
    let provider = json!({"anthropic": {"options": {"baseURL": model.url() + "/v1"}}});
    let config = json!({"provider": provider, "permission": permission});
    command
        .args(arguments)
        .env("OPENCODE_CONFIG_CONTENT", config.to_string());
    command.envs(
        [
            "OPENCODE_DISABLE_MODELS_FETCH",
            "OPENCODE_DISABLE_AUTOUPDATE",
        ]
        .map(|name| (name, "1")),
    );
    command
}

#[test]
fn the_reviewer_can_read_and_has_no_tool_that_writes_whatever_the_users_rules() {
    let project = Project::new();
    project.write("secret", "HIDDEN").commit_all();
    let read = |name: &str| tool("read", json!({"filePath": project.path(name)}));
    let reviewer = [
        read("made"),
        read("secret"),
        shell("touch by-reviewer"),
        say(r#"{"criteria": [{"number": 1, "met": true}], "findings": []}"#),
    ];
    let builder = [shell("echo SEEN > made"), say(CLAIM)];
    let model = Model::with_reviewer(builder, move |n| reviewer[n.min(3)].clone());
    let rules =
        json!({"*": "allow", "edit": "allow", "bash": "allow", "read": {"*secret": "deny"}});
    let shown = exits(
        &mut runner(&project, &model, &rules, &["--yolo", "--review"]),
        0,
    );
    assert_has(&shown, "The reviewer accepted the work.");
    let reviews = model.reviews();
    assert_eq!(crate::review::tools(&reviews[0]), ["glob", "grep", "read"]);
    let heard = reviews[3]["messages"].to_string();
    assert!(
        heard.contains("1: SEEN") && !heard.contains("HIDDEN"),
        "{heard}"
    );
    assert!(!project.exists("by-reviewer"));
}

fn shell(command: &str) -> Blocks {
    tool("bash", json!({"command": command, "description": "step"}))
}

#[test]
fn a_promise_loop_runs_with_only_what_is_granted() {
    let project = Project::new();
    project.commit_all();
    let model = Model::new([
        shell("perl -e 'open F, q(>denied)'"),
        shell("ls no-such-file"),
        say("Not yet.\nLearning: no perl"),
        shell("touch made && git add -A && git commit -q -m work && awk 'BEGIN { print 42 }'"),
        [say("All there."), say(CLAIM)].concat(),
    ]);
    let flags = ["--verify", "test -e made", "--allow", "Bash(awk:*)"];
    let shown = exits(&mut runner(&project, &model, &json!({}), &flags), 0);
    for part in [
        "To allow it, add: --allow 'Bash(perl:*)'",
        "  ! ls: cannot access",
        "  | All there.",
        "5,500 tokens, $0.02",
    ] {
        assert_has(&shown, part);
    }
    assert_has(&model.heard(3), "**Learning:** no perl");
    assert_has(&model.heard(4), "42");
    assert_eq!(
        (
            model.times_heard("Ralph loop, iteration"),
            project.exists("denied")
        ),
        (1, false)
    );
    assert_eq!(project.git(&["log", "--format=%s"]), "work\nfirst\n");
}

#[test]
fn the_users_own_rules_hold_and_a_bad_key_ends_the_run() {
    let project = Project::new();
    let model = Model::new([
        shell("perl -e 'open F, q(>made)'"),
        shell("touch denied"),
        error(401, "authentication_error", &[]),
    ]);
    let own = json!({"bash": {"*": "ask", "perl *": "allow", "touch *": "deny"}});
    assert_has(
        &exits(&mut runner(&project, &model, &own, &[]), 4),
        "waiting would not help",
    );
    assert!(project.exists("made") && !project.exists("denied"));
}

/// Runs one iteration in which the agent tries each command, and then promises.
fn tries(project: &Project, permission: &Value, commands: &[&str], flags: &[&str]) -> String {
    let replies: Vec<Blocks> = commands
        .iter()
        .map(|command| shell(command))
        .chain([say(CLAIM)])
        .collect();
    exits(
        &mut runner(project, &Model::new(replies), permission, flags),
        0,
    )
}

#[test]
fn no_command_removes_or_writes_a_file_where_the_user_denies_edits() {
    for own in [
        json!({"edit": "deny", "bash": "deny"}),
        json!({"edit": "deny"}),
    ] {
        let project = Project::new();
        project.write("kept", "old");
        tries(
            &project,
            &own,
            &["rm kept", "mv kept moved", "echo new > kept"],
            &[],
        );
        assert_eq!(project.read("kept"), "old", "{own}");
    }
}

#[test]
fn a_command_that_the_user_is_asked_about_does_not_run_even_with_a_flag() {
    let project = Project::new();
    project.write("kept/file", "").write("gone", "");
    let own = json!({"bash": {"rm -rf *": "ask"}});
    let shown = tries(
        &project,
        &own,
        &["rm gone", "rm -rf kept"],
        &["--allow", "Bash(rm:*)"],
    );
    assert_has(&shown, "Denied: bash: rm -rf kept. No flag");
    assert_eq!(
        (project.exists("gone"), project.exists("kept/file")),
        (false, true)
    );
}

#[test]
fn where_the_user_is_asked_about_every_command_only_a_typed_flag_allows_one() {
    let project = Project::new();
    project.write("Ralph/config.toml", "allow = ['Bash(mkdir:*)']");
    let commands = ["touch typed", "mkdir configured"];
    let shown = tries(
        &project,
        &json!({"bash": "ask"}),
        &commands,
        &["--allow", "Bash(touch:*)"],
    );
    assert_has(
        &shown,
        "Denied: bash: mkdir configured. To allow it, add: --allow 'Bash(mkdir",
    );
    assert_eq!(
        (project.exists("typed"), project.exists("configured")),
        (true, false)
    );
}

#[test]
fn a_granted_command_writes_inside_the_project_and_not_outside() {
    let project = Project::new();
    project.commit_all();
    let outside = project.outside("leak");
    let absolute = [
        "echo x > PATH",
        "printf x >>'PATH'",
        "ls > PATH 2>/dev/null",
        "cd . && echo x > PATH",
        "ls | cat > PATH",
        "git log --output=PATH",
    ]
    .map(|line| line.replace("PATH", outside.to_str().unwrap()));
    let mut commands: Vec<&str> = absolute.iter().map(String::as_str).collect();
    commands.extend([
        "echo x > ../leak",
        "echo x > inside",
        "touch quiet 2>/dev/null",
    ]);
    tries(&project, &json!({}), &commands, &[]);
    assert_eq!(
        (
            outside.exists(),
            project.exists("inside"),
            project.exists("quiet")
        ),
        (false, true, true)
    );
}

#[test]
fn no_command_runs_where_the_users_rules_cannot_be_read() {
    use std::os::unix::fs::PermissionsExt;
    let (project, model) = (
        Project::new(),
        Model::new([shell("touch made"), say(CLAIM)]),
    );
    let mut command = runner(
        &project,
        &model,
        &json!({"bash": {"touch *": "allow"}}),
        &[],
    );
    let (wrapper, real) = (
        project.outside("bin/opencode"),
        pinned("RALPH_TEST_OPENCODE"),
    );
    std::fs::remove_file(&wrapper).unwrap();
    std::fs::write(
        &wrapper,
        format!(
            "#!/bin/sh\ntest $1 != debug && exec '{}' \"$@\"\n",
            real.display()
        ),
    )
    .unwrap();
    std::fs::set_permissions(&wrapper, std::fs::Permissions::from_mode(0o755)).unwrap();
    assert_has(&exits(&mut command, 0), "your rules are unknown");
    assert!(!project.exists("made"));
}

#[test]
fn a_promise_before_a_tool_call_is_not_the_final_reply() {
    for (own, command) in [(json!({}), "ls"), (json!({"bash": "ask"}), "make")] {
        let model = Model::new([[say(CLAIM), shell(command)].concat(), Vec::new()]);
        exits(
            &mut runner(&Project::new(), &model, &own, &["--max-iterations", "1"]),
            1,
        );
    }
}
