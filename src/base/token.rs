//! Names that no other run gives out.

use std::hash::{BuildHasher, RandomState};

/// Sixteen random hex digits.
pub fn new() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}
