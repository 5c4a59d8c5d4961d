//! `git msd review`

use std::path::PathBuf;

use crate::cli::invocation::{self, Invocation};
use crate::cli::judge_flags::ReviewerFlags;
use crate::cli::owner_flags::Flags;
use crate::cli::prose;
use crate::cli::render::{Output, verdicts};
use crate::decisions::commands::triage::Report;
use crate::finding::{Answer, Code, Finding, Result};
use crate::project_commands::ID_MARK;
use crate::work::commands::review::{self, Decision};

/// Send work back to its worker, approve it, or have a reviewer read it
///
/// Work that is sent back is passed over by `land --ready` until its worker reports again. An approval
/// releases work that is held. A later commit withdraws it, and a clean `sync` does not.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git msd review api-client --changes 'Retry only on 5xx'\n  git msd review api-client --approve"
)]
#[command(group = clap::ArgGroup::new("verdict").args(["changes", "approve", "reviewer", "print_prompt"]))]
pub struct Args {
    /// Assignments' names, worktrees' paths, or their branches
    #[arg(value_name = "NAME", required = true)]
    names: Vec<PathBuf>,

    /// What its worker is to change; `-` reads that from standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose::reason)]
    changes: Option<String>,

    /// Approve it, and release it if it is held
    #[arg(long)]
    approve: bool,

    /// The commit that you have read [default: the reported one, or else its HEAD]
    #[arg(long, value_name = "REV", requires = "approve")]
    commit: Option<String>,

    #[command(flatten)]
    reviewing: ReviewerFlags,

    /// Print what a reviewer would be asked, for an agent to answer itself
    #[arg(long)]
    print_prompt: bool,

    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let decision = match self.changes.as_deref() {
            Some("-") => Decision::Changes(prose::from_file("-".as_ref())?),
            Some(text) => Decision::Changes(text.to_owned()),
            None if self.approve => Decision::Approve {
                commit: self.commit.clone(),
                started_for: invocation::text_variable(ID_MARK),
            },
            None => return self.ask_reviewer(invocation),
        };
        self.flags.run(invocation, |transaction| review::run(transaction, &self.names, &decision))
    }

    fn ask_reviewer(&self, invocation: &Invocation) -> Result<Output> {
        let session = invocation.session()?;
        if self.print_prompt {
            let proposals = self
                .names
                .iter()
                .map(|name| review::prompt(&session, name))
                .collect::<Result<_>>()?;
            return Ok(verdicts::prompts(Report {
                proposals,
                problems: Vec::new(),
                answer: Answer::Yes,
            }));
        }

        let reviewer = self.reviewing.reviewer(&session.repo).ok_or_else(|| {
            Finding::error(
                Code::Usage,
                "say what the review is: --approve, --changes TEXT or --reviewer CMD",
            )
        })?;
        self.flags.run(invocation, |transaction| review::ask(transaction, &self.names, &reviewer))
    }
}
