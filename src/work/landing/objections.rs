//! What speaks against landing a worktree's work.

use std::collections::HashSet;

use super::{Override, markers, secrets};
use crate::base::capability::Capability;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::decisions::rules::{Range, RuleCheck};
use crate::finding::{Code, Finding, Next, Result, Severity, Who, hint};
use crate::git::{Change, EntryKind, Oid, Repo, Scope};
use crate::policy::{Deliver, File, Lesson, Policy};
use crate::task::session::Session;
use crate::work::worktree::returns::{self, Return};
use crate::work::worktree::{Judgement, State, Worktree, problems, record_numbers, state};

/// The work that is being judged.
struct Case<'a> {
    session: &'a Session,
    worktree: &'a Worktree,
    judged: &'a Judgement,
    /// The command that is to take it to the target, and so the one to give an `--accept`.
    deliver: &'a Next,
}

/// Everything that speaks against the owner's `deliver`. What is accepted only warns.
pub fn all(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
    deliver: &Next,
    accept: &[Override],
) -> Result<Vec<Finding>> {
    let mut findings = against_a_report(session, worktree, judged, deliver)?;
    if judged.work.state == State::Unlanded {
        findings.extend(Case { session, worktree, judged, deliver }.reviews()?);
    }

    for finding in &mut findings {
        // Commits that the target has cannot be merged again, so there is nothing to accept.
        let is_final = finding.code == Code::Reverted && judged.work.commits.is_empty();
        if !is_final && accept.iter().any(|accepted| accepted.code() == finding.code) {
            finding.severity = Severity::Warning;
            finding.hint = None;
        }
    }
    Ok(findings)
}

/// Those of them that its worker can know of, and mend.
pub fn against_a_report(
    session: &Session,
    worktree: &Worktree,
    judged: &Judgement,
    deliver: &Next,
) -> Result<Vec<Finding>> {
    let case = Case { session, worktree, judged, deliver };
    let mut findings = case.against_the_worktree()?;
    if judged.work.state == State::Unlanded {
        findings.extend(case.against_the_work()?);
    }

    // Off its branch or its base, the work may be elsewhere, and `empty` would mislead.
    let is_in_place = judged.blocks.iter().all(|block| block.code == Code::RoleExceeded);
    if judged.work.state == State::Empty && is_in_place {
        findings.push(empty(worktree, judged));
    }
    Ok(findings)
}

/// The command that approves this very commit.
pub fn approval(worktree: &Worktree, tip: Oid) -> Next {
    worktree.command("review").with("--approve --commit").arg(tip.short())
}

/// The refusal for work that the policy wants reviewed, unless its commit has been approved.
pub fn unreviewed(repo: &Repo, worktree: &Worktree, judged: &Judgement) -> Result<Option<Finding>> {
    if !judged.policy.worktrees.needs_review() || worktree.standing(repo)?.approval.is_some() {
        return Ok(None);
    }
    let diff = worktree.command("diff");
    let changes = worktree.command("review").with("--changes TEXT");
    let hint = hint!(
        "read `{diff}`; if it is sound, `{}`, and if not, `{changes}`",
        approval(worktree, judged.work.tip)
    );

    let message = format!("its commit {} has not been approved", judged.work.tip.short());
    Ok(Some(
        Finding::error(Code::Unreviewed, message)
            .at(judged.policy.source(File::Worktrees, &["review"]))
            .hint(hint),
    ))
}

/// The refusal for work that has been sent back while this command was running.
pub fn late_review(session: &Session, worktree: &Worktree) -> Result<Option<Finding>> {
    let standing = worktree.standing(&session.repo)?;
    let late =
        standing.sent_back().filter(|note| note.time > session.environment.now.as_microsecond());
    Ok(late.and_then(Return::of).map(|cause| cause.finding().with_severity(Severity::Error)))
}

/// The refusal to move a target that the policy leaves to pull requests.
pub fn publish_only(worktree: &Worktree, policy: &Policy) -> Option<Finding> {
    let refusal =
        Finding::error(Code::PublishOnly, "work reaches its target only by a pull request here");
    let refusal =
        refusal.at(policy.source(File::Worktrees, &["deliver"])).hint(worktree.command("publish"));
    (policy.worktrees.deliver == Deliver::Publish).then_some(refusal)
}

pub fn empty(worktree: &Worktree, judged: &Judgement) -> Finding {
    let reap = worktree.command("reap");
    Finding::error(Code::Empty, "it has no commit of its own, so there is nothing to land")
        .citing(judged.policy.lesson(Lesson::AskGit))
        .hint(hint!(
            "`{}` looks for work that went elsewhere; `{reap}` removes it",
            Next::owner("doctor")
        ))
}

pub fn no_target(worktree: &Worktree, judged: &Judgement) -> Finding {
    Finding::error(Code::Unassigned, "it has no assignment, so its target is not known")
        .hint(judged.land_command(worktree))
}

impl Case<'_> {
    fn accept(&self, code: Code) -> Next {
        self.deliver.with("--accept").arg(code.name())
    }

    fn against_the_worktree(&self) -> Result<Vec<Finding>> {
        let Self { session, worktree, judged, deliver } = self;
        let mut findings = Vec::from_iter(worktree.unfit());
        findings
            .extend(judged.blocks.iter().filter(|block| block.code != Code::RoleExceeded).cloned());

        // An assignment has settled the branch.
        if worktree.assignment.is_none() {
            findings.extend(self.protected()?);
        }
        findings.extend(judged.exceeded(deliver));

        if let Some(checkout) = worktree.sound().filter(|_| !worktree.is_finishing_merge()) {
            findings.extend(problems::dirty(checkout, &session.repo.dirt(checkout, Scope::Quick)?));
        }
        Ok(findings)
    }

    fn against_the_work(&self) -> Result<Vec<Finding>> {
        let Self { session, worktree, judged, deliver } = self;
        let mut findings = Vec::from_iter(judged.revert(&session.repo, worktree, deliver));
        findings.extend(self.denied_paths(judged)?);
        findings.extend(secrets::committed(
            &session.repo,
            judged,
            &self.accept(Code::PrivateFile),
        )?);
        findings.extend(self.broken_rules()?);
        findings.extend(self.conflict_markers()?);
        let new_records =
            record_numbers::added(&judged.policy, &judged.work.changes(&session.repo)?)?;
        findings.extend(record_numbers::taken_on_target(&judged.policy, &new_records)?);
        findings.extend(self.mass_deletion()?);
        findings.extend(self.unpushed_submodules()?);
        findings.extend(self.carried()?);

        if !judged.is_logged {
            let message =
                "its reflog is absent or incomplete, so its role cannot be audited in full";
            findings.push(Finding::warning(Code::NoReflog, message));
        }
        Ok(findings)
    }

    /// An owner who names work that was sent back overrules that, but not a review which has come
    /// in while this command was running.
    fn reviews(&self) -> Result<Vec<Finding>> {
        let repo = &self.session.repo;
        let mut findings = Vec::from_iter(unreviewed(repo, self.worktree, self.judged)?);

        match late_review(self.session, self.worktree)? {
            Some(refusal) => findings.push(refusal),
            None => findings.extend(
                returns::sent_back(repo, self.worktree)?
                    .map(|cause| Finding { hint: None, ..cause.into_warning() }),
            ),
        }
        Ok(findings)
    }

    fn protected(&self) -> Result<Option<Finding>> {
        let Some(branch) = &self.worktree.head.branch else { return Ok(None) };
        if *branch != self.judged.target
            && !self.session.is_protected(&self.judged.policy, branch)?
        {
            return Ok(None);
        }
        let message = format!("it is on {branch}, which is protected or is the target");
        Ok(Some(Finding::error(Code::ProtectedBranch, message)))
    }

    fn denied_paths(&self, judged: &Judgement) -> Result<Vec<Finding>> {
        let hint = hint!("read the change; if it is sound, `{}`", self.accept(Code::DeniedPath));
        let mut refusals = Vec::new();
        for change in judged.work.workers_changes(&self.session.repo)? {
            let refusal = judged.policy.path_refusal(&judged.authority, &change.path)?;
            refusals.extend(refusal.map(|refusal| refusal.hint(hint.clone())));
        }
        Ok(refusals)
    }

    fn broken_rules(&self) -> Result<Vec<Finding>> {
        let Judgement { work, policy, target_tip, .. } = self.judged;
        let Some(start) = work.start else { return Ok(Vec::new()) };
        let check = RuleCheck::new(policy, self.session.environment.today())?;
        let range = Range::of_commits(&self.session.repo, start, work.tip)?;
        let mut findings = check.objections(&range.towards(start, *target_tip)?)?;

        // A broken policy on the target would stop all work there.
        for finding in &mut findings {
            // Who may change the policy's own files is settled by `denied-path`. Any worker can delete a record.
            let path = finding.source.as_ref().map(|source| RepoPath::new(&source.path));
            let is_unauthorised = finding.code == Code::PolicyWeakened
                && !self.judged.authority.capabilities.has(Capability::Policy)
                && path.is_some_and(|path| {
                    work.changes(&self.session.repo)
                        .is_ok_and(|changes| changes.iter().any(|change| change.path == path))
                        && !policy.governs(&path).unwrap_or(false)
                });
            if finding.code == Code::Reopen
                || is_unauthorised
                || finding.code == Code::BadPolicy && policy.home.is_some()
            {
                finding.code = Code::BreaksRule;
                finding.severity = Severity::Error;
            }
        }

        if let Some(last) =
            findings.iter_mut().rfind(|finding| finding.is_error() && finding.hint.is_none())
        {
            let accept = self.accept(Code::BreaksRule);
            last.hint = Some(hint!(
                "its worker mends it with another commit; for an exception, the owner runs `{accept}`"
            ));
        }
        Ok(findings)
    }

    fn conflict_markers(&self) -> Result<Option<Finding>> {
        let places = markers::committed(&self.session.repo, self.worktree, &self.judged.work)?;
        let Some(first) = places.first() else { return Ok(None) };

        let message =
            format!("it has committed the markers of a conflict: {}", wording::list(&places));
        let accept = self.accept(Code::ConflictMarkers);
        let hint = hint!(
            "its worker resolves the conflict in another commit; if the lines are meant, the owner runs `{accept}`"
        );
        Ok(Some(Finding::error(Code::ConflictMarkers, message).at(first.clone()).hint(hint)))
    }

    /// A worktree whose checkout failed has an empty index, and its first commit deletes everything.
    fn mass_deletion(&self) -> Result<Option<Finding>> {
        const FEWEST: usize = 3;
        let repo = &self.session.repo;
        let work = &self.judged.work;
        let Some(start) = work.start else { return Ok(None) };

        let changes = work.changes(repo)?;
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
        let total = repo.changes(None, start)?.len();
        if deleted * 2 <= total {
            return Ok(None);
        }

        let look = self.worktree.command("diff").with("-- --stat");
        let hint = hint!("read `{look}`; if that is meant, `{}`", self.accept(Code::MassDeletion));
        let message = format!("it deletes {deleted} of the project's {total} files");
        Ok(Some(Finding::error(Code::MassDeletion, message).hint(hint)))
    }

    /// A worktree has its own copy of each submodule, and a commit made there goes when it goes.
    fn unpushed_submodules(&self) -> Result<Vec<Finding>> {
        let repo = &self.session.repo;
        let mut findings = Vec::new();
        let Some(checkout) = self.worktree.sound() else { return Ok(findings) };

        for Change { path, new, .. } in self.judged.work.changes(repo)?.iter() {
            let Some(new) = new.filter(|new| new.kind == EntryKind::Submodule) else { continue };
            let submodule = path.on_disk(&checkout.root);
            let in_primary = repo
                .primary()
                .and_then(|primary| Repo::is_published_in(&path.on_disk(&primary.root), new.id));
            if Repo::is_published_in(&submodule, new.id) != Some(false) || in_primary.is_some() {
                continue;
            }

            let message = format!(
                "it points the submodule {path} at {}, which only this worktree holds",
                new.id.short()
            );
            let push = Next::new(Who::Owner, "git -C")
                .arg(submodule.display())
                .with("push origin")
                .arg(format!("HEAD:refs/heads/{}", self.worktree.name));
            let accept = self.accept(Code::UnpushedSubmodule);
            findings.push(
                Finding::error(Code::UnpushedSubmodule, message)
                    .hint(hint!("`{}` first, or `{accept}`", push)),
            );
        }
        Ok(findings)
    }

    /// What speaks against the other worktrees whose unlanded commits came with this one's base.
    fn carried(&self) -> Result<Vec<Finding>> {
        let session = self.session;
        let mut findings = Vec::new();
        let Some(base) = self.judged.work.carried_base else { return Ok(findings) };

        for other in Worktree::all(session)? {
            let (Some(assignment), Some(tip)) = (&other.assignment, other.head.commit) else {
                continue;
            };
            let Some(shared) = session.repo.merge_base(tip, base)? else { continue };
            let is_its_work = self.judged.work.commits.contains(&shared)
                && !session.repo.contains(assignment.base, shared)?;
            if other.name == self.worktree.name || !is_its_work {
                continue;
            }

            let theirs = state::judge(session, &other, None)?;
            let sent_back = returns::sent_back(&session.repo, &other)?
                .map(|cause| Finding { hint: None, ..cause.into_warning() });
            let mut against = [self.denied_paths(&theirs)?, theirs.blocks].concat();
            against.extend(sent_back);
            let lead = format!("it carries commits of {}, where ", other.name);
            findings.extend(against.into_iter().map(|finding| finding.prefixed(&lead)));
        }
        Ok(findings)
    }
}
