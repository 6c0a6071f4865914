//! Text as people's editors and shells save it.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// The Unicode encoding that a file's first bytes show, and the length of its byte-order mark.
fn sniff(head: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(head).unwrap_or(match head {
        [1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    })
}

/// A file's text with its line endings as they are, its encoding, and the length of its byte-order
/// mark.
fn verbatim(bytes: &[u8]) -> Result<(Cow<'_, str>, &'static Encoding, usize), String> {
    let (encoding, mark) = sniff(bytes);
    let body = &bytes[mark..];
    let (text, damaged) = encoding.decode_without_bom_handling(body);
    if !damaged {
        Ok((text, encoding, mark))
    } else if encoding == UTF_8 && mark == 0 && !has_utf8_sequence(body) {
        Ok((
            WINDOWS_1252.decode_without_bom_handling(body).0,
            WINDOWS_1252,
            0,
        ))
    } else {
        let line = text
            .chars()
            .take_while(|&c| c != char::REPLACEMENT_CHARACTER)
            .filter(|&c| c == '\n');
        Err(format!(
            "invalid {} at line {}",
            encoding.name(),
            line.count() + 1
        ))
    }
}

/// Decodes UTF-8, UTF-16 or Windows-1252, and turns each kind of line ending into LF.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, ..) = verbatim(bytes)?;
    Ok(with_line_feeds(text))
}

/// Like `decode`, but plain UTF-8 is not copied.
pub fn decode_owned(bytes: Vec<u8>) -> Result<String, String> {
    if sniff(&bytes) != (UTF_8, 0) {
        return decode(&bytes);
    }
    match String::from_utf8(bytes) {
        Ok(text) => Ok(with_line_feeds(text.into())),
        Err(error) => decode(error.as_bytes()),
    }
}

fn with_line_feeds(text: Cow<str>) -> String {
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text.into_owned();
    }
    text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n")
}

/// Decodes a file that several programs append to, or a part of such a file, and never fails.
///
/// Each line may be in UTF-8 or in Windows-1252, because release 0.1.0 appended UTF-8 to files in
/// either encoding. A character that is damaged or cut is lost, and nothing else.
pub fn decode_appended(bytes: &[u8]) -> String {
    let (encoding, mark) = sniff(bytes);
    let body = &bytes[mark..];
    if encoding != UTF_8 {
        return with_line_feeds(encoding.decode_without_bom_handling(body).0);
    }
    let lines = body
        .split_inclusive(|byte| b"\r\n".contains(byte))
        .map(|line| {
            let encoding = if has_utf8_sequence(line) {
                UTF_8
            } else {
                WINDOWS_1252
            };
            encoding.decode_without_bom_handling(line).0
        });
    with_line_feeds(lines.collect::<String>().into())
}

/// Whether the bytes hold a valid UTF-8 character beyond ASCII, which rules out Windows-1252.
fn has_utf8_sequence(bytes: &[u8]) -> bool {
    bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii())
}

/// Encodes `text` as Windows-1252, if `file` is in that encoding. A character that the encoding
/// lacks is written as in HTML: `&#10003;`.
pub fn encode_if_windows_1252(file: &[u8], text: &str) -> Option<Vec<u8>> {
    let (_, encoding, _) = verbatim(file).ok()?;
    (encoding == WINDOWS_1252).then(|| WINDOWS_1252.encode(text).0.into_owned())
}

/// Replaces the stretches that `find` gives, in order, with ASCII. Every other byte stays as it is.
/// `find` gets the text that `decode` gives.
pub fn edit(
    bytes: &[u8],
    find: impl FnOnce(&str) -> Result<Vec<(Range<usize>, String)>, String>,
) -> Result<Vec<u8>, String> {
    let (text, encoding, mark) = verbatim(bytes)?;
    let width = |part: &str| {
        if encoding == WINDOWS_1252 {
            part.chars().count()
        } else {
            encode_like(bytes, part).len()
        }
    };
    // The offsets at which the decoded text has lost a CR.
    let shortened: Vec<usize> = text
        .match_indices("\r\n")
        .enumerate()
        .map(|(lost, (at, _))| at - lost)
        .collect();
    let as_saved = |offset: usize| offset + shortened.partition_point(|&at| at < offset);
    let (mut edited, mut read, mut at) = (bytes[..mark].to_vec(), 0, mark);
    for (range, replacement) in find(&decode(bytes)?)? {
        let range = as_saved(range.start)..as_saved(range.end);
        let kept = width(&text[read..range.start]);
        edited.extend_from_slice(&bytes[at..at + kept]);
        edited.extend(encode_like(bytes, &replacement));
        at += kept + width(&text[range.clone()]);
        read = range.end;
    }
    edited.extend_from_slice(&bytes[at..]);
    Ok(edited)
}

/// Encodes `text` so that it can be appended to the file that starts with `head`.
pub fn encode_like(head: &[u8], text: &str) -> Vec<u8> {
    match sniff(head).0 {
        encoding if encoding == UTF_16LE => {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }
        encoding if encoding == UTF_16BE => {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        }
        _ => text.as_bytes().to_vec(),
    }
}

/// A program's output without its colours and other control codes. Of a line that was drawn over,
/// the last version stays.
pub fn plain(output: &str) -> String {
    if !output
        .bytes()
        .any(|c| c.is_ascii_control() && c != b'\n' && c != b'\t')
        && output.is_ascii()
    {
        return output.to_owned();
    }
    let stripped = anstream::adapter::strip_str(output).to_string();
    let lines = stripped.split('\n').map(|line| {
        line.trim_end_matches('\r')
            .rsplit('\r')
            .next()
            .unwrap_or_default()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Parses JSON from a JavaScript program. Such a program can cut a string in the middle of a
/// surrogate pair.
pub fn parse_js_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|error| {
        let text = String::from_utf8_lossy(bytes);
        if !text.contains("\\ud") && !text.contains("\\uD") && text.len() == bytes.len() {
            return Err(error);
        }
        // Whole pairs and escaped backslashes are matched first, so that they stay as they are.
        let escapes =
            regex::Regex::new(r"(?i-u)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)");
        let mended =
            escapes
                .expect("the pattern is valid")
                .replace_all(&text, |found: &regex::Captures| {
                    if found.get(1).is_some() {
                        "\\ufffd"
                    } else {
                        &found[0]
                    }
                    .to_owned()
                });
        serde_json::from_str(&mended)
    })
}

/// A parsed value takes far more memory than its text, so a document with more values than this is
/// refused.
pub const MOST_VALUES: usize = 1_000_000;

/// Whether a JSON text has more than about `most` values. The values are counted without being
/// parsed.
pub fn has_more_values(json: &[u8], most: usize) -> bool {
    json.len() > most && count_values(json) > most
}

fn count_values(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut bytes) = (1, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_does_not_spoil_the_rest() {
        let text: String = parse_js_json(br#""\ud83d\ude00 \ud83d \\ud83d""#).unwrap();
        assert_eq!(text, "😀 \u{fffd} \\ud83d");
    }

    #[test]
    fn every_usual_encoding_reads_like_the_clean_file() {
        let saved = "café\r\n“two”";
        let files = [
            saved.as_bytes().to_vec(),
            saved.replace('\n', "").into_bytes(),
            format!("\u{feff}{saved}").into_bytes(),
            encode_like(b"\xff\xfe", &format!("\u{feff}{saved}")),
            encode_like(b"\xfe\xff", &format!("\u{feff}{saved}")),
            encode_like(b"\xff\xfe", saved),
            b"caf\xe9\r\n\x93two\x94".to_vec(),
        ];
        for file in files {
            assert_eq!(decode(&file).unwrap(), "café\n“two”");
        }
    }

    #[test]
    fn appended_lines_may_differ_in_their_encoding() {
        assert_eq!(
            decode_appended(b"caf\xe9\r\ncaf\xc3\xa9\n\xc3\xa9\xc3"),
            "café\ncafé\né\u{fffd}"
        );
    }

    #[test]
    fn an_edit_sees_the_decoded_text_and_keeps_the_line_endings() {
        for ending in ["\n", "\r\n", "\r"] {
            let saved = |word: &str| ["é", "", word, "end"].join(ending).into_bytes();
            let edited = edit(&saved("true"), |text| {
                assert_eq!(text, "é\n\ntrue\nend");
                Ok(vec![(4..8, "false".into())])
            });
            assert_eq!(edited.unwrap(), saved("false"));
        }
    }

    #[test]
    fn punctuation_in_a_string_is_no_json_value() {
        assert_eq!(count_values(br#"{"a,": [1, "\",[", 3]}"#), 5);
    }

    #[test]
    fn output_loses_what_a_terminal_would_obey() {
        assert_eq!(
            plain("\x1b[31mred\x1b[0m\x07\0\r\n10%\r99%\n"),
            "red\n99%\n"
        );
    }

    #[test]
    fn damaged_utf8_is_refused_with_its_line() {
        assert_eq!(
            decode(b"caf\xc3\xa9\n\xff").unwrap_err(),
            "invalid UTF-8 at line 2"
        );
    }
}
