use crate::driver::*;

#[test]
fn a_state_that_cannot_be_read_lets_the_agent_stop_and_stays_as_it_is() {
    let deep = format!(
        r#"{{"prompt": "x", "a": {}{}}}"#,
        "[".repeat(200),
        "]".repeat(200)
    );
    let huge = format!(r#"{{"prompt": "{}"}}"#, "x".repeat(32 << 20));
    for (state, cause) in [
        (
            "{\n  \"prompt\": \"x\"\n  \"a\": 1\n}",
            "expected `,` or `}` at line 3",
        ),
        ("", "EOF while parsing"),
        ("[]", "expected an object"),
        (
            r#"{"a.md": {"status": "completed"}}"#,
            "neither a \"prompt\" nor",
        ),
        (
            "{\"prompt\": \"x\",\n\"max_iterations\": \"ten\"}",
            "found \"ten\" at line 2",
        ),
        (
            r#"{"prompt": "x", "max_iterations": -1}"#,
            "expected a whole number",
        ),
        (
            r#"{"prompt": "x", "completion_strategy": "vibes"}"#,
            "is not a strategy",
        ),
        (r#"{"version": 2, "prompt": ["x"]}"#, "from a newer Ralph"),
        (&deep, "recursion limit"),
        (&huge, "larger than 32 MiB"),
    ] {
        let project = Project::new();
        let session = project.looping("work");
        project.write("Ralph/state.json", state);
        session.stops("").stops_with("state.json").tells(cause);
        project.session("b").stops("").stops_with(cause);
        assert_eq!(
            (
                project.ralph(&["status"]).code,
                project.ralph(&["cancel"]).code
            ),
            (1, 1)
        );
        session
            .types("ralph-loop", "another")
            .tells(cause)
            .goes_on();
        assert!(project.read("Ralph/state.json") == state);
    }
}

#[test]
fn a_state_as_windows_saves_it_reads_like_a_clean_one() {
    let saved = format!("\u{feff}{}", ORCHESTRATED.replace('\n', "\r\n"));
    for bytes in [
        saved.clone().into_bytes(),
        saved.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let project = Project::vault(&["EMAIL_urgent_client.md"]);
        project
            .write("Ralph/state.json", bytes)
            .session("a")
            .stops("")
            .prompts("iteration 4 of 10");
    }
}

#[test]
fn an_input_that_cannot_be_read_lets_the_agent_stop() {
    let project = Project::new();
    let session = project.looping("work");
    let deep = format!(
        r#"{{"session_id": "a", "x": {}{}}}"#,
        "[".repeat(200),
        "]".repeat(200)
    );
    for (input, cause) in [
        (b"".to_vec(), "EOF"),
        (b"\xff\x00\x01".to_vec(), "line 1"),
        (b"{}".to_vec(), "no session_id"),
        (br#"{"session_id": 7}"#.to_vec(), "expected a string"),
        (deep.into_bytes(), "recursion limit"),
        (vec![b' '; 33 << 20], "larger than 32 MiB"),
    ] {
        Reply::of(&run(&mut session.command("stop"), &input))
            .stops_with("the hook's input")
            .tells(cause);
    }
    assert_eq!(project.standing(), "running 1");
}

#[test]
fn a_hook_that_is_called_wrongly_still_exits_0() {
    let project = Project::new();
    for arguments in [
        &["hook"][..],
        &["hook", "stpo"],
        &["hook", "stop", "--fast"],
    ] {
        Reply::of(&project.ralph(arguments)).stops_with("is no hook event");
    }
    assert_has(&project.ok(&[]), "Usage");
}

#[test]
fn a_prompt_over_a_mebibyte_is_refused() {
    let project = Project::new();
    let big = "x".repeat((1 << 20) + 1);
    let session = project.write("big.md", &big).session("a");
    session
        .types("ralph-loop", &big)
        .stops_with("larger than 1 MiB");
    session
        .types("ralph-loop", "--prompt-file big.md")
        .stops_with("larger than 1 MiB");
    assert!(!project.exists("Ralph"));
}

#[test]
fn a_record_that_cannot_be_written_pauses_the_loop_and_is_written_later() {
    let project = Project::new();
    let session = project.looping("work");
    project.write("Ralph/progress.txt/", "");
    session
        .stops("One.")
        .stops_with("paused")
        .tells("progress.txt");
    std::fs::remove_dir(project.path("Ralph/progress.txt")).unwrap();
    session.types("ralph-resume", "").prompts("iteration 2");
    session.stops(CLAIM).stops_with("completed");
    assert_eq!(project.logged("Ralph/Logs"), [1, 2]);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    use serde_json::json;

    use crate::driver::*;

    fn contents(project: &Project) -> Vec<(std::path::PathBuf, Vec<u8>)> {
        files_under(&project.root)
            .into_iter()
            .map(|path| (path.clone(), std::fs::read(path).unwrap()))
            .collect()
    }

    #[test]
    fn a_full_disk_lets_the_agent_stop_and_loses_nothing() {
        let project = Project::new();
        let session = project.looping("work");
        session.stops("One.");
        let before = contents(&project);
        let mut quota = project.command("sh");
        quota.args(["-c", "ulimit -f 0; exec \"$0\" hook stop", RALPH]);
        Reply::of(&run(&mut quota, &session.input(json!({}))))
            .stops_with("state.json")
            .tells("too large");
        assert_eq!(contents(&project), before);
    }

    #[test]
    fn a_read_only_folder_lets_the_agent_stop_and_loses_nothing() {
        let project = Project::new();
        let session = project.looping("work");
        let before = contents(&project);
        // Permissions do not bind root, so then the hook runs as nobody, from a copy that nobody can reach.
        let copy = project.outside("ralph");
        let prepare = "cp \"$0\" \"$1\" && chmod -R a+rwX .. && chmod a-w Ralph";
        assert_eq!(
            run(
                project
                    .command("sh")
                    .args(["-c", prepare, RALPH])
                    .arg(&copy),
                b""
            )
            .code,
            0
        );
        let mut hook = project.command(&copy);
        if project.root.metadata().unwrap().uid() == 0 {
            hook.uid(65534).gid(65534);
        }
        let reply = Reply::of(&run(hook.args(["hook", "stop"]), &session.input(json!({}))));
        run(project.command("chmod").args(["u+w", "Ralph"]), b"");
        reply.stops_with("state.json").tells("Permission denied");
        assert_eq!(contents(&project), before);
    }

    #[test]
    fn a_pipe_in_place_of_a_file_does_not_hang_the_hook() {
        let project = Project::new();
        let session = project.looping("work");
        run(project.command("mkfifo").arg(&session.transcript), b"");
        session.stops("").goes_on();
        project.remove("Ralph/state.json");
        run(project.command("mkfifo").arg("Ralph/state.json"), b"");
        session.stops("").stops_with("not a regular file");
    }
}
