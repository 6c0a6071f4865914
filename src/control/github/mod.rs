//! `ralph init --github`: the workflow that works through a PRD on GitHub's machines.

use std::path::{Path, PathBuf};

use crate::engine::provision;
use crate::error::{Error, Result};
use crate::evidence::test_command;
use crate::git;
use crate::store::config::ProjectChecks;
use crate::store::{Project, trust};
use crate::sys::file;
use crate::sys::file::Survives;
use crate::text::words;

const TEMPLATE: &str = include_str!("workflow.yml");
/// The template's line that the project's settings replace.
const SETTINGS: &str = "  # SETTINGS\n";
/// The workflow starts itself again by this name.
const PATH: &str = ".github/workflows/ralph.yml";

/// The workflow for one project, which is not written yet.
pub struct Workflow {
    pub path: PathBuf,
    /// The project's folder in its repository.
    folder: String,
    prd: String,
    checks: ProjectChecks,
}

impl Workflow {
    /// Takes the checks and the set-up from trusted settings, and otherwise guesses them.
    pub fn of(project: &Project) -> Result<Self> {
        let repository = git::root(&project.root).ok_or_else(|| {
            Error::refused(
                "--github needs a git repository, and this is none",
                "Run git init.",
            )
        })?;
        let (path, prd) = (repository.join(PATH), project.prd());
        if !prd.starts_with(repository) {
            return Err(Error::refused(
                format!(
                    "{} is outside the repository, so no workflow can read it",
                    prd.display()
                ),
                "Keep the Ralph folder in the project.",
            ));
        }
        if let Some(link) = git::cloned::link_leading_out(&path) {
            return Err(Error::refused(
                format!(
                    "{} is a link that leads out of the repository",
                    link.display()
                ),
                "Replace it with a folder.",
            ));
        }
        let mut checks = trust::trusted_checks(project);
        if checks.verify.is_empty() {
            checks
                .verify
                .extend(test_command::find(&project.root).map(str::to_owned));
        }
        if checks.setup.is_none() {
            let has_file = |name: &str| project.root.join(name).is_file();
            checks.setup = provision::suggested_setup(has_file).map(str::to_owned);
        }
        Ok(Self {
            path,
            folder: file::shown(&project.root, repository),
            prd: from_project(&prd, &project.root, repository),
            checks,
        })
    }

    /// Writes the workflow, and gives the next steps.
    pub fn write(&self) -> Result<String> {
        fs_err::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
        file::write(&self.path, self.text().as_bytes(), Survives::Crash)?;
        let ProjectChecks { verify, setup, .. } = &self.checks;
        let describe = |what: &str, commands: &[String]| match commands {
            [] => format!("no {what}"),
            _ => format!("the {what} {}", words::commands(commands)),
        };
        Ok(format!(
            "The workflow has {}, and {}. To change that, edit its \"env\".\n\
             Next: commit and push it with {}, and allow GitHub Actions to create pull requests. Then:\n  \
             gh variable set RALPH_SOURCE     # the git address of Ralph's source\n  \
             gh secret set ANTHROPIC_API_KEY\n  \
             gh workflow run ralph.yml",
            describe("set-up", setup.as_slice()),
            describe("check", verify),
            words::one_line(&self.prd, 200)
        ))
    }

    fn text(&self) -> String {
        let ProjectChecks {
            verify,
            protect,
            setup,
            review,
        } = &self.checks;
        let mut flags = Vec::new();
        if let Some(review) = review {
            flags.push("--review".to_owned());
            flags.extend(
                review
                    .flags()
                    .iter()
                    .map(|(flag, value)| format!("{flag}={value}")),
            );
        }
        let mut settings = vec![
            ("PROJECT".to_owned(), self.folder.as_str()),
            ("PRD".to_owned(), &self.prd),
            ("SETUP".to_owned(), setup.as_deref().unwrap_or_default()),
        ];
        if verify.is_empty() {
            settings.push(("VERIFY_1".to_owned(), ""));
        }
        for (name, values) in [("VERIFY", verify), ("PROTECT", protect), ("FLAG", &flags)] {
            let numbered = values.iter().zip(1..);
            settings.extend(numbered.map(|(value, n)| (format!("{name}_{n}"), value.as_str())));
        }
        let line = |(name, value): (String, &str)| format!("  RALPH_{name}: {}\n", literal(value));
        TEMPLATE.replacen(
            SETTINGS,
            &settings.into_iter().map(line).collect::<String>(),
            1,
        )
    }
}

/// The way from the project's folder to a file of its repository.
fn from_project(path: &Path, project: &Path, repository: &Path) -> String {
    let mut folders = project.ancestors().enumerate();
    let (up, shared) = folders
        .find(|(_, folder)| path.starts_with(folder))
        .unwrap_or((0, repository));
    "../".repeat(up) + &file::shown(path, shared)
}

/// A value that neither YAML nor GitHub's expressions read as more than text. Every JSON string is
/// a YAML string.
fn literal(text: &str) -> String {
    serde_json::Value::from(text.replace("${{", "${{ '${{' }}")).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_stays_text() {
        assert_eq!(
            literal("a: \"b\" # c\n${{ d }}"),
            r#""a: \"b\" # c\n${{ '${{' }} d }}""#
        );
    }

    #[test]
    fn no_shell_step_has_an_expression() {
        let mut script_depth = None;
        let mut scripts = 0;
        for line in TEMPLATE.lines().filter(|line| !line.trim().is_empty()) {
            let depth = line.len() - line.trim_start().len();
            if script_depth.is_some_and(|script| depth <= script) {
                script_depth = None;
            }
            if line.trim_start_matches([' ', '-']).starts_with("run: ") {
                script_depth = Some(depth);
                scripts += 1;
            }
            assert!(script_depth.is_none() || !line.contains("${{"), "{line}");
        }
        assert!(scripts > 5);
    }

    #[test]
    fn only_the_last_job_can_write_and_it_runs_nothing_from_the_others() {
        let (others, publish) = TEMPLATE.split_once("\n  publish:\n").unwrap();
        assert!(others.contains("\npermissions:\n  contents: read\n\n"));
        assert_eq!(others.matches("permissions:").count(), 1);
        assert!(!others.contains("github.token") && !others.contains("GITHUB_TOKEN"));
        assert_eq!(
            others.matches("actions/checkout").count(),
            others.matches("persist-credentials: false").count()
        );
        for unsafe_there in [
            "name: ralph\n",
            " ralph ",
            "git switch",
            "git checkout",
            "secrets.",
        ] {
            assert!(!publish.contains(unsafe_there), "{unsafe_there}");
        }
    }
}
