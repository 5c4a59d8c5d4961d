//! What git msd stores in the common git directory. The field names here are the stored format.

mod assignment;
pub mod json;
pub mod lock;
mod name;
mod receipt;
pub mod trash;

pub use assignment::{Assignment, Seen, damaged};
pub use name::Name;
pub use receipt::{Excess, Mark, Receipt};
pub use trash::{Cause, TrashEntry};
