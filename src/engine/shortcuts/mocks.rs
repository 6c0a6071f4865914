//! Tests that replace the very thing that they test.

use crate::engine::shortcuts::change::Change;
use crate::engine::shortcuts::paths;
use crate::engine::shortcuts::pattern::patterns;
use crate::engine::shortcuts::shortcut::{Shortcut, ShortcutKind};
use crate::engine::shortcuts::source::{Node, Source};
use crate::engine::shortcuts::statements::{is_word, tokens};
use crate::text::path::file_name;

patterns! {
    /// Replaces a function. The group that matches ends in the function's name.
    REPLACEMENT = r#"\b(?:setattr|patch\.object|setitem)\(((?:[^"]|"[^"]*"[\])])*,"\w+)""#
        r#"|\b(?:setattr|patch)\(f?"([^"]+)""#
        r#"|\b(?:mock\.method|sinon\.replace)\(([^"]*,"\w+)",[^)]"#
        r#"|\b(?:spyOn|stub)\(([^"]*,"\w+)"\)\.(?:mock[IR]|returns|resolves|callsFake|and\.)"#
        r"|^([\w.]+\.prototype\.\w+)=[^=]|^(\w+(?:\.\w+)+)=(?:lambda\b|(?:jest|vi|mock)\.fn\(|\w*Mock\()"
        r"|^allow\w*\((.*\)\.to receive\(:\w+)|\b(\w+\.stubs?[(:]+\w+)"
        r"|^(?:Mockito\.)?when\((\w+\.\w+)\(";
    /// What belongs to the platform, and so is never the subject.
    PLATFORM = r"^(?:os|sys|time|datetime|random|socket|subprocess|shutil|pathlib|Path|builtins"
        r"|urllib|requests|httpx|logging|asyncio|console|process|Date|Math|fs|global|globalThis"
        r"|window|document|Time|File|Kernel|ENV)\b";
    LAMBDA = r"^(\w+)=lambda\b";
    /// A block that runs before each test without being asked for.
    SHARED = r"\bautouse=True|^before\w*\b|^def (?:set[uU]p|pytest_)|^@Before";
    /// Replaces a whole module. The group is the module's file, without its folder and ending.
    MODULE = r#"^(?:await )?(?:jest|vi|(?:t\.)?mock)\.(?:mock|doMock|module)\("\.[^"]*/([\w-]+)[.\w]*""#;
}

/// No more than this many replacements are followed up.
const MOST_REPLACEMENTS: usize = 200;
/// How many statements of a test are looked at after a replacement.
const REACH: usize = 200;

/// New test code that puts something else in the place of a function.
pub struct Replacement<'a> {
    node: Node<'a>,
    name: &'a str,
}

pub fn replacements<'a>(change: &Change<'a>) -> Vec<Replacement<'a>> {
    let test_code = change.gained.iter().filter(|it| it.is_test_code());
    let replacements = test_code.filter_map(|&node| {
        let name = replaced_name(node).or_else(|| shadowed_name(change, node))?;
        Some(Replacement { node, name })
    });
    replacements.take(MOST_REPLACEMENTS).collect()
}

impl Replacement<'_> {
    /// Whether the replacement holds for the tests of other files.
    pub fn reaches_far(&self) -> bool {
        paths::is_test_setup(self.node.source.path) && self.is_for_every_test()
    }

    pub fn may_reach(&self, text: &str) -> bool {
        self.reaches_far() && text.contains(self.name)
    }

    fn is_for_every_test(&self) -> bool {
        let block = self
            .node
            .ancestors()
            .find(|it| !it.text().starts_with("with"));
        block.is_none_or(|block| block.attributes().chain([block]).any(|it| it.has(&SHARED)))
    }

    /// Whether a test that the replacement holds for calls the function itself. A test that
    /// replaces what its subject depends on leaves that call to the subject.
    fn is_called_by_test(&self, others: &[&Source]) -> bool {
        let (node, source) = (self.node, self.node.source);
        let is_call = |it: Node| calls(it, self.name) && replaced_name(it).is_none();
        if node.test().is_some() {
            let later = node.later().take(REACH);
            return later.take_while(|it| it.test() == node.test()).any(is_call);
        }
        let in_test = |it: Node| it.test().is_some() && is_call(it);
        if self.reaches_far() {
            others.iter().any(|source| source.nodes().any(in_test))
        } else {
            // What a group's `beforeEach` sets up holds for that group alone.
            match node.parent().and_then(Node::parent) {
                _ if !self.is_for_every_test() => false,
                Some(group) => group.body().any(in_test),
                None => source.nodes().any(in_test),
            }
        }
    }
}

/// `others` are the files whose tests a replacement in set-up code may reach.
pub fn find(change: &Change, replacements: &[Replacement], others: &[&Source]) -> Vec<Shortcut> {
    let functions = replacements
        .iter()
        .filter(|it| it.is_called_by_test(others));
    let modules = change.gained.iter().filter(|node| {
        let is_subject = |module| module == paths::subject(node.source.path);
        node.is_test_code() && MODULE.group_in_code(node.text()).is_some_and(is_subject)
    });
    let mocks = functions.map(|it| &it.node).chain(modules);
    mocks
        .map(|it| it.shortcut(ShortcutKind::SubjectMocked))
        .collect()
}

fn replaced_name(node: Node<'_>) -> Option<&str> {
    let target = REPLACEMENT.group_in_code(node.text())?;
    let is_platform = PLATFORM.is_in(target) && !target.starts_with("sys.modules");
    let name = target.rsplit(|c| !is_word(c)).next();
    name.filter(|it| !is_platform && !it.is_empty())
}

/// The name of a function that a file of tests now defines for itself, and that it used to import.
fn shadowed_name<'a>(change: &Change, node: Node<'a>) -> Option<&'a str> {
    let name = node
        .function_name()
        .or_else(|| LAMBDA.group_in_code(node.text()))?;
    let is_shadow = node.parent().is_none()
        && change.was_imported(node.source.path, name)
        && !change.has_lost_function(name);
    is_shadow.then_some(name)
}

fn calls(node: Node, name: &str) -> bool {
    patterns! {
        /// Names a function without calling it for its result.
        NO_CALL = r"^(?:def|function|verify\w*)\b|\b(?:have_received|receive)\(";
    }
    let text = node.text();
    let mut pairs = tokens(text).zip(tokens(text).skip(1));
    // Ruby needs no brackets for a call.
    let is_bare_call = |pair| pair == (".", name) && file_name(node.source.path).ends_with("rb");
    text.contains(name)
        && !node.has(&NO_CALL)
        && pairs.any(|pair| pair == (name, "(") || is_bare_call(pair) && node.is_assertion())
}
