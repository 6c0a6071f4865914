use proptest::prelude::*;

use super::*;
use crate::prd::skip;
use crate::sys::text;

/// Each story as "key", with "+" if it passes.
fn summary(text: &str) -> String {
    let stories = read(text).unwrap().stories;
    stories
        .iter()
        .map(|it| format!("{}{}", it.key(), if it.passes { "+" } else { "" }))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn stories_are_found_wherever_people_keep_them() {
    for text in [
        r#"{"userStories": [{"id": "a", "passes": true, "tasks": [{"id": "x"}]}, {"id": "b"}], "milestones": [{"name": "m"}]}"#,
        r#"{"user_stories": [], "tasks": [{"id": "a", "done": true}, {"id": "b", "status": "in_progress"}]}"#,
        r#"[{"description": "a", "complete": true}, {"story": "b", "passes": null}]"#,
        r#"{"features": {"core": {"a": {"title": "A", "status": "Done"}}, "more": [{"id": "b"}]}}"#,
        r#"{"phases": [{"id": "p", "status": "done", "tasks": [{"id": "a", "passes": "true"}]}, {"id": "q", "tasks": [{"id": "b"}]}]}"#,
        r#"{"prd": {"epics": [{"title": "E", "stories": [{"id": "a", "passes": 1}, {"id": "b", "passes": false, "done": true}]}]}}"#,
        r#"{"epics": [{"id": "e", "passes": false, "stories": [{"id": "a", "passes": true}, {"id": "b"}]}, {"id": "f", "stories": []}]}"#,
        r#"{"tasks": [{"id": "a", "status": "done", "requirements": [{"id": "r"}]}, {"desc": "b"}]}"#,
        r#"{"checks": [{"id": "a", "passes": true}, {"id": "b", "passes": false}]}"#,
        "// A comment.\n{\"stories\": [{\"id\": \"a\", /* yes */ \"passes\": true,}, {\"id\": \"b\"},],}",
    ] {
        assert_eq!(summary(text), "a+ b", "{text}");
    }
}

#[test]
fn fields_are_read_under_their_other_names() {
    let text = r#"[{"id": 7, "name": "T", "story": "D", "acceptance_criteria": ["c", {"text": "d"}], "priority": "P2-Medium", "verify": "make"},
        {"id": "TASK-008", "deps": [7, "t", "lodash"], "priority": "high", "verify": ["a", "b"]}, {"title": "x", "dependsOn": [8, "gone"]}, {"title": "x"}]"#;
    let prd = read(text).unwrap();
    let [first, second, third, fourth] = &prd.stories[..] else {
        panic!()
    };
    assert_eq!(
        (
            first.heading(),
            &*first.description,
            first.criteria.len(),
            first.priority
        ),
        ("7: T".into(), "D", 2, Some(2.0))
    );
    assert_eq!(
        (
            second.depends_on.join(" "),
            second.verify.len(),
            second.line
        ),
        ("7 7".into(), 2, 2)
    );
    assert_eq!(
        (third.depends_on.join(" "), fourth.key()),
        ("TASK-008 gone".into(), "x (2)")
    );
    assert!(prd.doubts[0].message.contains("lodash"));
}

#[test]
fn a_file_that_cannot_be_used_gets_its_line_column_and_cause() {
    let deep = "[".repeat(200) + &"]".repeat(200);
    let many = format!("[{}]", r#"{"id": 1},"#.repeat(10_001));
    for (text, error) in [
        (
            "{\n  \"stories\": [{\"id\": 1}\n  {\"id\": 2}]}",
            "line 2, column 24: invalid JSON: Expected comma",
        ),
        ("@PRD.md", "line 1, column 1: invalid JSON"),
        ("", "line 1: the file is empty"),
        ("[]", "line 1: it has no stories"),
        (
            r#"{"userStories": [], "old": [{"id": 1, "passes": true}]}"#,
            "line 1: it has no stories",
        ),
        (
            "{\"stories\": [{\"id\": 1},\n\"two\"]}",
            "line 2: this is no story",
        ),
        (&deep, "line 1: it is nested deeper than 128"),
        (&many, "line 1: there are more than 10,000"),
    ] {
        let found = read(text).unwrap_err().to_string();
        assert!(found.starts_with(error), "{found}");
    }
}

#[test]
fn nothing_that_looks_like_a_story_is_passed_over_in_silence() {
    let prd = read(r#"{"stories": [{"id": 1, "passes": true, "status": "partial"}], "later": [{"id": 2, "passes": false}]}"#).unwrap();
    assert_eq!(prd.doubts.len(), 2);
    let prd =
        read(r#"{"stories": [{"id": 1}], "backlog": [{"id": 2, "status": "open"}]}"#).unwrap();
    assert!(prd.doubts[0].message.starts_with("\"backlog\" has entries"));
}

#[test]
fn one_tag_is_read_and_the_others_are_named() {
    let tag = |name: &str, id: &str| {
        format!(r#""{name}": {{"tasks": [{{"id": "{id}", "status": "done"}}]}}"#)
    };
    let empty = r#""master": {"tasks": []}"#.to_owned();
    for (tags, stories, choice) in [
        (
            [tag("backlog", "b"), tag("master", "a")],
            "a+",
            Some(r#""master" is read; left out: "backlog""#),
        ),
        (
            [tag("web", "a"), tag("app", "a")],
            "a+",
            Some(r#""web" is read; left out: "app""#),
        ),
        ([empty, tag("web", "a")], "a+", None),
        ([tag("frontend", "a"), tag("backend", "b")], "a+ b+", None),
    ] {
        let text = format!("{{{}}}", tags.join(","));
        assert_eq!(summary(&text), stories, "{text}");
        let doubts: Vec<String> = read(&text)
            .unwrap()
            .doubts
            .into_iter()
            .map(|it| it.message)
            .collect();
        assert_eq!(
            doubts,
            Vec::from_iter(choice.map(|choice| format!("only the tag {choice}")))
        );
    }
}

#[test]
fn a_story_is_skipped_by_its_status_its_flag_or_its_group_unless_it_has_passed() {
    let text = r#"{"phases": [
        {"tasks": [{"id": "a", "passes": false, "status": "Won't do"}, {"id": "b", "passes": "cancelled"},
            {"id": "c", "deferred": true}, {"id": "d", "passes": true, "status": "cancelled"},
            {"id": "e", "title": "Cancelled orders", "status": "blocked", "skipped": false}]},
        {"status": "postponed", "tasks": [{"id": "f"}, {"id": "g", "status": "done"}]}]}"#;
    let skipped = skip::names(&read(text).unwrap().stories);
    assert_eq!(
        skipped,
        [
            "a (won't do)",
            "b (cancelled)",
            "c (deferred)",
            "f (postponed)"
        ]
    );
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn no_input_panics_the_reader(
        text in r#"(\{|\}|\[|\]|,|:|"(stories|phases|tasks|id|passes|deps|verify|é)"|true|1|null|//|/\*|\n|\\|"|é){0,40}"#,
    ) {
        let _ = read(&text).map(|prd| prd.problems());
        let _ = read(&format!(r#"{{"phases": [{{"tasks": [{{"id": "é", {text}}}]}}]}}"#)).map(|prd| prd.problems());
    }

    #[test]
    fn reopening_a_story_changes_its_flag_and_no_other_byte(
        gaps in prop::collection::vec("( |\t|\r\n|/\\* true é \\*/|// \"passes\": true\n){0,3}", 4),
        (name, on, off) in prop::sample::select(vec![
            ("passes", "true", "false"), ("done", "1", "0"), ("status", "\"completed\"", "\"todo\""),
        ]),
        notes in "[a-zé😀 :{]{0,12}",
        save in prop::sample::select(vec![&b""[..], b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]),
    ) {
        let file = |flag: &str| {
            let [a, b, c, d] = &gaps[..] else { unreachable!() };
            let text = format!(r#"{a}[{{"id": "x", "notes": "{notes}", "{name}": {on}}},{b}{{"id": "y", "{name}":{c}{flag}{d},}}]"#);
            [save, &text::encode_like(save, &text)].concat()
        };
        let edited = text::edit(&file(on), |text| reopen(text, &["y"]).map_err(|it| it.to_string()));
        prop_assert_eq!(edited, Ok(file(off)));
    }
}

#[test]
fn a_mark_takes_the_place_of_a_null() {
    let mut text = r#"{"userStories": [{"id": "A", "passes": null}]}"#.to_owned();
    let passed = text.replace("null", "true");
    let other = super::read(&passed).unwrap().stories;
    for (range, mark) in super::mark(&text, &other).unwrap() {
        text.replace_range(range, &mark);
    }
    assert_eq!(text, passed);
}
