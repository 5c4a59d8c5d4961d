//! The target's tests have the last word: work that has changed them must also pass them as they were.

use super::test_files::{self, TestChange, TestKind};
use super::trial::Trial;
use crate::base::limits::CHANGED_FILE_BYTES;
use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::git::{Oid, Repo, TreeEntry};

impl Trial<'_> {
    /// What `commit` changes in the tests that `before` has.
    pub fn test_changes(&self, before: Oid, commit: Oid) -> Result<Vec<TestChange>> {
        let repo = self.transaction.repo;
        let verify = self.recipe.verify.as_ref().map(|verify| verify.line.as_str());
        test_files::among(repo, &self.recipe.settings, verify, [before, commit])
    }

    /// For a `commit` that has passed with these changes to the tests, how it fails without them, if it does.
    pub fn failure_with_old_tests(
        &self,
        name: &str,
        commit: Oid,
        changes: &[TestChange],
    ) -> Result<Option<Finding>> {
        if changes.iter().all(TestChange::is_new_test) {
            return Ok(None);
        }

        // A named file may be the code itself, and putting that back would hide what the old tests show.
        let all: Vec<_> = changes.iter().collect();
        let mut surely_tests = all.clone();
        surely_tests.retain(|test| test.kind != TestKind::Named);
        let mut sets = vec![&all];
        if surely_tests.len() < all.len() && !surely_tests.iter().all(|test| test.is_new_test()) {
            sets.push(&surely_tests);
        }

        for set in sets {
            // A new test may need the work's new helpers, so it is left out. But a build file may list it.
            let edited: Vec<_> = set.iter().copied().filter(|test| !test.is_new_test()).collect();
            if let Some(failure) = self.run_without(name, commit, set)?
                && (edited.len() == set.len() || self.run_without(name, commit, &edited)?.is_some())
            {
                let message = format!(
                    "it passes only with its own changes to {}. With those files as they are on {}, {}",
                    wording::list(edited.iter().map(|test| describe(self.transaction.repo, test))),
                    self.recipe.target,
                    failure.message
                );
                return Ok(Some(Finding::error(Code::ChangesTests, message)));
            }
        }
        Ok(None)
    }

    fn run_without(
        &self,
        name: &str,
        commit: Oid,
        changes: &[&TestChange],
    ) -> Result<Option<Finding>> {
        let repo = self.transaction.repo;
        let files: Vec<_> =
            changes.iter().map(|test| (test.change.path.clone(), test.restored)).collect();
        let tree = repo.tree_with(repo.commit(commit)?.tree, &files)?;
        let restored = repo.write_private_commit(tree, &[commit], "With the target's tests")?;
        let (checks, _) = self.due_checks(commit)?;

        let mut failure = None;
        for _ in 0..=self.recipe.settings.retries.unwrap_or_default().count() {
            failure = self.run_once(&checks, name, restored)?.err();
            if failure.is_none() {
                break;
            }
        }
        Ok(failure)
    }
}

/// The path, with what has been done to it.
fn describe(repo: &Repo, test: &TestChange) -> String {
    let path = &test.change.path;
    let text = |entry: TreeEntry| {
        String::from_utf8_lossy(&repo.blob(entry.id, CHANGED_FILE_BYTES).unwrap_or_default())
            .into_owned()
    };
    let (old, new) = match (test.change.old, test.change.new) {
        (Some(old), Some(new)) => (text(old), text(new)),
        (None, _) => return format!("{path} (new)"),
        (_, None) => return format!("{path} (deleted)"),
    };

    let (mut removed, mut added) = (Vec::new(), Vec::new());
    let patch = diffy::create_patch(&old, &new);
    for line in patch.hunks().iter().flat_map(|hunk| hunk.lines()) {
        match line {
            diffy::Line::Delete(text) => removed.push(text.trim()),
            diffy::Line::Insert(text) => added.push(text.trim()),
            diffy::Line::Context(_) => {}
        }
    }
    let first = |lines: &[&str]| {
        lines.iter().find(|line| !line.is_empty()).map(|line| wording::shorten(line, 80))
    };
    let sample = match (first(&removed), first(&added)) {
        (Some(old), Some(new)) => format!(", where `{old}` became `{new}`"),
        (Some(old), None) => format!(", such as `{old}`"),
        (None, Some(new)) => format!(", such as `{new}`"),
        (None, None) => String::new(),
    };
    format!("{path} (+{} -{}{sample})", added.len(), removed.len())
}
