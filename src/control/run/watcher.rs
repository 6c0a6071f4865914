//! `ralph watch`: which task or loop is due next.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::Instant;

use crate::args::{CheckArgs, LoopArgs, WatchArgs};
use crate::control::readiness::WatchedFiles;
use crate::control::run::{AgentCheck, RunHandle, begin};
use crate::control::{Outcome, contract, readiness, review, start, steer, stop_file, unlock};
use crate::engine::seal::Seal;
use crate::engine::tasks::inbox;
use crate::engine::tasks::inbox::LeftOut;
use crate::engine::unlock::rule;
use crate::engine::waiting::{MissingSince, Readiness};
use crate::engine::{
    Agent, Contract, EventKind, Loop, Run, Status, Strategy, TaskRetry, Time, WaitReason,
    ownership, retry,
};
use crate::error::{Error, Result};
use crate::evidence::arrivals::Arrivals;
use crate::evidence::requests;
use crate::evidence::vault::stamps::Stamps;
use crate::evidence::vault::{Folders, Inbox};
use crate::loops::{Caller, Changed, Loops, StoredLoop, clone_guard, holding};
use crate::store::watch_record::WatchLock;
use crate::store::{Project, watch_record};
use crate::sys::clock::now;
use crate::sys::file;
use crate::text::words;

/// The one watcher of a vault. It holds the vault's watch lock for as long as it lives, and hands
/// the runner one loop at a time.
pub struct Watch<'a> {
    caller: &'a Caller,
    args: &'a WatchArgs,
    project: Project,
    /// The agent is settled once, so that no agent can widen what the next agent may do.
    agent: Agent,
    needs_approval: Vec<String>,
    max_cost: Option<f64>,
    /// The protected files as the first task found them. No later task's agent can change that.
    seal: Option<Seal>,
    lock: WatchLock,
    record: watch_record::WatchRecord,
    /// The last look at the folder.
    sight: Option<Sight>,
    old_stops: Vec<String>,
    arrivals: Arrivals,
    /// The stamps of the tasks that no loop could be started for.
    refused: Vec<String>,
    /// Since when each loop's request has been missing.
    missing: HashMap<String, MissingSince>,
}

/// How many files the watcher names for each reason to leave them out.
const MOST_NAMED: usize = 100;

/// What Needs_Action held, for as long as the stamps hold.
struct Sight {
    stamps: Stamps,
    /// Every task, in order.
    tasks: Vec<String>,
    /// The tasks that the watcher may start.
    startable: Vec<String>,
    /// Sentences that name the other files.
    left_out: Vec<String>,
}

pub enum Due {
    Loop(Box<RunHandle>, Outcome),
    /// A task could not be given a loop, for this reason.
    Trouble(String),
    /// Something will be due in a moment, such as a task that is still being written.
    Soon,
    Nothing,
}

impl<'a> Watch<'a> {
    pub fn open(caller: &'a Caller, args: &'a WatchArgs, check_agent: AgentCheck) -> Result<Self> {
        caller.ensure_person("watch")?;
        let project = caller.find_project(args.folder.ralph_dir.as_deref());
        clone_guard::ensure_usable(&project)?;
        if !project.has_vault() {
            let message = format!("there is no Needs_Action in {}", project.vault().display());
            return Err(Error::usage(message, "ralph init --vault makes a vault."));
        }
        let mut sample = StoredLoop {
            dir: project.main_dir(),
            project: project.clone(),
            state: Loop::default(),
        };
        sample.state.is_unnamed = true;
        let agent = begin::resolve_agent(&mut sample, &args.agent, &args.limits, check_agent)?;
        review::terms::ensure_possible(&sample, caller, &args.checks.second_opinion, &agent)?;
        let needs_approval = unlock::terms::asked_for(&project, &args.checks.needs_approval)?;
        unlock::terms::ensure_guarded(&needs_approval, Some(&agent))?;

        let lock = WatchLock::take(&project)?.ok_or_else(|| {
            Error::refused(
                "another ralph watch has this vault",
                "ralph status shows what it is doing.",
            )
        })?;
        let (mut record, old_stops) = (lock.read()?, stop_file::stamps(&project));
        if record.older_notes.is_none() {
            let notes = if lock.is_used {
                subfolder_notes(&sample.folders())?
            } else {
                BTreeMap::new()
            };
            record.older_notes = Some(notes);
            lock.write(&record)?;
        }
        let (arrivals, refused, missing) = Default::default();
        Ok(Self {
            caller,
            args,
            project,
            agent,
            needs_approval,
            max_cost: sample.state.max_cost,
            seal: None,
            lock,
            record,
            sight: None,
            old_stops,
            arrivals,
            refused,
            missing,
        })
    }

    fn folders(&self) -> Folders {
        Folders::of(&Loop::default(), &self.project.vault(), &self.project.root)
    }

    /// The folder that is watched.
    pub fn inbox(&self) -> PathBuf {
        self.folders().source
    }

    pub fn is_asked_to_stop(&self) -> bool {
        stop_file::is_asked(&self.project, &self.old_stops)
    }

    /// A loop whose wait is over comes before a new task, and the oldest task before the others.
    pub fn next(&mut self) -> Result<Due> {
        let sight = self.look()?;
        let due = self.next_among(&sight);
        self.sight = Some(sight);
        due
    }

    fn look(&mut self) -> Result<Sight> {
        if let Some(sight) = self.sight.take().filter(|sight| sight.stamps.still_hold()) {
            return Ok(sight);
        }
        let (mut stamps, began, source) = (Stamps::begin(), Instant::now(), self.inbox());
        let Inbox {
            tasks,
            mut left_out,
            folders,
        } = self.folders().inbox()?;
        let mut startable = Vec::new();
        for task in &tasks {
            let path = source.join(task);
            let noted = self
                .record
                .older_notes
                .as_ref()
                .and_then(|notes| notes.get(task));
            if task.contains(char::REPLACEMENT_CHARACTER) && !path.exists() {
                left_out.push((task.clone(), LeftOut::NotUnicode));
            } else if noted.is_some_and(|noted| modified(&path).is_none_or(|at| at <= *noted)) {
                left_out.push((task.clone(), LeftOut::OlderNote));
            } else {
                startable.push(task.clone());
            }
        }
        let copies = requests::conflict_copies(&self.project.approvals());
        left_out.extend(copies.into_iter().map(|name| (name, LeftOut::ConflictCopy)));
        for folder in folders {
            stamps.add(folder);
        }
        stamps.cost = began.elapsed();
        Ok(Sight {
            stamps,
            tasks,
            startable,
            left_out: inbox::describe(&left_out, MOST_NAMED),
        })
    }

    fn next_among(&mut self, sight: &Sight) -> Result<Due> {
        let loops = Loops::of(&self.project).loops;
        self.note_retries(&loops, &sight.tasks)?;
        self.arrivals.keep_only(&sight.tasks);
        let unfinished: Vec<StoredLoop> = loops
            .into_iter()
            .filter(|stored| !stored.state.status.is_finished())
            .collect();
        let mut due = Due::Nothing;
        let left = || {
            unfinished
                .iter()
                .filter(|stored| ownership::is_left_for_watcher(&stored.state))
        };
        for stored in left() {
            let missing = self.missing.entry(stored.state.id.clone()).or_default();
            match missing.settle(readiness::of(stored)?, now()) {
                Readiness::Ready => return self.take_up(stored),
                Readiness::RequestMissing => due = Due::Soon,
                Readiness::Resting => {}
            }
        }
        // A usage limit holds for every task alike.
        if left().any(|stored| {
            matches!(
                stored.state.runtime.awaited,
                Some(WaitReason::Api {
                    after_crash: false,
                    ..
                })
            )
        }) {
            return Ok(due);
        }
        let folder = self.inbox();
        let held_tasks: Vec<_> = unfinished.iter().map(holding::tasks).collect();
        let is_free = |task: &&String| !held_tasks.iter().any(|stored| stored.contains(task));
        let dated = |task: String| Some((folder.join(&task).metadata().ok()?, task));
        let mut tasks: Vec<_> = sight
            .startable
            .iter()
            .filter(is_free)
            .cloned()
            .filter_map(dated)
            .collect();
        tasks.sort_by_key(|(metadata, _)| metadata.modified().ok());
        for (metadata, task) in tasks {
            let modified: Time = chrono::DateTime::<chrono::Utc>::from(metadata.modified()?).into();
            let is_set_back = self
                .record
                .retries
                .iter()
                .any(|it| it.task == task && !it.is_over(modified, now()));
            if is_set_back || self.refused.contains(&file::stamp(&metadata)) {
                continue;
            }
            if self.arrivals.is_written(&folder, &task, &metadata) {
                return self.start(&task, &metadata);
            }
            due = Due::Soon;
        }
        Ok(due)
    }

    /// Whether the loop that has just failed met an API that would refuse any other too.
    pub fn is_shut_out(&mut self) -> Result<bool> {
        self.note_retries(
            &Loops::of(&self.project).loops,
            &self.folders().inbox()?.tasks,
        )?;
        Ok(retry::is_shut_out(&self.record.retries))
    }

    /// Sleeps until a file that matters has changed, or for a moment.
    pub fn rest(&self) {
        let sample = StoredLoop {
            dir: self.project.main_dir(),
            project: self.project.clone(),
            state: Loop::default(),
        };
        WatchedFiles::of(&sample).until_changed(readiness::LOOK_EVERY);
    }

    /// The loops that wait or are paused, and a line for each task that is being left alone.
    pub fn backlog(&self) -> (Vec<Loop>, Vec<String>) {
        let loops = Loops::of(&self.project)
            .loops
            .into_iter()
            .map(|stored| stored.state);
        let loops: Vec<Loop> = loops
            .filter(|it| it.started_by_watch() && !it.status.is_finished())
            .collect();
        let describe = |it: &TaskRetry| {
            let again = match it.retry_at() {
                Some(at) => format!("It is tried again from {}.", words::moment(at, now())),
                None => "Edit or touch the file to have it tried again.".to_owned(),
            };
            format!(
                "{} is left alone: loop {} ended as {}. {again}",
                words::one_line(&it.task, 120),
                it.loop_id,
                it.status.label()
            )
        };
        let is_idle = |it: &&TaskRetry| {
            loops
                .iter()
                .all(|state| state.task_file.as_ref() != Some(&it.task))
        };
        let mut lines: Vec<String> = self
            .record
            .retries
            .iter()
            .filter(is_idle)
            .map(describe)
            .collect();
        lines.extend(self.sight.iter().flat_map(|sight| &sight.left_out).cloned());
        (loops, lines)
    }

    fn note_retries(&mut self, loops: &[StoredLoop], inbox: &[String]) -> Result<()> {
        let mut retries = self.record.retries.clone();
        retry::update(
            &mut retries,
            loops.iter().map(|stored| &stored.state),
            inbox,
        );
        if retries != self.record.retries {
            let mut record = self.record.clone();
            record.retries = retries;
            self.lock.write(&record)?;
            self.record = record;
        }
        Ok(())
    }

    fn start(&mut self, task: &str, metadata: &std::fs::Metadata) -> Result<Due> {
        let WatchArgs {
            prompt,
            prompt_file,
            commit,
            checks,
            limits,
            folder,
            ..
        } = self.args;
        let args = LoopArgs {
            prompt: prompt.clone(),
            prompt_file: prompt_file.clone(),
            completion_strategy: Some(Strategy::FileMovement),
            task_file: Some(self.inbox().join(task)),
            commit: *commit,
            checks: CheckArgs {
                sealed: self.seal.clone(),
                needs_approval: self.needs_approval.clone(),
                ..checks.clone()
            },
            limits: limits.clone(),
            folder: folder.clone(),
            ..LoopArgs::default()
        };
        let caller = self.caller.as_runner()?;
        let started = start::draft(&caller, &args).and_then(|mut stored| {
            stored.state.runtime.run = Some(Run {
                watched: true,
                ..Default::default()
            });
            stored.state.max_cost = self.max_cost;
            begin::launch(caller, &args, stored, self.agent.clone(), None)
        });
        match started {
            Ok((run, outcome)) => {
                self.seal = run.contract().map(|contract| contract.files);
                Ok(Due::Loop(Box::new(run), outcome))
            }
            // The flags are wrong, and would be for every task.
            Err(error @ Error::Usage { .. })
                if self.inbox().join(task).exists() && !task.contains('\\') =>
            {
                Err(error)
            }
            Err(error) => {
                self.refused.push(file::stamp(metadata));
                Ok(Due::Trouble(format!(
                    "{} got no loop: {}",
                    words::one_line(task, 120),
                    error.render()
                )))
            }
        }
    }

    fn take_up(&mut self, found: &StoredLoop) -> Result<Due> {
        self.missing.remove(&found.state.id);
        steer::end_strays(&found.state);
        let caller = self.caller.as_runner()?;
        let changed = found.update(EventKind::Claimed, |stored, _| {
            let (Some(driver), true) = (
                &caller.driver,
                ownership::is_left_for_watcher(&stored.state),
            ) else {
                return Ok(false);
            };
            match stored.contract() {
                // Only a contract shows that the state is this user's, and not a clone's.
                Ok(Contract { agent: None, .. }) => stored
                    .state
                    .pause(WaitReason::Help, "No watcher of this user's began it."),
                Ok(old)
                    if !old.needs_approval.is_empty() && self.agent.why_unguarded().is_some() =>
                {
                    let cause = "It has --needs-approval, and this watcher's agent has no guard.";
                    stored.state.pause(WaitReason::Help, cause);
                }
                Ok(mut old) => {
                    rule::extend(&mut old.needs_approval, &self.needs_approval);
                    contract::save(
                        stored,
                        &Contract {
                            agent: Some(self.agent.clone()),
                            ..old
                        },
                    )?;
                    ownership::move_into(&mut stored.state, &driver.owner());
                    stored.skip_transcript();
                    stored.bind(driver.id(), None)?;
                }
                Err(cause) => stored.state.pause(WaitReason::Help, &cause),
            }
            Ok(true)
        })?;
        let Some(Changed { stored, .. }) =
            changed.filter(|it| it.stored.state.status != Status::Paused)
        else {
            return Ok(Due::Soon);
        };
        let notice = format!(
            "Ralph: back to loop {}: {}",
            stored.state.id,
            stored.state.title()
        );
        Ok(Due::Loop(
            Box::new(RunHandle::new(caller, stored)?),
            Outcome::notice(notice),
        ))
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        stop_file::tidy(&self.project, "");
    }
}

fn modified(path: &std::path::Path) -> Option<Time> {
    Some(chrono::DateTime::<chrono::Utc>::from(path.metadata().ok()?.modified().ok()?).into())
}

/// The notes in subfolders, each with its date. An earlier watcher passed them over, so they may be
/// long dealt with.
fn subfolder_notes(folders: &Folders) -> Result<BTreeMap<String, Time>> {
    let Inbox {
        tasks, left_out, ..
    } = folders.inbox()?;
    let absent = left_out
        .into_iter()
        .filter(|(_, reason)| *reason == LeftOut::NotDownloaded);
    let notes = tasks
        .into_iter()
        .chain(absent.map(|(name, _)| name))
        .filter(|name| name.contains('/'));
    Ok(notes
        .map(|name| {
            (
                name.clone(),
                modified(&folders.source.join(name)).unwrap_or_else(now),
            )
        })
        .collect())
}
