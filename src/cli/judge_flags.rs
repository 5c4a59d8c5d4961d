//! What a command says of how its judge or its reviewer is run.

use std::num::NonZeroUsize;

use crate::decisions::triage::judge::Judge;
use crate::git::Repo;
use crate::policy::Timeout;

#[derive(clap::Args)]
pub struct JudgeFlags {
    /// How many judges run at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    pub jobs: NonZeroUsize,
    /// How long the judge may take for one answer
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = timeout)]
    pub judge_timeout: Timeout,
}

/// What `queue` and `review` say of their reviewer.
#[derive(clap::Args)]
pub struct ReviewerFlags {
    /// Have this model command read each change that has passed the gate [default: git's msd.reviewer]
    #[arg(long, value_name = "CMD")]
    reviewer: Option<String>,
    /// How long the reviewer may take for one answer
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = timeout)]
    judge_timeout: Timeout,
}

impl ReviewerFlags {
    pub fn reviewer(&self, repo: &Repo) -> Option<Judge> {
        let command = self.reviewer.clone().or_else(|| repo.config("msd.reviewer"))?;
        (!command.trim().is_empty()).then_some(Judge { command, timeout: self.judge_timeout })
    }
}

/// A bare number is seconds.
fn timeout(text: &str) -> Result<Timeout, String> {
    let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
    format!("{text}{unit}").try_into()
}
