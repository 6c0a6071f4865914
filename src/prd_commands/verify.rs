//! `ralph prd verify`: running the checks of the stories that a PRD marks as passed.

use std::collections::BTreeMap;

use crate::args::VerifyArgs;
use crate::engine::{Checked, Contract};
use crate::error::Result;
use crate::evidence::checks;
use crate::loops::Caller;
use crate::prd_commands::PrdFile;
use crate::store::config;
use crate::text::words;

/// Gives `show` a line for each story as soon as its checks have run. Returns whether all have
/// passed. A command that several stories share runs once.
pub fn verify(caller: &Caller, args: &VerifyArgs, show: &dyn Fn(&str)) -> Result<bool> {
    let prd_file = PrdFile::of(caller, &args.prd)?;
    let project = caller.find_project(args.prd.folder.ralph_dir.as_deref());
    let contract = Contract {
        folder: caller.folder(),
        verify_timeout: args
            .verify_timeout
            .or(config::load(&project)?.verify_timeout),
        ..Contract::default()
    };
    let mut results: BTreeMap<&String, Checked> = BTreeMap::new();
    let (mut passed, mut failed, mut unchecked) = (0, Vec::new(), Vec::new());
    for story in prd_file.prd()?.stories.iter().filter(|story| story.passes) {
        let heading = words::one_line(&story.heading(), 100);
        let mut remark = "";
        let mut failure = None;
        for command in &story.verify {
            let is_new = !results.contains_key(command);
            match results
                .entry(command)
                .or_insert_with(|| checks::run_one(&contract, command, &mut || true))
            {
                Checked::Passed(pass) if pass.without_tests.is_empty() => {}
                Checked::Passed(_) => remark = " (it ran no test)",
                Checked::Failed { fault, output, .. } => {
                    let lines = output
                        .lines()
                        .filter(|_| is_new)
                        .map(|line| format!("\n    | {line}"));
                    failure = Some(format!(
                        "\n    {}{}",
                        fault.describe(command),
                        lines.collect::<String>()
                    ));
                    break;
                }
                _ => {
                    show("Ralph: the checks were broken off.");
                    return Ok(false);
                }
            }
        }
        show(&match failure {
            Some(why) => {
                failed.push(story.key());
                format!("  FAILED    {heading}{why}")
            }
            None if story.verify.is_empty() => {
                unchecked.push(story.key());
                format!("  no check  {heading}")
            }
            None => {
                passed += 1;
                format!("  passed    {heading}{remark}")
            }
        });
    }
    let mut summary = match (passed + failed.len(), failed.as_slice()) {
        (0, _) => format!("Ralph: no passed story in {} has a check.", prd_file.name),
        (all, []) => format!("Ralph: the checks pass for {all} of {all}."),
        (all, failed) => format!(
            "Ralph: the checks pass for {passed} of {all}, and fail for {}.",
            words::list(failed)
        ),
    };
    if !unchecked.is_empty() {
        summary = format!("{summary} Nothing was run for {}.", words::list(&unchecked));
    }
    show(&summary);
    Ok(failed.is_empty())
}
