//! `ralph plan` and `ralph build`: one loop writes a plan, and another works through it.

use serde::{Deserialize, Serialize};

use crate::text::words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Plan,
    Build,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Playbook {
    pub mode: Mode,
    /// Its first line. The prompt has all of it.
    pub goal: String,
}

impl Mode {
    pub const ALL: [Self; 2] = [Self::Plan, Self::Build];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Build => "build",
        }
    }

    pub fn iterations(self) -> u32 {
        match self {
            Self::Plan => 10,
            Self::Build => 20,
        }
    }

    pub fn prompt_file(self) -> String {
        format!("PROMPT_{}.md", self.name())
    }

    pub fn built_in_prompt(self) -> &'static str {
        match self {
            Self::Plan => include_str!("PROMPT_plan.md"),
            Self::Build => include_str!("PROMPT_build.md"),
        }
    }
}

impl Playbook {
    pub fn new(mode: Mode, goal: &str) -> Self {
        let first = goal.trim().lines().next().unwrap_or_default();
        Self {
            mode,
            goal: words::one_line(first.trim_start_matches('#'), 90),
        }
    }

    pub fn title(&self) -> String {
        match (self.mode, self.goal.as_str()) {
            (Mode::Plan, "") => "Plan the project".to_owned(),
            (Mode::Build, "") => "Build from the plan".to_owned(),
            (Mode::Plan, goal) => format!("Plan: {goal}"),
            (Mode::Build, goal) => format!("Build: {goal}"),
        }
    }
}

/// The task of a playbook's loop.
pub fn task(goal: &str, prompt: &str) -> String {
    match goal.trim() {
        "" => prompt.trim().to_owned(),
        goal => format!("The goal:\n{goal}\n\n{}", prompt.trim()),
    }
}
