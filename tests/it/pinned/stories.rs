//! PRDs: writing, converting, checking and showing them, and a loop over their stories.

use super::*;

const DRAFT: &str = "\
# PRD: Email flow

Send mail after approval.

## User Stories

### US-001: Draft
**Description:** As a clerk, I want a draft.
**Acceptance Criteria:**
- [ ] A file is in Plans

### US-002: Send
**Depends on:** US-001
**Acceptance Criteria:**
- [ ] The mail is in the outbox
**Verify:** `npm test`
";

#[test]
fn a_story_is_sent_back_and_then_every_story_passes() {
    let project = Project::new();
    project.stories(&shop()).write(
        "Ralph/progress.txt",
        "## Codebase Patterns\n- Use tabs\n\n---\n",
    );
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.types(&session, "ralph-loop", "");
    project.mark("US-001");
    seen.stops(&session, "US-001 is marked, with no work done.");
    for id in ["US-001", "US-002", "US-003"] {
        project.write(id, "").mark(id);
        seen.stops(&session, &format!("{id} is done."));
    }
    seen.ralph(&["prd", "show"])
        .file("Ralph/summary.md")
        .pin("stories-sent-back");
}

#[test]
fn a_story_is_set_aside() {
    let project = Project::new();
    let session = project.stories(&shop()).looping("--story-attempts 2");
    let mut seen = Transcript::of(&project);
    seen.stops(&session, "First try.")
        .stops(&session, "Second try.");
    seen.ralph(&["status"])
        .ralph(&["status", "--line"])
        .ralph(&["status", "--json"])
        .ralph(&["prd", "show"]);
    project.mark("US-003");
    seen.stops(&session, "US-003 is done.")
        .types(&session, "ralph-resume", "")
        .pin("stories-set-aside");
}

#[test]
fn the_prompts_for_writing_and_converting_a_prd() {
    let project = Project::new();
    let (session, mut seen) = (project.session("a"), Transcript::of(&project));
    seen.types(&session, "ralph-converter", "")
        .types(&session, "prd", "Email approval workflow");
    project.write("notes.md", "We should send mail, some day.\n");
    seen.types(&session, "ralph-converter", "notes.md");
    project.write("Ralph/tasks/prd-email-flow.md", DRAFT);
    seen.types(&session, "ralph-converter", "")
        .file(PRD)
        .pin("stories-drafting");
}

#[test]
fn a_prd_is_shown_and_checked() {
    let project = Project::new();
    let mut seen = Transcript::of(&project);
    seen.ralph(&["prd", "show"]).ralph(&["prd", "check"]);
    project.write("draft.md", DRAFT);
    seen.ralph(&["prd", "check", "draft.md"])
        .ralph(&["prd", "convert", "draft.md"]);
    project.stories(&shop()).mark("US-001");
    seen.ralph(&["prd", "show"]).ralph(&["prd", "check"]);
    project.edit_stories(|stories| stories[1]["dependsOn"] = json!(["US-009"]));
    seen.step("US-002 now depends on a story that is not there");
    seen.ralph(&["prd", "check"])
        .ralph(&["prd", "check", "--json"])
        .pin("stories-show-and-check");
}
