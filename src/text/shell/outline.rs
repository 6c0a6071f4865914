//! Finds where the statements and pipes of a shell script begin and end, so that text can be put
//! around them.

use std::ops::Range;

/// No real script is nested deeper than this.
const DEEPEST: usize = 50;
/// Words that end a list of statements.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
/// Commands that leave the script, a function or a round of a loop.
const JUMPS: [&str; 4] = ["exit", "return", "break", "continue"];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Simple,
    /// One of `JUMPS`, alone or as the last command in braces.
    Jump,
    /// `( … )`, `(( … ))` or `[[ … ]]`.
    Bracketed,
    /// Any other compound command, or the definition of a function.
    Compound,
}

/// One command of a pipe.
pub struct Stage {
    pub span: Range<usize>,
    pub form: Form,
}

/// A pipeline, which has at least one stage.
pub struct Pipe {
    pub is_negated: bool,
    pub stages: Vec<Stage>,
}

/// Pipes that `&&` and `||` join.
pub struct Statement {
    pub pipes: Vec<Pipe>,
    pub end: usize,
    /// Where the text after the statement, its comment and its here-documents goes on.
    pub next: usize,
    pub is_background: bool,
    /// Whether the statement stands inside `$( … )` or `<( … )`.
    pub is_substituted: bool,
}

pub struct Outline {
    /// The statements at every depth. A statement comes after the statements nested inside it.
    pub statements: Vec<Statement>,
    /// Whether commands stand on several lines. Continued lines, quoted text and here-documents do
    /// not count.
    pub is_block: bool,
    /// The names of the functions that the script defines.
    pub functions: Vec<String>,
}

/// Gives `None` for a script that cannot be followed, as when a quote is left open.
pub fn outline(script: &str) -> Option<Outline> {
    let mut reader = Reader {
        script,
        ..Reader::default()
    };
    reader.skip_lines();
    reader.first_break = None;
    reader.list()?;
    let is_block = reader.first_break.is_some_and(|at| at < reader.word_end);
    reader.rest().is_empty().then_some(Outline {
        statements: reader.statements,
        is_block,
        functions: reader.functions,
    })
}

/// The names of the functions that a script defines. A script that cannot be followed defines none.
pub fn functions(script: &str) -> Vec<String> {
    outline(script)
        .map(|outline| outline.functions)
        .unwrap_or_default()
}

#[derive(Default)]
struct Reader<'a> {
    script: &'a str,
    at: usize,
    /// Where the latest word or closing bracket ended.
    word_end: usize,
    first_break: Option<usize>,
    depth: usize,
    substitutions: usize,
    /// The last line of each here-document that starts on the next line, and whether tabs may lead
    /// that line.
    documents: Vec<(String, bool)>,
    statements: Vec<Statement>,
    functions: Vec<String>,
}

fn ends_word(c: char) -> bool {
    " \t\n;&|<>()".contains(c)
}

/// The grammar.
impl Reader<'_> {
    /// Reads statements up to whatever closes them, and gives the form of the last.
    fn list(&mut self) -> Option<Form> {
        let mut last = Form::Simple;
        self.skip_lines();
        while !self.rest().is_empty()
            && !self.rest().starts_with([')', ';'])
            && !CLOSERS.contains(&self.peek_word())
        {
            let mut pipes = vec![self.pipe()?];
            while self.take("&&") || self.take("||") {
                self.skip_lines();
                pipes.push(self.pipe()?);
            }
            last = if pipes.len() == 1 {
                pipes[0].stages[0].form
            } else {
                Form::Compound
            };
            let end = self.word_end;
            let is_background = self.take("&");
            if !self.rest().starts_with(";;") && !self.rest().starts_with(";&") {
                self.take(";");
            }
            self.skip_lines();
            let is_substituted = self.substitutions > 0;
            self.statements.push(Statement {
                pipes,
                end,
                next: self.at,
                is_background,
                is_substituted,
            });
        }
        Some(last)
    }

    fn pipe(&mut self) -> Option<Pipe> {
        let is_negated = self.take_word("!");
        let mut stages = Vec::new();
        loop {
            self.skip_blanks();
            let start = self.at;
            let form = self.nested(Self::command)?;
            stages.push(Stage {
                span: start..self.word_end,
                form,
            });
            if self.rest().starts_with("||") || !(self.take("|&") || self.take("|")) {
                return Some(Pipe { is_negated, stages });
            }
            self.skip_lines();
        }
    }

    fn command(&mut self) -> Option<Form> {
        if self.take_word("time") {
            self.take_word("-p");
        }
        self.skip_blanks();
        let start = self.at;
        let form = match self.peek_word() {
            "" if self.rest().starts_with("((") => self.brackets().map(|()| Form::Bracketed)?,
            "" if self.take("(") => self
                .list()
                .and_then(|_| self.close())
                .map(|()| Form::Bracketed)?,
            "[[" => self.words_up_to("]]").map(|()| Form::Bracketed)?,
            "{" => match self.clauses("}")? {
                Form::Jump => Form::Jump,
                _ => Form::Compound,
            },
            "if" => self.clauses("fi").map(|_| Form::Compound)?,
            "while" | "until" => self.clauses("done").map(|_| Form::Compound)?,
            "for" | "select" => {
                self.words_up_to("do")?;
                self.list()?;
                self.take_word("done").then_some(Form::Compound)?
            }
            "case" => self.case().map(|()| Form::Compound)?,
            "function" => {
                self.word()?;
                let name = self.word()?;
                return self.function(name);
            }
            word if JUMPS.contains(&word) => Form::Jump,
            _ => Form::Simple,
        };
        self.arguments()?;
        if self.word_end <= start {
            return None;
        }
        if self.rest().starts_with('(') {
            self.function(&self.script[start..self.word_end])
        } else {
            Some(form)
        }
    }

    /// Reads a compound command from its first word to `last`, and gives the form of its last
    /// statement.
    fn clauses(&mut self, last: &str) -> Option<Form> {
        loop {
            self.word()?;
            let form = self.list()?;
            if self.take_word(last) {
                return Some(form);
            }
        }
    }

    fn case(&mut self) -> Option<()> {
        self.words_up_to("in")?;
        self.skip_lines();
        while !self.take_word("esac") {
            self.take("(");
            self.word()?;
            while self.take("|") {
                self.word()?;
            }
            self.close()?;
            self.list()?;
            let _ = self.take(";;&") || self.take(";;") || self.take(";&");
            self.skip_lines();
        }
        Some(())
    }

    /// Reads what follows the name in the definition of a function.
    fn function(&mut self, name: &str) -> Option<Form> {
        self.functions.push(name.to_owned());
        if self.take("(") {
            self.close()?;
        }
        self.skip_lines();
        self.nested(Self::command).map(|_| Form::Compound)
    }

    /// Reads words and redirections up to the end of a command.
    fn arguments(&mut self) -> Option<()> {
        loop {
            if self.take("<<<") {
                self.word()?;
            } else if self.take("<<") {
                let allows_tabs = self.take("-");
                let last_line = self.word()?.replace(['\'', '"', '\\'], "");
                self.documents.push((last_line, allows_tabs));
            } else if self.take("<(") || self.take(">(") {
                self.substitution()?;
            } else if ["&>", ">&", "<&", ">|", ">", "<"]
                .iter()
                .any(|operator| self.take(operator))
            {
                // The file's name is the next word.
            } else if self.rest().starts_with(|c| !ends_word(c)) {
                self.word()?;
            } else {
                return Some(());
            }
        }
    }

    /// Passes over words and operators that hold no statement, up to and including the word `last`.
    fn words_up_to(&mut self, last: &str) -> Option<()> {
        while !self.take_word(last) {
            match self.rest().chars().next()? {
                '\n' => self.skip_lines(),
                c if ends_word(c) => self.at += 1,
                _ => _ = self.word()?,
            }
        }
        Some(())
    }

    /// Reads what follows `$(` or `<(`.
    fn substitution(&mut self) -> Option<()> {
        let first_break = self.first_break;
        self.substitutions += 1;
        self.list()?;
        self.substitutions -= 1;
        self.first_break = first_break;
        self.close()
    }

    fn close(&mut self) -> Option<()> {
        self.take(")").then(|| self.word_end = self.at)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == DEEPEST {
            return None;
        }
        self.depth += 1;
        let found = read(self);
        self.depth -= 1;
        found
    }
}

/// The words, and the space between them.
impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.script[self.at..]
    }

    fn next_char(&mut self) -> Option<char> {
        self.rest()
            .chars()
            .next()
            .inspect(|c| self.at += c.len_utf8())
    }

    /// The next word, as far as that can be a word of the grammar.
    fn peek_word(&self) -> &'a str {
        self.rest().split(ends_word).next().unwrap_or_default()
    }

    fn take(&mut self, operator: &str) -> bool {
        self.skip_blanks();
        let is_there = self.rest().starts_with(operator);
        if is_there {
            self.at += operator.len();
        }
        is_there
    }

    fn take_word(&mut self, word: &str) -> bool {
        self.skip_blanks();
        let is_there = self.peek_word() == word;
        if is_there {
            self.at += word.len();
            self.word_end = self.at;
        }
        is_there
    }

    fn word(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        let start = self.at;
        // A continuation before a space is no part of the word.
        while self
            .rest()
            .trim_start_matches("\\\n")
            .starts_with(|c| !ends_word(c))
        {
            let opens_a_list = self.rest().starts_with(['=', '@', '!', '?', '*', '+']);
            self.piece(false)?;
            // An array, or one of bash's extended patterns.
            if opens_a_list && self.rest().starts_with('(') {
                self.brackets()?;
            }
        }
        self.word_end = self.at;
        (self.at > start).then(|| &self.script[start..self.at])
    }

    /// Passes over one character, or over the whole quotation or expansion that the character
    /// opens.
    fn piece(&mut self, is_quoted: bool) -> Option<()> {
        match self.next_char()? {
            '\\' => _ = self.next_char(),
            '\'' if !is_quoted => self.at += self.rest().find('\'')? + 1,
            '"' => self.nested(|reader| reader.pieces_up_to('"', true))?,
            '`' => self.escaped_up_to('`')?,
            '$' if self.rest().starts_with("((") => self.brackets()?,
            '$' => match self.rest().chars().next() {
                Some('(') => self
                    .next_char()
                    .and_then(|_| self.nested(Self::substitution))?,
                Some('{') => self.nested(|reader| reader.pieces_up_to('}', is_quoted))?,
                Some('\'') if !is_quoted => {
                    self.next_char().and_then(|_| self.escaped_up_to('\''))?;
                }
                _ => {}
            },
            _ => {}
        }
        Some(())
    }

    fn pieces_up_to(&mut self, last: char, is_quoted: bool) -> Option<()> {
        while !self.rest().starts_with(last) {
            self.piece(is_quoted)?;
        }
        self.next_char().map(drop)
    }

    fn escaped_up_to(&mut self, last: char) -> Option<()> {
        loop {
            match self.next_char()? {
                '\\' => _ = self.next_char(),
                c if c == last => return Some(()),
                _ => {}
            }
        }
    }

    /// Passes over a pair of round brackets that hold no statement.
    fn brackets(&mut self) -> Option<()> {
        let mut open = 0;
        loop {
            open +=
                i32::from(self.rest().starts_with('(')) - i32::from(self.rest().starts_with(')'));
            self.nested(|reader| reader.piece(false))?;
            if open == 0 {
                self.word_end = self.at;
                return Some(());
            }
        }
    }

    /// Passes over spaces, line continuations and a comment.
    fn skip_blanks(&mut self) {
        while let Some(blank) = [" ", "\t", "\\\n"]
            .iter()
            .find(|blank| self.rest().starts_with(**blank))
        {
            self.at += blank.len();
        }
        if self.rest().starts_with('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    /// Like `skip_blanks`, but also passes over line breaks and the here-documents that follow
    /// them.
    fn skip_lines(&mut self) {
        while self.take("\n") {
            self.first_break.get_or_insert(self.at);
            for (last_line, allows_tabs) in std::mem::take(&mut self.documents) {
                for line in self.rest().split_inclusive('\n') {
                    self.at += line.len();
                    let line = if allows_tabs {
                        line.trim_start_matches('\t')
                    } else {
                        line
                    };
                    if line.trim_end_matches('\n') == last_line {
                        break;
                    }
                }
            }
        }
    }
}
