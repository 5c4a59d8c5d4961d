//! The verdict on a sidecar's `[[example]]` that has a `path`.

use super::files::{Breach, without_companion};
use super::lines;
use crate::base::repo_path::RepoPath;
use crate::decisions::rules::RuleCheck;
use crate::finding::Result;
use crate::policy::sidecar::Verdict;
use crate::policy::{RuleKind, RuleSet};

impl RuleCheck<'_> {
    /// Only the sidecar's own rules apply. With a `line`, the example is about lines, and so about
    /// `contains` only if no rule forbids lines there. Without one, it is about `with` too.
    pub fn verdict_on_example(
        &self,
        rules: &RuleSet,
        path: &RepoPath,
        line: Option<&str>,
    ) -> Result<Verdict> {
        let watching: Vec<_> = rules.rules.iter().filter(|rule| rule.watches(path)).collect();
        let forbids_lines = watching.iter().any(|rule| matches!(rule.kind, RuleKind::Lines { .. }));
        let mut verdict = Verdict::NoRule;

        for rule in watching {
            let breaches = match (&rule.kind, line) {
                (RuleKind::Freeze { on, .. }, _) if on.contains(&self.action_on(path)) => {
                    vec![Breach::of_file(path, String::new())]
                }
                (RuleKind::Lines { on, lines, .. }, Some(line))
                    if on.contains(&self.action_on(path)) || lines.removes.is_some() =>
                {
                    let offences = lines::offences(lines, path, line)?
                        .into_iter()
                        .chain(lines::protected(lines, line)?);
                    offences.map(|offence| Breach::of_line(path, "adds", offence)).collect()
                }
                (RuleKind::Contains { pattern, .. }, Some(line))
                    if !forbids_lines && !pattern.compiled()?.is_match(line) =>
                {
                    vec![Breach::of_lacking(path, pattern)]
                }
                (RuleKind::With { companions, .. }, None) => {
                    vec![without_companion(path, companions)]
                }
                _ => Vec::new(),
            };

            for breach in breaches {
                verdict = verdict.min(self.hit(rules, rule, breach).verdict);
            }
        }
        Ok(verdict)
    }
}
