//! The progress bar of a command that goes through many worktrees or proposals.

use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressStyle};

use super::exit::{self, Printer};
use crate::base::escape::terminal;
use crate::base::progress::Steps;
use crate::cli::render::{self, Format, Output};
use crate::work::transaction::{Outcome, Progress};

/// indicatif draws only where stderr is a terminal.
pub struct Bar {
    /// With fewer steps than this, it would only flicker.
    fewest: usize,
    drawn: OnceLock<ProgressBar>,
    /// Where results are printed as they happen. Only a person's format can be given in parts.
    printer: Option<Printer>,
}

impl Bar {
    pub fn from_steps(fewest: usize) -> Self {
        Self { fewest, drawn: OnceLock::new(), printer: None }
    }

    pub fn printing_with(mut self, printer: Printer) -> Self {
        self.printer = Some(printer).filter(|printer| printer.format == Format::Human);
        self
    }
}

impl Progress for Bar {
    fn waiting(&self, why: &str) {
        exit::say(why);
    }

    fn show(&self, news: &Outcome) -> bool {
        let Some(printer) = self.printer else { return false };
        // A path is the command's one result, and comes at its end.
        let print =
            || printer.write(Output { path: None, ..render::outcome::outcome(news) }).is_ok();
        match self.drawn.get() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

impl Steps for Bar {
    fn step(&self, done: usize, total: usize, name: &str) {
        if total < self.fewest {
            return;
        }

        let bar = self.drawn.get_or_init(|| {
            let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
            ProgressBar::new(total as u64)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(terminal(name));
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.drawn.get().inspect(|bar| bar.finish_and_clear());
    }
}
