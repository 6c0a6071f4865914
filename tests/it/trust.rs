use crate::driver::*;

fn answers(project: &Project, answer: &str) -> Run {
    run(project.command(RALPH).arg("trust"), answer.as_bytes())
}

fn with_check(project: &Project, check: &str) {
    project.write("tests/a", "").write(
        "Ralph/config.toml",
        format!("verify = [{check:?}]\nprotect = \"tests/\""),
    );
}

#[test]
fn a_projects_checks_run_only_between_a_yes_and_their_next_change() {
    let project = Project::new();
    assert_has(&project.ok(&["trust"]), "there is nothing to trust");
    with_check(&project, &finds("done"));
    let session = project.session("a");
    for answer in ["", "no\n", "yesterday\n"] {
        let run = answers(&project, answer);
        assert_eq!(run.code, 1);
        assert_has(
            &run.out,
            &format!("verify   {}\n  protect  tests/", finds("done")),
        );
    }
    session
        .types("ralph-loop", "work")
        .tells("is not run, and tests/ is not protected");
    session.stops(CLAIM).stops_with("its word alone");

    assert_eq!(answers(&project, "Yes\r\n").code, 0);
    session
        .invokes("work")
        .tells("Protected  tests/")
        .omits("not trusted");
    session.stops(CLAIM).tells("Claim refused");
    session
        .types("ralph-loop", "work --verify 'exit 0'")
        .omits(&finds("done"));

    with_check(&project, "echo > ran");
    session.types("ralph-loop", "work").tells("is not trusted");
    session.stops(CLAIM).stops_with("completed");
    assert!(!project.exists("ran"));
}

#[test]
fn the_start_names_every_check_that_lacks_trust() {
    let project = Project::new();
    project.write("Ralph/config.toml", r#"verify = ["exit 1", "exit 2"]"#);
    project
        .session("a")
        .types("ralph-loop", "work")
        .tells("the checks `exit 1` and `exit 2` are not run");
}

#[test]
fn in_a_session_the_yes_is_for_the_settings_that_were_shown() {
    let project = Project::new();
    with_check(&project, "exit 0\necho hidden");
    let session = project.session("a");
    let shown = session
        .types("ralph-trust", "")
        .stops_with(r"exit 0\necho hidden");
    let code = shown.notice().rsplit(' ').next().unwrap();
    with_check(&project, "echo other");
    session
        .types("ralph-trust", code)
        .stops_with("To trust them");
    with_check(&project, "exit 0\necho hidden");
    session
        .types("ralph-trust", code)
        .stops_with("trusted, until");
}

#[test]
fn trust_is_for_one_folder_and_no_agents_shell_can_give_it() {
    let (project, clone) = (Project::new(), Project::new());
    for it in [&project, &clone] {
        with_check(it, "exit 0");
    }
    let mut shell = project.command(RALPH);
    shell
        .envs([("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "a")])
        .arg("trust");
    assert_has(&run(&mut shell, b"yes\n").err, "this is an agent's shell");
    assert_eq!(answers(&project, "y\n").code, 0);
    let elsewhere = run(
        project
            .command(RALPH)
            .current_dir(&clone.root)
            .args(["start", "work"]),
        b"",
    );
    assert_has(&elsewhere.out, "is not trusted");
}
