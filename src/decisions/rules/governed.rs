//! Which records bear on a path.

use serde::Serialize;

use crate::base::pattern::{GlobList, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::base::serialize;
use crate::policy::records::Record;
use crate::policy::{RuleKind, RuleSet, Watched};

// The firmest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum GoverningReason {
    Governs,
    Rule,
    Mentions,
}

impl GoverningReason {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Serialize)]
pub struct Governed<'r> {
    #[serde(serialize_with = "id")]
    pub record: &'r Record,
    #[serde(serialize_with = "serialize::texts")]
    pub paths: Vec<RepoPath>,
    pub because: GoverningReason,
    /// Whether a person is shown it: for `governs`, a broken rule, or a mention of that very file.
    #[serde(rename = "listed")]
    pub is_listed: bool,
}

fn id<S: serde::Serializer>(record: &&Record, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&record.id)
}

/// The records that bear on any of the paths, the firmest first.
pub fn by<'r>(
    records: impl Iterator<Item = (&'r Record, Option<&'r RuleSet>)>,
    paths: &[RepoPath],
) -> Vec<Governed<'r>> {
    let mut found = Vec::new();

    for (record, rules) in records.filter(|(record, _)| record.is_in_force()) {
        let governs: Vec<PathGlob> =
            rules.map(|rule_set| rule_set.sidecar.governs.clone()).unwrap_or_default();
        let governs = Watched { paths: governs, except: Vec::new() };
        let reason = |path: &RepoPath| {
            if governs.reaches_into(path) {
                Some(GoverningReason::Governs)
            } else if rules.is_some_and(|rules| has_rule_for(rules, path)) {
                Some(GoverningReason::Rule)
            } else {
                record.mentions(path).then_some(GoverningReason::Mentions)
            }
        };

        let reasons: Vec<_> = paths.iter().filter_map(|path| Some((reason(path)?, path))).collect();
        let Some(because) = reasons.iter().map(|reason| reason.0).min() else { continue };

        // Where the sidecar speaks for some paths, those that are only mentioned are left out.
        let firm = reasons
            .into_iter()
            .filter(|reason| reason.0 != GoverningReason::Mentions || reason.0 == because);
        let paths: Vec<_> = firm.map(|(_, path)| path.clone()).collect();
        let is_listed =
            because == GoverningReason::Governs || paths.iter().any(|path| record.names_file(path));
        found.push(Governed { record, paths, because, is_listed });
    }

    found.sort_by_key(|governed| governed.because);
    found
}

/// Whether the sidecar governs the path, or has a rule for it.
pub fn bears_on(rules: &RuleSet, path: &RepoPath) -> bool {
    rules.sidecar.governs.covers(path) || has_rule_for(rules, path)
}

fn has_rule_for(rules: &RuleSet, path: &RepoPath) -> bool {
    rules.rules.iter().any(|rule| {
        let is_companion =
            matches!(&rule.kind, RuleKind::With { companions, .. } if companions.covers(path));
        is_companion || rule.watched().is_some_and(|watched| watched.reaches_into(path))
    })
}
