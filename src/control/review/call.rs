//! Calling the reviewer once.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::agents::{self, Activity, LaunchSpec, Observer, Supervision};
use crate::control::review::terms;
use crate::control::snapshots;
use crate::engine::review::evidence::{Attempt, Reply};
use crate::engine::review::request::ReviewRequest;
use crate::engine::review::{answer, notes};
use crate::engine::{
    Agent, AgentFailure, DONE, Facts, TurnReport, Usage, VAULT_FOLDERS, commits, limits,
};
use crate::error::Result;
use crate::evidence::changes::Snapshot;
use crate::loops::{Driver, RUN_VARIABLE, StoredLoop};
use crate::store::runs::RunFolder;
use crate::sys::{file, signal};

/// The variable that marks the reviewer's processes.
const MARK_VARIABLE: &str = "RALPH_REVIEW";

/// Answers `Need::Review`. The reviewer and all its processes have ended when this returns.
pub fn call(
    stored: &StoredLoop,
    driver: &Driver,
    facts: &Facts,
    request: &ReviewRequest,
    is_wanted: &dyn Fn() -> bool,
) -> Attempt {
    let unused = |reply| Attempt {
        reply,
        usage: Usage::default(),
    };
    let Some(reviewer) = facts.contract.reviewer() else {
        return unused(Reply::Abandoned);
    };
    let may_write = !agents::cli_for(&reviewer).has_only_reading_tools();
    let before = may_write.then(|| Before::take(stored, facts));
    let report = match run(stored, driver, facts, reviewer, request, is_wanted) {
        Ok(Some(report)) => report,
        Ok(None) => return unused(Reply::Abandoned),
        Err(error) => return unused(Reply::Failed(format!("it could not be run: {error}"))),
    };
    let usage = report.usage;
    let reply = match before.map(|before| before.changed_files(stored)) {
        Some(Some(files)) if !files.is_empty() => Reply::ChangedFiles(files),
        Some(None) => Reply::Failed("Ralph cannot tell whether it has changed the files".into()),
        _ => reply_in(report),
    };
    Attempt { reply, usage }
}

fn reply_in(report: TurnReport) -> Reply {
    match (report.api_error, report.agent_failure) {
        (Some(error), _) => Reply::ApiError(error),
        (None, Some(AgentFailure::Failed(how) | AgentFailure::FellShort(how))) => {
            Reply::Failed(format!("it failed: {how}"))
        }
        (None, Some(AgentFailure::CutOff(why))) => Reply::Failed(format!("it was cut off: {why}")),
        (None, None) => Reply::Text(report.message),
    }
}

fn run(
    stored: &StoredLoop,
    driver: &Driver,
    facts: &Facts,
    reviewer: Agent,
    request: &ReviewRequest,
    is_wanted: &dyn Fn() -> bool,
) -> Result<Option<TurnReport>> {
    let (project, state) = (&stored.project, &stored.state);
    let logs = RunFolder::of(project, &state.id);
    let mut log = logs.append_review_log()?;
    let subject = request.key.as_deref().unwrap_or("the loop");
    writeln!(log, "\n=== Review of {subject:?}, {}", state.position())?;
    let attachments = Attachments::write(logs.review_attachments()?, &request.attachments)?;
    let mut further = vec![project.work_vault()];
    further.extend(attachments.as_ref().map(|it| it.0.clone()));
    further.retain(|folder| !folder.starts_with(&project.root));
    let worker = project.worker.unwrap_or(0);
    let spec = LaunchSpec {
        agent: reviewer,
        folder: terms::folder(stored, &facts.contract).to_owned(),
        further,
        checks: Vec::new(),
        run: format!("{}-{}-{worker}", state.id, std::process::id()),
        budget_left: limits::cost_left(state, notes::with_turn(state, facts)),
        needs_approval: Vec::new(),
        review_schema: Some(answer::schema()),
    };
    // With the id of the loop's driver, a Claude Code that a command starts counts as an agent of
    // this loop. Its hooks then start, claim and end no loop.
    let mut variables = vec![(RUN_VARIABLE, driver.id()), ("RALPH_LOOP_ID", &state.id)];
    let story = request.key.as_ref().map(|key| key.replace('\0', ""));
    variables.extend(story.as_deref().map(|key| ("RALPH_STORY", key)));
    variables.extend(facts.contract.variables());
    let supervision = Supervision {
        log: &mut log,
        observer: &Unobserved,
        is_wanted,
        background_wait: &|_| Duration::ZERO,
        mark_variable: MARK_VARIABLE,
        set_variables: &variables,
        unset_variables: &["RALPH_STORY"],
    };
    // Esc reaches a hook as a signal, which must end the reviewer before it ends this process.
    signal::catch();
    let mut cli = agents::cli_for(&spec.agent);
    agents::run_turn(cli.as_mut(), &spec, request.prompt.clone(), supervision)
}

/// What the reviewer does goes only to its log.
struct Unobserved;

impl Observer for Unobserved {
    fn observe(&self, _: Activity) {}

    fn wants_lines(&self) -> bool {
        false
    }
}

/// The folder with a request's attachments, which is removed after the call.
struct Attachments(PathBuf);

impl Attachments {
    fn write(folder: PathBuf, files: &[(String, String)]) -> Result<Option<Self>> {
        if files.is_empty() {
            return Ok(None);
        }
        fs_err::create_dir_all(&folder)?;
        let attachments = Self(folder);
        for (name, text) in files {
            fs_err::write(attachments.0.join(name), text)?;
        }
        Ok(Some(attachments))
    }
}

impl Drop for Attachments {
    fn drop(&mut self) {
        // What stays is only a copy of a diff.
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

/// The files before a reviewer ran that may be able to write.
struct Before {
    snapshot: Option<Snapshot>,
    /// The PRD or plan with its stamp. A snapshot leaves the PRD out.
    list: Option<(PathBuf, String)>,
}

impl Before {
    fn take(stored: &StoredLoop, facts: &Facts) -> Self {
        let with_stamp = |path: &PathBuf| (path.clone(), file::stamp_of(path));
        Self {
            snapshot: snapshots::take(stored),
            list: facts.contract.source.as_ref().map(with_stamp),
        }
    }

    /// `None` where the project could not be looked through. Tasks may arrive, and requests be
    /// decided, at any time, so of the vault's folders only Done counts.
    fn changed_files(self, stored: &StoredLoop) -> Option<Vec<String>> {
        let project = &stored.project;
        let changes = snapshots::look(stored, &|| {}, || self.snapshot)?.1?;
        let vault = project.vault();
        let is_in_flux = |path: &Path| {
            let mut folders = VAULT_FOLDERS.iter().filter(|name| **name != DONE);
            project.has_vault() && folders.any(|name| path.starts_with(vault.join(name)))
        };
        let mut files = changes.files;
        files.retain(|name| {
            commits::dependency_folder(name).is_none() && !is_in_flux(&project.root.join(name))
        });
        if changes.committed && files.is_empty() {
            files.push("the branch".into());
        }
        let list = self
            .list
            .filter(|(path, stamp)| file::stamp_of(path) != *stamp);
        files.extend(
            list.map(|(path, _)| project.show(&path))
                .filter(|it| !files.contains(it)),
        );
        Some(files)
    }
}
