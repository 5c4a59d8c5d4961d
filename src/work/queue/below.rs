//! How a task stands to the work that it is stacked on.

use super::decide::Below;
use crate::finding::Result;
use crate::git::{Oid, Repo};
use crate::task::session::Session;
use crate::task::store::{Assignment, Parent, Standing, TaskRecord};
use crate::work::worktree::stack::{self, StackedOn};
use crate::work::worktree::{Planned, Worktree, last_landing};

/// Whether it is pushed as it is, and nothing has sent it back since.
pub fn is_out(worktree: &Worktree, standing: &Standing) -> bool {
    worktree.is_published() && standing.returns().is_empty() && !worktree.is_finishing_merge()
}

pub fn of(session: &Session, worktree: &Worktree, assignment: &Assignment) -> Result<Below> {
    let repo = &session.repo;
    let (Some(on), Some(tip)) = (&assignment.basis.parent, worktree.head.commit) else {
        return Ok(Below::Nothing);
    };

    let wanted = match stack::stacked_on(session, worktree, &Planned::default())? {
        StackedOn::Lost { .. } | StackedOn::Upstream(_) => return Ok(Below::Unfinished),
        StackedOn::Parent { worktree: parent, .. } if is_finished(repo, &parent)? => {
            parent.head.commit
        }
        StackedOn::Parent { .. } => return Ok(Below::Unfinished),
        StackedOn::Target => landed_as(repo, on, tip, repo.require_tip(&assignment.target)?)?,
    };
    let has_it = wanted.map_or(Ok(true), |commit| repo.holds(tip, commit))?;
    Ok(if has_it { Below::Nothing } else { Below::Lacking })
}

/// A parent that has a pull request is finished only once that has its newest commits.
fn is_finished(repo: &Repo, parent: &Worktree) -> Result<bool> {
    let standing = parent.standing(repo)?;
    if parent.published().is_some() {
        return Ok(is_out(parent, &standing));
    }
    Ok(standing.done_at().is_some()
        && standing.unanswered_failure().is_none()
        && !parent.is_finishing_merge())
}

/// The commit of the target by which `tip` would get its landed parent's work, unless it has that.
fn landed_as(repo: &Repo, on: &Parent, tip: Oid, target_tip: Oid) -> Result<Option<Oid>> {
    let landings =
        TaskRecord::of_parent(repo, on)?.map(|parent| parent.history.landings).unwrap_or_default();
    Ok(match last_landing(repo, &landings, target_tip)? {
        Some(landing) if repo.holds(tip, landing.tip)? => None,
        Some(landing) => Some(landing.result),
        None => Some(target_tip),
    })
}

/// The worktrees below it that have to be synced first, from the bottom up. The target reaches a
/// stacked worktree only through them, and it must not lose what it has of the target either.
pub fn to_sync_first(
    session: &Session,
    worktree: &Worktree,
    wants_target: bool,
) -> Result<Vec<Worktree>> {
    let repo = &session.repo;
    let (Some(target), Some(tip)) = (worktree.assigned_target(), worktree.head.commit) else {
        return Ok(Vec::new());
    };
    let target_tip = repo.require_tip(target)?;
    let wanted = if wants_target { Some(target_tip) } else { repo.merge_base(tip, target_tip)? };

    let mut stale = Vec::new();
    for below in stack::all_below(session, worktree, &Planned::default())? {
        if let (Some(own), Some(wanted)) = (below.head.commit, wanted)
            && !repo.contains(own, wanted)?
        {
            stale.push(below);
        }
    }
    Ok(stale)
}
