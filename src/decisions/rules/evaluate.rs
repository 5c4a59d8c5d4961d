//! Holding a change against all the rules.

use std::collections::HashSet;

use super::hit::Hit;
use super::transitions::Transitions;
use super::{About, Range, RuleCheck};
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::policy::records::REOPENED;
use crate::policy::sidecar::Verdict;
use crate::policy::{Policy, RuleKind};

impl RuleCheck<'_> {
    /// All that the policy has against a change, but for what its checks would find.
    pub fn evaluate(&self, range: &Range) -> Result<Vec<Hit>> {
        let mut touches_policy = false;
        for path in range.own_paths() {
            touches_policy |= self.policy.is_read_from(path)?;
        }

        let mut hits = self.on_both_sides(range, |range| {
            let mut hits = if touches_policy { self.policy_hits(range)? } else { Vec::new() };
            for hit in hits.iter_mut().filter(|hit| hit.finding.rule.is_none()) {
                hit.about = About::Policy;
            }
            hits.extend(self.file_hits(range)?);
            hits.extend(self.emptied_rules(range)?);

            let transitions = Transitions::new(self.policy, range);
            for change in &range.changes {
                for finding in transitions.faults(change)? {
                    // A rule of a record may have said the same of that line.
                    if hits.iter().all(|known| known.finding.source != finding.source) {
                        hits.push(Hit::conflict(finding));
                    }
                }
            }
            Ok(hits)
        })?;

        hits.extend(range.fixed_fault.iter().map(|fault| {
            let message = format!(
                "it mends a broken policy, which could not judge all of it: {}",
                fault.message
            );
            Hit { about: About::Policy, ..Hit::new(Verdict::Reopen, message) }
                .with(|finding| finding.at(fault.source.clone()))
        }));
        if !touches_policy {
            let unread = self.book.problems.iter().map(|problem| {
                problem.clone().prefixed("the rules of a broken sidecar were not applied: ")
            });
            hits.extend(unread.map(|problem| Hit::remark(problem.into_warning())));
        }
        let unread = [self.unread_folders(range)?, self.uncopied_imports(range)?];
        hits.extend(unread.into_iter().flatten().map(Hit::remark));
        Ok(hits)
    }

    /// The range's hits, worded as `land` and the git hook report them.
    pub fn objections(&self, range: &Range) -> Result<Vec<Finding>> {
        let hits = match self.evaluate(range) {
            // A file that a rule cannot read is not known to keep it.
            Err(error) if error.has(Code::Unreadable) => {
                error.findings().into_iter().map(Hit::remark).collect()
            }
            hits => hits?,
        };
        Ok(hits.into_iter().map(Hit::into_objection).collect())
    }

    /// A merge answers only for what is new to both of its parents, and a worker's commit only for
    /// what its work as a whole does too.
    pub(super) fn on_both_sides(
        &self,
        range: &Range,
        find: impl Fn(&Range) -> Result<Vec<Hit>>,
    ) -> Result<Vec<Hit>> {
        let key = |hit: &Hit| match self.kind_of(hit) {
            // A `with` rule has one hit, which names only the first of the files.
            Some(RuleKind::With { .. }) => (None, hit.finding.rule.clone()),
            _ => {
                let path = hit.finding.source.as_ref().map(|source| source.path.clone());
                (path, Some(hit.finding.message.clone()))
            }
        };

        let mut hits = find(range)?;
        if !hits.is_empty()
            && let Some(other) = range.other_side.as_deref()
        {
            let also: HashSet<_> = find(other)?.iter().map(key).collect();
            hits.retain(|hit| also.contains(&key(hit)));
        }

        self.note_new_waivers(range, &mut hits);
        Ok(hits)
    }

    /// A waiver cannot excuse the change that brings it, but it asks a maintainer to.
    fn note_new_waivers(&self, range: &Range, hits: &mut [Hit]) {
        let mut conflicts =
            hits.iter_mut().filter(|hit| hit.verdict == Verdict::Conflict).peekable();
        let Some((after, _)) =
            conflicts.peek().and_then(|_| Policy::read(range.after.clone()).ok())
        else {
            return;
        };
        let Ok(book) = after.rulebook() else { return };

        for hit in conflicts {
            let path = hit.finding.source.as_ref().map(|source| RepoPath::new(&source.path));
            let id = hit.finding.rule.as_deref();
            if let Some(waiver) = id.and_then(|id| book.waiver_for(id, path.as_ref(), self.today)) {
                hit.verdict = Verdict::Reopen;
                hit.finding.code = Code::Reopen;
                hit.finding.message += &format!(" (it comes with a waiver{})", waiver.term());
            } else if self.is_reopened_by(range, &after, hit) {
                hit.verdict = Verdict::Reopen;
                hit.finding.code = Code::Reopen;
                hit.finding.message += " (it comes with the record's re-open)";
            } else {
                continue;
            }
            hit.finding.hint = Some("a maintainer decides; `--accept-reopen` accepts it".into());
        }
    }

    /// Whether the hit is about a grant that the change allows as `records reopen` does: in the record, and in its rule.
    fn is_reopened_by(&self, range: &Range, after: &Policy, hit: &Hit) -> bool {
        let record =
            hit.finding.record.as_ref().and_then(|record| record.path.as_ref()).map(RepoPath::new);
        let Some(change) =
            range.changes.iter().find(|change| Some(&change.path) == record.as_ref())
        else {
            return false;
        };
        let [before, now] = [change.old, change.new].map(|entry| {
            range.text(&change.path, entry).unwrap_or_default().matches(REOPENED).count()
        });
        matches!(self.kind_of(hit), Some(RuleKind::Grant { .. }))
            && now > before
            && after
                .forbidden_grants(self.today)
                .is_ok_and(|faults| faults.iter().all(|fault| fault.rule != hit.finding.rule))
    }
}
