//! Everything that changes a repository. Callers read the result back.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::run::{Git, joined};
use super::{Branch, Change, Checkout, EntryKind, Head, Oid, Repo};
use crate::base::disk;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;

/// How work reaches its target.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    Merge,
    FfOnly,
    Squash,
}

/// A way to move a checkout's HEAD, index and files together.
pub enum Move<'a> {
    FastForward,
    Merge {
        message: &'a str,
    },
    Squash {
        message: &'a str,
    },
    /// Point the current branch somewhere else.
    Reset,
    /// Check out this branch, and point it at the commit.
    Switch(&'a Branch),
    /// Replay what came after `after` onto the commit.
    Rebase {
        after: Oid,
    },
}

impl Repo {
    /// `action` names the move in the reflog.
    pub fn move_checkout(
        &self,
        checkout: &Checkout,
        how: &Move<'_>,
        to: Oid,
        action: &str,
    ) -> Result<()> {
        let git = || Git::new(&checkout.root).env("GIT_REFLOG_ACTION", action);
        let merge = || -> Result<Git> {
            // `mergeOptions` can make git exit 0 with HEAD unmoved.
            let branch = self.head(&checkout.git_dir)?.branch;
            let unset = branch
                .map(|branch| format!("--config-env=branch.{branch}.mergeoptions=MSD_NO_OPTIONS"));
            let git = git().env("MSD_NO_OPTIONS", "").args(unset);
            Ok(git.run("merge --quiet --no-edit --no-autostash --no-overwrite-ignore"))
        };

        let to = to.to_string();
        match how {
            Move::FastForward => merge()?.args(["--ff-only", &to]).change(),
            Move::Merge { message } => {
                merge()?.args(["--no-ff", "-s", "ort", "-m", message, &to]).change()
            }
            Move::Squash { message } => {
                merge()?.args(["--ff", "--squash", "-s", "ort", &to]).change()?;
                git().run("commit --quiet -m").arg(message).change()
            }
            Move::Reset => {
                // Unlike a merge, a reset takes a file that was merely touched for an edited one.
                git().run("update-index -q --refresh").answer()?;
                git().run("reset --quiet --keep --no-recurse-submodules").args([&to, "--"]).change()
            }
            Move::Switch(branch) => {
                let git =
                    git().run("checkout --quiet --no-overwrite-ignore --no-recurse-submodules -B");
                git.arg(branch.short_arg()).args([&to, "--"]).change()
            }
            Move::Rebase { after } => {
                let git = git()
                    .run("rebase --quiet --merge --no-autostash --no-autosquash --no-fork-point");
                git.args(["--no-update-refs", "--onto", &to, &after.to_string()]).change()
            }
        }
    }

    pub fn abort_rebase(&self, checkout: &Checkout) -> Result<()> {
        Git::new(&checkout.root).run("rebase --abort").change()
    }

    /// Forgets a merge without touching the index or the files.
    pub fn forget_merge(&self, checkout: &Checkout) -> Result<()> {
        self.git_in(checkout).run("merge --quit").change()?;
        Ok(disk::remove(&checkout.git_dir.join("SQUASH_MSG"))?)
    }

    /// Gives `paths` the index entries of HEAD, and writes the files among them that are `absent`.
    pub fn put_back(
        &self,
        checkout: &Checkout,
        paths: &[RepoPath],
        absent: &[RepoPath],
    ) -> Result<()> {
        if !paths.is_empty() {
            let git = self.git_in(checkout).env("GIT_LITERAL_PATHSPECS", "1");
            git.run("reset --quiet HEAD --pathspec-from-file=- --pathspec-file-nul")
                .input(joined(paths))
                .change()?;
        }
        if !absent.is_empty() {
            let git = self.git_in(checkout).run("checkout-index --quiet --index -z --stdin");
            // It exits 1 for a path that a sparse checkout leaves out.
            git.input(joined(absent)).answer()?;
        }
        Ok(())
    }

    /// The tree of a clean merge.
    pub fn merged_tree(&self, ours: Oid, theirs: Oid) -> Result<Oid> {
        let git = self.git().run("merge-tree --write-tree --no-messages");
        Oid::parse(git.args([ours.to_string(), theirs.to_string()]).stdout()?)
    }

    /// A new tree that holds the blobs of `changes`, so that a ref can keep them.
    pub fn bundle_blobs(&self, changes: &[Change]) -> Result<Option<Oid>> {
        let mut listing = BTreeSet::new();
        for entry in changes.iter().filter_map(|change| change.new) {
            if entry.kind != EntryKind::Submodule && self.has_object(entry.id) {
                listing.insert(format!("100644 blob {0}\t{0}\n", entry.id));
            }
        }
        if listing.is_empty() {
            return Ok(None);
        }

        let listing: String = listing.into_iter().collect();
        let tree = self.git().run("mktree").input(listing.into()).stdout()?;
        Oid::parse(tree).map(Some)
    }

    /// A commit that no ref holds yet, signed if the user's commits are.
    pub fn write_commit(&self, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
        let sign = (self.config_flag("commit.gpgSign") == Some(true)).then_some("-S");
        let parents = parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]);
        let git = self.git().run("commit-tree").args(sign).args(parents);
        Oid::parse(git.args(["-m", message, &tree.to_string()]).stdout()?)
    }

    /// Moves a branch if it is still at `old`, or creates it if it is still absent.
    pub fn set_branch(
        &self,
        branch: &Branch,
        old: Option<Oid>,
        new: Oid,
        reason: &str,
    ) -> Result<()> {
        // A bare repository keeps no reflogs unless asked, and the audit reads them.
        let log =
            (self.config_flag("core.logAllRefUpdates") != Some(false)).then_some("--create-reflog");
        let git =
            self.git().run("update-ref --no-deref -m").arg(reason).args(log).arg(branch.full_arg());
        git.args([new.to_string(), old.map(String::from).unwrap_or_default()]).change()
    }

    /// Deletes a branch if it is still at `tip`.
    pub fn delete_branch(&self, branch: &Branch, tip: Oid) -> Result<()> {
        self.git()
            .run("update-ref --no-deref -d")
            .arg(branch.full_arg())
            .arg(tip.to_string())
            .change()?;
        if ["remote", "merge"]
            .iter()
            .any(|key| self.config(&format!("branch.{branch}.{key}")).is_some())
        {
            // Left over, the section is harmless; so a held `config.lock` is no failure.
            let _ = self
                .git()
                .run("config --local --remove-section")
                .arg(format!("branch.{branch}"))
                .change();
        }

        Ok(())
    }

    /// Sets refs and, for `None`, deletes them, all at once.
    pub fn set_refs(&self, refs: &[(String, Option<Oid>)]) -> Result<()> {
        let line = |(name, id): &(String, Option<Oid>)| match id {
            Some(id) => format!("update {name} {id}\n"),
            None => format!("delete {name}\n"),
        };
        if refs.is_empty() {
            return Ok(());
        }

        self.git()
            .run("update-ref --stdin")
            .input(refs.iter().map(line).collect::<String>().into())
            .change()
    }

    /// Adds a worktree on an existing branch, with its files.
    pub fn add_worktree(&self, path: &Path, branch: &Branch) -> Result<()> {
        let git = Git::new(self.here.root.as_ref().unwrap_or(&self.here.git_dir));
        git.run("worktree add --quiet --").arg(path).arg(branch.short_arg()).change()
    }

    /// Adds a detached worktree that has no files yet.
    pub fn add_bare_worktree(&self, path: &Path, commit: Oid) -> Result<()> {
        let git = self.git().run("worktree add --quiet --no-checkout --detach --");
        git.arg(path).arg(commit.to_string()).change()
    }

    /// Points HEAD at its branch or commit, and touches nothing else.
    pub fn set_head(&self, checkout: &Checkout, head: &Head) -> Result<()> {
        match (&head.branch, head.commit) {
            (Some(branch), _) => {
                self.git_in(checkout).run("symbolic-ref HEAD").arg(branch.full_arg()).change()
            }
            (None, Some(id)) => {
                self.git_in(checkout).run("update-ref --no-deref HEAD").arg(id.to_string()).change()
            }
            (None, None) => Ok(()),
        }
    }

    /// Writes the index and the files of HEAD, over whatever is there.
    pub fn populate(&self, checkout: &Checkout) -> Result<()> {
        self.git_in(checkout).run("read-tree --reset -u --no-recurse-submodules HEAD").change()
    }
}

/// Sets or unsets a key in one config file, which works however damaged the repository is.
pub fn set_in_file(file: &Path, key: &str, value: Option<&std::ffi::OsStr>) -> Result<()> {
    let nowhere = tempfile::tempdir()?;
    let git =
        Git::new(nowhere.path()).env("GIT_DIR", nowhere.path()).run("config --file").arg(file);
    match value {
        Some(value) => git.args(["--replace-all", key]).arg(value).change(),
        None => git.args(["--unset-all", key]).change(),
    }
}
