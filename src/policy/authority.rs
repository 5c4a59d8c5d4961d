//! What one caller may do, and the refusal for what it may not.

use std::fmt;

use bstr::ByteSlice;

use super::{Activity, File, Policy, RoleName, Rule};
use crate::base::capability::{Capabilities, Capability};
use crate::base::limits::SETTINGS_BYTES;
use crate::base::pattern::{GlobList, NameGlob, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Next, Result};

/// What a caller says of itself. Each can only take capabilities away.
#[derive(Clone, Debug, Default)]
pub struct Narrowing {
    pub flag: Option<RoleName>,
    pub variable: Option<RoleName>,
    pub agent_type: Option<String>,
    /// Where the caller's host was started, if that is another checkout.
    pub started: Option<Started>,
}

#[derive(Clone, Debug)]
pub enum Started {
    InPrimary,
    As(RoleName),
}

impl Narrowing {
    pub fn narrows(&self) -> bool {
        self.flag.is_some() || self.variable.is_some() || self.agent_type.is_some()
    }
}

/// Why a role applies.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    Assignment(String),
    AgentBranch,
    Detached,
    Default,
    Flag,
    Variable,
    AgentType(String),
    Start,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Assignment(name) => write!(f, "this worktree is assigned as {name}"),
            Self::AgentBranch => f.write_str("this is an unassigned worktree on an agent branch"),
            Self::Detached => f.write_str("this is an unassigned, detached worktree"),
            Self::Default => f.write_str("it is the policy's default role"),
            Self::Flag => f.write_str("--role names it"),
            Self::Variable => f.write_str("MSD_ROLE names it"),
            Self::Start => f.write_str("its host was started with it"),
            Self::AgentType(agent) => write!(f, "the agent type is {agent}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Authority {
    /// The worktree's role, then each that narrows it.
    pub roles: Vec<(RoleName, Reason)>,
    /// The narrowest of them.
    pub role: RoleName,
    pub capabilities: Capabilities,
    /// The paths that the assignment lets it change; without any, all.
    pub only: Vec<PathGlob>,
}

impl Authority {
    /// The end of a hint, for a person who has dispatched a task to themselves, and whom its role
    /// now stops. An agent that was started with a role is not told of it.
    pub fn way_out_for_a_person(&self, policy: &Policy) -> String {
        let [(_, Reason::Assignment(name))] = &self.roles[..] else { return String::new() };
        let lift =
            Next::owner("adopt").arg(name).with("--update --as").arg(policy.roles.default_role());
        format!("; a person who works there alone runs `{lift}` in the primary checkout")
    }

    /// The refusal for a path outside the assignment's `--only`.
    pub fn scope_refusal(&self, path: &RepoPath) -> Option<Finding> {
        if self.only.is_empty() || self.only.deciding(|glob| glob.covers(path)).is_some() {
            return None;
        }
        let message = format!(
            "{path} is outside this task, which may change only {}",
            wording::list(&self.only)
        );
        Some(Finding::error(Code::DeniedPath, message))
    }
}

impl Policy {
    pub fn authority(
        &self,
        role: &RoleName,
        reason: Reason,
        narrowing: &Narrowing,
    ) -> Result<Authority> {
        let mut roles = vec![(role.clone(), reason)];
        roles.extend(narrowing.flag.clone().map(|role| (role, Reason::Flag)));
        roles.extend(narrowing.variable.clone().map(|role| (role, Reason::Variable)));
        roles.extend(narrowing.started.as_ref().map(|started| match started {
            Started::InPrimary => (self.roles.default_role().clone(), Reason::Start),
            Started::As(role) => (role.clone(), Reason::Start),
        }));
        if let Some(agent) = &narrowing.agent_type {
            let fits = |glob: &NameGlob| glob.matches(agent) || glob.matches(&agent.to_lowercase());
            let matching =
                self.roles.all().iter().filter(|(_, role)| role.agents.deciding(fits).is_some());
            roles
                .extend(matching.map(|(name, _)| (name.clone(), Reason::AgentType(agent.clone()))));
        }

        let mut role = role.clone();
        let mut capabilities = Capabilities::ALL;
        for (name, reason) in &roles {
            if let Some(unknown) = self.unknown_role(name) {
                return Err(Finding {
                    message: format!("{}, though {reason}", unknown.message),
                    ..unknown
                }
                .into());
            }
            let narrower = capabilities & self.roles.all()[name].capabilities;
            if narrower != capabilities {
                role = name.clone();
                capabilities = narrower;
            }
        }

        Ok(Authority { roles, role, capabilities, only: Vec::new() })
    }

    /// Whether nothing at all is kept from the caller.
    pub fn is_unrestricted(&self, authority: &Authority) -> bool {
        let mut roles = authority.roles.iter().filter_map(|(name, _)| self.roles.all().get(name));
        authority.capabilities == Capabilities::ALL
            && authority.only.is_empty()
            && roles.all(|role| role.deny_paths.is_empty())
    }

    /// The refusal for a capability that the caller lacks; `None` if it has it.
    pub fn refusal(&self, authority: &Authority, capability: Capability) -> Option<Finding> {
        let roles =
            [&authority.role].into_iter().chain(authority.roles.iter().map(|(name, _)| name));
        let mut roles = roles.filter_map(|name| self.roles.all().get_key_value(name));
        let (name, _) = roles.find(|(_, role)| !role.capabilities.has(capability))?;
        let finding = Finding::error(
            Code::NotPermitted,
            format!("{} may not {}", name.with_article(), capability.verb()),
        );
        let source = self.source(File::Roles, &["roles", name.as_str(), "capabilities"]);
        Some(finding.at(source).citing(self.record_against(name, capability.into())))
    }

    /// The refusal for a path among the `deny_paths` of the caller's roles.
    pub fn deny_paths_refusal(&self, authority: &Authority, path: &RepoPath) -> Option<Finding> {
        authority.roles.iter().find_map(|(name, _)| {
            let glob = self
                .roles
                .all()
                .get(name)?
                .deny_paths
                .deciding(|glob| glob.covers_any_case(path))?;
            let message = format!(
                "{} may not change {path}, which `{glob}` in its deny_paths matches",
                name.with_article()
            );
            let source = self.source(File::Roles, &["roles", name.as_str(), "deny_paths"]);
            Some(
                Finding::error(Code::DeniedPath, message)
                    .at(source)
                    .citing(self.record_against(name, Capabilities::NONE)),
            )
        })
    }

    /// The refusal for a path that the caller may not change; `None` if it may.
    pub fn path_refusal(&self, authority: &Authority, path: &RepoPath) -> Result<Option<Finding>> {
        if let Some(refusal) =
            self.deny_paths_refusal(authority, path).or_else(|| authority.scope_refusal(path))
        {
            return Ok(Some(refusal));
        }
        if authority.capabilities.has(Capability::Policy)
            || !(self.governs(path)? || self.enforces_it(path)?)
        {
            return Ok(None);
        }

        let message = format!(
            "{} may not change {path}, which is part of the policy",
            authority.role.with_article()
        );
        Ok(self.refusal(authority, Capability::Policy).map(|refusal| Finding {
            code: Code::DeniedPath,
            message,
            ..refusal
        }))
    }

    /// Whether the file has an agent's host or a forge run git msd. Without it, no policy would bind there.
    fn enforces_it(&self, path: &RepoPath) -> Result<bool> {
        const PLACES: &[&str] = &[
            ".claude",
            ".codex",
            ".cursor",
            ".gemini",
            ".opencode",
            ".github/hooks",
            ".github/workflows",
            ".gitlab",
            ".gitlab-ci.yml",
            ".pre-commit-config.yaml",
        ];
        let is_setting = path.has_extension(&["json", "js", "yml", "yaml"])
            && PLACES.iter().any(|place| path.lowercase().is_within(&RepoPath::new(place)));
        let Some(item) = (if is_setting { self.files.find(path)? } else { None }) else {
            return Ok(false);
        };
        let text = self.files.bytes(&item, SETTINGS_BYTES).unwrap_or_default();
        Ok(["git msd", "git-msd"].iter().any(|name| text.contains_str(name)))
    }

    /// The refusal for an activity that may not be delegated; `None` if it may.
    pub fn delegation_refusal(
        &self,
        activity: &Activity,
        today: jiff::civil::Date,
    ) -> Result<Option<Finding>> {
        let fits = |rule: &Rule| rule.activity() == Some(activity);
        let book = self.rulebook()?;
        let forbidden = self.home.is_some()
            && book.find(fits).any(|(rules, rule)| {
                rules.binds(rule) && book.waiver_for(&rule.id, None, today).is_none()
            });
        if self.worktrees.is_delegable(activity) && !forbidden {
            return Ok(None);
        }

        let is_stated = self.worktrees.activities.contains_key(activity);
        let source = self.source(File::Worktrees, &["activities", activity.as_str(), "delegable"]);
        let finding = Finding::error(
            Code::NotDelegable,
            format!("the activity {activity} may not be delegated to a worktree"),
        )
        .at(if is_stated { source } else { None })
        .citing(self.record_against_delegating(activity))
        .hint("do it in your own checkout, commit the result, and delegate what follows from it");
        Ok(Some(finding))
    }
}
