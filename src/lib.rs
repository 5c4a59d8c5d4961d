//! `git msd` keeps parallel work in git worktrees safe, and a project's past decisions in force.
//!
//! Its interface is the command line and the JSON that it prints; the library offers only [`run`].

// A module uses only those below it.
mod cli;

mod setup;

mod guard;

mod lint;

mod triage;

mod worktree;

mod state;

mod policy;

mod records;

mod shell;

mod git;

mod report;

mod capability;
mod disk;
mod limits;
mod markdown;
mod parallel;
mod pattern;
mod repo_path;
mod text;

pub use cli::run;
