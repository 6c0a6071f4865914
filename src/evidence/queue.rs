//! What the user typed while a turn ran. The host holds such input back until the turn ends, which
//! a loop prevents. But the host notes the input in the transcript at once, so Ralph reads the
//! input there.

use std::collections::VecDeque;

use serde::Deserialize;

use crate::engine::Cursor;
use crate::evidence::transcript;
use crate::evidence::transcript::Transcript;

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    operation: String,
    #[serde(default)]
    content: serde_json::Value,
}

/// What was queued after the cursor and is still waiting, oldest first.
pub fn waiting(transcript: &Transcript, since: Option<&Cursor>) -> (Vec<String>, Cursor) {
    let mut queue = VecDeque::new();
    let cursor = transcript.forwards(since, |line| {
        let parsed = transcript::parse::<Entry>(line, &["\"queue-operation\""]);
        let Some(entry) = parsed.filter(|entry| entry.kind == "queue-operation") else {
            return;
        };
        match (entry.operation.as_str(), entry.content.as_str()) {
            ("enqueue", content) => queue.push_back(content.unwrap_or_default().to_owned()),
            ("popAll", _) => queue.clear(),
            (_, None) => drop(queue.pop_front()),
            (_, Some(content)) => {
                let taken = queue.iter().position(|queued| queued == content);
                taken.and_then(|at| queue.remove(at));
            }
        }
    });
    (queue.into(), cursor)
}

pub fn was_emptied(transcript: &Transcript, since: Option<&Cursor>) -> bool {
    transcript::mentions(transcript, since, &["\"operation\":\"popAll\"".to_owned()])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::transcript::tests::holding;

    fn after(operations: &[(&str, Option<&str>)]) -> Vec<String> {
        let line = |(operation, content): &(&str, Option<&str>)| {
            serde_json::json!({"type": "queue-operation", "operation": operation, "content": content})
                .to_string()
                + "\n"
        };
        waiting(
            &holding(&operations.iter().map(line).collect::<String>()),
            None,
        )
        .0
    }

    #[test]
    fn what_was_delivered_or_taken_back_no_longer_waits() {
        let (a, b) = (("enqueue", Some("a")), ("enqueue", Some("b")));
        assert_eq!(after(&[a, b]), ["a", "b"]);
        assert_eq!(after(&[a, b, ("dequeue", None)]), ["b"]);
        assert_eq!(after(&[a, b, ("remove", Some("b"))]), ["a"]);
        assert_eq!(after(&[a, ("popAll", Some("a")), b]), ["b"]);
    }
}
