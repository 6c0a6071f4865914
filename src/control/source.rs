//! Taking a PRD or plan into a loop's contract.

use std::path::Path;
use std::sync::Arc;

use crate::engine::{Contract, Strategy, boxes, terms};
use crate::error::{Error, Result};
use crate::evidence::{checks, work_file};
use crate::loops::{Author, Caller, StoredLoop, work_list};
use crate::prd::{Problem, Story};
use crate::report::{left_out, misfit};
use crate::text::words;

/// Takes the loop's file into the contract. A story that is already in the contract keeps its
/// terms.
pub fn adopt(draft: &mut StoredLoop, author: Author, contract: &mut Contract) -> Result<()> {
    if let Some(path) = contract.source.clone() {
        let is_extended = author == Author::Person && !contract.stories.is_empty();
        return if is_extended {
            extend_stories(draft, &path, contract)
        } else {
            Ok(())
        };
    }
    let Some(path) = draft.work_file() else {
        return Ok(());
    };
    let is_inside =
        path.starts_with(&draft.project.root) || path.starts_with(draft.project.vault());
    if author != Author::Person && !is_inside {
        let message = format!("{} is outside the project", path.display());
        return Err(Error::refused(
            message,
            "Only a person can start a loop on it.",
        ));
    }
    if draft.state.strategy() == Strategy::Checklist {
        contract.boxes = open_boxes(draft, &path)?;
        draft.state.runtime.tasks_left.clone_from(&contract.boxes);
    } else {
        let (mut stories, context) = stories(draft, &path)?;
        contract.context = context;
        if author != Author::Person {
            for story in &mut stories {
                story.verify.clear();
            }
        }
        contract.stories = stories.into_iter().map(Arc::new).collect();
    }
    contract.source = Some(path);
    Ok(())
}

fn open_boxes(draft: &StoredLoop, path: &Path) -> Result<Vec<String>> {
    let plan = work_list::plan(&draft.state, path)?;
    if plan.boxes.is_empty() && draft.state.playbook.is_none() {
        let message = format!("{} has no checkboxes", draft.project.show(path));
        return Err(Error::refused(
            message,
            "Write each task as \"- [ ] task\".",
        ));
    }
    Ok(boxes::open_labels(&plan.boxes))
}

/// The loop's own stories, and what the PRD says for all of them.
fn stories(draft: &mut StoredLoop, path: &Path) -> Result<(Vec<Story>, String)> {
    let name = draft.project.show(path);
    let prd =
        work_file::stories(path).map_err(|error| misfit::refusal(path, &name).unwrap_or(error))?;
    if let Some(problem) = prd.problems().into_iter().find(Problem::is_error) {
        let message = format!("{name}, {}", words::one_line(&problem.to_string(), 300));
        return Err(Error::refused(
            message,
            "ralph prd check lists every problem.",
        ));
    }
    if let Some(typed) = &draft.state.story {
        draft.state.story = Some(terms::choose_story(typed, &prd.stories)?.to_owned());
    }
    draft.state.runtime.stories.feature = words::one_line(&prd.description, 100);
    let context = terms::shared_context(&prd, &name);
    Ok((terms::own_stories(&draft.state, prd.stories), context))
}

fn extend_stories(
    StoredLoop { project, state, .. }: &StoredLoop,
    path: &Path,
    contract: &mut Contract,
) -> Result<()> {
    // A file that cannot be read just now is the agent's to mend.
    let stories = work_file::stories(path)
        .map(|prd| terms::own_stories(state, prd.stories))
        .unwrap_or_default();
    let renamed = contract.renamed(&stories);
    if !renamed.is_empty() {
        let (name, renamed) = (project.show(path), words::list_is(&renamed));
        let message = format!(
            "in {name}, {renamed} no longer what loop {} started with",
            state.id
        );
        return Err(Error::refused(
            message,
            "Start a new loop on the file; passed stories stay passed.",
        ));
    }
    terms::extend_stories(contract, &state.runtime.stories, stories);
    Ok(())
}

/// Refuses a new loop that has nothing to do. Returns what else the person should know.
pub fn examine(draft: &StoredLoop, caller: &Caller, contract: &Contract) -> Result<Vec<String>> {
    let Some(path) = &contract.source else {
        return Ok(Vec::new());
    };
    let name = draft.project.show(path);
    if contract.stories.is_empty() {
        let plan = work_list::plan(&draft.state, path)?;
        if !contract.boxes.is_empty() || (draft.state.playbook.is_some() && plan.boxes.is_empty()) {
            return Ok(Vec::new());
        }
        return Err(match boxes::passed_over(&plan).trim_start() {
            "" => Error::idle(
                format!("every box in {name} is ticked"),
                "There is nothing to do.",
            ),
            passed_over => Error::idle(format!("no box in {name} is open"), passed_over),
        });
    }
    let mut notes = left_out::notes(contract, &name)?;
    let open = contract
        .stories
        .iter()
        .filter(|story| story.is_open())
        .count();
    // With checks there is still something to do, because the marks may never have been checked.
    if open == 0 && contract.story_commands().is_empty() {
        let hint = format!("For other work, give {} a task.", caller.command("start"));
        return Err(Error::idle(
            format!("every story in {name} passes already"),
            hint,
        ));
    }
    if let Some(limit) = draft.state.limit().filter(|&limit| (limit as usize) < open) {
        notes.push(format!(
            "{open} stories are open, and --max-iterations is {limit}."
        ));
    }
    let missing = contract
        .story_commands()
        .into_iter()
        .take(50)
        .filter_map(|command| {
            let program = checks::missing_program(command, &contract.folder)
                .filter(|it| !it.contains('/'))?;
            let (command, program) = (words::commands(&[command]), words::one_line(&program, 80));
            Some(format!(
                "{command} needs {program}, which is not on the PATH."
            ))
        });
    notes.extend(missing.take(3));
    Ok(notes)
}
