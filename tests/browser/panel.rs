//! Steering loops, and deciding their requests.

use serde_json::json;

use crate::agent::Agent;
use crate::chromium::{CONTROL, ENTER, ESCAPE};
use crate::host::*;

#[test]
fn a_running_loop_is_steered_from_its_panel() {
    let project = Project::new();
    let story = json!({"id": "US-1", "title": "Sum <b>up</b>", "acceptanceCriteria": ["It adds"], "verify": ["echo off by one; false"], "passes": false});
    project
        .write("prd.json", json!({"userStories": [story]}).to_string())
        .commit_all();
    let agent = Agent::new(
        &project,
        "sed 's/\"passes\": *false/\"passes\":true/' prd.json > new && mv new prd.json",
    );
    let board = project.board("false");
    let page = board.page();
    project.ralph(&[
        "run",
        "--detach",
        "--story-attempts",
        "0",
        "--agent-command",
        &agent.command(),
    ]);
    page.click("#loops .chip", "Running 1/10");
    page.shows("#output", "Turn 1 <b>begins</b>");

    page.click("#panel button", "Pause");
    page.shows("#panel .chip", "Paused");
    agent.allow(1);
    page.click("[role=tab]", "Report");
    page.shows(".story summary", "US-1 Sum <b>up</b>");
    page.lists(".story .check", &["echo off by one; false"]);
    page.shows(".story summary .tag", "Sent back");
    page.lists(".story .notice .quoted", &["off by one"]);
    assert!(!page.texts("#panel")[0].contains("```"));
    page.fill("#context", "Count from zero");
    page.press(CONTROL, ENTER);
    page.shows("#pending-context", "Count from zero");
    assert!(!agent.has_begun(2));

    page.reload();
    page.click("#panel button", "Resume");
    assert_has(&agent.prompt(2), "Count from zero");
    page.shows("#output", "Turn 2 <b>begins</b>");
    page.lists("#pending-context", &[]);
    page.fill("#context", "Half a thought");
    (2..=3).for_each(|turn| agent.allow(turn));
    page.shows("#panel .chip", "Running 4/10");
    assert_eq!(page.value("document.activeElement.value"), "Half a thought");
    page.click("[role=tab]", "Timeline");
    page.lists(".timeline .number", &["3", "2", "1"]);
    page.shows(".timeline li:first-child", "Struggling");
    page.shows(".timeline li:last-child", "US-1");

    page.click("#panel button", "Cancel");
    page.click("button", "Cancel loop");
    page.shows("#loops .chip", "Cancelled");
    assert_eq!(project.standing(), "cancelled 4");
    page.press("", ESCAPE);
    page.lists("#panel", &[]);
    page.is_sound();
}

#[test]
fn approving_a_request_wakes_a_loop_inside_claude_code() {
    let project = Project::vault(&["invoice_7.md"]);
    let request = "---\namount: EUR 120\n---\nPay for invoice_7.md <img src=x onerror=alert(1)>";
    let model = Model::new([
        bash(&format!("echo '{request}' > Pending_Approval/pay.md")),
        say("I have asked."),
        bash("mv Needs_Action/invoice_7.md Done/"),
        say("It is paid."),
    ]);
    project.write("Pending_Approval/<s>other.md", "Something else");
    let board = project.board("false");
    let page = board.page();
    let session = project.begin(&model, "/ralph-loop Settle invoice_7.md");
    page.click("#loops .chip", "Needs approval 1/10");
    page.shows("#output", "I have asked.");
    page.shows(".request dd", "EUR 120");
    page.shows(".request .text", "<img src=x onerror=alert(1)>");
    assert_eq!(page.value("document.title"), "(2) my café · Ralph");
    page.click("[aria-label='Reject <s>other.md']", "");
    page.lists(".request h3", &["pay.md"]);
    assert!(project.exists("Rejected/<s>other.md") && model.calls() == 2);

    page.fill(".request textarea", "Pay it <today>");
    page.click("button", "Approve");
    page.shows("#panel .chip", "Completed 2/10");
    page.lists(".request", &[]);
    session.finish();
    assert_has(&model.heard(2), "Approved/pay.md");
    assert_has(&model.heard(2), "Pay it <today>");
    page.shows("#output", "mv Needs_Action/invoice_7.md Done/");
    page.is_sound();
}
