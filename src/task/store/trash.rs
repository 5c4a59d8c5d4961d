//! The private trash: what removal would have destroyed, until it is restored or expired.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fmt, fs};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Assignment, Shelf, json};
use crate::base::limits::size_in_words;
use crate::base::repo_path::RepoPath;
use crate::base::repo_path::stored_path;
use crate::base::{disk, relocate};
use crate::finding::{Code, Finding, Next, Result, ensure, hint};
use crate::git::{Branch, Head, Oid, Repo};

use super::layout::{self, TRASH as FOLDER, TRASH_MANIFEST as MANIFEST};
use super::{History, Note};
const SIZE: &str = "bytes";
/// Ends the id of an entry that nobody asked for, so that such can be found without reading any.
const RESCUED: &str = "-rescued";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Reaped,
    Abandoned,
    Repaired,
    Interrupted,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One removed worktree. Its folder holds this manifest, `files/` and the git directory, `git/`.
#[derive(Clone, Serialize, Deserialize)]
pub struct TrashEntry {
    pub id: String,
    pub name: String,
    pub cause: Cause,
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub time: Timestamp,
    /// Empty for a branch that had no worktree.
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    pub head: Head,
    /// The branch that went with it, and its commit.
    pub branch: Option<(Branch, Oid)>,
    pub assignment: Option<Assignment>,
    /// With the notes, a copy of the task's record. The entry may well outlive the record itself.
    pub history: History,
    pub notes: Vec<Note>,
    /// The commits, and the tree of staged content, that nothing else may hold.
    pub objects: Vec<Oid>,
    /// Tracked files that had been deleted.
    pub deleted: Vec<RepoPath>,
}

impl TrashEntry {
    /// An entry that holds nothing yet, and is not written yet.
    pub fn new(repo: &Repo, now: Timestamp, name: &str, cause: Cause) -> Self {
        Self {
            id: next_id(repo, now) + if cause == Cause::Interrupted { RESCUED } else { "" },
            name: name.to_owned(),
            cause,
            time: now,
            path: PathBuf::new(),
            head: Head::default(),
            branch: None,
            assignment: None,
            history: History::default(),
            notes: Vec::new(),
            objects: Vec::new(),
            deleted: Vec::new(),
        }
    }

    pub fn branch_name(&self) -> Option<&Branch> {
        self.branch.as_ref().map(|(branch, _)| branch)
    }

    pub fn branch_tip(&self) -> Option<Oid> {
        self.branch.as_ref().map(|(_, tip)| *tip)
    }

    /// The commits of its HEAD and its branch.
    pub fn tips(&self) -> Vec<Oid> {
        self.head.commit.into_iter().chain(self.branch_tip()).collect()
    }

    pub fn folder(&self, repo: &Repo) -> PathBuf {
        layout::path(repo, FOLDER).join(&self.id)
    }

    pub fn files(&self, repo: &Repo) -> PathBuf {
        self.folder(repo).join("files")
    }

    pub fn git_dir(&self, repo: &Repo) -> PathBuf {
        self.folder(repo).join("git")
    }

    /// Where its folder goes first if the trash is on another file system.
    pub fn beside(&self) -> PathBuf {
        self.path.with_file_name(format!(".msd-trash-{}", self.id))
    }

    fn ref_prefix(&self) -> String {
        format!("refs/msd/trash/{}/", self.id)
    }

    /// The refs that carry its objects through `git gc`.
    pub fn refs(&self, repo: &Repo) -> Result<Vec<(Vec<u8>, Oid)>> {
        repo.list_refs(self.ref_prefix().as_bytes())
    }

    /// Writes the manifest and the refs.
    pub fn write(&self, repo: &Repo) -> Result<()> {
        // It will hold ignored files, which are often secrets.
        json::write(repo, &self.folder(repo).join(MANIFEST), self)?;
        repo.keep_private(&layout::path(repo, FOLDER));

        let objects: BTreeSet<_> = self.objects.iter().copied().chain(self.tips()).collect();
        let prefix = self.ref_prefix();
        let refs: Vec<_> = objects.iter().map(|id| (format!("{prefix}{id}"), Some(*id))).collect();
        repo.set_refs(&refs)?;

        ensure!(self.refs(repo)?.len() >= refs.len(), "the trash's refs cannot be read back");
        Ok(())
    }

    /// Notes the size of an entry that is complete, so that no later command has to walk through it.
    pub fn measure(&self, repo: &Repo) -> Result<()> {
        let folder = self.folder(repo);
        Ok(fs::write(folder.join(SIZE), disk::size_below(&folder)?.to_string())?)
    }

    /// Deletes the entry for good, its manifest last, so that a second try finds what is left.
    pub fn delete(&self, repo: &Repo) -> Result<()> {
        relocate::remove(&self.files(repo))?;
        // A list that cannot be read names no ref, and those stay.
        let shelf = Shelf::read(repo, &self.git_dir(repo)).unwrap_or_default();
        repo.set_refs(&shelf.refs().map(|name| (name, None)).collect::<Vec<_>>())?;
        relocate::remove(&self.git_dir(repo))?;

        let names = self.refs(repo)?.into_iter().map(|(name, _)| name);
        let deletions: Vec<_> =
            names.map(|name| (String::from_utf8_lossy(&name).into_owned(), None)).collect();
        repo.set_refs(&deletions)?;

        Ok(relocate::remove(&self.folder(repo))?)
    }
}

/// The time and a number past the highest that is taken, so that ids sort in the order of removal.
fn next_id(repo: &Repo, now: Timestamp) -> String {
    let second = format!("{}-", now.strftime("%Y%m%d-%H%M%S"));
    let folders = disk::children(&layout::path(repo, FOLDER)).unwrap_or_default();
    let taken = folders.iter().filter_map(|folder| {
        folder
            .file_name()?
            .to_str()?
            .strip_prefix(&second)?
            .trim_end_matches(RESCUED)
            .parse::<u32>()
            .ok()
    });
    format!("{second}{:03}", taken.max().unwrap_or(0) + 1)
}

/// The entries, oldest first, and a finding for each that cannot be read.
pub fn entries(repo: &Repo) -> Result<(Vec<TrashEntry>, Vec<Finding>)> {
    let mut entries = Vec::new();
    let mut unreadable = Vec::new();

    for folder in disk::children(&layout::path(repo, FOLDER))? {
        // The folder's name counts, so that an edited manifest cannot aim a deletion elsewhere.
        let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match json::read::<TrashEntry>(repo, &folder.join(MANIFEST)) {
            Ok(Some(entry)) => entries.push(TrashEntry { id, ..entry }),
            Ok(None) => {}
            Err(error) => unreadable.extend(error.findings()),
        }
    }
    Ok((entries, unreadable))
}

/// The ids of the entries that an undo or a lost race has made.
pub fn rescued(repo: &Repo) -> BTreeSet<String> {
    let folders = disk::children(&layout::path(repo, FOLDER)).unwrap_or_default();
    let ids = folders.iter().filter_map(|folder| folder.file_name()?.to_str());
    ids.filter(|id| id.ends_with(RESCUED)).map(String::from).collect()
}

pub fn size(repo: &Repo) -> Result<u64> {
    let mut total = 0;
    for folder in disk::children(&layout::path(repo, FOLDER))? {
        let noted = fs::read_to_string(folder.join(SIZE)).ok().and_then(|text| text.parse().ok());
        total += noted.map_or_else(|| disk::size_below(&folder), Ok)?;
    }
    Ok(total)
}

/// The command that deletes all of it for good.
pub fn empty_command() -> Next {
    Next::owner("restore --expire 0")
}

/// The note for a trash that has grown so large that its owner will want to know.
pub fn note_if_large(repo: &Repo) -> Option<Finding> {
    const LARGE: u64 = 1 << 30;

    let bytes = size(repo).ok().filter(|bytes| *bytes >= LARGE)?;
    let older = Next::owner("restore --expire 14d");
    let hint = hint!(
        "`git msd restore` lists it; `{}` empties it, and `{older}` deletes only what is older than two weeks",
        empty_command()
    );
    Some(
        Finding::note(Code::LargeTrash, format!("the trash holds {}", size_in_words(bytes)))
            .hint(hint),
    )
}
