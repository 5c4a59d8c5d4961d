//! How a change loosens the sidecars: their rules, waivers, carve-outs and criteria.

use std::collections::HashMap;

use super::settings::widened;
use super::{PolicyComparison, dropped};
use crate::base::pattern::includes_all;
use crate::base::repo_path::RepoPath;
use crate::base::wording::list;
use crate::finding::{Result, Source};
use crate::git::EntryKind;
use crate::policy::sidecar::{Need, Waiver};
use crate::policy::{Rule, RuleSet, Rulebook, unnumbered};

impl PolicyComparison<'_> {
    fn is_folder(&self, path: &RepoPath) -> bool {
        matches!(self.before.files.exactly(path), Ok(Some(item)) if item.kind == EntryKind::Folder)
    }

    /// The sidecar that still holds all that `rule` did, as firmly; its own before any other.
    fn heir<'b>(&self, book: &'b Rulebook, old: &RuleSet, rule: &Rule) -> Option<&'b RuleSet> {
        let is_folder = |path: &RepoPath| self.is_folder(path);
        let mut heirs: Vec<_> = book
            .all
            .iter()
            .filter(|rules| {
                let holds = |new: &Rule| {
                    new.covers(rule, &is_folder)
                        && (rules.binds(new) || !old.binds(rule))
                        && (new.id == rule.id || !self.is_waived_further(book, new, rule))
                };
                rules.rules.iter().any(holds) && rules.is_in_force()
            })
            .collect();
        heirs.sort_by_key(|heir| heir.path == old.path);
        heirs.pop()
    }

    /// Whether `book` excuses the rule `new` for anything for which `old` held.
    fn is_waived_further(&self, book: &Rulebook, new: &Rule, old: &Rule) -> bool {
        let Ok(old_book) = self.before.rulebook() else { return true };
        book.waivers_in_force().filter(|waiver| waiver.rule == new.id).any(|waiver| {
            !old_book.waivers_in_force().any(|was| was.rule == old.id && includes(was, waiver))
        })
    }

    fn lost_rule(&mut self, book: &Rulebook, old: &RuleSet, rule: &Rule) {
        let same = book
            .all
            .iter()
            .find_map(|rules| Some((rules, rules.rules.iter().find(|new| new.id == rule.id)?)));

        let what = match same {
            None => "drops",
            Some((rules, _)) if !rules.is_in_force() => "retires",
            Some((_, new)) if new.covers(rule, &|path| self.is_folder(path)) => {
                "makes a warning of"
            }
            Some((_, new)) if rule.covers(new, &|path| self.is_folder(path)) => "narrows",
            Some(_) => "changes, and so may narrow,",
        };
        let source =
            same.map_or(Source::new(&old.path, None), |(rules, new)| rules.source_of(new, None));
        self.note(format!("{what} the rule `{}`", rule.id), Some(source), Some(&old.citation));
    }

    /// Where the record stays in force, but is shown for fewer paths.
    fn governed_paths(&mut self, book: &Rulebook, old: &RuleSet) {
        let new = book
            .all
            .iter()
            .find(|new| unnumbered(&new.citation.id) == unnumbered(&old.citation.id));
        let is_kept = |new: &RuleSet| {
            includes_all(&new.sidecar.governs, &old.sidecar.governs, &|path| self.is_folder(path))
        };

        // A renamed sidecar is one that was not there before.
        let was_there =
            |new: &&RuleSet| matches!(self.before.files.exactly(&new.path), Ok(Some(_)));
        let mut heirs = new.into_iter().chain(book.all.iter().filter(|new| !was_there(new)));

        if !old.sidecar.governs.is_empty()
            && new.is_none_or(RuleSet::is_in_force)
            && !heirs.any(is_kept)
        {
            let source =
                new.map_or(Source::new(&old.path, None), |new| new.document.source(&["governs"]));
            self.note("narrows what the record governs".into(), Some(source), Some(&old.citation));
        }
    }

    pub(super) fn rules(&mut self) -> Result<()> {
        let old_book = self.before.rulebook()?;
        let book = self.after.rulebook()?;

        // Comparing each rule with every other is only for the sidecars that have changed.
        let by_path: HashMap<_, _> = book.all.iter().map(|rules| (&rules.path, rules)).collect();
        let is_same = |old: &&RuleSet| {
            by_path.get(&old.path).is_some_and(|new| {
                new.document.text == old.document.text
                    && new.is_in_force()
                    && new.is_proposed() == old.is_proposed()
            })
        };
        let changed: Vec<_> =
            old_book.all.iter().filter(|old| old.is_in_force() && !is_same(old)).collect();

        for (rules, rule) in
            changed.iter().flat_map(|rules| rules.rules.iter().map(move |rule| (*rules, rule)))
        {
            match self.heir(book, rules, rule) {
                Some(heir) => self.terms(rules, heir),
                // What is only proposed is still being worked out.
                None if rules.is_proposed() => {}
                None => self.lost_rule(book, rules, rule),
            }
        }

        for rules in changed {
            self.governed_paths(book, rules);
            let lost_owners = by_path
                .get(&rules.path)
                .map(|new| dropped(&rules.sidecar.owners, &new.sidecar.owners))
                .unwrap_or_default();
            if !lost_owners.is_empty() {
                self.note(
                    format!("drops the owners {}", list(lost_owners)),
                    Some(Source::new(&rules.path, None)),
                    Some(&rules.citation),
                );
            }

            let is_kept = |alias: &&String| {
                book.all.iter().any(|new| new.sidecar.aliases.contains(alias) && new.is_in_force())
            };
            let gone: Vec<_> =
                rules.sidecar.aliases.iter().filter(|alias| !is_kept(alias)).collect();
            if !gone.is_empty() {
                self.note(
                    format!("drops the aliases {}", list(gone)),
                    Some(Source::new(&rules.path, None)),
                    Some(&rules.citation),
                );
            }
        }

        for rules in book.all.iter().filter(|rules| rules.record.is_none()) {
            if old_book.all.iter().any(|old| old.path == rules.path && old.record.is_some()) {
                self.note(
                    "leaves this sidecar without its record".into(),
                    Some(Source::new(&rules.path, None)),
                    None,
                );
            }
        }

        Ok(())
    }

    pub(super) fn waivers(&mut self) -> Result<()> {
        let old_book = self.before.rulebook()?;
        for placed in self.after.rulebook()?.waivers() {
            let waiver = placed.waiver;
            let was_there = |old: &Waiver| old.rule == waiver.rule && includes(old, waiver);
            if !placed.is_in_force() || old_book.waivers_in_force().any(was_there) {
                continue;
            }
            let scope = if waiver.paths.is_empty() {
                "everywhere".into()
            } else {
                format!("for {}", list(&waiver.paths))
            };
            let what = format!("waives the rule `{}` {scope}{}", waiver.rule, waiver.term());
            let excused =
                old_book.find(|rule| rule.id == waiver.rule).next().map(|(rules, _)| rules);
            self.note(
                what,
                Some(placed.source()),
                placed.sidecar.or(excused).map(|rules| &rules.citation),
            );
        }
        Ok(())
    }

    /// The carve-outs and re-open criteria around a rule that stays.
    fn terms(&mut self, old: &RuleSet, new: &RuleSet) {
        let scopes = |rules: &'_ RuleSet| {
            let all = rules
                .sidecar
                .carve_out
                .iter()
                .filter(|open| open.role.is_some() || !open.paths.is_empty());
            all.map(|open| (open.role.clone(), open.capabilities, open.paths.clone()))
                .collect::<Vec<_>>()
        };

        if !dropped(&scopes(new), &scopes(old)).is_empty() {
            self.note(
                "adds or widens a carve-out".into(),
                Some(new.document.source(&["carve_out"])),
                Some(&old.citation),
            );
        }

        let was = &old.sidecar.reopen;
        let is = &new.sidecar.reopen;
        let added = dropped(&is.criteria, &was.criteria);
        let removed = dropped(&was.criteria, &is.criteria);
        let is_easier = !is.criteria.is_empty()
            && match (was.need, is.need) {
                (Need::All, Need::All) => !removed.is_empty() || was.criteria.is_empty(),
                (Need::All, Need::Any) => was.criteria.len() > 1 || !added.is_empty(),
                (Need::Any, Need::Any) => !added.is_empty(),
                (Need::Any, Need::All) => added.len() == is.criteria.len(),
            };

        if is_easier {
            self.note(
                "makes the decision easier to re-open".into(),
                Some(new.document.source(&["reopen"])),
                Some(&old.citation),
            );
        }
    }
}

/// Whether `old` already excused all the days and paths that `new` does.
fn includes(old: &Waiver, new: &Waiver) -> bool {
    new.last_day() <= old.last_day()
        && (old.paths.is_empty()
            || !new.paths.is_empty() && widened(&old.paths, &new.paths).is_empty())
}
