//! Whether Windows' `cmd` can start a line. Its quotes, separators and search are not a POSIX
//! shell's.

use std::path::Path;

use crate::sys::{env, platform};

/// The line's first program, if that program is sure to be missing.
pub fn missing_program(line: &str, folder: &Path) -> Option<String> {
    let (word, is_quoted) = first_word(line)?;
    // A slash starts an option, unless the slash is in quotes or follows a drive or a folder.
    let program = if is_quoted || word.contains([':', '\\']) {
        word
    } else {
        word.split('/').next()?
    };
    // `cmd` looks in the current folder first.
    let path = env::path("PATH").unwrap_or_default();
    let search = std::env::join_paths(
        [folder.to_owned()]
            .into_iter()
            .chain(std::env::split_paths(&path)),
    );
    // A built-in command needs no space after its name, as in `echo.` and `cd..`.
    let is_known = platform::is_built_in(word.split(['.', ':', '/', '\\']).next()?)
        || which::which_in(program, search.ok(), folder).is_ok();
    (!is_known).then(|| word.to_owned())
}

/// The word that names the first program, and whether the word is in quotes. Returns `None` if only
/// `cmd` itself can tell.
fn first_word(line: &str) -> Option<(&str, bool)> {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || "@(".contains(c));
    let ends_word = |c: char| c.is_whitespace() || "&|<>(),;=".contains(c);
    let (word, rest) = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => line.split_at(line.find(ends_word).unwrap_or(line.len())),
    };
    let is_plain = !word.is_empty()
        && !word.contains(['%', '^', '"'])
        && !word.starts_with(':')
        && !word.ends_with(':')
        && word.parse::<u8>().is_err()
        && rest.chars().next().is_none_or(ends_word);
    is_plain.then_some((word, line.starts_with('"')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_word_is_read_by_cmds_rules() {
        for (line, word) in [
            ("npm test && lint", Some("npm")),
            (r"@(.\_it's.cmd&echo)", Some(r".\_it's.cmd")),
            (
                r#""C:\Program Files (x86)\a.exe" /q"#,
                Some(r"C:\Program Files (x86)\a.exe"),
            ),
            ("CI=1 npm test", Some("CI")),
            (r"%TOOLS%\test", None),
            (r#""C:\my tools"\test"#, None),
            ("2>nul test", None),
            ("D: && test", None),
        ] {
            assert_eq!(first_word(line).map(|(word, _)| word), word, "{line}");
        }
    }
}
