//! A night's work on six stories in the real Claude Code, and what a person finds in the morning.

use serde_json::{Value, json};

use crate::host::*;
use crate::runner::exits;
use crate::terminal::Terminal;

const SUITE: &str = "sh suite.sh";

fn library() -> Project {
    let story = |id: &str, test: &str| {
        json!({"id": id, "title": format!("Add {test}"), "passes": false, "verify": format!("sh tests/{test}.sh")}).to_string()
    };
    let stories = [
        ("S1", "sum"),
        ("S2", "never"),
        ("S3", "rates"),
        ("S4", "mean"),
        ("S5", "old"),
        ("S6", "last"),
    ];
    let stories = stories.map(|(id, test)| story(id, test)).join(",\n\n");
    let project = Project::new();
    project
        .write(
            "Ralph/prd.json",
            format!("{{\"branchName\": \"ralph/maths\", \"userStories\": [\n{stories}\n]}}\n"),
        )
        .write(
            "suite.sh",
            "for test in tests/*.sh; do sh \"$test\" || { echo \"$test fails\"; exit 1; }; done\n",
        )
        .write("lib", "old\n")
        .write("tests/old.sh", "grep -q old lib\n")
        .commit_all();
    project
}

/// One turn: this work, the story's mark, and the end of the reply.
fn turn(id: &str, work: &str) -> [Blocks; 2] {
    [
        bash(&format!(
            "{work}; perl -pi -e 's/false/true/ if /\"{id}\"/' Ralph/prd.json"
        )),
        say("Done."),
    ]
}

fn builds(name: &str) -> String {
    format!("echo {name} >> lib; echo 'grep -q {name} lib' > tests/{name}.sh")
}

fn night() -> Model {
    let crashes =
        "echo 'echo it crashes; exit 1' > tests/never.sh; git add tests; git commit -q -m wip";
    let turns = [
        turn("S1", &builds("sum")),
        turn("S2", crashes),
        turn("S2", "echo half >> lib"),
        [
            bash("echo false > tests/rates.sh"),
            say("<blocked>Which currency?</blocked>"),
        ],
        turn("S4", &format!("cp lib ../lib; : > lib; {}", builds("mean"))),
        turn("S4", "cat ../lib >> lib"),
        turn("S5", "echo tidied >> lib"),
        turn("S6", &builds("last")),
    ];
    Model::new(turns.concat())
}

#[track_caller]
fn assert_every_commit_passes(project: &Project) {
    let copy = project.outside("copy");
    for commit in project.git(&["rev-list", "main..ralph/maths"]).lines() {
        project.git(&[
            "worktree",
            "add",
            "--detach",
            copy.to_str().unwrap(),
            commit,
        ]);
        succeed(
            std::process::Command::new("sh")
                .arg("suite.sh")
                .current_dir(&copy),
        );
        project.git(&["worktree", "remove", copy.to_str().unwrap()]);
    }
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[track_caller]
fn assert_morning(project: &Project, model: &Model) {
    assert_has(&model.heard(10), "tests/old.sh fails");
    assert_has(&model.heard(12), "it proves nothing yet");
    assert_every_commit_passes(project);
    let trailers = project.git(&[
        "log",
        "--reverse",
        "--format=%(trailers:key=Ralph-Story,valueonly)",
    ]);
    assert_eq!(
        trailers.split_whitespace().collect::<Vec<_>>(),
        ["S1", "S4", "S5", "S6"]
    );
    let report: Value = serde_json::from_str(&project.ralph(&["report", "--json"])).unwrap();
    let describe =
        |story: &Value| format!("{} {}", story["standing"], story["evidence"]).replace('"', "");
    assert_eq!(
        report["stories"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect::<Vec<_>>(),
        [
            "passed proven",
            "set_aside null",
            "blocked null",
            "passed proven",
            "passed checked",
            "passed proven"
        ]
    );
    assert_has(
        &project.git(&[
            "show",
            report["stories"][1]["attempt_ref"].as_str().unwrap(),
        ]),
        "+echo it crashes",
    );
    let text = project.ralph(&["report"]);
    let first_screen = text.lines().take(24).collect::<Vec<_>>().join("\n");
    for part in [
        "4 of 6 stories pass: 3 proven and 1 checked.",
        "S2 is set aside after 2 turns.",
        "git show refs/ralph/",
        "S3 is blocked: Which currency?",
        "S4 broke `sh suite.sh` at first",
        "S5: the check was green before the work",
        "S6 Add last",
    ] {
        assert_has(&first_screen, part);
    }
}

#[track_caller]
fn assert_answered(project: &Project, model: &Model) {
    assert_has(&model.heard(0), "for it:\nUse euros");
    assert_eq!(model.calls(), 2);
    assert_has(&project.ralph(&["report"]), "5 of 6 stories pass: 4 proven");
    assert_every_commit_passes(project);
}

#[test]
fn a_session_leaves_a_green_branch_and_a_true_report() {
    let (project, model) = (library(), night());
    let shown = project.run(
        &model,
        &format!("/ralph-loop --commit --story-attempts 2 --verify \"{SUITE}\""),
    );
    assert_has(&shown, "paused at iteration 8 of 10");
    assert_morning(&project, &model);
    let model = Model::new(turn("S3", &builds("rates")));
    assert_has(&project.run(&model, "/ralph-report"), "S3 is blocked");
    project.run(&model, "/ralph-story redo S3 Use euros");
    assert_answered(&project, &model);
}

#[test]
fn so_does_a_run() {
    let (project, model) = (library(), night());
    let line = [
        "run",
        "--commit",
        "--story-attempts",
        "2",
        "--verify",
        SUITE,
        "--allow",
        "Bash",
    ];
    exits(&mut project.runner(&model, &line), 3);
    assert_morning(&project, &model);
    let model = Model::new(turn("S3", &builds("rates")));
    assert_has(
        &project.ralph(&["story", "redo", "S3", "Use euros"]),
        "ralph run --resume",
    );
    exits(&mut project.runner(&model, &["run", "--resume"]), 3);
    assert_answered(&project, &model);
}

#[test]
fn a_start_shows_that_it_runs_checks_and_esc_ends_them() {
    let (project, model) = (library(), Model::new([say("unused")]));
    let terminal = Terminal::open(&project, &model);
    terminal.types("/ralph-loop --verify 'echo $$ > ../check; exec sleep 600'");
    terminal.shows("Esc ends them");
    eventually("the check runs", || {
        project.exists("../check") && project.read("../check").ends_with('\n')
    });
    terminal.press("Escape");
    project.reaches("cancelled 1");
    let is_alive = || {
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -0 {}", project.read("../check"))])
            .output()
            .unwrap()
            .status
            .success()
    };
    eventually("the check ends", || !is_alive());
    assert_eq!(model.calls(), 0);
}
