//! `git msd lint`

use anyhow::Result;

use super::output::Placement;
use super::{Context, Output};
use crate::lint::lint;
use crate::report::{Answer, Code, Severity};
use crate::text::count;

/// Validate the policy, the records and the task state, all in one run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd lint --strict --format github")]
pub struct Args {
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        let mut linted = lint(context.at_hand()?.files, context.around.today())?;
        for finding in linted
            .findings
            .iter_mut()
            .filter(|finding| self.strict && finding.severity == Severity::Warning)
        {
            finding.severity = Severity::Error;
        }
        let of = |severity| {
            count(
                linted.findings.iter().filter(|finding| finding.severity == severity).count(),
                Severity::name(severity),
            )
        };
        let (records, sidecars) =
            (count(linted.records, "record"), count(linted.sidecars, "sidecar"));
        let commentary = format!(
            "checked {records} and {sidecars}: {}, {}\n",
            of(Severity::Error),
            of(Severity::Warning)
        );
        // A broken policy is lint's answer; only a newer one leaves it without any.
        let is_newer = linted.findings.iter().any(|finding| finding.code == Code::NewerFormat);
        let answer = (!is_newer).then(|| Answer::of(&linted.findings).min(Answer::No));
        Ok(Output {
            commentary,
            answer,
            placement: Placement::Stdout,
            ..Output::of(linted.findings)
        })
    }
}
