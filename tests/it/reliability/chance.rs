//! Seeded choices, and how hard the tests try. scripts/stress sets the variables.

use std::hash::{DefaultHasher, Hash, Hasher};

#[expect(clippy::disallowed_methods, reason = "the variable is the tests' own")]
pub fn setting(name: &str, usual: u32) -> u32 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

pub struct Chance {
    seed: u32,
    drawn: u32,
}

impl Chance {
    pub fn new() -> Self {
        Self {
            seed: setting("RALPH_TEST_SEED", 1),
            drawn: 0,
        }
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        self.drawn += 1;
        let mut hasher = DefaultHasher::new();
        (self.seed, self.drawn).hash(&mut hasher);
        u32::try_from(hasher.finish() % u64::from(bound)).unwrap()
    }
}
