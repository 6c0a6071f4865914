use super::*;

#[test]
fn an_archived_loop_is_reported_as_it_ended_whatever_the_prd_has_become() {
    let project = repository("A B");
    let session = project.looping(TERMS);
    project.finish("A");
    session.stops("").goes_on();
    project.ok(&["cancel"]);
    let (id, before) = (project.with_id("ID"), project.report());
    assert_eq!(
        (
            &before["stories"][0]["evidence"],
            &before["stories"][1]["standing"]
        ),
        (&json!("proven"), &json!("open"))
    );
    assert_eq!(
        before["merge"],
        json!(["git switch main && git merge ralph/shop"])
    );
    project.stories(&json!([story("Z")])).looping("");
    let after: Value = serde_json::from_str(&project.ok(&["report", &id, "--json"])).unwrap();
    assert_eq!(after, before);
}

#[test]
fn the_report_and_the_summary_cover_every_iteration() {
    let project = repository("A");
    project
        .agent("echo $n > work; echo Learning: lesson $n")
        .runs(
            &["run", "--max-iterations", "55", "--story-attempts", "0"],
            1,
        );
    assert_eq!(project.reported("A")["turns"], 55);
    let summary = project.read("Ralph/summary.md");
    assert_eq!(summary.matches("- lesson ").count(), 55);
    assert_has(&summary, "\n| 1 | ");
}

#[test]
fn titles_and_questions_stay_text() {
    let project = Project::new();
    let session = project
        .stories(&json!([{"id": "A'; rm x", "title": "<img src=x> | [a](b)\u{1b}[2J"}]))
        .commit_all()
        .looping("--commit");
    project.write("half", "");
    session
        .stops("<blocked>Is **this**\n# a heading?</blocked>")
        .stops_with("paused");
    let summary = project.read("Ralph/summary.md");
    assert_has(&summary, r"\<img src=x\> \| \[a\](b) \[2J | blocked |");
    assert_has(&summary, r"is blocked: Is \*\*this\*\* # a heading?");
    let text = project.ok(&["report"]);
    assert_has(&text, r#"ralph story redo 'A'\''; rm x' "YOUR ANSWER""#);
    assert!(!text.contains('\u{1b}'));
}

#[test]
fn a_start_with_no_check_suggests_the_projects_test_command() {
    let project = Project::new();
    let session = project.session("a");
    project.write(
        "package.json",
        r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
    );
    session.types("ralph-loop", "work").omits("--verify");
    project.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    session
        .types("ralph-loop", "work")
        .tells("add --verify \"npm test\".");
    session
        .types("ralph-loop", "work --verify true")
        .omits("npm test");
}
