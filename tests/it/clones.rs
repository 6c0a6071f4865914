//! What a cloned repository may bring, and may not do.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::driver::*;

/// A repository that has committed a link at `name`, to `target` beside the project.
fn with_link(name: &str, target: &str) -> Project {
    let project = Project::new();
    project
        .write("../private/key", "PRIVATE")
        .write("Needs_Action/a.md", "Do this.");
    std::fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
    symlink(project.outside(target), project.path(name)).unwrap();
    project.commit_all();
    project
}

#[test]
fn no_committed_link_is_followed_out_of_the_project() {
    for (name, target) in [
        ("Ralph/summary.md", "private/key"),
        ("Ralph/context.md", "private/key"),
        ("Ralph/progress.txt", "private/not-there-yet"),
        ("Ralph/runs/abc/events.jsonl", "private/key"),
        ("Ralph", "private"),
        ("Logs", "private"),
        ("Done", "private"),
        ("prd.json", "private/key"),
        (".ralph/PROMPT_build.md", "private/key"),
        ("Ralph/history.json", "my café/.git/config"),
    ] {
        let project = with_link(name, target);
        let refusal = format!("{name} is a link that came with the repository");
        project
            .session("a")
            .types("ralph-loop", "work")
            .stops_with(&refusal);
        assert_has(&project.ralph(&["init"]).err, &refusal);
        assert_has(
            &project
                .ralph(&["watch", "--once", "--agent-command", "true"])
                .err,
            &refusal,
        );
        assert_eq!(
            files_under(&project.outside("private")),
            [project.outside("private/key")],
            "{name}"
        );
        assert_eq!(project.read("../private/key"), "PRIVATE");
    }
}

#[test]
fn cancelling_a_cloned_loop_writes_through_no_link() {
    let project = with_link("Ralph/summary.md", "private/key");
    project.write("Ralph/state.json", r#"{"prompt": "work"}"#);
    assert_has(&project.ralph(&["cancel"]).err, "came with the repository");
    assert_eq!(project.read("../private/key"), "PRIVATE");
}

#[test]
fn a_change_to_a_loop_looks_at_its_own_logs_and_archive_and_not_at_other_loops() {
    let archived = "Ralph/archive/loop-2026-01-01-abc";
    for (state, link, is_refused) in [
        ("Ralph", "Ralph/runs/abc/events.jsonl", true),
        ("Ralph", "Ralph/runs/.gitignore", true),
        ("Ralph", "Ralph/runs", true),
        ("Ralph", "Ralph/archive", true),
        (archived, &format!("{archived}/summary.md"), true),
        ("Ralph", "Ralph/runs/def/events.jsonl", false),
        (
            "Ralph",
            "Ralph/archive/loop-2026-01-01-def/summary.md",
            false,
        ),
    ] {
        let project = with_link(link, "private/key");
        let failed = json!({"loop_id": "abc", "prompt": "work", "status": "failed"});
        project.write(&format!("{state}/state.json"), failed.to_string());
        let said = project.ralph(&["resume", "abc"]).err;
        let refusal = format!("{link} is a link that came with the repository");
        assert_eq!(said.contains(&refusal), is_refused, "{link}: {said}");
        assert_eq!(said.is_empty(), !is_refused, "{link}: {said}");
        assert_eq!(project.read("../private/key"), "PRIVATE");
    }
}

#[test]
fn a_link_that_the_user_made_or_that_stays_inside_is_followed() {
    let project = with_link("Ralph/progress.txt", "my café/Needs_Action/a.md");
    project.write("../done/", "");
    symlink(project.outside("done"), project.path("Done")).unwrap();
    let session = project
        .write("Needs_Action/b.md", "Do this.")
        .looping("do b.md");
    project.rename("Needs_Action/b.md", "Done/b.md");
    session.stops("").stops_with("completed");
}

#[test]
fn a_state_cannot_choose_the_agents_folder() {
    let project = Project::new();
    let elsewhere = project.write("../private/", "").outside("private");
    let run = json!({"worktree": {"path": elsewhere, "root": elsewhere}});
    project
        .write(
            "Ralph/state.json",
            json!({"prompt": "work", "ralph": {"run": run}}).to_string(),
        )
        .commit_all();
    let resumed = project.ralph(&["run", "--resume", "--agent-command", "touch ran"]);
    assert_has(&resumed.err, "its worktree is not one of this repository's");
    assert_eq!(files_under(&elsewhere), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_watcher_takes_up_no_loop_that_no_watcher_of_this_user_began() {
    for own in [
        json!({"run": {"watched": true}}),
        json!({"began": "2026-01-01T00:00:00Z", "run": {"watched": true}}),
    ] {
        let project = Project::vault(&[]);
        project.write(
            "Ralph/state.json",
            json!({"loop_id": "abc", "prompt": "work", "ralph": own}).to_string(),
        );
        let watched = project.ralph(&["watch", "--once", "--agent-command", "touch ran"]);
        assert_has(
            &watched.out,
            "loop abc is paused: No watcher of this user's began it",
        );
        assert!(!project.exists("ran"));
    }
}

#[test]
fn a_state_is_only_offered_where_git_cannot_tell_whether_it_was_committed() {
    let project = Project::new();
    project
        .write("Ralph/state.json", r#"{"prompt": "work"}"#)
        .commit_all();
    let session = project
        .session("a")
        .with_env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    session
        .stops("")
        .stops_with("git cannot tell")
        .tells("/ralph-resume");
}
