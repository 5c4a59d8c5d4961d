//! Bringing work to a target: what speaks against it, the merge, the gate, and the one engine that
//! moves the target. `land`, `publish`, `sync` and `report done` are all made of these parts.

mod candidate;
mod dropped;
pub mod due;
mod engine;
pub mod gate;
pub mod holds;
pub mod inspection;
mod markers;
pub mod merge;
pub mod message;
pub mod objection;
mod overrides;
pub mod pipeline;
pub mod rebase;
pub mod refusal;
pub mod remember;
mod request;
pub mod reviewer;
pub mod secrets;
pub mod selection;
pub mod settle;
mod stray;
pub mod turn;
mod unseen;
pub mod upstream;

pub use engine::Engine;
pub use overrides::Override;
pub use request::{Caller, Request};
pub use selection::Selection;
