//! `records reopen`: writing an accepted re-open into the record, its rules and the roles.

use std::path::Path;

use toml_edit::{Array, DocumentMut, Item, Table, Value, value};

use super::toml_file::{
    edited, edited_or_new, remove_item, remove_tables, restate_examples, set, tables,
};
use super::trial::RecordToDraft;
use super::{Edit, Edits, Written, cite, starter};
use crate::base::capability::{Capabilities, Capability};
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::decisions::rules::{Claim, Hit};
use crate::decisions::triage::{Proposal, Triage};
use crate::finding::{Code, Context, Finding, Result, Severity, Source};
use crate::git::Files;
use crate::policy::records::{REOPENED, read_document_at};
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

    // The records of one file, such as DECISIONS.md, share its sidecar, and its rules cite the file.
    let sidecar = policy.rulebook()?.of_record(&record.path);
    let citation = sidecar.map(|rules| rules.citation.clone());
    let is_reopened = judged.findings.iter().any(|finding| {
        finding.code == Code::Reopen
            && (finding.record == citation || finding.record == Some(record.citation()))
    });
    let found = judged
        .matches
        .iter()
        .find(|found| found.rules.is_some() && found.record.path == record.path);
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
    let mut of_others = Vec::new();
    for claim in &asked {
        let hits = triage.check.weigh(claim, &Source::new(&proposal.id, None), Verdict::Conflict);
        for hit in hits.into_iter().filter(|hit| hit.verdict <= Verdict::LikelyConflict) {
            if hit.finding.record == citation {
                allowed.extend(hit.finding.rule.zip(hit.claim));
            } else {
                of_others.push(hit);
            }
        }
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

    let text = read_document_at(&policy.files, &record.path)?.unwrap_or_default();
    let trial = RecordToDraft { policy: &policy, record: &record, text: &text, today };
    edits.push(edited(root, &rules.path, |sidecar| {
        allowed.iter().try_for_each(|(rule, claim)| allow(sidecar, rule, claim))?;
        restate_examples(sidecar, rules, trial)
    })?);
    let claims: Vec<_> =
        allowed.iter().filter_map(|(_, claim)| unopposed(claim, &of_others)).collect();
    edits.extend(granted(root, &policy, &claims)?);
    edits.extend(delegated(root, &policy, &claims)?);

    let still_forbidden = |hit: Hit| {
        hit.finding
            .with_severity(Severity::Note)
            .hint("that part is allowed once its record is re-opened too")
    };
    let findings = of_others.into_iter().map(still_forbidden).collect();
    Edits { edits, findings, ..Edits::default() }.carry_out(mode)
}

/// The part of the claim that none of these hits is against.
fn unopposed(claim: &Claim, hits: &[Hit]) -> Option<Claim> {
    let mut opposed = hits.iter().filter_map(|hit| hit.claim.as_ref());
    let Claim::Grant(role, wanted) = claim else {
        return opposed.all(|other| other != claim).then(|| claim.clone());
    };
    let left = opposed.fold(*wanted, |left, other| match other {
        Claim::Grant(same, denied) if same == role => left.without(*denied),
        _ => left,
    });
    (!left.is_empty()).then(|| Claim::Grant(role.clone(), left))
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
            set_capabilities(rule, left)?;
            left.is_empty()
        }
        Claim::Change(path) => {
            let except = rule.entry("except").or_insert(value(Array::new()));
            let except = except.as_array_mut().context("`except` is no list")?;
            let as_glob = PathGlob::try_from(path.to_string()).ok();
            let as_glob = as_glob.filter(|_| path.bytes().contains(&b'*'));
            except.extend(as_glob.iter().map(PathGlob::as_str));
            // The proposal's own text has to pass too, and a glob such as `{a,b}*` does not match itself.
            if as_glob.is_none_or(|glob| !glob.matches(path)) {
                except.push(PathGlob::exactly(path).map_err(anyhow::Error::msg)?.as_str());
            }
            false
        }
        Claim::Delegate(_) => true,
    };
    if is_spent {
        for (key, field) in [("forbid", "id"), ("waiver", "rule")] {
            remove_tables(sidecar, key, |table| has(table, field));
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

/// Edits the list where it stands, so that the comments on the names that stay are kept.
fn set_capabilities(
    table: &mut dyn toml_edit::TableLike,
    capabilities: Capabilities,
) -> Result<()> {
    let list = table.entry("capabilities").or_insert(value(Array::new()));
    let list = list.as_array_mut().context("`capabilities` is no list")?;
    let mut lacking: Vec<_> = capabilities.iter().map(Capability::name).collect();
    let was_on_one_line = !list.to_string().trim().contains('\n');
    for at in (0..list.len()).rev() {
        match lacking.iter().position(|name| list.get(at).and_then(Value::as_str) == Some(name)) {
            Some(kept) => drop(lacking.remove(kept)),
            None => remove_item(list, at),
        }
    }
    list.extend(lacking);
    if was_on_one_line {
        list.fmt();
    }
    Ok(())
}

/// The file of the policy, whether or not it is there yet.
fn place_of(policy: &Policy, file: File) -> Result<RepoPath> {
    let home = policy.home.as_ref().context("there is no policy; `git msd init` writes one")?;
    let written = policy.document(file).map(|document| RepoPath::new(&document.path));
    Ok(written.unwrap_or_else(|| home.path.join(format!("{}.toml", file.stem()))))
}

/// worktrees.toml with the activities that may now be delegated, if it has kept any back.
fn delegated(root: &Path, policy: &Policy, claims: &[Claim]) -> Result<Option<Edit>> {
    let kept_back = claims.iter().filter_map(|claim| match claim {
        Claim::Delegate(activity) if !policy.worktrees.is_delegable(activity) => Some(activity),
        _ => None,
    });
    let kept_back: Vec<_> = kept_back.collect();
    if kept_back.is_empty() {
        return Ok(None);
    }
    let edit = edited(root, &place_of(policy, File::Worktrees)?, |settings| {
        for activity in kept_back {
            set(&mut settings["activities"][activity.as_str()]["delegable"], true);
        }
        Ok(())
    });
    edit.map(Some)
}

/// roles.toml with the capabilities that are now allowed.
fn granted(root: &Path, policy: &Policy, claims: &[Claim]) -> Result<Option<Edit>> {
    let grants = claims.iter().filter_map(|claim| {
        if let Claim::Grant(role, wanted) = claim { Some((role, *wanted)) } else { None }
    });
    let grants: Vec<_> = grants.collect();
    if grants.is_empty() {
        return Ok(None);
    }
    let lacking = || {
        Finding::error(Code::BadPolicy, "roles.toml does not define the role")
            .hint("nothing was changed; add the role there first")
    };
    let path = place_of(policy, File::Roles)?;
    let edit = edited_or_new(root, &path, &starter::roles(), |roles| {
        for (role, wanted) in grants {
            let table = roles
                .get_mut("roles")
                .and_then(|all| {
                    all.as_table_like_mut()?.get_mut(role.as_str())?.as_table_like_mut()
                })
                .ok_or_else(lacking)?;
            let had = capabilities_in(table)?;
            set_capabilities(table, had | wanted)?;
        }
        Ok(())
    });
    edit.map(Some)
}
