//! Every agent's adapter against its real CLI. `scripts/e2e` runs the tests in this file, and
//! `scripts/agents` also runs those in `full`.

mod behaviours;
mod cli;
mod full;

use self::cli::Cli;
use crate::host::*;
use crate::runner::exits;

#[test]
fn codex_finishes_two_stories_across_a_usage_limit() {
    behaviours::two_stories_are_committed_across_a_usage_limit(Cli::Codex);
}

#[test]
fn gemini_finishes_two_stories_across_a_usage_limit() {
    behaviours::two_stories_are_committed_across_a_usage_limit(Cli::Gemini);
}

#[test]
fn claude_code_builds_while_codex_reviews() {
    let project = Project::new();
    project.commit_all();
    let reviewer = [
        Cli::Codex.shell("cat add.sh"),
        Cli::Codex.verdict(false),
        Cli::Codex.verdict(true),
    ];
    let builder = [
        bash("echo 'echo 3' > add.sh"),
        say(CLAIM),
        bash("echo 'expr $1 + $2' > add.sh"),
        say(CLAIM),
    ];
    let model = Model::with_reviewer(builder, move |n| reviewer[n].clone());
    let flags = ["run", "Add", "--review-agent", "codex"];
    let mut command = project.runner(&model, &flags);
    Cli::Codex.set_up(&project, &model, &mut command);
    let shown = exits(&mut command, 0);
    assert_has(&shown, "The reviewer accepted the work in round 2.");
    assert!(!shown.contains("cannot log in"), "{shown}");
    assert_has(&model.heard(3), "echo 3");
    assert_has(&model.heard(4), "It is a constant");
    assert_eq!(project.standing(), "completed 2");
}
