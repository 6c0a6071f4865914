//! Criteria in the form "Given, When, Then", in the languages that PRDs come in.

use std::sync::LazyLock;

const NAME: &str =
    "scenario|scénario|escenario|cenário|szenario|scenariusz|skenario|сценарий|场景|シナリオ";
const GIVEN: &str =
    "given|étant donné|étant donnée|dado|dada|angenommen|gegeben|dato|zakładając|дано|假如";
const WHEN: &str = "when|quand|lorsque|cuando|quando|wenn|gdy|kiedy|когда";
const THEN: &str = "then|alors|entonces|então|dann|allora|wtedy|тогда|那么";
const AND: &str = "and|but|et|y|e|und|oraz|и";
/// The keywords of a Gherkin feature file that do not start a scenario.
const PREAMBLE: &str = "feature|fonctionnalité|funcionalidade|característica|funktionalität";

/// The start of a text, in lower case and without its markup.
fn opening(text: &str) -> String {
    let start: String = text
        .chars()
        .take(40)
        .filter(|c| !"*_".contains(*c))
        .collect();
    start
        .trim_start_matches(|c: char| !c.is_alphabetic())
        .to_lowercase()
}

fn starts_with(text: &str, words: &str) -> bool {
    let text = opening(text);
    let mut rests = words.split('|').filter_map(|word| text.strip_prefix(word));
    rests.any(|rest| !rest.starts_with(|c: char| c.is_alphabetic() || c == '-'))
}

/// Whether the text names a scenario, as in "Scenario: …" or "AC1: …".
pub fn is_name(text: &str) -> bool {
    let is_numbered = |rest: &str| {
        rest.trim_start_matches(['-', ' ', '#'])
            .starts_with(char::is_numeric)
    };
    starts_with(text, NAME) || opening(text).strip_prefix("ac").is_some_and(is_numbered)
}

pub fn is_start(text: &str) -> bool {
    is_name(text) || starts_with(text, GIVEN)
}

fn is_action(text: &str) -> bool {
    starts_with(text, WHEN)
}

pub fn is_later_step(text: &str) -> bool {
    [WHEN, THEN, AND]
        .iter()
        .any(|words| starts_with(text, words))
}

pub fn has_outcome(text: &str) -> bool {
    static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| THEN.split('|').collect());
    text.to_lowercase()
        .split(|c: char| !c.is_alphabetic())
        .any(|word| WORDS.contains(&word))
}

/// The scenarios in a code block, each on one line. If the scenarios have no names, each ends with
/// its "Then" step.
pub fn split(code: &str) -> Vec<String> {
    let are_named = code.lines().any(is_name);
    let lines = code
        .lines()
        .map(str::trim)
        .filter(|line| !starts_with(line, PREAMBLE));
    let (mut scenarios, mut is_whole, mut after_gap) = (Vec::<String>::new(), false, false);
    for line in lines.skip_while(|line| are_named && !is_name(line)) {
        let is_next = if are_named {
            is_name(line)
        } else {
            is_whole && (is_start(line) || (after_gap && is_action(line)))
        };
        after_gap = line.is_empty();
        match scenarios.last_mut() {
            _ if line.is_empty() => {}
            Some(last) if !is_next => last.extend([" ", line]),
            _ => scenarios.push(
                line.strip_prefix("Scenario:")
                    .unwrap_or(line)
                    .trim_start()
                    .to_owned(),
            ),
        }
        is_whole = (is_whole && !is_next) || has_outcome(line);
    }
    scenarios
}
