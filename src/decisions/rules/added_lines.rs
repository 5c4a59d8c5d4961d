//! The forbidden lines that one commit of a piece of work adds, though a later one may take them out.

use std::collections::BTreeSet;

use super::{Hit, Range, RuleCheck};
use crate::finding::{Code, Result};
use crate::policy::RuleKind;

/// A line that a binding `adds` rule forbids.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct AddedLine {
    pub path: String,
    pub rule: String,
    /// The message quotes the line, and so tells two offences apart.
    message: String,
}

fn has_adds(kind: &RuleKind) -> bool {
    matches!(kind, RuleKind::Lines { lines, .. } if lines.adds.is_some() || lines.contains.is_some())
}

impl RuleCheck<'_> {
    pub fn forbids_lines(&self) -> bool {
        self.book.find(|rule| has_adds(&rule.kind)).any(|(rules, rule)| rules.binds(rule))
    }

    /// A file that such a rule cannot read counts too, since it is not known to keep the rule.
    pub fn added_lines(&self, range: &Range) -> Result<BTreeSet<AddedLine>> {
        if !self.forbids_lines() {
            return Ok(BTreeSet::new());
        }
        let is_added = |hit: &Hit| {
            let finding = &hit.finding;
            finding.is_error()
                && self.kind_of(hit).is_some_and(has_adds)
                && (finding.code == Code::Unreadable || finding.message.starts_with("it adds"))
        };

        let hits = self.on_both_sides(range, |range| self.file_hits(range))?;
        let added = hits.into_iter().filter(is_added).filter_map(|Hit { finding, .. }| {
            Some(AddedLine {
                path: finding.source?.path,
                rule: finding.rule?,
                message: finding.message,
            })
        });
        Ok(added.collect())
    }
}
