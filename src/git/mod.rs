//! The only code that uses gix or starts git: gix reads, git reports dirt and makes every change.

mod change;
mod checkout;
mod discover;
mod files;
mod graph;
mod ids;
mod merge;
mod refs;
mod repo;
mod run;
mod status;
mod tree;

pub use change::{Move, Strategy, set_in_file};
pub use checkout::{Checkout, Head, Link, Operation};
pub use discover::{Environment, Location, is_repository};
pub use files::{Files, Item};
pub use graph::Drift;
pub use ids::{Branch, Oid};
pub use merge::{Trial, texts_conflict};
pub use refs::LogEntry;
pub use repo::Repo;
pub use run::OWNER_MARK;
pub use status::{Dirt, Scope};
pub use tree::{Change, Entry, Kind};
