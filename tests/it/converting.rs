use serde_json::{Value, json};

use crate::driver::*;

const DRAFT: &str = "Ralph/tasks/prd-email-flow.md";
const EMAIL: &str = "\
# PRD: Email flow

Send mail after approval.

## User Stories

### US-001: Draft
**Description:** As a clerk, I want a draft.
**Acceptance Criteria:**
- [ ] A file is in Plans

### US-002: Send
**Depends on:** US-001
**Acceptance Criteria:**
- [ ] The mail is in the outbox
**Verify:** `npm test`
";

#[test]
fn a_prd_becomes_the_documented_json_however_it_was_saved() {
    let expected = json!({
        "project": "Email flow", "branchName": "ralph/email-flow", "description": "Send mail after approval.", "source": DRAFT,
        "userStories": [
            {"id": "US-001", "title": "Draft", "description": "As a clerk, I want a draft.",
             "acceptanceCriteria": ["A file is in Plans"], "priority": 1, "passes": false, "notes": ""},
            {"id": "US-002", "title": "Send", "description": "", "acceptanceCriteria": ["The mail is in the outbox"],
             "priority": 2, "passes": false, "notes": "", "dependsOn": ["US-001"], "verify": "npm test"},
        ],
    });
    let project = Project::new();
    let windows = format!("\u{feff}{}", EMAIL.replace('\n', "\r\n"));
    for saved in [
        EMAIL.as_bytes(),
        windows.as_bytes(),
        EMAIL
            .replace("### US-001: Draft", "\x1b[1m### US-001: Draft\x1b[0m")
            .as_bytes(),
        &windows
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    ] {
        let printed = project
            .write(DRAFT, saved)
            .ok(&["prd", "convert", "--stdout", DRAFT]);
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), expected);
    }
    assert_eq!(files_under(&project.root).len(), 1);
    assert_has(
        &project.ok(&["prd", "convert"]),
        "to Ralph/prd.json: 2 stories, 0 passed.\nNext:",
    );
    assert_eq!(project.json(PRD), expected);
    let shown = "Email flow (Ralph/prd.json, on ralph/email-flow): 2 stories, 0 passed\n  [ ] US-001  Draft  <- next\n  [ ] US-002  Send  (after US-001)\nThe stories can run only one at a time.\n";
    assert_eq!(project.ok(&["prd", "show"]), shown);
}

#[test]
fn converting_again_keeps_the_progress_of_unchanged_stories() {
    let project = Project::new();
    project
        .write(DRAFT, EMAIL)
        .write("Ralph/progress.txt", "notes")
        .ok(&["prd", "convert"]);
    project.edit_stories(|stories| {
        for story in stories {
            (story["passes"], story["notes"]) = (json!(true), json!("mine"));
        }
    });
    assert!(!project.ok(&["prd", "convert"]).contains("previous"));
    let before = project.read(PRD);
    let said = project
        .write(DRAFT, EMAIL.replace("outbox", "sent folder"))
        .ok(&["prd", "convert"]);
    assert_has(
        &said,
        "keep their progress: 1 of 2.\nThe version before is in Ralph/prd.previous.json.",
    );
    let kept = |at: usize| {
        ["passes", "notes"].map(|field| project.json(PRD)["userStories"][at][field].clone())
    };
    assert_eq!(
        json!([kept(0), kept(1)]),
        json!([[true, "mine"], [false, ""]])
    );
    assert_eq!(
        (
            project.read("Ralph/prd.previous.json"),
            project.read("Ralph/progress.txt")
        ),
        (before, "notes".into())
    );
    project.write(DRAFT, EMAIL).ok(&["prd", "convert"]);
    project.write(DRAFT, EMAIL.replace("[ ]", "[x]"));
    assert_has(&project.ok(&["prd", "convert"]), "2 stories, 2 passed");
    assert!(
        project
            .read("Ralph/prd.previous-2.json")
            .contains("sent folder")
            && !project.exists("Ralph/archive")
    );
}

#[test]
fn a_different_feature_first_archives_the_old_one_wherever_it_is_kept() {
    for (folder, old, name) in [
        (
            "Ralph/",
            r#"{"branchName": "ralph/old/../one", "userStories": [{"id": "US-001"}]}"#,
            "old-one",
        ),
        ("scripts/ralph/", "[]", "prd"),
        (
            "",
            r#"{"project": "Email flow", "branchName": "ralph/email-flow", "stories": [{"title": "Other"}]}"#,
            "email-flow",
        ),
    ] {
        let project = Project::new();
        project.write(DRAFT, EMAIL);
        for round in ["", "-2"] {
            project
                .write(&format!("{folder}prd.json"), old)
                .write(&format!("{folder}progress.txt"), "learnt");
            project.ok(&["prd", "convert"]);
            let archived = files_under(&project.path(&format!("{folder}archive")));
            let mine = archived.iter().filter(|it| {
                it.parent()
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .ends_with(&format!("-{name}{round}"))
            });
            assert_eq!(
                mine.map(|it| std::fs::read_to_string(it).unwrap())
                    .collect::<Vec<_>>(),
                [old, "learnt"]
            );
        }
        assert_eq!(
            project.json(&format!("{folder}prd.json"))["project"],
            "Email flow"
        );
    }
}

#[test]
fn a_refused_conversion_changes_nothing() {
    let project = Project::new();
    project
        .write(DRAFT, EMAIL)
        .write("notes.md", "# Ideas\n- faster")
        .stories(&json!([{"id": "A"}]))
        .looping("");
    let before = project.read(PRD);
    for (file, cause) in [
        ("notes.md", "### US-001: A short title"),
        (DRAFT, "still at work on"),
        (PRD, "JSON already"),
        ("no.md", "there is no"),
    ] {
        let run = project.ralph(&["prd", "convert", file]);
        assert_ne!(run.code, 0);
        assert_has(&run.err, cause);
    }
    project.ok(&["cancel"]);
    project.write("twice.md", EMAIL.replace("US-002", "US-001"));
    assert_eq!(
        (
            project.ralph(&["prd", "convert", "twice.md"]).code,
            project.read(PRD)
        ),
        (1, before)
    );
    assert_has(
        &project.write(PRD, "{ slip").ralph(&["prd", "convert"]).err,
        "line 1, column 3",
    );
    let mut by_agent = project.command(RALPH);
    by_agent
        .args(["prd", "convert", DRAFT, "--ralph-dir", "../R"])
        .envs([("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "x")]);
    assert_has(&run(&mut by_agent, b"").err, "outside the project");
}

#[test]
fn under_a_loop_stories_can_be_added_but_not_renumbered() {
    let project = Project::new();
    project.write(DRAFT, EMAIL).ok(&["prd", "convert"]);
    project.looping("");
    project
        .write(DRAFT, format!("{EMAIL}### US-003: File"))
        .ok(&["prd", "convert"]);
    project.write(
        DRAFT,
        EMAIL.replace("US-001: Draft", "US-001: New\n### US-003: Draft"),
    );
    assert_has(
        &project.ralph(&["prd", "convert"]).err,
        "would replace its stories",
    );
}

#[test]
fn check_gives_each_problem_its_line_and_fails_only_for_an_unusable_file() {
    let project = Project::new();
    let report = |file: &str| {
        let run = project.ralph(&["prd", "check", "--json", file]);
        let report: Value = serde_json::from_str(&run.out).unwrap();
        let lines: Vec<_> = report["problems"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["severity"], it["line"]]))
            .collect();
        json!([run.code, report["total"], report["passed"], lines])
    };
    project.write(
        "a.md",
        EMAIL.replace("A file is in Plans", "Works correctly")
            + "### US-003: Build the entire system",
    );
    assert_eq!(
        report("a.md"),
        json!([0, 3, 0, [["warning", 10], ["warning", 17], ["warning", 17]]])
    );
    assert_has(
        &project.ok(&["prd", "check", "a.md"]),
        "a.md: warning: line 10: US-001 has a vague criterion",
    );
    project.write(
        "b.json",
        "[\n{\"id\": 1, \"passes\": true, \"dependsOn\": [1, 2]}]",
    );
    assert_eq!(
        report("b.json"),
        json!([1, 1, 1, [["error", 2], ["error", 2]]])
    );
    project.write("c.json", "{\n\"userStories\": [}");
    assert_eq!(report("c.json"), json!([1, 0, 0, [["error", 2]]]));
    assert_has(
        &project.ralph(&["prd", "check", "c.json"]).out,
        "line 2, column 17: invalid JSON",
    );
}

#[test]
fn the_converter_calls_the_model_only_where_judgement_is_needed() {
    let project = Project::new();
    let session = project.write(DRAFT, EMAIL).session("a");
    session
        .invokes_skill("ralph-converter", DRAFT)
        .prompts("Nothing is converted yet");
    assert!(!project.exists(PRD));
    session
        .types("ralph-converter", &format!("\"{DRAFT}\""))
        .stops_with("2 stories");
    project.write(DRAFT, EMAIL.replace("A file is in Plans", "Good UX"));
    session
        .types("ralph-converter", "")
        .prompts("line 10: US-001 has a vague criterion");
    project.write("my notes.md", "# Ideas");
    session
        .types("ralph-converter", "my notes.md")
        .prompts("has no stories")
        .prompts("PRDs go in Ralph/tasks/");
    session
        .types("ralph-converter", "no.md")
        .stops_with("there is no");
}

#[test]
fn only_a_plain_prd_command_on_the_projects_files_is_let_through_unasked() {
    let project = Project::new();
    let session = project.session("a");
    let vouched = |line: &str| {
        session.uses("Bash", &json!({"command": line})).0["hookSpecificOutput"]["updatedInput"]["command"]
            .clone()
    };
    assert_eq!(vouched("ralph prd check a.md"), Value::Null);
    session
        .types("prd", "don't $(break) --max-iteration")
        .prompts("Nobody is here to answer");
    let line = vouched("ralph prd check \"it's here.md\" --json 2>&1");
    assert!(
        line.as_str()
            .unwrap()
            .ends_with(r" prd check 'it'\''s here.md' --json"),
        "{line}"
    );
    for line in [
        "ralph prd check a.md; rm x",
        "ralph prd check a.md\nrm x",
        "ralph prd check \"$(rm x)\"",
        "ralph prd convert a.md > x",
        "ralph prd convert ../a.md",
        "ralph prd show @/etc/passwd",
        "ralph prd convert a.md --ralph-dir=/tmp",
        "ralph prd \"another tool's\"",
        "ralph cancel",
    ] {
        assert_eq!(vouched(line), Value::Null, "{line}");
    }
}

#[test]
fn a_file_of_another_kind_is_refused_with_what_it_looks_like_and_what_to_type() {
    let project = Project::new();
    let session = project.session("a");
    let lines = "{\"title\": \"Dig\"}\n{\"title\": \"Fill\"}\n";
    for (name, text, looks, advice) in [
        (
            "to do.txt",
            "# Pond\n- [ ] Dig\n- [ ] Fill",
            "looks like a checklist",
            "/ralph-loop --plan 'to do.txt'",
        ),
        (
            "a.yml",
            "stories:\n  - id: US-1\n    title: Dig",
            "looks like YAML",
            "yq -j . a.yml > a.json",
        ),
        (
            "b.jsonl",
            lines,
            "looks like JSON Lines",
            "jq -s . b.jsonl > b.json",
        ),
        (
            "c.json",
            lines,
            "looks like JSON Lines",
            "jq -s . c.json > c.2.json",
        ),
    ] {
        project.write(name, text);
        for command in [
            &["prd", "convert"][..],
            &["prd", "check"],
            &["prd", "show"],
            &["start", "--prd"],
        ] {
            let run = project.ralph(&[command, &[name]].concat());
            let said = run.out + &run.err;
            assert!(
                run.code == 1 && said.contains(looks) && said.contains(advice),
                "{command:?}: {said}"
            );
        }
        session
            .types("ralph-converter", name)
            .stops_with(looks)
            .tells(advice);
    }
    assert!(!project.exists("Ralph"));
    project.write(
        "idea.md",
        "# Pond\nIt is round.\n\nIt is deep.\n\nIt has fish.\n- [ ] Ask the council",
    );
    session
        .types("ralph-converter", "idea.md")
        .prompts("has no stories")
        .tells("--plan idea.md");
}

#[test]
fn exclusive_names_are_converted_and_keep_ready_stories_apart() {
    let project = Project::new();
    let story = |id: &str, lines: &str| {
        format!(
            "### {id}: Make {id}\r\n{lines}\r\n**Acceptance Criteria:**\r\n- [ ] It exits 0\r\n\r\n"
        )
    };
    let stories = [
        story(
            "US-001",
            "**Exclusive:** `package-lock.json`, database\r\n**Depends on:** none",
        ),
        story("US-002", "**Exclusive:**\r\n- database\r\n\r\nMore words."),
        story("US-003", "**Exclusive:** none"),
        story(
            "US-004",
            "**Depends on:** US-001\r\n**Exclusive:** Database",
        ),
    ];
    project.write(DRAFT, stories.concat());
    let converted = project.ralph(&["prd", "convert"]);
    assert_has(
        &converted.err,
        "US-004 has the exclusive name \"Database\", and line 1 has \"database\"",
    );
    assert_has(
        &converted.out,
        "--max-iterations 10 --review\nUS-001, US-002, US-003 and 1 more have no check",
    );
    let stories = &project.json(PRD)["userStories"];
    assert_eq!(
        json!([0, 1, 2].map(|at| [&stories[at]["exclusive"], &stories[at]["description"]])),
        json!([
            [["package-lock.json", "database"], ""],
            [["database"], "More words."],
            [null, ""]
        ])
    );
    assert_eq!(
        project.ok(&["prd", "ready", "--json"]),
        "[\"US-001\",\"US-003\"]\n"
    );
    assert_has(
        &project.ok(&["prd", "show"]),
        "2 stories can run together now.",
    );
    project.mark("US-001");
    assert_eq!(project.ok(&["prd", "ready"]), "US-002\nUS-003\nUS-004\n");
}

#[test]
fn nothing_ready_is_an_empty_list_but_a_broken_prd_is_an_error() {
    let project = Project::new();
    project.stories(&json!([{"id": "A", "title": "a", "passes": true, "exclusive": true}]));
    assert_eq!(project.ok(&["prd", "ready", "--json"]), "[]\n");
    assert_has(
        &project.ok(&["prd", "check"]),
        "\"exclusive\" of A is ignored",
    );
    project.stories(&json!([{"id": "A", "title": "a", "passes": false, "dependsOn": ["A"]}]));
    let refused = project.ralph(&["prd", "ready", "--json"]);
    assert_eq!((refused.code, refused.out.as_str()), (1, ""));
    assert_has(&refused.err, "circular dependency: A needs A");
}
