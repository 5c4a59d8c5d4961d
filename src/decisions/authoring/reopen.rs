//! `records reopen`: writing an accepted re-open into the record, its rules and the roles.

use std::path::Path;

use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::toml_file::{edited, restate_examples, tables};
use super::trial::RecordToDraft;
use super::{Edit, Edits, Written, cite};
use crate::base::capability::{Capabilities, Capability};
use crate::base::limits::DOCUMENT_BYTES;
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::decisions::rules::Claim;
use crate::decisions::triage::{Proposal, Triage};
use crate::finding::{Code, Context, Finding, Result, Source};
use crate::git::Files;
use crate::policy::records::REOPENED;
use crate::policy::sidecar::Verdict;
use crate::policy::{File, Policy};
use crate::task::Mode;
use crate::task::session::Session;

pub fn run(session: &Session, id: &str, proposal: &Proposal, mode: Mode) -> Result<Written> {
    let root = super::writable_root(session, Capability::Policy, mode)?;
    let today = session.environment.today();
    let policy = Policy::load(Files::on_disk(root))?;
    let records = policy.records()?;
    let record = records.find(id)?;
    cite::require_own(&policy, &record, "re-open it")?;
    let triage = Triage::new(&policy, Some(&session.repo), today)?;
    let judged = triage.judge_proposal(proposal);

    let citation = Some(record.citation());
    let is_reopened = judged
        .findings
        .iter()
        .any(|finding| finding.code == Code::Reopen && finding.record == citation);
    let found = judged.matches.iter().find(|found| found.record.citation() == record.citation());
    let Some((found, rules)) = found
        .and_then(|found| Some((found, found.rules?)))
        .filter(|_| is_reopened && judged.verdict == Verdict::Reopen)
    else {
        let message = format!(
            "the proposal does not re-open {}; its verdict is {}",
            record.id, judged.verdict
        );
        return Err(Finding::error(Code::Conflict, message)
            .hint("nothing was changed; `git msd triage FILE` says what it lacks")
            .into());
    };

    // What was forbidden and is asked for, as the proposal declares it or else as its prose was read.
    let asked = proposal.declared_claims();
    let asked = if asked.is_empty() { judged.claims.clone() } else { asked };
    let mut allowed = Vec::new();
    for claim in &asked {
        let hits = triage
            .check
            .weigh(claim, &Source::new(&proposal.id, None), Verdict::Conflict)
            .into_iter();
        let hits = hits
            .filter(|hit| hit.verdict <= Verdict::LikelyConflict && hit.finding.record == citation);
        allowed.extend(hits.filter_map(|hit| Some((hit.finding.rule?, hit.claim?))));
    }

    let mut points: Vec<_> =
        allowed.iter().map(|(_, claim)| format!("The decision is {claim}.")).collect();
    for criterion in found.criteria.iter().filter(|criterion| criterion.met) {
        points.push(format!("Criterion: {}", criterion.text));
        points.extend(
            criterion
                .evidence
                .iter()
                .map(|evidence| format!("Evidence: {}", wording::one_line(evidence))),
        );
    }
    let title = format!("{REOPENED} {today}");
    let mut edits = vec![cite::amended(root, &records, &record, "re-open it", |amender| {
        amender.add_section(&title, &points)
    })?];

    let text = policy.files.read_path(&record.path, DOCUMENT_BYTES)?.unwrap_or_default();
    let trial = RecordToDraft { policy: &policy, record: &record, text: &text, today };
    edits.push(edited(root, &rules.path, |sidecar| {
        allowed.iter().try_for_each(|(rule, claim)| allow(sidecar, rule, claim))?;
        restate_examples(sidecar, rules, trial)
    })?);
    edits.extend(granted(root, &policy, &allowed)?);
    Edits { edits, ..Edits::default() }.carry_out(mode)
}

/// Narrows one rule by just this claim. A rule of which nothing is left goes, with its waivers.
fn allow(sidecar: &mut DocumentMut, id: &str, claim: &Claim) -> Result<()> {
    let has = |table: &Table, key: &str| table.get(key).and_then(Item::as_str) == Some(id);
    let Some(rule) =
        tables(sidecar, "forbid").and_then(|rules| rules.iter_mut().find(|rule| has(rule, "id")))
    else {
        return Ok(());
    };
    let is_spent = match claim {
        Claim::Grant(_, wanted) => {
            let left = capabilities_in(rule)?.without(*wanted);
            set_capabilities(rule, left);
            left.is_empty()
        }
        Claim::Change(path) => {
            let glob = PathGlob::exactly(path).map_err(anyhow::Error::msg)?;
            rule.entry("except")
                .or_insert(value(Array::new()))
                .as_array_mut()
                .context("`except` is no list")?
                .push(glob.as_str());
            false
        }
        Claim::Delegate(_) => true,
    };
    if is_spent {
        for (key, field) in [("forbid", "id"), ("waiver", "rule")] {
            tables(sidecar, key).into_iter().for_each(|all| all.retain(|table| !has(table, field)));
        }
    }
    Ok(())
}

fn capabilities_in(table: &dyn toml_edit::TableLike) -> Result<Capabilities> {
    let names = table
        .get("capabilities")
        .and_then(Item::as_array)
        .into_iter()
        .flatten()
        .filter_map(toml_edit::Value::as_str);
    Ok(toml::Value::from(names.collect::<Vec<_>>()).try_into()?)
}

fn set_capabilities(table: &mut dyn toml_edit::TableLike, capabilities: Capabilities) {
    let mut names: Array = capabilities.iter().map(Capability::name).collect();
    if let Some(old) = table.get("capabilities").and_then(Item::as_array) {
        *names.decor_mut() = old.decor().clone();
    }
    *table.entry("capabilities").or_insert(Item::None) = value(names);
}

/// roles.toml with the capabilities that are now allowed.
fn granted(root: &Path, policy: &Policy, allowed: &[(String, Claim)]) -> Result<Option<Edit>> {
    let grants = allowed.iter().filter_map(|(_, claim)| {
        if let Claim::Grant(role, wanted) = claim { Some((role, *wanted)) } else { None }
    });
    let grants: Vec<_> = grants.collect();
    if grants.is_empty() {
        return Ok(None);
    }
    let lacking = || {
        Finding::error(Code::BadPolicy, "the policy has no roles.toml that defines the role")
            .hint("nothing was changed; `git msd init` writes one")
    };
    let path = RepoPath::new(&policy.document(File::Roles).ok_or_else(lacking)?.path);
    let edit = edited(root, &path, |roles| {
        for (role, wanted) in grants {
            let table = roles
                .get_mut("roles")
                .and_then(|all| {
                    all.as_table_like_mut()?.get_mut(role.as_str())?.as_table_like_mut()
                })
                .ok_or_else(lacking)?;
            let had = capabilities_in(table)?;
            set_capabilities(table, had | wanted);
        }
        Ok(())
    });
    edit.map(Some)
}
