//! A session whose agent enters a linked worktree.

use serde_json::json;

use crate::driver::*;

const TREE: &str = ".claude/worktrees/w";

fn inside(name: &str) -> String {
    format!("{TREE}/{name}")
}

impl Project {
    fn add_worktree(&self) -> &Self {
        self.git(&["worktree", "add", "--quiet", "-b", "side", TREE]);
        self
    }

    fn stops_in(&self, folder: &str, message: &str) -> Reply {
        let fields =
            json!({"cwd": self.path(folder), "prompt_id": "p", "last_assistant_message": message});
        self.session("a").hook("stop", fields)
    }

    fn enters(&self) -> Reply {
        self.add_worktree();
        self.session("a").hook(
            "post-tool-use",
            json!({"cwd": self.path(TREE), "tool_name": "EnterWorktree"}),
        )
    }
}

#[test]
fn the_checks_run_in_the_tree_that_the_session_is_in() {
    let project = Project::new();
    project
        .write("src/broken", "")
        .commit_all()
        .looping("work --verify '! test -e src/broken'");
    project.add_worktree().remove("src/broken");
    let refused = project.stops_in(&inside("src"), CLAIM).prompts("failed");
    refused.tells("follows the session into the worktree .claude/worktrees/w");
    project.remove(&inside("src/broken"));
    project.write("src/broken", "");
    project
        .stops_in("", CLAIM)
        .prompts("failed")
        .tells("back to the main checkout");
    project
        .stops_in(TREE, CLAIM)
        .stops_with("passed. The work is in the worktree w.");
}

#[test]
fn a_submodule_or_another_repository_is_no_worktree() {
    let project = Project::new();
    project
        .write("here", "")
        .commit_all()
        .looping("work --verify 'test -e here'");
    project.git(&["init", "--quiet", "vendor"]);
    project
        .stops_in("vendor", CLAIM)
        .stops_with("completed")
        .omits("worktree");
}

#[test]
fn changes_in_the_worktree_are_progress_and_its_removal_loses_no_loop() {
    let project = Project::new();
    project.commit_all().looping("work");
    project.enters().prompts("Task:\nwork");
    project
        .write(&inside("new.txt"), "x")
        .stops_in(TREE, "Learning: be brief")
        .goes_on();
    assert_eq!(
        project.json("Ralph/history.json")[0]["files"],
        json!(["new.txt"])
    );
    assert_has(&project.read(&inside("Ralph/progress.txt")), "be brief");
    assert_has(&project.ok(&["status"]), "on side");
    project.git(&["worktree", "remove", "--force", TREE]);
    project
        .stops_in("", "")
        .prompts("iteration 3")
        .tells("back to the main checkout");
}

#[test]
fn uncommitted_protected_files_come_along_and_are_protected_there() {
    let project = Project::new();
    project
        .write("tests/old", "1")
        .write("notes", "1")
        .commit_all();
    project
        .write("tests/old", "2")
        .write("tests/new", "1")
        .write("notes", "2")
        .looping("work --protect tests/");
    project
        .enters()
        .tells("The uncommitted changes to notes stay behind.");
    project.write(&inside("tests/new"), "gutted");
    project
        .stops_in(TREE, CLAIM)
        .prompts("tests/new is protected");
    project
        .write(&inside("tests/new"), "1")
        .stops_in(TREE, CLAIM)
        .stops_with("completed");
}

#[test]
fn a_protected_file_that_was_changed_before_ralph_followed_is_not_overwritten() {
    let project = Project::new();
    project
        .write("test", "1")
        .commit_all()
        .looping("work --protect test");
    project.add_worktree().write(&inside("test"), "gutted");
    project.stops_in(TREE, CLAIM).prompts("test is protected");
    assert_eq!(project.read(&inside("test")), "gutted");
}

#[test]
fn stories_are_marked_checked_and_committed_in_the_worktree() {
    let project = Project::new();
    let stories = json!([{"id": "A", "title": "Sell", "passes": false, "verify": "test -e sold"}]);
    project.commit_all().stories(&stories).looping("--commit");
    project.enters().prompts("Ralph/prd.json");
    let mark = || project.write(&inside(PRD), project.read(PRD).replace("false", "true"));
    mark().stops_in(TREE, "").prompts("`test -e sold` failed");
    assert_eq!(project.read(&inside(PRD)), project.read(PRD));
    mark()
        .write(&inside("sold"), "")
        .stops_in(TREE, "")
        .stops_with("Committed");
    assert_eq!(
        project.git(&["show", "--format=%s", "--name-only", "side"]),
        "feat: A - Sell\n\nRalph/prd.json\nsold\n"
    );
    assert_eq!(
        project.git(&["log", "--format=%s"]),
        "docs: add the work list Ralph/prd.json\nfirst\n"
    );
}

#[test]
fn a_loop_that_starts_in_a_worktree_works_there() {
    for folder in ["", TREE] {
        let project = Project::new();
        project.commit_all().add_worktree();
        std::fs::write(project.path(folder).join("plan.md"), "- [ ] Dig\n").unwrap();
        let typed = "--plan plan.md --verify 'test -e dug'";
        let fields = json!({"cwd": project.path(TREE), "command_name": "ralph:ralph-loop", "command_args": typed});
        project
            .session("a")
            .hook("user-prompt-expansion", fields)
            .prompts("box in plan.md")
            .tells("on side");
        project
            .write(&inside("plan.md"), "- [x] Dig\n")
            .write(&inside("dug"), "");
        project.stops_in(TREE, "").stops_with("completed");
    }
}

#[test]
fn a_resume_in_another_session_brings_the_loop_to_that_sessions_tree() {
    let project = Project::new();
    project.commit_all().looping("work --verify 'test -e done'");
    project.enters().goes_on();
    project.session("a").ends();
    let fields = json!({"cwd": project.root, "command_name": "ralph:ralph-resume"});
    project
        .session("b")
        .hook("user-prompt-expansion", fields)
        .tells("back to the main checkout");
    project
        .write("done", "")
        .session("b")
        .stops(CLAIM)
        .stops_with("completed");
}

#[test]
fn work_that_the_loop_left_in_a_worktree_is_named_in_the_outcome() {
    let project = Project::new();
    project.write("a", "").commit_all().looping("work");
    project.enters();
    project.write(&inside("b"), "");
    project
        .stops_in("", CLAIM)
        .stops_with("The loop left unmerged work in w, and did not check that work.");
}
