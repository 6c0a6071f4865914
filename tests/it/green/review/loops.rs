//! The review of a loop that has no stories or boxes.

use super::*;
use crate::runner::CLAIMS;

#[test]
fn a_promise_is_reviewed_after_its_checks_with_the_task_as_the_criterion() {
    let project = plain_repository();
    project
        .write("mine", "a person's\n")
        .reviewer(&[REFUSES, ACCEPTS]);
    let session = project.looping(&format!(
        "add numbers {REVIEW} --commit --verify 'test -e a'"
    ));
    session.stops("Working.").goes_on();
    session.stops(CLAIM).tells("The check `test -e a` failed");
    assert_eq!(project.reviews(), 0);
    project.write("a", "stub\n");
    session
        .stops(CLAIM)
        .prompts("Claim refused. The reviewer refused the work: a:1: nothing is added");
    let prompt = project.review_prompt(1);
    assert_has(&prompt, "# The task\n\n```\nadd numbers\n```");
    assert_has(&prompt, "There is 1 criterion to answer.");
    assert!(!prompt.contains("a person's"), "{prompt}");
    project.write("a", "sum\n");
    session
        .stops(CLAIM)
        .stops_with("Ralph ran `test -e a`: passed. The reviewer accepted the work in round 2.");
    assert_eq!(project.standing(), "completed 4");
    assert_has(
        &project.git(&["log", "-1", "--format=%b"]),
        "Review: accepted in round 2.",
    );
    assert_eq!(project.report()["review"]["verdict"], "accepted");
}

#[test]
fn the_loop_pauses_after_its_rounds_and_is_never_accepted_for_that() {
    let project = plain_repository();
    let session = project
        .reviewer(&[REFUSES])
        .looping(&format!("work {REVIEW} --review-rounds 2"));
    project.write("a", "1");
    session.stops(CLAIM).goes_on();
    project.write("a", "2");
    session
        .stops(CLAIM)
        .stops_with("The loop pauses after 2 refusals.");
    assert_eq!(project.standing(), "paused 2");
    assert_has(
        &project.ok(&["report"]),
        "Needs you\n  Claim refused. The reviewer refused the work: a:1: nothing is added",
    );
    session
        .types("ralph-resume", "")
        .prompts("- a:1: nothing is added");
    project.write("a", "3");
    session.stops(CLAIM).tells("Claim refused").goes_on();
}

#[test]
fn a_question_pauses_the_loop() {
    let project = plain_repository();
    let session = project
        .reviewer(&[ASKS, ACCEPTS])
        .looping(&format!("work {REVIEW}"));
    session
        .stops(CLAIM)
        .stops_with("The reviewer asks: Net or gross?");
    project.ok(&["context", "Gross."]);
    session.types("ralph-resume", "").goes_on();
    session.stops(CLAIM).stops_with("completed");
    assert_has(&project.review_prompt(2), "Gross.");
}

#[test]
fn outside_git_the_reviewer_is_told_which_files_have_changed() {
    let project = Project::new();
    let session = project
        .reviewer(&[REFUSES, ACCEPTS])
        .looping(&format!("work {REVIEW}"));
    project.write("a", "stub\n");
    session.stops(CLAIM).tells("Claim refused");
    assert_has(
        &project.review_prompt(1),
        "no diff shows them:\n```\n- a\n```",
    );
    project.write("a", "stub\n");
    session
        .stops(CLAIM)
        .tells("Nothing has changed since the last review.");
    project.write("a", "sum\n");
    session
        .stops(CLAIM)
        .stops_with("Ralph could not look for shortcuts: the project is not in a git repository.");
    assert_eq!(project.reviews(), 2);
}

#[test]
fn a_task_is_reviewed_with_its_text() {
    let project = Project::vault(&[]);
    project
        .write("Needs_Action/pay.md", "Pay the invoice.\n")
        .commit_all();
    project.reviewer(&[REFUSES, ACCEPTS]);
    let session = project.looping(&format!("--task-file Needs_Action/pay.md {REVIEW}"));
    project.rename("Needs_Action/pay.md", "Done/pay.md");
    session.stops("").tells("Claim refused").goes_on();
    assert_has(
        &project.review_prompt(1),
        "# The task file Done/pay.md\n\n```\nPay the invoice.\n```",
    );
    project.write("receipt", "paid\n");
    session.stops("").stops_with("completed");
}

#[test]
fn a_refused_task_whose_agent_then_asks_for_approval_waits_for_that() {
    let project = Project::vault(&["pay.md"]);
    let session = project
        .reviewer(&[REFUSES])
        .looping(&format!("--task-file Needs_Action/pay.md {REVIEW}"));
    project.rename("Needs_Action/pay.md", "Done/pay.md");
    session.stops("").tells("Claim refused");
    project.write(
        "Pending_Approval/payment.md",
        "May I pay? It is for pay.md.\n",
    );
    session.stops("").stops_with("needs a person's decision");
}

#[test]
fn a_large_change_goes_by_file() {
    let project = plain_repository();
    let reads_attachment = format!("cat ~/reviews/*/*.diff > ../attached; {ACCEPTS}");
    let session = project
        .reviewer(&[&reads_attachment])
        .looping(&format!("work {REVIEW}"));
    project
        .write("generated", "a long line\n".repeat(20_000))
        .write("small", "the work\n");
    session.stops(CLAIM).stops_with("completed");
    let prompt = project.review_prompt(1);
    assert!(prompt.len() < 10_000, "{}", prompt.len());
    assert_has(&prompt, "+the work");
    assert_has(&prompt, "- generated: 1.diff");
    let attached = std::fs::read_to_string(project.outside("attached")).unwrap();
    assert_eq!(attached.matches("+a long line").count(), 20_000);
    assert!(files_under(&project.home.join("reviews")).is_empty());
}

#[test]
fn a_run_is_reviewed_in_its_worktree_and_a_watcher_reviews_each_task() {
    let project = Project::vault(&["a.md", "b.md"]);
    project
        .commit_all()
        .reviewer(&[&format!("pwd > $OUT/folder; {REFUSES}"), ACCEPTS]);
    let judge = format!("sh {}", project.outside("judge").display());
    project.agent(&format!("echo $n > a; {CLAIMS}"));
    let flags = [
        "--completion-strategy",
        "promise",
        "--worktree",
        "--review-command",
        &judge,
    ];
    let shown = project.runs(&[&["run", "work"], &flags[..]].concat(), 0);
    assert_has(&shown, "The reviewer accepted the work in round 2.");
    assert_has(&project.prompt(2), "a:1: nothing is added");
    let folder = std::fs::read_to_string(project.outside("folder")).unwrap();
    assert_eq!(
        project.state()["ralph"]["run"]["worktree"]["path"],
        folder.trim()
    );

    project.agent("for task in a b; do mv Needs_Action/$task.md Done 2>/dev/null && break; done");
    project.runs(&["watch", "--once", "--review-command", &judge], 0);
    assert_eq!(project.reviews(), 4);
}

#[test]
fn a_plan_is_the_work_that_ralph_plan_has_reviewed() {
    let project = plain_repository();
    project
        .reviewer(&[ACCEPTS])
        .agent("echo '- [ ] step one' > IMPLEMENTATION_PLAN.md");
    project.runs(
        &[
            "plan",
            "--goal",
            "a shop",
            "--review-command",
            "sh ../judge",
        ],
        0,
    );
    assert_has(&project.review_prompt(1), "+- [ ] step one");
}

#[test]
fn the_report_has_the_findings_that_the_outcome_has_no_room_for() {
    let project = plain_repository();
    let finding = |n: u32| json!({"blocking": true, "text": format!("fault {n}")});
    let answer = json!({"criteria": [], "findings": ([1, 2, 3, 4].map(finding))});
    project.reviewer(&[&format!("echo '{answer}'")]);
    let session = project.looping(&format!("work {REVIEW} --review-rounds 1"));
    session.stops(CLAIM).stops_with("fault 3; and 1 more.");
    assert_has(&project.ok(&["report"]), "The reviewer found: fault 4.");
}
