//! What must hold before a loop is done. It is kept outside the project, as a person gave it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::Agent;
use crate::engine::review::terms::ReviewTerms;
use crate::engine::seal::Seal;
use crate::prd::Story;
use crate::text::words;

const DEFAULT_TIMEOUT: u64 = 600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contract {
    pub version: u32,
    /// Where the checks run, and what the protected paths start from.
    pub folder: PathBuf,
    pub verify: Vec<String>,
    /// In seconds, for each check.
    pub verify_timeout: Option<u64>,
    pub protect: Vec<String>,
    pub files: Seal,
    /// The PRD or plan.
    pub source: Option<PathBuf>,
    /// Each has its commands only if a person started or resumed the loop with them.
    pub stories: Vec<Arc<Story>>,
    /// What the PRD says for all of its stories, as the agent is told it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context: String,
    /// The stories or boxes that a person has left out of the loop.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub left_out: BTreeSet<String>,
    /// The plan's open boxes.
    pub boxes: Vec<String>,
    pub commits: Option<Commits>,
    /// The terms of `--commit` in the work trees that the session has left, for when it comes back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits_elsewhere: Vec<Commits>,
    /// `--pr`: the branch is pushed, and gets a pull request, when the loop ends or needs a person.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub opens_pull_request: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewTerms>,
    /// `--strict`: a claim is refused while its change has a shortcut.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_strict: bool,
    /// `--needs-approval`: the rules for the tool calls that a person must approve one by one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs_approval: Vec<String>,
    /// `--setup`: the command that installs what a work tree needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// What `--jobs` adds to the environment of the agent, the set-up and the checks.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
}

/// The terms of `--commit`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commits {
    pub root: PathBuf,
    pub branch: Option<String>,
    /// The paths that had changes before the loop, or were ignored, each with its stamp. A folder
    /// ends in a slash.
    pub untouchable: BTreeMap<String, String>,
}

impl Contract {
    pub fn is_empty(&self) -> bool {
        !self.has_checks()
            && !self.wants_second_opinion()
            && self.needs_approval.is_empty()
            && self.source.is_none()
            && self.commits.is_none()
            && self.agent.is_none()
    }

    /// Whether anything is tested once the strategy says that the work is done.
    pub fn has_checks(&self) -> bool {
        !self.verify.is_empty() || !self.protect.is_empty()
    }

    /// Whether a claim that has passed its checks can still be refused.
    pub fn wants_second_opinion(&self) -> bool {
        self.review.is_some() || self.is_strict
    }

    /// The agent that reviews. It gets as long as a check does, and no longer than an iteration.
    pub fn reviewer(&self) -> Option<Agent> {
        let builder = self.agent.as_ref();
        let of_iteration = builder.and_then(|it| it.timeout).unwrap_or(u64::MAX);
        Some(Agent {
            timeout: Some(self.timeout().min(of_iteration)),
            ..self.review.as_ref()?.reviewer(builder)
        })
    }

    /// How many refusals by the reviewer park a story or pause the loop. Zero where there is none.
    pub fn review_rounds(&self) -> u32 {
        self.review.as_ref().map_or(0, ReviewTerms::rounds)
    }

    /// The stories' commands, each once.
    pub fn story_commands(&self) -> Vec<&String> {
        let mut seen = std::collections::HashSet::new();
        self.stories
            .iter()
            .flat_map(|story| &story.verify)
            .filter(|command| seen.insert(*command))
            .collect()
    }

    pub fn variables(&self) -> Vec<(&str, &str)> {
        let pairs = self.variables.iter();
        pairs.map(|(name, value)| (&**name, &**value)).collect()
    }

    pub fn timeout(&self) -> u64 {
        self.verify_timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The keys under which these are other stories than the contract's, as after a renumbering.
    pub fn renamed<'a>(&self, stories: &'a [Story]) -> Vec<&'a str> {
        let titles: BTreeMap<&str, &String> = self
            .stories
            .iter()
            .map(|story| (story.key(), &story.title))
            .collect();
        stories
            .iter()
            .filter(|it| {
                titles
                    .get(it.key())
                    .is_some_and(|title| **title != it.title)
            })
            .map(Story::key)
            .collect()
    }

    /// The commands that were asked for, but that no person has given.
    pub fn unconfirmed<'a>(&self, asked: &'a [String]) -> Vec<&'a String> {
        asked
            .iter()
            .filter(|command| !self.verify.contains(command))
            .collect()
    }
}

/// What came of holding the work to the contract.
#[derive(Clone, Debug, PartialEq)]
pub enum Checked {
    Passed(Pass),
    /// These protected files were changed or removed.
    Tampered(Vec<String>),
    Failed {
        command: String,
        fault: CheckFailure,
        output: String,
    },
    /// The checks were ended before they had an answer.
    Abandoned,
}

/// What a person should know about checks that passed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pass {
    /// The new files that match a protected pattern.
    pub added: Vec<String>,
    /// The commands whose output shows that they ran no test.
    pub without_tests: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CheckFailure {
    /// How the process ended, as in "exit 1".
    Ended(String),
    /// After this many seconds.
    TimedOut(u64),
    /// Why it cannot be run. No work of the agent's would mend that.
    CannotRun(String),
}

impl Checked {
    pub fn is_pass(&self) -> bool {
        matches!(self, Self::Passed(_))
    }

    /// Why this is a failure, and what else the agent should hear of it.
    pub fn refusal(&self) -> Option<(String, String)> {
        match self {
            Self::Tampered(files) if !files.is_empty() => Some((
                format!("{} protected, but changed or gone.", words::list_is(files)),
                "Put back what was there, and change the work instead.".to_owned(),
            )),
            Self::Failed {
                command,
                fault,
                output,
            } if output.trim().is_empty() => {
                Some((fault.describe(command), "It printed nothing.".to_owned()))
            }
            Self::Failed {
                command,
                fault,
                output,
            } => Some((
                fault.describe(command),
                format!("The end of its output:\n{}", words::fenced(output)),
            )),
            _ => None,
        }
    }
}

impl CheckFailure {
    pub fn describe(&self, command: &str) -> String {
        let command = words::commands(&[command]);
        match self {
            Self::Ended(how) => format!("The check {command} failed ({how})."),
            Self::TimedOut(seconds) => {
                format!(
                    "The check {command} failed: it was ended after {}.",
                    words::span(*seconds)
                )
            }
            Self::CannotRun(cause) => {
                words::sentence(&format!("The check {command} cannot run: {cause}"))
            }
        }
    }
}
