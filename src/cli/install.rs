//! Installs a copy of the plugin that holds this binary, so that it needs neither the checkout nor
//! a shell.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::cli::claude::{Claude, PLUGIN};
use crate::cli::link;
use crate::error::Result;
use crate::store::home;
use crate::sys::file;
use crate::sys::file::Survives;
use crate::text::words;

const BINARY: &str = if cfg!(windows) {
    "bin/ralph.exe"
} else {
    "bin/ralph"
};
const MARKETPLACE: &str = "ralph";

macro_rules! embedded {
    ($($path:literal),+ $(,)?) => { [$(($path, include_str!(concat!("../../", $path)))),+] };
}

const HOOKS: &str = include_str!("../../hooks/hooks.json");
const FILES: &[(&str, &str)] = &embedded![
    ".claude-plugin/marketplace.json",
    ".claude-plugin/plugin.json",
    "commands/cancel-ralph.md",
    "commands/prd.md",
    "commands/ralph-approve.md",
    "commands/ralph-context.md",
    "commands/ralph-converter.md",
    "commands/ralph-history.md",
    "commands/ralph-loop.md",
    "commands/ralph-pause.md",
    "commands/ralph-pr.md",
    "commands/ralph-reject.md",
    "commands/ralph-report.md",
    "commands/ralph-resume.md",
    "commands/ralph-status.md",
    "commands/ralph-story.md",
    "commands/ralph-trust.md",
];

fn folder() -> Result<PathBuf> {
    Ok(std::path::absolute(home::data()?.join("plugin"))?)
}

pub fn install() -> Result<String> {
    let claude = Claude::find()?;
    let folder = folder()?;
    write_plugin(&folder)?;
    let note = replaced_address(&claude).map(|address| {
        format!(
            "\nThis copy replaces the marketplace at {address}, so `/plugin update` no longer finds \
             new versions. To update, run `ralph install` from the newer binary."
        )
    });
    claude.plugin(&["marketplace", "add", &folder.to_string_lossy()])?;
    claude.plugin(&["install", PLUGIN])?;
    // Some versions of Claude Code run a cached copy of the folder. This refreshes that copy.
    claude.plugin(&["update", PLUGIN])?;
    Ok(format!(
        "Ralph {} is installed in Claude Code, from {}.{}\nStart a new session, and type: /ralph-loop \"your task\"",
        env!("CARGO_PKG_VERSION"),
        folder.display(),
        note.unwrap_or_default()
    ))
}

/// The address of Ralph's marketplace, if Claude Code has fetched that from a git repository.
fn replaced_address(claude: &Claude) -> Option<String> {
    let marketplaces = claude.list(&["marketplace"]).ok()?;
    let entry = marketplaces.iter().find(|it| it["name"] == MARKETPLACE)?;
    let address = entry["url"].as_str().or(entry["repo"].as_str())?;
    Some(words::one_line(address, 200))
}

pub fn uninstall() -> Result<String> {
    let claude = Claude::find()?;
    let registered = claude
        .list(&["marketplace"])?
        .iter()
        .any(|entry| entry["name"] == MARKETPLACE);
    if registered {
        // This uninstalls the marketplace's plugin too.
        claude.plugin(&["marketplace", "remove", MARKETPLACE])?;
    }
    let folder = folder()?;
    retire_binary(&folder)?;
    link::remove()?;
    let removed = file::if_present(fs_err::remove_dir_all(folder))?.is_some();
    Ok(if registered || removed {
        "Ralph is removed from Claude Code. Your projects' Ralph folders and your settings stay."
            .to_owned()
    } else {
        "Ralph is not installed in Claude Code.".to_owned()
    })
}

fn write_plugin(folder: &Path) -> Result<()> {
    let write = |name: &str, bytes: &[u8]| -> Result<PathBuf> {
        let path = folder.join(name);
        fs_err::create_dir_all(path.parent().unwrap_or(folder))?;
        file::write(&path, bytes, Survives::PowerLoss)?;
        Ok(path)
    };
    let this = std::env::current_exe()?;
    let (program, permissions) = (fs_err::read(&this)?, fs_err::metadata(&this)?.permissions());
    retire_binary(folder)?;
    fs_err::set_permissions(write(BINARY, &program)?, permissions)?;
    write(
        "hooks/hooks.json",
        format!("{:#}\n", direct_hooks(BINARY)).as_bytes(),
    )?;
    FILES
        .iter()
        .try_for_each(|(name, text)| write(name, text.as_bytes()).map(drop))
}

/// Moves the installed binary aside on Windows. A session's waiter may be running it, and Windows
/// can move a running program but can neither replace nor delete it.
fn retire_binary(folder: &Path) -> Result<()> {
    let (binary, retired) = (folder.join(BINARY), folder.with_file_name("retired"));
    if cfg!(windows) && binary.exists() {
        fs_err::create_dir_all(&retired)?;
        file::rename(&binary, &file::unused(&retired.join("ralph.exe")))?;
        // An old binary that is still running is left for the next install.
        fs_err::read_dir(&retired)?
            .flatten()
            .for_each(|old| drop(std::fs::remove_file(old.path())));
        let _ = std::fs::remove_dir(retired);
    }
    Ok(())
}

/// Returns the repository's hooks.json, changed to start the binary directly and not through a
/// shell and the launcher script.
fn direct_hooks(binary: &str) -> Value {
    let mut manifest: Value = serde_json::from_str(HOOKS).expect("hooks.json is valid");
    let events = manifest["hooks"]
        .as_object_mut()
        .into_iter()
        .flat_map(|events| events.values_mut());
    for group in events.filter_map(Value::as_array_mut).flatten() {
        for hook in group["hooks"].as_array_mut().into_iter().flatten() {
            hook["args"] = hook["command"]
                .as_str()
                .unwrap_or_default()
                .split(' ')
                .skip(1)
                .collect();
            hook["command"] = format!("${{CLAUDE_PLUGIN_ROOT}}/{binary}").into();
        }
    }
    manifest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_of_the_plugin_is_embedded() {
        for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/commands")).unwrap() {
            let name = format!("commands/{}", entry.unwrap().file_name().display());
            assert!(
                FILES.iter().any(|(embedded, _)| *embedded == name),
                "{name}"
            );
        }
    }

    #[test]
    fn the_installed_hooks_need_no_shell() {
        let stop = &direct_hooks("bin/ralph.exe")["hooks"]["Stop"][0]["hooks"][0];
        assert_eq!(stop["command"], "${CLAUDE_PLUGIN_ROOT}/bin/ralph.exe");
        assert_eq!(stop["args"], serde_json::json!(["hook", "stop"]));
    }
}
