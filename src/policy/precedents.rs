//! The records that refusals cite: all that `check` and `guard` need of the sidecars.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Policy, RoleName, builtin};
use crate::capability::Capabilities;
use crate::records;
use crate::report::Citation;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Precedents {
    /// Each rule in force that keeps capabilities from a role.
    denials: Vec<(RoleName, Capabilities, Citation)>,
    /// The records that define a role, and the copies of the built-in ones.
    named: Vec<Citation>,
}

/// A record's id without its number, which `init` may have changed.
pub fn unnumbered(id: &str) -> &str {
    id.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-')
}

impl Policy {
    /// Empty if the records cannot be read: a refusal stands without its citation.
    pub fn precedents(&self) -> &Precedents {
        self.precedents.get_or_init(|| self.gather_precedents().unwrap_or_default())
    }

    /// Takes what was gathered earlier from these very files.
    pub fn recall(&self, precedents: Precedents) {
        self.precedents.get_or_init(|| precedents);
    }

    fn gather_precedents(&self) -> Result<Precedents> {
        let denials = self.rulebook()?.find(|rule| rule.role.is_some());
        let denials = denials.filter_map(|(rules, rule)| {
            Some((rule.role.clone()?, rule.capabilities?, rules.citation.clone()))
        });
        let lessons = builtin::FILES
            .iter()
            .filter_map(|(path, _)| Some(unnumbered(path.strip_suffix(".md")?.split_once('/')?.1)));
        let wanted: Vec<_> = lessons
            .chain(self.roles.all().values().filter_map(|role| role.record.as_deref()))
            .collect();
        let files =
            records::files_in(&self.files, self.folders()?)?.into_iter().map(|(item, _)| item.path);
        let named = files.filter(|path| {
            wanted.iter().any(|id| path.stem().ends_with(id)) && records::is_record_file(path)
        });
        let named = named.map(|path| Citation { id: path.stem(), path: Some(path.to_string()) });
        Ok(Precedents { denials: denials.collect(), named: named.collect() })
    }

    /// The record of one of the built-in lessons: the repository's copy, or the original.
    pub fn lesson(&self, id: &str) -> Citation {
        let own = self.home.as_ref().and_then(|_| {
            self.precedents().named.iter().find(|own| own.id.ends_with(unnumbered(id)))
        });
        own.cloned().unwrap_or(Citation { id: id.to_owned(), path: None })
    }

    /// The record that keeps these capabilities from a role, or else the one that defines the role.
    pub fn record_against(&self, name: &RoleName, capabilities: Capabilities) -> Option<Citation> {
        let (own, built_in) =
            (self.home.as_ref().map(|_| self), self.roles.are_built_in().then(Self::built_in));
        let mut denials =
            own.into_iter().chain(built_in).flat_map(|policy| &policy.precedents().denials);
        let denial =
            denials.find(|(role, denied, _)| role == name && !(*denied & capabilities).is_empty());
        denial.map(|denial| denial.2.clone()).or_else(|| {
            let id = self.roles.all().get(name)?.record.as_ref()?;
            built_in
                .map(|_| self.lesson(id))
                .or_else(|| own?.precedents().named.iter().find(|own| own.id == *id).cloned())
        })
    }

    /// The record that keeps an activity from being delegated.
    pub fn record_against_delegating(&self, activity: &super::Activity) -> Option<Citation> {
        let policies = self.home.as_ref().map(|_| self).into_iter().chain([Self::built_in()]);
        let mut books = policies.filter_map(|policy| policy.rulebook().ok());
        books.find_map(|book| {
            Some(
                book.find(|rule| rule.delegate.as_ref() == Some(activity))
                    .next()?
                    .0
                    .citation
                    .clone(),
            )
        })
    }
}
