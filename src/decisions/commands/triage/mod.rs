//! `triage`: what is to be judged, by which policy, and with which judge.

mod checks;
mod judging;
pub mod replay;

use std::cell::Cell;
use std::path::PathBuf;

use crate::base::progress::Steps;
use crate::base::repo_path::RepoPath;
use crate::decisions::rules::{Range, Tracked};
use crate::decisions::triage::Triage;
use crate::decisions::triage::judge::Judge;
use crate::finding::{Answer, Code, Finding, Result};
use crate::git::{self, Oid, Repo};
use crate::policy::records::RecordKind;
use crate::policy::{Policy, Timeout};
use crate::task::session::{self, AtHand, Environment, Session};
use checks::Checks;
use judging::Judging;

pub use judging::{Keep, PrintedPrompt, Report, read_backlog, read_one};

pub enum Input {
    /// By these folders of records, or with none by the policy at hand.
    Proposals {
        records: Vec<PathBuf>,
    },
    Range(String),
    Staged,
    /// All of the checkout that is not on its target yet, which this function finds.
    Worktree(fn(&Session) -> Result<Range>),
    Tree(Option<String>),
    /// For the pre-commit framework, which may have named a range.
    PreCommit(Option<String>),
}

pub struct Request<'a> {
    pub input: Input,
    /// The proposals, or a change's evidence.
    pub files: Vec<PathBuf>,
    pub strict: bool,
    pub accept_reopen: bool,
    pub runs_checks: bool,
    /// Whether a range may pass without the checks that it calls for.
    pub skips_checks: bool,
    pub judge: Option<String>,
    pub judge_timeout: Timeout,
    pub jobs: usize,
    pub progress: &'a (dyn Steps + Sync),
}

/// A request, with what it is about found and its policy read.
pub struct Case<'a> {
    pub repo: Option<Repo>,
    policy: Policy,
    input: LoadedInput,
    judging: Judging<'a>,
    runs_checks: bool,
    /// Whether there is no answer unless each check that is due has run.
    needs_checks: bool,
    environment: &'a Environment,
}

enum LoadedInput {
    Proposals,
    Change(Box<Range>),
    /// With the commit, unless the files are the checkout's.
    Tree(Tracked, Option<Oid>),
}

impl Input {
    pub fn is_in_hook(&self) -> bool {
        matches!(self, Self::Staged | Self::PreCommit(_))
    }

    fn open(&self, environment: &Environment) -> Result<(Option<Repo>, Policy, LoadedInput)> {
        let change = |find: &dyn Fn(&Session) -> Result<Range>| {
            let session = Session::open(environment)?;
            let mut range = find(&session)?;
            let policy = range.judging_policy(environment.today())?;
            Ok((Some(session.repo), policy, LoadedInput::Change(Box::new(range))))
        };

        match self {
            Self::Proposals { records } if records.is_empty() => {
                let AtHand { files, repo } = AtHand::find(environment)?;
                Ok((repo, Policy::load(files)?, LoadedInput::Proposals))
            }
            Self::Proposals { records } => Ok((
                None,
                session::folder_policy(environment, records, |_| RecordKind::OutOfScope)?,
                LoadedInput::Proposals,
            )),
            Self::Range(spec) | Self::PreCommit(Some(spec)) => {
                change(&|session| Range::between(&session.repo, spec))
            }
            Self::Worktree(unlanded) => change(unlanded),
            Self::PreCommit(None) if is_all_files(environment)? => {
                Self::Tree(None).open(environment)
            }
            Self::Staged | Self::PreCommit(None) => change(&Range::staged),
            Self::Tree(revision) => {
                let AtHand { files, repo } = AtHand::find(environment)?;
                let repo = repo.ok_or_else(|| {
                    Finding::error(Code::NotARepo, "--tree needs a git repository")
                })?;
                let commit =
                    revision.as_deref().map(|revision| repo.resolve(revision)).transpose()?;
                let tracked = Tracked::of(&repo, revision.as_deref())?;
                Ok((Some(repo), Policy::load(files)?, LoadedInput::Tree(tracked, commit)))
            }
        }
    }
}

/// git names the index to its hooks. Without that, and with nothing staged, it is `pre-commit run --all-files`.
fn is_all_files(environment: &Environment) -> Result<bool> {
    Ok(environment.git.index_file.is_none()
        && Range::staged(&Session::open(environment)?)?.own_paths().next().is_none())
}

impl<'a> Case<'a> {
    pub fn open(environment: &'a Environment, request: Request<'a>) -> Result<Self> {
        let (repo, policy, input) = request.input.open(environment)?;

        // A commit should not wait for a model unless its hook asks for one.
        let is_committing =
            environment.git.index_file.is_some() || matches!(request.input, Input::PreCommit(_));
        let configured = || {
            if is_committing || matches!(input, LoadedInput::Tree(..)) {
                return None;
            }
            match &repo {
                Some(repo) => repo.config("msd.judge"),
                None => git::users_setting(&environment.folder, "msd.judge"),
            }
        };
        let command =
            request.judge.or_else(configured).filter(|command| !command.trim().is_empty());

        let judging = Judging {
            files: request.files,
            strict: request.strict,
            accept_reopen: request.accept_reopen,
            is_in_hook: request.input.is_in_hook(),
            judge: command.map(|command| Judge { command, timeout: request.judge_timeout }),
            jobs: request.jobs,
            progress: request.progress,
        };
        let needs_checks = matches!(request.input, Input::Range(_)) && !request.skips_checks;
        Ok(Self {
            repo,
            policy,
            input,
            judging,
            runs_checks: request.runs_checks,
            needs_checks,
            environment,
        })
    }

    /// Whether there are records, and so a reason to wait for a proposal.
    pub fn has_records(&self) -> Result<bool> {
        Ok(!self.policy.records()?.record_files()?.is_empty()
            || !self.policy.rulebook()?.all.is_empty())
    }

    fn triage(&self) -> Result<Triage<'_>> {
        let open = if matches!(self.input, LoadedInput::Change(_)) {
            Triage::unverified
        } else {
            Triage::new
        };
        open(&self.policy, self.repo.as_ref(), self.environment.today())
    }

    pub fn judge<T: Send>(&self, keep: Keep<'_, T>) -> Result<Report<T>> {
        let triage = self.triage()?;
        let lacks_a_check = Cell::new(false);
        let checks = |paths: &[&RepoPath], commit: &dyn Fn() -> Result<Option<Oid>>| {
            let due = triage.check.due_checks(paths);
            match &self.repo {
                Some(repo) if self.runs_checks && !due.is_empty() => Checks {
                    session: &Session::open(self.environment)?,
                    repo,
                    policy: &self.policy,
                }
                .run(&due, commit()?),
                _ => {
                    lacks_a_check.set(self.needs_checks && !due.is_empty());
                    Ok(checks::not_run(&due, self.needs_checks))
                }
            }
        };

        let report = match &self.input {
            LoadedInput::Proposals => self.judging.judge_proposals(&triage, keep),
            LoadedInput::Change(range) => self.judging.judge_change(
                &triage,
                range,
                checks(&Vec::from_iter(range.own_paths()), &|| range.outcome())?,
                keep,
            ),
            LoadedInput::Tree(tracked, commit) => self.judging.judge_tree(
                &triage,
                tracked,
                checks(&tracked.paths(), &|| Ok(*commit))?,
                keep,
            ),
        }?;
        Ok(Report {
            answer: if lacks_a_check.get() { Answer::CouldNotTell } else { report.answer },
            ..report
        })
    }

    /// What a judge would be asked.
    pub fn prompts(&self) -> Result<Report<PrintedPrompt>> {
        let range =
            if let LoadedInput::Change(range) = &self.input { Some(&**range) } else { None };
        self.judging.prompts(&self.triage()?, range)
    }
}
