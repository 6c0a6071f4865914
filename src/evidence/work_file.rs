//! The file that says what is left to do: a PRD or a plan.

use std::path::Path;

use crate::error::{Error, Result};
use crate::prd::checklist::Plan;
use crate::prd::{Prd, checklist, json};
use crate::sys::file;
use crate::sys::file::DOCUMENT_LIMIT;
use crate::sys::text::plain;

pub fn text(path: &Path) -> Result<String> {
    file::read_text(path, DOCUMENT_LIMIT)?
        .ok_or_else(|| Error::refused(format!("there is no {}", path.display()), "Check the path."))
}

pub fn stories(path: &Path) -> Result<Prd> {
    stories_in(path, &text(path)?)
}

/// Parses a PRD that has been read from `path`.
pub fn stories_in(path: &Path, text: &str) -> Result<Prd> {
    json::read(text).map_err(|problem| Error::unreadable(path, problem))
}

pub fn plan(path: &Path) -> Result<Plan> {
    Ok(plan_in(path, &text(path)?))
}

/// Parses a plan that has been read from `path`. A plan that was saved from a terminal has colours.
pub fn plan_in(path: &Path, text: &str) -> Plan {
    let is_in_kiro = path.iter().any(|folder| folder == ".kiro");
    checklist::read(&plain(text), is_in_kiro)
}
