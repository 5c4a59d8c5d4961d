//! The checkouts of a repository: where they are, what they have checked out, and what is under way.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::discover::read_pointer;
use super::{Branch, Oid, Repo};
use crate::disk;
use crate::repo_path::{os_string, stored_path};

/// The primary checkout or a linked worktree. Its folder may be gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    #[serde(with = "stored_path")]
    pub root: PathBuf,
    #[serde(with = "stored_path")]
    pub git_dir: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// `None` when detached.
    pub branch: Option<Branch>,
    /// `None` on a branch with no commit.
    pub commit: Option<Oid>,
}

/// Whether a linked worktree and its git directory point at each other.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Sound,
    FolderGone,
    Broken(String),
}

/// Something that git has started and not finished.
#[derive(Clone, Debug)]
pub struct Operation {
    /// The git subcommand.
    pub name: &'static str,
    /// The branch that a rebase or bisect will return to.
    pub branch: Option<Branch>,
}

impl Checkout {
    pub fn link(&self) -> Link {
        let dot_git = self.root.join(".git");
        if let Ok(None) = disk::unless_absent(std::fs::symlink_metadata(&self.root)) {
            return Link::FolderGone;
        }
        Link::Broken(match (read_pointer(&dot_git, "gitdir: "), self.registered_root()) {
            (Some(git_dir), Some(root)) if git_dir == self.git_dir && root == self.root => {
                return Link::Sound;
            }
            (Some(git_dir), _) if git_dir != self.git_dir => {
                format!("its .git file points at {}", git_dir.display())
            }
            (Some(_), Some(root)) => {
                format!("it was moved or copied: git knows it as {}", root.display())
            }
            (Some(_), None) => "its git directory does not say where it is".to_owned(),
            (None, _) if disk::exists(&dot_git) => {
                "its .git is no link to this repository".to_owned()
            }
            (None, _) => "its .git file is gone".to_owned(),
        })
    }

    fn registered_root(&self) -> Option<PathBuf> {
        Some(read_pointer(&self.git_dir.join("gitdir"), "")?.parent()?.to_owned())
    }

    /// The git directory that the folder's `.git` file names.
    pub fn pointed_at(&self) -> Option<PathBuf> {
        read_pointer(&self.root.join(".git"), "gitdir: ")
    }

    pub fn write_link(&self) -> Result<()> {
        let line = [b"gitdir: ", self.git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat();
        disk::write_atomically(&self.root.join(".git"), &line)
    }

    /// The reason given to `git worktree lock`, which may be empty.
    pub fn lock_reason(&self) -> Option<String> {
        let file = self.git_dir.join("locked");
        let reason =
            || String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).trim().to_owned();
        disk::exists(&file).then(reason)
    }

    /// The commit that an unfinished merge is bringing in.
    pub fn merging(&self) -> Option<Oid> {
        Oid::parse(super::run::lines(&std::fs::read(self.git_dir.join("MERGE_HEAD")).ok()?).next()?)
            .ok()
    }

    /// The commits that an unfinished operation has noted in files of its own.
    pub fn noted_commits(&self) -> Vec<Oid> {
        const NOTES: &[&str] = &[
            "ORIG_HEAD",
            "MERGE_HEAD",
            "MERGE_AUTOSTASH",
            "CHERRY_PICK_HEAD",
            "rebase-merge/autostash",
            "rebase-merge/orig-head",
            "rebase-apply/autostash",
        ];
        let notes = NOTES.iter().filter_map(|name| std::fs::read(self.git_dir.join(name)).ok());
        notes
            .flat_map(|note| super::run::lines(&note).flat_map(Oid::parse).collect::<Vec<_>>())
            .collect()
    }
}

impl Repo {
    /// The checkout that the common directory belongs to; `None` in a bare layout.
    pub fn primary(&self) -> Option<Checkout> {
        let git_dir = self.common_dir().to_owned();
        let root = match &self.here.root {
            _ if git_dir.ends_with(".git") => git_dir.parent()?.to_owned(),
            Some(root) if !self.here.is_linked() => root.clone(),
            _ => disk::real_path(&git_dir.join(self.layout_setting(&git_dir, "core.worktree")?.0)),
        };
        let primary = Checkout { root, git_dir };
        // A flipped `core.bare` leaves the index and the files, which a real bare layout never had.
        let flipped = || primary.git_dir.join("index").exists() && self.holds_files(&primary);
        (self.bare_setting(&primary.git_dir).is_none() || flipped()).then_some(primary)
    }

    /// Whether the folder holds some of what its HEAD has, and so is no stranger at that path.
    pub fn holds_files(&self, checkout: &Checkout) -> bool {
        let entries = || {
            self.tree_entries(self.commit(self.head(&checkout.git_dir).ok()?.commit?).ok()?.tree)
                .ok()
        };
        let entries = entries().unwrap_or_default();
        entries.is_empty()
            || entries.iter().any(|(name, _)| disk::exists(&checkout.root.join(os_string(name))))
    }

    /// The linked worktrees that git has registered.
    pub fn linked(&self) -> Result<Vec<Checkout>> {
        let folders = disk::children(&self.common_dir().join("worktrees"))?;
        let checkouts = folders.into_iter().filter(|folder| folder.is_dir()).map(|git_dir| {
            let mut checkout = Checkout { root: git_dir.join("unregistered"), git_dir };
            checkout.root = checkout.registered_root().unwrap_or(checkout.root);
            checkout
        });
        Ok(checkouts.collect())
    }

    /// Removes the git directory that a killed `git worktree add` had not yet tied to `path`.
    pub fn drop_unregistered(&self, path: &Path) -> Result<()> {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        for checkout in self.linked()? {
            let is_named = checkout
                .git_dir
                .file_name()
                .is_some_and(|own| own.as_encoded_bytes().starts_with(name));
            if is_named
                && checkout.registered_root().is_none()
                && !checkout.git_dir.join("HEAD").exists()
            {
                disk::remove(&checkout.git_dir)?;
            }
        }
        Ok(())
    }

    /// The primary checkout, if any, and the linked worktrees.
    pub fn checkouts(&self) -> Result<Vec<Checkout>> {
        Ok(self.primary().into_iter().chain(self.linked()?).collect())
    }

    pub fn head(&self, git_dir: &Path) -> Result<Head> {
        let content = if self.shared.reftable {
            let place = Checkout { root: git_dir.to_owned(), git_dir: git_dir.to_owned() };
            match self.read_in(&place).run("symbolic-ref --quiet HEAD").answer()? {
                Some(name) => [b"ref: ", &name[..]].concat(),
                None => self.read_in(&place).run("rev-parse --verify HEAD").stdout()?,
            }
        } else {
            let file = git_dir.join("HEAD");
            std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?
        };
        match content.strip_prefix(b"ref: ").and_then(Branch::from_full) {
            Some(branch) => Ok(Head { commit: self.tip(&branch)?, branch: Some(branch) }),
            None => {
                let damaged = || format!("{} is damaged", git_dir.join("HEAD").display());
                Ok(Head { branch: None, commit: Some(Oid::parse(&content).with_context(damaged)?) })
            }
        }
    }

    pub fn operation(&self, checkout: &Checkout) -> Result<Option<Operation>> {
        const SIGNS: &[(&str, &str, &str)] = &[
            ("rebase-merge", "rebase", "rebase-merge/head-name"),
            ("rebase-apply/applying", "am", ""),
            ("rebase-apply", "rebase", "rebase-apply/head-name"),
            ("MERGE_HEAD", "merge", ""),
            ("CHERRY_PICK_HEAD", "cherry-pick", ""),
            ("REVERT_HEAD", "revert", ""),
            ("sequencer", "cherry-pick", ""),
            ("BISECT_LOG", "bisect", "BISECT_START"),
        ];
        for &(sign, name, origin) in SIGNS {
            let in_reftable =
                self.shared.reftable && matches!(sign, "CHERRY_PICK_HEAD" | "REVERT_HEAD");
            let present = if in_reftable {
                self.read_in(checkout)
                    .run("rev-parse --verify --quiet")
                    .arg(sign)
                    .answer()?
                    .is_some()
            } else {
                checkout.git_dir.join(sign).exists()
            };
            if present {
                let origin = std::fs::read(checkout.git_dir.join(origin)).unwrap_or_default();
                let branch =
                    Branch::new(origin.trim_ascii()).filter(|_| Oid::parse(&origin).is_err());
                return Ok(Some(Operation { name, branch }));
            }
        }
        Ok(None)
    }

    /// The checkout that has `branch` checked out, or is rebasing or bisecting it.
    pub fn holder(&self, branch: &Branch) -> Result<Option<Checkout>> {
        for checkout in self.checkouts()? {
            // A worktree whose HEAD is damaged holds nothing, and must not stop the others.
            let Ok(head) = self.head(&checkout.git_dir) else { continue };
            let held = match head.branch {
                None => self.operation(&checkout)?.and_then(|operation| operation.branch),
                on => on,
            };
            if held.as_ref() == Some(branch) {
                return Ok(Some(checkout));
            }
        }
        Ok(None)
    }

    /// The lock files that would stop a move of this checkout's HEAD.
    pub fn blocking_locks(&self, git_dir: &Path, branch: Option<&Branch>) -> Vec<PathBuf> {
        let own = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "reftable/tables.list.lock"];
        let of_branch = branch.map(|branch| os_string(&[&branch.full()[..], b".lock"].concat()));
        let shared = of_branch.map(|name| self.common_dir().join(name));
        own.iter()
            .map(|name| git_dir.join(name))
            .chain(shared)
            .filter(|lock| lock.exists())
            .collect()
    }
}
