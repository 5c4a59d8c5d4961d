//! What the owner asks of `sync`.

use crate::work::landing::Selection;

pub struct Request {
    pub selection: Selection,
    pub rebase: bool,
    pub hand_over: bool,
    pub fetch: bool,
    /// Whether the project's `setup` runs if what it rests on has changed.
    pub sets_up: bool,
    /// Whether it is the published branch that comes in, and not the target.
    pub pull: bool,
    /// Whether it answers a `stuck` report, as it does when the owner has named the worktree.
    pub is_answer: bool,
    /// For the merge commit.
    pub message: Option<String>,
}
