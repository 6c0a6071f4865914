use std::process::Command;

use serde_json::json;

use crate::driver::*;

const ROOT: &str = "it's \"a\" \\plugin";

/// The launcher in a plugin of its own, with nothing but a rival `ralph` on the PATH.
fn launcher(project: &Project) -> Command {
    let mut command = project.command("/bin/sh");
    command
        .arg(format!("{REPOSITORY}/bin/ralph"))
        .env("CLAUDE_PLUGIN_ROOT", project.path(ROOT));
    command
        .env("PATH", project.path("path"))
        .env("CLAUDE_PLUGIN_DATA", project.path("data"));
    command
}

fn stand_in(project: &Project, path: &str, program: &str) {
    std::fs::create_dir_all(project.path(path).parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(program, project.path(path)).unwrap();
}

#[test]
fn without_a_binary_a_command_shows_how_to_build_and_other_events_are_silent() {
    let project = Project::new();
    stand_in(&project, "path/ralph", "/bin/echo");
    let hook = |event, input: &str| {
        Reply::of(&run(
            launcher(&project).args(["hook", event]),
            input.as_bytes(),
        ))
    };
    let reply = hook("user-prompt-expansion", "{}").stops_with("nothing was started");
    let line = reply.notice().split_once("with: cargo ").unwrap().1;
    let words = run(
        project
            .command("sh")
            .args(["-c", &format!("printf '%s\\n' {line}")]),
        b"",
    )
    .out;
    assert_has(
        &words,
        &format!("--path\n{}\n", project.path(ROOT).display()),
    );
    hook(
        "post-tool-use",
        &json!({"tool_input": {"skill": "ralph:ralph-loop"}}).to_string(),
    )
    .tells("not built");
    for event in ["stop", "pre-tool-use", "post-tool-use", "session-end"] {
        hook(event, "{}").is_silent();
    }
    assert_eq!(run(launcher(&project).arg("status"), b"").code, 1);
}

#[test]
fn it_runs_the_binary_of_this_version_from_each_place() {
    let version = env!("CARGO_PKG_VERSION");
    for place in [
        format!("data/{version}/bin/ralph"),
        format!("{ROOT}/target/release/ralph"),
        "given".into(),
    ] {
        let project = Project::new();
        stand_in(&project, &place, RALPH);
        let out = run(
            launcher(&project)
                .env("RALPH_BIN", project.path("given"))
                .arg("--version"),
            b"",
        )
        .out;
        assert_eq!(out, format!("ralph {version}\n"), "{place}");
    }
}

#[test]
fn the_plugin_has_the_crates_version() {
    let manifest: serde_json::Value =
        serde_json::from_str(include_str!("../../.claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}
