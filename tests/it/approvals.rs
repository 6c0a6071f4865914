use serde_json::json;

use crate::driver::*;

const REQUEST: &str = "Pending_Approval/SEND.md";

/// A loop on one task, whose first turn has asked for approval.
fn asked(project: &Project) -> (Session<'_>, Started) {
    let session = project.looping("do a.md");
    project.write(
        REQUEST,
        "---\nsubject: Re: not: yaml\nsource_task: a.md\n---",
    );
    let waiter = session.rests(
        "Asked.",
        "waiting after iteration 1 of 10. SEND.md in Pending_Approval needs",
    );
    (session, waiter)
}

#[test]
fn the_invoice_takes_one_human_action_and_waiting_takes_no_iteration() {
    let project = Project::vault(&["a.md"]);
    let (session, mut waiter) = asked(&project);
    session.stops("A chat.").is_silent();
    waiter.stays();
    assert_eq!(project.standing(), "waiting 1");
    project.rename(REQUEST, "Approved/SEND.md");
    assert_has(
        &waiter.wakes("approved: it is now Approved/SEND.md"),
        "iteration 2 of 10",
    );
    project.rename("Approved/SEND.md", "Done/SEND.md");
    project.rename("Needs_Action/a.md", "Done/a.md");
    session
        .stops("Sent.")
        .stops_with("completed at iteration 2");
    let events: Vec<_> = project
        .events("Logs")
        .iter()
        .map(|it| format!("{} {}", it["event"], it["reason"]))
        .collect();
    assert_eq!(events[2], "\"woken\" \"SEND.md was approved.\"");
    assert_eq!(project.json("Ralph/approvals.json")["requests"], json!([]));
}

#[test]
fn each_outcome_wakes_the_loop_and_says_which_it_was() {
    type Act = fn(&Project);
    let cases: [(Act, &str); 6] = [
        (
            |it| drop(it.ok(&["reject"])),
            "rejected: it is now Rejected/SEND.md",
        ),
        (
            |it| it.rename(REQUEST, "Approved/2026/SEND.md"),
            "approved: it is now Approved/2026/SEND.md",
        ),
        (
            |it| it.rename(REQUEST, "Approved/SEND (1).md"),
            "approved: it is now Approved/SEND (1).md",
        ),
        (
            |it| _ = it.write("Approved/SEND.md", it.read(REQUEST)),
            "approved: it is now Approved/SEND.md",
        ),
        (
            |it| it.remove(REQUEST),
            "Pending_Approval/SEND.md is gone, with no decision",
        ),
        (
            |it| _ = it.write(REQUEST, "**Expires:** 2020-01-01 10:00"),
            "Pending_Approval/SEND.md expired",
        ),
    ];
    std::thread::scope(|scope| {
        for (act, told) in cases {
            scope.spawn(move || {
                let project = Project::vault(&["a.md"]);
                let (session, waiter) = asked(&project);
                act(&project);
                waiter.wakes(told);
                session
                    .stops("")
                    .tells("on to iteration 3 of 10. a.md is still in");
            });
        }
    });
}

#[test]
fn a_request_expires_by_the_local_clock_and_can_be_renewed() {
    let project = Project::vault(&["a.md"]);
    let session = project
        .session("a")
        .with_env("TZ", "JST-9")
        .looping("do a.md");
    let expiring = |seconds: i64| {
        let there = chrono::Utc::now()
            + chrono::TimeDelta::seconds(seconds + if cfg!(unix) { 9 * 3600 } else { 0 });
        project.write(
            REQUEST,
            format!("expires: {}", there.format("%Y-%m-%dT%H:%M:%S%.6f")),
        );
    };
    expiring(4);
    session
        .rests("", "waiting")
        .wakes("expired with no decision");
    expiring(3600);
    let waiter = session.rests("", "waiting after iteration 2");
    project.ok(&["approve"]);
    waiter.wakes("approved");
}

#[test]
fn an_old_approval_of_the_same_name_approves_nothing_and_is_kept() {
    let project = Project::vault(&["a.md"]);
    project.write("Approved/SEND.md", "last month");
    let (session, waiter) = asked(&project);
    session
        .types("ralph-approve", "")
        .stops_with("moved to Approved/SEND-2.md");
    waiter.wakes("it is now Approved/SEND-2.md");
    assert_eq!(project.read("Approved/SEND.md"), "last month");
    project.write(REQUEST, "Again, for a.md");
    session.rests("", "waiting after iteration 2");
}

#[test]
fn an_editor_that_replaces_the_request_wakes_nothing() {
    let project = Project::vault(&["a.md"]);
    let (_session, mut waiter) = asked(&project);
    project.remove(REQUEST);
    waiter.looks(1);
    project
        .write(REQUEST, "a.md, with a note")
        .write("Pending_Approval/.SEND.md.swp", "");
    project.rename("Ralph/state.json", "Ralph/.syncing");
    waiter.stays();
    project.rename("Ralph/.syncing", "Ralph/state.json");
    waiter.stays();
}

#[test]
fn a_request_that_is_decided_before_the_turn_ends_is_reported_once() {
    for (folder, told) in [
        ("Approved", "was approved: it is now"),
        ("Rejected", "was rejected"),
    ] {
        let project = Project::vault(&["a.md"]);
        let session = project
            .write(&format!("{folder}/old.md"), "For a.md")
            .looping("do a.md");
        std::thread::sleep(std::time::Duration::from_millis(30));
        project
            .write(&format!("{folder}/SEND.md"), "For a.md")
            .write(&format!("{folder}/other.md"), "");
        session
            .stops("")
            .prompts(told)
            .omits("old.md")
            .omits("other.md");
        session.stops("").tells("a.md is still in");
    }
}

#[test]
fn a_request_that_is_rewritten_in_a_chat_still_holds_the_loop() {
    let project = Project::vault(&[]);
    let session = project.looping("pay");
    project.write("Pending_Approval/PAY500.md", "");
    session.stops("").stops_with("waiting");
    project.rename("Pending_Approval/PAY500.md", "Pending_Approval/PAY400.md");
    let call = json!({"type": "tool_use", "input": {"command": "mv PAY500.md PAY400.md"}});
    session.transcribe(&json!({"type": "assistant", "message": {"content": [call]}}));
    session.stops("Changed.").prompts("PAY400.md still awaits");
    session
        .stops("")
        .stops_with("PAY400.md in Pending_Approval");
    assert_has(&project.ok(&["status"]), "Nothing is left to wake it.");
    session
        .stops(CLAIM)
        .stops_with("(its word alone). PAY400.md is still in Pending_Approval.");
}

#[test]
fn other_requests_do_not_hold_this_loop() {
    let project = Project::vault(&["a.md", "b.md"]);
    project.write("Pending_Approval/old.md", "From last week.");
    let (a, b, c) = (
        project.looping("do a.md"),
        project.session("b").looping("do b.md"),
        project.session("c").looping("work"),
    );
    project.write(REQUEST, "For b.md");
    a.stops("").goes_on();
    c.stops("").goes_on();
    b.stops("").stops_with("waiting");
}

#[test]
fn a_request_that_names_no_task_belongs_to_the_loop_that_wrote_it() {
    let project = Project::new();
    project.write("Pending_Approval/", "");
    let (a, b) = (project.looping("one"), project.session("b").looping("two"));
    project.write("Pending_Approval/mail/POST.pdf", b"\xff\xfe\xfd");
    let call = json!({"type": "tool_use", "name": "Write", "input": {"file_path": "Pending_Approval/mail/POST.pdf"}});
    b.transcribe(&json!({"type": "assistant", "message": {"content": [call]}}));
    a.stops("").goes_on();
    let waiter = b.rests("", "mail/POST.pdf");
    a.stops("").goes_on();
    project.ok(&["approve", "POST"]);
    waiter.wakes("Approved/POST.pdf");
}

#[test]
fn a_folder_loop_waits_only_when_every_task_left_has_a_request() {
    let project = Project::vault(&["a.md", "b.md"]);
    let session = project.looping("empty Needs_Action");
    project.write(REQUEST, "For a.md");
    session
        .stops("")
        .prompts("Pending_Approval/SEND.md still awaits a decision");
    project.rename("Needs_Action/b.md", "Pending_Approval/b.md");
    let waiter = session.rests("", "SEND.md and b.md in Pending_Approval need");
    project.write("Needs_Action/c.md", "New.");
    waiter.wakes("c.md");
}

#[test]
fn tomorrows_loop_does_not_ask_again() {
    for task in ["do a.md", "send the newsletter"] {
        let project = Project::vault(&["a.md"]);
        let session = project.looping(&format!("{task} --max-iterations 1"));
        project.write(REQUEST, "It names no task.");
        session.stops("").stops_with("limit reached");
        session
            .types("ralph-loop", task)
            .prompts("SEND.md still awaits a decision. Do not act on it or ask again.");
        session.stops("").stops_with("waiting");
        project.ok(&["cancel"]);
        project.ok(&["approve"]);
        session
            .types("ralph-loop", task)
            .prompts("approved: it is now Approved/SEND.md");
        session
            .types("ralph-loop", task)
            .prompts("whether it was already carried out");
    }
}

#[test]
fn a_task_that_a_person_settles_during_the_wait_ends_the_loop_with_no_turn() {
    for (folder, outcome) in [("Done", "completed"), ("Rejected", "cancelled")] {
        let project = Project::vault(&["a.md"]);
        let (_session, waiter) = asked(&project);
        project.rename("Needs_Action/a.md", &format!("{folder}/a.md"));
        waiter
            .leaves()
            .stops_with(&format!("{outcome} at iteration 1"));
        assert_has(
            &project.read("Ralph/summary.md"),
            &format!("a.md is in {folder}."),
        );
    }
}

#[test]
fn the_waiter_leaves_when_there_is_nothing_to_wait_for() {
    let project = Project::vault(&["a.md"]);
    project
        .session("z")
        .start("wait", &json!({}))
        .leaves()
        .is_silent();
    assert!(files_under(&project.home).is_empty());
    let (reply, waiter) = project.looping("do a.md").with_waiter("stop", &json!({}));
    reply.goes_on();
    waiter.leaves().is_silent();
    let (_session, waiter) = asked(&project);
    project.ok(&["cancel"]);
    waiter.leaves().stops_with("cancelled");
    project.remove(REQUEST);
    project.remove("Ralph/approvals.json");
    let (_session, waiter) = asked(&project);
    project.remove("Ralph/state.json");
    waiter.leaves();
    assert!(!project.exists("Ralph/state.json"));
}

#[test]
fn a_state_that_is_broken_during_the_wait_is_reported_and_left_alone() {
    let project = Project::vault(&["a.md"]);
    let (_session, waiter) = asked(&project);
    project.write("Ralph/state.json", "{");
    waiter.leaves().stops_with("state.json: EOF");
    assert_eq!(project.read("Ralph/state.json"), "{");
}

#[test]
fn the_waiter_exits_with_its_session_and_the_loop_can_be_resumed() {
    let (project, host) = (Project::vault(&["a.md"]), Host::new());
    let session = host.session(&project, "a").looping("do a.md");
    project.write(REQUEST, "a.md");
    let waiter = session.rests("", "waiting");
    drop(host);
    waiter.leaves();
    assert_has(
        &project.ok(&["status"]),
        "Its session died while it waited.",
    );
    assert_has(
        &project.ok(&["approve"]),
        "is paused, and hears of it when it goes on",
    );
    project
        .session("b")
        .types("ralph-resume", "")
        .prompts("iteration 2 of 10")
        .prompts("was approved");
}

#[test]
fn a_loop_that_died_after_an_approval_is_offered_and_not_claimed() {
    let (project, host) = (Project::vault(&["a.md"]), Host::new());
    project.ok(&["start", "do a.md"]);
    project.write(REQUEST, "a.md");
    let waiter = host.session(&project, "a").rests("", "waiting");
    project.ok(&["approve"]);
    waiter.wakes("approved");
    drop(host);
    let next = project.session("b");
    next.stops("").stops_with("may already have happened");
    next.types("ralph-resume", "")
        .prompts("iteration 2 of")
        .prompts("whether it was already carried out");
}

#[test]
fn a_chat_that_ends_ahead_of_the_wake_up_is_no_iteration() {
    let (project, host) = (Project::vault(&["a.md"]), Host::new());
    let session = host.attended(&project, "a").looping("do a.md");
    project.write(REQUEST, "a.md");
    let first = session.rests("", "waiting");
    let (reply, second) =
        session.with_waiter("stop", &json!({"last_assistant_message": "A chat."}));
    reply.is_silent();
    second.leaves().is_silent();
    project.ok(&["approve"]);
    session.queues(&first.wakes("approved"));
    session.stops("Another chat.").is_silent();
    session.transcribe(&json!({"type": "queue-operation", "operation": "dequeue"}));
    session.stops("Sent.").prompts("iteration 3");
    assert_eq!(project.logged("Logs"), [1, 2]);
}

#[test]
fn approve_never_guesses() {
    let project = Project::vault(&[]);
    assert_has(
        &project.ralph(&["approve"]).err,
        "there is no request to approve",
    );
    project
        .write("Pending_Approval/PAY 1.md", "")
        .write("Pending_Approval/PAY 10.md", "")
        .write("outside.md", "");
    for name in [
        &["approve"][..],
        &["approve", "PAY"],
        &["approve", ""],
        &["approve", "../outside.md"],
        &["reject", "*"],
    ] {
        let run = project.ralph(name);
        assert_eq!(run.code, 2, "{name:?}");
        assert_has(&run.err, "PAY 10.md");
    }
    project
        .session("a")
        .types("ralph-approve", "PAY 1")
        .stops_with("Approved/PAY 1.md");
    project
        .session("a")
        .types("ralph-reject", "@Pending_Approval/PAY 10.md")
        .stops_with("Rejected/PAY 10.md");
}

#[test]
fn a_request_for_one_of_two_tasks_of_a_name_holds_only_that_task() {
    for text in ["For email/a.md", "For a.md"] {
        let project = Project::vault(&["chat/a.md", "email/a.md"]);
        let (chat, email) = (
            project.looping("do chat/a.md"),
            project.session("b").looping("do email/a.md"),
        );
        project.write(REQUEST, text);
        let call = json!({"type": "tool_use", "input": {"file_path": REQUEST}});
        email.transcribe(&json!({"type": "assistant", "message": {"content": [call]}}));
        chat.stops("").goes_on().omits("SEND.md");
        email
            .stops("")
            .stops_with("SEND.md in Pending_Approval needs");
        chat.stops("").goes_on().omits("SEND.md");
    }
}

#[test]
fn each_loop_gets_the_requests_that_its_own_tool_calls_name() {
    let project = Project::vault(&[]);
    let (a, b) = (project.looping("one"), project.session("b").looping("two"));
    for (session, name) in [(&a, "PAY.md"), (&b, "REPAY.md"), (&b, "POST.md")] {
        project.write(&format!("Pending_Approval/{name}"), "");
        let call = json!({"type": "tool_use", "input": {"command": format!("touch \\\n{name}")}});
        session.transcribe(&json!({"type": "assistant", "message": {"content": [call]}}));
    }
    a.stops("").stops_with(". PAY.md in Pending_Approval needs");
    b.stops("")
        .stops_with("POST.md and REPAY.md in Pending_Approval need");
}

#[test]
fn a_conflict_copy_of_a_request_is_named_and_is_no_request() {
    const COPY: &str = "SEND.sync-conflict-20260301-093612-K7QX2ZA.md";
    let project = Project::vault(&["a.md"]);
    let session = project.looping("do a.md");
    project
        .write(REQUEST, "For a.md")
        .write(&format!("Pending_Approval/{COPY}"), "For a.md");
    project.write(&format!("Approved/{COPY}"), "For a.md");
    session
        .stops("")
        .stops_with(". SEND.md in Pending_Approval needs")
        .tells(COPY);
    assert_has(&project.ok(&["approve"]), COPY);
    assert_has(
        &project.ralph(&["approve"]).err,
        "a sync client's conflict copy",
    );
    session.stops("").prompts("it is now Approved/SEND.md");
    session.stops("").goes_on();
}

#[test]
fn an_old_approval_that_is_synced_or_added_to_approves_nothing() {
    let project = Project::vault(&["a.md"]);
    let old = project
        .write("Approved/SEND.md", "January")
        .path("Approved/SEND.md");
    let date = |path: &std::path::Path| {
        let file = std::fs::File::options().write(true).open(path).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    date(&old);
    let session = project.looping("do a.md");
    project.write(REQUEST, "For a.md");
    session.stops("").stops_with("waiting");
    project.write("Approved/SEND.md", "January, sent");
    session.stops("A chat.").is_silent();
    project
        .write("Approved/.sync", "January")
        .rename("Approved/.sync", "Approved/SEND.md");
    date(&old);
    session.stops("A chat.").is_silent();
    project.write("Approved/SEND.md", "For a.md");
    session.stops("").prompts("it is now Approved/SEND.md");
}

#[test]
fn a_request_stays_with_its_plan_whichever_release_linked_it() {
    for as_released_first in [false, true] {
        let project = Project::vault(&[]);
        let session = project
            .write("a.md", "- [ ] Pay")
            .write("b.md", "- [ ] Pay")
            .looping("--plan a.md");
        project.write(REQUEST, "500");
        session.stops("").stops_with("waiting");
        project.ok(&["cancel"]);
        if as_released_first {
            let mut links = project.json("Ralph/approvals.json");
            let link = links["requests"][0].as_object_mut().unwrap();
            link.remove("work_file").and(link.remove("item")).unwrap();
            project.write("Ralph/approvals.json", links.to_string());
        }
        project.ok(&["approve"]);
        session
            .types("ralph-loop", "--plan b.md")
            .goes_on()
            .omits("SEND.md");
        session
            .types("ralph-loop", "--plan a.md")
            .prompts("it is now Approved/SEND.md");
    }
}

#[test]
fn a_request_does_not_pass_to_the_next_prd_at_the_same_path() {
    let project = Project::vault(&[]);
    let prd =
        |title: &str| project.stories(&json!([{"id": "US-001", "title": title, "passes": false}]));
    let session = prd("Pay").looping("");
    project.write(REQUEST, "500");
    session.stops("").stops_with("waiting");
    project.ok(&["cancel"]);
    prd("Post");
    session.types("ralph-loop", "").goes_on().omits("SEND.md");
    prd("Pay");
    session
        .types("ralph-loop", "")
        .prompts("SEND.md still awaits");
}

/// The folder is large enough for the waiter to rely on stamps between its full looks.
#[test]
fn a_waiter_beside_many_old_approvals_still_sees_each_kind_of_change() {
    type Act = fn(&Project);
    let cases: [(Act, &str); 3] = [
        (
            |it| _ = it.write("Approved/2026/SEND.md", it.read(REQUEST)),
            "it is now Approved/2026/SEND.md",
        ),
        (|it| _ = it.write(REQUEST, "expires: 1 second"), "expired"),
        (
            |it| _ = it.write("Needs_Action/email/b.md", "New."),
            "email/b.md",
        ),
    ];
    for (act, told) in cases {
        let project = Project::vault(&["a.md", "email/.keep"]);
        for number in 0..3000 {
            project.write(&format!("Approved/2026/{number}.md"), "");
        }
        let session = project.looping("empty Needs_Action");
        project.write(REQUEST, "For a.md");
        let mut waiter = session.rests("", "waiting");
        waiter.stays();
        act(&project);
        waiter.wakes(told);
    }
}
