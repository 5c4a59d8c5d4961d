//! Names in an `msd` block that mean nothing here, and so are likely to be slips.

use super::{Proposal, Triage};
use crate::base::wording;
use crate::finding::{Code, Finding, Hint};
use crate::policy::{Activity, suggestion};

impl Triage<'_> {
    pub(super) fn slips(&self, proposal: &Proposal) -> Vec<Finding> {
        let declared = &proposal.declared;
        let mut slips = Vec::new();

        slips.extend(declared.evidence.keys().filter_map(|key| self.unknown_criterion(key)));
        for grant in &declared.grant {
            if self.book.find(|rule| rule.role() == Some(&grant.role)).next().is_none() {
                slips.extend(self.policy.unknown_role(&grant.role));
            }
        }
        slips.extend(
            declared.delegate.iter().filter_map(|activity| self.misspelt_activity(activity)),
        );

        slips.into_iter().map(|slip| slip.into_warning().at(proposal.declared_at.clone())).collect()
    }

    fn unknown_criterion(&self, key: &str) -> Option<Finding> {
        let criteria = self.book.all.iter().flat_map(|rules| &rules.sidecar.reopen.criteria);
        let ids: Vec<_> = criteria.map(|criterion| criterion.id.as_str()).collect();
        if ids.iter().any(|id| id.eq_ignore_ascii_case(key)) {
            return None;
        }

        let message = format!("no record has a re-open criterion `{key}`");
        Some(Finding {
            hint: suggestion(key, ids).map(Hint::from),
            ..Finding::error(Code::BadProposal, message)
        })
    }

    fn misspelt_activity(&self, activity: &Activity) -> Option<Finding> {
        let rules = self.book.find(|rule| rule.activity().is_some());
        let forbidden = rules.filter_map(|(_, rule)| Some(rule.activity()?.as_str()));
        let near = wording::nearest(activity.as_str(), forbidden)
            .filter(|near| *near != activity.as_str())?;

        let message = format!("no rule names the activity `{activity}`");
        Some(Finding::error(Code::BadProposal, message).hint(format!("did you mean `{near}`?")))
    }
}
