//! A loop's PRD or plan: taking it into the contract, and reading how it stands.

use std::collections::HashMap;
use std::path::Path;

use crate::engine::{Contract, Facts, Mode, Strategy, boxes, finished};
use crate::error::{Error, Result};
use crate::evidence::{checks, work_file};
use crate::loops::{Author, Caller, StoredLoop};
use crate::prd::checklist::Plan;
use crate::prd::{Problem, Story, skip};
use crate::report::{left_out, misfit};
use crate::store::progress;
use crate::text::words;

/// Takes the file into the contract. A story that is in it already keeps its terms.
pub fn adopt_source(
    stored: &mut StoredLoop,
    author: Author,
    contract: &mut Contract,
) -> Result<()> {
    let Some(path) = contract.source.clone().or_else(|| stored.work_file()) else {
        return Ok(());
    };
    let is_new = contract.source.replace(path.clone()).is_none();
    let is_inside = [&stored.project.root, &stored.project.vault()]
        .iter()
        .any(|folder| path.starts_with(folder));
    if is_new && author != Author::Person && !is_inside {
        return Err(Error::refused(
            format!("{} is outside the project", path.display()),
            "Only a person can start a loop on it.",
        ));
    }
    if stored.state.strategy() == Strategy::Checklist && is_new {
        let Plan { boxes, .. } = plan(stored, &path)?;
        if boxes.is_empty() && stored.state.playbook.is_none() {
            return Err(Error::refused(
                format!("{} has no checkboxes", stored.project.show(&path)),
                "Write each task as \"- [ ] task\".",
            ));
        }
        contract.boxes = finished::open_labels(&boxes);
        stored.state.runtime.tasks_left.clone_from(&contract.boxes);
    } else if is_new {
        let prd = work_file::stories(&path).map_err(|error| {
            misfit::refusal(&path, &stored.project.show(&path)).unwrap_or(error)
        })?;
        if let Some(problem) = prd.problems().into_iter().find(Problem::is_error) {
            let message = format!(
                "{}, {}",
                stored.project.show(&path),
                words::one_line(&problem.to_string(), 300)
            );
            return Err(Error::refused(
                message,
                "ralph prd check lists every problem.",
            ));
        }
        let trusted = |story: Story| {
            if author == Author::Person {
                story
            } else {
                Story {
                    verify: Vec::new(),
                    ..story
                }
            }
        };
        settle_story(stored, &prd.stories)?;
        contract.stories = own_stories(stored, prd.stories)
            .into_iter()
            .map(trusted)
            .collect();
    } else if author == Author::Person && !contract.stories.is_empty() {
        let index: HashMap<String, usize> = contract
            .stories
            .iter()
            .enumerate()
            .map(|(at, it)| (it.key().to_owned(), at))
            .collect();
        // A file that cannot be read just now is the agent's to mend.
        let stories = work_file::stories(&path)
            .map(|prd| own_stories(stored, prd.stories))
            .unwrap_or_default();
        if let renamed @ [_, ..] = contract.renamed(&stories).as_slice() {
            let message = format!(
                "in {}, {} no longer what loop {} started with",
                stored.project.show(&path),
                words::list_is(renamed),
                stored.state.id
            );
            return Err(Error::refused(
                message,
                "Start a new loop on the file; passed stories stay passed.",
            ));
        }
        for story in stories {
            match index.get(story.key()).map(|&at| &mut contract.stories[at]) {
                Some(known) if known.verify.is_empty() => known.verify = story.verify,
                Some(_) => {}
                None => {
                    // A story that joined as work to do cannot be skipped by a later edit.
                    let joined = &stored.state.runtime.stories.joined;
                    let was_wanted = joined
                        .iter()
                        .any(|it| it.key() == story.key() && it.skipped.is_none());
                    let skipped = if was_wanted { None } else { story.skipped };
                    contract.stories.push(Story {
                        passes: false,
                        skipped,
                        ..story
                    });
                }
            }
        }
    }
    Ok(())
}

/// A playbook's plan need not be there, and its boxes do not count while it is being written.
fn plan(stored: &StoredLoop, path: &Path) -> Result<Plan> {
    match stored.state.mode() {
        Some(mode) if mode == Mode::Plan || !path.exists() => Ok(Plan::default()),
        _ => work_file::plan(path),
    }
}

fn own_stories(stored: &StoredLoop, mut stories: Vec<Story>) -> Vec<Story> {
    stories.retain(|story| {
        stored
            .state
            .story
            .as_ref()
            .is_none_or(|key| key == story.key())
    });
    stories
}

/// Finds the story that `--story` names, and refuses one whose turn has not come.
fn settle_story(stored: &mut StoredLoop, stories: &[Story]) -> Result<()> {
    let Some(typed) = &stored.state.story else {
        return Ok(());
    };
    let find = |fits: fn(&str, &str) -> bool| stories.iter().find(|story| fits(story.key(), typed));
    let Some(story) = find(|a, b| a == b).or_else(|| find(str::eq_ignore_ascii_case)) else {
        let keys: Vec<&str> = stories.iter().map(Story::key).collect();
        let message = format!("there is no story {}", words::one_line(typed, 80));
        return Err(Error::usage(
            message,
            format!("The PRD has {}.", words::list(&keys)),
        ));
    };
    let key = words::one_line(story.key(), 80);
    if let Some(status) = &story.skipped {
        return Err(Error::refused(
            format!("{key} is marked \"{status}\""),
            "To build it, change that in the PRD.",
        ));
    }
    if story.passes && story.verify.is_empty() {
        return Err(Error::idle(
            format!("{key} passes already"),
            "There is nothing to do.",
        ));
    }
    let is_unmet =
        |other: &&Story| !other.passes && story.depends_on.iter().any(|it| it == other.key());
    if let unmet @ [_, ..] = stories
        .iter()
        .filter(is_unmet)
        .map(Story::key)
        .collect::<Vec<_>>()
        .as_slice()
    {
        let message = format!("{key} depends on {}", words::list(unmet));
        let hint = match skip::names(stories.iter().filter(is_unmet)).as_slice() {
            [] => "Run that first, or leave --story out.".to_owned(),
            skipped => {
                format!(
                    "{} skipped: reopen that, or remove the dependency.",
                    words::list_is(skipped)
                )
            }
        };
        return Err(Error::refused(message, hint));
    }
    stored.state.story = Some(story.key().to_owned());
    Ok(())
}

/// Refuses a new loop that has nothing to do. Returns what else its starter should know.
pub fn survey_source(
    stored: &StoredLoop,
    caller: &Caller,
    contract: &Contract,
) -> Result<Vec<String>> {
    let Some(name) = contract
        .source
        .as_ref()
        .map(|path| stored.project.show(path))
    else {
        return Ok(Vec::new());
    };
    let open = contract.boxes.len()
        + contract
            .stories
            .iter()
            .filter(|story| story.is_open())
            .count();
    if stored.state.playbook.is_some()
        && stored
            .work_file()
            .is_none_or(|it| plan(stored, &it).is_ok_and(|it| it.boxes.is_empty()))
    {
        return Ok(Vec::new());
    }
    if open == 0 && contract.stories.is_empty() {
        let plan = contract
            .source
            .as_ref()
            .map(|path| plan(stored, path))
            .transpose()?
            .unwrap_or_default();
        return Err(match boxes::passed_over(&plan).trim_start() {
            "" => Error::idle(
                format!("every box in {name} is ticked"),
                "There is nothing to do.",
            ),
            passed_over => Error::idle(format!("no box in {name} is open"), passed_over),
        });
    }
    let left_out = left_out::notes(contract, &name)?;
    // With checks there is still something to do: the marks may never have been checked.
    if open == 0 && contract.story_commands().is_empty() {
        let hint = format!("For other work, give {} a task.", caller.command("start"));
        return Err(Error::idle(
            format!("every story in {name} passes already"),
            hint,
        ));
    }
    let short = stored
        .state
        .limit()
        .filter(|&limit| !contract.stories.is_empty() && (limit as usize) < open);
    let short =
        short.map(|limit| format!("{open} stories are open, and --max-iterations is {limit}."));
    let missing = contract
        .story_commands()
        .into_iter()
        .take(50)
        .filter_map(|command| {
            let program = checks::missing_program(command, &contract.folder)
                .filter(|it| !it.contains('/'))?;
            Some(format!(
                "{} needs {}, which is not on the PATH.",
                words::commands(&[command]),
                words::one_line(&program, 80)
            ))
        });
    Ok(left_out
        .into_iter()
        .chain(short)
        .chain(missing.take(3))
        .collect())
}

/// Where the agent has filed a plan that has left its `path`: the one changed file that has the plan's name.
fn moved_plan(stored: &StoredLoop, path: &Path, facts: &Facts) -> Option<String> {
    let is_plan = |name: &&String| {
        let candidate = stored.project.root.join(name);
        candidate.file_name() == path.file_name() && candidate.is_file()
    };
    if let Some(known) = stored
        .state
        .runtime
        .boxes
        .plan_moved_to
        .as_ref()
        .filter(is_plan)
    {
        return Some(known.clone());
    }
    match facts
        .changes
        .as_ref()?
        .files
        .iter()
        .filter(is_plan)
        .collect::<Vec<_>>()[..]
    {
        [name] => Some(name.clone()),
        _ => None,
    }
}

/// Adds the contract, and how its PRD or plan stands.
pub fn read_source(stored: &StoredLoop, facts: &mut Facts) {
    match stored.contract() {
        Ok(contract) => facts.contract = contract,
        Err(cause) => facts.contract_lost = Some(cause),
    }
    let Some(mut path) = facts.contract.source.clone().or_else(|| stored.work_file()) else {
        return;
    };
    if stored.state.strategy() == Strategy::Checklist && !path.exists() {
        facts.plan_moved_to = moved_plan(stored, &path, facts);
        path = facts
            .plan_moved_to
            .as_ref()
            .map_or(path, |name| stored.project.root.join(name));
    }
    facts.is_work_gone = !path.exists();
    facts.names.work = stored.project.show(&path);
    let explain = |error: Error| match error {
        Error::Unreadable { cause, .. } => {
            format!("{} cannot be read: {cause}.", stored.project.show(&path))
        }
        Error::Refused { .. } => format!("{} is gone.", stored.project.show(&path)),
        other => other.render(),
    };
    if facts.contract.stories.is_empty() && stored.state.strategy() != Strategy::Prd {
        facts.boxes = Some(plan(stored, &path).map_err(explain));
        let plan = stored
            .state
            .playbook
            .as_ref()
            .and_then(|_| work_file::text(&path).ok());
        facts.plan = plan
            .filter(|text| !text.trim().is_empty())
            .map(|text| words::digest(text.as_bytes()));
    } else {
        facts.stories = Some(
            work_file::stories(&path)
                .map(|prd| own_stories(stored, prd.stories))
                .map_err(explain),
        );
    }
    facts.patterns = progress::patterns(&stored.progress_file());
}
