use std::io::Write;
use std::time::{Duration, SystemTime};

use super::*;

/// Finishes the task that its prompt names. One that says "ask" first needs an approval, and "never" is never done.
const WORKS: &str = r#"task=$(sed -n 's/^Read \(.*\) and handle it.$/\1/p' "$OUT/prompt-$n"); cp "Needs_Action/$task" "$OUT/read-$task"
if grep -q ask "Needs_Action/$task" && [ ! -e Approved/PAY.md ]; then echo "For $task" > Pending_Approval/PAY.md
elif ! grep -q never "Needs_Action/$task"; then mv "Needs_Action/$task" Done/; fi"#;

fn vault(tasks: &[(&str, &str)]) -> Project {
    let project = Project::vault(&[]);
    for (age, (name, text)) in (1..).zip(tasks.iter().rev()) {
        let file = std::fs::File::create(project.path(&format!("Needs_Action/{name}"))).unwrap();
        (&file).write_all(text.as_bytes()).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60 * age))
            .unwrap();
    }
    project.agent(WORKS);
    project
}

#[test]
fn a_task_that_waits_for_approval_holds_up_no_other() {
    let project = vault(&[("z pay.md", "ask"), ("b.md", "do")]);
    let watcher = project.begins(&["watch"]);
    eventually("the second task is done", || project.exists("Done/b.md"));
    assert_has(
        &project.runs(&["watch", "--once"], 2),
        "another ralph watch has this vault",
    );
    project
        .write("Needs_Action/.hidden", "do")
        .write("Needs_Action/c.md", "do");
    eventually("the new task is done", || project.exists("Done/c.md"));
    project.ok(&["approve"]);
    eventually("the first task is done", || project.exists("Done/z pay.md"));
    assert_has(&project.prompt(4), "iteration 2 of 10");
    watcher.signal("INT");
    watcher.exits(130);
    assert_eq!(project.calls(), 4);
}

#[test]
fn a_task_is_not_started_until_it_is_fully_written() {
    let project = vault(&[]);
    let watcher = project.begins(&["watch"]);
    watcher.shows("Ralph: watching");
    let mut file = std::fs::File::create(project.path("Needs_Action/a.md")).unwrap();
    // Only Linux shows a writer that keeps the file open through a long silence.
    for pause in [
        300,
        300,
        if cfg!(target_os = "linux") { 2600 } else { 300 },
        0,
    ] {
        file.write_all(b"part ").unwrap();
        std::thread::sleep(Duration::from_millis(pause));
    }
    drop(file);
    eventually("the task is done", || project.exists("Done/a.md"));
    assert_eq!(project.noted("read-a.md"), "part ".repeat(4));
}

#[test]
fn once_leaves_a_waiting_loop_for_the_next_run_and_starts_no_agent_meanwhile() {
    let project = vault(&[]);
    assert_has(
        &project.runs(&["watch", "--once"], 0),
        "there is nothing to do",
    );
    project
        .write("Needs_Action/a.md", "ask")
        .runs(&["watch", "--once"], 3);
    assert_has(
        &project.runs(&["watch", "--once"], 3),
        "PAY.md in Pending_Approval needs a person's decision",
    );
    project.session("a").stops("hello").is_silent();
    assert_eq!(
        (project.calls(), project.standing()),
        (1, "waiting 1".into())
    );
    assert_has(&project.ok(&["status"]), "1 of 10, under ralph watch\n");
    assert_has(&project.ok(&["approve"]), "ralph watch takes it up.");
    project.runs(&["watch", "--once"], 0);
    assert_eq!(
        (project.calls(), project.standing()),
        (2, "completed 2".into())
    );
}

#[test]
fn a_task_that_failed_is_left_alone_until_it_is_edited() {
    let project = vault(&[("a.md", "never"), ("b.md", "do")]);
    let once = ["watch", "--once", "--max-iterations", "2"];
    project.runs(&once, 1);
    assert_has(&project.runs(&once, 0), "a.md is left alone");
    assert_eq!((project.calls(), project.exists("Done/b.md")), (3, true));
    project.write("Needs_Action/a.md", "do").runs(&once, 0);
    assert!(project.exists("Done/a.md"));
}

#[test]
fn a_bad_key_ends_the_watch_and_counts_against_no_task() {
    let project = vault(&[("a.md", "do"), ("b.md", "do")]);
    assert_has(
        &project
            .agent("echo 'Invalid API key' >&2; exit 1")
            .runs(&["watch"], 4),
        "no other task is tried",
    );
    project.agent(WORKS).runs(&["watch", "--once"], 0);
    assert_eq!(
        (project.calls(), files_under(&project.path("Done")).len()),
        (3, 2)
    );
}

#[test]
fn the_next_watcher_takes_up_an_interrupted_task_unless_it_may_have_acted_on_an_approval() {
    for (text, hangs, code) in [("do", 1, 0), ("ask", 2, 3)] {
        let project = vault(&[("a.md", text)]);
        let mut watcher = project
            .agent(&format!("[ $n != {hangs} ] || gate never; {WORKS}"))
            .begins(&["watch"]);
        if hangs == 2 {
            project.reaches("waiting 1");
            project.ok(&["approve"]);
        }
        project.is_called(hangs);
        watcher.signal("KILL");
        watcher.ends();
        let shown = project.runs(&["watch", "--once"], code);
        if code == 3 {
            assert_has(&shown, "the approved action may already have happened");
            project.ok(&["resume"]);
            project.runs(&["watch", "--once"], 0);
        }
        assert_eq!(project.standing(), format!("completed {hangs}"));
        project.open("never");
    }
}

#[test]
fn stop_ends_the_watcher_after_the_iteration() {
    let project = vault(&[("a.md", "never"), ("b.md", "do")]);
    project
        .agent("mkdir .ralph; touch .ralph/STOP")
        .runs(&["watch"], 130);
    assert_eq!(
        (project.calls(), project.standing()),
        (1, "running 2".into())
    );
}

#[test]
fn with_no_vault_or_a_check_that_cannot_run_it_says_so() {
    assert_has(
        &Project::new().agent("true").runs(&["watch"], 2),
        "ralph init --vault",
    );
    assert_has(
        &vault(&[("a.md", "do")]).runs(&["watch", "--verify", "no-such-program"], 2),
        "cannot run",
    );
}

#[test]
fn a_folder_that_is_gone_for_a_while_does_not_end_the_watcher() {
    let project = vault(&[]);
    let watcher = project.begins(&["watch"]);
    watcher.shows("watching");
    project.rename("Needs_Action", "Away");
    watcher.shows("No such file");
    project
        .write("Away/a.md", "do")
        .rename("Away", "Needs_Action");
    eventually("the task is done", || project.exists("Done/a.md"));
}

#[test]
fn a_loop_whose_log_cannot_be_written_is_paused_with_the_cause_and_not_tried_again() {
    let project = vault(&[("a.md", "never")]);
    project
        .agent("mkdir Ralph/runs/$RALPH_LOOP_ID/iteration-002.log")
        .runs(&["watch", "--once"], 3);
    assert_has(
        project.state()["reason"].as_str().unwrap(),
        "The runner could not go on: failed to open",
    );
    assert_eq!(
        (project.calls(), project.standing()),
        (1, "paused 2".into())
    );
}

/// Moves its task to the path that the prompt gives, or else to Done.
const FILES: &str = r#"task=$(sed -n 's/^Read \(.*\) and handle it.$/\1/p' "$OUT/prompt-$n")
free=$(sed -n 's/.*so move it to \([^ ]*\) .*/\1/p' "$OUT/prompt-$n"); mv "Needs_Action/$task" "${free:-Done/}""#;

#[test]
fn tasks_of_one_name_each_get_a_loop_and_none_is_overwritten() {
    let project = Project::vault(&[]);
    for name in [
        "a.md",
        "chat/a.md",
        "email/a.md",
        "archive/a.md",
        "a (Ada's conflicted copy 2026-03-01).md",
    ] {
        project.write(&format!("Needs_Action/{name}"), name);
    }
    let shown = project.agent(FILES).runs(&["watch", "--once"], 0);
    assert_has(
        &shown,
        "Left out (a sync client's conflict copy): a (Ada's conflicted",
    );
    let mut done = ["a.md", "a-2.md", "a-3.md"].map(|name| project.read(&format!("Done/{name}")));
    done.sort();
    assert_eq!(
        (project.calls(), done),
        (3, ["a.md", "chat/a.md", "email/a.md"].map(String::from))
    );
}

#[test]
fn notes_that_the_first_releases_watcher_passed_over_are_only_named() {
    let project = Project::vault(&["email/old.md"]);
    project.write("Ralph/runs/watch.lock", "").agent(FILES);
    assert_has(
        &project.runs(&["watch", "--once"], 0),
        "to have it done): email/old.md.",
    );
    project.write("Needs_Action/email/new.md", "do");
    assert_has(&project.runs(&["watch", "--once"], 0), "email/old.md");
    assert_eq!((project.calls(), project.exists("Done/new.md")), (1, true));
    project
        .write("Needs_Action/email/old.md", "do")
        .runs(&["watch", "--once"], 0);
    assert!(project.exists("Done/old.md"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_placeholder_and_a_name_that_is_not_utf8_are_named() {
    use std::os::unix::ffi::OsStrExt;
    let project = vault(&[(".tax.md.icloud", "")]);
    let name = std::ffi::OsStr::from_bytes(b"men\xfc.md");
    std::fs::write(project.path("Needs_Action").join(name), "do").unwrap();
    let shown = project.runs(&["watch", "--once"], 0);
    assert_has(&shown, "iCloud): tax.md.");
    assert_has(&shown, "rename the file to have it done): men\u{fffd}.md.");
}
