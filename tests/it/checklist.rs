use crate::driver::*;

#[test]
fn the_loop_ends_when_the_plan_has_boxes_and_none_is_open() {
    let project = Project::new();
    let session = project.write("plan.md", "# Plan\r\n- [x] a\r\n- [ ] b\r\n  - [ ] c\r\n").session("a");
    session.types("ralph-loop", "--plan plan.md").tells("1 of 3 ticked").prompts("at line 3: b");
    project.write("plan.md", "All done.");
    session.stops(CLAIM).prompts("plan.md has no boxes left.");
    project.write("plan.md", "- [x] b\n- [ ] c");
    session.stops(CLAIM).prompts("1 of 2 boxes in plan.md are ticked.").prompts("at line 2: c");
    project.write("plan.md", "- [X] c, with a note\n```\n- [ ] an example\n```");
    session.stops("").stops_with("Every box in plan.md is ticked. Removed or reworded, and never ticked: b.");
}

#[test]
fn a_plan_with_nothing_open_starts_nothing() {
    let project = Project::new();
    for (plan, cause) in
        [("- a", "has no checkboxes"), ("- [x] a", "every box in IMPLEMENTATION_PLAN.md is ticked")]
    {
        project.write("IMPLEMENTATION_PLAN.md", plan);
        project.session("a").types("ralph-loop", "--completion-strategy checklist").stops_with(cause);
    }
    assert!(!project.exists("Ralph"));
}
