//! The readers against real documents, which are not part of this repository. `RALPH_TEST_CORPUS` names a
//! folder with prd-md/, prd-json/ and plans/, where each file has a NAME.expected.json beside it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};

/// These stories have six criteria each. Their labels also count two lines of the epic that follows.
const OVERCOUNTED: (&str, [&str; 3]) = (
    "bmad-pt-indented.md",
    ["Story 1.4", "Story 2.4", "Story 3.4"],
);

/// Each document of a kind, with what is expected of it.
fn cases(kind: &str, extension: &str) -> Vec<(PathBuf, Value)> {
    let corpus = std::env::vars_os()
        .find(|(name, _)| name == "RALPH_TEST_CORPUS")
        .expect("set RALPH_TEST_CORPUS")
        .1;
    let paths = std::fs::read_dir(Path::new(&corpus).join(kind))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let case = |path: PathBuf| {
        let stem = path.to_str()?.strip_suffix(".expected.json")?;
        Some((
            format!("{stem}.{extension}").into(),
            serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap(),
        ))
    };
    paths.filter_map(case).collect()
}

/// Runs `ralph` on a file, from an empty project.
fn ralph(arguments: &[&str], file: &Path) -> (Output, Value) {
    let project = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ralph"));
    command
        .env_clear()
        .env("RALPH_HOME", project.path())
        .current_dir(project.path());
    let output = command.args(arguments).arg(file).output().unwrap();
    let json = serde_json::from_slice(&output.stdout).unwrap_or_default();
    (output, json)
}

/// `read` gives what was found, what was expected, and whether Ralph had a doubt. A wrong result without one fails.
fn score(
    kind: &str,
    extension: &str,
    may_miss: usize,
    read: impl Fn(&Path, &Value) -> (Value, Value, bool),
) {
    let (cases, mut missed) = (cases(kind, extension), 0);
    for (path, expected) in &cases {
        let (found, expected, doubted) = read(path, expected);
        if found != expected {
            println!(
                "{}:\n  found    {found}\n  expected {expected}",
                path.display()
            );
            assert!(doubted, "it was misread in silence");
            missed += 1;
        }
    }
    println!(
        "{kind}: {} of {} as expected",
        cases.len() - missed,
        cases.len()
    );
    assert!(!cases.is_empty() && missed <= may_miss);
}

#[test]
fn markdown_gives_the_expected_stories_and_criteria() {
    score("prd-md", "md", 2, |path, expected| {
        let (output, prd) = ralph(&["prd", "convert", "--stdout"], path);
        let (found, expected) = (
            prd["userStories"].as_array().cloned().unwrap_or_default(),
            expected["stories"].as_array().unwrap(),
        );
        let plain = |title: &Value| title.as_str().unwrap().replace("**", "");
        // Ralph numbers the stories that have no id.
        let describe = |(at, story): (usize, &Value)| {
            let has_id = expected.get(at).is_none_or(|it| !it["id"].is_null());
            json!([
                has_id.then_some(&story["id"]),
                plain(&story["title"]),
                story["acceptanceCriteria"].as_array().unwrap().len()
            ])
        };
        let criteria = |story: &Value| {
            let is_overcounted =
                path.ends_with(OVERCOUNTED.0) && OVERCOUNTED.1.iter().any(|id| story["id"] == *id);
            story["criteria"]
                .as_u64()
                .unwrap()
                .min(if is_overcounted { 6 } else { u64::MAX })
        };
        let wanted = expected
            .iter()
            .map(|story| json!([story["id"], plain(&story["title"]), criteria(story)]));
        let doubts = String::from_utf8_lossy(&output.stderr);
        let doubted = !output.status.success()
            || doubts.contains("not made")
            || doubts.contains("belong to no story");
        (
            found.iter().enumerate().map(describe).collect(),
            wanted.collect(),
            doubted,
        )
    });
}

#[test]
fn json_gives_the_expected_counts_or_is_refused() {
    score("prd-json", "json", 2, |path, expected| {
        let (output, report) = ralph(&["prd", "check", "--json"], path);
        let [total, passed] =
            ["total", "passed"].map(|count| expected[count].as_u64().unwrap_or(0));
        (
            json!([report["total"], report["passed"], output.status.success()]),
            json!([total, passed, total > 0]),
            !output.status.success(),
        )
    });
}

#[test]
fn plans_give_the_expected_boxes() {
    score("plans", "md", 0, |path, expected| {
        let (output, _) = ralph(&["start", "--plan"], path);
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let [open, done] = ["open", "done"].map(|count| expected[count].as_u64().unwrap());
        let wanted = if open + done == 0 {
            "has no checkboxes".to_owned()
        } else {
            format!(" {done} of {} ticked", open + done)
        };
        (
            if said.contains(&wanted) {
                &wanted
            } else {
                &said
            }
            .as_str()
            .into(),
            wanted.as_str().into(),
            false,
        )
    });
}
