//! A loop's terms, as the rows of a table.

use crate::engine::stories::StoryProgress;
use crate::engine::{Agent, Contract, Facts, FileProblem, Loop, Worktree, prompt, stories};
use crate::loops::{StoredLoop, work_list};
use crate::prd::checklist::Plan;
use crate::text::{shell, words};

/// The rows that show a loop's terms. At most `most` of the stories' commands are named.
pub fn terms(stored: &StoredLoop, most: usize) -> Vec<(&'static str, String)> {
    let state = &stored.state;
    let goal = words::one_line(&prompt::goal(state, &stored.names()), 400);
    let mut rows = vec![("Task", state.title()), ("Done when", goal)];
    let facts = work_list::read(stored);
    let (contract, progress) = (&facts.contract, stories::progress_at_rest(state, &facts));
    // The file of a loop that is over may since have gone on to another feature.
    let progress = if state.status.can_resume() {
        progress
    } else {
        None
    };
    if state.status.can_resume() {
        rows.extend(standing(&facts, progress.as_ref()));
    }
    if let Some(jobs) = state.runtime.jobs.as_ref().filter(|_| state.has_workers()) {
        rows.retain(|(label, _)| *label != "Story");
        rows.push(("Workers", jobs.workers.to_string()));
    }
    let elsewhere = Some(stored.project.show(&contract.folder))
        .filter(|it| it != ".")
        .map(|it| format!(", in {it}"));
    let terms = format!(
        "(up to {}{})",
        words::span(contract.timeout()),
        elsewhere.unwrap_or_default()
    );
    // A command is shown whole: what a person agrees to must not be hidden behind an ellipsis.
    let whole = |command: &String| words::one_line(command, usize::MAX);
    rows.extend(
        contract
            .verify
            .iter()
            .map(|command| ("Check", format!("{}  {terms}", whole(command)))),
    );
    let unconfirmed = contract.unconfirmed(&state.verify).into_iter();
    rows.extend(unconfirmed.map(|it| {
        (
            "Not run",
            format!(
                "{}  (until a person resumes with it as --verify)",
                whole(it)
            ),
        )
    }));
    let commands = contract.story_commands();
    rows.extend(
        commands
            .iter()
            .take(most)
            .map(|command| ("Check", whole(command))),
    );
    rows.extend(
        (commands.len() > most).then(|| ("Check", format!("and {} more", commands.len() - most))),
    );
    if let Some(other) = progress
        .as_ref()
        .map(|it| it.keys(|entry| entry.has_other_check))
        .filter(|keys| !keys.is_empty())
    {
        let why = "(a person's resume adds a story's first check; a new loop takes changed ones)";
        rows.push((
            "Not run",
            format!("the file's check for {}  {why}", words::list(&other)),
        ));
    }
    rows.extend(second_opinion_rows(contract));
    let held = contract.needs_approval.iter();
    rows.extend(held.map(|rule| ("Approval", format!("for each call of {}", whole(rule)))));
    if let Some(commits) = &contract.commits {
        rows.push((
            "Commits",
            format!(
                "on {}",
                words::one_line(commits.branch.as_deref().unwrap_or("a detached HEAD"), 120)
            ),
        ));
    }
    if let (Some(agent), Some(_)) = (&contract.agent, &state.runtime.run) {
        rows.extend(agent_rows(agent));
    }
    rows.extend(worktree_row(state));
    if let (Some(setup), Some(_)) = (&contract.setup, &state.runtime.run) {
        rows.push(("Set-up", whole(setup)));
    }
    if !contract.protect.is_empty() {
        let files = contract.files.len();
        rows.push((
            "Protected",
            format!(
                "{} ({})",
                words::list(&contract.protect),
                words::counted(files, "file")
            ),
        ));
    }
    rows
}

fn worktree_row(state: &Loop) -> Option<(&'static str, String)> {
    // Once the loop is over, a person may have removed its worktree.
    let is_shown = |it: &&Worktree| state.status.can_resume() || it.path.exists();
    let Worktree { path, branch, .. } = state.any_worktree().filter(is_shown)?;
    Some(("Worktree", format!("{}, on {branch}", path.display())))
}

fn second_opinion_rows(contract: &Contract) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    if let (Some(terms), Some(reviewer)) = (&contract.review, contract.reviewer()) {
        let line = format!(
            "{}  (up to {}, and {})",
            terms.describe(contract.agent.as_ref()),
            words::span(reviewer.timeout.unwrap_or_default()),
            words::counted(terms.rounds(), "round")
        );
        rows.push(("Reviewer", line));
    }
    if contract.is_strict {
        rows.push(("Strict", "work with a shortcut in it is refused".into()));
    }
    rows
}

fn agent_rows(agent: &Agent) -> [(&'static str, String); 2] {
    let whole = |text: &str| words::one_line(text, usize::MAX);
    let mut line = agent
        .command
        .clone()
        .unwrap_or_else(|| agent.kind.name().to_owned());
    line.extend(agent.model.iter().map(|model| format!(" --model {model}")));
    line.extend(
        agent
            .arguments
            .iter()
            .map(|word| format!(" {}", shell::quote(word))),
    );
    line.extend(
        agent
            .timeout
            .map(|seconds| format!("  (up to {} an iteration)", words::span(seconds))),
    );
    let may = match agent.command {
        Some(_) => String::new(),
        None if agent.yolo => "do anything, with no permission checks (--yolo)".to_owned(),
        None if agent.allow.is_empty() => {
            "edit, commit, run the checks, and what your own rules allow".to_owned()
        }
        None => {
            format!(
                "edit, commit, run the checks, what your own rules allow, and {}",
                agent.allow.join(", ")
            )
        }
    };
    [("Agent", whole(&line)), ("It may", whole(&may))]
}

/// How far the stories or boxes are.
fn standing(facts: &Facts, progress: Option<&StoryProgress>) -> Vec<(&'static str, String)> {
    match (progress, facts.work.problem(), facts.work.plan()) {
        (Some(progress), ..) => vec![
            ("Stories", progress.tally()),
            (
                "Story",
                progress
                    .next()
                    .map(|entry| words::one_line(&entry.story.heading(), 100))
                    .unwrap_or_default(),
            ),
            (
                "Blocked",
                words::list(&progress.keys(|entry| progress.is_blocked(entry))),
            ),
            (
                "Set aside",
                words::list(&progress.keys(|entry| progress.is_set_aside(entry))),
            ),
        ],
        (_, Some(FileProblem { cause, .. }), _) => {
            vec![("Problem", words::one_line(cause, 400))]
        }
        (.., Some(Plan { boxes, .. })) if !boxes.is_empty() => vec![(
            "Boxes",
            format!(
                "{} of {} ticked",
                boxes.iter().filter(|it| it.done).count(),
                boxes.len()
            ),
        )],
        _ => Vec::new(),
    }
}

pub fn render(heading: &str, rows: &[(&str, String)]) -> String {
    let rows = rows
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("  {label:<10} {value}"));
    std::iter::once(heading.to_owned())
        .chain(rows)
        .collect::<Vec<_>>()
        .join("\n")
}
