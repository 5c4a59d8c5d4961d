//! Folders that only tools write in. A usual name such as `build` or `target` does not show that.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Nobody writes in these by hand.
const NAMES: [&str; 2] = ["node_modules", "__pycache__"];

/// The start of every `CACHEDIR.TAG`, by the Cache Directory Tagging Specification.
const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// Whether a tool has made the folder, and can make it again.
pub fn is_tool_folder(folder: &Path) -> bool {
    NAMES.iter().any(|name| folder.ends_with(name)) || is_virtualenv(folder) || is_tagged(folder)
}

pub fn is_virtualenv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

fn is_tagged(folder: &Path) -> bool {
    let tag = folder.join("CACHEDIR.TAG");
    let mut start = [0; CACHE_SIGNATURE.len()];
    tag.is_file()
        && File::open(tag).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *CACHE_SIGNATURE
}
