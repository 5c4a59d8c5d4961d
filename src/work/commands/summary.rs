//! `log --summary`: what has become of each task, with those that need the owner first.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::status::{self, Row};
use crate::finding::{Code, Finding, Result, Severity};
use crate::git::{Oid, Repo};
use crate::task::session::Session;
use crate::task::store::event_log::{self, Cursor};
use crate::task::store::{Event, EventKind, Name, ReportKind, TaskRecord};
use crate::work::worktree::State;
use crate::work::worktree::returns::ReturnKind;

/// Each open task is summed up, and each other one that has an event since `since`.
pub struct Scope<'a> {
    pub since: Option<Timestamp>,
    pub has_name: &'a dyn Fn(&Name) -> bool,
}

/// In the order in which they need the owner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TaskOutcome {
    Held,
    Stuck,
    Reverted,
    Waiting,
    Published,
    Landed,
    Abandoned,
}

#[derive(Serialize)]
pub struct TaskSummary {
    pub name: Name,
    pub outcome: TaskOutcome,
    /// How many agents have run their course on it.
    pub attempts: u32,
    pub added: usize,
    pub removed: usize,
    pub new_files: Vec<String>,
    pub deleted_files: Vec<String>,
    pub warnings: Vec<String>,
    /// The target's commit if it has landed, and else its own.
    pub commit: Option<Oid>,
    /// What keeps it from moving.
    #[serde(skip)]
    pub obstacle: Option<Finding>,
    /// The command that opens its pull request.
    #[serde(skip)]
    pub pull_request: Option<String>,
}

/// `known` may tell better than `status` why a task does not move.
pub fn of(session: &Session, scope: &Scope<'_>, known: &[Finding]) -> Result<Vec<TaskSummary>> {
    let repo = &session.repo;
    let mut events: BTreeMap<String, Vec<Event>> = BTreeMap::new();
    let page = event_log::read(repo, Cursor::default(), scope.since)?;
    for event in page.events {
        let event = event?;
        if Some(event.time) >= scope.since {
            // Of most events, it only matters that there was one.
            let kept = events.entry(event.name.clone()).or_default();
            kept.extend((is_warning(&event) || event.next.is_some()).then_some(event));
        }
    }

    // Of the tasks that have had one name, the newest comes last.
    let mut records: BTreeMap<_, _> = TaskRecord::all(repo)?
        .into_iter()
        .map(|record| (record.assignment.name.clone(), record))
        .collect();
    records.retain(|name, record| {
        (scope.has_name)(name) && (!record.is_reaped || events.contains_key(name.as_str()))
    });
    let status = records
        .values()
        .any(|record| !record.is_reaped)
        .then(|| status::run(session))
        .transpose()?;
    let (rows, findings) =
        status.map(|status| (status.worktrees, status.findings)).unwrap_or_default();

    let (mut tasks, mut spans) = (Vec::new(), Vec::new());
    for (name, record) in records {
        let row = rows.iter().find(|row| row.name == name.as_str() && !record.is_reaped);
        let is_about = |finding: &&Finding| finding.worktree.as_deref() == Some(name.as_str());
        let mut obstacles = known
            .iter()
            .filter(|finding| finding.is_error())
            .chain(&findings)
            .filter(is_about)
            .peekable();
        let first = obstacles.peek().copied();
        let outcome = outcome(&record, row, first);
        let obstacle = obstacles.find(|finding| finding.severity != Severity::Note).or(first);

        let events = events.remove(name.as_str()).unwrap_or_default();
        let events: Vec<_> =
            events.iter().filter(|event| event.time >= record.assignment.time).collect();
        let warnings = events.iter().filter(|event| is_warning(event));
        let landing = record.history.landings.last().filter(|_| outcome == TaskOutcome::Landed);
        spans.push(match landing {
            Some(landing) => landing.has_change(repo).then_some((landing.from, landing.to)),
            None => unlanded_span(repo, row)?,
        });
        tasks.push(TaskSummary {
            attempts: record.attempts(repo).run,
            added: 0,
            removed: 0,
            new_files: Vec::new(),
            deleted_files: Vec::new(),
            warnings: warnings.map(|event| event.detail.clone()).collect(),
            commit: landing.map(|landing| landing.result).or(row.and_then(|row| row.head)),
            obstacle: obstacle.filter(|_| outcome <= TaskOutcome::Waiting).cloned(),
            pull_request: events.iter().rev().find_map(|event| event.next.clone()),
            name,
            outcome,
        });
    }

    let measured: Vec<_> = spans.iter().flatten().copied().collect();
    let with_spans =
        tasks.iter_mut().zip(&spans).filter(|(_, span)| span.is_some()).map(|(task, _)| task);
    for ((task, &(from, to)), count) in with_spans.zip(&measured).zip(repo.line_counts(&measured)?)
    {
        (task.added, task.removed) = (count.added, count.removed);
        for change in repo.changes(Some(from), to)?.iter() {
            match (change.old, change.new) {
                (None, _) => task.new_files.push(change.path.to_string()),
                (_, None) => task.deleted_files.push(change.path.to_string()),
                _ => {}
            }
        }
    }
    tasks.sort_by_key(|task| (task.outcome, task.warnings.is_empty()));
    Ok(tasks)
}

fn is_warning(event: &Event) -> bool {
    matches!(event.kind, EventKind::Warned | EventKind::Accepted | EventKind::Flaky)
}

fn outcome(record: &TaskRecord, row: Option<&Row>, obstacle: Option<&Finding>) -> TaskOutcome {
    let Some(row) = row else {
        return match record.history.landings.last() {
            _ if !record.is_reaped => TaskOutcome::Waiting,
            Some(last) if last.is_given_back => TaskOutcome::Reverted,
            Some(_) if !record.history.ends_unlanded() => TaskOutcome::Landed,
            _ => TaskOutcome::Abandoned,
        };
    };
    let is_published = record
        .assignment
        .published
        .as_ref()
        .is_some_and(|published| Some(published.pushed) == row.head);
    match row.state {
        _ if row.has_reported(ReportKind::Stuck) => TaskOutcome::Stuck,
        _ if row.returned.iter().any(|cause| cause.kind == ReturnKind::Revert) => {
            TaskOutcome::Reverted
        }
        _ if obstacle.is_some_and(|obstacle| obstacle.code == Code::Reverted) => {
            TaskOutcome::Reverted
        }
        Some(State::Landed) if !obstacle.is_some_and(Finding::is_error) => TaskOutcome::Landed,
        _ if row.has_reported(ReportKind::Done) && !row.held.is_empty() => TaskOutcome::Held,
        _ if obstacle.is_some_and(|obstacle| obstacle.code == Code::Unreviewed) => {
            TaskOutcome::Held
        }
        _ if is_published && row.returned.is_empty() && row.conflicts.is_empty() => {
            TaskOutcome::Published
        }
        _ => TaskOutcome::Waiting,
    }
}

/// From where its work leaves the target to its last commit.
fn unlanded_span(repo: &Repo, row: Option<&Row>) -> Result<Option<(Oid, Oid)>> {
    let Some(Row { head: Some(tip), target: Some(target), .. }) = row else { return Ok(None) };
    let Some(target_tip) = repo.tip(target)? else { return Ok(None) };
    Ok(repo.merge_base(*tip, target_tip)?.filter(|start| start != tip).map(|start| (start, *tip)))
}
