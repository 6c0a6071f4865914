//! The names under a story's "Exclusive" label.

/// A value with more words than this between two commas is prose.
const MOST_WORDS: usize = 3;

/// The names in a line such as "`package.json`, the database (for the migration)". `None` for
/// prose.
pub fn names(line: &str) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for part in without_remarks(line)
        .replace(" and ", ",")
        .split([',', ';', '，', '、'])
    {
        let quoted: Vec<&str> = part.split('`').skip(1).step_by(2).collect();
        if !quoted.is_empty() {
            names.extend(quoted.into_iter().map(|name| name.trim().to_owned()));
            continue;
        }
        let name = part
            .trim()
            .trim_end_matches('.')
            .trim_matches(['*', '"', '[', ']', ' ']);
        if name.split_whitespace().count() > MOST_WORDS {
            return None;
        }
        names.push(name.to_owned());
    }
    names.retain(|name| {
        let is_nothing = ["none", "no", "nothing", "n/a"].contains(&name.to_lowercase().as_str());
        name.contains(char::is_alphanumeric) && !is_nothing
    });
    Some(names)
}

/// The line without its remarks in brackets. A path such as `app/(shop)/page.tsx` has none.
fn without_remarks(line: &str) -> String {
    let (mut kept, mut in_remark) = (String::new(), false);
    for c in line.chars() {
        match c {
            '(' if kept.is_empty() || kept.ends_with(' ') => in_remark = true,
            ')' if in_remark => in_remark = false,
            _ if in_remark => {}
            _ => kept.push(c),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_its_names_and_prose_gives_none() {
        for (line, expected) in [
            ("package.json, database", "package.json|database"),
            (
                "`.env` and the `app/(shop)/a.ts` file",
                ".env|app/(shop)/a.ts",
            ),
            (
                "**test database** (it drops, then adds); lock.",
                "test database|lock",
            ),
            ("None.", ""),
            ("—", ""),
        ] {
            assert_eq!(names(line).unwrap().join("|"), expected, "{line}");
        }
        assert_eq!(names("only paying members can see this"), None);
    }
}
