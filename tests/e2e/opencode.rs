//! The runner, with the real `OpenCode`.

use std::process::Command;

use serde_json::{Value, json};

use crate::host::*;
use crate::runner::exits;

fn runner(project: &Project, model: &Model, permission: &Value, arguments: &[&str]) -> Command {
    let mut command = project
        .runner(model, &["run", "work", "--agent", "opencode", "--model", "anthropic/claude-sonnet-4-5"]);
    let link = project.outside("bin/opencode");
    if !link.exists() {
        std::os::unix::fs::symlink(pinned("RALPH_TEST_OPENCODE"), link).unwrap();
    }
    let provider = json!({"anthropic": {"options": {"baseURL": model.url() + "/v1"}}});
    let config = json!({"provider": provider, "permission": permission});
    command.args(arguments).env("OPENCODE_CONFIG_CONTENT", config.to_string());
    command.envs(["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE"].map(|name| (name, "1")));
    command
}

fn shell(command: &str) -> Blocks {
    tool("bash", json!({"command": command, "description": "step"}))
}

#[test]
fn a_promise_loop_runs_with_only_what_is_granted() {
    let project = Project::new();
    project.commit_all();
    let model = Model::new([
        shell("perl -e 'open F, q(>denied)'"),
        shell("ls no-such-file"),
        say("Not yet.\nLearning: no perl"),
        shell("touch made && git add -A && git commit -q -m work && awk 'BEGIN { print 42 }'"),
        [say("All there."), say(CLAIM)].concat(),
    ]);
    let flags = ["--verify", "test -e made", "--allow", "Bash(awk:*)"];
    let shown = exits(&mut runner(&project, &model, &json!({}), &flags), 0);
    for part in [
        "To allow it, add: --allow 'Bash(perl:*)'",
        "  ! ls: cannot access",
        "  | All there.",
        "5,500 tokens, $0.02",
    ] {
        assert_has(&shown, part);
    }
    assert_has(&model.heard(3), "**Learning:** no perl");
    assert_has(&model.heard(4), "42");
    assert_eq!((model.times_heard("Ralph loop, iteration"), project.exists("denied")), (1, false));
    assert_eq!(project.git(&["log", "--format=%s"]), "work\nfirst\n");
}

#[test]
fn the_users_own_rules_hold_and_a_bad_key_ends_the_run() {
    let project = Project::new();
    let model = Model::new([
        shell("perl -e 'open F, q(>made)'"),
        shell("touch denied"),
        error(401, "authentication_error", &[]),
    ]);
    let own = json!({"bash": {"*": "ask", "perl *": "allow", "touch *": "deny"}});
    assert_has(&exits(&mut runner(&project, &model, &own, &[]), 4), "waiting would not help");
    assert!(project.exists("made") && !project.exists("denied"));
}
