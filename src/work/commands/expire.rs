//! `restore --expire`: deleting old trash for good.

use std::time::Duration;

use crate::base::disk;
use crate::finding::Result;
use crate::task::store::{TrashEntry, trash};
use crate::work::steps::{Done, DoneKind, Effects, detail};
use crate::work::transaction::{Plan, Transaction};

struct Expiry<'e> {
    entry: &'e TrashEntry,
    bytes: u64,
}

/// Deletes the entries that are at least `age` old.
pub fn run(transaction: &Transaction<'_>, age: Duration) -> Result<()> {
    let repo = transaction.repo;
    let (mut entries, unreadable) = trash::entries(repo)?;
    transaction.remark(unreadable);

    let now = transaction.session.environment.now;
    entries.retain(|entry| {
        Duration::try_from(now.duration_since(entry.time)).is_ok_and(|kept| kept >= age)
    });
    // A step that is yet to be settled may still need its entry.
    let unsettled = transaction.unsettled()?;
    entries.retain(|entry| !unsettled.contains(&entry.name));

    transaction.each(
        &entries,
        |entry| entry.name.clone(),
        |entry| {
            transaction.carry_out(&Expiry { entry, bytes: disk::size_below(&entry.folder(repo))? })
        },
    );
    Ok(())
}

impl Plan for Expiry<'_> {
    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        Ok(Done::named(
            &self.entry.name,
            DoneKind::Expired { id: self.entry.id.clone(), bytes: self.bytes },
        ))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let done = self.preview(transaction)?;
        transaction.expire(self.entry, Effects::of_event(detail::event(&done)))?;
        Ok(done)
    }
}
