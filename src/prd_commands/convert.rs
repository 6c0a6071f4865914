//! Converts a Markdown PRD to the project's prd.json, without losing anything of the old prd.json.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::args::ConvertArgs;
use crate::error::{Error, Result};
use crate::evidence::work_file;
use crate::loops::{Caller, Loops, StoredLoop, clone_guard};
use crate::prd::document::slug;
use crate::prd::{Prd, Story, json};
use crate::prd_commands::PrdFile;
use crate::prd_commands::prd_file::tally;
use crate::store::Project;
use crate::sys::clock::now;
use crate::sys::file;
use crate::text::words::{list, one_line};

pub struct Conversion {
    /// What was done, or with `--stdout` the JSON.
    pub output: String,
    /// What the check found in the Markdown.
    pub findings: Vec<String>,
    /// False if errors in the Markdown kept prd.json from being written.
    pub is_done: bool,
}

pub fn source(caller: &Caller, args: &ConvertArgs, project: &Project) -> Result<PathBuf> {
    args.file
        .as_ref()
        .map(|file| caller.path(file))
        .or_else(|| newest_draft(project))
        .ok_or_else(|| {
            Error::usage(
                format!(
                    "there is no prd-*.md in {}",
                    project.show(&project.drafts())
                ),
                "Name a file, or write one with /prd.",
            )
        })
}

pub fn convert(caller: &Caller, args: &ConvertArgs) -> Result<Conversion> {
    let project = caller.find_project(args.folder.ralph_dir.as_deref());
    caller.ensure_may_use(&project, &args.folder)?;
    let source = source(caller, args, &project)?;
    let prd_file = PrdFile::at(&source, caller)?;
    if prd_file.is_json && prd_file.misfit.is_none() {
        return Err(Error::usage(
            format!("{} is JSON already", prd_file.name),
            "A loop reads it as it is, with --prd.",
        ));
    }
    let mut prd = prd_file.prd()?.clone();
    let findings = prd_file.findings();
    let has_own_branch = prd.branch.is_some();
    fill_in_names(&mut prd, &source, &project);
    let locked = if args.stdout {
        None
    } else {
        project.ensure_unambiguous()?;
        Some(clone_guard::lock(&project)?)
    };
    let target = project.prd();
    let old = work_file::stories(&target);
    if !args.stdout
        && let Err(error) = &old
        && has_broken_json(&target)
    {
        // The file may hold this same feature and its progress, after a mistake in an edit.
        return Err(Error::refused(
            error.to_string(),
            "Mend that file or move it away, and convert again.",
        ));
    }
    let old = old.ok();
    let earlier = old.as_ref().filter(|old| prd.is_same_feature(old));
    let kept = earlier.map(|old| prd.keep_progress(old));
    if !has_own_branch && let Some(branch) = earlier.and_then(|old| old.branch.clone()) {
        prd.branch = Some(branch);
    }
    let text = prd.to_json();
    let Some(locked) = locked else {
        return Ok(Conversion {
            output: text.trim_end().to_owned(),
            findings,
            is_done: true,
        });
    };
    if old.is_some() && !prd_file.is_usable() {
        let output = format!(
            "Ralph: {} has errors, so {} was left as it is.",
            prd_file.name,
            project.show(&target)
        );
        return Ok(Conversion {
            output,
            findings,
            is_done: false,
        });
    }
    ensure_not_in_use(caller, &project, &target, earlier.map(|_| &prd))?;
    let mut lines = vec![format!(
        "Ralph: converted {} to {}: {}.",
        prd_file.name,
        project.show(&target),
        tally(&prd)
    )];
    if let Some(kept) = kept {
        lines.push(format!(
            "Unchanged stories keep their progress: {kept} of {}.",
            prd.stories.len()
        ));
        let previous = locked.revise_prd(
            &target,
            &text,
            loses_data(&work_file::text(&target)?, &text),
        )?;
        lines.extend(
            previous.map(|path| format!("The version before is in {}.", project.show(&path))),
        );
    } else if target.exists() {
        let name = archive_name(old);
        let folder = locked.replace_prd(&target, &text, &project.progress(Some(&target)), &name)?;
        lines.push(format!(
            "The last feature's PRD and progress are in {}/.",
            project.show(&folder)
        ));
    } else {
        locked.revise_prd(&target, &text, false)?;
    }
    if prd_file.is_usable() {
        lines.extend(next_step(&prd));
    }
    Ok(Conversion {
        output: lines.join("\n"),
        findings,
        is_done: true,
    })
}

/// What to type to work through the open stories, if there are any.
fn next_step(prd: &Prd) -> Option<String> {
    let open: Vec<&Story> = prd.stories.iter().filter(|story| story.is_open()).collect();
    if open.is_empty() {
        return None;
    }
    let iterations = (open.len() + open.len().div_ceil(2)).max(10);
    let command = format!("Next: in Claude Code, /ralph-loop --max-iterations {iterations}");
    let unchecked = open.iter().filter(|story| story.verify.is_empty());
    let unchecked: Vec<&str> = unchecked.map(|story| story.key()).collect();
    if unchecked.is_empty() {
        return Some(command);
    }
    Some(format!(
        "{command} --review\n{} {} no check, so --review has a second agent judge the work.",
        list(&unchecked),
        if unchecked.len() == 1 { "has" } else { "have" }
    ))
}

fn has_broken_json(path: &Path) -> bool {
    work_file::text(path).is_ok_and(|text| !text.trim().is_empty() && json::value(&text).is_none())
}

/// Names the folder that a replaced PRD is kept in, after today's date and the PRD's feature.
fn archive_name(old: Option<Prd>) -> String {
    let feature = old
        .map(|old| old.branch.unwrap_or(old.project))
        .map(|name| slug(name.trim_start_matches("ralph/")))
        .filter(|name| !name.is_empty());
    format!(
        "{}-{}",
        now().date_naive(),
        feature.as_deref().unwrap_or("prd")
    )
}

/// Notes the source, and fills in the name and the branch where the document gives none.
fn fill_in_names(prd: &mut Prd, source: &Path, project: &Project) {
    const GENERIC: [&str; 8] = [
        "",
        "prd",
        "tasks",
        "spec",
        "requirements",
        "readme",
        "stories",
        "epics",
    ];
    let full = file::resolve(source);
    prd.source = full.starts_with(&project.root).then(|| project.show(&full));
    let slugged =
        |name: Option<&std::ffi::OsStr>| slug(&name.unwrap_or_default().to_string_lossy());
    let stem = slugged(source.file_stem());
    let stem = stem
        .trim_start_matches("prd-")
        .trim_end_matches("-prd")
        .to_owned();
    let names = [
        stem,
        slug(&prd.project),
        slugged(file::resolve(source).parent().and_then(Path::file_name)),
    ];
    let name = names
        .into_iter()
        .find(|name| !GENERIC.contains(&name.as_str()))
        .unwrap_or("feature".to_owned());
    prd.branch.get_or_insert_with(|| format!("ralph/{name}"));
    if prd.project.is_empty() {
        prd.project = name;
    }
}

/// Whether the old JSON has any value that the new JSON lacks.
fn loses_data(old: &str, new: &str) -> bool {
    fn holds(new: &serde_json::Value, old: &serde_json::Value) -> bool {
        match (new, old) {
            (_, serde_json::Value::Object(old)) => {
                old.iter().all(|(key, old)| holds(&new[key], old))
            }
            (serde_json::Value::Array(new), serde_json::Value::Array(old)) => {
                old.len() <= new.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
            }
            _ => new == old,
        }
    }
    json::value(new)
        .zip(json::value(old))
        .is_none_or(|(new, old)| !holds(&new, &old))
}

/// Refuses to replace stories that an unfinished loop is working on. A `revision` that only adds or
/// rewords stories is allowed.
fn ensure_not_in_use(
    caller: &Caller,
    project: &Project,
    target: &Path,
    revision: Option<&Prd>,
) -> Result<()> {
    let loops = Loops::of(project).loops;
    let target = file::resolve(target);
    let is_disrupted = |stored: &&StoredLoop| {
        let contract = stored.contract().unwrap_or_default();
        let keeps_all = |prd: &Prd| {
            let keys: HashSet<&str> = prd.stories.iter().map(Story::key).collect();
            contract.renamed(&prd.stories).is_empty()
                && contract
                    .stories
                    .iter()
                    .all(|story| keys.contains(story.key()))
        };
        !stored.state.status.is_finished()
            && stored.work_file().as_ref() == Some(&target)
            && !revision.is_some_and(keeps_all)
    };
    loops
        .iter()
        .find(is_disrupted)
        .map_or(Ok(()), |StoredLoop { state, .. }| {
            let (id, name) = (&state.id, one_line(&project.show(&target), 300));
            let message = format!(
                "loop {id} ({}) is still at work on {name}, and this would replace its stories",
                state.status.label()
            );
            Err(Error::refused(
                message,
                format!("{} {id} ends it.", caller.command("cancel")),
            ))
        })
}

/// Finds the newest prd-*.md in the folders where `/prd` and other tools write PRDs.
fn newest_draft(project: &Project) -> Option<PathBuf> {
    let entries = [project.drafts(), project.root.join("tasks")]
        .into_iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    let is_draft = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "md")
            && path
                .file_name()
                .is_some_and(|it| it.as_encoded_bytes().starts_with(b"prd-"))
    };
    entries
        .map(|entry| entry.path())
        .filter(is_draft)
        .max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok())
}
