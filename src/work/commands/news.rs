//! What a running agent has not been told yet. It is asked after each tool call, so with nothing to
//! say it reads as little as it can.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::repo_path::RepoPath;
use crate::decisions::rules::{Range, RuleCheck, governed};
use crate::finding::{Context, Finding, Result};
use crate::git::Location;
use crate::policy::records::{Record, RecordKind};
use crate::policy::sidecar::Verdict;
use crate::policy::{Rule, RuleKind, RuleSet};
use crate::task::session::{Caller, Environment, Session};
use crate::task::store::Told;
use crate::work::worktree::Worktree;
use crate::work::worktree::returns::{self, Return};

#[derive(Default)]
pub struct News {
    pub returned: Vec<Return>,
    /// The rules that its edit has broken.
    pub breaches: Vec<Finding>,
    /// The decisions that bear on the files which it has edited.
    pub decisions: Vec<Decision>,
}

/// A record, with those of its rules that bear on some paths.
#[derive(Serialize)]
pub struct Decision {
    pub id: String,
    pub title: String,
    #[serde(skip)]
    pub rules: Vec<Rule>,
}

impl Decision {
    pub fn of(record: &Record, sidecar: Option<&RuleSet>, paths: &[RepoPath]) -> Self {
        let bears = |rule: &&Rule| {
            rule.watched()
                .is_some_and(|watched| paths.iter().any(|path| watched.reaches_into(path)))
        };
        let rules =
            sidecar.iter().flat_map(|sidecar| &sidecar.rules).filter(bears).cloned().collect();
        Self { id: record.id.clone(), title: record.heading().to_owned(), rules }
    }
}

impl News {
    pub fn is_empty(&self) -> bool {
        self.returned.is_empty() && self.breaches.is_empty() && self.decisions.is_empty()
    }
}

/// For the agent called `listener`, which stands in the environment's folder, and has just edited
/// these files. It is then told.
pub fn take(environment: &Environment, listener: &str, edited: &[PathBuf]) -> Result<News> {
    let mut news = News::default();
    if let Some(location) = Location::find(&environment.folder, &[])?.filter(Location::is_linked) {
        news.returned = returned(environment, location, listener)?;
    }

    // The file may be in another checkout than the one that the agent stands in.
    let files: Vec<_> = edited.iter().map(|file| environment.real_path(file)).collect();
    let folder =
        files.first().and_then(|file| file.ancestors().skip(1).find(|folder| folder.is_dir()));
    if let Some(location) = folder.map(|folder| Location::find(folder, &[])).transpose()?.flatten()
    {
        // A policy that cannot be read is for the guard and `report done` to refuse.
        let _ = add_rules(&mut news, Session::at(location, environment)?, listener, &files);
    }
    Ok(news)
}

fn returned(environment: &Environment, location: Location, listener: &str) -> Result<Vec<Return>> {
    let Some(checkout) = location.checkout() else { return Ok(Vec::new()) };
    Told::note_listener(&checkout.git_dir)?;
    let told = Told::new(&checkout.git_dir, listener.to_owned());

    let repo = &Session::at(location, environment)?.for_worker().repo;
    let mut untold = Vec::new();
    for cause in returns::of(repo, &Worktree::of_checkout(repo, checkout.clone()))? {
        if told.mark(&cause.id)? {
            Told::anyone(&checkout.git_dir).mark(&cause.id)?;
            untold.push(cause);
        }
    }
    Ok(untold)
}

fn add_rules(news: &mut News, session: Session, listener: &str, files: &[PathBuf]) -> Result<()> {
    let session = session.for_worker();
    let repo = &session.repo;
    let checkout = repo.here.checkout().context("there is no checkout")?;
    let Caller { policy, head, .. } = session.unverified_caller()?;

    let mut paths: Vec<_> =
        files.iter().filter_map(|file| RepoPath::inside(&checkout.root, file)).collect();
    paths.retain(|path| policy.citations().may_bear_on(path));
    if paths.is_empty() {
        return Ok(());
    }
    let ignored = repo.ignored_among(&checkout, &paths)?;
    paths.retain(|path| !ignored.contains(path));

    let told = Told::new(&checkout.git_dir, listener.to_owned());
    let book = policy.rulebook()?;
    for rules in
        book.all.iter().filter(|rules| paths.iter().any(|path| governed::bears_on(rules, path)))
    {
        if let Some(item) = rules.record.as_ref().filter(|_| rules.is_in_force())
            && told.mark(&item.path.text())?
        {
            let records = policy.records()?.read(item, RecordKind::Decision)?;
            news.decisions
                .extend(records.first().map(|record| Decision::of(record, Some(rules), &paths)));
        }
    }

    // In a merge, what comes in from the other side is not the agent's doing.
    let start = checkout.merging().or(head.commit).context("HEAD names no commit")?;
    let hits = RuleCheck::new(&policy, session.environment.today())?
        .file_hits(&Range::of_edits(repo, &checkout, start, &paths)?)?;
    for hit in hits.into_iter().filter(|hit| hit.verdict <= Verdict::LikelyConflict) {
        // Its companion may well be the next edit.
        let awaits_companion = book
            .find(|rule| {
                Some(&rule.id) == hit.finding.rule.as_ref()
                    && matches!(rule.kind, RuleKind::With { .. })
            })
            .next()
            .is_some();
        let topic = format!(
            "{:?} {}",
            hit.finding.source.as_ref().map(|source| &source.path),
            hit.finding.message
        );
        if !awaits_companion && told.mark(&topic)? {
            news.breaches.push(hit.into_objection());
        }
    }
    Ok(())
}
