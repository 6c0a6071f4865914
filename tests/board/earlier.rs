//! Loops that have ended: finding them, and reading them as they were.

use serde_json::{Value, json};

use crate::driver::*;
use crate::server::each;

fn prd(project: &Project, feature: &str, title: &str) {
    let story = json!({"id": "US-1", "title": title, "acceptanceCriteria": [format!("{title} works")], "passes": false});
    project.write(
        PRD,
        json!({"description": feature, "userStories": [story]}).to_string(),
    );
}

#[test]
fn an_ended_loop_keeps_its_own_changes_stories_and_title() {
    let project = Project::new();
    prd(&project, "Export orders", "CSV");
    project.write("edited.txt", "a\n").commit_all();
    project.write("mine.txt", "from before the loop\n");
    let (board, session) = (project.board(), project.looping(""));
    let route = board.the_loop();
    project
        .write("edited.txt", "b\n")
        .write("new.txt", "c\n")
        .mark("US-1");
    session.stops("Done.").stops_with("completed");

    project
        .write("edited.txt", "later\n")
        .write("later.txt", "later\n");
    prd(&project, "Import users", "LDAP");
    for is_archived in [false, true] {
        let detail = board.get(&route);
        assert_eq!(
            (&detail["archived"], &detail["title"]),
            (&json!(is_archived), &json!("Export orders"))
        );
        assert_eq!(detail["stories"]["passed"], 1);
        let story = &detail["work"]["stories"][0];
        assert_eq!(
            [&story["title"], &story["standing"], &story["criteria"][0]],
            ["CSV", "passed", "CSV works"]
        );
        for query in ["", "story=US-1"] {
            let files = &board.get(&format!("{route}/changes?{query}"))["files"];
            assert_eq!(each(files, "path"), ["edited.txt", "new.txt"]);
            assert_eq!(each(files, "change"), ["modified", "added"]);
            let patch = board.get(&format!("{route}/changes?{query}&file=edited.txt"));
            assert_has(patch["patch"].as_str().unwrap(), "-a\n+b\n");
        }
        if !is_archived {
            project.looping("");
        }
    }
    board
        .send("GET", &format!("{route}/changes?story=US-9"), "")
        .is_refused(404, "no story");
    board
        .send("GET", &format!("{route}/changes?story=US-1&diff=HEAD"), "")
        .is_refused(404, "diff");
}

#[test]
fn an_ended_loops_plan_is_never_a_later_plan() {
    for has_git in [true, false] {
        let project = Project::new();
        project.write("plan.md", "- [ ] one\n");
        if has_git {
            project.commit_all();
        }
        let (board, session) = (project.board(), project.looping("--plan plan.md"));
        project.write("plan.md", "- [x] one\n");
        session.stops("Done.").stops_with("completed");
        let plan = || board.get(&board.the_loop())["work"].take();
        assert_eq!(plan()["text"], "- [x] one\n");
        // A file's date moves in steps.
        std::thread::sleep(std::time::Duration::from_millis(30));
        project.write("plan.md", "- [ ] another\n");
        if has_git {
            assert_eq!(plan()["text"], "- [x] one\n");
        } else {
            assert_has(
                plan()["problem"].as_str().unwrap(),
                "has changed since the loop ended",
            );
        }
    }
}

#[test]
fn every_loop_is_found_by_its_words_and_its_date() {
    let project = Project::new();
    for number in 0..70 {
        let day = format!("2026-03-{:02}", 1 + number / 10);
        let times =
            json!({"began": format!("{day}T10:00:00Z"), "ended": format!("{day}T11:00:00Z")});
        project.archive(
            &format!("id{number}"),
            &format!("Fix the Übersicht {number}x"),
            "completed",
            &times,
        );
    }
    let board = project.board();
    project.looping("the newest");
    let found = |query: &str| board.get(&format!("/history?{query}"));
    let count = |page: &Value| {
        (
            page["total"].as_u64().unwrap(),
            each(&page["loops"], "id").len(),
        )
    };
    assert_eq!(count(&found("")), (71, 50));
    assert_eq!(found("")["loops"][0]["title"], "the newest");
    assert_eq!(count(&found("skip=50")), (71, 21));
    assert_eq!(
        each(&found("search=63X+%C3%BCbersicht")["loops"], "id"),
        ["id63"]
    );
    assert_eq!(
        count(&found("from=2026-03-02T10:30:00Z&to=2026-03-04T00:00:00Z")),
        (20, 20)
    );
    assert_eq!(count(&found("search=nothing")), (0, 0));
    board
        .send("GET", "/history?from=yesterday", "")
        .is_refused(400, "from");
    assert_eq!(board.all("/loops?archived=true", "id").len(), 70);
}

#[test]
fn the_nights_loops_stay_on_the_board_after_a_later_loop_archives_them() {
    let project = Project::new();
    let old = json!({"began": "2026-03-01T10:00:00Z", "ended": "2026-03-01T11:00:00Z"});
    project.archive("old", "long ago", "limit_reached", &old);
    project.looping("done").stops(CLAIM).stops_with("completed");
    for task in ["tried again", "left short"] {
        project
            .looping(&format!("{task} --max-iterations 1"))
            .stops("more")
            .stops_with("limit");
    }
    project.looping("tried again");
    let whole = project.board().events().next().1;
    assert_eq!(each(&whole["recent"], "title"), ["left short", "done"]);
    assert_eq!(each(&whole["recent"], "needs_person"), [true, false]);
    assert_eq!(whole["archived"], 4);
}

#[test]
fn all_of_a_loops_output_and_iterations_can_be_read() {
    let project = Project::new();
    let (board, session) = (project.board(), project.session("a"));
    let said_at = |time: &str, text: &str| {
        session.transcribe(
            &json!({"type": "assistant", "timestamp": time, "message": {"content": text}}),
        );
    };
    said_at("2020-01-01T00:00:00Z", "Before the loop");
    session.types("ralph-loop", "work --max-iterations 53 --stall-limit 0");
    let route = board.the_loop();
    let mut said: Vec<String> = (0..1200).map(|number| number.to_string()).collect();
    said[700] = "long ".repeat(300_000);
    said[701] = said[700].clone();
    for text in &said {
        session.transcribe_reply(text);
    }
    for turn in 0..53 {
        project.write("a.txt", turn.to_string());
        session.stops("more");
    }
    assert_eq!(project.standing(), "limit_reached 53");
    (0..3).for_each(|_| said_at("2999-01-01T00:00:00Z", &"After the loop ".repeat(100_000)));

    let (mut read, mut before) = (Vec::new(), u64::MAX);
    while before > 0 {
        let page = board.get(&format!("{route}/output?before={before}"));
        read.splice(..0, each(&page["events"], "text"));
        before = page["first"].as_u64().unwrap();
    }
    read.retain(|text| text != "more");
    assert!(read == said, "{} events", read.len());

    assert_eq!(board.get(&route)["history"][0]["iteration"], 4);
    let earlier = board.get(&format!("{route}/iterations?before=4"));
    assert_eq!(each(&earlier["iterations"], "iteration"), [1, 2, 3]);
    assert_eq!(
        [
            &earlier["more"],
            &board.get(&format!("{route}/iterations"))["more"]
        ],
        [false, true]
    );
}
