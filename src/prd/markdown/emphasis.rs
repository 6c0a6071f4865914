//! Bold and italic marks.

/// The text without its bold or italic marks.
pub fn plain(text: &str) -> String {
    if !text.bytes().any(|c| c == b'*' || c == b'_') {
        return text.trim().to_owned();
    }
    let parts: Vec<String> = text
        .split('`')
        .enumerate()
        .map(|(at, part)| {
            if at % 2 == 0 {
                part.replace("**", "")
            } else {
                part.to_owned()
            }
        })
        .collect();
    let text = parts.join("`");
    let text = text.trim();
    let inside = ["__", "*", "_"].iter().find_map(|mark| {
        text.strip_prefix(mark)?
            .strip_suffix(mark)
            .filter(|it| !it.contains(mark))
    });
    inside.unwrap_or(text).to_owned()
}

pub fn is_bold(text: &str) -> bool {
    let text = text.trim_end_matches([':', '：']);
    ["**", "__"].iter().any(|mark| {
        text.strip_prefix(mark)
            .and_then(|it| it.strip_suffix(mark))
            .is_some_and(|it| !it.contains(mark))
    })
}
