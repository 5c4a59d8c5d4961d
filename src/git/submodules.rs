//! A worktree's own clones of the submodules. Their repositories lie in its git directory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::checkout::read_pointer;
use super::run::{Git, fields};
use super::{Checkout, Oid, Repo, git_dir, set_in_file};
use crate::base::repo_path::RepoPath;
use crate::base::{disk, relocate};
use crate::finding::Result;

/// Where the submodule in `folder` has its repository, from its worktree's git directory. Its link
/// ends in `worktrees/ID/modules/NAME`, and still does after the worktree has moved.
fn module_of(folder: &Path) -> Option<PathBuf> {
    let linked = read_pointer(&folder.join(".git"), "gitdir: ")?;
    let module: PathBuf = linked.iter().skip_while(|part| *part != "worktrees").skip(2).collect();
    module.starts_with("modules").then_some(module)
}

impl Checkout {
    /// Ties each submodule to its repository in this git directory. `has_moved` says that the
    /// worktree's folder is not the one that the submodules' settings name.
    pub fn relink_submodules(&self, has_moved: bool) -> Result<()> {
        if !git_dir::has_submodules(&self.git_dir) {
            return Ok(());
        }

        let links =
            disk::files_below(&self.root)?.into_iter().filter(|file| file.ends_with(".git"));
        for root in links.map(|link| link.with_file_name("").components().collect::<PathBuf>()) {
            let Some(module) = module_of(&root) else { continue };
            let submodule = Checkout { root, git_dir: self.git_dir.join(module) };
            let is_tied = submodule.pointed_at().as_ref() == Some(&submodule.git_dir);
            if submodule.git_dir.exists() && (has_moved || !is_tied) {
                let settings = submodule.git_dir.join("config");
                set_in_file(&settings, "core.worktree", Some(submodule.root.as_os_str()))?;
                submodule.write_link()?;
            }
        }
        Ok(())
    }

    /// The commit that the submodule at `path` has checked out, if it is checked out.
    pub fn submodule_commit(&self, path: &RepoPath) -> Option<Oid> {
        let folder = path.on_disk(&self.root);
        if !disk::exists(&folder.join(".git")) {
            return None;
        }
        Oid::parse(&Git::new(&folder).run("rev-parse --verify HEAD").stdout().ok()?).ok()
    }

    /// Puts those of these submodules that the user has initialised at their gitlinks. git may fetch
    /// for that, and overwrites no edit.
    pub fn update_submodules(&self, paths: &[&RepoPath]) -> Result<()> {
        Git::new(&self.root)
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .run("submodule update --quiet --checkout --recursive --jobs 4 --")
            .args(paths.iter().map(|path| path.on_disk(Path::new("."))))
            .stdout()
            .map(drop)
    }
}

impl Repo {
    /// Empties the worktree's submodule at `path`, if a new clone would be as good:
    /// its remotes have all its commits, and each of its files is byte for byte HEAD's.
    pub fn drop_untouched_submodule(&self, worktree: &Checkout, path: &RepoPath) -> Result<()> {
        let root = path.on_disk(&worktree.root);
        let Some(module) = module_of(&root) else { return Ok(()) };
        let submodule = Checkout { root, git_dir: worktree.git_dir.join(module) };

        // One that git cannot read is kept.
        if let Ok(Some(files)) = self.untouched_files(&submodule) {
            for file in &files {
                relocate::remove(file)?;
                disk::remove_empty_parents(file, &submodule.root);
            }
            relocate::remove(&submodule.git_dir)?;
            disk::remove_empty_parents(&submodule.git_dir, &worktree.git_dir);
        }
        Ok(())
    }

    fn untouched_files(&self, submodule: &Checkout) -> Result<Option<Vec<PathBuf>>> {
        let Checkout { root, git_dir } = submodule;
        let git = || Git::new(root).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", root);
        let unpushed = git().run("rev-list -1 --all --reflog --not --remotes").stdout()?;
        let has_staged = git().run("diff-index --cached --quiet HEAD").answer()?.is_none();
        if !unpushed.is_empty() || has_staged || git_dir::has_submodules(git_dir) {
            return Ok(None);
        }

        let listing = git().run("ls-tree -r -z --format=%(objectname):%(path) HEAD").stdout()?;
        let mut blobs = HashMap::new();
        for (id, path) in
            fields(&listing).filter_map(|field| bstr::ByteSlice::split_once_str(field, ":"))
        {
            blobs.insert(RepoPath::new(path).on_disk(root), Oid::parse(id)?);
        }
        let files = disk::files_below(root)?;
        let is_untouched = |file: &PathBuf| {
            *file == root.join(".git")
                || self.hash_file(file).is_ok_and(|blob| blobs.get(file) == Some(&blob))
        };
        Ok(files.iter().all(is_untouched).then_some(files))
    }
}
