//! Putting a checkout into a merge that has been worked out elsewhere, as `git merge` would leave it.
//! Unlike `git merge`, each part can be told from a person's edits, and so be undone.

use super::run::joined;
use super::{Checkout, Conflicts, IndexStage, Oid, Repo};
use crate::base::{disk, relocate};
use crate::finding::Result;

impl Repo {
    /// Changes the index and the files from HEAD's commit `from` to the marked tree. git refuses if
    /// one of those that would change has been edited.
    pub fn write_conflicts(
        &self,
        checkout: &Checkout,
        from: Oid,
        conflicts: &Conflicts,
    ) -> Result<()> {
        let git = || self.git_in(checkout);
        git().run("update-index -q --refresh").exits(&[0, 1])?;
        git()
            .run("read-tree -m -u --no-recurse-submodules")
            .args([from.to_string(), conflicts.marked.to_string()])
            .change()?;

        // A sparse checkout leaves out no conflict. git exits 1 for the files that are there already.
        git()
            .run("checkout-index --quiet --ignore-skip-worktree-bits -z --stdin")
            .input(joined(&conflicts.paths))
            .answer()?;

        let mut input = Vec::new();
        for path in &conflicts.paths {
            input.extend(format!("0 {}\t", conflicts.marked).bytes());
            input.extend(joined([path]));
        }
        for IndexStage { path, number, mode, id } in &conflicts.stages {
            input.extend(format!("{mode:o} {id} {number}\t").bytes());
            input.extend(joined([path]));
        }
        git().run("update-index -z --index-info").input(input).change()
    }

    /// Makes the checkout's next commit a merge of `merged`.
    pub fn note_merge(&self, checkout: &Checkout, merged: Oid, message: &str) -> Result<()> {
        for (name, content) in [
            ("MERGE_MSG", format!("{message}\n")),
            ("MERGE_MODE", "no-ff".to_owned()),
            ("MERGE_HEAD", format!("{merged}\n")),
        ] {
            disk::write_atomically(&checkout.git_dir.join(name), content.as_bytes())?;
        }

        // As after `git merge`. Without it, the conflicts are only left to be resolved by hand.
        if self.config_flag("rerere.enabled").unwrap_or(self.common_dir().join("rr-cache").exists())
        {
            let _ = self.git_in(checkout).run("rerere").change();
        }
        Ok(())
    }

    /// Takes back what [`Self::note_merge`] wrote before it was stopped.
    pub fn forget_merge_message(&self, checkout: &Checkout) -> Result<()> {
        relocate::remove(&checkout.git_dir.join("MERGE_MSG"))?;
        Ok(relocate::remove(&checkout.git_dir.join("MERGE_MODE"))?)
    }
}
