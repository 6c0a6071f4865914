//! Large PRDs.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use crate::case::{Case, RALPH, table};
use crate::figures::Target::AtMost;

fn with_prd(scratch: &Path, name: &str, stories: usize) -> Case {
    let case = Case::new(scratch, name);
    let mut text = "# PRD: Shop\n\n## User Stories\n".to_owned();
    for n in 1..=stories {
        let needs = if n > 1 {
            format!("**Depends on:** US-{:03}\n", n - 1)
        } else {
            String::new()
        };
        write!(
            text,
            "\n### US-{n:03}: List the orders of shop {n}\n\
             **Description:** As a clerk, I want to see the orders of shop {n}, so that I can pack them.\n{needs}\n\
             **Acceptance Criteria:**\n- [ ] `GET /shops/{n}/orders` gives 200\n- [ ] The newest order comes first\n\
             - [ ] A shop with no orders shows an empty list\n- [ ] Typecheck passes\n\n**Verify:** `test -e orders-{n}`\n"
        )
        .unwrap();
    }
    fs::write(case.dir.join("project/prd.md"), text).unwrap();
    case
}

pub fn run(scratch: &Path) {
    let converting = |name, stories| Case {
        prepare: |dir| drop(fs::remove_file(dir.join("project/Ralph/prd.json"))),
        prints: "stories, 0 passed",
        ..with_prd(scratch, name, stories).running(RALPH, &["prd", "convert", "prd.md"])
    };
    let cases = [
        Case {
            time: Some(AtMost(50.0)),
            ..converting("1,000 stories", 1000)
        },
        Case {
            ratio: Some(AtMost(12.0)),
            ..converting("10,000 stories", 10_000)
        },
    ];
    table("ralph prd convert", &cases, 20);
    let looping = |name, stories| {
        let case = with_prd(scratch, name, stories);
        case.run(RALPH, &["prd", "convert", "prd.md"]);
        let no_limits = [
            "--max-iterations=0",
            "--story-attempts=0",
            "--stall-limit=0",
        ];
        case.run(RALPH, &[&["start"], &no_limits[..]].concat());
        Case {
            prints: "US-001",
            ..case
        }
    };
    let cases = [
        looping("10 stories", 10),
        Case {
            ratio: Some(AtMost(2.0)),
            ..looping("1,000 stories", 1000)
        },
        Case {
            prepare: |dir| {
                let prd = dir.join("project/Ralph/prd.json");
                fs::write(&prd, fs::read_to_string(&prd).unwrap() + "\n").unwrap();
            },
            ..looping("1,000 stories, edited in the turn", 1000)
        },
    ];
    table("A Stop of a PRD loop", &cases, 100);
}
