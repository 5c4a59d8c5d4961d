//! Storing the landings that were made elsewhere.

use crate::finding::Result;
use crate::task::store::{Event, EventKind, Landing};
use crate::work::steps::Effects;
use crate::work::transaction::Transaction;
use crate::work::worktree::Worktree;

/// Stores and logs those that judging the worktree has found.
pub fn landings(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    found: &[Landing],
) -> Result<()> {
    if transaction.is_dry_run() || worktree.history.landings == found {
        return Ok(());
    }
    let mut effects = Effects::default();
    add_effects(worktree, found, &mut effects);
    transaction.store(&worktree.name, effects)
}

/// As [`landings`], as a part of another step.
pub fn add_effects(worktree: &Worktree, found: &[Landing], effects: &mut Effects) {
    let mut history = worktree.history.with_landings(found);
    history.known_work = history.known_work.or(found.last().map(|last| last.tip));
    effects.save_history(worktree, history);
    effects.log(worktree, events(worktree, found));
}

/// An event for each of the landings that were `found`, and that its record lacks.
pub fn events(worktree: &Worktree, found: &[Landing]) -> Vec<Event> {
    let stored = &worktree.history.landings;
    let new = found.iter().filter(|landing| stored.iter().all(|known| known.tip != landing.tip));
    let event = |landing: &Landing| {
        let detail = format!(
            "its work up to {} was brought to {} outside git msd",
            landing.tip.short(),
            landing.target
        );
        Event::new(EventKind::Landed, &worktree.name, Some(landing.result), &detail)
    };
    new.map(event).collect()
}
