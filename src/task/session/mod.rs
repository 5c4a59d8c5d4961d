//! One command's view of a repository: who is calling, and which policy applies.

mod at_hand;
mod caller;
mod governing;
mod policies;
mod policy_cache;

use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use jiff::Timestamp;
use jiff::civil::Date;

use crate::base::disk;
use crate::base::pattern::GlobList;
use crate::finding::{Code, Finding, Result};
use crate::git::{Branch, GitEnvironment, Location, Oid, Repo};
use crate::policy::{Narrowing, Policy};
use crate::task::store::{Assignment, Name};

pub use at_hand::{AtHand, folder_policy};
pub use caller::{Caller, role_of};
pub use governing::Governing;

/// All that a command takes from its process.
#[derive(Clone)]
pub struct Environment {
    pub folder: PathBuf,
    pub home: Option<PathBuf>,
    pub git: GitEnvironment,
    pub narrowing: Narrowing,
    pub now: Timestamp,
    /// Reads a variable that names a folder.
    pub folder_variable: fn(&str) -> Option<PathBuf>,
}

impl Environment {
    /// The date in UTC, so that a waiver ends at one moment for everyone.
    pub fn today(&self) -> Date {
        jiff::tz::Offset::UTC.to_datetime(self.now).date()
    }

    /// As if called from the repository that holds the worktree at `path`. A host acts for the
    /// owner, wherever its hook happens to stand.
    pub fn as_owner_of(&self, path: &Path) -> Result<Self> {
        let location = Location::require(if path.exists() { path } else { &self.folder }, &[])?;
        Ok(Self { folder: location.common_dir, git: GitEnvironment::default(), ..self.clone() })
    }

    /// A host's settings for every project of the user whose home this is.
    pub fn user_settings(
        &self,
        (variable, folder, file): (Option<&str>, &str, &str),
        home: &Path,
    ) -> PathBuf {
        variable.and_then(self.folder_variable).unwrap_or(home.join(folder)).join(file)
    }

    pub fn real_path(&self, path: &Path) -> PathBuf {
        disk::real_path(&self.folder.join(path))
    }
}

pub struct Session {
    pub repo: Repo,
    pub environment: Environment,
    /// Whether `state.toml` may be left unread where a note vouches for it.
    skips_task_state: bool,
    default_branch: OnceLock<Option<Branch>>,
    /// The policies read so far, by commit.
    committed: Mutex<HashMap<Oid, Arc<Governing>>>,
    targets: Mutex<Option<HashMap<Branch, Vec<Name>>>>,
}

impl Session {
    pub fn open(environment: &Environment) -> Result<Self> {
        Self::at(Location::require(&environment.folder, &environment.git.ceilings)?, environment)
    }

    pub fn at(location: Location, environment: &Environment) -> Result<Self> {
        Ok(Self {
            repo: Repo::open(location, &environment.git)?,
            environment: environment.clone(),
            skips_task_state: false,
            default_branch: OnceLock::new(),
            committed: Mutex::default(),
            targets: Mutex::default(),
        })
    }

    /// For a command that changes something. git may then add objects, and fetch what a partial
    /// clone lacks, as it would for the same change by hand.
    pub fn writing(self) -> Self {
        Self { repo: self.repo.writing(), ..self }
    }

    /// The names of the assignments whose target is `branch`. The answer is from when it was first
    /// asked, or last forgotten, so that removing many worktrees reads each assignment once.
    pub fn aiming_at(&self, branch: &Branch) -> Result<Vec<Name>> {
        let mut targets = self.targets.lock().unwrap_or_else(PoisonError::into_inner);
        if targets.is_none() {
            let mut all: HashMap<Branch, Vec<Name>> = HashMap::new();
            for (_, assignment) in Assignment::all(&self.repo, |_| true)? {
                let Ok(assignment) = assignment else { continue };
                all.entry(assignment.target).or_default().push(assignment.name);
            }
            *targets = Some(all);
        }
        Ok(targets.as_ref().and_then(|all| all.get(branch)).cloned().unwrap_or_default())
    }

    /// For when another owner's command may have made assignments.
    pub fn forget_assignments(&self) {
        self.targets.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// For `check` and `guard`, which run at every step of a worker and never ask about task state.
    /// The session is not freed: the process is about to end, and that is quicker.
    pub fn for_worker(self) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self { skips_task_state: true, ..self })
    }

    pub fn default_branch(&self) -> Result<Option<&Branch>> {
        if let Some(known) = self.default_branch.get() {
            return Ok(known.as_ref());
        }
        let found = self.repo.default_branch()?;
        Ok(self.default_branch.get_or_init(|| found).as_ref())
    }

    pub fn require_default_branch(&self) -> Result<&Branch> {
        self.default_branch()?.ok_or_else(|| {
            let message = "no local branch is origin's default, or is named main, master or trunk";
            Finding::error(Code::NoDefaultBranch, message)
                .hint("name the default branch with `git config msd.defaultBranch BRANCH`")
                .into()
        })
    }

    /// Where the policy puts the worktree of this name.
    pub fn usual_path(&self, policy: &Policy, name: &str) -> PathBuf {
        let project = self.repo.project_folder();
        let repo_name = project.file_name().unwrap_or_default().to_string_lossy();
        let repo_name = repo_name.trim_end_matches(".git");

        // Piece by piece, so that braces in either name are not filled in again.
        let pieces = policy.worktrees.path().split("{name}");
        let pieces: Vec<_> = pieces.map(|piece| piece.replace("{repo}", repo_name)).collect();
        let path = pieces.join(name);

        match (path.strip_prefix("~/"), &self.environment.home) {
            (Some(rest), Some(home)) => disk::real_path(&home.join(rest)),
            _ => disk::real_path(&project.join(path)),
        }
    }

    pub fn is_protected(&self, policy: &Policy, branch: &Branch) -> Result<bool> {
        let name = branch.to_string();
        let is_listed = policy.worktrees.protected().deciding(|glob| glob.matches(&name)).is_some();
        Ok(is_listed || self.default_branch()? == Some(branch))
    }
}
