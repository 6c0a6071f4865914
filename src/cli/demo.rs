//! A loop in a temporary vault. A script plays the agent; the hook that judges it is the real one.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::sys::{console, process};

const TASK: &str = "EMAIL_invoice_request.md";

struct Stage {
    vault: PathBuf,
    home: PathBuf,
}

/// Plays the demo, and returns its closing words.
pub fn run() -> Result<String> {
    let scratch = tempfile::Builder::new().prefix("ralph-demo-").tempdir()?;
    let stage = Stage { vault: scratch.path().join("vault"), home: scratch.path().join("home") };
    fs_err::create_dir(&stage.vault)?;
    stage.ralph(&["init", "--vault"], "")?;
    stage
        .write(&format!("Needs_Action/{TASK}"), "Please send the invoice for January: 12 hours at $100.\n")?;
    console::out(
        "Ralph demo. The agent is a scripted stand-in, not a model. The hook and its verdicts are real.\n",
    );

    let typed = format!("\"Process {TASK} until moved to /Done\" --max-iterations 5");
    say("you", &format!("/ralph-loop {typed}"));
    stage
        .hook("user-prompt-expansion", json!({"command_name": "ralph:ralph-loop", "command_args": typed}))?;

    stage.write("Plans/PLAN_invoice.md", "1. Draft the invoice.\n2. File the request.\n")?;
    stage.turn("writes Plans/PLAN_invoice.md", "I have made a plan.")?;

    stage.write("Plans/INVOICE_january.md", "January: $1,200\n")?;
    stage.turn("writes Plans/INVOICE_january.md", "All done! <promise>TASK_COMPLETE</promise>")?;

    fs_err::rename(stage.vault.join("Needs_Action").join(TASK), stage.vault.join("Done").join(TASK))?;
    stage.turn(
        &format!("moves {TASK} to Done"),
        "The request is filed.\nLearning: a task is done when its file has moved.",
    )?;

    let status: Value = serde_json::from_str(&stage.ralph(&["status", "--json"], "")?).unwrap_or_default();
    if status["loops"][0]["status"] != "completed" {
        return Err(Error::refused("the demo's loop did not complete", "The verdicts above say why."));
    }
    let progress = fs_err::read_to_string(stage.vault.join("Ralph/progress.txt"))?;
    let last = progress.rsplit("---\n").next().unwrap_or_default().trim();
    Ok(format!(
        "Every iteration went into Ralph/progress.txt and Logs/. The last entry:\n\n{last}\n\n\
         The temporary vault is removed. To use Ralph in Claude Code: ralph install"
    ))
}

fn say(speaker: &str, text: &str) {
    console::out(&format!("{speaker:>9} | {}", text.replace('\n', &format!("\n{:>9} | ", ""))));
}

impl Stage {
    fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs_err::write(self.vault.join(name), text)?)
    }

    fn turn(&self, deed: &str, message: &str) -> Result<()> {
        say("stand-in", &format!("({deed})\n{message}"));
        self.hook("stop", json!({"last_assistant_message": message}))
    }

    fn hook(&self, event: &str, mut input: Value) -> Result<()> {
        input["session_id"] = "demo".into();
        let reply: Value =
            serde_json::from_str(&self.ralph(&["hook", event], &input.to_string())?).unwrap_or_default();
        say("hook", reply["systemMessage"].as_str().or(reply["stopReason"].as_str()).unwrap_or("(no reply)"));
        console::out("");
        Ok(())
    }

    /// Runs this binary apart from the user's own loops, settings and session.
    fn ralph(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(arguments).current_dir(&self.vault).env_remove("CLAUDE_PID");
        command
            .env("CLAUDE_PROJECT_DIR", &self.vault)
            .env("RALPH_DIR", self.vault.join("Ralph"))
            .env("RALPH_HOME", &self.home);
        let output = process::capture(&mut command, input.as_bytes())?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::refused(
                format!("the demo's ralph {} failed", arguments.join(" ")),
                said.trim(),
            ));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
