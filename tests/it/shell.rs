//! Checks that lean on a Unix shell, its signals and its process groups.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::driver::*;

/// Starts a child that would outlive the check, and notes its id.
const HANGS: &str = "sleep 600 & echo $! > child.tmp; mv child.tmp child; echo started; wait";

#[track_caller]
fn assert_child_ends(project: &Project) {
    let pid = project.read("child");
    eventually("the check's child ends", || {
        // A dead process that nobody has collected still takes signals.
        let is_dead = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
            .is_ok_and(|it| it.contains(") Z "));
        is_dead
            || run(
                project
                    .command("sh")
                    .args(["-c", &format!("kill -0 {pid}")]),
                b"",
            )
            .code
                != 0
    });
}

/// A Stop that is in the middle of a check which never ends.
fn checking(project: &Project) -> (Session<'_>, Started) {
    let session = project
        .write("hang.sh", HANGS)
        .looping("work --verify 'sh hang.sh'");
    let stop = session.start("stop", &json!({"last_assistant_message": CLAIM}));
    eventually("the check starts", || project.exists("child"));
    (session, stop)
}

#[test]
fn a_claim_is_refused_with_the_end_of_the_output_until_every_check_passes() {
    let project = Project::new();
    let first = r"echo ran >> runs; printf '\033[31mbroken\033[0m\n' >&2; test -e fixed";
    let session = project.looping(&format!(
        "work --verify \"{first}\" --verify 'touch second'"
    ));
    session
        .stops("Working.")
        .prompts("Ralph checks with `echo ran");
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
fn a_check_has_no_stdin_and_runs_where_the_loop_was_started() {
    let project = Project::new();
    project.write("app/here", "").git(&["init"]);
    let start = [
        "start",
        "work",
        "--verify",
        "test -e here && test -z \"$(cat)\"",
    ];
    assert_has(
        &run(
            project
                .command(RALPH)
                .args(start)
                .current_dir(project.path("app")),
            b"",
        )
        .out,
        "in app)",
    );
    project.session("a").stops(CLAIM).stops_with("passed");
}

#[test]
fn a_check_that_hangs_is_ended_with_its_children_and_counts_as_failed() {
    let project = Project::new();
    let session = project
        .write("hang.sh", format!("trap '' TERM; {HANGS}"))
        .looping("work --verify 'sh hang.sh' --verify-timeout 1s");
    session
        .stops(CLAIM)
        .tells("it was ended after 1 s")
        .prompts("started");
    assert_child_ends(&project);
}

#[cfg(target_os = "linux")]
#[test]
fn so_are_children_that_left_its_group() {
    for leaves in ["timeout 600", "setsid"] {
        let project = Project::new();
        project.write("hang.sh", HANGS);
        project
            .looping(&format!(
                "work --verify '{leaves} sh hang.sh | cat' --verify-timeout 1s"
            ))
            .stops(CLAIM)
            .goes_on();
        assert_child_ends(&project);
    }
}

#[test]
fn what_a_passing_check_leaves_running_is_ended() {
    let project = Project::new();
    project
        .looping("work --verify 'sleep 600 & echo $! > child'")
        .stops(CLAIM)
        .stops_with("passed");
    assert_child_ends(&project);
}

#[test]
fn only_the_end_of_a_flood_is_kept() {
    let project = Project::new();
    let reply = project
        .looping("work --verify 'yes | head -c 50000000; echo the end; false'")
        .stops(CLAIM);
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
    run(
        project
            .command("sh")
            .args(["-c", &format!("kill {}", stop.id())]),
        b"",
    );
    stop.leaves();
    assert_child_ends(&project);
    assert_eq!(project.standing(), "paused 1");
    session
        .types("ralph-resume", "")
        .prompts("iteration 1 of 10");
}

#[test]
fn a_check_that_does_not_exist_starts_nothing() {
    let project = Project::new();
    let session = project.write("plain.sh", "true").session("a");
    for (check, cause) in [
        (
            "CI=1 no-such-program --all",
            "there is no program no-such-program on the PATH",
        ),
        (
            "cd . && true | no-such-program",
            "there is no program no-such-program on the PATH",
        ),
        ("./missing.sh", "there is no ./missing.sh in"),
        ("./plain.sh", "./plain.sh is not executable"),
        ("plain.sh", "Did you mean ./plain.sh?"),
    ] {
        session
            .types("ralph-loop", &format!("work --verify '{check}'"))
            .stops_with(cause);
    }
    assert!(!project.exists("Ralph"));
    session
        .types(
            "ralph-loop",
            "work --verify 'cd . && ./later.sh' --verify '[[ -e x ]]'",
        )
        .goes_on();
}

#[test]
fn a_program_that_turns_out_to_be_missing_pauses_at_once_and_can_be_replaced() {
    let project = Project::new();
    let session = project
        .write("inner.sh", "not-installed-yet")
        .looping("work --verify 'false || no-such-program'");
    session
        .stops(CLAIM)
        .stops_with("paused at iteration 1")
        .tells("cannot run");
    session
        .types("ralph-resume", "--verify sh inner.sh")
        .tells("sh inner.sh")
        .goes_on();
    session.stops(CLAIM).prompts("(exit 127)");
}

#[test]
fn a_file_name_or_a_checks_output_never_becomes_a_command() {
    let name = "$(touch ran)`touch ran`;touch ran.md";
    let project = Project::vault(&[name]);
    std::fs::write(
        project.home.join("config.toml"),
        "notify = 'cat > ../event'",
    )
    .unwrap();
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
fn a_failure_is_hidden_neither_by_a_later_line_nor_by_a_pipe_into_tail() {
    for check in [
        "test -e fixed && true\ntrue",
        "set -e\n! test ! -e fixed\ntrue",
        "ls fixed 2>&1 | tail -5",
    ] {
        for has_bash in [true, false] {
            let project = Project::new();
            project.ok(&["start", "work", "--verify", check]);
            let mut session = project.session("a");
            if !has_bash {
                let tools = project.outside("tools");
                std::fs::create_dir(&tools).unwrap();
                for name in ["ls", "tail"] {
                    symlink(which::which(name).unwrap(), tools.join(name)).unwrap();
                }
                session = session.with_env("PATH", tools.to_str().unwrap());
            }
            session.stops(CLAIM).prompts("failed (exit").omits("ralph_");
            project.write("fixed", "");
            session.stops(CLAIM).stops_with("passed");
        }
    }
}

#[test]
fn a_check_that_ran_no_test_is_named_unless_a_test_ran_long_before_its_end() {
    let project = Project::new();
    let none = "yes filler | head -n 20000; echo '  0 passing (1ms)'";
    project
        .write("none.sh", none)
        .write("some.sh", format!("echo '  2 passing (1ms)'; {none}"));
    project
        .looping("work --verify 'sh some.sh' --verify 'sh none.sh'")
        .stops(CLAIM)
        .stops_with("passed. But `sh none.sh` ran no test.");
}

#[test]
fn linked_folders_are_protected_and_links_in_a_circle_are_not_followed() {
    let project = Project::new();
    project
        .write("tests/a", "")
        .write("shared/b", "")
        .write("more/c", "")
        .write("src/work", "");
    for (link, target) in [
        ("tests/unit", "../shared"),
        ("shared/more", "../more"),
        ("more/back", "../shared"),
        ("tests/up", ".."),
        ("tests/itself", "itself"),
    ] {
        symlink(target, project.path(link)).unwrap();
    }
    let session = project.session("a");
    session
        .types("ralph-loop", "work --protect /tests/")
        .tells("(3 files)");
    project.write("src/work", "new").write("more/c", "gutted");
    session
        .stops(CLAIM)
        .prompts("tests/unit/more/c is protected");
    project.write("more/c", "");
    session.stops(CLAIM).stops_with("unchanged");
}

#[test]
fn folders_that_all_link_to_each_other_can_be_protected() {
    let project = Project::new();
    for from in 0..12 {
        project.write(&format!("tests/{from}/a"), "");
        for to in 0..12 {
            symlink(
                format!("../{to}"),
                project.path(&format!("tests/{from}/to-{to}")),
            )
            .unwrap();
        }
    }
    let session = project.looping("work --protect tests/");
    session
        .stops(CLAIM)
        .stops_with("unchanged")
        .omits("new beside");
}
