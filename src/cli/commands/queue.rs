//! `git msd queue`

use std::path::PathBuf;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use jiff::tz::TimeZone;

use crate::base::process;
use crate::cli::age;
use crate::cli::exit::Printer;
use crate::cli::invocation::Invocation;
use crate::cli::judge_flags::ReviewerFlags;
use crate::cli::on_event::Notifier;
use crate::cli::render::{self, Format, Output};
use crate::finding::{Finding, Result};
use crate::work::commands::log::Entry;
use crate::work::queue::{self, AgentCommand, Audience, Scene};

/// The width that names get in the lines of events.
const NAME_WIDTH: usize = 16;

/// Take the assignments to their end: start agents, land what passes, and send the rest back
///
/// It hands conflicts over, syncs work that has failed, and starts the agent again with the cause in
/// its brief. It never accepts or approves anything. Stop it at any time, and run it again to go on.
/// It exits 0 if nothing is left, and else 1.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd queue --agent ~/worker.sh --jobs 2")]
pub struct Args {
    /// Only these worktrees [default: every assignment]
    #[arg(value_name = "NAME")]
    names: Vec<PathBuf>,
    /// The shell command to start in each worktree, with the brief on its input [default: git's msd.agent]
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    agent: Option<String>,
    #[command(flatten)]
    reviewer: ReviewerFlags,
    /// How many agents run at once
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: u8,
    /// After this many agents, a task is stuck
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=1000))]
    attempts: u32,
    /// Stop an agent after this long, such as 90s, 20m or 2h
    #[arg(long, value_name = "AGE", default_value = "1h", value_parser = timeout)]
    agent_timeout: Duration,
    /// When nothing can move, wait for more
    #[arg(long)]
    watch: bool,
    /// End once the agents have got nothing done for this long, as at a usage limit
    #[arg(long, value_name = "AGE", default_value = "8h", value_parser = age::parse)]
    patience: Duration,
    /// Give new attempts to the tasks that a queue has given up on
    #[arg(long)]
    retry: bool,
    /// Fetch every minute: reap merged pull requests, and hand over those that now conflict
    #[arg(long)]
    fetch: bool,
    /// Run this shell command for each event, with the event as JSON on its input
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    on_event: Option<String>,
}

fn timeout(text: &str) -> Result<Duration, String> {
    Some(age::parse(text)?).filter(|time| !time.is_zero()).ok_or("an agent needs some time".into())
}

/// Prints a line for each event. indicatif draws the scene only where stderr is a terminal.
struct Screen {
    printer: Printer,
    scene: ProgressBar,
    zone: TimeZone,
    notifier: Option<Notifier>,
}

impl Args {
    pub fn run(&self, invocation: &Invocation) -> Result<Output> {
        if self.watch {
            invocation.require_human_format("`queue --watch`")?;
        }
        let session = invocation.session()?;
        let line = self
            .agent
            .clone()
            .or_else(|| session.repo.config("msd.agent"))
            .filter(|line| !line.trim().is_empty());
        let request = queue::Request {
            names: self.names.clone(),
            agent: line.map(|line| AgentCommand {
                line,
                timeout: self.agent_timeout,
                wording: render::brief::text,
            }),
            reviewer: self.reviewer.reviewer(&session.repo),
            jobs: self.jobs.into(),
            attempts: self.attempts,
            watches: self.watch,
            patience: self.patience,
            retries: self.retry,
            fetches: self.fetch,
        };

        // The output of several commands at once would only be noise. Each has its log.
        process::relay_to(None);
        let scene = ProgressBar::new_spinner().with_style(ProgressStyle::default_spinner());
        let folder = queue::lasting_folder(&session);
        std::env::set_current_dir(&folder)?;
        let notifier = self.on_event.clone().map(|line| Notifier::start(line, folder));
        let screen =
            Screen { printer: Printer::of(invocation), scene, zone: TimeZone::system(), notifier };
        let report = queue::run(&session, &request, &screen);
        screen.scene.finish_and_clear();
        let last_failures = screen.notifier.map(Notifier::finish).unwrap_or_default();
        let mut report = report?;
        report.findings.extend(last_failures);
        Ok(render::queue::report(&report))
    }
}

impl Screen {
    /// The night's work goes on if nobody reads this.
    fn print(&self, output: Output) {
        let printer = Printer { format: Format::Human, ..self.printer };
        let _ = self.scene.suspend(|| printer.write(output));
    }
}

impl Audience for Screen {
    fn events(&self, events: &[Entry]) {
        if let Some(failures) = self
            .notifier
            .as_ref()
            .map(|notifier| notifier.tell(events))
            .filter(|failures| !failures.is_empty())
        {
            self.print(Output::of(failures));
        }
        let lines: String = events
            .iter()
            .filter(|event| event.is_news())
            .map(|event| render::log::line(event, NAME_WIDTH, &self.zone))
            .collect();
        match self.printer.format {
            _ if lines.is_empty() => {}
            Format::Human => self.print(Output { text: lines, ..Output::default() }),
            _ => self.print(Output { commentary: lines, ..Output::default() }),
        }
    }

    fn remarks(&self, findings: &[Finding]) -> bool {
        let is_for_a_person = self.printer.format == Format::Human;
        if is_for_a_person && !findings.is_empty() {
            self.print(Output::of(findings.to_vec()));
        }
        is_for_a_person
    }

    fn scene(&self, scene: &Scene) {
        self.scene.set_message(render::queue::scene(scene));
        self.scene.tick();
    }
}
