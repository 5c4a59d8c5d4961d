//! Folders of records that the policy names, and that a commit does not have.

use super::{Range, RuleCheck};
use crate::finding::{Code, Finding, Result, Severity};
use crate::git::Files;
use crate::policy::{File, Import, Manifest, Policy, UnreadFolder};

impl RuleCheck<'_> {
    /// An import that has no copy has rules that nobody can apply, unless the change brings that.
    pub(super) fn uncopied_imports(&self, range: &Range) -> Result<Vec<Finding>> {
        let uncopied = |policy: &Policy| -> Vec<String> {
            let Some(home) = &policy.home else { return Vec::new() };
            let lacks_copy = |import: &&Import| {
                matches!(Manifest::read(&policy.files, &import.place(&home.path)), Ok(None))
            };
            policy.imports().iter().filter(lacks_copy).map(|import| import.name.clone()).collect()
        };
        let mut names = uncopied(self.policy);
        if !names.is_empty() {
            let still = uncopied(&Policy::read(range.after.clone())?.0);
            names.retain(|name| still.contains(name));
        }

        let refusal = |name| {
            let message = format!(
                "the records of {name} have no copy here, so none of their rules was applied"
            );
            Finding::error(Code::ImportStale, message)
                .at(self.policy.source(File::Marker, &["records"]))
                .hint("run `git msd records import`, and commit the copy")
        };
        Ok(names.iter().map(refusal).collect())
    }

    /// An unread folder is an error if it may hold rules, unless the change fixes that.
    pub(super) fn unread_folders(&self, range: &Range) -> Result<Vec<Finding>> {
        let unread = self.policy.unread_folders()?;
        if unread.is_empty() {
            return Ok(Vec::new());
        }
        let after = Policy::read(range.after.clone()).and_then(|(after, _)| after.unread_folders());
        let on_disk = range.repo.primary().map(|primary| Files::on_disk(&primary.root));

        let mut findings = Vec::new();
        for UnreadFolder { path, is_in_submodule, is_guessed } in unread {
            let files =
                on_disk.as_ref().and_then(|files| files.walk(&path).ok()).unwrap_or_default();
            let may_have_rules = files.iter().any(|item| item.path.has_extension(&["toml"]))
                || is_in_submodule && !is_guessed && files.is_empty();
            let stays =
                after.as_ref().map_or(true, |after| after.iter().any(|other| other.path == path));

            let why = if is_in_submodule { "is in a submodule" } else { "is not committed" };
            let finding = Finding::error(
                Code::Unreadable,
                format!("the records' folder {path} {why}, so no rule in it was applied"),
            );
            let hint = "commit it, or copy its records in with [[records.import]] and `git msd records import`";
            let severity = if may_have_rules && stays { Severity::Error } else { Severity::Note };
            findings.push(
                finding
                    .with_severity(severity)
                    .at(self.policy.source(File::Marker, &["records"]))
                    .hint(hint),
            );
        }
        Ok(findings)
    }
}
