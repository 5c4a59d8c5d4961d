//! One rule of a sidecar, checked: each kind holds just the keys that it needs.

use super::sidecar::{FileAction, Forbid, Require, RuleSeverity};
use super::{Activity, RoleName};
use crate::base::capability::Capabilities;
use crate::base::pattern::{GlobList, LinePattern, PathGlob, includes_all};
use crate::base::repo_path::RepoPath;

/// Says whether a path is a folder, for comparing globs.
pub type IsFolder<'a> = &'a dyn Fn(&RepoPath) -> bool;

#[derive(Clone, PartialEq)]
pub struct Rule {
    pub id: String,
    pub kind: RuleKind,
    pub severity: RuleSeverity,
    pub message: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum RuleKind {
    /// No policy or proposal may give the role these capabilities.
    Grant { role: RoleName, capabilities: Capabilities },
    /// The activity may not be delegated.
    Delegate(Activity),
    /// No change may do these things to the files.
    Freeze { watched: Watched, on: Vec<FileAction> },
    /// No change may add such lines to the files, or remove them.
    Lines { watched: Watched, on: Vec<FileAction>, lines: Box<ForbiddenLines> },
    /// Each of the files must match, and one must stay.
    Contains { watched: Watched, pattern: LinePattern },
    /// A change to the files must also change a companion.
    With { watched: Watched, companions: Vec<PathGlob> },
    /// A change to the files must pass the check of this name.
    Check { watched: Watched, name: String },
}

/// The files that a rule is about.
#[derive(Clone, PartialEq)]
pub struct Watched {
    pub paths: Vec<PathGlob>,
    pub except: Vec<PathGlob>,
}

/// At least one of `commands`, `adds`, `contains` and `removes` is set.
#[derive(Clone, PartialEq)]
pub struct ForbiddenLines {
    pub commands: Option<Capabilities>,
    pub adds: Option<LinePattern>,
    /// As `adds`, but it is held against the whole file.
    pub contains: Option<LinePattern>,
    pub removes: Option<LinePattern>,
    pub unless: Option<LinePattern>,
}

impl TryFrom<&Forbid> for Rule {
    /// Completes "the rule `id` …".
    type Error = &'static str;

    fn try_from(written: &Forbid) -> Result<Self, &'static str> {
        let forbid = written.clone();
        let is_about_role = forbid.role.is_some() || forbid.capabilities.is_some();
        let is_about_paths = !forbid.paths.is_empty()
            || forbid.commands.is_some()
            || forbid.adds.is_some()
            || forbid.contains.is_some()
            || forbid.removes.is_some();
        if !is_about_paths
            && (forbid.on.is_some() || forbid.unless.is_some() || !forbid.except.is_empty())
        {
            return Err("has `on`, `except` or `unless` but no `paths`");
        }

        let kind = match (is_about_role, is_about_paths, forbid.delegate) {
            (true, false, None) => RuleKind::Grant {
                role: forbid.role.ok_or("has `capabilities` but no `role`")?,
                capabilities: forbid
                    .capabilities
                    .filter(|capabilities| !capabilities.is_empty())
                    .ok_or("has a `role` but no `capabilities`")?,
            },
            (false, true, None) => about_paths(written)?,
            (false, false, Some(activity)) => RuleKind::Delegate(activity),
            _ => return Err("needs exactly one of `role`, `paths` and `delegate`"),
        };
        let message = forbid.message.filter(|text| !text.trim().is_empty());
        Ok(Self { id: forbid.id, kind, severity: forbid.severity, message })
    }
}

fn about_paths(written: &Forbid) -> Result<RuleKind, &'static str> {
    let Forbid { paths, except, on, commands, adds, contains, removes, unless, .. } =
        written.clone();
    let on = on.unwrap_or(FileAction::ALL.into());
    let has_lines = commands.is_some() || adds.is_some() || contains.is_some() || removes.is_some();

    if paths.is_empty() {
        return Err(if removes.is_some() {
            "has `removes` but no `paths`"
        } else {
            "has `commands` or `adds` but no `paths`"
        });
    }
    if commands.is_some_and(Capabilities::is_empty) {
        return Err("has an empty `commands`");
    }
    if on.is_empty() {
        return Err("has an empty `on`");
    }
    if unless.is_some() && !has_lines {
        return Err("has `unless` but neither `adds` nor `commands`");
    }
    if removes.is_some() && on == [FileAction::Add] {
        return Err("is only about adding, which removes no lines");
    }
    if has_lines && removes.is_none() && on.iter().all(|action| *action == FileAction::Delete) {
        return Err("is only about deleting, which adds no lines");
    }

    let watched = Watched { paths, except };
    if !has_lines {
        return Ok(RuleKind::Freeze { watched, on });
    }
    Ok(RuleKind::Lines {
        watched,
        on,
        lines: Box::new(ForbiddenLines { commands, adds, contains, removes, unless }),
    })
}

impl TryFrom<&Require> for Rule {
    type Error = &'static str;

    fn try_from(written: &Require) -> Result<Self, &'static str> {
        let Require { id, paths, contains, with, check, except, severity, message } =
            written.clone();
        let watched = Watched { paths, except };

        if watched.paths.is_empty() {
            return Err("has no `paths`");
        }
        let kind = match (contains, with, check) {
            (Some(pattern), None, None) => RuleKind::Contains { watched, pattern },
            (None, Some(companions), None) if companions.is_empty() => {
                return Err("has an empty `with`");
            }
            (None, Some(companions), None) => RuleKind::With { watched, companions },
            (None, None, Some(name)) => RuleKind::Check { watched, name },
            _ => return Err("needs exactly one of `contains` and `with`, or else `check`"),
        };
        Ok(Self { id, kind, severity, message: message.filter(|text| !text.trim().is_empty()) })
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

    pub fn watched(&self) -> Option<&Watched> {
        match &self.kind {
            RuleKind::Freeze { watched, .. }
            | RuleKind::Lines { watched, .. }
            | RuleKind::Contains { watched, .. }
            | RuleKind::Check { watched, .. }
            | RuleKind::With { watched, .. } => Some(watched),
            RuleKind::Grant { .. } | RuleKind::Delegate(_) => None,
        }
    }

    pub fn watches(&self, path: &RepoPath) -> bool {
        self.watched().is_some_and(|watched| watched.has(path))
    }

    /// The rule's regular expressions, each with its key.
    pub fn patterns(&self) -> Vec<(&'static str, &LinePattern)> {
        match &self.kind {
            RuleKind::Contains { pattern, .. } => vec![("contains", pattern)],
            RuleKind::Lines { lines, .. } => [
                ("adds", &lines.adds),
                ("contains", &lines.contains),
                ("removes", &lines.removes),
                ("unless", &lines.unless),
            ]
            .into_iter()
            .filter_map(|(key, pattern)| Some((key, pattern.as_ref()?)))
            .collect(),
            _ => Vec::new(),
        }
    }

    /// The capabilities among `wanted` that the rule keeps from `holder`.
    pub fn denies(&self, holder: &RoleName, wanted: Capabilities) -> Capabilities {
        match &self.kind {
            RuleKind::Grant { role, capabilities } if role == holder => *capabilities & wanted,
            _ => Capabilities::NONE,
        }
    }

    /// Whether this rule objects to all that `other` does.
    pub fn covers(&self, other: &Self, is_folder: IsFolder<'_>) -> bool {
        use RuleKind as K;

        if let (Some(watched), Some(other)) = (self.watched(), other.watched())
            && !watched.includes(other, is_folder)
        {
            return false;
        }

        // Deleting a file adds no line.
        let is_on = |actions: &[FileAction], other: &[FileAction], counts_deleting: bool| {
            let mut relevant =
                other.iter().filter(|one| counts_deleting || **one != FileAction::Delete);
            relevant.all(|action| actions.contains(action))
        };

        match (&self.kind, &other.kind) {
            (_, K::Grant { role, capabilities }) => {
                self.denies(role, *capabilities) == *capabilities
            }
            (K::Freeze { on, .. }, K::Freeze { on: other, .. }) => is_on(on, other, true),
            (K::Freeze { on, .. }, K::Lines { on: other, lines, .. }) => {
                is_on(on, other, lines.removes.is_some())
            }
            (K::Check { name, .. }, K::Check { name: other, .. }) => name == other,
            (K::Lines { on, lines, .. }, K::Lines { on: other_on, lines: other, .. }) => {
                is_on(on, other_on, other.removes.is_some()) && lines.include(other)
            }
            (K::Contains { pattern, .. }, K::Contains { pattern: other, .. }) => {
                other.includes(pattern)
            }
            (K::With { companions, .. }, K::With { companions: other, .. }) => {
                includes_all(other, companions, is_folder)
            }
            (kind, other) => kind == other,
        }
    }
}

impl Watched {
    pub fn has(&self, path: &RepoPath) -> bool {
        self.paths.covers(path) && !self.except.covers(path)
    }

    /// Whether the path is watched or, if it is a folder, something that would lie in it.
    pub fn reaches_into(&self, path: &RepoPath) -> bool {
        let lies_inside = |glob: &PathGlob| !glob.is_negated() && glob.folder().is_within(path);
        self.has(path) || self.paths.iter().any(lies_inside) && !self.except.covers(path)
    }

    fn includes(&self, other: &Self, is_folder: IsFolder<'_>) -> bool {
        includes_all(&self.paths, &other.paths, is_folder)
            && includes_all(&other.except, &self.except, is_folder)
    }
}

impl ForbiddenLines {
    fn include(&self, other: &Self) -> bool {
        let includes = |wide: &Option<LinePattern>, narrow: &Option<LinePattern>| {
            narrow
                .as_ref()
                .is_none_or(|narrow| wide.as_ref().is_some_and(|wide| wide.includes(narrow)))
        };
        let missed = other.commands.unwrap_or_default().without(self.commands.unwrap_or_default());

        missed.is_empty()
            && includes(&self.adds, &other.adds)
            && includes(&self.contains, &other.contains)
            && includes(&self.removes, &other.removes)
            && includes(&other.unless, &self.unless)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(keys: &str) -> Result<Rule, &'static str> {
        let text = format!("id = 'x'\n{keys}");
        match toml::from_str::<Forbid>(&text) {
            Ok(forbid) if forbid.contains.is_none() => Rule::try_from(&forbid),
            _ => Rule::try_from(&toml::from_str::<Require>(&text).unwrap()),
        }
    }

    #[test]
    fn a_rule_has_exactly_one_kind() {
        assert!(rule("").is_err());
        assert!(rule("paths = ['a']\ndelegate = 'plan'").is_err());
        assert!(rule("paths = ['a']\ncontains = 'x'\nwith = ['b']").is_err());
        assert!(rule("paths = ['a']\nunless = 'x'").is_err());
        assert_eq!(rule("role = 'executor'").err(), Some("has a `role` but no `capabilities`"));
        assert_eq!(rule("delegate = 'plan'").unwrap().activity().unwrap().as_str(), "plan");
    }

    #[test]
    fn a_wider_rule_covers_a_narrower_one_and_not_the_reverse() {
        for (wide, narrow) in [
            ("paths = ['a', 'b']", "paths = ['a']"),
            ("paths = ['a']", "paths = ['a']\nadds = 'x'"),
            ("paths = ['a']", "paths = ['a']\non = ['add']"),
            ("paths = ['a']", "paths = ['a']\nexcept = ['a/b']"),
            ("paths = ['a']\nadds = 'x'", "paths = ['a']\nadds = 'x'\nunless = 'y'"),
            ("paths = ['a']\ncontains = 'x'", "paths = ['a']\ncontains = 'x|y'"),
            ("paths = ['a']\nwith = ['b']", "paths = ['a']\nwith = ['b', 'c']"),
            ("paths = ['a']\ncommands = ['reset', 'push']", "paths = ['a']\ncommands = ['push']"),
            ("role = 'a'\ncapabilities = ['*']", "role = 'a'\ncapabilities = ['push']"),
        ] {
            let [wide_rule, narrow_rule] = [wide, narrow].map(|keys| rule(keys).unwrap());
            assert!(wide_rule.covers(&narrow_rule, &|_| false), "{wide}");
            assert!(!narrow_rule.covers(&wide_rule, &|_| false), "{narrow}");
        }
    }
}
