//! config.toml: defaults for new loops, from the Ralph folder and then from the user.

use std::path::Path;

use serde::Deserialize;

use super::{Place, home};
use crate::engine::{Strategy, words};
use crate::error::{Error, Result};
use crate::sys::file::{self, MIB};

pub const FILE: &str = "config.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub max_iterations: Option<u32>,
    pub completion_promise: Option<String>,
    pub completion_strategy: Option<Strategy>,
}

pub fn load(place: &Place) -> Result<Config> {
    let project = read(&place.dir.join(FILE))?;
    let user = home::config().map_or(Ok(Config::default()), |folder| read(&folder.join(FILE)))?;
    Ok(Config {
        max_iterations: project.max_iterations.or(user.max_iterations),
        completion_promise: project.completion_promise.or(user.completion_promise),
        completion_strategy: project.completion_strategy.or(user.completion_strategy),
    })
}

fn read(path: &Path) -> Result<Config> {
    let text = file::read_text(path, MIB)?.unwrap_or_default();
    toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
        Error::unreadable(
            path,
            format!("line {}: {}", before.matches('\n').count() + 1, explain(error.message())),
        )
    })
}

/// Serde lists every known key after an unknown one; the nearest is of more use.
fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|_| message.starts_with("unknown field"));
    match unknown.and_then(|key| Some((key, words::nearest(key, quoted)?))) {
        Some((key, meant)) => format!("there is no setting \"{key}\" (did you mean \"{meant}\"?)"),
        None => words::one_line(message, 400),
    }
}
