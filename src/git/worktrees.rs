//! The checkouts of a repository: which there are, what each has checked out, and what is under way.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Branch, Checkout, Head, Oid, Repo};
use crate::base::repo_path::os_string;
use crate::base::{disk, wording};
use crate::finding::{Context, Result};

/// Something that git has started and not finished.
#[derive(Clone, Debug)]
pub struct Operation {
    pub kind: OperationKind,
    /// The branch that a rebase or bisect will return to.
    pub branch: Option<Branch>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OperationKind {
    Am,
    Bisect,
    CherryPick,
    Merge,
    Rebase,
    Revert,
}

impl OperationKind {
    pub fn subcommand(self) -> &'static str {
        match self {
            Self::Am => "am",
            Self::Bisect => "bisect",
            Self::CherryPick => "cherry-pick",
            Self::Merge => "merge",
            Self::Rebase => "rebase",
            Self::Revert => "revert",
        }
    }
}

/// The file that shows each operation, and the one that names the branch it started on.
const SIGNS: &[(&str, OperationKind, Option<&str>)] = &[
    ("rebase-merge", OperationKind::Rebase, Some("rebase-merge/head-name")),
    ("rebase-apply/applying", OperationKind::Am, None),
    ("rebase-apply", OperationKind::Rebase, Some("rebase-apply/head-name")),
    ("MERGE_HEAD", OperationKind::Merge, None),
    ("CHERRY_PICK_HEAD", OperationKind::CherryPick, None),
    ("REVERT_HEAD", OperationKind::Revert, None),
    ("sequencer", OperationKind::CherryPick, None),
    ("BISECT_LOG", OperationKind::Bisect, Some("BISECT_START")),
];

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
        if self.bare_setting(&primary.git_dir).is_none() {
            return Some(primary);
        }

        // A flipped `core.bare` leaves the index and the files, which a real bare layout never had.
        let is_flipped = primary.index_file().exists() && self.holds_files(&primary);
        is_flipped.then_some(primary)
    }

    /// The project's folder: the primary checkout, or in a bare layout the folder that stands for it.
    pub fn project_folder(&self) -> PathBuf {
        if let Some(primary) = self.primary() {
            return primary.root;
        }

        // `project/.bare` belongs to `project`; `project.git` is the project itself.
        let common = self.common_dir();
        let is_hidden =
            common.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        common.parent().filter(|_| is_hidden).unwrap_or(common).to_owned()
    }

    /// A word that is the project's alone on this machine: its folder's name, and a digest of its place.
    pub fn project_id(&self) -> Result<String> {
        let folder = self.project_folder();
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let digest = Oid::digest(self.common_dir().as_os_str().as_encoded_bytes())?;
        Ok(format!(
            "{}_{}",
            wording::identifier(name.trim_end_matches(".git"), 20),
            &digest.short()[..6]
        ))
    }

    /// Whether the folder holds some of what its HEAD has, and so is no stranger at that path.
    pub fn holds_files(&self, checkout: &Checkout) -> bool {
        let names = self.top_level_names(checkout).unwrap_or_default();
        names.is_empty() || names.iter().any(|name| disk::exists(&checkout.root.join(name)))
    }

    fn top_level_names(&self, checkout: &Checkout) -> Option<Vec<OsString>> {
        let commit = self.head(&checkout.git_dir).ok()?.commit?;
        let entries = self.tree_entries(self.commit(commit).ok()?.tree).ok()?;
        Some(entries.iter().map(|(name, _)| os_string(name)).collect())
    }

    /// The linked worktrees that git has registered.
    pub fn linked(&self) -> Result<Vec<Checkout>> {
        let git_dirs = disk::children(&self.common_dir().join("worktrees"))?;
        Ok(git_dirs
            .into_iter()
            .filter(|git_dir| git_dir.is_dir())
            .map(Checkout::registered_in)
            .collect())
    }

    /// The linked worktree that git has registered at `root`.
    pub fn linked_at(&self, root: &Path) -> Result<Option<Checkout>> {
        // Its own link spares a look at every other.
        let by_link = Checkout::without_files(root).pointed_at();
        if let Some(git_dir) = by_link
            && git_dir.parent() == Some(&self.common_dir().join("worktrees"))
            && Checkout::without_files(&git_dir).registered_root().as_deref() == Some(root)
        {
            return Ok(Some(Checkout { root: root.to_owned(), git_dir }));
        }
        Ok(self.linked()?.into_iter().find(|checkout| checkout.root == root))
    }

    /// Whether a new worktree can go at `root`.
    pub fn is_free(&self, root: &Path) -> Result<bool> {
        Ok(disk::is_vacant(root) && self.linked_at(root)?.is_none())
    }

    /// The primary checkout, if any, and the linked worktrees.
    pub fn checkouts(&self) -> Result<Vec<Checkout>> {
        Ok(self.primary().into_iter().chain(self.linked()?).collect())
    }

    pub fn head(&self, git_dir: &Path) -> Result<Head> {
        let place = Checkout::without_files(git_dir);
        let file = place.head_file();
        let content = if self.shared.reftable {
            match self.git_in(&place).run("symbolic-ref --quiet HEAD").answer()? {
                Some(name) => [b"ref: ", &name[..]].concat(),
                None => self.git_in(&place).run("rev-parse --verify HEAD").stdout()?,
            }
        } else {
            fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?
        };

        if let Some(branch) = content.strip_prefix(b"ref: ").and_then(Branch::from_full) {
            return Ok(Head { commit: self.tip(&branch)?, branch: Some(branch) });
        }
        let commit =
            Oid::parse(&content).with_context(|| format!("{} is damaged", file.display()))?;
        Ok(Head { branch: None, commit: Some(commit) })
    }

    pub fn operation(&self, checkout: &Checkout) -> Result<Option<Operation>> {
        for &(sign, kind, origin) in SIGNS {
            if !self.shows(checkout, sign)? {
                continue;
            }

            let origin = origin.and_then(|name| fs::read(checkout.git_dir.join(name)).ok());
            // One that started detached names a commit there.
            let name = origin.filter(|name| Oid::parse(name).is_err());
            let branch = name.and_then(|name| Branch::new(name.trim_ascii()));
            return Ok(Some(Operation { kind, branch }));
        }
        Ok(None)
    }

    fn shows(&self, checkout: &Checkout, sign: &str) -> Result<bool> {
        if self.shared.reftable && matches!(sign, "CHERRY_PICK_HEAD" | "REVERT_HEAD") {
            let found =
                self.git_in(checkout).run("rev-parse --verify --quiet").arg(sign).answer()?;
            return Ok(found.is_some());
        }
        Ok(checkout.git_dir.join(sign).exists())
    }

    /// In a reftable each HEAD costs a git, so one git first rules out most of them.
    fn possible_holders(&self, branch: &Branch) -> Result<Vec<Checkout>> {
        let mut checkouts = self.checkouts()?;

        let git = self.git().run("for-each-ref --count=1 --format=%(refname)%00%(worktreepath)");
        let listed = git.arg(branch.full_arg()).stdout()?;
        let Some(path) = listed.strip_prefix(&[&branch.full()[..], b"\0"].concat()[..]) else {
            // A branch that has no commit yet is not listed.
            return Ok(checkouts);
        };

        let path = path.strip_suffix(b"\n").unwrap_or(path);
        let named = (!path.is_empty()).then(|| disk::real_path(os_string(path).as_ref()));
        if named
            .as_ref()
            .is_none_or(|named| checkouts.iter().any(|checkout| checkout.root == *named))
        {
            let is_busy = |checkout: &Checkout| {
                SIGNS.iter().any(|sign| checkout.git_dir.join(sign.0).exists())
            };
            checkouts.retain(|checkout| {
                Some(&checkout.root) == named.as_ref()
                    || checkout.git_dir == self.common_dir()
                    || is_busy(checkout)
            });
        }
        Ok(checkouts)
    }

    /// The checkout that has `branch` checked out, or is rebasing or bisecting it.
    pub fn holder(&self, branch: &Branch) -> Result<Option<Checkout>> {
        if self.shared.reftable {
            return self.first_holder(self.possible_holders(branch)?, branch);
        }
        if let Some(primary) = self.first_holder(self.primary(), branch)? {
            return Ok(Some(primary));
        }

        // This is asked for each worktree that goes, so one small read rules out most of the others.
        let git_dirs = disk::children(&self.common_dir().join("worktrees"))?;
        let possible = git_dirs.into_iter().filter(|git_dir| {
            let head = fs::read(git_dir.join("HEAD")).unwrap_or_default();
            head.strip_prefix(b"ref: ").and_then(Branch::from_full).is_none_or(|on| on == *branch)
        });
        self.first_holder(possible.map(Checkout::registered_in), branch)
    }

    fn first_holder(
        &self,
        checkouts: impl IntoIterator<Item = Checkout>,
        branch: &Branch,
    ) -> Result<Option<Checkout>> {
        for checkout in checkouts {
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
}

impl Repo {
    /// The checkout that has the owner's ignored files: the primary one, or in a bare layout the target's.
    pub fn owners_checkout(&self, target: &Branch) -> Result<Option<Checkout>> {
        self.primary().map_or_else(|| self.holder(target), |primary| Ok(Some(primary)))
    }
}
