//! Gemini CLI: `gemini --output-format stream-json`.

mod events;
mod policy;
mod settings;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempPath;

use self::events::Events;
use crate::agents::cli::Launch;
use crate::agents::grant::Grant;
use crate::agents::json_events::JsonEvents;
use crate::agents::program::Program;
use crate::agents::{AgentCli, LaunchSpec, grant, rules};
use crate::engine::AgentKind;
use crate::error::{Error, Result};

pub const PROGRAM: Program = Program {
    name: AgentKind::Gemini.name(),
    title: "Gemini CLI",
    tested_version: "0.72.0",
    install_command: "npm install -g @google/gemini-cli",
    login_hint: "Start `gemini` once to sign in, or set GEMINI_API_KEY.",
};

const BUILD_FILES_NOTE: &str = "Gemini CLI's edit tools refuse build files, such as package.json, \
    in any run. To let the agent change one, allow a command, as in --allow 'Bash(npm:*)'.";
const RULE_HINT: &str = "Gemini CLI takes Bash, 'Bash(PATTERN)', 'Edit(//FOLDER/**)', WebFetch, \
    WebSearch, mcp__SERVER, mcp__SERVER__TOOL, and the names of its own tools.";
const LIMITS: &str = "In those commands, write paths plainly, with no `..`, `~` or variable, and \
    use no `$(…)`. Read, search and edit files with your own tools, but read a file that git \
    ignores with `cat`.";
const AT_SIGNS: &str = "Each at sign above has been given a backslash, which is no part of the \
    text. Leave that backslash out wherever you use the text.";

#[derive(Default)]
pub struct Gemini {
    /// The latest turn's policy file, which is removed when the next one replaces it.
    policy: Option<TempPath>,
}

impl AgentCli for Gemini {
    fn check_installed(&self, _: &Path) -> Result<()> {
        PROGRAM.find().map(drop)
    }

    fn check_rule(&self, rule: &str, _: &Path) -> Result<()> {
        match Grant::read(rule) {
            Grant::Other if !policy::is_own_tool(rule) => {
                Err(PROGRAM.cannot_allow(rule, RULE_HINT))
            }
            Grant::Folder(folder) => in_list(&folder).map(drop),
            _ => Ok(()),
        }
    }

    fn notes(&self, _: &LaunchSpec) -> Vec<&'static str> {
        vec![BUILD_FILES_NOTE]
    }

    fn is_logged_out(&self, folder: &Path) -> bool {
        settings::has_no_login(folder)
    }

    fn prepare(&mut self, spec: &LaunchSpec, _: &str) -> Result<Launch> {
        let mut command = PROGRAM.command();
        command.args(["--output-format=stream-json", "--skip-trust"]);
        let mut further = spec.further.clone();
        further.extend(grant::folders(&spec.agent.allow).filter(|folder| folder.is_dir()));
        // `--policy` takes the place of the user's policies, so these are named again. Of two
        // rules with the same priority, the one that is loaded first decides.
        let mut policies = settings::policy_paths();
        if spec.review_schema.is_some() {
            policies.insert(0, self.write_policy(&policy::for_reviewer())?);
            command.args([
                "--approval-mode=default",
                "--extensions=none",
                "--allowed-mcp-server-names=none-for-a-review",
            ]);
            add_paths(&mut command, "--policy", &policies)?;
        } else if spec.agent.yolo {
            command.arg("--approval-mode=yolo");
        } else {
            policies.push(self.write_policy(&policy::for_builder(spec, &further))?);
            command.arg("--approval-mode=auto_edit");
            add_paths(&mut command, "--policy", &policies)?;
        }
        add_paths(&mut command, "--include-directories", &further)?;
        spec.add_last_arguments(&mut command);
        Ok(Launch {
            command,
            reader: Box::new(JsonEvents::new(Events::new(&spec.folder))),
        })
    }

    /// Gemini CLI takes `@word` for a file's name. It would change the word, and attach any file
    /// with a like name.
    fn prompt(&mut self, spec: &LaunchSpec, prompt: String) -> String {
        let prompt = rules::with_rights(prompt, spec, &policy::granted_commands(), LIMITS);
        if prompt.contains('@') {
            format!("{}\n\n{AT_SIGNS}", prompt.replace('@', r"\@"))
        } else {
            prompt
        }
    }
}

impl Gemini {
    fn write_policy(&mut self, text: &str) -> Result<PathBuf> {
        let mut file = tempfile::Builder::new()
            .prefix("ralph-policy-")
            .suffix(".toml")
            .tempfile()?;
        file.write_all(text.as_bytes())?;
        Ok(self.policy.insert(file.into_temp_path()).to_path_buf())
    }
}

fn add_paths(command: &mut Command, flag: &str, paths: &[PathBuf]) -> Result<()> {
    for path in paths {
        command.arg(format!("{flag}={}", in_list(path)?));
    }
    Ok(())
}

/// The path as the value of a flag that Gemini CLI splits at commas.
fn in_list(path: &Path) -> Result<&str> {
    path.to_str().filter(|it| !it.contains(',')).ok_or_else(|| {
        Error::refused(
            format!("Gemini CLI cannot be given the path {}", path.display()),
            "Use a folder whose path is UTF-8 and has no comma.",
        )
    })
}
