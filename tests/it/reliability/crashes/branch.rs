//! A run with `--commit` is killed around its checkpoints, its restores and its commits.

use serde_json::{Value, json};

use super::Killer;
use crate::driver::*;
use crate::reliability::agent::ralph_alone;

/// Each turn writes a line that no other turn writes, and then notes that line outside the project. Story A makes
/// a commit of its own, and story B breaks the suite.
const AGENT: &str = r#"
line="$RALPH_STORY turn of process $$."
echo "$line" >> "work-$RALPH_STORY" && echo "$line" >> ../written || exit
case $RALPH_STORY in
A) git add work-A && git commit -q -m wip;;
B) echo broken > shared; echo > bad;;
esac
sed -i "/\"$RALPH_STORY\"/s/false/true/" Ralph/prd.json; echo Done."#;

fn repository() -> Project {
    let project = Project::new();
    let story =
        |id| json!({"id": id, "passes": false, "verify": format!("test -e work-{id}")}).to_string();
    let prd = format!("[\n{}\n]\n", ["A", "B", "C"].map(story).join(",\n"));
    project
        .write(PRD, prd)
        .write("shared", "sound\n")
        .write("../written", "")
        .commit_all();
    project.write("mine", "a person's draft");
    ralph_alone(&project, &[]);
    for program in ["git", "sed"] {
        std::os::unix::fs::symlink(
            which::which(program).unwrap(),
            project.outside("bin").join(program),
        )
        .unwrap();
    }
    project
}

#[track_caller]
fn assert_nothing_lost_or_repeated(project: &Project) {
    let mut kept = project.git(&["log", "--all", "--patch", "--format="]);
    for id in ["A", "B", "C"] {
        kept += &std::fs::read_to_string(project.path(&format!("work-{id}"))).unwrap_or_default();
    }
    for line in project.read("../written").lines() {
        assert_has(&kept, line);
    }
    assert_eq!(project.read("mine"), "a person's draft");
    assert_eq!(
        project.git(&["log", "--format=%s", "--", "bad", "mine"]),
        ""
    );
    let trailers = project.git(&["log", "--format=%(trailers:key=Ralph-Story,valueonly)"]);
    let report: Value = serde_json::from_str(&project.ok(&["report", "--json"])).unwrap();
    for story in report["stories"].as_array().unwrap() {
        let commits = trailers.lines().filter(|line| story["id"] == *line).count();
        assert_eq!(
            commits,
            usize::from(story["standing"] == "passed"),
            "{trailers}{report:#}"
        );
    }
    assert_eq!(report["stories"][0]["standing"], "passed", "{report:#}");
    assert_eq!(project.git(&["for-each-ref", "refs/ralph/*/swapped"]), "");
}

#[test]
fn a_killed_run_loses_no_work_and_makes_no_commit_twice() {
    let (mut killer, mut loops) = (Killer::new(25), 0);
    let line = [
        "run",
        "--prd",
        PRD,
        "--commit",
        "--resume",
        "--verify",
        "! test -e bad",
        "--story-attempts",
        "1",
        "--max-iterations",
        "0",
        "--agent-command",
        AGENT,
    ];
    // A whole run takes far longer than the other commands that are killed.
    killer
        .spans
        .insert("commits", std::time::Duration::from_millis(300));
    while killer.wants_more() {
        let project = repository();
        while killer
            .strike(&project, "commits", &mut ralph_alone(&project, &line), b"")
            .is_none()
        {}
        // A git that outlived its runner may have stood in the last run's way.
        let last = run(&mut ralph_alone(&project, &line), b"");
        assert_eq!(last.code, 3, "{}{}", last.out, last.err);
        assert_nothing_lost_or_repeated(&project);
        loops += 1;
    }
    println!("commits: {} kills in {loops} loops", killer.kills);
}
