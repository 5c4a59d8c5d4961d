//! The repository's git settings as they were before a project's command began in a worktree. All
//! worktrees share those settings, so whatever the command changes in them has to be put back.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;

use super::{json, lock_file};
use crate::base::relocate;
use crate::finding::Result;
use crate::git::{self, Repo};

/// git itself writes these as people push and check out, and a submodule or an LFS file that
/// `setup` has checked out does not work without them.
const SPARED: &[&str] = &["branch.", "submodule.", "lfs.", "filter.lfs."];

/// Commands that overlap share one snapshot. A second one could hold what the first command has set.
pub struct SettingsSnapshot {
    config: PathBuf,
    copy: PathBuf,
    _users: File,
}

/// A setting that was put back.
pub struct UndoneSetting {
    pub key: String,
    /// The last value that it had been given, unless it had been unset.
    pub value: Option<String>,
}

impl SettingsSnapshot {
    pub fn take(repo: &Repo) -> Result<Self> {
        let config = repo.common_dir().join("config");
        let copy = json::path(repo, "settings-before");
        let users = lock_file::open(repo, &copy.with_extension("lock"))?;
        if users.try_lock().is_ok() {
            relocate::copy_file(&config, &copy)?;
            users.unlock()?;
        }
        users.lock_shared()?;
        Ok(Self { config, copy, _users: users })
    }

    pub fn restore(self) -> Result<Vec<UndoneSetting>> {
        let mut undone = Vec::new();
        if std::fs::read(&self.copy)? == std::fs::read(&self.config)? {
            return Ok(undone);
        }

        let before = git::settings_in_file(&self.copy)?;
        let now = git::settings_in_file(&self.config)?;
        for key in before.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
            if before.get(key) == now.get(key) || SPARED.iter().any(|start| key.starts_with(start))
            {
                continue;
            }
            git::set_values_in_file(&self.config, key, before.get(key).map_or(&[], Vec::as_slice))?;
            let value = now.get(key).and_then(|values| values.last());
            let value = value.map(|value| value.display().to_string());
            undone.push(UndoneSetting { key: key.clone(), value });
        }
        Ok(undone)
    }
}
