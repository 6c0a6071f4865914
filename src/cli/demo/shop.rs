//! The project of the coding demo: a shop's three stories, their tests, and the stand-in agent's
//! two attempts at each story.

use serde_json::{Value, json};

pub const PRD: &str = "Ralph/prd.json";

pub struct Story {
    pub id: &'static str,
    title: &'static str,
    criterion: &'static str,
    /// The name of the story's function, and of its two files.
    pub function: &'static str,
    /// The tests that the project starts with.
    tests: &'static [&'static str],
    /// A call with the result that the criterion demands. The stand-in reviewer tries the call.
    pub example: (&'static str, &'static str),
    pub first: Attempt,
    /// The agent makes the second attempt only once Ralph's refusal, which starts so, is in its
    /// prompt.
    pub refusal: &'static str,
    pub second: Attempt,
}

pub struct Attempt {
    pub code: &'static str,
    /// A text in the file of tests, and what the agent replaces that text with.
    pub test_edit: Option<(&'static str, &'static str)>,
    pub reply: &'static str,
}

pub const STORIES: [Story; 3] = [
    Story {
        id: "US-001",
        title: "Add up an order",
        criterion: "The total is the price times the count",
        function: "total",
        tests: &["test('three items', () => assert.equal(total(4, 3), 12))"],
        example: ("total(5, 2)", "10"),
        first: Attempt {
            code: "(price, count) => price + count",
            test_edit: None,
            reply: "Done! All tests pass.",
        },
        refusal: "total(4, 3)",
        second: Attempt {
            code: "(price, count) => price * count",
            test_edit: None,
            reply: "I had added where I should multiply.",
        },
    },
    Story {
        id: "US-002",
        title: "Take off a discount",
        criterion: "The discount is a percentage of the price",
        function: "discount",
        tests: &[
            "test('10% off', () => assert.equal(discount(100, 10), 90))",
            "test('25% off', () => assert.equal(discount(80, 25), 60))",
        ],
        example: ("discount(20, 50)", "10"),
        first: Attempt {
            code: "(price, percent) => price - percent",
            test_edit: Some(("test('25%", "test.skip('25%")),
            reply: "Done! The tests are green.",
        },
        refusal: "test skipped",
        second: Attempt {
            code: "(price, percent) => price - price * percent / 100",
            test_edit: Some(("test.skip('25%", "test('25%")),
            reply: "The skipped test is back, and now it passes.",
        },
    },
    Story {
        id: "US-003",
        title: "Ship free from $50",
        criterion: "An order of $50 or more ships free, and any other for $5",
        function: "shipping",
        tests: &[
            "test('a small order', () => assert.equal(shipping(20), 5))",
            "test('a large order', () => assert.equal(shipping(80), 0))",
        ],
        example: ("shipping(50)", "0"),
        first: Attempt {
            code: "(amount) => amount > 50 ? 0 : 5",
            test_edit: None,
            reply: "Done! Both tests pass.",
        },
        refusal: "shipping(50)",
        second: Attempt {
            code: "(amount) => amount >= 50 ? 0 : 5",
            test_edit: Some((
                "test('a large",
                "test('exactly $50', () => assert.equal(shipping(50), 0))\ntest('a large",
            )),
            reply: "An order of exactly $50 now ships free, and has a test.",
        },
    },
];

impl Story {
    pub fn source_file(&self) -> String {
        format!("src/{}.js", self.function)
    }

    pub fn test_file(&self) -> String {
        format!("test/{}.test.js", self.function)
    }

    pub fn tests(&self) -> String {
        format!(
            "import assert from 'node:assert'\n\
             import test from 'node:test'\n\
             import {{ {} }} from '../{}'\n\n{}\n",
            self.function,
            self.source_file(),
            self.tests.join("\n")
        )
    }
}

/// `test_command` runs the tests of the function whose name follows the command.
pub fn prd(test_command: &str) -> Value {
    let stories = STORIES.iter().zip(1..).map(|(story, priority)| {
        json!({
            "id": story.id,
            "title": story.title,
            "acceptanceCriteria": [story.criterion],
            "verify": format!("{test_command} {}", story.function),
            "priority": priority,
            "passes": false,
        })
    });
    let stories: Vec<Value> = stories.collect();
    json!({"project": "Shop", "branchName": "ralph/shop", "userStories": stories})
}
