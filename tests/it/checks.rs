use serde_json::json;

use crate::driver::*;

/// Starts a child that would outlive the check, and notes its id.
const HANGS: &str = "sleep 600 & echo $! > child.tmp; mv child.tmp child; echo started; wait";

#[track_caller]
fn assert_child_ends(project: &Project) {
    let pid = project.read("child");
    eventually("the check's child ends", || {
        // A dead process that nobody has collected still takes signals.
        let is_dead =
            std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|it| it.contains(") Z "));
        is_dead || run(project.command("sh").args(["-c", &format!("kill -0 {pid}")]), b"").code != 0
    });
}

/// A Stop that is in the middle of a check which never ends.
fn checking(project: &Project) -> (Session<'_>, Started) {
    let session = project.write("hang.sh", HANGS).looping("work --verify 'sh hang.sh'");
    let stop = session.start("stop", &json!({"last_assistant_message": CLAIM}));
    eventually("the check starts", || project.exists("child"));
    (session, stop)
}

#[test]
fn a_claim_is_refused_with_the_end_of_the_output_until_every_check_passes() {
    let project = Project::new();
    let first = r"echo ran >> runs; printf '\033[31mbroken\033[0m\n' >&2; test -e fixed";
    let session = project.looping(&format!("work --verify \"{first}\" --verify 'touch second'"));
    session.stops("Working.").prompts("Ralph checks with `echo ran");
    assert!(!project.exists("runs"), "no claim, so no check");
    session
        .stops(CLAIM)
        .tells("Claim refused. The check `echo ran")
        .tells("(exit 1)")
        .prompts("```\nbroken\n```");
    assert!(!project.exists("second"));
    project.write("fixed", "");
    session
        .stops(CLAIM)
        .stops_with("completed at iteration 3")
        .tells("`touch second`: passed.")
        .omits("word alone");
    assert_eq!(project.read("runs"), "ran\nran\n");
}

#[test]
fn the_verify_strategy_needs_a_check_and_no_claim() {
    let project = Project::new();
    project.session("a").types("ralph-loop", "work --completion-strategy verify").stops_with("needs a check");
    let session = project.looping("work --completion-strategy verify --verify test -e fixed");
    session.stops(CLAIM).prompts("failed (exit 1). It printed nothing.");
    project.write("fixed", "");
    session.stops("").stops_with("completed at iteration 2 of 10. Ralph ran `test -e fixed`: passed.");
}

#[test]
fn a_task_in_done_must_pass_the_checks_too() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("do a.md --verify 'test -e sent'");
    project.rename("Needs_Action/a.md", "Done/a.md");
    session.stops("").prompts("Claim refused");
    project.write("Pending_Approval/send.md", "For a.md");
    let waiter = session.rests("", "waiting after iteration 2");
    project.ok(&["approve"]);
    waiter.wakes("Approved/send.md");
    project.write("sent", "");
    session.stops("").stops_with("completed");
}

#[test]
fn a_check_has_no_stdin_and_runs_where_the_loop_was_started() {
    let project = Project::new();
    project.write("app/here", "").git(&["init"]);
    let start = ["start", "work", "--verify", "test -e here && test -z \"$(cat)\""];
    assert_has(&run(project.command(RALPH).args(start).current_dir(project.path("app")), b"").out, "in app)");
    project.session("a").stops(CLAIM).stops_with("passed");
}

#[test]
fn a_check_that_hangs_is_ended_with_its_children_and_counts_as_failed() {
    let project = Project::new();
    let session = project
        .write("hang.sh", format!("trap '' TERM; {HANGS}"))
        .looping("work --verify 'sh hang.sh' --verify-timeout 1s");
    session.stops(CLAIM).tells("it was ended after 1 s").prompts("started");
    assert_child_ends(&project);
}

#[cfg(target_os = "linux")]
#[test]
fn so_are_children_that_left_its_group() {
    for leaves in ["timeout 600", "setsid"] {
        let project = Project::new();
        project.write("hang.sh", HANGS);
        project
            .looping(&format!("work --verify '{leaves} sh hang.sh | cat' --verify-timeout 1s"))
            .stops(CLAIM)
            .goes_on();
        assert_child_ends(&project);
    }
}

#[test]
fn what_a_passing_check_leaves_running_is_ended() {
    let project = Project::new();
    project.looping("work --verify 'sleep 600 & echo $! > child'").stops(CLAIM).stops_with("passed");
    assert_child_ends(&project);
}

#[test]
fn only_the_end_of_a_flood_is_kept() {
    let project = Project::new();
    let reply = project.looping("work --verify 'yes | head -c 50000000; echo the end; false'").stops(CLAIM);
    assert!(reply.prompts("y\nthe end\n```").prompt().unwrap().len() < 5000);
}

#[test]
fn status_and_cancel_do_not_wait_for_a_check() {
    let project = Project::new();
    let (_session, stop) = checking(&project);
    assert_has(&project.ok(&["status"]), "running, iteration 1");
    project.ok(&["cancel"]);
    stop.leaves().stops_with("cancelled");
    assert_child_ends(&project);
    assert_eq!(project.logged("Ralph/Logs"), [1]);
}

#[test]
fn a_cancel_typed_during_a_check_ends_it() {
    let project = Project::new();
    let (session, stop) = checking(&project);
    session.queues("/cancel-ralph");
    stop.leaves().stops_with("cancelled");
    assert_child_ends(&project);
}

#[test]
fn esc_during_a_check_ends_it_and_pauses_the_loop() {
    let project = Project::new();
    let (session, stop) = checking(&project);
    run(project.command("sh").args(["-c", &format!("kill {}", stop.id())]), b"");
    stop.leaves();
    assert_child_ends(&project);
    assert_eq!(project.standing(), "paused 1");
    session.types("ralph-resume", "").prompts("iteration 1 of 10");
}

#[test]
fn a_check_that_does_not_exist_starts_nothing() {
    let project = Project::new();
    let session = project.write("plain.sh", "true").session("a");
    for (check, cause) in [
        ("CI=1 no-such-program --all", "there is no program no-such-program on the PATH"),
        ("cd . && true | no-such-program", "there is no program no-such-program on the PATH"),
        ("./missing.sh", "there is no ./missing.sh in"),
        ("./plain.sh", "./plain.sh is not executable"),
        ("plain.sh", "Did you mean ./plain.sh?"),
    ] {
        session.types("ralph-loop", &format!("work --verify '{check}'")).stops_with(cause);
    }
    assert!(!project.exists("Ralph"));
    session.types("ralph-loop", "work --verify 'cd . && ./later.sh' --verify '[[ -e x ]]'").goes_on();
}

#[test]
fn a_program_that_turns_out_to_be_missing_pauses_at_once_and_can_be_replaced() {
    let project = Project::new();
    let session =
        project.write("inner.sh", "not-installed-yet").looping("work --verify 'false || no-such-program'");
    session.stops(CLAIM).stops_with("paused at iteration 1").tells("cannot run");
    session.types("ralph-resume", "--verify sh inner.sh").tells("sh inner.sh").goes_on();
    session.stops(CLAIM).prompts("(exit 127)");
}

#[test]
fn a_changed_protected_file_refuses_the_claim_until_it_is_put_back() {
    let project = Project::new();
    project.write("tests/a.py", "assert f()").write("tests/b.py", "b").write("tests/__pycache__/a.pyc", "1");
    let session = project.session("a");
    session
        .types("ralph-loop", "work --protect ./tests/ --protect *.md")
        .stops_with("--protect *.md matches no file");
    session
        .types("ralph-loop", "work --protect tests/**")
        .tells("tests/** (2 files)")
        .prompts("Do not change tests/**");
    project.write("tests/a.py", "assert 1()").write("tests/__pycache__/a.pyc", "2").remove("tests/b.py");
    session.stops(CLAIM).prompts("tests/a.py and tests/b.py are protected, but changed or gone.");
    project.write("tests/a.py", "assert f()").write("tests/b.py", "b").write("tests/c.py", "");
    session.stops(CLAIM).stops_with("The protected files are unchanged. tests/c.py is new beside them.");
}

#[test]
fn ralphs_own_files_are_never_protected() {
    let project = Project::new();
    let session = project.write("a.txt", "").write("Ralph/progress.txt", "").looping("work --protect *.txt");
    session.stops("").goes_on();
    session.stops(CLAIM).stops_with("unchanged.").omits("new beside");
}

#[test]
fn a_command_from_a_state_or_a_model_runs_only_once_a_person_gives_it() {
    let project = Project::new();
    let planted = json!({"prompt": "work", "verify": "touch ran", "notify": "touch ran"});
    project.write("Ralph/state.json", planted.to_string()).write("Ralph/config.toml", "notify = 'touch ran'");
    project
        .session("a")
        .stops(CLAIM)
        .tells("will not run `touch ran`")
        .stops_with("Not run, as no person gave it");

    let session = project.session("b");
    session
        .invokes("work --verify 'touch ran'")
        .tells("Not run")
        .tells("notify in Ralph/config.toml is ignored");
    session.types("ralph-resume", "").tells("Not run").goes_on();
    session.stops(CLAIM).stops_with("its word alone");

    let mut by_agent = project.command(RALPH);
    by_agent
        .args(["start", "work", "--verify", "touch ran"])
        .envs([("CLAUDECODE", "1"), ("CLAUDE_CODE_SESSION_ID", "c")]);
    assert_has(&run(&mut by_agent, b"").out, "Not run");
    assert!(!project.exists("ran"));
    session.types("ralph-resume", "--verify 'touch ran'").omits("Not run");
    session.stops(CLAIM).stops_with("passed");
    assert!(project.exists("ran"));
}

#[test]
fn a_state_that_is_written_again_does_not_inherit_the_last_ones_checks() {
    let project = Project::new();
    let session = project.write("Ralph/state.json", r#"{"prompt": "work"}"#).session("a");
    session.types("ralph-resume", "--verify 'touch ran'").goes_on();
    project
        .write("Ralph/state.json", r#"{"prompt": "work"}"#)
        .session("b")
        .stops(CLAIM)
        .stops_with("its word alone");
    assert!(!project.exists("ran"));
}

#[test]
fn editing_the_state_neither_adds_a_check_nor_removes_one() {
    let project = Project::new();
    let session = project.looping("work --verify false");
    let mut state = project.state();
    (state["verify"], state["ralph"]["has_contract"]) = (json!(["touch ran"]), json!(false));
    project.write("Ralph/state.json", state.to_string());
    session.stops(CLAIM).prompts("`false` failed");
    assert!(!project.exists("ran"));
    let mut state = project.state();
    (state["status"], state["ralph"]["has_contract"]) = (json!("completed"), json!(true));
    project.write("Ralph/state.json", state.to_string());
    session.stops("").goes_on();
    let mut state = project.state();
    state["status"] = "cancelled".into();
    project.write("Ralph/state.json", state.to_string());
    session.stops("").stops_with("nothing was checked");
    assert_has(&project.read("Ralph/summary.md"), ": cancelled");
}

#[test]
fn the_outcome_rests_on_how_things_stand_after_the_checks() {
    let project = Project::vault(&["a.md"]);
    project
        .write("snapshot", "1")
        .looping("work --verify 'echo 2 > snapshot' --protect snapshot")
        .stops(CLAIM)
        .prompts("snapshot is protected");
    let session = project.looping("empty Needs_Action --verify 'touch Needs_Action/b.md'");
    project.rename("Needs_Action/a.md", "Done/a.md");
    session.stops("").prompts("b.md is still in");
}

#[test]
fn a_promise_that_answers_a_planning_prompt_completes_nothing() {
    let project = Project::new();
    let session = project.looping("work");
    session.hook("stop", json!({"permission_mode": "plan"})).prompts("You are in plan mode");
    session.stops(CLAIM).prompts("That promise was for the plan.");
    session.stops(CLAIM).stops_with("completed");
}

#[test]
fn a_loop_whose_contract_is_lost_pauses_until_it_is_given_again() {
    let project = Project::new();
    let session = project.looping("work --verify false");
    std::fs::remove_dir_all(project.home.join("contracts")).unwrap();
    session.stops(CLAIM).stops_with("paused").tells("give any --verify");
    session.types("ralph-resume", "").stops_with("cannot go on");
    session.types("ralph-resume", "--verify true").goes_on();
    session.stops(CLAIM).stops_with("passed");
    project.looping("next");
    assert!(files_under(&project.home.join("contracts")).is_empty());
}

#[test]
fn a_file_name_or_a_checks_output_never_becomes_a_command() {
    let name = "$(touch ran)`touch ran`;touch ran.md";
    let project = Project::vault(&[name]);
    std::fs::write(project.home.join("config.toml"), "notify = 'cat > ../event'").unwrap();
    let session = project
        .write(&format!("t/{name}"), "")
        .looping("empty Needs_Action --protect t --verify 'ls t; false' --max-iterations 2");
    project.rename(&format!("Needs_Action/{name}"), &format!("Done/{name}"));
    session.stops("").prompts(name);
    session.stops("").stops_with("limit reached");
    eventually("notify runs", || project.outside("event").exists());
    assert!(!project.exists("ran") && !project.exists("ran.md"));
}

#[test]
fn plan_mode_runs_no_check_and_pauses_when_the_plan_is_ready() {
    let project = Project::new();
    let (session, in_mode) = (
        project.session("a"),
        |mode: &str, message: &str| json!({"permission_mode": mode, "last_assistant_message": message}),
    );
    let typed = json!({"command_name": "ralph:ralph-loop", "command_args": "work --verify 'touch ran' --stall-limit 1", "permission_mode": "plan"});
    session.hook("user-prompt-expansion", typed).tells("in plan mode").prompts("carry none of it out");
    session.hook("stop", in_mode("plan", "A draft.")).prompts("The plan is not ready yet.");
    session.hook("stop", in_mode("plan", CLAIM)).stops_with("paused at iteration 2 of 10. Plan ready.");
    assert!(!project.exists("ran"));
    session.types("ralph-resume", "").omits("plan mode").goes_on();
    session.hook("stop", in_mode("acceptEdits", CLAIM)).stops_with("passed");
}
