//! The command line. Arguments, the environment, the clock, printing and exit codes stay here.

mod adopt;
mod align;
mod check;
mod context;
mod dispatch;
mod doctor;
mod explain;
mod guard;
mod help;
mod hook;
mod init;
mod install;
mod land;
mod lint;
mod output;
mod owner;
mod reap;
mod records;
mod repair;
mod restore;
mod status;
mod triage;
mod verdicts;

use std::process::ExitCode;

use anyhow::Result;
use clap::{ColorChoice, Parser, Subcommand};

use crate::report::{Code, Finding};
use context::Context;
use output::{Format, Manner, Output};

/// Keep parallel work in git worktrees safe, and past decisions in force
#[derive(Parser)]
#[command(name = "git-msd", bin_name = "git msd", version, arg_required_else_help = true, help_template = help::OVERVIEW)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
struct Global {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    /// When to use colour; `auto` follows NO_COLOR and the terminal
    #[arg(long, global = true, value_name = "WHEN", default_value_t)]
    color: ColorChoice,
    /// Narrow your role to this one, as MSD_ROLE does; it never adds a capability
    #[arg(long, global = true)]
    role: Option<String>,
}

// Deferred, only the command that was typed has its arguments built.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    Check(check::Args),
    Align(align::Args),
    Explain(explain::Args),
    Dispatch(dispatch::Args),
    Adopt(adopt::Args),
    Repair(repair::Args),
    Land(land::Args),
    Reap(reap::Args),
    Restore(restore::Args),
    Status(status::Args),
    Doctor(doctor::Args),
    Triage(triage::Args),
    Records(records::Args),
    Lint(lint::Args),
    Init(init::Args),
    Install(install::Args),
    Guard(guard::Args),
    Hook(hook::Args),
}

impl Command {
    fn run(&self, context: &Context) -> Result<Output> {
        match self {
            Self::Check(args) => args.run(context),
            Self::Align(args) => args.run(context),
            Self::Explain(args) => args.run(context),
            Self::Dispatch(args) => args.run(context),
            Self::Adopt(args) => args.run(context),
            Self::Repair(args) => args.run(context),
            Self::Land(args) => args.run(context),
            Self::Reap(args) => args.run(context),
            Self::Restore(args) => args.run(context),
            Self::Status(args) => args.run(context),
            Self::Doctor(args) => args.run(context),
            Self::Triage(args) => args.run(context),
            Self::Records(args) => args.run(context),
            Self::Lint(args) => args.run(context),
            Self::Init(args) => args.run(context),
            Self::Install(args) => args.run(context),
            Self::Guard(args) => args.run(context),
            Self::Hook(args) => args.run(context),
        }
    }

    fn manner(&self) -> Manner {
        match self {
            Self::Check(_) => Manner::Check,
            Self::Align(_) => Manner::Align,
            Self::Guard(_) => Manner::Guard,
            _ => Manner::Usual,
        }
    }
}

/// Runs `git msd` with the arguments and environment of this process, and returns its exit code.
pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    let (manner, format, color) = (cli.command.manner(), cli.global.format, cli.global.color);
    // A panic must end like any other failure: a host lets a command run if its hook just crashes.
    std::panic::set_hook(Box::new(move |panic| {
        let bug = Finding::error(Code::Failure, format!("git msd has a bug: it {panic}"));
        std::process::exit(Output::of(vec![bug]).print(manner, format, color).into());
    }));
    // Lets a test of a debug build see that.
    debug_assert!(context::variable("MSD_PANIC").is_none());
    let result = Context::new(&cli.global).and_then(|context| cli.command.run(&context));
    result
        .unwrap_or_else(|error| Output::of(Finding::all_of(&error)))
        .print(manner, format, color)
        .into()
}

fn usage(error: &clap::Error) -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    let wants_json = args.iter().any(|arg| arg == "--format=json")
        || args.windows(2).any(|pair| pair == ["--format", "json"]);
    if wants_json && error.use_stderr() {
        let message = error.to_string();
        let message = crate::text::one_line(
            message.trim_start_matches("error: ").split("\nUsage:").next().unwrap_or_default(),
        );
        return Output::of(vec![Finding::error(Code::Usage, message)])
            .print(Manner::Usual, Format::Json, ColorChoice::Never)
            .into();
    }
    // Help that nobody reads to the end is no failure.
    let _ = error.print();
    ExitCode::from(if error.use_stderr() { 2 } else { 0 })
}
