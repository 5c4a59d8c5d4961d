//! The rules that leave their verdict to one of the project's `[checks]`. Nothing here runs one.

use super::files::Breach;
use super::{Hit, RuleCheck};
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Error, Finding, Severity};
use crate::policy::RuleKind;
use crate::policy::sidecar::Verdict;

/// A check that a change calls for.
#[derive(Clone)]
pub struct DueCheck {
    pub name: String,
    /// `None` if commands.toml does not define it.
    pub line: Option<String>,
    /// The finding to report if the check fails, without the cause.
    failure: Finding,
    verdict: Verdict,
}

impl RuleCheck<'_> {
    /// For a change to these paths. A rule that is excused for all of them is left out.
    pub fn due_checks(&self, paths: &[&RepoPath]) -> Vec<DueCheck> {
        let mut due = Vec::new();
        for (rules, rule) in self.book.find(|rule| matches!(rule.kind, RuleKind::Check { .. })) {
            let RuleKind::Check { name, .. } = &rule.kind else { continue };
            let watched = paths.iter().filter(|path| rule.watches(path));
            let hits = watched.map(|path| {
                self.hit(rules, rule, Breach::of_file(path, format!("it fails the check `{name}`")))
            });

            if let Some(Hit { verdict, finding, .. }) = hits
                .min_by_key(|hit| hit.verdict)
                .filter(|hit| hit.verdict <= Verdict::LikelyConflict)
            {
                let line = self.policy.commands.check(name).map(String::from);
                due.push(DueCheck {
                    name: name.clone(),
                    line,
                    failure: finding.at(rules.source_of(rule, Some("check"))),
                    verdict,
                });
            }
        }
        due
    }
}

impl DueCheck {
    pub fn binds(&self) -> bool {
        self.verdict == Verdict::Conflict
    }

    /// The id of the check's rule.
    pub fn rule(&self) -> Option<&str> {
        self.failure.rule.as_deref()
    }

    pub fn failed(&self, cause: &Error) -> Hit {
        Hit {
            verdict: self.verdict,
            ..Hit::conflict(self.failure.clone().suffixed(format!("; the {cause}")))
        }
    }

    /// A note. `why` completes "since".
    pub fn not_run(&self, why: &str) -> Finding {
        let message = format!("the check `{}` was not run, since {why}", self.name);
        Finding {
            code: Code::CheckNotRun,
            severity: Severity::Note,
            message,
            hint: None,
            ..self.failure.clone()
        }
    }

    /// As grave as a failure would be, for a check that was to run.
    pub fn undefined(&self) -> Finding {
        let finding =
            self.not_run("commands.toml does not define it").with_severity(self.failure.severity);
        finding.hint(format!("add `{} = \"COMMAND\"` under [checks] there", self.name))
    }
}
