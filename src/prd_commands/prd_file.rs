//! Reads a PRD file, and words the results of `ralph prd check` and `ralph prd show`.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::args::PrdArgs;
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::loops::Caller;
use crate::prd;
use crate::prd::lookalike::Lookalike;
use crate::prd::{Prd, Problem, Story, json, lookalike, markdown, skip, together};
use crate::report::misfit;
use crate::report::misfit::Misfit;
use crate::sys::{file, text};
use crate::text::words::{counted, list, one_line};

/// A PRD file in Markdown or JSON, with the result of parsing it. A file that does not parse still
/// gives a `PrdFile`, whose problems say why. Reading never changes the file.
pub struct PrdFile {
    /// The file's path, as the caller would type it.
    pub(super) name: String,
    pub(super) is_json: bool,
    pub(super) result: std::result::Result<Prd, Problem>,
    problems: Vec<Problem>,
    /// What kind of document the file seems to be, if it gave no stories.
    pub(super) misfit: Option<Misfit>,
}

impl PrdFile {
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

    pub(super) fn at(path: &Path, caller: &Caller) -> Result<Self> {
        let text = work_file::text(path)?;
        let name = one_line(&file::shown(path, &caller.folder()), 300);
        let extension = misfit::extension(path);
        let is_json = match extension.as_str() {
            "json" | "jsonc" => true,
            "md" | "markdown" => false,
            _ => text.trim_start().starts_with(['{', '[']),
        };
        // A YAML list can be misread as a Markdown list, so YAML goes to the JSON reader, which
        // refuses it.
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

    /// Returns advice for a file that gave no stories, or `None` for JSON that only needs mending.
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

    /// Returns one line for each problem, in the form that compilers use.
    pub(super) fn findings(&self) -> Vec<String> {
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
        if let Ok(Prd {
            branch: Some(branch),
            ..
        }) = &self.result
        {
            report["branch"] = branch.as_str().into();
        }
        if let Some(misfit) = &self.misfit {
            report["hint"] = misfit.hint.as_str().into();
        }
        report
    }

    pub(super) fn prd(&self) -> Result<&Prd> {
        self.result
            .as_ref()
            .map_err(|problem| match self.way_forward() {
                Some(hint) => Error::refused(format!("{}: {}", self.name, problem.message), hint),
                None => Error::unreadable(Path::new(&self.name), problem),
            })
    }

    /// The keys of the stories that can all start now.
    pub fn ready(&self) -> Result<Vec<&str>> {
        let prd = self.prd()?;
        // With a circle of dependencies, an empty list would read as finished work.
        if let Some(error) = self.problems.iter().find(|problem| problem.is_error()) {
            return Err(Error::refused(
                format!("{}: {}", self.name, one_line(&error.to_string(), 400)),
                "`ralph prd check` lists every problem.",
            ));
        }
        let ready = together::ready(&prd.stories);
        Ok(ready.into_iter().map(Story::key).collect())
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
            .chain(side_by_side(&prd.stories))
            .chain(
                prd.tag_choice()
                    .map(|choice| format!("Note: {}.", one_line(&choice, 400))),
            )
            .collect::<Vec<_>>()
            .join("\n"))
    }
}

/// How many stories can run together, where several are open.
fn side_by_side(stories: &[Story]) -> Option<String> {
    stories.iter().filter(|story| story.is_open()).nth(1)?;
    Some(
        match (together::ready(stories).len(), together::most(stories)) {
            (0, _) => "No story can start.".to_owned(),
            (_, 1) => "The stories can run only one at a time.".to_owned(),
            (now, most) if now == most => format!("{now} stories can run together now."),
            (now, most) => {
                format!("{most} stories can run together later, and {now} can start now.")
            }
        },
    )
}

pub fn form() -> String {
    format!("Write each story like this:\n\n{}", markdown::FORM)
}

pub fn tally(prd: &Prd) -> String {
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
