//! What speaks against landing a worktree.

use std::collections::HashSet;

use crate::base::escape::shell;
use crate::finding::{Code, Finding, Result, Severity};
use crate::git::{EntryKind, Repo, Scope};
use crate::policy::Lesson;
use crate::session::Session;
use crate::triage::{Range, RuleCheck};
use crate::worktree::stack::{self, StackedOn};
use crate::worktree::{Judgement, State, Worktree, problems, state};

/// The refusals that an owner may overrule.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Override {
    RoleExceeded,
    DeniedPath,
    BreaksRule,
    Reverted,
    MassDeletion,
    UnpushedSubmodule,
    Unverified,
}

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
    if let Some(checkout) = worktree.sound().filter(|_| !worktree.is_finishing_merge()) {
        findings.extend(problems::dirty(checkout, &repo.dirt(checkout, Scope::Quick)?));
    }

    if judged.work == State::Unlanded {
        findings.extend(judged.revert(worktree));
        findings.extend(denied_paths(repo, worktree, judged)?);
        findings.extend(broken_rules(session, worktree, judged)?);
        findings.extend(mass_deletion(repo, worktree, judged)?);
        findings.extend(unpushed_submodules(repo, worktree, judged)?);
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
        // Commits that the target has cannot be merged again, so there is nothing to accept.
        let is_final = finding.code == Code::Reverted && judged.drift.ahead.is_empty();
        if !is_final && accept.iter().any(|accepted| accepted.code() == finding.code) {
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
            Self::BreaksRule => Code::BreaksRule,
            Self::Reverted => Code::Reverted,
            Self::MassDeletion => Code::MassDeletion,
            Self::UnpushedSubmodule => Code::UnpushedSubmodule,
            Self::Unverified => Code::Unverified,
        }
    }
}

/// Stacked work lands after the work that it stands on.
pub fn out_of_turn(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
) -> Result<Option<Finding>> {
    if judged.work != State::Unlanded {
        return Ok(None);
    }

    Ok(match stack::stacked_on(session, worktree)? {
        StackedOn::Target => None,
        StackedOn::Parent(parent) => {
            let message = format!("it is stacked on {}, which has not landed", parent.name);
            let hint = format!("`{} {}`", parent.command("land"), shell(&worktree.name));
            Some(Finding::error(Code::Unlanded, message).hint(hint))
        }
        StackedOn::Lost(parent) => {
            let message = format!("it is stacked on {parent}, which has gone without landing");
            let hint = format!(
                "`{}` takes that work out of it; `git msd restore {}` brings that one back",
                worktree.command("sync"),
                shell(&parent)
            );
            Some(Finding::error(Code::Unlanded, message).hint(hint))
        }
    })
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

fn broken_rules(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let Some(tip) = worktree.head.commit else { return Ok(Vec::new()) };
    let Some(start) = judged.start(repo, tip)? else { return Ok(Vec::new()) };

    let check = RuleCheck::new(&judged.policy, session.environment.today())?;
    let mut findings = check.breaches(&Range::of_commits(repo, start, tip)?)?;

    // A broken policy on the target would stop all work there.
    for finding in &mut findings {
        if finding.code == Code::Reopen
            || finding.code == Code::BadPolicy && judged.policy.home.is_some()
        {
            finding.code = Code::BreaksRule;
            finding.severity = Severity::Error;
        }
    }

    let hint = format!(
        "its worker mends it with another commit; for an exception, the owner runs `{} --accept breaks-rule`",
        judged.land_command(worktree)
    );
    if let Some(last) = findings.iter_mut().rfind(|finding| finding.is_error()) {
        last.hint = Some(hint);
    }
    Ok(findings)
}

/// A worktree whose checkout failed has an empty index, and its first commit deletes everything.
fn mass_deletion(repo: &Repo, worktree: &Worktree, judged: &Judgement) -> Result<Option<Finding>> {
    const FEWEST: usize = 3;
    let (Some(tip), Some(fork)) = (worktree.head.commit, judged.fork) else { return Ok(None) };
    let changes = repo.changes(Some(fork), tip)?;

    let added: Vec<_> = changes.iter().filter(|change| change.old.is_none()).collect();
    let blobs: HashSet<_> =
        added.iter().filter_map(|change| change.new).map(|new| new.id).collect();
    let names: HashSet<_> = added.iter().map(|change| change.path.name()).collect();
    // A file that comes back with its content, or with its name, was moved.
    let deleted = changes.iter().filter(|change| {
        change.new.is_none()
            && !names.contains(&change.path.name())
            && !change.old.is_some_and(|old| blobs.contains(&old.id))
    });
    let deleted = deleted.count();
    if deleted < FEWEST {
        return Ok(None);
    }

    let total = repo.changes(None, fork)?.len();
    if deleted * 2 <= total {
        return Ok(None);
    }
    let look = format!("git diff --stat {}", shell(format!("{}...{}", judged.target, tip.short())));
    let hint = format!(
        "read `{look}`; if that is meant, `{} --accept mass-deletion`",
        judged.land_command(worktree)
    );
    Ok(Some(
        Finding::error(
            Code::MassDeletion,
            format!("it deletes {deleted} of the project's {total} files"),
        )
        .hint(hint),
    ))
}

/// A worktree has its own copy of each submodule, and a commit made there goes when it goes.
fn unpushed_submodules(
    repo: &Repo,
    worktree: &Worktree,
    judged: &Judgement,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let (Some(tip), Some(checkout)) = (worktree.head.commit, worktree.sound()) else {
        return Ok(findings);
    };

    for change in repo.changes(judged.fork, tip)?.iter() {
        let Some(new) = change.new.filter(|new| new.kind == EntryKind::Submodule) else { continue };
        let own = change.path.on_disk(&checkout.root);
        let in_primary = repo
            .primary()
            .and_then(|primary| Repo::is_published_in(&change.path.on_disk(&primary.root), new.id));

        if Repo::is_published_in(&own, new.id) == Some(false) && in_primary.is_none() {
            let message = format!(
                "it points the submodule {} at {}, which only this worktree holds",
                change.path,
                new.id.short()
            );
            let push = format!(
                "git -C {} push origin HEAD:refs/heads/{}",
                shell(own.display()),
                shell(&worktree.name)
            );
            let hint = format!(
                "`{push}` first, or `{} --accept unpushed-submodule`",
                judged.land_command(worktree)
            );
            findings.push(Finding::error(Code::UnpushedSubmodule, message).hint(hint));
        }
    }
    Ok(findings)
}

/// What speaks against the other worktrees whose unlanded commits came with this one's base.
fn carried(session: &Session, worktree: &Worktree, judged: &Judgement) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let mut findings = Vec::new();
    // One that is stacked waits for the other to land, and so to be judged by itself.
    let is_stacked = worktree.assignment.as_ref().is_some_and(|own| own.on.is_some());
    if is_stacked || repo.contains(judged.target_tip, judged.base)? {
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
