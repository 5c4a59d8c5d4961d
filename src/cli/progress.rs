//! The progress bar of a command that goes through many worktrees or proposals.

use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressStyle};

use super::exit;
use crate::base::escape::terminal;
use crate::transaction::Progress;

/// indicatif draws only where stderr is a terminal.
pub struct Bar {
    /// With fewer steps than this, it would only flicker.
    fewest: usize,
    drawn: OnceLock<ProgressBar>,
}

impl Bar {
    pub fn from_steps(fewest: usize) -> Self {
        Self { fewest, drawn: OnceLock::new() }
    }
}

impl Progress for Bar {
    fn waiting(&self, why: &str) {
        exit::say(why);
    }

    fn step(&self, done: usize, total: usize, name: &str) {
        if total < self.fewest {
            return;
        }

        let bar = self.drawn.get_or_init(|| {
            let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
            ProgressBar::new(total as u64)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        bar.set_position(done as u64);
        bar.set_message(terminal(name));
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.drawn.get().inspect(|bar| bar.finish_and_clear());
    }
}
