//! What the host is told.

use serde_json::{Value, json};

use crate::sys::console;

/// The host cuts `additionalContext` to a preview at 10,000 UTF-16 units.
pub const CONTEXT_ROOM: usize = 9_500;
/// A blocking reason of this length arrives whole.
pub const REASON_ROOM: usize = 50_000;
/// So does a waiter's message of this length.
pub const WAKE_ROOM: usize = 25_000;

#[derive(Default)]
pub struct Reply {
    /// For the user.
    notice: String,
    action: Effect,
}

#[derive(Default)]
enum Effect {
    #[default]
    None,
    /// Text for the model. At a Stop it also starts another turn.
    Context { event: &'static str, text: String },
    /// Starts another turn on any host, but the model reads the text twice and the user sees "a
    /// problem".
    Block(String),
    /// Ends a typed command with no model call.
    Halt(String),
    /// Refuses a tool call, and tells the model why.
    Deny(String),
    /// Lets a tool call run with no prompt, with this input.
    Allow(Value),
    /// Starts a turn from a waiter.
    Wake(String),
}

impl Reply {
    pub fn notice(notice: String) -> Self {
        Self {
            notice,
            action: Effect::None,
        }
    }

    pub fn halt(text: String) -> Self {
        Self {
            notice: String::new(),
            action: Effect::Halt(text),
        }
    }

    pub fn deny(notice: String, reason: String) -> Self {
        Self {
            notice,
            action: Effect::Deny(reason),
        }
    }

    pub fn allow(notice: String, input: Value) -> Self {
        Self {
            notice,
            action: Effect::Allow(input),
        }
    }

    pub fn wake(prompt: String) -> Self {
        Self {
            notice: String::new(),
            action: Effect::Wake(prompt),
        }
    }

    /// Hands the reply to the host, and gives the exit code.
    pub fn send(self) -> u8 {
        if let Effect::Wake(prompt) = &self.action {
            console::err(prompt);
            return 2;
        }
        self.json().inspect(|json| console::out(&json.to_string()));
        0
    }

    pub fn context(notice: String, event: &'static str, text: String) -> Self {
        Self {
            notice,
            action: Effect::Context { event, text },
        }
    }

    /// Refuses a Stop. Hosts that send no `prompt_id` ignore `additionalContext` there.
    pub fn another_turn(notice: String, prompt: String, host_has_prompt_id: bool) -> Self {
        if host_has_prompt_id && prompt.encode_utf16().count() <= CONTEXT_ROOM {
            Self::context(notice, "Stop", prompt)
        } else {
            Self {
                notice,
                action: Effect::Block(prompt),
            }
        }
    }

    pub fn json(self) -> Option<Value> {
        let mut reply = match self.action {
            Effect::None if self.notice.is_empty() => return None,
            Effect::None | Effect::Wake(_) => json!({}),
            Effect::Deny(reason) => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
            }}),
            Effect::Allow(input) => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": input,
            }}),
            Effect::Context { event, text } => {
                json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
            }
            Effect::Block(reason) => json!({"decision": "block", "reason": reason}),
            Effect::Halt(text) => json!({"continue": false, "stopReason": text}),
        };
        if !self.notice.is_empty() {
            reply["systemMessage"] = self.notice.into();
        }
        Some(reply)
    }
}

/// Joins what there is to say, a line each.
pub fn lines(parts: impl IntoIterator<Item = String>) -> String {
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}
