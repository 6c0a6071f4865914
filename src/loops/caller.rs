//! Who asks for an operation, and from where.

use std::path::{Path, PathBuf};

use crate::args::FolderArg;
use crate::engine::{Loop, Process};
use crate::error::{Error, Result};
use crate::evidence::processes;
use crate::evidence::transcript::Transcript;
use crate::git;
use crate::git::trees;
use crate::loops::StoredLoop;
use crate::store::{Project, Start, sessions};
use crate::sys::{env, file};

#[derive(Clone)]
pub struct Caller {
    start: Start,
    /// The folder that the session's agent has moved to, where the host tells it.
    cwd: Option<PathBuf>,
    /// `None` in a terminal.
    pub session: Option<Session>,
    pub author: Author,
    /// The session whose shell this command runs in.
    shell_of: Option<String>,
}

/// Who wrote the arguments. Hooks run outside the permission system, so a model's are trusted less.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Person,
    /// Or a file that anyone may have written.
    Model,
}

/// Names the run in the environment of its agent, and of all that the agent starts.
pub const RUN_VARIABLE: &str = "RALPH_RUN";

/// A Claude Code session, or a runner in the place of one.
#[derive(Clone)]
pub struct Session {
    pub id: String,
    pub is_runner: bool,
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

/// The run whose agent started this process, while it has its loop.
pub fn enclosing_run() -> Option<String> {
    env::parsed::<String>(RUN_VARIABLE).filter(|run| sessions::read(run).open_binding().is_some())
}

impl Session {
    pub fn process(&self) -> Option<Process> {
        processes::describe(self.pid?)
    }

    pub fn is_planning(&self) -> bool {
        self.permission_mode == "plan"
    }

    pub fn transcript(&self) -> Option<Transcript> {
        Transcript::open(self.transcript.as_deref())
    }
}

impl Caller {
    /// `cwd` is the host's word for it, where there is one.
    pub fn new(session: Option<Session>, cwd: Option<PathBuf>) -> Result<Self> {
        let start = match (env::path("CLAUDE_PROJECT_DIR"), &cwd) {
            (Some(project), _) => Start::Project(std::path::absolute(project)?),
            (None, Some(cwd)) => Start::Within(std::path::absolute(cwd)?),
            (None, None) => Start::Within(std::path::absolute(".")?),
        };
        let in_shell = session.is_none() && env::path("CLAUDECODE").is_some();
        let run = session.is_none().then(enclosing_run).flatten();
        let shell_of = run.or_else(|| env::parsed("CLAUDE_CODE_SESSION_ID").filter(|_| in_shell));
        Ok(Self {
            start,
            cwd,
            session,
            author: if shell_of.is_some() {
                Author::Model
            } else {
                Author::Person
            },
            shell_of,
        })
    }

    /// The same caller as a runner, with an id of its own. Its commands run with the rights of whoever
    /// started it, and not in a hook, so a model's count as a person's.
    pub fn as_runner(&self) -> Result<Self> {
        self.ensure_person("run")?;
        let session = Session {
            id: format!(
                "run-{}-{:x}",
                std::process::id(),
                file::nanos(std::time::SystemTime::now())
            ),
            is_runner: true,
            pid: Some(std::process::id()),
            attended: false,
            transcript: None,
            permission_mode: String::new(),
            prompt_id: None,
            room: usize::MAX,
        };
        Ok(Self {
            start: self.start.clone(),
            cwd: None,
            session: Some(session),
            author: Author::Person,
            shell_of: None,
        })
    }

    pub fn is_runner(&self) -> bool {
        self.session
            .as_ref()
            .is_some_and(|session| session.is_runner)
    }

    /// Refuses a loop's own agent, however it came to run the command.
    pub fn ensure_person(&self, verb: &str) -> Result<()> {
        let Some(session) = &self.shell_of else {
            return Ok(());
        };
        match StoredLoop::bound(session, &sessions::read(session))
            .filter(|stored| !stored.state.status.is_finished())
        {
            Some(stored) => Err(Error::refused(
                format!(
                    "only a person may run `ralph {verb}`, and this is the shell of loop {}'s session",
                    stored.state.id
                ),
                match stored.state.runtime.run {
                    Some(_) => "A person can do that in another terminal.".to_owned(),
                    None => {
                        format!(
                            "A person can type {} there, or use another terminal.",
                            slash_command(verb)
                        )
                    }
                },
            )),
            None => Ok(()),
        }
    }

    /// A model does not write outside the project through Ralph.
    pub fn ensure_may_use(&self, project: &Project, given: &FolderArg) -> Result<()> {
        if self.author == Author::Model
            && given.ralph_dir.is_some()
            && !project.ralph_dir.starts_with(&project.root)
        {
            return Err(Error::refused(
                "--ralph-dir is outside the project",
                "Only a person can use a folder there.",
            ));
        }
        Ok(())
    }

    pub fn owns(&self, state: &Loop) -> bool {
        self.session
            .as_ref()
            .is_some_and(|session| state.belongs_to(&session.id))
    }

    /// Where the caller is: the project in Claude Code, and the current folder in a terminal.
    pub fn folder(&self) -> PathBuf {
        file::resolve(self.start.path())
    }

    /// The top of the work tree that the session is in, if that tree is of the project's repository. Where the
    /// session is in the project's own folder, that is looked up only if the loop `is_away`.
    pub fn work_tree(&self, project: &Path, is_away: bool) -> Option<PathBuf> {
        let cwd = self.cwd.as_ref().filter(|cwd| is_away || *cwd != project)?;
        // A project that is itself a linked worktree is never followed into the user's main checkout.
        trees::tree_around(project, cwd)
            .filter(|top| top.join(".git").is_file() || git::root(project) == Some(top))
    }

    /// The same session's view of a Ralph folder: from the linked worktree that it is in, if it is in one.
    pub fn seen_from_its_tree(&self, project: Project) -> Project {
        let top = self.work_tree(&project.root, false);
        match top.map(|top| trees::project_in(&top, &project.root)) {
            Some(folder) if folder != project.root => project.working_in(Some(&folder)),
            _ => project,
        }
    }

    /// The Ralph folder for a new loop.
    pub fn find_project(&self, given: Option<&Path>) -> Project {
        Project::find(&self.start, given.map(|given| self.path(given)).as_deref())
    }

    /// The Ralph folder that a command is about: the one given, that of the session's loop, or the project's.
    pub fn project(&self, given: Option<&Path>) -> Project {
        let session = self.session.as_ref().filter(|_| given.is_none());
        let binding = session.and_then(|session| sessions::read(&session.id).binding);
        binding.map_or_else(|| self.find_project(given), |binding| binding.project)
    }

    /// Resolves a path that was typed. In Claude Code no shell expands `~`, and `@` completes file names.
    pub fn path(&self, typed: &Path) -> PathBuf {
        let project = self.start.path();
        let in_its_tree = self
            .work_tree(project, false)
            .map(|top| trees::project_in(&top, project).join(typed));
        let exact = in_its_tree
            .filter(|path| path.exists())
            .unwrap_or_else(|| project.join(typed));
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
    pub fn command(&self, name: &str) -> String {
        match name {
            "start" if self.is_runner() => "ralph run".to_owned(),
            _ if self.session.is_some() && !self.is_runner() => slash_command(name),
            _ => format!("ralph {name}"),
        }
    }
}

fn slash_command(name: &str) -> String {
    match name {
        "cancel" => "/cancel-ralph".to_owned(),
        "start" => "/ralph-loop".to_owned(),
        _ => format!("/ralph-{name}"),
    }
}
