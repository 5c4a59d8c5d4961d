//! What a change does to the policy itself.

use super::{Range, weakening};
use crate::decisions::rules::Hit;
use crate::decisions::rules::RuleCheck;
use crate::finding::{Code, Finding, Result};
use crate::policy::Policy;

impl RuleCheck<'_> {
    pub(super) fn policy_hits(&self, range: &Range) -> Result<Vec<Hit>> {
        let broken = |finding: Finding| {
            let message = format!("the change leaves the policy broken: {}", finding.message);
            Hit::conflict(Finding { message, record: None, ..finding })
        };

        let (after, problems) = match Policy::read(range.after.clone()) {
            Ok(read) => read,
            Err(error) if error.is_refusal() => {
                return Ok(error.findings().into_iter().map(broken).collect());
            }
            Err(error) => return Err(error),
        };

        let mut hits: Vec<_> =
            problems.into_iter().chain(after.rulebook()?.problems.clone()).map(broken).collect();
        let (before, _) = Policy::read(range.before.clone())?;
        if after.home.is_some() && after.lost.is_empty() {
            // A rule for a misspelt role forbids nothing.
            for (rules, rule) in after.rulebook()?.find(|rule| rule.role().is_some()) {
                if let Some(unknown) = rule.role().and_then(|role| after.unknown_role(role))
                    && before.rulebook()?.find(|old| old == rule).next().is_none()
                {
                    hits.push(broken(unknown.at(rules.source_of(rule, None))));
                }
            }
        }

        let known = before.contradictions(self.book);
        for found in after.contradictions(self.book) {
            let is_old = known.iter().any(|old| {
                std::ptr::eq(old.rule, found.rule) && found.granted.without(old.granted).is_empty()
            });
            let hit = Hit::conflict(after.describe(&found, Code::Conflict));
            if !is_old {
                hits.push(self.breach(found.rules, found.rule, None, hit));
            }
        }

        let grants: Vec<_> = after
            .forbidden_grants(self.today)?
            .into_iter()
            .filter(|grant| {
                grant.is_error() && hits.iter().all(|hit| hit.finding.source != grant.source)
            })
            .collect();
        if after.home.is_some() {
            hits.extend(grants.into_iter().map(broken));
        }
        if after.lost.is_empty() && after.rulebook()?.problems.is_empty() {
            hits.extend(weakening::between(&before, &after, &range.changes)?);
        }
        Ok(hits)
    }
}
