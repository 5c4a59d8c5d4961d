//! `doctor`: damage that all worktrees share, and where worktrees really fork from.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::subject::Subject;
use super::{Session, State, journal, judge, lock, owner, place, reap};
use crate::git::{self, Link, Scope};
use crate::policy::Policy;
use crate::report::escape::shell;
use crate::report::{Code, Finding};
use crate::{disk, parallel, text};

/// A lock that is younger than this, while a git runs in the repository, is probably in use.
const YOUNG_LOCK: Duration = Duration::from_secs(600);

/// Every check runs, whichever others fail.
pub fn examine(session: &Session) -> Vec<Finding> {
    let mut findings = journal::interrupted(&session.repo);
    let governing =
        session.policy_on(None).map_err(|error| findings.extend(Finding::all_of(&error))).ok();
    let policy = governing.as_deref().map_or(Policy::built_in(), |governing| governing);
    let subjects = Subject::all(session)
        .map_err(|error| findings.extend(Finding::all_of(&error)))
        .unwrap_or_default();
    let doctor = Doctor { session, policy, subjects: &subjects };
    let checks = [
        Doctor::layout,
        Doctor::links,
        Doctor::hooks,
        Doctor::locks,
        Doctor::stashes,
        Doctor::leaks,
        Doctor::forks,
        Doctor::next_fork,
    ];
    for finding in checks
        .iter()
        .flat_map(|check| check(&doctor).unwrap_or_else(|error| Finding::all_of(&error)))
    {
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    }
    findings
}

/// For a repository that cannot even be opened.
pub fn unopenable(location: &git::Location, error: &anyhow::Error) -> Vec<Finding> {
    let cause =
        git::Repo::complaint_about(location).map(|said| format!("; {said:#}")).unwrap_or_default();
    let hint = format!("look at HEAD and config in {}", location.common_dir.display());
    vec![Finding::error(Code::BrokenRepo, format!("{error}{cause}")).hint(hint)]
}

pub(super) struct Doctor<'a> {
    pub session: &'a Session,
    pub policy: &'a Policy,
    subjects: &'a [Subject],
}

impl Doctor<'_> {
    pub fn workers(&self) -> impl Iterator<Item = &Subject> {
        self.subjects.iter().filter(|subject| !reap::is_personal(subject, self.policy))
    }

    fn layout(&self) -> Result<Vec<Finding>> {
        let (repo, mut findings) = (&self.session.repo, Vec::new());
        for finding in repo
            .checkouts()?
            .iter()
            .flat_map(|checkout| place::misdirection(repo, checkout, self.policy))
        {
            // One setting misleads every checkout, and is said once.
            if findings.iter().all(|known: &Finding| known.code != finding.code) {
                findings.push(finding);
            }
        }
        if let Some(error) =
            repo.primary().and_then(|primary| repo.dirt(&primary, Scope::Quick).err())
        {
            findings.push(
                Finding::error(Code::BrokenRepo, format!("in the primary checkout, {error:#}"))
                    .hint("`git fsck` may tell more"),
            );
        }
        Ok(findings)
    }

    fn links(&self) -> Result<Vec<Finding>> {
        let examine = |subject: &Subject| {
            let found = match (&subject.checkout, &subject.link) {
                (Some(checkout), Link::Broken(cause)) => Some(place::broken(checkout, cause)),
                (Some(checkout), Link::FolderGone) => {
                    let hint = format!(
                        "if it was moved, `git worktree repair NEW-PATH`; else `{}`",
                        subject.command("reap")
                    );
                    Some(
                        Finding::warning(
                            Code::Missing,
                            format!("its folder {} is gone", checkout.root.display()),
                        )
                        .hint(hint),
                    )
                }
                (Some(checkout), Link::Sound) if subject.head.commit.is_some() => {
                    self.session.repo.dirt(checkout, Scope::Quick).err().map(|error| {
                        let hint = format!(
                            "`{}` moves it to the trash, and restoring it writes a new index",
                            subject.command("reap --abandon")
                        );
                        Finding::error(Code::BrokenWorktree, format!("{error:#}")).hint(hint)
                    })
                }
                _ => None,
            };
            subject
                .problems
                .iter()
                .cloned()
                .chain(found)
                .map(|finding| finding.about(&subject.name))
                .collect::<Vec<_>>()
        };
        Ok(parallel::map(self.subjects, examine).concat())
    }

    fn hooks(&self) -> Result<Vec<Finding>> {
        let (repo, mut findings) = (&self.session.repo, Vec::new());
        let root = repo
            .primary()
            .map(|primary| primary.root)
            .or(repo.here.root.clone())
            .unwrap_or(repo.common_dir().to_owned());
        if let Some(path) =
            repo.config_path("core.hooksPath").filter(|path| !root.join(path).is_dir())
        {
            let message = format!(
                "core.hooksPath is {}, which is no folder, so no hook runs",
                path.display()
            );
            findings.push(
                Finding::error(Code::HooksPath, message)
                    .hint("`git config --show-origin core.hooksPath` shows where it is set"),
            );
        }
        let now = repo.config("core.hooksPath");
        let mut assignments =
            self.subjects.iter().filter_map(|subject| subject.assignment.as_ref());
        if let Some(assignment) = assignments.find(|assignment| assignment.seen.hooks_path != now) {
            let say = |value: &Option<String>| value.clone().unwrap_or("unset".into());
            let message = format!(
                "core.hooksPath was {} when {} was handed over, and is now {}",
                say(&assignment.seen.hooks_path),
                assignment.name,
                say(&now)
            );
            let undo = assignment
                .seen
                .hooks_path
                .as_ref()
                .map_or("--unset core.hooksPath".into(), |old| {
                    format!("core.hooksPath {}", shell(old))
                });
            findings.push(
                Finding::warning(Code::HooksPath, message)
                    .hint(format!("unless you changed it, `git config {undo}`")),
            );
        }
        Ok(findings)
    }

    fn locks(&self) -> Result<Vec<Finding>> {
        let repo = &self.session.repo;
        let checkouts = repo.checkouts()?;
        let mut files = disk::files_below(&repo.common_dir().join("refs"))?;
        for git_dir in
            checkouts.iter().map(|checkout| &*checkout.git_dir).chain([repo.common_dir()])
        {
            files.extend(
                [disk::children(git_dir)?, disk::children(&git_dir.join("reftable"))?].concat(),
            );
        }
        let locks: std::collections::BTreeSet<_> = files
            .into_iter()
            .filter(|file| file.extension().is_some_and(|end| end == "lock"))
            .collect();
        let is_busy = !locks.is_empty()
            && (lock::holder(repo).is_some() || super::processes::git_runs_in(&checkouts));
        let is_young = |lock: &Path| {
            std::fs::metadata(lock)
                .and_then(|meta| meta.modified())
                .is_ok_and(|made| made.elapsed().unwrap_or_default() < YOUNG_LOCK)
        };
        let stale = locks.iter().filter(|lock| !(is_busy && is_young(lock)));
        Ok(stale.map(|lock| Finding { code: Code::StaleLock, ..place::locked(lock) }).collect())
    }

    fn stashes(&self) -> Result<Vec<Finding>> {
        let (repo, mut findings) = (&self.session.repo, Vec::new());
        for (index, entry) in repo.stash_log()?.iter().rev().enumerate() {
            let place = entry
                .message
                .trim_start_matches("WIP on ")
                .trim_start_matches("On ")
                .split(':')
                .next()
                .unwrap_or_default();
            let parent = repo.commit(entry.new)?.parents.first().copied();
            let branch = git::Branch::new(place);
            let is_maker = |subject: &&Subject| {
                subject.head.branch == branch && (branch.is_some() || subject.head.commit == parent)
            };
            let maker = self.workers().find(is_maker).map(|subject| subject.name.clone());
            if let Some(name) = maker.or(branch
                .filter(|branch| self.policy.worktrees.is_agent_branch(branch))
                .map(|branch| branch.to_string()))
            {
                let message = format!(
                    "it made stash@{{{index}}}, which `git stash pop` in any other checkout would take"
                );
                findings.push(
                    Finding::warning(Code::SharedStash, message)
                        .about(name)
                        .hint(format!("`git stash show -p 'stash@{{{index}}}'`")),
                );
            }
        }
        Ok(findings)
    }

    fn leaks(&self) -> Result<Vec<Finding>> {
        let repo = &self.session.repo;
        let Some((edits, primary)) =
            repo.primary().and_then(|primary| Some((owner::edits(repo, &primary).ok()?, primary)))
        else {
            return Ok(Vec::new());
        };
        let digests = edits
            .iter()
            .map(|path| owner::edit_digest(&primary, path))
            .collect::<Result<Vec<_>>>()?;
        let leak = |subject: &Subject| {
            let before = subject.assignment.as_ref()?.seen.primary_edits.as_ref()?;
            let gained: Vec<_> = edits
                .iter()
                .zip(&digests)
                .filter(|(_, digest)| !before.contains(digest))
                .map(|(path, _)| path)
                .collect();
            let is_idle = || {
                subject.sound().is_none_or(|checkout| {
                    repo.dirt(checkout, Scope::Quick).is_ok_and(|dirt| dirt.paths().is_empty())
                })
            };
            (!gained.is_empty()
                && judge::judge(self.session, subject, None).ok()?.work == State::Empty
                && is_idle())
            .then(|| {
                let message = format!(
                    "it has stayed empty, while the primary checkout gained edits: {}",
                    text::list(gained)
                );
                Finding::warning(Code::PossibleLeak, message).about(&subject.name).hint(format!(
                    "its worker may have worked there: `{} diff`",
                    place::git_in(&primary)
                ))
            })
        };
        Ok(self.subjects.iter().filter_map(leak).collect())
    }
}
