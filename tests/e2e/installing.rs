use std::path::PathBuf;

use crate::host::*;

/// The plugin as a clone has it, with nothing built.
pub fn clone_of_plugin(project: &Project) -> PathBuf {
    let clone = project.outside("the clone");
    std::fs::create_dir(&clone).unwrap();
    let parts = [".claude-plugin", "bin", "commands", "hooks"];
    succeed(
        std::process::Command::new("cp")
            .current_dir(REPOSITORY)
            .arg("-R")
            .args(parts)
            .arg(&clone),
    );
    clone
}

fn build(clone: &std::path::Path) {
    std::fs::create_dir_all(clone.join("target/release")).unwrap();
    std::os::unix::fs::symlink(RALPH, clone.join("target/release/ralph")).unwrap();
}

/// Types `/ralph-loop` with no help from `RALPH_BIN`, and gives the model's calls and what the user saw.
pub fn try_loop(project: &Project, flags: &[&str]) -> (usize, String) {
    let model = Model::new([say("Hm."), say(CLAIM)]);
    let shown = Running::new(
        project
            .headless(&model, "/ralph-loop work")
            .env_remove("RALPH_BIN")
            .args(flags),
    )
    .finish();
    (model.calls(), shown)
}

#[test]
fn the_manifests_are_valid() {
    let project = Project::new();
    for manifest in [".", ".claude-plugin/plugin.json"] {
        let report = project.plugin(&["validate", &format!("{REPOSITORY}/{manifest}")]);
        assert!(report.trim_end().ends_with("Validation passed"), "{report}");
    }
}

#[test]
fn a_plugin_dir_says_how_to_build_and_works_once_built() {
    let project = Project::new();
    let clone = clone_of_plugin(&project);
    let flags = ["--plugin-dir", clone.to_str().unwrap()];
    let (calls, shown) = try_loop(&project, &flags);
    assert_has(&shown, "Build it once with: cargo install");
    assert!(calls == 0 && !project.exists("Ralph"));
    build(&clone);
    assert_has(&try_loop(&project, &flags).1, "completed at iteration 2");
}

#[test]
fn an_unbuilt_plugin_leaves_other_work_alone_and_tells_a_model_that_invokes_it() {
    let project = Project::new();
    let clone = clone_of_plugin(&project);
    let model = Model::new([
        tool(
            "Skill",
            serde_json::json!({"skill": "ralph-loop", "args": "x"}),
        ),
        say("Oh."),
    ]);
    let shown = Running::new(
        project
            .headless(&model, "go")
            .env_remove("RALPH_BIN")
            .arg("--plugin-dir")
            .arg(clone),
    )
    .finish();
    assert_has(&model.heard(1), "Ralph is not built yet");
    assert_eq!((model.calls(), shown.lines().count()), (2, 1), "{shown}");
}

#[test]
fn the_repository_works_as_a_marketplace() {
    let project = Project::new();
    let clone = clone_of_plugin(&project);
    build(&clone);
    project.plugin(&["marketplace", "add", clone.to_str().unwrap()]);
    project.plugin(&["install", "ralph@ralph"]);
    assert_has(&try_loop(&project, &[]).1, "completed at iteration 2");
}

/// scripts/package runs this on binaries that Cargo installed, and whose sources are gone.
#[test]
fn ralph_install_outlives_its_binary_and_uninstall_undoes_it() {
    let (project, model) = (Project::new(), Model::new([say("unused")]));
    let copy = project.outside("ralph");
    let installed = std::env::vars_os().find(|(name, _)| name == "RALPH_TEST_INSTALLED");
    let binary = installed.map_or(RALPH.into(), |(_, path)| path);
    succeed(std::process::Command::new("cp").arg(binary).arg(&copy));
    for _ in 0..2 {
        assert_has(
            &succeed(project.isolated(&copy, &model).arg("install")),
            "is installed",
        );
    }
    std::fs::remove_file(copy).unwrap();
    assert_has(&try_loop(&project, &[]).1, "completed at iteration 2");

    assert_has(&project.ralph(&["uninstall"]), "is removed");
    assert!(!project.plugin(&["list", "--json"]).contains("ralph@ralph"));
    assert_eq!(project.standing(), "completed 2");
    assert_has(&project.ralph(&["uninstall"]), "is not installed");
}

#[test]
fn ralph_install_takes_over_from_a_marketplace_install() {
    let project = Project::new();
    project.plugin(&[
        "marketplace",
        "add",
        clone_of_plugin(&project).to_str().unwrap(),
    ]);
    project.plugin(&["install", "ralph@ralph"]);
    project.plugin(&["disable", "ralph@ralph"]);
    project.ralph(&["install"]);
    assert_has(&try_loop(&project, &[]).1, "completed at iteration 2");
}
