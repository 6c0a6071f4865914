//! What the transcript says about the turn that just ended.

use serde::Deserialize;
use serde_json::Value;

use super::transcript::{self, Transcript};
use crate::engine::Cursor;
use crate::sys::file::DOCUMENT_LIMIT;

/// How far back to look when the host has already given the last block of the final message.
const NEARBY: u64 = 256 * 1024;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(rename = "isSidechain")]
    is_sidechain: bool,
    role: Option<String>,
    content: Value,
    message: Message,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    id: Option<String>,
    role: Option<String>,
    content: Value,
}

impl Entry {
    /// Whether this is the main conversation's `speaker`. Other kinds of entry quote messages too.
    fn is_from(&self, speaker: &str) -> bool {
        let found = self.kind.as_ref().or(self.role.as_ref()).or(self.message.role.as_ref());
        !self.is_sidechain && found.is_some_and(|found| found == speaker)
    }

    fn content(&self) -> &Value {
        if self.message.content.is_null() { &self.content } else { &self.message.content }
    }

    fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.content().as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
    }

    fn texts(&self) -> Vec<String> {
        let blocks = self.blocks("text").filter_map(|block| block["text"].as_str());
        self.content().as_str().into_iter().chain(blocks).map(str::to_owned).collect()
    }
}

/// The agent's whole final message. The host gives only its last block, and the transcript can lag, so the
/// transcript counts only where it agrees with the host or the host gave nothing.
pub fn final_message(
    transcript: Option<&Transcript>,
    since: Option<&Cursor>,
    last_block: Option<&str>,
) -> String {
    let mut blocks: Vec<String> = Vec::new();
    let mut last_id = None;
    if let Some(transcript) = transcript {
        transcript.backwards(since, if last_block.is_some() { NEARBY } else { DOCUMENT_LIMIT }, |line| {
            let Some(entry) = transcript::parse::<Entry>(line, &["\"assistant\"", "\"user\""]) else {
                return true;
            };
            if !entry.is_from("assistant") {
                return !entry.is_from("user");
            }
            if *last_id.get_or_insert_with(|| entry.message.id.clone()) != entry.message.id {
                return false;
            }
            blocks.splice(..0, entry.texts());
            entry.message.id.is_some()
        });
    }
    match last_block {
        Some(given) if blocks.last().is_none_or(|last| last.trim() != given.trim()) => given.to_owned(),
        _ => blocks.join("\n\n"),
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Activity {
    /// The transcript shows the agent's replies, and no tool call among them.
    pub only_talked: bool,
    pub cursor: Option<Cursor>,
}

pub fn activity(transcript: Option<&Transcript>, since: Option<&Cursor>) -> Activity {
    let Some(transcript) = transcript else { return Activity::default() };
    let (mut spoke, mut called) = (false, false);
    let cursor = transcript.forwards(since, |line| {
        if let Some(entry) =
            transcript::parse::<Entry>(line, &["\"assistant\""]).filter(|it| it.is_from("assistant"))
        {
            spoke = true;
            called |= entry.blocks("tool_use").next().is_some();
        }
    });
    Activity { only_talked: spoke && !called, cursor: Some(cursor) }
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

    const RESULT: &str = "{\"type\":\"user\",\"message\":{\"content\":[{\"type\":\"tool_result\"}]}}\n";

    fn read(text: &str, last_block: Option<&str>) -> String {
        final_message(Some(&holding(text)), None, last_block)
    }

    #[test]
    fn every_block_of_the_final_message_is_read_and_no_other() {
        let text =
            [says("1", "old"), says("2", "a"), says("2", "b"), "{\"type\":\"system\"}\nnot json".into()]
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
        let transcript = holding(&says("1", "old"));
        assert_eq!(final_message(Some(&transcript), Some(&transcript.end()), None), "");
    }

    #[test]
    fn a_subagent_and_a_quoted_message_are_not_the_agent() {
        let subagent = json!({"type": "assistant", "isSidechain": true, "message": {"content": "sub"}});
        let quoted = json!({"type": "api-request-blob", "message": {"role": "assistant", "content": "blob"}});
        assert_eq!(read(&format!("{}{subagent}\n{quoted}\n", says("1", "main")), None), "main");
    }
}
