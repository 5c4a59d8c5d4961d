//! The ways in which a change can loosen the policy itself. Each is for a maintainer to decide.

mod rules;
mod settings;

use std::collections::HashSet;

use crate::decisions::rules::Hit;
use crate::finding::{Citation, Code, Finding, Result, Source};
use crate::git::{Change, Item};
use crate::policy::records::{Collection, Record};
use crate::policy::sidecar::Verdict;
use crate::policy::{Policy, RuleSet, unnumbered};

struct PolicyComparison<'a> {
    before: &'a Policy,
    after: &'a Policy,
    hits: Vec<Hit>,
}

pub fn between(before: &Policy, after: &Policy, changes: &[Change]) -> Result<Vec<Hit>> {
    let mut comparison = PolicyComparison { before, after, hits: Vec::new() };
    if let (Some(home), None) = (&before.home, &after.home) {
        comparison.note(
            "deletes the policy".into(),
            Some(Source::new(home.path.join("msd.toml"), None)),
            None,
        );
    }

    comparison.records(changes)?;
    comparison.rules()?;
    comparison.waivers()?;
    comparison.roles();
    comparison.worktrees();
    comparison.state();
    comparison.commands();
    comparison.lint();
    Ok(comparison.hits)
}

fn dropped<'a, T: PartialEq>(before: &'a [T], after: &[T]) -> Vec<&'a T> {
    before.iter().filter(|item| !after.contains(item)).collect()
}

impl PolicyComparison<'_> {
    fn note(&mut self, what: String, source: Option<Source>, record: Option<&Citation>) {
        let sidecar = self
            .before
            .rulebook()
            .ok()
            .and_then(|book| book.all.iter().find(|rules| Some(&rules.citation) == record));
        let hit = Hit::new(
            Verdict::Reopen,
            format!("it {what}{}", sidecar.map(RuleSet::whom_to_ask).unwrap_or_default()),
        );
        self.hits.push(hit.with(|finding| finding.at(source).citing(record.cloned())));
    }

    /// Rejections that no longer hold, and decisions that are gone.
    fn records(&mut self, changes: &[Change]) -> Result<()> {
        let (before, after) = (self.before.records()?, self.after.records()?);
        let changed: HashSet<_> = changes.iter().map(|change| &change.path).collect();
        let is_read_alike = before.folders == after.folders
            && before.vocabulary == after.vocabulary
            && before.imported == after.imported;

        let read_changed = |collection: &Collection| -> Result<Vec<(Item, Record)>> {
            let mut files = collection.record_files()?;
            files.retain(|(item, _)| !is_read_alike || changed.contains(&item.path));

            let read = files.into_iter().flat_map(|(item, kind)| {
                let records = collection.read(&item, kind).unwrap_or_default();
                records.into_iter().map(move |record| (item.clone(), record))
            });
            Ok(read.collect())
        };
        let remaining = read_changed(&after)?;

        for (item, old) in read_changed(&before)? {
            // A policy that names its folders need not name one that was only guessed.
            if self.before.is_guessed_record(&item.path) && !changed.contains(&item.path) {
                continue;
            }

            let is_heir = |(file, new): &&(Item, Record)| {
                unnumbered(&new.id) == unnumbered(&old.id)
                    || new.heading() == old.heading()
                    || new.number().is_some()
                        && new.number() == old.number()
                        && new.path.parent() == old.path.parent()
                    || file.id == item.id && file.path != item.path
            };
            let mut heirs = remaining.iter().filter(is_heir).map(|(_, new)| new);

            // A decision may be superseded in the usual way. Its rules are compared on their own.
            let what = if old.rejects() && old.is_in_force() {
                (!heirs.any(|new| new.rejects() && new.is_in_force()))
                    .then_some("retires or deletes")
            } else {
                (old.is_decided() && heirs.next().is_none()).then_some("deletes")
            };
            if let Some(what) = what {
                let source = Some(Source::new(&old.path, None));
                self.note(format!("{what} the record {}", old.id), source, Some(&old.citation()));
            } else if old.is_decided()
                && remaining
                    .iter()
                    .any(|(_, new)| new.path == old.path && new.id == old.id && !new.reads_as(&old))
            {
                let owners = self
                    .before
                    .rulebook()?
                    .of_record(&old.path)
                    .map(RuleSet::whom_to_ask)
                    .unwrap_or_default();
                let finding = Finding::note(
                    Code::RecordChanged,
                    format!("it changes the accepted record {}{owners}", old.id),
                );
                self.hits.push(Hit::remark(finding.in_file(&old.path).citing(old.citation())));
            }
        }
        Ok(())
    }
}
