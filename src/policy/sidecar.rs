//! The TOML file that makes a record enforceable, as it is written.

use std::fmt;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Activity, Document, RoleName};
use crate::base::capability::Capabilities;
use crate::base::pattern::{LinePattern, PathGlob};
use crate::finding::{Finding, Result};

/// A sidecar: the rules of the record that has the same file stem.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Sidecar {
    /// The format of this file.
    #[schemars(range(min = 1))]
    pub version: Option<u32>,
    /// Other words that people use for the rejected idea.
    pub aliases: Vec<String>,
    /// Titles by which people might ask for it. They count in the ranking, and never give a verdict.
    pub asked_as: Vec<String>,
    /// Who may re-open the decision, as CODEOWNERS names them.
    pub owners: Vec<String>,
    /// The day after which `lint` asks for a review of the record, as YYYY-MM-DD.
    #[serde(deserialize_with = "date")]
    #[schemars(with = "Option<String>")]
    pub review_by: Option<Date>,
    /// The only imports that take the record, by their `applies_to`.
    pub applies_to: Vec<String>,
    /// The paths that the record bears on. It is shown when they change; this enforces nothing.
    #[schemars(with = "Vec<String>")]
    pub governs: Vec<PathGlob>,
    /// What may not be done.
    pub forbid: Vec<Forbid>,
    /// What has to stay, or to come with a change.
    pub require: Vec<Require>,
    /// What the record leaves open.
    pub carve_out: Vec<CarveOut>,
    pub reopen: Reopen,
    /// Exceptions to a rule, for a time.
    pub waiver: Vec<Waiver>,
    /// Proposals and changes, with the verdicts that they must get; `lint` runs them.
    pub example: Vec<Example>,
}

/// One rule, with either `role` and `capabilities`, or `paths`, or `delegate`.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forbid {
    /// The rule's name.
    pub id: String,
    /// No policy or proposal may give this role the capabilities.
    pub role: Option<RoleName>,
    /// What the role may not be given.
    pub capabilities: Option<Capabilities>,
    /// No change may touch these paths; with `commands`, `adds` or `removes`, only such lines count.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub paths: Vec<PathGlob>,
    /// Added git commands that need one of these capabilities.
    pub commands: Option<Capabilities>,
    /// Added lines that match this regular expression.
    #[schemars(with = "Option<String>")]
    pub adds: Option<LinePattern>,
    /// A regular expression over the whole file, for what spans lines. No change may add a match.
    #[schemars(with = "Option<String>")]
    pub contains: Option<LinePattern>,
    /// Removed lines that match this regular expression.
    #[schemars(with = "Option<String>")]
    pub removes: Option<LinePattern>,
    /// This activity may not be delegated.
    pub delegate: Option<Activity>,
    /// What may not be done to the paths; all three by default.
    pub on: Option<Vec<FileAction>>,
    /// Paths that the rule leaves alone, in silence.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub except: Vec<PathGlob>,
    /// Lines that also match this regular expression are fine.
    #[schemars(with = "Option<String>")]
    pub unless: Option<LinePattern>,
    #[serde(default)]
    pub severity: RuleSeverity,
    /// What to do instead.
    pub message: Option<String>,
}

/// One rule, with either `contains`, `with` or `check`.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Require {
    /// The rule's name.
    pub id: String,
    /// The files that the rule is about.
    #[schemars(with = "Vec<String>")]
    pub paths: Vec<PathGlob>,
    /// Each of them must match this regular expression, and the last may not be deleted.
    #[schemars(with = "Option<String>")]
    pub contains: Option<LinePattern>,
    /// A change to them must also change one of these.
    #[schemars(with = "Option<Vec<String>>")]
    pub with: Option<Vec<PathGlob>>,
    /// A change to them must pass this one of the `[checks]` in commands.toml.
    pub check: Option<String>,
    /// Paths that the rule leaves alone, in silence.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub except: Vec<PathGlob>,
    #[serde(default)]
    pub severity: RuleSeverity,
    /// What to do about a breach.
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileAction {
    Add,
    Modify,
    Delete,
}

impl FileAction {
    pub const ALL: [Self; 3] = [Self::Add, Self::Modify, Self::Delete];
}

/// Whether a breach is a conflict, or only a likely one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuleSeverity {
    #[default]
    Error,
    Warning,
}

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CarveOut {
    /// The carve-out's name.
    pub id: String,
    /// What is left open, in a sentence.
    pub text: String,
    /// It covers giving this role the capabilities.
    pub role: Option<RoleName>,
    /// What the role may ask for.
    pub capabilities: Option<Capabilities>,
    /// It covers changes to these paths.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub paths: Vec<PathGlob>,
}

/// What would re-open the decision.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Reopen {
    /// Whether one criterion is enough, or all are needed.
    pub need: Need,
    /// The criteria.
    pub criteria: Vec<Criterion>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Need {
    #[default]
    Any,
    All,
}

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    /// The key under which a proposal gives evidence.
    pub id: String,
    /// The criterion, in a sentence.
    pub text: String,
    /// It is met by a proposal that falls wholly under this carve-out, and not by evidence.
    pub carve_out: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The id of the rule that it excuses.
    pub rule: String,
    /// The paths that it excuses; without any, the whole rule.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub paths: Vec<PathGlob>,
    /// Why.
    pub reason: String,
    /// Its last day, as YYYY-MM-DD. Only a waiver in msd.toml may have none.
    #[serde(default, deserialize_with = "date")]
    #[schemars(with = "Option<String>")]
    pub until: Option<Date>,
}

impl Waiver {
    pub fn last_day(&self) -> Date {
        self.until.unwrap_or(Date::MAX)
    }

    /// How long it holds, as the end of a clause.
    pub fn term(&self) -> String {
        self.until.map(|until| format!(" until {until}")).unwrap_or_default()
    }
}

/// A TOML date, or the same in quotes.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        toml::Value::Datetime(date) => date.to_string(),
        other => other.to_string(),
    };
    text.parse()
        .map(Some)
        .map_err(|_| serde::de::Error::custom(format!("`{text}` is no date: write YYYY-MM-DD")))
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    /// The proposal's text.
    pub proposal: Option<String>,
    /// In its place, a file that a change writes.
    pub path: Option<String>,
    /// A line that the change adds to that file, or for a rule with `removes`, takes from it.
    pub line: Option<String>,
    /// The verdict that it must get.
    pub verdict: Verdict,
}

// The most pressing comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Conflict,
    Reopen,
    LikelyConflict,
    CarveOut,
    NoRule,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Sidecar {
    /// What is wrong with it that its types cannot say, apart from its rules.
    pub fn faults(&self, document: &Document) -> Vec<Finding> {
        let mut faults =
            Vec::from_iter(self.version.and_then(|version| document.too_new(version.into())));
        for (index, _) in
            self.waiver.iter().enumerate().filter(|(_, waiver)| waiver.until.is_none())
        {
            faults.push(document.error(&["waiver", &index.to_string()], "missing key `until`"));
        }
        for owner in self.owners.iter().filter(|owner| {
            owner.is_empty()
                || owner.contains(|c: char| c.is_whitespace() || c.is_control() || c == '#')
        }) {
            faults.push(document.error(
                &["owners"],
                format!("`{owner}` is no name of a user, a team or an e-mail address"),
            ));
        }
        for (index, open) in self.carve_out.iter().enumerate() {
            if open.role.is_some() != open.capabilities.is_some() {
                let message =
                    format!("the carve-out `{}` needs `role` and `capabilities` together", open.id);
                faults.push(document.error(&["carve_out", &index.to_string()], message));
            }
        }

        for (index, example) in self.example.iter().enumerate() {
            if example.proposal.is_some() == example.path.is_some()
                || example.line.is_some() && example.path.is_none()
            {
                let message =
                    "an example has either a `proposal`, or a `path` and perhaps a `line`";
                faults.push(document.error(&["example", &index.to_string()], message));
            }
        }

        for (index, criterion) in self.reopen.criteria.iter().enumerate() {
            let is_absent = |id: &&String| self.carve_out.iter().all(|open| open.id != **id);
            if let Some(id) = criterion.carve_out.as_ref().filter(is_absent) {
                let keys = ["reopen", "criteria", &index.to_string(), "carve_out"];
                faults.push(document.error(&keys, format!("this sidecar has no carve-out `{id}`")));
            }
        }
        faults
    }
}
