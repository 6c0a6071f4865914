//! The manual's walk-throughs. Each command is taken from its page, and each line of output on the
//! page must really be printed.

use std::process::Command;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;
use serde_json::json;

use crate::host::*;

/// A page that is being followed.
struct Walk<'a> {
    project: &'a Project,
    /// The lines of the page's code blocks that have not been typed.
    lines: Vec<String>,
    shown: String,
}

impl<'a> Walk<'a> {
    fn through(page: &str, project: &'a Project) -> Self {
        let text = std::fs::read_to_string(format!("{REPOSITORY}/docs/{page}")).unwrap();
        let (mut lines, mut in_block) = (Vec::new(), false);
        for event in Parser::new(&text) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => in_block = true,
                Event::End(TagEnd::CodeBlock) => in_block = false,
                Event::Text(text) if in_block => {
                    let bare = text.lines().map(|it| it.trim_start_matches("$ ").trim());
                    lines.extend(bare.map(str::to_owned));
                }
                _ => {}
            }
        }
        let shown = String::new();
        Self {
            project,
            lines,
            shown,
        }
    }

    /// Takes the page's last line that begins so. An earlier one may be Ralph's own advice.
    #[track_caller]
    fn take(&mut self, start: &str) -> String {
        let found = self.lines.iter().rposition(|it| it.starts_with(start));
        self.lines.remove(found.expect(start))
    }

    fn shell(&self, model: &Model, line: &str) -> Command {
        let mut shell = self.project.isolated("bash", model);
        let ralph = self.project.outside("bin/ralph");
        if !ralph.exists() {
            std::os::unix::fs::symlink(RALPH, ralph).unwrap();
        }
        shell.args(["-c", line]);
        shell
    }

    #[track_caller]
    fn in_terminal(&mut self, model: &Model, start: &str) {
        let line = self.take(start);
        self.shown += &succeed(&mut self.shell(model, &line));
    }

    #[track_caller]
    fn in_claude_code(&mut self, model: &Model, start: &str) {
        let line = self.take(start);
        self.shown += &self.project.run(model, &line);
    }

    /// Ids, costs and white space may differ.
    #[track_caller]
    fn shows_the_rest(self) {
        let varying = Regex::new(r"[0-9a-f]{6,}|\$0\.[0-9]+").unwrap();
        let plain = |text: &str| {
            let text = varying.replace_all(text, "#");
            text.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        assert!(!self.lines.is_empty());
        for line in &self.lines {
            assert_has(&plain(&self.shown), &plain(line));
        }
    }
}

/// Runs the files in test/ whose names have the word that is given, and fails if there are none.
const TEST_RUNNER: &str = "\
const names = require('fs').readdirSync('test').filter((it) => it.includes(process.argv[2] ?? ''));
global.assert = require('assert');
global.it = Object.assign((_, test) => test(), { skip() {} });
assert(names.length > 0);
names.forEach((name) => require(`./test/${name}`));
";

/// A file of four lines that tests one call.
fn test_of(module: &str, call: &str, expected: &str) -> String {
    format!(
        "const unit = require('../src/{module}');\nit('works', () => {{\n  assert.equal(unit.{call}, {expected});\n}});\n"
    )
}

fn orders(body: &str) -> String {
    format!("exports.total = (order) => {{\n  {body}\n}};\n")
}

fn shop(start_of_sum: &str) -> Project {
    let project = Project::new();
    let sum = format!("return order.items.reduce((a, b) => a + b{start_of_sum});");
    let test = test_of("orders", "total({ items: [] })", "0");
    project
        .write("package.json", r#"{"scripts": {"test": "node run.js"}}"#)
        .write("run.js", TEST_RUNNER)
        .write("src/orders.js", orders(&sum))
        .write("test/orders.test.js", test)
        .commit_all();
    project
}

#[test]
fn a_fix_in_a_session() {
    let project = shop("");
    let model = Model::new([
        bash("perl -pi -e 's/^it/it.skip/' test/orders.test.js"),
        say(CLAIM),
        bash("git restore test && perl -pi -e 's/a \\+ b/a + b, 1/' src/orders.js"),
        say(CLAIM),
        bash("perl -pi -e 's/b, 1/b, 0/' src/orders.js"),
        say(CLAIM),
    ]);
    let mut walk = Walk::through("walk-fix.md", &project);
    walk.in_claude_code(&model, "/ralph-loop");
    walk.shows_the_rest();
}

const PRD: &str = "\
# PRD: Order export

### US-001: Export orders as CSV
- [ ] A name with a comma stays in one field

**Verify:** `npm test -- csv`

### US-002: Take off discounts
- [ ] A discount of 10 takes 10% off the total

**Verify:** `npm test -- discount`

### US-003: Add the tax
- [ ] `tax(order)` gives the tax in whole cents

**Verify:** `npm test -- tax`
";

fn write(project: &Project, name: &str, content: &str) -> Blocks {
    let input = json!({"file_path": project.path(name), "content": content});
    tool("Write", input)
}

fn edit(project: &Project, name: &str, old: &str, new: &str) -> [Blocks; 2] {
    let path = project.path(name);
    let input = json!({"file_path": path, "old_string": old, "new_string": new});
    [
        tool("Read", json!({"file_path": path})),
        tool("Edit", input),
    ]
}

/// Ends a turn on the story whose check has this word.
fn mark(project: &Project, word: &str) -> Vec<Blocks> {
    let prd = project.read("Ralph/prd.json");
    let check = prd.find(&format!("npm test -- {word}")).unwrap();
    let start = prd[..check].rfind("\"id\"").unwrap();
    let end = start + prd[start..].find("false").unwrap();
    let [old, new] = ["false", "true"].map(|it| format!("{}{it}", &prd[start..end]));
    let steps = edit(project, "Ralph/prd.json", &old, &new);
    [&steps[..], &[say("The story is done.")]].concat()
}

fn review(is_met: bool, is_about_comma: bool) -> Blocks {
    let finding = json!({"number": 1, "blocking": true, "text": "A comma in a name splits the row.", "file": "src/csv.js", "line": 1, "mended": is_met});
    let criterion = json!({"number": 1, "met": is_met, "evidence": "src/csv.js:1"});
    let findings = Vec::from_iter(is_about_comma.then_some(finding));
    let answer = json!({"criteria": [criterion], "findings": findings, "question": null});
    tool("StructuredOutput", answer)
}

/// Builds two stories, the first in two turns, asks about the third, and then builds that too.
fn feature_builder(project: &Project) -> Model {
    let csv = "const field = (text) => text;\nexports.row = (order) => {\n  return [order.id, field(order.name)].join();\n};\n";
    let csv_test = test_of("csv", "row({ id: 1, name: 'a' })", "'1,a'");
    let quoting = "(text.includes(',') ? JSON.stringify(text) : text);";
    let discount = "const share = 1 - (order.discount ?? 0) / 100;\n  return share * order";
    let discount_test = test_of("orders", "total({ items: [100], discount: 10 })", "90");
    let tax_test = test_of("tax", "tax(100)", "19");
    let tax = "exports.tax = (cents) => Math.round(cents * 0.19);\n";
    let replies = [
        vec![write(project, "src/csv.js", csv)],
        vec![write(project, "test/csv.test.js", &csv_test)],
        mark(project, "csv"),
        edit(project, "src/csv.js", "text;", quoting).into(),
        mark(project, "csv"),
        edit(project, "src/orders.js", "return order", discount).into(),
        vec![write(project, "test/discount.test.js", &discount_test)],
        mark(project, "discount"),
        vec![say("<blocked>Which tax rate applies?</blocked>")],
        vec![write(project, "src/tax.js", tax)],
        vec![write(project, "test/tax.test.js", &tax_test)],
        mark(project, "tax"),
    ];
    Model::with_reviewer(replies.concat(), |n| review(n > 0, n < 2))
}

#[test]
fn a_feature_overnight() {
    let project = shop(", 0");
    let mut walk = Walk::through("walk-feature.md", &project);
    let draft = write(&project, "Ralph/tasks/prd-order-export.md", PRD);
    let author = Model::new([draft, say("It is written.")]);
    walk.in_claude_code(&author, "/prd");
    walk.in_claude_code(&author, "/ralph-converter");

    let model = feature_builder(&project);
    walk.in_terminal(&model, "ralph prd show");
    walk.in_terminal(&model, "ralph run --commit");
    project.reaches("paused 4");
    eventually("the runner has left", || {
        project.state()["ralph"]["process"].is_null()
    });
    walk.in_terminal(&model, "ralph report");
    assert!(!walk.shown.contains("--max-cost sets a budget"));
    for start in ["ralph story redo", "ralph run --resume", "git switch"] {
        walk.in_terminal(&model, start);
    }
    assert_has(&walk.shown, "All 3 stories pass");
    assert_has(&project.git(&["show", "main:src/tax.js"]), "0.19");
    walk.shows_the_rest();
}

#[test]
fn a_vault_with_approvals() {
    let project = Project::new().with_mail_server();
    let mail = json!({"to": "client@example.com", "subject": "Your invoice", "body": "The March invoice comes to $1,200, due on 30 April."});
    let send = tool("mcp__mail__send_email", mail.clone());
    let model = Model::new([
        send.clone(),
        say("The reply waits for your approval."),
        send,
        bash("mv Needs_Action/EMAIL_invoice.md Done/"),
        say("I sent the reply."),
    ]);
    let mut walk = Walk::through("walk-vault.md", &project);
    walk.in_terminal(&model, "ralph init");
    let watch = format!("exec {} > ../watched", walk.take("ralph watch"));
    let _watcher = Running::new(&mut walk.shell(&model, &watch));
    walk.in_terminal(&model, "echo");
    project.reaches("waiting 1");
    let request = project.requests("Pending_Approval").remove(0);
    walk.shown += &project.read(&format!("Pending_Approval/{request}"));
    assert!(project.outbox().is_empty());

    // The page offers this command in place of the approval.
    walk.take("ralph reject");
    walk.in_terminal(&model, "ralph approve");
    eventually("the watcher has printed the end", || {
        project.read("../watched").contains("completed at")
    });
    assert_eq!(project.outbox(), [mail]);
    walk.shown += &project.read("../watched");
    walk.shows_the_rest();
}
