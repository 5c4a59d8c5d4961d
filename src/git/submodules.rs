//! A worktree's own clones of the submodules. Their repositories lie in its git directory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::checkout::read_pointer;
use super::run::{Git, fields};
use super::{Checkout, Gitlink, Oid, Repo, git_dir, set_in_file};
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
}

/// Whether the repository may have a hook, a worktree, a branch or a tag that did not come with its
/// clone. A new clone has one branch, and no other ref in a file of its own.
fn has_additions(git_dir: &Path) -> Result<bool> {
    let mut files = Vec::new();
    for folder in ["hooks", "worktrees", "refs/tags", "reftable"] {
        files.extend(disk::files_below(&git_dir.join(folder))?);
    }
    let has_one_branch = disk::files_below(&git_dir.join("refs/heads"))?.len() == 1;
    Ok(!has_one_branch
        || files.iter().any(|file| file.extension().is_none_or(|ending| ending != "sample")))
}

fn git_of(Checkout { root, git_dir }: &Checkout) -> Git {
    Git::new(root).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", root)
}

impl Repo {
    /// Empties the worktree's submodule at `path`, if a new clone would be as good:
    /// its remotes have all its commits, and each of its files is byte for byte HEAD's.
    pub fn drop_untouched_submodule(&self, worktree: &Checkout, path: &RepoPath) -> Result<()> {
        let root = path.on_disk(&worktree.root);
        let Some(module) = module_of(&root) else { return Ok(()) };
        let submodule = Checkout { root, git_dir: worktree.git_dir.join(module) };

        if git_dir::has_submodules(&submodule.git_dir) {
            for nested in Gitlink::all_in(git_of(&submodule)).unwrap_or_default() {
                self.drop_untouched_submodule(worktree, &path.join(nested.path.bytes()))?;
            }
        }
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
        let git = || git_of(submodule);
        let unpushed = git().run("rev-list -1 --all --reflog --not --remotes").stdout()?;
        let has_staged = git().run("diff-index --cached --quiet HEAD").answer()?.is_none();
        if !unpushed.is_empty()
            || has_staged
            || git_dir::has_submodules(git_dir)
            || has_additions(git_dir)?
        {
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
