//! `git msd hook`

use crate::base::decode;
use crate::base::limits::PAYLOAD_BYTES;
use crate::cli::invocation::{self, Invocation};
use crate::cli::owner_flags::Flags;
use crate::commands::shared::removable::Asked;
use crate::commands::{dispatch, reap};
use crate::finding::Result;
use crate::guard::git_hooks;
use crate::hosts::payload;
use crate::render::Output;
use crate::session::Environment;
use crate::store::lock;

/// The git hooks and Claude Code worktree hooks that `git msd install` sets up
#[derive(clap::Args)]
#[command(
    after_help = "Example, as a line in a hook of your own:\n  git-msd hook pre-commit || exit 1"
)]
pub struct Args {
    /// The hook that is running
    #[arg(value_enum)]
    event: Event,
    /// What git passes to the hook
    #[arg(allow_hyphen_values = true)]
    args: Vec<std::ffi::OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Event {
    PreCommit,
    PrePush,
    WorktreeCreate,
    WorktreeRemove,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        match self.event {
            Event::PreCommit | Event::PrePush => {
                self.git_hook(invocation).map(|()| Output::default())
            }
            Event::WorktreeCreate => create_worktree(invocation),
            Event::WorktreeRemove => remove_worktree(invocation),
        }
    }

    fn git_hook(&self, invocation: &Invocation) -> Result<()> {
        let session = invocation.session()?;
        // What an owner's command does has been judged already.
        if lock::is_held_by(&session.repo, invocation.owner_mark.as_deref()) {
            return Ok(());
        }
        if self.event == Event::PreCommit {
            return git_hooks::pre_commit(&session);
        }

        let updates =
            decode::read_bytes(invocation::piped_input("git's list of refs")?, PAYLOAD_BYTES)?;
        git_hooks::pre_push(&session, &String::from_utf8_lossy(&updates))
    }
}

fn create_worktree(invocation: &Invocation) -> Result<Output> {
    let payload = payload::read(invocation::piped_input("a host's payload")?)?;
    let name = payload::required(&payload, "name")?;

    let folder = payload::string(&payload, &["cwd"]).unwrap_or(".");
    let folder = invocation.environment.real_path(folder.as_ref());
    let environment = Environment { folder, ..invocation.environment.clone() };
    Flags::USUAL
        .run_in(&environment, invocation, |transaction| dispatch::run_for_host(transaction, name))
}

fn remove_worktree(invocation: &Invocation) -> Result<Output> {
    let payload = payload::read(invocation::piped_input("a host's payload")?)?;
    let path =
        invocation.environment.real_path(payload::required(&payload, "worktree_path")?.as_ref());

    let environment = invocation.environment.as_owner_of(&path)?;
    let request =
        reap::Request { names: vec![path], asked: Asked::ByHost, tears_down: true, fetch: false };
    Flags::USUAL.run_in(&environment, invocation, |transaction| reap::run(transaction, &request))
}
