//! `git msd path`

use std::path::PathBuf;

use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::finding::Result;
use crate::work::commands::visit;

/// Print a worktree's folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cd \"$(git msd path api-client)\"")]
pub struct Args {
    /// An assignment's name, or a worktree's branch
    #[arg(required_unless_present = "list", conflicts_with = "list")]
    name: Option<PathBuf>,
    /// Print the names of all worktrees instead, as completion does
    #[arg(long)]
    list: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let session = invocation.session()?;
        Ok(match &self.name {
            Some(name) => render::places::place(&visit::place(&session, name)?),
            None => render::places::names(&visit::names(&session)?),
        })
    }
}
