//! The hook's replies, byte for byte as the host gets them.

use super::*;

impl Transcript<'_> {
    fn hook(&mut self, session: &Session, event: &str, fields: Value) -> &mut Self {
        self.step(&format!("ralph hook {event} < {fields}"));
        self.process(&run(&mut session.command(event), &session.input(fields)))
    }
}

fn typed(command: &str, arguments: &str) -> Value {
    json!({"command_name": format!("ralph:{command}"), "command_args": arguments})
}

fn bash(line: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": line}})
}

#[test]
fn the_replies_that_start_and_end_turns() {
    let project = Project::new();
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.hook(
        &session,
        "stop",
        json!({"prompt_id": "p", "last_assistant_message": "There is no loop."}),
    );
    seen.hook(
        &session,
        "user-prompt-expansion",
        typed("ralph-loop", "work"),
    );
    seen.hook(
        &session,
        "stop",
        json!({"prompt_id": "p", "last_assistant_message": "Working."}),
    );
    seen.hook(
        &session,
        "stop",
        json!({"last_assistant_message": "This host sends no prompt_id."}),
    );
    seen.hook(&session, "session-start", json!({"source": "compact"}));
    seen.hook(
        &session,
        "user-prompt-expansion",
        typed("ralph-context", "Be brief"),
    );
    seen.hook(
        &session,
        "stop",
        json!({"prompt_id": "p", "last_assistant_message": CLAIM}),
    );
    let skill = json!({"skill": "ralph:ralph-loop", "args": "More work"});
    seen.hook(
        &session,
        "post-tool-use",
        json!({"tool_name": "Skill", "tool_input": skill}),
    );
    seen.hook(
        &session,
        "stop-failure",
        json!({"error": "authentication_failed"}),
    );
    seen.hook(&session, "session-end", json!({}))
        .pin("hooks-turns");
}

#[test]
fn the_replies_that_deny_and_allow_a_tool() {
    let project = Project::vault(&["a.md"]);
    let session = project
        .write("tests/sum.py", "")
        .looping("Answer a.md --protect tests/");
    let mut seen = Transcript::of(&project);
    for line in [
        "ls",
        "mv Pending_Approval/SEND.md Approved/",
        "ralph cancel",
        "rm Ralph/state.json",
    ] {
        seen.hook(&session, "pre-tool-use", bash(line));
    }
    let edit =
        json!({"tool_name": "Edit", "tool_input": {"file_path": project.path("tests/sum.py")}});
    seen.hook(&session, "pre-tool-use", edit);
    let drafting = project.session("b");
    drafting.types("prd", "A shop").goes_on();
    seen.step("Another session types /prd").hook(
        &drafting,
        "pre-tool-use",
        bash("ralph prd check draft.md"),
    );
    seen.pin("hooks-tools");
}

#[test]
fn the_replies_to_bad_input() {
    let project = Project::new();
    let (session, mut seen) = (project.looping("work"), Transcript::of(&project));
    for (event, input) in [
        ("stop", ""),
        ("stop", "{"),
        ("stop", "7"),
        ("stop", "{}"),
        ("stop", r#"{"session_id": 7}"#),
        ("user-prompt-expansion", "{"),
        ("pre-tool-use", "{"),
        ("wait", "{"),
        ("stpo", "{}"),
    ] {
        seen.step(&format!("ralph hook {event} < '{input}'"));
        seen.process(&run(&mut session.command(event), input.as_bytes()));
    }
    project.write("Ralph/state.json", "{");
    seen.step("The state is broken")
        .hook(&session, "stop", json!({}))
        .pin("hooks-bad-input");
}
