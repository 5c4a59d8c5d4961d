//! One file for each command: its arguments, one call, and the choice of a renderer.

mod adopt;
mod align;
mod brief;
mod check;
mod diff;
mod dispatch;
mod doctor;
mod draft;
mod explain;
mod guard;
mod hook;
mod init;
mod install;
mod land;
mod lint;
mod log;
mod path;
mod publish;
mod queue;
mod reap;
mod records;
mod repair;
mod report;
mod restore;
mod revert;
mod review;
mod run;
mod shelve;
mod status;
mod sync;
mod triage;
mod trust;

use super::exit::ExitStyle;
use super::invocation::Invocation;
use crate::cli::render::{Format, Output};
use crate::finding::{Code, Finding, Result};

// Deferred, only the command that was typed has its arguments built.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Brief(brief::Args),
    Check(check::Args),
    Align(align::Args),
    Shelve(shelve::Args),
    Report(report::Args),
    Explain(explain::Args),
    Dispatch(dispatch::Args),
    Adopt(adopt::Args),
    Repair(repair::Args),
    Sync(sync::Args),
    Review(review::Args),
    Land(land::Args),
    Revert(revert::Args),
    Publish(publish::Args),
    Queue(queue::Args),
    Reap(reap::Args),
    Restore(restore::Args),
    Status(status::Args),
    Log(log::Args),
    Path(path::Args),
    Diff(diff::Args),
    Run(run::Args),
    Doctor(doctor::Args),
    Triage(triage::Args),
    Records(records::Args),
    Lint(lint::Args),
    Init(init::Args),
    Trust(trust::Args),
    Install(install::Args),
    Guard(guard::Args),
    Hook(hook::Args),
}

impl Command {
    /// The commands that hooks run at every step of a worker, as they are with no arguments.
    pub fn of_hook(args: &[String]) -> Option<Self> {
        match args {
            [name] if name == "check" => Some(Self::Check(check::Args::default())),
            [name] if name == "guard" => Some(Self::Guard(guard::Args {})),
            [name, event] if name == "hook" && event == "after-tool" => {
                Some(Self::Hook(hook::Args::after_tool()))
            }
            _ => None,
        }
    }

    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        // A Code Quality report has room only for findings.
        let has_only_findings = matches!(self, Self::Lint(_) | Self::Triage(_) | Self::Guard(_));
        if invocation.format == Format::Gitlab && !has_only_findings {
            return Err(
                Finding::error(Code::Usage, "only lint and triage have --format gitlab").into()
            );
        }

        let mut output =
            self.dispatch(invocation).unwrap_or_else(|error| Output::of(error.findings()));
        if matches!(invocation.format, Format::Gitlab | Format::Sarif)
            && let Ok(session) = invocation.session()
        {
            crate::decisions::commands::anchor::in_repository(&session.repo, &mut output.findings)?;
        }
        Ok(output)
    }

    fn dispatch(&self, invocation: &Invocation) -> Result<Output> {
        match self {
            Self::Brief(args) => args.run(invocation),
            Self::Shelve(args) => args.run(invocation),
            Self::Check(args) => args.run(invocation),
            Self::Align(args) => args.run(invocation),
            Self::Explain(args) => args.run(invocation),
            Self::Dispatch(args) => args.run(invocation),
            Self::Adopt(args) => args.run(invocation),
            Self::Repair(args) => args.run(invocation),
            Self::Sync(args) => args.run(invocation),
            Self::Review(args) => args.run(invocation),
            Self::Land(args) => args.run(invocation),
            Self::Revert(args) => args.run(invocation),
            Self::Report(args) => args.run(invocation),
            Self::Trust(args) => args.run(invocation),
            Self::Publish(args) => args.run(invocation),
            Self::Log(args) => args.run(invocation),
            Self::Path(args) => args.run(invocation),
            Self::Diff(args) => args.run(invocation),
            Self::Run(args) => args.run(invocation),
            Self::Queue(args) => args.run(invocation),
            Self::Reap(args) => args.run(invocation),
            Self::Restore(args) => args.run(invocation),
            Self::Status(args) => args.run(invocation),
            Self::Doctor(args) => args.run(invocation),
            Self::Triage(args) => args.run(invocation),
            Self::Records(args) => args.run(invocation),
            Self::Lint(args) => args.run(invocation),
            Self::Init(args) => args.run(invocation),
            Self::Install(args) => args.run(invocation),
            Self::Guard(args) => args.run(invocation),
            Self::Hook(args) => args.run(invocation),
        }
    }

    pub fn exit_style(&self) -> ExitStyle {
        match self {
            Self::Check(_) => ExitStyle::Check,
            Self::Align(_) => ExitStyle::Align,
            Self::Guard(_) => ExitStyle::Guard,
            _ => ExitStyle::Usual,
        }
    }
}
