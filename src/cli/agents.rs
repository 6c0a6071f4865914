//! What `ralph doctor` says of the agent CLIs other than Claude Code.

use std::path::Path;
use std::time::Duration;

use crate::agents;
use crate::agents::Program;
use crate::cli::health::Finding;
use crate::engine::{Agent, AgentKind};
use crate::store::{Project, config, trust};
use crate::sys::job;
use crate::text::words;

/// The builder and the reviewer that the settings choose. Unreadable settings have a finding of
/// their own.
pub fn in_settings(project: &Project) -> Vec<AgentKind> {
    let builder = config::load(project).ok().and_then(|config| config.agent);
    let review = trust::trusted_checks(project).review;
    let review = review.or_else(|| config::users_review().ok().flatten());
    let mut kinds = vec![builder.unwrap_or_default()];
    kinds.extend(review.and_then(|terms| terms.agent));
    kinds
}

/// One finding for each CLI. `needed` holds the CLIs that the settings name.
pub fn examine(needed: &[AgentKind], folder: &Path) -> Vec<Finding> {
    let others = AgentKind::ALL.into_iter();
    others
        .filter(|kind| *kind != AgentKind::Claude)
        .map(|kind| {
            let finding = examine_one(kind, folder);
            if needed.contains(&kind) {
                finding
            } else {
                // A CLI that no setting names keeps no loop from working.
                let advice = finding.fix.map(|fix| format!(" To use it: {fix}"));
                Finding::fine(finding.topic, finding.text + &advice.unwrap_or_default())
            }
        })
        .collect()
}

fn examine_one(kind: AgentKind, folder: &Path) -> Finding {
    let program = agents::program_of(kind);
    let (title, tested) = (program.title, program.tested_version);
    if program.find().is_err() {
        return Finding::problem(title, "It is not installed.", program.install_command);
    }
    let Some(version) = version(program) else {
        let text = format!("`{} --version` fails.", program.name);
        return Finding::problem(title, text, program.install_command);
    };
    let agent = Agent {
        kind,
        ..Agent::default()
    };
    if is_older(&version, tested) {
        let text = format!("{version} is older than {tested}, which Ralph is tested with.");
        Finding::problem(title, text, program.install_command)
    } else if agents::cli_for(&agent).is_logged_out(folder) {
        let text = format!("{version} has no login.");
        Finding::problem(title, text, program.login_hint)
    } else {
        Finding::fine(title, version)
    }
}

fn version(program: &Program) -> Option<String> {
    let mut command = program.command();
    command.arg("--version");
    let (ending, printed) = job::run(command, Duration::from_secs(30), 4096, &mut || true).ok()?;
    if !matches!(ending, job::Ending::Exited(status) if status.success()) {
        return None;
    }
    let printed = String::from_utf8_lossy(&printed);
    let mut words = printed.split_whitespace();
    let number = words.rfind(|word| numbers(word).len() >= 2)?;
    Some(words::one_line(number, 40))
}

pub fn is_older(version: &str, other: &str) -> bool {
    numbers(version) < numbers(other)
}

fn numbers(version: &str) -> Vec<u32> {
    let parts = version.split(['.', '-']);
    parts.map_while(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tested_versions_are_the_pinned_ones() {
        let scripts = [
            include_str!("../../scripts/claude"),
            include_str!("../../scripts/opencode"),
            include_str!("../../scripts/codex"),
            include_str!("../../scripts/gemini"),
        ];
        for (kind, script) in AgentKind::ALL.into_iter().zip(scripts) {
            let version = agents::program_of(kind).tested_version;
            assert!(script.contains(&format!("version={version}\n")), "{kind:?}");
        }
    }
}
