//! The ancestors that long walks have found. A target's tip is asked about once for each worktree.

use std::collections::{HashMap, HashSet};

use super::Oid;

const MOST_TIPS: usize = 8;
/// A walk of fewer commits is as quickly done again.
const FEWEST: usize = 16;

#[derive(Default)]
pub(super) struct KnownAncestors(HashMap<Oid, HashSet<Oid>>);

impl KnownAncestors {
    pub fn has(&self, tip: Oid, commit: Oid) -> bool {
        self.0.get(&tip).is_some_and(|known| known.contains(&commit))
    }

    pub fn learn(&mut self, tip: Oid, ancestors: Vec<Oid>) {
        if ancestors.len() < FEWEST {
            return;
        }
        if self.0.len() == MOST_TIPS && !self.0.contains_key(&tip) {
            self.0.clear();
        }
        self.0.entry(tip).or_default().extend(ancestors);
    }
}
