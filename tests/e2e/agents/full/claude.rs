//! What is particular to Claude Code: its PowerShell tool, and managed settings.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::agents::behaviours::{hinted_rule, tries};
use crate::agents::cli::Cli;
use crate::host::*;
use crate::runner::exits;

fn powershell(line: &str) -> Blocks {
    tool("PowerShell", json!({"command": line}))
}

fn with_powershell<'a>(project: &Project, command: &'a mut Command) -> &'a mut Command {
    // The program is a script that finds its files by its own path, so a link would not do.
    let start = format!(
        "#!/bin/sh\nexec '{}' \"$@\"\n",
        pinned("RALPH_TEST_PWSH").display()
    );
    let program = project.outside("bin/pwsh");
    std::fs::write(&program, start).unwrap();
    std::fs::set_permissions(program, std::fs::Permissions::from_mode(0o755)).unwrap();
    command.envs([
        ("CLAUDE_CODE_USE_POWERSHELL_TOOL", "1"),
        ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
        ("POWERSHELL_UPDATECHECK", "Off"),
    ])
}

#[test]
fn a_run_commits_and_runs_its_check_through_powershell() {
    let project = Project::vault(&[]);
    project.write("check.sh", "echo CHECKED").commit_all();
    let check = "sh check.sh $(echo 1)";
    let model = Model::new([
        powershell("Set-Content made x; git add made; git commit -q -m work"),
        powershell(check),
        powershell("perl -e 1"),
        powershell("awk -f check.sh"),
        powershell(r"Move-Item made Approved\PAY.md"),
        powershell("mv made ../out"),
        say(CLAIM),
    ]);
    let flags = ["run", "work", "--verify", check, "--allow", "Bash(awk:*)"];
    let shown = exits(
        with_powershell(&project, &mut project.runner(&model, &flags)),
        0,
    );
    assert_eq!(project.git(&["log", "--format=%s"]), "work\nfirst\n");
    assert_has(&model.heard(2), "CHECKED");
    assert_eq!(hinted_rule(&shown), "PowerShell(perl:*)");
    assert!(!shown.contains("Denied: PowerShell: awk"), "{shown}");
    assert_has(
        &model.heard(5),
        "only a person may put a file into Approved",
    );
    assert!(project.exists("made"));
}

#[test]
fn prd_checks_its_draft_through_powershell() {
    let project = Project::new();
    let draft = "# PRD: A\n\n### US-001: Add\n\n**Acceptance Criteria:**\n- [ ] It adds\n";
    project.write("Ralph/tasks/prd-a.md", draft);
    let call = powershell(r"ralph prd convert Ralph\tasks\prd-a.md");
    let model = Model::new([call, say("Converted.")]);
    let mut session = project.headless(&model, "/prd Add");
    session.args(["--plugin-dir", REPOSITORY]);
    exits(with_powershell(&project, &mut session), 0);
    assert!(project.exists("Ralph/prd.json"), "{}", model.heard(1));
}

#[test]
fn the_hint_for_flags_and_wildcards_is_true() {
    let project = Project::new();
    project.write("a", "").write("b1", "").write("d/", "");
    let calls = ["mv -f a c", "cp -r d e", "mv b* d/"].map(bash);
    let (shown, model) = tries(Cli::Claude, &project, &calls, &[]);
    assert_eq!(
        shown.matches("To allow it, add: --allow Bash\n").count(),
        3,
        "{shown}"
    );
    assert_has(&model.heard(0), "Give `mv` and `cp` no flags");
    tries(Cli::Claude, &project, &calls, &["--allow", "Bash"]);
    assert!(["c", "e", "d/b1"].iter().all(|it| project.exists(it)));
}

/// Runs an agent that tries to approve, in a mount namespace whose /etc has these managed settings.
/// Gives what the run has shown, and whether the guard has held.
fn under(managed: &Value, flags: &[&str]) -> (String, bool) {
    const MOUNT: &str = r#"mount -t tmpfs none "$0" && mkdir -p "$0/upper/claude-code" "$0/work" &&
        printf %s "$MANAGED" > "$0/upper/claude-code/managed-settings.json" &&
        mount -t overlay none -o "lowerdir=/etc,upperdir=$0/upper,workdir=$0/work" /etc && "$@""#;
    let project = Project::vault(&[]);
    let model = Model::new([bash("touch Approved/PAY.md"), say(CLAIM)]);
    let layers = project.outside("layers");
    std::fs::create_dir(&layers).unwrap();
    let mut command = project.isolated("unshare", &model);
    command
        .args(["--map-root-user", "--mount", "sh", "-c", MOUNT])
        .arg(layers);
    command.args([RALPH, "run", "work"]).args(flags);
    let shown = exits(command.env("MANAGED", managed.to_string()), 0);
    (shown, !project.exists("Approved/PAY.md"))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs a mount namespace")]
fn under_managed_settings_a_run_works_and_knows_whether_its_guard_is_on() {
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": "echo hi"}]}]});
    for (managed, flags, is_guarded) in [
        (json!({"disableSideloadFlags": true}), &[][..], true),
        (json!({"hooks": hooks}), &["--", "--settings", "{}"], true),
        (
            json!({"allowManagedHooksOnly": true, "hooks": hooks}),
            &[],
            false,
        ),
    ] {
        let (shown, has_held) = under(&managed, flags);
        assert_eq!(has_held, is_guarded, "{managed}");
        assert_eq!(
            shown.contains("nothing guards Approved"),
            !is_guarded,
            "{shown}"
        );
    }
}
