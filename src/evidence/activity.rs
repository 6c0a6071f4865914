//! What the transcript says about the turn that just ended.

use serde::Deserialize;
use serde_json::Value;

use crate::engine::{ApiError, Cursor, Time};
use crate::evidence::transcript;
use crate::evidence::transcript::Transcript;
use crate::sys::file::DOCUMENT_LIMIT;
use crate::sys::text;
use crate::text::words;

/// How far back to look when the host has already given the last block of the final message.
const NEARBY: u64 = 256 * 1024;
/// The text by which the host records an Esc. The host fires no hook for an Esc.
const INTERRUPTED: &str = "[Request interrupted by user";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(rename = "isSidechain")]
    is_sidechain: bool,
    role: Option<String>,
    content: Value,
    message: Message,
    pub timestamp: Value,
    error: Value,
    #[serde(rename = "isApiErrorMessage")]
    is_api_error: Option<bool>,
    #[serde(rename = "quotaLimits")]
    quota: Value,
    #[serde(rename = "apiErrorParams")]
    error_details: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    id: Option<String>,
    role: Option<String>,
    content: Value,
    usage: Value,
}

impl Entry {
    /// Whether the entry is a message from `speaker` in the main conversation. Other kinds of entry
    /// quote messages too.
    pub fn is_from(&self, speaker: &str) -> bool {
        let found = self
            .kind
            .as_ref()
            .or(self.role.as_ref())
            .or(self.message.role.as_ref());
        !self.is_sidechain && found.is_some_and(|found| found == speaker)
    }

    fn content(&self) -> &Value {
        if self.message.content.is_null() {
            &self.content
        } else {
            &self.message.content
        }
    }

    pub fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.content()
            .as_array()
            .into_iter()
            .flatten()
            .filter(move |block| block["type"] == kind)
    }

    pub fn texts(&self) -> Vec<String> {
        let blocks = self
            .blocks("text")
            .filter_map(|block| block["text"].as_str());
        self.content()
            .as_str()
            .into_iter()
            .chain(blocks)
            .map(str::to_owned)
            .collect()
    }
}

/// The agent's whole final message. The host gives only the message's last block, and the
/// transcript can lag behind. So the transcript is used only if it agrees with the host, or if the
/// host gave nothing.
pub fn final_message(
    transcript: Option<&Transcript>,
    since: Option<&Cursor>,
    last_block: Option<&str>,
) -> String {
    let mut blocks: Vec<String> = Vec::new();
    let mut last_id = None;
    if let Some(transcript) = transcript {
        transcript.backwards(
            since,
            if last_block.is_some() {
                NEARBY
            } else {
                DOCUMENT_LIMIT
            },
            |line| {
                let Some(entry) = transcript::parse::<Entry>(line, &["\"assistant\"", "\"user\""])
                else {
                    return true;
                };
                if !entry.is_from("assistant") {
                    return !entry.is_from("user");
                }
                if *last_id.get_or_insert_with(|| entry.message.id.clone()) != entry.message.id {
                    return false;
                }
                // A reply that calls a tool is not the final reply, even if the transcript has no
                // later reply yet.
                if entry.blocks("tool_use").next().is_some() {
                    blocks.clear();
                    return false;
                }
                blocks.splice(..0, entry.texts());
                entry.message.id.is_some()
            },
        );
    }
    match last_block {
        Some(given) if blocks.last().is_none_or(|last| last.trim() != given.trim()) => {
            given.to_owned()
        }
        _ => blocks.join("\n\n"),
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Activity {
    /// The transcript shows the agent's replies, and no tool call among them.
    pub only_talked: bool,
    /// The ends of the last few errors that tools gave.
    pub errors: Vec<String>,
    /// The tokens read and written, except tokens that came from the cache.
    pub tokens: u64,
    /// When a person broke the turn off.
    pub interrupted: Option<Time>,
    pub cursor: Option<Cursor>,
}

/// Reads what happened after the cursor. `began` is the time at which the loop started.
pub fn activity(
    transcript: Option<&Transcript>,
    since: Option<&Cursor>,
    began: Option<Time>,
) -> Activity {
    const MOST_ERRORS: usize = 20;
    let Some(transcript) = transcript else {
        return Activity::default();
    };
    let (mut found, mut spoke, mut called) = (Activity::default(), false, false);
    // Each block of a reply is an entry of its own, with the usage of the whole reply so far.
    let mut reply: (Option<String>, u64) = (None, 0);
    let cursor = transcript.forwards(since, |line| {
        let markers = [
            "\"assistant\"",
            "\"is_error\":true",
            "\"is_error\": true",
            INTERRUPTED,
        ];
        let Some(entry) = transcript::parse::<Entry>(line, &markers) else {
            return;
        };
        let at = entry
            .timestamp
            .as_str()
            .and_then(|at| Time::parse_from_rfc3339(at).ok());
        // A forked session's transcript is made after the loop's start, with the old conversation
        // in it.
        if since.is_some_and(|cursor| cursor.offset == 0) && at.is_some() && at < began {
            return;
        }
        if entry.is_from("assistant") {
            spoke = true;
            called |= entry.blocks("tool_use").next().is_some();
            let used = tokens(&entry.message.usage);
            let counted = if reply.0.is_some() && reply.0 == entry.message.id {
                reply.1
            } else {
                0
            };
            found.tokens = found.tokens.saturating_add(used.saturating_sub(counted));
            reply = (entry.message.id, used.max(counted));
        } else if entry.is_from("user") {
            found
                .errors
                .extend(entry.blocks("tool_result").filter_map(error_in));
            found
                .errors
                .drain(..found.errors.len().saturating_sub(MOST_ERRORS));
            // With no cursor, an interruption may be from before the loop.
            if since.is_some()
                && entry
                    .texts()
                    .iter()
                    .any(|text| text.starts_with(INTERRUPTED))
            {
                found.interrupted.get_or_insert(at.unwrap_or_default());
            }
        }
    });
    Activity {
        only_talked: spoke && !called,
        cursor: Some(cursor),
        ..found
    }
}

/// The tokens in one of Claude Code's `usage` objects, except tokens that came from the cache.
pub fn tokens(usage: &Value) -> u64 {
    let kinds = [
        "input_tokens",
        "cache_creation_input_tokens",
        "output_tokens",
    ];
    kinds
        .iter()
        .filter_map(|kind| usage[kind].as_u64())
        .fold(0, u64::saturating_add)
}

/// The error text of a tool's result. A failure with nothing but an exit code, as from a search
/// that found nothing, does not count.
pub fn error_in(result: &Value) -> Option<String> {
    let entry = Entry {
        content: result["content"].clone(),
        ..Entry::default()
    };
    let text = text::plain(&entry.texts().join("\n"));
    let said = match text.strip_prefix("Exit code ") {
        Some(rest) => rest.split_once('\n')?.1.trim(),
        None => text
            .trim()
            .trim_start_matches("<tool_use_error>")
            .trim_end_matches("</tool_use_error>"),
    };
    (result["is_error"] == true && !said.is_empty()).then(|| words::tail(said, 2000).to_owned())
}

/// The API error that the conversation ends with, if any.
pub fn failure(transcript: &Transcript, since: Option<&Cursor>) -> Option<ApiError> {
    let mut last = None;
    transcript.backwards(since, NEARBY, |line| {
        let entry = transcript::parse::<Entry>(line, &["\"assistant\"", "\"user\""]);
        last = entry.filter(|entry| entry.is_from("assistant") || entry.is_from("user"));
        last.is_none()
    });
    let entry = last.filter(|entry| entry.is_api_error == Some(true))?;
    let reset = entry.quota["resetsAt"]
        .as_i64()
        .or(entry.error_details["rate_limit_info"]["resetsAt"].as_i64());
    let resets_at = reset.and_then(|seconds| chrono::DateTime::from_timestamp(seconds, 0));
    let kind = entry.error.as_str().unwrap_or("unknown");
    Some(ApiError::reported(
        kind,
        &entry.texts().join(" "),
        resets_at.map(|at| at.fixed_offset()),
    ))
}

/// Whether one of the agent's tool calls has `text` in its input.
pub fn used_in_a_tool(transcript: &Transcript, since: Option<&Cursor>, text: &str) -> bool {
    let mut found = false;
    transcript.forwards(since, |line| {
        let entry =
            transcript::parse::<Entry>(line, &[text]).filter(|entry| entry.is_from("assistant"));
        found |= entry.is_some_and(|entry| {
            entry
                .blocks("tool_use")
                .any(|it| it["input"].to_string().contains(text))
        });
    });
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::evidence::transcript::tests::holding;

    fn says(id: &str, text: &str) -> String {
        format!(
            "{}\n",
            json!({"type": "assistant", "message": {"id": id, "content": [{"type": "text", "text": text}]}})
        )
    }

    const RESULT: &str =
        "{\"type\":\"user\",\"message\":{\"content\":[{\"type\":\"tool_result\"}]}}\n";

    fn read(text: &str, last_block: Option<&str>) -> String {
        final_message(Some(&holding(text)), None, last_block)
    }

    #[test]
    fn every_block_of_the_final_message_is_read_and_no_other() {
        let text = [
            says("1", "old"),
            says("2", "a"),
            says("2", "b"),
            "{\"type\":\"system\"}\nnot json".into(),
        ]
        .concat();
        assert_eq!(read(&text, None), "a\n\nb");
        assert_eq!(read(&text, Some("b")), "a\n\nb");
    }

    #[test]
    fn a_late_transcript_gives_way_to_the_host() {
        assert_eq!(read(&says("1", "old"), Some("new")), "new");
    }

    #[test]
    fn words_before_a_tool_call_or_before_the_cursor_are_not_final() {
        assert_eq!(read(&(says("1", "old") + RESULT), None), "");
        let call =
            json!({"type": "assistant", "message": {"id": "1", "content": [{"type": "tool_use"}]}});
        assert_eq!(read(&format!("{}{call}\n", says("1", "old")), None), "");
        let transcript = holding(&says("1", "old"));
        assert_eq!(
            final_message(Some(&transcript), Some(&transcript.end()), None),
            ""
        );
    }

    #[test]
    fn a_subagent_and_a_quoted_message_are_not_the_agent() {
        let subagent =
            json!({"type": "assistant", "isSidechain": true, "message": {"content": "sub"}});
        let quoted = json!({"type": "api-request-blob", "message": {"role": "assistant", "content": "blob"}});
        assert_eq!(
            read(
                &format!("{}{subagent}\n{quoted}\n", says("1", "main")),
                None
            ),
            "main"
        );
    }
}
