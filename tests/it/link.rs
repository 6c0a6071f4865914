//! `ralph link`, with a stand-in for `claude`. tests/e2e/dist.rs has the real one.

use serde_json::json;

use crate::driver::*;

const VERSIONS: &str = "it's $HOME/cache";

fn with_plugin() -> Project {
    let project = Project::new();
    let folder = project.path(&format!("{VERSIONS}/0.9.0"));
    let plugins = json!([{"id": "ralph@ralph", "installPath": folder}]);
    project
        .write("plugins.json", plugins.to_string())
        .write_program("path/claude", "/bin/cat plugins.json")
        .write_program(&format!("{VERSIONS}/0.9.0/bin/ralph"), r#"echo old "$1""#);
    project
}

/// `later` is the folder that follows the stand-in's on the PATH.
fn ralph(project: &Project, arguments: &[&str], later: &str) -> Run {
    let path = std::env::join_paths(["path", later].map(|it| project.path(it))).unwrap();
    run(
        project.command(RALPH).args(arguments).env("PATH", path),
        b"",
    )
}

#[test]
fn the_script_runs_the_current_version_and_uninstall_removes_it() {
    let project = with_plugin();
    assert_has(&ralph(&project, &["link"], "other").out, "export PATH=");
    let script = project.home.join(".local/bin/ralph");
    let call = || run(project.command(&script).arg("a  b"), b"");
    assert_eq!(call().out, "old a  b\n");

    project.write(&format!("{VERSIONS}/0.9.0/.orphaned_at"), "1");
    assert_has(&call().err, "the plugin is not installed");
    project.write_program(&format!("{VERSIONS}/1.0.0/bin/ralph"), "echo new");
    assert_eq!(call().out, "new\n");

    assert_eq!(ralph(&project, &["uninstall"], "other").code, 0);
    assert!(!script.exists());
}

#[test]
fn it_can_be_run_again_and_names_a_ralph_that_comes_earlier() {
    let project = with_plugin();
    let link = || ralph(&project, &["link", "tools"], "tools").out;
    assert!(link().ends_with("also after an update.\n"));
    project.write_program("path/ralph", "");
    assert_has(&link(), "path/ralph comes earlier on your PATH");
}

#[test]
fn another_program_of_that_name_is_neither_replaced_nor_removed() {
    let (project, theirs) = (with_plugin(), "../home/.local/bin/ralph");
    project.write_program(theirs, "echo theirs");
    let refusal = ralph(&project, &["link"], "other");
    assert_eq!(refusal.code, 1);
    assert_has(&refusal.err, "ralph link did not write it");
    assert_eq!(ralph(&project, &["uninstall"], "other").code, 0);
    assert_has(&project.read(theirs), "echo theirs");
}

#[test]
fn with_no_plugin_it_writes_nothing() {
    let project = with_plugin();
    project.write("plugins.json", "[]");
    assert_has(&ralph(&project, &["link"], "other").err, "not installed");
    assert!(files_under(&project.home).is_empty());
}
