//! The whole board at one moment, and the places in which it can change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::board::services;
use crate::board::services::{Answer, Board, Card, opens_terminal};
use crate::engine::PENDING_APPROVAL;
use crate::store::board::settings;
use crate::sys::{file, platform};

#[derive(Default)]
pub struct View {
    pub cards: Vec<Card>,
    /// Everything else, by name.
    pub parts: serde_json::Map<String, Value>,
    /// Files, and folders without their subfolders. They need not exist.
    pub sources: BTreeSet<PathBuf>,
    /// Folders that, with their subfolders, hold the board's own files, the loops' states and the requests.
    pub roots: BTreeSet<PathBuf>,
    /// The processes that drive its loops.
    drivers: Vec<u32>,
    /// The loops' output and plans, each with its stamp.
    stamps: Vec<(PathBuf, String)>,
}

impl View {
    /// A quick test for what a watch can miss: a process that was killed, or a file that its writer holds open.
    pub fn is_outdated(&self) -> bool {
        self.drivers
            .iter()
            .any(|&pid| platform::birth(pid).is_none())
            || self
                .stamps
                .iter()
                .any(|(path, stamp)| file::stamp_of(path) != *stamp)
    }
}

impl Board {
    /// What cannot be read is listed among the problems, and hides nothing else.
    pub fn view(&self) -> View {
        fn or_note<T: Default>(answer: Answer<T>, problems: &mut Vec<String>) -> T {
            answer
                .map_err(|fault| problems.push(fault.to_string()))
                .unwrap_or_default()
        }
        let (project, mut problems) = (&self.project, Vec::new());
        let listing = or_note(self.listing(), &mut problems);
        let loops = or_note(self.loops(), &mut problems);
        let approvals = or_note(self.approvals(), &mut problems);
        let open_terminal = or_note(opens_terminal(), &mut problems);
        problems.extend(
            listing
                .unreadable
                .iter()
                .map(|(_, problem)| problem.render()),
        );
        problems.extend(loops.problems.iter().cloned());

        let pending = project.vault().join(PENDING_APPROVAL);
        let subfolders = std::fs::read_dir(&pending)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut sources: BTreeSet<PathBuf> = subfolders.filter(|path| path.is_dir()).collect();
        sources.extend([
            project.root.clone(),
            project.vault(),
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
        // A session goes on with its transcript after its loop, and a run's last event follows its end.
        let live = loops
            .current()
            .filter(|seen| seen.is_run || !seen.status.is_finished());
        let stamps: Vec<_> = live.flat_map(|seen| seen.stamps.clone()).collect();
        // One that is not there yet shows up in its folder.
        let files = stamps
            .iter()
            .filter_map(|(file, _)| file.ancestors().find(|it| it.exists()));
        sources.extend(files.map(Path::to_owned));
        let outside = [project.vault(), project.ralph_dir.clone()]
            .into_iter()
            .filter(|it| !it.starts_with(&project.root));
        let parts = [
            (
                "project",
                json!({
                    "name": project.root.file_name().unwrap_or(project.root.as_os_str()).to_string_lossy(),

                }),
            ),
            (
                "loops",
                loops
                    .current()
                    .map(|seen| Value::clone(&seen.summary))
                    .collect(),
            ),
            (
                "archived",
                loops
                    .all
                    .iter()
                    .filter(|seen| seen.is_archived)
                    .count()
                    .into(),
            ),
            ("approvals", approvals.into()),
            (
                "problems",
                problems
                    .iter()
                    .map(|problem| services::sentence(problem))
                    .collect(),
            ),
            ("settings", json!({"open_terminal": open_terminal})),
        ];
        View {
            cards: listing
                .tasks
                .into_iter()
                .map(|task| loops.card(task))
                .collect(),
            parts: parts
                .into_iter()
                .map(|(name, part)| (name.to_owned(), part))
                .collect(),
            sources,
            roots: outside.chain([project.root.clone()]).collect(),
            stamps,
            drivers: loops.current().filter_map(|seen| seen.driver).collect(),
        }
    }
}
