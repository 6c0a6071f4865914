//! A file that is no PRD as it stands: what it looks like, and what to type.

use std::path::Path;

use crate::error::Error;
use crate::evidence::work_file;
use crate::prd::lookalike;
use crate::prd::lookalike::Lookalike;
use crate::text::shell;
use crate::text::words::one_line;

pub struct Misfit {
    pub kind: Lookalike,
    /// What follows the file's name, as in "looks like YAML".
    pub looks: &'static str,
    pub hint: String,
}

pub fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

impl Misfit {
    /// `name` is the path as the user would type it.
    pub fn of(text: &str, path: &Path, name: &str) -> Option<Self> {
        let kind = lookalike::of(text, &extension(path))?;
        let file = shell::quote(name);
        let start = |flag: &str, file: &str| {
            format!(
                "type /ralph-loop {flag} {file} in Claude Code, or ralph run {flag} {file} in a terminal."
            )
        };
        let through = |command: &str| {
            let json = shell::quote(&free_json_name(path, name));
            format!(
                "Make JSON of it with `{command} {file} > {json}`. Then {}",
                start("--prd", &json)
            )
        };
        let (looks, hint) = match kind {
            Lookalike::Checklist => (
                "looks like a checklist, and has no stories",
                format!("To work through its boxes, {}", start("--plan", &file)),
            ),
            Lookalike::ProseWithBoxes => (
                "has checkboxes, but no stories",
                format!("To work through only its boxes, {}", start("--plan", &file)),
            ),
            Lookalike::Markdown => (
                "is Markdown",
                format!(
                    "Convert it first, with /ralph-converter {file} or ralph prd convert {file}."
                ),
            ),
            // Two programs are called yq, and only this flag gives JSON in both.
            Lookalike::Yaml => (
                "looks like YAML, which Ralph does not read",
                through("yq -j ."),
            ),
            Lookalike::JsonLines => (
                "looks like JSON Lines, which Ralph does not read",
                through("jq -s ."),
            ),
        };
        Some(Self { kind, looks, hint })
    }

    /// Whether the file is a document that the model could write stories from.
    pub fn is_prose(&self) -> bool {
        matches!(self.kind, Lookalike::Markdown | Lookalike::ProseWithBoxes)
    }
}

/// A name beside the file that nothing has yet, since the user's shell would overwrite what is
/// there.
fn free_json_name(path: &Path, name: &str) -> String {
    let endings =
        std::iter::once("json".to_owned()).chain((2..1000).map(|number| format!("{number}.json")));
    let mut free = endings.filter(|ending| !path.with_extension(ending).exists());
    Path::new(name)
        .with_extension(free.next().unwrap_or("new.json".to_owned()))
        .display()
        .to_string()
}

/// Why a loop cannot take this file as its PRD, if the file looks like something else.
pub fn refusal(path: &Path, name: &str) -> Option<Error> {
    let name = one_line(name, 300);
    let Misfit { looks, hint, .. } = Misfit::of(&work_file::text(path).ok()?, path, &name)?;
    let message = format!("{name} {looks}");
    Some(if extension(path) == "md" {
        Error::usage(message, hint)
    } else {
        Error::refused(message, hint)
    })
}
