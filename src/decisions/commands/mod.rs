//! The commands that read records. Each returns a typed report, and prints nothing.

pub mod anchor;
pub mod code_owners;
pub mod records;
pub mod triage;
