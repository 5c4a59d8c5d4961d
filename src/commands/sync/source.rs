//! What `sync` brings into a worktree.

use crate::commands::shared::upstream;
use crate::finding::{Code, Context, Finding, Result};
use crate::git::{Oid, RemoteBranch, Repo};
use crate::session::Session;
use crate::store::{Assignment, Name, Receipt};
use crate::worktree::stack::{self, StackedOn};
use crate::worktree::{Judgement, State, Worktree, squashed};

pub struct Incoming {
    pub commit: Oid,
    /// As a person would name it.
    pub name: String,
    /// Set if it is the worktree's own remote branch, and so no new base.
    pub published: Option<RemoteBranch>,
    /// Commits of the worktree that the source has in another form, or has done away with: an old
    /// base that was squashed or rebased, and own work that was squashed.
    pub superseded: Vec<Oid>,
    /// Whether the owner gave it a base that the source never had, and that lands with it.
    pub lacks_base: bool,
    /// What it was stacked on, if that has gone without landing.
    pub lost_parent: Option<Name>,
}

impl Incoming {
    /// The unlanded work that the worktree is stacked on, or else its target.
    pub fn of(
        session: &Session,
        worktree: &Worktree,
        assignment: &Assignment,
        judged: &Judgement,
        is_fetched: bool,
    ) -> Result<Self> {
        let repo = &session.repo;
        let Assignment { target, base, .. } = assignment;
        let stacked_on = stack::stacked_on(session, worktree)?;
        let (commit, name) = match &stacked_on {
            StackedOn::Parent(parent) => (
                parent.head.commit.context("what it is stacked on names no commit")?,
                parent.own_branch().map_or(parent.name.clone(), ToString::to_string),
            ),
            _ if is_fetched => (upstream::newest(repo, target)?, target.to_string()),
            StackedOn::Target | StackedOn::Lost(_) => {
                (repo.require_tip(target)?, target.to_string())
            }
        };

        let lost_parent =
            if let StackedOn::Lost(parent) = stacked_on { Some(parent) } else { None };
        let lacks_base = !repo.contains(commit, *base)?;
        let mut incoming =
            Self { commit, name, published: None, superseded: Vec::new(), lacks_base, lost_parent };

        // Work that has landed and been undone is the worktree's own again.
        if !judged.is_undone_in(repo, commit)? {
            incoming.find_superseded(repo, worktree, assignment, judged.work == State::Landed)?;
        }
        Ok(incoming)
    }

    fn find_superseded(
        &mut self,
        repo: &Repo,
        worktree: &Worktree,
        assignment: &Assignment,
        has_landed: bool,
    ) -> Result<()> {
        let Assignment { target, base, .. } = assignment;
        let Self { commit, superseded, lacks_base, .. } = self;
        let commit = *commit;

        if *lacks_base
            && (assignment.on.is_some()
                || repo.branch_log(target)?.iter().any(|was| was.new == *base))
        {
            superseded.push(*base);
            *lacks_base = false;
        }
        if let Some(Receipt { tip, result: Some(result), .. }) = worktree.receipt(repo)?
            && repo.has_object(result)
            && repo.contains(commit, result)?
            && !repo.contains(commit, tip)?
        {
            superseded.push(tip);
        }

        if let (true, Some(tip)) = (superseded.is_empty() && !*lacks_base, worktree.head.commit) {
            if has_landed && is_squashed_into(repo, tip, commit)? {
                superseded.push(tip);
            } else {
                superseded.extend(squashed::reworked(repo, tip, commit)?);
            }
        }

        Ok(())
    }

    /// What others have pushed to the branch that it has published.
    pub fn published(repo: &Repo, assignment: &Assignment) -> Result<Self> {
        let to = assignment.remote_branch(repo);
        let commit = to.as_ref().map(|to| repo.last_seen(to)).transpose()?.flatten();
        let (Some(to), Some(commit)) = (to, commit) else {
            let finding = Finding::error(Code::NoSuchRef, "it has no branch on a remote");
            return Err(finding
                .hint(format!("`{}` makes one", assignment.command("publish")))
                .into());
        };

        Ok(Self {
            commit,
            name: to.to_string(),
            published: Some(to),
            superseded: Vec::new(),
            lacks_base: false,
            lost_parent: None,
        })
    }

    /// The commit to merge. Where git would find a merge-base from before what is superseded, it is
    /// one with the source's files that also descends from that.
    pub fn to_merge(&self, repo: &Repo) -> Result<Oid> {
        if self.superseded.is_empty() {
            return Ok(self.commit);
        }

        let parents = [&[self.commit], &self.superseded[..]].concat();
        let message = format!("Supersede earlier commits with {}", self.name);
        repo.write_commit(repo.commit(self.commit)?.tree, &parents, &message)
    }
}

/// Work may have landed only on the upstream, which the source then lacks.
fn is_squashed_into(repo: &Repo, tip: Oid, source: Oid) -> Result<bool> {
    let Some(fork) = repo.merge_base(tip, source)?.filter(|&fork| fork != tip) else {
        return Ok(false);
    };
    squashed::is_absorbed(repo, tip, source, fork, &repo.drift(tip, source)?)
}
