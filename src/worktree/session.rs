//! One command's view of a repository: which policy applies, and who the caller is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;

use super::assignment::Assignment;
use super::verified;
use crate::capability::Capability;
use crate::disk;
use crate::git::{Branch, Environment, Files, Head, Location, Oid, Repo};
use crate::policy::{Authority, Narrowing, Policy, Reason, RoleName};
use crate::report::escape::shell;
use crate::report::{Code, Finding, Refusal};

/// All that a command takes from its process.
#[derive(Clone)]
pub struct Surroundings {
    pub folder: PathBuf,
    pub home: Option<PathBuf>,
    pub git: Environment,
    pub narrowing: Narrowing,
    pub now: Timestamp,
}

impl Surroundings {
    /// The date in UTC, so that a waiver ends at one moment for everyone.
    pub fn today(&self) -> Date {
        jiff::tz::Offset::UTC.to_datetime(self.now).date()
    }

    pub fn real_path(&self, path: &Path) -> PathBuf {
        disk::real_path(&self.folder.join(path))
    }
}

/// A policy, and where it was read.
pub struct Governing {
    policy: Policy,
    /// The branch that it is committed on; `None` for the files of the primary checkout.
    pub branch: Option<Branch>,
    verified: OnceLock<()>,
}

impl std::ops::Deref for Governing {
    type Target = Policy;
    fn deref(&self) -> &Policy {
        &self.policy
    }
}

pub struct Caller {
    /// Its worktree; `None` in the primary checkout.
    worktree: Option<PathBuf>,
    pub assignment: Option<Assignment>,
    /// During a rebase or bisect, with the branch that it will return to.
    pub head: Head,
    pub policy: Arc<Governing>,
    pub authority: Authority,
}

impl Caller {
    /// The refusal for a capability that the caller lacks, with what to do instead.
    pub fn refusal(&self, capability: Capability) -> Option<Finding> {
        use Capability::{
            Align, Commit, Discard, Merge, Outside, Reset, Rewrite, SkipHooks, Stash, Switch,
            Unknown, Worktree,
        };
        let path = self.worktree.as_ref().map_or("PATH".into(), |root| shell(root.display()));
        let repair = self
            .assignment
            .as_ref()
            .map_or(format!("git msd adopt {path} --repair"), Assignment::repair_command);
        let hint = match capability {
            Reset | Merge if self.authority.capabilities.has(Align) => {
                format!(
                    "`git msd align` fast-forwards; if that is not enough, stop and report it: the owner runs `{repair}`"
                )
            }
            Align | Reset | Merge => format!("stop and report it; the owner runs `{repair}`"),
            Switch => "stay on this branch; `git show REV:PATH` reads a file of another".into(),
            Discard => {
                "edit the files back by hand, or leave them and say so in your report".into()
            }
            Rewrite => "make a new commit on top; `git revert` undoes an earlier one".into(),
            Stash => "commit the unfinished work on this branch instead".into(),
            SkipHooks => "fix what the hook reports, and run the command with its hooks".into(),
            Unknown => {
                "write the command out in full, with no variable for the program or subcommand"
                    .into()
            }
            Outside => "work only in your own worktree, and name its paths in full".into(),
            Worktree => "the owner runs this, from outside any worker's worktree".into(),
            Commit => "leave the changes as they are, and report them".into(),
            _ => "commit your work and report what is needed; the owner does the rest".into(),
        };
        Some(self.policy.refusal(&self.authority, capability)?.hint(hint))
    }

    pub fn require(&self, capability: Capability) -> Result<()> {
        self.refusal(capability).map_or(Ok(()), |refusal| Err(refusal.into()))
    }
}

pub struct Session {
    pub repo: Repo,
    pub around: Surroundings,
    is_workers: bool,
    default_branch: OnceLock<Option<Branch>>,
    committed: Mutex<HashMap<Oid, Arc<Governing>>>,
}

impl Session {
    pub fn open(around: &Surroundings) -> Result<Self> {
        Self::at(Location::require(&around.folder, &around.git.ceilings)?, around)
    }

    pub fn at(location: Location, around: &Surroundings) -> Result<Self> {
        let (repo, around) = (Repo::open(location, &around.git)?, around.clone());
        Ok(Self {
            repo,
            around,
            is_workers: false,
            default_branch: OnceLock::new(),
            committed: Mutex::default(),
        })
    }

    /// Lets git fetch what a partial clone lacks, as it would for the same change by hand.
    pub fn fetching(self, may_fetch: bool) -> Self {
        Self { repo: self.repo.fetching(may_fetch), ..self }
    }

    /// For `check` and `guard`, which run at every step of a worker and never ask about task state.
    pub fn for_worker(self) -> Self {
        Self { is_workers: true, ..self }
    }

    pub fn default_branch(&self) -> Result<Option<&Branch>> {
        if self.default_branch.get().is_none() {
            let found = self.repo.default_branch()?;
            self.default_branch.get_or_init(|| found);
        }
        Ok(self.default_branch.get().and_then(Option::as_ref))
    }

    pub fn require_default_branch(&self) -> Result<&Branch> {
        self.default_branch()?.ok_or_else(|| {
            Finding::error(
                Code::NoDefaultBranch,
                "no local branch is origin's default, or is named main, master or trunk",
            )
            .hint("name the default branch with `git config msd.defaultBranch BRANCH`")
            .into()
        })
    }

    pub fn is_protected(&self, policy: &Policy, branch: &Branch) -> Result<bool> {
        let name = branch.to_string();
        Ok(policy.worktrees.protected().iter().any(|glob| glob.matches(&name))
            || self.default_branch()? == Some(branch))
    }

    /// The policy committed on `target`, or on the default branch if that is gone.
    pub fn policy_on(&self, target: Option<&Branch>) -> Result<Arc<Governing>> {
        let policy = self.load_committed(target)?;
        self.verify(&policy)?;
        Ok(policy)
    }

    fn load_committed(&self, target: Option<&Branch>) -> Result<Arc<Governing>> {
        let on = |branch: Option<&Branch>| -> Result<Option<Head>> {
            let tip = branch.map(|branch| self.repo.tip(branch)).transpose()?.flatten();
            Ok(tip.map(|tip| Head { branch: branch.cloned(), commit: Some(tip) }))
        };
        let source = match on(target)? {
            Some(source) => source,
            None => on(self.default_branch()?)?
                .map_or_else(|| self.repo.head(self.repo.common_dir()), Ok)?,
        };
        let Some(commit) = source.commit else {
            let policy = Policy::defaults(Files::embedded(&[]));
            return Ok(Arc::new(Governing {
                policy,
                branch: source.branch,
                verified: OnceLock::new(),
            }));
        };
        let mut known = self.committed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(policy) = known.get(&commit) {
            return Ok(policy.clone());
        }
        let verified = OnceLock::new();
        let skips_state = |policy: &Policy| {
            let is_noted = verified::recall(&self.repo, policy)?;
            is_noted.then(|| verified.get_or_init(|| ()));
            Ok(is_noted && self.is_workers)
        };
        let policy = Policy::load_skipping(Files::of_commit(&self.repo, commit)?, skips_state)
            .map_err(|error| as_committed(error, source.branch.as_ref()))?;
        let policy = Arc::new(Governing { policy, branch: source.branch, verified });
        known.insert(commit, policy.clone());
        Ok(policy)
    }

    fn load_primary(&self, root: &Path, head: &Head) -> Result<Arc<Governing>> {
        let policy = Policy::load(Files::on_disk(root))?;
        // A sparse checkout may just leave the policy out.
        if policy.home.is_none() && self.repo.config_flag("core.sparseCheckout") == Some(true) {
            return self.load_committed(head.branch.as_ref());
        }
        Ok(Arc::new(Governing { policy, branch: None, verified: OnceLock::new() }))
    }

    /// Holds a policy against its sidecars, unless a note says that these very files have been.
    pub fn verify(&self, policy: &Governing) -> Result<()> {
        if policy.verified.get().is_none() {
            policy
                .verify(self.around.today())
                .map_err(|error| as_committed(error, policy.branch.as_ref()))?;
        }
        policy.verified.get_or_init(|| ());
        Ok(())
    }

    pub(super) fn note_verified(&self) {
        let known = self.committed.lock().unwrap_or_else(PoisonError::into_inner);
        for policy in known.values().filter(|policy| policy.verified.get().is_some()) {
            // Only a saving of time is lost if this fails.
            let _ = verified::note(&self.repo, policy);
        }
    }

    pub fn caller(&self) -> Result<Caller> {
        let caller = self.unverified_caller()?;
        self.verify(&caller.policy)?;
        Ok(caller)
    }

    /// The caller, by a policy whose sidecars have not been read.
    pub fn unverified_caller(&self) -> Result<Caller> {
        let here = &self.repo.here;
        let mut head = self.repo.head(&here.git_dir)?;
        if let (None, Some(checkout)) = (&head.branch, here.checkout()) {
            head.branch = self.repo.operation(&checkout)?.and_then(|operation| operation.branch);
        }
        let assignment = if here.is_linked() {
            Assignment::of_worktree(&self.repo, &here.git_dir)?
        } else {
            None
        };
        let policy = match (!here.is_linked()).then(|| self.repo.primary()).flatten() {
            Some(primary) => self.load_primary(&primary.root, &head)?,
            None => {
                self.load_committed(assignment.as_ref().map(|assignment| &assignment.target))?
            }
        };
        let (role, reason) = match here.is_linked() {
            true => role_of(&policy, assignment.as_ref(), head.branch.as_ref()),
            false => (policy.roles.default_role(), Reason::Default),
        };
        let authority = policy.authority(role, reason, &self.around.narrowing)?;
        Ok(Caller {
            worktree: here.root.clone().filter(|_| here.is_linked()),
            assignment,
            head,
            policy,
            authority,
        })
    }
}

/// The role of a linked worktree.
pub(super) fn role_of<'a>(
    policy: &'a Policy,
    assignment: Option<&'a Assignment>,
    branch: Option<&Branch>,
) -> (&'a RoleName, Reason) {
    match (assignment, branch) {
        (Some(assignment), _) => {
            (&assignment.role, Reason::Assignment(assignment.name.to_string()))
        }
        (None, None) => (policy.worktrees.agent_role(), Reason::Detached),
        (None, Some(branch)) if policy.worktrees.is_agent_branch(branch) => {
            (policy.worktrees.agent_role(), Reason::AgentBranch)
        }
        (None, Some(_)) => (policy.roles.default_role(), Reason::Default),
    }
}

/// Says that the fault is in a commit, since the same file on disk may look fine.
fn as_committed(error: anyhow::Error, branch: Option<&Branch>) -> anyhow::Error {
    let Some(branch) = branch else { return error };
    let place = |finding: Finding| Finding {
        message: format!("{} (in the policy committed on {branch})", finding.message),
        ..finding
    };
    Refusal(Finding::all_of(&error).into_iter().map(place).collect()).into()
}
