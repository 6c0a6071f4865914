//! `ralph collect`: bringing a worktree's marks and progress.txt into the main checkout. A merge
//! brings only the files that git tracks, and these often are not tracked.

use std::path::Path;

use crate::args::Target;
use crate::control::Outcome;
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::git;
use crate::loops::{Caller, StoredLoop, clone_guard};
use crate::prd::json;
use crate::report::LoopReport;
use crate::report::merging::{RecordFile, record_files};
use crate::store::{LockedStore, progress_notes};
use crate::sys::file;
use crate::sys::file::Survives;
use crate::text::words;

pub fn collect(caller: &Caller, target: &Target) -> Result<Outcome> {
    caller.ensure_person("collect")?;
    let stored = LoopReport::read(caller, target)?.stored;
    let (state, id) = (&stored.state, &stored.state.id);
    let worktree = state.any_worktree();
    let worktree = worktree.filter(|it| it.path.is_dir()).ok_or_else(|| {
        Error::refused(
            format!("loop {id} has no worktree"),
            "There is nothing to collect.",
        )
    })?;
    let main = stored.project.working_in(None);
    let locked = clone_guard::lock(&main)?;
    let (mut names, mut notes) = (Vec::new(), String::new());
    for record in record_files(&stored) {
        notes.extend(bring(&stored, &locked, &record)?);
        names.push(main.show(&record.original));
        // Git removes no worktree that has changes, and a loop that can go on still needs them.
        if !state.status.can_resume() && record.is_listed_by_git {
            let name = record.copy.to_string_lossy();
            if git::run(
                &worktree.root,
                &["checkout", "--quiet", "HEAD", "--", &name],
                60,
            )
            .is_err()
            {
                fs_err::remove_file(&record.copy)?;
            }
        }
    }
    Ok(Outcome::notice(if names.is_empty() {
        format!("Ralph: the record of loop {id} is on its branch, so a merge brings it.")
    } else {
        format!(
            "Ralph: brought what loop {id} added to {} into this checkout.{notes}",
            words::list(&names)
        )
    }))
}

/// Brings the worktree's progress.txt into the main checkout, before the worktree is removed.
#[cfg(feature = "board")]
pub fn bring_progress(stored: &StoredLoop) -> Result<()> {
    let main = stored.project.working_in(None);
    let record = RecordFile {
        original: main.progress_of(&stored.state),
        copy: stored.progress_file(),
        is_listed_by_git: false,
    };
    if record.copy != record.original && record.copy.is_file() {
        bring(stored, &clone_guard::lock(&main)?, &record)?;
    }
    Ok(())
}

/// Merges one file into the main checkout's. Returns a sentence where the worktree's version had to
/// be kept beside it.
fn bring(stored: &StoredLoop, locked: &LockedStore, record: &RecordFile) -> Result<Option<String>> {
    let RecordFile { original, copy, .. } = record;
    if !original.exists() {
        fs_err::create_dir_all(original.parent().unwrap_or(original))?;
        file::write(original, &fs_err::read(copy)?, Survives::PowerLoss)?;
        return Ok(None);
    }
    if *copy == stored.progress_file() {
        progress_notes::take_in_entries(original, &fs_err::read(copy)?)?;
        return Ok(None);
    }
    let given = stored.project.given_copy(original);
    let empty = tempfile::NamedTempFile::new()?;
    let base = if given.is_file() {
        &given
    } else {
        empty.path()
    };
    if let Some(merged) = git::merged(original, base, copy) {
        file::write(original, &merged, Survives::PowerLoss)?;
        return Ok(None);
    }
    if stored.state.prd_file.is_some() {
        let passed = work_file::stories(copy)?.stories;
        locked.edit_list(original, |text| {
            json::mark(text, &passed).map_err(|problem| problem.to_string())
        })?;
        if work_file::stories(original)?
            .stories
            .iter()
            .map(|it| &it.notes)
            .eq(passed.iter().map(|it| &it.notes))
        {
            return Ok(None);
        }
    }
    Ok(Some(keep_beside(stored, original, copy)?))
}

fn keep_beside(stored: &StoredLoop, original: &Path, copy: &Path) -> Result<String> {
    let folder = stored
        .project
        .ralph_dir
        .join("archive")
        .join(format!("worktree-{}", stored.state.id));
    fs_err::create_dir_all(&folder)?;
    let kept = folder.join(original.file_name().unwrap_or_default());
    file::write(&kept, &fs_err::read(copy)?, Survives::PowerLoss)?;
    Ok(format!(
        " Not all of its edits fit with yours, so its version is kept as {}.",
        stored.show_own(&kept)
    ))
}
