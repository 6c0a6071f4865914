//! What is particular to `OpenCode`.

use serde_json::json;

use crate::agents::behaviours::tries;
use crate::agents::cli::{Cli, at_home};
use crate::host::*;

#[test]
fn an_agents_own_rules_hold_and_do_not_undo_the_checks_or_a_flag() {
    let (cli, project) = (Cli::OpenCode, Project::new());
    let own = json!({"bash": {"*": "ask", "mkdir *": "deny"}});
    let config = json!({"agent": {"build": {"permission": own}}});
    at_home(
        &project,
        ".config/opencode/opencode.json",
        &config.to_string(),
    );
    project.write("check.sh", "echo CHECKED");
    let calls = ["sh check.sh", "touch typed", "mkdir denied"].map(|it| cli.shell(it));
    let flags = [
        "--verify",
        "sh check.sh",
        "--allow",
        "Bash(touch:*)",
        "--allow",
        "Bash(mkdir:*)",
    ];
    let (shown, model) = tries(cli, &project, &calls, &flags);
    assert_has(&model.heard(1), "CHECKED");
    assert_has(&shown, "Denied: bash: mkdir denied. No flag");
    assert!(project.exists("typed") && !project.exists("denied"));
}
