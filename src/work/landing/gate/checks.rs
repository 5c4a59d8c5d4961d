//! The checks that records tie to paths, as the gate runs them.

use crate::decisions::rules::{DueCheck, RuleCheck};
use crate::finding::{Finding, Result, refuse_on_error};
use crate::git::{Branch, Oid};
use crate::policy::{Phase, Policy, RuleKind};
use crate::project_commands::{self, ProjectCommand};
use crate::task::session::Session;

pub struct Check {
    pub due: DueCheck,
    pub command: ProjectCommand,
}

/// Whether a rule in force names a check.
pub fn has_any(policy: &Policy) -> Result<bool> {
    Ok(policy.rulebook()?.find(|rule| matches!(rule.kind, RuleKind::Check { .. })).next().is_some())
}

/// Whether the two policies surely call for the same checks, whatever the change.
pub fn are_alike(one: &Policy, other: &Policy) -> bool {
    let terms = |policy: &Policy| {
        let book = policy.rulebook().ok()?;
        let rules = book
            .find(|rule| matches!(rule.kind, RuleKind::Check { .. }))
            .map(|(rules, rule)| (rules.document.text.clone(), rules.binds(rule)));
        let waivers = book
            .waivers_in_force()
            .map(|waiver| (waiver.rule.clone(), waiver.paths.clone(), waiver.last_day()));
        Some((Vec::from_iter(rules), Vec::from_iter(waivers)))
    };
    terms(one) == terms(other)
}

/// Those that the way from the target to `commit` calls for, with the warnings about the rest.
/// Refuses one that is not trusted, or not defined unless breaches are accepted.
pub fn due(
    session: &Session,
    target: &Branch,
    commit: Oid,
    accepts_breaches: bool,
) -> Result<(Vec<Check>, Vec<Finding>)> {
    let repo = &session.repo;
    let policy = session.policy_on(Some(target))?;
    if !has_any(&policy)? {
        return Ok(Default::default());
    }
    let changes = repo.changes(Some(repo.require_tip(target)?), commit)?;
    let paths: Vec<_> = changes.iter().map(|change| &change.path).collect();

    let mut checks = Vec::new();
    let mut undefined = Vec::new();
    for due in RuleCheck::new(&policy, session.environment.today())?.due_checks(&paths) {
        match &due.line {
            Some(line) => checks.push(Check {
                command: project_commands::of_policy(session, target, Phase::Check, line)?
                    .trusted()?,
                due,
            }),
            None if accepts_breaches => undefined.push(due.undefined().into_warning()),
            None => undefined.push(due.undefined()),
        }
    }
    Ok((checks, refuse_on_error(undefined)?))
}
