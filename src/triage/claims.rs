//! What a proposal asks for, held against the rules, the carve-outs and the re-open criteria.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Triage;
use crate::base::capability::Capabilities;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Source};
use crate::policy::sidecar::{CarveOut, Criterion, Need, Verdict};
use crate::policy::{Activity, RoleName, Rule, RuleSet};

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

    /// The part of the claim that a rule forbids.
    fn forbidden_by(&self, rule: &Rule) -> Option<Self> {
        match self {
            Self::Grant(role, wanted) => Some(rule.denies(role, *wanted))
                .filter(|denied| !denied.is_empty())
                .map(|denied| Self::Grant(role.clone(), denied)),
            Self::Delegate(activity) => (rule.activity() == Some(activity)).then(|| self.clone()),
            // Which lines would be added, only the change itself can show.
            Self::Change(path) => {
                let rule = rule.on_paths().filter(|rule| rule.freezes())?;
                let holds_watched = rule.paths.iter().any(|glob| glob.folder().is_within(path));
                (rule.watches(path) || holds_watched).then(|| self.clone())
            }
        }
    }

    pub fn falls_under(&self, open: &CarveOut) -> bool {
        match self {
            Self::Grant(role, wanted) => {
                open.role.as_ref() == Some(role)
                    && wanted.without(open.capabilities.unwrap_or_default()).is_empty()
            }
            Self::Delegate(_) => false,
            Self::Change(path) => open.paths.iter().any(|glob| glob.covers(path)),
        }
    }
}

/// A finding, and the verdict that it calls for.
pub struct Hit {
    pub verdict: Verdict,
    pub finding: Finding,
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
        Self { verdict, finding }
    }

    pub fn with(self, amend: impl FnOnce(Finding) -> Finding) -> Self {
        Self { finding: amend(self.finding), ..self }
    }

    /// Turns a conflict into a re-open if enough criteria are met; else says what is lacking.
    pub fn settle(&mut self, rules: &RuleSet, standings: &[Standing]) {
        let (met, unmet): (Vec<_>, Vec<_>) =
            standings.iter().partition(|standing| standing.lacks.is_none());
        let ids = |all: Vec<&Standing>| {
            wording::list(all.into_iter().filter_map(|standing| standing.id.as_ref()))
        };
        let need = rules.sidecar.reopen.need;
        self.finding.hint = Some(match (met.is_empty(), unmet.is_empty()) {
            (true, true) => {
                "the record states no re-open criteria, so only a change of the record can allow it"
                    .into()
            }
            (false, all) if all || need == Need::Any => {
                self.verdict = Verdict::Reopen;
                self.finding.code = Code::Reopen;
                format!(
                    "it offers what {} asks for, so a maintainer decides; `--accept-reopen` accepts it",
                    ids(met)
                )
            }
            _ => format!(
                "to re-open the decision, meet {} of its criteria: {}",
                if need == Need::All { "the rest" } else { "one" },
                ids(unmet)
            ),
        });
    }
}

/// How a proposal stands to one re-open criterion.
#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    /// `None` where the criterion is only prose in the record.
    pub id: Option<String>,
    pub text: String,
    pub met: bool,
    pub evidence: Option<String>,
    pub lacks: Option<String>,
}

impl Standing {
    pub fn as_written(text: &str) -> Self {
        Self {
            id: None,
            text: wording::shorten(text, 280),
            met: false,
            evidence: None,
            lacks: None,
        }
    }
}

pub fn standings(
    rules: &RuleSet,
    asked: &[Claim],
    evidence: &BTreeMap<String, String>,
) -> Vec<Standing> {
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
        Standing {
            id: Some(criterion.id.clone()),
            text: criterion.text.clone(),
            met: lacks.is_none(),
            evidence,
            lacks,
        }
    };

    rules.sidecar.reopen.criteria.iter().map(standing).collect()
}

impl Triage<'_> {
    /// The rules that a claim breaks, at the strength of `verdict`, or else the carve-outs that cover it.
    pub(super) fn weigh(&self, claim: &Claim, source: &Source, verdict: Verdict) -> Vec<Hit> {
        let asks = if verdict == Verdict::Conflict { "it asks" } else { "it seems to ask" };
        let path = if let Claim::Change(path) = claim { Some(path) } else { None };
        let mut hits = Vec::new();
        for (rules, rule) in self.book.find(|rule| claim.forbidden_by(rule).is_some()) {
            let message = format!(
                "{asks} {}, which the rule `{}` forbids",
                claim.forbidden_by(rule).as_ref().unwrap_or(claim),
                rule.id
            );
            hits.push(self.breach(rules, rule, path, Hit::new(verdict, message)));
        }

        if hits.is_empty() {
            hits.extend(self.book.all.iter().filter_map(|rules| carved_out(rules, claim)));
        }
        hits.into_iter().map(|hit| hit.with(|finding| finding.at(source.clone()))).collect()
    }

    /// A broken rule, unless its record carves the path out or a waiver excuses it.
    pub(super) fn breach(
        &self,
        rules: &RuleSet,
        rule: &Rule,
        path: Option<&RepoPath>,
        hit: Hit,
    ) -> Hit {
        let open = path.and_then(|path| carved_out(rules, &Claim::Change(path.clone())));
        let waived = self.book.waiver_for(rule, path, self.today).map(|waiver| {
            Hit::new(
                Verdict::NoRule,
                format!(
                    "{}; a waiver excuses it until {}: {}",
                    hit.finding.message, waiver.until, waiver.reason
                ),
            )
        });

        let source = hit.finding.source.clone();
        open.or(waived)
            .unwrap_or(hit)
            .with(|finding| finding.citing(rules.citation.clone()).at(source))
    }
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
