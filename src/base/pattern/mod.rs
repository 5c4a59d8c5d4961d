//! The patterns of a policy: checked when read, compiled only when a match needs it.

mod glob;
mod inclusion;
mod line;

pub use glob::{GlobList, NameGlob, PathGlob};
pub use inclusion::includes_all;
pub use line::{AnyOf, LinePattern};

use super::limits::PATTERN_BYTES;

fn check_length(source: &str) -> Result<(), String> {
    if source.len() > PATTERN_BYTES {
        return Err(format!("a pattern may be at most {PATTERN_BYTES} bytes long"));
    }
    Ok(())
}
