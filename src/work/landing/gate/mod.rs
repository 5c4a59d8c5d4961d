//! The gate: the project's `verify`, on the very commit that the target is to move to.

mod blame;
pub(super) mod checks;
mod recipe;
mod submodules;
mod trial;
mod untracked;
mod workspace;

use crate::finding::{Code, Finding, Result};
use crate::git::Branch;
use crate::policy::Phase;
use crate::project_commands::{self, Configured};
use crate::work::transaction::Transaction;
use recipe::Recipe;
use trial::Memory;

pub use trial::{Trial, TrialResult};

/// What the user has said of the gate.
#[derive(Clone, Default)]
pub struct Verification {
    /// The user's own command.
    pub command: Option<String>,
    pub is_skipped: bool,
    /// Whether a check that fails only warns.
    pub accepts_breaches: bool,
}

/// One command's use of the gate.
pub struct Gate<'t> {
    transaction: &'t Transaction<'t>,
    asked: &'t Verification,
    memory: Memory,
}

/// Whether work has to pass a command before it reaches a target.
pub enum Access<'g> {
    Open,
    Skipped,
    Gated(Box<Trial<'g>>),
}

impl<'t> Gate<'t> {
    pub fn new(transaction: &'t Transaction<'t>, asked: &'t Verification) -> Self {
        Self { transaction, asked, memory: Memory::default() }
    }

    /// Whether `verify` will see what goes to `target`.
    pub fn is_on(&self, target: &Branch) -> Result<bool> {
        let verify = project_commands::find(
            self.transaction.session,
            target,
            Phase::Verify,
            self.asked.command.as_deref(),
        )?;
        Ok(verify.is_some() && !self.asked.is_skipped)
    }

    /// Refuses commands that are not trusted.
    pub fn access(&'t self, target: &Branch) -> Result<Access<'t>> {
        let session = self.transaction.session;
        let verify =
            project_commands::find(session, target, Phase::Verify, self.asked.command.as_deref())?;
        if verify.is_none() && !checks::has_any(&*session.policy_on(Some(target))?)? {
            return Ok(Access::Open);
        }
        if self.asked.is_skipped {
            return Ok(Access::Skipped);
        }

        let recipe = Recipe::new(
            session,
            target,
            verify.map(Configured::trusted).transpose()?,
            self.asked.accepts_breaches,
        )?;
        Ok(Access::Gated(Box::new(Trial::new(self.transaction, &self.memory, recipe)?)))
    }
}

impl Access<'_> {
    pub fn warning(&self) -> Option<Finding> {
        match self {
            Self::Open => None,
            Self::Skipped => Some(Finding::warning(
                Code::Unverified,
                "the gate is skipped, so neither `verify` nor any check has seen the result",
            )),
            Self::Gated(trial) => trial.recipe.verify.as_ref()?.hidden_failure(),
        }
    }
}
