//! The flags for a second opinion on a loop's work.

use clap::Args;

use crate::args::filled;
use crate::engine::AgentKind;
use crate::engine::lenient::parse_rounds;
use crate::engine::review::terms::ReviewTerms;

#[derive(Args, Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct ReviewArgs {
    /// Have a fresh agent read the work before it counts as done; costs model calls
    #[arg(long)]
    pub review: bool,
    /// The reviewer's model [default: a run's own model, or else the agent's default]
    #[arg(long, value_name = "NAME", value_parser = filled)]
    pub review_model: Option<String>,
    /// claude, opencode, codex or gemini [default: a run's own agent, or else claude]
    #[arg(long, value_name = "NAME")]
    pub review_agent: Option<AgentKind>,
    /// Any other reviewer: a command that reads the prompt on stdin and answers in JSON on stdout
    #[arg(long, value_name = "CMD", value_parser = filled, conflicts_with_all = ["review_model", "review_agent"])]
    pub review_command: Option<String>,
    /// Park the story, or pause, once the reviewer has refused this often [default: 3]
    #[arg(long, value_name = "N", value_parser = parse_rounds, allow_negative_numbers = true)]
    pub review_rounds: Option<u32>,
    /// Turn off the review that the settings or the resumed loop have
    #[arg(long, conflicts_with_all = ["review", "review_model", "review_agent", "review_command", "review_rounds"])]
    pub no_review: bool,
    /// Refuse work with a shortcut in it, such as a skipped test or a stub
    #[arg(long)]
    pub strict: bool,
    /// Turn off the --strict that the settings or the resumed loop have
    #[arg(long, conflicts_with = "strict")]
    pub no_strict: bool,
}

impl ReviewArgs {
    /// The terms that the flags give. Any of the flags asks for a review.
    pub fn terms(&self) -> Option<ReviewTerms> {
        let terms = ReviewTerms {
            agent: self.review_agent,
            model: self.review_model.clone(),
            command: self.review_command.clone(),
            rounds: self.review_rounds,
        };
        (self.review || terms != ReviewTerms::default()).then_some(terms)
    }
}
