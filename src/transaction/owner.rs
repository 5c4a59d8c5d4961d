//! What a plan may look at: the session, and the owner who is calling.

use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::git::{Checkout, Repo};
use crate::session::{Caller, Session};
use crate::store::Seen;
use crate::worktree::edits;

/// Past this many uncommitted files in the primary checkout, an assignment does not list them.
const MOST_EDITS_NOTED: usize = 500;

pub struct Owner<'a> {
    pub session: &'a Session,
    pub repo: &'a Repo,
    pub caller: Caller,
    /// The primary checkout with its uncommitted paths, if they can be had.
    primary_edits: Option<(Checkout, Vec<RepoPath>)>,
}

impl<'a> Owner<'a> {
    pub(super) fn observe(session: &'a Session) -> Result<Self> {
        let repo = &session.repo;
        let primary_edits = repo.primary().and_then(|primary| {
            let edits = edits::list(repo, &primary).ok()?;
            Some((primary, edits))
        });
        Ok(Self { session, repo, caller: session.caller()?, primary_edits })
    }

    /// The uncommitted paths of the checkout that the owner stands in.
    pub fn own_edits(&self) -> Vec<RepoPath> {
        match (self.repo.here.checkout(), &self.primary_edits) {
            (Some(here), Some((primary, edits))) if here == *primary => edits.clone(),
            // In a bare layout, the folder around the git directory is no checkout.
            (Some(here), _) if self.repo.here.is_linked() => {
                edits::list(self.repo, &here).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    /// What `doctor` will later compare with.
    pub fn seen(&self) -> Result<Seen> {
        let mut seen = Seen { hooks_path: self.repo.config("core.hooksPath"), primary_edits: None };
        if let Some((primary, edits)) = &self.primary_edits
            && edits.len() <= MOST_EDITS_NOTED
        {
            let digests = edits.iter().map(|path| edits::digest(primary, path));
            seen.primary_edits = Some(digests.collect::<Result<_>>()?);
        }
        Ok(seen)
    }

    pub(super) fn uncommitted_policy(&self) -> Option<Finding> {
        let (_, edits) = self.primary_edits.as_ref()?;
        let policy = &self.caller.policy;
        let edits: Vec<_> =
            edits.iter().filter(|path| policy.governs(path).unwrap_or(false)).collect();
        if edits.is_empty() {
            return None;
        }

        let message = format!(
            "worktrees are judged by the committed policy, and these are not committed: {}",
            wording::list(edits)
        );
        Some(
            Finding::warning(Code::UncommittedPolicy, message)
                .hint("commit them on the target branch"),
        )
    }
}
