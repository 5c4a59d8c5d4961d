//! Judging a change by the policy that it starts from, so that it cannot loosen its own judge.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::sync::OnceLock;

use jiff::civil::Date;

use super::content::{FileContent, HEAD_BYTES};
use crate::base::escape::shell;
use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::repo_path::RepoPath;
use crate::base::{decode, disk};
use crate::finding::{Code, Error, Finding, Result};
use crate::git::{
    Change, Checkout, EntryKind, Files, Head, Oid, Rename, Repo, Scope, SpareIndex, TreeEntry,
};
use crate::policy::Policy;
use crate::task::session::Session;
use crate::task::store::Assignment;

/// The largest file whose lines are compared for a judge, in bytes.
const LONGEST_DIFFED: usize = 512 << 10;

/// The line that a patch has in place of a change that it cannot show.
pub const TOO_LARGE: &str = "[too large to show]";

/// A change, and the three states that it is judged with.
pub struct Range {
    pub(super) repo: Repo,
    pub name: String,
    /// Whose policy judges.
    judge: Files,
    /// The merge-base.
    pub(super) before: Files,
    pub(super) after: Files,
    pub(super) changes: Vec<Change>,
    /// For what is staged, the commits that its branch has made already.
    earlier: Option<EarlierCommits>,
    /// The same index against the commit that is being merged, or else against the start of a worker's work.
    pub(super) other_side: Option<Box<Range>>,
    /// What was wrong with the policy that judges the range, if the change fixes that fault.
    pub(super) fixed_fault: Option<Finding>,
    pub subjects: Vec<String>,
    pub(super) end: RangeEnd,
    /// The commit that the range is to be merged into, if the target has moved since the range began.
    pub(super) target: Option<Oid>,
    untracked: HashSet<RepoPath>,
    renames: OnceLock<Vec<Rename>>,
}

/// Where the files are that a range ends with.
#[derive(Clone, Copy)]
pub(super) enum RangeEnd {
    Commit(Oid),
    /// All of the checkout, which is `tree`.
    Checkout {
        start: Oid,
        tree: Oid,
    },
    Index {
        parent: Oid,
    },
    /// Some files of the checkout, or the first commit's.
    Loose,
}

/// The commits that `head` has and `start` lacks.
#[derive(Clone, Copy)]
struct EarlierCommits {
    start: Oid,
    head: Oid,
}

impl Range {
    fn new(repo: &Repo, name: &str, before: Files, after: Files, changes: Vec<Change>) -> Self {
        Self {
            repo: repo.clone(),
            name: name.to_owned(),
            judge: before.clone(),
            before,
            after,
            changes,
            earlier: None,
            other_side: None,
            fixed_fault: None,
            subjects: Vec::new(),
            end: RangeEnd::Loose,
            target: None,
            untracked: HashSet::new(),
            renames: OnceLock::new(),
        }
    }

    /// From `None`, everything is added.
    pub fn of_commits(repo: &Repo, from: impl Into<Option<Oid>>, to: Oid) -> Result<Self> {
        let from = from.into();
        let before = Files::staged(repo, from, Vec::new())?;
        let changes = repo.changes(from, to)?.to_vec();
        Ok(Self {
            end: RangeEnd::Commit(to),
            ..Self::new(repo, "work", before, Files::of_commit(repo, to)?, changes)
        })
    }

    /// What one commit has changed by itself, of work that began at `start`. For a merge, that is
    /// what is new to both of its parents.
    pub fn of_own_changes(repo: &Repo, commit: Oid, start: Oid) -> Result<Self> {
        let parents = &repo.commit(commit)?.parents;
        let other = Self::of_commits(repo, *parents.get(1).unwrap_or(&start), commit)?;
        let range = Self::of_commits(repo, parents.first().copied(), commit)?;
        Ok(Self { other_side: Some(Box::new(other)), ..range })
    }

    /// The range as it will be when merged into `target`: an edit follows a file that was renamed there
    /// since `start`, and the target's rules know the file by that name.
    pub fn towards(mut self, start: Oid, target: Oid) -> Result<Self> {
        if start == target {
            return Ok(self);
        }
        self.target = Some(target);

        let mut is_gone = false;
        for change in self.changes.iter().filter(|change| change.old.is_some()) {
            is_gone |= self.repo.entry_at(target, &change.path)?.is_none();
        }
        if is_gone {
            let moves = self.repo.renames_among(&self.repo.changes(Some(start), target)?)?;
            let mut places: HashMap<_, _> =
                moves.into_iter().map(|moved| (moved.from, moved.to)).collect();
            for change in self.changes.iter_mut().filter(|change| change.new.is_some()) {
                change.path = places.remove(&change.path).unwrap_or(change.path.clone());
            }
        }
        Ok(self)
    }

    /// What a merge that comes to `tree` changes on `target`.
    pub fn of_merge(repo: &Repo, target: Oid, tree: Oid) -> Result<Self> {
        let changes = repo.tree_changes(Some(repo.commit(target)?.tree), tree)?.to_vec();
        Self::on_top_of(repo, "merge", target, changes)
    }

    /// From `start` to the checkout's files as they are now, for the policy at `judge` to judge.
    pub fn of_checkout(repo: &Repo, checkout: &Checkout, start: Oid, judge: Oid) -> Result<Self> {
        repo.rehearse()?;
        let index =
            SpareIndex::new(repo, checkout, repo.head(&checkout.git_dir)?.commit.unwrap_or(start))?;
        index.add(&checkout.root, &[])?;
        let tree = index.tree()?;
        let range = Self {
            name: "worktree".into(),
            judge: Files::of_commit(repo, judge)?,
            end: RangeEnd::Checkout { start, tree },
            untracked: repo.dirt(checkout, Scope::EachFile)?.untracked.into_iter().collect(),
            ..Self::of_merge(repo, start, tree)?
        };
        range.towards(start, judge)
    }

    /// From `start` to just these files of the checkout, as they are now.
    pub fn of_edits(
        repo: &Repo,
        checkout: &Checkout,
        start: Oid,
        paths: &[RepoPath],
    ) -> Result<Self> {
        repo.rehearse()?;
        let mut changes = Vec::new();
        for path in paths {
            let old = repo.entry_at(start, path)?;
            let file = disk::unless_absent(File::open(path.on_disk(&checkout.root)))?;
            let id = file
                .map(|file| repo.write_blob(decode::read_bytes(file, CHANGED_FILE_BYTES)?))
                .transpose()?;
            let new =
                id.map(|id| TreeEntry { id, kind: old.map_or(EntryKind::File, |old| old.kind) });
            changes.extend((old != new).then(|| Change { path: path.clone(), old, new }));
        }
        Self::on_top_of(repo, "edit", start, changes)
    }

    fn on_top_of(repo: &Repo, name: &str, start: Oid, changes: Vec<Change>) -> Result<Self> {
        let after = Files::staged(repo, Some(start), changes.clone())?;
        Ok(Self::new(repo, name, Files::of_commit(repo, start)?, after, changes))
    }

    /// The two commits of `A..B` or `A...B`; an absent side is HEAD.
    pub fn ends(repo: &Repo, spec: &str) -> Result<(Oid, Oid)> {
        let sides = spec.split_once("...").or(spec.split_once(".."));
        let (from, to) = sides.ok_or_else(|| no_range(repo, spec))?;
        Ok((fetched(repo, from)?, fetched(repo, to)?))
    }

    /// From `A..B` : what B has changed since their merge-base.
    pub fn between(repo: &Repo, spec: &str) -> Result<Self> {
        let (from, to) = Self::ends(repo, spec)?;
        let Some(fork) = repo.merge_base(from, to)? else {
            let cause = if repo.is_shallow() {
                "this shallow clone lacks their merge-base"
            } else {
                "they have no history in common"
            };
            let hint = if repo.is_shallow() {
                "`git fetch --unshallow origin`, or check out with `fetch-depth: 0`"
            } else {
                "`git fetch origin`, and check both names"
            };
            return Err(Finding::error(
                Code::MissingHistory,
                format!("{spec} cannot be judged: {cause}"),
            )
            .hint(hint)
            .into());
        };

        let subjects = repo
            .drift(to, fork)?
            .ahead
            .iter()
            .take(50)
            .map(|&commit| repo.subject(commit))
            .collect::<Result<_>>()?;

        let judge = Files::of_commit(repo, from)?;
        Self { name: spec.to_owned(), judge, subjects, ..Self::of_commits(repo, fork, to)? }
            .towards(fork, from)
    }

    /// What is staged, in the checkout's index or in the one that `git commit` names to its hook.
    pub fn staged(session: &Session) -> Result<Self> {
        let repo = &session.repo;
        let index = session.environment.git.index_file.as_deref();
        let checkout = repo.here.checkout();
        let checkout =
            checkout.ok_or_else(|| Finding::error(Code::Usage, "--staged needs a checkout"))?;
        let against = |parent: Option<Oid>| -> Result<Self> {
            let changes = repo.staged(&checkout, parent, index)?;
            let before = Files::staged(repo, parent, Vec::new())?;
            let after = Files::staged(repo, parent, changes.clone())?;
            Ok(Self::new(repo, "staged", before, after, changes))
        };

        let head = repo.head(&checkout.git_dir)?;
        let mut range = against(head.commit)?;
        range.end = head.commit.map_or(RangeEnd::Loose, |parent| RangeEnd::Index { parent });
        let assignment = session.unverified_caller().ok().and_then(|caller| caller.assignment);
        range.earlier = earlier_commits(session, assignment.as_ref(), &head)?;

        // A commit that takes back an earlier one's breach must not be a breach itself.
        let start = match (&assignment, head.commit) {
            (Some(assignment), Some(tip)) => start_of_work(repo, assignment, tip)?,
            _ => None,
        };
        if let Some(other) = checkout.merging().or(start) {
            range.other_side = Some(Box::new(against(Some(other))?));
        }
        Ok(range)
    }

    /// For what is staged, the changes that its branch has committed already. This walks history.
    pub(super) fn earlier_changes(&self) -> Result<Vec<Change>> {
        let Some(EarlierCommits { start, head }) = self.earlier else { return Ok(Vec::new()) };
        let Some(fork) = self.repo.merge_base(head, start)? else { return Ok(Vec::new()) };
        Ok(self.repo.changes(Some(fork), head)?.to_vec())
    }

    /// The paths that the range changes; in a merge, those that differ from both parents.
    pub fn own_paths(&self) -> impl Iterator<Item = &RepoPath> {
        let theirs =
            self.other_side.as_ref().map(|other| other.own_paths().collect::<HashSet<_>>());
        let paths = self.changes.iter().map(|change| &change.path);
        paths.filter(move |path| theirs.as_ref().is_none_or(|theirs| theirs.contains(path)))
    }

    /// The changes to the range's [`Self::own_paths`].
    pub fn own_changes(&self) -> Vec<&Change> {
        let paths: HashSet<_> = self.own_paths().collect();
        self.changes.iter().filter(|change| paths.contains(&change.path)).collect()
    }

    /// Whether the path is a file of the checkout that nobody has given to git.
    pub fn is_untracked(&self, path: &RepoPath) -> bool {
        self.untracked.contains(path)
    }

    /// A unified diff of the `changes`, in their order, that stops at about `most` bytes.
    pub fn patch(&self, changes: Vec<&Change>, most: usize) -> String {
        let mut patch = String::new();
        for Change { path, old, new } in changes {
            if patch.len() > most {
                break;
            }

            let contents = [old, new].map(|entry| self.content(path, *entry).ok());
            let [from, to] =
                [old, new].map(|entry| entry.map_or("/dev/null".into(), |_| path.text()));
            patch += &format!("--- {from}\n+++ {to}\n");
            match contents {
                [Some(old), Some(new)] if old.is_binary || new.is_binary => patch += "[binary]\n",
                [Some(old), Some(new)] if old.text.len().max(new.text.len()) <= LONGEST_DIFFED => {
                    let difference = diffy::create_patch(&old.text, &new.text).to_string();
                    patch.extend(difference.split_inclusive('\n').skip(2));
                }
                _ => patch += &format!("{TOO_LARGE}\n"),
            }
        }
        patch
    }

    /// As much as can be read of the policy that it starts from.
    pub fn readable_policy(&self, today: Date) -> Result<Policy> {
        Ok(read_policy(&self.judge, today)?.0)
    }

    /// The policy that judges the range. A broken policy is refused, unless this change fixes it.
    pub fn judging_policy(&mut self, today: Date) -> Result<Policy> {
        let (policy, faults) = read_policy(&self.judge, today)?;
        if faults.is_empty() {
            return Ok(policy);
        }

        let is_broken = |files| read_policy(files, today).map(|(_, faults)| !faults.is_empty());
        if faults.iter().any(|fault| fault.code == Code::NewerFormat)
            || !is_broken(&self.before)?
            || is_broken(&self.after)?
        {
            let place = " (in the policy that the change starts from)";
            return Err(Error::Refused(
                faults.into_iter().map(|fault| fault.suffixed(place)).collect(),
            ));
        }

        self.fixed_fault = faults.into_iter().next();
        Ok(policy)
    }

    pub(super) fn renames(&self) -> Result<&[Rename]> {
        if let Some(known) = self.renames.get() {
            return Ok(known);
        }
        let found = self.repo.renames_among(&self.changes)?;
        Ok(self.renames.get_or_init(|| found))
    }

    /// The deleted file that an added one was.
    pub(super) fn renamed_from(&self, added: &Change) -> Result<Option<&Change>> {
        let renames = if added.old.is_none() { self.renames()? } else { &[] };
        let moved = renames.iter().find(|moved| moved.to == added.path);
        Ok(moved.and_then(|moved| self.changes.iter().find(|change| change.path == moved.from)))
    }

    pub(super) fn content(&self, path: &RepoPath, entry: Option<TreeEntry>) -> Result<FileContent> {
        match entry.filter(|entry| entry.kind != EntryKind::Submodule) {
            Some(TreeEntry { id, .. }) => FileContent::read(
                path,
                |limit| self.repo.blob(id, limit),
                || self.repo.blob_head(id, HEAD_BYTES),
            ),
            None => Ok(FileContent::of(&[])),
        }
    }

    pub(super) fn text(&self, path: &RepoPath, entry: Option<TreeEntry>) -> Result<String> {
        Ok(self.content(path, entry)?.text)
    }
}

/// As much of a policy as can be read, and the errors in it.
fn read_policy(files: &Files, today: Date) -> Result<(Policy, Vec<Finding>)> {
    let (policy, mut faults) = match Policy::read(files.clone()) {
        Err(Error::Refused(faults)) => (Policy::defaults(files.clone()), faults),
        read => read?,
    };

    faults.extend(policy.rulebook()?.problems.clone());
    if policy.home.is_some() && policy.lost.is_empty() {
        faults.extend(policy.forbidden_grants(today)?);
    }
    faults.retain(Finding::is_error);
    Ok((policy, faults))
}

fn fetched(repo: &Repo, revision: &str) -> Result<Oid> {
    repo.resolve(if revision.is_empty() { "HEAD" } else { revision }).map_err(|error| {
        let name = revision.split(['~', '^']).next().unwrap_or_default();
        let fetch = if repo.is_shallow() && name != revision {
            "--unshallow origin".to_owned()
        } else if let Some(branch) = name.strip_prefix("origin/") {
            format!(
                "origin {}",
                shell(format!("+refs/heads/{branch}:refs/remotes/origin/{branch}"))
            )
        } else if Oid::parse(name).is_ok() {
            format!("origin {name}")
        } else {
            format!("origin {}", shell(format!("{name}:{name}")))
        };
        Finding::error(Code::MissingHistory, format!("the range cannot be judged: {error}"))
            .hint(format!("if the name is right, `git fetch {fetch}`"))
            .into()
    })
}

/// The error for a single revision that was given where a range is needed.
fn no_range(repo: &Repo, spec: &str) -> Finding {
    let hint = if repo.resolve(spec).ok() == repo.resolve("HEAD").ok() {
        let last = shell(format!("{spec}~1..{spec}"));
        let all = shell(format!("main..{spec}"));
        format!(
            "`--range {last}` judges that one commit, and `--range {all}` all that it has and main lacks"
        )
    } else {
        format!("`--range {}`", shell(format!("{spec}..HEAD")))
    };
    Finding::error(Code::Usage, format!("`{spec}` is no range")).hint(hint)
}

/// Unless `tip` has left that, or has no work yet.
fn start_of_work(repo: &Repo, assignment: &Assignment, tip: Oid) -> Result<Option<Oid>> {
    let mut start = assignment.basis.start;
    if let Some(landed) = assignment.record().history(repo)?.landings.pop()
        && repo.holds(tip, landed.tip)?
        && !repo.holds(start, landed.tip)?
    {
        start = landed.tip;
    }
    Ok((start != tip && repo.holds(tip, start)?).then_some(start))
}

/// The commits since the branch left its target. On the target itself, the unpushed commits.
fn earlier_commits(
    session: &Session,
    assignment: Option<&Assignment>,
    head: &Head,
) -> Result<Option<EarlierCommits>> {
    let repo = &session.repo;
    let target = assignment
        .map(|assignment| assignment.target.clone())
        .or(session.default_branch()?.cloned());
    let (Some(commit), Some(target)) = (head.commit, target) else { return Ok(None) };

    let start = if head.branch.as_ref() == Some(&target) {
        repo.upstream_tip(&target)?
    } else {
        repo.tip(&target)?
    };
    Ok(start.map(|start| EarlierCommits { start, head: commit }))
}
