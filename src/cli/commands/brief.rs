//! `git msd brief`

use crate::cli::invocation::Invocation;
use crate::cli::render::{self, Output};
use crate::finding::Result;
use crate::work::commands::brief;

/// Print what an agent needs to know at its start
///
/// Its whole task, its scope and why the work came back; then in 400 words its role, base and target,
/// what it may not do and what to do instead, and the ideas that the project has rejected. `git msd install HOST` puts it into the model's context.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd brief")]
pub struct Args {}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let session = invocation.session()?;
        let brief = brief::run(&session)?;
        brief::note_told(&session, &brief);
        Ok(render::brief::brief(&brief))
    }
}
