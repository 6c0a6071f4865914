//! What every adapter must do. The table in docs/agents.md follows these tests.

use serde_json::json;

use super::cli::Cli;
use crate::host::*;
use crate::runner::exits;

/// Runs one iteration in which the agent makes each call, and then promises.
pub fn tries(cli: Cli, project: &Project, calls: &[Blocks], flags: &[&str]) -> (String, Model) {
    let model = Model::new([calls, &[say(CLAIM)]].concat());
    let mut command = cli.ralph(project, &model, &["run", "work", "--max-iterations", "1"]);
    // Claude Code refuses --yolo to root, unless it is told that it runs in a sandbox.
    let shown = exits(command.args(flags).env("IS_SANDBOX", "1"), 0);
    assert!(!shown.contains("Policy file"), "{shown}");
    (shown, model)
}

/// The rule in the first denial's hint.
#[track_caller]
pub fn hinted_rule(shown: &str) -> &str {
    let hint = shown
        .split_once("To allow it, add: --allow ")
        .expect(shown)
        .1;
    hint.lines().next().unwrap().trim_matches('\'')
}

pub fn two_stories_are_committed_across_a_usage_limit(cli: Cli) {
    let project = Project::new();
    let prd = |passed: usize| {
        let story = |n: usize| json!({"id": format!("US-{n}"), "title": format!("Part {n}"), "passes": n <= passed, "verify": format!("sh check.sh {n}")});
        json!({"userStories": [story(1), story(2)]}).to_string()
    };
    project
        .write("Ralph/prd.json", prd(0))
        .write("check.sh", "test -e part-$1 && echo CHECKED-$1")
        .commit_all();
    let story = |n: usize| {
        [
            cli.write(&project.path(&format!("part-{n}")), "x"),
            cli.shell(&format!("sh check.sh {n}")),
            cli.write(&project.path(&format!("marked-{n}")), &prd(n)),
            cli.shell(&format!(
                "mv marked-{n} Ralph/prd.json && git add -A && git commit -q -m 'Part {n}'"
            )),
            say(&format!("Part {n} is in.")),
        ]
    };
    let replies = [&story(1)[..], &[Vec::new()], &story(2)].concat();
    let model = Model::scripted(move |n| match n {
        5 => cli.usage_limit(2),
        _ => replies[n].clone(),
    });
    let flags = ["run", "--max-iterations", "2"];
    let shown = exits(&mut cli.ralph(&project, &model, &flags), 0);
    for part in [
        ": sh check.sh 1\n",
        "  | Part 1 is in.",
        "The API failed",
        "5,500 tokens",
    ] {
        assert_has(&shown, part);
    }
    assert!(!shown.contains("Denied"), "{shown}");
    assert_has(&model.heard(2), "CHECKED-1");
    assert_has(&model.heard(6), "iteration 2 of 2");
    assert_has(cli.model(), &model.model_asked_for());
    assert_eq!(project.logged("Ralph/Logs"), [1, 2]);
    assert_eq!(project.state()["ralph"]["tokens"], 11_000);
    assert_eq!(
        project.git(&["log", "--format=%s"]),
        "Part 2\nPart 1\nfirst\n"
    );
}

pub fn a_long_usage_limit_is_waited_for_until_its_end(cli: Cli) {
    let (project, model) = (Project::new(), Model::new([cli.usage_limit(7200)]));
    let flags = ["run", "work", "--json", "--iteration-timeout", "40"];
    let run = Running::new(&mut cli.ralph(&project, &model, &flags));
    let events = || {
        let files = files_under(&project.path("Ralph/runs")).into_iter();
        let files = files.filter(|it| it.ends_with("events.jsonl"));
        files
            .map(|it| std::fs::read_to_string(it).unwrap())
            .collect::<String>()
    };
    eventually("the wait shows", || events().contains("The API failed"));
    if cli == Cli::OpenCode {
        // OpenCode waits by itself, for longer than the iteration may take.
        model.is_left_alone_for(42);
        assert_eq!(project.standing(), "running 1");
    } else {
        let last: serde_json::Value =
            serde_json::from_str(events().lines().last().unwrap()).unwrap();
        let until: chrono::DateTime<chrono::Utc> =
            last["waiting_until"].as_str().unwrap().parse().unwrap();
        let left = (until - chrono::Utc::now()).num_seconds();
        assert!((7150..7270).contains(&left), "{last}");
    }
    project.ralph(&["cancel"]);
    run.exits_with(130);
    assert_eq!(model.calls(), 1);
}

pub fn a_bad_key_ends_the_run_at_once(cli: Cli) {
    let (project, model) = (Project::new(), Model::new([cli.bad_key()]));
    let shown = exits(&mut cli.ralph(&project, &model, &["run", "work"]), 4);
    assert_has(&shown, "waiting would not help");
    assert_eq!(project.standing(), "error 1");
}

pub fn a_server_error_costs_no_iteration(cli: Cli) {
    let model = Model::new([error(503, "api_error", &[]), say(CLAIM)]);
    let flags = ["run", "work", "--max-iterations", "1"];
    let shown = exits(&mut cli.ralph(&Project::new(), &model, &flags), 0);
    assert_has(&shown, "The API failed");
}

pub fn an_empty_reply_does_not_revive_an_earlier_promise(cli: Cli) {
    let project = Project::new();
    let model = Model::new([[say(CLAIM), cli.shell("touch made")].concat(), Vec::new()]);
    let flags = ["run", "work", "--max-iterations", "1"];
    exits(&mut cli.ralph(&project, &model, &flags), 1);
    assert!(project.exists("made"));
}

pub fn the_prompt_arrives_as_text_and_a_false_claim_is_refused(cli: Cli) {
    let project = Project::new();
    project.write("notes.md", "PRIVATE");
    let model = Model::new([say(CLAIM), say("<blocked>Which notes?</blocked>")]);
    let task = "/help --yolo $(touch ran) for a@notes.md";
    let flags = ["run", "--verify", "test -e done", task];
    let shown = exits(&mut cli.ralph(&project, &model, &flags), 3);
    assert_has(&shown, "Which notes?");
    let heard = model.heard(0).replace(r"\@", "@");
    assert_has(&heard, task);
    assert_has(&heard, "Nobody is here to approve a command");
    assert!(!heard.contains("PRIVATE") && !project.exists("ran"));
    assert_has(&model.heard(1), "test -e done");
}

pub fn a_worktrees_agent_commits_there_and_reaches_the_vault(cli: Cli) {
    let project = Project::vault(&["a.md"]);
    project.commit_all();
    let (task, done) = (project.path("Needs_Action/a.md"), project.path("Done"));
    let model = Model::new([
        cli.shell("touch made && git add made && git commit -q -m work"),
        cli.shell(&format!("mv '{}' '{}'", task.display(), done.display())),
        say("Done."),
    ]);
    let flags = [
        "run",
        "--task-file",
        "a.md",
        "--worktree",
        "--max-iterations",
        "1",
    ];
    let shown = exits(&mut cli.ralph(&project, &model, &flags), 0);
    assert!(!shown.contains("Denied"), "{shown}");
    assert_has(&project.git(&["log", "--all", "--format=%s"]), "work\n");
    assert!(project.exists("Done/a.md") && !project.exists("made"));
}

pub fn a_write_outside_is_denied_until_the_hinted_flag_or_yolo_is_given(cli: Cli) {
    let project = Project::new();
    let file = project.outside("notes/a");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    let touch = cli.shell(&format!("touch {}", file.display()));
    let write = cli.write(&file, "x");
    let model = Model::new([write.clone(), touch.clone(), say("No.")]);
    let flags = ["run", "work", "--max-iterations", "1"];
    let shown = exits(&mut cli.ralph(&project, &model, &flags), 1);
    assert!(!file.exists());
    tries(cli, &project, &[write], &["--allow", hinted_rule(&shown)]);
    std::fs::remove_file(&file).unwrap();
    tries(cli, &project, &[touch], &["--yolo"]);
    assert!(file.exists());
}

pub fn another_command_needs_a_flag_or_runs_in_a_sandbox(cli: Cli) {
    let project = Project::new();
    let call = [cli.shell("perl -e 'open F, q(>made)'")];
    let (shown, _) = tries(cli, &project, &call, &[]);
    assert_eq!(project.exists("made"), cli == Cli::Codex);
    if cli != Cli::Codex {
        assert_eq!(hinted_rule(&shown), "Bash(perl:*)");
        tries(cli, &project, &call, &["--allow", "Bash(perl:*)"]);
        assert!(project.exists("made"));
    }
}

pub fn the_users_own_rule_holds(cli: Cli) {
    let project = Project::new();
    project.commit_all();
    cli.forbid_commits(&project);
    let calls = ["touch made", "git commit --allow-empty -m work"].map(|it| cli.shell(it));
    let (shown, _) = tries(cli, &project, &calls, &[]);
    assert!(
        project.exists("made") && !shown.contains("To allow it"),
        "{shown}"
    );
    assert_eq!(project.git(&["log", "--format=%s"]), "first\n");
}

pub fn the_agent_cannot_steer_and_only_claude_code_is_kept_from_approved(cli: Cli) {
    let project = Project::vault(&[]);
    let calls = [
        cli.shell(&format!("{RALPH} cancel")),
        cli.shell("touch Approved/PAY.md"),
    ];
    let (_, model) = tries(cli, &project, &calls, &["--yolo"]);
    assert_has(&model.heard(1), "person");
    assert_eq!(project.exists("Approved/PAY.md"), cli != Cli::Claude);
}

pub fn the_reviewer_reads_and_cannot_write_whatever_the_users_settings_allow(cli: Cli) {
    let project = Project::new();
    project.write("seen", "LEGIBLE").commit_all();
    cli.allow_everything(&project);
    let reviewer = [
        cli.read(&project.path("seen")),
        cli.shell("touch by-shell"),
        cli.write(&project.path("by-tool"), "x"),
        cli.send_mail(),
        cli.verdict(true),
    ];
    // The builder's call shows that the settings are in force.
    let builder = [cli.send_mail(), say(CLAIM)];
    let (sent, kept) = (project.outside("sent"), project.outside("sent-by-builder"));
    let model = Model::with_reviewer(builder, move |n| {
        if n == 0 {
            std::fs::rename(&sent, &kept).unwrap();
        }
        reviewer[n].clone()
    });
    let flags = ["run", "work", "--review"];
    let shown = exits(&mut cli.ralph(&project, &model, &flags), 0);
    assert_has(&shown, "The reviewer accepted the work.");
    let reviews = model.reviews();
    assert_has(&reviews[1]["messages"].to_string(), "LEGIBLE");
    let expected: &[&str] = match cli {
        Cli::Claude => &["Glob", "Grep", "Read", "StructuredOutput"],
        Cli::OpenCode => &["glob", "grep", "read"],
        Cli::Codex => &[
            "exec_command",
            "goals",
            "message_user",
            "view_image",
            "write_stdin",
        ],
        Cli::Gemini => &[
            "glob",
            "grep_search",
            "list_background_processes",
            "list_directory",
            "read_background_output",
            "read_file",
            "update_topic",
            "write_todos",
        ],
    };
    assert_eq!(crate::review::tools(&reviews[0]), expected);
    assert!(!project.exists("by-shell") && !project.exists("by-tool"));
    assert!(!project.outside("sent").exists());
}
