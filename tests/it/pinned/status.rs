//! The status as text, as a line and as JSON, in each state.

use super::*;

fn pin_status(project: &Project, state: &str) {
    let mut seen = Transcript::of(project);
    seen.ralph(&["status"])
        .ralph(&["status", "--line"])
        .ralph(&["status", "--json"]);
    seen.pin(&format!("status-{state}"));
}

#[test]
fn there_is_no_loop_and_then_an_unclaimed_one() {
    let project = Project::new();
    pin_status(&project, "none");
    project.ok(&["start", "work"]);
    pin_status(&project, "unclaimed");
}

#[test]
fn a_loop_runs_and_pauses() {
    let (project, host) = (Project::new(), Host::new());
    let session = host
        .attended(&project, "a")
        .looping(&format!("Fix the sum --verify '{CHECK}'"));
    session.stops(CLAIM).goes_on();
    pin_status(&project, "running");
    project.ok(&["pause"]);
    pin_status(&project, "pausing");
    let _waiter = session.rests("Working.", "paused");
    pin_status(&project, "paused");
}

#[test]
fn a_loop_waits_for_approval() {
    let project = Project::vault(&["a.md", "b.md"]);
    let session = project.looping("Empty Needs_Action --max-time 2h --max-tokens 1M");
    project.write("Pending_Approval/PAY.md", "a.md and b.md");
    let waiter = session.rests("Asked.", "waiting");
    project.ok(&["context", "be brief"]);
    pin_status(&project, "waiting");
    drop(waiter);
    pin_status(&project, "waiting-with-no-waiter");
}

#[test]
fn a_loop_ends_in_each_way() {
    type End = fn(&Session) -> Reply;
    let ends: [(&str, End); 5] = [
        ("completed", |session| session.stops(CLAIM)),
        ("limit-reached", |session| session.stops("Working.")),
        ("cancelled", |session| session.types("cancel-ralph", "")),
        ("blocked", |session| {
            session.stops("<blocked>no password</blocked>")
        }),
        ("error", |session| {
            session.hook("stop-failure", json!({"error": "authentication_failed"}))
        }),
    ];
    for (state, end) in ends {
        let project = Project::new();
        let most = if state == "limit-reached" { 1 } else { 5 };
        end(&project.looping(&format!("work --max-iterations {most}"))).stops_with("Ralph");
        pin_status(&project, state);
    }
}

#[test]
fn two_sessions_have_a_loop_each() {
    let project = Project::new();
    project.looping("one").stops("Working.").goes_on();
    project.session("b").looping("two --max-iterations 0");
    pin_status(&project, "two-loops");
}

#[test]
fn a_run_is_at_work() {
    let project = Project::new();
    let runner = project
        .agent(&format!("gate go; {}", crate::runner::CLAIMS))
        .begins(&["run", "work"]);
    project.is_called(1);
    pin_status(&project, "run");
    project.open("go");
    runner.exits(0);
}
