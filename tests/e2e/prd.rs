use serde_json::json;

use crate::host::*;
use crate::terminal::Terminal;

const DRAFT: &str = "AI_Employee_Vault/Ralph/tasks/prd-email-workflow.md";
const PRD: &str = "AI_Employee_Vault/Ralph/prd.json";
const TEXT: &str = "\
# PRD: Email workflow

### US-001: Draft
**Acceptance Criteria:**
- [ ] Works correctly
**Verify:** `test -e draft || { echo there is no draft; false; }`

### US-002: Send
**Depends on:** US-001
**Acceptance Criteria:**
- [ ] A file called sent exists
**Verify:** `test -e sent`
";

fn vault() -> Project {
    let project = Project::new();
    project
        .write("AI_Employee_Vault/Needs_Action/", "")
        .commit_all();
    project
}

/// A session in which no tool is allowed beforehand.
fn unaided(project: &Project, model: &Model, prompt: &str) -> String {
    Running::new(
        project
            .headless(model, prompt)
            .args(["--plugin-dir", REPOSITORY]),
    )
    .finish()
}

/// Does some work, and marks the first story that is still open.
fn mark(work: &str) -> Blocks {
    bash(&format!(
        "{work}; perl -0pi -e 's/\"passes\": false/\"passes\": true/' {PRD}"
    ))
}

#[test]
fn the_three_steps_lead_from_an_idea_to_finished_stories() {
    let project = vault();
    let write = tool(
        "Write",
        json!({"file_path": project.path(DRAFT), "content": TEXT}),
    );
    let model = Model::new([
        write,
        bash(&format!("ralph prd check {DRAFT}")),
        say("Written."),
    ]);
    unaided(
        &project,
        &model,
        "/prd \"Email approval workflow implementation\"",
    );
    assert_has(
        &model.heard(0),
        "PRDs go in AI_Employee_Vault/Ralph/tasks/, as prd-NAME.md. Nobody is here",
    );
    assert_has(&model.heard(2), "2 stories, 0 passed. 0 errors, 1 warning.");

    let read = tool("Read", json!({"file_path": project.path(DRAFT)}));
    let edit = json!({"file_path": project.path(DRAFT), "old_string": "Works correctly", "new_string": "A file called draft exists"});
    let model = Model::new([
        read,
        tool("Edit", edit),
        bash(&format!("ralph prd convert {DRAFT}")),
        say("Mended."),
    ]);
    unaided(&project, &model, &format!("/ralph-converter \"{DRAFT}\""));
    assert_has(&model.heard(0), "line 5: US-001 has a vague criterion");
    assert_eq!(
        project.json(PRD)["userStories"][0]["acceptanceCriteria"],
        json!(["A file called draft exists"])
    );

    let model = Model::new([
        mark("true"),
        say("Done."),
        mark("touch draft"),
        say("Done."),
        mark("touch sent"),
        say("Done."),
    ]);
    let shown = project.run(&model, "/ralph-loop --max-iterations 15 --commit");
    assert_has(&shown, "US-001 was sent back.");
    assert_has(&model.heard(2), "```\nthere is no draft\n```");
    assert_has(&model.heard(4), "no other: US-002: Send");
    assert_has(
        &shown,
        "completed at iteration 3 of 15. All 2 stories pass, and Ralph ran",
    );
    assert_eq!(
        project.git(&["log", "--format=%s", "main..ralph/email-workflow"]),
        format!(
            "chore: record the progress of loop {}\nfeat: US-002 - Send\nfeat: US-001 - Draft\ndocs: add the work list {PRD}\n",
            project.json("AI_Employee_Vault/Ralph/state.json")["loop_id"]
                .as_str()
                .unwrap()
        )
    );
}

#[test]
fn a_sound_prd_is_converted_with_no_model_call() {
    let (project, model) = (vault(), Model::new([say("unused")]));
    project.write(DRAFT, TEXT.replace("Works correctly", "A draft exists"));
    assert_has(&unaided(&project, &model, "/ralph-converter"), "2 stories");
    assert_eq!((model.calls(), project.exists(PRD)), (0, true));
}

#[test]
fn after_its_questions_the_check_needs_no_permission_and_is_this_ralph() {
    use std::os::unix::fs::PermissionsExt;
    let project = vault();
    let model = Model::new([
        say("1. Which? A or B"),
        bash(&format!("ralph prd check {DRAFT}")),
        say("Written."),
    ]);
    let terminal = Terminal::open_unaided(project.write(DRAFT, TEXT), &model);
    let rival = project.outside("bin/ralph");
    std::fs::write(&rival, "#!/bin/sh\necho another tool").unwrap();
    std::fs::set_permissions(rival, std::fs::Permissions::from_mode(0o755)).unwrap();
    terminal.types("/prd email");
    terminal.shows("Which?");
    assert_has(&model.heard(0), "A person is here");
    terminal.types("1A");
    terminal.shows("Written.");
    assert_has(&model.heard(2), "2 stories");
}

#[test]
fn the_model_can_take_up_prd_when_asked_in_words() {
    let project = vault();
    let model = Model::new([
        tool("Skill", json!({"skill": "ralph:prd", "args": "email"})),
        say("Written."),
    ]);
    Running::new(
        project
            .headless(&model, "write a PRD for email")
            .args(PLUGIN)
            .arg("Skill"),
    )
    .finish();
    assert_has(&model.heard(1), "PRDs go in AI_Employee_Vault/Ralph/tasks/");
}
