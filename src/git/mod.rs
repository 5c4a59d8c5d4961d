//! The only code that uses gix, starts git, or knows the names inside a git directory.
//!
//! gix reads config, refs and objects. git reports uncommitted state, merges, and makes every change.

mod address;
mod ancestors;
mod checked_out;
mod checkout;
mod conflicted;
mod diff;
mod discover;
mod entry;
mod files;
mod foreign;
pub mod git_dir;
mod graph;
mod history;
mod hook_clone;
mod hooks;
mod ids;
mod merge;
mod pristine;
mod push;
mod refs;
mod remote;
mod repo;
mod run;
mod scratch;
mod settings;
mod snapshot;
mod status;
mod tree;
mod worktrees;
mod write;

pub use address::Project;
pub use checked_out::Likeness;
pub use checkout::{Checkout, Head, Link};
pub use discover::{GitEnvironment, Location, is_repository};
pub use entry::{Change, EntryKind, Rename, TreeEntry};
pub use files::{Files, Item};
pub use git_dir::is_valid_on_windows;
pub use graph::Drift;
pub use hook_clone::HookClone;
pub use hooks::HeldBack;
pub use ids::{Branch, Oid};
pub use merge::{Conflicts, IndexStage, Merged, merge_texts};
pub use refs::LogEntry;
pub use remote::RemoteBranch;
pub use repo::Repo;
pub use run::{OWNER_MARK, clear_aim};
pub use scratch::{Replayed, Scratch};
pub use settings::{set_in_file, users_setting};
pub use snapshot::SpareIndex;
pub use status::{Dirt, Scope};
pub use worktrees::{Operation, OperationKind};
pub use write::{OWN_SPELLING, Strategy, post_checkout_args};
