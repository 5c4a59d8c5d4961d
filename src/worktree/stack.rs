//! Worktrees that are stacked on another's work.

use std::collections::HashMap;

use super::{State, Worktree, state};
use crate::finding::Result;
use crate::git::{Oid, Repo};
use crate::session::Session;
use crate::store::{Assignment, Name};

/// What a worktree's work stands on now.
pub enum StackedOn {
    Target,
    /// Another's work, which has not landed.
    Parent(Box<Worktree>),
    /// The work of one that has gone without landing.
    Lost(Name),
}

pub fn stacked_on(session: &Session, worktree: &Worktree) -> Result<StackedOn> {
    let repo = &session.repo;
    let Some(own) = &worktree.assignment else { return Ok(StackedOn::Target) };
    let Some(on) = own.on.as_ref().filter(|on| !on.has_landed) else {
        return Ok(StackedOn::Target);
    };

    let is_in =
        |holder: Option<Oid>| holder.map_or(Ok(false), |holder| repo.contains(holder, own.base));
    let without_it = || {
        Ok(if is_in(repo.tip(&own.target)?)? {
            StackedOn::Target
        } else {
            StackedOn::Lost(on.name.clone())
        })
    };
    let Some(parent) = Assignment::named(repo, &on.name)?.filter(|parent| on.is(parent)) else {
        return without_it();
    };

    let is_stacked = parent.on.is_some();
    let parent = Worktree::of_assignment(repo, parent)?;
    match state::judge(session, &parent, None)?.work {
        State::Landed => Ok(StackedOn::Target),
        // It has been made afresh, without the work that this one stands on.
        State::Empty if !is_stacked && !is_in(parent.head.commit)? => without_it(),
        State::Empty => stacked_on(session, &parent),
        State::Unlanded | State::Blocked => Ok(StackedOn::Parent(Box::new(parent))),
    }
}

/// Moves each item behind the one that it is stacked on, and keeps their order otherwise.
pub fn parents_first<T>(repo: &Repo, items: &mut [T], name: impl Fn(&T) -> String) -> Result<()> {
    if items.len() < 2 {
        return Ok(());
    }

    let assignments = Assignment::all(repo, |_| true)?.into_iter();
    let parents: HashMap<_, _> = assignments
        .filter_map(|(name, own)| Some((name, own.ok()?.on?.name.to_string())))
        .collect();
    // A name that was used again can close a circle.
    let depth = |name: &String| {
        std::iter::successors(Some(name), |name| parents.get(*name)).take(parents.len() + 1).count()
    };
    items.sort_by_cached_key(|item| depth(&name(item)));
    Ok(())
}
