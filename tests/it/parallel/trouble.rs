//! Bad input, and a world that changes, under `--jobs`.

use super::*;

#[test]
fn a_start_that_cannot_work_makes_nothing() {
    let project = Project::new();
    project.workers("exit 1");
    let refuses = |arguments: &[&str], part: &str| {
        assert_has(
            &project.runs(&[&["run", "--jobs"], arguments].concat(), 2),
            part,
        );
        assert!(!project.exists("Ralph/state.json") && project.told("A", 1).is_empty());
    };
    refuses(&["2"], "no prd.json");
    refuses(&["2", "A task"], "--jobs needs a PRD");
    project.write(PRD, prd(&[story("A")]));
    refuses(&["2"], "this is no git repository");
    project.commit_all();
    for count in ["0", "-1", "65", "many"] {
        refuses(&[count], "expected a number from 1 to 64");
    }
    refuses(&["2", "--story", "A"], "cannot be used with");
    refuses(&["2", "--verify", "no-such-program"], "cannot run");
    project.write(PRD, prd(&[story("A")]).replace("ralph/shop", "--force"));
    refuses(&["2"], "is no name for a branch");
    assert_eq!(project.git(&["branch"]), "* main\n");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);

    project.git(&["checkout", "--quiet", "--force", "-b", BRANCH]);
    refuses(&["2"], "switch --detach");
}

#[test]
fn an_agent_that_always_fails_ends_the_loop_before_it_costs_every_story() {
    let project = repository(&["A", "B", "C", "D", "E"].map(story));
    project.workers("echo no such model >&2; exit 1");
    let shown = project.runs(&["run", "--jobs", "1", "--story-attempts", "1"], 4);
    assert_has(
        &shown,
        "no such model (exit 1). That has cost 3 stories in a row.",
    );
    assert_eq!(project.told("D", 1), "");
}

#[test]
fn a_failed_set_up_starts_no_agent_and_each_worktree_is_set_up_once() {
    let project = repository(&["A", "B", "C"].map(story));
    project.workers(&format!(
        "meet A B; test -e installed && touch $RALPH_STORY; {MARK}"
    ));
    let in_workers = "test $RALPH_WORKER = 0 || ! echo no network";
    assert_has(
        &project.runs(&["run", "--jobs", "2", "--setup", in_workers], 3),
        "no network",
    );
    assert_has(project.state()["reason"].as_str().unwrap(), "the set-up");
    assert_eq!(project.told("A", 1), "");
    let setup = r#"touch installed unignored; echo $RALPH_WORKER >> "$OUT/set-up""#;
    project.runs(
        &[
            "run",
            "--resume",
            "--setup",
            setup,
            "--verify",
            "test -e unignored",
        ],
        0,
    );
    let mut workers: Vec<String> = project.read("../set-up").lines().map(Into::into).collect();
    workers.sort();
    assert_eq!(workers, ["0", "1", "2"]);
    assert_eq!(project.git(&["ls-tree", BRANCH, "unignored"]), "");
    assert_eq!(project.standing(), "completed 3");
}

#[test]
fn a_branch_that_someone_has_moved_pauses_the_loop_and_a_resume_lands_on_top() {
    let project = repository(&["A", "B"].map(story));
    project.workers(&format!("gate go; touch $RALPH_STORY; {MARK}"));
    let runner = project.begins(&["run", "--jobs", "2"]);
    project.have_begun(&["A", "B"]);
    project
        .write("theirs", "a person's")
        .git(&["add", "theirs"]);
    project.git(&["commit", "--quiet", "--message", "theirs"]);
    project.git(&["update-ref", "refs/heads/ralph/shop", "main"]);
    project.open("go");
    let shown = runner.exits(3);
    assert_has(&shown, "Someone moved the branch ralph/shop from ");
    assert_has(&shown, "Not landed A is saved: git show refs/ralph/");
    assert_eq!(project.git(&["diff", "main", BRANCH]), "");

    project.git(&["switch", "--quiet", BRANCH]);
    assert_has(&project.runs(&["run", "--resume"], 2), "is checked out in ");
    project.git(&["switch", "--quiet", "main"]);
    project.runs(&["run", "--resume"], 0);
    assert_eq!(project.landed(BRANCH).len(), 2);
    assert_eq!(project.file_on(BRANCH, "theirs"), "a person's");
    assert_eq!(project.standing(), "completed 2");
}

#[test]
fn a_check_that_fails_on_the_tip_too_pauses_the_loop_and_blames_no_story() {
    let project = repository(&[story("A")]);
    project.workers(&format!(r#"touch A "$OUT/down"; {MARK}"#));
    let check = r#"test $RALPH_WORKER != 0 || ! test -e "$OUT/down""#;
    let shown = project.runs(&["run", "--jobs", "2", "--verify", check], 3);
    assert_has(&shown, "the environment has broken");
    project.remove("../down");
    project.runs(&["run", "--resume"], 0);
    assert_eq!(project.standing(), "completed 1");
}

#[test]
fn a_write_that_fails_pauses_the_loop_with_its_cause_and_keeps_the_work() {
    let project = repository(&[story("A")]);
    project.workers(&format!("touch A; {MARK}"));
    // Git cannot write the branch, as on a full disk.
    let lock = project.path(".git/refs/heads/ralph/shop.lock");
    let check = format!(
        r#"! test -e A -a $RALPH_WORKER = 0 || test -e "$OUT/freed" || touch '{}'"#,
        lock.display()
    );
    let shown = project.runs(&["run", "--jobs", "2", "--verify", &check], 3);
    assert_has(&shown, "Not landed A is saved");
    assert_has(project.state()["reason"].as_str().unwrap(), "git failed");
    assert_eq!(project.marked(BRANCH), [""; 0]);
    std::fs::remove_file(lock).unwrap();
    project.open("freed");
    project.runs(&["run", "--resume"], 0);
    assert_eq!(project.landed(BRANCH), ["A"]);
    assert_eq!(project.standing(), "completed 1");
}

#[test]
fn a_protected_file_holds_in_every_worker() {
    let project = repository(&["A", "B"].map(story));
    project.workers(&format!(
        "touch $RALPH_STORY; test $RALPH_STORY = A || echo weaker > shared; {MARK}"
    ));
    let limits = ["--protect", "shared", "--story-attempts", "1"];
    assert_has(
        &project.runs(&[&["run", "--jobs", "2"], &limits[..]].concat(), 3),
        "shared is protected",
    );
    assert_eq!(project.landed(BRANCH), ["A"]);
}

#[test]
fn an_agents_own_branch_and_commits_become_one_commit_and_a_persons_edit_is_saved() {
    let project = repository(&[story("A")]);
    project.workers(&format!(
        "gate go; git switch -qc feature; touch A; git add A; git commit -qm wip; {MARK}"
    ));
    let runner = project.begins(&["run", "--jobs", "2"]);
    project.have_begun(&["A"]);
    let worktree = project.loops()[0]["run"]["worktree"]["root"].clone();
    project.write(
        &format!("{}/shared", worktree.as_str().unwrap()),
        "a person's edit",
    );
    project.open("go");
    let saved = project.with_id("refs/ralph/ID/displaced-1");
    assert_has(&runner.exits(0), &saved);
    assert_eq!(project.file_on(&saved, "shared"), "a person's edit");
    assert_eq!(project.file_on(BRANCH, "shared"), "one line\n");
    let subjects = project.git(&["log", "--format=%s", BRANCH, "--", "A"]);
    assert_eq!(subjects, "feat: A - Make A\n");
}
