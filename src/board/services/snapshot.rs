//! The whole board at one moment, and the places in which it can change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::board::services::cards::Card;
use crate::board::services::loops::LoopIndex;
use crate::board::services::settings::opens_terminal;
use crate::board::services::summary::LoopSummary;
use crate::board::services::{Board, ServiceResult, approvals, loops, sentence, tasks};
use crate::engine::PENDING_APPROVAL;
use crate::engine::situation::Situation;
use crate::store::board::settings;
use crate::sys::{file, platform};

/// Everything that the page shows at one moment, and the paths to watch for the next change. A
/// snapshot never changes, so the event feed can compare two snapshots and send the difference.
#[derive(Default)]
pub struct BoardSnapshot {
    pub cards: Vec<Card>,
    /// The other parts of the page, such as `loops` and `approvals`, by their names in the event
    /// feed.
    pub parts: serde_json::Map<String, Value>,
    /// The files and folders whose changes make this snapshot outdated. Subfolders are not
    /// included, and a path need not exist.
    pub sources: BTreeSet<PathBuf>,
    /// Folders that, with their subfolders, hold the board's own files, the loops' states and the
    /// requests.
    pub roots: BTreeSet<PathBuf>,
    /// The ids of the processes that drive the unfinished loops.
    drivers: Vec<u32>,
    /// The loops' output files and plans, each with its `file::stamp_of` at the time of the
    /// snapshot.
    stamps: Vec<(PathBuf, String)>,
    /// A loop has only just stopped, and its waiter or watcher may be about to take it up.
    is_unsettled: bool,
}

impl BoardSnapshot {
    /// Tests cheaply for changes that a file watch can miss: a driver was killed, or a file grew
    /// while its writer held it open.
    pub fn is_outdated(&self) -> bool {
        self.is_unsettled
            || self
                .drivers
                .iter()
                .any(|&pid| platform::birth(pid).is_none())
            || self
                .stamps
                .iter()
                .any(|(path, stamp)| file::stamp_of(path) != *stamp)
    }
}

/// Reads the whole board. A part that cannot be read is listed under `problems`, and the other
/// parts are still shown.
pub fn take(board: &Board) -> BoardSnapshot {
    fn or_note<T: Default>(answer: ServiceResult<T>, problems: &mut Vec<String>) -> T {
        answer
            .map_err(|error| problems.push(error.to_string()))
            .unwrap_or_default()
    }
    let project = &board.project;
    let mut problems = Vec::new();
    let listing = or_note(tasks::list(board), &mut problems);
    let loops = or_note(loops::index(board).map(Some), &mut problems);
    let loops = loops.unwrap_or_else(|| LoopIndex::empty(board));
    let approvals = or_note(approvals::list(board), &mut problems);
    let open_terminal = or_note(opens_terminal(), &mut problems);
    problems.extend(
        listing
            .unreadable
            .iter()
            .map(|(_, problem)| problem.render()),
    );
    problems.extend(loops.problems.iter().cloned());

    let pending = project.approvals().join(PENDING_APPROVAL);
    let subfolders = std::fs::read_dir(&pending)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut sources: BTreeSet<PathBuf> = subfolders.filter(|path| path.is_dir()).collect();
    sources.extend([
        project.root.clone(),
        project.vault(),
        project.approvals(),
        project.board(),
        pending,
    ]);
    sources.extend(
        project
            .ralph_dir
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(project.loop_folders()),
    );
    sources.extend(settings::path().ok());
    // A finished session loop is not watched, because its transcript keeps growing. A finished run
    // is, because its last event is written after its state.
    let live = loops
        .current()
        .filter(|summary| summary.is_run || !summary.status.is_finished());
    let stamps: Vec<_> = live.flat_map(|summary| summary.stamps.clone()).collect();
    // For a file that does not exist yet, watch the nearest folder that does.
    let files = stamps
        .iter()
        .filter_map(|(file, _)| file.ancestors().find(|it| it.exists()));
    sources.extend(files.map(Path::to_owned));
    let outside = [project.vault(), project.ralph_dir.clone()]
        .into_iter()
        .filter(|it| !it.starts_with(&project.root));
    let name = project.root.file_name().unwrap_or(project.root.as_os_str());
    let recent = loops.recent().into_iter();
    let parts = [
        ("project", json!({"name": name.to_string_lossy()})),
        (
            "loops",
            loops
                .current()
                .map(|summary| Value::clone(&summary.json))
                .collect(),
        ),
        ("recent", recent.map(|it| Value::clone(&it.json)).collect()),
        ("archived", loops.archived().count().into()),
        ("approvals", approvals.into()),
        (
            "problems",
            problems.iter().map(|problem| sentence(problem)).collect(),
        ),
        ("settings", json!({"open_terminal": open_terminal})),
    ];
    BoardSnapshot {
        cards: listing
            .tasks
            .into_iter()
            .map(|task| Card::new(task, &loops))
            .collect(),
        parts: parts
            .into_iter()
            .map(|(name, part)| (name.to_owned(), part))
            .collect(),
        sources,
        roots: outside.chain([project.root.clone()]).collect(),
        stamps,
        is_unsettled: loops.current().any(is_unsettled),
        drivers: loops
            .current()
            .filter_map(|summary| summary.driver)
            .collect(),
    }
}

fn is_unsettled(summary: &LoopSummary) -> bool {
    let age = || {
        summary
            .dir
            .state()
            .metadata()
            .ok()?
            .modified()
            .ok()?
            .elapsed()
            .ok()
    };
    summary.situation == Situation::Undriven
        && age().is_some_and(|age| age < Duration::from_secs(3))
}
