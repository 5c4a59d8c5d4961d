//! The user's hooks: running one, and holding one back from the git command that would run it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::run::Git;
use super::{Checkout, Repo};
use crate::base::disk;
use crate::base::escape::shell;
use crate::finding::Result;

/// A hook that comes after a change and may take long, such as a `post-merge` that installs packages.
/// git is given a folder of all the other hooks, so that this one can be run later.
pub struct HeldBack {
    others: TempDir,
    /// Where the user's hooks are.
    hooks: PathBuf,
    name: &'static str,
}

impl Repo {
    /// Runs one of the user's hooks in a checkout, if there is one.
    pub fn run_hook(&self, checkout: &Checkout, name: &str, args: &[String]) -> Result<()> {
        if !self.has_hook(&checkout.root, name) {
            return Ok(());
        }
        Git::new(&checkout.root).hook(name).args(args).change()
    }

    /// For a git that starts in `root`; `None` if it would run no such hook.
    pub fn hold_back(&self, root: &Path, name: &'static str) -> Result<Option<HeldBack>> {
        let hooks = self.hooks_folder(root);
        // One that the config names would run whatever the folder.
        if !disk::is_executable(&hooks.join(name)) || self.has_configured_hook(name) {
            return Ok(None);
        }

        let others = self.private_folder()?;
        for hook in disk::children(&hooks)? {
            let stand_in = others.path().join(hook.file_name().unwrap_or_default());
            // Hooks find their helpers by their own path, so a link would not do.
            if !hook.ends_with(name) && disk::is_executable(&hook) {
                fs::write(
                    &stand_in,
                    format!("#!/bin/sh\nexec {} \"$@\"\n", shell(hook.display())),
                )?;
                disk::change_mode(&stand_in, |_| 0o700)?;
            }
        }
        Ok(Some(HeldBack { others, hooks, name }))
    }
}

impl HeldBack {
    pub fn run(&self, repo: &Repo, root: &Path, args: &[String]) -> Result<()> {
        let mut git = Git::new(root);
        // `git worktree add` takes the hook of the checkout that it was started in.
        if repo.hooks_folder(root) != self.hooks {
            git = git.hooks_in(&self.hooks);
        }
        git.hook(self.name).args(args).change()
    }
}

impl Git {
    /// It must come before the subcommand.
    pub fn without(self, held_back: Option<&HeldBack>) -> Self {
        match held_back {
            Some(held_back) => self.hooks_in(held_back.others.path()),
            None => self,
        }
    }

    fn hooks_in(self, folder: &Path) -> Self {
        let mut setting = OsString::from("core.hooksPath=");
        setting.push(folder);
        self.arg("-c").arg(setting)
    }
}
