//! The history, and the files that a loop leaves.

use super::*;

/// A loop that has had a plain turn, a refused claim and a claim that held.
fn finished() -> Project {
    let project = Project::new();
    let session = project
        .write("sum.rs", "old")
        .looping(&format!("Fix the sum --verify '{CHECK}'"));
    project.write("sum.rs", "newer");
    let call =
        json!({"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": "sum.rs"}});
    let message =
        json!({"id": "m", "content": [call], "usage": {"input_tokens": 900, "output_tokens": 300}});
    session.transcribe(&json!({"type": "assistant", "message": message}));
    session.stops("I rewrote the sum.").goes_on();
    session.stops(CLAIM).goes_on();
    project.write("fixed", "");
    session
        .stops(&format!("The test passes now. {CLAIM}"))
        .stops_with("completed");
    project
}

#[test]
fn the_history_as_text_and_as_json() {
    let project = finished();
    Transcript::of(&project)
        .ralph(&["history"])
        .ralph(&["history", "--json"])
        .pin("record-history");
}

#[test]
fn the_summary_the_progress_the_state_and_the_audit_log() {
    let project = finished();
    let mut seen = Transcript::of(&project);
    seen.file("Ralph/summary.md")
        .file("Ralph/progress.txt")
        .file("Ralph/state.json");
    // The log has a file for each day, and midnight may fall within the scenario.
    let events = Value::from(project.events("Ralph/Logs"));
    seen.step("The events in Ralph/Logs")
        .output(&format!("{events:#}\n"))
        .pin("record-files");
}
