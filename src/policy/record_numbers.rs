//! New decision records that would share a number, each with one of the target or of other work.

use std::collections::BTreeMap;

use super::Policy;
use super::records::{self, Number};
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::Change;

/// A number in one folder's series.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    folder: RepoPath,
    value: u32,
}

impl Slot {
    /// Teams that use a prefix often count in a way of their own, so only plain numbers have one.
    fn of(path: &RepoPath) -> Option<Self> {
        let id = records::id_of(path);
        let number = Number::in_name(&id)
            .filter(|number| number.is_plain() && records::is_document(path))?;
        let folder = path.parent();
        let folder = if folder.name() == id { folder.parent() } else { folder };
        Some(Self { folder, value: number.value })
    }
}

/// The numbered records that the changes add, unless they only rename one.
pub fn added<'c>(
    policy: &Policy,
    changes: impl IntoIterator<Item = &'c Change>,
) -> Result<Vec<(Slot, RepoPath)>> {
    let changes = Vec::from_iter(changes);
    let deleted: Vec<_> = changes
        .iter()
        .filter(|change| change.new.is_none())
        .filter_map(|change| Slot::of(&change.path))
        .collect();

    let mut added = Vec::new();
    for change in changes.iter().filter(|change| change.old.is_none()) {
        if let Some(slot) = Slot::of(&change.path).filter(|slot| !deleted.contains(slot))
            && policy.folders()?.iter().any(|folder| change.path.is_within(&folder.path))
        {
            added.push((slot, change.path.clone()));
        }
    }
    Ok(added)
}

/// A warning for each of the `added` records whose number the target has given to another.
pub fn taken_on_target(policy: &Policy, added: &[(Slot, RepoPath)]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    if added.is_empty() {
        return Ok(findings);
    }

    let existing = policy.records()?.record_files()?;
    let existing: BTreeMap<_, _> = existing
        .into_iter()
        .filter_map(|(item, _)| Some((Slot::of(&item.path)?, item.path)))
        .collect();
    for (slot, path) in added {
        if let Some(other) = existing.get(slot).filter(|other| *other != path) {
            findings.push(clash(path, format!("{other}, which its target has")));
        }
    }
    Ok(findings)
}

pub fn clash(path: &RepoPath, other: String) -> Finding {
    Finding::warning(Code::DuplicateNumber, format!("{path} has the same number as {other}"))
        .in_file(path)
        .hint("its worker renames it; `git msd records new` picks an unused number")
}
