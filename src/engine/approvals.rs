//! Which loop a request belongs to, and what has become of the request.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::engine::stable::Spelling;
use crate::engine::{Loop, RequestStatus, Status, Strategy};
use crate::text::words;

/// Ties a request to the loop and the tasks that it is for.
///
/// Links are stored beside the loops and outlive them, so that a later loop on the same work hears
/// of a decision and does not ask again. A request has at most one link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    /// The request's path from Pending_Approval.
    pub request: String,
    /// The request's stamp when it was last seen there. A move keeps the stamp.
    pub stamp: String,
    pub tasks: Vec<String>,
    /// The loop that last had the request.
    pub loop_id: String,
    /// A digest of that loop's prompt and task file.
    pub work: String,
    /// That loop's PRD or plan, or an empty name. Release 0.1.0 stored none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_file: Option<String>,
    /// The story or box in whose turn the request appeared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// Stamps of files of the same name that were decided before.
    pub old_copies: Vec<String>,
    /// The request was moved when it was decided, and not copied.
    pub moved: bool,
    /// The decision that an agent was told of.
    pub told: Option<RequestStatus>,
}

/// The value of `Link::work` for this loop.
pub fn work_digest(state: &Loop, spelling: Spelling) -> String {
    let (prompt, task) = (
        spelling.text(&state.prompt),
        spelling.optional(state.task_file.as_deref()),
    );
    words::digest(format!("({prompt}, {task})").as_bytes())
}

/// The value of `Link::work_file` for this loop.
pub fn work_file(state: &Loop) -> String {
    state
        .checklist_file
        .clone()
        .or_else(|| state.prd_file.clone())
        .unwrap_or_default()
}

/// The value of `Link::item` for a request that appears in the turn in progress.
pub fn current_item(state: &Loop) -> Option<String> {
    match state.strategy() {
        Strategy::Prd => state
            .runtime
            .stories
            .current
            .as_ref()
            .map(|(_, heading)| heading.clone()),
        Strategy::Checklist => {
            let (current, open) = (
                state.runtime.stories.current.as_ref(),
                &state.runtime.tasks_left,
            );
            let given = open
                .iter()
                .find(|label| current.is_some_and(|(key, _)| label.starts_with(key)));
            given.or(open.first()).cloned()
        }
        _ => None,
    }
}

/// Whether a pending file with this `stamp` is the request that `link` is about, and not a new
/// request of the same name. `is_held` tells that an unfinished loop has the link.
pub fn is_same_request(link: &Link, stamp: &str, is_held: impl FnOnce() -> bool) -> bool {
    match link.told {
        Some(RequestStatus::Approved | RequestStatus::Rejected) => {
            link.stamp == stamp && !link.moved
        }
        _ => link.stamp == stamp || is_held(),
    }
}

/// How a linked request stands, or `None` once it has been dealt with. `decided` is the status of
/// a file in Approved or Rejected, and `pending` that of a file in Pending_Approval.
pub fn status(
    link: &Link,
    decided: Option<RequestStatus>,
    pending: Option<RequestStatus>,
) -> Option<RequestStatus> {
    match (decided, pending, link.told) {
        (Some(decision), ..) => Some(decision),
        (None, None, Some(_))
        | (None, _, Some(RequestStatus::Approved | RequestStatus::Rejected)) => None,
        (None, None, None) => Some(RequestStatus::Vanished),
        (None, Some(status), _) => Some(status),
    }
}

/// The link to store once the loop has the status `after`. A decision counts as told only when a
/// turn has opened, and a completed loop keeps only the links of files that are still pending.
pub fn to_store(
    link: Link,
    request: Option<RequestStatus>,
    is_pending: bool,
    after: Status,
) -> Option<Link> {
    match request {
        _ if after == Status::Completed && !is_pending => None,
        Some(RequestStatus::Pending) => Some(Link { told: None, ..link }),
        Some(told) if after == Status::Running => Some(Link {
            told: Some(told),
            ..link
        }),
        _ => Some(link),
    }
}

/// What is known about a request that has no link yet.
pub struct NewRequest<'a> {
    /// The request appeared during this loop's turn.
    pub appeared: bool,
    /// For each mention of a task in the request, the tasks that the mention may mean.
    pub mentions: Vec<Vec<&'a str>>,
    /// Whether another loop's agent wrote the file. Finding that out reads transcripts.
    pub is_anothers: &'a dyn Fn() -> bool,
    /// Whether another loop holds this task.
    pub is_held_elsewhere: &'a dyn Fn(&str) -> bool,
}

/// The tasks that a new request is for, if the request is this loop's. A request belongs to the
/// task that it names, and otherwise to the loop in whose turn it appeared.
pub fn adopt(state: &Loop, open: &HashSet<&str>, request: NewRequest) -> Option<Vec<String>> {
    let NewRequest {
        appeared,
        mentions,
        is_anothers,
        is_held_elsewhere,
    } = request;
    let mut named = Vec::new();
    for mut candidates in mentions {
        // Tasks in several subfolders can have one name. The loop that asked means its own task.
        if candidates.len() > 1 {
            if appeared && !is_anothers() && candidates.iter().any(|task| open.contains(task)) {
                candidates.retain(|task| open.contains(task));
                if candidates.len() > 1 {
                    continue;
                }
            } else if appeared {
                candidates.retain(|task| !open.contains(task));
            } else {
                candidates.retain(|task| !task.contains('/'));
            }
        }
        named.extend(candidates.into_iter().map(str::to_owned));
    }
    named.sort();
    named.dedup();
    if !open.is_empty() && !named.is_empty() {
        return named
            .iter()
            .any(|task| open.contains(task.as_str()))
            .then_some(named);
    }
    if !appeared || named.iter().any(|task| is_held_elsewhere(task)) || is_anothers() {
        return None;
    }
    if state.task_file.is_some() && open.len() == 1 {
        return Some(open.iter().map(|task| (*task).to_owned()).collect());
    }
    Some(named)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::request::RequestStatus::{Approved, Expired, Pending, Rejected, Vanished};

    #[test]
    fn a_request_belongs_to_the_task_that_it_names_or_else_to_the_turn_in_which_it_appeared() {
        let split = |names: &'static str| names.split_whitespace().collect::<Vec<_>>();
        for (open, mention, appeared, is_anothers, expected) in [
            ("a b", "a", false, false, Some("a")),
            ("a b", "c", true, false, None),
            ("a b", "", true, false, Some("")),
            ("a b", "", false, false, None),
            ("", "", true, true, None),
            ("", "held", true, false, None),
            ("x/a", "x/a y/a", true, false, Some("x/a")),
            ("x/a", "x/a y/a", true, true, None),
        ] {
            let request = NewRequest {
                appeared,
                mentions: vec![split(mention)],
                is_anothers: &|| is_anothers,
                is_held_elsewhere: &|task| task == "held",
            };
            let tasks = adopt(
                &Loop::default(),
                &split(open).into_iter().collect(),
                request,
            );
            assert_eq!(
                tasks.map(|it| it.join(" ")).as_deref(),
                expected,
                "{open}: {mention}"
            );
        }
    }

    #[test]
    fn a_decision_wins_and_a_request_that_was_dealt_with_is_forgotten() {
        for (told, decided, pending, expected) in [
            (None, Some(Rejected), Some(Pending), Some(Rejected)),
            (None, None, Some(Expired), Some(Expired)),
            (None, None, None, Some(Vanished)),
            (Some(Vanished), None, None, None),
            (Some(Approved), None, Some(Pending), None),
            (Some(Expired), None, Some(Pending), Some(Pending)),
        ] {
            assert_eq!(
                status(
                    &Link {
                        told,
                        ..Link::default()
                    },
                    decided,
                    pending
                ),
                expected
            );
        }
    }

    #[test]
    fn a_decision_counts_as_told_only_once_a_turn_has_opened() {
        let told =
            |after| to_store(Link::default(), Some(Approved), false, after).map(|link| link.told);
        assert_eq!(told(Status::Running), Some(Some(Approved)));
        assert_eq!(told(Status::Paused), Some(None));
        assert_eq!(told(Status::Completed), None);
    }
}
