//! Files as people save and paste them read like clean ones.

use serde_json::json;

use crate::driver::*;

#[test]
fn a_prd_with_spaces_at_its_line_ends_or_in_a_fence_converts_like_the_clean_one() {
    let clean = "---\ntitle: Shop\nbranch: ralph/till\n---\n### US-001: Cart\n**Acceptance Criteria:**\n- [ ] Saved\n";
    let project = Project::new();
    let convert = |text: &str| project.write("a.md", text).ok(&["prd", "convert", "a.md", "--stdout"]);
    let expected = convert(clean);
    assert_has(&expected, "\"branchName\": \"ralph/till\"");
    for saved in [clean.replace('\n', " \n"), format!("\n{clean}"), format!("\n```Markdown \n{clean}```\n\n")]
    {
        assert_eq!(convert(&saved), expected, "{saved}");
    }
}

#[cfg(unix)]
#[test]
fn a_refused_story_loses_its_mark_and_nothing_else_however_its_file_was_saved() {
    for (before, title, after) in
        [("```json\r\n", "Cart", "\r\n```\r\n"), ("", "Two\r\nlines", ""), ("// A note\r", "Cart", "\r")]
    {
        let file = |passes| {
            format!(r#"{before}[{{"title": "{title}", "verify": "false", "passes": {passes}}}]{after}"#)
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
    let settings =
        ["max_iterations", "completion_promise", "max_tokens"].map(|key| project.state()[key].clone());
    assert_eq!(settings, [json!(7), json!("SHIPPED"), json!(900)]);
}
