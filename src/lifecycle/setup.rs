//! Running the project's `setup` in a worktree that has just been made.

use crate::finding::{Code, Result, hint};
use crate::git::Branch;
use crate::policy::Phase;
use crate::project_commands::{self, Configured, ProjectCommand, Variables};
use crate::session::Session;
use crate::store::Assignment;
use crate::transaction::Transaction;
use crate::worktree::problems;

pub struct Setup(Option<ProjectCommand>);

impl Setup {
    /// Refuses a command that is not trusted, before anything is made.
    pub fn find(session: &Session, target: &Branch, is_wanted: bool) -> Result<Self> {
        if !is_wanted {
            return Ok(Self(None));
        }
        let configured = project_commands::find(session, target, Phase::Setup, None)?;
        configured.map(Configured::trusted).transpose().map(Self)
    }

    pub fn run(&self, transaction: &Transaction<'_>, assignment: &Assignment) -> Result<()> {
        let Transaction { session, repo, .. } = transaction;
        if transaction.is_dry_run() {
            return Ok(());
        }

        if let Some(command) = &self.0 {
            let variables = Variables::new(repo, assignment.name.as_str(), &assignment.target)?;
            let again = assignment.command("run").with("-- sh -c").arg(&command.line);
            transaction.unlocked(|| command.run(session, &assignment.path, &variables)).map_err(
                |error| {
                    let hint = hint!("the worktree is kept; `{}` tries again", again);
                    error.with_hint_for(Code::SetupFailed, hint)
                },
            )?;
        }

        // Installing the packages is what usually makes that folder.
        let absent =
            repo.linked_at(&assignment.path)?.and_then(|own| problems::absent_hooks(repo, &own));
        transaction.remark(absent.map(|finding| finding.about(&assignment.name)));
        Ok(())
    }
}
