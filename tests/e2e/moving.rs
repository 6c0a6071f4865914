//! A session that moves: into a worktree, into the background, or to a later time.

use serde_json::json;

use crate::host::*;
use crate::terminal::Terminal;

fn enter() -> Blocks {
    tool("EnterWorktree", json!({"name": "side"}))
}

#[test]
fn work_that_breaks_the_check_in_an_entered_worktree_is_refused() {
    let (project, model) = (
        Project::new(),
        Model::new([enter(), bash("touch broken"), say(CLAIM)]),
    );
    let shown = project.commit_all().run(
        &model,
        "/ralph-loop tidy --verify '! test -e broken' --max-iterations 2",
    );
    assert_has(
        &shown,
        "follows the session into the worktree .claude/worktrees/side",
    );
    assert_has(&model.heard(3), "Claim refused");
    assert_eq!(project.standing(), "limit_reached 2");
}

#[test]
fn a_story_that_is_mended_in_an_entered_worktree_completes_and_is_committed_there() {
    let mend =
        bash("touch mended && sed -i.old s/false/true/ Ralph/prd.json && rm Ralph/prd.json.old");
    let (project, model) = (Project::new(), Model::new([enter(), mend, say("Done.")]));
    let prd = json!({"userStories": [{"id": "A", "title": "Mend", "passes": false, "verify": "test -e mended"}]});
    project
        .commit_all()
        .write("Ralph/prd.json", prd.to_string());
    assert_has(
        &project.run(&model, "/ralph-loop --commit"),
        "The work is in the worktree side. Committed",
    );
    assert_has(&model.heard(1), "Work on this story");
    assert_eq!(
        project.git(&["show", "--format=%s", "--name-only", "worktree-side"]),
        "feat: A - Mend\n\nRalph/prd.json\nmended\n"
    );
    assert!(!project.exists("mended"));
}

#[test]
fn leaving_the_worktree_brings_the_checks_back() {
    let leave = tool("ExitWorktree", json!({"action": "keep"}));
    let (project, model) = (
        Project::new(),
        Model::new([enter(), bash("touch done"), leave, say(CLAIM)]),
    );
    let shown = project.commit_all().run(
        &model,
        "/ralph-loop work --verify 'test -e done' --max-iterations 1",
    );
    assert_has(&shown, "back to the main checkout");
    assert_eq!(project.standing(), "limit_reached 1");
}

#[test]
fn a_scheduled_wake_up_is_waited_for_within_the_bound() {
    let schedule = tool(
        "ScheduleWakeup",
        json!({"delaySeconds": 600, "reason": "CI", "prompt": "Look again.", "noop": false}),
    );
    let (model, gate) = gated(2, [schedule, say("Waiting for CI."), say(CLAIM)]);
    let project = Project::new();
    let _session = project.begin(&model, "/ralph-loop work --background-wait 3s");
    project.reaches("waiting 1");
    assert_has(
        project.state()["reason"].as_str().unwrap(),
        "a wake-up that the agent scheduled",
    );
    project.reaches("running 2");
    gate.open();
    project.reaches("completed 2");
}

/// Ends the processes that `/bg` has left with the scratch home of this project.
struct Background<'a>(&'a Project, &'a Model);

impl Drop for Background<'_> {
    fn drop(&mut self) {
        let _ = self
            .0
            .isolated(claude(), self.1)
            .args(["daemon", "stop", "--any"])
            .output();
    }
}

#[test]
fn a_loop_goes_on_in_the_background() {
    let project = Project::new();
    let (model, gate) = gated(
        1,
        [
            bash("echo 1"),
            say("Working."),
            say("Working."),
            say("Working."),
            say(CLAIM),
        ],
    );
    let (terminal, _background) = (
        Terminal::open(&project, &model),
        Background(&project, &model),
    );
    terminal.types("/ralph-loop work");
    eventually("the turn is under way", || model.calls() == 2);
    let first = project.state()["session_id"].clone();
    terminal.types("/bg");
    eventually("the loop has moved", || {
        project.state()["session_id"] != first
    });
    gate.open();
    eventually("the loop completes", || {
        project.state()["status"] == "completed"
    });
    assert!(
        project
            .events("Ralph/Logs")
            .iter()
            .all(|event| event["event"] != "paused")
    );
}

#[test]
fn a_loop_that_waits_for_an_approval_is_woken_in_the_background() {
    let project = Project::vault(&["a.md"]);
    let ask = bash("echo 'For a.md' > Pending_Approval/SEND.md");
    let model = Model::new([
        ask,
        say("Asked."),
        bash("mv Needs_Action/a.md Done/"),
        say("Sent."),
    ]);
    let (terminal, _background) = (
        Terminal::open(&project, &model),
        Background(&project, &model),
    );
    terminal.types("/ralph-loop do a.md");
    project.reaches("waiting 1");
    let first = project.state()["session_id"].clone();
    terminal.types("/bg");
    eventually("the loop has moved", || {
        project.state()["session_id"] != first
    });
    project.ralph(&["approve"]);
    eventually("the loop completes", || {
        project.state()["status"] == "completed"
    });
}

#[test]
fn status_shows_a_permission_prompt_only_until_it_is_answered() {
    let (project, model) = (
        Project::new(),
        Model::new([
            bash("sh -c 'until test -e go; do sleep 0.1; done'"),
            say(CLAIM),
        ]),
    );
    let terminal = Terminal::open_unaided(&project, &model);
    terminal.types("/ralph-loop work");
    terminal.shows("Do you want to proceed?");
    eventually("status shows it", || {
        project
            .ralph(&["status"])
            .contains("asks for permission to use Bash")
    });
    eventually("status shows the work", || {
        // Claude Code ignores a key that comes just after its question.
        if terminal.screen().contains("Do you want to proceed?") {
            terminal.press("Enter");
        }
        project.ralph(&["status"]).contains(", running,")
    });
    project.write("go", "").reaches("completed 1");
}

#[test]
fn a_shell_that_sees_no_other_process_does_not_call_its_session_dead() {
    // Claude Code's sandbox hides processes in this way.
    let look = format!("unshare --user --map-root-user --pid --fork --mount-proc '{RALPH}' status");
    let (project, model) = (Project::new(), Model::new([bash(&look), say(CLAIM)]));
    project.run(&model, "/ralph-loop work");
    assert_has(&model.heard(1), ", running, iteration 1");
}
