//! What takes a loop's turns: a Claude Code session, or a runner.

use std::path::PathBuf;

use crate::engine::Owner;
use crate::evidence::processes;
use crate::evidence::transcript::Transcript;
use crate::store::sessions;
use crate::sys::{env, file};

/// Names the run in the environment of its agent, and of all that the agent starts.
pub const RUN_VARIABLE: &str = "RALPH_RUN";

/// What owns a loop, hands its prompts to an agent, and reports each turn's end.
///
/// Both kinds have an id, which the state stores as `session_id`, and both take the same step after
/// a turn. Only a session has a transcript, a person at the keyboard, and a limit on a prompt's
/// size.
#[derive(Clone)]
pub enum Driver {
    Session(Session),
    /// `ralph run` or `ralph watch`, by the id that it has made up for this loop.
    Runner(String),
}

/// A Claude Code session, as one call of a hook shows it.
#[derive(Clone)]
pub struct Session {
    pub id: String,
    pub pid: Option<u32>,
    /// A person is at the keyboard.
    pub attended: bool,
    pub transcript: Option<PathBuf>,
    pub permission_mode: String,
    /// The host's id for the prompt that is being answered.
    pub prompt_id: Option<String>,
    /// The most text that can be handed to the agent just now, in UTF-16 units.
    pub room: usize,
}

impl Session {
    pub fn transcript(&self) -> Option<Transcript> {
        Transcript::open(self.transcript.as_deref())
    }
}

impl Driver {
    pub fn new_runner() -> Self {
        let nanos = file::nanos(std::time::SystemTime::now());
        Self::Runner(format!("run-{}-{nanos:x}", std::process::id()))
    }

    pub fn id(&self) -> &str {
        match self {
            Self::Session(Session { id, .. }) | Self::Runner(id) => id,
        }
    }

    pub fn session(&self) -> Option<&Session> {
        match self {
            Self::Session(session) => Some(session),
            Self::Runner(_) => None,
        }
    }

    pub fn is_runner(&self) -> bool {
        matches!(self, Self::Runner(_))
    }

    pub fn is_attended(&self) -> bool {
        self.session().is_some_and(|session| session.attended)
    }

    pub fn is_planning(&self) -> bool {
        self.session()
            .is_some_and(|session| session.permission_mode == "plan")
    }

    /// The driver as the engine knows it.
    pub fn owner(&self) -> Owner {
        let pid = self
            .session()
            .map_or(Some(std::process::id()), |session| session.pid);
        Owner {
            id: self.id().to_owned(),
            is_runner: self.is_runner(),
            process: pid.and_then(processes::describe),
            transcript_path: self
                .session()
                .and_then(|session| session.transcript.clone()),
            is_planning: self.is_planning(),
        }
    }
}

/// The id of the run whose agent started this process, while that run has its loop.
pub fn enclosing_run() -> Option<String> {
    env::parsed::<String>(RUN_VARIABLE).filter(|run| sessions::read(run).open_binding().is_some())
}
