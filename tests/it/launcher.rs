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

/// Lays out a prebuilt binary for each platform, which prints the platform's name.
fn prebuild(project: &Project) {
    for place in [
        "linux-x86_64/ralph",
        "linux-aarch64/ralph",
        "macos-x86_64/ralph",
        "macos-aarch64/ralph",
        "windows-x86_64/ralph.exe",
    ] {
        let name = place.split('/').next().unwrap();
        project.write_program(&format!("{ROOT}/libexec/{place}"), &format!("echo {name}"));
    }
}

#[test]
fn it_picks_the_platforms_binary_and_starts_no_other_program() {
    let project = Project::new();
    prebuild(&project);
    let this = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    assert_eq!(run(&mut launcher(&project), b"").out.trim(), this);
    for (system, cpu, platform) in [
        ("linux-gnu", "x86_64", "linux-x86_64"),
        ("linux-musl", "aarch64", "linux-aarch64"),
        ("darwin24", "arm64", "macos-aarch64"),
        ("darwin21.6.0", "x86_64", "macos-x86_64"),
        ("msys", "x86_64", "windows-x86_64"),
        ("cygwin", "aarch64", "windows-x86_64"),
    ] {
        let mut launcher = launcher(&project);
        launcher.envs([("OSTYPE", system), ("HOSTTYPE", cpu)]);
        assert_eq!(run(&mut launcher, b"").out.trim(), platform);
    }
}

#[test]
fn a_platform_with_no_binary_is_told_how_to_build_one_and_then_runs_that() {
    let project = Project::new();
    prebuild(&project);
    let on_freebsd = |arguments: &[&str]| {
        let mut launcher = launcher(&project);
        launcher.envs([("OSTYPE", "freebsd14"), ("HOSTTYPE", "x86_64")]);
        run(launcher.args(arguments), b"{}")
    };
    let refusal = on_freebsd(&["status"]);
    assert_eq!((refusal.code, refusal.err.lines().count()), (1, 1));
    assert_has(&refusal.err, "no binary for freebsd14-x86_64");
    assert_has(&refusal.err, "build it once with: cargo install");
    Reply::of(&on_freebsd(&["hook", "user-prompt-expansion"])).stops_with(refusal.err.trim());
    for event in ["stop", "wait", "pre-tool-use", "session-start"] {
        Reply::of(&on_freebsd(&["hook", event])).is_silent();
    }
    let version = env!("CARGO_PKG_VERSION");
    stand_in(&project, &format!("data/{version}/bin/ralph"), RALPH);
    assert_eq!(on_freebsd(&["status"]).code, 0);
}

#[test]
fn in_a_terminal_it_finds_the_binary_that_was_built_for_the_hooks() {
    let (project, version) = (Project::new(), env!("CARGO_PKG_VERSION"));
    project.write_program(&format!("data/ralph-ralph/{version}/bin/ralph"), "echo own");
    let plugin = project.path(&format!("cache/ralph/ralph/{version}"));
    let mut launcher = launcher(&project);
    launcher
        .env("CLAUDE_PLUGIN_ROOT", plugin)
        .env_remove("CLAUDE_PLUGIN_DATA");
    assert_eq!(run(&mut launcher, b"").out, "own\n");
}
