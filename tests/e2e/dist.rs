//! Installing the folder of scripts/dist, on a machine with no Rust.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::host::*;
use crate::installing::{clone_of_plugin, try_loop};
use crate::terminal::Terminal;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Writes the marketplace folder, with the binary under test.
fn dist(project: &Project, folder: &Path) {
    succeed(
        Command::new(format!("{REPOSITORY}/scripts/dist"))
            .env("HOME", &project.home)
            .arg(folder)
            .arg(format!("{OS}-{ARCH}={RALPH}")),
    );
}

/// The command as a user has it: with no `RALPH_BIN`, and with a `cargo` that can only fail.
fn without_rust(project: &Project, mut command: Command) -> Command {
    for program in ["cargo", "rustc"] {
        project.write_program(
            &format!("../bin/{program}"),
            "touch ~/needed-rust; exit 127",
        );
    }
    command.env_remove("RALPH_BIN");
    command
}

/// Commits the folder to the branch `marketplace` of a repository, and returns the branch's address.
///
/// Claude Code takes no `file://` address, so git is told to read the address as the folder.
fn publish(project: &Project, model: &Model, folder: &Path) -> String {
    let git = |arguments: &[&str]| {
        let there = ["-C", folder.to_str().unwrap()];
        project.git(&[&there, arguments].concat())
    };
    let address = format!("{}/ralph.git", model.url());
    let rewrite = format!("url.{}.insteadOf", folder.display());
    // Compressing a debug build takes seconds.
    git(&["config", "--global", "core.compression", "0"]);
    git(&["config", "--global", &rewrite, &address]);
    git(&["init", "--initial-branch", "marketplace"]);
    git(&["add", "."]);
    git(&["commit", "-m", "release"]);
    format!("{address}#marketplace")
}

/// Makes a plugin say that it is of another version.
fn set_version(plugin: &Path, version: &str) {
    let manifest = plugin.join(".claude-plugin/plugin.json");
    let text = std::fs::read_to_string(&manifest).unwrap();
    std::fs::write(manifest, text.replace(VERSION, version)).unwrap();
}

fn install(project: &Project, source: &str) {
    project.plugin(&["marketplace", "add", source]);
    project.plugin(&["install", "ralph@ralph"]);
}

fn update(project: &Project) {
    project.plugin(&["marketplace", "update", "ralph"]);
    project.plugin(&["update", "ralph@ralph"]);
}

fn installed(project: &Project) -> PathBuf {
    let plugins: Vec<Value> = serde_json::from_str(&project.plugin(&["list", "--json"])).unwrap();
    let entry = plugins.iter().find(|it| it["id"] == "ralph@ralph").unwrap();
    entry["installPath"].as_str().unwrap().into()
}

#[test]
fn the_folder_installs_and_completes_a_loop_with_no_cargo_on_the_path() {
    let (project, model) = (Project::new(), Model::new([say("Hm."), say(CLAIM)]));
    let folder = project.outside("the folder");
    dist(&project, &folder);
    let with_only_claude = |mut command: Command| {
        command
            .env("PATH", project.outside("bin"))
            .env_remove("RALPH_BIN");
        command
    };
    let plugin = |arguments: &[&str]| {
        succeed(
            with_only_claude(project.isolated(claude(), &model))
                .arg("plugin")
                .args(arguments),
        )
    };
    assert_has(
        &plugin(&["validate", folder.to_str().unwrap()]),
        "Validation passed",
    );
    plugin(&["marketplace", "add", folder.to_str().unwrap()]);
    plugin(&["install", "ralph@ralph"]);
    let mut session = with_only_claude(project.headless(&model, "/ralph-loop work"));
    assert_has(
        &Running::new(&mut session).finish(),
        "completed at iteration 2",
    );

    // Claude Code runs the plugin from the folder itself, and not from its own copy.
    std::fs::remove_dir_all(folder).unwrap();
    let doctor = project.isolated(RALPH, &model).arg("doctor").output();
    assert_has(
        &String::from_utf8_lossy(&doctor.unwrap().stdout),
        "FIX  Plugin       Claude Code cannot load it",
    );
}

#[test]
fn from_the_branch_the_linked_command_follows_an_update_and_can_install_direct_hooks() {
    let (project, model) = (Project::new(), Model::new([say("Linked.")]));
    let folder = project.outside("release");
    dist(&project, &folder);
    install(&project, &publish(&project, &model, &folder));
    let terminal = Terminal::open_installed(&project, &model);
    terminal.press("!");
    terminal.types("ralph link");
    terminal.shows("now runs the installed plugin");
    drop(terminal);
    let linked_doctor = || {
        let command = project.isolated(project.home.join(".local/bin/ralph"), &model);
        let output = without_rust(&project, command).arg("doctor").output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_has(&linked_doctor(), &format!("/{VERSION}/libexec/"));

    // The script meets the old version's folder first, and must pass over that.
    set_version(&folder, "9.0.0");
    publish(&project, &model, &folder);
    update(&project);
    assert!(installed(&project).with_file_name(VERSION).exists());
    assert_has(&linked_doctor(), "/9.0.0/libexec/");
    assert_has(&try_loop(&project, &[]).1, "completed at iteration 2");

    // This is the step for Windows with no POSIX shell.
    let binary = installed(&project).join(format!("libexec/{OS}-{ARCH}/ralph"));
    let said = succeed(project.isolated(binary, &model).arg("install"));
    assert_has(
        &said,
        "This copy replaces the marketplace at http://127.0.0.1",
    );
    assert_has(&try_loop(&project, &[]).1, "completed at iteration 2");
    assert_has(&linked_doctor(), "All is well.");
    assert!(!project.home.join("needed-rust").exists());
}

/// The old plugin here is today's under the old version, as it is only replaced and never run. The
/// loop's files are those that 0.1.0 wrote.
#[test]
fn a_loop_that_0_1_0_paused_is_resumed_after_the_update() {
    let project = scene("0.1.0", "paused");
    let model = Model::new([bash("touch built"), say(CLAIM)]);
    let old = clone_of_plugin(&project);
    set_version(&old, "0.1.0");
    install(&project, old.to_str().unwrap());
    assert!(installed(&project).ends_with("0.1.0"));

    let folder = project.outside("release");
    dist(&project, &folder);
    // Claude Code refuses to point a marketplace that is a folder at a git address.
    project.plugin(&["marketplace", "remove", "ralph"]);
    install(&project, &publish(&project, &model, &folder));
    assert!(installed(&project).ends_with(VERSION));
    assert_eq!(project.standing(), "paused 1");

    let mut session = without_rust(&project, project.headless(&model, "/ralph-resume 033f71"));
    session
        .env("RALPH_HOME", &project.home)
        .args(["--allowedTools", "Bash"]);
    assert_has(
        &Running::new(&mut session).finish(),
        "completed at iteration 2",
    );
    assert_has(&model.heard(0), "Build it");
    assert_has(project.state()["reason"].as_str().unwrap(), "test -f built");
}

#[test]
fn a_platform_with_no_binary_gets_one_line_and_its_other_work_goes_on() {
    let project = Project::new();
    let folder = project.outside("the folder");
    dist(&project, &folder);
    let libexec = folder.join("libexec");
    std::fs::rename(libexec.join(format!("{OS}-{ARCH}")), libexec.join("other")).unwrap();
    install(&project, folder.to_str().unwrap());
    let (calls, shown) = try_loop(&project, &[]);
    assert_has(&shown, &format!("Ralph has no binary for {OS}-{ARCH}"));
    assert_has(&shown, "build it once with: cargo install");
    assert_eq!((calls, shown.lines().count()), (0, 1), "{shown}");

    let model = Model::new([bash("touch worked"), say("Done.")]);
    let mut session = without_rust(&project, project.headless(&model, "Work"));
    let shown = Running::new(session.args(["--allowedTools", "Bash"])).finish();
    assert_eq!((model.calls(), shown.as_str()), (2, ""));
    assert!(project.exists("worked"));
}
