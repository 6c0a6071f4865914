//! What Claude Code's own files tell about a session, where no hook does. None of this is
//! documented, so a file that is missing or has another form gives no answer.

use std::path::Path;

use serde_json::Value;

use crate::engine::Cursor;
use crate::evidence::transcript;
use crate::evidence::transcript::Transcript;
use crate::sys::file;

/// How far from its end a transcript is searched.
const NEARBY: u64 = 256 * 1024;

/// The id of the session in which the conversation continues, if `/bg` was the last thing to happen
/// in this session.
pub fn continued_in(transcript: &Transcript) -> Option<String> {
    let mut successor = None;
    transcript.backwards(None, NEARBY, |line| {
        let entry = transcript::parse::<Value>(line, &["\"continued-in\"", "\"assistant\""])
            .unwrap_or_default();
        if entry["type"] == "continued-in" {
            successor = entry["continuedInSessionId"].as_str().map(str::to_owned);
        }
        successor.is_none() && entry["type"] != "assistant"
    });
    successor
}

/// Whether the permission prompt that appeared at `since` in the transcript is still waiting for an
/// answer.
pub fn still_asks(transcript_path: &Path, since: &Cursor, pid: Option<u32>) -> bool {
    // The transcript shows an answer only once the tool has ended. The session's own file shows the
    // answer at once.
    let own_file = pid
        .zip(transcript_path.ancestors().nth(3))
        .map(|(pid, home)| home.join(format!("sessions/{pid}.json")));
    let session = own_file
        .and_then(|path| file::read_json::<Value>(&path).ok()?)
        .unwrap_or_default();
    if let Some(status) = session["status"].as_str() {
        return status == "waiting";
    }
    let has_result = |transcript: Transcript| {
        transcript::mentions(&transcript, Some(since), &["\"tool_result\"".to_owned()])
    };
    !Transcript::open(Some(transcript_path)).is_some_and(has_result)
}
