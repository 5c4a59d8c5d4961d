//! Taking a worktree away. The whole folder is renamed into the trash in one step, and only there
//! is what git can write again deleted; so a file that appears at the last moment is kept too.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::keep_files::FileFilter;
use super::{Done, DoneKind, Kept, keep_commits};
use crate::base::{disk, relocate};
use crate::finding::{Context, Result, ensure};
use crate::git::{Branch, Checkout, Dirt, Gitlink, Head, Link, Oid, Repo, git_dir};
use crate::policy::Disposable;
use crate::task::session::Session;
use crate::task::store::layout::RecordId;
use crate::task::store::{Assignment, Cause, Name, TaskRecord, TrashEntry, running};
use crate::work::worktree::{Worktree, problems};

#[derive(Clone, Serialize, Deserialize)]
pub struct Removal {
    pub entry: TrashEntry,
    checkout: Option<Checkout>,
    /// Whether the folder at the entry's path is the worktree's, and goes too.
    has_folder: bool,
    filter: FileFilter,
    /// An assignment that cannot be read, and goes with its worktree.
    damaged: Option<Name>,
    /// A digest of the index as the plan saw it.
    #[serde(skip)]
    index: Option<Oid>,
}

impl Removal {
    /// `dirt` is `None` where git cannot tell; then every file that is not HEAD's is kept.
    pub fn new(
        session: &Session,
        worktree: &Worktree,
        dirt: Option<&Dirt>,
        cause: Cause,
    ) -> Result<Self> {
        let repo = &session.repo;
        let checkout = worktree.checkout.clone();

        // During a rebase, the worktree's head is the branch; the files are those of the real HEAD.
        let real_head = checkout.as_ref().and_then(|checkout| repo.head(&checkout.git_dir).ok());
        let head = real_head.unwrap_or(worktree.head.clone());
        worktree.require_unmoved(repo)?;

        let mut entry = keep_commits::entry_for(session, worktree, head, cause);
        if let Some(branch) = worktree.own_branch()
            && repo.holder(branch)?.is_none_or(|holder| Some(holder) == checkout)
        {
            entry.branch = repo.tip(branch)?.map(|tip| (branch.clone(), tip));
        }
        entry.objects = keep_commits::endangered(session, worktree, &entry)?;

        let uncommitted = dirt.iter().flat_map(|dirt| dirt.paths());
        entry.deleted =
            uncommitted.filter(|path| !disk::exists(&path.on_disk(&entry.path))).cloned().collect();

        let policy = session.policy_on(worktree.assigned_target())?;
        let is_ours = checkout.as_ref().is_some_and(|checkout| !checkout.is_foreign());
        Ok(Self {
            index: checkout
                .as_ref()
                .and_then(|checkout| repo.hash_file(&checkout.index_file()).ok()),
            filter: FileFilter::new(entry.head.commit, dirt, policy.worktrees.disposable.clone())
                .sparing_copies(repo),
            has_folder: is_ours && worktree.link != Link::FolderGone,
            damaged: Name::new(&worktree.name)
                .ok()
                .filter(|name| Assignment::named(repo, name).is_err()),
            entry,
            checkout,
        })
    }

    /// For what a failed `git worktree add` has left.
    pub(super) fn of_half_made(
        session: &Session,
        assignment: &Assignment,
        first_commit: Oid,
        branch: Option<&Branch>,
    ) -> Result<Self> {
        let repo = &session.repo;
        let Assignment { name, path, .. } = assignment;

        let mut entry =
            TrashEntry::new(repo, session.environment.now, name.as_str(), Cause::Interrupted);
        entry.path = path.clone();
        entry.head = Head { branch: assignment.branch.clone(), commit: Some(first_commit) };
        if let Some(branch) = branch {
            entry.branch = repo.tip(branch)?.map(|tip| (branch.clone(), tip));
        }
        entry.objects.extend(entry.branch_tip().filter(|tip| *tip != first_commit));

        // A worktree there on another branch is someone else's, made at the same moment.
        let checkout = repo.linked_at(path)?.filter(|made| {
            let branch = repo.head(&made.git_dir).ok().and_then(|head| head.branch);
            branch.is_none() || branch == assignment.branch
        });
        Ok(Self {
            index: None,
            entry,
            has_folder: disk::is_folder(path) && (checkout.is_some() || disk::is_vacant(path)),
            checkout,
            filter: FileFilter::new(Some(first_commit), None, Disposable::default()),
            damaged: None,
        })
    }

    /// What would be kept.
    pub fn preview(&self, repo: &Repo) -> Kept {
        Kept {
            files: if self.has_folder {
                self.filter.precious(repo, &self.entry.path)
            } else {
                Vec::new()
            },
            are_from_setup: false,
            objects: self.entry.objects.clone(),
            has_submodules: self
                .checkout
                .as_ref()
                .is_some_and(|checkout| git_dir::has_submodules(&checkout.git_dir)),
            is_missing: self.is_missing(),
        }
    }

    fn is_missing(&self) -> bool {
        self.checkout.is_some() && !self.has_folder && self.entry.cause != Cause::Interrupted
    }

    /// Refuses if the worker has committed, staged or switched since the plan. An edit needs no
    /// such care, since the folder moves in one step, and takes the edit to the trash.
    fn require_unmoved(&self, repo: &Repo) -> Result<()> {
        let mut has_moved = false;
        if let Some((branch, tip)) = &self.entry.branch {
            has_moved |= repo.tip(branch)? != Some(*tip);
        }
        if let Some(checkout) =
            self.checkout.as_ref().filter(|_| self.entry.cause != Cause::Interrupted)
        {
            has_moved |= repo.head(&checkout.git_dir).is_ok_and(|head| head != self.entry.head);
            has_moved |= repo.hash_file(&checkout.index_file()).ok() != self.index;
        }

        if has_moved { Err(problems::moved("the worktree").into()) } else { Ok(()) }
    }

    /// Adds the content that only the index holds, which would go at the next `git gc`.
    pub fn keep_staged(&mut self, repo: &Repo) -> Result<()> {
        let Some(checkout) =
            self.checkout.as_ref().filter(|checkout| checkout.index_file().exists())
        else {
            return Ok(());
        };

        let may_be_damaged = self.entry.cause != Cause::Reaped;
        let staged = match repo.staged(checkout, self.entry.head.commit, None) {
            // An index that is damaged goes to the trash as it is.
            Err(_) if may_be_damaged && repo.is_index_damaged(checkout, &checkout.index_file()) => {
                Vec::new()
            }
            staged => staged?,
        };
        self.entry.objects.extend(repo.bundle_blobs(&staged)?);
        Ok(())
    }

    pub fn run(&self, repo: &Repo) -> Result<Kept> {
        self.entry.write(repo)?;
        self.require_unmoved(repo)?;

        if self.has_folder {
            let from = &self.entry.path;
            let moved = match fs::rename(from, self.entry.files(repo)) {
                Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                    fs::rename(from, self.entry.beside())
                }
                other => other,
            };
            moved.with_context(|| format!("cannot move {}", from.display()))?;
        }
        self.finish(repo)
    }

    /// Until the folder has moved, its worker may have carried on, and so the plan is dropped.
    pub fn recover(&self, repo: &Repo) -> Result<Option<Done>> {
        if !self.has_begun(repo) {
            self.entry.delete(repo)?;
            return Ok(None);
        }

        Ok(Some(self.done(self.finish(repo)?)))
    }

    pub fn done(&self, kept: Kept) -> Done {
        let entry = &self.entry;
        Done {
            path: Some(entry.path.clone()).filter(|path| !path.as_os_str().is_empty()),
            branch: entry.branch_name().cloned(),
            commit: entry.head.commit,
            ..Done::named(&entry.name, DoneKind::Removed { cause: entry.cause, kept })
        }
    }

    /// Whether anything has been taken away yet.
    pub fn has_begun(&self, repo: &Repo) -> bool {
        let entry = &self.entry;
        let is_unregistered = entry.git_dir(repo).exists();
        if self.has_folder && (entry.files(repo).exists() || entry.beside().exists()) {
            return true;
        }

        // A folder that is merely gone may have been moved by a person.
        match &self.checkout {
            None if self.has_folder => !entry.path.exists(),
            Some(checkout) => is_unregistered || !checkout.git_dir.exists(),
            None => entry.branch_name().is_none_or(|branch| matches!(repo.tip(branch), Ok(None))),
        }
    }

    /// What follows the folder's move. Every part may be done twice.
    fn finish(&self, repo: &Repo) -> Result<Kept> {
        let mut entry = self.entry.clone();
        self.unregister(repo, &mut entry)?;
        self.delete_branch(repo)?;
        self.close_record(repo)?;

        let trashed = Checkout { root: entry.files(repo), git_dir: entry.git_dir(repo) };
        self.filter.delete_the_rest(repo, &entry.beside());
        relocate::move_over(&entry.beside(), &trashed.root)?;
        self.drop_untouched_submodules(repo, &trashed)?;
        let files = self.filter.delete_the_rest(repo, &trashed.root);

        // An earlier try may have saved a late commit, which only its ref remembers.
        for (_, id) in entry.refs(repo)? {
            if !entry.tips().contains(&id) && !entry.objects.contains(&id) {
                entry.objects.push(id);
            }
        }

        let on_disk = files.iter().map(|path| path.on_disk(&trashed.root));
        let kept = Kept {
            are_from_setup: running::has_setup_made(repo, &trashed.git_dir, on_disk),
            files,
            objects: entry.objects.clone(),
            has_submodules: git_dir::has_submodules(&trashed.git_dir),
            is_missing: self.is_missing(),
        };
        if kept.is_empty() && entry.cause != Cause::Abandoned {
            entry.delete(repo)?;
        } else {
            // Without the note, its size is only slower to tell.
            let _ = entry.measure(repo);
        }
        Ok(kept)
    }

    /// Otherwise each task that lands would leave a clone of each submodule in the trash.
    fn drop_untouched_submodules(&self, repo: &Repo, trashed: &Checkout) -> Result<()> {
        let Some(head) = self.entry.head.commit else { return Ok(()) };
        if self.entry.cause != Cause::Reaped || !git_dir::has_submodules(&trashed.git_dir) {
            return Ok(());
        }
        for link in repo.changes(None, head)?.iter().filter_map(Gitlink::after) {
            repo.drop_untouched_submodule(trashed, &link.path)?;
        }
        Ok(())
    }

    /// Moves the worktree's git directory to the trash.
    fn unregister(&self, repo: &Repo, entry: &mut TrashEntry) -> Result<()> {
        let Some(checkout) = &self.checkout else { return Ok(()) };
        // Once it has gone, or if it is sound, what is there is a new worktree with the same id.
        if entry.git_dir(repo).exists()
            || !checkout.git_dir.exists()
            || checkout.link() == Link::Sound
        {
            return Ok(());
        }

        let last = repo.head(&checkout.git_dir).ok().and_then(|head| head.commit);
        if let Some(late) = last.filter(|last| Some(*last) != entry.head.commit && !last.is_null())
        {
            entry.objects.push(late);
            entry.write(repo)?;
        }
        Ok(relocate::move_over(&checkout.git_dir, &entry.git_dir(repo))?)
    }

    /// A branch that has moved since the plan, or that someone has checked out, stays.
    fn delete_branch(&self, repo: &Repo) -> Result<()> {
        if let Some((branch, tip)) = &self.entry.branch
            && repo.tip(branch)? == Some(*tip)
            && repo.holder(branch)?.is_none()
        {
            repo.delete_branch(branch, *tip)?;
            ensure!(
                repo.tip(branch)?.is_none(),
                "git reported success, but {branch} is still there"
            );
        }
        Ok(())
    }

    fn close_record(&self, repo: &Repo) -> Result<()> {
        let entry = &self.entry;
        match (&entry.assignment, &self.damaged) {
            // `repair --recreate` goes on with the same task, and a half-made worktree had none.
            _ if matches!(entry.cause, Cause::Repaired | Cause::Interrupted) => {}
            (Some(assignment), _) => TaskRecord::close(repo, assignment, &entry.history)?,
            (None, Some(name)) => {
                let record = RecordId::Assigned(name.clone()).folder(repo);
                relocate::move_over(&record, &entry.folder(repo).join("record"))?;
            }
            (None, None) => {
                let git_dir =
                    self.checkout.as_ref().map_or(Path::new(""), |checkout| &checkout.git_dir);
                relocate::remove(
                    &RecordId::unassigned(entry.head.branch.as_ref(), git_dir).folder(repo),
                )?;
            }
        }
        Ok(())
    }
}
