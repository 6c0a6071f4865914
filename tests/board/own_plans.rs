//! Each task's own plan, the STOP file, and how an ordinary Run ends.

use std::fs;

use serde_json::{Value, json};

use crate::agent::{BUILDS, PLANS};
use crate::driver::*;
use crate::runs::{repository, worktree};
use crate::server::Server;

const PLAN: &str = "IMPLEMENTATION_PLAN.md";
const COMMITS: &str = "git add --all; git commit --quiet --all --message work";
const PROMISES: &str = "echo '<promise>COMPLETE</promise>'";

impl Server {
    /// Starts a task's run by this action, and waits until the loop has that status.
    #[track_caller]
    pub fn runs_to(&self, task: &str, action: &str, status: &str) -> Value {
        self.act(&format!("{task}/{action}")).ok();
        self.reaches(task, status)
    }

    /// Starts an ordinary task's turn as the page does.
    #[track_caller]
    pub fn start_turn(&self, task: &str) {
        self.post(&format!("{task}/run"), &json!({"needs_promise": false}))
            .ok();
    }

    #[track_caller]
    pub fn takes_turn(&self, task: &str, status: &str) -> Value {
        self.start_turn(task);
        self.reaches(task, status)
    }
}

#[test]
fn two_tasks_that_commit_everything_merge_without_meeting_in_the_plan() {
    for is_tracked in [false, true] {
        let (project, agent, board) = repository("");
        project.write(PLAN, "- [x] the project's own\n");
        if is_tracked {
            project.commit_all();
        }
        // The user's own list of ignored files still holds in the worktree.
        fs::create_dir_all(project.home.join(".config/git")).unwrap();
        fs::write(project.home.join(".config/git/ignore"), "*.swp").unwrap();
        agent.free();
        let branches = ["one", "two"].map(|name| {
            let task = board.task(name, true);
            agent.does(&format!("[ -e {PLAN} ] || echo '- [ ] {name}' > {PLAN}"));
            let planned = board.runs_to(&task, "ralph/start-plan", "completed");
            agent.does(&format!(
                "echo '- [x] {name}' > {PLAN}; touch {name} a.swp; {COMMITS}"
            ));
            let plan = worktree(&planned).join(PLAN);
            assert_eq!(
                fs::read_to_string(&plan).unwrap(),
                format!("- [ ] {name}\n")
            );
            let built = board.runs_to(&task, "ralph/start-build", "completed");
            let detail = board.get(&format!("/loops/{}", built["id"].as_str().unwrap()));
            assert_eq!(detail["work"]["text"], format!("- [x] {name}\n"));
            built["run"]["worktree"]["branch"]
                .as_str()
                .unwrap()
                .to_owned()
        });
        for branch in &branches {
            project.git(&["merge", "--no-edit", branch]);
        }
        assert!(project.exists("one") && project.exists("two") && !project.exists("a.swp"));
        assert_eq!(project.read(PLAN), "- [x] the project's own\n");
        // The main checkout's own plan is not hidden along with the tasks'.
        project.write(PLAN, "edited");
        assert_has(&project.git(&["status", "--short"]), PLAN);
    }
}

#[test]
fn a_plan_of_the_main_checkout_reaches_a_task_by_no_route() {
    let (project, agent, board) = repository("ls . .ralph > ../seen");
    project
        .write(".gitignore", "fix_plan.md")
        .write(".worktreeinclude", "fix_plan.md")
        .commit_all()
        .write("fix_plan.md", "- [x] ignored\n")
        .write(".ralph/IMPLEMENTATION_PLAN.md", "- [x] untracked\n")
        .write(
            ".ralph/PROMPT_build.md",
            "Study @.ralph/IMPLEMENTATION_PLAN.md.",
        );
    agent.free();
    let task = board.task("New", false);
    board.takes_turn(&task, "completed");
    board
        .send(
            "PATCH",
            &task,
            r#"{"ralph_enabled": true, "build_iterations": 1}"#,
        )
        .ok();
    let built = board.runs_to(&task, "ralph/start-build", "limit_reached");
    let seen = fs::read_to_string(worktree(&built).join("../seen")).unwrap();
    assert!(
        seen.contains("PROMPT_build.md") && !seen.to_lowercase().contains("plan"),
        "{seen}"
    );
    let prompt = agent.prompt(2);
    assert_has(&prompt, "Study @.ralph/IMPLEMENTATION_PLAN.md.");
    assert_has(&prompt, "The plan is .ralph/IMPLEMENTATION_PLAN.md.");
    assert_eq!(
        project.read(".ralph/IMPLEMENTATION_PLAN.md"),
        "- [x] untracked\n"
    );
}

#[test]
fn a_worktree_from_before_own_plans_keeps_its_plan_and_its_merge_leaves_the_plan_out() {
    let (project, agent, board) = repository(&format!("{PLANS}; {COMMITS} --allow-empty"));
    project.write("Ralph/board/old.md", "---\nralph_enabled: true\n---\n# Old");
    agent.free();
    // This is the line with which release 0.1.0 started a task.
    project.ok(&[
        "plan",
        "--goal=Old",
        "--worktree=old",
        "--agent-command",
        &agent.command(),
    ]);
    agent.does(BUILDS);
    let built = board.runs_to("/tasks/old", "ralph/start-build", "completed");
    assert_eq!(built["current_iteration"], 2);
    board.finish("/tasks/old", "merge").ok();
    assert!(project.exists("built.txt") && !project.exists(PLAN));
}

#[test]
fn a_promise_with_no_plan_is_not_a_plan_and_clean_keeps_a_plan_that_is_not_built() {
    let (project, agent, board) = repository(PROMISES);
    project.write(PLAN, "- [ ] another task's\n").commit_all();
    let task = board.task("Lazy", true);
    board.send("PATCH", &task, r#"{"plan_iterations": 2}"#).ok();
    agent.free();
    let ended = board.runs_to(&task, "ralph/start-plan", "limit_reached");
    assert_has(
        ended["reason"].as_str().unwrap(),
        "there is no IMPLEMENTATION_PLAN.md",
    );

    agent.does(&format!("{PLANS}; {PROMISES}"));
    let planned = board.runs_to(&task, "ralph/start-plan", "completed");
    let said = run(project.command(RALPH).arg("clean"), b"yes\n").out;
    assert_has(&said, "IMPLEMENTATION_PLAN.md is not committed");
    assert!(worktree(&planned).join(PLAN).exists());
}

#[test]
fn the_stop_file_is_not_committed_by_an_agent_that_commits_everything() {
    let (project, agent, board) = repository(&format!("touch work; {COMMITS}"));
    project.write(".ralph/notes.md", "Tracked").commit_all();
    let task = board.task("Stopped", true);
    board.act(&format!("{task}/ralph/start-build")).ok();
    agent.prompt(1);
    board.act(&format!("{task}/ralph/stop")).ok();
    agent.free();
    let stopped = board.reaches(&task, "cancelled");
    let branch = stopped["run"]["worktree"]["branch"].as_str().unwrap();
    assert_eq!(
        project.git(&["diff", "--name-only", "main", branch]),
        "work\n"
    );
}

#[test]
fn an_ordinary_run_completes_with_its_turn_unless_something_went_wrong() {
    let (project, agent, _) = repository("");
    let flags = [
        "--verify",
        "test ! -e broken",
        "--agent-command",
        &agent.command(),
    ];
    let board = Server::start(project.command(RALPH), &flags);
    agent.free();
    for (work, status, reason) in [
        (
            "touch fine",
            "completed",
            "finished its turn. Ralph ran `test ! -e broken`: passed.",
        ),
        ("touch broken", "limit_reached", "`test ! -e broken` failed"),
        (
            "touch half; echo Oops; exit 1",
            "limit_reached",
            "The agent failed",
        ),
        (
            "echo '<blocked>Which key?</blocked>'",
            "paused",
            "Which key?",
        ),
    ] {
        agent.does(work);
        let ended = board.takes_turn(&board.task(work, false), status);
        assert_has(ended["reason"].as_str().unwrap(), reason);
        assert_eq!(ended["run"]["one_turn"], json!(true));
    }
    assert!(!agent.prompt(1).contains("<promise>"));
}
