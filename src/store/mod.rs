//! What git msd stores in the common git directory. The field names here are the stored format.

mod assignment;
mod failure_mark;
pub mod gate;
pub mod json;
pub mod lock;
mod name;
pub mod ports;
mod receipt;
mod shelf;
pub mod trash;
mod trust;
mod worker_report;

pub use assignment::{Assignment, Delivery, Parent, Published, SharedState, damaged};
pub use failure_mark::FailureMark;
pub use gate::GateMark;
pub use name::Name;
pub use receipt::{Excess, Mark, Receipt};
pub use shelf::Shelf;
pub use trash::{Cause, TrashEntry};
pub use trust::Trust;
pub use worker_report::{ReportKind, WorkerReport};
