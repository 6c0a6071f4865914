//! What `ralph clean` may remove.

use crate::engine::Loop;
use crate::text::path::file_name;
use crate::text::words;

/// Why something is not removed. Each holds a clause for the person.
#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    /// It stays unless a person names it.
    Valuable(String),
    /// It stays even then.
    InUse(String),
}

/// What is known of one worktree.
#[derive(Default)]
pub struct WorktreeFacts<'a> {
    /// The loops that have worked in it.
    pub loops: Vec<&'a Loop>,
    /// Its folder has been deleted, and only git still lists it.
    pub is_gone: bool,
    /// A person has run `git worktree lock`.
    pub is_locked: bool,
    /// The files with changes, or `None` where git cannot tell.
    pub uncommitted: Option<Vec<String>>,
    pub is_merged: bool,
    /// The submodules whose commit the main checkout's own copy lacks.
    pub unshared_submodules: Vec<String>,
    /// The loop whose marks or progress.txt are only here.
    pub uncollected: Option<&'a str>,
}

fn in_use(state: &Loop) -> Option<Hold> {
    (state.status.is_going() || state.has_runner())
        .then(|| Hold::InUse(format!("loop {} is at work", state.id)))
}

pub fn worktree_hold(facts: &WorktreeFacts) -> Option<Hold> {
    if let Some(hold) = facts.loops.iter().find_map(|state| in_use(state)) {
        return Some(hold);
    }
    if facts.is_locked {
        return Some(Hold::InUse("git has it locked".into()));
    }
    let mut reasons = Vec::new();
    let resumable = facts.loops.iter().find(|state| state.status.can_resume());
    match resumable {
        _ if facts.is_gone => {}
        Some(state) => reasons.push(format!("loop {} can be resumed", state.id)),
        // The loop may be that of another Ralph folder in the repository.
        None if facts.loops.is_empty() => reasons.push("no loop here knows it".into()),
        None => {}
    }
    match &facts.uncommitted {
        None => reasons.push("git cannot read it".into()),
        Some(files) if files.is_empty() => {}
        Some(files) => reasons.push(format!("{} not committed", words::list_is(files))),
    }
    if !facts.is_merged {
        reasons.push("its commits are not merged".into());
    }
    if !facts.unshared_submodules.is_empty() {
        let names = words::list(&facts.unshared_submodules);
        reasons.push(format!("only it has the commits of {names}"));
    }
    if let (Some(id), true) = (facts.uncollected, reasons.is_empty()) {
        reasons.push(format!(
            "it has marks or notes that `ralph collect {id}` brings here"
        ));
    }
    (!reasons.is_empty()).then(|| Hold::Valuable(reasons.join("; ")))
}

/// Whether a loop would go on from this branch if it were resumed.
pub fn needs_branch(state: &Loop, branch: &str) -> bool {
    let names = [
        state.worktree().map(|it| &it.branch),
        state.runtime.branch.name.as_ref(),
    ];
    state.status.can_resume() && names.into_iter().flatten().any(|name| name == branch)
}

/// The hold on the logs and checkpoints under one id. An orchestrator may give several `loops` the
/// same id. `keeps_worktree` says that their work is in a worktree that stays.
pub fn record_hold(loops: &[&Loop], keeps_worktree: bool) -> Option<Hold> {
    if let Some(hold) = loops.iter().find_map(|state| in_use(state)) {
        return Some(hold);
    }
    let reason = if loops.is_empty() {
        "this Ralph folder has no such loop"
    } else if loops.iter().any(|state| state.status.can_resume()) {
        "the loop can be resumed"
    } else if keeps_worktree {
        "its worktree stays"
    } else {
        return None;
    };
    Some(Hold::Valuable(reason.into()))
}

/// Whether one of a loop's refs may hold the only copy of some work. `name` follows the loop's id,
/// as in `stories/A/attempt-1`. A kind of ref that is not known here counts as such.
pub fn holds_saved_work(name: &str, loops: &[&Loop]) -> bool {
    let has_wiped_changes = |state: &&Loop| !state.runtime.branch.vanished.is_empty();
    if name == "start" && loops.iter().any(has_wiped_changes) {
        return true;
    }
    let kind = file_name(name);
    // Work that passed in a worker is on the branch, unless its loop still names the ref.
    if kind.starts_with("passed-") && !loops.is_empty() {
        return loops.iter().any(|state| {
            let jobs = state.runtime.jobs.iter().flat_map(|it| &it.under_way);
            let queued = jobs.filter_map(|job| Some(&job.work.as_ref()?.saved_as));
            let records = state.runtime.stories.records.values();
            let mut named = queued.chain(records.filter_map(|it| it.attempt_ref.as_ref()));
            named.any(|full| full.ends_with(name))
        });
    }
    // The agent's own commits were folded into a story's commit or attempt, or into a task's merge.
    !(kind == "start"
        || kind == "end"
        || kind.starts_with("commits-")
        || kind.starts_with("merged-"))
}

/// Whether a worktree's copy of a file has a line that the main checkout's `original` lacks, and
/// that the copy was not `given`.
pub fn has_own_lines(copy: &str, given: &str, original: &str) -> bool {
    let known: std::collections::HashSet<&str> = given.lines().chain(original.lines()).collect();
    copy.lines().any(|line| !known.contains(line))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Status;

    fn with_status(status: Status) -> Loop {
        Loop {
            id: "x".into(),
            status,
            ..Loop::default()
        }
    }

    #[test]
    fn only_a_loop_that_is_over_for_good_lets_go_of_its_things() {
        let kind = |hold| match hold {
            None => "goes",
            Some(Hold::Valuable(_)) => "stays unless named",
            Some(Hold::InUse(_)) => "stays",
        };
        for (status, expected) in [
            (Status::Completed, "goes"),
            (Status::Cancelled, "goes"),
            (Status::Paused, "stays unless named"),
            (Status::LimitReached, "stays unless named"),
            (Status::Error, "stays unless named"),
            (Status::Running, "stays"),
            (Status::Waiting, "stays"),
        ] {
            let (done, state) = (with_status(Status::Completed), with_status(status));
            let facts = WorktreeFacts {
                loops: vec![&done, &state],
                uncommitted: Some(Vec::new()),
                is_merged: true,
                ..WorktreeFacts::default()
            };
            assert_eq!(kind(worktree_hold(&facts)), expected, "{status:?}");
            assert_eq!(
                kind(record_hold(&facts.loops, false)),
                expected,
                "{status:?}"
            );
        }
    }

    #[test]
    fn a_branch_is_needed_while_a_loop_on_it_can_be_resumed() {
        for (status, expected) in [(Status::Paused, true), (Status::Completed, false)] {
            let mut state = with_status(status);
            state.runtime.branch.name = Some("ralph/shop".into());
            assert_eq!(needs_branch(&state, "ralph/shop"), expected);
            assert!(!needs_branch(&state, "ralph/other"));
        }
    }

    #[test]
    fn a_checkpoint_is_saved_work_only_if_it_has_changes_that_the_agent_wiped() {
        let mut state = Loop::default();
        for name in ["start", "end", "stories/A/end", "stories/A/commits-2"] {
            assert!(!holds_saved_work(name, &[&state]), "{name}");
        }
        for name in ["stories/start/attempt-1", "swapped", "displaced-1", "new"] {
            assert!(holds_saved_work(name, &[&state]), "{name}");
        }
        state.runtime.branch.vanished.push("notes".into());
        assert!(holds_saved_work("start", &[&state]));
    }
}
