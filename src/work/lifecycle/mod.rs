//! The two ends of a worktree's life: the terms and the set-up that it starts with, and whether and
//! how it may go.

pub mod removable;
mod setup;
pub mod teardown;
mod terms;

pub use setup::{Setup, set_up_again};
pub use terms::Terms;
