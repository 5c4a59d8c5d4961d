//! `git msd doctor`

use anyhow::Result;

use super::output::Placement;
use super::owner::Flags;
use super::{Context, Output};
use crate::git::Location;
use crate::report::{Answer, Code, Finding};
use crate::worktree::{Outcome, Session, doctor, mend};

/// Find damage that all worktrees share, and show where they really fork from
///
/// It runs even where `git status` does not, and exits 1 if it finds an error.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git msd doctor --fix --dry-run")]
pub struct Args {
    /// Mend what is certain, and say what was changed
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        let outcome = match Location::require(&context.around.folder, &context.around.git.ceilings)
        {
            Ok(location) => match Session::at(location.clone(), &context.around) {
                Ok(session) if self.fix => {
                    self.flags.with_manner(context, |manner| mend::fix(&session, manner))?
                }
                Ok(session) => {
                    Outcome { findings: doctor::examine(&session), ..Outcome::default() }
                }
                Err(error) => Outcome {
                    findings: doctor::unopenable(&location, &error),
                    ..Outcome::default()
                },
            },
            Err(error)
                if Finding::all_of(&error).iter().any(|finding| finding.code == Code::NotARepo) =>
            {
                return Err(error);
            }
            Err(error) => Outcome { findings: Finding::all_of(&error), ..Outcome::default() },
        };
        let mut output = self.flags.output(outcome);
        if output.findings.is_empty() {
            output.text += "no problems found\n";
        }
        // Damage is doctor's answer, not a reason why it has none.
        let answer = Some(Answer::of(&output.findings).min(Answer::No));
        Ok(Output { placement: Placement::Stdout, answer, ..output })
    }
}
