//! Starting the agent for a loop's current iteration.

use std::time::Duration;

use crate::agents;
use crate::agents::{AgentCli, LaunchSpec, Supervision};
use crate::control::run::RunHandle;
use crate::engine::TurnReport;
use crate::engine::run::is_claimed_by;
use crate::error::Result;
use crate::loops::RUN_VARIABLE;
use crate::runner::detach;
use crate::runner::view::View;

const STORY_VARIABLE: &str = "RALPH_STORY";

/// Runs the turn in progress. The result is `None` if the turn's outcome is no longer wanted.
pub fn take_turn(
    run: &RunHandle,
    spec: &LaunchSpec,
    cli: &mut dyn AgentCli,
    prompt: String,
    view: &View,
) -> Result<Option<TurnReport>> {
    let state = run.state();
    let iteration = state.iteration().to_string();
    let mut log = run.logs().append_log(state.iteration())?;
    // An agent that claims to be done is not kept waiting for its background tasks.
    let background_wait = |reply: &str| {
        if is_claimed_by(state, reply) {
            Duration::ZERO
        } else {
            Duration::from_secs(state.background_wait())
        }
    };
    let story = state
        .runtime
        .stories
        .current
        .as_ref()
        .map(|(key, _)| key.replace('\0', ""));
    let mut variables = vec![
        ("RALPH_LOOP_ID", state.id.as_str()),
        ("RALPH_ITERATION", &iteration),
    ];
    variables.extend(story.as_deref().map(|key| (STORY_VARIABLE, key)));
    variables.extend(run.variables());
    let supervision = Supervision {
        log: &mut log,
        observer: view,
        is_wanted: &|| run.is_wanted(),
        background_wait: &background_wait,
        mark_variable: RUN_VARIABLE,
        set_variables: &variables,
        unset_variables: if story.is_some() {
            &[detach::VARIABLE]
        } else {
            &[detach::VARIABLE, STORY_VARIABLE]
        },
    };
    agents::run_turn(cli, spec, prompt, supervision)
}
