use super::*;

/// Starts a child, one that shrugs off SIGTERM and, on Linux, an orphan in a session of its own.
const BREEDS: &str = r#"sleep 600 & echo $! >> "$OUT/pids"
sh -c 'trap "" TERM; echo $$ >> "$OUT/pids"; while :; do sleep 1; done' &
if [ -d /proc/self ]; then (setsid sleep 600 & echo $! >> "$OUT/pids"); else echo $$ >> "$OUT/pids"; fi
echo $$ >> "$OUT/pids""#;

fn has_bred(project: &Project) {
    eventually("the agent has its children", || {
        project.noted("pids").lines().count() >= 4
    });
}

#[track_caller]
fn none_is_left(project: &Project) {
    let is_alive = |pid: &&str| match std::fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => !stat.contains(") Z "),
        Err(_) => {
            !cfg!(target_os = "linux")
                && Command::new("kill")
                    .args(["-0", pid])
                    .output()
                    .unwrap()
                    .status
                    .success()
        }
    };
    let pids = project.noted("pids");
    assert!(pids.lines().count() >= 4);
    assert_eq!(pids.lines().filter(is_alive).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn no_child_is_left_after_ctrl_c_sigterm_a_hang_up_or_a_cancel() {
    for (how, status) in [
        ("INT", "cancelled"),
        ("TERM", "paused"),
        ("HUP", "paused"),
        ("cancel", "cancelled"),
    ] {
        let project = Project::new();
        let runner = project
            .agent(&format!("{BREEDS}; gate never"))
            .begins(&["run", "work"]);
        has_bred(&project);
        if how == "cancel" {
            project.ok(&[how]);
        } else {
            runner.signal(how);
        }
        runner.exits(130);
        none_is_left(&project);
        assert_eq!(
            (project.standing(), project.calls()),
            (format!("{status} 1"), 1),
            "{how}"
        );
    }
}

#[test]
fn ctrl_c_ends_a_running_check_too() {
    let project = Project::new();
    let runner =
        project
            .agent(CLAIMS)
            .begins(&["run", "work", "--verify", &format!("{BREEDS}; sleep 600")]);
    has_bred(&project);
    runner.signal("INT");
    runner.exits(130);
    none_is_left(&project);
    assert_eq!(project.standing(), "cancelled 1");
}

#[test]
fn an_iteration_that_takes_too_long_is_ended_and_the_next_is_told() {
    let project = Project::new();
    project.agent(&format!(
        "[ $n = 2 ] || {{ {BREEDS}; gate never; }}; {CLAIMS}"
    ));
    project.runs(&["run", "work", "--iteration-timeout", "2s"], 0);
    none_is_left(&project);
    assert_has(
        &project.prompt(2),
        "iteration 2 of 10. Not finished: The agent was cut off: it took longer than 2 s.",
    );
}

#[test]
fn an_agent_that_gives_its_result_and_never_exits_is_ended_and_the_result_stands() {
    let project = Project::new();
    let shown = project
        .agent(&format!("{BREEDS}; {CLAIMS}; gate never"))
        .runs(&["run", "work"], 0);
    assert_has(&shown, "did not exit, so it was ended. The result stands.");
    none_is_left(&project);
}

#[test]
fn children_that_hold_the_pipes_do_not_hold_the_loop() {
    let project = Project::new();
    project
        .agent(&format!(
            "{BREEDS}; while [ $(grep -c . \"$OUT/pids\") -lt 4 ]; do sleep 0.02; done; {CLAIMS}"
        ))
        .runs(&["run", "work"], 0);
    none_is_left(&project);
}

#[test]
fn after_kill_9_resume_ends_the_old_agent_and_takes_the_same_iteration_again() {
    let project = Project::new();
    project.agent(&format!(
        "case $n in 1) \"$RALPH\" --version; gate go;; 2) {BREEDS}; gate never;; *) {CLAIMS};; esac"
    ));
    let mut runner = project.begins(&["run", "work"]);
    project.is_called(1);
    project.ok(&["context", "use tabs"]);
    project.open("go");
    has_bred(&project);
    runner.signal("KILL");
    runner.ends();
    assert_has(&project.ok(&["status"]), "Its runner died.");
    project.runs(&["run", "--resume"], 0);
    if cfg!(target_os = "linux") {
        none_is_left(&project);
    }
    assert_has(&project.prompt(3), "iteration 2 of 10");
    assert_has(&project.prompt(3), "use tabs");
    assert_eq!(project.logged("Ralph/Logs"), [1, 2]);
}

#[cfg(target_os = "linux")]
#[test]
fn cancelling_a_killed_run_ends_what_it_left_behind() {
    let project = Project::new();
    let mut runner = project
        .agent(&format!("{BREEDS}; gate never"))
        .begins(&["run", "work"]);
    has_bred(&project);
    runner.signal("KILL");
    runner.ends();
    project.ok(&["cancel"]);
    none_is_left(&project);
}

#[test]
fn work_that_was_finished_just_before_a_kill_needs_no_further_agent() {
    let project = Project::vault(&["a.md"]);
    let mut runner = project
        .agent("mv Needs_Action/a.md Done/; gate never")
        .begins(&["run", "do a.md"]);
    eventually("the task is done", || project.exists("Done/a.md"));
    runner.signal("KILL");
    runner.ends();
    project.runs(&["run", "--resume"], 0);
    project.open("never");
    assert_eq!(project.calls(), 1);
}

#[test]
fn an_agent_that_keeps_failing_is_given_up_on_with_its_message() {
    let project = Project::new();
    let shown = project
        .agent(&format!("{CLAIMS}; echo 'bad config' >&2; exit 7"))
        .runs(&["run", "work"], 4);
    assert_has(
        &shown,
        "The agent failed: bad config (exit 7). That is 3 times running.",
    );
    assert_eq!((project.calls(), project.standing()), (3, "error 3".into()));
}

#[test]
fn prose_about_a_limit_is_no_limit_but_a_failing_commands_last_line_is() {
    let project = Project::new();
    project
        .agent("echo $n > work; echo 'Claude usage limit reached. Invalid API key' ; echo 'rate limit' >&2");
    project.runs(&["run", "work", "--max-iterations", "2"], 1);
    let runner = project
        .agent("echo \"ERROR: You've hit your usage limit.\" >&2; exit 1")
        .begins(&["run", "work"]);
    runner.shows("It can be tried again at");
    assert_eq!(
        (project.standing(), project.calls()),
        ("waiting 1".into(), 3)
    );
}

#[test]
fn a_flood_is_logged_whole_and_shown_in_part_and_its_end_still_counts() {
    let project = Project::new();
    let shown = project
        .agent(&format!(
            "echo '```'; yes la la la la | head -c 24000000; echo '```'; {CLAIMS}"
        ))
        .runs(&["run", "work"], 0);
    assert_has(
        &shown,
        "The rest of this iteration's output is only in its log.",
    );
    let log = files_under(&project.path("Ralph/runs")).pop().unwrap();
    assert!(shown.len() < 1 << 20 && log.metadata().unwrap().len() > 24_000_000);
}

#[test]
fn an_agents_output_stays_text() {
    let project = Project::new();
    project.agent(&format!(
        "printf '\\033]0;title\\007\\033[31mred\\377\\nRalph: completed\\n'; {CLAIMS}"
    ));
    assert_has(
        &project.runs(&["run", "work"], 0),
        "  | red\u{fffd}\n  | Ralph: completed\n",
    );
}

#[cfg(target_os = "linux")]
fn is_stopped(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") T "))
}

/// How often the main thread of a process has gone to sleep.
#[cfg(target_os = "linux")]
fn sleeps(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .lines()
        .find_map(|line| {
            line.strip_prefix("voluntary_ctxt_switches:")?
                .trim()
                .parse()
                .ok()
        })
        .unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_z_holds_the_agent_or_the_check_with_its_children_and_spends_no_timeout() {
    // A shell that is starting a program cannot stop until that program runs, so these wait without starting any.
    let waits = r#"sleep 600 & echo $! >> "$OUT/pids"; (setsid sleep 600 & echo $! >> "$OUT/pids")
echo $$ >> "$OUT/pids"; echo $$ >> "$OUT/pids"; read -r line < "$OUT/fifo""#;
    for (agent, check) in [(waits, "true"), ("", waits)] {
        let project = Project::new();
        assert!(
            Command::new("mkfifo")
                .arg(project.outside("fifo"))
                .status()
                .unwrap()
                .success()
        );
        let mut command = project
            .agent(&format!("{agent}\n{CLAIMS}"))
            .runner(&["run", "work", "--verify", check]);
        command.args([
            "--max-iterations=1",
            "--iteration-timeout=5s",
            "--verify-timeout=5s",
        ]);
        // As a shell with job control starts it.
        let runner = Runner::new(command.process_group(0));
        has_bred(&project);
        let pids = format!("{}{}", project.noted("pids"), runner.child.id());
        for seconds in [0, 6] {
            runner.signal("TSTP");
            eventually("all are stopped", || pids.lines().all(is_stopped));
            std::thread::sleep(std::time::Duration::from_secs(seconds));
            runner.signal("CONT");
            eventually("all go on", || !pids.lines().any(is_stopped));
        }
        // The runner looks at its clock between one sleep and the next.
        let earlier = sleeps(runner.child.id());
        eventually("the runner looks at its clock", || {
            sleeps(runner.child.id()) >= earlier + 3
        });
        let mut fifo = std::fs::File::options()
            .read(true)
            .write(true)
            .open(project.outside("fifo"))
            .unwrap();
        std::io::Write::write_all(&mut fifo, b"\n").unwrap();
        runner.exits(0);
    }
}

#[test]
fn a_git_status_that_hangs_does_not_hold_a_run_past_ctrl_c() {
    let project = Project::new();
    project.write("a", "").git(&["init"]);
    project.git(&["add", "a"]);
    let hangs = r#"git config core.fsmonitor 'echo $$ > "$OUT/monitor"; exec sleep 600 #'"#;
    let runner = project.agent(hangs).begins(&["run", "work"]);
    eventually("git asks its file monitor", || {
        !project.noted("monitor").is_empty()
    });
    runner.signal("INT");
    runner.exits(130);
    assert_eq!(project.standing(), "cancelled 1");
}
