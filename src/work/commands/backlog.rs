//! `dispatch --from`: a task for each proposal that the records do not speak against.

use std::collections::HashSet;

use super::dispatch;
use super::rejection::Rejection;
use crate::base::limits::TEXT_BYTES;
use crate::base::{decode, wording};
use crate::decisions::triage::{Judged, Proposal, Triage};
use crate::finding::{Code, Finding, Result, refuse_on_error};
use crate::git::Oid;
use crate::policy::sidecar::Verdict;
use crate::task::store::TaskRecord;
use crate::work::lifecycle::Terms;
use crate::work::transaction::Transaction;

/// How many words of a proposal's id, and of its title, a task's name has.
const NAME_WORDS: usize = 4;

/// `pattern` has what all the tasks share.
pub fn run(
    transaction: &Transaction<'_>,
    proposals: &[Proposal],
    pattern: &dispatch::Request,
) -> Result<()> {
    let Transaction { session, repo, owner, .. } = transaction;
    let policy = session.policy_on(Some(&pattern.terms.target(owner)?))?;
    let triage = Triage::new(&policy, Some(repo), session.environment.today())?;
    refuse_on_error(triage.unreadable.clone())?;

    let records = TaskRecord::all(repo)?;
    let mut names: HashSet<_> =
        records.iter().map(|record| record.assignment.name.to_string()).collect();
    let mut keys: HashSet<_> =
        records.into_iter().filter_map(|record| record.assignment.proposal).collect();
    let mut known = Vec::new();
    let mut requests = Vec::new();

    for proposal in proposals {
        let task = proposal.text();
        let key = match proposal.own_id() {
            Some(id) => id.to_owned(),
            None => Oid::digest(task.as_bytes())?.to_string(),
        };
        if !keys.insert(key.clone()) {
            known.push(proposal.own_id().unwrap_or(&proposal.title));
            continue;
        }
        let judged = triage.judge_proposal(proposal);
        if judged.verdict <= Verdict::LikelyConflict {
            transaction.remark([left_out(&judged)]);
            continue;
        }
        if let Err(cause) = decode::within(task.len() as u64, TEXT_BYTES) {
            transaction.remark([Finding::error(
                Code::BadProposal,
                format!("{} is too long for a task: {cause}", proposal.id),
            )]);
            continue;
        }

        let name = free_name(proposal, &mut names);
        transaction.remark(Rejection::near(&judged).map(|rejection| rejection.note().about(&name)));
        let terms = Terms { task: Some(task), proposal: Some(key), ..pattern.terms.clone() };
        requests.push(dispatch::Request {
            name,
            terms,
            fetch: pattern.fetch && requests.is_empty(),
            ..pattern.clone()
        });
    }

    if !known.is_empty() {
        transaction.remark([Finding::note(
            Code::Exists,
            format!("these have had their tasks already: {}", wording::list(known)),
        )]);
    }
    transaction.each(
        &requests,
        |request| request.name.clone(),
        |request| dispatch::run(transaction, request),
    );
    Ok(())
}

fn left_out(judged: &Judged<'_>) -> Finding {
    let code = match judged.verdict {
        Verdict::Conflict => Code::Conflict,
        Verdict::Reopen => Code::Reopen,
        _ => Code::LikelyConflict,
    };
    let cause = judged.findings.first();
    let why = cause.map(|cause| format!(": {}", cause.message)).unwrap_or_default();
    let message =
        format!("{} ({}) gets no task{why}", judged.id, wording::shorten(&judged.title, 80));
    let finding = Finding::warning(code, message)
        .hint("if you want it all the same, `git msd dispatch NAME --task TEXT`");
    Finding { record: cause.and_then(|cause| cause.record.clone()), ..finding }
}

/// Of letters, digits and dashes alone, whatever the title has.
fn free_name(proposal: &Proposal, taken: &mut HashSet<String>) -> String {
    let parts = [proposal.own_id().unwrap_or("task"), &proposal.title]
        .map(|text| wording::slug(text, NAME_WORDS));
    let stem = parts.join("-");
    let stem = Some(stem[..stem.floor_char_boundary(48)].trim_matches('-'))
        .filter(|stem| !stem.is_empty())
        .unwrap_or("task");
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.to_owned())
        .chain(numbered)
        .find(|name| taken.insert(name.clone()))
        .unwrap_or_default()
}
