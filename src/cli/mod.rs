//! The command line. Arguments, the environment, the clock, printing and exit codes stay here.

mod age;
mod commands;
mod exit;
mod help;
mod invocation;
mod judge_flags;
mod on_event;
mod owner_flags;
mod progress;
mod prose;
mod render;
mod watch;

use std::process::ExitCode;

use clap::{ColorChoice, CommandFactory, Parser};

use crate::base::{faults, process, process_group, wording};
use crate::cli::render::{Format, Output};
use crate::finding::{Code, Finding};
use commands::Command;
use exit::{ExitStyle, Printer};
use invocation::Invocation;

/// Keep parallel work in git worktrees safe, and past decisions in force
#[derive(Parser)]
#[command(name = "git-msd", bin_name = "git msd", version, arg_required_else_help = true, help_template = help::OVERVIEW)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

impl Cli {
    /// A bare `check`, `guard` or `hook after-tool` needs no parser, which would be a sixth of its work.
    fn of_hook() -> Option<Self> {
        let args: Option<Vec<_>> =
            std::env::args_os().skip(1).map(|arg| arg.into_string().ok()).collect();
        let command = Command::of_hook(&args?)?;
        let global =
            Global { format: Format::Human, color: ColorChoice::Auto, role: None, verbose: false };
        Some(Self { command, global })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
struct Global {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value = "human")]
    format: Format,
    /// When to use colour; `auto` follows NO_COLOR and the terminal
    #[arg(long, global = true, value_name = "WHEN", default_value_t)]
    color: ColorChoice,
    /// Narrow your role to this one, as MSD_ROLE does; it never adds a capability
    #[arg(long, global = true)]
    role: Option<String>,
    /// Print each git that is started, and how long it took
    #[arg(short, long, global = true)]
    verbose: bool,
}

impl clap::ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Human, Self::Json, Self::Github, Self::Gitlab, Self::Sarif, Self::Markdown]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let name = match self {
            Self::Human => "human",
            Self::Json => "json",
            Self::Github => "github",
            Self::Gitlab => "gitlab",
            Self::Sarif => "sarif",
            Self::Markdown => "markdown",
        };
        Some(name.into())
    }
}

/// Runs `git msd` with the arguments and environment of this process, and returns its exit code.
pub fn run() -> ExitCode {
    if process_group::serve_watchdog() {
        return ExitCode::SUCCESS;
    }
    let cli = match Cli::of_hook().map_or_else(Cli::try_parse, Ok) {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    let Global { format, color, role, verbose } = cli.global;
    let printer = Printer { style: cli.command.exit_style(), format, color };

    // A panic must end like any other failure: a host lets a command run if its hook just crashes.
    std::panic::set_hook(Box::new(move |panic| {
        let bug = Finding::error(Code::Failure, format!("git msd has a bug: it {panic}"));
        std::process::exit(printer.finish(Output::of(vec![bug])).into());
    }));
    faults::panic_point();

    process::relay_to(Some(|line| exit::say(&format!("  | {line}"))));
    if verbose {
        process::trace_with(|line, time| {
            exit::say(&format!("[{:7.1} ms] {line}", time.as_secs_f64() * 1000.0))
        });
    }
    let result = Invocation::new(format, color, role.as_deref(), Cli::command)
        .and_then(|invocation| cli.command.run(&invocation));
    printer.finish(result.unwrap_or_else(|error| Output::of(error.findings()))).into()
}

fn usage(error: &clap::Error) -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    let wants_json = args.iter().any(|arg| arg == "--format=json")
        || args.windows(2).any(|pair| pair == ["--format", "json"]);
    if wants_json && error.use_stderr() {
        let message = error.to_string();
        let message = wording::one_line(
            message.trim_start_matches("error: ").split("\nUsage:").next().unwrap_or_default(),
        );
        let printer =
            Printer { style: ExitStyle::Usual, format: Format::Json, color: ColorChoice::Never };
        return printer.finish(Output::of(vec![Finding::error(Code::Usage, message)])).into();
    }

    // Help that nobody reads to the end is no failure.
    let _ = error.print();
    ExitCode::from(if error.use_stderr() { 2 } else { 0 })
}
