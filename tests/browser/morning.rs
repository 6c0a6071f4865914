//! The board on the next morning: what needs the person, the report, and earlier loops.

use serde_json::json;

use crate::agent::Agent;
use crate::chromium::{CONTROL, ENTER};
use crate::host::*;

#[test]
fn a_night_of_claude_code_is_read_answered_resumed_and_trimmed() {
    let project = Project::new();
    let story = |id: &str, title: &str| json!({"id": id, "title": title, "verify": [format!("test -e {id}.txt")], "passes": false});
    let stories = [
        story("US-1", "Add <b>sums</b>"),
        story("US-2", "Serve them"),
    ];
    let prd = format!(
        "{{\"description\": \"Sums\", \"userStories\": [\n{},\n{}\n]}}\n",
        stories[0], stories[1]
    );
    project
        .write("prd.json", prd)
        .write("a.test.js", "it('adds', () => { expect(1).toBe(1); });\n")
        .commit_all();
    let builds = |id: &str, more: &str| {
        bash(&format!(
            "echo '<i>{id}</i>' > {id}.txt; {more} sed -i '/{id}/s/false/true/' prd.json"
        ))
    };
    let model = Model::new([
        builds("US-1", "sed -i 's/it(/it.skip(/' a.test.js;"),
        say("It is done."),
        say("<blocked>Which <s>port</s>?</blocked>"),
        builds("US-2", ""),
        say("It is done."),
    ]);
    let run = [
        "run",
        "--commit",
        "--allow",
        "Bash",
        "--max-iterations",
        "2",
    ];
    project.isolated(RALPH, &model).args(run).output().unwrap();
    let board = crate::server::Server::start(project.isolated(RALPH, &model), &[]);
    let page = board.page();
    page.lists(".need h3", &["Sums"]);
    page.shows(".need", "1 of 2 stories pass: 1 proven.");
    page.lists(".parked .text", &["Which <s>port</s>?"]);
    assert_eq!(page.value("document.title"), "(1) my café · Ralph");

    page.click("a", "Read the report");
    page.shows("#tab .point", "Shortcut in US-1: a.test.js:1: test skipped");
    page.lists(".story summary .tag", &["1 shortcut", "Proven", "Question"]);
    page.click(".story summary", "Add <b>sums</b>");
    page.click(".diff > button", "Commit ");
    page.click(".file button", "US-1.txt");
    page.lists(".patch ins", &["+<i>US-1</i>"]);

    page.fill(".parked textarea", "Use 8080");
    page.press(CONTROL, ENTER);
    page.shows(".toast", "has used 2 iterations");
    page.shows(".need .resume", "iterations");
    page.fill(".need input[name=max_iterations]", "7");
    page.click(".need button", "Resume");
    page.shows("#loops .chip", "Completed 3/7");
    page.lists(".need", &[]);
    assert_has(&model.heard(3), "Use 8080");
    page.shows("#tab h3", "2 of 2 stories pass: 2 proven.");

    eventually("the runner has left", || {
        crate::server::has_left(&board.get("/loops")[0])
    });
    page.click(".story[open] button", "Drop");
    page.click("button", "Drop story");
    page.shows(".story summary .tag", "Dropped");
    assert!(!project.exists("US-1.txt") && project.exists("US-2.txt"));
    page.is_sound();
}

#[test]
fn a_parallel_run_shows_its_workers_and_a_story_is_skipped_from_the_report() {
    let project = Project::new();
    let story = |id: &str| json!({"id": id, "title": "Build it", "passes": false});
    project
        .write(
            "prd.json",
            json!({"userStories": [story("A"), story("B"), story("C")]}).to_string(),
        )
        .commit_all();
    let board = project.board("false");
    let page = board.page();
    project.ralph(&[
        "run",
        "--detach",
        "--jobs",
        "2",
        "--agent-command",
        "echo At work; sleep 60",
    ]);
    page.click("#loops .chip", "Running");
    page.lists(".workers dt", &["Worker 1", "Worker 2", "Queue"]);
    page.shows(".workers dd", "B, iteration");
    page.shows(".said", "2At work");
    page.click("[role=tab]", "Report");
    page.lists(".story summary .tag", &["In hand", "In hand", "Open"]);
    page.click(".story summary", "C ");
    page.fill(".story[open] textarea", "Not <now>");
    page.click(".story[open] button", "Skip");
    page.shows(".story .quote", "Your note: Not <now>");
    page.shows(".story summary .tag", "Skipped");
    page.is_sound();
}

#[test]
fn a_double_click_pauses_once_and_a_question_with_no_story_is_answered() {
    let project = Project::new();
    let agent = Agent::new(&project, "echo '<blocked>Which colour?</blocked>'");
    let board = project.board("false");
    let page = board.page();
    project.ralph(&[
        "run",
        "Paint it",
        "--detach",
        "--agent-command",
        &agent.command(),
    ]);
    page.click("#loops .chip", "Running");
    page.double_click("#panel button", "Pause", 350);
    page.shows("#panel .chip", "Paused");
    page.holds("document.querySelector('#panel .resume button:enabled') !== null");
    assert_eq!(project.standing(), "paused 1");
    page.click("#panel button", "Resume");
    page.shows("#panel .chip", "Running");

    agent.allow(1);
    page.shows(".need .chip", "Has a question");
    page.shows(".need .text", "Which colour?");
    page.fill(".need textarea", "Green");
    page.click(".need button", "Answer and resume");
    assert_has(&agent.prompt(2), "Green");
    page.lists(".need", &[]);
    page.is_sound();
}

#[test]
fn a_rewritten_request_is_marked_and_a_stopped_server_blanks_nothing() {
    let project = Project::vault(&[]);
    project.write("Pending_Approval/pay.md", "Pay 10");
    project.ralph(&["start", "Tidy up"]);
    let mut board = project.board("false");
    let page = board.page();
    page.fill(".request textarea", "Only this once");
    project.write("Pending_Approval/pay.md", "Pay 10,000");
    page.shows(".request .rewritten", "was rewritten");
    page.holds("document.querySelector('[aria-label=\"Reject pay.md\"]').disabled === false");
    assert_eq!(
        page.value("document.querySelector('[aria-label=\"Approve pay.md\"]').disabled"),
        true
    );
    page.click("button", "I have read it again");
    assert_eq!(
        page.value("document.querySelector('.request textarea').value"),
        "Only this once"
    );
    page.click("button", "Approve");
    page.lists(".request", &[]);

    page.click(".need .chip", "Not running");
    page.shows("#panel-title", "Tidy up");
    page.value("sessionStorage.setItem('token', 'stale')");
    page.click("#panel button", "Pause");
    page.shows("#panel-notice", "from an earlier ralph serve");
    board.kill();
    page.shows("#link", "Reconnecting");
    page.click("#panel button", "Pause");
    page.shows("#panel-notice", "did not answer");
    page.shows("#panel-title", "Tidy up");
    page.shows("#panel .chip", "Not running");
}

#[test]
fn many_loops_that_need_a_person_are_all_counted_and_shown_on_request() {
    let project = Project::new();
    let times = json!({"began": chrono::Utc::now(), "ended": chrono::Utc::now()});
    for number in 0..8 {
        let task = format!("Task {number}");
        project.archive(&format!("id{number}"), &task, "limit_reached", &times);
    }
    let board = project.board("false");
    let page = board.page();
    page.shows("#needs h2", "8");
    assert_eq!(page.texts(".need").len(), 6);
    page.click("#needs button", "Show 2 more");
    page.holds("document.querySelectorAll('.need').length === 8");
    page.is_sound();
}

#[test]
fn an_earlier_loop_is_found_and_all_its_output_read() {
    let project = Project::new();
    for number in 0..60 {
        let day = format!("2026-03-{:02}", 1 + number / 10);
        let times =
            json!({"began": format!("{day}T12:00:00Z"), "ended": format!("{day}T12:10:00Z")});
        project.archive(
            &format!("id{number}"),
            &format!("Old <b>task</b> {number}"),
            "completed",
            &times,
        );
    }
    let run = [
        "run",
        "Count",
        "--max-iterations",
        "52",
        "--agent-command",
        "seq -f \"$RALPH_ITERATION: %g\" 15; date +%N > a",
    ];
    project
        .isolated(RALPH, &Model::new([say("unused")]))
        .args(run)
        .output()
        .unwrap();
    let board = project.board("false");
    let page = board.page();
    page.shows(
        ".need .text",
        "It used up its iterations before it was done.",
    );
    page.click(".need button", "Dismiss");
    page.lists(".need", &[]);
    page.click("button", "Find earlier loops (60)");
    page.shows("#earlier-count", "61 loops");
    page.click("#earlier-list button", "Show more");
    page.holds("document.querySelectorAll('.earlier').length === 61");
    let set = "const field = document.getElementById(arguments[0]); field.value = arguments[1]; field.dispatchEvent(new Event('input'))";
    page.run(set, &json!(["earlier-to", "2026-03-02"]));
    page.shows("#earlier-count", "20 loops");
    page.fill("#earlier-search", "TASK 17");
    page.lists(".earlier b", &["Old <b>task</b> 17"]);
    page.shows(".earlier .facts", "2026");
    page.click(".earlier", "17");
    page.shows("#panel-title", "Old <b>task</b> 17");

    page.click("#loops .chip", "Limit reached");
    page.click("[role=tab]", "Output");
    page.shows("#output", "52: 15");
    assert!(!page.texts(".said").contains(&"1: 1".to_owned()));
    page.click("button", "Show earlier output");
    page.lists(".earlier-output", &[]);
    assert_eq!(page.texts(".said[data-kind=text]").len(), 52 * 15);
    page.click("[role=tab]", "Timeline");
    page.click("button", "Show earlier iterations");
    page.holds("document.querySelectorAll('.timeline li').length === 52");
    page.is_sound();
}
