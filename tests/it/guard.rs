use serde_json::{Value, json};

use crate::driver::*;

fn is_refused(session: &Session, tool: &str, input: &Value) -> bool {
    session.uses(tool, input).0["hookSpecificOutput"]["permissionDecision"] == "deny"
}

fn wrong<'a>(session: &Session, refused: bool, lines: &[&'a str]) -> Vec<&'a str> {
    lines
        .iter()
        .copied()
        .filter(|line| is_refused(session, "Bash", &json!({"command": line})) != refused)
        .collect()
}

#[test]
fn the_agent_cannot_put_a_file_into_approved_or_steer_its_loop() {
    let project = Project::vault(&["a.md"]);
    let session = project
        .write("staged/Approved/x.md", "yes")
        .looping("do a.md");
    let full = format!("cp x '{}'", project.path("Approved").display());
    let lines = [
        "mv Pending_Approval/x.md Approved/",
        "ls && /bin/mv -f \"Pending_Approval/x y.md\" ./approved/x.md 2>/dev/null; echo ok",
        "cd Pending_Approval && mv x.md ../Approved",
        "cd Approved; cp ../Pending_Approval/x.md .",
        "git mv Pending_Approval/x.md Approved/x.md",
        "mv -t Approved Pending_Approval/x.md",
        "to=Approved; mv x \"${to}/x\"",
        "for f in Pending_Approval/*; do mv \"$f\" \"$VAULT/Approved/\"; done",
        "mv x Appr*/",
        "mv Pending_Approval/x.md *pproved/",
        "mv Pending_Approval/x.md ?pproved",
        "cd Pending_Approval && mv x.md ../[A]pproved/",
        "cp -r staged/Approved .",
        "cp -r staged/* .",
        "f=Pending_Approval/x; mv \"$f\" \"${f/Pending_Approval/Approved}\"",
        "mv {Pending_Approval,Approved}/x.md",
        "mv -vt Approved Pending_Approval/x.md",
        "git -C Pending_Approval mv x.md ../Approved/",
        "uv run python -c \"shutil.move('Pending_Approval/x', 'Approved/x'); shutil.move('a.md', 'Done/')\"",
        "cat x >Approved/x.md",
        "cat > Approved/x.md <<'END'\nyes\nEND",
        "echo yes | tee -a Approved/x.md",
        "sed -i s/5/500/ Approved/x.md",
        "find Pending_Approval -type f -exec mv {} Approved/ \\;",
        "ls Pending_Approval/* | xargs -I{} cp {} Approved",
        "bash -lc 'mv x Approved/'",
        "echo $(mv x Approved/)",
        "python3 -c \"import os; os.rename('Pending_Approval/x', 'Approved/x')\"",
        "python3 <<END\nopen('Approved/x', 'w').write('yes')\nEND",
        "Move-Item -Path x -Destination .\\Approved\\x",
        &full,
        "ralph approve",
        "sudo ~/.cargo/bin/ralph resume --max-iterations 0",
        "timeout 5 ralph cancel",
        "echo {} | ralph hook user-prompt-expansion",
    ];
    assert_eq!(wrong(&session, true, &lines), [""; 0]);
    for (tool, input) in [
        ("Write", json!({"file_path": project.path("Approved/x.md")})),
        (
            "Edit",
            json!({"file_path": project.path("Plans/../Approved/new/x.md")}),
        ),
        (
            "mcp__files__move_file",
            json!({"source": "Pending_Approval/x.md", "destination": "Approved/x.md"}),
        ),
    ] {
        assert!(is_refused(&session, tool, &input), "{tool}");
    }
}

#[test]
fn the_agent_can_read_an_approval_file_it_away_and_write_about_it() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("do a.md");
    let lines = [
        "ls Approved/ && cat Approved/x.md 2>&1 | grep to: > /tmp/to",
        "mv Approved/x.md Done/",
        "cp -r Approved/* Done/",
        "cd Approved && mv x.md ../Done/x.md",
        "mkdir -p Approved Done",
        "cp Needs_Action/* . && cp -r Approved \"$BACKUP\"",
        "sed -i s/a/b/ src/App* */*.js",
        "(cd Approved && ls); echo done > notes.md",
        "pushd Approved; ls; popd; touch n.md; cd Approved; cd -; touch m.md",
        "mv {Approved,Done}/x.md",
        "python3 send.py Approved/x.md",
        "python3 -c \"import shutil; shutil.move('Approved/x', 'Done/x')\"",
        "cat > Pending_Approval/x.md <<END\nTo approve: mv Pending_Approval/x.md Approved/\nor ralph approve\nEND",
        "echo 'run ralph approve, or mv x Approved/' >> Dashboard.md",
        "git commit -m 'mv x Approved/'",
        "touch src/Approved/index.ts Approved.md",
        "ralph status && ralph approve --help",
    ];
    assert_eq!(wrong(&session, false, &lines), [""; 0]);
    for (tool, input) in [
        ("Read", json!({"file_path": project.path("Approved/x.md")})),
        (
            "Write",
            json!({"file_path": project.path("Pending_Approval/x.md"), "content": "Move me to Approved/"}),
        ),
        (
            "mcp__files__move_file",
            json!({"source": "Approved/x.md", "destination": "Done/x.md"}),
        ),
    ] {
        assert!(!is_refused(&session, tool, &input), "{tool}");
    }
}

#[test]
fn the_guard_holds_from_before_a_claim_until_the_loop_ends() {
    let project = Project::vault(&["a.md"]);
    let (session, other) = (project.session("a"), project.session("b"));
    let refuses = |session| wrong(session, true, &["mv x Approved/"]).is_empty();
    assert!(!refuses(&session));
    project.ok(&["start", "do a.md"]);
    assert!(refuses(&session));
    session.stops("").goes_on();
    project.ok(&["pause"]);
    assert!(refuses(&session) && !refuses(&other));
    project.ok(&["cancel"]);
    assert!(!refuses(&session));
}

#[cfg(unix)]
#[test]
fn a_link_to_approved_is_approved() {
    let project = Project::vault(&["a.md"]);
    std::os::unix::fs::symlink("Approved", project.path("yes")).unwrap();
    assert_eq!(
        wrong(&project.looping("do a.md"), true, &["mv x yes/x"]),
        [""; 0]
    );
}

#[test]
fn ralph_itself_refuses_the_loops_shell_and_the_queue_approves_nothing() {
    let project = Project::vault(&["a.md"]);
    let session = project
        .write("Pending_Approval/x.md", "a.md")
        .looping("do a.md");
    for arguments in [
        &["approve"][..],
        &["cancel"],
        &["resume"],
        &["pause"],
        &["context", "x"],
        &["start", "x"],
    ] {
        let mut command = project.command(RALPH);
        let run = run(
            command
                .args(arguments)
                .envs([("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "a")]),
            b"",
        );
        assert_has(&run.err, "only a person may run");
    }
    session.queues("/ralph-approve x.md");
    session.stops("").stops_with("waiting");
}

#[test]
fn a_line_of_endless_cds_is_read_in_little_memory_and_still_guarded() {
    let project = Project::vault(&["a.md"]);
    let line = "cd a;".repeat(100_000) + "mv x Approved/";
    let reply = project
        .looping("do a.md")
        .uses("Bash", &serde_json::json!({"command": line}));
    assert_eq!(reply.0["hookSpecificOutput"]["permissionDecision"], "deny");
}
