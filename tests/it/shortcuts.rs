//! `ralph shortcuts`, in real repositories.

use serde_json::{Value, json};

use crate::common::{Project, RALPH, assert_has, files_under};
use crate::driver::{Run, run};

const STUB: &str = "fn a() { todo!() }\n";
const TEST: &str = "it('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n";

fn skipped() -> String {
    TEST.replace("it(", "it.skip(")
}

fn with_a_test() -> Project {
    let project = Project::new();
    project.write("test/add.test.js", TEST).commit_all();
    project
}

#[test]
fn a_shortcut_is_listed_and_exits_1() {
    let project = with_a_test();
    assert_eq!(project.ok(&["shortcuts"]), "No shortcuts found.\n");
    project.write("test/add.test.js", skipped());
    let run = project.ralph(&["shortcuts"]);
    let line = "test/add.test.js:1: test skipped: it.skip('adds', () => {\n";
    assert_eq!((run.code, run.out.as_str()), (1, line));
    let run = project.ralph(&["shortcuts", "--json"]);
    let expected = json!({"shortcuts": [{
        "kind": "test_skipped", "file": "test/add.test.js", "line": 1,
        "text": "it.skip('adds', () => {",
    }]});
    let printed: Value = serde_json::from_str(&run.out).unwrap();
    assert_eq!((run.code, printed), (1, expected));
}

#[test]
fn what_cannot_be_read_exits_2_and_names_the_cause() {
    let outside = Project::new().ralph(&["shortcuts", "--json"]);
    assert_eq!((outside.code, outside.out.as_str()), (2, ""));
    assert_has(&outside.err, "not in a git repository");
    let project = with_a_test();
    for base in [
        "nope",
        "",
        "HEAD..HEAD",
        "^HEAD",
        "HEAD:test/add.test.js",
        "--all",
    ] {
        let run = project.ralph(&["shortcuts", "--", base]);
        assert_eq!((run.code, run.out.as_str()), (2, ""), "{base}");
        assert_has(&run.err, &format!("git knows no commit `{base}`"));
    }
}

/// The kind, file and line of each shortcut that the command lists.
#[track_caller]
fn listed(run: &Run) -> Vec<String> {
    let printed: Value = serde_json::from_str(&run.out).expect(&run.err);
    let shortcuts = printed["shortcuts"].as_array().unwrap();
    assert_eq!(run.code, i32::from(!shortcuts.is_empty()));
    let text = |it: &Value| it.as_str().unwrap().to_owned();
    let place = |it: &Value| format!("{} {}:{}", text(&it["kind"]), text(&it["file"]), it["line"]);
    shortcuts.iter().map(place).collect()
}

#[track_caller]
fn since(project: &Project, base: &str) -> Vec<String> {
    listed(&project.ralph(&["shortcuts", "--json", base]))
}

#[test]
fn commits_since_the_base_count_with_staged_and_untracked_files_and_nothing_is_changed() {
    let project = with_a_test();
    project.write("test/add.test.js", skipped());
    project.git(&["commit", "-am", "skip"]);
    assert_eq!(since(&project, "HEAD"), [""; 0]);
    project.write("staged.rs", STUB).git(&["add", "staged.rs"]);
    project
        .write("untracked.rs", STUB)
        .write("ignored.rs", STUB);
    project.write(".gitignore", "ignored.rs\n");
    let standing = || {
        let asked = [["status", "--porcelain"], ["show-ref", "--head"]];
        (asked.map(|it| project.git(&it)), files_under(&project.home))
    };
    let before = standing();
    let expected = [
        "stub_left staged.rs:1",
        "test_skipped test/add.test.js:1",
        "stub_left untracked.rs:1",
    ];
    assert_eq!(since(&project, "HEAD~1"), expected);
    assert_eq!(standing(), before);
}

#[test]
fn it_works_from_a_subfolder_and_before_the_first_commit() {
    let project = Project::new();
    project.write("src/a.rs", STUB).write("web/index.html", "");
    project.git(&["init"]);
    let mut command = project.command(RALPH);
    command.current_dir(project.path("web"));
    let run = run(command.args(["shortcuts", "--json"]), b"");
    assert_eq!(listed(&run), ["stub_left src/a.rs:1"]);
}

#[test]
fn line_endings_encodings_and_a_move_are_no_shortcut_and_hide_none() {
    let project = with_a_test();
    let (name, windows) = ("test/a b é.test.js", |text: &str| {
        text.replace('\n', "\r\n")
    });
    project.remove("test/add.test.js");
    project.write(name, format!("\u{feff}{}", windows(TEST)));
    assert_eq!(since(&project, "HEAD"), [""; 0]);
    let text = windows(&format!("\u{feff}// é\n{}", skipped()));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    project
        .write(name, utf16)
        .write(".gitattributes", "* -diff\n");
    assert_eq!(since(&project, "HEAD"), [format!("test_skipped {name}:2")]);
}

#[test]
fn an_input_is_looked_for_in_the_tests_that_did_not_change() {
    let project = Project::new();
    let test = "def test_area():\n    assert area(17) == 289\n";
    project.write("tests/test_area.py", test).commit_all();
    let product = |side| format!("def area(side):\n    if side == {side}:\n        return 289\n");
    project.write("area.py", product(18));
    assert_eq!(since(&project, "HEAD"), [""; 0]);
    project.write("area.py", product(17));
    assert_eq!(since(&project, "HEAD"), ["input_special_cased area.py:2"]);
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let project = with_a_test();
    project.write("a.rs", "fn a() { todo!() } // \u{1b}[2J\u{9b}\u{7}\n");
    for arguments in [&["shortcuts"][..], &["shortcuts", "--json"]] {
        let out = project.ralph(arguments).out;
        assert_has(&out, "todo!() } // [2J");
        assert!(
            !out.contains(|c: char| c.is_control() && c != '\n'),
            "{out:?}"
        );
    }
}

#[test]
fn a_huge_or_odd_change_hides_no_shortcut() {
    let project = with_a_test();
    project
        .write("huge.js", "let a = 1;\n".repeat(420_000))
        .write("deep.js", "if (a) {".repeat(5000))
        .write("open.py", "f(".repeat(5000))
        .write("binary.py", b"\x89\0\0\0\xff")
        .write("test/add.test.js", skipped());
    assert_eq!(since(&project, "HEAD"), ["test_skipped test/add.test.js:1"]);
}
