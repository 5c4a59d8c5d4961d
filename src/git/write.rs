//! Everything that changes a repository. Callers read the result back.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::Path;

use super::run::{Git, joined};
use super::{Branch, Change, Checkout, CommitMessage, EntryKind, Head, HeldBack, Oid, Repo, Scope};
use crate::base::relocate;
use crate::base::repo_path::RepoPath;
use crate::finding::{Context, Result};

/// `git checkout -B` words its own reflog entry, and quotes the revision as it was typed. This
/// ending, which changes nothing else, lets the audit tell our moves from a worker's.
pub const OWN_SPELLING: &str = "^{object}";

impl Repo {
    /// Fast-forwards a checkout, but only if it is on `branch`, or for `None` detached.
    /// `action` names the move in the reflog.
    pub fn fast_forward(
        &self,
        checkout: &Checkout,
        branch: Option<&Branch>,
        to: Oid,
        action: &str,
        held_back: Option<&HeldBack>,
    ) -> Result<()> {
        merge_on(checkout, branch).without(held_back)
            .env("GIT_REFLOG_ACTION", action)
            .run("merge --quiet --ff-only --no-autostash --no-overwrite-ignore --no-verify-signatures")
            .arg(to.to_string())
            .change()
    }

    /// Checks out `branch`, and points it at `to` wherever it was. The move is always logged, since
    /// only the reflog tells where that was.
    pub fn reset_branch(
        &self,
        checkout: &Checkout,
        branch: &Branch,
        to: Oid,
        action: &str,
        held_back: Option<&HeldBack>,
    ) -> Result<()> {
        Git::new(&checkout.root)
            .without(held_back)
            .env("GIT_REFLOG_ACTION", action)
            .config(&["core.logAllRefUpdates=true"])
            .run("checkout --quiet --no-overwrite-ignore --no-recurse-submodules -B")
            .arg(branch.short_arg())
            .args([&format!("{to}{OWN_SPELLING}"), "--"])
            .change()
    }

    /// Fails where `merge.verifySignatures` would keep git from merging the commit.
    pub fn verify_for_merge(&self, commit: Oid) -> Result<()> {
        if self.config_flag("merge.verifySignatures") != Some(true) {
            return Ok(());
        }

        // A merge asks for more trust than `verify-commit` does by itself.
        let trust = self.config("gpg.minTrustLevel").unwrap_or("marginal".into());
        let git = self.git().config(&[&format!("gpg.minTrustLevel={trust}")]).run("verify-commit");
        let verified = git.arg(commit.to_string()).stdout();
        verified.map(drop).with_context(|| {
            format!("merge.verifySignatures is set, and {} has no good signature", commit.short())
        })
    }

    pub fn abort_rebase(&self, checkout: &Checkout) -> Result<()> {
        Git::new(&checkout.root).run("rebase --abort").change()
    }

    /// Forgets a merge without touching the index or the files.
    pub fn forget_merge(&self, checkout: &Checkout) -> Result<()> {
        self.git_in(checkout).run("merge --quit").change()?;
        Ok(relocate::remove(&checkout.git_dir.join("SQUASH_MSG"))?)
    }

    /// Gives `paths` the index entries of HEAD, and writes the files among them that are `absent`.
    pub fn put_back(
        &self,
        checkout: &Checkout,
        paths: &[RepoPath],
        absent: &[RepoPath],
    ) -> Result<()> {
        if !paths.is_empty() {
            let git = self.git_in(checkout).env("GIT_LITERAL_PATHSPECS", "1");
            git.run("reset --quiet HEAD --pathspec-from-file=- --pathspec-file-nul")
                .input(joined(paths))
                .change()?;
        }
        if !absent.is_empty() {
            let git = self.git_in(checkout).run("checkout-index --quiet --index -z --stdin");
            // It exits 1 for a path that a sparse checkout leaves out.
            git.input(joined(absent)).answer()?;
        }
        Ok(())
    }

    /// A new tree that holds the blobs of `changes`, so that a ref can keep them.
    pub fn bundle_blobs(&self, changes: &[Change]) -> Result<Option<Oid>> {
        let mut listing = BTreeSet::new();
        for entry in changes.iter().filter_map(|change| change.new) {
            if entry.kind != EntryKind::Submodule && self.has_object(entry.id) {
                listing.insert(format!("100644 blob {0}\t{0}\n", entry.id));
            }
        }
        if listing.is_empty() {
            return Ok(None);
        }

        let listing: String = listing.into_iter().collect();
        let tree = self.git().run("mktree").input(listing.into()).stdout()?;
        Oid::parse(tree).map(Some)
    }

    /// A commit that no ref holds yet, signed if the user's commits are.
    pub fn write_commit(&self, tree: Oid, parents: &[Oid], message: &CommitMessage) -> Result<Oid> {
        let signs = self.config_flag("commit.gpgSign") == Some(true) && !self.is_rehearsal();
        let sign = signs.then_some("-S");
        let parents = parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]);
        // Each commit names its own encoding, and only this one can hold the words of any others.
        let mut git = self.git().config(&["i18n.commitEncoding=UTF-8"]);
        if let Some(author) = message.author.as_ref().filter(|author| !author.name.is_empty()) {
            git = git.env("GIT_AUTHOR_NAME", &author.name).env("GIT_AUTHOR_EMAIL", &author.email);
        }
        let git = git.run("commit-tree").args(sign).args(parents).arg(tree.to_string());
        Oid::parse(git.input(format!("{}\n", message.text.trim()).into()).stdout()?)
    }

    /// A commit that is for no branch, and so needs neither the user's name nor their signature.
    pub fn write_private_commit(&self, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
        self.prepare_to_write()?;
        let parents = parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]);
        let git = self.git().config(&["user.name=git msd", "user.email=msd@localhost"]);
        let git = git.run("commit-tree --no-gpg-sign").args(parents).arg(tree.to_string());
        Oid::parse(git.input(message.into()).stdout()?)
    }

    /// Moves a branch if it is still at `old`, or creates it if it is still absent.
    pub fn set_branch(
        &self,
        branch: &Branch,
        old: Option<Oid>,
        new: Oid,
        reason: &str,
    ) -> Result<()> {
        // A bare repository keeps no reflogs unless asked, and the audit reads them.
        let log =
            (self.config_flag("core.logAllRefUpdates") != Some(false)).then_some("--create-reflog");
        let git =
            self.git().run("update-ref --no-deref -m").arg(reason).args(log).arg(branch.full_arg());
        git.args([new.to_string(), old.map(String::from).unwrap_or_default()]).change()
    }

    /// Deletes a branch if it is still at `tip`.
    pub fn delete_branch(&self, branch: &Branch, tip: Oid) -> Result<()> {
        self.git()
            .run("update-ref --no-deref -d")
            .arg(branch.full_arg())
            .arg(tip.to_string())
            .change()?;
        if ["remote", "merge"]
            .iter()
            .any(|key| self.config(&format!("branch.{branch}.{key}")).is_some())
        {
            // Left over, the section is harmless; so a held `config.lock` is no failure.
            let _ = self
                .git()
                .run("config --local --remove-section")
                .arg(format!("branch.{branch}"))
                .change();
        }

        Ok(())
    }

    /// Sets refs and, for `None`, deletes them, all at once.
    pub fn set_refs(&self, refs: &[(String, Option<Oid>)]) -> Result<()> {
        let line = |(name, id): &(String, Option<Oid>)| match id {
            Some(id) => format!("update {name} {id}\n"),
            None => format!("delete {name}\n"),
        };
        if refs.is_empty() {
            return Ok(());
        }

        self.git()
            .run("update-ref --stdin")
            .input(refs.iter().map(line).collect::<String>().into())
            .change()
    }

    /// Adds a worktree on an existing branch, with its files.
    pub fn add_worktree(
        &self,
        path: &Path,
        branch: &Branch,
        held_back: Option<&HeldBack>,
    ) -> Result<()> {
        self.make_checkout_folder(path)?;
        // 0 has git write the files on every core.
        let workers = self.config("checkout.workers").is_none().then_some("checkout.workers=0");
        let git = self.as_the_caller().without(held_back).config(workers.as_slice());
        if self.keys().is_empty() {
            return git.run("worktree add --quiet --").arg(path).arg(branch.short_arg()).change();
        }

        // The keys must be there before the first file is written.
        git.run("worktree add --quiet --no-checkout --")
            .arg(path)
            .arg(branch.short_arg())
            .change()?;
        let checkout = self.linked_at(path)?.context("git made no worktree")?;
        self.populate(&checkout)?;
        if held_back.is_some() {
            return Ok(());
        }
        self.run_hook(
            &checkout,
            "post-checkout",
            &post_checkout_args(None, self.require_tip(branch)?),
        )
    }

    /// Has git look anew at files whose bytes have changed, though not what git would store of them.
    /// It takes another size for an edit without reading the file.
    pub fn refresh_index(&self, checkout: &Checkout) -> Result<()> {
        let edited: HashSet<_> = self.dirt(checkout, Scope::Quick)?.edited.into_iter().collect();
        let mut suspects = self.indexed(checkout)?;
        suspects.retain(|(path, _)| edited.contains(path));
        let blobs: Vec<_> = suspects.iter().map(|(path, entry)| (path.clone(), entry.id)).collect();
        let unchanged = self.files_that_are(checkout, &blobs)?;

        // An empty blob may stand for `git add --intent-to-add`, which a new entry would lose.
        suspects.retain(|(path, entry)| unchanged.contains(path) && !entry.id.0.is_empty_blob());
        if suspects.is_empty() || self.operation(checkout)?.is_some() {
            return Ok(());
        }
        let entries =
            suspects.into_iter().map(|(path, entry)| Change { path, old: None, new: Some(entry) });
        self.stage(checkout, &Vec::from_iter(&entries.collect::<Vec<_>>()))?;
        self.git_in(checkout).run("update-index -q --refresh").exits(&[0, 1]).map(drop)
    }

    /// Adds a detached worktree that has no files yet.
    pub fn add_bare_worktree(&self, path: &Path, commit: Oid) -> Result<()> {
        self.make_checkout_folder(path)?;
        let git = self.git().run("worktree add --quiet --no-checkout --detach --");
        git.arg(path).arg(commit.to_string()).change()
    }

    /// Points HEAD at its branch or commit, and touches nothing else.
    pub fn set_head(&self, checkout: &Checkout, head: &Head) -> Result<()> {
        match (&head.branch, head.commit) {
            (Some(branch), _) => {
                self.git_in(checkout).run("symbolic-ref HEAD").arg(branch.full_arg()).change()
            }
            (None, Some(id)) => {
                self.git_in(checkout).run("update-ref --no-deref HEAD").arg(id.to_string()).change()
            }
            (None, None) => Ok(()),
        }
    }

    /// Writes the index and the files of HEAD, over whatever is there.
    pub fn populate(&self, checkout: &Checkout) -> Result<()> {
        self.link_keys(checkout)?;
        self.git_in(checkout).run("read-tree --reset -u --no-recurse-submodules HEAD").change()
    }
}

/// What git tells the hook of a checkout that went from `old`, or from nothing, to `new`.
pub fn post_checkout_args(old: Option<Oid>, new: Oid) -> Vec<String> {
    let new = new.to_string();
    vec![old.map_or("0".repeat(new.len()), String::from), new, "1".into()]
}

/// git, set up so that a merge goes ahead only if the checkout is on `branch`, or for `None` detached.
///
/// `git merge` takes whichever branch it finds. So the default strategy is made one that does not
/// exist, and only this branch's options name a real one: on any other, git stops before it has done
/// anything. The user's own options, which can make git exit 0 with HEAD unmoved, are replaced too.
fn merge_on(checkout: &Checkout, branch: Option<&Branch>) -> Git {
    let name = branch.map_or("HEAD".into(), Branch::short_arg);
    let options =
        [OsStr::new("--config-env=branch."), &name, OsStr::new(".mergeOptions=MSD_MERGE_OPTIONS")];

    Git::new(&checkout.root)
        .env("MSD_MERGE_OPTIONS", "--strategy=ort")
        .config(&["pull.twohead=the-checkout-has-left-its-branch"])
        .arg(options.join(OsStr::new("")))
}
