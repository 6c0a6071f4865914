//! Starting a run, or taking a loop into one.

use super::drive::Drive;
use super::flags::{PlaybookArgs, RunArgs};
use super::worktree::{self, Site, WorktreeArg};
use crate::control::describe::prompt_from;
use crate::control::held::Held;
use crate::control::survey;
use crate::control::{
    AgentArgs, Author, Caller, LimitArgs, LoopArgs, Outcome, RUN_VARIABLE, ResumeArgs, Target, resume, start,
};
use crate::engine::{Agent, Loop, Mode, Playbook, Run, Strategy, playbook, words};
use crate::error::{Error, Result};
use crate::store::{config, sessions};
use crate::sys::job;

/// Refuses an agent that cannot be started in that folder.
pub type Vet<'a> = &'a dyn Fn(&Agent, &std::path::Path) -> Result<()>;

impl Drive {
    /// `ralph run`.
    pub fn run(caller: &Caller, args: &RunArgs, vet: Vet) -> Result<(Self, Outcome)> {
        let caller = caller.as_runner()?;
        match args.resume.as_deref() {
            Some(id) if !args.names_work() => return take_over(caller, id, args, vet),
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
        task.completion_strategy = task.completion_strategy.or(args.story.as_ref().map(|_| Strategy::Prd));
        let mut held = start::draft(&caller, &task)?;
        held.state.story.clone_from(&args.story);
        if let Some(id) = args.resume.as_ref().and_then(|_| held.earlier_attempt(&args.worktree)) {
            return take_over(caller, &id, args, vet);
        }
        let (agent, site) = held.set_up(&args.agent, &task.limits, &args.worktree, vet)?;
        launch(caller, &task, held, agent, site)
    }

    /// `ralph plan` and `ralph build`.
    pub fn playbook(caller: &Caller, mode: Mode, args: &PlaybookArgs, vet: Vet) -> Result<(Self, Outcome)> {
        let caller = caller.as_runner()?;
        let from_file = args
            .goal_file
            .as_ref()
            .map(|path| prompt_from(&caller.path(path), Author::Person))
            .transpose()?;
        let goal = args.goal.clone().or(from_file).unwrap_or_default();
        let max_iterations = args.iterations.or(args.limits.max_iterations).or(Some(mode.iterations()));
        let task = LoopArgs {
            prompt: vec![goal.clone()],
            completion_promise: args.completion_promise.clone(),
            completion_strategy: Some(Strategy::Checklist),
            plan: args.plan.clone(),
            commit: args.commit,
            checks: args.checks.clone(),
            limits: LimitArgs { max_iterations, ..args.limits.clone() },
            folder: args.folder.clone(),
            ..LoopArgs::default()
        };
        let mut held = start::draft(&caller, &task)?;
        held.state.playbook = Some(Playbook::new(mode, &goal));
        let (agent, site) = held.set_up(&args.agent, &task.limits, &args.worktree, vet)?;
        if args.plan.is_none() && held.place.plan().exists() {
            held.state.checklist_file = Some(held.place.show(&held.place.plan()));
        }
        let own = held.place.prompt(mode).or_else(|| held.place.working_in(None).prompt(mode));
        if mode == Mode::Build
            && goal.is_empty()
            && own.is_none()
            && !held.work_file().is_some_and(|it| it.exists())
        {
            let message = format!("there is no {} to build from", held.names().work);
            return Err(Error::usage(message, "Run ralph plan first, or say what to build with --goal."));
        }
        let prompt = own.map(|path| prompt_from(&path, Author::Person)).transpose()?;
        held.state.prompt = playbook::task(&goal, prompt.as_deref().unwrap_or(mode.built_in_prompt()));
        launch(caller, &task, held, agent, site)
    }
}

pub(super) fn launch(
    caller: Caller,
    task: &LoopArgs,
    mut held: Held,
    agent: Agent,
    site: Option<Site>,
) -> Result<(Drive, Outcome)> {
    held.disregard_stops();
    let (held, mut outcome) = start::launch(&caller, task, held, Some(agent))?;
    outcome.notice.extend(site.and_then(Site::keep).map(|note| format!("\nNote: {note}")));
    Ok((Drive::new(caller, held)?, outcome))
}

fn take_over(caller: Caller, id: &str, args: &RunArgs, vet: Vet) -> Result<(Drive, Outcome)> {
    let LoopArgs { checks, limits, folder, .. } = args.task.clone();
    let target = Target { id: Some(id.to_owned()).filter(|id| !id.is_empty()), folder };
    let terms = ResumeArgs { target, checks, limits };
    let found = resume::find(&caller, &terms)?;
    found.state.worktree().map_or(Ok(()), worktree::ensure_present)?;
    let mut drafted = found.clone();
    let agent = drafted.equip(&args.agent, &terms.limits, vet)?;
    drafted.state.own.run.iter_mut().for_each(|run| run.watched = false);
    drafted.disregard_stops();
    found.clear_up_after_runner();
    let (held, outcome) = resume::take_up(&caller, &terms, &found, drafted, Some(agent))?;
    Ok((Drive::new(caller, held)?, outcome))
}

impl Held {
    fn set_up(
        &mut self,
        args: &AgentArgs,
        limits: &LimitArgs,
        worktree: &WorktreeArg,
        vet: Vet,
    ) -> Result<(Agent, Option<Site>)> {
        let agent = self.equip(args, limits, vet)?;
        let site = worktree.open(self)?;
        // An agent's script may be in the main checkout alone.
        site.iter().try_for_each(|_| vet(&agent, &self.place.project))?;
        Ok((agent, site))
    }

    /// The id of the latest loop on this drafted one's work, if that loop could go on.
    fn earlier_attempt(&self, worktree: &WorktreeArg) -> Option<String> {
        let work = |state: &Loop| {
            let story = state.story.as_ref().map(|key| key.to_lowercase());
            (state.prompt.clone(), state.prd_file.clone(), state.checklist_file.clone(), story)
        };
        let fits = |other: &Loop| {
            let is_same_place = match (&worktree.worktree, other.worktree()) {
                (Some(name), Some(its)) => name.is_empty() || *name == its.name,
                (wanted, its) => wanted.is_none() && its.is_none(),
            };
            // A task that the prompt names is found only while it is in Needs_Action.
            let is_same_task = self.state.task_file.is_none() || self.state.task_file == other.task_file;
            is_same_place && is_same_task && work(other) == work(&self.state)
        };
        let latest = survey::latest_first(&self.place).into_iter().map(|held| held.state).find(fits)?;
        latest.status.can_resume().then_some(latest.id)
    }

    /// Makes the loop a run's, and gives the agent that the flags, its contract and the settings ask for.
    pub(super) fn equip(&mut self, args: &AgentArgs, limits: &LimitArgs, vet: Vet) -> Result<Agent> {
        let config = config::load(&self.place)?;
        let agent = args.resolve(self.contract().ok().and_then(|contract| contract.agent), &config)?;
        vet(&agent, &self.place.project)?;
        let is_new = self.state.own.run.is_none();
        self.state.own.run.get_or_insert_with(Run::default);
        self.state.max_cost = args.max_cost.or(self.state.max_cost).or(config.max_cost.filter(|_| is_new));
        if agent.command.is_some() {
            if limits.max_tokens.is_some_and(|it| it > 0) || args.max_cost.is_some_and(|it| it > 0.0) {
                let hint = "Use --max-time or --max-iterations, or the agent's own limit.";
                return Err(Error::usage("an --agent-command reports neither tokens nor cost", hint));
            }
            (self.state.max_tokens, self.state.max_cost) = (None, None);
        }
        Ok(agent)
    }

    /// Ends what a runner that was killed left running, so that two agents are never at work on one loop.
    pub fn clear_up_after_runner(&self) {
        let dead = self.state.own.run.as_ref().map(|run| &run.last_runner).filter(|it| !it.is_empty());
        if let Some(runner) = dead.filter(|_| !self.has_runner()) {
            job::end_marked(RUN_VARIABLE, runner);
            let _ = sessions::forget(runner);
        }
    }
}
