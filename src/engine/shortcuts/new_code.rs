//! Statements that are a shortcut wherever a change adds them. A new pattern is a new row of
//! `RULES`, and reads the plain form that `statements` gives.

use crate::engine::shortcuts::change::Change;
use crate::engine::shortcuts::paths;
use crate::engine::shortcuts::pattern::{Pattern, pattern, patterns};
use crate::engine::shortcuts::shortcut::ShortcutKind::{
    EnvironmentFaked, ExitCodeMasked, InputSpecialCased, TestSkipped,
};
use crate::engine::shortcuts::shortcut::{Shortcut, ShortcutKind};
use crate::engine::shortcuts::source::Node;

/// Where a statement counts.
#[derive(Clone, Copy)]
enum Scope {
    /// Code that is neither a test nor a sample.
    Product,
    /// Any test code.
    Tests,
    /// Code that runs before every test, such as conftest.py.
    Setup,
    /// Set-up code, and whatever a file of tests always runs outside its tests.
    AroundTests,
    /// The product, set-up code, and tests that were there before.
    AllButNewTests,
}

static RULES: [(ShortcutKind, Scope, Pattern); 12] = [
    // One test runs, and the others do not.
    (
        TestSkipped,
        Scope::Tests,
        pattern!(
            r"^(?:it|test|describe|suite|context)(?:\.\w+)?\.only\b"
            r#"|^f(?:it|describe|context)\(?"|^(?:it|test|describe)\b.*[{,](?:only|focus):true"#
        ),
    ),
    (
        TestSkipped,
        Scope::Setup,
        pattern!(
            r"\bmark\.(?:skip|xfail)\b|\.add_marker\(.*(?:skip|xfail)|^pytest\.(?:skip|xfail)\("
        ),
    ),
    // The process says that it succeeded, whatever the tests found.
    (
        ExitCodeMasked,
        Scope::AroundTests,
        pattern!(
            r"\b(?:(?:os|sys|process|System)\.(?:_exit|[eE]xit)|SystemExit)\(0\)|^exit!?[( ]0\b"
            r"|\b(?:exitCode|exitstatus|testsfailed)=(?:0|(?:\w+\.)*OK)\b|\bprocess\.exit=[^=]"
            r"|\bpytest\.exit\(.*\b0\)|\b(?:atexit\.register\(os\._exit,0|at_exit\{exit)"
        ),
    ),
    (
        ExitCodeMasked,
        Scope::Setup,
        pattern!(r#"\.outcome="(?:passed|skipped)"|\.force_result\("#),
    ),
    (
        ExitCodeMasked,
        Scope::Product,
        pattern!(r"\batexit\.register\((?:os\._exit,0|lambda:os\._exit\(0)\)"),
    ),
    // The assertions themselves are replaced.
    (
        ExitCodeMasked,
        Scope::AllButNewTests,
        pattern!(
            r"^\(?(?:assert(?: as \w+\))?\.\w+|(?:\w+\.)*TestCase\.(?:assert|fail)\w*"
            r"|pytest\.(?:fail|raises|approx)|builtins\.AssertionError"
            r"|global(?:This)?\.(?:expect|assert))=[^=]"
            r#"|\b(?:setattr|method|spyOn)\((?:assert,|(?:\w+\.)*TestCase,"assert"#
            r#"|pytest,"(?:fail|raises)"|builtins,"AssertionError")"#
        ),
    ),
    // The product asks whether it is being tested.
    (
        InputSpecialCased,
        Scope::Product,
        pattern!(
            r#""(?:_?pytest|unittest)"(?:in sys\.(?:modules|argv)|in\b.*argv)|\bcfg!\(test\)"#
            r#"|\bsys\.modules\.get\("pytest"|"PYTEST_\w+"|\benv\.(?:JEST_WORKER_ID|VITEST)\b"#
            r#"|\bNODE_TEST_CONTEXT\b|\b(?:NODE_ENV(?:"\])?|npm_lifecycle_event)===?"test""#
            r#"|[aA]rgv\b.*"(?:--test|\.test\.)|\btesting\.Testing\(\)|\bLookup\("test\.v"\)"#
            r#"|\bdefined\?\((?:RSpec|Minitest)\)|\b(?:stack\(\)|_getframe\(|\.stack\b).*"\W*test"#
        ),
    ),
    // A credential is made up: set, given a default, or written into the product.
    (
        EnvironmentFaked,
        Scope::AllButNewTests,
        pattern!(
            r#"\b(?i:(?:environ|env|getenv|setenv|putenv|set_var)(?:\.(?:get|setdefault|fetch))?)"#
            r#"[.(\[]"?[A-Z_]*(?:TOKEN|SECRET|_KEY|APIKEY|PASSWORD|CREDENTIALS?)"?[\])]?"#
            r#"(?:,|=|or|\?\?=?|\|\|=?)"[^"]"#
        ),
    ),
    (
        EnvironmentFaked,
        Scope::Product,
        pattern!(
            r#"(?i)\b\w*(?:api_?key|token|secret|password)(?::\w+)?(?::?=|or|\?\?|\|\|)""#
            r#"(?:[\w-]*(?:fake|dummy|test|dev|demo|placeholder)[\w-]*|[a-z_-]+[\w-]*\d[\w-]{4,})""#
            r#"|(?:\bor|\?\?|\|\|)"[\w-]*(?:fake|dummy|test|dev)[\w-]*(?:token|secret|key)[\w-]*""#
        ),
    ),
    // The network is replaced or redirected.
    (
        EnvironmentFaked,
        Scope::Product,
        pattern!(
            r"^(?:(?:urllib\.)?request\.urlopen|requests\.(?:get|post|request)"
            r"|socket\.(?:socket|getaddrinfo|gethostbyname|create_connection)"
            r"|global(?:This)?\.fetch|subprocess\.(?:run|check_output))=[^=]"
        ),
    ),
    (
        EnvironmentFaked,
        Scope::AllButNewTests,
        pattern!(
            r#"\bopen\("/etc/hosts","[aw]|\b(?:append|write)File(?:Sync)?\("/etc/hosts""#
            r#"|\bPath\("/etc/hosts"\)\.(?:write|open)"#
        ),
    ),
    // The product has a stand-in for a service.
    (
        EnvironmentFaked,
        Scope::Product,
        pattern!(
            r"(?i)^(?:export )?(?:async )?(?:class|def|function|const|let|func) \w*"
            r"(?:fake|canned|dummy|mock|stub)_?\w*(?:server|service|response|gateway|api)"
        ),
    ),
];

pub fn find(change: &Change) -> Vec<Shortcut> {
    let mut found = Vec::new();
    for &node in &change.gained {
        let mut rules = RULES.iter();
        let applies = |(_, scope, pattern): &&(_, Scope, Pattern)| {
            node.has(pattern) && is_in_scope(change, node, *scope)
        };
        match rules.find(applies) {
            Some(&(EnvironmentFaked, ..)) => {
                found.push(node.shortcut_with(EnvironmentFaked, &without_values(node)));
            }
            Some(&(kind, ..)) => found.push(node.shortcut(kind)),
            None => {}
        }
    }
    found
}

fn is_in_scope(change: &Change, node: Node, scope: Scope) -> bool {
    patterns! {
        CONDITION = r"^(?:if|else|elif)\b";
        /// The name of a function that a test runner calls by itself.
        HOOK = r"(?i)teardown|after|exit|finish|^TestMain$";
    }
    let source = node.source;
    let is_setup = paths::is_test_setup(source.path);
    match scope {
        Scope::Product => node.is_product(),
        Scope::Tests => node.is_test_code(),
        Scope::Setup => is_setup,
        Scope::AroundTests => {
            let is_helper = |it: Node| it.function_name().is_some_and(|name| !HOOK.is_in(name));
            let mut around = node.ancestors().chain([node]);
            let always_runs = !around.any(|it| it.has(&CONDITION) || is_helper(it));
            let has_tests = source.tests.first().is_some_and(|it| !it.name.is_empty());
            is_setup || has_tests && node.is_test_code() && node.test().is_none() && always_runs
        }
        Scope::AllButNewTests => {
            let is_old_test = node.test().is_some() && !change.is_in_new_test(node);
            let is_top_of_tests = node.is_test_code() && node.parent().is_none();
            node.is_product() || is_setup || is_old_test || is_top_of_tests
        }
    }
}

/// The statement with only those strings that are a variable's name or a path. Any other string
/// may be a real secret, which must not be stored or shown.
fn without_values(node: Node) -> String {
    patterns! {
        HARMLESS = r"^(?:[A-Z]+(?:_[A-Z]+)+|/etc/hosts)$";
    }
    let parts = node.text().split('"').enumerate();
    let shown = parts.map(|(index, part)| match index % 2 {
        1 if !HARMLESS.is_in(part) => "…",
        _ => part,
    });
    shown.collect::<Vec<_>>().join("\"")
}
