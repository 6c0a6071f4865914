use super::*;

fn with_plan(plan: &str) -> Project {
    let project = Project::new();
    project.write("plan.md", plan).commit_all();
    project
}

#[test]
fn a_box_goes_through_the_gate_is_set_aside_and_can_be_reopened() {
    let project = with_plan("- [ ] Dig\r\n- [ ] Plant\r\n");
    let session = project.looping(&format!("--plan plan.md {TERMS}"));
    project
        .write("bad", "")
        .write("plan.md", "- [x] Dig (deep)\r\n- [ ] Plant\r\n");
    session
        .stops("")
        .tells("The box \"Dig\" was sent back.")
        .prompts("attempt 2 of 2");
    assert_eq!(
        project.read("plan.md"),
        "- [ ] Dig (deep)\r\n- [ ] Plant\r\n"
    );
    session
        .stops("")
        .tells("set aside")
        .prompts("line 2: Plant")
        .prompts("leave them open:\n- line 1: Dig");
    project
        .write("seed", "")
        .write("plan.md", "- [ ] Dig (deep)\r\n- [x] Plant\r\n");
    session.stops("").stops_with("Set aside: Dig.");
    assert_eq!(
        (project.work_log(), project.changes()),
        (vec!["feat: Plant plan.md seed".to_owned()], String::new())
    );
    session
        .types("ralph-story", "redo dig use a spade")
        .prompts("use a spade");
    project.write("plan.md", "- [x] Dig (deep)\r\n- [x] Plant\r\n");
    session.stops("").stops_with("completed");
    assert_has(&project.ok(&["story", "drop", "Pla"]), "Plant is reverted");
    assert_eq!(
        (project.exists("seed"), project.read("plan.md")),
        (false, "- [x] Dig (deep)\r\n- [ ] Plant\r\n".into())
    );
}

#[test]
fn a_box_in_colour_codes_counts_and_keeps_them_when_it_is_sent_back() {
    let plan = |dig, plant| {
        format!("\x1b[32m- [{dig}] Dig\x1b[0m\n- [\x1b[1m{plant}\x1b[0m] Plant\n- [x] Plan\n")
    };
    let project = with_plan(&plan(' ', ' '));
    let session = project.looping(&format!("--plan plan.md {TERMS}"));
    project.write("bad", "").write("plan.md", plan('x', '✔'));
    session.stops("").prompts("line 1: Dig");
    assert_eq!(project.read("plan.md"), plan(' ', ' '));
    project.remove("bad");
    project.write("plan.md", plan('x', ' '));
    session.stops("").prompts("line 2: Plant");
}

#[test]
fn a_heading_box_is_not_set_aside_while_its_parts_are_being_ticked() {
    let plan = |ticked: usize| {
        format!(
            "- [ ] Phase\n{}",
            "  - [ ] part\n".repeat(3).replacen("[ ]", "[x]", ticked)
        )
    };
    let project = with_plan(&plan(0));
    let session = project.looping("--plan plan.md --story-attempts 1");
    for ticked in 1..=3 {
        project.write("plan.md", plan(ticked));
        session.stops("").prompts("line 1: Phase");
    }
}

#[test]
fn under_build_a_box_has_attempts_only_where_they_are_asked_for() {
    for (flags, code) in [(&[][..], 1), (&["--story-attempts", "2"], 3)] {
        let project = with_plan("- [ ] Large\n");
        project.agent("echo $n > work").runs(
            &[&["build", "4", "--plan", "plan.md"], flags].concat(),
            code,
        );
    }
}

#[test]
fn under_build_a_blocked_box_is_parked_too() {
    let project = with_plan("- [ ] One\n- [ ] Two\n");
    project.agent(&format!(
        "[ $n = 1 ] && touch bad && echo '{BLOCKED}' || sed -i '2s/ ]/x]/' plan.md"
    ));
    project.runs(&["build", "--commit", "--plan", "plan.md"], 3);
    assert_has(&project.prompt(2), "leave them open:\n- line 1: One");
    assert_eq!(
        (project.work_log(), project.changes()),
        (vec!["feat: Two plan.md".to_owned()], String::new())
    );
}
