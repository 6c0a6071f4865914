//! What the agent is told once a request is settled.

use super::*;

fn pin_outcome(name: &str, settle: impl FnOnce(&mut Transcript, &Session)) {
    let project = Project::vault(&["a.md"]);
    let (session, mut seen) = (project.looping("Answer a.md"), Transcript::of(&project));
    project.write(REQUEST, "Send the invoice for a.md");
    let stop = json!({"prompt_id": "p", "last_assistant_message": "Asked."});
    let (reply, mut waiter) = session.with_waiter("stop", &stop);
    waiter.stays();
    settle(
        seen.reply("The agent writes a request and stops", &reply),
        &session,
    );
    seen.waiter("The waiter wakes the agent", waiter).pin(name);
}

#[test]
fn a_request_is_approved() {
    pin_outcome("approvals-approved", |seen, _| _ = seen.ralph(&["approve"]));
}

#[test]
fn a_request_is_rejected() {
    pin_outcome("approvals-rejected", |seen, session| {
        _ = seen.types(session, "ralph-reject", "SEND");
    });
}

#[test]
fn a_request_expires() {
    pin_outcome("approvals-expired", |seen, _| {
        seen.project
            .write(".next", "For a.md\n**Expires:** 2020-01-01 10:00")
            .rename(".next", REQUEST);
    });
}

#[test]
fn a_request_vanishes() {
    pin_outcome("approvals-vanished", |seen, _| seen.project.remove(REQUEST));
}

#[test]
fn a_request_is_pending_while_other_work_goes_on() {
    let project = Project::vault(&["a.md", "b.md"]);
    let (session, mut seen) = (
        project.looping("Empty Needs_Action"),
        Transcript::of(&project),
    );
    seen.ralph(&["approve"]);
    project
        .write(REQUEST, "For a.md")
        .write("Pending_Approval/PAY.md", "For a.md");
    seen.stops(&session, "Asked twice.")
        .ralph(&["approve"])
        .ralph(&["reject", "PAY"]);
    seen.types(&session, "ralph-approve", "SEND")
        .stops(&session, "Working.")
        .pin("approvals-several");
}
