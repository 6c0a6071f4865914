//! A demo's temporary project, kept apart from the user's own loops, settings, session and
//! repository.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Output};

use crate::error::{Error, Result};
use crate::git::command::Git;
use crate::sys::{env, file, process};

/// How the temporary folder's name starts.
pub const PREFIX: &str = "ralph-demo-";

/// Dropping this removes the project and all that Ralph has stored about the project.
pub struct Scratch {
    folder: tempfile::TempDir,
    pub project: PathBuf,
}

impl Scratch {
    pub fn new(project_name: &str) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let project = file::resolve(folder.path()).join(project_name);
        fs_err::create_dir(&project)?;
        Ok(Self { folder, project })
    }

    /// A path in the temporary folder, outside the project.
    pub fn beside(&self, name: &str) -> PathBuf {
        file::resolve(self.folder.path()).join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.project.join(name);
        fs_err::create_dir_all(path.parent().unwrap_or(&self.project))?;
        Ok(fs_err::write(path, text)?)
    }

    /// Makes the project a git repository, with all of its files in one commit.
    pub fn commit_all(&self) -> Result<()> {
        let dot_git = self.project.join(".git");
        fs_err::create_dir(&dot_git)?;
        // Inside a git hook these variables name the user's repository.
        let mut variables = vec![
            ("GIT_DIR", dot_git.clone()),
            ("GIT_COMMON_DIR", dot_git.clone()),
            ("GIT_WORK_TREE", self.project.clone()),
            ("GIT_INDEX_FILE", dot_git.join("index")),
            ("GIT_OBJECT_DIRECTORY", dot_git.join("objects")),
        ];
        variables.extend(self.without_git_settings());
        let variables: Vec<(&str, &OsStr)> = variables
            .iter()
            .map(|(name, value)| (*name, value.as_os_str()))
            .collect();
        for arguments in [
            &["init", "--template="][..],
            &["symbolic-ref", "HEAD", "refs/heads/main"],
            &["config", "user.name", "Ralph demo"],
            &["config", "user.email", "demo@example.com"],
            &["add", "."],
            &["commit", "--message", "Add the stories and their tests"],
        ] {
            let git = Git {
                env: &variables,
                ..Git::new(&self.project, arguments)
            };
            git.output().map_err(|cause| {
                Error::refused(
                    format!("the demo could not make its repository: {cause}"),
                    "`ralph demo --vault` needs no repository.",
                )
            })?;
        }
        Ok(())
    }

    /// The variables that keep the user's git settings, such as hooks and signing, out of the demo.
    fn without_git_settings(&self) -> [(&'static str, PathBuf); 3] {
        [
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CONFIG_GLOBAL", self.beside("no-settings")),
            ("XDG_CONFIG_HOME", self.beside("no-settings")),
        ]
    }

    /// This binary, ready to run in the project.
    pub fn command(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(arguments).current_dir(&self.project);
        for (name, _) in std::env::vars_os() {
            let is_the_users = |start: &&str| name.to_string_lossy().starts_with(start);
            if ["CLAUDE", "GIT_", "RALPH_"].iter().any(is_the_users) && name != "GIT_EXEC_PATH" {
                command.env_remove(name);
            }
        }
        let path = env::path("PATH").unwrap_or_default();
        let folders = std::iter::once(self.beside("bin")).chain(std::env::split_paths(&path));
        command
            .env(
                "PATH",
                std::env::join_paths(folders).map_err(std::io::Error::other)?,
            )
            .envs(self.without_git_settings())
            .env("CLAUDE_PROJECT_DIR", &self.project)
            .env("RALPH_DIR", self.project.join("Ralph"))
            .env("RALPH_HOME", self.beside("home"));
        Ok(command)
    }

    pub fn run(&self, arguments: &[&str], input: &str) -> Result<Output> {
        Ok(process::capture(
            &mut self.command(arguments)?,
            input.as_bytes(),
        )?)
    }

    /// Runs a command of Ralph's that must succeed, and returns its output.
    pub fn ralph(&self, arguments: &[&str], input: &str) -> Result<String> {
        let output = self.run(arguments, input)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::refused(
                format!("the demo's ralph {} failed", arguments.join(" ")),
                said.trim(),
            ));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
