//! A git directory that borrows a repository's objects and settings, and has copies of its refs.
//! Whatever a command commits, tags or configures there stays there.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::{Branch, Oid, Repo, run};
use crate::base::relocate;
use crate::finding::Result;

impl Repo {
    /// Makes `git_dir` such a directory, all but its HEAD and its refs.
    pub(super) fn lend_to(&self, git_dir: &Path) -> Result<()> {
        let common = self.common_dir();
        let objects = run::quoted(self.objects_folder().as_os_str().as_encoded_bytes());
        fs::create_dir_all(git_dir.join("objects/info"))?;
        fs::write(git_dir.join("objects/info/alternates"), objects)?;

        fs::create_dir_all(git_dir.join("info"))?;
        for name in ["shallow", "info/attributes", "info/exclude", "info/grafts"] {
            if common.join(name).exists() {
                fs::copy(common.join(name), git_dir.join(name))?;
            }
        }
        self.link_into(git_dir, "lfs")?;

        // git takes the format from the file itself, and all else from what it includes too.
        let format = self.config("extensions.objectFormat").unwrap_or("sha1".into());
        let settings = format!(
            "{}[core]\nrepositoryFormatVersion = 1\nbare = false\n\
             [extensions]\nobjectFormat = {format}\n[gc]\nauto = 0\n",
            include_section(&[&common.join("config")])
        );
        Ok(fs::write(git_dir.join("config"), settings)?)
    }

    /// Shares one folder of the repository's git directory, if it has that.
    pub(super) fn link_into(&self, git_dir: &Path, name: &str) -> Result<()> {
        let folder = self.common_dir().join(name);
        if folder.exists() {
            relocate::link_folder(&folder, &git_dir.join(name))?;
        }
        Ok(())
    }

    /// With `moved`, that branch is at another commit there.
    pub(super) fn copy_refs_to(&self, git_dir: &Path, moved: Option<(&Branch, Oid)>) -> Result<()> {
        let mut refs = BTreeMap::from_iter(self.list_refs(b"refs/")?);
        refs.retain(|name, _| !name.starts_with(b"refs/msd/"));
        refs.extend(moved.map(|(branch, tip)| (branch.full(), tip)));
        if let Some((_, tip)) = self.remote_default()? {
            refs.insert(b"refs/remotes/origin/HEAD".to_vec(), tip);
        }

        let mut packed = Vec::new();
        for (name, id) in refs {
            packed.extend([format!("{id} ").as_bytes(), &name, b"\n"].concat());
        }
        fs::create_dir_all(git_dir.join("refs"))?;
        Ok(fs::write(git_dir.join("packed-refs"), packed)?)
    }
}

/// The part of a git config file that takes in these other files.
pub fn include_section(files: &[&Path]) -> String {
    let mut section = String::from("[include]\n");
    for file in files {
        let path = file.display().to_string();
        let path = path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        section += &format!("path = \"{path}\"\n");
    }
    section
}
