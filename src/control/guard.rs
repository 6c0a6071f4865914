//! Refusing a tool call by which a loop's agent would approve or steer for itself.

use std::path::Path;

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
    // Many file systems ignore case.
    let caseless = |path: &Path| {
        std::path::PathBuf::from(file::resolve(path).to_string_lossy().to_lowercase())
    };
    let (approved, folder) = (
        caseless(&vault.join(APPROVED)),
        folder.map_or_else(|| caller.folder(), Path::to_owned),
    );
    let target = |path: &str| caseless(&folder.join(platform::path_from_bash(path)));
    let is_refused = |effect: &&ToolEffect| match effect {
        ToolEffect::Steers(_) => true,
        ToolEffect::Writes(path) => {
            has_approvals && (guard::may_be_approved(path) || target(path).starts_with(&approved))
        }
    };
    // The next run would take its permissions from that file.
    let settings = caseless(&stored.project.ralph_dir.join(config::FILE));
    let widens = |effect: &ToolEffect| matches!(effect, ToolEffect::Writes(path) if target(path) == settings);
    if driver.is_runner() && effects.iter().any(widens) {
        return Some(format!("{} change {}.", guard::REFUSAL, config::FILE));
    }
    let pending = caseless(&vault.join(PENDING_APPROVAL));
    let edits_held_call = |effect: &ToolEffect| match effect {
        ToolEffect::Writes(path) => {
            let target = target(path);
            let inside = target
                .strip_prefix(&pending)
                .ok()
                .map(Path::to_string_lossy);
            tampering::may_change_request(path, inside.as_deref(), input["command"].as_str())
        }
        ToolEffect::Steers(_) => false,
    };
    let refusal = effects.iter().find(is_refused).map(guard::refusal);
    let has_held_calls = !stored.state.runtime.needs_approval.is_empty();
    if refusal.is_none() && has_held_calls && effects.iter().any(edits_held_call) {
        return Some(tampering::refusal());
    }
    refusal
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
