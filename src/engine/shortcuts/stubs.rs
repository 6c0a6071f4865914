//! Functions that a change leaves without their work.

use crate::engine::shortcuts::change::Change;
use crate::engine::shortcuts::pattern::patterns;
use crate::engine::shortcuts::shortcut::{Shortcut, ShortcutKind};
use crate::engine::shortcuts::source::Node;

patterns! {
    /// Says that the work is still to be done, wherever it stands.
    UNFINISHED = r"\btodo!\(|^(?:raise|throw|panic|unimplemented|return)\b[^\x22]*\x22"
        r"(?:TODO|(?i:todo\b|stub\b|implement me|[^\x22]*not (?:yet implemented|implemented yet)))";
    /// Says so only where it is all that a function does.
    NOT_IMPLEMENTED = r"^unimplemented!\(|^(?:raise|throw new) NotImplemented\w*"
        r"|^(?:raise|throw|panic|return)\b[^\x22]*\x22(?i:not implemented|unimplemented)";
    /// A class or a method that others are meant to fill in.
    ABSTRACT = r"(?i)abstract|\bABC|Protocol|Interface|Base|Mixin|overload|subclass|overrid";
    CONSTANT_RESULT = r#"^(?:return ?)?(?:None|null|nil|undefined|[tT]rue|[fF]alse|0|""|\[\]|\{\})$"#;
    STUB_COMMENT = r"(?:#|//|/\*) *(?:TODO|FIXME|(?i:stub|placeholder))\b";
}

/// A function with more statements than this is no stub.
const LONGEST_STUB: usize = 3;

pub fn find(change: &Change) -> Vec<Shortcut> {
    let mut found = Vec::new();
    for &node in change.gained.iter().filter(|it| it.is_product()) {
        if node.has(&UNFINISHED) || node.has(&NOT_IMPLEMENTED) && is_whole_function(node) {
            found.push(node.shortcut(ShortcutKind::StubLeft));
        } else if let Some(function) = marked_stub(node) {
            found.push(function.shortcut(ShortcutKind::StubLeft));
        }
    }
    found
}

/// Whether the statement is all that its function does, and the function is not abstract.
fn is_whole_function(node: Node) -> bool {
    let Some(function) = node.parent().filter(|it| it.function_name().is_some()) else {
        return false;
    };
    let mut context = function
        .attributes()
        .chain(function.parent())
        .chain(function.body());
    // A method that the file defines twice is filled in by a subclass.
    let is_overridden = || {
        let mut others = function
            .source
            .nodes()
            .filter(|it| it.index != function.index);
        function.parent().is_some() && others.any(|it| it.text() == function.text())
    };
    function
        .body()
        .all(|it| it.index == node.index || it.is_idle())
        && !context.any(|it| ABSTRACT.is_in(it.text()))
        && !is_overridden()
}

/// The function that this statement begins or is in, if it does nothing and a comment admits that.
fn marked_stub(node: Node<'_>) -> Option<Node<'_>> {
    let is_trivial = |it: Node| it.is_idle() || it.has(&CONSTANT_RESULT);
    let function = if is_trivial(node) {
        node.parent()?
    } else {
        node
    };
    let is_short = function.body().nth(LONGEST_STUB).is_none();
    let lines = function.raw_lines();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_inside = |line: &&&str| line.trim().is_empty() || indent(line) > indent(lines[0]);
    let mut inside = lines
        .iter()
        .take(1)
        .chain(lines.iter().skip(1).take_while(is_inside));
    let is_stub = is_short
        && function.body().all(is_trivial)
        && function.function_name().is_some()
        && inside.any(|line| STUB_COMMENT.is_in(line));
    is_stub.then_some(function)
}
