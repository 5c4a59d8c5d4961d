//! A policy, with the branch that it was read on.

use std::sync::{Arc, OnceLock};

use crate::git::Branch;
use crate::policy::Policy;

/// A policy, and where it was read.
pub struct Governing {
    pub(super) policy: Policy,
    /// The branch that it is committed on; `None` for the files of the primary checkout.
    pub branch: Option<Branch>,
    /// Set once it has been held against its sidecars.
    pub(super) verified: OnceLock<()>,
}

impl Governing {
    pub(super) fn new(policy: Policy, branch: Option<Branch>) -> Arc<Self> {
        Arc::new(Self { policy, branch, verified: OnceLock::new() })
    }

    pub(super) fn mark_verified(&self) {
        self.verified.get_or_init(|| ());
    }

    pub(super) fn is_verified(&self) -> bool {
        self.verified.get().is_some()
    }
}

impl std::ops::Deref for Governing {
    type Target = Policy;

    fn deref(&self) -> &Policy {
        &self.policy
    }
}
