//! `git msd init`

use anyhow::Result;
use serde_json::json;

use super::{Context, Output};
use crate::capability::Capability;
use crate::policy::Policy;
use crate::report::Severity;
use crate::report::escape::terminal;
use crate::setup::{Edit, Effect, init};

/// Write a starting policy, and take up the records that exist
///
/// It overwrites nothing, and can be run twice.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd init && git msd lint")]
pub struct Args {
    /// Give each rejecting record a sidecar with the carve-outs and re-open criteria of its Markdown
    #[arg(long)]
    draft_sidecars: bool,
    /// Say what would be written, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        let at_hand = context.for_writing(Capability::Policy, self.dry_run)?;
        let (policy, repo) =
            (Policy::load(at_hand.files)?, at_hand.session.map(|session| session.repo));
        let (edits, unreadable) =
            init::plan(&at_hand.root, &policy, repo.as_ref(), self.draft_sidecars)?;
        let commentary = match (edits.is_empty(), self.dry_run) {
            (true, _) => "the policy is in place, so there is nothing to write\n",
            (false, false) => {
                "next: `git msd lint`, then commit these files; worktrees are judged by the committed policy\n"
            }
            (false, true) => "",
        };
        let findings = unreadable
            .into_iter()
            .map(|finding| finding.with_severity(Severity::Warning))
            .collect();
        Ok(Output {
            commentary: commentary.into(),
            findings,
            ..apply(context, &edits, self.dry_run)?
        })
    }
}

/// Makes the edits, and lists them.
pub fn apply(context: &Context, edits: &[Edit], dry_run: bool) -> Result<Output> {
    let (mut text, mut files) = (String::new(), Vec::new());
    for edit in edits {
        let effect = edit.apply(dry_run)?;
        let verb = match (effect, dry_run) {
            (Effect::Unchanged, _) => "unchanged",
            (Effect::Created, false) => "created",
            (Effect::Created, true) => "would create",
            (Effect::Updated, false) => "updated",
            (Effect::Updated, true) => "would update",
            (Effect::Removed, false) => "removed",
            (Effect::Removed, true) => "would remove",
        };
        let path = edit.path.strip_prefix(&context.around.folder).unwrap_or(&edit.path);
        text += &format!("{verb} {}\n", terminal(path.display()));
        files.push(json!({"path": edit.path.to_string_lossy(), "action": effect}));
    }
    Ok(Output { text, fields: json!({"dry_run": dry_run, "files": files}), ..Output::default() })
}
