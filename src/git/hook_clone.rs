//! A throwaway clone in which the user's hooks see a commit that is about to be made.
//!
//! It borrows the repository's objects, settings and hooks, and has copies of its refs and of the
//! ignored files. So a hook finds HEAD on the real branch and its tools installed, and whatever it
//! commits, moves or overwrites goes when the clone goes.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
use tempfile::TempDir;

use super::run::{self, Git, fields};
use super::scratch::QUIET;
use super::{Branch, Checkout, Oid, Repo, is_repository};
use crate::base::limits::HOOK_COPY_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, parallel, relocate};
use crate::finding::{Context, Result};

/// The parts of the git directory that it shares, by links.
const SHARED: &[&str] = &["hooks", "info", "lfs"];

pub struct HookClone<'r> {
    repo: &'r Repo,
    checkout: Checkout,
    /// The ignored paths that were too large to copy.
    pub left_out: Vec<RepoPath>,
    copied: HashSet<RepoPath>,
    _folders: [TempDir; 2],
}

impl<'r> HookClone<'r> {
    /// With HEAD on `branch` at `tip`, and `tree` staged and on disk.
    pub fn new(
        repo: &'r Repo,
        branch: &Branch,
        tip: Oid,
        tree: Oid,
        model: Option<&Checkout>,
    ) -> Result<Self> {
        // Beside the model, a hook's `../` leads where it always has.
        let (checkout, folders) =
            repo.private_checkout(model.and_then(|model| model.root.parent()))?;
        let clone = Self {
            repo,
            checkout,
            left_out: Vec::new(),
            copied: HashSet::new(),
            _folders: folders,
        };

        clone.borrow_repository()?;
        clone.copy_refs(branch, tip)?;
        clone
            .git()
            .config(&["core.sparseCheckout=false"])
            .run("read-tree --reset -u")
            .arg(tree.to_string())
            .change()?;

        Ok(clone)
    }

    fn borrow_repository(&self) -> Result<()> {
        let common = self.repo.common_dir();
        let git_dir = &self.checkout.git_dir;
        let quoted = |path: PathBuf| run::quoted(path.as_os_str().as_encoded_bytes());

        fs::create_dir_all(git_dir.join("objects/info"))?;
        fs::write(git_dir.join("objects/info/alternates"), quoted(self.repo.objects_folder()))?;
        if common.join("shallow").exists() {
            fs::copy(common.join("shallow"), git_dir.join("shallow"))?;
        }

        // git takes the format from the file itself, and all else from what it includes too.
        let format = self.repo.config("extensions.objectFormat").unwrap_or("sha1".into());
        let included = common
            .join("config")
            .display()
            .to_string()
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n");
        let settings = format!(
            "[include]\npath = \"{included}\"\n[core]\nrepositoryFormatVersion = 1\nbare = false\n[extensions]\nobjectFormat = {format}\n[gc]\nauto = 0\n"
        );
        fs::write(git_dir.join("config"), settings)?;

        for name in SHARED.iter().filter(|name| common.join(name).exists()) {
            relocate::link_folder(&common.join(name), &git_dir.join(name))?;
        }
        Ok(())
    }

    fn copy_refs(&self, branch: &Branch, tip: Oid) -> Result<()> {
        let git_dir = &self.checkout.git_dir;
        let mut refs = self.repo.list_refs(b"refs/")?;
        refs.retain(|(name, _)| *name != branch.full() && !name.starts_with(b"refs/msd/"));
        refs.push((branch.full(), tip));

        let mut packed = Vec::new();
        for (name, id) in refs {
            packed.extend([format!("{id} ").as_bytes(), &name, b"\n"].concat());
        }
        fs::create_dir(git_dir.join("refs"))?;
        fs::write(git_dir.join("packed-refs"), packed)?;
        Ok(fs::write(self.checkout.head_file(), [b"ref: ", &branch.full()[..], b"\n"].concat())?)
    }

    /// Copies those of `model`'s ignored files and folders that it has none of yet.
    pub fn copy_ignored(&mut self, model: &Checkout) -> Result<()> {
        let git = self
            .repo
            .git_in(model)
            .run("ls-files -z --others --ignored --exclude-standard --directory");
        let mut paths: Vec<_> = fields(&git.stdout()?).map(RepoPath::new).collect();
        paths.sort_by(|one, other| one.parts().cmp(other.parts()));
        paths.dedup_by(|inner, outer| inner.is_within(outer));
        paths.retain(|path| !self.copied.contains(path));
        self.copied.extend(paths.iter().cloned());

        let mut measured: Vec<_> = paths
            .into_iter()
            .map(|path| (files_to_copy(&path.on_disk(&model.root)), path))
            .collect();
        measured.sort_by_key(|((bytes, _), _)| *bytes);

        let mut total = 0;
        let mut wanted = Vec::new();
        for ((bytes, files), path) in measured {
            total += bytes;
            if total > HOOK_COPY_BYTES {
                self.left_out.push(path);
            } else {
                wanted.extend(files);
            }
        }

        // Where the new tree has a file of its own, or one cannot be read, the hook does without.
        parallel::map_in_batches(&wanted, |file| self.copy_from(model, file).is_ok());
        Ok(())
    }

    fn copy_from(&self, model: &Checkout, file: &Path) -> Result<()> {
        let root = &self.checkout.root;
        let copy = root.join(file.strip_prefix(&model.root)?);
        if disk::exists(&copy) || disk::is_behind_link(&copy, root) {
            return Ok(());
        }

        // A link that names the model by its full path would lead back to the owner's files.
        let target = fs::read_link(file).unwrap_or_default();
        if let Ok(inside) = target.strip_prefix(&model.root) {
            fs::create_dir_all(copy.with_file_name(""))?;
            return Ok(relocate::link(&root.join(inside), &copy)?);
        }
        if is_virtualenv_script(file) {
            let [old, new] = [&model.root, root].map(|root| root.as_os_str().as_encoded_bytes());
            fs::create_dir_all(copy.with_file_name(""))?;
            fs::write(&copy, fs::read(file)?.replace(old, new))?;
            return Ok(fs::set_permissions(&copy, fs::metadata(file)?.permissions())?);
        }
        Ok(relocate::duplicate(file, &copy)?)
    }

    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// Its files as they are now, as a tree in the real repository.
    pub fn files_as_tree(&self) -> Result<Oid> {
        let git = || self.git().env("GIT_OBJECT_DIRECTORY", self.repo.common_dir().join("objects"));
        git().run("add --all").stdout()?;
        Oid::parse(git().run("write-tree").stdout()?)
    }

    fn git(&self) -> Git {
        Git::new(&self.checkout.root).config(QUIET)
    }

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

    /// The paths in which what is staged differs from `tree`.
    pub fn staged_besides(&self, tree: Oid) -> Result<Vec<RepoPath>> {
        let git =
            self.git().run("diff-index --cached --name-only -z").args([&tree.to_string(), "--"]);
        Ok(fields(&git.stdout().context("cannot tell what the hook has staged")?)
            .map(RepoPath::new)
            .collect())
    }
}

/// A virtualenv's scripts and editable installs name their checkout by its full path.
fn is_virtualenv_script(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_in_bin = file.parent().is_some_and(|folder| {
        folder.ends_with("bin") && folder.with_file_name("pyvenv.cfg").exists()
    });
    let is_text = || fs::read(file).is_ok_and(|bytes| !bytes.contains(&0));
    (is_in_bin || name.ends_with(".pth") || name.starts_with("__editable__"))
        && !file.is_symlink()
        && is_text()
}

/// The files at or below `path`, with their size. The count stops once it is past the limit.
fn files_to_copy(path: &Path) -> (u64, Vec<PathBuf>) {
    // cargo builds afresh in another folder, so a copy of its output would only cost time.
    let is_needless =
        |folder: &Path| is_repository(folder) || folder.join(".rustc_info.json").exists();
    let walk = walkdir::WalkDir::new(path).follow_root_links(false).into_iter();
    let entries =
        walk.filter_entry(|entry| !entry.file_type().is_dir() || !is_needless(entry.path()));

    let mut bytes = 0;
    let mut files = Vec::new();
    for entry in entries.flatten().filter(|entry| !entry.file_type().is_dir()) {
        bytes += entry.metadata().map_or(0, |meta| meta.len());
        if bytes > HOOK_COPY_BYTES {
            break;
        }
        files.push(entry.into_path());
    }
    (bytes, files)
}
