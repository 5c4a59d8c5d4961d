//! Names that no other run gives out.

use std::hash::{BuildHasher, RandomState};

pub const LENGTH: usize = 16;

/// [`LENGTH`] random hex digits.
pub fn new() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}
