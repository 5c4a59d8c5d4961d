//! A private checkout that lasts for one command. Results are built in it, so that nobody's own
//! checkout is ever half way through a merge or a rebase. git does not list it as a worktree.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::run::{Git, fields};
use super::{Branch, Checkout, Oid, Repo};
use crate::base::repo_path::{RepoPath, os_string};
use crate::base::{disk, relocate};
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
        Ok(tempfile::Builder::new().prefix(&format!("{}-", std::process::id())).tempdir_in(home)?)
    }
}

impl<'r> Scratch<'r> {
    /// Its files go into `parent` if they can, and else into the system's temporary folder.
    fn new(repo: &'r Repo, parent: Option<&Path>) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".git-msd-");
        let beside = parent.and_then(|parent| builder.tempdir_in(parent).ok());
        let files = beside.map_or_else(|| builder.tempdir(), Ok)?;

        let git_dir = repo.private_folder()?;

        let checkout =
            Checkout { root: disk::real_path(files.path()), git_dir: git_dir.path().to_owned() };
        fs::write(
            checkout.git_dir.join("commondir"),
            repo.common_dir().as_os_str().as_encoded_bytes(),
        )?;
        fs::write(
            checkout.git_dir.join("gitdir"),
            checkout.root.join(".git").as_os_str().as_encoded_bytes(),
        )?;
        fs::write(checkout.head_file(), "ref: refs/heads/.invalid\n")?;
        if repo.shared.reftable {
            fs::create_dir(checkout.git_dir.join("reftable"))?;
        }

        // Through a `.git` file, git would export GIT_DIR to hooks, and a `git init` in a hook's
        // tests would then damage the repository.
        if relocate::link(&checkout.git_dir, &checkout.root.join(".git")).is_err() {
            checkout.write_link()?;
        }
        repo.link_keys(&checkout)?;
        Ok(Self { repo, checkout, _folders: [files, git_dir] })
    }

    /// Detached at `commit`, with only the files that a merge reads: attributes, and the scripts
    /// that merge drivers name.
    pub fn with_attributes(repo: &'r Repo, commit: Oid) -> Result<Self> {
        let scratch = Self::new(repo, None)?;
        let mut patterns = String::from(".gitattributes\n");
        for word in repo.merge_drivers().iter().flat_map(|driver| driver.split_whitespace()) {
            patterns += &format!("/{}\n", word.trim_matches(['"', '\'']).trim_start_matches("./"));
        }
        disk::write_atomically(
            &scratch.checkout.git_dir.join("info/sparse-checkout"),
            patterns.as_bytes(),
        )?;

        scratch.point_head(
            format!("{commit}\n").as_bytes(),
            "update-ref --no-deref HEAD",
            commit.to_string().into(),
        )?;
        scratch.git().config(SPARSE).run("read-tree --reset -u HEAD").change()?;
        Ok(scratch)
    }

    /// What a hook would see just before a commit: HEAD on `branch`, and `tree` staged and on disk.
    /// The ignored files of `model`, such as installed packages, are there as links.
    pub fn before_commit(
        repo: &'r Repo,
        branch: &Branch,
        tree: Oid,
        model: Option<&Checkout>,
    ) -> Result<Self> {
        // Beside the model, a hook's `../` leads where it always has.
        let scratch = Self::new(repo, model.and_then(|model| model.root.parent()))?;
        scratch.point_head(
            &[b"ref: ", &branch.full()[..], b"\n"].concat(),
            "symbolic-ref HEAD",
            branch.full_arg(),
        )?;
        scratch
            .git()
            .config(&["core.sparseCheckout=false"])
            .run("read-tree --reset -u")
            .arg(tree.to_string())
            .change()?;

        if let Some(model) = model {
            scratch.link_ignored(model)?;
        }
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
            let dot_git =
                fs::read(git_dir.join("gitdir")).map(|path| PathBuf::from(os_string(&path)));
            if let Ok(dot_git) = dot_git
                && fs::read_link(&dot_git).is_ok_and(|target| target == git_dir)
            {
                let _ = relocate::remove(&dot_git.with_file_name(""));
            }
            let _ = relocate::remove(&git_dir);
        }
    }

    /// Writes the file where HEAD is one; in a reftable it takes git.
    fn point_head(&self, content: &[u8], command: &'static str, target: OsString) -> Result<()> {
        if self.repo.shared.reftable {
            return self.git().run(command).arg(target).change();
        }
        Ok(fs::write(self.checkout.head_file(), content)?)
    }

    fn link_ignored(&self, model: &Checkout) -> Result<()> {
        let git = self
            .repo
            .git_in(model)
            .run("ls-files -z --others --ignored --exclude-standard --directory");
        for path in fields(&git.stdout()?).map(RepoPath::new) {
            let original = path.on_disk(&model.root);

            // A pattern such as `target/` matches no link, so the folder itself is a real one.
            let items = if disk::is_folder(&original) {
                disk::children(&original).unwrap_or_default()
            } else {
                vec![original]
            };
            for item in items {
                let link = self.checkout.root.join(item.strip_prefix(&model.root)?);
                // Where the new tree has a file of its own, or links cannot be made, the hook does without.
                if !disk::is_behind_link(&link, &self.checkout.root) {
                    let _ = fs::create_dir_all(link.with_file_name(""))
                        .and_then(|()| relocate::link(&item, &link));
                }
            }
        }
        Ok(())
    }

    fn git(&self) -> Git {
        self.repo.git_in(&self.checkout).config(QUIET)
    }

    /// Runs one of the user's hooks here.
    pub fn run_hook(&self, name: &str, args: &[&OsStr]) -> Result<()> {
        Git::new(&self.checkout.root).env("GIT_EDITOR", ":").hook(name).args(args).change()
    }

    /// Has hooks see a merge of `commit` as under way.
    pub fn note_merging(&self, commit: Oid) -> Result<()> {
        Ok(fs::write(self.checkout.git_dir.join("MERGE_HEAD"), format!("{commit}\n"))?)
    }

    pub fn message_file(&self) -> PathBuf {
        self.checkout.git_dir.join("MERGE_MSG")
    }

    pub fn staged_tree(&self) -> Result<Oid> {
        Oid::parse(self.git().run("write-tree").stdout()?)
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
