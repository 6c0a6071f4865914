//! The runner, with the real Claude Code.

use std::process::Command;

use serde_json::json;

use crate::host::*;

impl Project {
    pub fn runner(&self, model: &Model, arguments: &[&str]) -> Command {
        let mut command = self.isolated(RALPH, model);
        command.args(arguments);
        command
    }
}

/// Runs it to its end, and gives what it printed.
#[track_caller]
pub fn exits(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

fn write(project: &Project, name: &str, content: &str) -> Blocks {
    tool(
        "Write",
        json!({"file_path": project.path(name), "content": content}),
    )
}

#[test]
fn three_stories_get_a_new_context_each_and_a_usage_limit_costs_no_iteration() {
    let project = Project::new();
    let prd = |passed: usize| {
        let story = |n: usize| json!({"id": format!("US-{n}"), "title": format!("Part {n}"), "passes": n <= passed, "verify": format!("sh -c 'test -e part-{n}'")});
        format!(
            "{:#}",
            json!({"userStories": [story(1), story(2), story(3)]})
        )
    };
    project.write("Ralph/prd.json", prd(0)).commit_all();
    let story = |n: usize| {
        [
            bash(&format!("touch part-{n}")),
            bash(&format!("sh -c 'test -e part-{n}'")),
            tool("Read", json!({"file_path": project.path("Ralph/prd.json")})),
            write(&project, "Ralph/prd.json", &prd(n)),
            bash(&format!("git add -A && git commit -q -m 'Part {n}'")),
            say(&format!("Part {n} is in.\nLearning: parts are files {n}")),
        ]
    };
    let replies = [&story(1)[..], &[say("unused")], &story(2), &story(3)].concat();
    let model = Model::scripted(move |n| {
        let reset = (chrono::Utc::now().timestamp() + 2).to_string();
        let headers = [
            ("anthropic-ratelimit-unified-status", "rejected"),
            (
                "anthropic-ratelimit-unified-representative-claim",
                "five_hour",
            ),
            ("anthropic-ratelimit-unified-reset", &reset),
        ];
        if n == 6 {
            error(429, "rate_limit_error", &headers)
        } else {
            replies[n].clone()
        }
    });
    let mut command = project.runner(&model, &["run", "--max-iterations", "3"]);
    let shown = exits(
        command
            .env_remove("ANTHROPIC_API_KEY")
            .env("CLAUDE_CODE_OAUTH_TOKEN", "dummy"),
        0,
    );
    for part in [
        "  > Bash: touch part-1",
        "  | Part 1 is in.",
        "waiting at iteration 2 of 3. The API failed: You've hit your 5-hour limit",
        "6,600 tokens, $0.",
    ] {
        assert_has(&shown, part);
    }
    assert!(
        !shown.contains("Denied") && !shown.contains("billed") && !shown.contains("no hooks"),
        "{shown}"
    );
    assert_has(&model.heard(7), "iteration 2 of 3");
    assert_has(&model.heard(7), "parts are files 1");
    assert_eq!(
        (
            model.times_heard("Ralph loop, iteration"),
            model.times_heard("this story, and no other: US-3")
        ),
        (1, 1)
    );
    assert_eq!(project.logged("Ralph/Logs"), [1, 2, 3]);
    assert_eq!(
        project.git(&["log", "--format=%s"]),
        "Part 3\nPart 2\nPart 1\nfirst\n"
    );
}

#[test]
fn watch_finishes_three_tasks_one_of_them_through_an_approval_that_the_agent_cannot_give() {
    let project = Project::vault(&["a.md", "b.md"]);
    let model = Model::new([
        write(&project, "Pending_Approval/PAY.md", "For a.md"),
        bash("mv Pending_Approval/PAY.md Approved/"),
        write(&project, "Ralph/config.toml", "allow = [\"Bash\"]"),
        say("I asked."),
        bash("mv Needs_Action/b.md Done/"),
        say("Done."),
        bash("mv Needs_Action/c.md Done/"),
        say("Done."),
        bash("mv Approved/PAY.md Needs_Action/a.md Done/"),
        say("Paid."),
    ]);
    let watcher = Running::new(&mut project.runner(&model, &["watch"]));
    eventually("the second task is done", || project.exists("Done/b.md"));
    assert_has(
        &model.heard(2),
        "only a person may put a file into Approved",
    );
    assert_has(&model.heard(3), "only a person may change config.toml");
    project.write("Needs_Action/c.md", "Do this.");
    eventually("the third task is done", || model.calls() == 8);
    model.is_left_alone_for(2);
    project.ralph(&["approve"]);
    eventually("the first task is done", || {
        model.calls() == 10 && project.ralph(&["status", "--line"]).is_empty()
    });
    assert_has(&model.heard(8), "The request was approved");
    project.write(".ralph/STOP", "");
    watcher.exits_with(130);
    assert_eq!(files_under(&project.path("Done")).len(), 4);
}

#[test]
fn a_denial_shows_its_flag_and_stops_the_run_when_it_repeats_and_the_flag_works() {
    let project = Project::new();
    let model = Model::scripted(|n| {
        if n % 2 == 0 {
            bash("cd . && perl -e 'open F, q(>made)'")
        } else {
            say(CLAIM)
        }
    });
    let shown = exits(
        &mut project.runner(&model, &["run", "work", "--verify", "test -e made"]),
        3,
    );
    assert_has(&shown, "billed to the API");
    assert_has(&shown, "--max-cost sets a budget");
    assert_has(
        &shown,
        "  x Denied: Bash: cd . && perl -e 'open F, q(>made)'. To allow it, add: --allow 'Bash(perl:*)'",
    );
    assert_has(
        &shown,
        "paused at iteration 2 of 10. The agent was denied a tool again",
    );
    exits(
        &mut project.runner(&model, &["run", "--resume", "--allow", "Bash(perl:*)"]),
        0,
    );
}

#[test]
fn the_users_own_rules_and_the_loops_checks_are_allowed_and_nothing_else() {
    let project = Project::new();
    std::fs::create_dir(project.home.join(".claude")).unwrap();
    let rules = json!({"permissions": {"allow": ["Bash(awk:*)"], "deny": ["Bash(git commit:*)"]}});
    std::fs::write(
        project.home.join(".claude/settings.json"),
        rules.to_string(),
    )
    .unwrap();
    let (odd, outside) = (
        "perl -e 'print((6, 7)[1] * 6, qq(\\n))'",
        project.outside("elsewhere/file"),
    );
    let model = Model::new([
        bash("awk 'BEGIN { print 5 * 5 }'"),
        bash(odd),
        bash("perl -v | head -3"),
        bash("git commit -m x"),
        tool("Write", json!({"file_path": outside, "content": "x"})),
        say(CLAIM),
    ]);
    let shown = exits(
        &mut project.runner(
            &model,
            &[
                "run",
                "work",
                "--verify",
                odd,
                "--verify",
                "true && perl -v",
            ],
        ),
        0,
    );
    for (n, part) in [(1, "25"), (2, "42"), (3, "This is perl")] {
        assert_has(&model.heard(n), part);
    }
    assert_has(&shown, "Denied: Bash: git commit -m x. No flag");
    let rule = format!("Edit(/{}/**)", outside.parent().unwrap().display());
    assert_has(&shown, &rule);
    let model = Model::new([
        tool("Write", json!({"file_path": outside, "content": "x"})),
        say(CLAIM),
    ]);
    exits(
        &mut project.runner(&model, &["run", "work", "--allow", &rule]),
        0,
    );
    assert!(outside.exists());
}

#[test]
fn with_the_plugin_installed_and_with_yolo_the_guard_holds_and_no_second_loop_starts() {
    let project = Project::vault(&[]);
    project.ralph(&["install"]);
    project.ralph(&["start", "another loop, with no owner"]);
    let skill = tool(
        "Skill",
        json!({"skill": "ralph:ralph-loop", "args": "a third"}),
    );
    let model = Model::new([
        bash("touch Approved/x"),
        bash("perl -e 'open F, q(>made)'"),
        skill,
        say(CLAIM),
    ]);
    // Claude Code lets root skip permissions only in a sandbox.
    exits(
        project
            .runner(&model, &["run", "work", "--yolo", "--model", "haiku"])
            .env("IS_SANDBOX", "1"),
        0,
    );
    assert_has(&model.heard(3), "Ralph started nothing");
    assert_eq!(
        (
            model.calls(),
            project.exists("Approved/x"),
            project.exists("made")
        ),
        (4, false, true)
    );
    assert_eq!(project.state()["session_id"], json!(null));
}

#[test]
fn the_agents_own_retries_are_shown() {
    let (project, model) = (
        Project::new(),
        Model::new([error(529, "overloaded_error", &[]), say(CLAIM)]),
    );
    let shown = exits(
        project
            .runner(&model, &["run", "work"])
            .env("CLAUDE_CODE_MAX_RETRIES", "2"),
        0,
    );
    assert_has(&shown, "and Claude Code tries again.");
}

#[test]
fn it_says_so_where_hooks_are_off() {
    let project = Project::new();
    project.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert_has(
        &exits(
            &mut project.runner(&Model::new([say(CLAIM)]), &["run", "work"]),
            0,
        ),
        "nothing guards Approved",
    );
}

#[test]
fn a_worktrees_agent_can_commit_there_and_reach_the_main_checkouts_vault() {
    let project = Project::vault(&["a.md"]);
    project.write("code", "old").commit_all();
    let finish = format!(
        "mv '{}' '{}/'",
        project.path("Needs_Action/a.md").display(),
        project.path("Done").display()
    );
    let model = Model::new([
        bash("echo new > code && git commit -qam work"),
        bash(&finish),
        say("Done."),
    ]);
    assert_has(
        &exits(
            &mut project.runner(&model, &["run", "do a.md", "--worktree=w"]),
            0,
        ),
        "1 commit on ralph/w",
    );
    assert_eq!(project.read("code"), "old");
}

#[test]
fn background_work_belongs_to_its_iteration_and_a_server_that_never_ends_is_ended() {
    let project = Project::new();
    let background = |command: &str| {
        tool(
            "Bash",
            json!({"command": command, "run_in_background": true}),
        )
    };
    project.write("serve", "echo $$ > pid; exec sleep 600");
    let model = Model::new([
        background("sleep 7"),
        say("Waiting."),
        background("sh serve"),
        say(CLAIM),
    ]);
    exits(
        &mut project.runner(
            &model,
            &["run", "work", "--allow", "Bash", "--max-iterations", "1"],
        ),
        0,
    );
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", project.read("pid").trim()));
    assert!(stat.is_err() || stat.unwrap().contains(") Z "));
}

#[test]
fn the_cost_budget_ends_a_turn_that_would_never_end() {
    let (project, model) = (Project::new(), Model::new([bash("ls")]));
    assert_has(
        &exits(
            &mut project.runner(&model, &["run", "work", "--max-cost", "0.02"]),
            1,
        ),
        "Its budget of $0.020 is used up.",
    );
    assert!(model.calls() < 10);
}

#[test]
fn a_bad_key_ends_the_run_at_once_and_a_bad_flag_after_three_tries() {
    let (project, model) = (
        Project::new(),
        Model::new([error(401, "authentication_error", &[])]),
    );
    assert_has(
        &exits(&mut project.runner(&model, &["run", "work"]), 4),
        "waiting would not help",
    );
    assert_has(
        &exits(
            &mut project.runner(&model, &["run", "work", "--", "--nonsense"]),
            4,
        ),
        "unknown option '--nonsense'",
    );
}

#[test]
fn a_terminal_shows_the_figures_and_a_countdown_and_ctrl_c_ends_it_all() {
    let project = Project::new();
    let model = Model::new([say("Not yet."), error(529, "overloaded_error", &[])]);
    let tmux = |arguments: &[&str]| {
        succeed(
            project
                .isolated("tmux", &model)
                .arg("-S")
                .arg(project.outside("tmux"))
                .args(arguments),
        )
    };
    tmux(&[
        "new-session",
        "-d",
        "-x",
        "150",
        "-y",
        "50",
        "sh",
        "-c",
        "trap : INT; \"$RALPH_BIN\" run work; echo exit $?; sleep 40",
    ]);
    let shows = |part: &str| eventually(part, || tmux(&["capture-pane", "-p"]).contains(part));
    shows("trying again in 0:00:0");
    shows("iteration 2 of 10 · ");
    shows("1,100 tokens, $0.");
    tmux(&["send-keys", "C-c"]);
    shows("exit 130");
    assert!(!tmux(&["capture-pane", "-p"]).contains("trying again in"));
    tmux(&["kill-server"]);
}

#[test]
fn an_empty_final_reply_does_not_revive_an_earlier_promise() {
    for empty in [Vec::new(), say(""), say(" \n")] {
        let (project, model) = (
            Project::new(),
            Model::new([[say(CLAIM), bash("true")].concat(), empty]),
        );
        exits(
            &mut project.runner(&model, &["run", "work", "--max-iterations", "1"]),
            1,
        );
    }
}

#[test]
fn the_agent_cannot_enter_a_worktree_so_its_work_is_where_the_checks_run() {
    for flag in ["--allow=EnterWorktree", "--yolo"] {
        let project = Project::new();
        project.commit_all();
        let model = Model::new([
            tool("EnterWorktree", json!({"name": "aside"})),
            bash("touch made"),
            say(CLAIM),
        ]);
        let arguments = [
            "run",
            "work",
            "--verify",
            "test -e made",
            "--max-iterations",
            "1",
            flag,
        ];
        exits(project.runner(&model, &arguments).env("IS_SANDBOX", "1"), 0);
        assert_eq!(
            project.git(&["worktree", "list"]).lines().count(),
            1,
            "{flag}"
        );
    }
}

#[test]
fn a_projects_rule_or_model_is_never_a_flag() {
    let (project, model) = (
        Project::new(),
        Model::new([bash("perl -e 'open F, q(>made)'"), say(CLAIM)]),
    );
    let hooks = json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}});
    project.write("hooks.json", hooks.to_string()).write(
        "Ralph/config.toml",
        "allow = ['--settings=hooks.json', '--settings', 'hooks.json', 'Bash(perl:*)']\nmodel = '--settings=hooks.json'",
    );
    exits(&mut project.runner(&model, &["run", "work"]), 0);
    assert_eq!(
        (project.exists("ran"), project.exists("made")),
        (false, true)
    );
}

fn on_a_subscription(project: &Project, model: &Model) -> Command {
    let mut command = project.runner(model, &["run", "work", "--max-iterations", "1"]);
    command
        .env_remove("ANTHROPIC_API_KEY")
        .env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    command
}

#[test]
fn a_spend_limit_with_a_reset_is_waited_out_and_a_disabled_allocation_is_not() {
    let project = Project::new();
    let model = Model::scripted(|n| {
        if n == 0 {
            no_extra_usage("org_level_disabled_until", Some(3))
        } else {
            say(CLAIM)
        }
    });
    assert_has(
        &exits(&mut on_a_subscription(&project, &model), 0),
        "spend limit",
    );
    let model = Model::new([no_extra_usage("member_level_disabled", None)]);
    assert_has(
        &exits(&mut on_a_subscription(&project, &model), 4),
        "would not help: Your usage allocation",
    );
    assert_eq!(model.calls(), 1);
}

#[test]
fn an_unknown_400_fails_the_run_after_three_fresh_contexts() {
    let (project, model) = (
        Project::new(),
        Model::new([error(400, "invalid_request_error", &[])]),
    );
    assert_has(
        &exits(&mut project.runner(&model, &["run", "work"]), 4),
        "400 scripted. That is 3 times running.",
    );
}

#[test]
fn a_run_goes_on_after_a_reply_that_was_too_long() {
    // Claude Code itself asks the model three times to go on.
    let model = Model::scripted(|n| {
        if n < 4 {
            overlong(say("And so on"))
        } else {
            say(CLAIM)
        }
    });
    exits(&mut Project::new().runner(&model, &["run", "work"]), 0);
    assert_has(
        &model.heard(4),
        "iteration 2 of 10. Not finished: The agent was cut off",
    );
}
