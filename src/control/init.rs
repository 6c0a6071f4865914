//! Setting a project up.

use crate::args::InitArgs;
use crate::control::Outcome;
use crate::control::github::Workflow;
use crate::engine::{Mode, NEEDS_ACTION, VAULT_FOLDERS};
use crate::error::Result;
use crate::loops::{Caller, clone_guard};
use crate::store::{LockedStore, config};
use crate::sys::file;
use crate::sys::file::Survives;

const CONFIG: &str = "\
# Defaults for new loops in this project. Flags win over them.

# max_iterations = 10
# min_iterations = 1
# max_time = \"2h\"
# max_tokens = \"2M\"
# stall_limit = 10
# story_attempts = 3
# background_wait = \"10m\"
# verify_timeout = \"10m\"
# completion_promise = \"TASK_COMPLETE\"
# completion_strategy = \"promise\"
# strict = true

# These count only after `ralph trust`.
# verify = [\"npm test\"]
# protect = [\"tests/\"]
# review = true
# setup = \"npm ci\"

# For ralph run, plan, build and watch.
# agent = \"claude\"
# model = \"sonnet\"
# allow = [\"Bash(npm:*)\"]
# iteration_timeout = \"30m\"
# max_cost = 5
";

const VAULT_CONFIG: &str = "
# Each call of these waits in Pending_Approval, and runs once when you approve it.
# needs_approval = [
#   \"mcp__gmail__send_email\",  # one tool of an MCP server
#   \"mcp__stripe\",             # every tool of a server
#   \"Bash(git push:*)\",        # a command, wherever a shell line holds it
# ]
";

/// Makes what is missing, and changes nothing that exists.
pub fn init(caller: &Caller, args: &InitArgs) -> Result<Outcome> {
    let InitArgs {
        vault,
        playbook,
        github,
        ..
    } = *args;
    let project = caller.find_project(args.folder.ralph_dir.as_deref());
    clone_guard::ensure_usable(&project)?;
    let workflow = github.then(|| Workflow::of(&project)).transpose()?;
    let mut folders = vec![project.ralph_dir.clone()];
    if vault {
        let root = project.vault();
        folders.extend(VAULT_FOLDERS.map(|name| root.join(name)));
    }
    let mut made = Vec::new();
    for folder in folders.iter().filter(|folder| !folder.is_dir()) {
        fs_err::create_dir_all(folder)?;
        made.push(project.show(folder) + "/");
    }
    let _locked = LockedStore::create(&project)?;
    let settings = project.ralph_dir.join(config::FILE);
    if !settings.exists() {
        let text = [CONFIG, if vault { VAULT_CONFIG } else { "" }].concat();
        file::write(&settings, text.as_bytes(), Survives::Crash)?;
        made.push(project.show(&settings));
    }
    for mode in Mode::ALL
        .into_iter()
        .filter(|&mode| playbook && project.prompt(mode).is_none())
    {
        let path = project.playbook().join(mode.prompt_file());
        fs_err::create_dir_all(project.playbook())?;
        file::write(&path, mode.built_in_prompt().as_bytes(), Survives::Crash)?;
        made.push(project.show(&path));
    }
    let about_workflow = match workflow {
        Some(Workflow { path, .. }) if path.symlink_metadata().is_ok() => Some(format!(
            "{} was left as it is. To get a new one, delete it first.",
            project.show(&path)
        )),
        Some(workflow) => {
            made.push(project.show(&workflow.path));
            Some(workflow.write()?)
        }
        None => None,
    };
    let project = project.root.display();
    let done = if made.is_empty() {
        format!("Ralph: {project} is already set up.")
    } else {
        format!("Ralph: made in {project}:\n  {}", made.join("\n  "))
    };
    Ok(Outcome::notice(
        if let Some(about_workflow) = about_workflow {
            format!("{done}\n{about_workflow}")
        } else if playbook {
            format!("{done}\nNext: ralph plan --goal \"what you want\", and then ralph build")
        } else if vault {
            format!(
                "{done}\nNext: put a task file in {NEEDS_ACTION}, and in Claude Code type /ralph-loop \"Process {NEEDS_ACTION}\""
            )
        } else {
            format!("{done}\nNext: in Claude Code, type /ralph-loop \"your task\"")
        },
    ))
}
