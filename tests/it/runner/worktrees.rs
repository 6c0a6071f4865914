use std::path::PathBuf;

use serde_json::json;

use super::loops::DOES_ITS_STORY;
use super::playbook::{PLANS, TICKS};
use super::*;

const COMMITS: &str = "git add -A; git commit -qm work";

pub fn worktree(project: &Project) -> PathBuf {
    project.loops()[0]["run"]["worktree"]["path"]
        .as_str()
        .unwrap()
        .into()
}

fn with_stories() -> Project {
    let project = Project::new();
    project.write("code", "old").commit_all();
    project.stories(&json!([{"id": "A", "title": "First", "passes": false, "verify": "test -e A"}, {"id": "B", "title": "Second", "passes": false}]));
    project
}

#[test]
fn the_main_checkout_is_untouched_and_the_summarys_commands_merge_the_work() {
    let project = with_stories();
    project
        .write(".ralph/notes.md", "ours")
        .write(".ralph/STOP", "");
    project.agent(&format!(
        "cat .ralph/notes.md > code; {DOES_ITS_STORY}; {COMMITS}"
    ));
    let before = (
        project.git(&["status", "--porcelain", "-uall"]),
        project.read(PRD),
    );
    let shown = project.runs(&["run", "--worktree"], 0);
    assert_eq!(project.read(PRD), before.1);
    assert_eq!(
        project
            .git(&["status", "--porcelain", "-uall"])
            .replace("?? .ralph/STOP\n", ""),
        before.0.replace("?? .ralph/STOP\n", "")
    );
    assert_eq!(
        (project.read("code"), project.standing()),
        ("old".into(), "completed 2".into())
    );
    let folder = worktree(&project);
    assert!(!folder.starts_with(&project.root) && folder.join("B").exists());
    for label in ["Merge", "Remove"] {
        let line = shown
            .lines()
            .find_map(|line| line.trim().strip_prefix(label))
            .unwrap();
        assert_eq!(
            run(project.command("sh").args(["-c", line]), b"").code,
            0,
            "{line}"
        );
    }
    assert!(project.read("code") == "ours" && project.exists("A") && !folder.exists());
}

#[test]
fn two_stories_run_side_by_side_but_no_story_twice() {
    let project = with_stories();
    project.agent(&format!("gate go; {DOES_ITS_STORY}"));
    let runners = [("A", 1), ("B", 2)].map(|(story, calls)| {
        let runner = project.begins(&["run", "--worktree", "--story", story, "--commit"]);
        project.is_called(calls);
        runner
    });
    assert_has(
        &project.runs(&["run", "--worktree=again", "--story", "A"], 2),
        "already holds Ralph/prd.json",
    );
    assert_has(&project.runs(&["run"], 2), "already holds Ralph/prd.json");
    assert_has(
        &project.runs(&["run", "other work", "--worktree=shop-a"], 2),
        "already holds the worktree shop-a",
    );
    project.open("go");
    for runner in runners {
        runner.exits(0);
    }
    assert_eq!(
        project.git(&["branch", "--format=%(refname:short) %(subject)"]),
        "main first\nralph/shop-a feat: A - First\nralph/shop-b feat: B - Second\n"
    );
}

#[test]
fn build_finds_what_plan_left_and_work_that_is_not_committed_stays() {
    let project = Project::new();
    project
        .commit_all()
        .agent(PLANS)
        .runs(&["plan", "--worktree", "--goal", "--force `x` ../é"], 0);
    let shown = project
        .agent(TICKS)
        .runs(&["build", "--worktree", "--goal", "--force `x` ../é"], 0);
    assert_has(&shown, "not committed: IMPLEMENTATION_PLAN.md");
    assert!(worktree(&project).join("IMPLEMENTATION_PLAN.md").exists());
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_vault_stays_in_the_main_checkout() {
    let project = Project::vault(&["a.md"]);
    project
        .commit_all()
        .agent("mv \"$OUT\"/my*/Needs_Action/a.md \"$OUT\"/my*/Done/")
        .runs(&["run", "do a.md", "--worktree"], 0);
    assert_has(
        &project.prompt(1),
        &format!("to {} once really done", project.path("Done").display()),
    );
}

#[test]
fn a_start_that_is_refused_leaves_no_worktree() {
    let project = Project::new();
    assert_has(
        &project
            .agent("true")
            .runs(&["run", "work", "--worktree"], 2),
        "this is no git repository",
    );
    project.git(&["init"]);
    assert_has(
        &project.runs(&["run", "work", "--worktree"], 2),
        "the repository has no commit",
    );
    assert_has(
        &project
            .commit_all()
            .runs(&["run", "work", "--worktree=../x"], 2),
        "letters, digits and dashes",
    );
    assert_has(
        &project.runs(&["run", "work", "--worktree", "--protect", "nothing"], 2),
        "matches no file",
    );
    project.rename("../bin/agent", "untracked-agent");
    assert_has(
        &project.runs(
            &[
                "run",
                "work",
                "--worktree",
                "--agent-command",
                "./untracked-agent",
            ],
            2,
        ),
        "cannot run ./untracked-agent",
    );
    assert_eq!(
        (
            project.git(&["worktree", "list"]).lines().count(),
            project.git(&["branch"]).lines().count()
        ),
        (1, 1)
    );
    assert!(!project.exists("Ralph"));
}

#[test]
fn a_worktrees_loop_is_resumed_there_and_never_in_the_main_checkout() {
    let project = Project::new();
    project.commit_all().agent(&format!(
        "touch made-$n; [ $n = 1 ] && echo '<blocked>help</blocked>' || {CLAIMS}"
    ));
    project.runs(
        &["run", "work", "--worktree", "--verify", "test -e made-2"],
        3,
    );
    project
        .session("a")
        .types("ralph-resume", "")
        .stops_with("works in a worktree");
    project.runs(&["run", "--resume"], 0);
    assert!(worktree(&project).join("made-2").exists() && !project.exists("made-2"));
}

#[test]
fn a_worktree_that_was_deleted_by_hand_is_made_again_from_its_branch() {
    let project = Project::new();
    project
        .commit_all()
        .agent(&format!("touch made-$n; {COMMITS}; {CLAIMS}"))
        .runs(&["run", "work", "--worktree=w"], 0);
    std::fs::remove_dir_all(worktree(&project)).unwrap();
    assert_has(
        &project.runs(&["run", "work", "--worktree=w"], 0),
        "2 commits on ralph/w",
    );
}
