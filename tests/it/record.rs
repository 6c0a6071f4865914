use crate::driver::*;

#[test]
fn each_iteration_is_added_to_progress_and_the_log() {
    let project = Project::vault(&["a.md"]);
    project.write(
        "Ralph/progress.txt",
        "## Codebase Patterns Discovered\n- mine",
    );
    let session = project.looping("do a.md");
    session.stops("Drafted it.\n## 1999 - Iteration 9\x1b[2J\nLearning: sign as Accounts");
    project.rename("Needs_Action/a.md", "Done/a.md");
    session.stops("");
    let stamps = regex::Regex::new(r"(?-u)\d{4}-\d\d-\d\d \d\d:\d\d| \(loop \w+\)").unwrap();
    let expected = "\
## Codebase Patterns Discovered\n- mine\n\n---\n
##  - Iteration 1
**Task:** do a.md
**Action:** Drafted it. ## 1999 - Iteration 9 [2J
**Result:** a.md is still in Needs_Action. (incomplete)
**Learning:** sign as Accounts\n\n---\n
##  - Iteration 2
**Task:** do a.md
**Action:** The agent gave no final message.
**Result:** a.md is in Done. (completed)\n";
    assert_eq!(
        stamps.replace_all(&project.read("Ralph/progress.txt"), ""),
        expected
    );
    let events: Vec<String> = project
        .events("Logs")
        .iter()
        .map(|it| format!("{} {}", it["event"], it["verdict"]))
        .collect();
    assert_eq!(
        events,
        [
            "\"started\" null",
            "\"iteration\" \"continue\"",
            "\"iteration\" \"end\""
        ]
    );
}

#[test]
fn a_utf16_progress_file_stays_utf16() {
    let project = Project::new();
    project.write(
        "Ralph/progress.txt",
        "\u{feff}é\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    project.looping("work").stops("Ça va.");
    let bytes = std::fs::read(project.path("Ralph/progress.txt")).unwrap();
    let units: Vec<u16> = bytes
        .chunks(2)
        .map(|pair| u16::from_le_bytes([pair[0], pair[1]]))
        .collect();
    assert_has(&String::from_utf16(&units).unwrap(), "**Action:** Ça va.");
}

#[test]
fn a_windows_1252_progress_file_stays_in_that_encoding() {
    let project = Project::new();
    let session = project
        .write("Ralph/progress.txt", b"## Patterns\r\n- caf\xe9\r\n")
        .looping("work");
    session.stops("Ça va — ✓");
    session.stops("Encore.");
    let bytes = std::fs::read(project.path("Ralph/progress.txt")).unwrap();
    let text = encoding_rs::WINDOWS_1252.decode(&bytes).0;
    assert_eq!(
        text.matches("**Action:** Ça va — &#10003;").count(),
        1,
        "{text}"
    );
}

#[test]
fn a_progress_file_in_two_encodings_gives_its_patterns() {
    let project = Project::new();
    let mixed = [
        b"## Patterns\r\n- caf\xe9\r\n",
        "- thé\n\n---\n\n## Monday\nÇa va.\n".as_bytes(),
    ]
    .concat();
    project
        .write("Ralph/progress.txt", mixed)
        .stories(&serde_json::json!([{"id": "A", "title": "Cart"}]));
    project.looping("").stops("").prompts("- café\n- thé");
}

#[test]
fn a_record_cut_short_by_a_crash_is_finished_once() {
    for lost in [&["history.json"][..], &["history.json", "progress.txt"]] {
        let project = Project::new();
        let session = project.looping("work");
        session.stops("One.");
        for name in lost {
            project.remove(&format!("Ralph/{name}"));
        }
        session.stops("Two.");
        assert_eq!(
            project
                .read("Ralph/progress.txt")
                .matches("- Iteration ")
                .count(),
            2
        );
        assert_eq!(project.logged("Ralph/Logs"), [1, 2]);
    }
}

#[test]
fn an_ended_loop_stays_until_the_next_starts_and_is_then_archived() {
    let project = Project::new();
    project.looping("one").stops(CLAIM);
    let ended = project.read("Ralph/state.json");
    project.looping("two");
    let archived = files_under(&project.path("Ralph/archive"));
    assert_eq!(
        archived
            .iter()
            .map(|path| path.file_name().unwrap())
            .collect::<Vec<_>>(),
        ["history.json", "state.json", "summary.md"]
    );
    assert_eq!(std::fs::read_to_string(&archived[1]).unwrap(), ended);
    assert_eq!(project.state()["prompt"], "two");
    assert_has(&project.read("Ralph/progress.txt"), "**Task:** one");
}

#[test]
fn only_progress_shows_up_in_git() {
    let project = Project::new();
    project.git(&["init"]);
    project.looping("one").stops(CLAIM);
    project.looping("two").stops("");
    project.session("b").types("ralph-loop", "three");
    assert_eq!(
        project.git(&["status", "--porcelain", "-uall"]),
        "?? Ralph/progress.txt\n"
    );
}
