//! `git msd diff`

use std::ffi::OsString;
use std::path::PathBuf;

use crate::base::process;
use crate::cli::invocation::Invocation;
use crate::cli::render::Output;
use crate::finding::Result;
use crate::work::commands::visit;

/// Show a worktree's own changes, uncommitted and untracked ones too
///
/// It goes through git's pager, changes nothing, and exits as `git diff` does.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd diff api-client -- --stat")]
pub struct Args {
    /// An assignment's name, a worktree's path, or its branch
    name: PathBuf,
    /// Options and paths for `git diff`
    #[arg(last = true, value_name = "GIT-DIFF-OPTIONS")]
    options: Vec<OsString>,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        invocation.require_human_format("`diff`")?;
        let status = visit::diff(&invocation.session()?, &self.name, &self.options)?;
        Ok(Output { exit: Some(process::exit_code(status)), ..Output::default() })
    }
}
