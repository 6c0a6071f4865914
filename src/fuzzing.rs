//! The targets of fuzz/. Each gives a reader any bytes, and asserts what holds whatever they are.
#![expect(
    clippy::missing_panics_doc,
    reason = "a panic is how a target reports a find"
)]

use std::convert::Infallible;

use crate::args::slash::Parsed;
use crate::args::{ContextArgs, LoopArgs, ResumeArgs, slash};
use crate::engine::patch::FileVersions;
use crate::engine::review::{answer, messages};
use crate::engine::shortcuts::Finder;
use crate::engine::state::opinion::ReviewVerdict;
use crate::engine::{Action, Cursor, Facts, Loop, Status, TurnReport, decide_now, request};
use crate::evidence::transcript::Transcript;
use crate::evidence::{activity, queue};
use crate::prd::{Prd, Story, checklist, json, lookalike, markdown};
use crate::sys::text;
use crate::text::shell;

/// What follows a slash command, and a command line as the guard reads it.
pub fn arguments(bytes: &[u8]) {
    let line = String::from_utf8_lossy(bytes);
    let _ = (
        slash::parse::<ResumeArgs>("/r", &line),
        slash::parse::<ContextArgs>("/c", &line),
    );
    let parsed = slash::parse::<LoopArgs>("/l", &line);
    let may_be_substitution = line.trim_start().starts_with(['$', '`']);
    if !may_be_substitution && !line.contains(['-', '–', '—', '"', '\'', '“', '‘', '\\', '\r'])
    {
        let is_whole =
            matches!(parsed, Ok(Parsed::Args(args)) if args.prompt.concat() == line.trim());
        assert!(is_whole, "plain text did not arrive as typed");
    }
    shell::read(&line);
    let quoted = shell::read(&format!("echo {}", shell::quote(&line)));
    assert_eq!(
        quoted.iter().map(|it| &it.words[1..]).collect::<Vec<_>>(),
        [[line]]
    );
}

/// An agent's final message.
pub fn promise(bytes: &[u8]) {
    let completes = |message: String| {
        let (mut state, facts) = (
            Loop::default(),
            Facts {
                turn: TurnReport {
                    has_ended: true,
                    message,
                    ..TurnReport::default()
                },
                ..Facts::default()
            },
        );
        let verdict = decide_now(&state, &facts);
        state.apply(&facts, &verdict);
        verdict.action == Action::End(Status::Completed)
    };
    let message = String::from_utf8_lossy(bytes).into_owned();
    let has_tag = message.contains("<promise>") && message.to_lowercase().contains("complete");
    assert!(!completes(message) || has_tag, "it completed with no tag");
}

/// A reviewer's answer.
pub fn review(bytes: &[u8]) {
    let reply = String::from_utf8_lossy(bytes);
    let Ok(review) = answer::read(&reply, &["one".into(), "two".into()]) else {
        return;
    };
    if review.verdict == ReviewVerdict::Accepted {
        assert_eq!(review.criteria.iter().filter(|it| it.met).count(), 2);
        assert!(reply.matches("true").count() >= 2 && review.blocking().next().is_none());
    }
    let shown = messages::refusal(&review) + &messages::question(&review);
    assert!(!shown.contains(char::is_control));
}

/// A transcript, read whole, from its end, and as it grows.
pub fn transcript(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let holding = |bytes| {
        std::fs::write(&file, bytes)
            .ok()
            .and(Transcript::open(Some(file.path())))
            .unwrap()
    };
    let (mut lines, start) = (Vec::new(), Cursor::default());
    let half =
        holding(&bytes[..bytes.len() / 2]).forwards(Some(&start), |line| lines.push(line.to_vec()));
    let whole = holding(bytes);
    whole.forwards(Some(&half), |line| lines.push(line.to_vec()));
    let ended = bytes
        .split_inclusive(|&byte| byte == b'\n')
        .filter(|line| line.ends_with(b"\n"));
    assert!(ended.eq(&lines), "a line was lost or read twice");
    let mut from_the_end = bytes.rsplit(|&byte| byte == b'\n');
    whole.backwards(None, u64::MAX, |line| {
        assert_eq!(Some(line), from_the_end.next());
        true
    });
    for since in [None, Some(&start), Some(&half)] {
        activity::final_message(Some(&whole), since, None);
        activity::activity(Some(&whole), since, None);
        activity::failure(&whole, since);
        activity::used_in_a_tool(&whole, since, "a.md");
        queue::waiting(&whole, since);
    }
}

/// A prd.json in any encoding. Taking its marks off must change nothing else.
pub fn prd_json(bytes: &[u8]) {
    let Some(prd) = text::decode(bytes)
        .ok()
        .and_then(|text| json::read(&text).ok())
    else {
        return;
    };
    prd.problems();
    let keys: Vec<&str> = prd.stories.iter().map(Story::key).collect();
    let edited = text::edit(bytes, |text| {
        json::reopen(text, &keys).map_err(|it| it.to_string())
    })
    .unwrap();
    let reopened = json::read(&text::decode(&edited).unwrap()).unwrap();
    assert_eq!((reopened.passed(), outline(&reopened)), (0, outline(&prd)));
}

/// A PRD or plan in Markdown. What is converted must read back as the same stories.
pub fn prd_markdown(bytes: &[u8]) {
    let Ok(text) = text::decode(bytes) else {
        return;
    };
    checklist::read(&text, false);
    lookalike::of(&text, "");
    let Ok(prd) = markdown::read(&text::plain(&text)) else {
        return;
    };
    prd.problems();
    let written = json::read(&prd.to_json()).unwrap();
    assert_eq!(
        (written.passed(), outline(&written)),
        (prd.passed(), outline(&prd))
    );
    assert!(
        written
            .stories
            .iter()
            .map(|it| &it.skipped)
            .eq(prd.stories.iter().map(|it| &it.skipped))
    );
}

fn outline(prd: &Prd) -> Vec<(&str, &str, &[String])> {
    prd.stories
        .iter()
        .map(|it| (it.id.trim(), it.title.trim(), &it.verify[..]))
        .collect()
}

/// An approval request.
pub fn approval(bytes: &[u8]) {
    let Ok(text) = text::decode(bytes) else {
        return;
    };
    request::expiry(&text);
    let tasks = ["EMAIL_1.md", "İé 2.md", "a"].map(String::from);
    let named = request::tasks_named(text.lines().next().unwrap_or_default(), &text, &tasks);
    assert!(named.iter().all(|name| tasks.contains(name)));
}

/// A file before and after a change, with a form feed between the two. It is read as each kind of
/// file. A file that only moves has no shortcut.
pub fn shortcuts(bytes: &[u8]) {
    const PATHS: &str = "test_a.py a.py conftest.py a.test.js a.ts a.rs a_test.go ATest.java \
                         a_spec.rb check.sh Makefile package.json pyproject.toml jest.config.js \
                         .github/workflows/a.yml";
    let text = String::from_utf8_lossy(bytes).replace('\r', "");
    let (old, new) = text.split_once('\x0c').unwrap_or(("", &text));
    let finder = Finder::new(&["sh check.sh", "npm test", "make test"]);
    for path in PATHS.split(' ') {
        let find = |old: &str, folder: &str| {
            let file = FileVersions {
                path: format!("{folder}{path}"),
                old_path: path.to_owned(),
                old: old.to_owned(),
                new: new.to_owned(),
            };
            let Ok(found) = finder.find(&[file], |_| Ok::<_, Infallible>(Vec::new()));
            found
        };
        for shortcut in find(old, "") {
            assert!((1..=text.lines().count()).contains(&(shortcut.line as usize)));
            assert!(!shortcut.to_string().contains(char::is_control));
        }
        assert_eq!(find(new, "moved/"), []);
    }
}
