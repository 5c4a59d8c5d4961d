//! One checkout, and what its own files say: where it is, and whether it is still tied to git.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Branch, Oid};
use crate::base::repo_path::{os_string, stored_path};
use crate::base::{decode, disk};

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

impl Head {
    pub fn on(branch: &Branch, commit: Oid) -> Self {
        Self { branch: Some(branch.clone()), commit: Some(commit) }
    }
}

/// Whether a linked worktree and its git directory point at each other.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Sound,
    FolderGone,
    Broken(String),
}

/// The files in which an unfinished operation notes commits that nothing else may hold.
const COMMIT_NOTES: &[&str] = &[
    "ORIG_HEAD",
    "MERGE_HEAD",
    "MERGE_AUTOSTASH",
    "CHERRY_PICK_HEAD",
    "rebase-merge/autostash",
    "rebase-merge/orig-head",
    "rebase-apply/autostash",
];

impl Checkout {
    /// A git directory alone, for a git that reads no files.
    pub(super) fn without_files(git_dir: &Path) -> Self {
        Self { root: git_dir.to_owned(), git_dir: git_dir.to_owned() }
    }

    /// The checkout that a git directory names as its own. One that does not say where it is gets a
    /// root that does not exist.
    pub fn registered_in(git_dir: PathBuf) -> Self {
        let root = Self::without_files(&git_dir).registered_root();
        Self { root: root.unwrap_or_else(|| git_dir.join("unregistered")), git_dir }
    }

    pub fn link(&self) -> Link {
        if let Ok(None) = disk::unless_absent(fs::symlink_metadata(&self.root)) {
            return Link::FolderGone;
        }

        let cause = match (self.pointed_at(), self.registered_root()) {
            (Some(git_dir), _) if git_dir != self.git_dir => {
                format!("its .git file points at {}", git_dir.display())
            }
            (Some(_), Some(root)) if root == self.root => return Link::Sound,
            (Some(_), Some(root)) => {
                format!("it was moved or copied: git knows it as {}", root.display())
            }
            (Some(_), None) => "its git directory does not say where it is".to_owned(),
            (None, _) if self.has_dot_git() => "its .git is no link to this repository".to_owned(),
            (None, _) => "its .git file is gone".to_owned(),
        };
        Link::Broken(cause)
    }

    /// The folder that the git directory names as its own.
    pub(super) fn registered_root(&self) -> Option<PathBuf> {
        let dot_git = read_pointer(&self.git_dir.join("gitdir"), "")?;
        Some(dot_git.parent()?.to_owned())
    }

    /// The git directory that the folder's `.git` file names.
    pub fn pointed_at(&self) -> Option<PathBuf> {
        read_pointer(&self.root.join(".git"), "gitdir: ")
    }

    pub fn has_dot_git(&self) -> bool {
        disk::exists(&self.root.join(".git"))
    }

    /// Whether the folder now belongs to another repository or worktree.
    pub fn is_foreign(&self) -> bool {
        self.root.join(".git").is_dir()
            || self.pointed_at().is_some_and(|other| other != self.git_dir && other.exists())
    }

    /// git's own name for a linked worktree, which starts as its folder's.
    pub fn id(&self) -> String {
        self.git_dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    pub fn head_file(&self) -> PathBuf {
        self.git_dir.join("HEAD")
    }

    /// The reason given to `git worktree lock`, which may be empty.
    pub fn lock_reason(&self) -> Option<String> {
        let file = self.git_dir.join("locked");
        if !disk::exists(&file) {
            return None;
        }
        let reason = fs::read(&file).unwrap_or_default();
        Some(String::from_utf8_lossy(&reason).trim().to_owned())
    }

    /// The commit that an unfinished merge is bringing in.
    pub fn merging(&self) -> Option<Oid> {
        self.commits_in("MERGE_HEAD").first().copied()
    }

    /// The commits that an unfinished operation has noted in files of its own.
    pub fn noted_commits(&self) -> Vec<Oid> {
        COMMIT_NOTES.iter().flat_map(|name| self.commits_in(name)).collect()
    }

    fn commits_in(&self, name: &str) -> Vec<Oid> {
        let note = fs::read(self.git_dir.join(name)).unwrap_or_default();
        note.split(|&byte| byte == b'\n').filter_map(|line| Oid::parse(line).ok()).collect()
    }
}

/// The real path that one of git's one-line pointer files names.
pub(super) fn read_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let bytes = decode::read_bytes(fs::File::open(file).ok()?, 1 << 16).ok()?;
    let mut path = bytes.strip_prefix(prefix.as_bytes())?;
    while let [rest @ .., b'\n' | b'\r'] = path {
        path = rest;
    }
    if path.is_empty() {
        return None;
    }

    // A relative path starts from the folder that holds the pointer.
    Some(disk::real_path(&file.with_file_name("").join(os_string(path))))
}
