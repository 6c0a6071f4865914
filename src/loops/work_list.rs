//! Reading a loop's contract, and how its PRD or plan stands.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::stories::{Entry, FileStory, Roster};
use crate::engine::{
    Changes, Contract, Facts, FileProblem, Loop, Mode, Strategy, Work, boxes, stories, terms,
};
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::loops::StoredLoop;
use crate::prd::Story;
use crate::prd::checklist::Plan;
use crate::store::prd_memo::PrdMemo;
use crate::sys::job;
use crate::text::words;
use crate::{git, store};

/// The facts about a loop's contract and its PRD or plan, with no turn looked at.
pub fn read(stored: &StoredLoop) -> Facts {
    read_with(stored, None, false)
}

/// The same for a step, which also keeps a memo of a large PRD. `changes` are the turn's, and can
/// show where a plan has been moved to.
pub fn read_for_step(stored: &StoredLoop, changes: Option<&Changes>) -> Facts {
    read_with(stored, changes, true)
}

/// A PRD, before it is compared with the contract.
enum FoundPrd {
    /// The stories, and the digest of the text.
    Parsed(Vec<Story>, u64),
    Unchanged(PrdMemo),
}

fn find_prd(stored: &StoredLoop, path: &Path) -> Result<FoundPrd> {
    let text = work_file::text(path)?;
    let digest = PrdMemo::digest(&text);
    Ok(match PrdMemo::read(&stored.dir, digest) {
        Some(memo) => FoundPrd::Unchanged(memo),
        None => FoundPrd::Parsed(work_file::stories_in(path, &text)?.stories, digest),
    })
}

/// The loop's own stories in the PRD at `path`.
fn file_stories(
    stored: &StoredLoop,
    path: &Path,
    prd: FoundPrd,
    contract: &[Arc<Story>],
    keeps_memo: bool,
) -> Result<Vec<FileStory>> {
    let (stories, digest) = match prd {
        FoundPrd::Parsed(stories, digest) => (stories, Some(digest)),
        FoundPrd::Unchanged(memo) => match memo.stories(contract) {
            Some(stories) => return Ok(stories),
            None => (work_file::stories(path)?.stories, None),
        },
    };
    let stories = terms::own_stories(&stored.state, stories);
    if keeps_memo && let Some(digest) = digest {
        PrdMemo::keep(&stored.dir, digest, &stories, contract);
    }
    Ok(stories.into_iter().map(FileStory::from).collect())
}

fn read_with(stored: &StoredLoop, changes: Option<&Changes>, keeps_memo: bool) -> Facts {
    let state = &stored.state;
    let mut facts = Facts {
        names: stored.names(),
        ..Facts::default()
    };
    let named = stored.work_file();
    // A large PRD takes as long to parse as its contract does, so the two are read side by side.
    let (contract, named_prd) = match &named {
        Some(path) if state.strategy() == Strategy::Prd => {
            let (contract, prd) =
                job::side_by_side(|| stored.contract(), || find_prd(stored, path));
            (contract, Some(prd))
        }
        _ => (stored.contract(), None),
    };
    match contract {
        Ok(contract) => facts.contract = contract,
        Err(cause) => facts.contract_lost = Some(cause),
    }
    // Anyone can name another file in state.json, so the contract's file comes first.
    let Some(mut path) = facts.contract.source.clone().or(named.clone()) else {
        return facts;
    };
    if state.strategy() == Strategy::Checklist && !path.exists() {
        facts.plan_moved_to = moved_plan(stored, &facts.contract, &path, changes);
        path = facts
            .plan_moved_to
            .as_ref()
            .map_or(path, |name| stored.project.root.join(name));
    }
    facts.is_in_git = git::root(&stored.project.root).is_some();
    facts.names.work = stored.project.show(&path);
    let explain = |error: Error| problem(&facts.names.work, error);
    if facts.contract.stories.is_empty() && state.strategy() != Strategy::Prd {
        facts.work = Work::Boxes(plan(state, &path).map_err(explain));
        let text = state
            .playbook
            .as_ref()
            .and_then(|_| work_file::text(&path).ok());
        facts.plan_digest = text
            .filter(|text| !text.trim().is_empty())
            .map(|text| words::digest(text.as_bytes()));
    } else {
        let prd = match named_prd {
            Some(prd) if named.as_ref() == Some(&path) => prd,
            _ => find_prd(stored, &path),
        };
        let agreed = &facts.contract.stories;
        let stories = prd.and_then(|prd| file_stories(stored, &path, prd, agreed, keeps_memo));
        let roster =
            |stories: Vec<FileStory>| Roster::new(&state.runtime.stories, agreed, &stories);
        facts.work = Work::Stories(stories.map(roster).map_err(explain));
    }
    facts.patterns = store::progress::patterns(&stored.progress_file());
    facts
}

fn problem(name: &str, error: Error) -> FileProblem {
    let (cause, is_gone) = match error {
        Error::Unreadable { cause, .. } => (
            words::sentence(&format!("{name} cannot be read: {cause}")),
            false,
        ),
        Error::Refused { .. } => (format!("{name} is gone."), true),
        other => (other.render(), false),
    };
    FileProblem { cause, is_gone }
}

/// A playbook's plan need not exist, and its boxes do not count while the plan is being written.
pub fn plan(state: &Loop, path: &Path) -> Result<Plan> {
    match state.mode() {
        Some(mode) if mode == Mode::Plan || !path.exists() => Ok(Plan::default()),
        _ => work_file::plan(path),
    }
}

/// Where the agent has filed a plan that has left its `path`: the one changed file that has the
/// plan's name and one of its open boxes.
fn moved_plan(
    stored: &StoredLoop,
    contract: &Contract,
    path: &Path,
    changes: Option<&Changes>,
) -> Option<String> {
    let full = |name: &String| -> PathBuf { stored.project.root.join(name) };
    let known = stored.state.runtime.boxes.plan_moved_to.as_ref();
    if let Some(known) = known.filter(|name| full(name).is_file()) {
        return Some(known.clone());
    }
    let is_plan = |name: &&String| {
        full(name).file_name() == path.file_name()
            && work_file::plan(&full(name))
                .is_ok_and(|it| boxes::is_same_plan(&stored.state, contract, &it))
    };
    match changes?.files.iter().filter(is_plan).collect::<Vec<_>>()[..] {
        [name] => Some(name.clone()),
        _ => None,
    }
}

/// Whether the loop's stories are shown from its own records, and not from the work file. An ended
/// loop is shown as it ended. Release 0.1.0 kept no records, so its loops are shown from the work
/// file, as long as that is still theirs.
pub fn is_shown_from_records(stored: &StoredLoop) -> bool {
    let has_records = stored.state.runtime.stories.total > 0;
    stored.state.status.is_finished() && (has_records || !is_as_left(stored))
}

/// Whether the PRD or plan has not been written since the loop's state was last saved.
pub fn is_as_left(stored: &StoredLoop) -> bool {
    let written = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let work = stored.work_file().and_then(|path| written(&path));
    work.is_some() && work <= written(&stored.dir.state())
}

#[derive(Clone, Copy)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    pub noun: &'static str,
    /// How many of the total are not to be done.
    pub skipped: usize,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} of {} {}", self.done, self.total, self.noun)?;
        if self.skipped > 0 {
            write!(out, ", {} skipped", self.skipped)?;
        }
        Ok(())
    }
}

/// How many of the loop's stories or boxes are done. `None` where the loop has neither.
pub fn count(stored: &StoredLoop) -> Option<Progress> {
    stored.work_file()?;
    let facts = read(stored);
    if let Some(stories) = stories::progress_at_rest(&stored.state, &facts) {
        return Some(Progress {
            done: stories.keys(Entry::passes).len(),
            total: stories.entries.len(),
            noun: "stories",
            skipped: stories.skipped().count(),
        });
    }
    let boxes = &facts
        .work
        .plan()
        .filter(|plan| !plan.boxes.is_empty())?
        .boxes;
    Some(Progress {
        done: boxes.iter().filter(|it| it.done).count(),
        total: boxes.len(),
        noun: "boxes",
        skipped: 0,
    })
}
