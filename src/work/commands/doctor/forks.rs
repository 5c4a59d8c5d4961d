//! Where host-made worktrees really fork from, whatever the host's setting says.

use super::examination::Doctor;
use crate::base::wording;
use crate::finding::{Code, Finding, Next, Result, hint};
use crate::git::{Oid, Repo};
use crate::policy::Lesson;
use crate::work::worktree::{problems, reflog};

/// Where each worktree that a host made really forked: the first line of its own reflog.
pub(super) fn past(doctor: &Doctor<'_>) -> Result<Vec<Finding>> {
    let repo = doctor.repo;
    let mut findings = Vec::new();
    let Some(local) = local_head(repo)? else { return Ok(findings) };

    for worktree in doctor.workers() {
        let Some(checkout) = &worktree.checkout else { continue };
        let Some(first) = repo.head_log(checkout)?.into_iter().next() else { continue };
        let fork = first.new;
        if first.old.is_some()
            || !repo.has_object(fork)
            || worktree.log(repo)?.first().is_some_and(reflog::is_ours)
        {
            continue;
        }

        let message =
            format!("it was forked at {}, {}", fork.short(), describe(repo, fork, local)?);
        let mut finding = Finding::note(Code::ForkBase, message).about(&worktree.name);
        if worktree.assignment.is_none()
            && worktree.head.commit == Some(fork)
            && !repo.contains(fork, local)?
        {
            let hint = Next::owner("adopt").arg(checkout.root.display()).with("--repair");
            finding = finding.into_warning().hint(hint);
        }
        findings.push(finding);
    }
    Ok(findings)
}

fn describe(repo: &Repo, fork: Oid, local: Oid) -> Result<String> {
    if fork == local {
        return Ok("where the local HEAD is".to_owned());
    }

    let relation = problems::relation(repo, fork, local)?;
    Ok(match repo.remote_default()? {
        Some((branch, tip)) if tip == fork => {
            format!("where origin/{branch} is; against the local HEAD, that {relation}")
        }
        _ => format!("which, against the local HEAD, {relation}"),
    })
}

/// What a worktree that a host forks from the remote would lack.
pub(super) fn next(doctor: &Doctor<'_>) -> Result<Vec<Finding>> {
    let repo = doctor.repo;
    let (Some(local), Some((branch, remote))) = (local_head(repo)?, repo.remote_default()?) else {
        return Ok(Vec::new());
    };
    let lacking = repo.drift(local, remote)?.ahead;
    let Some(&newest) = lacking.first() else { return Ok(Vec::new()) };

    let message = format!(
        "a worktree that a host forks from origin/{branch} would lack {} of the local HEAD, up to \"{}\"",
        wording::count(lacking.len(), "commit"),
        repo.subject(newest)?
    );
    let finding = Finding::warning(Code::ForkBase, message)
        .citing(doctor.policy.lesson(Lesson::AlignBeforeWork))
        .hint(hint!(
            "have each delegate start with `{}`",
            Next::worker("align").arg(local.short())
        ));
    Ok(vec![finding])
}

/// Where the owner stands, which is where a worktree is meant to start.
fn local_head(repo: &Repo) -> Result<Option<Oid>> {
    Ok(repo.head(repo.common_dir())?.commit)
}
