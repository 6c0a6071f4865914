//! `/prd` and `/ralph-converter`: what the model is told, and the commands that it may run without
//! a permission prompt.

use std::path::Path;

use crate::args::ConvertArgs;
use crate::control::Outcome;
use crate::error::Result;
use crate::loops::{Author, Caller, Driver};
use crate::prd_commands::prd_file::form;
use crate::prd_commands::{PrdFile, convert};
use crate::report::misfit::Misfit;
use crate::store::{Project, sessions};
use crate::sys::file;
use crate::text::{shell, words};

/// How many findings the model is handed. It sees the rest when it runs the check.
const MOST_FINDINGS: usize = 20;

fn begin(caller: &Caller, driver: &Driver) -> Result<String> {
    let project = caller.find_project(None);
    project.ensure_unambiguous()?;
    sessions::update(driver.id(), |note| note.drafting = true)?;
    Ok(format!(
        "Ralph's note: PRDs go in {}/, as prd-NAME.md.",
        shown(&project, &project.drafts())
    ))
}

fn shown(project: &Project, path: &Path) -> String {
    words::one_line(&project.show(path), 300)
}

/// The note for a model that is to write a PRD.
pub fn write(caller: &Caller, driver: &Driver) -> Result<Outcome> {
    let attendance = if driver.is_attended() {
        "A person is here to answer questions."
    } else {
        "Nobody is here to answer: ask nothing, and state your assumptions in the PRD."
    };
    Ok(Outcome {
        notice: String::new(),
        prompt: Some(format!("{} {attendance}", begin(caller, driver)?)),
    })
}

/// Converts a PRD, and prompts the model only if stories must be written or mended.
pub fn converter(caller: &Caller, driver: &Driver, args: &ConvertArgs) -> Result<Outcome> {
    let project = caller.find_project(args.folder.ralph_dir.as_deref());
    let source = convert::source(caller, args, &project)?;
    let name = shown(&project, &source);
    let needs_stories = |prd_file: &PrdFile| {
        !prd_file.is_json
            && prd_file.result.is_err()
            && prd_file.misfit.as_ref().is_none_or(Misfit::is_prose)
    };
    let (notice, task) = if caller.author == Author::Model {
        // The model must run the command itself, because its tool calls go through Claude Code's
        // permission checks and this hook does not.
        (
            String::new(),
            format!("Nothing is converted yet. Run `ralph prd convert` on {name}."),
        )
    } else if let Some(prd_file) = PrdFile::at(&source, caller).ok().filter(needs_stories) {
        let mut notice = format!(
            "Ralph: {name} has no stories, so the model will write them. That file stays as it is."
        );
        notice.extend(prd_file.misfit.map(|misfit| format!(" {}", misfit.hint)));
        (
            notice,
            format!(
                "{name} has no stories, so nothing was converted. {}",
                form()
            ),
        )
    } else {
        let conversion = convert(caller, args)?;
        if conversion.findings.is_empty() || args.stdout {
            return Ok(Outcome::notice(conversion.output));
        }
        let (count, findings) = (conversion.findings.len(), conversion.findings);
        let listed = findings[..count.min(MOST_FINDINGS)].join("\n");
        let notice = format!(
            "{}\nThe model will mend what the check found ({count}).",
            conversion.output
        );
        (
            notice,
            format!("In {name}, the check found {count} to mend:\n{listed}"),
        )
    };
    Ok(Outcome {
        notice,
        prompt: Some(format!("{} {task}", begin(caller, driver)?)),
    })
}

/// If `line` is one plain `ralph prd` command on the project's own files, returns the line to run
/// in its place without a permission prompt. The new line names this binary, because another
/// `ralph` may come first on the PATH.
pub fn auto_allow(
    caller: &Caller,
    driver: &Driver,
    tool: &str,
    line: &str,
    folder: Option<&Path>,
) -> Option<String> {
    let is_powershell = tool == "PowerShell";
    let line = if is_powershell {
        &line.replace('\\', "/")
    } else {
        line
    };
    let line = line
        .trim()
        .trim_end_matches("2>&1")
        .trim_end()
        .strip_prefix("ralph prd ")?;
    let is_plain = !line.contains(|c: char| c.is_control() || "$`;&|<>()*?~{}\\#!".contains(c));
    if !is_plain || !sessions::read(driver.id()).drafting {
        return None;
    }
    let commands = shell::read(line);
    let [command] = commands.as_slice() else {
        return None;
    };
    let (verb, arguments) = command.words.split_first()?;
    let project = caller.folder();
    let folder = folder.map_or_else(|| caller.folder(), Path::to_owned);
    let is_safe = |word: &String| {
        ["--json", "--stdout"].contains(&word.as_str())
            || (!word.starts_with(['-', '@'])
                && file::resolve(&folder.join(word)).starts_with(&project))
    };
    let is_known =
        ["check", "show"].contains(&verb.as_str()) || (verb == "convert" && !driver.is_planning());
    let binary = std::env::current_exe()
        .ok()?
        .to_str()?
        .replace(std::path::MAIN_SEPARATOR, "/");
    let quoted = [&binary, "prd"]
        .into_iter()
        .chain(command.words.iter().map(String::as_str))
        .map(if is_powershell {
            shell::quote_for_powershell
        } else {
            shell::quote
        });
    // PowerShell takes a quoted word for text, unless `&` calls it.
    let call = is_powershell
        .then(|| "&".to_owned())
        .into_iter()
        .chain(quoted);
    let stays_inside =
        file::resolve(&folder).starts_with(&project) && arguments.iter().all(is_safe);
    (is_known && stays_inside).then(|| call.collect::<Vec<_>>().join(" "))
}
