//! Holding the policy files against each other, and against the rules of the records.

use jiff::civil::Date;

use super::{File, Policy, RoleName, Rule, RuleSet, Rulebook, StateKind, suggestion};
use crate::base::capability::Capabilities;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Result, Severity, refuse_on_error};
use crate::policy::records::RecordKind;

/// A setting that a rule forbids.
pub struct Contradiction<'a> {
    pub rules: &'a RuleSet,
    pub rule: &'a Rule,
    /// What the role is given; empty for a rule about an activity.
    pub granted: Capabilities,
}

impl Policy {
    pub(super) fn marker_faults(&self) -> Vec<Finding> {
        let Some(document) = self.document(File::Marker) else { return Vec::new() };
        let mut faults = Vec::from_iter(
            self.marker.version.and_then(|version| document.too_new(version.into())),
        );
        if self.marker.version == Some(0) {
            faults.push(document.error(&["version"], "versions start at 1"));
        }

        for (index, import) in self.imports().iter().enumerate() {
            let is_repeated =
                self.imports()[..index].iter().any(|earlier| earlier.name == import.name);
            if let Some((key, why)) =
                import.fault().or(is_repeated.then_some(("name", "is that of another import")))
            {
                faults.push(document.error(
                    &["records", "import", &index.to_string(), key],
                    format!("`{key}` {why}"),
                ));
            }
        }
        for kind in RecordKind::ALL {
            for path in self.named_folders(kind).unwrap_or_default() {
                if let Some(Err(cause)) = super::places::as_glob(path) {
                    faults.push(document.error(&["records", kind.key()], cause));
                }
                if path.is_empty()
                    || RepoPath::normal(path).is_none()
                    || std::path::Path::new(path).is_absolute()
                {
                    faults.push(document.error(
                        &["records", kind.key()],
                        format!("`{path}` is no folder inside the repository"),
                    ));
                }
            }
        }

        faults
    }

    /// Names that lead nowhere.
    pub(super) fn faults(&self) -> Vec<Finding> {
        let mut faults = Vec::new();
        let named = [
            (File::Roles, "default", Some(self.roles.default_role())),
            (File::Worktrees, "agent_role", self.worktrees.agent_role.as_ref()),
        ];
        if !self.lost.contains(&File::Roles) {
            for (file, key, name) in named {
                let unknown = name.and_then(|name| self.unknown_role(name));
                faults.extend(unknown.map(|finding| finding.at(self.source(file, &[key]))));
            }
        }

        if self.worktrees.path.as_ref().is_some_and(|path| !path.contains("{name}")) {
            let finding = Finding::error(
                Code::BadPolicy,
                "`path` lacks {name}, so all worktrees would share one folder",
            );
            faults.push(finding.at(self.source(File::Worktrees, &["path"])));
        }

        let [one, other] = ["one", "other"].map(|name| self.worktrees.branch_for(name));
        if one.is_none() || one == other {
            let message = "`branch` must hold {name}, and give a name that git takes for a branch";
            let finding = Finding::error(Code::BadPolicy, message);
            faults.push(finding.at(self.source(File::Worktrees, &["branch"])));
        }

        for kind in StateKind::ALL {
            let Some(transitions) = self.state.own_transitions(kind) else { continue };
            for (from, to) in
                transitions.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)))
            {
                if !transitions.contains_key(to) {
                    let finding = Finding::error(
                        Code::BadPolicy,
                        format!("the status `{to}` is no key of this table"),
                    );
                    faults.push(
                        finding
                            .at(self
                                .source(File::State, &[kind.key(), "transitions", from.as_str()])),
                    );
                }
            }
        }

        faults
    }

    pub fn unknown_role(&self, name: &RoleName) -> Option<Finding> {
        let roles = self.roles.all();
        (!roles.contains_key(name)).then(|| {
            let hint = suggestion(name.as_str(), roles.keys().map(RoleName::as_str));
            Finding::error(Code::UnknownRole, format!("the policy has no role `{name}`")).hint(
                hint.unwrap_or_else(|| format!("its roles are {}", wording::list(roles.keys()))),
            )
        })
    }

    /// Refuses a policy that has a broken sidecar, or allows what its own records forbid.
    pub fn verify(&self, today: Date) -> Result<()> {
        if self.home.is_some() {
            refuse_on_error(
                [self.rulebook()?.problems.clone(), self.forbidden_grants(today)?].concat(),
            )?;
        }
        Ok(())
    }

    /// Errors, but for the rules that only warn.
    pub fn forbidden_grants(&self, today: Date) -> Result<Vec<Finding>> {
        let book = self.rulebook()?;
        let standing = self
            .contradictions(book)
            .into_iter()
            .filter(|found| book.waiver_for(&found.rule.id, None, today).is_none());
        Ok(standing.map(|found| self.describe(&found, Code::ForbiddenGrant)).collect())
    }

    /// What this policy allows that the rules of `book` forbid.
    pub fn contradictions<'a>(&'a self, book: &'a Rulebook) -> Vec<Contradiction<'a>> {
        let broken = book.find(|rule| !self.granted(rule).is_empty() || self.delegates(rule));
        broken
            .map(|(rules, rule)| Contradiction { rules, rule, granted: self.granted(rule) })
            .collect()
    }

    /// What the roles are given that the rule forbids.
    fn granted(&self, rule: &Rule) -> Capabilities {
        let held = rule.role().and_then(|name| self.roles.all().get_key_value(name));
        held.map_or(Capabilities::NONE, |(name, role)| rule.denies(name, role.capabilities))
    }

    /// An activity that the policy does not mention is refused by the rule itself, so only a
    /// stated `delegable = true` contradicts it.
    fn delegates(&self, rule: &Rule) -> bool {
        let stated = rule.activity().and_then(|activity| self.worktrees.activities.get(activity));
        stated.is_some_and(|stated| stated.delegable == Some(true))
    }

    pub fn describe(&self, found: &Contradiction<'_>, code: Code) -> Finding {
        let rule = found.rule;
        let (what, source) = match (rule.role(), rule.activity()) {
            (Some(role), _) => {
                let source = self.source(File::Roles, &["roles", role.as_str(), "capabilities"]);
                (format!("the role {role} is given {}", found.granted), source)
            }
            (_, activity) => {
                let activity = activity.as_ref().map_or("", |activity| activity.as_str());
                let source = self.source(File::Worktrees, &["activities", activity, "delegable"]);
                (format!("the activity {activity} may be delegated"), source)
            }
        };

        let severity = if found.rules.binds(rule) { Severity::Error } else { Severity::Warning };
        Finding::error(code, format!("{what}, which the rule `{}` forbids", rule.id))
            .with_severity(severity)
            .at(source.unwrap_or_else(|| found.rules.source_of(rule, None)))
            .citing(found.rules.citation.clone())
            .hint("take it back, or re-open the decision")
    }
}
