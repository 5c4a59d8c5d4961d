//! Finding the objections to a worktree's work that need no merge and no run of the gate.

use std::collections::HashSet;

use super::objection::Objection;
use super::{dropped, markers};
use crate::base::capability::Capability;
use crate::base::repo_path::RepoPath;
use crate::decisions::rules::{Range, RuleCheck};
use crate::finding::{Code, Finding, Next, Result, Severity};
use crate::git::{Change, EntryKind, Repo, Scope};
use crate::policy::record_numbers;
use crate::task::private_files;
use crate::task::session::Session;
use crate::task::store::{Note, NoteKind, ReportKind, Standing};
use crate::work::worktree::returns::Return;
use crate::work::worktree::{Judgement, State, Worktree, problems, state};

pub struct Inspection<'a> {
    pub session: &'a Session,
    pub worktree: &'a Worktree,
    pub judged: &'a Judgement,
}

impl Inspection<'_> {
    /// All that its worker can know of. `deliver` is the command that is to take it to its target.
    pub fn of_the_work(&self, deliver: &Next) -> Result<Vec<Objection>> {
        let Judgement { work, blocks, .. } = self.judged;
        let mut found = self.against_the_worktree(deliver)?;
        if work.state == State::Unlanded {
            found.extend(self.against_the_commits(deliver)?);
        }

        // Off its branch or its base, the work may be elsewhere, and `empty` would mislead.
        let is_in_place = blocks.iter().all(|block| block.code == Code::RoleExceeded);
        if work.state == State::Empty && is_in_place {
            found.push(Objection::Empty);
        }
        Ok(found)
    }

    /// Why it waits for the owner's word, as far as that can be told without the gate.
    pub fn holds(&self) -> Result<Vec<Objection>> {
        let repo = &self.session.repo;
        let standing = self.worktree.standing(repo)?;
        let mut found = Vec::from_iter(self.returned(&standing)?);

        if let Some(report) = standing.report().filter(|report| report.kind == ReportKind::Stuck) {
            found.push(Objection::Stuck(report.note));
        }
        found.extend(self.dropped_work()?);
        if let (Some(question), None) = (standing.question, standing.approval) {
            found.push(Objection::Asked(question.text.unwrap_or_default()));
        }
        Ok(found)
    }

    pub fn dropped_work(&self) -> Result<Option<Objection>> {
        let repo = &self.session.repo;
        let paths = dropped::paths(repo, self.worktree, self.judged)?;
        if !paths.is_empty() {
            return Ok(Some(Objection::DropsLandedWork(paths)));
        }
        let paths = dropped::submodules_set_back(repo, self.worktree, &self.judged.work)?;
        Ok((!paths.is_empty()).then_some(Objection::SetsBack(paths)))
    }

    /// What the owner has yet to say of the work, and has said of other work that it carries.
    pub fn of_the_reviews(&self) -> Result<Vec<Objection>> {
        let mut found = Vec::from_iter(self.unreviewed()?);
        found.extend(self.carried(|other| {
            let standing = other.worktree.standing(&self.session.repo)?;
            Ok(Vec::from_iter(standing.sent_back().and_then(Return::of).map(Objection::Returned)))
        })?);
        Ok(found)
    }

    pub fn unreviewed(&self) -> Result<Option<Objection>> {
        let is_lacking = self.judged.policy.worktrees.needs_review()
            && self.worktree.standing(&self.session.repo)?.approval.is_none();
        Ok(is_lacking.then_some(Objection::Unreviewed))
    }

    fn returned(&self, standing: &Standing) -> Result<Option<Objection>> {
        if let Some(note) = standing.sent_back()
            && (note.kind == NoteKind::NewTask
                || standing.has_reported_unheard
                || self.is_unchanged_since(note, standing)?)
        {
            return Ok(Return::of(note).map(Objection::Returned));
        }
        if let Some(note) = &standing.last_sent_back
            && self.is_unchanged_since(note, standing)?
        {
            return Ok(Return::of(note).map(Objection::Returned));
        }
        Ok(standing.sent_back().and_then(Return::of).map(Objection::Unreported))
    }

    /// Whether its files are as they were at the note, but for what the owner's syncs have brought in.
    fn is_unchanged_since(&self, note: &Note, standing: &Standing) -> Result<bool> {
        let tree = |commit| self.session.repo.commit(commit).ok().map(|commit| commit.tree);
        let mut files = tree(note.tip);
        for &(from, to) in &standing.syncs {
            if tree(from) == files {
                files = tree(to);
            }
        }
        Ok(files == Some(self.session.repo.commit(self.judged.work.tip)?.tree))
    }

    fn against_the_worktree(&self, deliver: &Next) -> Result<Vec<Objection>> {
        let Self { session, worktree, judged } = self;
        let blocks = judged.blocks.iter().filter(|block| block.code != Code::RoleExceeded).cloned();
        let blocks = worktree.unfit().into_iter().chain(blocks).chain(judged.exceeded(deliver));
        let mut found: Vec<_> = blocks.map(Objection::Blocked).collect();

        found.extend(
            worktree.task_of_branch(&session.repo)?.map(|task| Objection::OnTasksBranch(task.name)),
        );

        // An assignment has settled the branch.
        if let (None, Some(branch)) = (&worktree.assignment, &worktree.head.branch)
            && (*branch == judged.target || session.is_protected(&judged.policy, branch)?)
        {
            found.push(Objection::OnProtectedBranch(branch.clone()));
        }
        if let Some(checkout) = worktree.sound()
            && !worktree.is_finishing_merge()
        {
            let dirt = session.repo.dirt(checkout, Scope::Quick)?;
            found.extend(problems::dirty(checkout, &dirt).map(Objection::Uncommitted));
        }
        Ok(found)
    }

    fn against_the_commits(&self, deliver: &Next) -> Result<Vec<Objection>> {
        let Self { session, worktree, judged } = self;
        let repo = &session.repo;
        let changes = judged.work.changes(repo)?;

        let mut found =
            Vec::from_iter(judged.revert(repo, worktree, deliver).map(Objection::Undone));
        found.extend(self.denied_paths()?);
        if let Some(start) = judged.work.start {
            let private = private_files::refusals(repo, &changes, start, worktree.sound())?;
            found.extend(private.into_iter().map(Objection::PrivateFile));
        }
        found.extend(self.broken_rules()?);

        let markers = markers::committed(repo, worktree, &judged.work)?;
        if !markers.is_empty() {
            found.push(Objection::ConflictMarkers(markers));
        }
        let new_records = record_numbers::added(&judged.policy, changes.iter())?;
        let taken = record_numbers::taken_on_target(&judged.policy, &new_records)?;
        found.extend(taken.into_iter().map(Objection::DuplicateNumber));
        found.extend(self.mass_deletion()?);
        found.extend(self.unpushed_submodules()?);
        found.extend(self.carried(|other| {
            let mut against = other.denied_paths()?;
            against.extend(other.judged.blocks.iter().cloned().map(Objection::Blocked));
            let markers = markers::committed(repo, other.worktree, &judged.work)?;
            against.extend((!markers.is_empty()).then_some(Objection::ConflictMarkers(markers)));
            Ok(against)
        })?);

        if !judged.is_logged {
            found.push(Objection::NoReflog);
        }
        Ok(found)
    }

    fn denied_paths(&self) -> Result<Vec<Objection>> {
        let Judgement { work, policy, authority, .. } = self.judged;
        let mut found = Vec::new();
        for change in work.workers_changes(&self.session.repo)? {
            found.extend(policy.path_refusal(authority, &change.path)?.map(Objection::DeniedPath));
        }
        Ok(found)
    }

    fn broken_rules(&self) -> Result<Vec<Objection>> {
        let repo = &self.session.repo;
        let Judgement { work, policy, authority, target_tip, .. } = self.judged;
        let Some(start) = work.start else { return Ok(Vec::new()) };
        let check = RuleCheck::new(policy, self.session.environment.today())?;
        let range = Range::of_commits(repo, start, work.tip)?.towards(start, *target_tip)?;
        let changes = work.changes(repo)?;

        let objection = |mut finding: Finding| {
            let path = finding.source.as_ref().map(|source| RepoPath::new(&source.path));
            let is_policy_file =
                path.as_ref().is_some_and(|path| policy.governs(path).unwrap_or(false));
            // Who may change the policy's own files is settled by `denied-path`. Any worker can delete a record.
            let is_unauthorised = finding.code == Code::PolicyWeakened
                && !authority.capabilities.has(Capability::Policy)
                && !is_policy_file
                && changes.iter().any(|change| Some(&change.path) == path.as_ref());
            // A broken policy on the target would stop all work there.
            let breaks_policy = finding.code == Code::BadPolicy && policy.home.is_some();

            if finding.code == Code::Reopen || is_unauthorised || breaks_policy {
                finding.code = Code::BreaksRule;
                finding.severity = Severity::Error;
            }
            if is_policy_file {
                Objection::WeakensPolicy(finding)
            } else {
                Objection::BreaksRule(finding)
            }
        };
        Ok(check.objections(&range)?.into_iter().map(objection).collect())
    }

    /// A worktree whose checkout failed has an empty index, and its first commit deletes everything.
    fn mass_deletion(&self) -> Result<Option<Objection>> {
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
        Ok((deleted * 2 > total).then_some(Objection::MassDeletion { deleted, total }))
    }

    /// A worktree has its own copy of each submodule, and a commit made there goes when it goes.
    fn unpushed_submodules(&self) -> Result<Vec<Objection>> {
        let repo = &self.session.repo;
        let mut found = Vec::new();
        let Some(checkout) = self.worktree.sound() else { return Ok(found) };

        for Change { path, new, .. } in self.judged.work.changes(repo)?.iter() {
            let Some(new) = new.filter(|new| new.kind == EntryKind::Submodule) else { continue };
            let folder = path.on_disk(&checkout.root);
            let in_primary = repo
                .primary()
                .and_then(|primary| Repo::is_published_in(&path.on_disk(&primary.root), new.id));
            if Repo::is_published_in(&folder, new.id) != Some(false) || in_primary.is_some() {
                continue;
            }

            // The way out is a push, which must not take a private file along.
            match private_files::refusal_in_submodule(repo, path, &folder, new.id)? {
                Some(refusal) => found.push(Objection::PrivateFile(refusal)),
                None => found.push(Objection::UnpushedSubmodule {
                    path: path.clone(),
                    folder,
                    commit: new.id,
                }),
            }
        }
        Ok(found)
    }

    /// What `inspect` finds against each other task whose unlanded commits came with this one's base.
    fn carried(
        &self,
        inspect: impl Fn(&Inspection<'_>) -> Result<Vec<Objection>>,
    ) -> Result<Vec<Objection>> {
        let session = self.session;
        let repo = &session.repo;
        let mut found = Vec::new();
        let Some(base) = self.judged.work.carried_base else { return Ok(found) };

        for other in Worktree::all(session)? {
            let (Some(assignment), Some(tip)) = (&other.assignment, other.head.commit) else {
                continue;
            };
            let Some(shared) = repo.merge_base(tip, base)? else { continue };
            let is_its_work = self.judged.work.commits.contains(&shared)
                && !repo.contains(assignment.basis.base, shared)?;
            if other.name == self.worktree.name || !is_its_work {
                continue;
            }

            let theirs = state::judge(session, &other, None)?;
            let against = inspect(&Inspection { session, worktree: &other, judged: &theirs })?;
            let carried = |objection| Objection::Carried {
                name: other.name.clone(),
                objection: Box::new(objection),
            };
            found.extend(against.into_iter().map(carried));
        }
        Ok(found)
    }
}
