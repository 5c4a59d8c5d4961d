//! Who is calling: the role that the place gives, and what to tell a caller who lacks a capability.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Governing, Session};
use crate::base::capability::Capability;
use crate::base::escape::shell;
use crate::finding::{Code, Finding, Hint, Next, Result, hint, refuse_on_error};
use crate::git::{Branch, Head};
use crate::policy::{Authority, Policy, Reason, RoleName};
use crate::task::store::Assignment;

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
        let refusal = self.policy.refusal(&self.authority, capability)?;
        Some(refusal.hint(self.instead_of(capability)))
    }

    pub fn require(&self, capability: Capability) -> Result<()> {
        let Some(refusal) = self.refusal(capability) else { return Ok(()) };
        let alone = self.authority.way_out_for_a_person(&self.policy);
        refuse_on_error([refusal.hint(hint!("{}{alone}", self.instead_of(capability)))]).map(drop)
    }

    /// As [`Self::require`] for `worktree`. An owner who has stepped into a worker's folder is told
    /// how to run `command` from `outside` it.
    pub fn require_owner(&self, command: &Next, outside: &Path) -> Result<()> {
        let is_only_misplaced = self.worktree.is_some() && self.authority.roles.len() == 1;
        let refusal = self.refusal(Capability::Worktree).map(|refusal| {
            if !is_only_misplaced {
                return refusal;
            }
            // A shell that stayed in the worktree would keep that from being removed.
            let text = format!(
                "a worker leaves this to the owner, who runs `cd {} && {command}`{}",
                shell(outside.display()),
                self.authority.way_out_for_a_person(&self.policy)
            );
            refusal.hint(Hint::new(text, &[command.in_folder(outside).steps()]))
        });
        refuse_on_error(refusal).map(drop)
    }

    fn instead_of(&self, capability: Capability) -> Hint {
        let advice = match capability {
            Capability::Align | Capability::Reset | Capability::Merge => return self.way_to_move(),
            Capability::Switch => {
                "stay on this branch; `git show REV:PATH` reads a file of another, and `git checkout REV -- PATH` takes it"
            }
            Capability::Discard => {
                "`git msd shelve PATH` puts the edits aside, and loses none; `git checkout REV -- PATH`, on a line of its own, may then take another commit's file"
            }
            Capability::Rewrite => {
                return hint!(
                    "make a new commit on top, and `git revert` undoes an earlier one; for a newer target, the owner runs {}",
                    self.sync_hint()
                );
            }
            Capability::Stash => {
                "`git msd shelve` puts the edits aside, and `git msd shelve --back` returns them"
            }
            Capability::SkipHooks => {
                "fix what the hook reports, and run the command with its hooks"
            }
            Capability::Unknown => {
                "write the command out in full, with no variable for the program or subcommand"
            }
            Capability::Outside => "work only in your own worktree, and name its paths in full",
            Capability::Worktree => "the owner runs this, from outside any worker's worktree",
            Capability::Commit => "leave the changes as they are, and report them",
            _ => "commit your work and report what is needed; the owner does the rest",
        };

        advice.into()
    }

    fn way_to_move(&self) -> Hint {
        let repair = self.repair_command();
        let sync = self.sync_hint();
        let otherwise = "stop and report it with `git msd report stuck WHY`";
        if self.authority.capabilities.has(Capability::Align) {
            return hint!(
                "`{}` fast-forwards; if that is not enough, {otherwise}; the owner runs `{repair}` for a wrong base, or {sync} for a newer target",
                Next::worker("align")
            );
        }
        hint!(
            "{otherwise}; the owner runs `{repair}` for a wrong base, or {} for a newer target",
            sync
        )
    }

    /// What the owner runs to bring the target in.
    pub fn sync_hint(&self) -> Hint {
        match &self.assignment {
            Some(assignment) => assignment.command("sync").into(),
            None => hint!("`{} && {}`", self.repair_command(), self.by_path("sync")),
        }
    }

    fn by_path(&self, command: &str) -> Next {
        Next::owner(command).arg(self.worktree.as_deref().unwrap_or("PATH".as_ref()).display())
    }

    /// What the owner runs to put the caller's worktree on its branch and its base.
    pub fn repair_command(&self) -> Next {
        match &self.assignment {
            Some(assignment) => assignment.command("repair"),
            None => self.adopt_command().with("--repair"),
        }
    }

    pub fn adopt_command(&self) -> Next {
        self.by_path("adopt")
    }
}

impl Session {
    pub fn caller(&self) -> Result<Caller> {
        let caller = self.unverified_caller()?;
        self.verify(&caller.policy)?;
        Ok(caller)
    }

    /// Why the caller may not commit on the branch that it is on.
    pub fn commit_refusal(&self, caller: &Caller) -> Result<Option<Finding>> {
        let Some(branch) = &caller.head.branch else { return Ok(None) };
        // No assignment is made for a protected branch.
        let is_assigned = caller
            .assignment
            .as_ref()
            .is_some_and(|assignment| assignment.branch.as_ref() == Some(branch));
        if is_assigned || !self.is_kept_from(caller, branch)? {
            return Ok(None);
        }

        let role = caller.authority.role.with_article();
        let message = format!("{role} may not commit on the protected branch {branch}");
        let hint = "work in the worktree that you were given, by its full path; the owner makes one with `git msd dispatch NAME`";
        Ok(Some(Finding::error(Code::ProtectedBranch, message).hint(hint)))
    }

    fn is_kept_from(&self, caller: &Caller, branch: &Branch) -> Result<bool> {
        Ok(!caller.authority.capabilities.has(Capability::Worktree)
            && self.is_protected(&caller.policy, branch)?)
    }

    /// Why the caller may not push to a remote's `branch`, whatever it may push elsewhere.
    pub fn push_refusal(&self, caller: &Caller, branch: &Branch) -> Result<Option<Finding>> {
        if !self.is_kept_from(caller, branch)? {
            return Ok(None);
        }

        let role = caller.authority.role.with_article();
        let message = format!("{role} may not push to the protected branch {branch}");
        let hint = "push your own branch, as with `git push origin HEAD`; the owner lands the work";
        Ok(Some(Finding::error(Code::ProtectedBranch, message).hint(hint)))
    }

    /// The caller, by a policy whose sidecars have not been read.
    pub fn unverified_caller(&self) -> Result<Caller> {
        let here = &self.repo.here;
        let mut head = self.repo.head(&here.git_dir)?;
        if let (None, Some(checkout)) = (&head.branch, here.checkout()) {
            head.branch = self.repo.operation(&checkout)?.and_then(|operation| operation.branch);
        }
        if !here.is_linked() {
            return self.primary_caller(head);
        }

        let assignment = Assignment::of_worktree(&self.repo, &here.git_dir)?;
        let assignment = assignment.map(|assignment| assignment.at(&self.repo, head.commit));
        let policy =
            self.load_committed(assignment.as_ref().map(|assignment| &assignment.target))?;
        let (role, reason) = role_of(&policy, assignment.as_ref(), head.branch.as_ref());
        let mut authority = policy.authority(role, reason, &self.environment.narrowing)?;
        authority.only =
            assignment.as_ref().map(|assignment| assignment.only.clone()).unwrap_or_default();
        Ok(Caller { worktree: here.root.clone(), assignment, head, policy, authority })
    }

    fn primary_caller(&self, head: Head) -> Result<Caller> {
        let policy = match self.repo.primary() {
            Some(primary) => self.load_primary(&primary.root, &head)?,
            None => self.load_committed(None)?,
        };
        let role = policy.roles.default_role();
        let authority = policy.authority(role, Reason::Default, &self.environment.narrowing)?;
        Ok(Caller { worktree: None, assignment: None, head, policy, authority })
    }
}

/// The role of a linked worktree.
pub fn role_of<'a>(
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
