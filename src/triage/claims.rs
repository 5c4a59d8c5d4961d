//! What a proposal asks for, held against the rules, the carve-outs and the re-open criteria.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::base::capability::Capabilities;
use crate::base::pattern::GlobList;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding};
use crate::policy::sidecar::{CarveOut, Criterion, Need, Verdict};
use crate::policy::{Activity, RoleName, RuleSet};

#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Grant(RoleName, Capabilities),
    Delegate(Activity),
    Change(RepoPath),
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grant(role, capabilities) => write!(f, "to give the {role} {capabilities}"),
            Self::Delegate(activity) => write!(f, "to delegate the activity {activity}"),
            Self::Change(path) => write!(f, "to change {path}"),
        }
    }
}

impl Claim {
    /// What the claim adds to its proposal's words, for ranking.
    pub fn keywords(&self) -> String {
        match self {
            Self::Grant(role, capabilities) => format!("{role} {capabilities}"),
            Self::Delegate(activity) => format!("delegate {activity}"),
            Self::Change(path) => path.to_string(),
        }
    }

    pub fn falls_under(&self, open: &CarveOut) -> bool {
        match self {
            Self::Grant(role, wanted) => {
                open.role.as_ref() == Some(role)
                    && wanted.without(open.capabilities.unwrap_or_default()).is_empty()
            }
            Self::Delegate(_) => false,
            Self::Change(path) => open.paths.covers(path),
        }
    }
}

/// A finding, and the verdict that it calls for.
pub struct Hit {
    pub verdict: Verdict,
    pub finding: Finding,
    pub by: Decider,
    /// What was asked for, if it is a proposal's.
    pub claim: Option<Claim>,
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
        Self { verdict, finding, by: Decider::Rule, claim: None }
    }

    /// A conflict with a finding of its own kind.
    pub fn conflict(finding: Finding) -> Self {
        Self { verdict: Verdict::Conflict, finding, by: Decider::Rule, claim: None }
    }

    pub fn with(self, amend: impl FnOnce(Finding) -> Finding) -> Self {
        Self { finding: amend(self.finding), ..self }
    }

    /// Turns a conflict into a re-open if enough criteria are met; else says what is lacking.
    /// `has_written` says whether the record itself has criteria, which its sidecar may lack.
    pub fn settle(&mut self, rules: &RuleSet, standings: &[CriterionStanding], has_written: bool) {
        let (met, unmet): (Vec<_>, Vec<_>) =
            standings.iter().partition(|standing| standing.lacks.is_none());
        let ids = |all: Vec<&CriterionStanding>| {
            wording::list(all.into_iter().filter_map(|standing| standing.id.as_ref()))
        };
        let need = rules.sidecar.reopen.need;
        let waiver = format!(
            "add a [[waiver]] with `rule`, `paths`, `reason` and `until` to {}, which a maintainer then accepts",
            rules.path
        );
        let or_waiver = if self.claim.is_none() {
            format!("; for an exception, {waiver}")
        } else {
            String::new()
        };

        let hint = match (met.is_empty(), unmet.is_empty()) {
            (true, true) if has_written => {
                format!("if the record's re-open criteria are met, {waiver}")
            }
            (true, true) => format!("for an exception, {waiver}"),
            (false, all) if all || need == Need::Any => {
                self.verdict = Verdict::Reopen;
                self.finding.code = Code::Reopen;
                format!(
                    "it offers what {} asks for, so a maintainer decides; `--accept-reopen` accepts it",
                    ids(met)
                )
            }
            _ => format!(
                "to re-open the decision, meet {} of its criteria: {}{or_waiver}",
                if need == Need::All { "the rest" } else { "one" },
                ids(unmet)
            ),
        };
        self.finding.hint = Some(hint.into());
    }
}

/// How a proposal stands to one re-open criterion.
#[derive(Clone, Debug, Serialize)]
pub struct CriterionStanding {
    /// `None` where the criterion is only prose in the record.
    pub id: Option<String>,
    pub text: String,
    pub met: bool,
    pub evidence: Option<String>,
    pub lacks: Option<String>,
    /// Whether evidence under its id meets it.
    #[serde(skip)]
    pub takes_evidence: bool,
}

impl CriterionStanding {
    pub fn as_written(text: &str) -> Self {
        Self {
            id: None,
            text: wording::first_sentences(text, 280),
            met: false,
            evidence: None,
            lacks: None,
            takes_evidence: false,
        }
    }
}

pub fn standings(
    rules: &RuleSet,
    asked: &[Claim],
    evidence: &BTreeMap<String, String>,
) -> Vec<CriterionStanding> {
    let standing = |criterion: &Criterion| {
        let open = rules
            .sidecar
            .carve_out
            .iter()
            .find(|open| Some(&open.id) == criterion.carve_out.as_ref());
        let given = evidence
            .iter()
            .find(|(id, text)| id.eq_ignore_ascii_case(&criterion.id) && !text.trim().is_empty());
        let evidence = given.filter(|_| open.is_none()).map(|(_, text)| text.clone());
        let lacks = match open {
            Some(open)
                if !asked.is_empty() && asked.iter().all(|claim| claim.falls_under(open)) =>
            {
                None
            }
            Some(open) => {
                Some(format!("a proposal that falls wholly under the carve-out {}", open.id))
            }
            None => evidence
                .is_none()
                .then(|| format!("evidence, as {} under [evidence] in an msd block", criterion.id)),
        };
        CriterionStanding {
            id: Some(criterion.id.clone()),
            text: criterion.text.clone(),
            met: lacks.is_none(),
            evidence,
            lacks,
            takes_evidence: open.is_none(),
        }
    };

    rules.sidecar.reopen.criteria.iter().map(standing).collect()
}

pub fn carved_out(rules: &RuleSet, claim: &Claim) -> Option<Hit> {
    let open = rules
        .sidecar
        .carve_out
        .iter()
        .find(|open| claim.falls_under(open))
        .filter(|_| rules.is_in_force())?;

    let message =
        format!("it asks {claim}, which the carve-out `{}` leaves open: {}", open.id, open.text);
    Some(
        Hit::new(Verdict::CarveOut, message).with(|finding| finding.citing(rules.citation.clone())),
    )
}
