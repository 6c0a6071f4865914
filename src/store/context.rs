//! context.md: what a person wants the agent to hear at its next turn. People may edit it
//! themselves.

use crate::engine::Loop;
use crate::error::{Error, Result};
use crate::store::LoopDir;
use crate::sys::file;
use crate::sys::file::{MIB, Survives};

const LIMIT: u64 = MIB;

/// The text that has not yet gone into a prompt, and the file's stamp.
pub fn pending(dir: &LoopDir, state: &Loop) -> Result<Option<(String, String)>> {
    let stamp = file::stamp_of(&dir.context());
    if stamp.is_empty() || stamp == state.runtime.context_taken {
        return Ok(None);
    }
    Ok(file::read_text(&dir.context(), LIMIT)?
        .filter(|text| !text.trim().is_empty())
        .map(|text| (text, stamp)))
}

pub fn add(dir: &LoopDir, state: &Loop, text: &str) -> Result<()> {
    let old = pending(dir, state)?.map(|(old, _)| old.trim_end().to_owned() + "\n\n");
    let all = format!("{}{}\n", old.unwrap_or_default(), text.trim());
    if all.len() as u64 > LIMIT {
        return Err(Error::usage(
            "the context would be larger than 1 MiB",
            "Name a file for the agent to read.",
        ));
    }
    Ok(file::write(
        &dir.context(),
        all.as_bytes(),
        Survives::PowerLoss,
    )?)
}

/// Removes the file once the saved state holds the file's text. A file that was edited since then
/// stays.
pub fn tidy(dir: &LoopDir, state: &Loop) {
    if !state.runtime.context_taken.is_empty()
        && file::stamp_of(&dir.context()) == state.runtime.context_taken
    {
        // If the removal fails, the saved stamp still keeps the text from being used twice.
        let _ = std::fs::remove_file(dir.context());
    }
}
