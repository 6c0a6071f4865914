//! `ralph run`, `plan`, `build` and `watch`: what they show, and what their agents read.

use super::*;
use crate::runner::CLAIMS;

/// Pins a run's output as text, and that of the same run in a fresh project as JSON.
fn pin_run(name: &str, prepare: fn(&Project), agent: &str, arguments: &[&str], code: i32) {
    for (form, flags) in [("text", &[][..]), ("json", &["--json"])] {
        let project = Project::new();
        prepare(project.agent(agent));
        Transcript::of(&project)
            .runs(&[arguments, flags].concat(), code)
            .pin(&format!("run-{name}-{form}"));
    }
}

#[test]
fn a_run_completes() {
    let agent = format!("echo Turn $n.; [ $n = 1 ] || touch fixed; {CLAIMS}");
    pin_run(
        "complete",
        |_| (),
        &agent,
        &["run", "Fix the sum", "--verify", CHECK],
        0,
    );
}

#[test]
fn a_run_reaches_its_limit() {
    pin_run(
        "limit",
        |_| (),
        "echo Turn $n.; touch file-$n",
        &["run", "work", "--max-iterations", "2"],
        1,
    );
}

#[test]
fn a_run_is_blocked() {
    pin_run(
        "blocked",
        |_| (),
        "echo '<blocked>no password</blocked>'",
        &["run", "work"],
        3,
    );
}

#[test]
fn a_runs_agent_fails() {
    pin_run(
        "failing",
        |_| (),
        "echo 'out of order' >&2; exit 7",
        &["run", "work"],
        4,
    );
}

#[test]
fn a_run_commits_its_stories_in_a_worktree() {
    let agent = r#"touch US-00$n; perl -0pi -e 's/"passes": false/"passes": true/' Ralph/prd.json; echo Turn $n."#;
    let prepare = |project: &Project| _ = project.stories(&shop()).commit_all();
    pin_run(
        "worktree",
        prepare,
        agent,
        &["run", "--worktree=shop", "--commit"],
        0,
    );
}

#[test]
fn a_fresh_agent_is_told_what_the_earlier_ones_did() {
    let project = Project::new();
    project
        .write(
            "Ralph/progress.txt",
            "## Codebase Patterns\n- Use tabs\n\n---\n",
        )
        .write("tests/sum.py", "");
    project.agent(&format!(
        "case $n in 1) touch sum.rs; echo I wrote sum.rs.;; 2) {CLAIMS};; *) touch fixed; {CLAIMS};; esac"
    ));
    project.runs(
        &[
            "run",
            "Fix the sum",
            "--verify",
            CHECK,
            "--protect",
            "tests/",
        ],
        0,
    );
    let mut seen = Transcript::of(&project);
    seen.agent_prompt(1).agent_prompt(2).agent_prompt(3);
    seen.file("Ralph/summary.md")
        .file("Ralph/progress.txt")
        .file("Ralph/state.json")
        .pin("run-prompts");
}

#[test]
fn a_plan_is_written_and_built() {
    let project = Project::new();
    let mut seen = Transcript::of(&project);
    project.agent(r"[ $n != 1 ] || printf -- '- [ ] one\n- [ ] two\n' > IMPLEMENTATION_PLAN.md");
    seen.runs(&["build"], 2)
        .runs(&["plan", "--goal", "Export orders as CSV"], 0)
        .agent_prompt(1)
        .agent_prompt(2);
    project.agent(r"perl -0pi -e 's/\[ \]/[x]/' IMPLEMENTATION_PLAN.md");
    seen.runs(&["build"], 0)
        .agent_prompt(3)
        .agent_prompt(4)
        .pin("run-plan-and-build");
}

#[test]
fn a_watch_does_what_is_due_and_exits() {
    let project = Project::vault(&[]);
    project.agent(
        "case $n in 1) echo 'For a.md' > Pending_Approval/PAY.md;; *) mv Needs_Action/a.md Done/;; esac",
    );
    let mut seen = Transcript::of(&project);
    seen.runs(&["watch", "--once"], 0);
    let task = project
        .write("Needs_Action/a.md", "Pay the invoice.")
        .path("Needs_Action/a.md");
    // The watch waits for a task that was written a moment ago.
    let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(60);
    std::fs::File::options()
        .write(true)
        .open(task)
        .unwrap()
        .set_modified(earlier)
        .unwrap();
    seen.runs(&["watch", "--once"], 3)
        .agent_prompt(1)
        .runs(&["watch", "--once", "--json"], 3);
    seen.ralph(&["approve"])
        .runs(&["watch", "--once"], 0)
        .agent_prompt(2)
        .pin("run-watch-once");
}
