//! Starting a run, or taking a loop into one.

use crate::args::{
    AgentArgs, LimitArgs, LoopArgs, PlaybookArgs, ResumeArgs, RunArgs, Target, WorktreeArg,
};
use crate::control::describe::prompt_from;
use crate::control::run::worktree::NewWorktree;
use crate::control::run::{RunHandle, stop, worktree};
use crate::control::{Outcome, resume, start};
use crate::engine::{Agent, Loop, Mode, Playbook, Run, Strategy, playbook};
use crate::error::{Error, Result};
use crate::loops::{Author, Caller, RUN_VARIABLE, StoredLoop, all};
use crate::store::{config, sessions};
use crate::sys::job;
use crate::text::words;

/// Refuses an agent that cannot be started in that folder.
pub type AgentCheck<'a> = &'a dyn Fn(&Agent, &std::path::Path) -> Result<()>;

/// `ralph run`.
pub fn run(
    caller: &Caller,
    args: &RunArgs,
    check_agent: AgentCheck,
) -> Result<(RunHandle, Outcome)> {
    let caller = caller.as_runner()?;
    match args.resume.as_deref() {
        Some(id) if !args.names_work() => return take_over(caller, id, args, check_agent),
        None | Some("") => {}
        Some(id) => {
            let message = format!(
                "--resume takes \"{}\" for a loop's id, and the loop has its task",
                words::one_line(id, 40)
            );
            return Err(Error::usage(
                message,
                "Give the id or the task, and put a prompt before --resume.",
            ));
        }
    }
    let mut task = args.task.clone();
    task.completion_strategy = task
        .completion_strategy
        .or(args.story.as_ref().map(|_| Strategy::Prd));
    let mut stored = start::draft(&caller, &task)?;
    stored.state.story.clone_from(&args.story);
    if let Some(id) = args
        .resume
        .as_ref()
        .and_then(|_| earlier_attempt(&stored, &args.worktree))
    {
        return take_over(caller, &id, args, check_agent);
    }
    let (agent, new_worktree) = set_up(
        &mut stored,
        &args.agent,
        &task.limits,
        &args.worktree,
        check_agent,
    )?;
    launch(caller, &task, stored, agent, new_worktree)
}

/// `ralph plan` and `ralph build`.
pub fn playbook(
    caller: &Caller,
    mode: Mode,
    args: &PlaybookArgs,
    check_agent: AgentCheck,
) -> Result<(RunHandle, Outcome)> {
    let caller = caller.as_runner()?;
    let from_file = args
        .goal_file
        .as_ref()
        .map(|path| prompt_from(&caller.path(path), Author::Person))
        .transpose()?;
    let goal = args.goal.clone().or(from_file).unwrap_or_default();
    let max_iterations = args
        .iterations
        .or(args.limits.max_iterations)
        .or(Some(mode.iterations()));
    let task = LoopArgs {
        prompt: vec![goal.clone()],
        completion_promise: args.completion_promise.clone(),
        completion_strategy: Some(Strategy::Checklist),
        plan: args.plan.clone(),
        commit: args.commit,
        checks: args.checks.clone(),
        limits: LimitArgs {
            max_iterations,
            ..args.limits.clone()
        },
        folder: args.folder.clone(),
        ..LoopArgs::default()
    };
    let mut stored = start::draft(&caller, &task)?;
    stored.state.playbook = Some(Playbook::new(mode, &goal));
    let (agent, new_worktree) = set_up(
        &mut stored,
        &args.agent,
        &task.limits,
        &args.worktree,
        check_agent,
    )?;
    if args.plan.is_none() && stored.project.plan().exists() {
        stored.state.checklist_file = Some(stored.project.show(&stored.project.plan()));
    }
    let own = stored
        .project
        .prompt(mode)
        .or_else(|| stored.project.working_in(None).prompt(mode));
    if mode == Mode::Build
        && goal.is_empty()
        && own.is_none()
        && !stored.work_file().is_some_and(|it| it.exists())
    {
        let message = format!("there is no {} to build from", stored.names().work);
        return Err(Error::usage(
            message,
            "Run ralph plan first, or say what to build with --goal.",
        ));
    }
    let prompt = own
        .map(|path| prompt_from(&path, Author::Person))
        .transpose()?;
    stored.state.prompt =
        playbook::task(&goal, prompt.as_deref().unwrap_or(mode.built_in_prompt()));
    launch(caller, &task, stored, agent, new_worktree)
}

pub fn launch(
    caller: Caller,
    task: &LoopArgs,
    mut stored: StoredLoop,
    agent: Agent,
    new_worktree: Option<NewWorktree>,
) -> Result<(RunHandle, Outcome)> {
    stop::disregard_stops(&mut stored);
    let (stored, mut outcome) = start::launch(&caller, task, stored, Some(agent))?;
    outcome.notice.extend(
        new_worktree
            .and_then(NewWorktree::keep)
            .map(|note| format!("\nNote: {note}")),
    );
    Ok((RunHandle::new(caller, stored)?, outcome))
}

fn take_over(
    caller: Caller,
    id: &str,
    args: &RunArgs,
    check_agent: AgentCheck,
) -> Result<(RunHandle, Outcome)> {
    let LoopArgs {
        checks,
        limits,
        folder,
        ..
    } = args.task.clone();
    let target = Target {
        id: Some(id.to_owned()).filter(|id| !id.is_empty()),
        folder,
    };
    let terms = ResumeArgs {
        target,
        checks,
        limits,
    };
    let found = resume::find(&caller, &terms)?;
    found
        .state
        .worktree()
        .map_or(Ok(()), worktree::ensure_present)?;
    let mut drafted = found.clone();
    let agent = resolve_agent(&mut drafted, &args.agent, &terms.limits, check_agent)?;
    drafted
        .state
        .runtime
        .run
        .iter_mut()
        .for_each(|run| run.watched = false);
    stop::disregard_stops(&mut drafted);
    clear_up_after_runner(&found);
    let (stored, outcome) = resume::take_up(&caller, &terms, &found, drafted, Some(agent))?;
    Ok((RunHandle::new(caller, stored)?, outcome))
}

fn set_up(
    stored: &mut StoredLoop,
    args: &AgentArgs,
    limits: &LimitArgs,
    worktree: &WorktreeArg,
    check_agent: AgentCheck,
) -> Result<(Agent, Option<NewWorktree>)> {
    let agent = resolve_agent(stored, args, limits, check_agent)?;
    let new_worktree = worktree.open(stored)?;
    // An agent's script may be in the main checkout alone.
    new_worktree
        .iter()
        .try_for_each(|_| check_agent(&agent, &stored.project.root))?;
    Ok((agent, new_worktree))
}

/// The id of the latest loop on this drafted one's work, if that loop could go on.
fn earlier_attempt(stored: &StoredLoop, worktree: &WorktreeArg) -> Option<String> {
    let work = |state: &Loop| {
        let story = state.story.as_ref().map(|key| key.to_lowercase());
        (
            state.prompt.clone(),
            state.prd_file.clone(),
            state.checklist_file.clone(),
            story,
        )
    };
    let fits = |other: &Loop| {
        let is_same_place = match (&worktree.worktree, other.worktree()) {
            (Some(name), Some(its)) => name.is_empty() || *name == its.name,
            (wanted, its) => wanted.is_none() && its.is_none(),
        };
        // A task that the prompt names is found only while it is in Needs_Action.
        let is_same_task =
            stored.state.task_file.is_none() || stored.state.task_file == other.task_file;
        is_same_place && is_same_task && work(other) == work(&stored.state)
    };
    let latest = all::latest_first(&stored.project)
        .into_iter()
        .map(|stored| stored.state)
        .find(fits)?;
    latest.status.can_resume().then_some(latest.id)
}

/// Makes the loop a run's, and gives the agent that the flags, its contract and the settings ask for.
pub fn resolve_agent(
    stored: &mut StoredLoop,
    args: &AgentArgs,
    limits: &LimitArgs,
    check_agent: AgentCheck,
) -> Result<Agent> {
    let config = config::load(&stored.project)?;
    let agent = args.resolve(
        stored.contract().ok().and_then(|contract| contract.agent),
        &config,
    )?;
    check_agent(&agent, &stored.project.root)?;
    let is_new = stored.state.runtime.run.is_none();
    stored.state.runtime.run.get_or_insert_with(Run::default);
    stored.state.max_cost = args
        .max_cost
        .or(stored.state.max_cost)
        .or(config.max_cost.filter(|_| is_new));
    if agent.command.is_some() {
        if limits.max_tokens.is_some_and(|it| it > 0) || args.max_cost.is_some_and(|it| it > 0.0) {
            let hint = "Use --max-time or --max-iterations, or the agent's own limit.";
            return Err(Error::usage(
                "an --agent-command reports neither tokens nor cost",
                hint,
            ));
        }
        (stored.state.max_tokens, stored.state.max_cost) = (None, None);
    }
    Ok(agent)
}

/// Ends what a runner that was killed left running, so that two agents are never at work on one loop.
pub fn clear_up_after_runner(stored: &StoredLoop) {
    let dead = stored
        .state
        .runtime
        .run
        .as_ref()
        .map(|run| &run.last_runner)
        .filter(|it| !it.is_empty());
    if let Some(runner) = dead.filter(|_| !stored.has_runner()) {
        job::end_marked(RUN_VARIABLE, runner);
        let _ = sessions::forget(runner);
    }
}
