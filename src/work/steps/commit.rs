//! Making a merge or squash commit away from every checkout, with the user's hooks and signing.

use std::fs;

use crate::base::limits::DOCUMENT_BYTES;
use crate::base::{decode, wording};
use crate::finding::{Code, Error, Finding, Result};
use crate::git::{Branch, Checkout, CommitMessage, HookClone, Oid, Repo};

/// A commit that has been decided, and that no ref will hold until it is published.
#[derive(Clone)]
pub struct NewCommit {
    /// The branch that it is for.
    pub branch: Branch,
    pub tree: Oid,
    /// The branch's tip, and for a merge the commit that is merged.
    pub parents: Vec<Oid>,
    pub message: CommitMessage,
    /// A checkout whose installed packages suit the tree better than those of the branch's own.
    pub installed_in: Option<Checkout>,
}

impl NewCommit {
    /// The commit as it would be if no hook had a say.
    pub fn draft(&self, repo: &Repo) -> Result<Oid> {
        repo.write_commit(self.tree, &self.parents, &self.message)
    }

    /// Whether `git merge` or `git commit` would run a hook for it in `checkout`.
    pub fn has_hooks(&self, repo: &Repo, checkout: Option<&Checkout>) -> bool {
        let model = checkout.cloned().or_else(|| repo.primary());
        let root = model.as_ref().map_or(repo.common_dir(), |model| &model.root);
        let hooks = [self.first_hook(), "prepare-commit-msg", "commit-msg"];
        hooks.iter().any(|hook| repo.has_hook(root, hook))
    }

    /// The commit, if those hooks let it pass.
    pub fn make_with_hooks(&self, repo: &Repo, checkout: Option<&Checkout>) -> Result<Oid> {
        let model = checkout.cloned().or_else(|| repo.primary());

        let mut clone =
            HookClone::new(repo, &self.branch, self.parents[0], self.tree, model.as_ref())?;
        for source in self.installed_in.iter().chain(&model) {
            clone.copy_ignored(source)?;
        }
        let message = CommitMessage { text: self.pass_hooks(&clone)?, ..self.message.clone() };
        repo.write_commit(self.tree, &self.parents, &message)
    }

    fn merged(&self) -> Option<Oid> {
        self.parents.get(1).copied()
    }

    fn first_hook(&self) -> &'static str {
        if self.merged().is_some() { "pre-merge-commit" } else { "pre-commit" }
    }

    /// Runs the hooks in git's order, and returns the message as they leave it.
    fn pass_hooks(&self, scratch: &HookClone<'_>) -> Result<String> {
        let mut unchanged =
            String::from("nothing was changed; mend the cause and run the command again");
        if !scratch.left_out.is_empty() {
            let paths = wording::list(&scratch.left_out);
            unchanged += &format!("; the hook had no copy of {paths}, for their size");
        }
        scratch.run_hook(self.first_hook(), &[]).map_err(|error| rejected(error, &unchanged))?;

        // `git merge` ignores what its hook stages. `git commit` would take it, unjudged.
        if let Some(merged) = self.merged() {
            scratch.note_merging(merged)?;
        } else {
            let changes = scratch.staged_besides(self.tree)?;
            if !changes.is_empty() {
                let paths = wording::list(changes);
                let message =
                    format!("the pre-commit hook changed what was to be committed: {paths}");
                let hint = "have the worker commit that change, or land with `--strategy merge`";
                return Err(Finding::error(Code::Rejected, message).hint(hint).into());
            }
        }

        let file = scratch.message_file();
        fs::write(&file, format!("{}\n", self.message.text.trim()))?;
        let source = if self.merged().is_some() { "merge" } else { "message" };
        let reword = "nothing was changed; `--message TEXT` gives the commit another message";
        scratch
            .run_hook("prepare-commit-msg", &[file.as_os_str(), source.as_ref()])
            .and_then(|()| scratch.run_hook("commit-msg", &[file.as_os_str()]))
            .map_err(|error| rejected(error, reword))?;

        Ok(decode::read_file(&file, DOCUMENT_BYTES)?)
    }
}

fn rejected(error: Error, hint: &str) -> Error {
    error.or_refusal(|cause| Finding::error(Code::Rejected, cause).hint(hint))
}
