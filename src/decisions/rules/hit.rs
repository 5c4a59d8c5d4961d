//! What the rules have found, and what that means to each of those who ask.

use serde::Serialize;

use super::claim::Claim;
use crate::finding::{Code, Finding};
use crate::policy::RuleSet;
use crate::policy::sidecar::Verdict;

/// A finding, and the verdict that it calls for.
pub struct Hit {
    pub verdict: Verdict,
    pub finding: Finding,
    pub about: About,
    pub by: Decider,
    /// What was asked for, if it is a proposal's.
    pub claim: Option<Claim>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum About {
    /// What the change or the proposal does to the project.
    Work,
    /// The change loosens or breaks the policy.
    Policy,
}

/// What a verdict rests on.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decider {
    Rule,
    Prose,
    Link,
    Judge,
}

impl Hit {
    pub fn new(verdict: Verdict, message: String) -> Self {
        let finding = match verdict {
            Verdict::Conflict => Finding::error(Code::Conflict, message),
            Verdict::Reopen => Finding::error(Code::PolicyWeakened, message)
                .hint("a maintainer decides; `--accept-reopen` accepts it"),
            Verdict::LikelyConflict => Finding::warning(Code::LikelyConflict, message),
            Verdict::CarveOut => Finding::note(Code::CarveOut, message)
                .hint("it is not denied, and needs its own review"),
            Verdict::NoRule => Finding::note(Code::Waived, message),
        };
        Self { verdict, ..Self::conflict(finding) }
    }

    /// A conflict with a finding of its own kind.
    pub fn conflict(finding: Finding) -> Self {
        Self {
            verdict: Verdict::Conflict,
            finding,
            about: About::Work,
            by: Decider::Rule,
            claim: None,
        }
    }

    /// Something to be said that calls for no verdict.
    pub fn remark(finding: Finding) -> Self {
        Self { verdict: Verdict::NoRule, ..Self::conflict(finding) }
    }

    /// As `land` and the git hook say it, where no evidence can be given. What `triage` refuses in the
    /// work is `breaks-rule`, or with its waiver `reopen`. Whether a change to the policy stops the
    /// work depends on who has made it, so that is a warning here.
    pub fn into_objection(self) -> Finding {
        let Self { verdict, about, finding, .. } = self;
        let hint = if finding.rule.is_none() { finding.hint.clone() } else { None };
        match (verdict, about) {
            (Verdict::Conflict, About::Work) => Finding { code: Code::BreaksRule, hint, ..finding },
            (Verdict::Conflict, About::Policy) => {
                Finding { code: Code::BadPolicy, ..finding }.into_warning()
            }
            (Verdict::Reopen, About::Work) => Finding { code: Code::Reopen, hint: None, ..finding },
            (Verdict::Reopen, About::Policy) => Finding { hint: None, ..finding }.into_warning(),
            _ if finding.is_error() => Finding { code: Code::BreaksRule, ..finding },
            _ => finding,
        }
    }

    pub fn with(self, amend: impl FnOnce(Finding) -> Finding) -> Self {
        Self { finding: amend(self.finding), ..self }
    }
}

pub fn carved_out(rules: &RuleSet, claim: &Claim) -> Option<Hit> {
    if !rules.is_in_force() {
        return None;
    }
    let open = rules.sidecar.carve_out.iter().find(|open| claim.falls_under(open))?;

    let message =
        format!("it asks {claim}, which the carve-out `{}` leaves open: {}", open.id, open.text);
    Some(
        Hit::new(Verdict::CarveOut, message).with(|finding| finding.citing(rules.citation.clone())),
    )
}
