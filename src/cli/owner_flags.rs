//! What the owner's commands share on the command line: their flags, progress bar and output.

use std::path::PathBuf;
use std::time::Duration;

use super::exit::Printer;
use super::invocation::Invocation;
use super::progress::Bar;
use super::prose;
use crate::base::pattern::PathGlob;
use crate::cli::render::{self, Output};
use crate::finding::{Code, Finding, Result};
use crate::policy::{Activity, RoleName};
use crate::task::Mode;
use crate::task::session::Environment;
use crate::work::landing::Override;
use crate::work::landing::gate::Verification;
use crate::work::lifecycle::Terms;
use crate::work::transaction::{RunOptions, Transaction};

/// With fewer worktrees than this, a bar would only flicker.
const MANY: usize = 5;

#[derive(clap::Args)]
pub struct Flags {
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for another owner's command [default: 600, and no limit for the gate]
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u64>,
}

/// What `dispatch` and `adopt` say of a worktree.
#[derive(clap::Args)]
pub struct TermFlags {
    /// The commit that the work starts from [default: your HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The branch that the work lands on [default: your branch]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// The worker's role [default: executor]
    #[arg(long = "as", value_name = "ROLE")]
    worker: Option<String>,
    /// The kind of work, which the policy may keep from being delegated [default: implement]
    #[arg(long)]
    activity: Option<String>,
    /// What the work is; its worker gets it whole from `git msd brief`
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose::within_limit)]
    task: Option<String>,

    /// Read the task from this file; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    task_file: Option<PathBuf>,

    /// The work may change only these paths, given from the repository's root; may be repeated
    #[arg(long, value_name = "GLOB", value_parser = |glob: &str| PathGlob::try_from(glob.to_owned()))]
    only: Vec<PathGlob>,

    /// Do not hold the work for this; may be repeated
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = Override::HOLDS.map(|hold| hold.code().name()))]
    accept: Vec<String>,

    /// Have the queue start it only once this task has landed; may be repeated
    #[arg(long, value_name = "NAME")]
    after: Vec<String>,
}

impl TermFlags {
    pub fn terms(&self) -> Result<Terms> {
        if !self.only.is_empty() && self.only.iter().all(PathGlob::is_negated) {
            let finding = Finding::error(
                Code::Usage,
                "--only has nothing but exclusions, and so would allow no path",
            );
            return Err(finding.hint("put `--only '**'` first").into());
        }
        Ok(Terms {
            accept: self.accept.clone(),
            after: self.after.clone(),
            proposal: None,
            base: self.base.clone(),
            into: self.into.clone(),
            role: self.worker.as_deref().map(RoleName::new),
            activity: self.activity.as_deref().map(Activity::new),
            task: self
                .task_file
                .as_deref()
                .map(prose::from_file)
                .transpose()?
                .or(self.task.clone()),
            only: self.only.clone(),
        })
    }
}

#[derive(clap::Args)]
pub struct FetchFlag {
    /// Fetch the target's upstream first, and fast-forward the target if it is only behind
    #[arg(long = "fetch")]
    pub is_set: bool,
}

/// What `land` and `publish` say of the audit and the gate.
#[derive(clap::Args)]
pub struct GateFlags {
    /// Go ahead in spite of this finding; `unverified` skips the gate
    #[arg(long, value_enum, value_name = "CODE", value_delimiter = ',')]
    pub accept: Vec<Override>,
    /// Verify the result with this shell command [default: git's msd.verify, or the project's]
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    verify: Option<String>,
}

impl GateFlags {
    pub fn verification(&self) -> Verification {
        Verification { command: self.verify.clone(), accept: self.accept.clone() }
    }
}

impl Flags {
    pub const USUAL: Self = Self { dry_run: false, wait: None };

    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// Runs one of the owner's commands in the caller's repository.
    pub fn run(
        &self,
        invocation: &Invocation,
        command: impl Fn(&Transaction<'_>) -> Result<()>,
    ) -> Result<Output> {
        self.run_in(&invocation.environment, invocation, command)
    }

    /// As [`Self::run`], as if called from another place.
    pub fn run_in(
        &self,
        environment: &Environment,
        invocation: &Invocation,
        command: impl Fn(&Transaction<'_>) -> Result<()>,
    ) -> Result<Output> {
        let report = self.with_options(invocation, |options| {
            Transaction::run(&options.mode.open(environment)?, options, command)
        })?;
        Ok(render::outcome::outcome(&report))
    }

    /// The progress bar lasts as long as `job`.
    pub fn with_options<T>(
        &self,
        invocation: &Invocation,
        job: impl FnOnce(&RunOptions<'_>) -> T,
    ) -> T {
        job(&RunOptions {
            mode: Mode::new(self.dry_run),
            patience: self.wait.map(Duration::from_secs),
            command: invocation.command_line(),
            owner_mark: invocation.owner_mark.clone(),
            progress: &Bar::from_steps(MANY).printing_with(Printer::of(invocation)),
        })
    }
}
