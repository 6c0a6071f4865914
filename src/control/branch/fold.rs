//! Folding the commits that the agent made in a turn, so that each story ends as one commit.

use crate::control::branch::commit;
use crate::control::branch::workplace::Workplace;
use crate::engine::branch;
use crate::git;

/// Returns the ref that holds the commits, if there were any. Commits that cannot be folded stay on
/// the branch.
pub fn fold(workplace: &Workplace) -> Option<String> {
    let (repo, state) = (workplace.repo, &workplace.stored.state);
    let notes = &state.runtime.branch;
    let base = workplace
        .contract
        .commits
        .as_ref()
        .and(notes.turn_head.as_ref())?;
    let head = repo.resolve("HEAD").filter(|head| head != base)?;
    commit::ensure_ready(workplace, &repo.status().ok()?).ok()?;
    let stem = match &notes.piece {
        Some(piece) => branch::story_ref(&state.id, &piece.key, "commits"),
        None => branch::loop_ref(&state.id, "commits"),
    };
    git::fold::fold(repo, base, &head, &stem).ok()?
}
