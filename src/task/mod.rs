//! What is stored about each task, and who is calling under which policy.

mod mode;
pub mod private_files;
pub mod session;
pub mod store;

pub use mode::Mode;
