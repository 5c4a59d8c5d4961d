//! A private checkout that lasts for one command. Results are built in it, so that nobody's own
//! checkout is ever half way through a merge or a rebase. git does not list it as a worktree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::run::{Git, fields};
use super::{Checkout, Oid, Repo};
use crate::base::repo_path::{RepoPath, os_string};
use crate::base::{disk, privacy, relocate};
use crate::finding::{Context, Result};

/// In the common git directory. Each name in it starts with the id of the process that made it.
const SCRATCH_FOLDER: &str = "msd/tmp";

/// Nothing here may run a hook, leave a trace in the repository, or start a daemon.
pub(super) const QUIET: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "index.sparse=false",
    "maintenance.auto=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
];
const SPARSE: &[&str] = &["core.sparseCheckout=true", "core.sparseCheckoutCone=false"];

pub struct Scratch<'r> {
    repo: &'r Repo,
    pub checkout: Checkout,
    _folders: [TempDir; 2],
}

pub enum Replayed {
    Commit(Oid),
    Conflicts(Vec<RepoPath>),
}

impl Repo {
    /// A temporary folder that the next owner's command removes if this one is killed. Inside the
    /// repository, the user's `includeIf "gitdir:…"` settings apply to it too.
    pub(super) fn private_folder(&self) -> Result<TempDir> {
        let home = if self.is_rehearsal() {
            std::env::temp_dir()
        } else {
            self.common_dir().join(SCRATCH_FOLDER)
        };
        fs::create_dir_all(&home)?;
        self.share(&home);
        Ok(privacy::temporary(&format!("{}-", std::process::id())).tempdir_in(home)?)
    }

    /// Two empty folders that point at each other as a checkout and its git directory. The files go
    /// into `parent` if they can, and else into the system's temporary folder.
    pub(super) fn private_checkout(
        &self,
        parent: Option<&Path>,
    ) -> Result<(Checkout, [TempDir; 2])> {
        // TypeScript passes over any path that has `.git` in it.
        let builder = privacy::temporary(".msd-hook-");
        let beside = parent.and_then(|parent| builder.tempdir_in(parent).ok());
        let files = beside.map_or_else(|| builder.tempdir(), Ok)?;
        let git_dir = self.private_folder()?;

        let checkout =
            Checkout { root: disk::real_path(files.path()), git_dir: git_dir.path().to_owned() };
        let dot_git = checkout.root.join(".git");
        fs::write(checkout.git_dir.join("gitdir"), super::git_dir::as_line(&dot_git))?;

        // Through a `.git` file, git would export GIT_DIR to hooks, and a `git init` in a hook's
        // tests would then damage the repository.
        if relocate::link(&checkout.git_dir, &dot_git).is_err() {
            checkout.write_link()?;
        }
        self.link_keys(&checkout)?;
        Ok((checkout, [files, git_dir]))
    }

    /// Whether it is one that a command has made for a hook to run in.
    pub fn is_private(&self) -> bool {
        self.common_dir().parent().is_some_and(|parent| parent.ends_with(SCRATCH_FOLDER))
    }
}

impl<'r> Scratch<'r> {
    fn new(repo: &'r Repo) -> Result<Self> {
        let (checkout, folders) = repo.private_checkout(None)?;
        fs::write(
            checkout.git_dir.join("commondir"),
            repo.common_dir().as_os_str().as_encoded_bytes(),
        )?;
        fs::write(checkout.head_file(), "ref: refs/heads/.invalid\n")?;
        if repo.shared.reftable {
            fs::create_dir(checkout.git_dir.join("reftable"))?;
        }

        Ok(Self { repo, checkout, _folders: folders })
    }

    /// Detached at `commit`, with only the files that a merge reads: attributes, and the scripts
    /// that merge drivers name.
    pub fn with_attributes(repo: &'r Repo, commit: Oid) -> Result<Self> {
        let scratch = Self::new(repo)?;
        let mut patterns = String::from(".gitattributes\n");
        for word in repo.merge_drivers().iter().flat_map(|driver| driver.split_whitespace()) {
            patterns += &format!("/{}\n", word.trim_matches(['"', '\'']).trim_start_matches("./"));
        }
        disk::write_atomically(
            &scratch.checkout.git_dir.join("info/sparse-checkout"),
            patterns.as_bytes(),
        )?;

        scratch.detach_at(commit)?;
        scratch.git().config(SPARSE).run("read-tree --reset -u HEAD").change()?;
        Ok(scratch)
    }

    /// Removes those that killed commands have left. Only the holder of the owner's lock may.
    pub fn clear_leftovers(repo: &Repo, is_running: impl Fn(u32) -> bool) {
        let home = repo.common_dir().join(SCRATCH_FOLDER);
        // Another member of a shared repository may own what is there; it harms nobody.
        for git_dir in disk::children(&home).unwrap_or_default() {
            let name = git_dir.file_name().unwrap_or_default().to_string_lossy();
            if name.split('-').next().and_then(|maker| maker.parse().ok()).is_some_and(&is_running)
            {
                continue;
            }
            let dot_git = fs::read(git_dir.join("gitdir"))
                .map(|line| PathBuf::from(os_string(line.trim_ascii_end())));
            if let Ok(dot_git) = dot_git
                && fs::read_link(&dot_git).is_ok_and(|target| target == git_dir)
            {
                let _ = relocate::remove(&dot_git.with_file_name(""));
            }
            let _ = relocate::remove(&git_dir);
        }
    }

    /// Writes the file where HEAD is one; in a reftable it takes git.
    fn detach_at(&self, commit: Oid) -> Result<()> {
        if self.repo.shared.reftable {
            return self.git().run("update-ref --no-deref HEAD").arg(commit.to_string()).change();
        }
        Ok(fs::write(self.checkout.head_file(), format!("{commit}\n"))?)
    }

    fn git(&self) -> Git {
        self.repo.git_in(&self.checkout).config(QUIET).args(self.repo.configured_hooks_off(None))
    }

    /// Replays exactly these commits, in this order, on HEAD. One that has become empty is dropped.
    pub fn replay(&self, commits: &[Oid]) -> Result<Replayed> {
        let todo = self.checkout.git_dir.join("msd-todo");
        let picks: String = commits.iter().map(|commit| format!("pick {commit}\n")).collect();
        fs::write(&todo, format!("noop\n{picks}"))?;

        let mut git = self.git().config(SPARSE).config(&["rebase.missingCommitsCheck=ignore"]);
        if self.repo.is_rehearsal() {
            git = git.config(&["commit.gpgSign=false", "notes.rewrite.rebase=false"]);
        }
        let result = git
            .env("GIT_SEQUENCE_EDITOR", r#"cat "$MSD_TODO" >"#)
            .env("MSD_TODO", todo)
            .run("rebase --quiet --interactive --empty=drop --no-autostash --no-autosquash --no-update-refs HEAD")
            .stdout();

        if let Err(error) = result {
            let unmerged = self.git().run("diff-files -z --name-only --diff-filter=U").stdout()?;
            let paths: BTreeSet<_> = fields(&unmerged).map(RepoPath::new).collect();
            return if paths.is_empty() {
                Err(error)
            } else {
                Ok(Replayed::Conflicts(paths.into_iter().collect()))
            };
        }
        let head = self.repo.head(&self.checkout.git_dir)?;
        Ok(Replayed::Commit(head.commit.context("the rebase left no commit")?))
    }
}
