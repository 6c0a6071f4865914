//! The commands under a "Verify" label. They get run, so prose must never be taken for one.

use super::lines::Kind;

/// Programs that a check without backticks is recognised by.
const PROGRAMS: &str = "npm npx pnpm yarn bun deno node cargo go make just pytest python python3 uv poetry tox mvn gradle \
    dotnet bundle rake rspec php composer mix swift ctest sh bash test grep true false";
const PROSE: [&str; 9] = ["the", "that", "sure", "is", "are", "to", "with", "should", "and"];

pub fn read(kind: Kind, text: &str) -> Vec<String> {
    if kind == Kind::Code {
        // A block is one script, so that a `cd` in it holds, and it stops at its first failure.
        let lines: Vec<&str> = text
            .lines()
            .map(|line| line.strip_prefix("$ ").unwrap_or(line))
            .filter(|it| !it.trim().is_empty())
            .collect();
        return match lines.as_slice() {
            [] => Vec::new(),
            [only] => vec![only.trim().to_owned()],
            several => vec![format!("set -e\n{}", several.join("\n"))],
        };
    }
    let mark = if text.starts_with("``") { "``" } else { "`" };
    let parts: Vec<&str> = text.split(mark).collect();
    if parts.len() == 1 {
        let mut words = text.split_whitespace();
        let is_program = words
            .next()
            .is_some_and(|first| first.starts_with("./") || PROGRAMS.split(' ').any(|it| it == first));
        return Vec::from_iter(
            (is_program && !words.any(|word| PROSE.contains(&word))).then(|| text.to_owned()),
        );
    }
    let is_joint = |text: &&str| {
        ["", "and", "then", "run", "passes", "pass", "succeeds"]
            .contains(&text.trim_matches([' ', ',', ';', '.']).to_lowercase().as_str())
    };
    let only_commands = parts.len() % 2 == 1 && parts.iter().step_by(2).all(is_joint);
    parts
        .iter()
        .skip(1)
        .step_by(2)
        .map(|it| it.trim().to_owned())
        .filter(|it| only_commands && !it.is_empty())
        .collect()
}
