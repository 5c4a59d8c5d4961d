//! `git msd check`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Context, Output};
use crate::report::escape::terminal;
use crate::worktree::verify;

/// Verify that this is a sound worktree, on its branch and its base
///
/// It changes nothing. It exits 0, or prints `FATAL:` and exits 42 for whatever it cannot verify.
/// Commits and edits are fine, unless --fresh or --base is given.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd check --fresh || exit 42")]
pub struct Args {
    /// As a worker's first act: HEAD must be the base, and the tree clean
    #[arg(long)]
    fresh: bool,
    /// As --fresh, against this revision; repeat it to allow alternatives
    #[arg(long, value_name = "REV")]
    base: Vec<String>,
    /// The caller must stand in this worktree and no other
    #[arg(long, value_name = "NAME|PATH")]
    worktree: Option<PathBuf>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        let request = verify::Request {
            fresh: self.fresh,
            bases: self.base.clone(),
            worktree: self.worktree.clone(),
        };
        let session = context.session()?.for_worker();
        let (footing, base) = verify::check(&session, &request)?;
        let (head, role) = (&footing.caller.head, &footing.caller.authority.role);
        let branch = head.branch.as_ref().map(ToString::to_string).unwrap_or_default();
        let text = terminal(format!("ok: {role} on {branch}, base {}", base.name)) + "\n";
        let fields =
            json!({"role": role, "branch": branch, "head": head.commit, "base": base.commit});
        Ok(Output { text, fields, ..Output::of(footing.findings) })
    }
}
