//! Starts git. No other file of the crate does.

use std::ffi::OsStr;
use std::io;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::git::path;
use crate::sys::job::Ending;
use crate::sys::{job, process, text};
use crate::text::words;

/// One call of git. Start from `Git::new`, and set other fields with the struct update syntax.
///
/// The arguments never pass through a shell. Git is ended when the deadline passes, when the result
/// is no longer wanted, or when this process is asked to end.
pub struct Git<'a> {
    pub folder: &'a Path,
    pub arguments: Vec<&'a OsStr>,
    /// What git reads from stdin.
    pub input: &'a [u8],
    /// Variables to add to git's environment.
    pub env: &'a [(&'a str, &'a OsStr)],
    pub deadline: Duration,
    /// Called about ten times a second while git is slow.
    pub wanted: &'a dyn Fn() -> bool,
    /// Other work, which `output` does once git has started.
    pub meanwhile: &'a dyn Fn(),
    /// The most of stdout that `output` reads. A git that has more to print fails.
    pub most_bytes: u64,
    /// Whether a failure of `output` has git's own words. Without them git starts a little sooner.
    pub explains: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}")]
    CannotRun(#[from] io::Error),
    /// Git exited with a failure. `message` is the end of git's own words, on one line.
    #[error("{message}")]
    Failed {
        message: String,
        #[cfg_attr(not(feature = "board"), allow(dead_code))]
        stdout: Vec<u8>,
    },
    /// Git was ended before finishing.
    #[error("it did not end in time")]
    GivenUp,
    /// Git could go on, but Ralph will not. This holds a clause that says why.
    #[error("{0}")]
    Refused(String),
}

impl GitError {
    fn failed(said: &[u8], stdout: Vec<u8>) -> Self {
        const LONGEST: usize = 300;
        let said = text::plain(&String::from_utf8_lossy(said));
        let message = words::one_line(words::tail(&said, LONGEST), LONGEST);
        Self::Failed { message, stdout }
    }
}

impl<'a> Git<'a> {
    pub fn new(folder: &'a Path, arguments: &'a [impl AsRef<OsStr>]) -> Self {
        Self {
            folder,
            arguments: arguments.iter().map(AsRef::as_ref).collect(),
            input: &[],
            env: &[],
            // A file monitor, a filter or a network disk can make even a simple question hang.
            deadline: Duration::from_secs(60),
            wanted: &|| true,
            meanwhile: &|| {},
            most_bytes: u64::MAX,
            explains: true,
        }
    }

    /// Runs a command that needs no hooks, and returns its stdout. Every Stop waits for this, so
    /// the process is not polled.
    pub fn output(&self) -> Result<Vec<u8>, GitError> {
        let mut git = Command::new("git");
        // With `-C` in place of a working folder, the process is spawned and not forked, which is
        // quicker.
        git.arg("-C").arg(self.folder).arg("--no-optional-locks");
        git.args(&self.arguments)
            .envs(self.env.iter().copied())
            .stdin(self.stdin()?);
        let question = process::ask(git, self.most_bytes, self.explains)?;
        (self.meanwhile)();
        match question.answer(self.deadline, self.wanted)? {
            Some(output) if output.status.success() => Ok(output.stdout),
            Some(output) => Err(GitError::failed(&output.stderr, output.stdout)),
            None => Err(GitError::GivenUp),
        }
    }

    /// Like `output`, but splits stdout at each NUL, as `-z` asks for. Empty fields are dropped.
    pub fn fields(&self) -> Result<Vec<String>, GitError> {
        let stdout = self.output()?;
        Ok(path::fields(&stdout)
            .map(|field| String::from_utf8_lossy(field).into_owned())
            .collect())
    }

    /// Runs a command that may run the project's hooks, such as a commit. A hook may hang, ask for
    /// a password or leave processes behind, so git runs as a job with no terminal. The output of
    /// git and the hooks is used only for the error's message.
    pub fn run_with_hooks(&self) -> Result<(), GitError> {
        const KEPT: usize = 2000;
        let mut git = Command::new("git");
        git.current_dir(self.folder)
            .args(&self.arguments)
            .envs(self.env.iter().copied());
        match job::run_with_stdin(git, self.stdin()?, self.deadline, KEPT, &mut || {
            (self.wanted)()
        })? {
            (Ending::Exited(status), _) if status.success() => Ok(()),
            (Ending::Exited(_), said) => Err(GitError::failed(&said, Vec::new())),
            (Ending::TimedOut | Ending::Abandoned, _) => Err(GitError::GivenUp),
        }
    }

    /// The input is passed as a file, because writing to a pipe would block while git hangs.
    fn stdin(&self) -> io::Result<Stdio> {
        if self.input.is_empty() {
            return Ok(Stdio::null());
        }
        let mut file = tempfile::tempfile()?;
        file.write_all(self.input)?;
        file.rewind()?;
        Ok(file.into())
    }
}

/// The fields of git's answer, or `None` after any failure.
pub fn ask(folder: &Path, arguments: &[&str]) -> Option<Vec<String>> {
    Git::new(folder, arguments).fields().ok()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn git_gets_the_input_and_the_variables_and_fails_in_its_own_words() {
        let folder = tempfile::tempdir().unwrap();
        let echo = [
            "-c",
            "alias.echo=!cat; echo $WORD; echo oh >&2; exit $CODE",
            "echo",
        ];
        let [passing, failing] =
            ["0", "1"].map(|code| [("WORD", OsStr::new("b")), ("CODE", OsStr::new(code))]);
        let git = |env| Git {
            input: b"a",
            env,
            ..Git::new(folder.path(), &echo)
        };
        assert_eq!(git(&passing).output().unwrap(), b"ab\n");
        assert_eq!(git(&failing).output().unwrap_err().to_string(), "oh");
        git(&passing).run_with_hooks().unwrap();
        assert_eq!(
            git(&failing).run_with_hooks().unwrap_err().to_string(),
            "ab oh"
        );
    }

    #[test]
    fn a_git_that_is_no_longer_wanted_is_ended() {
        let folder = tempfile::tempdir().unwrap();
        let hang = ["-c", "alias.hang=!sleep 20", "hang"];
        let git = Git {
            wanted: &|| false,
            ..Git::new(folder.path(), &hang)
        };
        assert!(matches!(git.output(), Err(GitError::GivenUp)));
        assert!(matches!(git.run_with_hooks(), Err(GitError::GivenUp)));
    }
}
