//! What an agent and a person are told about calls that need an approval.

use crate::engine::unlock::call::{Call, Grant, HeldCall};
use crate::engine::unlock::document;
use crate::engine::unlock::rule::MCP;
use crate::engine::{Request, RequestStatus, Time};
use crate::text::words;

/// A longer input is not repeated in a prompt.
const LONGEST_INPUT: usize = 4000;
const NO_OTHER_WAY: &str = "Do not try another way to do it.";

/// The sentences for every prompt of a loop that has rules.
pub fn rule(rules: &[String]) -> String {
    // In a session, only the agent knows which tools there are.
    let doubt = if rules.iter().any(|it| it.starts_with(MCP)) {
        " If you have no tool of such a name but one of a like name, do not call that tool: end with \
         <blocked>its name</blocked>."
    } else {
        ""
    };
    format!(
        "A person must approve each call of {}. Write no request for such a call: make the call with its \
         final input, and Ralph holds it back and asks. Then end your turn.{doubt}",
        words::commands(rules)
    )
}

/// For a person: a call has gone ahead that this rule may have been meant for.
pub fn near_miss(rule: &str, tool: &str) -> String {
    let (rule, tool) = (words::one_line(rule, 120), words::one_line(tool, 120));
    format!(
        "Ralph: {tool} is called with no approval, because the rule is {rule}. If you meant this tool, \
         pause the loop and resume it with --needs-approval {tool}"
    )
}

/// The answer to a call whose request is at `path`. `requests` are the loop's earlier requests.
pub fn held_back(path: &str, call: &Call, requests: &[Request]) -> String {
    let mut parts = vec![format!(
        "Ralph: this call needs a person's approval, and was not made. It waits in {path}. Try no \
         other way. Do what does not depend on it, and end your turn. The task is not done yet."
    )];
    let approved = requests
        .iter()
        .filter(|it| it.status == RequestStatus::Approved);
    for request in approved {
        match &request.grant {
            Some(Grant::Once(other)) if other.tool == call.tool => {
                parts.push(about_approval(request).unwrap_or_default());
            }
            Some(Grant::Void(cause)) => parts.push(format!(
                "{} allows nothing, because {cause}.",
                words::one_line(&request.path, 300)
            )),
            _ => {}
        }
    }
    parts.join("\n")
}

pub fn used(at: Time, now: Time) -> String {
    format!(
        "Ralph: this call was already allowed once, at {}, and an approval covers one call. {NO_OTHER_WAY} \
         If you cannot tell whether it worked, or it failed, end with <blocked>reason</blocked>.",
        words::moment(at, now)
    )
}

pub fn rejected(request: &str) -> String {
    format!("Ralph: a person has rejected this call in {request}. {NO_OTHER_WAY}")
}

pub fn undecidable(cause: &str) -> String {
    format!(
        "Ralph: this call was denied, because Ralph cannot tell whether a person has approved it: {} \
         {NO_OTHER_WAY} End your turn with <blocked>reason</blocked>.",
        words::sentence(cause.trim())
    )
}

pub fn loop_has_ended() -> String {
    format!(
        "Ralph: this call needs a person's approval, and its loop has ended. {NO_OTHER_WAY} End your turn."
    )
}

/// For a new request: what became of the last request for the same call.
pub fn earlier(record: &HeldCall) -> Option<String> {
    let (what, at) = match (&record.used, record.rejected) {
        (Some(used), _) => ("already allowed", used.at),
        (None, Some(at)) => ("rejected", at),
        (None, None) => return None,
    };
    Some(format!(
        "The same call was {what} on {}, in {}.",
        at.format("%Y-%m-%d at %H:%M"),
        record.request
    ))
}

/// What a prompt says about a request that Ralph wrote, where that differs from any other request.
pub fn briefing(request: &Request) -> Option<String> {
    match (request.status, request.grant.as_ref()?) {
        (RequestStatus::Approved, _) => about_approval(request),
        (RequestStatus::Expired, _) => Some(format!(
            "The request {} expired with no decision. Only if it is still needed, make the same call again, and Ralph asks anew.",
            words::one_line(&request.path, 300)
        )),
        _ => None,
    }
}

fn about_approval(request: &Request) -> Option<String> {
    let path = words::one_line(&request.path, 300);
    Some(match request.grant.as_ref()? {
        Grant::Once(Call { tool, input }) => {
            let block = document::json_block(input);
            let input = if block.len() <= LONGEST_INPUT {
                format!("this input, which a person may have edited:\n{block}")
            } else {
                "the input in that file's json block, which a person may have edited.".to_owned()
            };
            format!(
                "The request was approved: it is now {path}. It allows one call. Call {tool} with exactly {input}"
            )
        }
        Grant::Used(at) => format!(
            "{path} was approved, and its one call was let through on {}. Do not make that call again.",
            at.format("%Y-%m-%d at %H:%M")
        ),
        Grant::Void(cause) => format!(
            "{path} was approved, but allows nothing, because {cause}. Read it. If the call is still needed, make it, and Ralph asks anew."
        ),
    })
}

/// For the outcome of a loop that completes: the approvals that no call has used.
pub fn never_used(requests: &[Request]) -> String {
    let is_unused = |it: &&Request| {
        it.status == RequestStatus::Approved && matches!(it.grant, Some(Grant::Once(_)))
    };
    let names: Vec<&String> = requests
        .iter()
        .filter(is_unused)
        .map(|it| &it.name)
        .collect();
    if names.is_empty() {
        return String::new();
    }
    format!(
        " The call that {} approved was never made.",
        words::list(&names)
    )
}
