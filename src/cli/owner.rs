//! What the owner's commands share on the command line: their flags, progress bar and output.

use std::io::Write;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use owo_colors::OwoColorize;
use serde_json::json;

use super::{Context, Output};
use crate::limits::size_in_words;
use crate::policy::{Activity, RoleName};
use crate::report::escape::{shell, terminal};
use crate::worktree::{self, Action, Done, Manner, Outcome, Owner, Session, trash};

/// With fewer worktrees than this, a bar would only flicker.
const MANY: usize = 5;

#[derive(clap::Args)]
pub struct Flags {
    /// Say what would happen, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// How long to queue behind another owner's command
    #[arg(long, value_name = "SECONDS", default_value_t = Flags::WAIT)]
    wait: u64,
}

/// What `dispatch` and `adopt` say of a worktree.
#[derive(clap::Args)]
pub struct Terms {
    /// The commit that the work starts from [default: your HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The branch that the work lands on [default: your branch]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// The worker's role
    #[arg(long = "as", value_name = "ROLE", default_value = "executor")]
    worker: String,
    /// The kind of work, which the policy may keep from being delegated
    #[arg(long, default_value = "implement")]
    activity: String,
}

impl Terms {
    pub fn settle(&self) -> worktree::dispatch::Terms {
        let (role, activity) = (RoleName::new(&self.worker), Activity::new(&self.activity));
        worktree::dispatch::Terms {
            base: self.base.clone(),
            into: self.into.clone(),
            role,
            activity,
        }
    }
}

/// indicatif draws only where stderr is a terminal.
#[derive(Default)]
struct Bar(OnceLock<ProgressBar>);

impl worktree::Progress for Bar {
    fn waiting(&self, why: &str) {
        let _ = writeln!(std::io::stderr(), "{}", terminal(why));
    }

    fn step(&self, done: usize, total: usize, name: &str) {
        if total >= MANY {
            let style = || {
                ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
            };
            let bar = self.0.get_or_init(|| ProgressBar::new(total as u64).with_style(style()));
            bar.set_position(done as u64);
            bar.set_message(terminal(name));
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.get().inspect(|bar| bar.finish_and_clear());
    }
}

impl Flags {
    const WAIT: u64 = 600;
    pub const USUAL: Self = Self { dry_run: false, wait: Self::WAIT };

    /// Runs one of the owner's commands in the caller's repository.
    pub fn run(
        &self,
        context: &Context,
        command: impl FnOnce(&mut Owner<'_>) -> Result<()>,
    ) -> Result<Output> {
        self.run_in(&context.session()?.fetching(!self.dry_run), context, command)
    }

    pub fn run_in(
        &self,
        session: &Session,
        context: &Context,
        command: impl FnOnce(&mut Owner<'_>) -> Result<()>,
    ) -> Result<Output> {
        let outcome =
            self.with_manner(context, |manner| Ok(Owner::begin(session, manner)?.run(command)))?;
        let touches_trash = outcome.done.iter().any(|done| {
            matches!(done.action, Action::Reaped | Action::Abandoned | Action::Expired)
        });
        let mut output = self.output(outcome);
        if touches_trash {
            let size = trash::size(&session.repo)?;
            output.fields["trash_bytes"] = json!(size);
            output.text += &format!(
                "the trash holds {}\n",
                if size == 0 { "nothing".into() } else { size_in_words(size) }
            );
        }
        Ok(output)
    }

    pub fn with_manner(
        &self,
        context: &Context,
        job: impl FnOnce(&Manner<'_>) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let args =
            std::env::args_os().skip(1).map(|arg| format!(" {}", shell(arg.to_string_lossy())));
        let (command, patience) =
            (format!("git msd{}", args.collect::<String>()), Duration::from_secs(self.wait));
        job(&Manner {
            dry_run: self.dry_run,
            patience,
            command,
            mark: context.owner_mark.clone(),
            progress: &Bar::default(),
        })
    }

    pub fn output(&self, outcome: Outcome) -> Output {
        let path = |done: &Done| done.path.as_ref().map(|path| path.to_string_lossy().into_owned());
        let item = |done: &Done| {
            let branch = done.branch.as_ref().map(ToString::to_string);
            json!({"action": done.action, "name": done.name, "path": path(done), "branch": branch, "detail": done.detail})
        };
        let mut fields = json!({"dry_run": self.dry_run, "done": outcome.done.iter().map(item).collect::<Vec<_>>()});
        let mut output = Output::of(outcome.findings);
        for done in &outcome.done {
            let line = format!(
                "{} {}\n",
                self.verb(done.action).green().bold(),
                terminal(format!("{}: {}", done.name, done.detail))
            );
            // Where the result is a place, stdout has the path alone.
            if matches!(done.action, Action::Dispatched | Action::Restored) {
                (fields["path"], output.path) = (json!(path(done)), done.path.clone());
                output.commentary += &line;
            } else {
                output.text += &line;
            }
        }
        Output { fields, ..output }
    }

    fn verb(&self, action: Action) -> &'static str {
        let (past, conditional) = match action {
            Action::Dispatched => ("dispatched", "would dispatch"),
            Action::Adopted => ("adopted", "would adopt"),
            Action::Repaired => ("repaired", "would repair"),
            Action::Landed => ("landed", "would land"),
            Action::Reaped => ("removed", "would remove"),
            Action::Abandoned => ("abandoned", "would abandon"),
            Action::Restored => ("restored", "would restore"),
            Action::Expired => ("expired", "would expire"),
            Action::Fixed => ("fixed", "would fix"),
            Action::Unchanged => ("unchanged", "unchanged"),
        };
        if self.dry_run { conditional } else { past }
    }
}
