//! Putting `--needs-approval` into a contract, and seeing that it can be kept.

use crate::engine::unlock::rule;
use crate::engine::{APPROVED, Agent, Contract, PENDING_APPROVAL, REJECTED};
use crate::error::{Error, Result};
use crate::loops::StoredLoop;
use crate::store::{Project, config, runs, sessions};
use crate::text::words;

/// The rules of the flags and the settings.
pub fn asked_for(project: &Project, flags: &[String]) -> Result<Vec<String>> {
    let mut rules = Vec::new();
    rule::extend(&mut rules, flags);
    rule::extend(&mut rules, &config::needs_approval(project)?);
    Ok(rules)
}

/// Rules are only ever added, so anyone may give one. The state's copy of the rules makes up for a
/// lost contract.
pub fn adopt(draft: &StoredLoop, flags: &[String], contract: &mut Contract) -> Result<()> {
    let rules = &mut contract.needs_approval;
    rule::extend(rules, &draft.state.runtime.needs_approval);
    rule::extend(rules, &asked_for(&draft.project, flags)?);
    Ok(())
}

/// Refuses a run whose agent would make the calls unhindered.
pub fn ensure_guarded(rules: &[String], agent: Option<&Agent>) -> Result<()> {
    match agent.and_then(Agent::why_unguarded) {
        Some(cause) if !rules.is_empty() => Err(Error::usage(
            format!("--needs-approval needs Ralph's guard, and {cause}"),
            format!(
                "Nothing would hold back {}. Use Claude Code with its hooks on, or start a loop without \
                 the flag and without needs_approval in config.toml.",
                words::commands(rules)
            ),
        )),
        _ => Ok(()),
    }
}

/// In a slash command the flag is text unless a tool follows it. That must not pass unnoticed.
pub fn note_on_task(stored: &StoredLoop, contract: &Contract) -> Option<String> {
    (contract.needs_approval.is_empty() && stored.state.prompt.contains("--needs-approval")).then(
        || {
            "--needs-approval was read as part of the task, so no tool needs an approval. \
         The flag takes a tool, such as mcp__mail__send or \"Bash(git push:*)\"."
                .to_owned()
        },
    )
}

/// Brings a contract's rules into force: in the state, and for the loop's present owner.
pub fn enact(stored: &mut StoredLoop, rules: &[String]) -> Result<()> {
    stored.state.note_rules_for_approval(rules);
    if rules.is_empty() {
        return Ok(());
    }
    make_folders(&stored.project)?;
    let Some(owner) = &stored.state.session_id else {
        return Ok(());
    };
    sessions::update(owner, |note| {
        let binding = note.binding.as_mut();
        if let Some(binding) = binding.filter(|it| it.loop_id == stored.state.id) {
            rule::extend(&mut binding.needs_approval, rules);
        }
    })
}

/// A project with no folders for requests gets them in its Ralph folder, out of git's sight.
pub fn make_folders(project: &Project) -> Result<()> {
    let home = project.approvals();
    let is_ralphs =
        home == project.ralph_dir || !(project.has_vault() || home.join(PENDING_APPROVAL).is_dir());
    for name in [PENDING_APPROVAL, APPROVED, REJECTED] {
        if is_ralphs {
            runs::make_unlisted(&project.ralph_dir.join(name))?;
        } else {
            fs_err::create_dir_all(home.join(name))?;
        }
    }
    Ok(())
}
