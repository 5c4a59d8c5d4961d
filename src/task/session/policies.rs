//! Which policy applies: the one committed on a branch, or the primary checkout's files.

use std::path::Path;
use std::sync::{Arc, PoisonError};

use super::{Governing, Session, policy_cache};
use crate::finding::{Error, Result};
use crate::git::{Branch, Files, Head, Oid};
use crate::policy::Policy;

impl Session {
    /// The policy committed on `target`, or on the default branch if there is no such branch.
    pub fn policy_on(&self, target: Option<&Branch>) -> Result<Arc<Governing>> {
        let policy = self.load_committed(target)?;
        self.verify(&policy)?;
        Ok(policy)
    }

    /// The policy that `branch` has, or would have, at `commit`.
    pub fn policy_at(&self, branch: &Branch, commit: Oid) -> Result<Arc<Governing>> {
        let policy = self.load_at(Head::on(branch, commit))?;
        self.verify(&policy)?;
        Ok(policy)
    }

    pub(super) fn load_committed(&self, target: Option<&Branch>) -> Result<Arc<Governing>> {
        self.load_at(self.policy_source(target)?)
    }

    fn load_at(&self, Head { branch, commit }: Head) -> Result<Arc<Governing>> {
        let Some(commit) = commit else {
            return Ok(Governing::new(Policy::defaults(Files::embedded(&[])), branch));
        };

        let mut known = self.committed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(policy) = known.get(&commit) {
            return Ok(policy.clone());
        }

        let mut is_noted = false;
        let loaded = Policy::load_skipping(Files::of_commit(&self.repo, commit)?, |policy| {
            is_noted = policy_cache::recall(&self.repo, policy)?;
            Ok(is_noted && self.skips_task_state)
        });
        let policy = loaded.map_err(|error| as_committed(error, branch.as_ref()))?;

        let governing = Governing::new(policy, branch);
        if is_noted {
            governing.mark_verified();
        }
        known.insert(commit, governing.clone());
        Ok(governing)
    }

    fn policy_source(&self, target: Option<&Branch>) -> Result<Head> {
        if let Some(target) = target
            && let Some(tip) = self.repo.tip(target)?
        {
            return Ok(Head::on(target, tip));
        }
        match self.default_branch()? {
            Some(default) => Ok(Head::on(default, self.repo.require_tip(default)?)),
            None => self.repo.head(self.repo.common_dir()),
        }
    }

    pub(super) fn load_primary(&self, root: &Path, head: &Head) -> Result<Arc<Governing>> {
        let policy = Policy::load(Files::on_disk(root))?;

        // A sparse checkout may just leave the policy out.
        if policy.home.is_none() && self.repo.config_flag("core.sparseCheckout") == Some(true) {
            return self.load_committed(head.branch.as_ref());
        }
        Ok(Governing::new(policy, None))
    }

    /// Holds a policy against its sidecars, unless a note says that these very files have been.
    pub fn verify(&self, policy: &Governing) -> Result<()> {
        if !policy.is_verified() {
            let verified = policy.verify(self.environment.today());
            verified.map_err(|error| as_committed(error, policy.branch.as_ref()))?;
            policy.mark_verified();
        }
        Ok(())
    }

    /// Writes a note for each committed policy that this session has verified.
    pub fn note_verified(&self) {
        let known = self.committed.lock().unwrap_or_else(PoisonError::into_inner);
        for policy in known.values().filter(|policy| policy.is_verified()) {
            // Only a saving of time is lost if this fails.
            let _ = policy_cache::note(&self.repo, policy);
        }
    }
}

/// Says that the fault is in a commit, since the same file on disk may look fine.
fn as_committed(error: Error, branch: Option<&Branch>) -> Error {
    let Some(branch) = branch else { return error };
    let place = format!(" (in the policy committed on {branch})");
    Error::Refused(error.findings().into_iter().map(|finding| finding.suffixed(&place)).collect())
}
