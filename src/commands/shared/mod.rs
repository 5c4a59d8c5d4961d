//! What several commands decide in the same way.

pub mod gate;
pub mod rebase;
pub mod removable;
mod setup;
pub mod teardown;
mod terms;
pub mod upstream;
mod worker;

pub use setup::Setup;
pub use terms::Terms;
pub use worker::{Base, WorkerCheck};
