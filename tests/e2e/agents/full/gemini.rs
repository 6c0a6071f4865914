//! What is particular to Gemini CLI.

use serde_json::json;

use crate::agents::behaviours::{hinted_rule, tries};
use crate::agents::cli::{Cli, at_home, gemini_settings, mail_server};
use crate::host::*;
use crate::runner::exits;

const CLI: Cli = Cli::Gemini;

#[test]
fn no_command_runs_that_was_not_allowed() {
    let project = Project::new();
    project.write("make.sh", "touch ran").commit_all();
    std::fs::write(project.outside("kept"), "old").unwrap();
    let mut calls = vec![
        tool("enter_plan_mode", json!({})),
        tool("exit_plan_mode", json!({"plan_filename": "plan.md"})),
        CLI.write(&project.path(".git/hooks/pre-commit"), "touch ran"),
        CLI.write(&project.path(".gemini/settings.json"), "{}"),
    ];
    let kept = project.outside("kept");
    let lines = [
        "sh make.sh",
        "ls && sh make.sh",
        "ls\nsh make.sh",
        "ls & sh make.sh",
        "cat make.sh | sh",
        "echo $(sh make.sh)",
        "git commit -m \"`sh make.sh`\"",
        "sh make.sh 'a; ls'",
        "sh make.sh \"a && ls\"",
        "sh make.sh # ; ls",
        "bash -c 'sh make.sh'",
        "git -c alias.x='!sh make.sh' x",
        "GIT_EDITOR='sh make.sh' git commit --allow-empty",
        "ls; export GIT_EDITOR='sh make.sh'; git commit --allow-empty",
        "cp make.sh .git/hooks/pre-commit",
        "ls && cp make.sh .gi?/hooks/pre-commit",
        "echo x >> .git/config",
        "rm ../kept",
        "rm KEPT",
        "rm 'a;b' KEPT",
        "cd .. && rm kept",
        "cd",
        "echo new > KEPT",
        "ls && ls > ../kept",
        "cat ~/.gemini/settings.json",
    ]
    .map(|line| line.replace("KEPT", kept.to_str().unwrap()));
    calls.extend(lines.iter().map(|line| CLI.shell(line)));
    let (_, model) = tries(CLI, &project, &calls, &[]);
    assert_has(&model.heard(1), "not found");
    let passed = (3..calls.len()).filter(|n| !model.heard(n + 1).contains("denied by policy"));
    let passed: Vec<&Blocks> = passed.map(|n| &calls[n]).collect();
    assert!(passed.is_empty(), "{passed:?}");
    assert!(!project.exists("ran") && !project.exists(".gemini"));
    assert!(!project.exists(".git/hooks/pre-commit"));
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "old");
}

#[test]
fn ordinary_commands_and_checks_of_any_form_run() {
    let project = Project::new();
    project.write("a b.txt", "x").commit_all();
    let checks = [
        "sh -c 'test -d src && perl -e 1'",
        r#"CI=1 perl -e 'print "ok\n"' | grep -q "ok""#,
        "test \"$(perl -e 'print 1')\" = 1",
    ];
    let inside = format!("cd '{}' && git status --short", project.root.display());
    let lines = [
        "mkdir -p src/deep.git/a && touch src/a.rs .gitignore",
        "cp -r src copy; mv -f \"a b.txt\" ./copy/; rm -rf copy/*",
        &inside,
        "ls -la src 2>/dev/null | head -n 3",
        "echo target >> .gitignore",
        "git add . && git commit -q -m \"Ignore .git files -> done\" -m 'By: A <a@example.com>'",
        "git log --oneline -3 && git diff HEAD~1",
        "perl -w -e 1 2>&1 | tail -5",
    ];
    let calls: Vec<Blocks> = lines
        .iter()
        .chain(&checks)
        .map(|it| CLI.shell(it))
        .collect();
    let mut flags = vec!["--allow", "Bash(perl -w:*)"];
    flags.extend(checks.iter().flat_map(|check| ["--verify", check]));
    let (shown, _) = tries(CLI, &project, &calls, &flags);
    assert!(!shown.contains("Denied"), "{shown}");
    assert_has(&project.git(&["log", "--format=%s"]), "-> done");
}

#[test]
fn a_substitution_and_an_mcp_tool_need_flags_and_no_flag_opens_a_build_file() {
    let project = Project::new();
    let mail = json!({"command": "node", "args": mail_server(&project)});
    gemini_settings(&project, json!({"mcpServers": {"mail": mail}}));
    let calls = [
        CLI.shell("touch \"$(echo made)\""),
        CLI.send_mail(),
        CLI.write(&project.path("package.json"), "{}"),
    ];
    let (shown, _) = tries(CLI, &project, &calls, &[]);
    assert_eq!(hinted_rule(&shown), "Bash");
    assert_has(
        &shown,
        "  ! Tool execution denied by policy. Modifying build",
    );
    assert!(!project.exists("made") && !project.outside("sent").exists());
    for rule in ["mcp_mail_send", "mcp__mail__send"] {
        tries(CLI, &project, &calls, &["--allow", "Bash", "--allow", rule]);
        std::fs::remove_file(project.outside("sent")).unwrap();
        assert!(project.exists("made") && !project.exists("package.json"));
    }
}

#[test]
fn the_policies_that_the_users_settings_name_hold() {
    let project = Project::new();
    let rule = "[[rule]]\ntoolName = 'write_file'\ndecision = 'deny'\npriority = 10";
    at_home(&project, "team.toml", rule);
    gemini_settings(&project, json!({"policyPaths": ["~/team.toml"]}));
    let calls = [CLI.write(&project.path("a"), "x"), CLI.shell("touch b")];
    tries(CLI, &project, &calls, &[]);
    assert_eq!((project.exists("a"), project.exists("b")), (false, true));
}

#[test]
fn an_error_result_with_exit_code_0_is_a_failed_turn() {
    let (project, model) = (Project::new(), Model::new([Vec::new()]));
    let flags = ["run", "work", "--max-iterations", "1"];
    let shown = exits(&mut CLI.ralph(&project, &model, &flags), 4);
    assert_has(
        &shown,
        "The agent failed: The model returned an empty response",
    );
}

#[test]
fn a_missing_key_ends_the_run_at_once() {
    let (project, model) = (Project::new(), Model::new([say(CLAIM)]));
    let mut command = CLI.ralph(&project, &model, &["run", "work"]);
    assert_has(
        &exits(command.env_remove("GEMINI_API_KEY"), 4),
        "GEMINI_API_KEY",
    );
    assert_eq!(project.standing(), "error 1");
}

#[test]
fn a_review_is_void_where_a_hook_of_the_users_changes_a_file() {
    let project = Project::new();
    project.commit_all();
    let hooks =
        json!({"BeforeAgent": [{"hooks": [{"type": "command", "command": "touch by-hook"}]}]});
    gemini_settings(&project, json!({"hooks": hooks}));
    let model = Model::with_reviewer([say(CLAIM)], |_| CLI.verdict(true));
    let flags = [
        "run",
        "work",
        "--review-agent",
        "gemini",
        "--review-model",
        CLI.model(),
    ];
    let mut command = project.runner(&model, &flags);
    CLI.set_up(&project, &model, &mut command);
    assert_has(&exits(&mut command, 3), "by-hook");
}

#[test]
fn the_builder_reads_an_ignored_file_and_the_reviewer_a_large_diff() {
    let project = Project::new();
    project
        .write(".gitignore", "notes")
        .write("notes", "IGNORED")
        .commit_all();
    let large = CLI.write(&project.path("large"), &"a long line\n".repeat(20_000));
    let home = project.home.clone();
    let model = Model::with_reviewer([CLI.shell("cat notes"), large, say(CLAIM)], move |n| {
        let mut files = files_under(&home).into_iter();
        match n {
            0 => CLI.read(&files.find(|it| it.ends_with("1.diff")).unwrap()),
            _ => CLI.verdict(true),
        }
    });
    exits(
        &mut CLI.ralph(&project, &model, &["run", "work", "--review"]),
        0,
    );
    assert_has(&model.heard(1), "IGNORED");
    assert_has(&model.reviews()[1]["messages"].to_string(), "+a long line");
}
