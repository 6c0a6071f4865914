//! From a new task to a run.

use std::process::Command;

use serde_json::json;

use crate::agent::{Agent, BUILDS, PLANS};
use crate::host::*;
use crate::server::Server;

#[test]
fn flow_a_a_ralph_task_is_planned_built_and_stopped_from_its_dialog() {
    let project = Project::new();
    project.commit_all();
    let agent = Agent::new(&project, PLANS);
    let board = project.board(&agent.command());
    let page = board.page();
    page.shows(".empty", "Add your first task");
    page.click("#new-task", "");
    page.fill("#title", "Add <i>search</i>");
    page.fill("#description", "By name and by tag.");
    page.lists("#start-field", &[]);
    page.click("label", "Enable Ralph Mode");
    page.click("label", "Start immediately");
    page.click("label", "Enable Ralph Mode");
    page.lists("#start-field", &[]);
    page.click("label", "Enable Ralph Mode");
    page.click("button", "Create task");
    page.lists("[data-key=todo] .title", &["Add <i>search</i>"]);
    page.lists(".card footer > *", &["Ralph"]);

    page.click(".badge", "Ralph");
    page.lists(
        "#ralph-dialog :is(.step, footer) button",
        &[
            "Start Plan (10)",
            "Start Build (20)",
            "Stop",
            "Open Terminal",
        ],
    );
    page.click("button", "Start Plan (10)");
    page.shows("[data-key=in_progress] .chip", "Planning 1/10");
    page.shows("#ralph-command code", " follow ");
    assert_has(&agent.prompt(1), "Add <i>search</i>\n\nBy name and by tag.");
    page.click("button", "Open Terminal");
    page.shows("#ralph-error", "There is no terminal");
    page.shows(".toast.bad", "There is no terminal");
    (1..=2).for_each(|turn| agent.allow(turn));
    page.shows("#ralph-standing", "Planned");

    agent.does(BUILDS);
    page.fill("#build-limit", "5");
    page.click("button", "Start Build (5)");
    page.shows("#ralph-standing", "Building 1/5");
    agent.prompt(3);
    board.act(&format!("{}/pause", board.the_loop())).ok();
    agent.does("touch notes");
    agent.allow(3);
    page.shows("#ralph-standing", "Paused");
    eventually("the turn ends", || {
        board.get(&board.the_loop())["history"][0].is_object()
    });
    agent.does(BUILDS);
    page.click("#ralph-next button", "Resume");
    agent.prompt(4);
    page.shows("#ralph-standing", "Building 2/5");
    page.click("button", "Stop");
    page.shows("#ralph-standing", "Stopping");
    agent.allow(4);
    page.shows("[data-key=in_progress] .chip", "Cancelled");

    page.click(".chip", "Cancelled");
    page.click("[role=tab]", "Plan");
    page.shows("#tab h3", "1 of 2");
    page.click("[role=tab]", "Changes");
    page.click(".file button", "built.txt");
    page.lists(".patch ins", &["+turn 4"]);
    assert_has(&page.is_sound(), "[Ralph]");
    assert_has(&board.log(), "/ralph/stop: Loop ");
}

/// A tmux server of the test's own, as the user's terminal.
struct Tmux<'a>(&'a Project);

impl<'a> Tmux<'a> {
    fn new(project: &'a Project) -> Self {
        let tmux = Self(project);
        tmux.ask(&[
            "new-session",
            "-d",
            "-x",
            "150",
            "-y",
            "80",
            "-n",
            "shell",
            "sh",
        ]);
        tmux
    }

    fn command(&self) -> Command {
        let mut tmux = self.0.isolated("tmux", &Model::new([say("unused")]));
        tmux.args(["-f", "/dev/null", "-S"])
            .arg(self.0.outside("tmux"));
        tmux
    }

    fn ask(&self, arguments: &[&str]) -> String {
        succeed(self.command().args(arguments))
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}

#[test]
fn flow_b_claude_code_plans_a_new_task_at_once_and_tmux_shows_it() {
    let project = Project::new();
    project.commit_all();
    let plan = tool(
        "Write",
        json!({"file_path": "IMPLEMENTATION_PLAN.md", "content": "- [ ] Add the export button\n"}),
    );
    let (model, gate) = gated(
        1,
        [
            [say("I will write the plan."), plan].concat(),
            say("The plan stands."),
        ],
    );
    let tmux = Tmux::new(&project);
    let mut ralph = project.isolated(RALPH, &model);
    ralph.env("TMUX", format!("{},0,0", project.outside("tmux").display()));
    let board = Server::start(ralph, &["--ralph-dir", "it's #{here};"]);
    let page = board.page();
    page.click("#new-task", "");
    page.fill("#title", "Export to CSV; $(touch x)");
    page.click("label", "Enable Ralph Mode");
    page.click("label", "Start immediately");
    page.click("button", "Create and start");
    page.shows(".toast", "showing in tmux");
    page.click("[data-key=in_progress] .chip", "Planning 1/10");
    page.shows("#output", "I will write the plan.");
    assert_has(&model.heard(0), "Export to CSV; $(touch x)");
    let screen_has = |text: &str| {
        eventually(text, || {
            tmux.ask(&["capture-pane", "-p", "-S", "-"]).contains(text)
        });
    };
    screen_has("I will write the plan.");

    tmux.ask(&["select-window", "-t", ":shell"]);
    page.click("#panel button", "Open Terminal");
    screen_has("I will write the plan.");
    assert_eq!(tmux.ask(&["list-windows"]).lines().count(), 2);

    gate.open();
    page.shows(".card .chip", "Planned 2/10");
    screen_has("Press Enter to close.");
    page.click("[role=tab]", "Timeline");
    page.lists(".timeline b", &["Completed", "Went on"]);
    page.shows(".timeline footer", "$0.0");
    page.click("[role=tab]", "Plan");
    page.lists(".box", &["Add the export button"]);
    assert_has(&project.git(&["branch"]), "ralph/export-to-csv-touch-x-");
    assert!(!project.exists("IMPLEMENTATION_PLAN.md") && !project.exists("x"));
    page.is_sound();
}

#[test]
fn a_start_that_fails_leaves_the_task_with_its_reason_and_run_is_one_turn() {
    let project = Project::new();
    let board = project.board("echo Hello");
    let page = board.page();
    page.click("#new-task", "");
    page.fill("#title", "Too soon");
    page.click("label", "Enable Ralph Mode");
    page.click("label", "Start immediately");
    page.click("button", "Create and start");
    page.shows(".toast.bad", "no git repository");
    page.shows("[data-key=todo] .card", "no git repository");
    project.git(&["init"]);
    page.click(".badge", "");
    page.click("button", "Start Build");
    page.shows("#ralph-error", "no commit");
    page.shows(".toast.bad", "no commit");

    project.commit_all();
    page.click("[aria-label=Close]", "");
    page.click(".title", "Too soon");
    page.click("label", "Enable Ralph Mode");
    page.click("button", "Save");
    page.click("button.run", "Run");
    page.shows("[data-key=in_progress] .chip", "Completed");
    page.lists(".card .notice", &[]);
    page.is_sound();
}
