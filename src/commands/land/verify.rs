//! What speaks against landing a worktree.

use super::Override;
use crate::finding::{Code, Finding, Result, Severity};
use crate::git::{Repo, Scope};
use crate::policy::Lesson;
use crate::session::Session;
use crate::worktree::{Judgement, State, Worktree, problems, state};

/// Everything about the worktree that speaks against landing it. What is accepted only warns.
pub fn objections(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
    accept: &[Override],
) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let mut findings = Vec::from_iter(worktree.unfit());
    findings.extend(judged.blocks.iter().cloned());

    // An assignment has settled the branch, and has the audit among its blocks.
    if worktree.assignment.is_none() {
        findings.extend(protected(session, worktree, judged)?);
        findings.extend(judged.exceeded(worktree));
    }
    if let Some(checkout) = worktree.sound() {
        findings.extend(problems::dirty(checkout, &repo.dirt(checkout, Scope::Quick)?));
    }

    if judged.work == State::Unlanded {
        findings.extend(denied_paths(repo, worktree, judged)?);
        findings.extend(carried(session, worktree, judged)?);
        if !judged.is_logged {
            let message =
                "its reflog is absent or incomplete, so its role cannot be audited in full";
            findings.push(Finding::warning(Code::NoReflog, message));
        }
    }
    // Off its branch or its base, the work may be elsewhere, and `empty` would mislead.
    if judged.work == State::Empty
        && judged.blocks.iter().all(|block| block.code == Code::RoleExceeded)
    {
        findings.push(empty(worktree, judged));
    }

    for finding in &mut findings {
        if accept.iter().any(|accepted| accepted.code() == finding.code) {
            finding.severity = Severity::Warning;
            finding.hint = None;
        }
    }
    Ok(findings)
}

impl Override {
    fn code(self) -> Code {
        match self {
            Self::RoleExceeded => Code::RoleExceeded,
            Self::DeniedPath => Code::DeniedPath,
        }
    }
}

pub fn empty(worktree: &Worktree, judged: &Judgement) -> Finding {
    let reap = worktree.command("reap");
    Finding::error(Code::Empty, "it has no commit of its own, so there is nothing to land")
        .citing(judged.policy.lesson(Lesson::AskGit))
        .hint(format!("`git msd doctor` looks for work that went elsewhere; `{reap}` removes it"))
}

fn protected(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
) -> Result<Option<Finding>> {
    let Some(branch) = &worktree.head.branch else { return Ok(None) };
    if *branch != judged.target && !session.is_protected(&judged.policy, branch)? {
        return Ok(None);
    }

    let message = format!("it is on {branch}, which is protected or is the target");
    Ok(Some(Finding::error(Code::ProtectedBranch, message)))
}

fn denied_paths(repo: &Repo, worktree: &Worktree, judged: &Judgement) -> Result<Vec<Finding>> {
    let Some(tip) = worktree.head.commit else { return Ok(Vec::new()) };
    let land = judged.land_command(worktree);
    let hint = format!("read the change; if it is sound, `{land} --accept denied-path`");

    let mut refusals = Vec::new();
    for change in judged.own_changes(repo, tip)? {
        let refusal = judged.policy.path_refusal(&judged.authority, &change.path)?;
        refusals.extend(refusal.map(|refusal| refusal.hint(&hint)));
    }
    Ok(refusals)
}

/// What speaks against the other worktrees whose unlanded commits came with this one's base.
fn carried(session: &Session, worktree: &Worktree, judged: &Judgement) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let mut findings = Vec::new();
    if repo.contains(judged.target_tip, judged.base)? {
        return Ok(findings);
    }

    for other in Worktree::all(session)?.iter().filter(|other| other.name != worktree.name) {
        let (Some(assignment), Some(tip)) = (&other.assignment, other.head.commit) else {
            continue;
        };
        let Some(shared) = repo.merge_base(tip, judged.base)? else { continue };
        if repo.contains(judged.target_tip, shared)? || repo.contains(assignment.base, shared)? {
            continue;
        }

        let theirs = state::judge(session, other, None)?;
        let against = [denied_paths(repo, other, &theirs)?, theirs.blocks].concat();
        let lead = format!("it carries commits of {}, where ", other.name);
        findings.extend(against.into_iter().map(|finding| finding.prefixed(&lead)));
    }
    Ok(findings)
}
