//! Typed reports as text for a person, and as Markdown, JSON or a CI system's report.
//!
//! Nothing here reads or writes: a report becomes an [`Output`], and `cli` prints that.

pub mod agent;
pub mod brief;
pub mod drafts;
pub mod explain;
pub mod files;
mod fingerprint;
mod github;
mod gitlab;
pub mod human;
pub mod json;
pub mod log;
mod markdown;
pub mod outcome;
mod output;
pub mod places;
pub mod queue;
pub mod records;
mod sarif;
pub mod status;
pub mod summary;
mod table;
pub mod verdicts;
pub mod worker;

use jiff::Timestamp;

pub use output::{Format, Output, Placement, Streams};

/// What a report is laid out for.
#[derive(Clone)]
pub struct View {
    pub format: Format,
    /// The terminal's width, where the output goes to one.
    pub width: Option<usize>,
    pub now: Timestamp,
    /// In CI, what makes a link of a file's path.
    pub files_on_the_web: Option<String>,
}

impl View {
    /// How long ago `time` was, in one unit.
    fn age(&self, time: i64) -> String {
        const UNITS: [(i64, char); 4] = [(31_536_000, 'y'), (86_400, 'd'), (3600, 'h'), (60, 'm')];

        let seconds = self.now.as_second().saturating_sub(time);
        match UNITS.iter().find(|(size, _)| seconds >= *size) {
            Some((size, letter)) => format!("{}{letter}", seconds / size),
            None => "now".into(),
        }
    }
}
