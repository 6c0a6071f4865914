use super::*;

#[test]
fn any_loop_notes_its_start_and_end_and_touches_no_index_stash_or_file() {
    let project = repository("A");
    project
        .write(".gitignore", "ignored")
        .write("old", "stashed")
        .git(&["stash"]);
    project.write("staged", "1").git(&["add", "staged"]);
    project
        .write("staged", "2")
        .write("ignored", "")
        .write(".env", "KEY=1")
        .write("large", vec![0; 5_300_000]);
    let untouched = || {
        (
            std::fs::read(project.path(".git/index")).unwrap(),
            project.git(&["stash", "list"]),
            project.git(&["rev-parse", "HEAD"]),
        )
    };
    let before = untouched();
    let session = project.looping("work");
    project.write("new", "1\n2\n").remove("old");
    session.stops("").goes_on();
    let refs = || project.git(&["for-each-ref", "--format=%(refname)", "refs/ralph"]);
    assert_eq!(refs(), project.with_id("refs/ralph/ID/start\n"));
    session.stops(CLAIM).stops_with("completed");
    assert_eq!(untouched(), before);
    let files = |name: &str| {
        project
            .git(&["ls-tree", "--name-only", &project.with_id(name)])
            .replace('\n', " ")
    };
    assert_eq!(files("refs/ralph/ID/start"), ".gitignore Ralph old staged ");
    assert_eq!(files("refs/ralph/ID/end"), ".gitignore Ralph new staged ");
    assert_eq!(
        project.git(&["show", &project.with_id("refs/ralph/ID/end:staged")]),
        "2"
    );
    project.write("later", "1\n");
    assert_eq!(
        project.report()["size"],
        json!({"files": 2, "added": 2, "removed": 1})
    );
}

#[test]
fn a_repository_with_no_commit_and_no_user_gets_its_checkpoints_too() {
    let project = Project::new();
    project.stories(&json!([story("A")])).git(&["init"]);
    let session = project.looping("");
    project.finish("A");
    session.stops("").stops_with("completed");
    assert_eq!(
        project.reported("A")["size"],
        json!({"files": 1, "added": 1, "removed": 0})
    );
}

#[test]
fn a_git_that_hangs_does_not_hold_up_a_cancel() {
    let project = repository("A");
    project.looping(TERMS);
    project.git(&["config", "core.fsmonitor", "sleep 600 #"]);
    let cancel = Started::new(project.command(RALPH).arg("cancel"), b"");
    assert_has(&cancel.finish().out, "cancelled");
}
