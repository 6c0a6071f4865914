//! A tool call, and what Ralph remembers of a call that it has held back.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::engine::Time;
use crate::engine::unlock::rule::SHELL_TOOLS;
use crate::text::words;

/// A tool with the part of its input that an approval covers.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub tool: String,
    pub input: Value,
}

impl Call {
    /// A shell call is its command alone. Its description is new each time that a model writes it.
    pub fn new(tool: &str, input: &Value) -> Self {
        let input = match input.get("command") {
            Some(command) if SHELL_TOOLS.contains(&tool) => json!({"command": command}),
            _ => input.clone(),
        };
        Self {
            tool: tool.to_owned(),
            input,
        }
    }

    /// The same for two calls exactly if they differ only in how their JSON is spelt.
    pub fn digest(&self) -> String {
        let mut all = json!([self.tool, self.input]);
        all.sort_all_objects();
        drop_zero_fractions(&mut all);
        digest(&all.to_string())
    }
}

pub fn digest(text: &str) -> String {
    words::hex(&Sha256::digest(text.as_bytes()))
}

/// The host is written in JavaScript, and sends `120.0` as `120`.
fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(fields) => fields.values_mut().for_each(drop_zero_fractions),
        Value::Number(number) => {
            if let Some(Ok(whole)) = number.to_string().strip_suffix(".0").map(str::parse) {
                *number = whole;
            }
        }
        _ => {}
    }
}

/// Ralph's own record of a request that it wrote. It is kept in the per-user folder, so a file that
/// only looks like such a request unlocks nothing, and no edit of the project undoes a use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HeldCall {
    /// The request's file name, which no other request has.
    pub request: String,
    pub tool: String,
    /// The digest of the call as the agent made it.
    pub asked: String,
    /// The digest of the request's readable copy of the input.
    pub preview: String,
    /// The story, box or task file that the call was for, or an empty text.
    pub work: String,
    pub expires: Time,
    /// When an agent heard of the approval or the rejection, or else when Ralph saw that.
    pub approved: Option<Time>,
    pub rejected: Option<Time>,
    pub used: Option<Use>,
    /// A later request for the same call has taken this one's place.
    pub is_replaced: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Use {
    pub at: Time,
    /// The digest of the call that was allowed, which a person may have edited.
    pub call: String,
    /// The host's id for that call.
    pub id: Option<String>,
    /// The hooks that have allowed the call. A run has two where the plugin is installed as well.
    pub hooks: Vec<String>,
}

/// What a request that Ralph wrote allows, if it is or were in Approved.
#[derive(Clone, Debug, PartialEq)]
pub enum Grant {
    Once(Call),
    Used(Time),
    /// Nothing, for this reason.
    Void(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_spelling_of_the_json_and_a_shell_calls_other_fields_make_no_difference() {
        let digest = |tool, input: &str| Call::new(tool, &input.parse().unwrap()).digest();
        let mail = digest("send", r#"{"to": "a", "sum": [120]}"#);
        assert_eq!(mail, digest("send", r#"{"sum":[120.0],"to":"\u0061"}"#));
        for other in [
            r#"{"to": "A", "sum": [120]}"#,
            r#"{"to": "a", "sum": ["120"]}"#,
            r#"{"to": "a", "sum": [120.5]}"#,
            r#"{"to": "a", "sum": [120], "bcc": null}"#,
        ] {
            assert_ne!(mail, digest("send", other), "{other}");
        }
        assert_ne!(mail, digest("post", r#"{"to": "a", "sum": [120]}"#));
        let described = r#"{"command": "ls", "description": "x"}"#;
        let bare = r#"{"command": "ls"}"#;
        assert_eq!(digest("Bash", described), digest("Bash", bare));
        assert_ne!(digest("mcp__a", described), digest("mcp__a", bare));
    }
}
