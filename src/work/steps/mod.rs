//! Changes as data. A step that takes several changes can be stored in the journal, and knows how
//! to finish or undo itself after a kill. Its field names are the stored format.

mod commit;
mod create;
pub mod detail;
mod effects;
pub mod gate_checkout;
mod hand_over;
mod in_place;
pub mod included;
pub mod keep_commits;
mod keep_files;
mod move_branch;
mod move_head;
mod outcome;
mod push;
mod remove;
mod restore;
pub mod submodules;
pub mod undo_files;

pub use commit::NewCommit;
pub use create::{Creation, Start};
pub use effects::{Effects, StateWrite};
pub use hand_over::HandOver;
pub use in_place::InPlace;
pub use move_branch::BranchMove;
pub use move_head::HeadMove;
pub use outcome::{Action, Done, DoneKind, Fix, Kept, Method, Synced};
pub use push::Push;
pub use remove::Removal;
pub use restore::Restoration;
