//! The commands under a "Verify" label. Ralph runs them, so prose must never be taken for a
//! command.

use crate::prd::markdown::lines::Kind;
use crate::prd::markdown::outline::Node;

/// The programs by which a check is recognised when the check has no backticks.
const PROGRAMS: &str = "npm npx pnpm yarn bun deno cargo pytest python python3 uv poetry tox mvn gradle dotnet rake \
    rspec php composer ctest sh bash grep";
/// These programs are English words too, so the next word must look like an argument.
const WORDS: &str = "node go make just bundle mix swift test true false";
const TARGETS: &str = "test tests check build lint vet fmt ci all exec verify typecheck e2e";
const PROSE: &str =
    "the that sure is are to with should and passes succeeds works shows returns exits in";
const SHELLS: [&str; 7] = ["", "sh", "bash", "zsh", "shell", "console", "shell-session"];

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

pub fn read(node: &Node) -> Vec<String> {
    let text = node.value();
    match node.line.kind {
        Kind::Code => script(&node.line.language, text).into_iter().collect(),
        _ if text.contains('`') => quoted(text),
        _ if is_plain_command(text) => vec![text.to_owned()],
        _ => Vec::new(),
    }
}

/// Turns a code block into one script, so that a `cd` applies to later lines. The script stops at
/// its first failure.
fn script(language: &str, code: &str) -> Option<String> {
    let all = || code.lines().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<&str> = Vec::new();
    // If some lines start with a `$` prompt, the other lines are sample output.
    let has_prompts = all().any(|line| line.starts_with("$ "));
    for line in all() {
        let goes_on = lines.last().is_some_and(|last| last.ends_with('\\'));
        lines.extend(
            line.strip_prefix("$ ")
                .or((!has_prompts || goes_on).then_some(line)),
        );
    }
    let first = lines
        .iter()
        .map(|line| line.trim())
        .find(|line| !line.starts_with('#'))?;
    let is_shell =
        SHELLS.contains(&language) && (!language.is_empty() || has_prompts || could_run(first));
    is_shell.then(|| {
        if lines.len() == 1 {
            first.to_owned()
        } else {
            format!("set -e\n{}", lines.join("\n"))
        }
    })
}

/// The commands in backticks, provided that only joining words stand around them.
fn quoted(text: &str) -> Vec<String> {
    let parts: Vec<&str> = text
        .split(if text.starts_with("``") { "``" } else { "`" })
        .collect();
    let is_joint = |text: &&str| {
        ["", "and", "then", "run", "passes", "pass", "succeeds"].contains(
            &text
                .trim_matches([' ', ',', ';', '.'])
                .to_lowercase()
                .as_str(),
        )
    };
    let commands: Vec<String> = parts
        .iter()
        .skip(1)
        .step_by(2)
        .map(|it| it.trim().to_owned())
        .collect();
    let stand_alone = parts.len() % 2 == 1 && parts.iter().step_by(2).all(is_joint);
    if stand_alone && commands.iter().all(|it| could_run(it)) {
        commands
    } else {
        Vec::new()
    }
}

/// Whether text in backticks could be a command. Backticks also hold file names, function calls,
/// requests and program output.
fn could_run(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let Some(first) = words.next() else {
        return false;
    };
    let extension = first
        .rsplit_once('.')
        .map(|(_, it)| it)
        .filter(|it| !it.contains('/'));
    let is_file = words.next().is_none()
        && !first.starts_with("./")
        && extension.is_some_and(|it| it != "sh");
    let is_assignment = first.contains('=');
    let starts_well =
        first.starts_with(|c: char| c.is_ascii_lowercase() || "./~$!([\"".contains(c));
    let is_call = first.find('(').is_some_and(|at| at > 1);
    is_assignment || (starts_well && !is_file && !is_call)
}

fn is_plain_command(text: &str) -> bool {
    let words: Vec<&str> = text.split_whitespace().collect();
    let Some((first, arguments)) = words.split_first() else {
        return false;
    };
    let is_argument =
        |word: &&str| lists(TARGETS, word) || word.starts_with('-') || word.contains(['/', '.']);
    let is_program = first.starts_with("./")
        || lists(PROGRAMS, first)
        || (lists(WORDS, first) && arguments.first().is_none_or(is_argument));
    let ends_a_sentence = text
        .strip_suffix('.')
        .is_some_and(|rest| rest.ends_with(char::is_alphabetic));
    is_program && !ends_a_sentence && !arguments.iter().any(|word| lists(PROSE, word))
}
