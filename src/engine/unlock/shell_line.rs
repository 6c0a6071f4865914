//! Whether a shell line holds a certain command anywhere. In doubt the answer is yes, because a
//! needless request costs less than a mail that nobody approved.

use crate::engine::guard::{SHELLS, base_name, is_interpreter};
use crate::text::shell;
use crate::text::shell::Simple;

/// Programs and shell words that run a command which stands among their arguments.
const WRAPPERS: &str = "alias builtin bundle bunx busybox caffeinate chronic cmd coproc direnv doas \
    docker dotenv env find fish flock function ionice ksh mise nix-shell npm npx parallel pipenv \
    pipx pnpm podman poetry script setsid source . ssh stdbuf strace su timeout trap unbuffer uv \
    uvx watch xargs yarn";
/// How deep to follow commands that run commands, and how many substitutions to read.
const MOST_LEVELS: usize = 4;
const MOST_SUBSTITUTIONS: usize = 150;
/// A line with a longer command is not taken apart word by word.
const MOST_WORDS: usize = 2000;

/// Whether `text` fits a pattern in which a star stands for anything.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let inside = text
        .strip_prefix(first)
        .and_then(|it| it.strip_suffix(last));
    inside
        .and_then(|inside| {
            let mut parts = middle.split('*');
            parts.try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

/// `start` is the command's first words, of which there is at least one.
pub fn holds(line: &str, start: &[String]) -> bool {
    let search = Search {
        start,
        whole: line.to_lowercase(),
    };
    search.in_line(line, 0) || search.in_line(&without_documents(line), 0)
}

struct Search<'a> {
    start: &'a [String],
    /// The whole line, in lower case.
    whole: String,
}

impl Search<'_> {
    fn in_line(&self, line: &str, level: usize) -> bool {
        let commands = shell::read(line);
        let substitutions = line.matches("$(").count() + line.matches('`').count() / 2;
        let is_too_much = level > MOST_LEVELS
            || commands.iter().any(|it| it.words.len() > MOST_WORDS)
            || (substitutions > MOST_SUBSTITUTIONS && !line.contains("<<"));
        if is_too_much {
            return self.start.iter().all(|word| self.is_mentioned(word));
        }
        // In `echo git push | sh`, any text of the line may be run.
        if commands.iter().any(runs_its_input) {
            let bare = line.replace(['\'', '"', '<'], ";");
            let mut pieces = shell::read(&bare).into_iter();
            if pieces.any(|it| self.starts_anywhere(&it.words)) {
                return true;
            }
        }
        let expands_documents = line.split("<<").skip(1).any(|after| {
            after
                .trim_start_matches(['-', ' '])
                .starts_with(shell::is_name)
        });
        commands.iter().any(|command| {
            let document = || format!("\"{}\"", command.input.replace('"', "'"));
            self.in_command(command, level)
                || (expands_documents
                    && !command.input.is_empty()
                    && self.in_line(&document(), level + 1))
        })
    }

    fn in_command(&self, command: &Simple, level: usize) -> bool {
        let (words, call) = (&command.words, command.call());
        let leads = words.len() - call.len();
        let is_lookup = call.is_empty() && words.first().is_some_and(|it| it == "command");
        if !is_lookup && (0..=leads).any(|at| self.starts(&words[at..])) {
            return true;
        }
        let Some((program, arguments)) = call.split_first() else {
            return false;
        };
        let program = base_name(program);
        if is_interpreter(&program) {
            return self.starts_anywhere(arguments);
        }
        let is_wrapper = SHELLS.contains(&program.as_str())
            || WRAPPERS.split_whitespace().any(|it| it == program)
            || (program == "git" && arguments.iter().any(|it| it == "foreach" || it == "--exec"));
        let is_line = |text: &&String| text.contains([' ', '\n', ';', '&', '|']);
        let mut lines = arguments.iter().chain([&command.input]).filter(is_line);
        is_wrapper
            && (self.starts_anywhere(arguments) || lines.any(|it| self.in_line(it, level + 1)))
    }

    fn starts_anywhere(&self, words: &[String]) -> bool {
        (0..words.len()).any(|at| self.starts(&words[at..]))
    }

    /// Whether these words are the command. Its options can stand anywhere, as in `git -C a push`.
    fn starts(&self, words: &[String]) -> bool {
        let (Some((program, wanted)), Some((first, arguments))) =
            (self.start.split_first(), words.split_first())
        else {
            return false;
        };
        let without_version = |word: &str| {
            let name = base_name(word);
            if is_interpreter(&name) {
                name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
                    .to_owned()
            } else {
                name
            }
        };
        let is_program = fits(&without_version(program), &without_version(first))
            || (is_variable(first) && self.is_mentioned(program));
        if !is_program {
            return false;
        }
        let mut rest = arguments;
        let mut skips_operands = false;
        for word in wanted {
            if word.starts_with('-') {
                skips_operands = true;
                if !arguments.iter().any(|it| self.is_word(word, it)) {
                    return false;
                }
                continue;
            }
            if word == "*" {
                skips_operands = true;
                continue;
            }
            let Some(at) = rest.iter().position(|it| self.is_word(word, it)) else {
                return false;
            };
            // What comes before the word must be options and their values.
            let is_option = |index: usize| rest[index].starts_with(['-', '+']);
            let is_reached = (0..at).all(|it| is_option(it) || (it > 0 && is_option(it - 1)));
            if !is_reached && !skips_operands && !word.starts_with('*') {
                return false;
            }
            rest = &rest[at + 1..];
        }
        true
    }

    fn is_word(&self, wanted: &str, word: &str) -> bool {
        let is_script = wanted.contains('.') && !wanted.contains('*');
        let has_more = word
            .strip_prefix(wanted)
            .is_some_and(|rest| rest.starts_with([':', '=']));
        fits(wanted, word)
            || has_more
            || has_letters(word, wanted)
            || (is_script && base_name(wanted) == base_name(word))
            || (is_variable(word) && self.is_mentioned(wanted))
    }

    /// Whether the word stands anywhere in the line, where a variable may have got it from.
    fn is_mentioned(&self, word: &str) -> bool {
        fits(&format!("*{}*", base_name(word)), &self.whole)
    }
}

fn is_variable(word: &str) -> bool {
    word.contains('$') && !word.contains(['=', '/', ' '])
}

/// Whether a cluster of short options, such as `-fr`, has all those of `wanted`.
fn has_letters(word: &str, wanted: &str) -> bool {
    let letters = |text: &'_ str| {
        let letters = text.strip_prefix('-')?;
        (!letters.is_empty() && letters.chars().all(|c| c.is_ascii_alphabetic()))
            .then(|| letters.to_owned())
    };
    letters(word)
        .zip(letters(wanted))
        .is_some_and(|(given, wanted)| wanted.chars().all(|c| given.contains(c)))
}

fn runs_its_input(command: &Simple) -> bool {
    command.call().split_first().is_some_and(|(program, rest)| {
        SHELLS.contains(&base_name(program).as_str())
            && rest.iter().all(|it| it.starts_with('-') || is_variable(it))
    })
}

/// The line without the text of its here-documents. A stray bracket or quote in such a text, as in
/// a commit's message, would otherwise hide the commands after the text.
fn without_documents(line: &str) -> String {
    let mut kept = String::new();
    let mut lines = line.lines();
    while let Some(line) = lines.next() {
        kept.extend([line, "\n"]);
        let last = line.rsplit_once("<<").and_then(|(_, after)| {
            let name = after.trim_start_matches(['-', ' ', '\'', '"', '\\']);
            name.split(|c| !shell::is_name(c)).next()
        });
        if let Some(last) = last.filter(|it| !it.is_empty())
            && lines.any(|it| it.trim() == last)
        {
            kept.extend([last, "\n"]);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has(line: &str, command: &str) -> bool {
        holds(line, &shell::read(command)[0].words)
    }

    #[test]
    fn a_command_is_found_wherever_the_line_holds_it() {
        let deep = format!("{}git push", "eval ".repeat(30));
        let wide = format!("echo $(git push) {}", "$(a)".repeat(300));
        for line in [
            "make && git push origin main | tail",
            "(cd a; CI=1 sudo -E /usr/bin/git push) &",
            "git -C app --no-pager push",
            "echo \"$(git push)\"",
            "echo `git push`",
            "diff <(git push) a",
            "bash -lc 'cd a && git push'",
            "timeout 5 sh -c \"git push\"",
            "ls | xargs -n1 git push",
            "find . -exec git push {} \\;",
            "ssh host 'git push'",
            "echo 'git push' | sh",
            "bash <<< 'git push'",
            "sh <<'END'\ngit push\nEND",
            "cat <<END\n$(git push)\nEND",
            "g=git; $g push",
            "for verb in push; do git $verb; done",
            "f() { git push; }; f",
            "\\git 'push'",
            "git \\\n  push",
            "git submodule foreach 'git push'",
            "git commit -m \"$(cat <<'END'\nA sad face :(\nEND\n)\" && git push",
            &deep,
            &wide,
        ] {
            assert!(has(line, "git push"), "{line}");
        }
        assert!(has("sh scripts/send.sh a", "./scripts/send.sh"));
        assert!(has("python3 ./send.py", "python send.py"));
        assert!(has("git push origin --force", "git push --force"));
        assert!(has("rm -fr a", "rm -rf"));
        assert!(has("sudo ls", "sudo"));
    }

    #[test]
    fn text_that_only_names_the_command_is_not_the_command() {
        for line in [
            "git status # then git push",
            "echo git push",
            "grep -r 'git push' docs",
            "git commit -m 'before git push'",
            "git stash push",
            "cat > notes.md <<'END'\nRun `git push`.\ngit push\nEND",
            "git commit -m \"$(cat <<'END'\nSay when to git push\nEND\n)\"",
        ] {
            assert!(!has(line, "git push"), "{line}");
        }
        assert!(!has("command -v sendmail", "sendmail"));
        assert!(!has("git push origin", "git push --force"));
    }
}
