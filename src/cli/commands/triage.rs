//! `git msd triage`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::cli::invocation::{self, Invocation};
use crate::cli::progress::Bar;
use crate::commands::triage::Request;
use crate::finding::{Code, Finding, Result};
use crate::git::{self, Repo};
use crate::policy::{Policy, Timeout};
use crate::records::RecordKind;
use crate::render::Output;
use crate::render::verdicts::{self, Renderer};
use crate::session::{self, AtHand};
use crate::triage::judge::Judge;
use crate::triage::{Range, Tracked, Triage};

/// Judge proposals, a change or every file by the project's records
///
/// A proposal is Markdown, plain text, GitHub's or GitLab's issue JSON, or JSON Lines. The exit is 1
/// for a conflict or a re-open. Similarity only ranks, and never fails a build.
#[derive(clap::Args)]
#[command(
    group(clap::ArgGroup::new("subject").args(["records", "range", "staged", "tree", "pre_commit"])),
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
    /// How many judges run at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
    /// How long the judge may take for one proposal
    #[arg(long, alias = "timeout", value_name = "TIME", default_value = "2m", value_parser = timeout)]
    judge_timeout: Timeout,
    /// Print what a judge would be asked, for an agent to answer itself
    #[arg(long, conflicts_with_all = ["tree", "pre_commit"])]
    print_prompt: bool,
}

/// A bare number is seconds.
fn timeout(text: &str) -> Result<Timeout, String> {
    let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
    format!("{text}{unit}").try_into()
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        if let Some(revision) = &self.tree {
            return self.judge_tree(invocation, revision.as_deref());
        }
        if self.range.is_none() && !self.staged && !self.pre_commit {
            return self.judge_proposals(invocation);
        }

        let session = invocation.session()?;
        let range = match self.range.clone().or_else(|| self.range_of_pre_commit()) {
            Some(spec) => Range::between(&session.repo, &spec)?,
            None => Range::staged(&session)?,
        };

        // git names the index to its hooks. Without that, it is `pre-commit run --all-files`.
        let is_committing = invocation.environment.git.index_file.is_some();
        if self.pre_commit
            && !is_committing
            && self.range_of_pre_commit().is_none()
            && range.own_paths().next().is_none()
        {
            return self.judge_tree(invocation, None);
        }
        self.judge_change(invocation, &session.repo, range)
    }

    fn range_of_pre_commit(&self) -> Option<String> {
        let [from, to] =
            ["PRE_COMMIT_FROM_REF", "PRE_COMMIT_TO_REF"].map(invocation::text_variable);
        Some(format!("{}..{}", from?, to?)).filter(|_| self.pre_commit)
    }

    fn request<'a>(
        &self,
        invocation: &Invocation,
        repo: Option<&Repo>,
        bar: &'a Bar,
    ) -> Request<'a> {
        // A commit should not wait for a model unless its hook asks for one.
        let is_committing = invocation.environment.git.index_file.is_some();
        let configured = || match repo {
            _ if self.pre_commit || is_committing || self.tree.is_some() => None,
            Some(repo) => repo.config("msd.judge"),
            None => git::users_setting(&invocation.environment.folder, "msd.judge"),
        };
        let command =
            self.judge.clone().or_else(configured).filter(|command| !command.trim().is_empty());

        let is_in_hook = self.staged || self.pre_commit;
        Request {
            files: self.files.clone(),
            strict: self.strict,
            accept_reopen: self.accept_reopen || is_in_hook && invocation.accepts(Code::Reopen),
            is_in_hook,
            judge: command.map(|command| Judge { command, timeout: self.judge_timeout }),
            jobs: self.jobs.get(),
            progress: bar,
        }
    }

    fn judge_proposals(&self, invocation: &Invocation) -> Result<Output> {
        let environment = &invocation.environment;
        let (policy, repo) = if self.records.is_empty() {
            let at_hand = AtHand::find(environment)?;
            (Policy::load(at_hand.files)?, at_hand.repo)
        } else {
            (session::folder_policy(environment, &self.records, |_| RecordKind::OutOfScope)?, None)
        };
        let triage = Triage::new(&policy, repo.as_ref(), environment.today())?;

        let bar = Bar::from_steps(1);
        let mut request = self.request(invocation, repo.as_ref(), &bar);
        if request.files.is_empty() && triage.has_records {
            invocation::piped_input("a proposal, or a FILE,")?;
            request.files.push("-".into());
        }
        if self.print_prompt {
            return Ok(verdicts::prompts(request.prompts(&triage, None)?));
        }

        let renderer = Renderer::new(invocation.view(), repo.as_ref());
        Ok(renderer.output(
            request
                .judge_proposals(&triage, &|judged, is_alone| renderer.entry(judged, is_alone))?,
        ))
    }

    fn judge_change(
        &self,
        invocation: &Invocation,
        repo: &Repo,
        mut range: Range,
    ) -> Result<Output> {
        let today = invocation.environment.today();
        let policy = range.judging_policy(today)?;
        let triage = Triage::unverified(&policy, Some(repo), today)?;

        let bar = Bar::from_steps(1);
        let request = self.request(invocation, Some(repo), &bar);
        if self.print_prompt {
            return Ok(verdicts::prompts(request.prompts(&triage, Some(&range))?));
        }

        let renderer = Renderer::new(invocation.view(), Some(repo));
        Ok(renderer.output(
            request.judge_change(&triage, &range, &|judged, is_alone| {
                renderer.entry(judged, is_alone)
            })?,
        ))
    }

    fn judge_tree(&self, invocation: &Invocation, revision: Option<&str>) -> Result<Output> {
        let AtHand { files, repo } = AtHand::find(&invocation.environment)?;
        let repo =
            repo.ok_or_else(|| Finding::error(Code::NotARepo, "--tree needs a git repository"))?;
        let policy = Policy::load(files)?;
        let triage = Triage::new(&policy, Some(&repo), invocation.environment.today())?;
        let tracked = Tracked::of(&repo, revision)?;

        let bar = Bar::from_steps(1);
        let request = self.request(invocation, Some(&repo), &bar);
        let renderer = Renderer::new(invocation.view(), Some(&repo));
        Ok(renderer.output(
            request.judge_tree(&triage, &tracked, &|judged, is_alone| {
                renderer.entry(judged, is_alone)
            })?,
        ))
    }
}
