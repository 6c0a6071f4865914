//! Pairs the things from before a change with the same things after it.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

/// Each round pairs what earlier rounds have left, so the surest sign of sameness goes first.
pub struct Pairing<T> {
    pub pairs: Vec<(T, T)>,
    /// What has no partner yet.
    pub old: Vec<T>,
    pub new: Vec<T>,
}

impl<T> Pairing<T> {
    pub fn new(old: Vec<T>, new: Vec<T>) -> Self {
        Self {
            pairs: Vec::new(),
            old,
            new,
        }
    }

    /// Pairs the things with equal keys, in their order. A thing with no key stays unpaired.
    pub fn by_key<K: Hash + Eq>(mut self, key: impl Fn(&T) -> Option<K>) -> Self {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, new) in self.new.iter().enumerate() {
            if let Some(key) = key(new) {
                waiting.entry(key).or_default().push_back(index);
            }
        }
        self.pair(|old, _| waiting.get_mut(&key(old)?)?.pop_front());
        self
    }

    /// Pairs each old thing with the new thing of the highest score, if any has one.
    pub fn by_score(mut self, score: impl Fn(&T, &T) -> Option<usize>) -> Self {
        /// Keeps a huge change from taking quadratic time.
        const MOST_COMPARISONS: usize = 250_000;
        let mut left = MOST_COMPARISONS;
        self.pair(|old, new| {
            left = left.checked_sub(new.len())?;
            let scores = new.iter().enumerate().rev();
            let scores =
                scores.filter_map(|(index, new)| Some((index, score(old, new.as_ref()?)?)));
            Some(scores.max_by_key(|&(_, score)| score)?.0)
        });
        self
    }

    fn pair(&mut self, mut choose: impl FnMut(&T, &[Option<T>]) -> Option<usize>) {
        let mut new: Vec<Option<T>> = self.new.drain(..).map(Some).collect();
        for old in std::mem::take(&mut self.old) {
            match choose(&old, &new).and_then(|index| new[index].take()) {
                Some(partner) => self.pairs.push((old, partner)),
                None => self.old.push(old),
            }
        }
        self.new = new.into_iter().flatten().collect();
    }
}
