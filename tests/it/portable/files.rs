use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::*;

#[test]
fn a_state_is_replaced_while_another_program_keeps_opening_it() {
    let (project, done) = (Project::new(), AtomicBool::new(false));
    let session = project.looping("work");
    let replies = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                let open = std::fs::File::open(project.path("Ralph/state.json"));
                std::thread::sleep(Duration::from_millis(100));
                drop(open);
                std::thread::sleep(Duration::from_millis(30));
            }
        });
        let replies = scope
            .spawn(|| [(); 4].map(|()| session.stops("Not yet.")))
            .join();
        done.store(true, Ordering::Relaxed);
        replies.unwrap()
    });
    assert_eq!(project.standing(), "running 5", "{replies:?}");
}

#[test]
fn paths_may_be_typed_with_the_platforms_own_separator() {
    let project = Project::vault(&["a.md"]);
    project
        .write("tests/unit/a.py", "1")
        .write("docs/task.md", "Do a.md");
    let native = |path: &str| path.replace('/', std::path::MAIN_SEPARATOR_STR);
    let [prompt, task, tests] = ["docs/task.md", "Needs_Action/a.md", "./tests/unit/"].map(native);
    let session = project.looping(&format!(
        "--prompt-file {prompt} --task-file {task} --protect {tests}"
    ));
    project
        .write("tests/unit/a.py", "2")
        .rename("Needs_Action/a.md", "Done/a.md");
    session.stops("").prompts("tests/unit/a.py is protected");
    project.write("tests/unit/a.py", "1");
    session.stops("").stops_with("completed");
}

#[cfg(windows)]
#[test]
fn approved_is_guarded_however_its_path_is_spelt() {
    let project = Project::vault(&["a.md"]);
    let session = project.looping("do a.md");
    let native = project.root.to_str().unwrap();
    let in_bash = format!(
        "/{}{}",
        native[..1].to_lowercase(),
        native[2..].replace('\\', "/")
    );
    for (folder, is_refused) in [("Approved", true), ("Done", false)] {
        for line in [
            format!("mv x '{in_bash}/{folder}/'"),
            format!("cd '{in_bash}' && mv x {folder}"),
            format!("mv x '{}\\{folder}'", native.to_uppercase()),
            format!("cmd //c 'move Pending_Approval\\x {folder}\\'"),
            format!("cmd.exe /d /c copy x {folder}"),
        ] {
            let reply = session.uses("Bash", &serde_json::json!({"command": line}));
            assert_eq!(
                reply.0["hookSpecificOutput"]["permissionDecision"] == "deny",
                is_refused,
                "{line}"
            );
        }
    }
}
