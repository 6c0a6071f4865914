//! `history`: a loop's latest iterations.

use crate::args::Target;
use crate::engine::{Event, summary};
use crate::error::Result;
use crate::loops::{Caller, Loops};
use crate::store::history;
use crate::text::words;

pub struct History {
    heading: String,
    pub events: Vec<Event>,
}

impl History {
    pub fn read(caller: &Caller, target: &Target) -> Result<Self> {
        let all = Loops::for_id(
            &caller.project(target.folder.ralph_dir.as_deref()),
            target.id.as_deref(),
        );
        let Some(stored) = all.choose(caller, target.id.as_deref(), |_| true)? else {
            let heading = format!(
                "Ralph: there is no loop here. {} starts one.",
                caller.command("start")
            );
            return Ok(Self {
                heading,
                events: Vec::new(),
            });
        };
        let (state, events) = (
            &stored.state,
            history::up_to_date(&stored.dir, &stored.state)?,
        );
        let none = if events.is_empty() {
            "\nNo iteration has ended yet."
        } else {
            ""
        };
        Ok(Self {
            heading: format!(
                "Ralph: loop {}, {}: {}{none}",
                state.id,
                state.status.label(),
                state.title()
            ),
            events,
        })
    }

    pub fn text(&self) -> String {
        let mut lines = vec![self.heading.clone()];
        let columns = |[iteration, time, files, tokens, verdict, why]: [String; 6]| {
            format!("{iteration:>9}  {time:>11}  {files:>5}  {tokens:>9}  {verdict:<8}  {why}")
        };
        if !self.events.is_empty() {
            lines.push(columns(summary::COLUMNS.map(str::to_owned)));
        }
        for event in &self.events {
            lines.push(columns(summary::row(event)));
            let files = (!event.files.is_empty())
                .then(|| format!("changed: {}", words::list(&event.files)));
            let errors = event
                .errors
                .iter()
                .map(|error| format!("error: {}", words::one_line(error, 200)));
            lines.extend(
                files
                    .into_iter()
                    .chain(errors)
                    .map(|detail| format!("{:11}{detail}", "")),
            );
        }
        lines.join("\n")
    }
}
