//! Judging a change: a range of commits, or what is staged.

mod added;
mod diff;
mod rules;
mod transitions;
mod weakening;

pub use diff::Range;
