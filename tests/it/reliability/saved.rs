//! Files as people save and paste them read like clean ones.

use serde_json::json;

use crate::driver::*;

#[test]
fn a_prd_with_spaces_at_its_line_ends_or_in_a_fence_converts_like_the_clean_one() {
    let clean = "---\ntitle: Shop\nbranch: ralph/till\n---\n### US-001: Cart\n**Acceptance Criteria:**\n- [ ] Saved\n";
    let project = Project::new();
    let convert = |text: &str| {
        project
            .write("a.md", text)
            .ok(&["prd", "convert", "a.md", "--stdout"])
    };
    let expected = convert(clean);
    assert_has(&expected, "\"branchName\": \"ralph/till\"");
    for saved in [
        clean.replace('\n', " \n"),
        format!("\n{clean}"),
        format!("\n```Markdown \n{clean}```\n\n"),
    ] {
        assert_eq!(convert(&saved), expected, "{saved}");
    }
}

#[cfg(unix)]
#[test]
fn a_refused_story_loses_its_mark_and_nothing_else_however_its_file_was_saved() {
    for (before, title, after) in [
        ("```json\r\n", "Cart", "\r\n```\r\n"),
        ("", "Two\r\nlines", ""),
        ("// A note\r", "Cart", "\r"),
    ] {
        let file = |passes| {
            format!(
                r#"{before}[{{"title": "{title}", "verify": "false", "passes": {passes}}}]{after}"#
            )
        };
        let project = Project::new();
        let session = project.write(PRD, file(false)).looping("");
        project.write(PRD, file(true));
        session.stops("").prompts("`false` failed");
        assert_eq!(project.read(PRD), file(false));
    }
}

#[test]
fn settings_that_were_copied_from_a_page_apply() {
    let project = Project::new();
    project.write(
        "Ralph/config.toml",
        "max_iterations\u{a0}= 7\ncompletion_promise = “SHIPPED”\nmax_tokens = 900.0",
    );
    project.ok(&["start", "work"]);
    let settings = ["max_iterations", "completion_promise", "max_tokens"]
        .map(|key| project.state()[key].clone());
    assert_eq!(settings, [json!(7), json!("SHIPPED"), json!(900)]);
}

#[test]
fn a_task_is_known_however_the_accents_in_its_name_are_encoded() {
    let (whole, split) = ("EMAIL_caf\u{e9}.md", "EMAIL_cafe\u{301}.md");
    for (on_disk, typed) in [(whole, split), (split, whole)] {
        for by_orchestrator in [true, false] {
            let project = Project::vault(&[on_disk, "other.md"]);
            project.write("Pending_Approval/ASK.md", format!("source_task: {typed}"));
            if by_orchestrator {
                project.write("Ralph/state.json", json!({"task_file": typed}).to_string());
            } else {
                project.looping(&format!("do {typed}"));
            }
            let session = project.session("a");
            session
                .stops("")
                .stops_with("ASK.md in Pending_Approval needs");
            assert_has(
                &project.ralph(&["start", &format!("do {on_disk}")]).err,
                "already holds",
            );
            project.rename(
                &format!("Needs_Action/{on_disk}"),
                &format!("Done/{on_disk}"),
            );
            session.stops("").stops_with("completed");
        }
    }
}
