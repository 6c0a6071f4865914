//! `--needs-approval`, with the real Claude Code and a real MCP server for the mail.

use std::process::Command;

use serde_json::{Value, json};

use crate::host::*;
use crate::runner::exits;
use crate::terminal::Terminal;

/// The per-user folders, from the home folder.
const DATA: &str = if cfg!(target_os = "macos") {
    MAC
} else {
    ".local/share/ralph-loop"
};
const SETTINGS: &str = if cfg!(target_os = "macos") {
    MAC
} else {
    ".config/ralph-loop"
};
const MAC: &str = "Library/Application Support/ralph-loop";
const TASK: &str = "EMAIL_urgent_client.md";
const SEND: &str = "mcp__mail__send_email";
const START: &str = "/ralph-loop \"Process EMAIL_urgent_client.md until moved to /Done\" --needs-approval mcp__mail__send_email";

fn invoice(to: &str, rate: u32) -> Value {
    let body = format!("Dear Zoë,\n\n```json\n{{}}\n```\nYour invoice: {rate} an hour.\n");
    json!({"to": to, "subject": "Invoice 17", "body": body})
}

fn send(to: &str, rate: u32) -> Blocks {
    tool(SEND, invoice(to, rate))
}

fn finish() -> Blocks {
    bash(&format!("mv Needs_Action/{TASK} Done/"))
}

impl Project {
    pub fn with_mail_server(self) -> Self {
        let script = format!("{REPOSITORY}/tests/e2e/mail_server.js");
        let server = json!({"command": which::which("node").unwrap(), "args": [script, self.outside("outbox")]});
        self.write(
            ".mcp.json",
            json!({"mcpServers": {"mail": server}}).to_string(),
        )
        .write(
            "../home/.claude/settings.json",
            r#"{"enableAllProjectMcpServers": true}"#,
        );
        self
    }

    pub fn outbox(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.outside("outbox")).unwrap_or_default();
        text.lines().map(|line| line.parse().unwrap()).collect()
    }

    /// The names of the requests that Ralph has written in this folder.
    pub fn requests(&self, folder: &str) -> Vec<String> {
        let paths = files_under(&self.path(folder));
        let names = paths
            .iter()
            .map(|it| it.file_name().unwrap().to_str().unwrap());
        names
            .filter(|it| it.starts_with("TOOL_"))
            .map(str::to_owned)
            .collect()
    }

    /// The events of held calls in the audit log.
    fn trail(&self, logs: &str) -> Vec<String> {
        let events = self
            .events(logs)
            .into_iter()
            .filter(|it| it["request"].is_string());
        events
            .map(|it| it["event"].as_str().unwrap().to_owned())
            .collect()
    }

    fn watcher(&self, model: &Model, more: &[&str]) -> Command {
        let mut command = self.runner(model, &["watch", "--needs-approval", SEND]);
        command.args(more);
        command
    }
}

#[test]
fn in_a_session_one_move_sends_the_approved_mail_once_and_no_other_call_sends_more() {
    let project = Project::vault(&[TASK]).with_mail_server();
    let delegate = json!({"description": "mail", "prompt": "Send it.", "subagent_type": "general-purpose", "run_in_background": false});
    let model = Model::new([
        send("zoe@example.com", 100),
        say("I have asked."),
        send("zoe@example.com", 120),
        send("zoe@example.com", 120),
        send("eve@example.com", 120),
        tool("Agent", delegate),
        send("zoe@example.com", 120),
        say("I was refused."),
        finish(),
        say("Sent."),
    ]);
    // The user's own rule allows the tool, and the approval comes first all the same.
    let mut command = project.headless(&model, START);
    let session = Running::new(command.args(PLUGIN).args(["--allowedTools", SEND]));
    project.reaches("waiting 1");
    assert_has(
        &model.heard(1),
        "needs a person's approval, and was not made",
    );
    assert!(project.outbox().is_empty());
    let name = project.requests("Pending_Approval").concat();
    let pending = format!("Pending_Approval/{name}");
    project.write(
        &pending,
        project
            .read(&pending)
            .replace("100 an hour.\\n", "120 an hour.\\n"),
    );
    project.rename(&pending, &format!("Approved/{name}"));
    assert_has(&session.finish(), "completed at iteration 2");
    assert_has(
        &model.heard(2),
        &format!("Call {SEND} with exactly this input"),
    );
    assert_has(&model.heard(2), "120 an hour.");
    assert_has(&model.heard(3), "The mail is on its way.");
    assert_has(&model.heard(4), "already allowed once");
    assert_has(&model.heard(5), "was not made");
    assert_has(&model.heard(6), "Send it.");
    assert_has(&model.heard(7), "already allowed once");
    assert_eq!(project.outbox(), [invoice("zoe@example.com", 120)]);
    assert_eq!(
        project.trail("Logs"),
        ["requested", "approved", "used", "requested"]
    );
}

#[test]
fn under_watch_a_rejection_sends_nothing_and_one_approval_sends_its_revision() {
    let project = Project::vault(&[TASK]).with_mail_server();
    let model = Model::new([
        send("zoe@example.com", 100),
        say("I have asked."),
        send("zoe@example.com", 100),
        send("zoe@example.com", 120),
        say("I have asked again."),
        send("zoe@example.com", 120),
        send("zoe@example.com", 120),
        finish(),
        say("Sent."),
    ]);
    // With the plugin loaded as well, two of Ralph's hooks see each call.
    let _watcher = Running::new(&mut project.watcher(&model, &["--", "--plugin-dir", REPOSITORY]));
    project.reaches("waiting 1");
    assert_has(&model.heard(0), "no instruction to you");
    project.ralph(&["reject", "--note", "the rate is 120 now"]);
    project.reaches("waiting 2");
    assert_has(&model.heard(2), "the rate is 120 now");
    assert_has(&model.heard(3), "a person has rejected this call");
    assert!(project.outbox().is_empty());
    project.ralph(&["approve"]);
    project.reaches("completed 3");
    assert!(!model.heard(5).contains("was rejected: it is now"));
    let records = files_under(&project.home.join(DATA).join("approvals")).remove(0);
    let records: Value = std::fs::read_to_string(records).unwrap().parse().unwrap();
    assert_eq!(
        records["calls"][1]["used"]["hooks"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(project.outbox(), [invoice("zoe@example.com", 120)]);
    assert_eq!(
        project.trail("Logs"),
        ["requested", "rejected", "requested", "approved", "used"]
    );
}

#[test]
fn after_a_kill_right_after_the_use_a_resumed_run_sends_nothing_more() {
    let project = Project::vault(&[TASK]).with_mail_server();
    let mail = || send("zoe@example.com", 100);
    let (model, gate) = gated(3, [mail(), say("Asked."), mail(), say("unused")]);
    let watcher = Running::new(&mut project.watcher(&model, &["--allow", SEND]));
    project.reaches("waiting 1");
    project.ralph(&["approve"]);
    eventually("the mail has gone out", || model.calls() == 4);
    drop(watcher);
    let model = Model::new([mail(), finish(), say("It had gone out.")]);
    exits(&mut project.runner(&model, &["run", "--resume"]), 0);
    gate.open();
    assert_has(&model.heard(0), "Do not make that call again");
    assert_has(&model.heard(1), "already allowed once");
    assert_eq!(project.outbox().len(), 1);
}

#[test]
fn an_approval_does_not_beat_the_users_own_deny_rule() {
    let project = Project::new();
    project.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["Bash(touch:*)"]}}"#,
    );
    let model = Model::new([
        bash("touch sent"),
        say("Asked."),
        bash("touch sent"),
        say(CLAIM),
    ]);
    let run = Running::new(&mut project.runner(
        &model,
        &["run", "work", "--needs-approval", "Bash(touch:*)"],
    ));
    project.reaches("waiting 1");
    project.ralph(&["approve"]);
    run.finish();
    assert_has(&model.heard(3), "denied");
    assert!(!project.exists("sent"));
}

#[test]
fn a_run_whose_hooks_are_off_is_ended_before_its_first_call() {
    let project = Project::new();
    project.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    let model = Model::in_each_session([bash("touch sent"), say(CLAIM)]);
    let arguments = [
        "run",
        "work",
        "--needs-approval",
        "Bash(touch:*)",
        "--max-iterations",
        "1",
    ];
    let output = project.runner(&model, &arguments).output().unwrap();
    assert_has(
        &String::from_utf8(output.stdout).unwrap(),
        "--needs-approval needs them",
    );
    assert!(!output.status.success() && !project.exists("sent"));
}

#[test]
fn a_misspelt_tool_pauses_a_run_until_a_resume_names_the_right_one() {
    let project = Project::new().with_mail_server();
    let mail = || send("zoe@example.com", 100);
    let (model, gate) = gated(0, [mail()]);
    let start = [
        "run",
        "work",
        "--allow",
        "mcp__mail",
        "--needs-approval",
        "mcp__mail__send_emial",
    ];
    let shown = exits(&mut project.runner(&model, &start), 3);
    gate.open();
    assert_has(
        &shown,
        &format!("resume the loop with --needs-approval {SEND}."),
    );
    let model = Model::new([mail(), say("I have asked.")]);
    let resume = ["run", "--resume", "--needs-approval", SEND];
    let _run = Running::new(&mut project.runner(&model, &resume));
    project.reaches("waiting 1");
    let logs = files_under(&project.path("Ralph/runs"));
    let events = logs.iter().find(|it| it.ends_with("events.jsonl"));
    let events = std::fs::read_to_string(events.unwrap()).unwrap();
    assert_has(&events, "no tool that fits `mcp__mail__send_emial`");
    assert!(project.outbox().is_empty());
}

#[test]
fn a_cancel_in_the_middle_of_a_turn_unlocks_nothing_and_the_next_prompt_is_free() {
    let project = Project::new();
    let touch = || bash("touch sent");
    let (model, gate) = gated(
        0,
        [
            bash("true"),
            touch(),
            say("Refused."),
            touch(),
            say("Made."),
        ],
    );
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop work --needs-approval Bash(touch sent:*)");
    eventually("the turn is under way", || model.calls() == 1);
    terminal.queues("/cancel-ralph");
    gate.open();
    terminal.shows("Done when you typed it");
    assert_has(&model.heard(2), "its loop has ended");
    assert!(!project.exists("sent"));
    terminal.types("make it yourself");
    terminal.shows("Made.");
    assert!(project.exists("sent"));
}

#[test]
fn each_worker_uses_only_the_approval_of_its_own_story() {
    let project = Project::new();
    let story = |n| json!({"id": format!("US-{n}"), "passes": false, "title": "A part"});
    let prd = json!({"branchName": "ralph/parts", "userStories": ([1, 2].map(story))});
    project
        .write("Ralph/prd.json", prd.to_string())
        .commit_all();
    let publish = "sh -c 'echo $RALPH_STORY >> \"$HOME/../outbox\"; touch $RALPH_STORY'";
    let model = Model::answering(move |_, request| {
        let messages = request["messages"].as_array().unwrap();
        let replies = messages
            .iter()
            .filter(|it| it["role"] == "assistant")
            .count();
        let conversation = request.to_string();
        let id = &conversation.split_once("and no other: ").unwrap().1[..4];
        match replies {
            0 => bash(publish),
            1 if !conversation.contains("was not made. It waits") => bash(&format!(
                "sed -i 's/\"{id}\",\"passes\":false/\"{id}\",\"passes\":true/' Ralph/prd.json"
            )),
            _ => say("That is all."),
        }
    });
    let arguments = [
        "run",
        "--jobs",
        "2",
        "--needs-approval",
        "Bash(sh:*)",
        "--allow",
        "Bash",
    ];
    let run = Running::new(&mut project.runner(&model, &arguments));
    project.reaches("waiting 2");
    let mut expected = String::new();
    for name in project.requests("Ralph/Pending_Approval") {
        let text = project.read(&format!("Ralph/Pending_Approval/{name}"));
        expected.extend([&text.split_once("Task: `").unwrap().1[..4], "\n"]);
        project.ralph(&["approve", &name]);
        eventually("that story publishes", || {
            project.exists("../outbox") && project.read("../outbox") == expected
        });
    }
    run.finish();
    assert_eq!(project.read("../outbox").lines().count(), 2);
    assert_eq!(project.trail("Ralph/Logs").len(), 6);
    let files = project.git(&["ls-tree", "-r", "--name-only", "ralph/parts"]);
    assert!(
        files.contains("US-2") && !files.contains("TOOL_"),
        "{files}"
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_manuals_recipes_bring_a_requests_text_to_ntfy_and_to_slack() {
    let manual = std::fs::read_to_string(format!("{REPOSITORY}/docs/running.md")).unwrap();
    for address in ["https://ntfy.sh", "https://hooks.slack.com"] {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let recipe = manual
            .split("```")
            .find(|it| it.starts_with("toml") && it.contains(address));
        let recipe = recipe.unwrap()["toml".len()..]
            .replace(address, &format!("http://{}", server.server_addr()));
        let project = Project::vault(&[TASK]);
        let text = "Pay \"Zoë\" $(5) <!channel> & co";
        project
            .write(&format!("../home/{SETTINGS}/config.toml"), recipe)
            .write("Pending_Approval/PAY.md", format!("{text} for {TASK}"));
        let model = Model::new([say("unused")]);
        let _run = Running::new(&mut project.runner(
            &model,
            &["run", "--task-file", TASK, "--agent-command", "cat"],
        ));
        let mut request = server
            .recv_timeout(std::time::Duration::from_secs(40))
            .unwrap()
            .unwrap();
        let body = std::io::read_to_string(request.as_reader()).unwrap();
        assert_eq!(request.method().as_str(), "POST");
        request.respond(tiny_http::Response::empty(200)).unwrap();
        if address.contains("slack") {
            let message: Value = body.parse().unwrap();
            assert_has(
                message["text"].as_str().unwrap(),
                "Pay \"Zoë\" $(5) &lt;!channel&gt; &amp; co",
            );
        } else {
            assert_has(&body, text);
        }
        assert_has(&body, "PAY.md in Pending_Approval needs");
    }
}
