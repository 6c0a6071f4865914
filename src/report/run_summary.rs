//! What a person reads when a run is over.

use crate::engine::report::Report;
use crate::engine::{Mode, Status, limits, review};
use crate::loops::{Caller, StoredLoop, work_list};
use crate::report::{advice, merging, table};
use crate::sys::clock::now;
use crate::text::words;

pub fn text(caller: &Caller, stored: &StoredLoop) -> String {
    let state = &stored.state;
    let progress = work_list::count(stored).map(|it| it.to_string());
    let mut rows = vec![
        ("Task", state.title()),
        ("Why", words::one_line(&state.reason, 600)),
        ("Done", progress.unwrap_or_default()),
        ("Spent", limits::spent(state, now())),
        ("Logs", stored.logs().unwrap_or_default()),
    ];
    // A plan alone is not yet worth merging.
    let most = if state.mode() == Some(Mode::Plan) {
        1
    } else {
        usize::MAX
    };
    let report = Report::of(state);
    for point in report
        .needs_person
        .iter()
        .filter(|point| !state.reason.contains(&point.text) || !point.commands.is_empty())
    {
        rows.push(("Needs you", words::one_line(&point.text, 600)));
        rows.extend(point.commands.iter().map(|command| ("", command.clone())));
    }
    // The reason names only the first few, and may have been cut before those.
    let shortcuts = review::report::standing(state).unwrap_or_default();
    rows.extend(
        shortcuts
            .iter()
            .take(5)
            .map(|it| ("Shortcut", it.to_string())),
    );
    if !report.stories.is_empty() || !report.remarks.is_empty() || shortcuts.len() > 5 {
        rows.push(("Report", format!("ralph report {}", state.id)));
    }
    rows.extend(merging::rows(stored).into_iter().take(most));
    let next = match (state.mode(), state.status) {
        (Some(Mode::Plan), Status::Completed)
            if !stored.work_file().is_some_and(|it| it.exists()) =>
        {
            format!(
                "The agent wrote no {}. Its log may say why.",
                stored.names().work
            )
        }
        (Some(Mode::Plan), Status::Completed) => {
            let worktree = state
                .worktree()
                .map(|it| format!(" --worktree={}", it.name));
            format!(
                "Read {}. Then: ralph build{}",
                stored
                    .work_file()
                    .map(|it| stored.show_own(&it))
                    .unwrap_or_default(),
                worktree.unwrap_or_default()
            )
        }
        _ => advice::next(caller, stored),
    };
    rows.push(("Next", next));
    table::render(
        &format!(
            "Ralph: loop {} {}, at {}.",
            state.id,
            state.status.label(),
            state.position()
        ),
        &rows,
    )
}
