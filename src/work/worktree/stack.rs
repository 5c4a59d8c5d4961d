//! Worktrees that are stacked on another's work.

use std::collections::HashMap;
use std::slice;

use super::{Planned, State, Worktree, state, work};
use crate::finding::{Next, Result};
use crate::git::{Branch, Oid, Repo};
use crate::task::session::Session;
use crate::task::store::{Assignment, Landing, Name, Parent, TaskRecord};

/// What a worktree's work stands on now.
pub enum StackedOn {
    Target,
    /// Another worktree, whose work has yet to land, or to be committed.
    Parent {
        worktree: Box<Worktree>,
        is_empty: bool,
    },
    /// Work that has landed on the target's upstream, and that the target itself still lacks.
    Upstream(Name),
    /// The work of one that has gone without landing. `below` is what that one stood on.
    Lost {
        name: Name,
        below: Box<StackedOn>,
    },
}

impl StackedOn {
    /// The nearest worktree below that is still there, and has not landed.
    pub fn parent(&self) -> Option<&Worktree> {
        match self {
            Self::Target | Self::Upstream(_) => None,
            Self::Parent { worktree, .. } => Some(worktree),
            Self::Lost { below, .. } => below.parent(),
        }
    }
}

/// On its way to its assigned target.
pub fn stacked_on(session: &Session, worktree: &Worktree, planned: &Planned) -> Result<StackedOn> {
    match worktree.assigned_target() {
        Some(target) => stacked_on_towards(session, worktree, target, planned),
        None => Ok(StackedOn::Target),
    }
}

pub fn stacked_on_towards(
    session: &Session,
    worktree: &Worktree,
    target: &Branch,
    planned: &Planned,
) -> Result<StackedOn> {
    let repo = &session.repo;
    let Some(child) = worktree.assignment.as_ref().filter(|child| child.basis.parent.is_some())
    else {
        return Ok(StackedOn::Target);
    };
    let Some(target_tip) = planned.tip(repo, target)? else { return Ok(StackedOn::Target) };

    // Its own landing has had its turn.
    if work::landing_in_force(repo, planned.landings(worktree), target_tip)?.is_some() {
        return Ok(StackedOn::Target);
    }
    Stack { session, planned, target, target_tip }.below(child)
}

/// The worktrees below this one whose work has yet to land, from the bottom up.
pub fn all_below(session: &Session, top: &Worktree, planned: &Planned) -> Result<Vec<Worktree>> {
    let mut below: Vec<Worktree> = Vec::new();
    while let Some(parent) = stacked_on(session, below.last().unwrap_or(top), planned)?.parent() {
        below.push(parent.clone());
    }
    below.reverse();
    Ok(below)
}

/// The `sync` that brings the target up through the whole stack.
pub fn sync_command(session: &Session, top: &Worktree, planned: &Planned) -> Result<Next> {
    let below = all_below(session, top, planned)?;
    Ok(below.iter().chain([top]).fold(Next::owner("sync"), |sync, each| sync.arg(&each.name)))
}

/// The work below a worktree, as it stands to that worktree's target.
struct Stack<'a> {
    session: &'a Session,
    planned: &'a Planned,
    target: &'a Branch,
    target_tip: Oid,
}

impl Stack<'_> {
    fn below(&self, child: &Assignment) -> Result<StackedOn> {
        let repo = &self.session.repo;
        let Some(parent) = &child.basis.parent else { return Ok(StackedOn::Target) };
        let base = child.basis.base;

        let Some(record) = TaskRecord::of_parent(repo, parent)? else {
            if repo.holds(self.target_tip, base)? {
                return Ok(StackedOn::Target);
            }
            return Ok(StackedOn::Lost {
                name: parent.name.clone(),
                below: Box::new(StackedOn::Target),
            });
        };
        let below = if record.is_reaped {
            self.on_reaped(base, &record)?
        } else {
            self.on_present(base, &record)?
        };
        self.unless_given_up(base, &record, below)
    }

    /// A parent that was made afresh may have landed other work than the child stands on.
    fn unless_given_up(
        &self,
        base: Oid,
        parent: &TaskRecord,
        below: StackedOn,
    ) -> Result<StackedOn> {
        let repo = &self.session.repo;
        if !matches!(below, StackedOn::Target) {
            return Ok(below);
        }
        for &commit in &parent.history.given_up {
            if repo.holds(base, commit)? && !repo.holds(self.target_tip, commit)? {
                let name = parent.assignment.name.clone();
                return Ok(StackedOn::Lost { name, below: Box::new(below) });
            }
        }
        Ok(below)
    }

    /// `base` is the child's, here and below.
    fn on_present(&self, base: Oid, parent: &TaskRecord) -> Result<StackedOn> {
        let repo = &self.session.repo;
        let name = parent.assignment.name.clone();
        let parent = Worktree::of_assignment(self.session, parent.assignment.clone())?;
        let work = state::judge_after(self.session, &parent, Some(self.target), self.planned)?.work;

        if self.covers(&work.landings, base)? {
            return Ok(StackedOn::Target);
        }
        if work.state != State::Landed {
            let is_empty = work.state == State::Empty;
            return Ok(StackedOn::Parent { worktree: Box::new(parent), is_empty });
        }
        match work.landings.last() {
            Some(last) if !work.commits.is_empty() && !last.counts_in(repo, self.target_tip)? => {
                Ok(StackedOn::Upstream(name))
            }
            _ => Ok(StackedOn::Target),
        }
    }

    fn on_reaped(&self, base: Oid, record: &TaskRecord) -> Result<StackedOn> {
        let repo = &self.session.repo;
        let TaskRecord { assignment: parent, history, .. } = record;
        if self.covers(&history.landings, base)? {
            return Ok(StackedOn::Target);
        }

        if !history.ends_unlanded() {
            if work::landing_in_force(repo, &history.landings, self.target_tip)?.is_some() {
                return Ok(StackedOn::Target);
            }
            if let Some(upstream) = repo.upstream_tip(self.target)?
                && !repo.contains(self.target_tip, upstream)?
                && work::last_landing(repo, &history.landings, self.target_tip)?.is_none()
                && work::landing_in_force(repo, &history.landings, upstream)?.is_some()
            {
                return Ok(StackedOn::Upstream(parent.name.clone()));
            }
        }

        let below = self.below(parent)?;
        if history.landings.is_empty() && !self.has_work_of(parent, base)? {
            return Ok(below);
        }
        Ok(StackedOn::Lost { name: parent.name.clone(), below: Box::new(below) })
    }

    /// Whether a child with this base has any commit that is the parent's own.
    fn has_work_of(&self, parent: &Assignment, base: Oid) -> Result<bool> {
        let repo = &self.session.repo;
        let parents_base = parent.basis.base;
        let came_with_parent = repo.has_object(parents_base) && repo.holds(parents_base, base)?;
        Ok(!came_with_parent && !repo.holds(self.target_tip, base)?)
    }

    /// Whether a parent with these landings has landed all that a child got from it with `base`.
    fn covers(&self, landings: &[Landing], base: Oid) -> Result<bool> {
        let repo = &self.session.repo;
        for landing in landings.iter().rev() {
            let has_base = repo.has_object(landing.tip) && repo.holds(landing.tip, base)?;
            if has_base
                && work::landing_in_force(repo, slice::from_ref(landing), self.target_tip)?
                    .is_some()
            {
                return Ok(true);
            }
        }
        Ok(repo.holds(self.target_tip, base)?
            && work::landing_in_force(repo, landings, self.target_tip)?.is_some())
    }
}

/// Moves each worktree behind those that it is stacked on, and keeps their order otherwise.
pub fn parents_first(repo: &Repo, worktrees: &mut [Worktree]) {
    let places: HashMap<_, _> = worktrees
        .iter()
        .enumerate()
        .map(|(place, worktree)| (worktree.name.clone(), place))
        .collect();

    worktrees.sort_by_cached_key(|worktree| {
        let first =
            worktree.assignment.as_ref().and_then(|assignment| assignment.basis.parent.clone());
        let next =
            |parent: &Parent| TaskRecord::of_parent(repo, parent).ok()??.assignment.basis.parent;
        // Each is older than the one above it, so this ends, unless the files have been edited.
        let below: Vec<_> = std::iter::successors(first, next).take(1000).collect();
        let names = below.iter().map(|parent| parent.name.as_str()).chain([worktree.name.as_str()]);
        (names.filter_map(|name| places.get(name).copied()).max(), below.len())
    });
}
