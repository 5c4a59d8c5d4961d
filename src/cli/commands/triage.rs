//! `git msd triage`

use std::path::PathBuf;

use crate::cli::invocation::{self, Invocation};
use crate::commands::triage::{self, Strictness};
use crate::finding::Result;
use crate::policy::Policy;
use crate::records::RecordKind;
use crate::render::{self, Output};
use crate::session::{self, AtHand};
use crate::triage::{Range, Triage};

/// Judge proposals, or a change, by the project's records
///
/// A proposal is Markdown, plain text, GitHub issue JSON or JSON Lines. The exit is 1 for a
/// conflict or a re-open. Similarity only ranks the closest records, and never fails a build.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  gh issue list --json number,title,body | git msd triage -\n  git msd triage --range origin/main..HEAD"
)]
pub struct Args {
    /// The proposals, or with a change its evidence; `-` is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Judge by this folder of out-of-scope records, in or out of a repository
    #[arg(long, value_name = "DIR", conflicts_with_all = ["range", "staged"])]
    records: Option<PathBuf>,
    /// Judge what B changed since the merge-base, by A's policy
    #[arg(long, value_name = "A..B", conflicts_with = "staged")]
    range: Option<String>,
    /// Judge what is staged, by HEAD's policy
    #[arg(long)]
    staged: bool,
    /// Fail on likely-conflict too
    #[arg(long)]
    strict: bool,
    /// A maintainer has accepted the re-open, so do not fail on it
    #[arg(long)]
    accept_reopen: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let strictness = Strictness { strict: self.strict, accept_reopen: self.accept_reopen };
        if self.range.is_some() || self.staged {
            self.judge_change(invocation, strictness)
        } else {
            self.judge_proposals(invocation, strictness)
        }
    }

    fn judge_proposals(&self, invocation: &Invocation, strictness: Strictness) -> Result<Output> {
        let environment = &invocation.environment;
        let (policy, repo) = match &self.records {
            Some(folder) => {
                (session::folder_policy(environment, folder, RecordKind::OutOfScope)?, None)
            }
            None => {
                let at_hand = AtHand::find(environment)?;
                (Policy::load(at_hand.files)?, at_hand.repo)
            }
        };
        let triage = Triage::new(&policy, repo.as_ref(), environment.today())?;
        triage::require_records(&triage)?;

        let mut files = self.files.clone();
        if files.is_empty() {
            invocation::piped_input("a proposal, or a FILE,")?;
            files.push("-".into());
        }
        let report = triage::judge_proposals(&triage, &files, strictness);
        Ok(render::verdicts::triaged(&report, &invocation.view()))
    }

    fn judge_change(&self, invocation: &Invocation, strictness: Strictness) -> Result<Output> {
        let environment = &invocation.environment;
        let repo = invocation.session()?.repo;
        let range = match &self.range {
            Some(spec) => Range::between(&repo, spec)?,
            None => Range::staged(&repo, environment.git.index_file.as_deref())?,
        };

        let policy = Policy::load(range.judge.clone())?;
        let triage = Triage::new(&policy, Some(&repo), environment.today())?;
        let report = triage::judge_change(&triage, &range, &self.files, strictness)?;
        Ok(render::verdicts::triaged(&report, &invocation.view()))
    }
}
