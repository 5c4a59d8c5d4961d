//! Which of the drafted rules are kept: those that are new, and whose examples hold.

use super::answer::ProposedSidecar;
use crate::base::pattern::LinePattern;
use crate::base::repo_path::RepoPath;
use crate::decisions::authoring::trial::{RecordToDraft, SidecarTrial};
use crate::finding::{Context, Result};
use crate::policy::sidecar::{Example, Sidecar, Verdict};
use crate::policy::{Policy, Rule, RuleKind};

pub struct DraftedRule<'a> {
    /// `forbid` or `require`.
    pub key: &'static str,
    pub table: toml::Value,
    pub rule: Rule,
    /// Of this rule alone.
    pub trial: SidecarTrial<'a>,
}

pub fn is_breach(verdict: Verdict) -> bool {
    verdict <= Verdict::LikelyConflict
}

impl<'a> DraftedRule<'a> {
    fn new(to_draft: RecordToDraft<'a>, key: &'static str, table: &toml::Value) -> Result<Self> {
        let alone = toml::Table::from_iter([(key.to_owned(), vec![table.clone()].into())]);
        let trial = SidecarTrial::of(to_draft, &alone.to_string())?;
        let rule = trial.sidecar()?.rules.first().context("the rule was not read")?.clone();
        Ok(Self { key, table: table.clone(), rule, trial })
    }

    pub fn is_about(&self, example: &Example) -> bool {
        match &example.path {
            Some(path) => self.rule.watches(&RepoPath::normal(path).unwrap_or_default()),
            None => self.rule.watched().is_none(),
        }
    }

    fn fires_on(&self, example: &Example) -> bool {
        self.is_about(example) && self.trial.verdict(example).is_ok_and(is_breach)
    }

    /// What is wrong with it by itself.
    fn fault(&self, policy: &Policy) -> Option<&'static str> {
        let is_unusable = |(key, pattern): &(&str, &LinePattern)| {
            pattern.compiled().map_or(true, |regex| regex.is_match(""))
                || *key != "contains" && pattern.needs_line_break()
        };
        if self.rule.patterns().iter().any(is_unusable) {
            return Some("its pattern matches every line or none");
        }
        self.rule
            .role()
            .and_then(|role| policy.unknown_role(role))
            .map(|_| "the policy has no such role")
    }
}

/// `written` is the sidecar as it stands, whose own examples must go on holding.
pub fn rules<'a>(
    to_draft: RecordToDraft<'a>,
    answer: &mut ProposedSidecar,
    written: &(Sidecar, Vec<Rule>),
) -> Result<Vec<DraftedRule<'a>>> {
    let mut drafted = Vec::new();
    for key in ["forbid", "require"] {
        for table in answer.list(key) {
            drafted.push(DraftedRule::new(to_draft, key, table)?);
        }
    }
    let examples: Vec<Example> = answer
        .list("example")
        .iter()
        .cloned()
        .map(toml::Value::try_into)
        .collect::<Result<_, _>>()?;
    let (breaches, mut fine): (Vec<_>, Vec<_>) =
        examples.iter().partition(|example| is_breach(example.verdict));
    fine.extend(written.0.example.iter().filter(|example| !is_breach(example.verdict)));

    // An example names no rule. A breach that none finds is held against the rules that find no other.
    let finds_any = |rule: &DraftedRule<'_>| breaches.iter().any(|example| rule.fires_on(example));
    let usable: Vec<_> =
        drafted.iter().filter(|rule| rule.fault(to_draft.policy).is_none()).collect();
    let missed: Vec<_> = breaches
        .iter()
        .filter(|example| usable.iter().all(|rule| !rule.fires_on(example)))
        .collect();
    let is_blamed = |rule: &DraftedRule<'_>, example: &Example| {
        let mut watchers = drafted.iter().filter(|other| other.is_about(example)).peekable();
        let is_anyones = watchers.peek().is_none();
        if finds_any(rule) {
            rule.is_about(example) && watchers.all(finds_any)
        } else {
            is_anyones || rule.is_about(example)
        }
    };

    // One line cannot meet every requirement of its file.
    let is_requirement =
        |rule: &DraftedRule<'_>| matches!(rule.rule.kind, RuleKind::Contains { .. });
    let is_for_a_sibling = |rule: &DraftedRule<'_>, example: &Example| {
        is_requirement(rule)
            && usable.iter().any(|other| {
                is_requirement(other) && other.is_about(example) && !other.fires_on(example)
            })
    };
    let faults: Vec<_> = drafted
        .iter()
        .map(|rule| match rule.fault(to_draft.policy) {
            None if fine
                .iter()
                .any(|example| rule.fires_on(example) && !is_for_a_sibling(rule, example)) =>
            {
                Some("it fires on an example that is fine")
            }
            None if missed.iter().any(|example| is_blamed(rule, example)) => {
                Some("it misses an example that should break it")
            }
            fault => fault,
        })
        .collect();

    let mut kept = Vec::new();
    for (new, fault) in drafted.into_iter().zip(faults) {
        let is_known =
            written.1.iter().any(|old| old.id == new.rule.id || old.covers(&new.rule, &|_| false));
        if is_known {
            continue;
        }
        match fault {
            Some(fault) => {
                answer.dropped.push(format!("the rule `{}`, since {fault}", new.rule.id))
            }
            None => kept.push(new),
        }
    }
    Ok(kept)
}
