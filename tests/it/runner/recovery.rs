//! Runs whose agent removes, rewrites or moves what the loop rests on.

use serde_json::json;

use crate::driver::*;

#[test]
fn a_run_goes_on_after_its_folder_is_cleaned_away() {
    let mark = "sed 's/false/true/' Ralph/prd.json > next; mv next Ralph/prd.json";
    for clean in [
        "git clean -fdxq",
        "git clean -fdxq; sleep 1",
        "git clean -fdq",
        "rm -rf Ralph",
    ] {
        let project = Project::new();
        project
            .write("README", "")
            .commit_all()
            .stories(&json!([{"id": "A", "title": "One", "passes": false}]));
        project.write("Ralph/config.toml", "stall_limit = 7");
        let script =
            format!("case $n in 1) echo 'Learning: it is kept';; 2) {clean};; *) {mark};; esac");
        let shown = project.agent(&script).runs(&["run"], 0);
        assert_has(&shown, "files were removed from its folder");
        assert_eq!(project.standing(), "completed 3", "{clean}");
        assert_has(&project.read("Ralph/progress.txt"), "it is kept");
        assert_eq!(
            project.json("Ralph/history.json").as_array().unwrap().len(),
            3
        );
        assert_eq!(project.read("Ralph/config.toml"), "stall_limit = 7");
        let id = project.state()["loop_id"].as_str().unwrap().to_owned();
        assert_has(
            &project.read(&format!("Ralph/runs/{id}/events.jsonl")),
            "\"ended\"",
        );
    }
}

#[test]
fn a_check_that_cleans_the_project_does_not_end_the_run() {
    let project = Project::new();
    project.write("README", "").commit_all();
    project
        .agent(&format!("echo '{CLAIM}'"))
        .runs(&["run", "work", "--verify", "git clean -fdxq"], 0);
    assert_eq!(project.standing(), "completed 1");
}

#[test]
fn deleting_the_state_alone_still_ends_a_run() {
    let project = Project::new();
    assert_has(
        &project
            .agent("rm Ralph/state.json")
            .runs(&["run", "work"], 130),
        "deleted or replaced",
    );
    assert!(!project.exists("Ralph/state.json"));
}

#[test]
fn a_state_rewritten_as_completed_leaves_the_run_at_work() {
    let project = Project::new();
    let rewrite = r#"sed -e '/^  "ralph": {/,$d' -e 's/"running"/"completed"/' Ralph/state.json > "$OUT/s"
                     echo '"more": 1}' >> "$OUT/s"; cp "$OUT/s" Ralph/state.json"#;
    project.agent(rewrite).runs(
        &["run", "work", "--verify", "false", "--max-iterations", "2"],
        1,
    );
    assert_eq!(
        (project.calls(), project.standing()),
        (2, "limit_reached 2".into())
    );
    assert!(project.state()["ralph"]["run"].is_object());
}

#[test]
fn a_plan_that_is_filed_away_is_followed_and_one_that_is_gone_pauses_at_once() {
    let run = |script: &str, code| {
        let project = Project::new();
        project
            .write("plans/flag.md", "- [ ] Add it\n- [ ] File this plan\n")
            .write("old/flag.md", "- [x] Old\n");
        (
            project
                .agent(script)
                .runs(&["run", "--plan", "plans/flag.md"], code),
            project.calls(),
        )
    };
    let files_it = "if [ $n = 1 ]; then mkdir plans/done; mv plans/flag.md plans/done; \
                    else sed 's/\\[ \\]/[x]/' plans/done/flag.md > next; mv next plans/done/flag.md; fi";
    let (shown, calls) = run(files_it, 0);
    assert_has(&shown, "Every box in plans/done/flag.md is ticked.");
    assert_eq!(calls, 2);
    let (shown, calls) = run("rm plans/flag.md", 3);
    assert_has(
        &shown,
        "plans/flag.md is gone. Put it back, or cancel the loop.",
    );
    assert_eq!(calls, 1);
}

#[test]
fn a_prd_that_stays_gone_for_a_second_turn_pauses_the_loop() {
    let project = Project::new();
    project.stories(&json!([{"id": "A", "title": "One", "passes": false}]));
    project.rename(PRD, "prd.json");
    project
        .agent("rm -f prd.json")
        .runs(&["run", "--prd", "prd.json"], 3);
    assert_has(
        &project.prompt(2),
        "prd.json is gone. Mend or restore that file first.",
    );
    assert_eq!(project.standing(), "paused 2");
}

#[test]
fn the_wait_after_a_crash_is_not_called_the_apis() {
    let project = Project::new();
    let shown = project.agent("exit 1").runs(&["run", "work", "--json"], 4);
    assert_has(&shown, r#""waiting_for":"retry""#);
    assert!(!shown.contains(r#""waiting_for":"api""#), "{shown}");
}

#[test]
fn a_worktree_gets_the_prd_as_it_is_on_disk_also_when_it_is_used_again() {
    let project = Project::new();
    let story = |id: &str, title: &str| json!({"id": id, "title": title, "passes": false});
    project
        .stories(&json!([story("A", "Committed")]))
        .commit_all()
        .stories(&json!([story("A", "Edited")]));
    let line = ["run", "--worktree", "--max-iterations", "1"];
    project.agent("true").runs(&line, 1);
    assert_has(&project.prompt(1), "Edited");
    project.stories(&json!([story("A", "Edited again")]));
    project.runs(&line, 1);
    assert_has(&project.prompt(2), "Edited again");
}

#[test]
fn another_plan_of_the_same_name_is_not_taken_for_the_moved_plan() {
    let project = Project::new();
    project
        .write("new/tasks.md", "- [ ] Add it\n")
        .write("old/tasks.md", "- [x] Old\n");
    let shown = project
        .agent("rm new/tasks.md; echo >> old/tasks.md")
        .runs(&["run", "--plan", "new/tasks.md"], 3);
    assert_has(&shown, "new/tasks.md is gone.");
}

#[test]
fn a_state_replaced_by_a_completed_one_leaves_the_run_at_work() {
    let project = Project::new();
    project.agent(r#"echo '{"prompt": "X", "status": "completed"}' > Ralph/state.json"#);
    project.runs(
        &["run", "work", "--verify", "false", "--max-iterations", "2"],
        1,
    );
    assert_eq!(project.standing(), "limit_reached 2");
}

#[test]
fn a_box_added_since_the_last_run_reaches_its_worktree() {
    let project = Project::new();
    project
        .write("plan.md", "- [ ] Dig\n\nNotes\n\n- [ ] Plant\n")
        .commit_all();
    let line = [
        "run",
        "--worktree=w",
        "--plan",
        "plan.md",
        "--max-iterations",
        "1",
    ];
    project
        .agent("sed 's/\\[ \\] Dig/[x] Dig/' plan.md > next; mv next plan.md")
        .runs(&line, 1);
    project.write(
        "plan.md",
        "- [ ] Dig\n\nNotes\n\n- [ ] Plant\n- [ ] Water\n",
    );
    assert_has(&project.runs(&line, 1), "1 of 3 boxes");
}

#[test]
fn a_worktrees_prd_is_kept_where_a_persons_edits_conflict_with_it() {
    let project = Project::new();
    let prd = |title: &str| json!([{"id": "A", "title": title, "passes": false}]).to_string();
    project.write(PRD, prd("One")).commit_all();
    let line = ["run", "--worktree=w", "--max-iterations", "1"];
    project
        .agent(
            "sed 's/false/false,\"notes\":\"MINE\"/' Ralph/prd.json > next; mv next Ralph/prd.json",
        )
        .runs(&line, 1);
    project.write(PRD, prd("Reworded"));
    let shown = project.agent("true").runs(&line, 1);
    let kept = shown
        .split("The run's version is kept as ")
        .nth(1)
        .unwrap()
        .split(".json")
        .next()
        .unwrap();
    assert_has(
        &std::fs::read_to_string(format!("{kept}.json")).unwrap(),
        "MINE",
    );
}
