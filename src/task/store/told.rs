//! What each agent in a worktree has been told already. The marks are safe to delete.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::finding::{Context, Result};
use crate::git::Oid;

const FOLDER: &str = "msd-told";

/// One agent's marks, in the worktree's git directory.
pub struct Told {
    folder: PathBuf,
    agent: String,
}

impl Told {
    pub fn new(git_dir: &Path, agent: String) -> Self {
        Self { folder: git_dir.join(FOLDER), agent }
    }

    /// What any agent there has been told.
    pub fn anyone(git_dir: &Path) -> Self {
        Self::new(git_dir, "anyone".into())
    }

    /// Notes that an agent is there which hooks will tell its news.
    pub fn note_listener(git_dir: &Path) -> Result<()> {
        Ok(fs::create_dir_all(git_dir.join(FOLDER))?)
    }

    pub fn has_listener(git_dir: &Path) -> bool {
        git_dir.join(FOLDER).exists()
    }

    /// Marks `topic` as told, and says whether it was news. Of two hooks at once, only one hears yes.
    pub fn mark(&self, topic: &str) -> Result<bool> {
        let mark = self
            .folder
            .join(Oid::digest(format!("{}\0{topic}", self.agent).as_bytes())?.to_string());
        if mark.exists() {
            return Ok(false);
        }
        match fs::create_dir_all(&self.folder).and_then(|()| File::create_new(&mark)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            made => made.map(|_| true).with_context(|| format!("cannot write {}", mark.display())),
        }
    }
}
