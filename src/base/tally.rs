//! Counting equal items, such as the lines of a file.

use std::collections::HashMap;
use std::hash::Hash;

/// How often each item occurs.
pub fn of<T: Eq + Hash>(items: impl IntoIterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
