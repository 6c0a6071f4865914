//! The checks, the set-up and the review that `ralph serve` is given.

use crate::args::values::timeout;
use crate::args::{CheckArgs, ReviewArgs, filled};

#[derive(clap::Args, Clone)]
pub struct BoardChecks {
    /// A command that must pass before a task or a story is done, and before a merge; can be
    /// repeated
    #[arg(long, value_name = "CMD", value_parser = filled)]
    pub verify: Vec<String>,
    /// How long each check or review may take [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    pub verify_timeout: Option<u64>,
    /// A command that installs what a worktree needs; it runs first, and when a lockfile changes
    #[arg(long, value_name = "CMD", value_parser = filled)]
    pub setup: Option<String>,
    #[command(flatten)]
    pub second_opinion: ReviewArgs,
}

impl BoardChecks {
    pub fn for_merge(&self) -> CheckArgs {
        CheckArgs {
            verify: self.verify.clone(),
            verify_timeout: self.verify_timeout,
            installed_by: self.setup.clone(),
            ..CheckArgs::default()
        }
    }

    pub fn setup_flag(&self) -> Option<String> {
        self.setup.as_ref().map(|it| format!("--setup={it}"))
    }

    pub fn verify_flags(&self) -> Vec<String> {
        let timeout = self
            .verify_timeout
            .map(|it| format!("--verify-timeout={it}"));
        let commands = self.verify.iter().map(|it| format!("--verify={it}"));
        commands.chain(timeout).collect()
    }

    /// The flags for a runner's second opinion. `wanted` turns the review on or off for one run.
    pub fn review_flags(&self, wanted: Option<bool>) -> Vec<String> {
        let given = &self.second_opinion;
        let terms = given.terms();
        let by_flags = (terms.is_some() || given.no_review).then_some(!given.no_review);
        let mut flags = Vec::new();
        match wanted.or(by_flags) {
            Some(true) => {
                flags.push("--review".to_owned());
                let settings = terms.unwrap_or_default().flags().into_iter();
                flags.extend(settings.map(|(flag, value)| format!("{flag}={value}")));
            }
            Some(false) => flags.push("--no-review".to_owned()),
            None => {}
        }
        flags.extend(given.strict.then(|| "--strict".to_owned()));
        flags.extend(given.no_strict.then(|| "--no-strict".to_owned()));
        flags
    }
}
