//! Worktrees, from `dispatch` to `reap`: observing them, landing their work through the gate, the
//! queue, and the journal that makes each change recoverable.

pub mod commands;
pub mod landing;
pub mod lifecycle;
pub mod queue;
pub mod steps;
pub mod transaction;
pub mod worktree;
