//! `ralph clean`.

use std::path::PathBuf;

use serde_json::json;

use super::loops::DOES_ITS_STORY;
use super::*;

const COMMITS: &str = "touch made-$n; git add -A; git commit -qm work";

/// Runs a loop in a worktree, and gives the loop's id and the worktree.
fn run_in(project: &Project, name: &str, script: &str, code: i32) -> (String, PathBuf) {
    let flag = format!("--worktree={name}");
    let shown = project
        .agent(script)
        .runs(&["run", name, &flag, "--json"], code);
    let started = &events(&shown)[0];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    (
        text(&started["loop_id"]),
        text(&started["worktree"]["root"]).into(),
    )
}

/// A completed loop whose branch is merged, and whose notes are collected.
fn merged(project: &Project, name: &str) -> (String, PathBuf) {
    let (id, root) = run_in(project, name, &format!("{COMMITS}; {CLAIMS}"), 0);
    project.git(&["merge", &format!("ralph/{name}")]);
    project.ok(&["collect", &id]);
    (id, root)
}

fn repository() -> Project {
    let project = Project::new();
    project
        .write(".gitignore", "node_modules\n/Ralph\n")
        .commit_all();
    project
}

fn has_record(project: &Project, id: &str) -> (bool, bool) {
    let refs = project.git(&["for-each-ref", &format!("refs/ralph/{id}")]);
    (
        project.exists(&format!("Ralph/runs/{id}")),
        !refs.is_empty(),
    )
}

fn branches(project: &Project) -> String {
    project
        .git(&["branch", "--format=%(refname:short)"])
        .replace('\n', " ")
}

#[test]
fn merged_work_goes_after_a_yes_and_all_other_work_stays() {
    let project = repository();
    let (done, done_root) = merged(&project, "done");
    std::fs::write(done_root.join("node_modules"), "").unwrap();
    let (squashed, squashed_root) =
        run_in(&project, "squashed", &format!("{COMMITS}; {CLAIMS}"), 0);
    project.git(&["merge", "--squash", "ralph/squashed"]);
    project.git(&["commit", "-m", "squash"]);
    project.ok(&["collect", &squashed]);
    let kept = [
        run_in(&project, "unmerged", &format!("{COMMITS}; {CLAIMS}"), 0),
        run_in(&project, "dirty", &format!("touch new; {CLAIMS}"), 0),
        run_in(&project, "uncollected", CLAIMS, 0),
        run_in(&project, "blocked", "echo '<blocked>help</blocked>'", 3),
    ];
    project.git(&["worktree", "add", "../mine"]);

    let refused = project.ralph(&["clean"]);
    assert_eq!((refused.code, done_root.exists()), (1, true));
    for line in [
        "removes:\n  worktree done with its branch ralph/done\n",
        "worktree unmerged: its commits are not merged\n",
        ": new is not committed\n",
        &format!("`ralph collect {}` brings here\n", kept[2].0),
        &format!(": loop {} can be resumed\n", kept[3].0),
    ] {
        assert_has(&refused.out, line);
    }
    let cleaned = run(project.command(RALPH).arg("clean"), b"yes\n");
    assert_has(&cleaned.out, "removed 4 of 4");
    assert!(!done_root.exists() && !squashed_root.exists() && project.outside("mine").exists());
    assert_eq!(has_record(&project, &done), (false, false));
    for (id, root) in &kept {
        assert!(
            root.exists() && has_record(&project, id) == (true, true),
            "{id}"
        );
    }
    assert_eq!(
        branches(&project),
        "main mine ralph/blocked ralph/dirty ralph/uncollected ralph/unmerged "
    );
    assert_has(&project.ok(&["clean"]), "there is nothing to remove");
    assert_has(&project.ok(&["report", &done]), "completed");
    project.agent(CLAIMS).runs(&["run", "--resume"], 0);
}

#[test]
fn what_is_named_goes_but_an_unmerged_branch_stays_and_so_does_a_loop_at_work() {
    let project = repository();
    let (_, other) = merged(&project, "other");
    let (paused, root) = run_in(
        &project,
        "w",
        &format!("{COMMITS}; echo '<blocked>help</blocked>'"),
        3,
    );
    assert_eq!(project.ralph(&["clean", "--yes", "w", "nonesuch"]).code, 2);
    let shown = project.ok(&["clean", "--yes", &paused]);
    assert_has(&shown, "worktree w, although loop");
    assert_has(&shown, "the branch ralph/w stays");
    assert!(!root.exists() && other.exists());
    assert_eq!(has_record(&project, &paused), (false, false));
    assert_has(&project.ok(&["status", &paused]), "cancelled");

    let runner =
        project
            .agent(&format!("gate go; {CLAIMS}"))
            .begins(&["run", "more", "--worktree=other"]);
    project.is_called(3);
    assert_has(
        &project.ralph(&["clean", "--yes", "other"]).err,
        "is at work",
    );
    project.ok(&["clean", "--yes"]);
    assert!(other.exists());
    project.open("go");
    runner.exits(0);
}

#[test]
fn saved_attempts_and_the_refs_of_unknown_loops_stay_until_they_are_named() {
    let project = Project::new();
    project
        .stories(&json!([{"id": "A", "title": "First", "passes": false}]))
        .commit_all()
        .agent("touch half")
        .runs(&["run", "--commit", "--story-attempts=1"], 3);
    project.git(&["update-ref", "refs/ralph/elsewhere/start", "HEAD"]);
    assert_has(&project.ok(&["clean"]), "there is nothing to remove");
    project.ok(&["cancel"]);
    assert_has(
        &project.ok(&["clean", "--yes"]),
        "no other copy of stories/A/attempt-1",
    );
    let refs = || project.git(&["for-each-ref", "--format=%(refname)", "refs/ralph"]);
    let attempt = project.with_id("refs/ralph/ID/stories/A/attempt-1");
    let mut expected = [attempt.as_str(), "refs/ralph/elsewhere/start"];
    expected.sort_unstable();
    assert_eq!(refs().lines().collect::<Vec<_>>(), expected);
    project.ok(&["clean", "--yes", "elsewhere", &project.with_id("ID")]);
    assert_eq!(refs(), "");
}

#[test]
fn marks_that_only_the_worktree_has_keep_it() {
    let project = repository();
    let stories = [("A", false), ("B", true)]
        .map(|(id, passes)| json!({"id": id, "title": id, "passes": passes}));
    project.stories(&json!(stories)).agent(DOES_ITS_STORY);
    project.runs(&["run", "--worktree", "--commit"], 0);
    project.git(&["merge", "ralph/shop"]);
    let unmarked = project.read(PRD);
    project.ok(&["collect"]);
    project.write(PRD, unmarked);
    assert_has(&project.ok(&["clean"]), "it has marks or notes");
    project.mark("A");
    assert_has(&project.ok(&["clean", "--yes"]), "removed 2 of 2");
}

#[test]
fn work_that_appears_while_the_question_is_open_stays() {
    use std::io::{BufRead, BufReader, Write};
    let project = repository();
    let (_, root) = merged(&project, "w");
    let mut command = project.command(RALPH);
    command
        .arg("clean")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.any(|line| line.starts_with("Go ahead?")));
    std::fs::write(root.join("new"), "").unwrap();
    child.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    assert_has(
        &lines.collect::<String>(),
        "has changed meanwhile, and stays",
    );
    assert!(child.wait().unwrap().success() && root.join("new").exists());
}

#[test]
fn a_worktree_deleted_by_hand_is_forgotten_and_a_locked_one_stays() {
    let project = repository();
    std::fs::remove_dir_all(merged(&project, "gone").1).unwrap();
    let (_, locked) = merged(&project, "locked");
    project.git(&["worktree", "lock", locked.to_str().unwrap()]);
    assert_has(&project.ok(&["clean", "--yes"]), "git has it locked");
    assert_eq!(branches(&project), "main ralph/locked ");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 2);
}

#[test]
fn a_commit_that_only_the_worktrees_submodule_has_keeps_it() {
    let (project, library) = (repository(), Project::new());
    let url = library.commit_all().root.to_str().unwrap();
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        url,
        "lib",
    ]);
    project.git(&["commit", "-m", "submodule"]);
    let commits = "git -C lib -c user.name=a -c user.email=a@b commit -q --allow-empty -m inner";
    let (id, root) = run_in(&project, "w", &format!("{commits}; {COMMITS}; {CLAIMS}"), 0);
    assert_has(&project.ok(&["report", &id]), "ralph clean");
    project.git(&["merge", "ralph/w"]);
    project.ok(&["collect", &id]);
    assert_has(&project.ok(&["clean"]), "only it has the commits of lib");
    project.git(&[
        "-C",
        "lib",
        "fetch",
        root.join("lib").to_str().unwrap(),
        "HEAD",
    ]);
    project.ok(&["clean", "--yes"]);
    assert!(!root.exists());
}

#[test]
fn without_git_the_logs_go() {
    let project = Project::new();
    assert_has(&project.ok(&["clean"]), "there is nothing to remove");
    assert!(!project.exists("Ralph"));
    project.agent(CLAIMS).runs(&["run", "work"], 0);
    project.ok(&["clean", "--yes"]);
    assert!(
        !project.exists(&project.with_id("Ralph/runs/ID")) && project.exists("Ralph/summary.md")
    );
    assert_has(&project.ralph(&["follow"]).err, "events.jsonl is gone");
}

#[test]
fn work_that_is_only_being_tried_out_is_not_merged() {
    let project = repository();
    let (id, _) = run_in(&project, "w", &format!("{COMMITS}; {CLAIMS}"), 0);
    project.git(&["switch", "--detach", "ralph/w"]);
    project.ok(&["collect", &id]);
    assert_has(
        &project.ok(&["clean", "--yes"]),
        "worktree w: its commits are not merged",
    );
}
