//! `git msd restore`

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::age;
use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::Flags;
use crate::cli::render::{self, Output};
use crate::finding::Result;
use crate::work::commands::{expire, restore};

/// List the trash, or bring a worktree back with its commits and files
///
/// It displaces nothing: a name, branch or path that is taken gets the suffix -restored.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd restore api-client\n  git msd restore --expire 30d")]
pub struct Args {
    /// An entry's id, or the name, branch or path that its worktree had; the newest wins
    name: Option<PathBuf>,
    /// Where to put it [default: where it was]
    #[arg(long, requires = "name")]
    path: Option<PathBuf>,
    /// Delete for good the entries of this age or more, such as 12h, 30d or 8w
    #[arg(long, value_name = "AGE", conflicts_with = "name", value_parser = age::parse)]
    expire: Option<Duration>,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        if let Some(name) = &self.name {
            return self.flags.run(invocation, |transaction| {
                restore::run(transaction, name, self.path.as_deref())
            });
        }
        if let Some(age) = self.expire {
            return self.flags.run(invocation, |transaction| expire::run(transaction, age));
        }

        let listing = restore::list(&invocation.session()?.repo)?;
        Ok(render::outcome::trash(&listing, &invocation.view()))
    }
}
