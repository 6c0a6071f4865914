//! `ralph shortcuts`, in real repositories.

use serde_json::{Value, json};

use crate::common::{Project, assert_has};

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
