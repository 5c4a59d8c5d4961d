//! What the doctor has at hand.

use crate::git::Repo;
use crate::policy::Policy;
use crate::task::session::Session;
use crate::work::worktree::Worktree;

/// What every check looks at.
pub(super) struct Doctor<'a> {
    pub(super) session: &'a Session,
    pub(super) repo: &'a Repo,
    pub(super) policy: &'a Policy,
    pub(super) worktrees: &'a [Worktree],
}

impl Doctor<'_> {
    pub(super) fn workers(&self) -> impl Iterator<Item = &Worktree> {
        self.worktrees.iter().filter(|worktree| !worktree.is_personal(self.policy))
    }
}
