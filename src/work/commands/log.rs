//! `log`: what has happened, also to worktrees that are gone. It writes nothing.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::finding::{Code, Finding, Result};
use crate::git::Oid;
use crate::task::session::Session;
use crate::task::store::event_log::{self, Cursor};
use crate::task::store::{Author, Event, EventKind, Name};
use crate::work::worktree::Worktree;

const POLL: Duration = Duration::from_millis(200);

/// Which events are wanted.
pub struct Filter {
    pub name: Option<PathBuf>,
    pub since: Option<Duration>,
    pub after: Option<Cursor>,
}

pub struct Report {
    pub events: Box<dyn Iterator<Item = Result<Entry>>>,
    pub cursor: Cursor,
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Entry {
    /// In seconds since 1970.
    pub time: i64,
    pub kind: EventKind,
    pub author: Author,
    pub name: String,
    pub task: Option<String>,
    pub commit: Option<Oid>,
    pub detail: String,
    /// For work that is published, the command that opens its pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// If there is no such event yet, it waits up to `patience` for one.
pub fn run(session: &Session, filter: &Filter, patience: Duration) -> Result<Report> {
    let names = filter.name.as_deref().map(|typed| names_for(session, typed));
    let since = filter.since.and_then(|age| session.environment.now.checked_sub(age).ok());
    let is_wanted = move |event: &Result<Event>| {
        let Ok(event) = event else { return true };
        Some(event.time) >= since && names.as_ref().is_none_or(|names| names.contains(&event.name))
    };

    if filter.after > Some(event_log::end(&session.repo)) {
        let message = "the cursor lies beyond the end of this repository's log";
        let hint = "leave out `--after` to read the log from its start";
        return Err(Finding::error(Code::Usage, message).hint(hint).into());
    }

    let began = Instant::now();
    let mut cursor = filter.after.unwrap_or_default();
    let mut findings = Vec::new();
    loop {
        let page = event_log::read(&session.repo, cursor, since)?;
        if page.has_gap {
            let message =
                "the log has dropped its oldest events, and some of those came after this cursor";
            findings.push(Finding::warning(Code::NotFound, message));
        }
        cursor = page.cursor;

        let mut wanted = page.events.filter(is_wanted.clone());
        let first = wanted.next().transpose()?;
        let left = patience.saturating_sub(began.elapsed());
        if first.is_some() || left.is_zero() {
            let events =
                first.map(Ok).into_iter().chain(wanted).map(|event| event.map(Entry::from));
            return Ok(Report { events: Box::new(events), cursor, findings });
        }
        std::thread::sleep(POLL.min(left));
    }
}

/// What was typed, and the name of the worktree that has it as its path or its branch.
pub fn names_for(session: &Session, typed: &Path) -> Vec<String> {
    let found = Worktree::find(session, typed).ok().map(|worktree| worktree.name);
    let typed = typed.display().to_string();
    let dispatched = Name::of_typed(&typed).ok().map(|name| name.to_string());
    [typed].into_iter().chain(dispatched).chain(found).collect()
}

impl Entry {
    /// False for the end of an agent that has reported and exited, since its report has said all.
    pub fn is_news(&self) -> bool {
        self.kind != EventKind::Exited || self.detail != Event::PLAIN_EXIT
    }
}

impl From<Event> for Entry {
    fn from(Event { time, kind, name, task, commit, detail, next, .. }: Event) -> Self {
        Self {
            time: time.as_second(),
            kind,
            author: kind.author(),
            name,
            task,
            commit,
            detail,
            next,
        }
    }
}
