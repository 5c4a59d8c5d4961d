//! The one way by which an owner's command changes anything: the lock, the journal, recovery, and
//! the log. Nothing here decides.

mod apply;
mod journal;
mod locks;
mod owner;
mod recovery;
mod reporter;
mod run;

pub use journal::{interrupted, set_aside_steps};
pub use locks::Turn;
pub use owner::Owner;
pub use reporter::{Outcome, Progress, TaskResult};
pub use run::{Plan, RunOptions, Transaction};
