//! `--setup`: the command that installs what a work tree needs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::engine::provision::{LOCKFILES, holds_packages};
use crate::error::{Error, Result};
use crate::evidence::checks;
use crate::git;
use crate::store::{Project, trust};
use crate::sys::file::Survives;
use crate::sys::job::Ending;
use crate::sys::{file, job, text};
use crate::text::words;

const TIMEOUT: u64 = 1800;
/// How much of the end of the output is logged.
const KEPT: usize = 1 << 20;
/// The record's name in git's folder for the work tree, with which the record is removed.
const RECORD: &str = "ralph-setup.json";

/// The set-up for a new loop's worktrees: the flag's, or else that of the project's settings if a
/// person has trusted those.
pub fn setup_command(project: &Project, flag: Option<&str>) -> Option<String> {
    flag.map(str::to_owned)
        .or_else(|| trust::trusted_checks(project).setup)
}

/// Makes the set-up due again in the work tree with this top.
pub fn forget_setup(root: &Path) -> Result<()> {
    if let Some(folder) = git::own_folder(root) {
        file::if_present(fs_err::remove_file(folder.join(RECORD)))?;
    }
    Ok(())
}

/// A person's set-up command, for one work tree.
pub struct Setup<'a> {
    pub command: &'a str,
    /// The project's folder in the work tree. The command runs there.
    pub folder: &'a Path,
    /// Variables to add to the command's environment.
    pub variables: &'a [(&'a str, &'a str)],
    /// The file that gets the output of the latest run.
    pub log: Option<&'a Path>,
}

/// What the last set-up that succeeded has left.
#[derive(Serialize, Deserialize)]
struct Record {
    /// A digest of the command, its folder and the lockfiles.
    inputs: String,
    /// The ignored folders with packages.
    packages: Vec<String>,
}

impl Setup<'_> {
    /// Runs the command, unless it has succeeded here with the lockfiles as they are now and its
    /// packages are still there. `announce` is called first. The command is ended once it is no
    /// longer `wanted`, which is an error too. Returns the files that it changed and git lists.
    pub fn run_if_due(
        &self,
        announce: &dyn Fn(),
        wanted: &mut dyn FnMut() -> bool,
    ) -> Result<Vec<String>> {
        let (root, record_file) = self.places()?;
        if let Ok(Some(record)) = file::read_json::<Record>(&record_file)
            && record.inputs == self.inputs(root)?
            && record.packages.iter().all(|path| root.join(path).exists())
        {
            return Ok(Vec::new());
        }
        announce();
        // A set-up that is cut short may have removed what the last one installed.
        file::if_present(fs_err::remove_file(&record_file))?;
        let before = git::status(root).unwrap_or_default().dirty;
        self.run(wanted)?;
        let git::Status {
            mut dirty,
            mut ignored,
            ..
        } = git::status(root).unwrap_or_default();
        ignored.retain(|path| holds_packages(path));
        // The lockfiles are read again, because a command such as `npm install` rewrites them.
        let record = Record {
            inputs: self.inputs(root)?,
            packages: ignored,
        };
        file::write_json(&record_file, &record, Survives::Crash)?;
        let before: std::collections::BTreeSet<String> = before.into_iter().collect();
        dirty.retain(|path| !before.contains(path));
        Ok(dirty)
    }

    /// The top of the work tree, and the file with its record.
    fn places(&self) -> Result<(&Path, PathBuf)> {
        git::root(self.folder)
            .and_then(|root| Some((root, git::own_folder(root)?.join(RECORD))))
            .ok_or_else(|| self.failure("needs a git repository", ""))
    }

    fn inputs(&self, root: &Path) -> Result<String> {
        let lockfiles = git::ignored::unignored_named(root, &LOCKFILES.map(|(name, _)| name))
            .map_err(|cause| self.failure(&format!("cannot find the lockfiles ({cause})"), ""))?;
        let mut parts = vec![self.command.to_owned(), file::shown(self.folder, root)];
        for path in lockfiles.iter().filter(|path| path.within(root).is_file()) {
            let content = fs_err::read(path.within(root))?;
            parts.extend([path.name().into_owned(), words::digest(&content)]);
        }
        Ok(words::digest(parts.join("\0").as_bytes()))
    }

    fn run(&self, wanted: &mut dyn FnMut() -> bool) -> Result<()> {
        let mut shell = checks::shell_for(self.command);
        shell
            .current_dir(self.folder)
            .envs(self.variables.iter().copied());
        let (ending, output) = job::run(shell, Duration::from_secs(TIMEOUT), KEPT, wanted)
            .map_err(|cause| self.failure(&format!("cannot run ({cause})"), ""))?;
        let output = text::plain(&String::from_utf8_lossy(&output));
        let logged = self
            .log
            .filter(|log| file::write(log, output.as_bytes(), Survives::Crash).is_ok());
        let how = match ending {
            Ending::Exited(status) if status.success() => return Ok(()),
            Ending::Exited(status) => match status.code() {
                Some(code) => format!("failed (exit {code})"),
                None => format!("failed ({status})"),
            },
            Ending::TimedOut => format!("was ended after {}", words::span(TIMEOUT)),
            Ending::Abandoned => "was broken off".to_owned(),
        };
        let mut details = words::ending_of(&output);
        if let (Some(log), false) = (logged, details.is_empty()) {
            details = format!("{details} The rest is in {}.", log.display());
        }
        Err(self.failure(&how, &details))
    }

    fn failure(&self, how: &str, details: &str) -> Error {
        Error::refused(
            format!("the set-up {} {how}", words::commands(&[self.command])),
            format!("Mend it, or give another --setup.{details}"),
        )
    }
}
