//! The sidecars' rules, waivers and examples, held against the roles and the files.

use std::collections::HashMap;

use jiff::civil::Date;

use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::decisions::rules::RuleCheck;
use crate::decisions::triage::{Proposal, Triage};
use crate::finding::{Code, Finding, Hint, Result, Source};
use crate::policy::records::Record;
use crate::policy::sidecar::{Example, Verdict, Waiver};
use crate::policy::{File, Policy, Rule, RuleKind, RuleSet, StateKind, suggestion};

pub fn check(policy: &Policy, records: Vec<Record>, today: Date) -> Result<Vec<Finding>> {
    let book = policy.rulebook()?;
    let knows_roles = !policy.lost.contains(&File::Roles);

    let mut findings = duplicate_ids(&book.all);
    if knows_roles {
        findings.extend(policy.forbidden_grants(today)?);
    }

    for rules in &book.all {
        findings.extend(unusable_patterns(rules));
        if rules.is_in_force() {
            findings.extend(unmatched_globs(policy, rules));
            if knows_roles {
                findings.extend(unknown_roles(policy, rules));
            }
            findings.extend(undefined_checks(policy, rules));
            if let Some(day) = rules.sidecar.review_by.filter(|day| *day < today) {
                let finding = Finding::warning(
                    Code::ReviewDue,
                    format!(
                        "{} was to be reviewed by {day}{}",
                        rules.citation.id,
                        rules.whom_to_ask()
                    ),
                );
                let hint = "if it still holds, give it a new `review_by`; if not, supersede it";
                findings.push(
                    finding
                        .at(rules.document.source(&["review_by"]))
                        .citing(rules.citation.clone())
                        .hint(hint),
                );
            }
        }
    }
    for placed in book.waivers() {
        findings.extend(
            waiver_fault(policy, placed.waiver, today)?.map(|fault| fault.at(placed.source())),
        );
    }

    if book.all.iter().any(|rules| !rules.sidecar.example.is_empty()) {
        let examiner = Examiner {
            triage: Triage::with_records(policy, records, today)?,
            check: RuleCheck::new(policy, today)?,
        };
        let in_force = book.all.iter().filter(|rules| rules.is_in_force());
        findings.extend(in_force.flat_map(|rules| examiner.failures(rules)));
    }
    Ok(findings)
}

fn undefined_checks(policy: &Policy, rules: &RuleSet) -> Vec<Finding> {
    let undefined = |rule: &Rule| match &rule.kind {
        RuleKind::Check { name, .. } if policy.commands.check(name).is_none() => {
            let finding = Finding::error(
                Code::CheckNotRun,
                format!("commands.toml defines no check `{name}`"),
            );
            Some(
                finding
                    .at(rules.source_of(rule, Some("check")))
                    .hint(format!("add `{name} = \"COMMAND\"` under [checks] there")),
            )
        }
        _ => None,
    };
    rules.rules.iter().filter_map(undefined).collect()
}

fn duplicate_ids(all: &[RuleSet]) -> Vec<Finding> {
    let mut seen = HashMap::new();
    let mut findings = Vec::new();

    for (rules, rule) in
        all.iter().flat_map(|rules| rules.rules.iter().map(move |rule| (rules, rule)))
    {
        if let Some(other) = seen.insert(&rule.id, &rules.path) {
            let message =
                format!("{other} has a rule `{}` too, and a waiver would excuse both", rule.id);
            findings.push(
                Finding::warning(Code::BadPolicy, message).at(rules.source_of(rule, Some("id"))),
            );
        }
    }
    findings
}

fn unusable_patterns(rules: &RuleSet) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in &rules.rules {
        for (key, pattern) in rule.patterns() {
            let finding = match pattern.compiled() {
                Err(error) => Finding::error(Code::BadPolicy, error.to_string()),
                // As an empty pattern does, or one with a stray `|`.
                Ok(regex) if regex.is_match("") && regex.is_match("\u{1}") => {
                    Finding::note(Code::BadPolicy, format!("`{key}` matches any line at all"))
                }
                Ok(_) if key != "contains" && pattern.needs_line_break() => {
                    let message = format!(
                        "`{key}` is held against one line at a time, so a pattern with a line break never matches"
                    );
                    Finding::error(Code::BadPolicy, message)
                        .hint("match one of the lines, or use `contains`, which is held against the whole file")
                }
                Ok(_) => continue,
            };
            findings.push(finding.at(rules.source_of(rule, Some(key))));
        }
    }
    findings
}

/// A rule against a file that must never come is meant to match nothing. These are not.
fn unmatched_globs(policy: &Policy, rules: &RuleSet) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut note = |globs: &[PathGlob], source: &dyn Fn() -> Source| {
        let only_excludes = globs.iter().all(PathGlob::is_negated);
        let is_idle = |glob: &&PathGlob| {
            // The starter rules watch task files, which a project need not have.
            let is_for_state = StateKind::ALL.iter().any(|kind| policy.state.files(*kind) == *glob);
            only_excludes
                || !glob.is_negated() && !is_for_state && !policy.files.has_match(glob, |_| true)
        };

        for glob in globs.iter().filter(is_idle) {
            let hint = if only_excludes {
                "`!` only takes away from other globs; put `**` before it"
            } else {
                "globs start at the repository's root, and `*` stops at `/`"
            };
            let finding = Finding::note(Code::UnmatchedPaths, format!("`{glob}` matches no file"));
            findings.push(finding.at(source()).hint(hint));
        }
    };

    note(&rules.sidecar.governs, &|| rules.document.source(&["governs"]));
    for rule in &rules.rules {
        let Some(watched) = rule.watched() else { continue };
        let reads_files = match &rule.kind {
            RuleKind::Lines { lines, .. } => {
                lines.adds.is_some() || lines.contains.is_some() || lines.removes.is_some()
            }
            kind => !matches!(kind, RuleKind::Freeze { .. }),
        };
        if reads_files || watched.paths.iter().all(PathGlob::is_negated) {
            note(&watched.paths, &|| rules.source_of(rule, Some("paths")));
        }
    }
    findings
}

fn unknown_roles(policy: &Policy, rules: &RuleSet) -> Vec<Finding> {
    let forbidden = rules.sidecar.forbid.iter().map(|forbid| ("forbid", &forbid.role));
    let carved = rules.sidecar.carve_out.iter().map(|carve_out| ("carve_out", &carve_out.role));

    let named = forbidden.enumerate().chain(carved.enumerate());
    let unknown = named.filter_map(|(index, (table, role))| {
        let finding = policy.unknown_role(role.as_ref()?)?;
        Some(finding.at(rules.document.source(&[table, &index.to_string(), "role"])))
    });
    unknown.collect()
}

fn waiver_fault(policy: &Policy, waiver: &Waiver, today: Date) -> Result<Option<Finding>> {
    let book = policy.rulebook()?;
    if waiver.last_day() < today {
        let message = format!("the waiver of `{}` ended on {}", waiver.rule, waiver.last_day());
        return Ok(Some(
            Finding::error(Code::ExpiredWaiver, message).hint("remove it, or give it a new date"),
        ));
    }

    let unused = |why: &str| {
        let message = format!("the waiver of `{}` excuses nothing: {why}", waiver.rule);
        Finding::warning(Code::UnusedWaiver, message).hint("remove it")
    };
    let Some((_, rule)) = book.find(|rule| rule.id == waiver.rule).next() else {
        let near = suggestion(&waiver.rule, book.find(|_| true).map(|(_, rule)| rule.id.as_str()));
        return Ok(Some(Finding {
            hint: near.map(Hint::from),
            ..unused("no rule in force has that id")
        }));
    };

    if rule.watched().is_none() {
        let is_needed = rule.activity().is_some()
            || policy.contradictions(book).iter().any(|found| found.rule.id == rule.id);
        return Ok((!is_needed || !waiver.paths.is_empty())
            .then(|| unused("the policy does not break that rule, or the rule has no paths")));
    }

    // A waiver may come before the file that it is for.
    let is_of_use = |glob: &PathGlob| {
        rule.watches(&RepoPath::new(glob.as_str()))
            || policy.files.has_match(glob, |path| rule.watches(path))
    };
    let is_unused = !waiver.paths.is_empty() && !waiver.paths.iter().any(is_of_use);
    Ok(is_unused.then(|| unused("the rule watches none of its paths")))
}

struct Examiner<'p> {
    triage: Triage<'p>,
    check: RuleCheck<'p>,
}

impl Examiner<'_> {
    fn failures(&self, rules: &RuleSet) -> Vec<Finding> {
        let mut findings = Vec::new();

        for (index, example) in rules.sidecar.example.iter().enumerate() {
            let source = rules.document.source(&["example", &index.to_string()]);
            let message = match self.verdict(rules, example, &source) {
                Ok(verdict) if verdict == example.verdict => continue,
                Ok(verdict) => {
                    let why = if rules.is_proposed() {
                        ", since its record is only proposed"
                    } else {
                        ""
                    };
                    format!("the example expects {}, and gets {verdict}{why}", example.verdict)
                }
                Err(error) => error.to_string(),
            };
            findings.push(
                Finding::error(Code::ExampleFailed, message)
                    .at(source)
                    .citing(rules.citation.clone()),
            );
        }
        findings
    }

    fn verdict(&self, rules: &RuleSet, example: &Example, source: &Source) -> Result<Verdict> {
        if let Some(path) = &example.path {
            let path = RepoPath::normal(path).unwrap_or_default();
            return self.check.verdict_on_example(rules, &path, example.line.as_deref());
        }

        let text = example.proposal.clone().unwrap_or_default();
        let proposal = Proposal::new("the example".into(), None, text, source.clone())?;
        Ok(self.triage.judge_proposal(&proposal).verdict)
    }
}
