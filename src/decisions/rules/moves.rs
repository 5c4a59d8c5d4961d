//! A change that moves away all that a rule watches, after which the rule could never fire again.

use super::{Hit, Range, RuleCheck};
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::Rename;
use crate::policy::sidecar::Verdict;
use crate::policy::{Policy, Rule};

impl RuleCheck<'_> {
    pub(super) fn emptied_rules(&self, range: &Range) -> Result<Vec<Hit>> {
        let deleted: Vec<_> = range.changes.iter().filter(|change| change.new.is_none()).collect();
        let mut hits = Vec::new();

        for (rules, rule) in
            self.book.find(|rule| deleted.iter().any(|change| rule.watches(&change.path)))
        {
            if !rules.binds(rule) {
                continue;
            }
            let Some(watched) = rule.watched() else { continue };
            for glob in watched.paths.iter().filter(|glob| !glob.is_negated()) {
                let has_lost_files = deleted.iter().any(|change| glob.covers(&change.path));
                if !has_lost_files || range.after.has_match(glob, |path| watched.has(path)) {
                    continue;
                }

                let leaves = |moved: &&Rename| {
                    glob.covers(&moved.from) && watched.has(&moved.from) && !watched.has(&moved.to)
                };
                let Some(Rename { from, to }) = range.renames()?.iter().find(leaves) else {
                    continue;
                };
                if is_followed(range, rule, to) || self.excuses(rules, rule, from) {
                    continue;
                }
                let message = format!(
                    "it moves all that the rule `{}` watches in `{glob}`, such as {from} to {to}, so the rule no longer holds there{}",
                    rule.id,
                    rules.whom_to_ask()
                );
                let place = if rules.is_imported() {
                    "the repository that it is imported from, and import it again".to_owned()
                } else {
                    rules.path.to_string()
                };
                let hint = format!(
                    "add the new place to the rule's `paths` in {place}; `--accept-reopen` accepts it as it is"
                );
                let finding = Finding {
                    rule: Some(rule.id.clone()),
                    ..Finding::error(Code::Reopen, message)
                };
                let finding = finding
                    .citing(rules.citation.clone())
                    .at(rules.source_of(rule, Some("paths")))
                    .hint(hint);
                hits.push(Hit { verdict: Verdict::Reopen, ..Hit::conflict(finding) });
            }
        }
        Ok(hits)
    }
}

/// Whether the change itself has the rule watch the new place.
fn is_followed(range: &Range, rule: &Rule, place: &RepoPath) -> bool {
    let Ok((after, _)) = Policy::read(range.after.clone()) else { return false };
    after
        .rulebook()
        .is_ok_and(|book| book.find(|new| new.id == rule.id && new.watches(place)).next().is_some())
}
