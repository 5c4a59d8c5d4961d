//! `git msd reap`

use std::path::PathBuf;

use anyhow::Result;

use super::owner::Flags;
use super::{Context, Output};
use crate::worktree::reap::{Asked, reap};

/// Remove landed worktrees and their branches, and say why each other one stays
///
/// Whatever removal would destroy goes to the trash, and `git msd restore` brings it back. Only
/// ignored paths that the policy calls disposable are deleted.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd reap --dry-run")]
pub struct Args {
    /// Only these; an empty worktree, or a person's own, goes only when named
    #[arg(value_name = "NAME")]
    names: Vec<PathBuf>,
    /// Move the named worktrees to the trash, whatever their state
    #[arg(long, requires = "names")]
    abandon: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        let asked = match (self.abandon, self.names.is_empty()) {
            (true, _) => Asked::Abandon,
            (_, true) => Asked::Sweep,
            _ => Asked::Named,
        };
        let mut output = self.flags.run(context, |owner| reap(owner, &self.names, asked))?;
        if output.text.is_empty() && output.findings.is_empty() {
            output.commentary += "there is no worktree to remove\n";
        }
        Ok(output)
    }
}
