//! The repository's git settings as they were before a project's command began in a worktree. All
//! worktrees share those settings, so whatever the command changes in them has to be put back.

use std::collections::BTreeSet;

use super::layout;
use super::lease::{self, Lease};
use crate::base::{disk, relocate, token};
use crate::finding::Result;
use crate::git::{self, Repo};

/// git itself writes these as people push and check out, and a submodule or an LFS file that
/// `setup` has checked out does not work without them.
const SPARED: &[&str] = &["branch.", "submodule.", "lfs.", "filter.lfs."];

const COPY: &str = "settings-before";
/// Each command that relies on the copy holds a lease here.
const USERS: &str = "settings-users";
const TURN: &str = "settings-lock";

/// Commands that overlap share one snapshot. A second one could hold what the first command has set.
pub struct SettingsSnapshot(Lease);

/// A setting that was put back.
pub struct UndoneSetting {
    pub key: String,
    /// The last value that it had been given, unless it had been unset.
    pub value: Option<String>,
}

impl SettingsSnapshot {
    pub fn take(repo: &Repo) -> Result<Self> {
        let _turn = Lease::take(repo, &layout::path(repo, TURN))?;
        if !is_in_use(repo)? {
            relocate::copy_file(&repo.common_dir().join("config"), &layout::path(repo, COPY))?;
        }
        Lease::take_temporary(repo, &layout::path(repo, USERS).join(token::new())).map(Self)
    }

    pub fn restore(self, repo: &Repo) -> Result<Vec<UndoneSetting>> {
        let _turn = Lease::take(repo, &layout::path(repo, TURN))?;
        let undone = put_back(repo)?;
        drop(self.0);
        if !is_in_use(repo)? {
            relocate::remove(&layout::path(repo, COPY))?;
        }
        Ok(undone)
    }
}

fn is_in_use(repo: &Repo) -> Result<bool> {
    Ok(!lease::held_in(&layout::path(repo, USERS))?.is_empty())
}

/// The settings that have changed since a command was killed, with the copy from before that command.
/// The user may have changed some of them since, so they are not put back. The copy is reported once.
pub fn left_by_killed_command(repo: &Repo) -> Result<Option<(Vec<String>, std::path::PathBuf)>> {
    let copy = layout::path(repo, COPY);
    if !disk::exists(&copy) {
        return Ok(None);
    }
    let _turn = Lease::take(repo, &layout::path(repo, TURN))?;
    if is_in_use(repo)? || !disk::exists(&copy) {
        return Ok(None);
    }
    let keys: Vec<_> = changes(repo)?.into_iter().map(|change| change.key).collect();
    let kept = copy.with_extension("kept");
    relocate::move_over(&copy, &kept)?;
    Ok((!keys.is_empty()).then_some((keys, kept)))
}

struct ChangedSetting {
    key: String,
    before: Vec<std::ffi::OsString>,
    now: Vec<std::ffi::OsString>,
}

fn changes(repo: &Repo) -> Result<Vec<ChangedSetting>> {
    let (copy, config) = (layout::path(repo, COPY), repo.common_dir().join("config"));
    if std::fs::read(&copy)? == std::fs::read(&config)? {
        return Ok(Vec::new());
    }

    let (before, now) = (git::settings_in_file(&copy)?, git::settings_in_file(&config)?);
    let mut keys: BTreeSet<_> = before.keys().chain(now.keys()).collect();
    keys.retain(|key| {
        before.get(*key) != now.get(*key) && !SPARED.iter().any(|start| key.starts_with(start))
    });
    let change = |key: &String| ChangedSetting {
        key: key.clone(),
        before: before.get(key).cloned().unwrap_or_default(),
        now: now.get(key).cloned().unwrap_or_default(),
    };
    Ok(keys.into_iter().map(change).collect())
}

fn put_back(repo: &Repo) -> Result<Vec<UndoneSetting>> {
    let mut undone = Vec::new();
    for ChangedSetting { key, before, now } in changes(repo)? {
        git::set_values_in_file(&repo.common_dir().join("config"), &key, &before)?;
        undone.push(UndoneSetting {
            key,
            value: now.last().map(|value| value.display().to_string()),
        });
    }
    Ok(undone)
}
