//! Large PRDs.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use super::{Case, RALPH};

fn with_prd(scratch: &Path, name: &str, stories: usize) -> Case {
    let case = Case::new(scratch, name, RALPH);
    let mut text = "# PRD: Shop\n\n## User Stories\n".to_owned();
    for n in 1..=stories {
        let needs = if n > 1 { format!("**Depends on:** US-{:03}\n", n - 1) } else { String::new() };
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

pub fn converting(scratch: &Path) -> [Case; 2] {
    let case = |name, stories| Case {
        arguments: &["prd", "convert", "prd.md"],
        prepare: |dir| drop(fs::remove_file(dir.join("project/Ralph/prd.json"))),
        prints: "stories, 0 passed",
        ..with_prd(scratch, name, stories)
    };
    [
        Case { limit: Some(50.0), ..case("1,000 stories", 1000) },
        Case { target: Some(12.0), ..case("10,000 stories", 10_000) },
    ]
}

pub fn looping(scratch: &Path) -> [Case; 2] {
    [("10 stories", 10), ("1,000 stories", 1000)].map(|(name, stories)| {
        let case = with_prd(scratch, name, stories);
        case.command(&["prd", "convert", "prd.md"]).output().unwrap();
        case.command(&["start", "--max-iterations=0", "--story-attempts=0", "--stall-limit=0"])
            .output()
            .unwrap();
        Case { prints: "US-001", ..case }
    })
}
