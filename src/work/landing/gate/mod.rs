//! The gate: the project's `verify`, on the very commit that the target is to move to.

mod blame;
pub(super) mod checks;
mod old_tests;
mod recipe;
mod submodules;
mod test_files;
mod trial;
mod untracked;
mod workspace;

use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, Scope};
use crate::policy::{Deliver, File, HOMES, Phase};
use crate::project_commands::{self, Configured};
use crate::work::landing::Override;
use crate::work::transaction::Transaction;
use recipe::Recipe;
use trial::Memory;

pub use trial::{Trial, TrialResult};

/// What the user has said of the gate.
#[derive(Clone, Default)]
pub struct Verification {
    /// The user's own command.
    pub command: Option<String>,
    pub accept: Vec<Override>,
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

    pub fn accepts(&self, refusal: Override) -> bool {
        self.asked.accept.contains(&refusal)
    }

    /// The owner who has edited the commands means the new ones, which the gate would not run.
    fn require_committed_commands(&self, target: &Branch) -> Result<()> {
        let repo = self.transaction.repo;
        let Some(holder) = repo.holder(target)? else { return Ok(()) };
        let tip = repo.require_tip(target)?;

        for path in HOMES.iter().map(|home| RepoPath::new(home).join(File::Commands.file_name())) {
            let committed = repo.entry_at(tip, &path)?.map(|entry| entry.id);
            if repo.hash_file(&path.on_disk(&holder.root)).ok() != committed
                && !repo
                    .dirt_below(&holder, Scope::EachFile, std::slice::from_ref(&path))?
                    .paths()
                    .is_empty()
            {
                let message = format!(
                    "{path} has uncommitted edits, and the gate runs only what is committed on {target}"
                );
                let hint = "commit the file and run `git msd trust`, or take the edits back";
                return Err(Finding::error(Code::UncommittedPolicy, message)
                    .in_file(path)
                    .hint(hint)
                    .into());
            }
        }
        Ok(())
    }

    /// The same goes for the owner who has just asked for reviews or for pull requests.
    fn require_committed_safeguards(&self, target: &Branch) -> Result<()> {
        let Transaction { session, owner, .. } = self.transaction;
        let (meant, committed) = (&owner.caller.policy, session.policy_on(Some(target))?);
        let is_stricter = meant.worktrees.needs_review() && !committed.worktrees.needs_review()
            || meant.worktrees.deliver == Deliver::Publish
                && committed.worktrees.deliver == Deliver::Land;
        match meant.document(File::Worktrees) {
            Some(file) if is_stricter && owner.caller.head.branch.as_ref() == Some(target) => {
                let message = format!(
                    "{} asks for a review or a pull request, and {target} does not have that edit yet",
                    file.path
                );
                let refusal = Finding::error(Code::UncommittedPolicy, message).in_file(&file.path);
                Err(refusal.hint("commit the file, or take the edit back").into())
            }
            _ => Ok(()),
        }
    }

    /// Whether `verify` will see what goes to `target`.
    pub fn is_on(&self, target: &Branch) -> Result<bool> {
        let verify = project_commands::find(
            self.transaction.session,
            target,
            Phase::Verify,
            self.asked.command.as_deref(),
        )?;
        Ok(verify.is_some() && !self.accepts(Override::Unverified))
    }

    /// Refuses commands that are not committed, or not trusted.
    pub fn access(&'t self, target: &Branch) -> Result<Access<'t>> {
        let session = self.transaction.session;
        if self.asked.command.is_none() && !self.accepts(Override::Unverified) {
            self.require_committed_commands(target)?;
        }
        self.require_committed_safeguards(target)?;
        let verify =
            project_commands::find(session, target, Phase::Verify, self.asked.command.as_deref())?;
        if verify.is_none() && !checks::has_any(&*session.policy_on(Some(target))?)? {
            return Ok(Access::Open);
        }
        if self.accepts(Override::Unverified) {
            return Ok(Access::Skipped);
        }

        let recipe = Recipe::new(
            session,
            target,
            verify.map(Configured::trusted).transpose()?,
            &self.asked.accept,
        )?;
        Ok(Access::Gated(Box::new(Trial::new(self.transaction, &self.memory, recipe)?)))
    }
}

impl Access<'_> {
    pub fn warning(&self) -> Option<Finding> {
        match self {
            Self::Open | Self::Gated(_) => None,
            Self::Skipped => Some(Finding::warning(
                Code::Unverified,
                "the gate is skipped, so neither `verify` nor any check has seen the result",
            )),
        }
    }
}
