//! `--review` and `--strict` in workers.

use super::*;

/// A reviewer that keeps its prompts as an agent does, and gives this verdict on criterion 1.
fn reviewer(project: &Project, script: &str) -> String {
    let answer = r#"{\"criteria\":[{\"number\":1,\"met\":$met,\"evidence\":\"it is a stub\"}],\"findings\":[]}"#;
    let prelude = PRELUDE.replace("prompt-$RALPH_STORY", "prompt-review-$RALPH_STORY");
    project.write(
        "../reviewer",
        format!("{prelude}met=true\n{script}\necho \"{answer}\"\n"),
    );
    format!("sh '{}'", project.outside("reviewer").display())
}

#[test]
fn each_story_is_reviewed_in_its_worker_and_a_refused_one_does_not_land() {
    let project = repository(&["A", "B", "C"].map(story));
    project.workers(&format!(
        "echo work of $RALPH_STORY, turn $TURN > $RALPH_STORY; {MARK}"
    ));
    // B's reviewer is at work while A's ends.
    let command = reviewer(
        &project,
        "case $RALPH_STORY$TURN in A1) meet review-B;; B1) landed A; met=false;; C*) met=false;; esac",
    );
    let review = ["--review-command", &command, "--review-rounds", "2"];
    let shown = project.runs(&[&["run", "--jobs", "3"], &review[..]].concat(), 3);
    assert_has(
        &shown,
        "B passed (proven), and waits to land. The reviewer accepted the work in round 2.",
    );
    assert_eq!(project.landed(BRANCH), ["A", "B"]);
    assert_has(&project.told("B", 2), "it is a stub");
    let seen = project.told("review-B", 2);
    assert!(
        seen.contains("work of B, turn 2") && !seen.contains("work of A"),
        "{seen}"
    );
    assert_eq!(project.story_report("C")["standing"], "set_aside");
    assert_eq!(project.story_report("A")["review"]["verdict"], "accepted");
    assert_eq!(project.told("review-C", 3), "");

    // No reviewer has seen the stories together, so the whole is reviewed at the end.
    project.ok(&["story", "skip", "C"]);
    project.runs(&["run", "--resume"], 0);
    let whole = project.told("review-", 1);
    assert!(
        whole.contains("work of A") && whole.contains("work of B"),
        "{whole}"
    );
}

#[test]
fn a_shortcut_is_reported_for_its_own_story_and_refused_under_strict() {
    for (flags, code, landed) in [(&[][..], 0, &["A", "B"][..]), (&["--strict"], 3, &["B"])] {
        let project = repository(&["A", "B"].map(story));
        project.write(
            "sum.test.js",
            "test('adds', () => {\n  expect(sum(1, 1)).toBe(2);\n});\n",
        );
        project.commit_all().workers(&format!(
            "touch $RALPH_STORY; test $RALPH_STORY = B || sed -i 's/^test(/test.skip(/' sum.test.js; {MARK}"
        ));
        let arguments = [&["run", "--jobs", "1", "--story-attempts", "1"], flags].concat();
        let shown = project.runs(&arguments, code);
        let first_verdict = shown.lines().find(|line| line.starts_with("[1] Ralph: A"));
        assert_has(first_verdict.unwrap(), "sum.test.js");
        assert_eq!(project.landed(BRANCH), landed);
        assert_eq!(project.story_report("B")["shortcuts"], json!([]));
    }
}
