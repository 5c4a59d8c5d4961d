//! `git msd run`

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;

use crate::base::process;
use crate::cli::exit;
use crate::cli::invocation::Invocation;
use crate::cli::render::Output;
use crate::finding::Result;
use crate::work::commands::visit;
use crate::work::worktree::Worktree;

/// Run a command in a worktree, or in each worker's
///
/// It gets MSD_NAME, MSD_TARGET, MSD_PRIMARY and MSD_PORT. The exit code is the command's; with
/// --all, it is 1 if any failed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd run api-client -- npm test")]
pub struct Args {
    /// An assignment's name, a worktree's path, or its branch
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    name: Option<PathBuf>,
    /// In every worktree but people's own, one after the other
    #[arg(long)]
    all: bool,
    /// The program and its arguments; no shell reads them
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        invocation.require_human_format("`run`")?;
        let session = invocation.session()?;
        session
            .caller()?
            .require_owner(&invocation.command_line(), &session.repo.project_folder())?;

        let Some(name) = &self.name else {
            let announce = |name: &str| exit::say(&format!("== {name}"));
            return Ok(Output::of(visit::run_in_all(&session, &self.command, announce)?));
        };
        let worktree = Worktree::find(&session, name)?;
        let command = visit::command(&session, &worktree, &self.command)?;
        visit::announce(&session, &worktree)?;
        Ok(hand_over(command))
    }
}

/// Becomes the command. If it cannot be started, the exit code is a shell's for that.
pub fn hand_over(mut command: Command) -> Output {
    match process::become_command(&mut command) {
        Ok(status) => Output { exit: Some(process::exit_code(status)), ..Output::default() },
        Err(cause) => Output {
            exit: Some(if cause.kind() == ErrorKind::NotFound { 127 } else { 126 }),
            ..Output::of(vec![visit::unstartable(&command, &cause)])
        },
    }
}
