//! The records that refusals cite: all that `check` and `guard` need of the sidecars.

use super::cited::Citations;
use super::rule::Rule;
use super::{Policy, RoleName, RuleKind, builtin};
use crate::base::capability::Capabilities;
use crate::finding::{Citation, Result};
use crate::policy::records;

/// The built-in records that the product's own refusals cite. Each converts to its record's id.
#[derive(Clone, Copy, strum::IntoStaticStr)]
pub enum Lesson {
    #[strum(serialize = "0002-ask-git-which-branch-holds-the-work")]
    AskGit,
    #[strum(serialize = "0003-state-rides-the-branch")]
    StateRidesTheBranch,
    #[strum(serialize = "0004-align-before-work")]
    AlignBeforeWork,
    #[strum(serialize = "0005-check-core-bare-after-delegation")]
    CheckCoreBare,
    #[strum(serialize = "executor-self-repair")]
    NoSelfRepair,
}

/// A record's id without its number, which `init` may have changed.
pub fn unnumbered(id: &str) -> &str {
    id.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-')
}

impl Policy {
    /// Empty if the records cannot be read: a refusal stands without its citation.
    pub fn citations(&self) -> &Citations {
        self.citations.get_or_init(|| self.gather_citations().unwrap_or_default())
    }

    /// Takes what was gathered earlier from these very files.
    pub fn recall(&self, citations: Citations) {
        self.citations.get_or_init(|| citations);
    }

    fn gather_citations(&self) -> Result<Citations> {
        let mut denials = Vec::new();
        for (sidecar, rule) in self.rulebook()?.find(|rule| rule.role().is_some()) {
            if let RuleKind::Grant { role, capabilities } = &rule.kind {
                denials.push((role.clone(), *capabilities, sidecar.citation.clone()));
            }
        }

        let lessons = builtin::FILES
            .iter()
            .filter_map(|(path, _)| Some(unnumbered(path.strip_suffix(".md")?.split_once('/')?.1)));
        let wanted: Vec<_> = lessons
            .chain(self.roles.all().values().filter_map(|role| role.record.as_deref()))
            .collect();
        let files = self.records()?.all_files()?.into_iter().map(|(item, _)| item.path);
        let named = files.filter(|path| {
            wanted.iter().any(|id| path.stem().ends_with(id)) && records::is_record_file(path)
        });
        let named = named.map(|path| Citation { id: path.stem(), path: Some(path.to_string()) });
        let mut globs = Vec::new();
        for rules in &self.rulebook()?.all {
            globs.extend(rules.sidecar.governs.iter().chain(
                rules.rules.iter().filter_map(Rule::watched).flat_map(|watched| &watched.paths),
            ));
        }
        let globs = globs.into_iter().filter(|glob| !glob.is_negated()).map(ToString::to_string);
        Ok(Citations { denials, named: named.collect(), globs: Some(globs.collect()) })
    }

    pub fn lesson(&self, lesson: Lesson) -> Citation {
        self.built_in_record(lesson.into())
    }

    /// The repository's copy of a built-in record, or else the original.
    fn built_in_record(&self, id: &str) -> Citation {
        let copy = self.home.as_ref().and_then(|_| {
            self.citations().named.iter().find(|citation| citation.id.ends_with(unnumbered(id)))
        });
        copy.cloned().unwrap_or(Citation { id: id.to_owned(), path: None })
    }

    /// The record that keeps these capabilities from a role, or else the one that defines the role.
    pub fn record_against(&self, name: &RoleName, capabilities: Capabilities) -> Option<Citation> {
        let repo_policy = self.home.as_ref().map(|_| self);
        let built_in = self.roles.are_built_in().then(Self::built_in);
        let mut denials =
            repo_policy.into_iter().chain(built_in).flat_map(|policy| &policy.citations().denials);
        let denial =
            denials.find(|(role, denied, _)| role == name && !(*denied & capabilities).is_empty());
        denial.map(|denial| denial.2.clone()).or_else(|| {
            let id = self.roles.all().get(name)?.record.as_ref()?;
            built_in.map(|_| self.built_in_record(id)).or_else(|| {
                repo_policy?.citations().named.iter().find(|citation| citation.id == *id).cloned()
            })
        })
    }

    /// The record that keeps an activity from being delegated.
    pub fn record_against_delegating(&self, activity: &super::Activity) -> Option<Citation> {
        let policies = self.home.as_ref().map(|_| self).into_iter().chain([Self::built_in()]);
        let mut books = policies.filter_map(|policy| policy.rulebook().ok());
        books.find_map(|book| {
            Some(book.find(|rule| rule.activity() == Some(activity)).next()?.0.citation.clone())
        })
    }
}
