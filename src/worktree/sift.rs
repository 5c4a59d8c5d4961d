//! The only code that deletes a worktree's files. A file stays unless it is proven to be HEAD's,
//! byte for byte, or is both ignored and disposable.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::disk;
use crate::git::{self, Dirt, Kind, Oid, Repo};
use crate::pattern::PathGlob;
use crate::repo_path::RepoPath;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sieve {
    head: Option<Oid>,
    /// What git calls changed, which covers a change of mode.
    edited: Vec<RepoPath>,
    ignored: Vec<RepoPath>,
    disposable: Vec<String>,
}

struct Mesh {
    tracked: HashMap<RepoPath, Oid>,
    /// The folders that hold source files, whatever they are called.
    source_folders: HashSet<RepoPath>,
    ignored: HashSet<RepoPath>,
    disposable: Vec<PathGlob>,
}

impl Sieve {
    pub fn new(head: Option<Oid>, dirt: Option<&Dirt>, disposable: &[PathGlob]) -> Self {
        let edited = dirt.iter().flat_map(|dirt| dirt.paths()).cloned().collect();
        let ignored = dirt.map(|dirt| dirt.ignored.clone()).unwrap_or_default();
        Self {
            head,
            edited,
            ignored,
            disposable: disposable.iter().map(PathGlob::to_string).collect(),
        }
    }

    fn mesh(&self, repo: &Repo) -> Result<Mesh> {
        let files = self.head.map(|head| repo.changes(None, head)).transpose()?.unwrap_or_default();
        let blobs = files.iter().filter_map(|file| {
            Some((file.path.clone(), file.new.filter(|new| new.kind != Kind::Submodule)?.id))
        });
        let mut tracked: HashMap<_, _> = blobs.collect();
        let sources = tracked.keys().filter(|path| !path.name().starts_with(".git"));
        let source_folders = sources.flat_map(|path| path.ancestors().skip(1)).collect();
        for path in &self.edited {
            tracked.remove(path);
        }
        let disposable =
            self.disposable.iter().filter_map(|glob| glob.clone().try_into().ok()).collect();
        Ok(Mesh {
            tracked,
            source_folders,
            ignored: self.ignored.iter().cloned().collect(),
            disposable,
        })
    }

    /// The files under `root` that must be kept. With `delete`, all the others are deleted.
    pub fn sift(&self, repo: &Repo, root: &Path, delete: bool) -> Result<Vec<RepoPath>> {
        let mesh = self.mesh(repo)?;
        let (mut kept, mut folders, mut pending) =
            (Vec::new(), vec![root.to_owned()], disk::children(root)?);
        while let Some(file) = pending.pop() {
            let path = RepoPath::inside(root, &file).unwrap_or_default();
            let is_link_file = path.bytes() == b".git" && file.is_file();
            if disk::is_folder(&file) && !git::is_repository(&file) && path.bytes() != b".git" {
                pending.extend(disk::children(&file)?);
                folders.push(file);
            } else if disk::is_folder(&file) || !(is_link_file || mesh.lets_go(repo, &path, &file))
            {
                kept.push(path);
            } else if delete && std::fs::remove_file(&file).is_err() {
                // What cannot be deleted, such as a file in a read-only folder, is simply kept.
                kept.push(path);
            }
        }
        for folder in folders.iter().rev().filter(|_| delete) {
            let _ = std::fs::remove_dir(folder);
        }
        kept.sort();
        Ok(kept)
    }
}

impl Mesh {
    fn lets_go(&self, repo: &Repo, path: &RepoPath, file: &Path) -> bool {
        if let Some(&blob) = self.tracked.get(path) {
            return repo.hash_file(file).is_ok_and(|own| own == blob)
                || is_checked_out_with_crlf(repo, file, blob);
        }
        path.ancestors().any(|above| self.ignored.contains(&above))
            && self.disposable.iter().any(|glob| self.disposes(glob, path))
    }

    /// `**/build/**` means build output: not an ignored `.env` in a `build/` that holds source files.
    fn disposes(&self, glob: &PathGlob, path: &RepoPath) -> bool {
        let names_folder = |folder: &RepoPath| {
            glob.matches(folder)
                || glob.as_str().ends_with("/**") && glob.matches(&folder.join("_"))
        };
        glob.covers(path)
            && path
                .parent()
                .ancestors()
                .filter(names_folder)
                .all(|folder| !self.source_folders.contains(&folder))
    }
}

/// Whether the file is the blob with each `\n` made `\r\n`, as git writes text on Windows.
fn is_checked_out_with_crlf(repo: &Repo, file: &Path, blob: Oid) -> bool {
    let limit = crate::limits::CHANGED_FILE_BYTES;
    let compare = || -> Result<bool> {
        let own = crate::text::read_bytes(std::fs::File::open(file)?, limit)?;
        let blob = repo.blob(blob, limit)?;
        Ok(own == blob.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]))
    };
    repo.config_flag("core.autocrlf") == Some(true)
        && !file.is_symlink()
        && file.is_file()
        && compare().unwrap_or(false)
}
