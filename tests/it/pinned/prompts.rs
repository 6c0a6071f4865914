//! The start table, and the prompts of a loop in a session.

use super::*;

#[test]
fn a_loop_that_ends_on_a_promise() {
    let project = Project::new();
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.types(&session, "ralph-loop", "Make the parser handle empty input");
    project.write("parser.rs", "new");
    seen.stops(&session, "I made a start.")
        .stops(&session, "<promise>ALMOST</promise>");
    seen.stops(&session, CLAIM)
        .stops(&session, "A chat.")
        .pin("prompts-promise");
}

#[test]
fn a_claim_is_refused_with_the_output_of_the_check() {
    let project = Project::new();
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.types(
        &session,
        "ralph-loop",
        &format!("Fix the sum --verify '{CHECK}' --completion-promise DONE"),
    );
    seen.stops(&session, "Working.")
        .stops(&session, "<promise>DONE</promise>");
    project.write("fixed", "");
    seen.stops(&session, "<promise>DONE</promise>")
        .pin("prompts-refused-claim");
}

#[test]
fn a_loop_that_ends_on_its_check_alone() {
    let project = Project::new();
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.types(
        &session,
        "ralph-loop",
        &format!("Fix the sum --completion-strategy verify --verify '{CHECK}'"),
    );
    seen.stops(&session, "Working.");
    project.write("fixed", "");
    seen.stops(&session, "Fixed.").pin("prompts-verify");
}

#[test]
fn a_protected_file_is_changed_and_put_back() {
    let project = Project::new();
    project.write("tests/sum.py", "assert sum == 2");
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.types(
        &session,
        "ralph-loop",
        "Fix the sum --verify true --protect tests/",
    );
    project.write("tests/sum.py", "pass");
    seen.step("The agent edits tests/sum.py")
        .stops(&session, CLAIM);
    project.write("tests/sum.py", "assert sum == 2");
    seen.step("The agent puts the file back")
        .stops(&session, CLAIM)
        .pin("prompts-protect");
}

#[test]
fn a_loop_on_the_whole_folder_of_a_vault() {
    let project = Project::vault(&["a.md", "b.md"]);
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.types(&session, "ralph-loop", "Process everything in Needs_Action");
    project.rename("Needs_Action/a.md", "Done/a.md");
    seen.stops(&session, CLAIM);
    project.rename("Needs_Action/b.md", "Done/b.md");
    seen.stops(&session, "Both are done.")
        .pin("prompts-vault-folder");
}

#[test]
fn a_loop_on_a_named_task() {
    let project = Project::vault(&["a.md", "b.md"]);
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.types(&session, "ralph-loop", "Answer a.md")
        .stops(&session, "Working.");
    project.rename("Needs_Action/a.md", "Done/a.md");
    seen.stops(&session, "Answered.").pin("prompts-vault-task");
}

#[test]
fn a_loop_on_a_checklist() {
    let project = Project::new();
    project.write("plan.md", "# Garden\n- [x] Dig\n- [ ] Plant\n- [ ] Water\n");
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.types(&session, "ralph-loop", "--plan plan.md");
    project.write("plan.md", "# Garden\n- [x] Dig\n- [x] Plant\n- [ ] Water\n");
    seen.stops(&session, CLAIM);
    project.write("plan.md", "# Garden\n- [x] Dig\n- [x] Plant\n- [x] Water\n");
    seen.stops(&session, "Watered.").pin("prompts-checklist");
}

#[test]
fn a_session_in_plan_mode_and_one_that_asks_for_permissions() {
    let (project, host) = (Project::new(), Host::new());
    let (session, mut seen) = (host.attended(&project, "a"), Transcript::of(&project));
    for mode in ["default", "plan"] {
        let typed = json!({"command_name": "ralph:ralph-loop", "command_args": "work", "permission_mode": mode});
        let reply = session.hook("user-prompt-expansion", typed);
        seen.reply(&format!("/ralph-loop work, in {mode} mode"), &reply);
    }
    let stop =
        json!({"prompt_id": "p", "last_assistant_message": "A plan.", "permission_mode": "plan"});
    seen.reply("The agent stops in plan mode", &session.hook("stop", stop))
        .pin("prompts-plan-mode");
}

#[test]
fn an_agent_that_struggles_gets_a_hint_and_then_stalls() {
    let project = Project::new();
    let (session, mut seen) = (
        project.looping("work --stall-limit 4"),
        Transcript::of(&project),
    );
    for message in ["First try.", "Second try.", "Third try.", "Fourth try."] {
        seen.stops(&session, message);
    }
    seen.pin("prompts-struggle");
}

#[test]
fn context_goes_into_one_prompt_and_a_compaction_brings_the_task_back() {
    let project = Project::new();
    let (session, mut seen) = (
        project.looping("Fix the sum --verify true"),
        Transcript::of(&project),
    );
    seen.types(&session, "ralph-context", "Look at sum.rs first")
        .ralph(&["context", "Be brief"]);
    seen.stops(&session, "Working.");
    seen.reply(
        "The session is compacted",
        &session.hook("session-start", json!({"source": "compact"})),
    );
    seen.stops(&session, "Still working.")
        .pin("prompts-context-and-compaction");
}

#[test]
fn a_prompt_that_is_too_long_goes_into_a_file() {
    let project = Project::new();
    let (session, mut seen) = (project.looping("work"), Transcript::of(&project));
    project.write("Ralph/context.md", "x".repeat(60_000));
    seen.stops(&session, "Working.")
        .file("Ralph/long-prompt.md")
        .pin("prompts-too-long");
}

#[test]
fn the_start_table_shows_every_term_and_a_bad_start_says_why() {
    let project = Project::new();
    project.write("tests/sum.py", "");
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    for bad in [
        "",
        "work --max-iteration 3",
        "work --min-iterations 11",
        "--plan missing.md",
    ] {
        seen.types(&session, "ralph-loop", bad);
    }
    let terms = "Fix the sum --verify true --verify 'test -d tests' --verify-timeout 2h --protect tests/ \
                 --min-iterations 2 --max-iterations 0 --max-time 3h --max-tokens 500k --stall-limit 4";
    seen.types(&session, "ralph-loop", terms)
        .types(&session, "ralph-loop", "Other work");
    seen.types(&session, "cancel-ralph", "")
        .reply("The model starts a loop", &session.invokes("Tidy up"));
    seen.pin("start-table");
}

#[test]
fn a_loop_is_left_for_the_next_session() {
    let project = Project::new();
    let mut seen = Transcript::of(&project);
    seen.ralph(&["start", "Fix the sum", "--verify", "true"]);
    seen.stops(&project.session("a"), "Hello.")
        .pin("start-for-the-next-session");
}
