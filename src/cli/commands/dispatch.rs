//! `git msd dispatch`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::cli::exit::Printer;
use crate::cli::invocation::Invocation;
use crate::cli::owner_flags::{FetchFlag, Flags, TermFlags};
use crate::cli::render::Output;
use crate::decisions::commands::triage;
use crate::finding::{Answer, Code, Finding, Result};
use crate::work::commands::backlog;
use crate::work::commands::{dispatch, visit};
use crate::work::worktree::Worktree;

/// Create and assign a worktree, and print its path
///
/// Ignored files that .worktreeinclude names are copied into it, and the project's `setup` runs
/// there. If it cannot be made, nothing is left behind; if `setup` fails, it is kept.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd dispatch api-client --task 'Add the client' -- claude")]
pub struct Args {
    /// The assignment's name. With a slash, as in feat/login, it is the branch, and gives the name feat-login
    #[arg(allow_hyphen_values = true, required_unless_present_any = ["command", "from"])]
    name: Option<OsString>,
    /// Make a task of each new proposal in this file that no record speaks against; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["name", "command", "task", "task_file", "branch", "path"])]
    from: Option<PathBuf>,
    #[command(flatten)]
    terms: TermFlags,
    /// A new branch, or one that exists and is checked out nowhere [default: the policy's `branch`]
    #[arg(long, value_name = "BRANCH")]
    branch: Option<String>,
    /// Where to put it [default: the policy's `path`]
    #[arg(long)]
    path: Option<PathBuf>,
    /// Start on another assignment's work, and land after it
    #[arg(long, value_name = "OTHER", conflicts_with_all = ["base", "into"])]
    on: Option<PathBuf>,
    /// Do not run the project's `setup`
    #[arg(long)]
    no_setup: bool,
    #[command(flatten)]
    fetch: FetchFlag,
    #[command(flatten)]
    flags: Flags,
    /// Then run this there, with MSD_ROLE set, and exit as it does
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        if let Some(file) = &self.from {
            return self.run_from(file, invocation);
        }
        let (name, words) = match (&self.name, &self.command[..]) {
            (Some(name), words) => (name, words),
            // As for any program, `--` may also just end the options.
            (None, [name]) => (name, &[][..]),
            (None, _) => {
                return Err(Finding::error(Code::Usage, "a NAME must come before `--`").into());
            }
        };
        let request = self.request(name.to_string_lossy().into_owned())?;
        let output =
            self.flags.run(invocation, |transaction| dispatch::run(transaction, &request))?;

        let is_made = output.answer() == Answer::Yes && !self.flags.is_dry_run();
        let Some(path) = output.path.clone().filter(|_| is_made && !words.is_empty()) else {
            return Ok(output);
        };
        let session = invocation.session()?;
        let worktree = Worktree::find(&session, &path)?;
        let mut command = visit::command(&session, &worktree, words)?;
        visit::announce(&session, &worktree)?;
        command
            .envs(worktree.assignment.map(|assignment| ("MSD_ROLE", assignment.role.to_string())));

        // For a person, stdout is the command's alone.
        Printer::of(invocation).write(Output { path: None, ..output })?;
        Ok(super::run::hand_over(command))
    }

    fn request(&self, name: String) -> Result<dispatch::Request> {
        Ok(dispatch::Request {
            name,
            terms: self.terms.terms()?,
            path: self.path.clone(),
            on: self.on.clone(),
            branch: self.branch.clone(),
            fetch: self.fetch.is_set,
            sets_up: !self.no_setup,
        })
    }

    fn run_from(&self, file: &Path, invocation: &Invocation) -> Result<Output> {
        let pattern = self.request(String::new())?;
        let (proposals, unreadable) = triage::read_backlog(file);
        let output = self.flags.run(invocation, |transaction| {
            transaction.remark(unreadable.clone());
            backlog::run(transaction, &proposals, &pattern)
        })?;
        Ok(Output { path: None, ..output })
    }
}
