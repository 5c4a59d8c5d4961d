//! Making a checkout of our own what a fresh clone would be, whatever a command has done in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::run::{Git, fields};
use super::scratch::QUIET;
use super::{Checkout, Gitlink, Oid, Repo};
use crate::base::repo_path::RepoPath;
use crate::base::{disk, relocate};
use crate::finding::Result;

/// The index as git msd last left it. Commands get a copy, so no bit that they set there lasts.
const OWN_INDEX: &str = "msd-index";

/// All else in the git directory is made again, or is a command's doing: a lock, a merge, a tag.
const LASTING: &[&str] = &["gitdir", "modules"];

/// What stands in for the user's global config while a command runs in the checkout.
const GLOBAL_SETTINGS: &str = "config.global";

/// Has the config files as `setup` left them.
const SAVED_SETTINGS: &str = "msd-settings";

/// Nothing may keep git from noticing that a file has changed.
const EXACT: &[&str] = &[
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    "core.untrackedCache=false",
];

fn own_index(checkout: &Checkout) -> PathBuf {
    checkout.git_dir.join(OWN_INDEX)
}

impl Checkout {
    pub fn global_settings_file(&self) -> PathBuf {
        self.git_dir.join(GLOBAL_SETTINGS)
    }

    /// Has each later [`Repo::overwrite`] leave git's settings as they are now.
    pub fn save_settings(&self) -> Result<()> {
        copy_settings(&self.git_dir, &self.git_dir.join(SAVED_SETTINGS))
    }

    pub fn forget_saved_settings(&self) -> Result<()> {
        Ok(relocate::remove(&self.git_dir.join(SAVED_SETTINGS))?)
    }
}

fn copy_settings(from: &Path, to: &Path) -> Result<()> {
    for name in ["config", GLOBAL_SETTINGS] {
        disk::unless_absent(relocate::copy_file(&from.join(name), &to.join(name)))?;
    }
    Ok(())
}

impl Repo {
    fn exact_git(&self, checkout: &Checkout) -> Git {
        self.git_in(checkout).env("GIT_INDEX_FILE", own_index(checkout)).config(QUIET).config(EXACT)
    }

    /// Makes the checkout a clone of the repository at `commit`. No hook runs. Files that are
    /// right already keep their times, so that builds stay warm.
    pub fn overwrite(&self, checkout: &Checkout, commit: Oid) -> Result<()> {
        for item in disk::children(&checkout.git_dir)? {
            let name = item.file_name().unwrap_or_default().to_string_lossy();
            let is_ours = name.starts_with("msd-") && !name.ends_with(".lock");
            if !is_ours && !LASTING.contains(&&*name) {
                relocate::remove(&item)?;
            }
        }
        self.lend_to(&checkout.git_dir)?;
        self.copy_refs_to(&checkout.git_dir, None)?;
        copy_settings(&checkout.git_dir.join(SAVED_SETTINGS), &checkout.git_dir)?;
        fs::write(checkout.head_file(), format!("{commit}\n"))?;
        self.link_keys(checkout)?;

        let git = || self.exact_git(checkout);
        git()
            .run("read-tree --reset -u --no-recurse-submodules")
            .arg(commit.to_string())
            .stdout()?;
        relocate::duplicate(&own_index(checkout), &checkout.index_file())?;
        self.overwrite_submodules(checkout, commit)
    }

    /// Has the next [`Self::overwrite`] write every file, as new attributes need.
    pub fn forget_files(&self, checkout: &Checkout) -> Result<()> {
        Ok(relocate::remove(&own_index(checkout))?)
    }

    /// Puts those that the user or `setup` has initialised at their gitlinks. If git cannot, they
    /// are emptied, as in a plain clone, and never left at another commit.
    fn overwrite_submodules(&self, checkout: &Checkout, commit: Oid) -> Result<()> {
        let gitlinks: Vec<_> =
            self.changes(None, commit)?.iter().filter_map(Gitlink::after).collect();
        if gitlinks.is_empty() {
            return Ok(());
        }

        let git =
            Git::new(&checkout.root).config(QUIET).config(EXACT).env("GIT_TERMINAL_PROMPT", "0");
        let forced = git.run("submodule update --quiet --checkout --force --recursive").stdout();
        if forced.and_then(|_| self.place_submodules(checkout, &gitlinks, &[])).is_err() {
            relocate::remove(&checkout.git_dir.join("modules"))?;
            for gitlink in gitlinks {
                disk::children(&gitlink.path.on_disk(&checkout.root))?
                    .iter()
                    .try_for_each(|item| relocate::remove(item))?;
            }
        }
        Ok(())
    }

    /// The tracked paths, with those of the submodules that are checked out.
    pub fn tracked_files(&self, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        let mut paths = Vec::new();
        // The first lists the gitlinks, in whose place the second has their files.
        for command in ["ls-files -z", "ls-files -z --recurse-submodules"] {
            paths.extend(
                fields(&self.exact_git(checkout).run(command).stdout()?).map(RepoPath::new),
            );
            if !checkout.root.join(".gitmodules").exists() {
                break;
            }
        }
        Ok(paths)
    }

    /// The tracked files that are no longer as [`Self::overwrite`] left them.
    pub fn edited_since_overwrite(&self, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        let output = self.exact_git(checkout).run("ls-files -z --modified").stdout()?;
        Ok(fields(&output).map(RepoPath::new).collect())
    }

    /// The address that the commit's `.gitmodules` gives each submodule, by the key of its setting.
    pub fn submodule_addresses(&self, commit: Oid) -> Result<BTreeMap<String, String>> {
        let git = self.git().run("config -z --blob").arg(format!("{commit}:.gitmodules"));
        let output = git.run(r"--get-regexp ^submodule\..*\.url$").answer()?.unwrap_or_default();
        let settings = fields(&output).map(String::from_utf8_lossy);
        Ok(settings
            .filter_map(|setting| {
                setting.split_once('\n').map(|(key, url)| (key.into(), url.into()))
            })
            .collect())
    }

    /// Whether a submodule could be cloned from this address.
    pub fn can_clone_submodule(&self, address: &str) -> bool {
        let git = self.git().env("GIT_TERMINAL_PROMPT", "0").env("GIT_PROTOCOL_FROM_USER", "0");
        git.run("ls-remote --").args([address, "HEAD"]).stdout().is_ok()
    }
}
