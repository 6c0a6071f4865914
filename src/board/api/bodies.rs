//! Request bodies that several routes take.

use serde::Deserialize;

/// The body of an action that takes no parameters.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmptyBody {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LimitBody {
    pub max_iterations: Option<u32>,
}
