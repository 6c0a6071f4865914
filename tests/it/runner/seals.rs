//! Protected files across resumes, reruns and a watcher's tasks.

use crate::driver::*;

const GUTS: &str = "echo 'exit 0' > tests/t.sh; echo '<promise>COMPLETE</promise>'";
const LINE: [&str; 8] = [
    "run",
    "work",
    "--verify",
    "sh tests/t.sh",
    "--protect",
    "tests/",
    "--max-iterations",
    "1",
];
const REFUSED: &str = "these protected files have changed, so no claim will stand: tests/t.sh.";

/// A run has ended at its limit, after its agent gutted the test.
fn gutted() -> Project {
    let project = Project::new();
    project
        .write("tests/t.sh", "exit 1")
        .write("tests/other.sh", "exit 1");
    project.agent(GUTS).runs(&LINE, 1);
    project
}

#[test]
fn the_same_line_again_keeps_the_seal_until_a_person_reseals() {
    let project = gutted();
    for _ in 0..2 {
        assert_has(&project.runs(&LINE, 1), REFUSED);
    }
    project.runs(&[&LINE[..], &["--reseal"]].concat(), 0);
}

#[test]
fn a_resumed_run_keeps_the_seal_with_the_same_or_wider_patterns() {
    let project = gutted();
    let resume = |more: &[&str], code| project.runs(&[&["run", "--resume"], more].concat(), code);
    assert_has(
        &resume(&["--protect", "tests/", "--max-iterations", "2"], 1),
        REFUSED,
    );
    assert_has(
        &resume(&["--protect", "*.sh", "--max-iterations", "3"], 1),
        REFUSED,
    );
    assert_has(
        &resume(&["--reseal", "--max-iterations", "4"], 0),
        "changed, and are accepted: tests/t.sh.",
    );
}

#[test]
fn a_deleted_test_stays_missed_by_the_next_loop() {
    let project = Project::new();
    project
        .write("tests/t.sh", "exit 0")
        .write("tests/hard.sh", "exit 1");
    project
        .agent("rm -f tests/hard.sh; echo '<promise>COMPLETE</promise>'")
        .runs(&LINE, 1);
    assert_has(
        &project.runs(&LINE, 1),
        "no claim will stand: tests/hard.sh.",
    );
}

#[test]
fn a_test_that_a_person_edits_between_loops_is_taken_as_it_is() {
    let project = gutted();
    project.write("tests/t.sh", "exit 0 # rewritten");
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
    std::fs::File::options()
        .write(true)
        .open(project.path("tests/t.sh"))
        .unwrap()
        .set_modified(later)
        .unwrap();
    project
        .agent("echo '<promise>COMPLETE</promise>'")
        .runs(&LINE, 0);
}

#[test]
fn a_typed_resume_with_protect_accepts_the_files_and_names_them() {
    let project = gutted();
    let session = project.session("a");
    session
        .types("ralph-resume", "--protect tests/ --max-iterations 2")
        .tells("are accepted: tests/t.sh.");
    session
        .stops("<promise>COMPLETE</promise>")
        .stops_with("completed");
}

#[test]
fn a_watcher_holds_every_task_to_one_seal_and_so_does_the_next_watcher() {
    let project = Project::vault(&["a.md", "b.md"]);
    project.write("tests/t.sh", "exit 1");
    project.agent("echo 'exit 0' > tests/t.sh; set -- Needs_Action/*; mv \"$1\" Done");
    let line = [
        "watch",
        "--once",
        "--verify",
        "sh tests/t.sh",
        "--protect",
        "tests/",
        "--max-iterations",
        "1",
    ];
    assert_eq!(
        project
            .runs(&line, 1)
            .matches("Ralph: limit reached")
            .count(),
        2
    );
    project.write("Needs_Action/c.md", "More.");
    assert_has(&project.runs(&line, 1), REFUSED);
}

#[test]
fn other_patterns_that_cover_the_file_keep_its_seal() {
    let project = gutted();
    project.write("package.json", "{}");
    assert_has(
        &project.runs(&[&LINE[..], &["--protect", "package.json"]].concat(), 1),
        REFUSED,
    );
    assert_has(
        &project.runs(
            &LINE.map(|word| if word == "tests/" { "*.sh" } else { word }),
            1,
        ),
        REFUSED,
    );
}

#[test]
fn a_check_that_the_agent_took_out_of_the_prd_is_named_and_holds_in_the_next_loop() {
    let project = Project::new();
    project.write(
        PRD,
        r#"[{"id": "A", "title": "One", "verify": "false", "passes": false}]"#,
    );
    project.agent(r#"echo '[{"id": "A", "title": "One", "passes": true}]' > Ralph/prd.json"#);
    let line = ["run", "--max-iterations", "1"];
    assert_has(
        &project.runs(&line, 1),
        "Edited during the loop, but the original holds: A (check).",
    );
    assert_has(
        &project.runs(&line, 1),
        "the check for A was taken out of the PRD",
    );
    project.runs(&[&line[..], &["--reseal"]].concat(), 0);
}
