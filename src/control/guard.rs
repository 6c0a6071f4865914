//! Refusing a tool call by which a loop's agent would approve or steer for itself.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::control::run::launch_spec;
use crate::engine::guard::ToolEffect;
use crate::engine::unlock::tampering;
use crate::engine::{APPROVED, PENDING_APPROVAL, guard};
use crate::loops::{Caller, Driver, finding};
use crate::store::config;
use crate::sys::{file, platform};

/// What to tell the agent, if the call is refused. `folder` is where the tool runs.
pub fn refusal(
    caller: &Caller,
    driver: &Driver,
    tool: &str,
    input: &Value,
    folder: Option<&Path>,
) -> Option<String> {
    let effects = guard::effects(tool, input);
    if effects.is_empty() {
        return None;
    }
    let stored =
        finding::involved(caller, driver).filter(|stored| !stored.state.status.is_finished())?;
    let vault = stored.project.approvals();
    let has_approvals = stored.project.has_vault() || vault.join(PENDING_APPROVAL).is_dir();
    let folder = folder.map_or_else(|| caller.folder(), Path::to_owned);
    let approved = caseless(&vault.join(APPROVED));
    let pending = caseless(&vault.join(PENDING_APPROVAL));
    let settings = caseless(&stored.project.ralph_dir.join(config::FILE));
    let has_held_calls = !stored.state.runtime.needs_approval.is_empty();
    let of_write = |written: &str, target: &Path| {
        let target = caseless(target);
        let inside = target
            .strip_prefix(&pending)
            .ok()
            .map(Path::to_string_lossy);
        let line = input["command"].as_str();
        if has_approvals && (guard::may_be_approved(written) || target.starts_with(&approved)) {
            Some(guard::refusal_to_approve())
        } else if driver.is_runner() && target == settings {
            // The next run would take its permissions from that file.
            Some(format!("{} change {}.", guard::REFUSAL, config::FILE))
        } else if has_held_calls && tampering::may_change_request(written, inside.as_deref(), line)
        {
            Some(tampering::refusal())
        } else {
            None
        }
    };
    effects.iter().find_map(|effect| match effect {
        ToolEffect::Steers(verb) => Some(guard::refusal_to_steer(verb)),
        ToolEffect::Writes(path) => {
            let targets = expand(&folder, path);
            targets.iter().find_map(|target| of_write(path, target))
        }
        ToolEffect::Places { source, folder: to } => {
            let (sources, folders) = (expand(&folder, source), expand(&folder, to));
            let mut names = sources.iter().filter_map(|it| it.file_name());
            names.find_map(|name| of_write(to, &folders.last()?.join(name)))
        }
    })
}

/// Many file systems ignore case.
fn caseless(path: &Path) -> PathBuf {
    file::resolve(path).to_string_lossy().to_lowercase().into()
}

/// The paths that a shell in `folder` makes of a word: those that its wildcards match, or else the
/// word itself.
fn expand(folder: &Path, word: &str) -> Vec<PathBuf> {
    const MOST_MATCHES: usize = 10_000;
    let path = platform::path_from_bash(word);
    let mut found = Vec::new();
    if word.contains(['*', '?', '[']) {
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(&path);
        let pattern = pattern
            .to_string_lossy()
            .replace("**", "*")
            .replace("[^", "[!");
        let matches = glob::glob(&pattern).into_iter().flatten().flatten();
        found.extend(matches.take(MOST_MATCHES));
    }
    if found.is_empty() {
        found.push(folder.join(path));
    }
    found
}

/// Whether the line is one of the loop's checks, word for word. Some checks cannot be written as a
/// permission rule.
pub fn is_check(caller: &Caller, driver: &Driver, line: &str) -> bool {
    let line = line.trim().trim_end_matches("2>&1").trim_end();
    finding::involved(caller, driver).is_some_and(|stored| {
        launch_spec::current_checks(&stored)
            .iter()
            .any(|check| check == line)
    })
}
