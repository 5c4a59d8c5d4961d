//! What a plan may look at: the session, and the owner who is calling.

use std::cell::OnceCell;

use crate::base::repo_path::RepoPath;
use crate::base::{disk, wording};
use crate::finding::{Code, Finding, Next, Result};
use crate::git::{Branch, Checkout, Repo, Scope};
use crate::policy::{File, HOMES};
use crate::task::session::{Caller, Session};
use crate::task::store::{Name, SharedState, settings_snapshot};
use crate::work::worktree::edits;

/// Past this many uncommitted files in the primary checkout, an assignment does not list them.
const MOST_EDITS_NOTED: usize = 500;

pub struct Owner<'a> {
    pub session: &'a Session,
    pub repo: &'a Repo,
    pub caller: Caller,
    /// The primary checkout with its uncommitted paths, if they can be had.
    primary_edits: OnceCell<Option<(Checkout, Vec<RepoPath>)>>,
}

impl<'a> Owner<'a> {
    pub(super) fn observe(session: &'a Session) -> Result<Self> {
        Ok(Self {
            session,
            repo: &session.repo,
            caller: session.caller()?,
            primary_edits: OnceCell::new(),
        })
    }

    fn primary_edits(&self) -> Option<&(Checkout, Vec<RepoPath>)> {
        let list = || {
            let primary = self.repo.primary()?;
            let edits = edits::list(self.repo, &primary).ok()?;
            Some((primary, edits))
        };
        self.primary_edits.get_or_init(list).as_ref()
    }

    /// The branch that the policy gives an assignment of this name.
    pub fn branch_for(&self, name: &Name) -> Result<Branch> {
        self.caller.policy.worktrees.branch_for(name.as_str()).ok_or_else(|| {
            Finding::error(
                Code::BadName,
                format!("`{name}` gives no name that git takes for a branch"),
            )
            .into()
        })
    }

    /// The uncommitted paths of the checkout that the owner stands in.
    pub fn own_edits(&self) -> Vec<RepoPath> {
        match (self.repo.here.checkout(), self.primary_edits()) {
            (Some(here), Some((primary, edits))) if here == *primary => edits.clone(),
            // In a bare layout, the folder around the git directory is no checkout.
            (Some(here), _) if self.repo.here.is_linked() => {
                edits::list(self.repo, &here).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    /// What `doctor` will later compare with.
    pub fn seen(&self) -> Result<SharedState> {
        let mut seen =
            SharedState { hooks_path: self.repo.config("core.hooksPath"), primary_edits: None };
        if let Some((primary, edits)) = self.primary_edits()
            && edits.len() <= MOST_EDITS_NOTED
        {
            let digests = edits.iter().map(|path| edits::digest(primary, path));
            seen.primary_edits = Some(digests.collect::<Result<_>>()?);
        }
        Ok(seen)
    }

    /// The warning for git's settings, if a project's command was killed before they could be put back.
    pub(super) fn settings_left_changed(&self) -> Result<Option<Finding>> {
        Ok(settings_snapshot::left_by_killed_command(self.repo)?.map(|(keys, copy)| {
            let message = format!(
                "a project's command was killed, and these git settings have changed since it began: {}",
                wording::list(keys)
            );
            let hint = format!("if that was not you, {} has the old values", copy.display());
            Finding::warning(Code::Interrupted, message).hint(hint)
        }))
    }

    /// A warning for each file of rules that has no msd.toml beside it.
    pub(super) fn unread_policy(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for file in [File::Roles, File::Worktrees] {
            if let Ok(Some(item)) = self.caller.policy.stray(file) {
                let message =
                    format!("{} is not read, since there is no msd.toml beside it", item.path);
                let mut finding = Finding::warning(Code::NoPolicy, message).in_file(&item.path);
                finding = match &self.caller.policy.home {
                    Some(home) => finding.hint(format!("move it to {}/", home.path)),
                    None => finding.hint(Next::owner("init")),
                };
                findings.push(finding);
            }
        }
        findings
    }

    pub(super) fn uncommitted_policy(&self) -> Option<Finding> {
        let primary = self.repo.primary()?;
        let policy = &self.caller.policy;

        // Looking at the whole checkout would take a third of the time of a `land`.
        let committed = self
            .session
            .policy_on(None)
            .ok()
            .and_then(|policy| Some(policy.home.as_ref()?.path.clone()));
        let homes = HOMES
            .iter()
            .map(RepoPath::new)
            .filter(|home| disk::exists(&home.on_disk(&primary.root)));
        let homes = homes.chain(policy.home.iter().map(|home| home.path.clone())).chain(committed);
        let folders = policy.folders().ok()?.iter().map(|folder| folder.path.clone());
        let places: Vec<_> = homes.chain(folders).collect();
        if places.is_empty() {
            return None;
        }

        let dirt = self.repo.dirt_below(&primary, Scope::EachFile, &places).ok()?;
        let edits: Vec<_> =
            dirt.paths().into_iter().filter(|path| policy.governs(path).unwrap_or(false)).collect();
        if edits.is_empty() {
            return None;
        }

        let message = format!(
            "worktrees are judged by the committed policy, and these are not committed: {}",
            wording::list(edits)
        );
        Some(
            Finding::warning(Code::UncommittedPolicy, message)
                .hint("commit them on the target branch"),
        )
    }
}
