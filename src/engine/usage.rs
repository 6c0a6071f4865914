//! What a model has used.

/// The tokens and the cost of a turn or a review.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: u64,
    /// In US dollars.
    pub cost: f64,
}

impl Usage {
    pub fn plus(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(other.tokens),
            cost: self.added_to(other.cost),
        }
    }

    /// The sum of this cost and another. It is rounded, so that 0.1 and 0.2 make 0.3.
    pub fn added_to(self, cost: f64) -> f64 {
        ((self.cost + cost) * 1e6).round() / 1e6
    }
}
