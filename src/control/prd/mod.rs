//! `ralph prd`: checking and showing a PRD, converting one, and helping the model write one.

mod convert;
pub mod drafting;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub use self::convert::convert;
use super::{Caller, PrdArgs};
use crate::engine::words::{counted, one_line};
use crate::error::{Error, Result};
use crate::evidence::work;
use crate::prd::{self, Prd, Problem, Story, json, markdown};
use crate::store::Place;
use crate::sys::{file, text};

pub use crate::prd::document::SCHEMA;

/// A PRD in either format, as it was read.
pub struct Reading {
    /// As the caller would type it.
    name: String,
    is_json: bool,
    result: std::result::Result<Prd, Problem>,
    problems: Vec<Problem>,
}

impl Reading {
    pub fn of(caller: &Caller, args: &PrdArgs) -> Result<Self> {
        let place = caller.find_place(args.folder.ralph_dir.as_deref());
        let path =
            args.file.as_ref().or(args.prd.as_ref()).map_or_else(|| place.prd(), |file| caller.path(file));
        if args.file.is_none() && args.prd.is_none() && !path.exists() {
            return Err(Error::refused(
                format!("there is no {}", place.show(&path)),
                "Name a file, or make one with: ralph prd convert FILE",
            ));
        }
        Self::at(&path, caller)
    }

    fn at(path: &Path, caller: &Caller) -> Result<Self> {
        let text = work::text(path)?;
        let is_json = match path.extension().map(|it| it.to_string_lossy().to_lowercase()).as_deref() {
            Some("json" | "jsonc") => true,
            Some("md" | "markdown") => false,
            _ => text.trim_start().starts_with(['{', '[']),
        };
        let result = if is_json { json::read(&text) } else { markdown::read(&text::plain(&text)) };
        let problems = result.as_ref().map_or_else(|problem| vec![problem.clone()], Prd::problems);
        Ok(Self { problems, name: one_line(&file::shown(path, &caller.folder()), 300), is_json, result })
    }

    pub fn is_usable(&self) -> bool {
        !self.problems.iter().any(Problem::is_error)
    }

    /// A line for each problem, as compilers give them.
    fn findings(&self) -> Vec<String> {
        let describe = |problem: &Problem| {
            let severity = if problem.is_error() { "error" } else { "warning" };
            format!("{}: {severity}: {}", self.name, one_line(&problem.to_string(), 400))
        };
        self.problems.iter().map(describe).collect()
    }

    pub fn check(&self) -> String {
        let problems = &self.problems;
        let errors = problems.iter().filter(|problem| problem.is_error()).count();
        let verdict = match (&self.result, errors, problems.len() - errors) {
            (Err(_), ..) if self.is_json => "The file was left as it is.".to_owned(),
            (Err(_), ..) => form(),
            (Ok(prd), 0, 0) => format!("{}: {}. No problems.", self.name, tally(prd)),
            (Ok(prd), errors, warnings) => format!(
                "{}: {}. {}, {}.",
                self.name,
                tally(prd),
                counted(errors, "error"),
                counted(warnings, "warning")
            ),
        };
        [self.findings(), vec![verdict]].concat().join("\n")
    }

    pub fn check_json(&self) -> Value {
        let (total, passed) = self.result.as_ref().map_or((0, 0), |prd| (prd.stories.len(), prd.passed()));
        json!({"total": total, "passed": passed, "problems": self.problems})
    }

    fn prd(&self) -> Result<&Prd> {
        self.result.as_ref().map_err(|problem| {
            if self.is_json {
                Error::unreadable(Path::new(&self.name), problem)
            } else {
                Error::refused(format!("{}: {}", self.name, problem.message), form())
            }
        })
    }

    pub fn show(&self) -> Result<String> {
        let prd = self.prd()?;
        let open: HashSet<&str> = prd.stories.iter().filter(|story| !story.passes).map(Story::key).collect();
        let next = prd::next(prd.stories.iter().filter(|story| !story.passes), |key| open.contains(key));
        let width = prd.stories.iter().map(|story| story.id.chars().count()).max().unwrap_or(0).min(24);
        let describe = |story: &Story| {
            let unmet: Vec<&String> =
                story.depends_on.iter().filter(|key| open.contains(key.as_str())).collect();
            let remark = match next {
                Some(next) if std::ptr::eq(next, story) => "  <- next".to_owned(),
                _ if story.passes || unmet.is_empty() => String::new(),
                _ => format!("  (after {})", crate::engine::words::list(&unmet)),
            };
            let (mark, id) = (if story.passes { 'x' } else { ' ' }, one_line(&story.id, 60));
            format!(
                "  [{mark}] {id:width$}{}{}{remark}",
                if width > 0 { "  " } else { "" },
                one_line(&story.title, 90)
            )
        };
        let branch =
            prd.branch.as_ref().map(|branch| format!(", on {}", one_line(branch, 80))).unwrap_or_default();
        let name = if prd.project.is_empty() {
            self.name.clone()
        } else {
            format!("{} ({}{branch})", one_line(&prd.project, 80), self.name)
        };
        Ok(std::iter::once(format!("{name}: {}", tally(prd)))
            .chain(prd.stories.iter().map(describe))
            .collect::<Vec<_>>()
            .join("\n"))
    }
}

fn form() -> String {
    format!("Write each story like this:\n\n{}", markdown::FORM)
}

fn tally(prd: &Prd) -> String {
    format!(
        "{} {}, {} passed",
        prd.stories.len(),
        if prd.stories.len() == 1 { "story" } else { "stories" },
        prd.passed()
    )
}

/// The Markdown PRD that was written last, where `/prd` and other tools put them.
fn newest_draft(place: &Place) -> Option<PathBuf> {
    let entries = [place.drafts(), place.project.join("tasks")]
        .into_iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    let is_draft = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "md")
            && path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"prd-"))
    };
    entries
        .map(|entry| entry.path())
        .filter(is_draft)
        .max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok())
}
