//! `ralph link`: puts the installed plugin's binary on the PATH, in a way that outlives updates.
//!
//! Claude Code keeps each version of a plugin in a folder of its own, so a symbolic link would go
//! stale. This writes a script that looks for the current version each time.

use std::path::{Path, PathBuf};

use crate::cli::claude::{Claude, PLUGIN};
use crate::error::{Error, Result};
use crate::sys::file::Survives;
use crate::sys::{env, file};
use crate::text::shell;

/// How the script starts. A file that starts otherwise is never replaced or removed.
const HEADER: &str = "#!/bin/sh\n# Written by `ralph link`.";

/// `$versions` is the folder that has a folder for each version.
const BODY: &str = r#"unset CLAUDE_PLUGIN_ROOT CLAUDE_PLUGIN_DATA
for plugin in "$versions"/*; do
    # Claude Code leaves this mark in a version that it has replaced or uninstalled.
    if [ -x "$plugin/bin/ralph" ] && [ ! -e "$plugin/.orphaned_at" ]; then
        exec "$plugin/bin/ralph" "$@"
    fi
done
echo "ralph: the plugin is not installed in Claude Code. Install it again, or remove $0." >&2
exit 1
"#;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to put the command in [default: ~/.local/bin]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<String> {
    if cfg!(windows) {
        return Err(Error::refused(
            "ralph link writes a script for a POSIX shell, which Windows cannot run",
            "Run `ralph install`, and add the folder `bin` of the folder that it names to your PATH.",
        ));
    }
    let folder = match &args.folder {
        Some(given) => std::path::absolute(given)?,
        None => usual_folder().ok_or_else(|| {
            Error::refused(
                "this user has no home folder",
                "Name a folder: ralph link DIR",
            )
        })?,
    };
    let script = folder.join("ralph");
    if script.symlink_metadata().is_ok() && !is_ours(&script) {
        return Err(Error::refused(
            format!(
                "{} exists, and ralph link did not write it",
                script.display()
            ),
            "Remove it, or name another folder: ralph link DIR",
        ));
    }
    let versions = shell::quote(&versions_folder()?.to_string_lossy());
    let text =
        format!("{HEADER} It runs the installed plugin's binary.\nversions={versions}\n{BODY}");
    fs_err::create_dir_all(&folder)?;
    file::write(&script, text.as_bytes(), Survives::PowerLoss)?;
    #[cfg(unix)]
    fs_err::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(format!(
        "{} now runs the installed plugin, also after an update.{}",
        script.display(),
        what_is_left(&folder).unwrap_or_default()
    ))
}

/// Removes the script from the usual folder.
pub fn remove() -> Result<()> {
    match usual_folder().map(|folder| folder.join("ralph")) {
        Some(script) if is_ours(&script) => Ok(fs_err::remove_file(script)?),
        _ => Ok(()),
    }
}

fn usual_folder() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".local/bin"))
}

fn is_ours(script: &Path) -> bool {
    let text = file::read_text(script, 64 * 1024).ok().flatten();
    text.is_some_and(|text| text.starts_with(HEADER))
}

fn versions_folder() -> Result<PathBuf> {
    let plugins = Claude::find()?.list(&[])?;
    let entry = plugins.iter().find(|entry| entry["id"] == PLUGIN);
    let folder = entry.and_then(|entry| Path::new(entry["installPath"].as_str()?).parent());
    folder.map(Path::to_owned).ok_or_else(|| {
        Error::refused(
            "the plugin is not installed in Claude Code, so there is nothing to link",
            "Run `ralph install` first.",
        )
    })
}

/// Says what still keeps a shell from finding the script in this folder.
fn what_is_left(folder: &Path) -> Option<String> {
    let path = env::path("PATH").unwrap_or_default();
    let mut searched: Vec<PathBuf> = std::env::split_paths(&path).collect();
    let Some(position) = searched.iter().position(|it| it == folder) else {
        return Some(format!(
            "\nThat folder is not on your PATH. Add this line to your shell's start-up file:\n  \
             export PATH={}:\"$PATH\"",
            shell::quote(&folder.to_string_lossy())
        ));
    };
    searched.truncate(position);
    // Inside Claude Code the plugins' own folders are on the PATH, and in a terminal they are not.
    searched.retain(|it| !it.with_file_name(".claude-plugin").exists());
    let rival = searched
        .iter()
        .find_map(|it| which::which(it.join("ralph")).ok())?;
    Some(format!(
        "\n{} comes earlier on your PATH, so `ralph` runs that until you remove it.",
        rival.display()
    ))
}
