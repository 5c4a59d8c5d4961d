//! What git msd stores in the common git directory. The field names here are the stored format.

mod assignment;
mod event;
pub mod event_log;
pub mod former;
pub mod gate;
pub mod json;
mod json_lines;
mod landing;
pub mod lock;
mod name;
pub mod notes;
pub mod ports;
pub mod presence;
mod receipt;
mod shelf;
mod standing;
mod tickets;
pub mod trash;
mod trust;
pub mod verdicts;

pub use assignment::{Assignment, Parent, Published, SharedState, damaged};
pub use event::{Event, EventKind};
pub use former::Former;
pub use gate::GateMark;
pub use landing::Landing;
pub use name::Name;
pub use notes::{Author, Note, NoteKind};
pub use receipt::{Excess, Mark, Receipt};
pub use shelf::{Shelf, ShelfMove};
pub use standing::{ReportKind, Standing, WorkerReport};
pub use trash::{Cause, TrashEntry};
pub use trust::Trust;
