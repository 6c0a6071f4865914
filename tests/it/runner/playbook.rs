use super::*;

pub const PLANS: &str = "[ -e IMPLEMENTATION_PLAN.md ] || printf -- '- [ ] one\\n- [ ] two\\n' > IMPLEMENTATION_PLAN.md";
pub const TICKS: &str = r"perl -0pi -e 's/\[ \]/[x]/' IMPLEMENTATION_PLAN.md";

#[test]
fn a_plan_is_ready_when_a_turn_leaves_it_alone_and_a_build_ticks_it_off() {
    let project = Project::new();
    assert_has(
        &project.agent("true").runs(&["build"], 2),
        "there is no IMPLEMENTATION_PLAN.md to build from",
    );
    let shown = project
        .agent(&format!("[ $n = 1 ] || {PLANS}"))
        .runs(&["plan", "--goal", "A shop\nwith a cart"], 0);
    assert_has(
        &project.prompt(1),
        "The goal:\nA shop\nwith a cart\n\nYou are planning.",
    );
    assert_has(
        &project.prompt(2),
        "There is no IMPLEMENTATION_PLAN.md yet.",
    );
    assert_has(
        &shown,
        "completed at iteration 3 of 10. A whole turn left IMPLEMENTATION_PLAN.md unchanged.",
    );
    assert_has(
        &project
            .agent(&format!("{TICKS}; {CLAIMS}"))
            .runs(&["build"], 0),
        "completed at iteration 2 of 20. Every box",
    );
    assert_has(&project.prompt(5), "A promise does not end this loop");
}

#[test]
fn a_claim_ends_the_planning_but_the_summary_points_to_no_plan_that_is_not_there() {
    assert_has(
        &Project::new().agent(CLAIMS).runs(&["plan"], 0),
        "The agent wrote no IMPLEMENTATION_PLAN.md.",
    );
}

#[test]
fn a_turn_that_failed_does_not_vouch_for_the_plan() {
    let project = Project::new();
    project
        .write("IMPLEMENTATION_PLAN.md", "- [ ] one\n")
        .agent("[ $n = 2 ]")
        .runs(&["plan"], 0);
    assert_eq!(project.calls(), 2);
}

#[test]
fn a_plan_with_no_boxes_is_built_until_a_claim() {
    let project = Project::new();
    project.write("IMPLEMENTATION_PLAN.md", "- one\n- two\n");
    project.agent(&format!(
        "[ $n = 1 ] && echo '- two' > IMPLEMENTATION_PLAN.md || {CLAIMS}"
    ));
    assert_has(
        &project.runs(&["build", "5"], 0),
        "completed at iteration 2 of 5. The agent promised",
    );
}

#[test]
fn the_projects_own_prompts_come_first_and_init_writes_the_built_in_ones() {
    let project = Project::new();
    project
        .write("PROMPT_build.md", "\u{feff}Our way\r\nto build\r\n")
        .agent("true");
    assert_has(
        &project.ok(&["init", "--playbook"]),
        ".ralph/PROMPT_plan.md",
    );
    assert!(
        project
            .read(".ralph/PROMPT_plan.md")
            .starts_with("You are planning.")
            && !project.exists(".ralph/PROMPT_build.md")
    );
    project
        .write(".ralph/PROMPT_plan.md", "Our way to plan")
        .runs(&["plan", "1"], 1);
    project.runs(&["build", "1"], 1);
    assert_has(&project.prompt(1), "Task:\nOur way to plan\n");
    assert_has(&project.prompt(2), "Task:\nOur way\nto build\n");
}

#[test]
fn stop_ends_a_run_after_its_iteration_and_an_old_one_does_not_end_the_next() {
    let project = Project::new();
    project
        .write(".ralph/STOP", "")
        .write("IMPLEMENTATION_PLAN.md", "- [ ] a\n".repeat(5));
    let runner = project
        .agent(&format!("[ $n != 2 ] || gate go; {TICKS}"))
        .begins(&["build"]);
    project.is_called(2);
    project.write(".ralph/STOP", "now").open("go");
    assert_has(
        &runner.exits(130),
        "cancelled at iteration 2 of 20. A STOP file ended it. 2 of 5 boxes",
    );
    assert!(!project.exists(".ralph/STOP"));
    project.runs(&["build"], 0);
    assert_eq!(project.calls(), 5);
}

#[test]
fn stop_ends_a_run_that_is_paused_at_once() {
    let project = Project::new();
    let runner = project.agent("gate go").begins(&["run", "work"]);
    project.is_called(1);
    project.ok(&["pause"]);
    project.open("go");
    runner.shows("paused at");
    project.write(".ralph/STOP", "");
    assert_has(&runner.exits(130), "A STOP file ended it.");
}
