//! Holding a change against the rules: a range of commits, what is staged, or a whole tree.

mod commands;
mod diff;
mod example;
mod files;
mod lines;
mod policy;
mod transitions;
mod tree;
mod weakening;

use std::collections::HashSet;

use super::RuleCheck;
use super::claims::Hit;
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::policy::Policy;
use crate::policy::sidecar::Verdict;
use transitions::Transitions;

pub use diff::Range;
pub use tree::Tracked;

impl RuleCheck<'_> {
    /// What `land` and the git hook say of work. A broken rule is an error, and one that comes with
    /// its waiver has the code `reopen`. Loosening or breaking the policy is only a warning here.
    pub fn breaches(&self, range: &Range) -> Result<Vec<Finding>> {
        let mut touches_policy = false;
        for path in range.own_paths() {
            touches_policy |= self.policy.governs(path)?;
        }

        let hits = self.on_both_sides(range, |range| {
            let mut hits = if touches_policy { self.policy_hits(range)? } else { Vec::new() };
            hits.extend(self.file_hits(range)?);
            Ok(hits)
        });
        let hits = match hits {
            // A file that a rule cannot read is not known to keep it.
            Err(error) if error.has(Code::Unreadable) => {
                return Ok(error
                    .findings()
                    .into_iter()
                    .map(|own| Finding { code: Code::BreaksRule, ..own })
                    .collect());
            }
            hits => hits?,
        };

        let finding = |Hit { verdict, finding, .. }| match (verdict, &finding.rule) {
            (Verdict::Conflict, Some(_)) => {
                Finding { code: Code::BreaksRule, hint: None, ..finding }
            }
            (Verdict::Conflict, None) => {
                Finding { code: Code::BadPolicy, ..finding }.into_warning()
            }
            (Verdict::Reopen, Some(_)) => Finding { hint: None, ..finding },
            (Verdict::Reopen, None) => Finding { hint: None, ..finding }.into_warning(),
            _ => finding,
        };
        let mut findings: Vec<_> = hits.into_iter().map(finding).collect();

        if !touches_policy {
            let unread = self.book.problems.iter().cloned();
            findings.extend(unread.map(|own| {
                own.prefixed("the rules of a broken sidecar were not applied: ").into_warning()
            }));
        }
        Ok(findings)
    }

    pub(super) fn all_hits(&self, range: &Range) -> Result<Vec<Hit>> {
        let mut hits = self.on_both_sides(range, |range| {
            let mut hits = self.policy_hits(range)?;
            hits.extend(self.file_hits(range)?);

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

        hits.extend(range.mended.iter().map(|fault| {
            let message = format!(
                "it mends a broken policy, which could not judge all of it: {}",
                fault.message
            );
            Hit::new(Verdict::Reopen, message).with(|finding| finding.at(fault.source.clone()))
        }));
        Ok(hits)
    }

    /// A merge answers only for what is new to both of its parents.
    fn on_both_sides(
        &self,
        range: &Range,
        find: impl Fn(&Range) -> Result<Vec<Hit>>,
    ) -> Result<Vec<Hit>> {
        let key = |hit: &Hit| {
            (hit.finding.source.as_ref().map(|own| own.path.clone()), hit.finding.message.clone())
        };

        let mut hits = find(range)?;
        if let Some(other) = range.other_side.as_deref().filter(|_| !hits.is_empty()) {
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
                hit.finding.message += &format!(" (it comes with a waiver until {})", waiver.until);
                hit.finding.hint =
                    Some("a maintainer decides; `--accept-reopen` accepts it".into());
            }
        }
    }
}
