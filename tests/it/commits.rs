use serde_json::json;

use crate::driver::*;

/// Each commit after the first, oldest first, with its files.
pub fn log(project: &Project) -> Vec<String> {
    let log = project.git(&[
        "log",
        "--reverse",
        "--format=@%s",
        "--name-only",
        "--no-renames",
    ]);
    log.split('@')
        .skip(2)
        .map(|commit| commit.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

fn with_stories(project: &Project) -> &Project {
    project.stories(&json!([{"id": "A", "title": "$(touch ran)", "verify": finds("a")}, {"id": "B", "title": "b"}, {"id": "C", "title": "c"}]))
}

/// A name that git would read as a pattern. Windows allows no star in one.
const WILD: &str = if cfg!(windows) { "0[a-z]" } else { "*" };

#[test]
fn each_passed_story_is_a_commit_on_its_branch_with_none_of_the_users_changes() {
    let project = Project::new();
    with_stories(&project)
        .write("edited", "1")
        .write("old", "1")
        .commit_all();
    project.git(&["init", "--bare", "../remote"]);
    project.git(&["remote", "add", "origin", "../remote"]);
    project
        .write("edited", "2")
        .write("staged", "")
        .write(&format!("un{WILD}"), "")
        .git(&["add", "staged"]);
    let session = project.session("a");
    session
        .types("ralph-loop", "--commit")
        .tells("now on the branch ralph/shop")
        .tells(&format!(
            "stay out of its commits: edited, staged and un{WILD}"
        ));
    project.mark("A");
    session.stops("").tells("sent back").omits("Committed");
    project
        .write("a", "")
        .write(WILD, "")
        .write("edited", "3")
        .git(&["mv", "old", "new"]);
    project.mark("A");
    session
        .stops("")
        .tells("Committed")
        .tells("Left out, for changes from before the loop: edited.");
    project.mark("B");
    project.mark("C");
    session.stops("").stops_with("completed");
    assert_eq!(
        log(&project),
        [
            format!("feat: A - $(touch ran) {WILD} {PRD} a new old"),
            format!("feat: B - b {PRD}"),
            format!("feat: C - c {PRD}"),
            project.with_id("chore: record the progress of loop ID Ralph/progress.txt"),
        ]
    );
    assert_eq!(
        project.git(&["status", "--porcelain", "--branch"]),
        format!("## ralph/shop\n M edited\nA  staged\n?? un{WILD}\n")
    );
    assert_eq!(project.git(&["ls-remote", "origin"]), "");
    assert!(!project.exists("ran"));
}

#[test]
fn what_was_there_before_stays_out_even_once_it_is_moved_or_no_longer_ignored() {
    let project = Project::new();
    with_stories(&project)
        .write(".gitignore", ".env\nkeys/\nRalph/")
        .commit_all();
    let session = project
        .write(".env", "secret")
        .write("keys/a", "")
        .write("notes", "mine")
        .looping("--commit");
    project
        .write(".gitignore", "Ralph/")
        .rename("notes", "docs/notes");
    project.mark("B");
    session.stops("").goes_on();
    assert_eq!(log(&project), ["feat: B - b .gitignore"]);
}

#[test]
fn the_branch_is_not_switched_to_another_prd_or_under_another_loop() {
    let project = Project::new();
    with_stories(&project)
        .commit_all()
        .git(&["branch", "ralph/shop"]);
    project
        .stories(&json!([{"id": "new"}]))
        .git(&["commit", "-am", "new"]);
    project
        .session("a")
        .types("ralph-loop", "--commit")
        .stops_with("has another version of the PRD");
    project.git(&["branch", "-D", "ralph/shop"]);
    for (running, cause) in [
        ("work", "is at work on this branch"),
        ("work --commit", "commits here too"),
    ] {
        project.looping(running);
        project
            .session("b")
            .types("ralph-loop", "--commit")
            .stops_with(cause);
    }
    assert_eq!(project.git(&["branch", "--show-current"]), "main\n");
}

#[test]
fn so_is_each_finished_task_ticked_box_or_kept_promise() {
    let project = Project::vault(&["a.md", "b.md"]);
    project
        .write("plan.md", "- [ ] one\n- [ ] two")
        .write(".gitignore", "Logs/\nRalph/")
        .commit_all();
    let session = project.looping("empty Needs_Action --commit");
    for task in ["a.md", "b.md"] {
        project.rename(&format!("Needs_Action/{task}"), &format!("Done/{task}"));
        session.stops("").tells("Committed");
    }
    let session = project.looping("--plan plan.md --commit");
    project.write("plan.md", "- [x] one\n- [ ] two");
    session.stops("").tells("Committed");
    let session = project.looping("tidy up --commit");
    project.write("tidy", "");
    session.stops("").omits("Committed");
    session.stops(CLAIM).tells("Committed");
    let expected = [
        "finish a.md Done/a.md Needs_Action/a.md",
        "finish b.md Done/b.md Needs_Action/b.md",
        "one plan.md",
        "tidy up tidy",
    ];
    assert_eq!(
        log(&project),
        expected.map(|commit| format!("feat: {commit}"))
    );
}

#[cfg(unix)]
pub fn with_hook(script: &str) -> Project {
    use std::os::unix::fs::PermissionsExt;
    let (project, hook) = (Project::new(), ".git/hooks/pre-commit");
    with_stories(&project)
        .commit_all()
        .write(hook, format!("#!/bin/sh\n{script}"));
    std::fs::set_permissions(project.path(hook), std::fs::Permissions::from_mode(0o755)).unwrap();
    project
}

#[cfg(unix)]
#[test]
fn a_cancel_during_a_commit_prompts_no_further_turn() {
    let project = with_hook(&format!("'{RALPH}' cancel"));
    let session = project.looping("--commit");
    project.mark("B");
    session.stops("").stops_with("cancelled");
}

#[cfg(unix)]
#[test]
fn a_commit_that_cannot_be_made_is_reported_and_the_loop_goes_on() {
    let project = with_hook("echo lint failed; exit 1");
    let session = project.looping("--commit");
    project.mark("B");
    session
        .stops("")
        .goes_on()
        .tells("It was not committed: lint failed.")
        .prompts("lint failed. Mend that");
    assert_has(&project.ok(&["status"]), "lint failed");
    project.git(&["switch", "main"]);
    project.mark("C");
    session
        .stops("")
        .goes_on()
        .tells("has left the branch ralph/shop");
    assert_eq!(log(&project), [""; 0]);
}

#[test]
fn a_project_where_it_cannot_work_starts_nothing() {
    let project = Project::new();
    let session = with_stories(&project).session("a");
    session
        .types("ralph-loop", "--commit")
        .stops_with("no git repository");
    project.commit_all();
    for branch in ["--orphan", "a b", "@{-1}"] {
        project.write(
            PRD,
            json!({"branchName": branch, "stories": [{"id": 1}]}).to_string(),
        );
        session
            .types("ralph-loop", "--commit")
            .stops_with("is no name for a branch");
    }
    assert!(!project.exists("Ralph/state.json"));
}
