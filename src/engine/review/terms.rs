//! Who reviews a loop's work, and how often the reviewer may refuse.

use serde::{Deserialize, Serialize};

use crate::engine::{Agent, AgentKind};
use crate::text::words;

const DEFAULT_ROUNDS: u32 = 3;

/// The terms of `--review`, as a person gave them. What is left open follows the loop's own agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewTerms {
    pub agent: Option<AgentKind>,
    pub model: Option<String>,
    /// A shell line that takes the place of `agent` and `model`.
    pub command: Option<String>,
    pub rounds: Option<u32>,
}

impl ReviewTerms {
    /// How many refusals park a story or pause the loop.
    pub fn rounds(&self) -> u32 {
        self.rounds.unwrap_or(DEFAULT_ROUNDS).max(1)
    }

    /// The flags that ask for these terms, each with its value.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let flags = [
            ("--review-agent", self.agent.map(|it| it.name().to_owned())),
            ("--review-model", self.model.clone()),
            ("--review-rounds", self.rounds.map(|it| it.to_string())),
            ("--review-command", self.command.clone()),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(flag, value)| Some((flag, value?)));
        given.collect()
    }

    /// These terms on top of the `earlier` ones. A model belongs to its CLI, so the choice of
    /// another CLI or of a command drops the earlier model.
    pub fn over(self, earlier: Self) -> Self {
        let rounds = self.rounds.or(earlier.rounds);
        let is_other_cli = self.command.is_some()
            || (self.agent.is_some() && self.agent != earlier.agent)
            || (self.model.is_some() && earlier.command.is_some());
        if is_other_cli {
            return Self { rounds, ..self };
        }
        Self {
            model: self.model.or(earlier.model),
            rounds,
            ..earlier
        }
    }

    /// The agent that reviews. `builder` is the agent of a run. A session has none, and its
    /// reviewer is Claude Code. The reviewer gets none of the builder's permissions or arguments.
    pub fn reviewer(&self, builder: Option<&Agent>) -> Agent {
        if self.command.is_some() {
            return Agent {
                command: self.command.clone(),
                ..Agent::default()
            };
        }
        let builder = builder.filter(|builder| builder.command.is_none());
        let kind = self.agent.or(builder.map(|it| it.kind)).unwrap_or_default();
        let builders_model = builder
            .filter(|builder| builder.kind == kind)
            .and_then(|builder| builder.model.clone());
        Agent {
            kind,
            model: self.model.clone().or(builders_model),
            ..Agent::default()
        }
    }

    /// The reviewer in one line. A command is shown whole, because a person agrees to it.
    pub fn describe(&self, builder: Option<&Agent>) -> String {
        let reviewer = self.reviewer(builder);
        let mut line = reviewer
            .command
            .unwrap_or_else(|| reviewer.kind.name().to_owned());
        line.extend(reviewer.model.map(|model| format!(" --model {model}")));
        words::one_line(&line, usize::MAX)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn terms(fields: Value) -> ReviewTerms {
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn the_reviewer_is_the_builders_cli_and_model_unless_another_is_chosen() {
        let opencode = json!({"kind": "opencode", "model": "a/b", "yolo": true});
        for (given, builder, expected) in [
            (json!({}), Value::Null, "claude"),
            (json!({}), opencode.clone(), "opencode --model a/b"),
            (json!({}), json!({"command": "codex"}), "claude"),
            (json!({"agent": "claude"}), opencode.clone(), "claude"),
            (
                json!({"model": "m"}),
                opencode.clone(),
                "opencode --model m",
            ),
            (json!({"command": "./judge"}), opencode, "./judge"),
        ] {
            let builder: Option<Agent> = serde_json::from_value(builder).unwrap();
            let terms = terms(given);
            assert_eq!(terms.describe(builder.as_ref()), expected);
            assert!(!terms.reviewer(builder.as_ref()).yolo);
        }
    }

    #[test]
    fn new_terms_keep_what_they_do_not_replace() {
        let opus = json!({"agent": "claude", "model": "opus", "rounds": 2});
        for (new, earlier, expected) in [
            (json!({}), opus.clone(), opus.clone()),
            (json!({"agent": "claude"}), opus.clone(), opus.clone()),
            (
                json!({"agent": "opencode"}),
                opus.clone(),
                json!({"agent": "opencode", "rounds": 2}),
            ),
            (
                json!({"command": "c"}),
                opus,
                json!({"command": "c", "rounds": 2}),
            ),
            (
                json!({"rounds": 5}),
                json!({"command": "c"}),
                json!({"command": "c", "rounds": 5}),
            ),
            (
                json!({"model": "m"}),
                json!({"command": "c"}),
                json!({"model": "m"}),
            ),
        ] {
            assert_eq!(terms(new).over(terms(earlier)), terms(expected));
        }
    }
}
