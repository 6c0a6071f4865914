//! Starting a run, or taking a loop into one.

use crate::args::{
    AgentArgs, LimitArgs, LoopArgs, PlaybookArgs, ResumeArgs, RunArgs, Target, WorktreeArg,
};
use crate::control::describe::prompt_from;
use crate::control::run::worktree::NewWorktree;
use crate::control::run::{RunHandle, worktree};
use crate::control::{Outcome, jobs, provision, resume, start, steer, stop_file};
use crate::engine::{Agent, Loop, Mode, Playbook, Run, Strategy, conflict, playbook};
use crate::error::{Error, Result};
use crate::git;
use crate::loops::{Author, Caller, StoredLoop, all};
use crate::store::config;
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
    task.checks.shown_checks.clone_from(&args.shown_checks);
    let mut draft = start::draft(&caller, &task)?;
    draft.state.story.clone_from(&args.story);
    if let Some(id) = args
        .resume
        .as_ref()
        .and_then(|_| earlier_attempt(&draft, args))
    {
        return take_over(caller, &id, args, check_agent);
    }
    if let Some(workers) = args.jobs {
        let agent = resolve_agent(&mut draft, &args.agent, &task.limits, check_agent)?;
        let setup = args.worktree.setup.as_deref();
        task.checks.installed_by = provision::setup_command(&draft.project, setup);
        let opened = jobs::open::open(&caller, &mut draft, &mut task, workers)?;
        // An agent's script may be in the main checkout alone, unless the set-up installs it.
        if task.checks.installed_by.is_none() {
            check_agent(&agent, &draft.project.root)?;
        }
        let (run, mut outcome) = launch(caller, &task, draft, agent, None)?;
        outcome.add_notes(&opened.keep());
        return Ok((run, outcome));
    }
    let (agent, new_worktree) = set_up(
        &mut draft,
        &args.agent,
        &mut task,
        &args.worktree,
        check_agent,
    )?;
    if let Some(run) = &mut draft.state.runtime.run {
        run.is_one_turn = args.one_turn;
    }
    launch(caller, &task, draft, agent, new_worktree)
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
    let mut task = LoopArgs {
        prompt: vec![goal.clone()],
        completion_promise: args.completion_promise.clone(),
        completion_strategy: Some(Strategy::Checklist),
        plan: args.plan.clone(),
        commit: args.commit,
        pr: args.pr,
        checks: args.checks.clone(),
        limits: LimitArgs {
            max_iterations,
            ..args.limits.clone()
        },
        folder: args.folder.clone(),
        ..LoopArgs::default()
    };
    let mut draft = start::draft(&caller, &task)?;
    draft.state.playbook = Some(Playbook::new(mode, &goal));
    let (agent, new_worktree) = set_up(
        &mut draft,
        &args.agent,
        &mut task,
        &args.worktree,
        check_agent,
    )?;
    if args.plan.is_none() && draft.project.plan().exists() {
        draft.state.checklist_file = Some(draft.project.show(&draft.project.plan()));
    }
    let own = draft
        .project
        .prompt(mode)
        .or_else(|| draft.project.working_in(None).prompt(mode));
    if mode == Mode::Build
        && goal.is_empty()
        && own.is_none()
        && !draft.work_file().is_some_and(|it| it.exists())
    {
        let message = format!("there is no {} to build from", draft.names().work);
        return Err(Error::usage(
            message,
            "Run ralph plan first, or say what to build with --goal.",
        ));
    }
    let prompt = own
        .map(|path| prompt_from(&path, Author::Person))
        .transpose()?;
    draft.state.prompt = playbook::task(&goal, prompt.as_deref().unwrap_or(mode.built_in_prompt()));
    launch(caller, &task, draft, agent, new_worktree)
}

pub fn launch(
    caller: Caller,
    task: &LoopArgs,
    mut draft: StoredLoop,
    agent: Agent,
    new_worktree: Option<NewWorktree>,
) -> Result<(RunHandle, Outcome)> {
    disregard_stops(&mut draft);
    let (stored, mut outcome) = start::launch(&caller, task, draft, Some(agent))?;
    stop_file::keep_out_of_git(&stored.project);
    outcome.add_notes(&new_worktree.map(NewWorktree::keep).unwrap_or_default());
    Ok((RunHandle::new(caller, stored)?, outcome))
}

fn take_over(
    caller: Caller,
    id: &str,
    args: &RunArgs,
    check_agent: AgentCheck,
) -> Result<(RunHandle, Outcome)> {
    let LoopArgs {
        mut checks,
        limits,
        folder,
        ..
    } = args.task.clone();
    checks.installed_by.clone_from(&args.worktree.setup);
    let target = Target {
        id: Some(id.to_owned()).filter(|id| !id.is_empty()),
        folder,
    };
    let terms = ResumeArgs {
        target,
        checks,
        limits,
        max_cost: None,
    };
    let found = resume::find(&caller, &terms)?;
    jobs::open::ensure_resumable(&found, args.jobs)?;
    found
        .state
        .worktree()
        .map_or(Ok(()), worktree::ensure_present)?;
    ensure_setup_can_run(&found, &args.worktree)?;
    let mut draft = found.clone();
    if let (Some(jobs), Some(workers)) = (&mut draft.state.runtime.jobs, args.jobs) {
        jobs.workers = workers;
    }
    let agent = resolve_agent(&mut draft, &args.agent, &terms.limits, check_agent)?;
    if let Some(run) = &mut draft.state.runtime.run {
        run.watched = false;
    }
    disregard_stops(&mut draft);
    steer::end_all_strays(&found);
    // A person may have named further files to copy, after a set-up failed for want of them.
    let notes = match found.state.worktree() {
        Some(worktree) => provision::fill(&found.project, &worktree.root)?,
        None => Vec::new(),
    };
    let (stored, mut outcome) = resume::take_up(&caller, &terms, &found, draft, Some(agent))?;
    outcome.add_notes(&notes);
    Ok((RunHandle::new(caller, stored)?, outcome))
}

fn set_up(
    draft: &mut StoredLoop,
    args: &AgentArgs,
    task: &mut LoopArgs,
    worktree: &WorktreeArg,
    check_agent: AgentCheck,
) -> Result<(Agent, Option<NewWorktree>)> {
    let agent = resolve_agent(draft, args, &task.limits, check_agent)?;
    ensure_setup_can_run(draft, worktree)?;
    let new_worktree = worktree::open(worktree, draft)?;
    task.checks.installed_by = match new_worktree {
        Some(_) => provision::setup_command(&draft.project, worktree.setup.as_deref()),
        None => worktree.setup.clone(),
    };
    // An agent's script may be in the main checkout alone, unless the set-up installs it.
    if new_worktree.is_some() && task.checks.installed_by.is_none() {
        check_agent(&agent, &draft.project.root)?;
    }
    Ok((agent, new_worktree))
}

fn ensure_setup_can_run(stored: &StoredLoop, flags: &WorktreeArg) -> Result<()> {
    if flags.setup.is_some() && git::root(&stored.project.root).is_none() {
        return Err(Error::usage(
            "--setup needs git to find the lockfiles, but this is no git repository",
            "Run git init, or run the command yourself.",
        ));
    }
    Ok(())
}

/// The id of the latest loop on the draft's work, if that loop could go on.
fn earlier_attempt(draft: &StoredLoop, args: &RunArgs) -> Option<String> {
    let worktree = args.jobs.map(|_| "").or(args.worktree.worktree.as_deref());
    let fits = |other: &Loop| {
        other.runtime.jobs.is_some() == args.jobs.is_some()
            && conflict::is_earlier_attempt(&draft.state, worktree, other)
    };
    let latest = all::latest_first(&draft.project)
        .into_iter()
        .map(|stored| stored.state)
        .find(fits)?;
    latest.status.can_resume().then_some(latest.id)
}

/// Makes the draft's run ignore the STOP files that exist already.
fn disregard_stops(draft: &mut StoredLoop) {
    if let Some(run) = &mut draft.state.runtime.run {
        run.old_stops = stop_file::stamps(&draft.project);
    }
}

/// Makes a drafted loop a run, and gives the agent that the flags, the loop's contract and the
/// settings ask for.
pub fn resolve_agent(
    draft: &mut StoredLoop,
    args: &AgentArgs,
    limits: &LimitArgs,
    check_agent: AgentCheck,
) -> Result<Agent> {
    let config = config::load(&draft.project)?;
    let agent = args.resolve(
        draft.contract().ok().and_then(|contract| contract.agent),
        &config,
    )?;
    check_agent(&agent, &draft.project.root)?;
    let is_new = draft.state.runtime.run.is_none();
    draft.state.runtime.run.get_or_insert_with(Run::default);
    let default = if is_new { config.max_cost } else { None };
    draft.state.max_cost = args.max_cost.or(draft.state.max_cost).or(default);
    if agent.command.is_some() {
        if limits.max_tokens.is_some_and(|it| it > 0) || args.max_cost.is_some_and(|it| it > 0.0) {
            let hint = "Use --max-time or --max-iterations, or the agent's own limit.";
            return Err(Error::usage(
                "an --agent-command reports neither tokens nor cost",
                hint,
            ));
        }
        draft.state.max_tokens = None;
        draft.state.max_cost = None;
    } else if !agent.kind.reports_cost() {
        if args.max_cost.is_some_and(|it| it > 0.0) {
            return Err(Error::usage(
                format!(
                    "{} reports no cost, so --max-cost could not hold",
                    agent.kind.name()
                ),
                "Use --max-tokens, --max-time or --max-iterations.",
            ));
        }
        draft.state.max_cost = None;
    }
    Ok(agent)
}
