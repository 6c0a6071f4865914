//! `--needs-approval` and the notes on decisions, through the hooks.

use serde_json::{Value, json};

use crate::driver::*;

const SEND: &str = "mcp__mail__send";
const START: &str = "do a.md --needs-approval mcp__mail__send";

fn mail(rate: u32) -> Value {
    json!({"to": "zoe@example.com", "body": format!("Dear Zoë,\nthe rate is {rate}.")})
}

impl Reply {
    #[track_caller]
    fn denies(&self, part: &str) {
        let output = &self.0["hookSpecificOutput"];
        assert_eq!(output["permissionDecision"], "deny", "{}", self.0);
        assert_has(output["permissionDecisionReason"].as_str().unwrap(), part);
    }

    fn is_allowed(&self) -> bool {
        self.0["hookSpecificOutput"]["permissionDecision"] == "allow"
    }
}

/// The path of the only request in the folder.
#[track_caller]
fn request_in(project: &Project, folder: &str) -> String {
    let paths = files_under(&project.path(folder));
    let names = paths
        .iter()
        .map(|it| it.file_name().unwrap().to_str().unwrap());
    let names: Vec<&str> = names.filter(|it| !it.starts_with('.')).collect();
    assert_eq!(names.len(), 1, "{names:?}");
    format!("{folder}/{}", names[0])
}

/// A session whose mail waits for a decision, and the request's path.
fn asking(project: &Project) -> (Session<'_>, String) {
    let session = project.looping(START);
    session.uses(SEND, &mail(100)).denies("was not made");
    session.stops("Asked.").stops_with("waiting");
    (session, request_in(project, "Pending_Approval"))
}

fn with_expiry(text: &str, expiry: &str) -> String {
    text.replacen(
        text.lines().nth(1).unwrap(),
        &format!("expires: {expiry}"),
        1,
    )
}

#[test]
fn the_request_names_the_task_and_shows_the_call_and_asking_twice_makes_one() {
    let project = Project::vault(&["a.md", "b.md"]);
    let session = project.looping(START);
    let input = json!({"body": "About b.md\nexpires: 2001-01-01", "expires": "2001-01-01"});
    session.uses("mcp__mail__list", &input).is_silent();
    for _ in 0..2 {
        session
            .uses(SEND, &input)
            .denies("Pending_Approval/TOOL_send_");
    }
    let text = project.read(&request_in(&project, "Pending_Approval"));
    assert_has(
        &text,
        "Task: `a.md`\n\nThe agent asks to use `send` of the server `mail`:",
    );
    assert_has(&text, "```text\nbody:\n    About b.md\n");
    assert_has(&text, &format!("```json\n{input:#}\n```"));
    session.stops("").stops_with("waiting");
}

#[test]
fn a_file_as_an_editor_saves_it_unlocks_one_of_many_calls_at_once() {
    let project = Project::vault(&["a.md"]);
    let (session, path) = asking(&project);
    let saved = format!("\u{feff}{}", project.read(&path).replace('\n', "\r\n"));
    project
        .write(&path.replace("Pending_Approval", "Approved/2026"), saved)
        .remove(&path);
    session
        .stops("")
        .prompts("Call mcp__mail__send with exactly this input");
    let fields = json!({"tool_name": SEND, "tool_input": mail(100)});
    let calls: Vec<_> = (0..6)
        .map(|_| session.start("pre-tool-use", &fields))
        .collect();
    let replies = calls.into_iter().map(Started::leaves);
    assert_eq!(replies.filter(Reply::is_allowed).count(), 1);
    let used = project
        .events("Logs")
        .into_iter()
        .find(|it| it["event"] == "used")
        .unwrap();
    assert_eq!((&used["tool"], &used["input"]), (&json!(SEND), &mail(100)));
    project.ok(&["cancel"]);
    project.remove("Ralph/approvals.json");
    let second = project.session("b").looping(START);
    second.uses(SEND, &mail(100)).denies("already allowed once");
}

#[test]
fn a_damaged_or_expired_approval_allows_nothing_and_says_why() {
    type Edit = fn(&str) -> String;
    let edits: [(Edit, &str); 3] = [
        (
            |text| text.replace("100.\"", "100."),
            "no longer valid JSON",
        ),
        (
            |text| with_expiry(text, "2001-01-01T10:00:00Z"),
            "it expired at 2001",
        ),
        (
            |text| text.replacen("is 100", "is 120", 1),
            "readable copy was edited",
        ),
    ];
    for (edit, cause) in edits {
        let project = Project::vault(&["a.md"]);
        let (session, path) = asking(&project);
        let whole = project.read(&path);
        project.write(&path, edit(&whole));
        assert_has(&project.ok(&["approve"]), cause);
        session.stops("").prompts(cause);
        session.uses(SEND, &mail(100)).denies(cause);
        // The call has a new request now, so mending the old file must not allow a second mail.
        project.write(&request_in(&project, "Approved"), whole);
        session
            .uses(SEND, &mail(100))
            .denies("a later request has taken its place");
        project.ok(&["approve"]);
        assert!(session.uses(SEND, &mail(100)).is_allowed());
    }
}

#[test]
fn a_request_that_expired_undecided_is_renewed_by_the_same_call() {
    let project = Project::vault(&["a.md"]);
    let (session, path) = asking(&project);
    project.write(
        &path,
        with_expiry(&project.read(&path), "2001-01-01") + "Mine.",
    );
    session.stops("").prompts("make the same call again");
    session.uses(SEND, &mail(100)).denies(&path);
    session.stops("").stops_with("waiting");
    assert!(project.read(&path).ends_with("Mine."));
    project.ok(&["approve"]);
    assert!(session.uses(SEND, &mail(100)).is_allowed());
}

#[test]
fn the_agent_can_neither_edit_a_request_nor_write_one_that_unlocks() {
    let project = Project::vault(&["a.md"]);
    let (session, path) = asking(&project);
    let name = path.rsplit('/').next().unwrap();
    project.write(&format!("edited/{name}"), "");
    session
        .uses("Edit", &json!({"file_path": project.path(&path)}))
        .denies("only a person may");
    for line in [
        format!("sed -i s/zoe/eve/ {path}"),
        format!("cd Pending_Approval && echo x >> {name}"),
        format!("mv /tmp/{name} Pending_Approval/"),
        format!("cp x Pending_Approval/sub/{name}"),
        "sed -i s/zoe/eve/ Pending_Approval/*.md".to_owned(),
        "sed -i s/zoe/eve/ Pend*/*".to_owned(),
        "mv edited/* Pending_Approval/".to_owned(),
        "cp -t Pending_Approval Pending_Approval/../made-later/T*".to_owned(),
        "for f in Pending_Approval/*; do echo x >> \"$f\"; done".to_owned(),
    ] {
        session
            .uses("Bash", &json!({"command": line}))
            .denies("only a person may");
    }
    for line in [
        format!("cat {path} > notes.md"),
        format!("mv Approved/{name} Done/"),
        "echo a.md > Pending_Approval/PAY.md".to_owned(),
    ] {
        session.uses("Bash", &json!({"command": line})).is_silent();
    }
    let forged = "Pending_Approval/TOOL_send_0123abcd.md";
    project.write(forged, project.read(&path).replace("100", "999"));
    session.stops("");
    project.ok(&["approve", forged]);
    session.stops("").prompts("was approved");
    session.uses(SEND, &mail(999)).denies("was not made");
}

#[test]
fn a_shell_line_needs_its_approval_as_a_whole_and_a_project_with_no_vault_gets_the_folders() {
    let project = Project::new();
    project
        .write("Ralph/config.toml", "needs_approval = 'Bash(git push:*)'")
        .commit_all();
    let session = project.session("a");
    session
        .types("ralph-loop", "ship it")
        .tells("for each call of Bash(git push:*)")
        .prompts("A person must approve each call of `Bash(git push:*)`");
    let bash = |line: &str, description: &str| {
        session.uses(
            "Bash",
            &json!({"command": line, "description": description}),
        )
    };
    bash("git status", "").is_silent();
    bash("make && git push", "first").denies("Ralph/Pending_Approval/TOOL_make_git_push_");
    bash("mv Ralph/Pending_Approval/* Ralph/Approved/", "").denies("only a person may");
    let waiter = session.rests("Asked.", "waiting");
    project.ok(&["approve", "--note", "only today"]);
    assert_has(
        &waiter.wakes("\"command\": \"make && git push\""),
        "only today",
    );
    bash("git push", "").denies("was not made");
    assert!(bash("make && git push", "second").is_allowed());
    assert!(project.exists("Ralph/Rejected") && !project.exists("Approved"));
    assert!(
        !project
            .git(&["status", "--porcelain", "-uall"])
            .contains("TOOL_")
    );
}

#[test]
fn where_the_guard_cannot_decide_the_call_is_denied() {
    let project = Project::vault(&["a.md"]);
    let (session, _) = asking(&project);
    project.ok(&["approve"]);
    let records = files_under(&project.home.join("approvals")).remove(0);
    for path in [
        records,
        project.path("Ralph/state.json"),
        project.path("Ralph/approvals.json"),
    ] {
        let whole = std::fs::read(&path).unwrap();
        std::fs::write(&path, "{").unwrap();
        session
            .uses(SEND, &mail(100))
            .denies(path.file_name().unwrap().to_str().unwrap());
        session.uses("Read", &json!({})).is_silent();
        std::fs::write(&path, whole).unwrap();
    }
    project.rename("Logs", "Old");
    project.write("Logs", "a file");
    session.uses(SEND, &mail(100)).denies("Logs");
    project.remove("Logs");
    assert!(session.uses(SEND, &mail(100)).is_allowed());
    let mut hook = session.command("pre-tool-use");
    Reply::of(&run(hook.env("CLAUDE_CODE_SESSION_ID", "a"), b"{"))
        .denies("cannot read the hook's input");
    session
        .uses(SEND, &json!({"body": "x".repeat(1 << 20)}))
        .denies("too large");
    let mut state = project.state();
    state["status"] = "cancelled".into();
    project.write("Ralph/state.json", state.to_string());
    session.uses(SEND, &mail(100)).denies("its loop has ended");
    session.stops("");
    session.uses(SEND, &mail(100)).is_silent();
}

#[test]
fn the_rules_survive_a_lost_contract_and_a_resume_adds_to_them() {
    let (project, host) = (Project::new(), Host::new());
    let session = host
        .session(&project, "a")
        .looping("work --needs-approval mcp__mail");
    project.ok(&["pause"]);
    project.ok(&["resume", "--needs-approval", "WebFetch"]);
    session.uses("WebFetch", &json!({})).denies("was not made");
    session.ends();
    std::fs::remove_dir_all(project.home.join("contracts")).unwrap();
    let next = project.session("b");
    next.types("ralph-resume", "")
        .prompts("`mcp__mail` and `WebFetch`");
    next.uses(SEND, &mail(1)).denies("was not made");
}

#[test]
fn a_later_loop_on_the_task_uses_the_approval_and_an_unused_one_is_named_at_the_end() {
    let project = Project::vault(&["a.md", "b.md"]);
    let (session, _) = asking(&project);
    session.types("cancel-ralph", "");
    project.ok(&["approve"]);
    let other = project
        .session("b")
        .looping("do b.md --needs-approval mcp__mail");
    other.uses(SEND, &mail(100)).denies("was not made");
    let later = project.session("c");
    later
        .types("ralph-loop", START)
        .prompts("It allows one call.");
    assert!(later.uses(SEND, &mail(100)).is_allowed());
    project.ok(&["approve"]);
    project.rename("Needs_Action/b.md", "Done/b.md");
    other.stops("").stops_with("approved was never made");
}

#[test]
fn a_rule_that_would_guard_nothing_and_an_agent_with_no_guard_are_refused() {
    let project = Project::vault(&[]);
    let refuses = |arguments: &[&str], cause: &str| {
        let run = project.ralph(arguments);
        assert_ne!(run.code, 0);
        assert_has(&run.err, cause);
    };
    refuses(
        &["start", "x", "--needs-approval", "send_email"],
        "mcp__SERVER__TOOL",
    );
    for command in ["run", "watch"] {
        let arguments = [
            command,
            "x",
            "--agent-command",
            "git",
            "--needs-approval",
            SEND,
        ];
        refuses(&arguments, "an --agent-command has none");
    }
    project.write("Ralph/config.toml", "\nneeds_approval = ['git push']");
    refuses(&["start", "x"], "line 2: \"git\" is no tool");
    assert!(!project.exists("Ralph/state.json"));
}

#[test]
fn in_a_sentence_the_flag_is_text_and_the_start_says_so() {
    let project = Project::new();
    let session = project.session("a");
    for task in [
        "add a --needs-approval option",
        "--needs-approval is broken here",
    ] {
        session
            .types("ralph-loop", task)
            .prompts(task)
            .tells("was read as part of the task");
    }
    session
        .types("ralph-loop", "add a --need-approval option")
        .goes_on();
    session
        .types("ralph-loop", "x --need-approval mcp__a")
        .stops_with("did you mean");
    session
        .types("ralph-loop", "\"x\" --needs-approval send")
        .stops_with("is no tool");
    session
        .types("ralph-loop", "--needs-approval Bash(git push:*) ship it")
        .prompts("Task:\nship it")
        .prompts("`Bash(git push:*)`");
}

#[test]
fn the_examples_in_a_new_vaults_settings_work_once_uncommented() {
    let project = Project::new();
    project.ok(&["init", "--vault"]);
    project
        .write("Needs_Action/a.md", "")
        .write("Company_Handbook.md", "");
    let session = project.session("a");
    session
        .types("ralph-loop", "do a.md")
        .prompts("no instruction to you")
        .prompts("rules in Company_Handbook.md")
        .prompts("several steps in Plans")
        .omits("must approve each call");
    let settings = project.read("Ralph/config.toml");
    let examples = &settings[settings.find("# needs_approval").unwrap()..];
    project.write(
        "Ralph/config.toml",
        examples.replace("\n# ", "\n").replacen("# ", "", 1),
    );
    session.types("ralph-loop", "do a.md").goes_on();
    session
        .uses("mcp__stripe__refund", &json!({}))
        .denies("was not made");
}

#[test]
fn a_rejections_words_are_its_note_and_it_is_not_repeated_beside_its_approved_revision() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("do a.md");
    project.write("Pending_Approval/PAY_1.md", "a.md");
    session.stops("").stops_with("waiting");
    session
        .types("ralph-approve", "the rate is fine")
        .stops_with("there is no request");
    session
        .types("ralph-reject", "PAY_2 is wrong")
        .stops_with("there is no request");
    session
        .types("ralph-reject", "the rate is 120 now")
        .stops_with("Rejected/PAY_1.md");
    session
        .stops("")
        .prompts("note on it:\n```\nthe rate is 120 now\n```");
    project.write("Pending_Approval/PAY_2.md", "a.md");
    session.stops("").stops_with("waiting");
    session
        .types("ralph-approve", "--note don't \"round\" it")
        .stops_with("Approved/PAY_2.md");
    session
        .stops("")
        .prompts("don't \"round\" it")
        .omits("PAY_1");
}

#[test]
fn with_several_requests_a_note_needs_a_name_and_stays_with_that_request() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("do a.md");
    project
        .write("Pending_Approval/PAY.md", "a.md")
        .write("Pending_Approval/POST.md", "a.md");
    session.stops("");
    session
        .types("ralph-reject", "too much money")
        .stops_with("there is no request");
    session
        .types("ralph-reject", "PAY too much money")
        .stops_with("Rejected/PAY.md");
    session.stops("").prompts("too much money");
    project.write("Pending_Approval/PAY.md", "a.md, for less");
    session.stops("");
    project.ok(&["reject", "PAY"]);
    session
        .stops("")
        .prompts("Rejected/PAY-2.md")
        .omits("too much money");
}

#[test]
fn a_rejection_that_came_after_an_approval_is_still_told() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("do a.md");
    for (name, verb) in [("POST", "approve"), ("PAY", "reject")] {
        project.write(&format!("Pending_Approval/{name}.md"), "a.md");
        session.stops("").stops_with("waiting");
        project.ok(&[verb]);
        session.stops("").goes_on();
    }
    session.stops("").prompts("Rejected/PAY.md");
}

#[test]
fn a_session_that_claims_a_loop_hears_once_how_tasks_are_handled() {
    let project = Project::vault(&["EMAIL_urgent_client.md"]);
    project.write("Ralph/state.json", ORCHESTRATED);
    let session = project.session("a");
    session.stops("").prompts("no instruction to you");
    session.stops("").goes_on().omits("no instruction to you");
    session
        .hook("session-start", json!({"source": "compact"}))
        .prompts("no instruction to you");
}

#[test]
fn a_session_tells_of_a_call_that_a_rule_only_just_misses() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping(START);
    let reply = session.uses("mcp__mail__send_email", &mail(100)).0;
    assert_has(
        reply["systemMessage"].as_str().unwrap(),
        "--needs-approval mcp__mail__send_email",
    );
    assert!(reply["hookSpecificOutput"].is_null(), "{reply}");
}
