//! `status`: every worktree at once. One that is broken spoils only its own row.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::judge::{self, Judgement};
use super::subject::Subject;
use super::{Session, State, journal, overlap, place};
use crate::capability::Capability;
use crate::git::{Branch, Change, Files, Link, Oid, Repo, Scope};
use crate::policy::{Policy, RoleName, StateKind};
use crate::repo_path::RepoPath;
use crate::report::escape::shell;
use crate::report::{Code, Finding, Severity};
use crate::state::{self, StateFile, Work};
use crate::{disk, parallel, text};

/// What cannot be told of a worktree is `None`.
#[derive(Default)]
pub struct Row {
    pub name: String,
    pub path: Option<PathBuf>,
    pub branch: Option<Branch>,
    pub head: Option<Oid>,
    pub is_assigned: bool,
    pub is_missing: bool,
    pub role: Option<RoleName>,
    pub base: Option<Oid>,
    pub target: Option<Branch>,
    pub state: Option<State>,
    /// Ahead of the target, and behind it.
    pub drift: Option<(usize, usize)>,
    /// Its uncommitted paths.
    pub edits: Option<BTreeSet<RepoPath>>,
    /// When it was last committed to, or else handed over.
    pub time: Option<i64>,
    /// The task files that it has changed.
    pub tasks: Vec<StateFile>,
    /// What its commits change that has not landed.
    pub(super) changes: Vec<Change>,
    findings: Vec<Finding>,
}

pub fn survey(session: &Session) -> Result<(Vec<Row>, Vec<Finding>)> {
    let repo = &session.repo;
    repo.cache_objects();
    let mut rows = parallel::map(&Subject::all(session)?, |subject| observe(session, subject));
    let mut findings = journal::interrupted(repo);
    findings.extend(place::flipped_primary(repo, Policy::built_in()));
    let policy = session.policy_on(None);
    let shared = policy.as_ref().err().map(Finding::all_of).unwrap_or_default();
    for row in &mut rows {
        let own = std::mem::take(&mut row.findings)
            .into_iter()
            .filter(|finding| !shared.contains(finding));
        findings.extend(own.map(|finding| finding.about(&row.name)));
    }
    findings.extend(shared);
    findings.extend(double_claims(&rows));
    let flips = policy.ok().map(|policy| flips(session, &policy, &rows));
    for found in [overlap::find(repo, &rows)].into_iter().chain(flips) {
        findings.extend(found.unwrap_or_else(|error| Finding::all_of(&error)));
    }
    Ok((rows, findings))
}

fn observe(session: &Session, subject: &Subject) -> Row {
    let mut row = Row {
        name: subject.name.clone(),
        path: subject.path().map(PathBuf::from),
        branch: subject.head.branch.clone(),
        head: subject.head.commit,
        is_assigned: subject.assignment.is_some(),
        is_missing: subject.link == Link::FolderGone,
        role: subject.assignment.as_ref().map(|own| own.role.clone()),
        findings: Vec::from_iter(subject.unfit()),
        ..Row::default()
    };
    match subject.sound().map(|checkout| session.repo.dirt(checkout, Scope::Quick)) {
        Some(Ok(dirt)) => row.edits = Some(dirt.paths().into_iter().cloned().collect()),
        Some(Err(error)) => row.findings.push(
            Finding::error(Code::BrokenWorktree, format!("{error:#}")).hint("`git msd doctor`"),
        ),
        None => row.edits = row.is_missing.then(BTreeSet::new),
    }
    if let Err(error) = judge::judge(session, subject, None)
        .and_then(|judged| row.fill(&session.repo, subject, &judged))
    {
        row.findings.extend(Finding::all_of(&error));
    }
    row
}

impl Row {
    fn fill(&mut self, repo: &Repo, subject: &Subject, judged: &Judgement) -> Result<()> {
        self.role = Some(judged.authority.role.clone());
        (self.base, self.target) = (Some(judged.base), Some(judged.target.clone()));
        (self.state, self.drift) =
            (Some(judged.state()), Some((judged.drift.ahead.len(), judged.drift.behind.len())));
        self.findings.extend(judged.blocks.iter().cloned());
        let Some(tip) = self.head else { return Ok(()) };
        let made = || Some(subject.log(repo).ok()?.first()?.time);
        let handed_over = subject.assignment.as_ref().map(|own| own.time).or_else(made);
        self.time =
            if judged.work == State::Empty { handed_over } else { Some(repo.commit(tip)?.time) };
        if judged.work == State::Unlanded {
            self.changes = judged.own_changes(repo, tip)?;
        }
        if self.is_missing && judged.work == State::Unlanded {
            let finding = Finding::warning(
                Code::Missing,
                format!("its worktree is gone, and its work has not landed on {}", judged.target),
            );
            self.findings.push(finding.hint(format!("`{}`", judged.land_command(subject))));
        }
        let files = subject.sound().map_or_else(
            || Files::of_commit(repo, tip),
            |checkout| Ok(Files::on_disk(&checkout.root)),
        )?;
        self.read_tasks(&files, &judged.policy)?;
        if !judged.authority.capabilities.has(Capability::Worktree) {
            self.find_trapped(repo, &files, subject, judged)?;
        }
        Ok(())
    }

    /// Reads only the task files that it has changed: the rest it merely inherited.
    fn read_tasks(&mut self, files: &Files, policy: &Policy) -> Result<()> {
        let glob = policy.state.files(StateKind::Tasks);
        let (folder, mut paths) = (glob.folder().lowercase(), BTreeSet::new());
        for path in
            self.changes.iter().map(|change| &change.path).chain(self.edits.iter().flatten())
        {
            let lower = path.lowercase();
            if glob.matches_any_case(path) {
                paths.insert(path.clone());
            } else if folder.is_within(&lower) || lower.is_within(&folder) {
                // git lists an untracked folder as one entry.
                paths.extend(
                    files
                        .walk(path)?
                        .into_iter()
                        .map(|item| item.path)
                        .filter(|path| glob.matches_any_case(path)),
                );
            }
        }
        for item in paths.iter().filter_map(|path| files.find(path).transpose()) {
            match StateFile::read(files, &item?) {
                Ok(file) => {
                    let unknown = state::unknown_status(
                        &policy.state,
                        StateKind::Tasks,
                        file.status().as_ref(),
                        file.source("status"),
                    );
                    self.findings
                        .extend(unknown.map(|finding| finding.with_severity(Severity::Warning)));
                    self.tasks.push(file);
                }
                Err(error) => self.findings.extend(Finding::all_of(&error)),
            }
        }
        Ok(())
    }

    fn find_trapped(
        &mut self,
        repo: &Repo,
        files: &Files,
        subject: &Subject,
        judged: &Judgement,
    ) -> Result<()> {
        for (activity, globs) in judged.policy.worktrees.undelegable() {
            for glob in globs {
                let inherited = judged.fork.map(|fork| Files::of_commit(repo, fork)).transpose()?;
                let mut trapped: BTreeSet<_> =
                    files.matching(glob)?.into_iter().map(|item| item.path).collect();
                for known in inherited.into_iter().chain([
                    Files::of_commit(repo, judged.base)?,
                    Files::of_commit(repo, judged.target_tip)?,
                ]) {
                    for item in
                        if trapped.is_empty() { Vec::new() } else { known.matching(glob)? }
                    {
                        trapped.remove(&item.path);
                    }
                }
                let is_elsewhere = |path: &RepoPath| {
                    repo.primary().is_some_and(|primary| disk::exists(&path.on_disk(&primary.root)))
                };
                self.findings.extend(trapped.iter().filter(|path| !is_elsewhere(path)).map(
                    |path| {
                        Finding::warning(
                            Code::TrappedArtifact,
                            format!("{path} exists only here, where the next step cannot read it"),
                        )
                        .in_file(path)
                        .citing(judged.policy.record_against_delegating(activity))
                        .hint(format!("commit it there, then `{}`", judged.land_command(subject)))
                    },
                ));
            }
        }
        Ok(())
    }
}

fn double_claims(rows: &[Row]) -> Vec<Finding> {
    let mut claims: BTreeMap<&RepoPath, Vec<&str>> = BTreeMap::new();
    for row in rows {
        let started = |file: &&StateFile| {
            !file.is("abandoned") && (file.done > 0 || !file.is("ready") && !file.is("generating"))
        };
        row.tasks
            .iter()
            .filter(started)
            .for_each(|file| claims.entry(&file.path).or_default().push(&row.name));
    }
    let finding = |(path, names): (&RepoPath, Vec<&str>)| {
        let hint = format!(
            "keep one; `git msd reap --abandon {}` moves the other to the trash",
            shell(names.get(1)?)
        );
        Some(
            Finding::warning(
                Code::DoubleClaim,
                format!("{} have each started {path}", text::list(names)),
            )
            .in_file(path)
            .hint(hint),
        )
    };
    claims.into_iter().filter_map(finding).collect()
}

/// Flips are read from the default branch: from the primary checkout's files while it is on it.
fn flips(session: &Session, policy: &Policy, rows: &[Row]) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let Some(default) = session.default_branch()? else { return Ok(Vec::new()) };
    let committed = Files::of_commit(repo, repo.require_tip(default)?)?;
    let is_whole = repo.config_flag("core.sparseCheckout") != Some(true);
    let primary = repo.primary().filter(|primary| {
        is_whole
            && repo.head(&primary.git_dir).is_ok_and(|head| head.branch.as_ref() == Some(default))
    });
    let files = primary.map_or(committed.clone(), |primary| Files::on_disk(&primary.root));
    state::flips(policy, &files, &committed, |branch| {
        if branch == default || repo.tip(branch)?.is_none() {
            return Ok(Work::Absent);
        }
        let row = rows.iter().find(|row| {
            row.branch.as_ref() == Some(branch)
                && row.target.as_ref() == Some(default)
                && row.state != Some(State::Blocked)
        });
        let state = row.and_then(|row| row.state).map_or_else(
            || {
                judge::judge(session, &Subject::of_branch(repo, branch), None)
                    .map(|judged| judged.work)
            },
            Ok,
        )?;
        Ok(match state {
            State::Landed => Work::Landed,
            State::Empty => Work::Absent,
            State::Unlanded | State::Blocked => Work::Unlanded,
        })
    })
}
