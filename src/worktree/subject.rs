//! What an owner's command is about: a worktree, or the assignment or branch that one left behind.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::Session;
use super::assignment::{self, Assignment, Receipt};
use super::audit::Mark;
use crate::git::{Branch, Checkout, Head, Link, LogEntry, Oid, Operation, Repo};
use crate::report::escape::shell;
use crate::report::{Code, Finding};

#[derive(Clone)]
pub struct Subject {
    pub name: String,
    /// `None` once git no longer lists the worktree.
    pub checkout: Option<Checkout>,
    pub link: Link,
    pub assignment: Option<Assignment>,
    /// During a rebase or bisect, the branch that it will return to, and that branch's commit.
    pub head: Head,
    pub operation: Option<Operation>,
    /// Why it cannot be judged.
    pub problems: Vec<Finding>,
}

impl Subject {
    pub fn of_checkout(repo: &Repo, checkout: Checkout) -> Self {
        let observe = || -> Result<_> {
            let (mut head, operation) = (repo.head(&checkout.git_dir)?, repo.operation(&checkout)?);
            if let (None, Some(branch)) =
                (&head.branch, operation.as_ref().and_then(|operation| operation.branch.clone()))
            {
                head = Head { commit: repo.tip(&branch)?, branch: Some(branch) };
            }
            Ok((head, operation))
        };
        let mut problems = Vec::new();
        let (head, operation) = observe().unwrap_or_else(|error| {
            let head = shell(checkout.git_dir.join("HEAD").display());
            let hint =
                format!("if it is HEAD that is damaged, `echo 'ref: refs/heads/BRANCH' > {head}`");
            problems.push(Finding::error(Code::BrokenWorktree, format!("{error:#}")).hint(hint));
            Default::default()
        });
        let assignment = Assignment::of_worktree(repo, &checkout.git_dir).unwrap_or_else(|error| {
            problems.extend(Finding::all_of(&error));
            None
        });
        let assigned = assignment
            .as_ref()
            .map(|own| own.name.clone())
            .or_else(|| Assignment::name_in(&checkout.git_dir));
        let name =
            assigned.map(|name| name.to_string()).or(head.branch.as_ref().map(Branch::to_string));
        let name = name.unwrap_or_else(|| {
            checkout.git_dir.file_name().unwrap_or_default().to_string_lossy().into_owned()
        });
        Self {
            name,
            link: checkout.link(),
            checkout: Some(checkout),
            assignment,
            head,
            operation,
            problems,
        }
    }

    /// Something whose worktree is gone.
    fn left_behind(
        repo: &Repo,
        name: String,
        branch: Option<Branch>,
        assignment: Option<Assignment>,
    ) -> Self {
        let tip = branch.as_ref().map_or(Ok(None), |branch| repo.tip(branch));
        let problems = tip.as_ref().err().map(Finding::all_of).unwrap_or_default();
        let head = Head { branch, commit: tip.unwrap_or_default() };
        Self {
            name,
            checkout: None,
            link: Link::FolderGone,
            assignment,
            head,
            operation: None,
            problems,
        }
    }

    pub fn of_branch(repo: &Repo, branch: &Branch) -> Self {
        Self::left_behind(repo, branch.to_string(), Some(branch.clone()), None)
    }

    /// The linked worktrees, then the assignments and agent branches that have lost theirs.
    pub fn all(session: &Session) -> Result<Vec<Self>> {
        let repo = &session.repo;
        let mut all: Vec<_> =
            repo.linked()?.into_iter().map(|checkout| Self::of_checkout(repo, checkout)).collect();
        let attached: HashSet<_> = all
            .iter()
            .filter(|own| own.assignment.is_some() || !own.problems.is_empty())
            .map(|own| own.name.clone())
            .collect();
        for (name, assignment) in Assignment::all(repo, |name| !attached.contains(name))? {
            all.push(match assignment {
                Ok(assignment) => {
                    Self::left_behind(repo, name, assignment.branch.clone(), Some(assignment))
                }
                Err(error) => Self {
                    problems: vec![assignment::damaged(error)],
                    ..Self::left_behind(repo, name, None, None)
                },
            });
        }
        let assigned = all.iter().filter_map(|own| own.assignment.as_ref()?.branch.clone());
        let primary =
            repo.primary().and_then(|primary| Self::of_checkout(repo, primary).head.branch);
        let taken: HashSet<_> = all
            .iter()
            .filter_map(|own| own.head.branch.clone())
            .chain(assigned)
            .chain(primary)
            .collect();
        // Under a broken policy each row says so, and the built-in names still find lost work.
        let policy = session.policy_on(None).ok();
        let rules = policy
            .as_ref()
            .map_or(&crate::policy::Policy::built_in().worktrees, |policy| &policy.worktrees);
        let branches = repo.branches()?.into_iter().map(|(branch, _)| branch);
        all.extend(
            branches
                .filter(|branch| !taken.contains(branch) && rules.is_agent_branch(branch))
                .map(|branch| Self::of_branch(repo, &branch)),
        );
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    /// By an assignment's name, a worktree's path, or a branch.
    pub fn find(session: &Session, name: &Path) -> Result<Self> {
        let (repo, all) = (&session.repo, Self::all(session)?);
        let (path, text) = (session.around.real_path(name), name.to_string_lossy());
        let branch = Branch::new(name.as_os_str().as_encoded_bytes());
        let ways: [&dyn Fn(&Self) -> bool; 5] = [
            &|own| own.name == text && (own.assignment.is_some() || !own.problems.is_empty()),
            &|own| {
                own.checkout.is_some()
                    && (own.path() == Some(&path) || branch.is_some() && own.head.branch == branch)
            },
            &|own| {
                own.path() == Some(&path)
                    || branch.is_some()
                        && (own.head.branch == branch || own.own_branch() == branch.as_ref())
            },
            &|own| own.name == text || own.name == format!("agent-{text}"),
            &|own| own.path().and_then(Path::file_name) == Some(name.as_os_str()),
        ];
        for way in ways {
            match &all.iter().filter(|own| way(own)).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok((*only).clone()),
                several => {
                    let paths = crate::text::list(
                        several.iter().filter_map(|own| own.path()).map(Path::display),
                    );
                    return Err(Finding::error(
                        Code::NotFound,
                        format!("`{text}` could be any of {paths}"),
                    )
                    .hint("give its path")
                    .into());
                }
            }
        }
        let primary = repo.primary().map(|primary| Self::of_checkout(repo, primary));
        if primary.is_some_and(|own| {
            own.path() == Some(&path) || branch.is_some() && own.head.branch == branch
        }) {
            return Err(Finding::error(
                Code::NotAWorktree,
                format!("`{text}` is the primary checkout"),
            )
            .into());
        }
        if let Some(branch) = branch.filter(|branch| matches!(repo.tip(branch), Ok(Some(_)))) {
            return Ok(Self::of_branch(repo, &branch));
        }
        let near = crate::text::nearest(&text, all.iter().map(|own| own.name.as_str()));
        let hint = near.map_or("`git msd status` lists them".into(), |near| {
            format!("did you mean {}?", shell(near))
        });
        Err(Finding::error(
            Code::NotFound,
            format!("no worktree has the name, path or branch `{text}`"),
        )
        .hint(hint)
        .into())
    }

    pub fn path(&self) -> Option<&Path> {
        self.checkout
            .as_ref()
            .map(|checkout| &*checkout.root)
            .or(self.assignment.as_ref().map(|own| &*own.path))
    }

    /// The checkout, if its files can be worked with.
    pub fn sound(&self) -> Option<&Checkout> {
        self.checkout.as_ref().filter(|_| self.link == Link::Sound)
    }

    /// The branch that belongs to it: the assigned one, or else the one that it is on.
    pub fn own_branch(&self) -> Option<&Branch> {
        self.assignment
            .as_ref()
            .map_or(self.head.branch.as_ref(), |assignment| assignment.branch.as_ref())
    }

    /// The moves of its branch or, when detached, of its HEAD.
    pub fn log(&self, repo: &Repo) -> Result<Vec<LogEntry>> {
        match (&self.head.branch, &self.checkout) {
            (Some(branch), _) => repo.branch_log(branch),
            (None, Some(checkout)) => repo.head_log(checkout),
            (None, None) => Ok(Vec::new()),
        }
    }

    /// The receipt for work that `tip` still holds.
    pub fn receipt(&self, repo: &Repo, tip: Oid) -> Result<Option<Receipt>> {
        let receipt = match (&self.assignment, &self.checkout) {
            (Some(assignment), _) => assignment.receipt.clone(),
            (None, Some(checkout)) => Receipt::of_worktree(&checkout.git_dir)?,
            (None, None) => None,
        };
        let Some(receipt) = receipt.filter(|receipt| repo.has_object(receipt.tip)) else {
            return Ok(None);
        };
        let is_own = self.assignment.is_some() || receipt.branch == self.head.branch;
        Ok((is_own && repo.contains(tip, receipt.tip)?).then_some(receipt))
    }

    /// Leaves a receipt. Once the work has landed, the moves that made it have been accepted.
    pub fn leave_receipt(&self, repo: &Repo, receipt: Receipt) -> Result<()> {
        let Some(mut assignment) = self.assignment.clone() else {
            return self
                .checkout
                .as_ref()
                .map_or(Ok(()), |checkout| receipt.leave_in(&checkout.git_dir));
        };
        if receipt.result.is_some() {
            let log = self.log(repo)?;
            let audited = log.iter().rposition(|entry| entry.new == receipt.tip);
            assignment.mark = audited.and_then(|at| Mark::end_of(&log[..=at])).or(assignment.mark);
            assignment.excesses.clear();
        }
        Assignment { receipt: Some(receipt), ..assignment }.save(repo)
    }

    /// The same subject, as it is now.
    pub fn refreshed(&self, repo: &Repo) -> Self {
        let stored = |own: &Assignment| Assignment::named(repo, &own.name).ok().flatten();
        match &self.checkout {
            Some(checkout) => Self::of_checkout(repo, checkout.clone()),
            None if !self.problems.is_empty() => self.clone(),
            None => Self::left_behind(
                repo,
                self.name.clone(),
                self.head.branch.clone(),
                self.assignment.as_ref().and_then(stored),
            ),
        }
    }

    /// A broken link, or an unfinished operation.
    pub fn unfit(&self) -> Option<Finding> {
        let checkout = self.checkout.as_ref()?;
        match (&self.link, &self.operation) {
            (Link::Broken(cause), _) => Some(super::place::broken(checkout, cause)),
            (_, operation) => {
                operation.as_ref().map(|operation| super::place::in_progress(checkout, operation))
            }
        }
    }

    /// One of the owner's commands for it, ready to paste.
    pub fn command(&self, command: &str) -> String {
        format!("git msd {command} {}", shell(&self.name))
    }
}
