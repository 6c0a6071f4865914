//! What the engine asks for when it wants a second opinion.

/// Which change is to be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The change is the loop's work as a whole, and not one story's.
    pub is_whole: bool,
    /// The checkpoint at which the change begins. `None` stands for the loop's start.
    pub base: Option<String>,
    /// The tree that a reviewer has seen before, if there is one.
    pub reviewed: Option<String>,
}

/// One call of the reviewer.
#[derive(Clone, Debug, PartialEq)]
pub struct ReviewRequest {
    /// The story or box that is reviewed. `None` stands for the loop as a whole.
    pub key: Option<String>,
    pub prompt: String,
    /// The files to which the prompt points, each as its name and its text.
    pub attachments: Vec<(String, String)>,
}
