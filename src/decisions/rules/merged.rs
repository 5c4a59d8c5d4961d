//! What a change comes to on a target that has moved on. Two changes that each keep a rule can break
//! it together, and a merge can move or regenerate a file.

use super::range::RangeEnd;
use super::{Hit, Range, RuleCheck};
use crate::base::repo_path::RepoPath;
use crate::finding::{Code, Finding, Result};
use crate::git::{Merged, Oid, Scope};
use crate::policy::RuleKind;

impl Range {
    /// The commit whose files the change leads to: its merge with the target, unless that conflicts.
    /// `None` stands for the checkout as it is.
    pub fn outcome(&self) -> Result<Option<Oid>> {
        let repo = &self.repo;
        if let Some((target, tree)) = self.merge()? {
            return repo.write_private_commit(tree, &[target], "Merge").map(Some);
        }
        match (self.end, repo.here.checkout()) {
            (RangeEnd::Commit(commit), _) => Ok(Some(commit)),
            (RangeEnd::Index { parent }, Some(checkout)) => {
                let dirt = repo.dirt(&checkout, Scope::Quick)?;
                if dirt.edited.is_empty() && dirt.untracked.is_empty() {
                    return Ok(None);
                }
                let files: Vec<_> =
                    self.changes.iter().map(|change| (change.path.clone(), change.new)).collect();
                let tree = repo.tree_with(repo.commit(parent)?.tree, &files)?;
                repo.write_private_commit(tree, &[parent], "Staged").map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The target and the merged tree, if there is a merge to make and it has no conflict.
    fn merge(&self) -> Result<Option<(Oid, Oid)>> {
        let Some(target) = self.target else { return Ok(None) };
        let end = match self.end {
            RangeEnd::Commit(commit) => commit,
            RangeEnd::Checkout { start, tree } => {
                self.repo.write_private_commit(tree, &[start], "Checkout")?
            }
            RangeEnd::Index { .. } | RangeEnd::Loose => return Ok(None),
        };
        Ok(match self.repo.merge_trees(None, target, end)? {
            Merged::Tree(tree) => Some((target, tree)),
            Merged::Conflicts(_) => None,
        })
    }
}

impl RuleCheck<'_> {
    pub fn watches_files(&self) -> bool {
        self.book.find(|rule| rule.watched().is_some()).next().is_some()
    }

    /// The breaches of a [`Range::of_merge`], but for those of the rules and files that are `known`.
    pub fn merge_hits(&self, merge: &Range, known: &[&Finding]) -> Result<Vec<Hit>> {
        let key = |finding: &Finding| {
            (finding.rule.clone(), finding.source.as_ref().map(|source| source.path.clone()))
        };
        let mut hits = self.file_hits(merge)?;
        hits.extend(self.emptied_rules(merge)?);
        hits.retain(|hit| {
            hit.finding.is_error()
                && known.iter().all(|known| key(known) != key(&hit.finding))
                && !self.is_targets_doing(merge, hit)
        });
        Ok(hits)
    }

    /// The target may have made the work's change to a companion already, or have taken out a line
    /// that a file must contain.
    fn is_targets_doing(&self, merge: &Range, hit: &Hit) -> bool {
        let path = hit.finding.source.as_ref().map(|source| RepoPath::new(&source.path));
        let change = merge.changes.iter().find(|change| Some(&change.path) == path.as_ref());
        match (self.kind_of(hit), change) {
            (Some(RuleKind::With { .. }), _) => true,
            (Some(RuleKind::Contains { pattern, .. }), Some(change))
                if change.old.is_some() && change.new.is_some() =>
            {
                let has = |text: String| pattern.compiled().map(|pattern| pattern.is_match(&text));
                merge
                    .text(&change.path, change.old)
                    .is_ok_and(|text| matches!(has(text), Ok(false)))
            }
            _ => false,
        }
    }

    /// The hits that only the range's merge with its target has, beside the range's own `hits`.
    pub fn hits_once_merged(&self, range: &Range, hits: &[Hit]) -> Result<Vec<Hit>> {
        if !self.watches_files() {
            return Ok(Vec::new());
        }
        let (target, tree) = match range.merge() {
            Ok(Some(merge)) => merge,
            Ok(None) => return Ok(Vec::new()),
            // As in a partial clone that lacks a file which both sides have changed.
            Err(cause) => {
                let message = format!("its merge with the target was not judged: {cause}");
                return Ok(vec![Hit::remark(Finding::note(Code::MissingHistory, message))]);
            }
        };

        let known: Vec<_> = hits.iter().map(|hit| &hit.finding).collect();
        let found = self.merge_hits(&Range::of_merge(&range.repo, target, tree)?, &known)?;
        let prefixed = |hit: Hit| hit.with(|finding| finding.prefixed("once merged, "));
        Ok(found.into_iter().map(prefixed).collect())
    }
}
