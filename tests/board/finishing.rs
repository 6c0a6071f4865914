//! Merging a task, and discarding its work. Its pull request is in the end-to-end suite.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agent::{Agent, PLANS};
use crate::driver::*;
use crate::runs::{repository, worktree};
use crate::server::{Answer, Server, each};

impl Server {
    fn preview(&self, task: &str) -> Value {
        self.get(&format!("{task}/finish"))
    }

    fn finish_as_shown(&self, task: &str, action: &str, shown: &Value) -> Answer {
        self.post(
            &format!("{task}/{action}"),
            &json!({"revision": shown["revision"]}),
        )
    }

    pub fn finish(&self, task: &str, action: &str) -> Answer {
        self.finish_as_shown(task, action, &self.preview(task))
    }
}

/// Makes a task whose one turn does this work. Gives the task's route and its worktree.
fn worked(board: &Server, agent: &Agent, title: &str, work: &str) -> (String, PathBuf) {
    agent.does(work);
    agent.free();
    let task = board.task(title, false);
    let root = worktree(&board.takes_turn(&task, "completed"));
    (task, root)
}

fn checking(project: &Project, agent: &Agent, flags: &[&str]) -> Server {
    let agent = agent.command();
    Server::start(
        project.command(RALPH),
        &[flags, &["--agent-command", &agent]].concat(),
    )
}

/// All that a refused action must leave as it is.
fn standing(project: &Project, board: &Server, task: &str) -> [String; 5] {
    [
        project.git(&["for-each-ref"]),
        project.git(&["worktree", "list"]),
        project.git(&["status", "--porcelain", "--untracked-files=all"]),
        project.git(&["diff", "HEAD"]),
        board.get(task).to_string(),
    ]
}

#[test]
fn a_merge_lands_committed_and_uncommitted_work_as_one_checked_commit() {
    let (project, agent, _) = repository("");
    project
        .write(".gitignore", "installed")
        .write("old", "")
        .commit_all();
    let flags = [
        "--setup",
        "touch installed",
        "--verify",
        "test -e installed -a -e late",
    ];
    let board = checking(&project, &agent, &flags);
    let work =
        "echo a > early; git add early; git commit -qm 'Add <b>early</b>'; echo b > late; rm old
        echo 'Learning: use tabs'";
    let (task, root) = worked(&board, &agent, "--Add $(things)", work);
    project.write("meanwhile", "");
    project.git(&["add", "meanwhile"]);
    project.git(&["commit", "-m", "Meanwhile"]);
    project.write("README.md", "Half an edit");

    let shown = board.preview(&task);
    assert_eq!(
        each(&shown["commits"]["first"], "subject"),
        ["Add <b>early</b>"]
    );
    assert_eq!(
        shown["files"]["first"],
        json!([
            {"path": "early", "change": "added", "committed": true},
            {"path": "late", "change": "added", "committed": false},
            {"path": "old", "change": "deleted", "committed": false},
        ])
    );
    assert_eq!(
        json!([
            shown["target"],
            shown["verify"],
            shown["ignored"]["first"],
            shown["obstacles"]["merge"]
        ]),
        json!([
            "main",
            ["test -e installed -a -e late"],
            ["installed"],
            null
        ])
    );
    assert_has(
        shown["obstacles"]["pull_request"].as_str().unwrap(),
        "no remote",
    );
    let merged = board.finish_as_shown(&task, "merge", &shown).says("passed");
    assert_eq!(merged["commit"], project.git(&["rev-parse", "main"]).trim());
    assert_eq!(
        project.git(&["show", "--name-status", "--format=%an: %B"]),
        "test: --Add $(things)\n\n* Add <b>early</b>\n\n\nA\tearly\nA\tlate\nD\told\n"
    );
    assert!(project.exists("late") && project.exists("meanwhile") && !project.exists("installed"));
    assert_eq!(project.read("README.md"), "Half an edit");
    assert_has(&project.read("Ralph/progress.txt"), "use tabs");
    assert!(!root.exists());
    assert_eq!(project.git(&["branch"]), "* main\n");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    let card = board.get(&task);
    assert_eq!(
        json!([card["status"], card["ending"]]),
        json!(["done", "merged"])
    );
    board
        .finish_as_shown(&task, "merge", &shown)
        .is_refused(409, "is gone");

    agent.does("touch more");
    board.takes_turn(&task, "completed");
    assert!(board.get(&task)["ending"].is_null());
    assert_eq!(
        each(&board.preview(&task)["files"]["first"], "path"),
        ["more"]
    );
}

#[test]
fn a_merge_that_conflicts_fails_or_meets_a_persons_changes_changes_nothing() {
    let (project, agent, plain) = repository("");
    let (task, _) = worked(
        &plain,
        &agent,
        "Edit",
        "echo theirs > README.md; touch new bad",
    );
    let refused = |board: &Server, why: &str| {
        let before = standing(&project, board, &task);
        let answer = board.finish(&task, "merge");
        answer.is_refused(409, why);
        assert_eq!(standing(&project, board, &task), before);
        answer.body
    };
    let check = "echo '<i>```'; test ! -e bad";
    let failed = refused(
        &checking(&project, &agent, &["--verify", check]),
        "failed (exit 1)",
    );
    assert_eq!(failed["output"].as_str().unwrap().trim(), "<i>```");
    refused(
        &checking(&project, &agent, &["--verify", "false"]),
        "without the task too",
    );

    project.write("new", "mine");
    refused(&plain, "uncommitted changes to new");
    project.write(".gitignore", "new");
    refused(&plain, "Nothing was changed");
    assert_eq!(project.read("new"), "mine");
    project.remove("new");
    project.remove(".gitignore");
    project.write("README.md", "mine");
    refused(&plain, "uncommitted changes to README.md");
    project.git(&["commit", "--all", "-m", "Mine"]);
    refused(&plain, "conflicts with main in README.md");
    project.git(&["switch", "--detach"]);
    refused(&plain, "no branch");
}

#[test]
fn a_trusted_config_gives_a_merge_its_checks_and_protected_files() {
    let (project, agent, board) = repository("");
    let (task, _) = worked(&board, &agent, "Gut", "echo gutted > README.md");
    project.write(
        "Ralph/config.toml",
        "verify = [\"touch ../ran\"]\nprotect = [\"README.md\"]",
    );
    let shown = board.preview(&task);
    assert_eq!(shown["verify"], json!([]));
    assert_has(shown["warnings"][0].as_str().unwrap(), "is not trusted");
    assert_eq!(run(project.command(RALPH).arg("trust"), b"yes\n").code, 0);
    board
        .finish_as_shown(&task, "merge", &shown)
        .is_refused(409, "changed after");
    assert_eq!(board.preview(&task)["verify"], json!(["touch ../ran"]));
    board
        .finish(&task, "merge")
        .is_refused(409, "README.md is protected");
    assert_eq!(project.read("README.md"), "A shop");
}

#[test]
fn a_merge_with_the_loops_checks_has_their_time_limit_too() {
    let (project, agent, plain) = repository("");
    let slow = project.root.with_file_name("slow");
    let check = format!("test ! -e '{}' || sleep 20", slow.display());
    let flags = ["--verify", &check, "--verify-timeout", "3s"];
    let board = checking(&project, &agent, &flags);
    let (task, _) = worked(&board, &agent, "Slow", "touch first");
    fs::write(slow, "").unwrap();
    plain
        .finish(&task, "merge")
        .is_refused(409, "it was ended after 3 s");
}

#[test]
fn no_action_is_taken_on_anything_other_than_what_was_shown() {
    let (project, agent, board) = repository("");
    let idle = board.task("Idle", false);
    board
        .send("GET", &format!("{idle}/finish"), "")
        .is_refused(409, "no work yet");
    let (task, root) = worked(&board, &agent, "Moving", "touch first");
    board
        .act(&format!("{task}/merge"))
        .is_refused(400, "revision");
    let in_worktree =
        |arguments: &[&str]| project.git(&[&["-C", root.to_str().unwrap()], arguments].concat());
    let changes: [&dyn Fn(); 4] = [
        &|| fs::write(root.join("first"), "edited").unwrap(),
        &|| fs::write(root.join(".env"), "KEY=1").unwrap(),
        &|| _ = in_worktree(&["commit", "--allow-empty", "-m", "More"]),
        &|| _ = project.git(&["switch", "--create", "release"]),
    ];
    for change in changes {
        let shown = board.preview(&task);
        change();
        let before = standing(&project, &board, &task);
        for action in ["merge", "pull-request", "discard"] {
            board
                .finish_as_shown(&task, action, &shown)
                .is_refused(409, "changed after");
        }
        assert_eq!(standing(&project, &board, &task), before);
    }

    let (shown, other) = (board.preview(&task), project.board());
    let merge = |board: &Server| board.finish_as_shown(&task, "merge", &shown).status;
    let mut statuses = std::thread::scope(|scope| {
        [&board, &board, &other]
            .map(|board| scope.spawn(|| merge(board)))
            .map(|it| it.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409]);
    assert_eq!(project.git(&["log", "--format=%s"]), "Moving\nfirst\n");
}

#[test]
fn work_that_arrives_while_the_checks_run_stops_the_merge() {
    let (project, agent, plain) = repository("");
    let (task, root) = worked(&plain, &agent, "Late", "touch first");
    let edits = format!("touch '{}'", root.join("second").display());
    let commits = format!(
        "git -C '{}' commit --allow-empty -m Other",
        project.root.display()
    );
    for (check, why) in [(edits, "changed after"), (commits, "moved the branch")] {
        checking(&project, &agent, &["--verify", &check])
            .finish(&task, "merge")
            .is_refused(409, why);
        assert!(root.join("second").exists() && !project.exists("first"));
    }
}

#[test]
fn what_a_merge_leaves_out_is_named_and_stays_in_the_worktree() {
    let (project, agent, board) = repository("");
    let work = "touch code; echo KEY > .env; echo KEY > id_rsa; git add id_rsa; mkdir node_modules
        touch node_modules/a node_modules/b; head -c 6000000 /dev/zero > large";
    let (task, root) = worked(&board, &agent, "Careless", work);
    let shown = board.preview(&task);
    assert_eq!(
        each(&shown["left_out"]["first"], "path"),
        [".env", "id_rsa", "large", "node_modules/"]
    );
    board.finish(&task, "merge").says("still in");
    assert_eq!(project.git(&["ls-files"]), "README.md\ncode\n");
    assert!(
        [".env", "id_rsa", "large"]
            .iter()
            .all(|name| root.join(name).exists())
    );
    assert_eq!(board.preview(&task)["files"]["total"], 0);
    board.finish(&task, "discard").ok();
    assert!(!root.exists() && board.get(&task)["ending"] == "merged");
}

#[test]
fn the_preview_warns_of_shortcuts_and_of_a_plan_that_is_not_built() {
    let (project, agent, board) = repository("");
    project
        .write(
            "cart.test.js",
            "test('adds', () => {\n  expect(add()).toBe(1);\n});\n",
        )
        .commit_all();
    let skips = "sed s/^test/test.skip/ cart.test.js > new; mv new cart.test.js";
    let (task, _) = worked(&board, &agent, "Hasty", skips);
    assert_has(
        &board.preview(&task)["warnings"].to_string(),
        "cart.test.js",
    );

    board
        .send("PATCH", &task, r#"{"ralph_enabled": true}"#)
        .ok();
    agent.does(PLANS);
    board.runs_to(&task, "ralph/start-plan", "completed");
    let shown = board.preview(&task);
    assert_has(&shown["warnings"].to_string(), "has not been built");
    assert_eq!(shown["draft"], true);
}

#[test]
fn a_branch_is_merged_without_its_worktree_but_not_while_its_loop_is_at_work() {
    let (project, agent, board) = repository("touch work; git add work; git commit -qm Work");
    let task = board.task("Bare", false);
    board.start_turn(&task);
    agent.prompt(1);
    board
        .send("GET", &format!("{task}/finish"), "")
        .is_refused(409, "is running");
    agent.free();
    fs::remove_dir_all(worktree(&board.reaches(&task, "completed"))).unwrap();
    board
        .finish(&task, "merge")
        .says("No check was run. Its branch and worktree are removed.");
    assert!(project.exists("work"));
}

#[test]
fn a_discard_keeps_a_copy_and_the_next_start_begins_afresh() {
    let (project, agent, board) =
        repository("echo '- [x] all' > IMPLEMENTATION_PLAN.md; echo x > loose; touch .env");
    let settings = project.read(".git/config");
    let task = board.task("Wrong", true);
    agent.free();
    let built = board.runs_to(&task, "ralph/start-build", "completed");
    let (root, branch) = (
        worktree(&built),
        built["run"]["worktree"]["branch"].as_str().unwrap(),
    );
    assert_eq!(board.preview(&task)["stranded"]["first"], json!([".env"]));
    project.git(&["switch", "--ignore-other-worktrees", branch]);
    board
        .finish(&task, "discard")
        .is_refused(409, "is checked out in");
    project.git(&["switch", "main"]);

    let saved = format!("refs/ralph/{}/discarded-1", built["id"].as_str().unwrap());
    board.finish(&task, "discard").says(&saved);
    assert_eq!(project.git(&["show", &format!("{saved}:loose")]), "x\n");
    assert!(!root.exists() && !project.exists("loose"));
    assert_eq!(project.git(&["branch"]), "* main\n");
    assert_eq!(project.read(".git/config"), settings);
    let card = board.get(&task);
    assert_eq!(
        json!([card["status"], card["ending"]]),
        json!(["todo", "discarded"])
    );

    agent.does(
        "[ -e IMPLEMENTATION_PLAN.md -o -e loose ] || echo '- [x] anew' > IMPLEMENTATION_PLAN.md",
    );
    board.runs_to(&task, "ralph/start-build", "completed");
    assert_eq!(
        fs::read_to_string(root.join("IMPLEMENTATION_PLAN.md")).unwrap(),
        "- [x] anew\n"
    );
    board
        .finish(&task, "merge")
        .is_refused(409, "changed no file");
}

#[test]
fn a_state_that_names_a_persons_branch_deletes_nothing() {
    let (project, agent, board) = repository("");
    let (task, _) = worked(&board, &agent, "Edited", "touch work");
    project.git(&["branch", "precious"]);
    // The runner's last write to the state may come after the test's first.
    eventually("the state names that branch", || {
        let mut state = project.state();
        state["ralph"]["run"]["worktree"]["branch"] = "precious".into();
        project.write("Ralph/state.json", state.to_string());
        board.send("GET", &format!("{task}/finish"), "").status == 409
    });
    board
        .send("GET", &format!("{task}/finish"), "")
        .is_refused(409, "no worktree that Ralph made");
}
