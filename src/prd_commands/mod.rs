//! `ralph prd`: checking and showing a PRD, converting one, and helping the model write one.

mod convert;
pub mod drafting;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub use self::convert::convert;
use crate::args::PrdArgs;
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::loops::Caller;
use crate::prd;
use crate::prd::lookalike::Lookalike;
use crate::prd::{Prd, Problem, Story, json, lookalike, markdown, skip};
use crate::report::misfit;
use crate::report::misfit::Misfit;
use crate::store::Project;
use crate::sys::{file, text};
use crate::text::words::{counted, list, one_line};

/// A PRD in either format, as it was read.
pub struct Reading {
    /// As the caller would type it.
    name: String,
    is_json: bool,
    result: std::result::Result<Prd, Problem>,
    problems: Vec<Problem>,
    /// What the file looks like, if it gave no stories.
    misfit: Option<Misfit>,
}

impl Reading {
    pub fn of(caller: &Caller, args: &PrdArgs) -> Result<Self> {
        let project = caller.find_project(args.folder.ralph_dir.as_deref());
        let path = args
            .file
            .as_ref()
            .or(args.prd.as_ref())
            .map_or_else(|| project.prd(), |file| caller.path(file));
        if args.file.is_none() && args.prd.is_none() && !path.exists() {
            return Err(Error::refused(
                format!("there is no {}", project.show(&path)),
                "Name a file, or make one with: ralph prd convert FILE",
            ));
        }
        Self::at(&path, caller)
    }

    fn at(path: &Path, caller: &Caller) -> Result<Self> {
        let text = work_file::text(path)?;
        let (name, extension) = (
            one_line(&file::shown(path, &caller.folder()), 300),
            misfit::extension(path),
        );
        let is_json = match extension.as_str() {
            "json" | "jsonc" => true,
            "md" | "markdown" => false,
            _ => text.trim_start().starts_with(['{', '[']),
        };
        // YAML's lists can pass for Markdown's, with their fields misread. The JSON reader refuses them.
        let mut result = if is_json || lookalike::is_yaml_extension(&extension) {
            json::read(&text)
        } else {
            markdown::read(&text::plain(&text))
        };
        let mut misfit = None;
        if let Err(problem) = &mut result {
            misfit =
                Misfit::of(&text, path, &name).filter(|misfit| misfit.kind != Lookalike::Markdown);
            if let Some(misfit) = &misfit {
                *problem = Problem::error(1, format!("it {}", misfit.looks));
            }
        }
        let problems = result
            .as_ref()
            .map_or_else(|problem| vec![problem.clone()], Prd::problems);
        Ok(Self {
            name,
            is_json,
            result,
            problems,
            misfit,
        })
    }

    /// What to do about a file that gave no stories. `None` for JSON that only needs mending.
    fn way_forward(&self) -> Option<String> {
        match &self.misfit {
            Some(misfit) if misfit.is_prose() => Some(format!("{}\n{}", misfit.hint, form())),
            Some(misfit) => Some(misfit.hint.clone()),
            None if self.is_json => None,
            None => Some(form()),
        }
    }

    pub fn is_usable(&self) -> bool {
        !self.problems.iter().any(Problem::is_error)
    }

    /// A line for each problem, as compilers give them.
    fn findings(&self) -> Vec<String> {
        let describe = |problem: &Problem| {
            let severity = if problem.is_error() {
                "error"
            } else {
                "warning"
            };
            format!(
                "{}: {severity}: {}",
                self.name,
                one_line(&problem.to_string(), 400)
            )
        };
        self.problems.iter().map(describe).collect()
    }

    pub fn check(&self) -> String {
        let problems = &self.problems;
        let errors = problems.iter().filter(|problem| problem.is_error()).count();
        let verdict = match (&self.result, errors, problems.len() - errors) {
            (Err(_), ..) => self
                .way_forward()
                .unwrap_or("The file was left as it is.".to_owned()),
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
        let (total, passed) = self
            .result
            .as_ref()
            .map_or((0, 0), |prd| (prd.stories.len(), prd.passed()));
        let mut report = json!({"total": total, "passed": passed, "problems": self.problems});
        let stories = self.result.iter().flat_map(|prd| &prd.stories);
        let skipped: Vec<&str> = stories
            .filter(|story| story.skipped.is_some())
            .map(Story::key)
            .collect();
        if !skipped.is_empty() {
            report["skipped"] = skipped.into();
        }
        if let Some(misfit) = &self.misfit {
            report["hint"] = misfit.hint.as_str().into();
        }
        report
    }

    fn prd(&self) -> Result<&Prd> {
        self.result
            .as_ref()
            .map_err(|problem| match self.way_forward() {
                Some(hint) => Error::refused(format!("{}: {}", self.name, problem.message), hint),
                None => Error::unreadable(Path::new(&self.name), problem),
            })
    }

    pub fn show(&self) -> Result<String> {
        let prd = self.prd()?;
        let open: HashSet<&str> = prd
            .stories
            .iter()
            .filter(|story| !story.passes)
            .map(Story::key)
            .collect();
        let next = prd::next(prd.stories.iter().filter(|story| story.is_open()), |key| {
            open.contains(key)
        });
        let width = prd
            .stories
            .iter()
            .map(|story| story.id.chars().count())
            .max()
            .unwrap_or(0)
            .min(24);
        let describe = |story: &Story| {
            let unmet: Vec<&String> = story
                .depends_on
                .iter()
                .filter(|key| open.contains(key.as_str()))
                .collect();
            let remark = match (next, &story.skipped) {
                (Some(next), _) if std::ptr::eq(next, story) => "  <- next".to_owned(),
                (_, Some(status)) => format!("  ({status})"),
                _ if story.passes || unmet.is_empty() => String::new(),
                _ => format!("  (after {})", list(&unmet)),
            };
            let mark = match story.skipped {
                Some(_) => '-',
                None if story.passes => 'x',
                None => ' ',
            };
            let id = one_line(&story.id, 60);
            format!(
                "  [{mark}] {id:width$}{}{}{remark}",
                if width > 0 { "  " } else { "" },
                one_line(&story.title, 90)
            )
        };
        let branch = prd
            .branch
            .as_ref()
            .map(|branch| format!(", on {}", one_line(branch, 80)))
            .unwrap_or_default();
        let name = if prd.project.is_empty() {
            self.name.clone()
        } else {
            format!("{} ({}{branch})", one_line(&prd.project, 80), self.name)
        };
        Ok(std::iter::once(format!("{name}: {}", tally(prd)))
            .chain(prd.stories.iter().map(describe))
            .chain(
                prd.tag_choice()
                    .map(|choice| format!("Note: {}.", one_line(&choice, 400))),
            )
            .collect::<Vec<_>>()
            .join("\n"))
    }
}

fn form() -> String {
    format!("Write each story like this:\n\n{}", markdown::FORM)
}

fn tally(prd: &Prd) -> String {
    let noun = if prd.stories.len() == 1 {
        "story"
    } else {
        "stories"
    };
    let tally = format!("{} {noun}, {} passed", prd.stories.len(), prd.passed());
    match skip::names(&prd.stories).as_slice() {
        [] => tally,
        skipped => format!("{tally}, {} skipped: {}", skipped.len(), list(skipped)),
    }
}

/// The Markdown PRD that was written last, where `/prd` and other tools put them.
fn newest_draft(project: &Project) -> Option<PathBuf> {
    let entries = [project.drafts(), project.root.join("tasks")]
        .into_iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    let is_draft = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "md")
            && path
                .file_name()
                .is_some_and(|it| it.as_encoded_bytes().starts_with(b"prd-"))
    };
    entries
        .map(|entry| entry.path())
        .filter(is_draft)
        .max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok())
}
