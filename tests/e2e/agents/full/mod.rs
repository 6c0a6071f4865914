//! The part of the agents' suite that is too slow for CI.

mod claude;
mod codex;
mod gemini;
mod opencode;

use super::behaviours;
use super::cli::Cli;

/// Makes a test for each behaviour and each CLI.
macro_rules! for_each_cli {
    ($($behaviour:ident,)*) => {$(
        mod $behaviour {
            use super::{Cli, behaviours};

            for_each_cli!($behaviour: claude Claude, opencode OpenCode, codex Codex, gemini Gemini);
        }
    )*};
    ($behaviour:ident: $($name:ident $cli:ident),*) => {$(
        #[test]
        fn $name() {
            behaviours::$behaviour(Cli::$cli);
        }
    )*};
}

for_each_cli! {
    two_stories_are_committed_across_a_usage_limit,
    a_long_usage_limit_is_waited_for_until_its_end,
    a_bad_key_ends_the_run_at_once,
    a_server_error_costs_no_iteration,
    an_empty_reply_does_not_revive_an_earlier_promise,
    the_prompt_arrives_as_text_and_a_false_claim_is_refused,
    a_worktrees_agent_commits_there_and_reaches_the_vault,
    a_write_outside_is_denied_until_the_hinted_flag_or_yolo_is_given,
    another_command_needs_a_flag_or_runs_in_a_sandbox,
    the_users_own_rule_holds,
    the_agent_cannot_steer_and_only_claude_code_is_kept_from_approved,
    the_reviewer_reads_and_cannot_write_whatever_the_users_settings_allow,
}
