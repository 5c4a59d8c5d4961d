//! Where host-made worktrees really fork from, whatever the host's setting says.

use anyhow::Result;

use super::doctor::Doctor;
use super::judge;
use crate::git::Oid;
use crate::report::escape::shell;
use crate::report::{Code, Finding, Severity};
use crate::text;

impl Doctor<'_> {
    /// Where the owner stands, which is where a worktree is meant to start.
    fn local_head(&self) -> Result<Option<Oid>> {
        Ok(self.session.repo.head(self.session.repo.common_dir())?.commit)
    }

    /// Where each worktree that a host made really forked: the first line of its own reflog.
    pub(super) fn forks(&self) -> Result<Vec<Finding>> {
        let (repo, mut findings) = (&self.session.repo, Vec::new());
        let (Some(local), remote) = (self.local_head()?, repo.remote_default()?) else {
            return Ok(findings);
        };
        for subject in self.workers() {
            let Some(checkout) = &subject.checkout else { continue };
            let first = repo
                .head_log(checkout)?
                .first()
                .filter(|first| first.old.is_none())
                .map(|first| first.new);
            let is_ours =
                subject.log(repo)?.first().is_some_and(|first| first.message.starts_with("msd "));
            let Some(fork) = first.filter(|&fork| !is_ours && repo.has_object(fork)) else {
                continue;
            };
            let place = match &remote {
                _ if fork == local => "where the local HEAD is".to_owned(),
                Some((branch, tip)) if *tip == fork => format!(
                    "where origin/{branch} is; against the local HEAD, that {}",
                    judge::relation(repo, fork, local)?
                ),
                _ => format!(
                    "which, against the local HEAD, {}",
                    judge::relation(repo, fork, local)?
                ),
            };
            let finding = Finding::note(
                Code::ForkBase,
                format!("it was forked at {}, {place}", fork.short()),
            )
            .about(&subject.name);
            let is_stuck = subject.assignment.is_none()
                && subject.head.commit == Some(fork)
                && !repo.contains(fork, local)?;
            let hint = format!("`git msd adopt {} --repair`", shell(checkout.root.display()));
            findings.push(if is_stuck {
                finding.with_severity(Severity::Warning).hint(hint)
            } else {
                finding
            });
        }
        Ok(findings)
    }

    /// What a worktree that a host forks from the remote would lack.
    pub(super) fn next_fork(&self) -> Result<Vec<Finding>> {
        let repo = &self.session.repo;
        let (Some(local), Some((branch, remote))) = (self.local_head()?, repo.remote_default()?)
        else {
            return Ok(Vec::new());
        };
        let lacking = repo.drift(local, remote)?.ahead;
        let Some(&newest) = lacking.first() else { return Ok(Vec::new()) };
        let message = format!(
            "a worktree that a host forks from origin/{branch} would lack {} of the local HEAD, up to \"{}\"",
            text::count(lacking.len(), "commit"),
            repo.subject(newest)?
        );
        let finding = Finding::warning(Code::ForkBase, message)
            .citing(self.policy.lesson("0004-align-before-work"));
        Ok(vec![
            finding
                .hint(format!("have each delegate start with `git msd align {}`", local.short())),
        ])
    }
}
