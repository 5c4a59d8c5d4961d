//! The settings by which git itself would act: hooks, merge drivers, sharing and patience for locks.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::run::fields;
use super::{Branch, Checkout, Repo};
use crate::base::repo_path::os_string;
use crate::base::{disk, privacy, relocate};
use crate::finding::Context;
use crate::finding::Result;
use crate::git::run::Git;

/// How long a lock is waited for, unless git has been told to wait longer.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);

impl Repo {
    /// Where git looks for the hooks of a checkout.
    pub fn hooks_folder(&self, root: &Path) -> PathBuf {
        match self.config_path("core.hooksPath") {
            Some(path) => root.join(path),
            None => self.default_hooks_folder(),
        }
    }

    /// Whether git would run a hook of this name in the checkout at `root`.
    pub fn has_hook(&self, root: &Path, name: &str) -> bool {
        disk::is_executable(&self.hooks_folder(root).join(name)) || self.has_configured_hook(name)
    }

    /// The options that turn off the hooks which the config sets for `event`, or with none for any.
    /// `core.hooksPath` does not govern those.
    pub(super) fn configured_hooks_off(&self, event: Option<&str>) -> Vec<String> {
        let gix = self.gix();
        let config = gix.config_snapshot();
        let mut options = Vec::new();
        for section in config.plumbing().sections_by_name("hook").into_iter().flatten() {
            if let Some(name) = section.header().subsection_name()
                && section
                    .values("event")
                    .iter()
                    .any(|value| event.is_none_or(|event| *value == event))
            {
                options.extend(["-c".to_owned(), format!("hook.{name}.enabled=false")]);
            }
        }
        options
    }

    pub(super) fn has_configured_hook(&self, name: &str) -> bool {
        self.values_of("hook", "event").iter().any(|event| event == name)
    }

    /// Whether a checkout may have to pass a filter, which could need a key.
    pub fn has_required_filter(&self) -> bool {
        self.values_of("filter", "required").iter().any(|value| value == "true")
    }

    pub(super) fn merge_drivers(&self) -> Vec<String> {
        self.values_of("merge", "driver")
    }

    /// What a checkout filter looks for in the checkout's own git directory, and only the primary
    /// has: git-crypt's folder, and whatever `msd.keys` names.
    pub(super) fn keys(&self) -> Vec<String> {
        let mut names = self.values_of("msd", "keys");
        names.push("git-crypt".into());
        names.retain(|name| Path::new(name).file_name() == Some(name.as_ref()));
        names.retain(|name| self.common_dir().join(name).exists());
        names
    }

    pub(super) fn link_keys(&self, checkout: &Checkout) -> Result<()> {
        for name in self.keys() {
            let link = checkout.git_dir.join(&name);
            if !link.exists() {
                relocate::remove(&link)?;
                relocate::link_folder(&self.common_dir().join(name), &link)?;
            }
        }
        Ok(())
    }

    /// Every value of `section.*.key`.
    pub fn values_of(&self, section: &str, key: &str) -> Vec<String> {
        let gix = self.gix();
        let config = gix.config_snapshot();
        let sections = config.plumbing().sections_by_name(section).into_iter().flatten();
        sections.flat_map(|section| section.values(key)).map(|value| value.to_string()).collect()
    }

    /// The permission bits that `core.sharedRepository` gives others than a file's owner.
    pub fn shared_bits(&self) -> u32 {
        let key = "core.sharedRepository";
        match self.config(key).unwrap_or_default().to_lowercase().as_str() {
            "all" | "world" | "everybody" | "2" => 0o064,
            "group" => 0o060,
            octal if octal.starts_with('0') => u32::from_str_radix(octal, 8).unwrap_or(0) & 0o066,
            _ if self.config_flag(key) == Some(true) => 0o060,
            _ => 0,
        }
    }

    /// Opens one of our files or folders, and the folders above it, to those who share the repository.
    pub fn share(&self, path: &Path) {
        let bits = self.shared_bits();
        if bits == 0 || !path.starts_with(self.common_dir()) {
            return;
        }

        for path in path.ancestors().take_while(|path| *path != self.common_dir()) {
            open_to(bits, path);
        }
    }

    /// Closes one of our files or folders to all but this user, and the group that shares the
    /// repository. It is for whatever may hold a secret, such as the output of a command.
    pub fn keep_private(&self, path: &Path) {
        self.share(path);
        let open = if self.shared_bits() & 0o020 == 0 { 0o700 } else { 0o2770 };
        // What another member made is theirs to change, and is private already.
        let _ = disk::change_mode(path, |mode| mode & open);
    }

    /// Makes the folder for a checkout, closed to everyone who cannot read the repository.
    pub fn make_checkout_folder(&self, root: &Path) -> Result<()> {
        let new: Vec<_> = root.ancestors().take_while(|folder| !folder.exists()).collect();
        privacy::make_folder_like(self.common_dir(), root)
            .with_context(|| format!("cannot create {}", root.display()))?;

        // Otherwise `git add -A` in a repository around the new folder would take the worktrees in.
        if let Some(parent) = new.get(1)
            && parent.ancestors().any(|folder| disk::exists(&folder.join(".git")))
        {
            disk::write_atomically(&parent.join(".gitignore"), b"*\n")?;
        }

        // As git would, if it had made them.
        let group = self.shared_bits() & 0o060;
        for folder in new {
            if group != 0 && disk::mode(&folder.metadata()?) & 0o010 != 0 {
                open_to(group, folder);
            }
        }
        Ok(())
    }

    /// Waits a little for other gits to let go of a checkout and a branch. Returns the locks that stay.
    pub fn wait_for_locks(
        &self,
        checkout: Option<&Checkout>,
        branch: Option<&Branch>,
    ) -> Vec<PathBuf> {
        let stated = ["core.filesRefLockTimeout", "reftable.lockTimeout"]
            .map(|key| self.config(key)?.parse().ok());
        let patience = stated
            .into_iter()
            .flatten()
            .map(Duration::from_millis)
            .fold(LOCK_PATIENCE, Duration::max);
        let start = Instant::now();

        loop {
            let locks = self.blocking_locks(checkout, branch);
            if locks.is_empty() || start.elapsed() >= patience {
                return locks;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn open_to(bits: u32, path: &Path) {
    // A folder can be entered by whoever may read it, and hands its group on.
    let bits = if path.is_dir() { bits | (bits & 0o044) >> 2 | 0o2000 } else { bits };
    // What another member made is theirs to change, and is shared already.
    let _ = disk::change_mode(path, |mode| mode | bits);
}

/// A setting as git sees it from `folder`, which need not be in a repository.
pub fn users_setting(folder: &Path, key: &str) -> Option<String> {
    let value = Git::new(folder).run("config --null --get").arg(key).answer().ok()??;
    Some(String::from_utf8_lossy(&value).trim_end_matches('\0').to_owned())
}

/// Sets or unsets a key in one config file, which works however damaged the repository is.
pub fn set_in_file(file: &Path, key: &str, value: Option<&OsStr>) -> Result<()> {
    with_config_file(file, |git| match value {
        Some(value) => git.args(["--replace-all", "--", key]).arg(value).change(),
        None => git.args(["--unset-all", "--", key]).change(),
    })
}

/// Gives a key exactly these values.
pub fn set_values_in_file(file: &Path, key: &str, values: &[OsString]) -> Result<()> {
    set_in_file(file, key, values.first().map(OsString::as_os_str))?;
    for value in values.iter().skip(1) {
        with_config_file(file, |git| git.args(["--add", "--", key]).arg(value).change())?;
    }
    Ok(())
}

/// The values of each key in one config file.
pub fn settings_in_file(file: &Path) -> Result<BTreeMap<String, Vec<OsString>>> {
    let output = with_config_file(file, |git| git.run("--list -z").stdout())?;
    let mut settings = BTreeMap::<_, Vec<_>>::new();
    for setting in fields(&output) {
        // A key that stands alone is a flag that is set.
        let (key, value) = setting.split_once_str("\n").unwrap_or((setting, b"true"));
        settings.entry(key.to_str_lossy().into_owned()).or_default().push(os_string(value));
    }
    Ok(settings)
}

fn with_config_file<T>(file: &Path, job: impl FnOnce(Git) -> Result<T>) -> Result<T> {
    let nowhere = privacy::temporary_folder()?;
    job(Git::new(nowhere.path()).env("GIT_DIR", nowhere.path()).run("config --file").arg(file))
}
