use serde_json::json;

use crate::driver::*;

fn found_from(project: &Project, folder: &str, env: &[(&str, &str)]) -> String {
    project.write(&format!("{folder}/"), "");
    let mut status = project.command(RALPH);
    let out = run(
        status
            .args(["status", "--json"])
            .current_dir(project.path(folder))
            .envs(env.iter().copied()),
        b"",
    )
    .out;
    let dir = serde_json::from_str::<serde_json::Value>(&out).unwrap()["ralph_dir"]
        .as_str()
        .unwrap()
        .to_owned();
    dir[project.root.to_str().unwrap().len() + 1..].replace('\\', "/")
}

#[test]
fn the_ralph_folder_is_looked_for_in_order() {
    let project = Project::new();
    project.git(&["init"]);
    assert_eq!(found_from(&project, "src/deep", &[]), "Ralph");
    project.write("Vault/Needs_Action/", "");
    assert_eq!(found_from(&project, "src/deep", &[]), "Vault/Ralph");
    project.write("Ralph/", "");
    assert_eq!(found_from(&project, "src/deep", &[]), "Ralph");
    assert_eq!(found_from(&project, ".", &[("RALPH_DIR", "mine")]), "mine");
}

#[test]
fn the_search_stops_at_the_repositorys_root_and_skips_other_projects() {
    let project = Project::new();
    project
        .write("Ralph/", "")
        .write("inner/.git/", "")
        .write("inner/app/Ralph/", "");
    assert_eq!(found_from(&project, "inner/src", &[]), "inner/Ralph");
}

#[test]
fn several_vaults_are_not_guessed_between() {
    let project = Project::new();
    project
        .write("A/Needs_Action/a.md", "x")
        .write("B/Needs_Action/b.md", "x");
    project
        .session("a")
        .types("ralph-loop", "empty Needs_Action")
        .stops_with("several vaults here: A and B");
    project
        .looping("empty Needs_Action --ralph-dir B/Ralph")
        .stops("")
        .tells("b.md is still in B/Needs_Action");
}

#[test]
fn a_loop_in_a_folder_of_the_users_choice_is_found_by_its_session() {
    let project = Project::new();
    let session = project.looping("work --ralph-dir ../state");
    session.stops("").prompts("iteration 2");
    session.types("cancel-ralph", "").stops_with("cancelled");
    assert_has(
        &project.ok(&["status", "--ralph-dir", "../state"]),
        "cancelled, iteration 2",
    );
    assert!(!project.exists("Ralph"));
}

#[test]
fn the_loop_is_found_from_wherever_the_agent_went() {
    let project = Project::new();
    project.write("app/", "").ok(&["start", "work"]);
    let session = project.session("a").with_env("CLAUDE_PROJECT_DIR", "");
    session
        .hook("stop", json!({"cwd": project.path("app")}))
        .prompts("iteration 2");
    session
        .hook("stop", json!({"cwd": project.home}))
        .prompts("iteration 3");
}
