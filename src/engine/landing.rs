//! The rules by which a story that was built apart gets onto a branch: what it is checked with
//! there, and why it is sent back.

use std::collections::HashSet;

use crate::engine::{Checked, finished};
use crate::prd::Story;
use crate::text::words;

/// One command that must pass with the story on the branch's tip.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub command: String,
    pub owner: CheckOwner,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CheckOwner {
    /// The story that is landing.
    Own,
    /// The loop, or `--verify`.
    Loop,
    /// The loop, for a check that has never passed. It is tried, and holds no story back.
    LoopNeverGreen,
    /// The story with this key, which is on the branch.
    Landed(String),
}

/// The checks for a landing, each command once. `is_required` tells which of the loop's checks
/// hold a story back.
pub fn checks<'a>(
    own: impl IntoIterator<Item = &'a Story>,
    of_loop: &[String],
    is_required: impl Fn(&str) -> bool,
    landed: impl IntoIterator<Item = &'a Story>,
) -> Vec<Check> {
    let (required, never_green): (Vec<&String>, Vec<&String>) =
        of_loop.iter().partition(|command| is_required(command));
    let mut all: Vec<(&String, CheckOwner)> = Vec::new();
    for story in own {
        all.extend(story.verify.iter().map(|it| (it, CheckOwner::Own)));
    }
    all.extend(required.into_iter().map(|it| (it, CheckOwner::Loop)));
    for story in landed {
        let owner = CheckOwner::Landed(story.key().to_owned());
        all.extend(story.verify.iter().map(|it| (it, owner.clone())));
    }
    all.extend(
        never_green
            .into_iter()
            .map(|it| (it, CheckOwner::LoopNeverGreen)),
    );
    let mut seen = HashSet::new();
    all.into_iter()
        .filter(|(command, _)| seen.insert(*command))
        .map(|(command, owner)| Check {
            command: command.clone(),
            owner,
        })
        .collect()
}

/// Why a story did not land.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setback {
    /// Sentences for the user and the agent.
    pub why: String,
    /// What else the agent should hear, such as a check's output.
    pub advice: String,
    /// The files that conflict.
    pub conflicts: Vec<String>,
    /// The landed story whose check has failed.
    pub broke: Option<String>,
    /// The end of the failed check's output, as the check printed it.
    #[cfg_attr(not(feature = "board"), allow(dead_code))]
    pub output: String,
}

impl Setback {
    pub fn conflict(files: Vec<String>) -> Self {
        Self {
            why: format!("It conflicts with the branch in {}.", words::list(&files)),
            conflicts: files,
            ..Self::default()
        }
    }

    /// For a check that has not passed with the story on the tip.
    pub fn red(owner: &CheckOwner, result: &Checked) -> Self {
        let (cause, advice) = result.refusal().unwrap_or_default();
        let (opening, broke) = match owner {
            CheckOwner::Landed(key) => (
                format!("On the branch it breaks {}.", words::one_line(key, 80)),
                Some(key.clone()),
            ),
            _ => ("It does not pass on the branch.".to_owned(), None),
        };
        Self {
            why: format!("{opening} {cause}"),
            advice,
            conflicts: Vec::new(),
            broke,
            output: match result {
                Checked::Failed { output, .. } => output.clone(),
                _ => String::new(),
            },
        }
    }
}

/// A commit of a branch that is to be landed.
#[derive(Clone, Debug)]
pub struct BranchCommit {
    pub id: String,
    /// When it was made, from the epoch.
    pub seconds: i64,
    /// The stories that its trailers name.
    pub trailers: Vec<String>,
}

/// A stretch of a branch's commits that lands as one commit.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    pub keys: Vec<String>,
    /// The commit before the stretch, and the stretch's last commit.
    pub base: String,
    pub head: String,
    /// The commit whose message and author are kept.
    pub model: String,
    pub seconds: i64,
}

/// Divides the `commits` that follow `base` among the stories that they have `finished`. A stretch
/// ends at its story's last commit, and the last stretch also takes whatever follows. Where no
/// trailer names a story, as on a branch made by hand, all of it is one stretch.
pub fn stretches(base: &str, commits: &[BranchCommit], finished: &[&str]) -> Vec<Stretch> {
    let Some(last) = commits.len().checked_sub(1) else {
        return Vec::new();
    };
    let mut ends: Vec<(usize, &str)> = Vec::new();
    for &key in finished {
        let trailer = finished::trailer_value(key);
        let named = commits
            .iter()
            .rposition(|it| it.trailers.contains(&trailer));
        ends.push((named.unwrap_or(last), key));
    }
    ends.sort_by_key(|(at, _)| *at);
    let mut stretches: Vec<Stretch> = Vec::new();
    for group in ends.chunk_by(|a, b| a.0 == b.0) {
        let commit = &commits[group[0].0];
        stretches.push(Stretch {
            keys: group.iter().map(|(_, key)| (*key).to_owned()).collect(),
            base: stretches.last().map_or(base, |it| &it.head).to_owned(),
            head: commit.id.clone(),
            model: commit.id.clone(),
            seconds: commit.seconds,
        });
    }
    if let Some(stretch) = stretches.last_mut() {
        stretch.head.clone_from(&commits[last].id);
    }
    stretches
}

/// The message with a trailer for each of these stories.
pub fn with_trailers(message: &str, keys: &[String]) -> String {
    let missing: Vec<String> = keys
        .iter()
        .map(|key| finished::trailer(key))
        .filter(|trailer| !message.lines().any(|line| line == trailer))
        .collect();
    if missing.is_empty() {
        return message.to_owned();
    }
    let message = message.trim_end();
    // Git reads trailers only from the last paragraph.
    let last_line = message.lines().last().unwrap_or_default();
    let gap = if last_line.starts_with(finished::TRAILER) {
        "\n"
    } else {
        "\n\n"
    };
    format!("{message}{gap}{}\n", missing.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_is_divided_at_each_storys_last_commit() {
        // Each letter is a commit for that story, and a dash is a commit for none.
        for (branch, finished, expected) in [
            ("-A-", "A", "A:base..2"),
            ("AB-", "BA", "A:base..0 B:0..2"),
            ("ABA", "AB", "B:base..1 A:1..2"),
            ("AB-", "B", "B:base..2"),
            ("--", "AB", "AB:base..1"),
            ("A-", "", ""),
            ("", "A", ""),
        ] {
            let commit = |(at, story): (usize, char)| BranchCommit {
                id: at.to_string(),
                seconds: 0,
                trailers: vec![story.to_string()],
            };
            let commits: Vec<_> = branch.chars().enumerate().map(commit).collect();
            let finished: Vec<&str> = finished.split("").filter(|it| !it.is_empty()).collect();
            let found: Vec<String> = stretches("base", &commits, &finished)
                .iter()
                .map(|it| format!("{}:{}..{}", it.keys.concat(), it.base, it.head))
                .collect();
            assert_eq!(found.join(" "), expected, "{branch}");
        }
    }

    #[test]
    fn a_shared_command_runs_once_and_stays_required() {
        let story = |id: &str, command: &str| Story {
            id: id.into(),
            verify: vec![command.into()],
            ..Story::default()
        };
        let landed = [story("A", "own"), story("B", "red")];
        let of_loop = ["red".to_owned(), "green".to_owned(), "late".to_owned()];
        let found = checks([&story("C", "own")], &of_loop, |it| it == "green", &landed);
        let found: Vec<_> = found.iter().map(|it| (&*it.command, &it.owner)).collect();
        assert_eq!(
            found,
            [
                ("own", &CheckOwner::Own),
                ("green", &CheckOwner::Loop),
                ("red", &CheckOwner::Landed("B".into())),
                ("late", &CheckOwner::LoopNeverGreen),
            ]
        );
    }
}
