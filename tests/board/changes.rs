//! What a loop has changed.

use serde_json::json;

use crate::driver::*;
use crate::server::each;

#[test]
fn changes_are_shown_committed_or_not_and_ralphs_own_files_are_left_out() {
    let project = Project::new();
    project
        .write("kept.txt", "a\n")
        .write("edited.txt", "a\nb\n")
        .write("gone.txt", "a\n")
        .commit_all();
    let (board, session) = (project.board(), project.looping("work"));
    board.task("One", false);
    project
        .write("edited.txt", "a\nc\nd\n")
        .write("kept.txt", "a\n")
        .remove("gone.txt");
    // Commits are dated in whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    project.git(&["commit", "-m", "edit", "edited.txt"]);
    project
        .write("--é [1].txt", "new")
        .write("image.png", b"\0\x01");
    session.stops("more").goes_on();
    let (route, index) = (
        format!("{}/changes", board.the_loop()),
        std::fs::read(project.path(".git/index")).unwrap(),
    );
    assert_eq!(
        board.get(&route)["files"],
        json!([
            {"path": "--é [1].txt", "change": "added", "added": 1, "removed": 0},
            {"path": "edited.txt", "change": "modified", "added": 2, "removed": 1},
            {"path": "gone.txt", "change": "deleted", "added": 0, "removed": 1},
            {"path": "image.png", "change": "added", "added": null, "removed": null},
        ])
    );
    for (file, part) in [
        ("edited.txt", " a\n-b\n+c\n+d\n"),
        ("--%C3%A9%20%5B1%5D.txt", "+new"),
        ("image.png", "Binary"),
    ] {
        assert_has(
            board.get(&format!("{route}?file={file}"))["patch"]
                .as_str()
                .unwrap(),
            part,
        );
    }
    for file in ["kept.txt", "..%2Fhome%2Fboard.json", ".git%2Fconfig"] {
        board
            .send("GET", &format!("{route}?file={file}"), "")
            .is_refused(404, "no changed file");
    }
    assert_eq!(std::fs::read(project.path(".git/index")).unwrap(), index);
}

#[test]
fn a_huge_patch_is_cut_and_a_repository_needs_no_commit() {
    let project = Project::new();
    project.git(&["init"]);
    let board = project.board();
    project.looping("work");
    project.write("big.txt", "line\n".repeat(1 << 20));
    let patch = board.get(&format!("{}/changes?file=big.txt", board.the_loop()));
    assert!(patch["truncated"] == true && patch["patch"].as_str().unwrap().len() < 1 << 20);
}

#[test]
fn without_git_the_files_come_from_the_record() {
    let project = Project::new();
    let (board, session) = (project.board(), project.looping("work"));
    project.write("a.txt", "a");
    session.stops("more").goes_on();
    let changes = board.get(&format!("{}/changes", board.the_loop()));
    assert!(changes["base"].is_null());
    assert_eq!(each(&changes["files"], "path"), ["a.txt"]);
}
