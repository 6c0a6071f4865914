//! Taking the prompt out of a command's output. A tag that the command only repeats is not the
//! agent's word.

use std::sync::LazyLock;

use regex::Regex;

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("<promise>[^<]*</promise>|<blocked>[^<]*</blocked>").expect("the pattern is valid")
});
/// Takes the place of an echoed tag. It is a whole sentence, so that what follows is read by
/// itself.
const LEFT_OUT: &str = "(An echo of the prompt.)";
/// This many letters and digits beside a tag are too many to be the prompt's by chance.
const TELLING: usize = 32;
/// How many of the prompt's tags are looked for. It bounds the work on a prompt that is full of
/// tags.
const MOST_TAGS: usize = 200;

/// The output without the whole prompt, and without each tag that has the same text beside it as in
/// the prompt.
pub fn without_echo(output: &str, prompt: &str) -> String {
    let prompt = prompt.trim();
    if prompt.is_empty() {
        return output.to_owned();
    }
    let text = output.replace(prompt, "");
    let originals: Vec<Tag> = tags(prompt).take(MOST_TAGS).collect();
    let (mut kept, mut copied) = (String::new(), 0);
    for tag in tags(&text) {
        if originals.iter().any(|original| tag.is_echo_of(original)) {
            kept.extend([&text[copied..tag.before.len()], LEFT_OUT]);
            copied = text.len() - tag.after.len();
        }
    }
    kept + &text[copied..]
}

/// A tag, and all the text on each side of it.
struct Tag<'a> {
    before: &'a str,
    after: &'a str,
    /// The letters and digits in the tag, and the nearest ones on each side.
    inside: String,
    letters_before: String,
    letters_after: String,
}

fn tags(text: &str) -> impl Iterator<Item = Tag<'_>> {
    let letters = |side: &mut dyn Iterator<Item = char>| -> String {
        side.filter(|c| c.is_alphanumeric()).take(TELLING).collect()
    };
    TAG.find_iter(text).map(move |found| {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        Tag {
            before,
            after,
            inside: found
                .as_str()
                .chars()
                .filter(|c| c.is_alphanumeric())
                .collect(),
            letters_before: letters(&mut before.chars().rev()),
            letters_after: letters(&mut after.chars()),
        }
    })
}

impl Tag<'_> {
    fn is_echo_of(&self, original: &Tag) -> bool {
        self.inside == original.inside
            && (self.repeats_words(original) || self.repeats_lines(original))
    }

    /// Finds an echo whose lines were wrapped or joined.
    fn repeats_words(&self, original: &Tag) -> bool {
        let is_same = |own: &str, other: &str| own == other && own.chars().count() == TELLING;
        let is_repeated = is_same(&self.letters_before, &original.letters_before)
            || is_same(&self.letters_after, &original.letters_after);
        // A code block in the prompt quotes the agent's earlier replies, and the agent may well say
        // the same again.
        let fences = || {
            original
                .before
                .lines()
                .filter(|line| line.starts_with("```"))
                .count()
        };
        is_repeated && fences() % 2 == 0
    }

    /// Finds an echo of as little as two lines, also where each line has a prefix such as a time.
    fn repeats_lines(&self, original: &Tag) -> bool {
        let ((above, left), (right, below)) = (last_line(self.before), first_line(self.after));
        let (original_above, original_left) = last_line(original.before);
        let (original_right, original_below) = first_line(original.after);
        if !left.ends_with(original_left.trim_start()) || right.trim() != original_right.trim() {
            return false;
        }
        if has_words(original_left) || has_words(original_right) {
            return true;
        }
        let prefix = left.len().saturating_sub(original_left.len());
        let previous = first_with_words(above.lines().rev(), prefix);
        let next = first_with_words(below.lines(), prefix);
        (previous.is_some() && previous == first_with_words(original_above.lines().rev(), 0))
            || next.is_some_and(|next| original_below.lines().any(|line| line.trim() == next))
    }
}

fn last_line(text: &str) -> (&str, &str) {
    text.rsplit_once('\n').unwrap_or(("", text))
}

fn first_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

fn has_words(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

/// The first line that has words after a prefix of that many bytes, without the prefix.
fn first_with_words<'a>(lines: impl Iterator<Item = &'a str>, prefix: usize) -> Option<&'a str> {
    lines
        .filter_map(|line| line.get(prefix..))
        .map(str::trim)
        .find(|line| has_words(line))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::promise;
    use crate::engine::promise::Reading;

    const TAG: &str = "<promise>DONE</promise>";
    const PROMPT: &str = "Ralph loop, iteration 1 of 10.\n\nTask:\nMove the parser to its own crate.\n\n## Done\n\n\
                          <promise>DONE</promise>\n\n## Stuck\n\n<blocked>no access</blocked>\n\nNobody can answer you.";

    fn claims(output: &str, prompt: &str) -> bool {
        matches!(
            promise::read(&without_echo(output, prompt), &["DONE"]),
            Reading::Claimed(_)
        )
    }

    fn echoes() -> Vec<String> {
        let lines: Vec<&str> = PROMPT.lines().collect();
        vec![
            PROMPT.to_owned(),
            lines[3..].join("\n"),
            lines[..8].join("\n"),
            lines[5..8].join("\n"),
            lines[7..12].join("\n"),
            PROMPT.replace("\n\n", "\n"),
            PROMPT.split_whitespace().collect::<Vec<_>>().join(" "),
            lines
                .iter()
                .map(|line| format!("10:41:07 - {line}"))
                .collect::<Vec<_>>()
                .join("\n"),
        ]
    }

    #[test]
    fn no_tag_is_left_of_an_echo_of_the_prompt_or_of_a_part() {
        for echo in echoes() {
            let kept = without_echo(&format!("user\n{echo}\n\nI begin."), PROMPT);
            assert!(
                !kept.contains("<promise>") && !kept.contains("<blocked>"),
                "{kept}"
            );
            assert!(
                kept.starts_with("user\n") && kept.ends_with("I begin."),
                "{kept}"
            );
        }
        let line = format!("Fix it. {TAG}");
        assert!(!claims(
            &line,
            &format!("Task:\n{line}\n\nNobody can answer you.")
        ));
    }

    #[test]
    fn the_agents_own_tag_counts_after_any_echo() {
        for echo in echoes().into_iter().chain([String::new()]) {
            for reply in [
                TAG.to_owned(),
                format!("It is all done.\n\n{TAG}"),
                format!("Done\n{TAG}\nBye."),
            ] {
                assert!(
                    claims(&format!("{echo}\n{reply}\n"), PROMPT),
                    "{echo}\n{reply}"
                );
            }
            let kept = without_echo(
                &format!("{echo}\nI tried.\n<blocked>no access</blocked>"),
                PROMPT,
            );
            assert_eq!(
                promise::blocked(&kept).as_deref(),
                Some("no access"),
                "{echo}"
            );
        }
    }

    #[test]
    fn an_agent_may_say_again_what_the_prompt_recalls_of_its_last_turn() {
        let reply = format!("The parser has moved, and all of its tests pass again. {TAG}");
        assert!(claims(
            &reply,
            &format!("Earlier:\n```\n**Action:** {reply}\n```\n\n{PROMPT}")
        ));
    }
}
