//! Keeping an agent from changing the requests that Ralph writes for its calls.

use crate::engine::guard::REFUSAL;
use crate::engine::unlock::document;
use crate::engine::{DONE, PENDING_APPROVAL};

/// Whether a write to `path` may change or forge a request that Ralph wrote for a tool call.
/// `inside` is the path from Pending_Approval, if the path leads there, and `line` is the shell line.
pub fn may_change_request(path: &str, inside: Option<&str>, line: Option<&str>) -> bool {
    let is_named = || line.is_some_and(document::mentions_file_name);
    match inside {
        // A file that is moved into the folder keeps its name.
        Some("") => is_named(),
        Some(name) => document::mentions_file_name(name) || name.contains(['*', '?']),
        None if path.contains(['$', '~']) || path.ends_with("{}") => {
            let goes_over_requests =
                line.is_some_and(|it| it.contains(&format!("{PENDING_APPROVAL}/*")));
            !path.contains(DONE) && (is_named() || goes_over_requests)
        }
        None => false,
    }
}

pub fn refusal() -> String {
    format!(
        "{REFUSAL} change a request that Ralph wrote for a tool call. To ask for another input, make the \
         call with that input."
    )
}
