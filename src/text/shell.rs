//! Reads a shell line into its simple commands, well enough to see what they run and where they
//! write. Nothing is expanded or run.

mod outline;
mod strict;

use std::iter::Peekable;
use std::str::Chars;

pub use self::outline::functions;
pub use self::strict::{Dialect, may_have_cut_output, script};

/// One simple command of a shell line, such as `CI=1 npm test > log`.
#[derive(Debug, Default, PartialEq)]
pub struct Simple {
    /// The command's words, without their quotes.
    pub words: Vec<String>,
    /// The files that output is redirected to.
    pub outputs: Vec<String>,
    /// The text of the command's here-document.
    pub input: String,
    /// How many subshells enclose the command.
    pub depth: usize,
}

/// Words that only lead up to the program that runs.
const LEADS: [&str; 17] = [
    "if", "then", "else", "elif", "while", "until", "do", "!", "{", "time", "sudo", "env", "exec",
    "command", "nohup", "nice", "export",
];

impl Simple {
    /// The program and its arguments.
    pub fn call(&self) -> &[String] {
        let (mut lead, mut rest) = (None, &self.words[..]);
        while let [word, after @ ..] = rest {
            let word = word.as_str();
            rest = match (lead, word) {
                // `command -v` only looks a program up.
                (Some("command"), "-v" | "-V") => &[],
                (Some(lead), _) if takes_a_value(lead, word) => after.get(1..).unwrap_or_default(),
                (Some(_), _) if word.starts_with('-') => after,
                _ if LEADS.contains(&word) => {
                    lead = Some(word);
                    after
                }
                _ if assignment(word).is_some() => after,
                _ => break,
            };
        }
        rest
    }

    /// The variables that the command sets.
    pub fn assignments(&self) -> impl Iterator<Item = (&str, &str)> {
        self.words[..self.words.len() - self.call().len()]
            .iter()
            .filter_map(|word| assignment(word))
    }
}

/// Whether this option of a leading word, such as `nice -n`, takes the next word as its value.
fn takes_a_value(lead: &str, option: &str) -> bool {
    matches!(
        (lead, option),
        ("nice", "-n" | "--adjustment")
            | ("env", "-u" | "--unset" | "-C" | "--chdir")
            | (
                "sudo",
                "-u" | "--user" | "-g" | "--group" | "-D" | "--chdir" | "-p" | "--prompt"
            )
            | ("time", "-f" | "--format" | "-o" | "--output")
            | ("exec", "-a")
    )
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=')
        .filter(|(name, _)| !name.is_empty() && name.chars().all(is_name))
}

/// Quotes a word so that a POSIX shell, or fish, reads the word unchanged.
pub fn quote(word: &str) -> String {
    // Inside quotes, fish would take a backslash as an escape.
    quoted(word, |c| {
        if matches!(c, '\'' | '\\') {
            format!("'\\{c}'")
        } else {
            c.to_string()
        }
    })
}

/// Quotes a word so that PowerShell reads the word unchanged.
pub fn quote_for_powershell(word: &str) -> String {
    quoted(word, |c| {
        c.to_string()
            .repeat(1 + usize::from(matches!(c, '\'' | '\u{2018}'..='\u{201b}')))
    })
}

fn quoted(word: &str, escape: fn(char) -> String) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain {
        word.to_owned()
    } else {
        format!("'{}'", word.chars().map(escape).collect::<String>())
    }
}

pub fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// What the next word is for.
#[derive(Default)]
enum Role {
    #[default]
    Word,
    Output,
    Input,
    Delimiter,
}

#[derive(Default)]
struct Reader {
    commands: Vec<Simple>,
    current: Simple,
    word: Option<String>,
    role: Role,
    depth: usize,
    /// For each here-document that starts on the next line, the index of its command and its
    /// closing line.
    documents: Vec<(usize, String)>,
    /// The text of each `$(…)`, which holds commands of its own.
    inner: Vec<String>,
}

pub fn read(line: &str) -> Vec<Simple> {
    /// No real command line has more substitutions than this.
    const MOST_PARTS: usize = 200;
    let (mut commands, mut parts) = (Vec::new(), vec![line.to_owned()]);
    for _ in 0..MOST_PARTS {
        let Some(part) = parts.pop() else { break };
        let mut reader = Reader::default();
        reader.read(&mut part.chars().peekable());
        commands.append(&mut reader.commands);
        parts.append(&mut reader.inner);
    }
    commands
}

impl Reader {
    fn read(&mut self, chars: &mut Peekable<Chars>) {
        let mut quoted = false;
        while let Some(c) = chars.next() {
            match c {
                '"' => {
                    quoted = !quoted;
                    self.word.get_or_insert_default();
                }
                '\\' => match chars.next_if(|next| !next.is_alphanumeric()) {
                    Some('\n') => {}
                    // Before a letter, a backslash is far more often part of a Windows path than an
                    // escape.
                    next => self.push(next.unwrap_or(c)),
                },
                '`' => self.substitute(chars.take_while(|&c| c != '`').collect()),
                '$' if chars.next_if_eq(&'(').is_some() => {
                    let mut depth = 1;
                    let inside = chars.take_while(|&c| {
                        depth += i32::from(c == '(') - i32::from(c == ')');
                        depth > 0
                    });
                    self.substitute(inside.collect());
                }
                _ if quoted => self.push(c),
                '\'' => self
                    .word
                    .get_or_insert_default()
                    .extend(chars.take_while(|&c| c != '\'')),
                '#' if self.word.is_none() => while chars.next_if(|&c| c != '\n').is_some() {},
                '>' | '<' => self.redirect(c, chars),
                '&' if chars.peek() == Some(&'>') => self.end_word(),
                ';' | '&' | '|' | '(' | ')' => {
                    self.end_command();
                    self.depth =
                        (self.depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
                }
                '\n' => {
                    self.end_command();
                    self.read_documents(chars);
                }
                _ if c.is_whitespace() => self.end_word(),
                _ => self.push(c),
            }
        }
        self.end_command();
    }

    fn push(&mut self, c: char) {
        self.word.get_or_insert_default().push(c);
    }

    /// Notes a command substitution. Its output is unknown, so a dollar sign stands for the output.
    fn substitute(&mut self, inside: String) {
        self.inner.push(inside);
        self.push('$');
    }

    fn redirect(&mut self, first: char, chars: &mut Peekable<Chars>) {
        self.word
            .take_if(|word| word.chars().all(|c| c.is_ascii_digit()));
        self.end_word();
        let mut operator = String::from(first);
        operator.extend(std::iter::from_fn(|| {
            chars.next_if(|c| "<>&|-".contains(*c))
        }));
        self.role = match operator.as_str() {
            "<<" | "<<-" => Role::Delimiter,
            ">" | ">>" | ">|" | "<>" => Role::Output,
            _ => Role::Input,
        };
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        match std::mem::take(&mut self.role) {
            Role::Word => self.current.words.push(word),
            Role::Output => self.current.outputs.push(word),
            Role::Delimiter => self.documents.push((self.commands.len(), word)),
            Role::Input => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.role = Role::Word;
        if self.current != Simple::default() {
            self.commands.push(Simple {
                depth: self.depth,
                ..std::mem::take(&mut self.current)
            });
        }
    }

    fn read_documents(&mut self, chars: &mut Peekable<Chars>) {
        for (index, last) in std::mem::take(&mut self.documents) {
            while chars.peek().is_some() {
                let line: String = chars.take_while(|&c| c != '\n').collect();
                if line.trim() == last {
                    break;
                }
                if let Some(command) = self.commands.get_mut(index) {
                    command.input.extend([line.as_str(), "\n"]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    #[cfg(unix)]
    use crate::sys::platform;

    fn calls(line: &str) -> Vec<String> {
        read(line)
            .iter()
            .map(|command| command.call().join("|"))
            .collect()
    }

    #[test]
    fn a_line_is_split_into_the_programs_that_it_runs() {
        assert_eq!(
            calls("CI=1 npm 'a b' \"c;d\" 2>&1 | tail && if x; then y; fi # z"),
            ["npm|a b|c;d", "tail", "x", "y", "fi"]
        );
        assert_eq!(
            calls("echo \"$(ls (a))\" `pwd`"),
            ["echo|$|$", "pwd", "ls", "a"]
        );
    }

    #[test]
    fn the_options_of_what_leads_up_to_a_program_are_not_the_program() {
        for lead in [
            "nice -n 10",
            "env -i -u CI A=1",
            "sudo -E -u ci --",
            "time -p nice -5",
            "command -p",
        ] {
            assert_eq!(calls(&format!("{lead} make -j 2")), ["make|-j|2"], "{lead}");
        }
        assert_eq!(calls("command -v make; nice -n"), ["", ""]);
    }

    #[test]
    fn a_here_document_is_text_and_no_command() {
        let commands = read("cat <<'END' > out.md\nmv a b\nEND\nls");
        assert_eq!(
            (&commands[0].outputs[..], commands[0].input.as_str()),
            (&["out.md".to_owned()][..], "mv a b\n")
        );
        assert_eq!(commands[1].words, ["ls"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn single_quotes_hide_anything(text in "[a\"`$()<>|&;#\\\\\n é]{0,30}") {
            let _ = read(&text);
            prop_assert_eq!(calls(&format!("echo '{text}'")), [format!("echo|{text}")]);
        }
    }

    #[cfg(feature = "board")]
    #[test]
    fn powershell_has_every_kind_of_single_quote_doubled() {
        assert_eq!(quote_for_powershell("C:\\Bo’s $x'"), "'C:\\Bo’’s $x'''");
    }

    #[cfg(unix)]
    #[test]
    fn a_shell_reads_a_quoted_word_back_as_it_was() {
        let awkward = "it's \"$(echo x)\" `echo y` \\' \\\\ ; é\n*";
        let output = platform::shell(&format!("printf %s {}", quote(awkward)))
            .output()
            .unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), awkward);
    }
}
