//! The `pre-commit` and `pre-push` git hooks, for what the guard cannot see.

use crate::base::capability::Capability;
use crate::base::escape::shell;
use crate::decisions::rules::{Range, RuleCheck};
use crate::finding::{Code, Finding, Result, Severity, bail, refuse_on_error};
use crate::git::{Branch, Oid};
use crate::task::private_files;
use crate::task::session::{Caller, Session};

/// The caller, unless nothing is kept from it. In the primary checkout, a broken policy has to be
/// committed over, and nothing says that its owner is a worker.
fn restricted_caller(session: &Session) -> Result<Option<Caller>> {
    let caller = match session.unverified_caller() {
        Err(_) if !session.repo.here.is_linked() && !session.environment.narrowing.narrows() => {
            return Ok(None);
        }
        caller => caller?,
    };
    if caller.policy.is_unrestricted(&caller.authority) {
        return Ok(None);
    }
    session.verify(&caller.policy).map(|()| Some(caller))
}

/// Returns the warnings, among which are the findings whose codes the user has `accepted`.
pub fn pre_commit(session: &Session, accepted: impl Fn(Code) -> bool) -> Result<Vec<Finding>> {
    check_role(session)?;

    let mut findings = broken_rules(session)?;
    for finding in findings.iter_mut().filter(|finding| finding.is_error()) {
        if accepted(Code::BreaksRule) || accepted(finding.code) {
            finding.severity = Severity::Warning;
        }
        finding.code = Code::BreaksRule;
    }

    let may_skip = || {
        session
            .caller()
            .map_or(true, |caller| caller.authority.capabilities.has(Capability::SkipHooks))
    };
    if let Some(last) = findings.iter_mut().rfind(|finding| finding.is_error()) {
        last.hint = Some(if may_skip() {
            "mend it; for an exception, run the commit again with `MSD_ACCEPT=breaks-rule` in front"
                .into()
        } else {
            "mend it; if the task needs an exception, `git msd report stuck WHY`".into()
        });
    }
    refuse_on_error(findings)
}

/// A worktree is judged by its target's policy, and the primary checkout by that of its HEAD.
fn broken_rules(session: &Session) -> Result<Vec<Finding>> {
    let repo = &session.repo;
    let range = Range::staged(session)?;
    let today = session.environment.today();

    // What can be read of a broken policy still judges, so that the commit which mends it can be made.
    let caller = session.unverified_caller().ok().filter(|_| repo.here.is_linked());
    match caller {
        Some(caller) => RuleCheck::new(&caller.policy, today)?.objections(&range),
        None => RuleCheck::new(&range.readable_policy(today)?, today)?.objections(&range),
    }
}

fn check_role(session: &Session) -> Result<()> {
    let (Some(caller), Some(checkout)) =
        (restricted_caller(session)?, session.repo.here.checkout())
    else {
        return Ok(());
    };

    caller.require(Capability::Commit)?;
    refuse_on_error(session.commit_refusal(&caller)?)?;
    let repo = &session.repo;
    let mut refusals = Vec::new();
    let index = session
        .environment
        .git
        .index_file
        .as_ref()
        .map(|index| session.environment.real_path(index));

    let head = repo.head(&checkout.git_dir)?.commit;
    let mut staged = repo.staged(&checkout, head, index.as_deref())?;
    // What a merge brings in is the other side's doing.
    if let Some(other) = checkout.merging() {
        let own = repo.staged(&checkout, Some(other), index.as_deref())?;
        staged.retain(|change| own.iter().any(|own| own.path == change.path));
    }

    // Putting a path back as the work found it is how such a change is mended.
    if let Some(assignment) = &caller.assignment {
        let start = assignment.basis.start;
        let since_start = repo.staged(&checkout, Some(start), index.as_deref())?;
        staged.retain(|change| since_start.iter().any(|other| other.path == change.path));
    }

    if let Some(head) = head {
        refusals.extend(private_files::refusals(repo, &staged, head, Some(&checkout))?);
    }
    for change in &staged {
        let file = shell(change.path.on_disk(&checkout.root).display());
        let hint = format!("`git msd shelve {file}` puts that edit aside; report what it needs");
        refusals.extend(
            caller
                .policy
                .path_refusal(&caller.authority, &change.path)?
                .map(|refusal| refusal.hint(hint)),
        );
    }
    refuse_on_error(refusals).map(drop)
}

/// `updates` is what git writes to the hook: a local ref and id, and a remote ref and id, a line.
pub fn pre_push(session: &Session, updates: &str) -> Result<()> {
    let Some(caller) = restricted_caller(session)? else { return Ok(()) };
    // An earlier line of the hook may have read the list.
    if updates.trim().is_empty() {
        return caller.require(Capability::Push);
    }
    for line in updates.lines() {
        let [.., new, destination, old] = line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("git sent `{line}`, which is no ref update")
        };
        let new = Oid::parse(new)?;
        let old = Oid::parse(old)?;
        let only_adds =
            old.is_null() || !new.is_null() && session.repo.contains(new, old).unwrap_or(false);
        caller.require(if only_adds { Capability::Push } else { Capability::ForcePush })?;
        if let Some(branch) = Branch::from_full(destination.as_bytes()) {
            refuse_on_error(session.push_refusal(&caller, &branch)?)?;
        }
    }
    Ok(())
}
