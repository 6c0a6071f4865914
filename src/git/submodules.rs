//! A work tree's submodules.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use crate::git::command::{Git, GitError, ask};

/// A large submodule can take long.
const PATIENCE: Duration = Duration::from_secs(1800);

pub struct Submodule {
    name: String,
    /// From the top of the work tree.
    pub path: String,
}

/// The submodules that .gitmodules names and the index has, without those inside them.
pub fn list(root: &Path) -> Vec<Submodule> {
    if !root.join(".gitmodules").is_file() {
        return Vec::new();
    }
    let question = [
        "config",
        "-z",
        "--file",
        ".gitmodules",
        "--get-regexp",
        r"^submodule\..*\.path$",
    ];
    let read = |entry: &String| {
        let (key, path) = entry.split_once('\n')?;
        let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
        let staged = ask(
            root,
            &[
                "--literal-pathspecs",
                "ls-files",
                "-z",
                "--stage",
                "--",
                path,
            ],
        )?;
        staged.first()?.starts_with("160000 ").then(|| Submodule {
            name: name.to_owned(),
            path: path.to_owned(),
        })
    };
    let entries = ask(root, &question).unwrap_or_default();
    entries.iter().filter_map(read).collect()
}

impl Submodule {
    pub fn is_checked_out(&self, root: &Path) -> bool {
        root.join(&self.path).join(".git").exists()
    }

    /// Checks the submodule out in the work tree `root`. It is cloned from the work tree `source`,
    /// which needs no network and has the commits that were never pushed. Only a commit that
    /// `source` lacks is fetched from the submodule's own address.
    pub fn check_out(&self, root: &Path, source: &Path) -> Result<(), GitError> {
        let git = |command: &[&str], env: &[(&str, &OsStr)]| {
            let arguments = [
                &["--literal-pathspecs", "submodule", "--quiet"],
                command,
                &["--", &self.path],
            ]
            .concat();
            Git {
                env,
                deadline: PATIENCE,
                ..Git::new(root, &arguments)
            }
            .run_with_hooks()
        };
        let (key, address) = (
            format!("submodule.{}.url", self.name),
            source.join(&self.path),
        );
        // Unlike `-c`, these variables take a submodule's name that has an equals sign.
        let from_source = [
            ("GIT_CONFIG_COUNT", OsStr::new("2")),
            ("GIT_CONFIG_KEY_0", OsStr::new(&key)),
            ("GIT_CONFIG_VALUE_0", address.as_os_str()),
            ("GIT_CONFIG_KEY_1", OsStr::new("protocol.file.allow")),
            ("GIT_CONFIG_VALUE_1", OsStr::new("always")),
        ];
        let update = ["update", "--init", "--checkout"];
        let cloned = git(&update, &from_source);
        // A push from the new clone must go where a push from the source goes.
        let origin = ask(&address, &["config", "-z", "remote.origin.url"]).unwrap_or_default();
        if let (Some(origin), true) = (origin.first(), self.is_checked_out(root)) {
            let arguments = ["config", "--", "remote.origin.url", origin];
            Git::new(&root.join(&self.path), &arguments).output()?;
        }
        cloned.or_else(|_| git(&update, &[]))
    }
}
