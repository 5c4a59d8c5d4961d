//! Other processes: what the system tells of them, which of them a command has started, and stopping them.

mod launch;
mod table;

pub use launch::{Launch, PHASE_MARK};
pub use table::{
    CLOCK_SLACK, GRACE, Process, all, ancestors, is_dead, marked, start_time, stop, wait_for_none,
};
