use proptest::prelude::*;

use super::*;
use crate::prd::{checklist, json, skip};

/// Each story as "id|title|criteria".
fn summary(text: &str) -> Vec<String> {
    let describe = |story: &Story| format!("{}|{}|{}", story.id, story.title, story.criteria.len());
    read(text)
        .map(|prd| prd.stories.iter().map(describe).collect())
        .unwrap_or_default()
}

fn doubts(text: &str) -> Vec<String> {
    read(text)
        .unwrap()
        .doubts
        .iter()
        .map(Problem::to_string)
        .collect()
}

#[test]
fn every_field_of_the_usual_form_is_read() {
    let text = format!(
        "# PRD: Email flow\n\nSend mail\nsafely.\n\n## User Stories\n\n{FORM}\n\n### US-002: Send `it`\n\n\
         **Depends on:** us-1 (the form), US-009\n\nMore.\n\n#### Acceptance criteria\n1. One\n   that wraps:\n   - a\n   - b\n2. Two\n\n\
         #### Verify\n```sh\ncd app\nmake\n```\n\n## Goals\n- Not a criterion"
    );
    let prd = read(&text).unwrap();
    assert_eq!(
        (prd.project.as_str(), prd.description.as_str()),
        ("Email flow", "Send mail safely.")
    );
    let [first, second] = &prd.stories[..] else {
        panic!("{prd:?}")
    };
    assert_eq!(
        first.description,
        "As a user, I want to do something, so that I get some benefit."
    );
    assert_eq!(
        (&*first.criteria[0].text, first.criteria[0].line),
        ("Something that can be seen or run", 11)
    );
    assert_eq!(first.verify, ["npm test"]);
    assert_eq!(
        (&*second.title, second.depends_on.join(" ")),
        ("Send `it`", "US-001 US-009".into())
    );
    assert_eq!(
        second
            .criteria
            .iter()
            .map(|it| &*it.text)
            .collect::<Vec<_>>(),
        ["One that wraps: a; b", "Two"]
    );
    assert_eq!(second.verify, ["set -e\ncd app\nmake"]);
}

#[test]
fn each_style_gives_the_same_two_stories() {
    for (ids, text) in [
        (
            ["US-1", "US-2"],
            "# T\n- [US-1: A](#a)\n- [US-2: B](#b)\n## US-1: A\n## Acceptance Criteria\n- x\n- y\n## US-2: B\n## Acceptance Criteria\n- z\n## Status\n| Id | State |\n|-|-|\n| US-1 | open |",
        ),
        (
            ["User Story 1", "User Story 2"],
            "### User Story 1 - A (Priority: P1) 🎯 MVP\n**Why this priority**: so\n\n**Acceptance Scenarios**:\n\n1. x\n2. y\n\n---\n### User Story 2 - B (Priority: P2)\n**Acceptance Scenarios**:\n1. z\n### Edge Cases\n- no",
        ),
        (
            ["Requirement 1", "Requirement 2"],
            "## Requirements\n### Requirement 1\n**User Story:** A\n#### Acceptance Criteria\n1. x\n2. y\n### Requirement 2: B\n#### Acceptance Criteria\n1. z",
        ),
        (
            ["Story 1.1", "Story 1.2"],
            "## Epic 1: E\n### Story 1.1: A\n**Acceptance Criteria:**\n\n**Given** a\n**When** b\n**Then** c\n\n**Given** d\n**Then** e\n**And** f\n### Story 1.2 B\n#### Acceptance Criteria\n```gherkin\nScenario: z\n  Given a\n```",
        ),
        (
            ["US-1", "US-2"],
            "**US-1: A**\n- **As a** user\n\n**Acceptance Criteria**:\n\n**Form**\n- x\n\n**Server**\n- y\n\n**Technical notes**\n- no\n\n**US-2: B**\nAC:\n- z\n\n**Effort**: small\n- no",
        ),
        (
            ["US-1", "US-2"],
            "- **US-1**: A\n  - Acceptance criteria:\n    - x\n    - y\n  - Priority: high\n- US-2 B\n  - [ ] z",
        ),
        (
            ["US-1", "US-2"],
            "## Historyjki\n- ID: US-1\n- Tytuł: A\n- Kryteria akceptacji:\n  - x\n  - y\n\n- ID: US-2\n- Tytuł: B\n- Kryteria akceptacji:\n  - z",
        ),
        (
            ["GH-1", "GH-2"],
            "# T\n## 10. User stories\n### 10.1 A\n- **ID**: GH-1\n- **Acceptance criteria**:\n  - x\n  - y\n### 10.2 B\n- **ID**: GH-2\n- **Acceptance criteria**:\n  - z",
        ),
        (
            ["US-1", "US-2"],
            "| ID | Priority | Title | Acceptance criteria |\n|-|-|-|-|\n| **US-1** | High | A | 1. x<br>2. y |\n| US-2 | Low | B | z |",
        ),
        (
            ["US-1", "US-2"],
            "### US-1: A\n| Field | Value |\n|-|-|\n| **Acceptance Criteria** | - x<br>- y |\n### US-2: B\n#### Acceptance criteria\n| # | Criterion |\n|-|-|\n| 1 | z |",
        ),
        (
            ["Käyttötapaus 1", "Käyttötapaus 2"],
            "# T\n## 1. Johdanto\n##### Käyttötapaus 1: A\nHyväksymiskriteerit:\n- x\n- y\n##### Käyttötapaus 2: B\nHyväksymiskriteerit:\n- z",
        ),
        (
            ["3.1", "3.2"],
            "# T\n## 2. Ziele\n- no\n## 3. Funktionen\n### 3.1 A\n**Akzeptanzkriterien**\n- x\n- y\n### 3.2 B\n**Akzeptanzkriterien**\n- z",
        ),
        (
            ["US-001", "US-002"],
            "# T\n## User Stories\n### Admin\n**A**\nAs an admin, I want it.\n\nAcceptance criteria:\n- x\n- y\n\n**B**\nAs an admin, I want more.\n\nAcceptance criteria:\n- z",
        ),
        (
            ["US-1", "BUG-7"],
            "## User Stories\n### US-1: A\n- [ ] x\n- [ ] y\n### BUG-7: B\nDone when:\n- z",
        ),
        (
            ["Task 1", "Task 2"],
            "```markdown\n# Plan\n## Task 1: A\n- [ ] x\n- [ ] y\n## Task 2: B\n- [ ] z\n```\n",
        ),
    ] {
        assert_eq!(
            summary(text),
            [format!("{}|A|2", ids[0]), format!("{}|B|1", ids[1])],
            "{text}"
        );
    }
}

#[test]
fn sentences_are_stories_and_get_ids() {
    for text in [
        "## User Stories\nWe heard:\n\n### Admin\n1. **As a user**, I want a.\n2. As a user,\n   I want b.\n## Goals\n- no",
        "## Stories\n- Users\n  - As a user, I want a.\n  - As a user, I want b.",
        "## User Stories\n**As a** user,\n**I want** a.\n\n- a detail\n\n**As a** user,\n**I want** b.",
        "## User stories\n| # | As a… | I want |\n|-|-|-|\n| 1 | user | a. |\n| 2 | user | b. |",
        "# T\nAs a result we plan:\n- As a user, I want a.\n- As a user, I want b.\n## Out of scope\n- As a user, I want c.",
    ] {
        assert_eq!(
            summary(text),
            [
                "US-001|As a user, I want a.|0",
                "US-002|As a user, I want b.|0"
            ],
            "{text}"
        );
    }
}

#[test]
fn a_document_with_no_stories_is_not_given_any() {
    for text in [
        "",
        "# Spec\n## 1. Overview\n### 1.1 Aim\n- [ ] ship\n## Phase 1: Build\n1. code\n## Acceptance Criteria\n- [ ] works",
        "# Guide\nWrite stories so:\n```\n### US-001: Title\n```\n<!--\n### US-002: Old\n-->\nStory 3 was dropped.",
    ] {
        assert_eq!(
            read(text).unwrap_err().message,
            "it has no stories",
            "{text}"
        );
    }
}

#[test]
fn what_looks_like_a_story_and_is_left_out_is_reported() {
    let text = "## Stories\n### US-1: A\n## Future\n- US-2: B\n- As a user, I want c.\n## Acceptance criteria\n- x\n\n<h3>US-3: D</h3>";
    let found: Vec<String> = doubts(text)
        .iter()
        .map(|it| it.chars().take(18).collect())
        .collect();
    assert_eq!(
        found,
        [
            "line 4: US-2 is on",
            "line 5: this reads",
            "line 6: these crit",
            "line 9: US-3 is in"
        ]
    );
    assert_eq!(
        summary("### US-1: A\n### US-1: B"),
        ["US-1|A|0", "US-1|B|0"]
    );
}

#[test]
fn ticked_work_passes_and_priorities_count_when_all_have_one() {
    let prd =
        read("### US-1: A (P2)\n- [x] x\n### US-2: B\n**Priority:** 1\n- [x] x\n- [ ] y").unwrap();
    assert_eq!(
        prd.stories
            .iter()
            .map(|it| (it.passes, it.priority))
            .collect::<Vec<_>>(),
        [(true, Some(2.0)), (false, Some(1.0))]
    );
    assert_eq!(
        read("### US-1: A\n### US-2: B (P0)").unwrap().stories[1].priority,
        None
    );
}

#[test]
fn prose_under_verify_is_never_a_command() {
    let verify = |line: &str| {
        read(&format!("### US-1: A\n{line}")).unwrap().stories[0]
            .verify
            .clone()
    };
    assert_eq!(
        verify("**Verify:** `make a` and `make b`."),
        ["make a", "make b"]
    );
    assert_eq!(
        verify("Acceptance criteria:\n- x\n- Verify: test -f a.txt"),
        ["test -f a.txt"]
    );
    assert_eq!(
        verify("Verify:\n```console\n$ make check\n3 passed\n```"),
        ["make check"]
    );
    assert_eq!(
        verify("Verify: `CI=1 ./t.py` and `bin/check.sh`"),
        ["CI=1 ./t.py", "bin/check.sh"]
    );
    for prose in [
        "Verify: make sure that it works",
        "Verify: open the page",
        "**Verify:** `rm -r data` is refused",
        "- [ ] Verify: `x`",
        "Verify: go back home",
        "Verify: test login by hand",
        "Verify: npm test passes",
        "Verification:\n- `src/cart.test.ts`\n- `GET /cart`\n- `total()`",
        "Verification:\n```sql\ndelete from carts\n```",
        "Verification:\n```\nOpen the cart\n```",
    ] {
        assert_eq!(verify(prose), [""; 0], "{prose}");
    }
}

#[test]
fn a_scenario_is_one_criterion_however_its_steps_are_set() {
    for text in [
        "- Given a, then b\n- When c, then d",
        "**Dado** a\n**Entonces** b\n**Dado** c\n**Entonces** d",
        "Given a\n\nWhen b\n\nThen c\n\nAnd d\n\nGiven e\n\nThen f",
        "**AC1:** a\n**AC2:** b",
        "```\nÉtant donné a\nAlors b\n\nQuand c\nAlors d\n```",
        "```\nFeature: F\n  Some words\nScenario: a\n  Then a Scenario shows\nScenario Outline: b\n```",
        "```\nGiven a\nThen b\n```\n```\nGiven c\nThen d\n```",
        "**Scenario 1**\n```\nGiven a\nThen b\n```\n**Scenario 2**\n```\nGiven c\nThen d\n```",
    ] {
        assert_eq!(
            summary(&format!("### US-1: A\nAcceptance criteria:\n\n{text}")),
            ["US-1|A|2"],
            "{text}"
        );
    }
}

#[test]
fn a_role_and_its_wish_can_be_on_different_lines() {
    assert_eq!(
        summary(
            "# Historias\n## A\nComo socio\nQuiero pagar\n## B\n**Como** socio,\n\n**quiero** salir"
        ),
        ["US-001|A|0", "US-002|B|0"]
    );
    for text in [
        "## Stories\n- **As a cook:**\n  - I want a\n  - I can b\n- As a guest:\n  - I need c",
        "## Stories\n### As a cook\n- I want a\n- I can b\n### As a guest\n- I need c",
        "**As a cook:**\n- I want a\n- I can b\n\n**As a guest:**\n- I need c",
    ] {
        let expected = [
            "US-001|As a cook, I want a|0",
            "US-002|As a cook, I can b|0",
            "US-003|As a guest, I need c|0",
        ];
        assert_eq!(summary(text), expected, "{text}");
    }
    assert_eq!(
        summary("## Stories\n- As a cook\n  - I want a\n  - so that b").len(),
        1
    );
}

#[test]
fn talk_about_stories_makes_none() {
    for text in [
        "# Review\n1. Slow builds\n   - Story 1.1: cache was cold\n   - Story 1.2: disk was full",
        "# Review\n- Story 4.1 (the form) is small\n- Story 4.2 (the list) needs a design",
        "# Design\n## See also\n- Story-9: Caching",
        "# Audit\n## Shape\n- Success criteria: found\n## Depth\n- Success criteria: thin",
        "# Audit\n## Spring\n- Client acceptance: given\n## Autumn\n- Client acceptance: pending",
        "## Stories and flows\n- Persona: a clerk\n- Steps:\n  1. Opens the till",
        "## User stories\n### Personas\n- A clerk\n### User journey\n1. Opens the till",
        "# Stories\nWrite each so: As a [role], I want [goal].",
    ] {
        assert_eq!(summary(text), [""; 0], "{text}");
    }
    let text =
        "## 2. Stories and uses\n### 2.1 Stories\n- As a cook, I want a\n### 2.2 Uses\nCooking.";
    assert_eq!(summary(text), ["US-001|As a cook, I want a|0"]);
}

#[test]
fn an_odd_id_does_not_lose_a_story() {
    let body = "As a cook, I want it.\n\nAcceptance criteria:\n- x\n";
    let headed = |a: &str, b: &str| summary(&format!("# Stories\n## {a}\n{body}## {b}\n{body}"));
    assert_eq!(headed("N1 - A", "P1 - B"), ["N1|A|1", "P1|B|1"]);
    assert_eq!(
        headed("P1: A", "P1: B"),
        ["US-001|P1: A|1", "US-002|P1: B|1"]
    );
    let text = "# Epic 3 - Story 2\nA\n\nAs a cook, I want it.\n## Context\nMore.\n## Acceptance Criteria\n1. x";
    assert_eq!(summary(text), ["Story 2|A|1"]);
    assert_eq!(
        summary("## Epic 1\n- Story 1: A\n## Epic 2\n- Story 1: B"),
        ["Story 1|A|0", "Story 1|B|0"]
    );
}

#[test]
fn a_numbered_heading_that_is_left_out_of_its_series_is_reported() {
    let found = doubts("# T\n## 1. A\nDone when:\n- x\n## 2. B\nSoon.\n## 3. C\nDone when:\n- y");
    assert!(
        matches!(&found[..], [only] if only.starts_with("line 5: this stands among")),
        "{found:?}"
    );
}

#[test]
fn only_what_must_come_first_is_a_dependency() {
    for (text, expected) in [
        ("US-1 through US-3", "US-1 US-2 US-3"),
        ("US-1–US-3, US-2", "US-1 US-2 US-3"),
        ("stories 1 and 3", "US-1 US-3"),
        ("`US-1` (not started), #2", "US-1 US-2"),
        ("US-1 (blocks US-2, US-3)", "US-1"),
        (
            "\n- Required by US-3\n- Blocked by US-1\n- Parallel with US-2",
            "US-1",
        ),
        ("N/A, see US-1", ""),
        ("2 new packages, Node 3", ""),
    ] {
        let prd = read(&format!(
            "## US-1: A\n## US-2: B\n## US-3: C\n## US-4: D\nDependencies: {text}"
        ))
        .unwrap();
        assert_eq!(prd.stories[3].depends_on.join(" "), expected, "{text}");
    }
}

#[test]
fn an_index_or_a_template_adds_no_story_and_a_buried_one_is_reported() {
    let text =
        "## Stories\n- ID: US-1, Title: A\n- ID: US-1\n- Title: A\n- Acceptance criteria:\n  - x";
    assert_eq!(summary(text), ["US-1|A|1"]);
    let text = "## Stories\n> As a \\<person>, I want \\<goal>.\n\nAs Ann, I want <feature> shown.";
    assert_eq!(summary(text), ["US-001|As Ann, I want <feature> shown.|0"]);
    assert_eq!(
        summary("## Stories\n| Story | Title |\n|-|-|\n| 2.1 | A |"),
        ["2.1|A|0"]
    );
    let found = doubts("## US-1: A\n- US-7: the old one\n- US-2: As a cook, I want b.");
    assert!(
        matches!(&found[..], [only] if only.starts_with("line 3: US-2 is only")),
        "{found:?}"
    );
}

#[test]
fn what_is_repeated_for_each_line_is_bounded() {
    let deep = lines::read(&("- ".repeat(5_000) + "x"));
    assert!(deep.iter().all(|line| line.depth <= 32));
    let table = lines::read(&format!("|a|{}|\n|-|-|\n|x|y|", "b".repeat(5_000)));
    assert!(table.iter().all(|line| line.text.len() < 200));
    assert!(marker::read(&format!("US-{}", "1".repeat(5_000))).is_none());
    let needs: Vec<String> = (2..5_000).map(|number| format!("US-{number}")).collect();
    let prd = read(&format!(
        "## US-1: A\nDepends on: {}\n\n- [ ] x",
        needs.join(", ")
    ))
    .unwrap();
    let errors = prd.problems().iter().filter(|it| it.is_error()).count();
    assert_eq!((prd.stories[0].depends_on.len(), errors), (needs.len(), 20));
}

#[test]
fn criteria_end_where_their_writer_ends_them() {
    for text in [
        "1: a\n2: b\nthat wraps",
        "- a\n- Verify: `make`\n- Depends on: none\n- b",
        "- Requires: a login\n- b",
        "- a\n- b\n\n**Definition of Done:**\n- [ ] reviewed",
    ] {
        let text = format!("## Stories\n### A\n**Acceptance criteria:**\n{text}");
        assert_eq!(summary(&text), ["US-001|A|2"], "{text}");
    }
}

const TASKS: &str = "\
# Tasks: Ferry times

**Input**: The documents in specs/004-ferry/

## Phase 1: Groundwork
- [X] T001 Create the crate
- [ ] T002 [P] [Ops] Add a job that
  builds the crate
- [ ] ~~T003~~ Add a cache

## Phase 2: User Story 1 - See departures (Priority: P1)
**Goal**: A traveller sees the next ferry.

### Tests for User Story 1
- [ ] **T004** [P] [US1] Test the list (depends on T001-T002, T005, T099)
  - [ ] An empty day shows a note
- [-] T005 [US1] Test the map
- [ ] Tidy up

## Future work
- [ ] T006 Sell tickets

## User Story Dependencies
- **User Story 1 (P1)**: after the groundwork
- T004 needs T002
- [x] T001 Create the crate
";

#[test]
fn spec_kits_tasks_are_the_stories_with_their_phase_as_context() {
    for text in [TASKS, &TASKS.replace("Tasks: ", "")] {
        let expected = [
            "T001|Create the crate|0",
            "T002|[Ops] Add a job that builds the crate|0",
            "T003|Add a cache|0",
            "T004|Test the list (depends on T001-T002, T005, T099)|1",
            "T005|Test the map|0",
            "T006|Sell tickets|0",
        ];
        assert_eq!(summary(text), expected);
        let prd = read(text).unwrap();
        assert_eq!((prd.project.as_str(), prd.passed()), ("Ferry times", 1));
        assert_eq!(
            skip::names(&prd.stories),
            ["T003 (cancelled)", "T005 (skipped)", "T006 (deferred)"]
        );
        assert_eq!(prd.stories[3].depends_on, ["T001", "T002"]);
        assert_eq!(
            prd.stories[3].description,
            "User story: US1\n\nPart of: Phase 2: User Story 1 - See departures (Priority: P1)\n\
             Goal: A traveller sees the next ferry.\n\nPart of: Tests for User Story 1\n\n\
             Input: The documents in specs/004-ferry/"
        );
        assert_eq!(
            prd.problems()
                .iter()
                .map(|problem| problem.line)
                .collect::<Vec<_>>(),
            [18]
        );
    }
}

#[test]
fn tasks_can_be_headings_and_do_not_displace_stories_that_are_told_in_full() {
    let prd = read("## Phase 1\n### T001 [P]: A\nText.\n### T002 B\n## Progress\n- [x] T001 done")
        .unwrap();
    let found: Vec<_> = prd
        .stories
        .iter()
        .map(|story| (story.heading(), story.passes))
        .collect();
    assert_eq!(
        found,
        [("T001: A".to_owned(), true), ("T002: B".to_owned(), false)]
    );
    assert_eq!(
        summary("## T9: A\n## Task 2: Group\n- [ ] T99 B\n- [ ] T100 C"),
        ["T9|A|0", "T99|B|0", "T100|C|0"]
    );
    let phase = "## Phase 3\n### Goal\nAs a cook, I want a.\n### Work\n- [ ] T001 [US1] A";
    assert_eq!(summary(phase), ["T001|A|0"]);
    assert!(
        read(phase).unwrap().stories[0]
            .description
            .contains("Goal\nAs a cook, I want a.")
    );
    for text in [
        "### US-1: A\nAcceptance criteria:\n- x\n## Work\n- [ ] T001 [US1] a\n- [ ] T002 [US1] b",
        "### US-1: A\nAcceptance criteria:\n- x\n\nTasks:\n- [ ] T001 a\n- [ ] T002 b",
    ] {
        assert_eq!(summary(text), ["US-1|A|1"], "{text}");
    }
}

#[test]
fn requirement_headings_are_stories_where_there_are_no_others() {
    let text = "### 4.1 Till\n#### FR-1: A\nIt adds.\n**Consequences (testable):**\n- x\n- y\n\n\
                **Out of Scope:**\n- no\n#### FR-2: B\n### 4.2 Stock\n#### FR-3: C\n### NFR-1: Speed";
    assert_eq!(summary(text), ["FR-1|A|2", "FR-2|B|0", "FR-3|C|0"]);
    assert_eq!(
        summary("## FR1 A\nText.\n## FR-PAY-2 — B\nText."),
        ["FR1|A|0", "FR-PAY-2|B|0"]
    );
    assert_eq!(
        summary("## US-1: A\n## Requirements\n### FR-1: B\n### FR-2: C"),
        ["US-1|A|0"]
    );
    assert_eq!(
        summary("## Choice 1: A\nConsequences:\n- x\n## Choice 2: B\nConsequences:\n- y"),
        [""; 0]
    );
}

#[test]
fn a_status_or_a_stroke_skips_a_story_and_the_json_keeps_that() {
    let prd =
        read("## US-1: A\n**Status:** Deferred to May\n## ~~US-2: B~~\n## US-3: ~~C~~ D").unwrap();
    let written = json::read(&prd.to_json()).unwrap();
    assert_eq!(
        skip::names(&written.stories),
        ["US-1 (deferred)", "US-2 (cancelled)"]
    );
}

#[test]
fn a_no_break_space_leaves_no_box_in_a_criterion() {
    for space in ["\u{a0}", "\u{202f}", "&nbsp;"] {
        for list in [
            "-_[ ] a\n-_[x] b",
            "- [_] a\n- [x]_b",
            "1._[_]_a\n2._[x]_b",
            "__-_[ ] a\n__-_[x] b",
        ] {
            let text = format!("###_US-1: A\n**Acceptance Criteria:**\n{list}").replace('_', space);
            let criteria = read(&text).unwrap().stories.remove(0).criteria;
            let found: Vec<_> = criteria
                .iter()
                .map(|it| (it.text.as_str(), it.line))
                .collect();
            assert_eq!(found, [("a", 3), ("b", 4)], "{text}");
        }
    }
    let prd = read("### US-1: A\nAcceptance criteria:\n•\u{a0}[x] a").unwrap();
    assert_eq!(
        (prd.stories[0].criteria[0].text.as_str(), prd.passed()),
        ("a", 1)
    );
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn no_input_panics_the_readers(
        text in "(\n|\n\n|# |### |- |  |1\\. |\\[ \\] |\\*\\*|`|```|\\||\\|-\\|\n|---\n|> |<br>|:|US-1|Story İ2|要件３|User Stories|ID|Acceptance Criteria|Verify|Depends on|As a |I want |Given | to |P1|Epic 1|T001 |FR-1|\\[P\\]|~~|\u{a0}|PRD|é|\\(P1\\)){0,60}",
    ) {
        let _ = checklist::read(&text, false);
        if let Ok(prd) = read(&text) {
            let _ = prd.problems();
            prop_assert_eq!(json::read(&prd.to_json()).unwrap().stories.len(), prd.stories.len());
        }
    }
}
