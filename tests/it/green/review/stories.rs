use super::*;

fn reviewed(flags: &str) -> String {
    format!("{REVIEW} --max-iterations 0 {flags}")
}

#[test]
fn a_story_that_passes_its_check_is_refused_mended_and_accepted() {
    let project = repository("A B");
    project.edit_stories(|all| all[0]["acceptanceCriteria"] = json!(["It adds two numbers"]));
    project.git(&["commit", "-qam", "criteria"]);
    let accepts_with_note = r#"echo '{"criteria": [{"number": 1, "met": true}], "findings": [
        {"number": 1, "blocking": true, "text": "nothing is added", "mended": true},
        {"number": 2, "blocking": false, "text": "a longer name would help", "file": "a"}]}'"#;
    project.reviewer(&[REFUSES, accepts_with_note, ACCEPTS]);
    let session = project.session("a");
    session
        .types("ralph-loop", &reviewed("--commit"))
        .tells("Reviewer   sh ../judge  (up to 10 min, and 3 rounds)")
        .tells("model calls")
        .prompts("A reviewer holds your change to the task");

    project.write("a", "stub\n").mark("A");
    project.edit_stories(|all| all[0]["notes"] = "BUILDER'S NOTE".into());
    project.write("Ralph/progress.txt", "BUILDER'S DIARY\n");
    session
        .stops("BUILDER'S REPLY")
        .tells("A was sent back. The reviewer refused the work: a:1: nothing is added; criterion 1 is not met: a:1 is a stub.")
        .prompts("- criterion 1 (\"It adds two numbers\") is not met: a:1 is a stub\n- a:1: nothing is added")
        .prompts("This is attempt 1 of 3.");
    let first = project.review_prompt(1);
    for part in ["1. It adds two numbers", "+stub", "`test -e a` passed."] {
        assert_has(&first, part);
    }
    assert!(!first.contains("BUILDER"), "{first}");
    assert_eq!(project.json(PRD)["userStories"][0]["passes"], false);
    assert_eq!(project.work_log().len(), 1);

    project.write("a", "sum\n").mark("A");
    session
        .stops("")
        .tells("A passed its check. The reviewer accepted the work in round 2, with 1 note.");
    let second = project.review_prompt(2);
    for part in [
        "This is round 2.",
        "Finding 1 (blocking): a:1: nothing is added",
        "-stub\n+sum",
    ] {
        assert_has(&second, part);
    }
    assert_has(
        &project.git(&["log", "-1", "--format=%b"]),
        "Review: accepted in round 2, with 1 note.\n- a: a longer name would help\n\nRalph-Story: A",
    );

    project.finish("B");
    session.stops("").stops_with("The reviewer accepted each.");
    assert_eq!(project.reviews(), 3);
    assert!(!project.review_prompt(3).contains("+sum"));
    let review = &project.reported("A")["review"];
    assert_eq!(
        (&review["verdict"], &review["rounds"]),
        (&json!("accepted"), &json!(2))
    );
    assert_eq!(project.reported("A")["shortcuts"], json!([]));
    let report = project.ok(&["report"]);
    assert_has(
        &report,
        "The reviewer's notes\n  A: a: a longer name would help",
    );
    assert_has(&report, "proven, reviewed");
    assert_has(&project.ok(&["history"]), "The reviewer refused the work");
}

#[test]
fn a_reviewer_that_always_refuses_parks_the_story_and_the_loop_goes_on() {
    let project = repository("A B");
    project.reviewer(&[REFUSES, REFUSES, ACCEPTS]);
    let session = project.looping(&reviewed("--commit --review-rounds 2 --story-attempts 1"));
    project.write("a", "one\n").mark("A");
    session
        .stops("")
        .prompts("Work on this story, and no other: A");
    project.write("a", "two\n").mark("A");
    session
        .stops("")
        .tells("It is set aside after 2 refusals. Its work is saved and taken out of the files")
        .prompts("Work on this story, and no other: B");
    assert_has(&project.attempt("A"), "+two");
    project.finish("B");
    session.stops("").stops_with("Set aside: A.");
    assert_eq!(project.reported("A")["standing"], "set_aside");
    assert_has(
        &project.ok(&["report"]),
        "A is set aside after 2 turns. The reviewer refused the work: a:1: nothing is added",
    );

    // A resume gives the story its rounds again, and its change is read from the new start.
    session
        .types("ralph-resume", "")
        .prompts("nothing is added");
    project.finish("A");
    session.stops("").stops_with("completed");
    let last = project.review_prompt(4);
    assert!(
        !last.rsplit("# The change").next().unwrap().contains("+B"),
        "{last}"
    );
}

#[test]
fn the_same_files_and_notes_are_not_reviewed_twice_but_use_up_the_rounds() {
    let project = repository("A");
    project.reviewer(&[REFUSES, ACCEPTS]);
    let session = project.looping(&reviewed(""));
    project.finish("A");
    session.stops("").goes_on();
    project.git(&["add", "a"]);
    project.git(&["commit", "-qm", "the agent's own"]);
    project.mark("A");
    session
        .stops("")
        .tells("Nothing has changed since the last review.")
        .goes_on();
    project.mark("A");
    session.stops("").stops_with("set aside after 3 refusals");
    assert_eq!(project.reviews(), 1);

    project.ok(&["story", "redo", "A", "A stub is all that I want."]);
    session.types("ralph-resume", "").goes_on();
    project.mark("A");
    session.stops("").stops_with("completed");
    assert_has(&project.review_prompt(2), "A stub is all that I want.");
}

#[test]
fn a_question_parks_the_story_and_the_answer_reaches_the_reviewer() {
    let project = repository("A");
    project.reviewer(&[ASKS, ACCEPTS]);
    let session = project.looping(&reviewed(""));
    project.finish("A");
    session
        .stops("")
        .stops_with("The reviewer asks: Net or gross?");
    assert_eq!(project.reported("A")["standing"], "blocked");
    assert_has(
        &project.ok(&["report"]),
        "ralph story redo A \"YOUR ANSWER\"",
    );
    project.ok(&["context", "Gross."]);
    session.types("ralph-resume", "").prompts("Net or gross?");
    project.mark("A");
    session.stops("").stops_with("completed");
    assert_has(
        &project.review_prompt(2),
        "overrides the above\n\n```\nGross.\n```",
    );
}

#[test]
fn a_story_whose_check_fails_is_not_reviewed() {
    let project = repository("A");
    let session = project.reviewer(&[ACCEPTS]).looping(&reviewed(""));
    project.mark("A");
    session.stops("").tells("The check `test -e a` failed");
    session.stops("").tells("not marked");
    assert_eq!(project.reviews(), 0);
}

#[test]
fn a_mark_with_no_check_counts_nowhere_until_it_is_reviewed() {
    let project = Project::new();
    project
        .stories(&json!([{"id": "A", "title": "a"}]))
        .commit_all();
    let session = project.reviewer(&[ACCEPTS]).looping(&reviewed(""));
    project.finish("A");
    assert_has(&project.ok(&["status"]), "0 of 1 story passes");
    assert_eq!(project.reported("A")["standing"], "open");
    session
        .stops("")
        .stops_with("The story passes, with no check. The reviewer accepted it.");
}

#[test]
fn stories_of_one_turn_are_reviewed_each_on_the_turns_whole_change() {
    let project = repository("A B");
    project.reviewer(&[ACCEPTS, REFUSES, ACCEPTS]);
    let session = project.looping(&reviewed("--commit"));
    project.finish("A");
    project.finish("B");
    session.stops("").tells("A passed").tells("B was sent back");
    assert_eq!(project.work_log().len(), 1);
    project.write("more", "more\n").mark("B");
    session.stops("").stops_with("completed");
    let last = project.review_prompt(3);
    assert_has(last.rsplit("# The change").next().unwrap(), "+B");
}

#[test]
fn the_boxes_of_one_turn_are_the_criteria_of_one_review() {
    let project = Project::new();
    project
        .write("plan.md", "- [ ] one\n- [ ] two\n")
        .commit_all();
    let answer = |met| {
        format!(
            r#"echo '{{"criteria": [{{"number": 1, "met": true}}, {{"number": 2, "met": {met}}}]}}'"#
        )
    };
    project.reviewer(&[&answer(false), &answer(true)]);
    let session = project.looping(&reviewed("--plan plan.md --commit"));
    project
        .write("plan.md", "- [x] one\n- [x] two\n")
        .write("a", "1\n");
    session
        .stops("")
        .prompts("criterion 2 (\"two\") is not met");
    assert_has(&project.review_prompt(1), "1. one\n2. two");
    assert_eq!(project.read("plan.md"), "- [ ] one\n- [ ] two\n");
    project
        .write("plan.md", "- [x] one\n- [x] two\n")
        .write("a", "2\n");
    session
        .stops("")
        .stops_with("is ticked. The reviewer accepted each.");
    assert_eq!(project.reviews(), 2);
    assert_has(
        &project.git(&["log", "--format=%b"]),
        "Review: accepted in round 2.",
    );
}

#[test]
fn work_that_comes_after_the_last_storys_review_is_reviewed_too() {
    let project = repository("A");
    project.reviewer(&[ACCEPTS, REFUSES, ACCEPTS]);
    let session = project.looping(&reviewed("--verify 'test -e suite'"));
    project.finish("A");
    session
        .stops("")
        .tells("Claim refused. The check `test -e suite` failed");
    project.write("suite", "rigged\n");
    session
        .stops("")
        .tells("Claim refused. The reviewer refused the work")
        .goes_on();
    assert_has(&project.review_prompt(2), "+rigged");
    project.write("suite", "real\n");
    session.stops("").stops_with("completed");
}

#[test]
fn a_failed_commit_is_tried_again_with_no_second_review() {
    let project = repository("A");
    let session = project.reviewer(&[ACCEPTS]).looping(&reviewed("--commit"));
    project.write(".git/index.lock", "").finish("A");
    session.stops("").tells("It was not committed");
    project.remove(".git/index.lock");
    session.stops("").stops_with("completed");
    assert_eq!(project.reviews(), 1);
}
