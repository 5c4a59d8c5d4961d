//! `git msd triage`

use std::path::PathBuf;

use crate::cli::invocation::{self, Invocation};
use crate::cli::judge_flags::JudgeFlags;
use crate::cli::progress::Bar;
use crate::cli::render::verdicts::{self, Renderer};
use crate::cli::render::{self, Output};
use crate::decisions::commands::triage::{Case, Input, Request, replay};
use crate::finding::{Code, Result};
use crate::work::worktree::unlanded;

/// Judge proposals, a change or every file by the project's records
///
/// A proposal is Markdown, plain text, GitHub's or GitLab's issue JSON, JSON Lines, or a row of CSV. The exit is 1
/// for a conflict or a re-open. Similarity only ranks, and never fails a build.
#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("subject").args(["records", "range", "staged", "worktree", "tree", "replay", "pre_commit"])),
    after_help = "Example:\n  gh issue list --limit 500 --json number,title,body,labels | git msd triage -\n  git msd triage --range origin/main..HEAD\n  git msd triage --tree"
)]
pub struct Args {
    /// The proposals, or with a change its evidence; `-` is standard input
    #[arg(value_name = "FILE", conflicts_with = "tree")]
    files: Vec<PathBuf>,
    /// Judge by this folder of out-of-scope records, in or out of a repository; may be repeated
    #[arg(long, value_name = "DIR")]
    records: Vec<PathBuf>,
    /// Judge what B changed since the merge-base, by A's policy
    #[arg(long, value_name = "A..B")]
    range: Option<String>,
    /// Judge what is staged, by HEAD's policy
    #[arg(long)]
    staged: bool,
    /// Judge all of this checkout that its target lacks, uncommitted edits too, by the target's policy
    #[arg(long)]
    worktree: bool,
    /// Count the commits of A..B that each of today's rules would have refused
    #[arg(long, value_name = "A..B", conflicts_with_all = ["files", "judge", "print_prompt", "run_checks"])]
    replay: Option<String>,
    /// Run the checks that the change calls for, as the judging policy's commands.toml defines them
    #[arg(long, requires = "subject", conflicts_with = "records")]
    run_checks: bool,
    /// Let a range pass without the checks that it calls for
    #[arg(long, requires = "subject", conflicts_with = "run_checks")]
    skip_checks: bool,
    /// Hold every tracked file, or every file of REV, against the rules about content
    #[arg(long, value_name = "REV", num_args = 0..=1)]
    tree: Option<Option<String>>,
    /// For the pre-commit framework: its range of commits, else what is staged, else the tree
    #[arg(long)]
    pre_commit: bool,
    /// Fail on likely-conflict too
    #[arg(long)]
    strict: bool,
    /// A maintainer has accepted the re-open, so do not fail on it
    #[arg(long)]
    accept_reopen: bool,
    /// Also ask this model command, which is sent the proposal and the records [default: git's msd.judge]
    #[arg(long, value_name = "CMD", conflicts_with = "tree")]
    judge: Option<String>,
    #[command(flatten)]
    running: JudgeFlags,
    /// Print what a judge would be asked, for an agent to answer itself
    #[arg(long, conflicts_with_all = ["tree", "pre_commit"])]
    print_prompt: bool,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        let bar = Bar::from_steps(1);
        if let Some(range) = &self.replay {
            return Ok(render::records::replayed(
                &replay::run(&invocation.environment, range, &bar)?,
                &invocation.view(),
            ));
        }

        let input = self.input();
        let reads_input = self.files.is_empty() && matches!(input, Input::Proposals { .. });
        let request = Request {
            files: if reads_input { vec!["-".into()] } else { self.files.clone() },
            strict: self.strict,
            accept_reopen: self.accept_reopen
                || input.is_in_hook() && invocation.accepts(Code::Reopen),
            runs_checks: self.run_checks,
            skips_checks: self.skip_checks,
            judge: self.judge.clone(),
            judge_timeout: self.running.judge_timeout,
            jobs: self.running.jobs.get(),
            progress: &bar,
            input,
        };
        let case = Case::open(&invocation.environment, request)?;
        if reads_input && case.has_records()? {
            invocation::piped_input("a proposal, or a FILE,")?;
        }

        if self.print_prompt {
            return Ok(verdicts::prompts(case.prompts()?));
        }
        let renderer = Renderer::new(invocation.view(), case.repo.as_ref());
        Ok(renderer.output(case.judge(&|judged, is_alone| renderer.entry(judged, is_alone))?))
    }

    fn input(&self) -> Input {
        let [from, to] =
            ["PRE_COMMIT_FROM_REF", "PRE_COMMIT_TO_REF"].map(invocation::text_variable);
        match (&self.range, &self.tree) {
            (Some(range), _) => Input::Range(range.clone()),
            (_, Some(revision)) => Input::Tree(revision.clone()),
            _ if self.staged => Input::Staged,
            _ if self.worktree => Input::Worktree(unlanded::range),
            _ if self.pre_commit => {
                Input::PreCommit(from.zip(to).map(|(from, to)| format!("{from}..{to}")))
            }
            _ => Input::Proposals { records: self.records.clone() },
        }
    }
}
