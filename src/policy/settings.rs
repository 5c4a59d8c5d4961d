//! The policy's files of rules, as they are written. Their doc comments become the JSON Schemas' text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::builtin::Defaults;
use super::{Activity, Disposable, RoleName, Stage};
use crate::base::capability::Capabilities;
use crate::base::pattern::{GlobList, NameGlob, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::git::Branch;
use crate::policy::records::Vocabulary;

/// msd.toml, which marks a policy.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Marker {
    /// The format of the policy files.
    #[schemars(range(min = 1))]
    pub version: Option<u32>,
    #[serde(default)]
    pub records: RecordFolders,
    #[serde(default)]
    pub lint: LintSettings,
    /// Exceptions to imported rules.
    #[serde(default)]
    pub waiver: Vec<super::sidecar::Waiver>,
}

/// What `lint` leaves unsaid.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LintSettings {
    /// The codes of the warnings and notes that the team has chosen to live with.
    pub allow: Vec<String>,
}

/// Where the records are. For an absent key, the usual folders are found.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordFolders {
    /// Other repositories' records, which `records import` copies in.
    #[serde(default)]
    pub import: Vec<super::import::Import>,
    /// Folders of decision records, or globs for them. Each folder is a series of its own.
    pub decisions: Option<Vec<String>>,
    /// Folders of out-of-scope records.
    pub out_of_scope: Option<Vec<String>>,
    /// The project's own words for a status, each with the usual one that it means.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub statuses: Vocabulary,
}

/// roles.toml, which replaces the built-in roles.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Roles {
    /// The role of the primary checkout, and of a person's own worktree.
    default: Option<RoleName>,
    /// The roles, by name.
    roles: Option<BTreeMap<RoleName, Role>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Role {
    /// What the role may do; `*` is everything.
    pub capabilities: Capabilities,
    /// Host agent types that get this role wherever they stand.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub agents: Vec<NameGlob>,
    /// Further paths that it may not change.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub deny_paths: Vec<PathGlob>,
    /// The record that a refusal cites where no rule does.
    pub record: Option<String>,
}

static ROLES: Defaults<Roles> = Defaults::new("policy/roles.toml");

impl Roles {
    pub fn default_role(&self) -> &RoleName {
        ROLES.or(self, |file| &file.default)
    }

    pub fn all(&self) -> &BTreeMap<RoleName, Role> {
        ROLES.or(self, |file| &file.roles)
    }

    pub fn are_built_in(&self) -> bool {
        self.roles.is_none()
    }
}

/// worktrees.toml: the rules for linked worktrees.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Worktrees {
    /// Branches that no worker works on, besides the default branch.
    #[schemars(with = "Option<Vec<String>>")]
    protected: Option<Vec<NameGlob>>,
    /// Branches that agents work on.
    #[schemars(with = "Option<Vec<String>>")]
    agent_branches: Option<Vec<NameGlob>>,
    /// The role of an unassigned worktree that is on an agent branch, or detached.
    pub(super) agent_role: Option<RoleName>,
    /// Where `dispatch` puts a worktree, from the primary checkout; takes {repo} and {name}.
    pub(super) path: Option<String>,
    /// The branch that `dispatch` makes; takes {name}.
    pub(super) branch: Option<String>,
    /// How `land` brings work to its target.
    land: Option<Strategy>,
    /// Whether `land` and `publish` take only a commit that `review --approve` has approved.
    review: Option<bool>,
    /// Whether work reaches its target by `land`, or only by `publish` and a pull request.
    #[serde(default)]
    pub deliver: Deliver,
    /// Files in which a conflict is settled by keeping both sides, if both have only added lines.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub keep_both: Vec<PathGlob>,
    /// Ignored paths that `reap` may delete, besides the folders that tools have marked as theirs.
    #[serde(default)]
    #[schemars(with = "Option<Vec<String>>", !default)]
    pub disposable: Disposable,
    /// The kinds of work, by name. One that is not listed may be delegated.
    #[serde(default)]
    pub(super) activities: BTreeMap<Activity, ActivityRules>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActivityRules {
    /// Whether it may be done in a worker's worktree.
    pub(super) delegable: Option<bool>,
    /// The files that it makes, which a worktree must not trap.
    #[schemars(with = "Option<Vec<String>>")]
    artifacts: Option<Vec<PathGlob>>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Deliver {
    #[default]
    Land,
    Publish,
}

static WORKTREES: Defaults<Worktrees> = Defaults::new("policy/worktrees.toml");

impl Worktrees {
    pub fn protected(&self) -> &[NameGlob] {
        WORKTREES.or(self, |file| &file.protected)
    }

    pub fn agent_branches(&self) -> &[NameGlob] {
        WORKTREES.or(self, |file| &file.agent_branches)
    }

    pub fn is_agent_branch(&self, branch: &Branch) -> bool {
        let name = branch.to_string();
        self.agent_branches().deciding(|glob| glob.matches(&name)).is_some()
    }

    pub fn agent_role(&self) -> &RoleName {
        WORKTREES.or(self, |file| &file.agent_role)
    }

    pub fn path(&self) -> &str {
        WORKTREES.or(self, |file| &file.path)
    }

    /// The branch for an assignment of this name, if git would take it.
    pub fn branch_for(&self, name: &str) -> Option<Branch> {
        Branch::new(self.branch.as_deref().unwrap_or("agent-{name}").replace("{name}", name))
    }

    pub fn strategy(&self) -> Strategy {
        *WORKTREES.or(self, |file| &file.land)
    }

    pub fn needs_review(&self) -> bool {
        self.review == Some(true)
    }

    fn activity<'a, V>(
        &'a self,
        name: &Activity,
        key: impl Fn(&'a ActivityRules) -> Option<V>,
    ) -> Option<V> {
        [self, WORKTREES.get()].into_iter().find_map(|file| key(file.activities.get(name)?))
    }

    pub fn is_delegable(&self, name: &Activity) -> bool {
        self.activity(name, |rules| rules.delegable).unwrap_or(true)
    }

    /// The activities that may not be delegated, each with the files that it makes.
    pub fn undelegable(&self) -> BTreeMap<&Activity, &[PathGlob]> {
        let names = self.activities.keys().chain(WORKTREES.get().activities.keys());
        let artifacts =
            |name| self.activity(name, |rules| rules.artifacts.as_deref()).unwrap_or_default();
        names.filter(|name| !self.is_delegable(name)).map(|name| (name, artifacts(name))).collect()
    }
}

/// state.toml: where task, plan and feature files are, and how their statuses may change.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct StateLayout {
    tasks: StateFiles,
    plans: StateFiles,
    features: StateFiles,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StateFiles {
    /// A glob for the files.
    #[schemars(with = "Option<String>")]
    files: Option<PathGlob>,
    /// Fields that are read and never written: adding one in a change is a conflict.
    legacy_fields: Option<Vec<String>>,
    /// For features, the legacy file with one line each.
    register: Option<String>,
    /// For tasks, the statuses in which work has not begun, besides those that no status leads to.
    waiting: Option<Vec<Stage>>,
    /// For tasks, the statuses of work that was given up.
    dropped: Option<Vec<Stage>>,
    /// For each status, the statuses that may follow it.
    transitions: Option<NextStatuses>,
}

pub type NextStatuses = BTreeMap<Stage, Vec<Stage>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateKind {
    Tasks,
    Plans,
    Features,
}

impl StateKind {
    pub const ALL: [Self; 3] = [Self::Tasks, Self::Plans, Self::Features];

    pub fn key(self) -> &'static str {
        match self {
            Self::Tasks => "tasks",
            Self::Plans => "plans",
            Self::Features => "features",
        }
    }
}

/// What a task's status means, whatever the project calls it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Waiting,
    Started,
    Finished,
    Dropped,
}

static STATE: Defaults<StateLayout> = Defaults::new("policy/state.toml");

impl StateLayout {
    fn of(&self, kind: StateKind) -> &StateFiles {
        match kind {
            StateKind::Tasks => &self.tasks,
            StateKind::Plans => &self.plans,
            StateKind::Features => &self.features,
        }
    }

    pub fn files(&self, kind: StateKind) -> &PathGlob {
        STATE.or(self, |layout| &layout.of(kind).files)
    }

    pub fn kind_of(&self, path: &RepoPath) -> Option<StateKind> {
        StateKind::ALL.into_iter().find(|&kind| self.files(kind).matches_any_case(path))
    }

    pub fn transitions(&self, kind: StateKind) -> &NextStatuses {
        STATE.or(self, |layout| &layout.of(kind).transitions)
    }

    pub(super) fn own_transitions(&self, kind: StateKind) -> Option<&NextStatuses> {
        self.of(kind).transitions.as_ref()
    }

    pub fn legacy_fields(&self, kind: StateKind) -> &[String] {
        let layouts = [self, STATE.get()];
        layouts
            .into_iter()
            .find_map(|layout| layout.of(kind).legacy_fields.as_deref())
            .unwrap_or_default()
    }

    pub fn register(&self) -> Option<RepoPath> {
        RepoPath::normal(STATE.or(self, |layout| &layout.features.register))
    }

    /// How far a task with this status has come.
    pub fn standing(&self, status: &Stage) -> Standing {
        let transitions = self.transitions(StateKind::Tasks);
        let is_first = transitions.contains_key(status)
            && !transitions.values().any(|next| next.contains(status));

        if STATE.or(self, |layout| &layout.tasks.dropped).contains(status) {
            Standing::Dropped
        } else if transitions.get(status).is_some_and(Vec::is_empty) {
            Standing::Finished
        } else if is_first || STATE.or(self, |layout| &layout.tasks.waiting).contains(status) {
            Standing::Waiting
        } else {
            Standing::Started
        }
    }

    /// Whether any number of legal steps lead from one status to another.
    pub fn allows(&self, kind: StateKind, from: &Stage, to: &Stage) -> bool {
        let mut reached = vec![from];
        for index in 0.. {
            let Some(stage) = reached.get(index) else { break };
            for next in self.transitions(kind).get(*stage).into_iter().flatten() {
                if !reached.contains(&next) {
                    reached.push(next);
                }
            }
        }
        reached.contains(&to)
    }
}

/// How work reaches its target.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    Merge,
    NoFf,
    FfOnly,
    Squash,
}
