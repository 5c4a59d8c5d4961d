//! The sidecars' rules, waivers and examples, held against the roles and the files.

use std::collections::HashMap;

use jiff::civil::Date;

use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result, Severity};
use crate::policy::sidecar::{Example, Waiver};
use crate::policy::{File, Policy, RuleSet, suggestion};
use crate::records::{Record, RecordKind};
use crate::triage::{Proposal, Triage};

pub fn check(policy: &Policy, records: Vec<Record>, today: Date) -> Result<Vec<Finding>> {
    let book = policy.rulebook()?;
    let mut findings = names(policy, &records)?;
    let knows_roles = !policy.lost.contains(&File::Roles);
    if knows_roles {
        findings.extend(policy.forbidden_grants(today)?);
    }

    let mut ids = HashMap::new();
    for rules in &book.all {
        for (index, rule) in rules.forbidden.iter().enumerate() {
            let unusable = rule
                .on_paths()
                .and_then(|rule| rule.adds.as_ref())
                .and_then(|pattern| pattern.compiled().err());
            findings.extend(unusable.map(|error| {
                rules.document.error(&["forbid", &index.to_string(), "adds"], error.to_string())
            }));
            let twice = ids.insert(&rule.id, &rules.path).map(|other| {
                format!("{other} has a rule `{}` too, and a waiver would excuse both", rule.id)
            });
            findings.extend(twice.map(|message| {
                rules
                    .document
                    .error(&["forbid", &index.to_string(), "id"], message)
                    .with_severity(Severity::Warning)
            }));
        }
        let forbidden =
            rules.forbidden.iter().enumerate().map(|(index, rule)| ("forbid", index, rule.role()));
        let carved = rules
            .sidecar
            .carve_out
            .iter()
            .enumerate()
            .map(|(index, open)| ("carve_out", index, open.role.as_ref()));
        for (key, index, role) in forbidden.chain(carved).filter(|_| knows_roles) {
            let unknown =
                role.and_then(|role| policy.unknown_role(role)).filter(|_| rules.is_in_force());
            findings.extend(unknown.map(|finding| {
                finding.at(rules.document.source(&[key, &index.to_string(), "role"]))
            }));
        }
        for (index, waiver) in rules.sidecar.waiver.iter().enumerate() {
            let found = waiver_fault(policy, waiver, today)?;
            findings.extend(
                found.map(|finding| {
                    finding.at(rules.document.source(&["waiver", &index.to_string()]))
                }),
            );
        }
    }

    if book.all.iter().any(|rules| !rules.sidecar.example.is_empty()) {
        let triage = Triage::with_records(policy, records, today)?;
        findings.extend(
            book.all
                .iter()
                .filter(|rules| rules.is_in_force())
                .flat_map(|rules| failed_examples(&triage, rules)),
        );
    }
    Ok(findings)
}

/// Names in the policy's own folder and files that lead nowhere, yet break nothing.
fn names(policy: &Policy, records: &[Record]) -> Result<Vec<Finding>> {
    let Some(home) = &policy.home else { return Ok(Vec::new()) };
    let mut findings = Vec::new();
    let known = File::SETTINGS.map(File::file_name);
    for item in policy.files.list(home)?.iter().filter(|item| item.path.has_extension(&["toml"])) {
        let hint = suggestion(&item.path.name(), known.iter().map(String::as_str))
            .filter(|_| !known.contains(&item.path.name().to_lowercase()));
        findings.extend(hint.map(|hint| {
            Finding::warning(Code::BadPolicy, "no policy file has this name, so it is not read")
                .in_file(&item.path)
                .hint(hint)
        }));
    }

    for (kind, key) in
        [(RecordKind::Decision, "decisions"), (RecordKind::OutOfScope, "out_of_scope")]
    {
        let is_read = |path: &RepoPath| {
            policy.folders().is_ok_and(|own| {
                own.iter().any(|own| path.is_within(&own.path) || own.path.is_within(path))
            })
        };
        for usual in crate::records::usual_folders(&policy.files, kind)?
            .iter()
            .filter(|usual| !is_read(&usual.path))
        {
            let finding = Finding::note(
                Code::BadPolicy,
                format!("{} is not listed, so no record in it is read", usual.path),
            );
            findings.push(finding.at(policy.source(File::Marker, &["records", key])));
        }
        for path in policy
            .named_folders(kind)
            .unwrap_or_default()
            .iter()
            .filter_map(|path| RepoPath::normal(path))
        {
            let absent =
                policy.files.find(&path)?.is_none().then(|| {
                    Finding::warning(Code::BadPolicy, format!("there is no folder {path}"))
                });
            findings.extend(
                absent.map(|finding| finding.at(policy.source(File::Marker, &["records", key]))),
            );
        }
    }

    for (name, role) in policy.roles.all().iter().filter(|_| !policy.roles.are_built_in()) {
        let absent =
            role.record.as_ref().filter(|id| records.iter().all(|record| record.id != **id));
        let finding =
            absent.map(|id| Finding::warning(Code::BadPolicy, format!("there is no record {id}")));
        findings.extend(finding.map(|finding| {
            finding.at(policy.source(File::Roles, &["roles", name.as_str(), "record"]))
        }));
    }

    if policy.worktrees.agent_role() == Policy::built_in().worktrees.agent_role() {
        let unknown = policy.unknown_role(policy.worktrees.agent_role());
        let hint = "unassigned agent worktrees get this role: define it, or set agent_role in worktrees.toml";
        findings.extend(unknown.map(|finding| {
            finding
                .with_severity(Severity::Warning)
                .at(policy.source(File::Roles, &["roles"]))
                .hint(hint)
        }));
    }
    Ok(findings)
}

fn waiver_fault(policy: &Policy, waiver: &Waiver, today: Date) -> Result<Option<Finding>> {
    let book = policy.rulebook()?;
    if waiver.until < today {
        let finding = Finding::error(
            Code::ExpiredWaiver,
            format!("the waiver of `{}` ended on {}", waiver.rule, waiver.until),
        );
        return Ok(Some(finding.hint("remove it, or give it a new date")));
    }

    let unused = |why: &str| {
        Finding::warning(
            Code::UnusedWaiver,
            format!("the waiver of `{}` excuses nothing: {why}", waiver.rule),
        )
        .hint("remove it")
    };

    let Some((_, rule)) = book.find(|rule| rule.id == waiver.rule).next() else {
        let near = suggestion(&waiver.rule, book.find(|_| true).map(|(_, rule)| rule.id.as_str()));
        return Ok(Some(Finding { hint: near, ..unused("no rule in force has that id") }));
    };
    if rule.on_paths().is_none() {
        let is_needed = rule.activity().is_some()
            || policy.contradictions(book).iter().any(|found| found.rule.id == rule.id);
        return Ok((!is_needed || !waiver.paths.is_empty())
            .then(|| unused("the policy does not break that rule, or the rule has no paths")));
    }

    for glob in &waiver.paths {
        // A waiver may come before the file that it is for.
        let names_one = rule.watches(&RepoPath::new(glob.as_str()));
        if names_one
            || policy
                .files
                .walk(&glob.folder())?
                .iter()
                .any(|item| glob.covers(&item.path) && rule.watches(&item.path))
        {
            return Ok(None);
        }
    }
    Ok((!waiver.paths.is_empty()).then(|| unused("the rule watches none of its paths")))
}

fn failed_examples(triage: &Triage<'_>, rules: &RuleSet) -> Vec<Finding> {
    let run = |(index, example): (usize, &Example)| {
        let source = rules.document.source(&["example", &index.to_string()]);
        let message = match Proposal::new(
            "the example".into(),
            None,
            example.proposal.clone(),
            source.clone(),
        ) {
            Ok(proposal) => {
                let verdict = Some(triage.judge(&proposal).verdict)
                    .filter(|verdict| *verdict != example.verdict)?;
                format!("the example expects {}, and gets {verdict}", example.verdict)
            }
            Err(error) => error.to_string(),
        };
        Some(Finding::error(Code::ExampleFailed, message).at(source).citing(rules.citation.clone()))
    };

    rules.sidecar.example.iter().enumerate().filter_map(run).collect()
}
