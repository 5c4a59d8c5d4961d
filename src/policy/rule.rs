//! One rule of a sidecar, checked: each kind holds just the keys that it needs.

use super::sidecar::Forbid;
use super::{Activity, RoleName};
use crate::base::capability::Capabilities;
use crate::base::pattern::{LinePattern, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::finding::Result;

#[derive(Clone, PartialEq)]
pub struct Rule {
    pub id: String,
    pub kind: RuleKind,
}

#[derive(Clone, PartialEq)]
pub enum RuleKind {
    /// No policy or proposal may give the role these capabilities.
    Grant {
        role: RoleName,
        capabilities: Capabilities,
    },
    Paths(PathRule),
    /// The activity may not be delegated.
    Delegate(Activity),
}

/// No change may touch the paths or, with `commands` or `adds`, add such lines to them.
#[derive(Clone, PartialEq)]
pub struct PathRule {
    pub paths: Vec<PathGlob>,
    pub commands: Option<Capabilities>,
    pub adds: Option<LinePattern>,
}

impl TryFrom<&Forbid> for Rule {
    /// Completes "the rule `id` …".
    type Error = &'static str;

    fn try_from(written: &Forbid) -> Result<Self, &'static str> {
        let Forbid { id, role, capabilities, paths, commands, adds, delegate } = written.clone();
        let is_about_role = role.is_some() || capabilities.is_some();
        let is_about_paths = !paths.is_empty() || commands.is_some() || adds.is_some();

        let kind = match (is_about_role, is_about_paths, delegate) {
            (true, false, None) => RuleKind::Grant {
                role: role.ok_or("has `capabilities` but no `role`")?,
                capabilities: capabilities
                    .filter(|capabilities| !capabilities.is_empty())
                    .ok_or("has a `role` but no `capabilities`")?,
            },
            (false, true, None) if paths.is_empty() => {
                return Err("has `commands` or `adds` but no `paths`");
            }
            (false, true, None) if commands.is_some_and(Capabilities::is_empty) => {
                return Err("has an empty `commands`");
            }
            (false, true, None) => RuleKind::Paths(PathRule { paths, commands, adds }),
            (false, false, Some(activity)) => RuleKind::Delegate(activity),
            _ => return Err("needs exactly one of `role`, `paths` and `delegate`"),
        };
        Ok(Self { id, kind })
    }
}

impl Rule {
    pub fn role(&self) -> Option<&RoleName> {
        match &self.kind {
            RuleKind::Grant { role, .. } => Some(role),
            _ => None,
        }
    }

    pub fn activity(&self) -> Option<&Activity> {
        match &self.kind {
            RuleKind::Delegate(activity) => Some(activity),
            _ => None,
        }
    }

    pub fn on_paths(&self) -> Option<&PathRule> {
        match &self.kind {
            RuleKind::Paths(rule) => Some(rule),
            _ => None,
        }
    }

    /// Those of `wanted` that the rule keeps from `holder`.
    pub fn denies(&self, holder: &RoleName, wanted: Capabilities) -> Capabilities {
        match &self.kind {
            RuleKind::Grant { role, capabilities } if role == holder => *capabilities & wanted,
            _ => Capabilities::NONE,
        }
    }

    pub fn watches(&self, path: &RepoPath) -> bool {
        self.on_paths().is_some_and(|rule| rule.watches(path))
    }

    /// Whether this rule forbids all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (_, RuleKind::Grant { role, capabilities }) => {
                self.denies(role, *capabilities) == *capabilities
            }
            (RuleKind::Paths(own), RuleKind::Paths(other)) => own.covers(other),
            (own, other) => own == other,
        }
    }
}

impl PathRule {
    pub fn watches(&self, path: &RepoPath) -> bool {
        self.paths.iter().any(|glob| glob.covers(path) || glob.covers(&path.lowercase()))
    }

    /// Whether any change to its paths breaks it, whatever the lines.
    pub fn freezes(&self) -> bool {
        self.commands.is_none() && self.adds.is_none()
    }

    fn covers(&self, other: &Self) -> bool {
        if !other.paths.iter().all(|glob| self.paths.contains(glob)) {
            return false;
        }
        if self.freezes() || other.freezes() {
            return self.freezes();
        }

        let missed = other.commands.unwrap_or_default().without(self.commands.unwrap_or_default());
        missed.is_empty() && (other.adds.is_none() || self.adds == other.adds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(keys: &str) -> Result<Rule, &'static str> {
        Rule::try_from(&toml::from_str::<Forbid>(&format!("id = 'x'\n{keys}")).unwrap())
    }

    #[test]
    fn a_rule_has_exactly_one_kind() {
        assert!(rule("").is_err());
        assert!(rule("paths = ['a']\ndelegate = 'plan'").is_err());
        assert_eq!(rule("role = 'executor'").err(), Some("has a `role` but no `capabilities`"));
        assert_eq!(rule("delegate = 'plan'").unwrap().activity().unwrap().as_str(), "plan");
    }

    #[test]
    fn a_wider_rule_covers_a_narrower_one_and_not_the_reverse() {
        for (wide, narrow) in [
            ("paths = ['a', 'b']", "paths = ['a']"),
            ("paths = ['a']", "paths = ['a']\nadds = 'x'"),
            ("paths = ['a']\ncommands = ['reset', 'push']", "paths = ['a']\ncommands = ['push']"),
            ("role = 'a'\ncapabilities = ['*']", "role = 'a'\ncapabilities = ['push']"),
        ] {
            let wide = rule(wide).unwrap();
            let narrow = rule(narrow).unwrap();
            assert!(wide.covers(&narrow) && !narrow.covers(&wide));
        }
    }
}
