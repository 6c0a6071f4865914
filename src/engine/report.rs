//! What a person reads in the morning: what needs them, what is doubtful, and what is proven.

use crate::engine::branch::{loop_ref, short_id};
use crate::engine::state::records::{Grade, Standing, StoryRecord};
use crate::engine::{Loop, Status, Strategy, WaitReason, review};
use crate::text::shell;
use crate::text::words::{commands, count, counted, dollars, list, one_line, sentence, span};

pub const COLUMNS: [&str; 6] = ["Story", "Standing", "Evidence", "Commit", "Size", "Cost"];

/// The report on one loop. It is made from the state alone, so it calls no model, runs no check,
/// and says the same when the files have moved on.
pub struct Report<'a> {
    /// Such as "4 of 6 stories pass: 3 proven and 1 checked." Empty where the loop has no work
    /// list.
    pub tally: String,
    pub needs_person: Vec<Point>,
    pub doubts: Vec<Point>,
    /// What the reviewer remarked on in work that it accepted.
    pub remarks: Vec<Point>,
    /// Each story's key and record, in the file's order.
    pub stories: Vec<(&'a str, &'a StoryRecord)>,
}

/// One thing to know, with the commands that deal with it.
pub struct Point {
    pub text: String,
    pub commands: Vec<String>,
}

impl From<String> for Point {
    fn from(text: String) -> Self {
        Self {
            text,
            commands: Vec::new(),
        }
    }
}

impl<'a> Report<'a> {
    pub fn of(state: &'a Loop) -> Self {
        let records = state.runtime.stories.records.iter();
        let mut stories: Vec<_> = records
            .map(|(key, record)| (key.as_str(), record))
            .collect();
        stories.sort_by_key(|(_, record)| record.position);
        let mut needs_person: Vec<Point> = stories
            .iter()
            .filter_map(|(key, record)| need(state, key, record))
            .collect();
        let cause = cause(state, !needs_person.is_empty());
        needs_person.splice(..0, cause.map(Point::from));
        let told: Vec<&str> = needs_person.iter().map(|it| it.text.as_str()).collect();
        let problems = review::report::open_problems(state, &stories, &told);
        needs_person.extend(problems.into_iter().map(Point::from));
        needs_person.extend(about_files(state));
        let shortcuts = review::report::shortcuts(state, &stories).into_iter();
        Self {
            tally: tally(state),
            needs_person,
            doubts: shortcuts
                .map(Point::from)
                .chain(doubts(state, &stories))
                .collect(),
            remarks: (review::report::remarks(state, &stories).into_iter())
                .map(Point::from)
                .collect(),
            stories,
        }
    }
}

/// A story's cells, in the order of `COLUMNS`. A dash is something that the story does not have.
pub fn row(key: &str, record: &StoryRecord) -> [String; COLUMNS.len()] {
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".to_owned());
    let spent = record.spent;
    let cost = match (spent.cost_usd > 0.0, spent.tokens > 0) {
        (true, _) => dollars(spent.cost_usd),
        (false, true) => count(spent.tokens) + " tokens",
        (false, false) => span(spent.worked_ms / 1000),
    };
    let is_named_by_title = record.title.is_empty() || one_line(key, 200) == record.title;
    let name = if is_named_by_title {
        key.to_owned()
    } else {
        format!("{key} {}", record.title)
    };
    [
        one_line(&name, 200),
        record.standing.label().to_owned(),
        or_dash(evidence(record).map(|it| it.label().to_owned() + &review::report::cell(record))),
        or_dash(record.commits.last().map(|id| one_line(short_id(id), 7))),
        or_dash(record.size.map(|size| size.to_string())),
        or_dash((spent.turns > 0).then(|| format!("{}, {cost}", counted(spent.turns, "turn")))),
    ]
}

/// What a passed story rests on. A mark whose check Ralph has never run is only a claim.
pub fn evidence(record: &StoryRecord) -> Option<Grade> {
    (record.standing == Standing::Passed).then(|| record.grade.unwrap_or(Grade::Claimed))
}

/// The report's `tally`.
pub fn tally(state: &Loop) -> String {
    let total = state.runtime.stories.total;
    let with = |grade: Grade| {
        let records = state.runtime.stories.records.values();
        records.filter(|it| evidence(it) == Some(grade)).count()
    };
    let grades: Vec<String> = Grade::ALL
        .into_iter()
        .filter(|&grade| with(grade) > 0)
        .map(|grade| format!("{} {}", with(grade), grade.label()))
        .collect();
    let passed: usize = Grade::ALL.map(with).iter().sum();
    let what = match (state.strategy(), total) {
        (_, 0) => return String::new(),
        (Strategy::Prd, 1) => "story passes",
        (Strategy::Prd, _) => "stories pass",
        (_, 1) => "box is ticked",
        _ => "boxes are ticked",
    };
    let grades = if grades.is_empty() {
        String::new()
    } else {
        format!(": {}", list(&grades))
    };
    format!("{passed} of {total} {what}{grades}.")
}

/// Why the loop as a whole needs a person, unless its parked stories say that already.
fn cause(state: &Loop, has_parked: bool) -> Option<String> {
    let runtime = &state.runtime;
    let is_needed = match &runtime.awaited {
        Some(WaitReason::Help) if runtime.stories.breakage.is_some() => {
            return runtime.stories.breakage.clone();
        }
        Some(WaitReason::Help) => {
            !has_parked || runtime.streaks.failed_commits > 0 || runtime.review.is_at_fault
        }
        Some(WaitReason::Approval { .. }) => true,
        _ => state.status == Status::Error,
    };
    is_needed.then(|| state.reason.clone())
}

/// What a person must know of the files, whatever became of the stories.
pub fn about_files(state: &Loop) -> Vec<Point> {
    let (notes, mut points) = (&state.runtime.branch, Vec::new());
    if !notes.uncommitted.is_empty() && !state.status.is_going() {
        points.push(
            format!(
                "The changes to {} are not committed.",
                list(&notes.uncommitted)
            )
            .into(),
        );
    }
    if !notes.vanished.is_empty() {
        let paths: Vec<String> = notes
            .vanished
            .iter()
            .map(|name| shell::quote(&format!(":/{name}")))
            .collect();
        points.push(Point {
            text: format!(
                "Your uncommitted changes to {}, from before the loop, are no longer there.",
                list(&notes.vanished)
            ),
            commands: vec![format!(
                "git restore --source {} -- {}",
                loop_ref(&state.id, "start"),
                paths.join(" ")
            )],
        });
    }
    points
}

fn need(state: &Loop, key: &str, record: &StoryRecord) -> Option<Point> {
    let (name, typed) = (one_line(key, 80), shell::quote(&one_line(key, 200)));
    let refusal = record.refusal.as_deref();
    let (mut text, redo) = match record.standing {
        Standing::Blocked => (
            format!(
                "{name} is blocked: {}",
                sentence(record.question.as_deref().unwrap_or_default())
            ),
            Some(format!("ralph story redo {typed} \"YOUR ANSWER\"")),
        ),
        Standing::SetAside => (
            format!(
                "{name} is set aside after {}. {}",
                counted(record.spent.turns, "turn"),
                refusal.unwrap_or("The agent never marked it as done.")
            ),
            Some(format!("ralph story redo {typed} \"A HINT\"")),
        ),
        Standing::Open if state.status != Status::Running => {
            (format!("{name} was sent back. {}", refusal?), None)
        }
        _ => return None,
    };
    if let (Standing::Blocked, Some(refusal), [_, ..]) =
        (record.standing, refusal, record.commits.as_slice())
    {
        text = format!("{text} {refusal}");
    }
    if !record.left_behind.is_empty() {
        text = format!(
            "{text} Its changes to {} are still in the files.",
            list(&record.left_behind)
        );
    }
    let show = record
        .attempt_ref
        .as_ref()
        .map(|name| format!("git show {}", shell::quote(name)));
    let commands = show
        .into_iter()
        .chain(redo.filter(|_| state.status != Status::Cancelled));
    Some(Point {
        text,
        commands: commands.collect(),
    })
}

fn doubts(state: &Loop, stories: &[(&str, &StoryRecord)]) -> Vec<Point> {
    let mut doubts = Vec::new();
    let mut group = |text: &str, fits: &dyn Fn(&StoryRecord) -> bool| {
        let passed = stories
            .iter()
            .filter(|(_, record)| record.standing == Standing::Passed && fits(record));
        let keys: Vec<&str> = passed.map(|(key, _)| *key).collect();
        if !keys.is_empty() {
            doubts.push(format!("{}: {text}", list(&keys)));
        }
    };
    group(
        "the check was green before the work, so it proves nothing.",
        &|it| it.was_green_before == Some(true),
    );
    group("the check was not run before the work.", &|it| {
        it.grade == Some(Grade::Checked) && it.was_green_before.is_none()
    });
    group("the check ran no test.", &|it| it.ran_no_test);
    group(
        "no check of its own was run, so this rests on the agent's word.",
        &|it| evidence(it) == Some(Grade::Claimed) && !it.opinion.is_accepted(),
    );
    group(
        "no check of its own was run, so this rests on the reviewer's reading.",
        &|it| evidence(it) == Some(Grade::Claimed) && it.opinion.is_accepted(),
    );
    if state.runtime.review.reviewer.is_some() {
        group("it passed before the loop had a reviewer.", &|it| {
            !it.opinion.is_accepted()
        });
    }
    for (key, record) in stories {
        let name = one_line(key, 80);
        match record.standing {
            Standing::Passed => {}
            Standing::Skipped if record.note.is_some() || record.reverted_by.is_some() => {
                let how = record
                    .reverted_by
                    .as_ref()
                    .map_or("left out".to_owned(), |id| {
                        format!("dropped by {}", short_id(id))
                    });
                let note = record
                    .note
                    .as_ref()
                    .map(|note| format!(", with the note \"{}\"", one_line(note, 300)));
                doubts.push(format!("{name} was {how}{}.", note.unwrap_or_default()));
                continue;
            }
            _ => continue,
        }
        if !record.broke.is_empty() {
            doubts.push(format!(
                "{name} broke {} at first, and was sent back until that passed.",
                commands(&record.broke)
            ));
        }
        if !record.left_out.is_empty() {
            doubts.push(format!("{name} also changed {}, which its commit leaves out, so the commit alone was not checked.", list(&record.left_out)));
        }
        if !record.shared.is_empty() {
            doubts.push(format!("The commit of {name} has {}, which a person or a failed story may have changed too.", list(&record.shared)));
        }
        if let Some(other) = &record.in_turn_of {
            doubts.push(format!(
                "{name} was marked in a turn for {0}, so its commit may hold work on {0}.",
                one_line(other, 80)
            ));
        }
        if let Some(question) = &record.question {
            doubts.push(format!(
                "{name} passed, but the agent also said that it is blocked: {}",
                sentence(question)
            ));
        }
    }
    let beside = &state.runtime.branch.beside_commits;
    let has_checked_commit = stories.iter().any(|(_, record)| !record.commits.is_empty())
        || (stories.is_empty() && state.status == Status::Completed);
    if has_checked_commit && !beside.is_empty() {
        doubts.push(format!(
            "No commit has the changes to {}, so the branch was not checked without them.",
            list(beside)
        ));
    }
    let never_green = state
        .runtime
        .stories
        .has_been_green
        .iter()
        .filter(|(command, is_green)| !**is_green && state.verify.contains(command));
    if state.status != Status::Completed {
        doubts.extend(never_green.map(|(command, _)| {
            format!(
                "{} has not passed in this loop, so no story was held to it.",
                commands(&[command])
            )
        }));
    }
    doubts.into_iter().map(Point::from).collect()
}
