//! Showing the project's PRD, and starting a run on it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::board::services::runs::StartedRun;
use crate::board::services::{Board, ServiceResult, launch, sentence};
use crate::control::provision;
use crate::engine::jobs::worker::MOST_WORKERS;
use crate::engine::review::terms::ReviewTerms;
use crate::engine::terms;
use crate::error::Error;
use crate::evidence::work_file;
use crate::git;
use crate::loops::Loops;
use crate::prd::{Prd, Problem, Story};
use crate::store::{config, trust};
use crate::text::words;

/// How many of a PRD's problems are listed.
const MOST_PROBLEMS: usize = 10;

/// What a person chooses for a run on the PRD.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PrdStart {
    /// The revision of the description that the person has seen.
    revision: String,
    jobs: Option<u32>,
    review: Option<bool>,
    max_iterations: Option<u32>,
}

/// The PRD's stories, and every command that a run on them would have Ralph run.
pub fn describe(board: &Board) -> ServiceResult<Value> {
    let path = board.project.prd();
    if !path.exists() {
        return Ok(json!({"file": null}));
    }
    let prd = work_file::stories(&path)?;
    let mut described = terms_of(board, &prd)?;
    let problems = prd.problems().into_iter().take(MOST_PROBLEMS);
    let (errors, doubts): (Vec<_>, Vec<_>) = problems.partition(Problem::is_error);
    let line = |problem: &Problem| sentence(&words::one_line(&problem.to_string(), 300));
    let mut warnings: Vec<String> = doubts.iter().map(line).collect();
    let settings = config::project_checks(&board.project)?;
    if settings != config::ProjectChecks::default() && !trust::is_trusted(&board.project, &settings)
    {
        warnings.push(format!(
            "The checks in {} are not used, as it is not trusted. `ralph trust` shows them, and asks.",
            config::FILE
        ));
    }
    let mut obstacles: Vec<String> = errors.iter().map(line).collect();
    let file = board.project.show(&path);
    let holder = Loops::of(&board.project).loops.into_iter().find(|other| {
        !other.state.status.is_finished() && other.state.prd_file.as_ref() == Some(&file)
    });
    obstacles.extend(holder.map(|other| {
        let (id, status) = (&other.state.id, other.state.status.label());
        format!("Loop {id} ({status}) has this PRD already.")
    }));
    if !prd.stories.iter().any(Story::is_open) {
        obstacles.push("No story is open.".to_owned());
    }
    let root = &board.project.root;
    if let Some(branch) = prd
        .branch
        .as_deref()
        .filter(|it| git::branches::exists(root, it))
    {
        let name = words::one_line(branch, 120);
        if git::status(root).is_some_and(|status| status.branch.as_deref() == Some(branch)) {
            obstacles.push(format!(
                "Your checkout is on {name}, which the run has to move. Switch to another branch first."
            ));
        } else {
            warnings.push(format!(
                "The branch {name} is there already. The run goes on from it, with the marks that it has."
            ));
        }
    }
    described["most_jobs"] = MOST_WORKERS.into();
    described["warnings"] = warnings.into();
    described["obstacles"] = obstacles.into();
    Ok(described)
}

/// The part of the description that a start agrees to, with its `revision`.
fn terms_of(board: &Board, prd: &Prd) -> ServiceResult<Value> {
    let (project, flags) = (&board.project, &board.checks);
    let trusted = trust::trusted_checks(project);
    let configured = trusted.review.or(config::users_review()?);
    let review = match flags.second_opinion.terms() {
        Some(given) => Some(given.over(configured.unwrap_or_default())),
        None => configured,
    };
    let story = |story: &Story| {
        json!({
            "id": story.id,
            "title": story.title,
            "passes": story.passes,
            "skipped": story.skipped,
            "depends_on": story.depends_on,
            "verify": story.verify,
        })
    };
    let mut terms = json!({
        "file": project.show(&project.prd()),
        "project": prd.project,
        "branch": prd.branch,
        "stories": prd.stories.iter().map(story).collect::<Value>(),
        "verify": if flags.verify.is_empty() { &trusted.verify } else { &flags.verify },
        "protect": trusted.protect,
        "setup": provision::setup_command(project, flags.setup.as_deref()),
        "review": review.is_some() && !flags.second_opinion.no_review,
        "review_command": review.and_then(|ReviewTerms { command, .. }| command),
    });
    terms["revision"] = words::digest(terms.to_string().as_bytes()).into();
    Ok(terms)
}

/// Starts `ralph run --jobs`, which builds the stories on the PRD's branch and leaves the person's
/// checkout as it is.
pub fn start(board: &Board, start: &PrdStart) -> ServiceResult<StartedRun> {
    let jobs = start.jobs.unwrap_or(1);
    if !(1..=MOST_WORKERS).contains(&jobs) {
        let hint = format!("Give a number from 1 to {MOST_WORKERS}.");
        return Err(Error::usage(format!("there cannot be {jobs} jobs"), hint).into());
    }
    let path = board.project.prd();
    let prd = work_file::stories(&path)?;
    if terms_of(board, &prd)?["revision"] != start.revision {
        let cause = "the PRD's stories or checks changed after they were shown";
        return Err(Error::refused(cause, "Nothing was started. Look at them again.").into());
    }
    let mut command = launch::command(board, "run");
    command
        .arg("--prd")
        .arg(&path)
        .arg(format!("--jobs={jobs}"))
        // The runner reads the file again, so it has to make the comparison too.
        .arg(format!(
            "--shown-checks={}",
            terms::digest_of_checks(&prd.stories)
        ))
        .args(
            start
                .max_iterations
                .map(|it| format!("--max-iterations={it}")),
        )
        .args(board.checks.setup_flag())
        .args(board.checks.verify_flags())
        .args(board.checks.review_flags(start.review))
        .args(&board.agent_flags);
    let started = launch::detach(&mut command)?;
    Ok(StartedRun::new(board, &board.project.show(&path), &started))
}
