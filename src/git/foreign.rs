//! One commit of another repository, fetched into a temporary one.

use tempfile::TempDir;

use super::run::Git;
use super::scratch::QUIET;
use super::{Files, GitEnvironment, Location, Oid, Repo};
use crate::base::privacy;
use crate::finding::Result;

pub struct Fetched {
    pub commit: Oid,
    pub files: Files,
    _folder: TempDir,
}

impl Repo {
    /// With this repository's settings for addresses and credentials. A path starts at its root.
    pub fn fetch_foreign(&self, address: &str, revision: &str) -> Result<Fetched> {
        let folder = privacy::temporary_folder()?;
        Git::new(folder.path()).run("init --quiet --bare --template=").stdout()?;

        let root = self.here.root.as_ref().unwrap_or(&self.here.git_dir);
        let settings = format!("include.path={}", self.common_dir().join("config").display());
        let git = || {
            Git::new(root)
                .env("GIT_DIR", folder.path())
                .config(&[&settings, "core.bare=true", "protocol.ext.allow=never"])
                .config(QUIET)
        };
        git()
            .run("fetch --quiet --depth=1 --no-tags --no-recurse-submodules --")
            .args([address, revision])
            .stdout()?;
        let commit = Oid::parse(git().run("rev-parse --verify FETCH_HEAD^{commit}").stdout()?)?;

        let repo = Self::open(Location::require(folder.path(), &[])?, &GitEnvironment::default())?;
        Ok(Fetched { commit, files: Files::of_commit(&repo, commit)?, _folder: folder })
    }
}
