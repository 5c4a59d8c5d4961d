//! `review`: the owner sends work back with a text, or approves one commit of it.

use std::path::{Path, PathBuf};

use crate::decisions::commands::triage::PrintedPrompt;
use crate::decisions::triage::judge::Judge;
use crate::finding::{Code, Finding, Hint, Next, Result, hint};
use crate::git::{Oid, Repo};
use crate::project_commands;
use crate::task::session::Session;
use crate::task::store::{Author, Note, NoteKind, ReportKind};
use crate::work::landing::gate::Verification;
use crate::work::landing::objection;
use crate::work::steps::{Done, DoneKind, Effects};
use crate::work::transaction::{Plan, Transaction};
use crate::work::worktree::{State, Worktree, state};

use super::land;
use crate::work::landing::{self, Selection, holds, reviewer};

pub enum Decision {
    Changes(String),
    Approve {
        commit: Option<String>,
        /// The id of the worktree for which git msd started the caller, if it did.
        started_for: Option<String>,
    },
}

struct Review<'w> {
    worktree: &'w Worktree,
    note: Note,
    /// For an approval that stands in for the `done` report that its worker has not given.
    report: Option<Note>,
    warning: Option<Finding>,
}

pub fn run(transaction: &Transaction<'_>, names: &[PathBuf], decision: &Decision) -> Result<()> {
    transaction.each(
        &Selection::Named(names.to_vec()).worktrees(transaction)?,
        |worktree| worktree.name.clone(),
        |worktree| transaction.carry_out(&plan(transaction.session, worktree, decision)?),
    );
    Ok(())
}

/// Takes each through the gate, and has the `reviewer` read those that pass. Nothing lands.
pub fn ask<'t>(
    transaction: &'t Transaction<'t>,
    names: &[PathBuf],
    reviewer: &Judge,
) -> Result<()> {
    let landing = landing::Request {
        selection: Selection::Named(names.to_vec()),
        into: None,
        accept: Vec::new(),
        strategy: None,
        message: None,
        batch: false,
        caller: landing::Caller::Review,
        reviewer: Some(reviewer.clone()),
    };
    land::run(
        transaction,
        &land::Request {
            landing,
            verification: Verification::default(),
            fetch: false,
            reap: false,
        },
    )
}

/// What a reviewer would be asked about the work, with the holds that are known of it.
pub fn prompt(session: &Session, name: &Path) -> Result<PrintedPrompt> {
    session.repo.rehearse()?;
    let worktree = Worktree::find(session, name)?;
    let judged = state::judge(session, &worktree, None)?;
    let holds = holds::standing(session, &worktree, &judged)?;
    let too_large = || {
        Finding::error(Code::Unreviewed, "the change is too large to be shown to a reviewer whole")
            .about(&worktree.name)
    };
    let prompt = reviewer::prompt(session, &worktree, &judged, &holds)?.ok_or_else(too_large)?;
    Ok(PrintedPrompt { id: worktree.name, prompt })
}

fn plan<'w>(session: &Session, worktree: &'w Worktree, decision: &Decision) -> Result<Review<'w>> {
    let repo = &session.repo;
    let judged = state::judge(session, worktree, None)?;
    let Some(head) = worktree.head.commit else {
        let finding = Finding::error(Code::Missing, "its worktree and its branch are gone");
        return Err(finding.hint(worktree.command("reap")).into());
    };

    let (commit, started_for) = match decision {
        Decision::Approve { commit, started_for } => (commit, started_for),
        Decision::Changes(text) => {
            let note = Note::new(Author::Owner, NoteKind::Changes, head, Some(text.clone()));
            let has_landed = Finding::warning(
                Code::Returned,
                format!("its work is on {} already, and stays there", judged.target),
            );
            let warning = (judged.work.state == State::Landed)
                .then(|| has_landed.hint(hint!("`{}` backs it out", worktree.command("revert"))));
            return Ok(Review { worktree, note, report: None, warning });
        }
    };

    let is_its_worker =
        worktree.checkout.as_ref().is_some_and(|checkout| checkout.git_dir == repo.here.git_dir)
            || *started_for == Some(project_commands::id_of(repo, &worktree.name)?);
    if is_its_worker {
        let finding = Finding::error(Code::NotPermitted, "a worker may not approve its own work");
        return Err(finding
            .hint(hint!("`{}` asks the owner to", Next::worker("report done")))
            .into());
    }
    if judged.work.state == State::Empty {
        return Err(Finding::error(
            Code::Empty,
            "it has changed no file, so there is nothing to approve",
        )
        .into());
    }

    let standing = worktree.standing(repo)?;
    let approved = match commit {
        Some(revision) => resolve_in(repo, head, revision)?,
        // Work that is stuck, or that a revert has given back, has no report of its own commits.
        None if standing.report().is_some() => head,
        None => {
            let is_its_work =
                |&commit: &Oid| judged.work.commits.contains(&standing.after_syncs(commit));
            standing.last_reported.filter(is_its_work).unwrap_or(head)
        }
    };
    let now = standing.after_syncs(approved);
    if now != head && !judged.work.commits.contains(&now) {
        let message = format!("{} is no commit of its work", approved.short());
        return Err(Finding::error(Code::NoSuchRef, message)
            .hint(approve_head(worktree, head))
            .into());
    }

    let later = Finding::warning(
        Code::Unreviewed,
        format!("it has commits after {}, which are not approved", approved.short()),
    );
    let warning = (now != head).then(|| later.hint(approve_head(worktree, head)));

    // Where all work needs an approval, one says nothing of whether the work is finished.
    let is_stuck = standing.report().is_some_and(|report| report.kind == ReportKind::Stuck);
    let finishes = now == head
        && (is_stuck || standing.sent_back().is_some())
        && !judged.policy.worktrees.needs_review();
    Ok(Review {
        worktree,
        report: finishes.then(|| Note::new(Author::Owner, NoteKind::Done, head, None)),
        note: Note::new(Author::Owner, NoteKind::Approved, approved, None),
        warning,
    })
}

/// `HEAD` means the worktree's, since the owner's own is never its work.
fn resolve_in(repo: &Repo, head: Oid, revision: &str) -> Result<Oid> {
    match revision
        .strip_prefix("HEAD")
        .filter(|rest| rest.is_empty() || rest.starts_with(['~', '^']))
    {
        Some(rest) => repo.resolve(&format!("{head}{rest}")),
        None => repo.resolve(revision),
    }
}

fn approve_head(worktree: &Worktree, head: Oid) -> Hint {
    let diff = worktree.command("diff");
    hint!("read `{diff}`; if it is sound, `{}`", objection::approval(worktree, head))
}

impl Plan for Review<'_> {
    fn warnings(&self) -> Vec<Finding> {
        Vec::from_iter(self.warning.clone())
    }

    fn preview(&self, _: &Transaction<'_>) -> Result<Done> {
        let kind = self.note.text.clone().map_or(DoneKind::Approved, DoneKind::SentBack);
        Ok(Done { commit: Some(self.note.tip), ..Done::to(self.worktree, kind) })
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let done = self.preview(transaction)?;
        let mut effects = Effects::of(self.worktree, &done);
        for note in self.report.iter().chain([&self.note]) {
            effects.note(self.worktree, note.clone());
        }
        transaction.store(&self.worktree.name, effects)?;
        Ok(done)
    }
}
