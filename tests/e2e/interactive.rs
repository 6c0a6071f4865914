use crate::host::*;
use crate::terminal::Terminal;

#[test]
fn status_and_cancel_work_when_typed_while_the_loop_runs() {
    let (project, gates) = (Project::new(), [Gate::default(), Gate::default()]);
    let held = gates.clone();
    let model = Model::scripted(move |n| {
        held[n.min(1)].wait();
        say("More.")
    });
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work");
    terminal.shows("Done when");
    terminal.queues("/ralph-status");
    gates[0].open();
    terminal.shows("running, iteration 1 of 10, in this session");
    terminal.shows("on to iteration 2 of 10");
    terminal.queues("/cancel-ralph");
    gates[1].open();
    terminal.until("the host delivering both", |screen| {
        screen.matches("Operation stopped by hook").count() == 2
    });
    assert_eq!(
        (model.calls(), project.standing().as_str()),
        (2, "cancelled 2")
    );
}

#[test]
fn a_command_that_is_taken_back_from_the_queue_does_nothing() {
    let project = Project::new();
    let (model, gate) = gated(0, [say("More."), say(CLAIM)]);
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work");
    terminal.shows("Done when");
    terminal.queues("/cancel-ralph");
    terminal.press("Up");
    terminal.until("an empty queue", |screen| !screen.contains("Queued"));
    gate.open();
    terminal.shows("completed at iteration 2");
}

#[test]
fn a_session_that_was_already_open_is_offered_the_loop() {
    let (project, model) = (Project::new(), Model::new([say("Hi."), say(CLAIM)]));
    let terminal = Terminal::open(&project, &model);
    project.ralph(&["start", "work"]);
    terminal.types("hello");
    terminal.shows("runs it here");
    assert_eq!(model.calls(), 1);
    terminal.types("/ralph-resume");
    terminal.shows("completed at iteration 1");
}

#[test]
fn a_session_that_opens_later_claims_the_loop() {
    let (project, model) = (Project::new(), Model::new([say("Hi."), say(CLAIM)]));
    project.ralph(&["start", "work"]);
    let terminal = Terminal::open(&project, &model);
    terminal.types("hello");
    terminal.shows("completed at iteration 2");
}
