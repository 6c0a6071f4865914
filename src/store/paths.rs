//! The paths of a project's PRD, plan, prompts and board, and which files are Ralph's own.

use std::path::{Path, PathBuf};

use crate::engine::{APPROVED, Mode, PENDING_APPROVAL, REJECTED};
use crate::git;
use crate::store::project::PROGRESS;
use crate::store::{Project, config, links, loop_dir, runs};
use crate::sys::file;
use crate::text::words;

pub const PRD: &str = "prd.json";

pub const PREVIOUS: &str = "prd.previous";

const PLANS: [&str; 2] = ["IMPLEMENTATION_PLAN.md", "fix_plan.md"];

/// The names that Ralph uses in its folder, apart from each loop's files.
const OWN: [&str; 12] = [
    ".gitignore",
    ".lock",
    "loops",
    "board",
    runs::FOLDER,
    "archive",
    PROGRESS,
    links::FILE,
    config::FILE,
    PENDING_APPROVAL,
    APPROVED,
    REJECTED,
];

impl Project {
    /// The project's prd.json, in the Ralph folder or where other tools keep that file. The file
    /// need not exist.
    pub fn prd(&self) -> PathBuf {
        self.prd_places()
            .into_iter()
            .find(|path| path.exists())
            .unwrap_or_else(|| self.ralph_dir.join(PRD))
    }

    fn prd_places(&self) -> [PathBuf; 4] {
        let folders = [
            self.mirror(&self.ralph_dir),
            self.ralph_dir.clone(),
            self.root.clone(),
            self.root.join("scripts/ralph"),
        ];
        folders.map(|folder| folder.join(PRD))
    }

    /// The files outside Ralph's own folders that Ralph reads or writes even though no flag names
    /// them.
    pub fn files_found_by_name(&self) -> Vec<PathBuf> {
        let beside_prd = self
            .prd_places()
            .into_iter()
            .filter(|prd| prd.exists())
            .flat_map(|prd| {
                [
                    prd.with_file_name(PROGRESS),
                    prd.with_file_name("archive"),
                    prd,
                ]
            });
        beside_prd
            .chain([self.plan()])
            .chain(Mode::ALL.into_iter().filter_map(|mode| self.prompt(mode)))
            .collect()
    }

    pub fn plan(&self) -> PathBuf {
        self.plan_places()
            .into_iter()
            .find(|path| path.exists())
            .unwrap_or_else(|| self.root.join(PLANS[0]))
    }

    /// Every path at which Ralph looks for a plan, the first choice first.
    pub fn plan_places(&self) -> [PathBuf; 4] {
        let [usual, other] = PLANS;
        [
            self.root.join(usual),
            self.playbook().join(usual),
            self.root.join(other),
            self.playbook().join(other),
        ]
    }

    /// Where `/prd` writes.
    pub fn drafts(&self) -> PathBuf {
        self.ralph_dir.join("tasks")
    }

    /// The project's `.ralph/` folder, which other tools use too.
    pub fn playbook(&self) -> PathBuf {
        self.root.join(".ralph")
    }

    /// The project's own prompt for planning or building.
    pub fn prompt(&self, mode: Mode) -> Option<PathBuf> {
        let folders = [self.playbook(), self.root.clone()];
        folders
            .into_iter()
            .map(|folder| folder.join(mode.prompt_file()))
            .find(|path| path.exists())
    }

    /// Where a worktree keeps the version of a main checkout's file that it was last given. That
    /// version tells a person's edits from the loop's.
    pub fn given_copy(&self, original: &Path) -> PathBuf {
        let top = git::root(self.checkout()).unwrap_or(self.checkout());
        let name = words::digest(file::shown(original, top).as_bytes());
        self.mirror(&self.ralph_dir).join("given").join(name)
    }

    pub fn stop_file(&self) -> PathBuf {
        self.playbook().join("STOP")
    }

    #[cfg(feature = "board")]
    pub fn board(&self) -> PathBuf {
        self.ralph_dir.join("board")
    }

    #[cfg(feature = "board")]
    pub fn task_file(&self, id: &str) -> PathBuf {
        self.board().join(format!("{id}.md"))
    }

    /// The folders in which a loop's files appear and change.
    #[cfg(feature = "board")]
    pub fn loop_folders(&self) -> Vec<PathBuf> {
        self.loop_dirs()
            .iter()
            .map(|dir| dir.path().to_owned())
            .chain([self.further_loops()])
            .collect()
    }

    /// Returns a test for Ralph's own files, which never count as progress. The logs that a vault's
    /// watchers write pass the test too.
    pub fn own_files(&self) -> impl Fn(&Path) -> bool {
        let (logs, name_of) = (self.logs(), |path: &Path| {
            path.file_name()
                .unwrap_or_default()
                .as_encoded_bytes()
                .to_vec()
        });
        let signs = [
            name_of(&logs),
            name_of(&self.ralph_dir),
            file::TEMPORARY_PREFIX.into(),
        ];
        let signs = signs.map(|sign| memchr::memmem::Finder::new(&sign).into_owned());
        move |path| {
            let starts = |name: &std::ffi::OsStr, start: &str| {
                name.as_encoded_bytes().starts_with(start.as_bytes())
            };
            let top = || path.strip_prefix(&self.ralph_dir).ok()?.iter().next();
            // Most paths contain none of these names, and need not be split into components.
            signs
                .iter()
                .any(|sign| sign.find(path.as_os_str().as_encoded_bytes()).is_some())
                && (starts(path.file_name().unwrap_or_default(), file::TEMPORARY_PREFIX)
                    || path.starts_with(&logs)
                    || top().is_some_and(|top| {
                        OWN.iter()
                            .chain(&loop_dir::FILES)
                            .any(|own| starts(top, own))
                    }))
        }
    }
}
