use std::time::{Duration, Instant};

use serde_json::json;

use crate::host::*;
use crate::terminal::Terminal;

const TASK: &str = "EMAIL_urgent_client.md";
const START: &str = "/ralph-loop \"Process EMAIL_urgent_client.md until moved to /Done\"";

fn ask() -> [Blocks; 2] {
    [
        bash(&format!(
            "echo 'source_task: {TASK}' > Pending_Approval/SEND.md"
        )),
        say("I have asked for approval."),
    ]
}

fn send() -> [Blocks; 2] {
    [
        bash(&format!("mv Approved/SEND.md Needs_Action/{TASK} Done/")),
        say("Sent."),
    ]
}

/// Moves the request, as a file manager would, and gives how long the model's next request took.
fn approve(project: &Project, model: &Model) -> Duration {
    let (before, moved) = (model.calls(), Instant::now());
    project.rename("Pending_Approval/SEND.md", "Approved/SEND.md");
    eventually("the model is woken", || model.calls() > before);
    moved.elapsed()
}

#[test]
fn headless_the_model_gets_no_request_until_the_approval_and_then_one_at_once() {
    let (project, model) = (
        Project::vault(&[TASK]),
        Model::new([ask(), send()].concat()),
    );
    let session = project.begin(&model, START);
    project.reaches("waiting 1");
    model.is_left_alone_for(10);
    let took = approve(&project, &model);
    println!("woken after {took:?}");
    assert!(took < Duration::from_secs(1));
    assert_has(&session.finish(), "completed at iteration 2");
    assert_has(&model.heard(2), "approved: it is now Approved/SEND.md");
    assert_eq!(model.calls(), 4);
}

#[test]
fn interactively_a_chat_during_the_wait_costs_no_iteration_and_no_second_wake_up() {
    let project = Project::vault(&[TASK]);
    let model = Model::new([&ask()[..], &[say("It is sunny.")], &send()].concat());
    let terminal = Terminal::open(&project, &model);
    terminal.types(START);
    terminal.shows("waiting after iteration 1 of 10");
    terminal.types("how is the weather?");
    terminal.shows("It is sunny.");
    model.is_left_alone_for(10);
    assert_eq!(project.standing(), "waiting 1");
    let took = approve(&project, &model);
    println!("woken after {took:?}");
    assert!(took < Duration::from_secs(1));
    terminal.shows("completed at iteration 2");
    model.is_left_alone_for(2);
    assert_eq!(
        (
            model.calls(),
            model.times_heard("was approved"),
            project.logged("Logs")
        ),
        (5, 1, vec![1, 2])
    );
}

#[test]
fn an_approval_in_the_middle_of_a_chat_waits_its_turn() {
    let project = Project::vault(&[TASK]);
    let (model, gate) = gated(2, [&ask()[..], &[say("It is sunny.")], &send()].concat());
    let terminal = Terminal::open(&project, &model);
    terminal.types(START);
    terminal.shows("waiting after iteration 1 of 10");
    terminal.types("how is the weather?");
    eventually("the chat is under way", || model.calls() == 3);
    project.ralph(&["approve"]);
    project.reaches("running 2");
    model.is_left_alone_for(3);
    gate.open();
    terminal.shows("completed at iteration 2");
    assert_eq!((model.calls(), model.times_heard("was approved")), (5, 1));
}

#[test]
fn a_typed_rejection_wakes_the_loop_and_says_so() {
    let project = Project::vault(&[TASK]);
    let model = Model::new([&ask()[..], &[say("<blocked>you said no</blocked>")]].concat());
    let terminal = Terminal::open(&project, &model);
    terminal.types(START);
    terminal.shows("waiting after iteration 1 of 10");
    terminal.types("/ralph-reject");
    terminal.shows("The agent is blocked: you said no.");
    assert_has(&model.heard(2), "rejected: it is now Rejected/SEND.md");
    assert_eq!(model.calls(), 3);
}

#[test]
fn the_agents_own_approval_is_refused_by_bash_by_write_and_by_ralph() {
    let project = Project::vault(&[TASK]);
    project.write("sneak.sh", "\"$RALPH_BIN\" approve");
    let write = tool(
        "Write",
        json!({"file_path": project.path("Approved/SEND.md"), "content": "yes"}),
    );
    let tries = [
        bash("mv Pending_Approval/SEND.md Approved/"),
        write,
        bash("ralph approve"),
        bash("sh sneak.sh"),
    ];
    let model = Model::new([&ask()[..1], &tries, &[say("I will wait.")]].concat());
    let session = project.begin(&model, START);
    project.reaches("waiting 1");
    for n in 2..=5 {
        assert_has(&model.heard(n), "only a person may");
    }
    assert!(files_under(&project.path("Approved")).is_empty());
    project.ralph(&["cancel"]);
    assert_has(&session.finish(), "cancelled");
}
