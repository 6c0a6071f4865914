//! `report`: what a loop has left, for the person who comes back to it.

use serde_json::{Value, json};

use crate::args::Target;
use crate::engine::report::{Point, Report};
use crate::engine::state::records::StoryRecord;
use crate::engine::{Status, limits, report, review, stories};
use crate::error::{Error, Result};
use crate::loops::{Caller, Loops, StoredLoop, all, work_list};
use crate::report::{advice, merging, table};
use crate::sys::clock::now;
use crate::text::words;

pub struct LoopReport<'a> {
    caller: &'a Caller,
    pub stored: StoredLoop,
}

impl<'a> LoopReport<'a> {
    /// Finds the loop that is meant. With no id that is the only unfinished loop, and else the
    /// latest.
    pub fn read(caller: &'a Caller, target: &Target) -> Result<Self> {
        let (project, id) = (
            caller.project(target.folder.ralph_dir.as_deref()),
            target.id.as_deref(),
        );
        let is_unfinished = |stored: &StoredLoop| !stored.state.status.is_finished();
        let found = Loops::for_id(&project, id).choose(caller, id, is_unfinished)?;
        let stored = found
            .or_else(|| all::latest_first(&project).into_iter().next())
            .ok_or_else(|| {
                Error::refused(
                    "there is no loop here",
                    format!("{} starts one.", caller.command("start")),
                )
            })?;
        Ok(Self::of(caller, stored))
    }

    pub fn of(caller: &'a Caller, mut stored: StoredLoop) -> Self {
        stored.notice_interruption();
        if !work_list::is_shown_from_records(&stored) {
            let facts = work_list::read(&stored);
            if let Some(progress) = stories::list_at_rest(&stored.state, &facts)
                .filter(|_| facts.contract_lost.is_none())
            {
                stored.state.runtime.stories = stories::fill_records(&progress);
            }
        }
        Self { caller, stored }
    }

    pub fn text(&self) -> String {
        let state = &self.stored.state;
        let report = Report::of(state);
        let heading = format!(
            "Ralph: loop {}, {} at {}. {}",
            state.id,
            state.status.label(),
            state.position(),
            report.tally
        );
        let mut parts = vec![heading.trim_end().to_owned()];
        let mut section = |heading: &str, points: &[Point]| {
            let lines = |point: &Point| {
                let commands = point
                    .commands
                    .iter()
                    .map(|command| format!("\n      {}", words::one_line(command, 600)));
                format!(
                    "\n  {}{}",
                    words::one_line(&point.text, 1000),
                    commands.collect::<String>()
                )
            };
            if !points.is_empty() {
                parts.push(heading.to_owned() + &points.iter().map(lines).collect::<String>());
            }
        };
        section("Needs you", &report.needs_person);
        section("Doubtful", &report.doubts);
        section("The reviewer's notes", &report.remarks);
        if !report.stories.is_empty() {
            parts.push(columns(&report));
        }
        let is_said = report
            .needs_person
            .iter()
            .any(|point| point.text == state.reason);
        let is_explained =
            !is_said && (report.stories.is_empty() || state.status != Status::Completed);
        let mut rows = vec![
            ("Task", state.title()),
            (
                "Why",
                if is_explained {
                    words::one_line(&state.reason, 600)
                } else {
                    String::new()
                },
            ),
        ];
        rows.extend(self.checks().into_iter().map(|check| ("Check", check)));
        let reviewer = state.runtime.review.reviewer.as_deref().unwrap_or_default();
        rows.extend([
            ("Reviewer", words::one_line(reviewer, 200)),
            (
                "Changed",
                state
                    .runtime
                    .branch
                    .size
                    .map(|size| size.to_string())
                    .unwrap_or_default(),
            ),
            ("Spent", limits::spent(state, now())),
        ]);
        rows.extend(merging::rows(&self.stored));
        rows.push(("Next", advice::next(self.caller, &self.stored)));
        parts.push(table::render("The loop", &rows));
        parts.join("\n\n")
    }

    /// A line for each of the loop's own checks that has been green in a work list.
    pub fn checks(&self) -> Vec<String> {
        let state = &self.stored.state;
        let notes = state
            .runtime
            .stories
            .has_been_green
            .iter()
            .filter(|(command, _)| state.verify.contains(command));
        let describe = |(command, is_green): (&String, &bool)| {
            let command = words::one_line(command, 200);
            match state.status {
                Status::Completed => Some(format!("{command}  (passed on the finished work)")),
                _ => is_green.then(|| {
                    format!("{command}  (has passed in this loop, so each story is held to it)")
                }),
            }
        };
        notes.filter_map(describe).collect()
    }

    pub fn json(&self) -> Value {
        let state = &self.stored.state;
        let report = Report::of(state);
        let points = |points: &[Point]| -> Value {
            points
                .iter()
                .map(|it| json!({"text": it.text, "commands": it.commands}))
                .collect()
        };
        let commands = merging::rows(&self.stored)
            .into_iter()
            .filter(|(label, line)| {
                ["Commit", "Merge", "Remove"].contains(label) && !line.is_empty()
            });
        json!({
            "id": state.id,
            "status": state.status,
            "reason": state.reason,
            "task": state.title(),
            "iterations": state.turns_ended(),
            "needs_person": points(&report.needs_person),
            "doubts": points(&report.doubts),
            "stories": report.stories.iter().map(|(key, record)| story_json(key, record)).collect::<Value>(),
            "shortcuts": review::report::standing(state),
            "review": review::report::review_json(&state.runtime.review.opinion),
            "reviewer": state.runtime.review.reviewer,
            "branch": state.runtime.branch.name,
            "size": state.runtime.branch.size,
            "worked_seconds": state.worked(now()),
            "tokens": state.runtime.tokens,
            "cost_usd": state.runtime.cost,
            "merge": commands.map(|(_, line)| line).collect::<Value>(),
        })
    }
}

pub fn story_json(key: &str, record: &StoryRecord) -> Value {
    json!({
        "id": key,
        "title": record.title,
        "standing": record.standing,
        "evidence": report::evidence(record),
        "commit": record.commits.last(),
        "attempt_ref": record.attempt_ref,
        "question": record.question,
        "shortcuts": record.opinion.shortcuts,
        "review": review::report::review_json(&record.opinion),
        "size": record.size,
        "left_out": record.left_out,
        "turns": record.spent.turns,
        "worked_seconds": record.spent.worked_ms / 1000,
        "tokens": record.spent.tokens,
        "cost_usd": record.spent.cost_usd,
    })
}

/// The stories, in columns that are as wide as their widest cell.
fn columns(report: &Report) -> String {
    const WIDEST: usize = 36;
    let rows = report
        .stories
        .iter()
        .map(|(key, record)| report::row(key, record).map(|cell| words::one_line(&cell, WIDEST)));
    let rows: Vec<_> = [report::COLUMNS.map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .collect();
    let width = |at: usize| {
        rows.iter()
            .map(|row| row[at].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..report::COLUMNS.len()).map(width).collect();
    let line = |row: &[String; report::COLUMNS.len()]| {
        let cells: Vec<String> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:<width$}"))
            .collect();
        format!("  {}", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
