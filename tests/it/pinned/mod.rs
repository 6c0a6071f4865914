//! Whole outputs, as people and agents see them, compared with the files in `tests/it/snapshots`.
//!
//! After a change that is meant, `INSTA_UPDATE=always cargo test --test it pinned::` rewrites those files.

mod approvals;
mod filters;
mod help;
mod hooks;
mod prompts;
mod record;
mod runs;
mod status;
mod steering;
mod stories;

use serde_json::{Value, json};

use crate::driver::*;

/// The steps of a scenario, each with all that Ralph printed for the step.
struct Transcript<'a> {
    project: &'a Project,
    text: String,
}

impl<'a> Transcript<'a> {
    fn of(project: &'a Project) -> Self {
        Self {
            project,
            text: String::new(),
        }
    }

    fn step(&mut self, title: &str) -> &mut Self {
        self.text.extend(["\n=== ", title, "\n"]);
        self
    }

    /// A missing line break at the end is part of the output, so the transcript notes it.
    fn output(&mut self, text: &str) -> &mut Self {
        let is_closed = text.is_empty() || text.ends_with('\n');
        self.text.extend([
            text,
            if is_closed {
                ""
            } else {
                "\n(no line break at the end)\n"
            },
        ]);
        self
    }

    fn part(&mut self, label: &str, text: &str) -> &mut Self {
        self.text.extend(["--- ", label, "\n", text, "\n"]);
        self
    }

    fn process(&mut self, run: &Run) -> &mut Self {
        self.output(&run.out);
        if !run.err.is_empty() {
            self.text.push_str("--- stderr\n");
            self.output(&run.err);
        }
        if run.code != 0 {
            self.output(&format!("--- exit code {}\n", run.code));
        }
        self
    }

    fn ralph(&mut self, arguments: &[&str]) -> &mut Self {
        let run = self.project.ralph(arguments);
        self.step(&command_line(arguments)).process(&run)
    }

    /// A run, with the test's script for its agent, that must exit with `code`.
    #[track_caller]
    fn runs(&mut self, arguments: &[&str], code: i32) -> &mut Self {
        let shown = self.project.runs(arguments, code);
        self.step(&command_line(arguments))
            .output(&shown)
            .output(&format!("--- exit code {code}\n"))
    }

    #[track_caller]
    fn agent_prompt(&mut self, call: usize) -> &mut Self {
        let prompt = self.project.prompt(call);
        assert!(!prompt.is_empty(), "the agent had no call {call}");
        self.step(&format!("The prompt of the agent's call {call}"))
            .output(&prompt)
    }

    fn file(&mut self, name: &str) -> &mut Self {
        let text = self.project.read(name);
        self.step(&format!("The file {name}")).output(&text)
    }

    fn reply(&mut self, title: &str, reply: &Reply) -> &mut Self {
        self.step(title);
        if reply.0.is_null() {
            self.output("(silence)\n");
        }
        if !reply.notice().is_empty() {
            self.part("the person reads", reply.notice());
        }
        if let Some(prompt) = reply.prompt() {
            self.part("the agent reads", prompt);
        }
        self
    }

    fn types(&mut self, session: &Session, command: &str, arguments: &str) -> &mut Self {
        self.reply(
            format!("/{command} {arguments}").trim_end(),
            &session.types(command, arguments),
        )
    }

    fn stops(&mut self, session: &Session, message: &str) -> &mut Self {
        self.reply(
            &format!("The agent stops: {message}"),
            &session.stops(message),
        )
    }

    #[track_caller]
    fn waiter(&mut self, title: &str, waiter: Started) -> &mut Self {
        self.step(title).process(&waiter.finish())
    }

    fn pin(&self, name: &str) {
        let text = filters::apply(self.project, self.text.trim_start());
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path("../snapshots");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(name, text));
    }
}

fn command_line(arguments: &[&str]) -> String {
    let quoted = |word: &&str| {
        if word.contains(' ') {
            format!(" '{word}'")
        } else {
            format!(" {word}")
        }
    };
    format!("ralph{}", arguments.iter().map(quoted).collect::<String>())
}

/// Three stories, of which the second depends on the first. A file with a story's id passes its check.
fn shop() -> Value {
    json!([
        {"id": "US-001", "title": "Add a cart", "description": "As a buyer, I want a cart.", "priority": 1,
         "acceptanceCriteria": ["The cart holds items", "The total is shown"], "passes": false,
         "verify": "test -e US-001 || { echo no cart; false; }"},
        {"id": "US-002", "title": "Pay", "acceptanceCriteria": ["A card is charged"], "priority": 2,
         "passes": false, "dependsOn": ["US-001"], "verify": "test -e US-002"},
        {"id": "US-003", "title": "Search", "priority": 3, "passes": false, "notes": "Use the index."},
    ])
}

/// A check that prints two lines and fails until the file `fixed` is there.
const CHECK: &str = "test -e fixed || { echo 1 test failed; echo expected 2, got 3; false; }";

const REQUEST: &str = "Pending_Approval/SEND.md";
