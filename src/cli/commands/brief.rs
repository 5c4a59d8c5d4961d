//! `git msd brief`

use crate::cli::invocation::Invocation;
use crate::commands::brief;
use crate::finding::Result;
use crate::render::{self, Output};

/// Print what an agent needs to know at its start, in at most 400 words
///
/// Its role, task, base and target, what it may not do and what to do instead, and the ideas that
/// the project has rejected. `git msd install HOST` puts it into the model's context.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd brief")]
pub struct Args {}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        Ok(render::agent::brief(&brief::run(&invocation.session()?)?))
    }
}
