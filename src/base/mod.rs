//! Text, paths, the disk and child processes. Nothing here knows about git or findings.

pub mod capability;
pub mod decode;
pub mod disk;
pub mod escape;
pub mod faults;
pub mod front_matter;
pub mod interrupt;
pub mod limits;
pub mod markdown;
pub mod parallel;
pub mod pattern;
pub mod privacy;
pub mod process;
pub mod process_group;
pub mod processes;
pub mod progress;
pub mod relocate;
pub mod repo_path;
pub mod serialize;
pub mod tally;
pub mod token;
pub mod tool_folders;
pub mod transplant;
pub mod wording;
