use super::*;
use crate::commits::with_hook;

fn claims(project: &Project) -> Session<'_> {
    project.looping("work --commit")
}

#[test]
fn a_commit_has_the_storys_criteria_evidence_and_trailer_as_text_and_can_be_reverted() {
    let project = Project::new();
    let mut first = story("A");
    first["title"] = "Evil\n\nRalph-Story: B \u{1b}[2J".into();
    first["acceptanceCriteria"] = json!(["# It shows $(id)", "Two\nRalph-Story: C"]);
    let session = project
        .stories(&json!([first, story("B")]))
        .commit_all()
        .looping(TERMS);
    for id in ["A", "B"] {
        project.finish(id);
        session.stops("").tells("Committed");
    }
    let commit = project.reported("A")["commit"].as_str().unwrap().to_owned();
    assert_eq!(
        project.git(&["log", "-1", "--format=%B", &commit]),
        "feat: A - Evil Ralph-Story: B [2J\n\nCriteria:\n- # It shows $(id)\n- Two Ralph-Story: C\n\n\
         Evidence: proven. `test -e a` failed before the work, and passed after.\n\
         The loop's check `! test -e bad` passed.\n\nRalph-Story: A\n\n"
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    project.git(&["revert", "--no-edit", &commit]);
    assert_eq!(project.json(PRD)["userStories"][0]["passes"], false);
}

#[test]
fn a_new_prd_and_its_markdown_are_committed_first() {
    let project = Project::new();
    project
        .commit_all()
        .write("docs/shop.md", "### US-1: One\n- [ ] a")
        .write("mine", "");
    project.ok(&["prd", "convert", "docs/shop.md"]);
    let session = project.looping("--commit");
    project.mark("US-1");
    session.stops("").stops_with("completed");
    assert_eq!(
        project.work_log(),
        [
            format!("docs: add the work list {PRD} {PRD} docs/shop.md"),
            format!("feat: US-1 - One {PRD}")
        ]
    );
}

#[test]
fn secrets_packages_ignored_files_and_other_repositories_are_left_out_and_named() {
    let project = repository("A");
    let session = project
        .write(".env", "KEY=changeme")
        .commit_all()
        .looping("--commit");
    project.git(&["rm", "--cached", ".env"]);
    project
        .write(".gitignore", ".env\nbuilt")
        .write(".env", "KEY=real")
        .write(".env.example", "KEY=");
    project
        .write("built", "")
        .write("deploy.pem", "")
        .write("node_modules/a/b.js", "")
        .write("node_modules/c.js", "");
    project.git(&["add", "--force", "built", "deploy.pem"]);
    project.write("app/main.c", "").git(&["init", "app"]);
    project.finish("A");
    session.stops("").stops_with(
        "Left out, as ignored by git: built. Left out, as a possible secret: deploy.pem. \
         Left out, as installed packages: node_modules/. Left out, as work in another repository: app/.",
    );
    assert_eq!(
        project.git(&["ls-files", ":!Ralph"]),
        ".env.example\n.gitignore\na\nold\n"
    );
    assert_eq!(project.git(&["log", "--all", "-SKEY=real"]), "");
    assert_has(
        &project.ok(&["report"]),
        "which its commit leaves out, so the commit alone was not checked",
    );
}

#[test]
fn work_in_a_submodule_is_named() {
    let (project, library) = (repository("A"), repository("A"));
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        library.root.to_str().unwrap(),
        "vendored",
    ]);
    let session = claims(project.commit_all());
    project.write("vendored/new.c", "");
    session
        .stops(CLAIM)
        .stops_with("as work in another repository: vendored.");
}

#[test]
fn nothing_is_staged_while_a_path_is_unmerged_and_no_marker_is_committed() {
    let project = repository("A");
    project.write("old", "stashed\n").git(&["stash"]);
    let session = claims(project.write("old", "committed\n").commit_all());
    assert_eq!(
        run(project.command("git").args(["stash", "pop"]), b"").code,
        1
    );
    project.write("new", "");
    session
        .stops(CLAIM)
        .prompts("It was not committed: old is unmerged. Resolve the conflict");
    assert_eq!(project.changes(), "UU old\n?? new\n");
    project.git(&["add", "old"]);
    session
        .stops(CLAIM)
        .prompts("there are conflict markers in old");
    project.write("old", "both\n");
    session
        .stops(CLAIM)
        .stops_with("completed")
        .tells("Committed");
    assert_eq!(project.changes(), "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_committed_and_restored_like_any_other() {
    use std::os::unix::ffi::OsStrExt;

    let project = repository("A B");
    let path = |name: &[u8]| project.root.join(std::ffi::OsStr::from_bytes(name));
    let session = project.looping("--commit");
    std::fs::write(path(b"caf\xe9"), "good").unwrap();
    project.finish("A");
    session.stops("").tells("Committed");
    std::fs::write(path(b"caf\xe9"), "bad").unwrap();
    std::fs::write(path(b"th\xe9"), "bad").unwrap();
    session.stops(BLOCKED).stops_with("paused");
    assert_eq!(
        (std::fs::read(path(b"caf\xe9")).unwrap(), project.changes()),
        (b"good".to_vec(), String::new())
    );
}

#[test]
fn after_a_formatting_hook_the_index_is_clean() {
    let project = with_hook("echo formatted > code; git add code");
    let session = claims(&project);
    project.write("code", "raw");
    session.stops(CLAIM).stops_with("Committed");
    assert_eq!(
        (project.git(&["show", "HEAD:code"]), project.changes()),
        ("formatted\n".into(), String::new())
    );
}

#[test]
fn a_run_whose_commit_fails_does_not_exit_0_and_a_resume_makes_the_commit() {
    let project = with_hook("test -e ../mended || { echo no key; exit 1; }");
    project.agent(&format!(
        "touch a; perl -0pi -e 's/\"id\": \"A\",\\n/\"id\": \"A\", \"passes\": true,\\n/' {PRD}"
    ));
    let shown = project.runs(&["run", "--commit", "--story", "A"], 3);
    assert_has(
        &shown,
        "It was not committed: no key. A resume tries the commit again.",
    );
    assert_eq!(project.reported("A")["standing"], "open");
    project.open("mended");
    project.runs(&["run", "--resume"], 0);
    assert_eq!(
        (project.work_log(), project.prompt(4)),
        (
            vec![format!("feat: A - $(touch ran) {PRD} a")],
            String::new()
        )
    );
}

#[test]
fn a_kill_after_the_commit_makes_no_second_one() {
    let project = repository("A");
    let hook = ".git/hooks/post-commit";
    project.write(hook, "#!/bin/sh\nrm \"$0\"; touch ../committed; sleep 1");
    std::fs::set_permissions(
        project.path(hook),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    project.agent(&format!("touch a; sed -i s/false/true/ {PRD}"));
    let runner = project.begins(&["run", "--commit"]);
    eventually("the commit is made", || {
        project.outside("committed").exists()
    });
    runner.signal("KILL");
    drop(runner);
    project.runs(&["run", "--resume"], 0);
    assert_eq!(
        (project.work_log(), project.changes()),
        (vec![format!("feat: A - Make A {PRD} a")], String::new())
    );
    assert_eq!(project.reported("A")["evidence"], "proven");
}

#[test]
fn a_watchers_blocked_task_does_not_keep_the_next_from_its_commit() {
    let project = Project::vault(&["a.md", "b.md"]);
    project.write(".gitignore", "Logs/\nRalph/").commit_all();
    for task in files_under(&project.path("Needs_Action")) {
        std::fs::File::open(task)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    project.agent(&format!(
        "[ $n = 1 ] && touch half && echo '{BLOCKED}' || mv Needs_Action/b.md Done/"
    ));
    project.runs(&["watch", "--once", "--commit"], 3);
    assert_eq!(
        project.work_log(),
        ["feat: finish b.md Done/b.md Needs_Action/b.md"]
    );
}
