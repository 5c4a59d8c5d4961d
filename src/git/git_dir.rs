//! The files inside a git directory that git has no command for: its locks, and the parts of a
//! worktree's own directory that move to the trash and back.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Branch, Checkout, Repo};
use crate::base::repo_path::os_string;
use crate::base::{disk, relocate};
use crate::finding::Result;

/// The lock files that stop a move of one checkout's HEAD.
const HEAD_LOCKS: &[&str] =
    &["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "reftable/tables.list.lock"];

/// A worktree's own settings, which decide what its checkout writes.
const SETTINGS: &[&str] = &["info/sparse-checkout", "config.worktree"];

/// The files that tie a git directory to its place, or that git makes anew for a new worktree.
const TIED_TO_PLACE: &[&str] =
    &["HEAD", "gitdir", "commondir", "locked", "reftable", "index", "index.lock", "HEAD.lock"];

/// Whether a worktree's git directory, in place or in the trash, holds submodules' repositories.
pub fn has_submodules(git_dir: &Path) -> bool {
    git_dir.join("modules").exists()
}

/// Whether a folder may have this name there. `nul` and `a|b` may not.
pub fn is_valid_on_windows(name: &str) -> bool {
    use gix::validate::path::{component, component::Options};
    let options = Options { protect_windows: true, protect_hfs: false, protect_ntfs: true };
    component(name.into(), None, options).is_ok()
}

/// What a path inside a git directory holds, as far as the guard cares.
pub enum Area {
    Config,
    Hooks,
    Refs,
    Head,
    Worktrees,
    Other,
}

impl Area {
    /// From the first part of the path.
    pub fn of(name: &str) -> Self {
        match name {
            "config" | "config.worktree" => Self::Config,
            "hooks" => Self::Hooks,
            "refs" | "packed-refs" | "logs" | "reftable" => Self::Refs,
            "HEAD" => Self::Head,
            "worktrees" => Self::Worktrees,
            _ => Self::Other,
        }
    }
}

fn is_lock(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "lock")
}

/// Those of a git directory's HEAD, its index and its reftable.
fn locks_in(git_dir: &Path) -> Result<Vec<PathBuf>> {
    let mut files = disk::children(git_dir)?;
    files.extend(disk::children(&git_dir.join("reftable"))?);
    files.retain(|file| is_lock(file));
    Ok(files)
}

impl Repo {
    /// As [`Checkout::tie`] for a linked worktree, by relative paths if git would use those.
    pub fn tie(&self, checkout: &Checkout) -> Result<()> {
        let is_on = |key| self.config_flag(key) == Some(true);
        if !is_on("worktree.useRelativePaths") || !is_on("extensions.relativeWorktrees") {
            return checkout.tie();
        }
        let Checkout { root, git_dir } = checkout;
        let link = [&b"gitdir: "[..], &as_line(&disk::seen_from(root, git_dir))].concat();
        disk::write_atomically(&root.join(".git"), &link)?;
        let back = as_line(&disk::seen_from(git_dir, &root.join(".git")));
        Ok(disk::write_atomically(&git_dir.join("gitdir"), &back)?)
    }

    /// Where git looks for hooks unless `core.hooksPath` says otherwise.
    pub fn default_hooks_folder(&self) -> PathBuf {
        self.common_dir().join("hooks")
    }

    /// The lock files that would stop a move of this checkout's HEAD, or of this branch.
    pub fn blocking_locks(
        &self,
        checkout: Option<&Checkout>,
        branch: Option<&Branch>,
    ) -> Vec<PathBuf> {
        let mut locks = Vec::new();
        if let Some(checkout) = checkout {
            locks.extend(HEAD_LOCKS.iter().map(|name| checkout.git_dir.join(name)));
        }
        if let Some(branch) = branch {
            locks.push(self.common_dir().join("reftable/tables.list.lock"));
            locks.push(self.lock_of(branch));
        }

        locks.retain(|lock| lock.exists());
        locks.dedup();
        locks
    }

    fn lock_of(&self, branch: &Branch) -> PathBuf {
        self.common_dir().join(os_string(&[&branch.full()[..], b".lock"].concat()))
    }

    /// The lock files that only a git in this worktree can have made.
    pub fn locks_of(&self, checkout: &Checkout, branch: Option<&Branch>) -> Result<Vec<PathBuf>> {
        let mut locks = locks_in(&checkout.git_dir)?;
        locks.extend(branch.map(|branch| self.lock_of(branch)).filter(|lock| lock.exists()));
        Ok(locks)
    }

    /// Every lock file of git's in the repository.
    pub fn all_locks(&self) -> Result<BTreeSet<PathBuf>> {
        let refs = disk::files_below(&self.common_dir().join("refs"))?;
        let mut locks: BTreeSet<_> = refs.into_iter().filter(|file| is_lock(file)).collect();
        locks.extend(locks_in(self.common_dir())?);
        for checkout in self.linked()? {
            locks.extend(locks_in(&checkout.git_dir)?);
        }
        Ok(locks)
    }

    /// Removes the git directory that a killed `git worktree add` had not yet tied to `root`.
    pub fn drop_unregistered(&self, root: &Path) -> Result<()> {
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        for checkout in self.linked()? {
            let is_untied = checkout.registered_root().is_none() && !checkout.head_file().exists();
            if is_untied && checkout.id().starts_with(&*name) {
                relocate::remove(&checkout.git_dir)?;
            }
        }
        Ok(())
    }

    /// Moves the rest of a saved git directory into a new worktree's: reflogs, the index, the notes
    /// of an unfinished operation and submodules.
    pub fn take_back_state(&self, checkout: &Checkout, saved: &Path) -> Result<()> {
        for item in disk::children(saved)? {
            let name = item.file_name().unwrap_or_default();
            if !TIED_TO_PLACE.iter().any(|tied| name == *tied) {
                relocate::move_over(&item, &checkout.git_dir.join(name))?;
            }
        }

        let index = Checkout::without_files(saved).index_file();
        if index.exists() && !self.is_index_damaged(checkout, &index) {
            relocate::move_over(&index, &checkout.index_file())?;
        }
        Ok(())
    }
}

/// A path as git keeps it in a file, with `/` on every system.
pub(super) fn as_line(path: &Path) -> Vec<u8> {
    let bytes = gix::bstr::BStr::new(path.as_os_str().as_encoded_bytes());
    [gix::path::to_unix_separators_on_windows(bytes).to_vec(), vec![b'\n']].concat()
}

impl Checkout {
    /// Writes the folder's `.git` file.
    pub fn write_link(&self) -> Result<()> {
        let line = [&b"gitdir: "[..], &as_line(&self.git_dir)].concat();
        Ok(disk::write_atomically(&self.root.join(".git"), &line)?)
    }

    /// Points the folder and the git directory at each other.
    pub fn tie(&self) -> Result<()> {
        self.write_link()?;
        let line = as_line(&self.root.join(".git"));
        Ok(disk::write_atomically(&self.git_dir.join("gitdir"), &line)?)
    }

    /// Takes away a worktree that has nothing yet but its `.git` file and its git directory.
    pub fn unregister(&self) -> Result<()> {
        relocate::remove(&self.root.join(".git"))?;
        Ok(relocate::remove(&self.git_dir)?)
    }

    /// Replaces the settings that `git worktree add` copied from the caller's checkout with those
    /// of a saved git directory.
    pub fn copy_settings_from(&self, saved: &Path) -> Result<()> {
        for name in SETTINGS {
            let own = self.git_dir.join(name);
            relocate::remove(&own)?;
            if saved.join(name).exists() {
                relocate::copy_file(&saved.join(name), &own)?;
            }
        }
        Ok(())
    }

    /// Forgets a rebase that was killed while it wrote its notes, which git cannot abort.
    pub fn forget_rebase(&self) -> Result<()> {
        Ok(relocate::remove(&self.git_dir.join("rebase-merge"))?)
    }

    /// Has an unfinished rebase of `old` end on `new`.
    pub fn redirect_rebase(&self, old: &Branch, new: &Branch) -> Result<()> {
        for name in ["rebase-merge/head-name", "rebase-apply/head-name"] {
            let file = self.git_dir.join(name);
            let named = fs::read(&file).ok().and_then(|name| Branch::from_full(&name));
            if named.as_ref() == Some(old) {
                disk::write_atomically(&file, &[&new.full()[..], b"\n"].concat())?;
            }
        }
        Ok(())
    }
}
