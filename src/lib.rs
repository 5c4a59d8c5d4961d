//! `git msd` keeps parallel work in git worktrees safe, and a project's past decisions in force.
//!
//! Its interface is the command line and the JSON that it prints; the library offers only [`run`].
//! `docs/architecture.md` says what each module is for, and which may import which.

mod base;
mod cli;
mod commands;
mod finding;
mod git;
mod guard;
mod hosts;
mod landing;
mod lifecycle;
mod lint;
mod policy;
mod project_commands;
mod records;
mod render;
mod rules;
mod session;
mod setup;
mod shell;
mod steps;
mod store;
mod tasks;
mod transaction;
mod triage;
mod worktree;

pub use cli::run;
