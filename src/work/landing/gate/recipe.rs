//! All that decides a run of the gate, besides the commit.

use super::untracked;
use crate::base::disk;
use crate::base::pattern::PathGlob;
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Branch, Oid, Repo};
use crate::policy::{Commands, Phase};
use crate::project_commands::{self, Configured, ProjectCommand, SetupInputs};
use crate::task::session::Session;

pub struct Recipe {
    pub target: Branch,
    pub setup: Option<ProjectCommand>,
    /// `None` where there are only checks.
    pub verify: Option<ProjectCommand>,
    pub accepts_breaches: bool,
    /// `None` also if it is not trusted.
    pub teardown: Option<ProjectCommand>,
    pub settings: Commands,
}

impl Recipe {
    /// Refuses a `setup` that is not trusted.
    pub fn new(
        session: &Session,
        target: &Branch,
        verify: Option<ProjectCommand>,
        accepts_breaches: bool,
    ) -> Result<Self> {
        let find = |phase| project_commands::find(session, target, phase, None);
        Ok(Self {
            target: target.clone(),
            setup: find(Phase::Setup)?.map(Configured::trusted).transpose()?,
            verify,
            accepts_breaches,
            teardown: find(Phase::Teardown)?.and_then(|configured| configured.trusted().ok()),
            settings: project_commands::settings(session, target)?,
        })
    }

    pub fn caches(&self) -> &[PathGlob] {
        &self.settings.caches
    }

    /// A digest of all that `setup` rests on at `commit`.
    pub fn setup_digest(&self, repo: &Repo, commit: Oid) -> Result<Oid> {
        let mut text = self.copied_files(repo)?;
        if let Some(setup) = &self.setup {
            let inputs = SetupInputs::of(repo, commit, &setup.line, &self.settings.setup_inputs)?;
            text += &format!("{}\0{}\0{}", self.target, setup.line, inputs.listing());
        }
        text.extend(self.caches().iter().map(|glob| format!("{glob}\0")));
        Oid::digest(text.as_bytes())
    }

    /// A digest that differs whenever the same commit could get another verdict.
    pub fn digest(&self, repo: &Repo) -> Result<Oid> {
        let setup = self.setup.as_ref().map_or("", |setup| &setup.line);
        let parts = [
            setup,
            &self
                .verify
                .as_ref()
                .map(|verify| format!("{}\0{}", verify.line, verify.timeout))
                .unwrap_or_default(),
            &self.accepts_breaches.to_string(),
            &serde_json::to_string(&self.settings)?,
            &self.copied_files(repo)?,
        ];
        Oid::digest(parts.join("\0").as_bytes())
    }

    /// The state of the files that `.worktreeinclude` names.
    fn copied_files(&self, repo: &Repo) -> Result<String> {
        let Some(primary) = repo.primary() else { return Ok(String::new()) };
        let is_cache = |path: RepoPath| untracked::is_cache(&primary.root, &path, self.caches());

        let mut text = String::new();
        for path in repo.included_files(&primary)? {
            if !path.ancestors().any(is_cache) {
                text += &format!(
                    "{:x} ",
                    untracked::fingerprint(&path, &disk::real_path(&path.on_disk(&primary.root)))
                );
            }
        }
        Ok(text)
    }
}
