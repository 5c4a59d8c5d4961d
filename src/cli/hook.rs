//! `git msd hook`

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::owner::Flags;
use super::{Context, Output, context};
use crate::git::Location;
use crate::guard::{backstop, payload};
use crate::limits::PAYLOAD_BYTES;
use crate::worktree::dispatch::dispatch_for_host;
use crate::worktree::reap::{Asked, reap};
use crate::worktree::{Session, Surroundings, is_held_by};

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
    pub fn run(&self, context: &Context) -> Result<Output> {
        match self.event {
            Event::PreCommit | Event::PrePush => self.backstop(context).map(|()| Output::default()),
            Event::WorktreeCreate => {
                let payload = payload::read(context::piped_input("a host's payload")?)?;
                let folder = context
                    .around
                    .real_path(payload::string(&payload, &["cwd"]).unwrap_or(".").as_ref());
                let session = Session::open(&Surroundings { folder, ..context.around.clone() })?
                    .fetching(true);
                let name = required(&payload, "name")?;
                Flags::USUAL.run_in(&session, context, |owner| dispatch_for_host(owner, name))
            }
            Event::WorktreeRemove => {
                let payload = payload::read(context::piped_input("a host's payload")?)?;
                let path: PathBuf =
                    context.around.real_path(required(&payload, "worktree_path")?.as_ref());
                // The host acts for the owner, wherever the hook happens to stand.
                let location = Location::require(
                    if path.exists() { &path } else { &context.around.folder },
                    &[],
                )?;
                let session = Session::open(&Surroundings {
                    folder: location.common_dir,
                    git: Default::default(),
                    ..context.around.clone()
                })?;
                Flags::USUAL.run_in(&session, context, |owner| reap(owner, &[path], Asked::ByHost))
            }
        }
    }

    fn backstop(&self, context: &Context) -> Result<()> {
        let session = context.session()?;
        match self.event {
            _ if is_held_by(&session.repo, context.owner_mark.as_deref()) => Ok(()),
            Event::PrePush => {
                let updates = crate::text::read_bytes(
                    context::piped_input("git's list of refs")?,
                    PAYLOAD_BYTES,
                )?;
                backstop::pre_push(&session, &String::from_utf8_lossy(&updates))
            }
            _ => backstop::pre_commit(&session),
        }
    }
}

fn required<'v>(payload: &'v Value, key: &str) -> Result<&'v str> {
    payload::string(payload, &[key])
        .ok_or_else(|| payload::unreadable(anyhow!("it has no `{key}`")))
}
