//! The user's hooks: running one, and holding one back from the git command that would run it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::ids::Branch;
use super::run::Git;
use super::run::OWNER_MARK;
use super::settings::set_in_file;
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
    /// What turns off those of that name which the config sets.
    options: Vec<String>,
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
        if !self.has_hook(root, name) {
            return Ok(None);
        }

        let others = self.stand_ins(&hooks, name)?;
        Ok(Some(HeldBack { others, hooks, name, options: self.configured_hooks_off(Some(name)) }))
    }

    /// A folder that runs each of the hooks in `hooks`, but for the one named.
    fn stand_ins(&self, hooks: &Path, except: &str) -> Result<TempDir> {
        let folder = self.private_folder()?;
        for hook in disk::children(hooks)? {
            // Hooks find their helpers by their own path, so a link would not do.
            if !hook.ends_with(except) && disk::is_executable(&hook) {
                let stand_in = folder.path().join(hook.file_name().unwrap_or_default());
                write_script(&stand_in, &format!("exec {} \"$@\"", shell(hook.display())))?;
            }
        }
        Ok(folder)
    }

    /// Runs a hook so that the gits which it starts in this repository refuse to move `kept`.
    pub fn run_hook_keeping(
        &self,
        root: &Path,
        name: &str,
        args: &[String],
        kept: &Branch,
    ) -> Result<()> {
        const ON_REF: &str = "reference-transaction";
        let hooks = self.hooks_folder(root);
        let folder = self.stand_ins(&hooks, ON_REF)?;

        // Another owner's command that the hook starts has a mark of its own, and its own gate.
        let script = format!(
            r#"updates=$(cat)
if [ "$1" = prepared ] && [ "${OWNER_MARK}" = {mark} ] && printf '%s\n' "$updates" |
  KEPT={full} awk '$3 == ENVIRON["KEPT"] && $1 != $2 {{ found = 1 }} END {{ exit !found }}'
then
  echo {refusal} >&2
  exit 1
fi
[ -x {users} ] || exit 0
printf '%s\n' "$updates" | {users} "$@""#,
            mark = std::process::id(),
            full = shell(format!("refs/heads/{kept}")),
            refusal = shell(format!(
                "a hook may not move {kept}, which takes only commits that have passed the gate"
            )),
            users = shell(hooks.join(ON_REF).display()),
        );
        write_script(&folder.path().join(ON_REF), &script)?;

        let settings = folder.path().join("settings");
        set_in_file(&settings, "core.hooksPath", Some(folder.path().as_os_str()))?;

        // The condition spares the other repositories that a hook may work in.
        let pattern = globset::escape(&self.common_dir().to_string_lossy());
        let include = |end: &str| {
            format!("--config-env=includeIf.gitdir:{pattern}{end}.path=MSD_HOOK_SETTINGS")
        };
        Git::new(root)
            .env("MSD_HOOK_SETTINGS", settings)
            .args([include(""), include("/")])
            .hook(name)
            .args(args)
            .change()
    }
}

impl HeldBack {
    /// The hook may not move the branch `kept`.
    pub fn run(
        &self,
        repo: &Repo,
        root: &Path,
        args: &[String],
        kept: Option<&Branch>,
    ) -> Result<()> {
        if let Some(kept) = kept {
            return repo.run_hook_keeping(root, self.name, args, kept);
        }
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
            Some(held_back) => self.hooks_in(held_back.others.path()).args(&held_back.options),
            None => self,
        }
    }

    fn hooks_in(self, folder: &Path) -> Self {
        let mut setting = OsString::from("core.hooksPath=");
        setting.push(folder);
        self.arg("-c").arg(setting)
    }
}

fn write_script(file: &Path, code: &str) -> Result<()> {
    fs::write(file, format!("#!/bin/sh\n{code}\n"))?;
    Ok(disk::change_mode(file, |_| 0o700)?)
}
