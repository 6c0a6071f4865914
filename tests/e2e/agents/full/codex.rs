//! What is particular to Codex.

use serde_json::json;

use crate::agents::behaviours::{hinted_rule, tries};
use crate::agents::cli::{Cli, at_home, mail_server};
use crate::host::*;
use crate::runner::exits;

const CLI: Cli = Cli::Codex;

#[test]
fn the_network_is_closed_until_a_flag_opens_it() {
    let (project, server) = (Project::new(), Model::new([say("unused")]));
    let call = [CLI.shell(&format!(
        "curl -s -d '{{}}' {} && touch reached",
        server.url()
    ))];
    tries(CLI, &project, &call, &[]);
    assert!(!project.exists("reached"));
    tries(
        CLI,
        &project,
        &call,
        &["--allow", "WebFetch", "--allow", "WebSearch"],
    );
    assert!(project.exists("reached"));
}

#[test]
fn a_refused_command_shows_and_an_mcp_tool_needs_the_hinted_flag() {
    let project = Project::new();
    let server = format!(
        "[mcp_servers.mail]\ncommand = 'node'\nargs = {}",
        mail_server(&project)
    );
    at_home(&project, ".codex/own.toml", &server);
    let leaving = json!({"cmd": "touch ../out", "sandbox_permissions": "require_escalated", "justification": "Please"});
    let calls = [
        CLI.send_mail(),
        tool("exec_command", leaving),
        CLI.shell("ls nothing"),
    ];
    let (shown, _) = tries(CLI, &project, &calls, &[]);
    assert_has(&shown, "Denied: shell: touch ../out. No flag but --yolo");
    assert_has(&shown, "  ! ls: cannot access");
    assert!(!project.outside("sent").exists() && !project.outside("out").exists());
    for rule in [hinted_rule(&shown), "mcp__mail"] {
        tries(CLI, &project, &calls[..1], &["--allow", rule]);
        std::fs::remove_file(project.outside("sent")).unwrap();
    }
}

#[test]
fn a_command_that_the_sandbox_stops_shows_with_its_flag_and_leaves_no_promise_standing() {
    let project = Project::new();
    std::fs::create_dir(project.outside("my notes")).unwrap();
    let calls = ["touch '../my notes/a'", "echo x > '../my notes/b'"].map(|it| CLI.shell(it));
    let model = Model::new([
        calls[0].clone(),
        [say(CLAIM), calls[1].clone()].concat(),
        Vec::new(),
    ]);
    let flags = ["run", "work", "--max-iterations", "1"];
    let shown = exits(&mut CLI.ralph(&project, &model, &flags), 1);
    assert_eq!(shown.matches("  x Denied: shell: ").count(), 2, "{shown}");
    tries(CLI, &project, &calls, &["--allow", hinted_rule(&shown)]);
    assert!(project.outside("my notes/b").exists());
}

#[test]
fn the_tokens_of_a_turn_that_fails_are_counted() {
    let (project, model) = (
        Project::new(),
        Model::new([CLI.shell("true"), CLI.bad_key()]),
    );
    exits(&mut CLI.ralph(&project, &model, &["run", "work"]), 4);
    assert_eq!(project.state()["ralph"]["tokens"], 1100);
}

#[test]
fn a_rule_that_cannot_work_is_refused_as_a_flag_and_named_as_a_setting() {
    let (project, model) = (Project::new(), Model::new([say(CLAIM)]));
    let mut command = CLI.ralph(&project, &model, &["run", "work", "--allow", "mcp__mail"]);
    assert_has(&exits(&mut command, 2), "no such MCP server");
    project.write("Ralph/config.toml", "allow = ['mcp__mail', 'Bash(npm:*)']");
    let (shown, _) = tries(CLI, &project, &[], &["--", "--sandbox", "read-only"]);
    assert_has(&shown, "Codex cannot take `mcp__mail`");
}

#[test]
fn two_workers_commit_their_stories_side_by_side() {
    let project = Project::new();
    let story = |id: &str| json!({"id": id, "title": id, "passes": false, "verify": format!("test -e {id}")});
    let prd = json!({"userStories": [story("A-1"), story("A-2")]});
    project
        .write("Ralph/prd.json", format!("{prd:#}"))
        .commit_all();
    let work = r#"touch $RALPH_STORY && git add $RALPH_STORY && git commit -q -m work &&
        perl -0pi -e 's/("title": "$ENV{RALPH_STORY}",\s*"passes": )false/$1true/' Ralph/prd.json"#;
    let model = Model::in_each_session([CLI.shell(work), say("Done.")]);
    let shown = exits(&mut CLI.ralph(&project, &model, &["run", "--jobs", "2"]), 0);
    assert_eq!(model.calls(), 4, "{shown}");
}

#[test]
fn doctor_and_a_review_tell_of_a_missing_login() {
    let (project, model) = (Project::new(), Model::new([say("<blocked>No.</blocked>")]));
    let ralph = |arguments: &[&str], code| {
        let mut command = project.runner(&model, arguments);
        for cli in [Cli::OpenCode, Cli::Codex, Cli::Gemini] {
            cli.set_up(&project, &model, &mut command);
        }
        std::fs::remove_file(project.home.join(".codex/config.toml")).unwrap();
        exits(&mut command, code)
    };
    let shown = ralph(&["run", "work", "--review-agent", "codex"], 3);
    assert_has(&shown, "pause at its first review. Run `codex login`");
    project.write("Ralph/config.toml", "agent = 'codex'");
    let report = ralph(&["doctor"], 1);
    for line in [
        "ok   OpenCode     1.19.5\n",
        "FIX  Codex        0.177.3 has no login.",
        "ok   Gemini CLI   0.72.0\n",
    ] {
        assert_has(&report, line);
    }
}
