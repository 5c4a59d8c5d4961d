//! One module for each use case. One that changes something makes a plan, and has the transaction
//! carry it out. Each returns a typed report, and prints nothing.

pub mod adopt;
pub mod align;
pub mod backlog;
pub mod brief;
pub mod check;
pub mod dispatch;
pub mod doctor;
pub mod expire;
pub mod land;
pub mod log;
pub mod news;
pub mod publish;
pub mod reap;
mod rejection;
pub mod repair;
pub mod report;
pub mod restore;
pub mod revert;
pub mod review;
pub mod shelve;
pub mod status;
pub mod summary;
pub mod sync;
pub mod trust;
pub mod visit;
