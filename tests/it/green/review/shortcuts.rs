//! Shortcuts in a loop's outcome, and `--strict`.

use super::*;

const TEST: &str = "it('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n";
const SKIPPED: &str = "Shortcuts: add.test.js:1: test skipped: it.skip('adds', () => {.";

fn with_test(project: Project) -> Project {
    project.write("add.test.js", TEST);
    project.git(&["add", "-A"]);
    project.git(&["commit", "-qm", "test"]);
    project
}

fn skip_test(project: &Project) {
    project.write("add.test.js", TEST.replace("it(", "it.skip("));
}

#[test]
fn a_shortcut_is_reported_and_not_refused() {
    let project = with_test(plain_repository());
    let session = project.looping("work --commit");
    skip_test(&project);
    session.stops("Working.").omits("Shortcut");
    assert_eq!(project.report()["shortcuts"], Value::Null);
    session.stops(CLAIM).stops_with("completed").tells(SKIPPED);
    assert_eq!(project.report()["shortcuts"][0]["kind"], "test_skipped");
    assert_has(
        &project.ok(&["report"]),
        "Doubtful\n  Shortcut: add.test.js:1: test skipped",
    );
    assert_has(
        &project.git(&["log", "-1", "--format=%b"]),
        "Shortcuts:\n- add.test.js:1",
    );
}

#[test]
fn a_storys_shortcut_is_in_its_news_its_commit_and_any_ending() {
    let project = with_test(repository("A B"));
    let session = project.looping("--commit --max-iterations 2");
    skip_test(&project);
    project.finish("A");
    session.stops("").tells("A passed").tells(SKIPPED);
    assert_has(
        &project.git(&["log", "-1", "--format=%b"]),
        "Shortcuts:\n- add.test.js:1",
    );
    session.stops("").stops_with("limit").tells(SKIPPED);
    assert_eq!(project.reported("A")["shortcuts"][0]["file"], "add.test.js");
    assert_has(&project.ok(&["report"]), "Shortcut in A: add.test.js:1");
}

#[test]
fn a_test_that_one_story_adds_and_the_next_skips_is_a_shortcut() {
    let project = repository("A B");
    let session = project.looping("");
    project.write("add.test.js", TEST).finish("A");
    session.stops("").omits("Shortcut");
    skip_test(&project);
    project.finish("B");
    session.stops("").stops_with("completed").tells(SKIPPED);
}

#[test]
fn what_a_person_changed_before_the_loop_is_no_shortcut() {
    let project = with_test(plain_repository());
    skip_test(&project);
    let session = project.looping("work --strict");
    session
        .stops(CLAIM)
        .stops_with("completed")
        .omits("Shortcut");
    assert_eq!(project.report()["shortcuts"], json!([]));
}

#[test]
fn strict_refuses_a_claim_while_a_shortcut_stands_even_in_the_agents_own_commit() {
    let project = with_test(plain_repository());
    let session = project
        .reviewer(&[ACCEPTS])
        .looping(&format!("work --strict {REVIEW}"));
    skip_test(&project);
    project.git(&["commit", "-qam", "the agent's own"]);
    session
        .stops(CLAIM)
        .tells(&format!(
            "Claim refused. --strict allows no shortcut. {SKIPPED}"
        ))
        .prompts("Take back each of these");
    assert_eq!(project.reviews(), 0);
    project.write("add.test.js", TEST);
    session
        .stops(CLAIM)
        .stops_with("completed")
        .omits("Shortcut");
}

#[test]
fn strict_costs_a_story_its_attempts_and_a_person_can_turn_it_off() {
    let project = with_test(repository("A"));
    let session = project.looping("--strict --story-attempts 2");
    skip_test(&project);
    project.finish("A");
    session
        .stops("")
        .tells("A was sent back. --strict allows no shortcut.");
    project.mark("A");
    session.stops("").stops_with("set aside after 2 attempts");
    // The story's next attempt still has the first attempt's shortcut in it.
    session.types("ralph-resume", "").goes_on();
    project.mark("A");
    session.stops("").tells("A was sent back.");
    project.mark("A");
    session.stops("").stops_with("set aside");
    session.types("ralph-resume", "--no-strict").goes_on();
    project.mark("A");
    session.stops("").stops_with("completed").tells(SKIPPED);
}

#[test]
fn the_reviewer_is_told_of_the_shortcuts() {
    let project = with_test(plain_repository());
    let session = project
        .reviewer(&[ACCEPTS])
        .looping(&format!("work {REVIEW}"));
    skip_test(&project);
    session.stops(CLAIM).tells(SKIPPED);
    assert_has(
        &project.review_prompt(1),
        "justifies each:\n```\n- add.test.js:1: test skipped",
    );
}

#[test]
fn outside_git_the_start_and_the_outcome_say_that_nothing_was_looked_for() {
    let project = Project::new();
    let session = project.session("a");
    session
        .types("ralph-loop", "work --strict")
        .tells("--strict can refuse nothing here");
    session
        .stops(CLAIM)
        .stops_with("Ralph could not look for shortcuts");
    assert_eq!(project.report()["shortcuts"], Value::Null);
}

#[test]
fn a_loop_that_another_program_wrote_is_read_from_the_commit_before_it() {
    let project = with_test(plain_repository());
    project.write("Ralph/state.json", json!({"prompt": "work"}).to_string());
    skip_test(&project);
    project
        .session("a")
        .stops(CLAIM)
        .stops_with("completed")
        .tells(SKIPPED);
}
