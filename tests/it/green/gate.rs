use super::*;

#[test]
fn a_story_that_breaks_a_green_check_is_sent_back_and_gets_no_commit() {
    let project = repository("A B");
    let session = project.looping(TERMS);
    project
        .write("bad", "")
        .write("old", "edited\n")
        .finish("A");
    session
        .stops("")
        .tells("A was sent back. The check `! test -e bad` failed (exit 1). It has passed earlier in this loop.")
        .prompts("This is attempt 2 of 2.");
    assert_eq!(project.changes(), " M old\n?? a\n?? bad\n");
    project.remove("bad");
    project.mark("A");
    session
        .stops("")
        .tells("A passed its check.")
        .tells("Committed");
    assert_eq!(log(&project), [format!("feat: A - Make A {PRD} a old")]);
    assert_has(&project.ok(&["report"]), "A broke `! test -e bad` at first");
}

#[test]
fn a_check_that_is_red_at_the_start_is_required_once_it_has_passed() {
    let project = repository("A B C");
    let session = project.session("a");
    session
        .types("ralph-loop", "--commit --verify 'cat runner'")
        .tells("`cat runner` failed (exit 1). That is before any work")
        .prompts("`cat runner` failed before the loop began");
    project.finish("A");
    session.stops("").tells("A passed");
    project.write("runner", "").finish("B");
    session
        .stops("")
        .tells("B passed")
        .prompts("`cat runner` must still pass too.");
    project.remove("runner");
    project.finish("C");
    session.stops("").tells("C was sent back");
}

#[test]
fn evidence_has_three_grades() {
    let project = Project::new();
    let no_test = "test -e d && echo 'Ran 0 tests in 0.001s'";
    let stories = json!([story("A"), story("B"), {"id": "C", "title": "c"}, {"id": "D", "title": "d", "verify": no_test}]);
    let session = project.stories(&stories).write("b", "").looping("");
    project.finish("A");
    session
        .stops("")
        .tells("The check for B passes before any work")
        .prompts("so it proves nothing yet");
    for id in ["B", "C", "D"] {
        project.finish(id);
        session.stops("").omits("sent back");
    }
    let grades = ["A", "B", "C", "D"].map(|id| project.reported(id)["evidence"].clone());
    assert_eq!(grades, ["proven", "checked", "claimed", "checked"]);
}

#[test]
fn a_broken_environment_pauses_the_loop_blames_nobody_and_leaves_the_work_in_place() {
    let project = repository("A B");
    let database = project.outside("database");
    std::fs::write(&database, "").unwrap();
    let session = project.looping("--commit --verify 'test -e ../database'");
    project.write("old", "edited\n").finish("A");
    std::fs::remove_file(&database).unwrap();
    session
        .stops("")
        .stops_with("the environment has broken, and no story is blamed");
    assert_eq!(
        (project.changes(), project.read("old")),
        (" M old\n?? a\n".into(), "edited\n".into())
    );
    assert_eq!(project.state()["ralph"]["stories"]["attempts"], json!({}));
    assert!(
        !project
            .git(&["show", &format!("HEAD:{PRD}")])
            .contains("true")
    );
    std::fs::write(&database, "").unwrap();
    session
        .types("ralph-resume", "")
        .prompts("Start nothing else.");
    session
        .stops("")
        .tells("A passed its check.")
        .prompts("no other: B");
    assert_eq!(
        project.work_log(),
        [format!("feat: A - Make A {PRD} a old")]
    );
}

#[test]
fn a_kill_while_the_good_files_are_swapped_in_loses_nothing() {
    let project = repository("A");
    let check = "if test -e ../armed && ! test -e a; then rm ../armed; touch ../swapped; sleep 5; fi; ! test -e bad";
    let session = project.looping(&format!("--commit --verify '{check}'"));
    project
        .write("bad", "")
        .write("old", "edited\n")
        .write("../armed", "")
        .finish("A");
    let stop = session.start("stop", &json!({"prompt_id": "p"}));
    eventually("the files are swapped", || {
        project.outside("swapped").exists()
    });
    drop(stop);
    assert_eq!(project.changes(), "");
    project.ok(&["cancel"]);
    assert_eq!(
        (project.changes(), project.read("old")),
        (" M old\n?? a\n?? bad\n".into(), "edited\n".into())
    );
}

#[test]
fn a_story_that_has_broken_is_reopened_before_the_loop_stops_and_told_the_commits_since() {
    let project = repository("A B C");
    let session = project.looping("--commit --max-iterations 2");
    project.finish("A");
    session.stops("").goes_on();
    project.remove("a");
    project.finish("B");
    session
        .stops("")
        .stops_with("limit reached")
        .tells("A was sent back. It passed earlier.")
        .tells("1 of 3 stories pass");
    assert_eq!(
        (project.reported("A")["standing"].clone(), project.changes()),
        ("open".into(), String::new())
    );
    session
        .types("ralph-resume", "--max-iterations 9")
        .prompts("no other: A")
        .prompts(" feat: B - Make B\n```");
}

#[test]
fn a_cancel_during_the_first_checks_ends_them_and_prompts_no_turn() {
    let project = repository("A");
    let session = project.session("a");
    let typed = json!({"command_name": "ralph:ralph-loop", "command_args": "--verify 'touch ../begun; sleep 600'"});
    let start = session.start("user-prompt-expansion", &typed);
    eventually("the check runs", || project.outside("begun").exists());
    project.ok(&["cancel"]);
    start.leaves().stops_with("was ended before its first turn");
}

#[test]
fn prd_verify_runs_the_checks_of_the_passed_stories() {
    let project = repository("A B C");
    project.finish("A");
    assert_has(
        &project.ok(&["prd", "verify"]),
        "the checks pass for 1 of 1.",
    );
    project.mark("B");
    let run = project.ralph(&["prd", "verify", PRD]);
    assert_eq!(run.code, 1);
    assert_has(
        &run.out,
        "FAILED    B: Make B\n    The check `test -e b` failed (exit 1).",
    );
}

#[test]
fn a_story_starts_clean_and_with_the_prds_shared_context() {
    let project = Project::new();
    let markdown = "# PRD: Shop\n\nA shop.\n\n## Assumptions\n- Prices are in cents\n\n### US-1: One\n- [ ] a\n\n\
        **Verify:** `echo BOOM; false`\n\n### US-2: Two\n- [ ] b\n\n## Non-Goals\n- No coupons\n";
    project
        .write("Ralph/tasks/prd-shop.md", markdown)
        .ok(&["prd", "convert"]);
    project.agent(r#"echo "$RALPH_STORY" >> stories; sed -i '0,/"passes": false/s//"passes": true/' Ralph/prd.json; echo Error: it broke; echo Learning: cents"#);
    project.runs(&["run", "--max-iterations", "4"], 1);
    assert_eq!(project.read("stories"), "US-1\nUS-1\nUS-1\nUS-2\n");
    assert_has(&project.prompt(3), "You seem to be stuck");
    let prompt = project.prompt(4);
    for part in [
        "A shop.",
        "- Prices are in cents",
        "- No coupons",
        "Ralph/tasks/prd-shop.md",
        "attempt 1 of 3",
        "**Learning:** cents",
    ] {
        assert_has(&prompt, part);
    }
    for part in ["stuck", "BOOM", "it broke", "US-1"] {
        assert!(!prompt.contains(part), "{part} is in {prompt}");
    }
}

#[test]
fn a_story_that_leaves_the_environment_broken_costs_no_other_story_its_attempts() {
    let project = repository("A B");
    project
        .write(".gitignore", "packages")
        .write("packages", "")
        .commit_all();
    let session = project.looping("--commit --story-attempts 1 --verify 'test -e packages'");
    project.remove("packages");
    session.stops("").stops_with("the environment has broken");
    assert_has(
        project.report()["needs_person"][0]["text"]
            .as_str()
            .unwrap(),
        "`test -e packages` failed",
    );
    assert_eq!(project.reported("B")["standing"], "open");
}

#[test]
fn a_story_that_is_marked_in_anothers_turn_is_a_doubt() {
    let project = repository("A B");
    let session = project.looping(TERMS);
    project.finish("B");
    session.stops("").tells("Committed");
    assert_has(&project.ok(&["report"]), "B was marked in a turn for A");
}
