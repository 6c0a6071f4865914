//! Who asks for an operation, and from where.

use std::path::{Path, PathBuf};

use crate::engine::Process;
use crate::error::Result;
use crate::evidence::transcript::Transcript;
use crate::store::{Place, Start, sessions};
use crate::sys::{env, platform};

pub struct Caller {
    start: Start,
    /// `None` in a terminal.
    pub session: Option<Session>,
}

/// A Claude Code session.
pub struct Session {
    pub id: String,
    pub pid: Option<u32>,
    /// A person is at the keyboard.
    pub attended: bool,
    pub transcript: Option<PathBuf>,
    /// The most text that can be handed to the agent just now, in UTF-16 units.
    pub room: usize,
}

impl Session {
    pub(super) fn process(&self) -> Option<Process> {
        let pid = self.pid?;
        Some(Process { pid, birth: platform::birth(pid)?.token })
    }

    pub(super) fn transcript(&self) -> Option<Transcript> {
        Transcript::open(self.transcript.as_deref())
    }
}

impl Caller {
    /// `cwd` is the host's word for it, where there is one.
    pub fn new(session: Option<Session>, cwd: Option<PathBuf>) -> Result<Self> {
        let start = match (env::path("CLAUDE_PROJECT_DIR"), cwd) {
            (Some(project), _) => Start::Project(std::path::absolute(project)?),
            (None, Some(cwd)) => Start::Within(std::path::absolute(cwd)?),
            (None, None) => Start::Within(std::path::absolute(".")?),
        };
        Ok(Self { start, session })
    }

    /// The Ralph folder for a new loop.
    pub(super) fn find_place(&self, given: Option<&Path>) -> Place {
        Place::find(&self.start, given.map(|given| self.path(given)).as_deref())
    }

    /// The Ralph folder that a command is about: the one given, that of the session's loop, or the project's.
    pub(super) fn place(&self, given: Option<&Path>) -> Place {
        let session = self.session.as_ref().filter(|_| given.is_none());
        let binding = session.and_then(|session| sessions::read(&session.id).binding);
        binding.map_or_else(|| self.find_place(given), |binding| binding.place)
    }

    /// Resolves a path that was typed. In Claude Code no shell expands `~`, and `@` completes file names.
    pub(super) fn path(&self, typed: &Path) -> PathBuf {
        let exact = self.start.path().join(typed);
        match (
            typed.strip_prefix("~"),
            std::env::home_dir(),
            typed.to_str().and_then(|it| it.strip_prefix('@')),
        ) {
            _ if exact.exists() => exact,
            (Ok(rest), Some(home), _) => home.join(rest),
            (_, _, Some(rest)) => self.start.path().join(rest),
            _ => exact,
        }
    }

    /// How this caller types one of Ralph's commands.
    pub(super) fn command(&self, name: &str) -> String {
        match (&self.session, name) {
            (None, _) => format!("ralph {name}"),
            (Some(_), "cancel") => "/cancel-ralph".to_owned(),
            (Some(_), "start") => "/ralph-loop".to_owned(),
            (Some(_), _) => format!("/ralph-{name}"),
        }
    }
}
