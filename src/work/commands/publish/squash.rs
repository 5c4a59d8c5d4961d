//! Making a branch's unpublished commits one, where an earlier one holds a secret. A push would take
//! all of them to the remote.

use crate::finding::{Code, Context, Error, Finding, Result};
use crate::git::Oid;
use crate::task::session::Session;
use crate::task::store::{Author, Event, EventKind, Note, NoteKind};
use crate::work::landing::{message, secrets};
use crate::work::steps::{Effects, HeadMove};
use crate::work::transaction::Transaction;
use crate::work::worktree::{Judgement, Worktree, reflog};

pub struct Squash {
    /// Says why it is needed.
    pub note: Finding,
    commits: Vec<Oid>,
    parents: Vec<Oid>,
}

impl Squash {
    /// `pushed` is the commit that the remote branch is at. What that holds is out already.
    pub fn needed(
        session: &Session,
        judged: &Judgement,
        pushed: Option<Oid>,
    ) -> Result<Option<Self>> {
        let repo = &session.repo;
        let work = &judged.work;
        let Some(start) = work.start else { return Ok(None) };

        let parents = match pushed {
            Some(pushed) if !repo.holds(work.tip, pushed)? || repo.contains(start, pushed)? => {
                vec![start]
            }
            Some(pushed) if repo.contains(pushed, start)? => vec![pushed],
            Some(pushed) => vec![pushed, start],
            None => vec![start],
        };
        let commits = repo.commits_without(work.tip, &parents)?;
        Ok(secrets::taken_out(session, judged, &commits)?.map(|note| Self {
            note,
            commits,
            parents,
        }))
    }

    /// No file changes, the worker's report stays, and the trash keeps the old commits.
    pub fn apply(&self, transaction: &Transaction<'_>, worktree: &Worktree) -> Result<()> {
        let repo = transaction.repo;
        let (Some(checkout), Some(branch)) = (worktree.sound(), &worktree.head.branch) else {
            let target = worktree.assigned_target().context("it has no assignment")?;
            let refusal = Finding::error(
                Code::Missing,
                "its folder is gone, so its commits cannot be squashed",
            );
            return Err(Error::Refused(vec![
                self.note.clone(),
                refusal.hint(worktree.sync_hint(target, "")),
            ]));
        };
        let tip = worktree.head.commit.context("its HEAD names no commit")?;
        let message = message::for_squash(repo, worktree, &self.commits, None)?;
        let squashed = repo.write_commit(repo.commit(tip)?.tree, &self.parents, &message)?;

        // A base that the owner chose may be among the commits that give way.
        let mut assignment = worktree.assignment.clone().context("it has no assignment")?;
        if self.commits.contains(&assignment.basis.base) {
            assignment.basis.base = self.parents[self.parents.len() - 1];
        }
        let mut head_move =
            HeadMove::reset(checkout, worktree.head.clone(), branch, Some(tip), squashed);
        head_move.assignment = Some(assignment);
        head_move.keeps_mark = true;

        let mut effects = Effects::default();
        effects.note(
            worktree,
            Note::new(Author::Owner, NoteKind::Synced { from: tip }, squashed, None),
        );
        effects.log(
            worktree,
            [Event::new(EventKind::Synced, &worktree.name, Some(squashed), &self.note.message)],
        );
        transaction.move_head_keeping(worktree, head_move, &[tip], reflog::SYNC_ACTION, effects)?;
        transaction.run_later_hooks()
    }
}
