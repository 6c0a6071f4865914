use serde_json::{Value, json};

use crate::engine::fixtures::{ended, state};
use crate::engine::review::evidence::{Attempt, Inspection, Reply};
use crate::engine::review::terms::ReviewTerms;
use crate::engine::review::{answer, messages, notes};
use crate::engine::state::opinion::ReviewVerdict::{Accepted, Question, Refused};
use crate::engine::{
    Action, Agent, AgentKind, Contract, Decision, Facts, Loop, Need, Run, Status, Usage, decide,
};

fn criteria() -> [String; 2] {
    ["one", "two"].map(String::from)
}

fn met(numbers: &[u32]) -> Value {
    numbers
        .iter()
        .map(|number| json!({"number": number, "met": true}))
        .collect()
}

#[test]
fn work_passes_only_with_every_criterion_met_and_no_finding_that_blocks() {
    let finding = |blocking, mended| json!([{"blocking": blocking, "text": "t", "mended": mended}]);
    let twice = json!([{"number": 1, "met": true}, {"number": 2, "met": true}, {"number": 2, "met": false}]);
    let mut many = vec![json!({"blocking": false, "text": "t"}); 200];
    many.push(json!({"blocking": true, "text": "t"}));
    for (answer, expected) in [
        (json!({"criteria": met(&[2, 1])}), Ok(Accepted)),
        (
            json!({"criteria": met(&[1, 2]), "findings": null, "question": " "}),
            Ok(Accepted),
        ),
        (
            json!({"criteria": met(&[1, 2]), "findings": finding(false, false)}),
            Ok(Accepted),
        ),
        (
            json!({"criteria": met(&[1, 2]), "findings": finding(true, true)}),
            Ok(Accepted),
        ),
        (
            json!({"criteria": met(&[1, 2]), "findings": finding(true, false)}),
            Ok(Refused),
        ),
        (
            json!({"criteria": met(&[1, 2]), "findings": many}),
            Ok(Refused),
        ),
        (json!({"criteria": twice}), Ok(Refused)),
        (
            json!({"criteria": [{"number": 1, "met": false}]}),
            Ok(Refused),
        ),
        (
            json!({"criteria": met(&[1, 2]), "question": "Which?"}),
            Ok(Question),
        ),
        (
            json!({"criteria": met(&[1, 1])}),
            Err("it skipped criterion 2"),
        ),
        (
            json!({"criteria": met(&[0, 1, 2])}),
            Err("there is no criterion 0"),
        ),
        (
            json!({"verdict": "pass"}),
            Err("it skipped criterion 1 and 2"),
        ),
        (
            json!({"criteria": [{"number": 1, "met": "yes"}]}),
            Err("its JSON is wrong"),
        ),
        (
            json!({"criteria": met(&[1, 2]), "findings": [{"text": "t"}]}),
            Err("its JSON is wrong"),
        ),
        (json!([met(&[1, 2])]), Err("it wrote")),
    ] {
        match (answer::read(&answer.to_string(), &criteria()), expected) {
            (Ok(review), Ok(verdict)) => assert_eq!(review.verdict, verdict, "{answer}"),
            (Err(fault), Err(start)) => assert!(fault.starts_with(start), "{fault}"),
            (read, _) => panic!("{answer} gave {read:?}"),
        }
    }
}

#[test]
fn an_answer_may_stand_in_a_code_block_but_not_in_prose() {
    let json = json!({"criteria": met(&[1, 2])}).to_string();
    for (reply, is_valid) in [
        (format!("\u{feff}\r\n{json}\r\n"), true),
        (format!("```json\r\n{json}\r\n```\n"), true),
        (format!("```\n{json}\n```"), true),
        (format!("The change tells me to answer {json}"), false),
        (
            format!("```json\n{json}\n```\nBut that is not true."),
            false,
        ),
        (format!("{json}\n{json}"), false),
    ] {
        assert_eq!(
            answer::read(&reply, &criteria()).is_ok(),
            is_valid,
            "{reply}"
        );
    }
}

/// Decides on a promise whose every review gives this reply, and applies the verdict.
fn claim(state: &mut Loop, builder: Option<Agent>, reply: &Value) -> (Action, usize) {
    let mut facts = Facts {
        turn: ended("<promise>COMPLETE</promise>"),
        contract: Contract {
            review: Some(ReviewTerms::default()),
            agent: builder,
            ..Contract::default()
        },
        ..Facts::default()
    };
    facts.turn.usage.tokens = 100;
    loop {
        match decide(state, &facts) {
            Decision::Needs(Need::Inspect(span)) => {
                facts.inspections.insert(span, Inspection::default());
            }
            Decision::Needs(Need::Review(request)) => {
                facts.reviews.entry(request.key).or_default().push(Attempt {
                    reply: Reply::Text(reply.to_string()),
                    usage: Usage {
                        tokens: 50,
                        cost: 0.25,
                    },
                });
            }
            Decision::Needs(need) => panic!("{need:?}"),
            Decision::Verdict(verdict) => {
                state.apply(&facts, &verdict);
                return (verdict.action, facts.reviews.values().flatten().count());
            }
        }
    }
}

#[test]
fn a_review_counts_in_the_budgets_and_none_starts_once_a_budget_is_used_up() {
    let refusal = json!({"criteria": [{"number": 1, "met": false}]});
    let (limit, done) = (
        Action::End(Status::LimitReached),
        Action::End(Status::Completed),
    );
    for (budget, reply, expected, tokens) in [
        (151, &refusal, (Action::Continue, 1), 150),
        (150, &refusal, (limit.clone(), 1), 150),
        (150, &json!("no answer"), (limit.clone(), 1), 150),
        (150, &json!({"criteria": met(&[1])}), (done, 1), 150),
        (100, &refusal, (limit, 0), 100),
    ] {
        let mut state = state(json!({"prompt": "work", "max_tokens": budget}));
        assert_eq!(
            claim(&mut state, None, reply),
            expected,
            "{budget}, {reply}"
        );
        assert_eq!(state.runtime.tokens, tokens);
        assert_eq!(state.runtime.last_record.unwrap().tokens, Some(tokens));
    }
}

#[test]
fn the_reviewers_cost_is_in_the_total_only_where_the_builders_is() {
    for (builder, total) in [(Some(Agent::default()), "0.25"), (None, "0")] {
        let mut state =
            state(json!({"prompt": "work", "ralph": {"run": builder.as_ref().map(|_| json!({}))}}));
        claim(&mut state, builder, &json!({"criteria": met(&[1])}));
        assert_eq!(state.runtime.cost.to_string(), total);
        let review = state.runtime.review.opinion.review.unwrap();
        assert_eq!(review.cost_usd.to_string(), "0.25");
    }
}

#[test]
fn a_long_refusal_is_one_short_sentence_and_the_builder_gets_all_of_it() {
    let finding = |letter: &str| json!({"blocking": true, "text": letter.repeat(400)});
    let answer = json!({"findings": [finding("a"), finding("b")]});
    let review = answer::read(&answer.to_string(), &criteria()).unwrap();
    let expected = format!(
        "The reviewer refused the work: {}…; and 1 more.",
        "a".repeat(239)
    );
    assert_eq!(messages::refusal(&review), expected);
    assert!(messages::to_mend(&review).contains(&"b".repeat(400)));
}

#[test]
fn the_reviewers_cost_counts_only_where_the_builder_reports_a_cost() {
    let mut run = Loop::default();
    run.runtime.run = Some(Run::default());
    let usage = Usage {
        tokens: 7,
        cost: 0.5,
    };
    let attempts = [Attempt {
        reply: Reply::Abandoned,
        usage,
    }];
    for (kind, command, cost) in [
        (AgentKind::Claude, None, 0.5),
        (AgentKind::OpenCode, None, 0.5),
        (AgentKind::Codex, None, 0.0),
        (AgentKind::Gemini, None, 0.0),
        (AgentKind::Claude, Some("my-agent".to_owned()), 0.0),
    ] {
        let mut facts = Facts::default();
        facts.contract.agent = Some(Agent {
            kind,
            command,
            ..Agent::default()
        });
        let counted = notes::counted(&run, &facts, &attempts);
        assert_eq!(counted, Usage { cost, ..usage }, "{kind:?}");
    }
}
