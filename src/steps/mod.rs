//! Changes as data. A step that takes several changes can be stored in the journal, and knows how
//! to finish or undo itself after a kill. Its field names are the stored format.

mod commit;
mod create;
pub mod gate_checkout;
mod included;
pub mod keep_commits;
mod keep_files;
mod move_branch;
mod move_head;
mod outcome;
mod rebase;
pub mod receipt;
mod remove;
mod restore;
mod stamp;
mod undo_files;

pub use commit::NewCommit;
pub use create::{Creation, Start};
pub use move_branch::BranchMove;
pub use move_head::HeadMove;
pub use outcome::{Action, Done, DoneKind, Fix, Kept, Method, Synced};
pub use rebase::Replay;
pub use remove::Removal;
pub use restore::Restoration;
