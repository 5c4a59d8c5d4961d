//! `status`: every worktree at once. One that is broken spoils only its own row.

mod advice;
mod outlook;
mod overlap;
mod row;
mod task_files;

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::capability::Capability;
use crate::base::{disk, parallel};
use crate::finding::{Code, Error, Finding, Next, Result};
use crate::git::{Files, Scope};
use crate::policy::Policy;
use crate::task::session::Session;
use crate::task::store::trash;
use crate::work::landing::holds;
use crate::work::transaction;
use crate::work::worktree::stack::{self, StackedOn};
use crate::work::worktree::{Judgement, Planned, State, Worktree, problems, returns, state};
use outlook::Observed;
use row::{PublishedState, ReportSummary, ReviewSummary};

pub use row::{ReviewKind, Row};

#[derive(Serialize)]
pub struct Report {
    pub worktrees: Vec<Row>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

pub fn run(session: &Session) -> Result<Report> {
    let repo = &session.repo;
    repo.cache_objects();
    let worktrees = Worktree::all(session)?;
    let found = parallel::map(&worktrees, |worktree| observe(session, worktree));
    let observed = worktrees.iter().zip(found).map(|(worktree, (row, judged))| Observed {
        worktree,
        row,
        judged,
    });
    let mut observed: Vec<_> = observed.collect();

    let mut findings = transaction::interrupted(repo);
    findings.extend(trash::note_if_large(repo));
    findings
        .extend(outlook::fill_in(session, &mut observed).err().iter().flat_map(Error::findings));
    findings.extend(advice::among(session, &observed));

    let mut rows = Vec::new();
    for mut one in observed {
        let advice = advice::on(session, &one).unwrap_or_else(|error| error.findings());
        one.row.findings.extend(advice);
        rows.push(one.row);
    }
    findings.extend(problems::flipped_primary(repo, Policy::built_in()));

    // A broken policy spoils every row, and is said once.
    let policy = session.policy_on(None);
    let shared = policy.as_ref().err().map(Error::findings).unwrap_or_default();
    for row in &mut rows {
        let own = std::mem::take(&mut row.findings).into_iter().filter(|own| !shared.contains(own));
        findings.extend(own.map(|finding| finding.about(&row.name)));
    }
    findings.extend(shared);

    findings.extend(task_files::double_claims(&rows));
    findings.extend(overlap::find(session, &rows).unwrap_or_else(|error| error.findings()));
    if let Ok(policy) = policy {
        findings.extend(
            task_files::flips(session, &policy, &rows).unwrap_or_else(|error| error.findings()),
        );
    }
    Ok(Report { worktrees: rows, findings })
}

fn observe(session: &Session, worktree: &Worktree) -> (Row, Option<Judgement>) {
    let mut row = Row::of(worktree);
    match worktree.sound().map(|checkout| session.repo.dirt(checkout, Scope::Quick)) {
        Some(Ok(dirt)) => row.set_edits(dirt.paths().into_iter().cloned().collect()),
        Some(Err(error)) => {
            let finding = Finding::error(Code::BrokenWorktree, error.to_string());
            row.findings.push(finding.hint(Next::owner("doctor")));
        }
        None if row.is_missing => row.set_edits(BTreeSet::new()),
        None => {}
    }

    match worktree.report(&session.repo, || Ok(row.dirty != Some(false))) {
        Ok(report) => {
            row.report = report.map(|report| ReportSummary { kind: report.kind, note: report.note })
        }
        Err(error) => row.findings.extend(error.findings()),
    }

    row.is_running = worktree.is_running(&session.repo);
    row.review =
        worktree.standing(&session.repo).unwrap_or_default().review().map(ReviewSummary::of);

    let judged = state::judge(session, worktree, None);
    let judged = judged.map_err(|error| row.findings.extend(error.findings())).ok();
    if let Some(judged) = &judged
        && let Err(error) = describe(session, worktree, judged, &mut row)
    {
        row.findings.extend(error.findings());
    }
    (row, judged)
}

/// Fills in what follows from the worktree's state.
fn describe(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
    row: &mut Row,
) -> Result<()> {
    let repo = &session.repo;
    row.set_judgement(judged);
    row.findings.extend(
        judged.revert(repo, worktree, &judged.land_command(worktree)).map(Finding::into_warning),
    );
    if let Some(lost) = worktree.lost_target(repo).filter(|_| judged.work.state != State::Landed) {
        row.findings.push(
            lost.suffixed(format!(", so it is compared with {}", judged.target)).into_warning(),
        );
    }
    let Some(tip) = row.head else { return Ok(()) };

    row.time = match (judged.work.state, &worktree.assignment) {
        (State::Empty, Some(assignment)) => Some(assignment.time.as_second()),
        (State::Empty, None) => worktree.log(repo)?.first().map(|made| made.time),
        _ => Some(repo.commit(tip)?.time),
    };
    row.time = row.time.max(last_edit(row));
    (row.added, row.removed) = (Some(0), Some(0));
    if judged.work.state != State::Empty {
        row.subject = Some(repo.subject(tip)?);
    }
    if let Some(published) = worktree.published() {
        row.published = Some(match repo.last_seen(&published.to)? {
            None => PublishedState::Gone,
            Some(seen) if repo.contains(seen, tip)? => PublishedState::Current,
            Some(_) => PublishedState::Stale,
        });
    }
    if let StackedOn::Parent { worktree: parent, .. } =
        stack::stacked_on(session, worktree, &Planned::default())?
    {
        row.on = Some(parent.name);
    }

    if judged.work.state == State::Unlanded {
        row.changes = judged.work.workers_changes(repo)?;
        row.set_holds(holds::standing(session, worktree, judged)?);
        row.refusal = advice::standing_refusal(repo, worktree, judged)?;
        // What has been published since has passed after all.
        row.has_failed = row.published != Some(PublishedState::Current)
            && worktree.standing(repo)?.failure.is_some();
    }
    row.returned = returns::of(repo, worktree)?;
    if judged.work.state == State::Unlanded && row.is_missing {
        let message =
            format!("its worktree is gone, and its work has not landed on {}", judged.target);
        let way_back = if row.is_sent_back() { worktree.way_back() } else { None };
        let hint = way_back.unwrap_or(judged.land_command(worktree).into());
        row.findings.push(Finding::warning(Code::Missing, message).hint(hint));
    }

    let files = match worktree.sound() {
        Some(checkout) => Files::on_disk(&checkout.root),
        None => Files::of_commit(repo, tip)?,
    };
    task_files::read(row, &files, &judged.policy)?;
    if !judged.authority.capabilities.has(Capability::Worktree) {
        row.findings.extend(task_files::trapped(repo, &files, worktree, judged)?);
    }
    Ok(())
}

fn last_edit(row: &Row) -> Option<i64> {
    const MOST_LOOKED_AT: usize = 200;
    let (root, edits) = row.path.as_ref().zip(row.edits.as_ref())?;
    let times =
        edits.iter().take(MOST_LOOKED_AT).filter_map(|path| disk::modified(&path.on_disk(root)));
    Some(jiff::Timestamp::try_from(times.max()?).ok()?.as_second())
}
