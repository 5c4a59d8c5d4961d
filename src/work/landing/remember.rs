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
    let stored = worktree.landings(transaction.repo)?;

    let has_place = worktree.assignment.is_some() || worktree.checkout.is_some();
    if transaction.is_dry_run() || stored == found || !has_place {
        return Ok(());
    }

    let mut effects = Effects::default();
    effects.store_landings(worktree, worktree.assignment.clone(), found.to_vec());
    effects.log(worktree, events(worktree, &stored, found));
    transaction.store(&worktree.name, effects)
}

/// An event for each of the landings that were `found`, and that is not among the `stored`.
pub fn events(worktree: &Worktree, stored: &[Landing], found: &[Landing]) -> Vec<Event> {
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
