//! What `triage` and `records draft` say of how their judge is run.

use std::num::NonZeroUsize;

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

/// A bare number is seconds.
fn timeout(text: &str) -> Result<Timeout, String> {
    let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
    format!("{text}{unit}").try_into()
}
