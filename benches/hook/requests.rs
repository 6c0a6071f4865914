//! A Stop with many new requests.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::json;

use crate::case::{Case, RALPH, table};
use crate::figures::Target::AtMost;

/// A loop on a whole vault, whose turn has asked about each task. As many old approvals lie in Approved.
fn asking(scratch: &Path, name: &str, requests: usize) -> Case {
    let case = Case::bare(scratch, name);
    case.run(RALPH, &["init", "--vault"]);
    for n in 0..requests {
        fs::write(
            case.path(&format!("Needs_Action/EMAIL_{n}.md")),
            "Answer this.",
        )
        .unwrap();
        fs::write(case.path(&format!("Approved/OLD_{n}.md")), "Sent.").unwrap();
    }
    case.run(RALPH, &["start", "Work through Needs_Action"]);
    case.run(RALPH, &["hook", "stop"]);
    let mut transcript = String::new();
    for n in 0..requests {
        let path = format!("Pending_Approval/SEND_{n}.md");
        let text = format!(
            "source_task: EMAIL_{n}.md\nexpires: 24 hours\n\n{}",
            "Dear client, ".repeat(20)
        );
        fs::write(case.path(&path), &text).unwrap();
        let call = json!({"type": "tool_use", "name": "Write", "input": {"file_path": path, "content": text}});
        writeln!(
            transcript,
            "{}",
            json!({"type": "assistant", "message": {"content": [call]}})
        )
        .unwrap();
    }
    fs::write(case.dir.join("transcript"), transcript).unwrap();
    for name in RESTORED {
        fs::copy(case.path("Ralph").join(name), case.dir.join(name)).unwrap();
    }
    Case {
        prepare: reopen_turn,
        prints: "a person's decision",
        ..case
    }
}

const RESTORED: [&str; 2] = ["state.json", ".snapshot"];

/// Puts the loop back to before the Stop, so that every request is new again.
fn reopen_turn(dir: &Path) {
    let ralph = dir.join("project/Ralph");
    drop(fs::remove_file(ralph.join("approvals.json")));
    for name in RESTORED {
        fs::copy(dir.join(name), ralph.join(name)).unwrap();
    }
}

pub fn run(scratch: &Path) {
    let cases = [
        asking(scratch, "100 requests", 100),
        Case {
            ratio: Some(AtMost(12.0)),
            ..asking(scratch, "1,000 requests", 1000)
        },
    ];
    table("A Stop with a new request for each task", &cases, 20);
}
