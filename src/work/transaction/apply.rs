//! Running each kind of step under the journal: write it down, run it, store and log its effects,
//! strike it out.
//!
//! Each step compares before it swaps, and refuses with `moved` if it has lost a race. A refusal
//! leaves nothing to settle. After a failure the entry stays, for the next command to take up.

use super::Transaction;
use super::journal::{Pending, Step};
use super::run::LaterHook;
use crate::finding::{Code, Context, Error, Finding, Result, ensure};
use crate::git::{Checkout, Head, Oid};
use crate::task::store::TrashEntry;
use crate::work::steps::{
    BranchMove, Creation, Done, Effects, HandOver, HeadMove, Kept, NewCommit, Push, Removal,
    Restoration, keep_commits,
};
use crate::work::worktree::Worktree;

impl Transaction<'_> {
    /// Stores and logs what needs no move of anything.
    pub fn store(&self, name: &str, effects: Effects) -> Result<()> {
        if !effects.has_writes() {
            return effects.apply(self.repo);
        }
        self.begin_step(name, Step::Store, effects)?.complete(self.repo, None)
    }

    /// A commit that no ref holds yet, with the say of the hooks that git would run in `checkout`.
    pub fn make_commit(&self, commit: &NewCommit, checkout: Option<&Checkout>) -> Result<Oid> {
        if self.is_dry_run() || !commit.has_hooks(self.repo, checkout) {
            return commit.draft(self.repo);
        }
        self.run_hooks(|| commit.make_with_hooks(self.repo, checkout))
    }

    /// Makes a worktree, or leaves nothing behind.
    pub fn create(&self, creation: &Creation) -> Result<Done> {
        let name = creation.assignment.name.as_str();
        let mut pending =
            self.begin_step(name, Step::Create(Box::new(creation.clone())), Effects::default())?;

        match self.make_worktree(creation, &mut pending) {
            Ok(done) => pending.complete(self.repo, Some(&done)).map(|()| done),
            Err(error) => {
                creation
                    .roll_back(self.session)
                    .with_context(|| format!("{error}; and undoing it failed"))?;
                pending.end()?;
                Err(self.rolled_back(error, "nothing was left behind"))
            }
        }
    }

    fn make_worktree(&self, creation: &Creation, pending: &mut Pending) -> Result<Done> {
        let repo = self.repo;
        let here = repo.here.root.as_ref().unwrap_or(&repo.here.git_dir);
        let held_back = repo.hold_back(here, "post-checkout")?;
        creation.begin(repo, held_back.as_ref())?;
        let Some(hook) = held_back else { return creation.finish(repo) };

        creation.reserve(repo)?;
        pending.pause(repo)?;
        let args = creation.post_checkout_args();
        let made = self
            .run_hooks(|| hook.run(repo, &creation.assignment.path, &args, None))
            .and_then(|()| creation.finish(repo));
        if made.is_err() {
            creation.release(repo)?;
        }
        made
    }

    pub fn move_head(
        &self,
        name: &str,
        head_move: HeadMove,
        action: &str,
        effects: Effects,
    ) -> Result<()> {
        let root = head_move.checkout.root.clone();
        let (hook, args) = head_move.later_hook();
        let held_back = self.repo.hold_back(&root, hook)?;

        let head_move = head_move.begin(self.repo)?;
        let pending =
            self.begin_step(name, Step::MoveHead(Box::new(head_move.clone())), effects)?;
        self.conclude(&pending, head_move.run(self.session, name, action, held_back.as_ref()))?;

        let changes = self.repo.changes(head_move.from.commit, head_move.to)?;
        self.move_submodules_later(&head_move.checkout, &changes);
        self.later_hooks.borrow_mut().extend(held_back.map(|hook| LaterHook { hook, root, args }));
        Ok(())
    }

    /// As [`Self::move_head`], where the move takes the commits `left` off the worktree's branch.
    /// They go to the trash first, and out of it again if the move is refused.
    pub fn move_head_keeping(
        &self,
        worktree: &Worktree,
        head_move: HeadMove,
        left: &[Oid],
        action: &str,
        effects: Effects,
    ) -> Result<()> {
        let mut entries = Vec::new();
        for &commit in left {
            let entry = keep_commits::entry_for_commit(self.session, worktree, commit);
            entry.write(self.repo)?;
            entries.push(entry);
        }

        let result = self.move_head(&worktree.name, head_move, action, effects);
        if result.as_ref().is_err_and(Error::is_refusal) {
            for (entry, &commit) in entries.iter().zip(left) {
                if self.repo.held_elsewhere(commit, None)? {
                    entry.delete(self.repo)?;
                }
            }
        }
        result
    }

    /// Fast-forwards a branch from the tip that was judged, with the checkout that holds it.
    pub fn advance(
        &self,
        name: &str,
        holder: Option<&Checkout>,
        branch_move: BranchMove,
        action: &str,
        effects: Effects,
    ) -> Result<()> {
        if let Some(checkout) = holder {
            let from = Head::on(&branch_move.branch, branch_move.from);
            return self.move_head(
                name,
                HeadMove::fast_forward(checkout, from, branch_move.to),
                action,
                effects,
            );
        }
        let pending = self.begin_step(name, Step::MoveBranch(branch_move.clone()), effects)?;
        self.conclude(&pending, branch_move.run(self.repo, action))
    }

    pub fn hand_over(&self, name: &str, hand_over: &HandOver, effects: Effects) -> Result<()> {
        let pending =
            self.begin_step(name, Step::HandOver(Box::new(hand_over.clone())), effects)?;
        self.conclude(&pending, hand_over.run(self.session, name))
    }

    /// Pushes without the lock. `refuse` says what git's refusal means for the user.
    pub fn push(
        &self,
        name: &str,
        push: &Push,
        effects: Effects,
        refuse: impl FnOnce(Error) -> Error,
    ) -> Result<()> {
        let mut pending = self.begin_step(name, Step::Push(push.clone()), effects)?;
        pending.pause(self.repo)?;
        let pushed = self.unlocked(|| push.run(self.repo).map_err(refuse));
        self.conclude(&pending, pushed)
    }

    /// Takes a worktree away, and says what the trash keeps of it.
    pub fn remove(&self, removal: &Removal) -> Result<Kept> {
        let mut removal = removal.clone();
        removal.keep_staged(self.repo)?;
        let pending = self.begin_step(
            &removal.entry.name,
            Step::Remove(Box::new(removal.clone())),
            Effects::default(),
        )?;

        match removal.run(self.repo) {
            Ok(kept) => {
                pending.complete(self.repo, Some(&removal.done(kept.clone()))).map(|()| kept)
            }
            Err(error) if removal.has_begun(self.repo) => Err(error).context(self.run_again()),
            Err(error) => {
                removal.entry.delete(self.repo)?;
                pending.end()?;
                Err(error)
            }
        }
    }

    pub fn restore(&self, restoration: &Restoration) -> Result<Done> {
        let repo = self.repo;
        let mut restoration = restoration.clone();
        let step = Step::Restore(Box::new(restoration.clone()));
        let mut pending = self.begin_step(&restoration.entry.name, step, Effects::default())?;

        if let Err(error) = restoration.prepare(repo) {
            restoration
                .roll_back(repo)
                .with_context(|| format!("{error}; and undoing it failed"))?;
            pending.end()?;
            return Err(self.rolled_back(error, "the trash still holds it"));
        }

        let checkpoint =
            &mut |now: &Restoration| pending.advance(repo, Step::Restore(Box::new(now.clone())));
        checkpoint(&restoration)?;
        let done = restoration.finish(repo, checkpoint).context(self.run_again())?;
        pending.complete(repo, Some(&done))?;
        Ok(done)
    }

    /// Deletes an entry of the trash for good.
    pub fn expire(&self, entry: &TrashEntry, effects: Effects) -> Result<()> {
        let pending =
            self.begin_step(&entry.name, Step::Expire(Box::new(entry.clone())), effects)?;
        self.conclude(&pending, entry.delete(self.repo))
    }

    /// The names of the worktrees that have a step in the journal.
    pub fn unsettled(&self) -> Result<Vec<String>> {
        let entries = Pending::all(self.repo)?.into_iter();
        Ok(entries.filter_map(|(_, entry)| Some(entry.ok()?.name)).collect())
    }

    fn begin_step(&self, name: &str, step: Step, effects: Effects) -> Result<Pending> {
        ensure!(!self.is_dry_run(), "a dry run was about to change something");
        Pending::begin(self.repo, &self.options.command, name, step, effects)
    }

    fn conclude(&self, pending: &Pending, result: Result<()>) -> Result<()> {
        match result {
            Ok(()) => pending.complete(self.repo, None).context(self.run_again()),
            Err(refusal @ Error::Refused(_)) => pending.end().and(Err(refusal)),
            Err(failure) => Err(failure),
        }
    }

    fn rolled_back(&self, error: Error, state: &str) -> Error {
        let again = &self.options.command;
        let hint = format!("{state}; mend the cause and run `{again}` again");
        error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint(hint))
    }

    fn run_again(&self) -> String {
        format!("nothing is lost, and `{}` again finishes it", self.options.command)
    }
}
