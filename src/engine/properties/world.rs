//! Random loops, and random things that happen to them.

use std::collections::BTreeMap;

use proptest::prelude::{Just, Strategy as Draw, any, prop, prop_oneof};
use proptest::sample::select;
use serde_json::{Value, json};

use crate::engine::review::evidence::{Attempt, Inspection, Reply};
use crate::engine::review::request::ReviewRequest;
use crate::engine::review::terms::ReviewTerms;
use crate::engine::shortcuts::Shortcut;
use crate::engine::stories::Roster;
use crate::engine::{
    ApiError, BackgroundTask, Changes, CheckFailure, Checked, Commits, Contract, Decision, Facts,
    Kept, Loop, Need, Parked, Pass, Request, RequestStatus, Strategy, TaskFacts, Time, TurnReport,
    Usage, Verdict, WhenGood, Whereabouts, Work, decide,
};
use crate::prd::Story;
use crate::prd::checklist::{Checkbox, Plan};

#[derive(Clone, Debug)]
pub enum Happening {
    Stop(World),
    /// A waiter looks whether the wait is over.
    Look(World),
    ApiError(&'static str),
    Escape,
    SessionEnds,
    Pause,
    /// From a terminal, or in the session.
    Resume(Option<World>),
    Cancel,
}

/// How things stand outside the loop.
#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct World {
    pub seconds_later: u32,
    pub message: &'static str,
    /// What any check would give, if it were run.
    pub check: Checked,
    pub tasks: [Whereabouts; 2],
    /// Of two stories, or two boxes.
    pub marks: [bool; 2],
    pub request: Option<RequestStatus>,
    pub background: Option<u8>,
    pub changed: bool,
    pub planning: bool,
    /// A commit would fail, and a failing check would fail on the good files too.
    pub git_fails: bool,
    /// What any review would give, if there were one.
    pub review: Reviewer,
    pub has_shortcut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reviewer {
    Accepts,
    FindsUnmet,
    Blocks,
    Asks,
    SkipsCriteria,
    Talks,
    Crashes,
    IsLimited,
    Writes,
}

impl Reviewer {
    fn reply(self, request: &ReviewRequest) -> Reply {
        let count = if request.prompt.contains("There are 2 criteria") {
            2
        } else {
            1
        };
        let criteria = |is_last_met: bool| -> Value {
            let answer = |number| json!({"number": number, "met": number < count || is_last_met});
            (1..=count).map(answer).collect()
        };
        let answer = match self {
            Self::Accepts => json!({"criteria": criteria(true)}),
            Self::FindsUnmet => json!({"criteria": criteria(false)}),
            Self::Blocks => {
                json!({"criteria": criteria(true), "findings": [{"blocking": true, "text": "no"}]})
            }
            Self::Asks => json!({"criteria": criteria(true), "question": "Why?"}),
            Self::SkipsCriteria => json!({"criteria": []}),
            Self::Talks => json!("It looks good."),
            Self::Crashes => return Reply::Failed("exit 1".into()),
            Self::IsLimited => return Reply::ApiError(ApiError::reported("rate_limit", "", None)),
            Self::Writes => return Reply::ChangedFiles(vec!["a".into()]),
        };
        Reply::Text(answer.to_string())
    }
}

/// The rounds of a loop that has `--review`.
pub const ROUNDS: u32 = 2;

/// The prompt of a loop that has `--commit`.
pub const COMMITS: &str = "work and commit";

fn stories<T: From<Story>>(marks: [bool; 2]) -> Vec<T> {
    let story = |(id, passes): (&str, bool)| Story {
        id: id.into(),
        passes,
        verify: vec![format!("test {id}")],
        ..Story::default()
    };
    ["a", "b"]
        .into_iter()
        .zip(marks)
        .map(story)
        .map(T::from)
        .collect()
}

impl World {
    /// Meets each need of the engine's, until there is a verdict.
    pub fn verdict(&self, state: &Loop, facts: &mut Facts) -> Verdict {
        let failure = self.git_fails.then(|| "a hook failed".to_owned());
        for _ in 0..30 {
            match decide(state, facts) {
                Decision::Verdict(verdict) => return *verdict,
                Decision::Needs(Need::ProtectedFiles) => facts.tampered = Some(Vec::new()),
                Decision::Needs(Need::StoryChecks(commands)) => {
                    facts
                        .results_mut()
                        .extend(commands.into_iter().map(|it| (it, self.check.clone())));
                }
                Decision::Needs(Need::Checks) => facts.checked = Some(self.check.clone()),
                Decision::Needs(Need::WhenGood { command, .. }) => {
                    let answer = WhenGood {
                        fails_too: self.git_fails,
                        ..WhenGood::default()
                    };
                    facts.when_good.insert(command, answer);
                }
                Decision::Needs(Need::Inspect(span)) => {
                    facts.inspections.insert(span, self.inspection());
                }
                Decision::Needs(Need::Review(request)) => {
                    let attempt = Attempt {
                        reply: self.review.reply(&request),
                        usage: Usage::default(),
                    };
                    facts.reviews.entry(request.key).or_default().push(attempt);
                }
                Decision::Needs(Need::Keep(pieces)) => {
                    let commits =
                        vec![Some("c".to_owned()); if self.git_fails { 0 } else { pieces.len() }];
                    facts.kept = Some(Kept {
                        commits,
                        failure: failure.clone(),
                        ..Kept::default()
                    });
                }
                Decision::Needs(Need::Park(_)) => {
                    facts.checks_after_restore = Some(BTreeMap::new());
                    facts.parked = Some(Parked {
                        failure: failure.clone(),
                        ..Parked::default()
                    });
                }
            }
        }
        panic!("the engine asks without end");
    }

    /// The files are never known to be as a reviewer saw them, so each claim gets a review.
    fn inspection(&self) -> Inspection {
        Inspection {
            shortcuts: Vec::from_iter(self.has_shortcut.then(Shortcut::default)),
            ..Inspection::default()
        }
    }

    /// The facts before any check has run. `stopped` is false in a look between turns.
    pub fn facts(&self, state: &Loop, now: Time, stopped: bool) -> Facts {
        let under = |strategy| state.strategy() == strategy;
        let tasks = ["a", "b"]
            .map(String::from)
            .into_iter()
            .zip(self.tasks)
            .collect();
        let boxes = self.marks.map(|done| Checkbox {
            line: 1,
            text: "box".into(),
            done,
        });
        let request = |standing| Request {
            name: "r".into(),
            path: "r".into(),
            tasks: Vec::new(),
            status: standing,
            ..Request::default()
        };
        let task = |id: u8| BackgroundTask {
            id: id.to_string(),
            label: "build".into(),
            due: None,
        };
        Facts {
            now,
            turn: TurnReport {
                has_ended: stopped,
                message: if stopped {
                    self.message.into()
                } else {
                    String::new()
                },
                background: if stopped {
                    Vec::from_iter(self.background.map(task))
                } else {
                    Vec::new()
                },
                usage: Usage {
                    tokens: 100,
                    ..Usage::default()
                },
                ..TurnReport::default()
            },
            work: match state.strategy() {
                Strategy::FileMovement => Work::Tasks(Ok(TaskFacts(tasks))),
                Strategy::Prd => Work::Stories(Ok(Roster::new(
                    &state.runtime.stories,
                    &stories([false; 2]),
                    &stories(self.marks),
                ))),
                Strategy::Checklist => Work::Boxes(Ok(Plan {
                    boxes: boxes.into(),
                    ..Plan::default()
                })),
                Strategy::Promise | Strategy::Verify => Work::Unlisted,
            },
            requests: self.request.map(request).into_iter().collect(),
            changes: Some(Changes {
                committed: self.changed,
                ..Changes::default()
            }),
            planning: self.planning,
            is_in_git: state.prompt == COMMITS,
            contract: Contract {
                verify: state.verify.clone(),
                commits: (state.prompt == COMMITS).then(Commits::default),
                stories: if under(Strategy::Prd) {
                    stories([false; 2])
                } else {
                    Vec::new()
                },
                review: state.runtime.review.reviewer.as_ref().map(|_| ReviewTerms {
                    rounds: Some(ROUNDS),
                    ..ReviewTerms::default()
                }),
                is_strict: state.runtime.review.is_strict,
                ..Contract::default()
            },
            ..Facts::default()
        }
    }
}

pub fn loops() -> impl Draw<Value = Loop> {
    use Strategy::{Checklist, FileMovement, Prd, Promise, Verify};
    let strategy = select(vec![Promise, FileMovement, Verify, Prd, Checklist]);
    let limits = (
        1..12_u32,
        prop::option::of(1..4_u32),
        0..5_u32,
        prop::option::weighted(0.2, 1..1500_u64),
    );
    let second_opinion = (any::<bool>(), prop::bool::weighted(0.25));
    (strategy, limits, any::<[bool; 3]>(), second_opinion).prop_map(
        |(
            strategy,
            (most, least, stall, budget),
            [checked, named, commits],
            (reviews, is_strict),
        )| {
            let mut state = Loop {
                prompt: if commits { COMMITS } else { "work" }.into(),
                completion_strategy: Some(strategy),
                task_file: (named && strategy == FileMovement).then(|| "a".into()),
                verify: (checked || strategy == Verify)
                    .then(|| "make".into())
                    .into_iter()
                    .collect(),
                max_iterations: Some(most),
                min_iterations: least,
                stall_limit: Some(stall),
                max_tokens: budget.filter(|_| named),
                max_time: budget.filter(|_| !named),
                ..Loop::default()
            };
            state.runtime.review.reviewer = reviews.then(|| "claude".into());
            state.runtime.review.is_strict = is_strict;
            state.settle();
            state.is_unnamed = false;
            state.begin(Time::default(), Vec::new(), Time::default());
            state
        },
    )
}

pub fn worlds() -> impl Draw<Value = World> {
    use RequestStatus::{Approved, Expired, Pending, Rejected, Vanished};
    let failed = |fault| Checked::Failed {
        command: "make".into(),
        fault,
        output: "boom".into(),
    };
    let check = prop_oneof![
        Just(Checked::Passed(Pass::default())),
        select(vec![
            failed(CheckFailure::Ended("exit 1".into())),
            failed(CheckFailure::TimedOut(1)),
            failed(CheckFailure::CannotRun("it is gone".into())),
            Checked::Tampered(vec!["t".into()]),
            Checked::Abandoned,
        ]),
    ];
    let message = prop_oneof![
        6 => select(vec!["", "Working.", "error: no", "I will say <promise>COMPLETE</promise> later."]),
        3 => Just("<promise>COMPLETE</promise>"),
        1 => Just("<blocked>I need a key</blocked>"),
    ];
    let place = prop_oneof![
        2 => select(vec![Whereabouts::Source, Whereabouts::Done]),
        1 => select(vec![Whereabouts::Rejected, Whereabouts::PendingApproval, Whereabouts::Approved, Whereabouts::Missing]),
    ];
    let request = prop_oneof![
        3 => Just(None),
        2 => Just(Some(Pending)),
        1 => select(vec![Approved, Rejected, Expired, Vanished]).prop_map(Some),
    ];
    let turn = (
        select(vec![0, 1, 30, 700]),
        message,
        any::<bool>(),
        prop::bool::weighted(0.05),
        prop::bool::weighted(0.2),
    );
    let files = (check, [place.clone(), place], any::<[bool; 2]>());
    let review = prop_oneof![
        3 => Just(Reviewer::Accepts),
        2 => select(vec![Reviewer::FindsUnmet, Reviewer::Blocks]),
        2 => select(vec![Reviewer::Asks, Reviewer::SkipsCriteria, Reviewer::Talks, Reviewer::Crashes, Reviewer::IsLimited, Reviewer::Writes]),
    ];
    let second_opinion = (review, prop::bool::weighted(0.3));
    (
        turn,
        files,
        request,
        prop::option::weighted(0.2, 0..3_u8),
        second_opinion,
    )
        .prop_map(
            |(
                (seconds_later, message, changed, planning, git_fails),
                (check, tasks, marks),
                request,
                background,
                (review, has_shortcut),
            )| World {
                seconds_later,
                message,
                check,
                tasks,
                marks,
                request,
                background,
                changed,
                planning,
                git_fails,
                review,
                has_shortcut,
            },
        )
}

pub fn happenings() -> impl Draw<Value = Vec<Happening>> {
    let one = prop_oneof![
        30 => worlds().prop_map(Happening::Stop),
        15 => worlds().prop_map(Happening::Look),
        10 => prop::option::of(worlds()).prop_map(Happening::Resume),
        4 => select(vec!["rate_limit", "server_error", "invalid_request", "billing_error"]).prop_map(Happening::ApiError),
        4 => select(vec![Happening::Escape, Happening::SessionEnds, Happening::Pause]),
        1 => Just(Happening::Cancel),
    ];
    prop::collection::vec(one, 0..40)
}
