//! The change that `triage --worktree` judges.

use super::{Worktree, problems, state};
use crate::decisions::rules::Range;
use crate::finding::{Code, Finding, Result};
use crate::task::session::Session;

/// All of the checkout at hand that its target lacks. On the target itself, that is what has not
/// been pushed.
pub fn range(session: &Session) -> Result<Range> {
    let repo = &session.repo;
    let checkout = repo
        .here
        .checkout()
        .ok_or_else(|| Finding::error(Code::Usage, "--worktree needs a checkout"))?;
    let worktree = Worktree::of_checkout(repo, checkout.clone());
    let target = worktree.assigned_target().map_or_else(|| session.require_default_branch(), Ok)?;
    let target_tip = repo.require_tip(target)?;

    if worktree.head.branch.as_ref() == Some(target) {
        let pushed = repo
            .upstream_tip(target)?
            .map(|upstream| repo.merge_base(upstream, target_tip))
            .transpose()?
            .flatten();
        let start = pushed.unwrap_or(target_tip);
        return Range::of_checkout(repo, &checkout, start, start);
    }
    repo.rehearse()?;
    let start = match checkout.merging().filter(|_| worktree.is_finishing_merge()) {
        Some(merged) => merged,
        None => state::judge(session, &worktree, Some(target))?
            .work
            .start
            .ok_or_else(|| problems::unrelated(repo, target))?,
    };
    Range::of_checkout(repo, &checkout, start, target_tip)
}
