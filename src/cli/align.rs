//! `git msd align`

use anyhow::Result;
use serde_json::json;

use super::{Context, Output};
use crate::worktree::align::align;

/// Fast-forward this worktree to its base
///
/// It prints `aligned=true` and `head=<sha>`. Otherwise it prints `aligned=false` and
/// `reason=<code>`, exits 1, and leaves HEAD, the index and the files as they were.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd align main && git msd check --base main")]
pub struct Args {
    /// Where to go; by default the assigned base, or else the local default branch
    rev: Option<String>,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        let aligned =
            align(&context.session()?.fetching(!self.dry_run), self.rev.as_deref(), self.dry_run)?;
        // A script must not take a dry run for the move itself.
        let (text, is_aligned) = match self.dry_run && aligned.moved {
            true => (format!("would-align=true\nhead={}\n", aligned.head), false),
            false => (format!("aligned=true\nhead={}\n", aligned.head), true),
        };
        let fields = json!({"aligned": is_aligned, "head": aligned.head, "dry_run": self.dry_run});
        Ok(Output { text, fields, ..Output::of(aligned.findings) })
    }
}
