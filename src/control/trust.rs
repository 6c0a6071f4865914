//! `ralph trust`: letting the checks in a project's config.toml run.

use crate::args::{CheckArgs, FolderArg};
use crate::control::Outcome;
use crate::engine::review::terms::ReviewTerms;
use crate::error::{Error, Result};
use crate::loops::{Author, Caller, StoredLoop};
use crate::store::config::ProjectChecks;
use crate::store::{Project, config, trust};
use crate::text::words;

/// A project's settings as a person is shown them. Accepting trusts exactly what was shown, even if
/// the file has changed since.
pub struct Offer {
    project: Project,
    settings: ProjectChecks,
}

pub fn offer_of_trust(caller: &Caller, folder: &FolderArg) -> Result<Offer> {
    caller.ensure_person("trust")?;
    if caller.author != Author::Person {
        return Err(Error::refused(
            "only a person may run `ralph trust`, and this is an agent's shell",
            "A person can type /ralph-trust, or use another terminal.",
        ));
    }
    let project = caller.find_project(folder.ralph_dir.as_deref());
    project.ensure_unambiguous()?;
    Ok(Offer {
        settings: config::project_checks(&project)?,
        project,
    })
}

impl Offer {
    /// Whether there is anything to say yes to.
    pub fn is_open(&self) -> bool {
        self.settings != ProjectChecks::default()
            && !trust::is_trusted(&self.project, &self.settings)
    }

    pub fn text(&self) -> String {
        let file = self
            .project
            .show(&self.project.ralph_dir.join(config::FILE));
        let ProjectChecks {
            verify,
            protect,
            setup,
            review,
        } = &self.settings;
        let review = review.as_ref().map(as_flags);
        let rows = verify
            .iter()
            .map(|it| ("verify", it))
            .chain(protect.iter().map(|it| ("protect", it)))
            .chain(setup.iter().map(|it| ("setup", it)))
            .chain(review.iter().map(|it| ("review", it)));
        let rows: Vec<String> = rows
            .map(|(key, value)| format!("\n  {key:<8} {}", words::verbatim(value)))
            .collect();
        match (rows.is_empty(), self.is_open()) {
            (true, _) => {
                format!(
                    "Ralph: {file} has no verify, protect, setup or review, so there is nothing to trust."
                )
            }
            (false, true) => format!(
                "Ralph: {file} gives every new loop these. A check runs with your rights.{}",
                rows.concat()
            ),
            (false, false) => format!(
                "Ralph: these settings of {file} are trusted already.{}",
                rows.concat()
            ),
        }
    }

    /// What a person types in a session to say yes to just these settings.
    pub fn code(&self) -> String {
        words::digest(self.text().as_bytes())[8..].to_owned()
    }

    pub fn accept(&self) -> Result<Outcome> {
        trust::trust(&self.project, &self.settings)?;
        Ok(Outcome::notice(
            "Ralph: trusted, until one of them changes.",
        ))
    }
}

/// The terms as a person would type them, with the command whole.
fn as_flags(terms: &ReviewTerms) -> String {
    let flags = terms.flags().into_iter();
    let flags: Vec<String> = flags
        .map(|(flag, value)| format!("{flag} {value}"))
        .collect();
    if flags.is_empty() {
        "--review".to_owned()
    } else {
        flags.join(" ")
    }
}

/// A note about the project's settings that a new loop does not get, for want of trust.
pub fn not_run(caller: &Caller, stored: &StoredLoop, flags: &CheckArgs) -> Option<String> {
    let settings = config::project_checks(&stored.project).ok()?;
    let mut parts = Vec::new();
    if flags.verify.is_empty() && !settings.verify.is_empty() {
        let commands = words::commands(&settings.verify);
        parts.push(match settings.verify.len() {
            1 => format!("the check {commands} is not run"),
            _ => format!("the checks {commands} are not run"),
        });
    }
    if flags.protect.is_empty() && !settings.protect.is_empty() {
        parts.push(format!(
            "{} not protected",
            words::list_is(&settings.protect)
        ));
    }
    if let (Some(setup), None, Some(_)) = (
        &settings.setup,
        &flags.installed_by,
        stored.state.worktree(),
    ) {
        parts.push(format!(
            "the set-up {} is not run",
            words::commands(&[setup])
        ));
    }
    let chosen = &flags.second_opinion;
    if settings.review.is_some() && chosen.terms().is_none() && !chosen.no_review {
        parts.push("the project's review is not run".to_owned());
    }
    (!parts.is_empty() && !trust::is_trusted(&stored.project, &settings)).then(|| {
        format!(
            "{}, as {} is not trusted. {} shows its settings, and asks.",
            parts.join(", and "),
            config::FILE,
            caller.command("trust")
        )
    })
}
