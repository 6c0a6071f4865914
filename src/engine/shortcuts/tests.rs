//! Runs the examples of cases.txt, and odd input.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fmt::Write;

use proptest::prelude::*;

use super::*;

const CASES: &str = include_str!("cases.txt");

struct Case {
    title: &'static str,
    checks: Vec<&'static str>,
    files: Vec<FileVersions>,
    /// For each shortcut, its kind and its place.
    expected: Vec<&'static str>,
}

fn cases() -> Vec<Case> {
    CASES.split("\n== ").skip(1).map(case).collect()
}

fn case(text: &'static str) -> Case {
    let mut lines = text.lines();
    let mut case = Case {
        title: lines.next().unwrap(),
        checks: Vec::new(),
        files: Vec::new(),
        expected: Vec::new(),
    };
    for line in lines.filter(|line| !line.is_empty()) {
        match line.split_at(1) {
            ("$", check) => case.checks.push(check.trim()),
            ("!", expected) => case.expected.push(expected.trim()),
            ("@", paths) => {
                let (old_path, path) = paths.split_once(" -> ").unwrap_or((paths, paths));
                case.files.push(FileVersions {
                    path: path.trim().to_owned(),
                    old_path: old_path.trim().to_owned(),
                    ..FileVersions::default()
                });
            }
            (sign, code) => {
                assert!(" +-".contains(sign), "{}: {line}", case.title);
                let file = case.files.last_mut().unwrap();
                for (side, other_sign) in [(&mut file.old, "+"), (&mut file.new, "-")] {
                    if sign != other_sign {
                        writeln!(side, "{code}").unwrap();
                    }
                }
            }
        }
    }
    case
}

/// Reads the files as `evidence::shortcuts` does.
fn find(files: &[FileVersions], checks: &[&str]) -> Vec<Shortcut> {
    let finder = Finder::new(checks);
    let is_changed = |it: &&FileVersions| it.old != it.new || it.old_path != it.path;
    let is_read = |it: &&FileVersions| finder.reads(&it.old_path) || finder.reads(&it.path);
    let changed: Vec<FileVersions> = files
        .iter()
        .filter(is_changed)
        .filter(is_read)
        .cloned()
        .collect();
    let Ok(found) = finder.find(&changed, |is_test| {
        Ok::<_, Infallible>(
            files
                .iter()
                .filter(|it| is_test(&it.path))
                .cloned()
                .collect(),
        )
    });
    found
}

fn kind_and_place(shortcut: &Shortcut) -> String {
    let kind = serde_json::json!(shortcut.kind);
    format!(
        "{} {}:{}",
        kind.as_str().unwrap(),
        shortcut.file,
        shortcut.line
    )
}

#[test]
fn each_example_has_its_shortcuts_and_no_other() {
    let mut wrong = String::new();
    for case in cases() {
        let found: Vec<String> = find(&case.files, &case.checks)
            .iter()
            .map(kind_and_place)
            .collect();
        if found != case.expected {
            writeln!(
                wrong,
                "{}\n  found {found:?}\n  not {:?}",
                case.title, case.expected
            )
            .unwrap();
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn the_manual_lists_the_kinds_that_the_examples_have() {
    let expected = cases().into_iter().flat_map(|case| case.expected);
    let kinds: BTreeSet<&str> = expected.filter_map(|it| it.split(' ').next()).collect();
    let rows = include_str!("../../../docs/shortcuts.md").lines();
    let listed = rows.filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    assert_eq!(kinds, listed.collect());
}

#[test]
fn moving_any_example_to_another_folder_with_new_spacing_is_no_shortcut() {
    for mut case in cases() {
        for file in &mut case.files {
            file.old_path = file.path.clone();
            file.path = format!("app/{}", file.path);
            file.old = file.new.clone();
            file.new = file.old.replace('\n', "  \n\n");
        }
        assert_eq!(find(&case.files, &case.checks), [], "{}", case.title);
    }
}

#[test]
fn a_credential_is_not_shown() {
    let file = FileVersions {
        path: "client.py".into(),
        new: "key = os.getenv('PAY_TOKEN', 'hunter2')\n".into(),
        ..FileVersions::default()
    };
    let text = r#"key=os.getenv("PAY_TOKEN","…")"#;
    let expected = Shortcut::new(ShortcutKind::EnvironmentFaked, "client.py", 1, text);
    assert_eq!(find(&[file], &[]), [expected]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// Any piece of the examples is read as any kind of file.
    #[test]
    fn a_shortcut_names_a_line_that_its_file_has(
        path in prop::sample::select(cases().into_iter().flat_map(|it| it.files).map(|it| it.path).collect::<Vec<_>>()),
        start in 0..CASES.len(),
        noise in "[\"'`/\\\\(){}\\[\\]<#\n é]{0,6}",
        at in 0..600usize,
    ) {
        let piece: String = CASES.chars().skip(start).take(600).collect();
        let side = |other_sign: char| -> String {
            let lines = piece.split_inclusive('\n').filter(|it| !it.starts_with(other_sign));
            lines.flat_map(|it| it.chars().skip(1)).collect()
        };
        let (old, plain) = (side('+'), side('-'));
        let new: String = plain.chars().take(at).chain(noise.chars()).chain(plain.chars().skip(at)).collect();
        let most = old.lines().count().max(new.lines().count());
        let file = FileVersions { old_path: path.clone(), path, old, new };
        for shortcut in find(&[file], &["npm test", "make test", "sh check.sh"]) {
            prop_assert!((1..=most).contains(&(shortcut.line as usize)), "{shortcut}");
        }
    }
}
