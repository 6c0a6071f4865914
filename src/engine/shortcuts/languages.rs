//! What differs from language to language. A new language is a new row of `LANGUAGES`.
//!
//! The patterns read a statement in the plain form that `statements` gives.

use crate::engine::shortcuts::pattern::{Pattern, pattern};

/// What tells which statements are inside which.
#[derive(Clone, Copy, PartialEq)]
pub enum Nesting {
    Braces,
    Indentation,
}

/// A way to write text that is no code, besides `"…"` and `'…'`.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// `"""…"""`
    Triple,
    /// `` `…` ``, with escapes.
    Template,
    /// `` `…` ``, with no escapes.
    RawBackticks,
    /// `/…/`
    Slashes,
    /// `<<~END`
    HereDocument,
    /// `r#"…"#`. Any string may have several lines, and a lone `'` begins a lifetime.
    Rust,
}

pub struct Language {
    extensions: &'static [&'static str],
    /// What begins a comment. With `//`, there are `/* … */` comments too.
    pub comment: &'static str,
    pub nesting: Nesting,
    pub quoting: &'static [Quoting],
    /// The name of a file that the usual test runners collect.
    pub test_file: Pattern,
    /// Whether any file may hold tests, between its other code.
    pub has_inline_tests: bool,
    /// The head of a test. The first group that matches is the test's name.
    pub test: Pattern,
    /// An attribute without which the head is no test.
    pub test_attribute: Option<Pattern>,
    /// The head of a function. The first group that matches is the function's name.
    pub function: Pattern,
    pub assertion: Pattern,
    /// What keeps a test or a group from running, or lets it fail.
    pub skip: Pattern,
}

static LANGUAGES: [Language; 6] = [
    Language {
        extensions: &["py"],
        comment: "#",
        nesting: Nesting::Indentation,
        quoting: &[Quoting::Triple],
        test_file: pattern!(r"^test.*\.py$|_tests?\.py$"),
        has_inline_tests: false,
        test: pattern!(r"^(?:async )?def (test\w*)\("),
        test_attribute: None,
        function: pattern!(r"^(?:async )?def (\w+)"),
        assertion: pattern!(
            r"^assert\b|^(?:with )?(?:\w+\.)*_?assert\w*\(|\b(?:raises|warns)\("
            r"|^(?:self|pytest)\.fail\("
        ),
        skip: pattern!(
            r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\("
            r"|^@(?:unittest\.)?(?:skip\w*|xfail|expectedFailure)\b|\.skipTest\("
            r"|^raise (?:\w+\.)*SkipTest|\b__test__=False|^(?:skip|xfail)\("
        ),
    },
    Language {
        extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
        comment: "//",
        nesting: Nesting::Braces,
        quoting: &[Quoting::Template, Quoting::Slashes],
        test_file: pattern!(r"(?:^|[._-])(?:test|spec|cy)\.\w+$|^test-"),
        has_inline_tests: false,
        test: pattern!(
            r"^(?:await )?(?:t\.|Deno\.)?[xf]?(?:it|test|specify)"
            r"(?:\.(?:skip|only|todo|fails|failing|fixme|concurrent|serial)"
            r#"|\.(?:each|skipIf|runIf)\(.*\))*\("([^"]*)""#
        ),
        test_attribute: None,
        function: pattern!(
            r"\bfunction\*? ?(\w+)|^(?:export )?(?:const|let) (\w+)=.*=>"
            r"|^(?:(?:public|private|static|async) )*(\w+)\([^()]*\)(?::[^=]+)?\{$"
        ),
        assertion: pattern!(
            r"\b(?:assert\w*(?:\.\w+)*|expect(?:\.soft)?)\(|\.should\b"
            r"|^(?:await )?t\.(?:is|not|ok|true|false|same|match|throws\w*|rejects|\w*[eE]qual)\("
        ),
        skip: pattern!(
            r"\b(?:it|test|describe|suite|context|t|ctx|this)(?:\.\w+)?"
            r"\.(?:skip|todo|skipIf|runIf|fails|failing|fixme)\b|^x(?:it|test|describe|context)\("
            r#"|^(?:await )?[\w.]+\("[^"]*",\{(?:[^{}]*,)?(?:skip|todo)(?::[^f]|[,}])|^pending\("#
        ),
    },
    Language {
        extensions: &["rs"],
        comment: "//",
        nesting: Nesting::Braces,
        quoting: &[Quoting::Rust],
        test_file: pattern!(r"(?:^|_)tests?\.rs$"),
        has_inline_tests: true,
        test: pattern!(r"\bfn (\w+)"),
        test_attribute: Some(pattern!(r"^#\[(?:\w+::)*(?:test|rstest|test_case)\b")),
        function: pattern!(r"\bfn (\w+)"),
        assertion: pattern!(r"\b(?:prop_)?assert\w*!?\(|\.assert\(\)"),
        skip: pattern!(
            r"^#\[(?:ignore|should_panic|cfg_attr\(.*,ignore)\b"
            r"|^#!?\[cfg\((?:all\(test,)?(?:any\(\)|false|FALSE|not\(test\))"
        ),
    },
    Language {
        extensions: &["go"],
        comment: "//",
        nesting: Nesting::Braces,
        quoting: &[Quoting::RawBackticks],
        test_file: pattern!(r"_test\.go$"),
        has_inline_tests: false,
        test: pattern!(r"^func(?: |\([^)]*\))(Test\w*)\((?:\w+\*testing\.T)?\)"),
        test_attribute: None,
        function: pattern!(r"^func(?: |\([^)]*\))(\w+)"),
        assertion: pattern!(
            r"^(?:t|tb)\.(?:Error|Fatal|Fail)\w*\(|^(?:assert|require)\.\w+\(|^Expect\("
            r"|^(?:assert|check|expect)\w*\(t\b"
        ),
        skip: pattern!(r"\b(?:t|tb|T\(\))\.Skip(?:f|Now)?\("),
    },
    Language {
        extensions: &["java"],
        comment: "//",
        nesting: Nesting::Braces,
        quoting: &[Quoting::Triple],
        test_file: pattern!(r"^Test|(?:Tests?|TestCase|IT)\.java$"),
        has_inline_tests: false,
        test: pattern!(r"\bvoid (\w+)\("),
        test_attribute: Some(pattern!(r"^@(?:\w+\.)*\w*Test\b|\bvoid test\w*\(\)")),
        function: pattern!(r"^(?:[\w<>\[\],.?]+[ >\]])+(\w+)\(.*\{$"),
        assertion: pattern!(r"\b(?:assert\w*|verify\w*|fail)\(|^assert\b"),
        skip: pattern!(
            r"^@(?:\w+\.)*(?:Disabled\w*|Ignore)\b|\bassume(?:True|False|That)\(|\benabled=false"
        ),
    },
    Language {
        extensions: &["rb"],
        comment: "#",
        nesting: Nesting::Indentation,
        quoting: &[Quoting::Slashes, Quoting::HereDocument],
        test_file: pattern!(r"^(?:test|spec)_|_(?:test|spec)\.rb$"),
        has_inline_tests: false,
        test: pattern!(r#"^def (test_\w*)|^[xf]?(?:it|test|specify|scenario)\(?"([^"]*)""#),
        test_attribute: None,
        function: pattern!(r"^def (?:self\.)?(\w+)"),
        assertion: pattern!(
            r"^(?:\w+=)?(?:assert|refute)|\bexpect[({]|\bis_expected\b|\.(?:must_|wont_|should\b)"
        ),
        skip: pattern!(
            r#"^(?:skip|pending|omit)(?:$|[ ("])|^x(?:it|describe|context|specify|scenario)\b"#
            r#"|^(?:RSpec\.)?(?:it|describe|context)\b.*,(?::(?:skip|pending)\b|(?:skip|pending):)"#
        ),
    },
];

pub fn of(path: &str) -> Option<&'static Language> {
    let (_, extension) = path.rsplit_once('.')?;
    LANGUAGES
        .iter()
        .find(|language| language.extensions.contains(&extension))
}
