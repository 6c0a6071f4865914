//! A person's commands, and the limits, under `--jobs`.

use super::*;

#[test]
fn a_pause_lets_the_turns_end_and_land_and_context_reaches_every_worker_once() {
    let project = repository(&["A", "B", "C", "D"].map(story));
    project.workers(&format!(
        "gate go; touch $RALPH_STORY
        if test $RALPH_STORY = A -o $TURN = 2 -o $RALPH_STORY = D; then {MARK}; fi"
    ));
    let runner = project.begins(&["run", "--jobs", "3"]);
    project.have_begun(&["A", "B", "C"]);
    let status = project.ok(&["status"]);
    for part in ["Worker 2   B, iteration 2", "Queue      empty"] {
        assert_has(&status, part);
    }
    assert_eq!(
        project.loops()[0]["run"]["jobs"]["workers"][2]["story"],
        "C"
    );
    project.ok(&["context", "Use tabs."]);
    eventually("the context is taken", || {
        !project.exists("Ralph/context.md")
    });
    project.ok(&["pause"]);
    project.open("go");
    runner.shows("A landed as");
    eventually("all turns end", || project.logged("Ralph/Logs").len() == 3);
    assert_eq!(project.standing(), "paused 3");
    assert_eq!(project.told("B", 2) + &project.told("D", 1), "");
    project.ok(&["resume"]);
    runner.exits(0);
    for (id, turn) in [("B", 2), ("C", 2), ("D", 1)] {
        assert_eq!(
            project.told(id, turn).matches("Use tabs.").count(),
            1,
            "{id}"
        );
    }
}

#[test]
fn a_cancel_ends_every_agent_and_says_where_the_work_is() {
    let project = repository(&["A", "B"].map(story));
    project.workers(r#"echo $RALPH_STORY > draft; echo $$ > "$OUT/pid-$RALPH_STORY"; touch "$OUT/wrote-$RALPH_STORY"; sleep 600"#);
    let runner = project.begins(&["run", "--jobs", "2"]);
    eventually("both work", || {
        ["../wrote-A", "../wrote-B"]
            .iter()
            .all(|it| project.exists(it))
    });
    assert_has(
        &project.ok(&["clean"]),
        &project.with_id("worktree ID-worker-2: loop ID is at work"),
    );
    project.ok(&["cancel"]);
    let shown = runner.exits(130);
    for id in ["A", "B"] {
        let alive = format!("kill -0 {}", project.read(&format!("../pid-{id}")));
        assert_ne!(run(project.command("sh").args(["-c", &alive]), b"").code, 0);
        let label = format!("  Not landed {id} is in ");
        let folder = shown
            .lines()
            .find_map(|line| line.strip_prefix(&label))
            .expect(&shown);
        assert_eq!(project.read(&format!("{folder}/draft")), format!("{id}\n"));
    }
    let cleaned = run(project.command(RALPH).arg("clean"), b"yes\n").out;
    assert_has(&cleaned, "worker-1: draft is not committed");
    project.git(&["switch", "--quiet", BRANCH]);
}

#[test]
fn the_limit_counts_all_workers_turns_and_a_resume_goes_on_with_their_files() {
    let project = repository(&["A", "B", "C"].map(story));
    project.workers(&format!(
        "meet A B; if test -e half; then mv half $RALPH_STORY; {MARK}; else touch half; fi"
    ));
    let shown = project.runs(&["run", "--jobs", "3", "--max-iterations", "2"], 1);
    assert_has(&shown, "Not landed A is in ");
    assert_eq!(project.standing(), "limit_reached 2");
    assert_eq!(project.told("C", 1), "");
    assert_has(
        &project.runs(&["run", "--resume"], 2),
        "has used 2 iterations",
    );
    project.runs(
        &["run", "--resume", "--jobs", "1", "--max-iterations", "6"],
        0,
    );
    assert_eq!(project.landed(BRANCH).len(), 3);
}

#[test]
fn cost_and_tokens_add_up_to_one_budget() {
    let project = repository(&["A", "B", "C"].map(story));
    let result = json!({"type": "result", "subtype": "success", "is_error": false, "result": "Done.",
        "total_cost_usd": 0.6, "usage": {"input_tokens": 100, "output_tokens": 0}});
    project.program_for_workers("claude", &format!(
        "case $1 in --version) echo 2.1.358; exit;; esac; meet A B; touch $RALPH_STORY; {MARK}; echo '{result}'"
    ));
    let after = json!({"dependsOn": ["A", "B"]});
    project.write(PRD, prd(&[story("A"), story("B"), story_with("C", &after)]));
    let shown = project.runs(&["run", "--jobs", "2", "--max-cost", "1"], 1);
    assert_has(&shown, "Its budget of $1.00 is used up.");
    assert_eq!(project.landed(BRANCH).len(), 2);
    assert_eq!(project.loops()[0]["cost_usd"], 1.2);
    assert_eq!(project.story_report("B")["cost_usd"], 0.6);
}

#[test]
fn a_request_holds_only_its_own_story_and_its_decision_reaches_only_that_agent() {
    let project = repository(&["A", "B"].map(story));
    project
        .write("Needs_Action/", "")
        .write("Pending_Approval/", "");
    project.workers(&format!(
        r#"if test $RALPH_STORY$TURN = A1; then
            echo 'Story: A. May I pay?' > '{}/pay.md'; touch "$OUT/asked"; landed B; exit
        fi
        gate asked; touch $RALPH_STORY; test $RALPH_STORY$TURN = B1 || {MARK}"#,
        project.path("Pending_Approval").display()
    ));
    let runner = project.begins(&["run", "--jobs", "2"]);
    eventually("the loop waits", || {
        project.exists("Ralph/state.json") && project.standing() == "waiting 3"
    });
    assert_has(&project.ok(&["status"]), "A, waits for approval of pay.md");
    assert_eq!(project.loops()[0]["requests"], json!(["pay.md"]));
    project.ok(&["approve"]);
    runner.exits(0);
    assert_has(&project.told("A", 2), "The request was approved");
    assert_has(&project.told("A", 2), "This is attempt 1 of 3.");
    assert!(!project.told("B", 2).contains("pay.md"));
}

#[test]
fn a_story_can_be_skipped_at_work_and_dropped_or_redone_after_it_has_landed() {
    let project = repository(&["A", "B", "C"].map(story));
    project.workers(&format!(
        "test $RALPH_STORY = B && gate go; echo $TURN > $RALPH_STORY; {MARK}"
    ));
    let runner = project.begins(&["run", "--jobs", "3"]);
    runner.shows("A landed as");
    runner.shows("C landed as");
    project.have_begun(&["B"]);
    assert_has(
        &project.ok(&["story", "skip", "B"]),
        "put aside when this turn ends",
    );
    project.open("go");
    runner.exits(0);
    assert_eq!(project.marked(BRANCH), ["A", "C"]);
    assert_has(&project.saved("B"), "b/B");

    assert_has(&project.ok(&["story", "drop", "A"]), "A is reverted by ");
    assert_eq!(project.marked(BRANCH), ["C"]);
    project.ok(&["story", "redo", "C", "Once more."]);
    project.runs(&["run", "--resume"], 0);
    assert_has(&project.told("C", 2), "Once more.");
    assert_eq!(project.file_on(BRANCH, "C"), "2\n");
    assert_eq!(project.git(&["ls-tree", BRANCH, "A", "B"]), "");
}

#[test]
fn a_stop_file_ends_the_run_after_the_turns_in_progress() {
    let project = repository(&["A", "B"].map(story));
    project.workers(&format!("gate go; touch $RALPH_STORY; {MARK}"));
    let runner = project.begins(&["run", "--jobs", "1"]);
    project.have_begun(&["A"]);
    project.write(".ralph/STOP", "").open("go");
    assert_has(&runner.exits(130), "A STOP file ended it.");
    assert_eq!(project.landed(BRANCH), ["A"]);
}
