//! What the second opinion makes of one claim.

use crate::engine::state::opinion::Opinion;
use crate::engine::{Need, Time};

#[derive(Clone, Debug)]
pub struct Judged {
    pub ruling: Ruling,
    /// The opinion to store.
    pub opinion: Opinion,
    /// The evidence that is still missing. The ruling is then the one that holds without it.
    pub need: Option<Need>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Accepted,
    /// `--strict` refuses the work for its shortcuts.
    HasShortcuts(Objection),
    /// The reviewer refuses the work. `is_new` is false where an earlier refusal is only seen again
    /// between turns, which must not use up a round.
    Refused {
        objection: Objection,
        is_new: bool,
    },
    /// The reviewer has a question for a person.
    Asks(Objection),
    /// There is no verdict, so the claim is neither accepted nor refused.
    Held(Hold),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    /// For the user and the agent.
    pub why: String,
    /// What else the agent should hear.
    pub advice: String,
}

/// Why a claim has no verdict. Each text is a sentence for the user.
#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    /// The evidence was not gathered, or a budget is used up.
    NotReviewed,
    /// The reviewer's API can be tried again at that time.
    Until(Time, String),
    ForPerson(String),
}
