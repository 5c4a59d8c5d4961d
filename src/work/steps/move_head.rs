//! Moving a checkout's HEAD, index and files together, by compare-and-swap.

use serde::{Deserialize, Serialize};

use super::{keep_commits, undo_files};
use crate::finding::{Code, Context, Error, Finding, Result, refuse_on_error};
use crate::git::{self, Branch, Checkout, Dirt, Head, HeldBack, LogEntry, Oid, Repo, Scope};
use crate::task::session::Session;
use crate::task::store::{Assignment, Mark};
use crate::work::worktree::{obstacles, other_gits, problems, reflog};

use super::keep_files;

#[derive(Clone, Serialize, Deserialize)]
pub struct HeadMove {
    pub checkout: Checkout,
    /// What the plan rests on.
    pub from: Head,
    pub to: Oid,
    /// `None` for a fast-forward of whatever `from` is on.
    #[serde(default)]
    reset: Option<BranchReset>,
    /// To be stored once the checkout has arrived.
    #[serde(default)]
    pub assignment: Option<Assignment>,
    /// Whether the audit goes on from the assignment's own mark, and does not start anew.
    #[serde(default)]
    pub keeps_mark: bool,
    /// The ends of the reflogs of HEAD and of the branch as the move began.
    #[serde(default)]
    marks: Option<[Option<Mark>; 2]>,
}

/// The branch to check out and to point at the new commit.
#[derive(Clone, Serialize, Deserialize)]
struct BranchReset {
    branch: Branch,
    /// `None` if it does not exist yet.
    tip: Option<Oid>,
}

impl HeadMove {
    pub fn fast_forward(checkout: &Checkout, from: Head, to: Oid) -> Self {
        Self {
            checkout: checkout.clone(),
            from,
            to,
            reset: None,
            assignment: None,
            keeps_mark: false,
            marks: None,
        }
    }

    /// Onto `branch`, which goes from `tip` to `to` whether or not that descends from it.
    pub fn reset(
        checkout: &Checkout,
        from: Head,
        branch: &Branch,
        tip: Option<Oid>,
        to: Oid,
    ) -> Self {
        Self {
            reset: Some(BranchReset { branch: branch.clone(), tip }),
            ..Self::fast_forward(checkout, from, to)
        }
    }

    /// The branch that it moves.
    pub fn branch(&self) -> Option<&Branch> {
        self.reset.as_ref().map(|reset| &reset.branch).or(self.from.branch.as_ref())
    }

    /// Where the plan saw that branch.
    fn planned_start(&self) -> Option<Oid> {
        self.reset.as_ref().map_or(self.from.commit, |reset| reset.tip)
    }

    /// Why it must not start, in a checkout with this uncommitted state.
    pub fn obstacles(&self, repo: &Repo, dirt: &Dirt) -> Result<Vec<Finding>> {
        let changes = repo.changes(self.from.commit, self.to)?;
        obstacles::to_move(repo, &self.checkout, self.branch(), &changes, dirt)
    }

    /// Refuses unless what the plan rests on still holds, and notes where the reflogs end.
    pub fn begin(mut self, repo: &Repo) -> Result<Self> {
        if let Some(command) = other_gits::wait_for_writers(&self.checkout) {
            let message = format!("`{command}` is running in {}", self.checkout.root.display());
            let hint = "nothing was changed; run the command again once that has ended";
            return Err(Finding::error(Code::InProgress, message).hint(hint).into());
        }
        repo.wait_for_locks(Some(&self.checkout), self.branch());
        let logs = self.logs(repo)?;

        let start = self.branch().map_or(Ok(self.from.commit), |branch| repo.tip(branch))?;
        if repo.head(&self.checkout.git_dir)? != self.from || start != self.planned_start() {
            return Err(self.lost_race());
        }
        self.marks = Some(logs.map(|log| Mark::end_of(&log)));
        Ok(self)
    }

    /// The hook that git runs after it, and that hook's arguments.
    pub fn later_hook(&self) -> (&'static str, Vec<String>) {
        match self.reset {
            Some(_) => ("post-checkout", git::post_checkout_args(self.from.commit, self.to)),
            None => ("post-merge", vec!["0".into()]),
        }
    }

    /// Makes the move and looks again. After a refusal, all is as someone else left it; after a
    /// failure, [`Self::recover`] is still to be done.
    pub fn run(
        &self,
        session: &Session,
        name: &str,
        action: &str,
        held_back: Option<&HeldBack>,
    ) -> Result<()> {
        let repo = &session.repo;
        if let Some(from) = self.from.commit {
            let hidden = keep_files::hidden_by_filters(repo, &self.checkout, from, self.to)?;
            keep_files::rescue(session, name, &self.checkout, &hidden)?;
        }
        let said = match &self.reset {
            Some(reset) => {
                repo.reset_branch(&self.checkout, &reset.branch, self.to, action, held_back)
            }
            None => repo.fast_forward(&self.checkout, self.branch(), self.to, action, held_back),
        };

        // A hook that fails afterwards has not kept it from arriving.
        if self.has_arrived(repo)? {
            return if self.settle_arrival(session, name)? {
                self.mend_index(repo)
            } else {
                Err(self.lost_race())
            };
        }
        let cause = said
            .err()
            .map_or("git reported success, but HEAD is not where it should be".into(), |error| {
                error.to_string()
            });
        let is_unmoved =
            self.undo(session, name).with_context(|| format!("{cause}; and undoing it failed"))?;
        if !is_unmoved {
            return Err(self.lost_race());
        }

        // What has got in the way since the plan is a truer cause than git's words for it.
        let was_locked = !repo.blocking_locks(Some(&self.checkout), self.branch()).is_empty();
        refuse_on_error(self.obstacles(repo, &repo.dirt(&self.checkout, Scope::Quick)?)?)?;
        if was_locked {
            return Err(self.lost_race());
        }
        Err(Finding::error(Code::Rejected, cause)
            .hint("nothing was changed; mend the cause and run the command again")
            .into())
    }

    /// Settles a move that was killed: one that arrived is completed, and any other is undone.
    /// Returns whether it stands.
    pub fn recover(&self, session: &Session, name: &str) -> Result<bool> {
        let repo = &session.repo;
        if !self.checkout.root.is_dir() || !self.checkout.git_dir.is_dir() {
            return Ok(false);
        }
        if self.has_arrived(repo)? {
            return self.settle_arrival(session, name);
        }
        self.undo(session, name).map(|_| false)
    }

    /// A git that began during the move may write back the index that it had read before. The files
    /// are then new and the index is old, so the user's next commit would undo the move.
    fn mend_index(&self, repo: &Repo) -> Result<()> {
        let checkout = &self.checkout;
        if other_gits::wait_for_writers(checkout).is_some()
            || repo.is_plainly_unstaged(checkout)
            || repo.head(&checkout.git_dir)?.commit != Some(self.to)
        {
            return Ok(());
        }

        let changes = repo.changes(self.from.commit, self.to)?;
        let mut undone = repo.lacking_in_index(checkout, self.to, &changes)?;
        undone.retain(|change| {
            repo.hash_file(&change.path.on_disk(&checkout.root)).ok()
                == change.new.map(|new| new.id)
        });
        if undone.is_empty() { Ok(()) } else { repo.stage(checkout, &undone) }
    }

    fn lost_race(&self) -> Error {
        problems::moved(format!("the checkout at {}", self.checkout.root.display())).into()
    }

    /// The reflogs of HEAD, and of the branch or else of HEAD again.
    fn logs(&self, repo: &Repo) -> Result<[Vec<LogEntry>; 2]> {
        let head = repo.head_log(&self.checkout)?;
        let branch = self.branch().map_or(Ok(head.clone()), |branch| repo.branch_log(branch))?;
        Ok([head, branch])
    }

    /// What the two reflogs have gained since the move began.
    fn logged_since(&self, repo: &Repo) -> Result<[Vec<LogEntry>; 2]> {
        let Some(marks) = &self.marks else { return Ok(Default::default()) };
        let mut logs = self.logs(repo)?;
        for (log, mark) in logs.iter_mut().zip(marks) {
            if let Some(mark) = mark {
                *log = mark.entries_after(log).to_vec();
            }
        }
        Ok(logs)
    }

    /// Someone may already have committed on top, or switched away.
    fn has_arrived(&self, repo: &Repo) -> Result<bool> {
        let head = repo.head(&self.checkout.git_dir)?;
        let [_, moves] = self.logged_since(repo)?;
        let is_logged = moves.iter().any(|entry| reflog::is_ours(entry) && entry.new == self.to);
        if is_logged || head.branch.as_ref() == self.branch() && head.commit == Some(self.to) {
            return Ok(true);
        }

        let now = self.branch().map_or(Ok(head.commit), |branch| repo.tip(branch))?;
        Ok(self.reset.is_none() && now.map_or(Ok(false), |now| repo.contains(now, self.to))?)
    }

    /// git cannot compare and swap a checkout, so the reflog is asked what the move replaced. If
    /// that is not what was planned, the branch is put back, and the answer is no.
    fn settle_arrival(&self, session: &Session, name: &str) -> Result<bool> {
        let repo = &session.repo;
        let [head_moves, moves] = self.logged_since(repo)?;
        let ours = moves.iter().find(|entry| reflog::is_ours(entry) && entry.new == self.to);
        let mut replaced =
            ours.and_then(|ours| ours.old).filter(|old| Some(*old) != self.planned_start());

        // A fast-forward from further on replaces nothing. One from further back undoes a reset.
        if let (None, Some(old), Some(start)) = (&self.reset, replaced, self.from.commit)
            && repo.contains(old, start)?
        {
            replaced = None;
        }
        if let (Some(old), Some(branch)) = (replaced, self.branch()) {
            let head = repo.head(&self.checkout.git_dir)?;
            if head == Head::on(branch, self.to) {
                // If this fails, or a commit gets in again, the trash keeps what is left over.
                let _ = repo.reset_branch(&self.checkout, branch, old, reflog::REPAIR_ACTION, None);
            }
        }

        if self.reset.is_some() || replaced.is_some() {
            let [later, _] = self.logged_since(repo)?;
            let theirs = head_moves.iter().chain(&later).filter(|entry| !reflog::is_ours(entry));
            let commits = theirs.map(|entry| entry.new).chain(replaced).collect();
            keep_commits::rescue(session, name, &self.checkout, commits)?;
        }
        if replaced.is_none() {
            self.store_assignment(repo)?;
        }
        Ok(replaced.is_none())
    }

    fn store_assignment(&self, repo: &Repo) -> Result<()> {
        let Some(assignment) = &self.assignment else { return Ok(()) };
        if self.keeps_mark {
            return assignment.save(repo);
        }
        let [_, log] = self.logs(repo)?;
        let arrival = log.iter().rposition(|entry| entry.new == self.to);
        let mark = arrival.and_then(|at| Mark::end_of(&log[..=at]));
        Assignment { mark, ..assignment.clone() }.save(repo)
    }

    /// Puts back the files that git had written, also if someone has committed meanwhile: their next
    /// commit would take those along. Returns whether the checkout is still where the plan saw it.
    fn undo(&self, session: &Session, name: &str) -> Result<bool> {
        let repo = &session.repo;
        other_gits::wait_for_writers(&self.checkout);
        if repo.operation(&self.checkout)?.is_some() {
            return Ok(false);
        }

        let tree = repo.commit(self.to)?.tree;
        undo_files::undo_move(session, name, &self.checkout, self.from.commit, tree)?;
        Ok(repo.head(&self.checkout.git_dir)? == self.from)
    }
}
