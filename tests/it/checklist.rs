use crate::driver::*;

#[test]
fn the_loop_ends_when_the_plan_has_boxes_and_none_is_open() {
    let project = Project::new();
    let session = project
        .write("plan.md", "# Plan\r\n- [x] a\r\n- [ ] b\r\n  - [ ] c\r\n")
        .session("a");
    session
        .types("ralph-loop", "--plan plan.md")
        .tells("1 of 3 ticked")
        .prompts("at line 3: b");
    project.write("plan.md", "All done.");
    session.stops(CLAIM).prompts("plan.md has no boxes left.");
    project.write("plan.md", "- [x] b\n- [ ] c");
    session
        .stops(CLAIM)
        .prompts("1 of 2 boxes in plan.md are ticked.")
        .prompts("at line 2: c");
    project.write(
        "plan.md",
        "- [X] c, with a note\n```\n- [x] an example\n```",
    );
    session
        .stops("")
        .stops_with("Every box in plan.md is ticked.")
        .omits("never ticked");
}

#[test]
fn a_plan_with_nothing_open_starts_nothing() {
    let project = Project::new();
    for (plan, cause) in [
        ("- a", "has no checkboxes"),
        ("- [x] a", "every box in IMPLEMENTATION_PLAN.md is ticked"),
    ] {
        project.write("IMPLEMENTATION_PLAN.md", plan);
        project
            .session("a")
            .types("ralph-loop", "--completion-strategy checklist")
            .stops_with(cause);
    }
    assert!(!project.exists("Ralph"));
}

#[test]
fn a_box_that_was_passed_over_or_removed_is_named_in_place_of_every_box_is_ticked() {
    for (before, after, named) in [
        (
            "- [ ] Dig\n- [-] Plant\n",
            "- [x] Dig\n- [-] Plant\n",
            "Marked as skipped: Plant (line 2).",
        ),
        (
            "- [ ] Dig\n- [ ] Plant\n",
            "- [x] Dig\n- [-] Plant\n",
            "Marked as skipped: Plant (line 2).",
        ),
        (
            "- [ ] Dig\n- [ ] Plant\n",
            "- [x] Dig\n```\n- [ ] Plant\n```\n",
            "in a code block or comment: Plant",
        ),
        (
            "- [ ] Add login\n- [ ] Add login limits\n",
            "- [x] Add login limits\n",
            "never ticked: Add login.",
        ),
    ] {
        let project = Project::new();
        let session = project.write("plan.md", before).looping("--plan plan.md");
        project.write("plan.md", after);
        session
            .stops("")
            .stops_with("completed")
            .tells(named)
            .omits("Every box");
    }
}

#[test]
fn a_box_that_came_and_went_during_the_loop_is_named() {
    let project = Project::new();
    let session = project
        .write("plan.md", "- [ ] Dig\n")
        .looping("--plan plan.md");
    project.write("plan.md", "- [ ] Dig\n- [ ] Water\n");
    session.stops("").goes_on();
    project.write("plan.md", "- [x] Dig\n");
    session.stops("").stops_with("never ticked: Water.");
}

#[test]
fn a_dash_is_open_in_kiros_plans_and_is_named_at_the_start_of_others() {
    let (project, plan) = (Project::new(), "- [x] Dig\n- [-] Plant\n");
    project
        .write(".kiro/specs/a/tasks.md", plan)
        .write("plan.md", plan);
    project
        .session("b")
        .types("ralph-loop", "--plan plan.md")
        .stops_with("Marked as skipped: Plant");
    project
        .looping("--plan .kiro/specs/a/tasks.md")
        .stops("")
        .prompts("1 of 2 boxes");
}
