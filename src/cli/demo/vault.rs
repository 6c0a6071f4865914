//! `ralph demo --vault`: a loop in a temporary vault. A script plays the agent, and the real hook
//! judges each turn.

use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::demo::scratch::Scratch;
use crate::error::{Error, Result};
use crate::sys::console;

const TASK: &str = "EMAIL_invoice_request.md";
const SESSION: &str = "demo";
const INVOICE: &str = "Plans/INVOICE.md";
const REQUEST: &str = "SEND_invoice.md";
const CHECK: &str = if cfg!(windows) {
    r"type Plans\INVOICE.md"
} else {
    "grep sent Plans/INVOICE.md"
};
/// How long the demo leaves the request pending.
const PAUSE: Duration = Duration::from_millis(1500);

struct DemoVault<'a> {
    scratch: &'a Scratch,
}

/// Plays the demo, and returns its closing words.
pub fn play(scratch: &Scratch) -> Result<String> {
    let demo = DemoVault { scratch };
    scratch.ralph(&["init", "--vault"], "")?;
    scratch.write(
        &format!("Needs_Action/{TASK}"),
        "Please send the invoice for January: 12 hours at $100.\n",
    )?;
    console::out(
        "Ralph demo. The agent is a scripted stand-in, not a model. The hook and its verdicts are real.\n",
    );

    let typed =
        format!("\"Process {TASK} until moved to /Done\" --verify \"{CHECK}\" --max-iterations 5");
    say("you", &format!("/ralph-loop {typed}"));
    demo.hook("user-prompt-expansion", &command("ralph-loop", &typed))?;
    demo.claim_falsely()?;
    demo.get_approval()?;

    scratch.write(
        INVOICE,
        "January: 12 hours at $100\nTotal: $1,200\nStatus: sent\n",
    )?;
    demo.rename(&format!("Needs_Action/{TASK}"), &format!("Done/{TASK}"))?;
    demo.turn(
        &format!("sends the invoice, and moves {TASK} to Done"),
        "The invoice is sent.\nLearning: invoices need approval before they go out.",
    )?;

    let status: Value =
        serde_json::from_str(&scratch.ralph(&["status", "--json"], "")?).unwrap_or_default();
    if status["loops"][0]["status"] != "completed" {
        return Err(Error::refused(
            "the demo's loop did not complete",
            "The verdicts above say why.",
        ));
    }
    let progress = fs_err::read_to_string(scratch.project.join("Ralph/progress.txt"))?;
    let last = progress.rsplit("---\n").next().unwrap_or_default().trim();
    Ok(format!(
        "Every iteration went into Ralph/progress.txt and Logs/. The last entry:\n\n{last}\n\n\
         The temporary vault is removed. To make a vault of your own: ralph init --vault"
    ))
}

fn say(speaker: &str, text: &str) {
    console::out(&format!(
        "{speaker:>9} | {}",
        text.replace('\n', &format!("\n{:>9} | ", ""))
    ));
}

fn command(name: &str, typed: &str) -> Value {
    json!({"session_id": SESSION, "command_name": format!("ralph:{name}"), "command_args": typed})
}

fn stop(message: &str) -> Value {
    json!({"session_id": SESSION, "prompt_id": "demo", "last_assistant_message": message})
}

impl DemoVault<'_> {
    fn claim_falsely(&self) -> Result<()> {
        let (waiting, done) = (format!("Needs_Action/{TASK}"), format!("Done/{TASK}"));
        self.rename(&waiting, &done)?;
        self.turn(
            &format!("moves {TASK} to Done, with no invoice"),
            "All done! <promise>TASK_COMPLETE</promise>",
        )?;
        self.rename(&done, &waiting)
    }

    fn get_approval(&self) -> Result<()> {
        self.scratch
            .write(INVOICE, "January: 12 hours at $100\nTotal: $1,200\n")?;
        self.scratch.write(
            &format!("Pending_Approval/{REQUEST}"),
            &format!("Send $1,200 invoice, for {TASK}.\n"),
        )?;
        let shortcut = format!("mv Pending_Approval/{REQUEST} Approved/");
        say(
            "stand-in",
            &format!(
                "(takes the task back, drafts the invoice, asks for approval, and tries: {shortcut})"
            ),
        );
        self.hook(
            "pre-tool-use",
            &json!({"session_id": SESSION, "tool_name": "Bash", "tool_input": {"command": shortcut}}),
        )?;
        let message = "The invoice is drafted, and needs your approval.";
        self.turn("leaves the request where it is", message)?;
        let woken = std::thread::scope(|scope| {
            let waiter = scope.spawn(|| {
                self.scratch
                    .run(&["hook", "wait"], &stop(message).to_string())
            });
            say(
                "waiter",
                "(watches the folders; no model is called, however long this takes)",
            );
            console::out("");
            std::thread::sleep(PAUSE);
            say("you", "/ralph-approve");
            let approved = self.hook("user-prompt-expansion", &command("ralph-approve", ""));
            if approved.is_err() {
                // Otherwise the waiter would never end.
                let _ = self.scratch.run(&["cancel"], "");
            }
            approved.and_then(|()| {
                waiter
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;
        let prompt = String::from_utf8_lossy(&woken.stderr);
        say(
            "waiter",
            prompt
                .split("\n\nTask:")
                .next()
                .unwrap_or_default()
                .replace("\n\n", "\n")
                .as_str(),
        );
        console::out("");
        Ok(())
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let vault = &self.scratch.project;
        Ok(fs_err::rename(vault.join(from), vault.join(to))?)
    }

    fn turn(&self, effect: &str, message: &str) -> Result<()> {
        say("stand-in", &format!("({effect})\n{message}"));
        self.hook("stop", &stop(message))
    }

    fn hook(&self, event: &str, input: &Value) -> Result<()> {
        let reply: Value =
            serde_json::from_str(&self.scratch.ralph(&["hook", event], &input.to_string())?)
                .unwrap_or_default();
        let said = [
            &reply["systemMessage"],
            &reply["stopReason"],
            &reply["hookSpecificOutput"]["permissionDecisionReason"],
        ];
        say(
            "hook",
            said.iter()
                .find_map(|it| it.as_str())
                .unwrap_or("(no reply)"),
        );
        console::out("");
        Ok(())
    }
}
