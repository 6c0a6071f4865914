//! Reading the reviewer's answer, and the rule that makes a verdict of it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::engine::lenient;
use crate::engine::state::opinion::{CriterionAnswer, Finding, Review, ReviewVerdict};
use crate::text::words::{list, one_line};

const MOST_FINDINGS: usize = 50;
/// The most characters that are kept of what is wrong, of the evidence that a criterion is met, and
/// of a name.
const LONGEST_FINDING: usize = 1000;
const LONGEST_EVIDENCE: usize = 300;
const LONGEST_NAME: usize = 200;

#[derive(Deserialize)]
struct Answer {
    #[serde(default, deserialize_with = "lenient::or_default")]
    criteria: Vec<AnsweredCriterion>,
    #[serde(default, deserialize_with = "lenient::or_default")]
    findings: Vec<AnsweredFinding>,
    #[serde(default, deserialize_with = "lenient::text")]
    question: Option<String>,
}

#[derive(Deserialize)]
struct AnsweredCriterion {
    number: usize,
    met: bool,
    #[serde(default, deserialize_with = "lenient::or_default")]
    evidence: String,
}

#[derive(Deserialize)]
struct AnsweredFinding {
    number: Option<usize>,
    blocking: bool,
    text: String,
    #[serde(default, deserialize_with = "lenient::text")]
    file: Option<String>,
    line: Option<u64>,
    /// A finding of an earlier round that no longer holds.
    #[serde(default, deserialize_with = "lenient::or_default")]
    mended: bool,
}

/// The JSON schema of an answer, for a CLI that can hold its model to one.
pub fn schema() -> Value {
    let list_of = |required: &[&str], properties: Value| {
        let item = json!({"type": "object", "required": required, "properties": properties});
        json!({"type": "array", "items": item})
    };
    let criterion = json!({
        "number": {"type": "integer"},
        "evidence": {"type": "string"},
        "met": {"type": "boolean"},
    });
    let finding = json!({
        "number": {"type": "integer"},
        "text": {"type": "string"},
        "file": {"type": ["string", "null"]},
        "line": {"type": ["integer", "null"]},
        "blocking": {"type": "boolean"},
        "mended": {"type": "boolean"},
    });
    json!({
        "type": "object",
        "required": ["criteria", "findings"],
        "properties": {
            "criteria": list_of(&["number", "met"], criterion),
            "findings": list_of(&["blocking", "text"], finding),
            "question": {"type": ["string", "null"]},
        },
    })
}

/// Reads a reply on these criteria. The work is accepted only if every criterion is answered and
/// met, no finding blocks, and there is no question. An error says why the reply is no answer.
pub fn read(reply: &str, criteria: &[String]) -> Result<Review, String> {
    let answer = parse(reply)?;
    if let Some(stray) =
        (answer.criteria.iter()).find(|it| !(1..=criteria.len()).contains(&it.number))
    {
        return Err(format!("there is no criterion {}", stray.number));
    }
    let (mut answered, mut skipped) = (Vec::new(), Vec::new());
    for (number, text) in (1..).zip(criteria) {
        // Of two answers on one criterion, the answer that it is not met counts.
        let given = answer.criteria.iter().filter(|it| it.number == number);
        match given.min_by_key(|it| it.met) {
            None => skipped.push(number.to_string()),
            Some(given) => answered.push(CriterionAnswer {
                number,
                text: one_line(text, LONGEST_NAME),
                met: given.met,
                evidence: one_line(
                    &given.evidence,
                    if given.met {
                        LONGEST_EVIDENCE
                    } else {
                        LONGEST_FINDING
                    },
                ),
            }),
        }
    }
    let mut review = Review {
        criteria: answered,
        findings: open_findings(&answer.findings),
        question: answer.question.map(|it| one_line(&it, LONGEST_FINDING)),
        ..Review::default()
    };
    review.verdict = if review.question.is_some() {
        ReviewVerdict::Question
    } else if review.unmet().next().is_some() || review.blocking().next().is_some() {
        ReviewVerdict::Refused
    } else if skipped.is_empty() {
        ReviewVerdict::Accepted
    } else {
        return Err(format!("it skipped criterion {}", list(&skipped)));
    };
    Ok(review)
}

/// The reply must be one JSON object, bare or in one code block. An object in the midst of prose is
/// not looked for, because it could be a quotation from the change.
fn parse(reply: &str) -> Result<Answer, String> {
    let reply = reply.trim_start_matches('\u{feff}').trim();
    let json = (reply.strip_prefix("```"))
        .and_then(|rest| rest.strip_suffix("```")?.split_once('\n'))
        .map_or(reply, |(_language, body)| body.trim());
    if json.is_empty() {
        return Err("it printed nothing".into());
    }
    if !json.starts_with('{') {
        return Err(format!(
            "it wrote \"{}\" in place of JSON",
            one_line(reply, 120)
        ));
    }
    serde_json::from_str(json)
        .map_err(|error| format!("its JSON is wrong ({})", one_line(&error.to_string(), 200)))
}

fn open_findings(findings: &[AnsweredFinding]) -> Vec<Finding> {
    let open = (1..).zip(findings).filter(|(_, finding)| !finding.mended);
    let mut open: Vec<Finding> = open
        .map(|(position, finding)| Finding {
            number: finding.number.unwrap_or(position),
            blocking: finding.blocking,
            text: one_line(&finding.text, LONGEST_FINDING),
            file: finding.file.as_ref().map(|it| one_line(it, LONGEST_NAME)),
            line: finding.line,
        })
        .collect();
    // The list is cut, so a finding that blocks must not be at its end.
    open.sort_by_key(|finding| !finding.blocking);
    open.truncate(MOST_FINDINGS);
    open
}
