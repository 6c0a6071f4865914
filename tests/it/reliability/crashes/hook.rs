//! Hooks are killed as they start loops, judge turns, take context in, wait, pause and resume.

use serde_json::{Value, json};

use super::Killer;
use crate::driver::*;
use crate::reliability::books::{assert_recorded, states};

const TURNS: u64 = 3;

struct Trial<'a> {
    killer: &'a mut Killer,
    project: &'a Project,
    session: Session<'a>,
    /// How many contexts and requests have been made.
    made: u32,
}

impl Trial<'_> {
    fn hook(&mut self, kind: &'static str, event: &str, fields: Value) {
        let (mut command, input) = (self.session.command(event), self.session.input(fields));
        assert!(matches!(
            self.killer.strike(self.project, kind, &mut command, &input),
            None | Some(0)
        ));
    }

    fn types(&mut self, command: &'static str, arguments: &str) {
        let fields = json!({"command_name": format!("ralph:{command}"), "command_args": arguments});
        self.hook(command, "user-prompt-expansion", fields);
    }

    /// The session's unfinished loop.
    fn going(&self) -> Option<Value> {
        let state = self
            .project
            .exists("Ralph/state.json")
            .then(|| self.project.state())?;
        ["running", "waiting", "paused"]
            .contains(&state["status"].as_str().unwrap())
            .then_some(state)
    }

    /// What the agent or a person does during a turn.
    fn meddle(&mut self) {
        self.made += 1;
        self.project.write("work.txt", self.made.to_string());
        match self.killer.chance.below(8) {
            0 => self.types("ralph-pause", ""),
            1 if !self.project.exists("Ralph/context.md") => {
                self.project
                    .ok(&["context", &format!("Hint {}.", self.made)]);
            }
            2..=4 if self.project.exists("Needs_Action") => {
                self.project
                    .write(&format!("Pending_Approval/ASK_{}.md", self.made), "May I?");
            }
            2..=4 if self.project.exists(PRD) => self.project.mark("US-001"),
            _ => {}
        }
    }

    fn stop(&mut self, before: &Value) {
        let context = std::fs::read_to_string(self.project.path("Ralph/context.md"));
        self.hook(
            "stop",
            "stop",
            json!({"last_assistant_message": "Not yet."}),
        );
        let after = self.project.state();
        let [was, is] = [before, &after].map(|state| state["current_iteration"].as_u64().unwrap());
        assert!(is == was || is == was + 1, "from iteration {was} to {is}");
        if after["status"] == "waiting" {
            let links = std::fs::read_to_string(self.project.path("Ralph/approvals.json"))
                .unwrap_or_default();
            let request = after["ralph"]["awaited"]["requests"][0].as_str().unwrap();
            assert!(
                links.contains(request),
                "the loop waits for {request}, but has lost its link to it"
            );
        }
        if let Ok(context) = context {
            let taken = after["ralph"]["context"]
                .as_str()
                .unwrap()
                .contains(context.trim());
            let heard = before["ralph"]["context"]
                .as_str()
                .unwrap()
                .contains(context.trim());
            let pending = self.project.exists("Ralph/context.md");
            assert!(taken || heard || pending, "{context} was lost");
            assert!(!(taken && heard && is > was), "{context} went in twice");
        }
    }

    fn live_one_loop(&mut self, task: &str) {
        while self.going().is_none() {
            self.types("ralph-loop", &format!("{task} --max-iterations {TURNS}"));
        }
        while let Some(state) = self.going() {
            if state["status"] == "paused" && state["ralph"]["turn"] != "open" {
                self.types("ralph-resume", "");
                continue;
            }
            if state["status"] == "running" {
                self.meddle();
            } else {
                for request in files_under(&self.project.path("Pending_Approval")) {
                    self.project
                        .ok(&["approve", request.file_name().unwrap().to_str().unwrap()]);
                }
            }
            self.stop(&self.project.state());
            // A pause in the last turn leaves no turn to resume with.
            if self.project.standing() == format!("paused {TURNS}")
                && self.project.state()["ralph"]["turn"] == "closed"
            {
                self.project.ok(&["cancel"]);
            }
        }
        assert_eq!(self.project.state()["current_iteration"], TURNS);
        // Whatever the last kill cut short, the session's next Stop finishes.
        assert!(self.session.stops("A chat.").prompt().is_none());
        assert_recorded(self.project, &self.project.state());
        assert!(self.project.exists("Ralph/summary.md"));
    }
}

#[test]
fn a_killed_hook_neither_loses_nor_repeats_an_iteration() {
    let (mut killer, mut loops) = (Killer::new(60), 0);
    while killer.wants_more() {
        let (project, task) = match loops / 2 % 3 {
            0 => (Project::vault(&["a.md"]), "do a.md"),
            1 => (Project::new(), "--prd Ralph/prd.json --story-attempts 0"),
            _ => (Project::new(), "work"),
        };
        if task.contains(PRD) {
            project.stories(
                &json!([{"id": "US-001", "title": "Cart", "passes": false, "verify": "false"}]),
            );
        }
        let mut trial = Trial {
            killer: &mut killer,
            project: &project,
            session: project.session("a"),
            made: 0,
        };
        // The second start archives the first loop.
        for _ in 0..2 {
            trial.live_one_loop(task);
            loops += 1;
        }
        let states = states(&project);
        assert_eq!(states.len(), 2);
        for (folder, state) in states {
            assert_recorded(&project, &state);
            assert!(folder.join("summary.md").exists(), "{}", folder.display());
        }
        assert_eq!(
            std::fs::read_dir(project.path("Ralph/archive"))
                .unwrap()
                .count(),
            1
        );
    }
    println!("hook: {} kills in {loops} loops", killer.kills);
}
