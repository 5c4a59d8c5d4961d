//! Remote branches: where they were last seen, fetching them, and pushing to one.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::run::Git;
use super::{Branch, Oid, Repo};
use crate::finding::Result;

/// A branch on a remote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteBranch {
    pub remote: String,
    pub branch: Branch,
}

impl RemoteBranch {
    fn tracking_ref(&self) -> String {
        format!("refs/remotes/{self}")
    }
}

impl fmt::Display for RemoteBranch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.remote, self.branch)
    }
}

impl Repo {
    /// The branch's upstream, or else its namesake on `origin`.
    pub fn upstream(&self, branch: &Branch) -> RemoteBranch {
        let remote = self.config(&format!("branch.{branch}.remote")).unwrap_or("origin".into());
        let merge = self.config(&format!("branch.{branch}.merge")).and_then(Branch::new);
        RemoteBranch { remote, branch: merge.unwrap_or(branch.clone()) }
    }

    pub fn upstream_tip(&self, branch: &Branch) -> Result<Option<Oid>> {
        self.last_seen(&self.upstream(branch))
    }

    pub fn last_seen(&self, remote: &RemoteBranch) -> Result<Option<Oid>> {
        if Branch::new(remote.to_string()).is_none() {
            return Ok(None);
        }
        self.ref_target(remote.tracking_ref().as_bytes())
    }

    pub fn has_remotes(&self) -> bool {
        !self.values_of("remote", "url").is_empty()
    }

    pub fn remote_url(&self, remote: &str) -> Option<String> {
        self.config(&format!("remote.{remote}.url"))
    }

    /// Where git would push the branch; failing that, the remote of `target`.
    pub fn push_remote(&self, branch: &Branch, target: &Branch) -> String {
        let own = self.config(&format!("branch.{branch}.pushRemote"));
        own.or_else(|| self.config("remote.pushDefault")).unwrap_or(self.upstream(target).remote)
    }

    /// Brings these branches of one remote up to date, and forgets those that are gone.
    pub fn fetch(&self, remote: &str, branches: &[&Branch]) -> Result<()> {
        // Only a pattern may match nothing.
        let refspec = |branch| format!("+refs/heads/{branch}*:refs/remotes/{remote}/{branch}*");
        let git =
            self.as_the_caller().run("fetch --quiet --prune --no-tags --no-write-fetch-head --");
        git.arg(remote).args(branches.iter().map(refspec)).change()
    }

    /// Where the branch is on the remote now. Nobody is asked for a password a second time.
    pub fn ask_remote(&self, branch: &RemoteBranch) -> Result<Option<Oid>> {
        let name = format!("refs/heads/{}", branch.branch);
        let git = self.as_the_caller().env("GIT_TERMINAL_PROMPT", "0").run("ls-remote --");
        let listed = git.args([&branch.remote, &name]).stdout()?;
        let listed = String::from_utf8_lossy(&listed);
        let found = listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .find(|(_, found)| *found == name);
        found.map(|(id, _)| Oid::parse(id)).transpose()
    }

    /// With a `lease`, it replaces that commit and no other; without, it only adds.
    pub fn push(&self, to: &RemoteBranch, commit: Oid, lease: Option<Oid>) -> Result<()> {
        let destination = format!("refs/heads/{}", to.branch);
        let lease = lease.map(|lease| format!("--force-with-lease={destination}:{lease}"));
        let git = self.as_the_caller().run("push --quiet --no-force-if-includes").args(lease);
        git.args(["--", &to.remote, &format!("{commit}:{destination}")]).change()?;

        // A clone of a single branch tracks no other.
        if self.last_seen(to)? != Some(commit) {
            self.set_refs(&[(to.tracking_ref(), Some(commit))])?;
        }
        Ok(())
    }

    /// git where the caller stands, from where hooks and relative remotes are found.
    pub(super) fn as_the_caller(&self) -> Git {
        Git::new(self.here.root.as_ref().unwrap_or(&self.here.git_dir))
    }
}
