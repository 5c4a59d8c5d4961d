//! Remote branches: where they were last seen, and fetching them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::run::Git;
use super::{Branch, Oid, Repo};
use crate::finding::Result;

/// A branch on a remote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteBranch {
    /// A remote's name, or as `gh pr checkout` leaves it, an address.
    pub remote: String,
    pub branch: Branch,
}

use super::{Project, set_in_file};

impl RemoteBranch {
    pub(super) fn tracking_ref(&self) -> Option<String> {
        Branch::new(self.to_string())
            .filter(|_| !is_address(&self.remote))
            .map(|name| format!("refs/remotes/{name}"))
    }

    /// Where we note it if git does not: for an address, and for a remote that pushes elsewhere
    /// than it fetches from.
    pub(super) fn own_ref(&self) -> Result<String> {
        Ok(format!(
            "refs/msd/remotes/{}/{}",
            Oid::digest(self.remote.as_bytes())?.short(),
            self.branch
        ))
    }
}

pub(super) fn is_address(remote: &str) -> bool {
    remote.contains(':') || remote.starts_with(['/', '.'])
}

impl fmt::Display for RemoteBranch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // An address may hold a token.
        match Project::at(&self.remote) {
            Some(Project { host, path }) => write!(f, "{host}/{path}:{}", self.branch),
            None => {
                write!(f, "{}/{}", self.remote.rsplit('@').next().unwrap_or_default(), self.branch)
            }
        }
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
        self.last_fetched(&self.upstream(branch))
    }

    fn last_fetched(&self, remote: &RemoteBranch) -> Result<Option<Oid>> {
        remote.tracking_ref().map_or(Ok(None), |name| self.ref_target(name.as_bytes()))
    }

    /// In the repository that a push to it goes to.
    pub fn last_seen(&self, remote: &RemoteBranch) -> Result<Option<Oid>> {
        match self.ref_target(remote.own_ref()?.as_bytes())? {
            None => self.last_fetched(remote),
            found => Ok(found),
        }
    }

    /// The commits at which it has been seen, newest first, as far as git's reflogs go. A remote
    /// that is only an address has no tracking branch: it is fetched into `branch` itself.
    pub fn ever_seen(&self, remote: &RemoteBranch, branch: Option<&Branch>) -> Result<Vec<Oid>> {
        let mut log = Vec::new();
        if let (None, Some(branch)) = (remote.tracking_ref(), branch) {
            log = self.branch_log(branch)?;
            log.retain(|entry| entry.message.starts_with("fetch "));
        }
        for name in remote.tracking_ref().into_iter().chain([remote.own_ref()?]) {
            log.extend(self.log(self.common_dir(), name.as_bytes())?);
        }
        Ok(log.iter().rev().flat_map(|entry| [Some(entry.new), entry.old]).flatten().collect())
    }

    /// Each remote's branch of this name that has been fetched.
    pub fn on_remotes(&self, branch: &Branch) -> Result<Vec<(RemoteBranch, Oid)>> {
        let end = format!("/{branch}");
        let mut found = Vec::new();
        for (name, tip) in self.list_refs(b"refs/remotes/")? {
            let name = String::from_utf8_lossy(&name);
            let remote =
                name.strip_prefix("refs/remotes/").and_then(|rest| rest.strip_suffix(&end));
            let remote = remote.filter(|remote| self.remote_url(remote).is_some());
            found.extend(remote.map(|remote| {
                (RemoteBranch { remote: remote.into(), branch: branch.clone() }, tip)
            }));
        }
        Ok(found)
    }

    /// Has git pull its namesake from there, and push it there.
    pub fn track(&self, upstream: &RemoteBranch) -> Result<()> {
        let RemoteBranch { remote, branch } = upstream;
        for (key, value) in
            [("remote", remote), ("pushRemote", remote), ("merge", &format!("refs/heads/{branch}"))]
        {
            set_in_file(
                &self.common_dir().join("config"),
                &format!("branch.{branch}.{key}"),
                Some(value.as_ref()),
            )?;
        }
        Ok(())
    }

    pub fn has_remotes(&self) -> bool {
        !self.values_of("remote", "url").is_empty()
    }

    pub fn remote_url(&self, remote: &str) -> Option<String> {
        self.config(&format!("remote.{remote}.url"))
    }

    /// Brings these branches of one remote up to date, and forgets those that are gone.
    pub fn fetch(&self, remote: &str, branches: &[&Branch]) -> Result<()> {
        if is_address(remote) {
            return self.fetch_pushed(remote, branches);
        }
        self.fetch_into(remote, branches, |branch| Ok(format!("refs/remotes/{remote}/{branch}")))
    }

    /// As [`Self::fetch`], from where a push goes, if git does not keep track of that.
    pub fn fetch_pushed(&self, remote: &str, branches: &[&Branch]) -> Result<()> {
        let own_ref = |branch: &Branch| {
            RemoteBranch { remote: remote.into(), branch: branch.clone() }.own_ref()
        };
        if let Some(address) = self.untracked_push_address(remote)? {
            return self.fetch_into(&address, branches, own_ref);
        }

        // The remote may once have pushed elsewhere.
        let mut stale = branches
            .iter()
            .map(|branch| Ok((own_ref(branch)?, None)))
            .collect::<Result<Vec<_>>>()?;
        stale.retain(|(name, _)| matches!(self.ref_target(name.as_bytes()), Ok(Some(_))));
        if stale.is_empty() { Ok(()) } else { self.set_refs(&stale) }
    }

    fn fetch_into(
        &self,
        source: &str,
        branches: &[&Branch],
        place: impl Fn(&Branch) -> Result<String>,
    ) -> Result<()> {
        // Only a pattern may match nothing.
        let refspecs =
            branches.iter().map(|branch| Ok(format!("+refs/heads/{branch}*:{}*", place(branch)?)));
        let git = self
            .as_the_caller()
            .config(&["core.logAllRefUpdates=always"])
            .run("fetch --quiet --prune --no-tags --no-write-fetch-head --");
        git.arg(source).args(refspecs.collect::<Result<Vec<_>>>()?).change()
    }

    /// git where the caller stands, from where hooks and relative remotes are found.
    pub(super) fn as_the_caller(&self) -> Git {
        Git::new(self.here.root.as_ref().unwrap_or(&self.here.git_dir))
    }
}
