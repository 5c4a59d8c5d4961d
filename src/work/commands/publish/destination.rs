//! Which remote branch a worktree is published to, and what that must be for the push to go through.

use crate::base::escape::shell;
use crate::finding::{Code, Context, Error, Finding, Result, hint};
use crate::git::{Branch, Oid, RemoteBranch, Repo};
use crate::task::session::Session;
use crate::work::steps::Push;
use crate::work::worktree::{Judgement, Worktree};

/// Where it went before, or else where `git push` in the worktree would go. `remote` overrides both.
pub fn of(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
    remote: Option<&str>,
) -> Result<RemoteBranch> {
    let repo = &session.repo;
    let (Some(assignment), Some(branch)) = (&worktree.assignment, worktree.own_branch()) else {
        let hint = hint!("`{}` first", worktree.command("adopt").with("--repair"));
        return Err(Finding::error(Code::Unassigned, "it has no assignment, or no branch")
            .hint(hint)
            .into());
    };

    let to = match (
        remote,
        assignment.remote_branch(repo).context("cannot tell where git would push it")?,
    ) {
        (Some(remote), usual) if usual.remote != remote => named(repo, remote, branch)?,
        (_, usual) => usual,
    };

    // A contributor's pull request may well come from the main branch of their fork.
    let upstream = repo.upstream(&judged.target);
    let is_in_fork =
        to == repo.upstream(branch) && repo.is_other_repository(&to.remote, &upstream.remote)?;
    for name in [Some(branch), Some(&to.branch).filter(|_| !is_in_fork)].into_iter().flatten() {
        if session.is_protected(&judged.policy, name)? || *name == upstream.branch {
            let message = format!("{name} is protected or is the target, so it is never pushed to");
            return Err(Finding::error(Code::ProtectedBranch, message).into());
        }
    }
    Ok(to)
}

fn named(repo: &Repo, remote: &str, branch: &Branch) -> Result<RemoteBranch> {
    if repo.remote_url(remote).is_none() && remote.contains(['/', ':', '.']) {
        let finding =
            Finding::error(Code::NotFound, format!("`{remote}` is not the name of a remote"));
        return Err(finding
            .hint(format!("`git remote add NAME {}` makes it one", shell(remote)))
            .into());
    }
    Ok(RemoteBranch { remote: remote.to_owned(), branch: branch.clone() })
}

/// The commit that the remote branch must be at: the last that the work was level with, whatever
/// has been fetched since. Any other means that someone has spoken. One that is gone is made anew.
pub fn lease(repo: &Repo, worktree: &Worktree, tip: Oid, to: &RemoteBranch) -> Result<Option<Oid>> {
    match (&worktree.assignment, repo.last_seen(to)?) {
        (Some(assignment), Some(_)) => assignment.last_shared_with(repo, to, tip),
        _ => require_rewrite_taken_in(repo, worktree, to).map(|()| None),
    }
}

/// What someone took out of the branch before it went must not come back with the new one.
fn require_rewrite_taken_in(repo: &Repo, worktree: &Worktree, to: &RemoteBranch) -> Result<()> {
    if let Some(published) = worktree.published().filter(|published| published.to == *to)
        && let Some(seen) = published.last_known(repo)?
        && !repo.holds(seen, published.pushed)?
    {
        let message = format!("someone rewrote {to} before it was deleted");
        let hint = hint!("`{}` takes that change over", worktree.command("sync").with("--pull"));
        return Err(Finding::error(Code::Rejected, message).hint(hint).into());
    }
    Ok(())
}

/// The refusal for a push that git has failed, with the way on that the remote's state calls for.
pub fn rejection(repo: &Repo, worktree: &Worktree, push: &Push, error: Error) -> Error {
    let Push { to, commit, lease, .. } = push;
    let is_expected = |theirs: Oid| {
        lease.map_or_else(|| repo.holds(*commit, theirs).unwrap_or(false), |lease| lease == theirs)
    };
    let hint = match repo.ask_remote(to) {
        Ok(Some(theirs)) if !is_expected(theirs) => {
            let pull = worktree.command("sync").with("--pull");
            hint!(
                "someone else has changed {to}, and it was left alone; `{}` takes that change over",
                pull
            )
        }
        Ok(None) if lease.is_some() => {
            let again = worktree.command("publish").with("--fetch");
            hint!(
                "someone has deleted {to}; if it was merged, `{}`; if it is wanted again, `{again}`",
                worktree.command("reap --fetch")
            )
        }
        Err(_) if repo.remote_url(&to.remote).is_none() => {
            "`git remote -v` lists the remotes, and `--remote NAME` chooses one".into()
        }
        _ => "nothing was changed; mend the cause and run the command again".into(),
    };
    error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint(hint))
}
