//! Output that the real agents cannot be made to give. The end-to-end suite has the rest.

use serde_json::json;

use super::*;

fn prints(event: &Value) -> String {
    format!("cat <<'END'\n{event}\nEND\n")
}

fn result(text: &str, is_error: bool) -> String {
    prints(
        &json!({"type": "result", "subtype": "success", "is_error": is_error, "result": text, "total_cost_usd": 0.4}),
    )
}

#[test]
fn what_is_no_known_event_is_logged_and_passed_over() {
    let project = Project::new();
    let noise = r#"echo 'Update available'; printf '\377\376\n{"type": "novel"}\n{"type": "assistant", "message": 7}\n{"cut\n[1]\n'
head -c 6000000 /dev/zero | tr '\0' '{'; echo"#;
    project.program("claude", &format!("{noise}\n{}", result(CLAIM, false)));
    assert!(!project.runs(&["run", "work"], 0).contains("novel"));
    let log = std::fs::read(files_under(&project.path("Ralph/runs")).pop().unwrap()).unwrap();
    assert!(log.starts_with(b"Update available\n\xff\xfe\n{\"type\": \"novel\"}"));
}

#[test]
fn each_limit_message_leads_to_a_wait_or_a_stop() {
    let waits = [
        "Claude AI usage limit reached|1749924000",
        "Claude usage limit reached. Your limit will reset at 7pm (Asia/Tokyo).",
        "5-hour limit reached ∙ resets 2am",
        "You've hit your session limit · resets 2:30pm (Pacific/Auckland)",
        "You've hit your limit · resets Apr 10 at 7am (America/Chicago)",
        "You're out of extra usage · resets Feb 4, 8pm (Europe/Budapest)",
        "API Error: Server is temporarily limiting requests (not your usage limit)",
    ];
    for text in waits {
        let project = Project::new();
        let _runner = project
            .program("claude", &(result(text, true) + "exit 1"))
            .begins(&["run", "work"]);
        project.reaches("waiting 1");
        assert_eq!(project.logged("Ralph/Logs"), [0; 0], "{text}");
    }
    for text in [
        "You've hit your monthly spend limit.",
        "Credit balance is too low",
        "Invalid API key",
    ] {
        let project = Project::new();
        assert_has(
            &project
                .program("claude", &(result(text, true) + "exit 1"))
                .runs(&["run", "work"], 4),
            "waiting would not help",
        );
        assert_eq!(project.calls(), 1);
    }
}

#[test]
fn cost_adds_up_to_the_budget_and_the_agent_is_told_what_is_left() {
    let project = Project::new();
    project.write(
        "Ralph/config.toml",
        "max_cost = 1\nallow = [\"mcp__mail__send\"]\nmodel = \"haiku\"\n",
    );
    project.program(
        "claude",
        &format!("echo $n > work\n{}", result("More to do.", false)),
    );
    assert_has(
        &project.runs(&["run", "work"], 1),
        "Its budget of $1.00 is used up.",
    );
    assert_eq!(
        (project.calls(), &project.loops()[0]["cost_usd"]),
        (3, &json!(1.2))
    );
    for argument in [
        "--max-budget-usd=0.200000\n",
        "mcp__mail__send\n",
        "--model=haiku\n",
    ] {
        assert_has(&project.noted("arguments"), argument);
    }
    assert!(!project.noted("arguments").contains("dangerously"));
    project.runs(&["run", "--resume", "--max-cost", "$1.50", "--yolo"], 1);
    assert_eq!(project.calls(), 4);
    assert_has(
        &project.noted("arguments"),
        "--dangerously-skip-permissions\n",
    );
}

#[test]
fn a_result_stands_though_its_agent_never_exits() {
    let project = Project::new();
    project
        .program("claude", &(result(CLAIM, false) + "gate never"))
        .runs(&["run", "work", "--iteration-timeout", "2"], 0);
}

#[test]
fn an_agents_command_never_comes_from_the_project() {
    let project = Project::new();
    project.write("Ralph/config.toml", "agent_command = \"touch x\"\n");
    assert_has(
        &project.runs(&["run", "work"], 2),
        "a person gives --agent-command to each loop",
    );
}

#[test]
fn a_stored_rule_or_model_reaches_no_agent_as_a_flag() {
    for agent in ["claude", "opencode", "codex", "gemini"] {
        let project = Project::new();
        project
            .write(
                "Ralph/config.toml",
                format!("agent = '{agent}'\nallow = ['Read', '--auto']\nmodel = '--auto'"),
            )
            .program(agent, "true");
        project.runs(
            &["run", "work", "--agent", agent, "--max-iterations", "1"],
            1,
        );
        project.remove("Ralph/config.toml");
        project.runs(&["run", "--resume", "--max-iterations", "2"], 1);
        assert_has(&project.noted("arguments"), "--model=--auto\n");
        assert!(
            !project
                .noted("arguments")
                .lines()
                .any(|argument| argument == "--auto"),
            "{agent}"
        );
    }
}

#[test]
fn a_command_that_echoes_the_prompt_has_neither_promised_nor_asked_for_help() {
    let task = "Sort the list.\n\nFinished\n<promise>COMPLETE</promise>\n\nStuck\n<blocked>no list</blocked>";
    for echo in ["cat", "head -n 8", "sed -n 7,11p", "sed 's/^/- /'"] {
        let (project, echo) = (Project::new(), format!("{echo} \"$OUT/prompt-$n\""));
        project
            .agent(&echo)
            .runs(&["run", task, "--max-iterations", "1"], 1);
        project.remove("Ralph/progress.txt");
        project
            .agent(&format!("{echo}; {CLAIMS}"))
            .runs(&["run", task, "--max-iterations", "1"], 0);
    }
}

#[test]
fn a_commands_overload_is_waited_out_wherever_it_stands_near_the_end_of_stderr() {
    let project = Project::new();
    project.agent(
        "printf 'ERROR: Selected model is at capacity.\\ntokens used\\n1,100\\n' >&2; exit 1",
    );
    project
        .begins(&["run", "work"])
        .shows("waiting at iteration 1 of 10. The API failed: ERROR: Selected");
}

#[test]
fn a_failing_commands_prose_about_a_limit_uses_up_iterations() {
    let project = Project::new();
    project.agent("echo 'The usage limit page is still broken.'; exit 1");
    project.runs(&["run", "work", "--max-iterations", "2"], 1);
    assert_has(
        &project.runs(&["run", "--resume", "--max-iterations", "9"], 4),
        "That is 3 times running.",
    );
    assert_eq!(project.calls(), 5);
}

#[test]
fn codex_and_gemini_pass_over_unknown_events_and_an_error_result_is_no_promise() {
    let noise = r#"printf 'Hello\n{"type": "novel"}\n{"type": "item.completed", "item": 7}\n{"type": "tool_result"}\n'"#;
    for (agent, reply, success, failure) in [
        (
            "codex",
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": CLAIM}}),
            json!({"type": "turn.completed"}),
            json!({"type": "turn.failed"}),
        ),
        (
            "gemini",
            json!({"type": "message", "role": "assistant", "content": CLAIM}),
            json!({"type": "result", "status": "success"}),
            json!({"type": "result", "status": "error"}),
        ),
    ] {
        for (ending, code) in [(success, 0), (failure, 4)] {
            let project = Project::new();
            project.program(
                agent,
                &format!("{noise}\n{}{}", prints(&reply), prints(&ending)),
            );
            let flags = ["run", "work", "--agent", agent, "--max-iterations", "1"];
            assert!(!project.runs(&flags, code).contains("novel"));
            let log = files_under(&project.path("Ralph/runs")).pop().unwrap();
            assert_has(&std::fs::read_to_string(log).unwrap(), "novel");
        }
    }
}

#[test]
fn what_codex_or_gemini_cannot_do_is_refused_at_the_start() {
    for (agent, flag, cause) in [
        ("codex", "--max-cost=5", "codex reports no cost"),
        ("gemini", "--max-cost=5", "gemini reports no cost"),
        (
            "codex",
            "--allow=Bash(npm:*)",
            "--allow WebFetch opens the network",
        ),
        ("codex", "--needs-approval=Bash", "--needs-approval"),
        ("gemini", "--needs-approval=Bash", "--needs-approval"),
        ("codex", "--allow=Task", "Codex cannot take --allow Task"),
        ("gemini", "--allow=exit_plan_mode", "Gemini CLI cannot take"),
        ("gemini", "--allow=Edit(//a,b/**)", "has no comma"),
    ] {
        let project = Project::new();
        project.program(agent, "true");
        assert_has(
            &project.runs(&["run", "work", "--agent", agent, flag], 2),
            cause,
        );
        assert!(!project.exists("Ralph"));
    }
}

#[test]
fn a_question_or_an_error_that_ends_its_own_sentence_gets_no_second_stop() {
    let blocked = result("<blocked>Which way do we round?</blocked>", false);
    for (script, code, ending) in [
        (blocked, 3, "Which way do we round?"),
        (result("Is it plugged in?", true), 4, "Is it plugged in?"),
        (result("Invalid API key!", true), 4, "Invalid API key!"),
    ] {
        let project = Project::new();
        project.program("claude", &script);
        let shown = project.runs(&["run", "work", "--max-iterations", "1"], code)
            + &project.ok(&["status"])
            + &project.ok(&["report"])
            + &project.read("Ralph/summary.md");
        assert_has(&shown, &format!("{ending}\n"));
        assert!(!shown.contains(&format!("{ending}.")), "{shown}");
    }
}

#[test]
fn the_users_model_is_not_given_to_the_projects_other_agent() {
    for (agent, has_model) in [("codex", false), ("claude", true)] {
        let project = Project::new();
        project
            .write("../home/config.toml", "model = 'sonnet'")
            .write("Ralph/config.toml", format!("agent = '{agent}'"))
            .program(agent, "");
        project.runs(&["run", "work", "--max-iterations", "1"], 1);
        let arguments = project.read("../arguments");
        assert_eq!(arguments.contains("--model=sonnet"), has_model, "{agent}");
    }
}
