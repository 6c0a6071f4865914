//! Pausing, resuming and cancelling.

use super::*;

#[test]
fn a_loop_is_steered_with_slash_commands() {
    let project = Project::new();
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    for command in [
        "ralph-status",
        "ralph-history",
        "ralph-pause",
        "ralph-resume",
        "cancel-ralph",
    ] {
        seen.types(&session, command, "");
    }
    let session = session.looping("work --max-iterations 2");
    seen.step("A loop of two iterations starts")
        .types(&session, "ralph-status", "");
    seen.types(&session, "ralph-pause", "")
        .stops(&session, "Working.")
        .types(&session, "ralph-resume", "");
    seen.stops(&session, "Still working.")
        .types(&session, "ralph-resume", "");
    seen.types(&session, "ralph-resume", "--max-iterations 5")
        .types(&session, "ralph-history", "");
    seen.types(&session, "cancel-ralph", "")
        .stops(&session, "A chat.")
        .pin("steering-slash-commands");
}

#[test]
fn a_loop_is_steered_from_a_terminal() {
    let (project, host) = (Project::new(), Host::new());
    let mut seen = Transcript::of(&project);
    seen.ralph(&["pause"]).ralph(&["resume"]).ralph(&["cancel"]);
    let session = host.attended(&project, "a").looping("work");
    seen.step("A loop starts")
        .ralph(&["resume"])
        .ralph(&["pause"]);
    let waiter = session.rests("Working.", "paused");
    seen.step("The agent stops")
        .ralph(&["pause"])
        .ralph(&["resume"]);
    seen.waiter("The waiter wakes the agent", waiter)
        .ralph(&["cancel"]);
    seen.stops(&session, "Still working.")
        .ralph(&["resume"])
        .pin("steering-terminal");
}

#[test]
fn a_blocked_loop_is_taken_up_by_another_session() {
    let project = Project::new();
    let (session, mut seen) = (project.looping("work"), Transcript::of(&project));
    seen.stops(&session, "<blocked>no password</blocked>");
    session.ends();
    let next = project.session("b");
    seen.reply(
        "A session starts after /clear",
        &next.hook("session-start", json!({"source": "clear"})),
    );
    seen.types(&next, "ralph-resume", "")
        .pin("steering-another-session");
}
