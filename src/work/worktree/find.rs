//! Listing the worktrees, and finding the one that a user means.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Worktree;
use crate::base::escape::shell;
use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, Link, Repo};
use crate::policy::Policy;
use crate::task::session::Session;
use crate::task::store::layout::RecordId;
use crate::task::store::{self, Assignment, GateMark, Name};

/// What a user typed for a worktree, read in each way that it could be meant.
struct TypedName<'a> {
    typed: &'a Path,
    text: String,
    path: PathBuf,
    branch: Option<Branch>,
    /// The branch that `dispatch` would have given that name.
    usual_branch: Option<String>,
}

/// The ways in which a query can name a worktree, the surest first.
const WAYS: [fn(&TypedName<'_>, &Worktree) -> bool; 5] = [
    |query, worktree| {
        worktree.name == query.text
            && (worktree.assignment.is_some() || !worktree.problems.is_empty())
    },
    |query, worktree| worktree.checkout.is_some() && query.is_place_of(worktree),
    |query, worktree| query.is_place_of(worktree) || query.is_branch(worktree.own_branch()),
    |query, worktree| {
        worktree.name == query.text || Some(&worktree.name) == query.usual_branch.as_ref()
    },
    |query, worktree| worktree.path().and_then(Path::file_name) == Some(query.typed.as_os_str()),
];

impl<'a> TypedName<'a> {
    fn new(session: &Session, typed: &'a Path) -> Self {
        let text = typed.to_string_lossy().into_owned();
        let usual_branch = Name::new(&text).and_then(|name| name.branch());
        Self {
            typed,
            path: session.environment.real_path(typed),
            branch: Branch::new(typed.as_os_str().as_encoded_bytes()),
            usual_branch: usual_branch.ok().map(|branch| branch.to_string()),
            text,
        }
    }

    fn is_branch(&self, branch: Option<&Branch>) -> bool {
        branch.is_some() && branch == self.branch.as_ref()
    }

    /// Whether it is the worktree's folder, or the branch that it is on.
    fn is_place_of(&self, worktree: &Worktree) -> bool {
        worktree.path() == Some(&self.path) || self.is_branch(worktree.head.branch.as_ref())
    }
}

impl Worktree {
    /// The linked worktrees, and the assignments and agent branches that have lost theirs, by name.
    pub fn all(session: &Session) -> Result<Vec<Self>> {
        let repo = &session.repo;
        let linked = repo.linked()?.into_iter().filter(|checkout| !GateMark::is_in(checkout));
        let mut all: Vec<_> = linked.map(|checkout| Self::of_linked(session, checkout)).collect();
        all.extend(stray_assignments(repo, &all)?);
        all.extend(stray_branches(session, &all)?);
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    /// The usual case, which needs no look at any other worktree.
    fn assigned(repo: &Repo, name: &str) -> Option<Self> {
        let assignment = Assignment::named(repo, &Name::new(name).ok()?).ok()??;
        let worktree = Self::of_checkout(repo, repo.linked_at(&assignment.path).ok()??);
        (worktree.name == name && worktree.assignment.is_some() && worktree.link == Link::Sound)
            .then_some(worktree)
    }

    /// By an assignment's name, a worktree's path, or a branch.
    pub fn find(session: &Session, typed: &Path) -> Result<Self> {
        let repo = &session.repo;
        let query = TypedName::new(session, typed);
        if let Some(assigned) = Self::assigned(repo, &query.text) {
            return Ok(assigned);
        }

        let all = Self::all(session)?;
        let text = &query.text;

        for way in WAYS {
            match &all.iter().filter(|worktree| way(&query, worktree)).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok((*only).clone()),
                several => {
                    let paths =
                        several.iter().filter_map(|worktree| worktree.path()).map(Path::display);
                    let message = format!("`{text}` could be any of {}", wording::list(paths));
                    return Err(Finding::error(Code::NotFound, message)
                        .hint("give its path")
                        .into());
                }
            }
        }

        let primary = repo.primary().map(|primary| Self::of_checkout(repo, primary));
        if primary.is_some_and(|primary| query.is_place_of(&primary)) {
            let message = format!("`{text}` is the primary checkout");
            return Err(Finding::error(Code::NotAWorktree, message).into());
        }
        if let Some(branch) = &query.branch
            && matches!(repo.tip(branch), Ok(Some(_)))
        {
            return Ok(Self::of_branch(repo, branch));
        }

        let hint = match wording::nearest(text, all.iter().map(|worktree| worktree.name.as_str())) {
            Some(near) => format!("did you mean {}?", shell(near)),
            None => "`git msd status` lists them".into(),
        };
        let message = format!("no worktree has the name, path or branch `{text}`");
        Err(Finding::error(Code::NotFound, message).hint(hint).into())
    }
}

/// The assignments that belong to none of the `known` worktrees.
fn stray_assignments(repo: &Repo, known: &[Worktree]) -> Result<Vec<Worktree>> {
    let attached = known
        .iter()
        .filter(|worktree| worktree.assignment.is_some() || !worktree.problems.is_empty());
    let attached: HashSet<_> = attached.map(|worktree| worktree.name.as_str()).collect();

    let mut strays = Vec::new();
    for (name, assignment) in Assignment::all(repo, |name| !attached.contains(name))? {
        strays.push(match assignment {
            Ok(assignment) => Worktree::without_checkout(repo, assignment),
            Err(error) => {
                let record = RecordId::Assigned(Name::resembling(&name));
                let problems = store::damaged(error).findings();
                Worktree { problems, ..Worktree::left_behind(repo, name, record, None) }
            }
        });
    }
    Ok(strays)
}

/// The agent branches that belong to none of the `known` worktrees, nor to the primary checkout.
fn stray_branches(session: &Session, known: &[Worktree]) -> Result<Vec<Worktree>> {
    let repo = &session.repo;
    let primary = repo.primary().map(|primary| Worktree::of_checkout(repo, primary));
    let taken: HashSet<_> = known
        .iter()
        .chain(&primary)
        .flat_map(|worktree| [worktree.head.branch.as_ref(), worktree.own_branch()])
        .flatten()
        .collect();

    // Under a broken policy each row says so, and the built-in names still find lost work.
    let policy = session.policy_on(None).ok();
    let rules = policy.as_ref().map_or(&Policy::built_in().worktrees, |policy| &policy.worktrees);

    let branches = repo.branches()?.into_iter().map(|(branch, _)| branch);
    let strays = branches.filter(|branch| !taken.contains(branch) && rules.is_agent_branch(branch));
    Ok(strays.map(|branch| Worktree::of_branch(repo, &branch)).collect())
}
