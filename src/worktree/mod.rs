//! Worktrees from hand-over to removal: observe, decide, act, and look again.

pub mod adopt;
pub mod align;
mod assignment;
mod audit;
pub mod dispatch;
pub mod doctor;
mod equivalence;
mod journal;
mod judge;
pub mod land;
mod lock;
mod overlap;
mod owner;
mod place;
mod processes;
pub mod reap;
pub mod repair;
pub mod restore;
mod retire;
mod session;
mod shift;
mod sift;
mod store;
mod subject;
pub mod survey;
pub mod trash;
pub mod verify;

pub use judge::State;
pub use lock::is_held_by;
pub use owner::{Action, Done, Manner, Outcome, Owner, Progress};
pub use session::{Caller, Session, Surroundings};
pub use store::FOLDER;
