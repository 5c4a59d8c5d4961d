//! `git msd` keeps parallel work in git worktrees safe, and a project's past decisions in force.
//!
//! Its interface is the command line and the JSON that it prints; the library offers only [`run`].
//! `docs/architecture.md` says what each module is for, and which may import which.

mod base;
mod cli;
mod decisions;
mod finding;
mod git;
mod guard;
mod hosts;
mod policy;
mod project_commands;
mod shell;
mod task;
mod work;

pub use cli::run;
