//! Who asks for an operation, and from where.

use std::path::{Path, PathBuf};

use crate::args::FolderArg;
use crate::engine::Loop;
use crate::error::{Error, Result};
use crate::git;
use crate::git::trees;
use crate::loops::{Driver, Session, StoredLoop, enclosing_run};
use crate::store::{Project, Start, sessions};
use crate::sys::{env, file};

/// Who asks for an operation, and from which folder.
///
/// Every operation in `control` takes a caller, so that one function serves a slash command, the
/// command line and the board. The caller decides which loop is meant, how far the arguments are
/// trusted, and how a command is spelt in advice.
#[derive(Clone)]
pub struct Caller {
    start: Start,
    /// The folder that the session's agent has moved to, where the host tells that.
    cwd: Option<PathBuf>,
    /// `None` in a terminal.
    pub driver: Option<Driver>,
    pub author: Author,
    /// The id of the session or run in whose agent's shell this command runs.
    shell_of: Option<String>,
}

/// Who wrote the arguments. Hooks run outside the permission system, so a model's arguments
/// are trusted less.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Person,
    /// A model, or a file that anyone may have written.
    Model,
}

impl Caller {
    /// `cwd` is the current folder as the host gives it to a hook.
    pub fn new(driver: Option<Driver>, cwd: Option<PathBuf>) -> Result<Self> {
        let start = match (env::path("CLAUDE_PROJECT_DIR"), &cwd) {
            (Some(project), _) => Start::Project(std::path::absolute(project)?),
            (None, Some(cwd)) => Start::Within(std::path::absolute(cwd)?),
            (None, None) => Start::Within(std::path::absolute(".")?),
        };
        let enclosing_session =
            || env::path("CLAUDECODE").and_then(|_| env::parsed("CLAUDE_CODE_SESSION_ID"));
        let shell_of = match driver {
            None => enclosing_run().or_else(enclosing_session),
            Some(_) => None,
        };
        let author = if shell_of.is_some() {
            Author::Model
        } else {
            Author::Person
        };
        Ok(Self {
            start,
            cwd,
            driver,
            author,
            shell_of,
        })
    }

    /// The same caller as a runner with a new id. A runner is no hook: its commands have the rights
    /// of the shell that started it, so even a model's flags are trusted as a person's are.
    pub fn as_runner(&self) -> Result<Self> {
        self.ensure_person("run")?;
        Ok(Self {
            start: self.start.clone(),
            cwd: None,
            driver: Some(Driver::new_runner()),
            author: Author::Person,
            shell_of: None,
        })
    }

    pub fn is_runner(&self) -> bool {
        self.driver.as_ref().is_some_and(Driver::is_runner)
    }

    pub fn is_terminal(&self) -> bool {
        self.driver.is_none()
    }

    pub fn session(&self) -> Option<&Session> {
        self.driver.as_ref()?.session()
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
        self.driver
            .as_ref()
            .is_some_and(|driver| state.belongs_to(driver.id()))
    }

    /// Whether a command with no id may mean this loop. A session never steers another open
    /// session's loop by accident.
    pub fn can_reach(&self, state: &Loop) -> bool {
        self.is_terminal() || self.owns(state) || !state.has_session()
    }

    /// Where the caller is: the project in Claude Code, and the current folder in a terminal.
    pub fn folder(&self) -> PathBuf {
        file::resolve(self.start.path())
    }

    /// The top of the work tree that the session is in, if that tree is of the project's
    /// repository. Where the session is in the project's own folder, that is looked up only if the
    /// loop `is_away`.
    pub fn work_tree(&self, project: &Path, is_away: bool) -> Option<PathBuf> {
        let cwd = self.cwd.as_ref().filter(|cwd| is_away || *cwd != project)?;
        // A project that is itself a linked worktree is never followed into the user's main
        // checkout.
        trees::tree_around(project, cwd)
            .filter(|top| top.join(".git").is_file() || git::root(project) == Some(top))
    }

    /// The project as the session sees it, which is from a linked worktree if the session is in
    /// one.
    pub fn seen_from_its_tree(&self, project: Project) -> Project {
        let top = self.work_tree(&project.root, false);
        match top.map(|top| trees::project_in(&top, &project.root)) {
            Some(folder) if folder != project.root => project.working_in(Some(&folder)),
            _ => project,
        }
    }

    /// The project for a new loop.
    pub fn find_project(&self, given: Option<&Path>) -> Project {
        Project::find(&self.start, given.map(|given| self.path(given)).as_deref())
    }

    /// The project that a command is about: the project of the Ralph folder that is `given`, else
    /// that of the session's loop, else the caller's own.
    pub fn project(&self, given: Option<&Path>) -> Project {
        let binding = match (given, &self.driver) {
            (None, Some(driver)) => sessions::read(driver.id()).binding,
            _ => None,
        };
        binding.map_or_else(|| self.find_project(given), |binding| binding.project)
    }

    /// Resolves a path that was typed. In Claude Code no shell expands `~`, and `@` completes file
    /// names.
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
            _ if self.session().is_some() => slash_command(name),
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
