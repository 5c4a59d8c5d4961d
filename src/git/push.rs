//! Where a branch is pushed to, and pushing it.

use super::remote::is_address;
use super::run::Git;
use super::{Branch, Checkout, Oid, Project, RemoteBranch, Repo};
use crate::base::disk;
use crate::finding::Result;

impl Repo {
    /// Where `git push` in `checkout` would take the branch. Where that would refuse for the lack
    /// of an upstream, it is the branch's namesake.
    pub fn push_destination(
        &self,
        checkout: Option<&Checkout>,
        branch: &Branch,
        target: &Branch,
    ) -> Result<RemoteBranch> {
        let git =
            checkout.map_or_else(|| self.as_the_caller(), |checkout| Git::new(&checkout.root));
        let format = "--format=%(refname)%00%(push:remotename)%00%(push:remoteref)%00%(upstream:remotename)%00%(push)%00%(upstream)";
        let listed = git.run("for-each-ref").arg(format).arg(branch.full_arg()).stdout()?;
        let listed = String::from_utf8_lossy(&listed);
        let mut fields = listed
            .lines()
            .map(|line| line.split('\0'))
            .find_map(|mut fields| (fields.next()?.as_bytes() == branch.full()).then_some(fields));
        let [remote, mapped, upstream_remote, pushed, upstream] = [(); 5]
            .map(|()| fields.as_mut().and_then(Iterator::next).filter(|field| !field.is_empty()));

        // git has no tracking ref for an address, so its answer lacks the branch there.
        let follows_upstream = match remote {
            Some(remote) if is_address(remote) => {
                upstream_remote == Some(remote)
                    && matches!(
                        self.config("push.default").as_deref(),
                        Some("upstream" | "tracking")
                    )
            }
            _ => pushed.is_some() && pushed == upstream,
        };
        let named = mapped.and_then(|full| Branch::from_full(full.as_bytes()));
        let remote = remote.filter(|remote| *remote != ".");
        let named = named.or_else(|| {
            (follows_upstream && remote.is_some()).then(|| self.upstream(branch).branch)
        });

        let usual = || {
            self.config("remote.pushDefault")
                .or(self.remote_url("origin").map(|_| "origin".into()))
                .unwrap_or(self.upstream(target).remote)
        };
        Ok(RemoteBranch {
            remote: remote.map_or_else(usual, String::from),
            branch: named.unwrap_or(branch.clone()),
        })
    }

    fn address_of(&self, remote: &str, is_push: bool) -> Result<String> {
        let address = self
            .as_the_caller()
            .run("remote get-url")
            .args(is_push.then_some("--push"))
            .args(["--", remote])
            .stdout()?;
        Ok(String::from_utf8_lossy(&address).trim_end().to_owned())
    }

    /// Where a push to `remote` goes, unless that is where its tracking refs come from.
    pub(super) fn untracked_push_address(&self, remote: &str) -> Result<Option<String>> {
        if is_address(remote) {
            return Ok(Some(remote.to_owned()));
        }
        let may_differ = self.config(&format!("remote.{remote}.pushurl")).is_some()
            || !self.values_of("url", "pushInsteadOf").is_empty();
        if !may_differ || self.remote_url(remote).is_none() {
            return Ok(None);
        }
        let pushed_to = self.address_of(remote, true)?;
        Ok((pushed_to != self.address_of(remote, false)?).then_some(pushed_to))
    }

    /// Whether a push to `remote` goes elsewhere than a fetch from `other` comes from.
    pub fn is_other_repository(&self, remote: &str, other: &str) -> Result<bool> {
        if let (Some(one), Some(other)) = (self.project_pushed_to(remote), self.project_of(other)) {
            return Ok(!one.path.eq_ignore_ascii_case(&other.path));
        }
        let address = self.untracked_push_address(remote)?.or(self.remote_url(remote));
        Ok(remote != other && address != self.remote_url(other))
    }

    /// The project on a forge that a fetch from `remote` comes from.
    pub fn project_of(&self, remote: &str) -> Option<Project> {
        let written = self.remote_url(remote).unwrap_or(remote.into());
        Project::at(&written).or_else(|| Project::at(&self.address_of(remote, false).ok()?))
    }

    /// The one that a push goes to.
    pub fn project_pushed_to(&self, remote: &str) -> Option<Project> {
        let written = self
            .config(&format!("remote.{remote}.pushurl"))
            .and_then(|address| Project::at(&address));
        written
            .or_else(|| Project::at(&self.untracked_push_address(remote).ok()??))
            .or_else(|| self.project_of(remote))
    }

    /// Where the branch is now, at the place that a push goes to. Nobody is asked for a password a second time.
    pub fn ask_remote(&self, branch: &RemoteBranch) -> Result<Option<Oid>> {
        let name = format!("refs/heads/{}", branch.branch);
        let source = self.untracked_push_address(&branch.remote)?.unwrap_or(branch.remote.clone());
        let listed = self
            .as_the_caller()
            .env("GIT_TERMINAL_PROMPT", "0")
            .run("ls-remote --")
            .args([&source, &name])
            .stdout()?;
        let listed = String::from_utf8_lossy(&listed);
        let found = listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .find(|(_, found)| *found == name);
        found.map(|(id, _)| Oid::parse(id)).transpose()
    }

    /// From `checkout`, where its hooks then run. With a `lease`, it goes through only if the remote
    /// branch is at that commit; without, only if it adds to the branch.
    pub fn push(
        &self,
        checkout: Option<&Checkout>,
        to: &RemoteBranch,
        commit: Oid,
        lease: Option<Oid>,
    ) -> Result<()> {
        let destination = format!("refs/heads/{}", to.branch);
        let lease = lease.map(|lease| format!("--force-with-lease={destination}:{lease}"));
        let git =
            checkout.map_or_else(|| self.as_the_caller(), |checkout| Git::new(&checkout.root));
        let git = git
            .args(self.anchoring(&to.remote))
            .run("push --quiet --no-force-if-includes")
            .args(lease);
        git.args(["--", &to.remote, &format!("{commit}:{destination}")]).change()?;

        // A clone of a single branch tracks no other.
        let own = to.own_ref()?;
        match (self.untracked_push_address(&to.remote)?, to.tracking_ref()) {
            (None, Some(_)) if self.last_seen(to)? == Some(commit) => Ok(()),
            (None, Some(tracking)) => self.set_refs(&[(tracking, Some(commit)), (own, None)]),
            _ => self.set_refs(&[(own, Some(commit))]),
        }
    }

    /// The options by which a remote's relative path means in any checkout what it means to the caller.
    fn anchoring(&self, remote: &str) -> Vec<String> {
        let written = self
            .config(&format!("remote.{remote}.pushurl"))
            .or(self.remote_url(remote))
            .unwrap_or(remote.into());
        match &self.here.root {
            Some(root) if written.starts_with('.') => vec![
                "-c".into(),
                format!(
                    "url.{}.insteadOf={written}",
                    disk::real_path(&root.join(&written)).display()
                ),
            ],
            _ => Vec::new(),
        }
    }
}
