//! What several commands decide in the same way.

pub mod rebase;
pub mod removable;
mod terms;
mod worker;

pub use terms::Terms;
pub use worker::{Base, WorkerCheck};
