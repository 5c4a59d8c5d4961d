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
use crate::work::landing::Override;

pub struct Recipe {
    pub target: Branch,
    pub setup: Option<ProjectCommand>,
    /// `None` where there are only checks.
    pub verify: Option<ProjectCommand>,
    pub accept: Vec<Override>,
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
        accept: &[Override],
    ) -> Result<Self> {
        let find = |phase| project_commands::find(session, target, phase, None);
        Ok(Self {
            target: target.clone(),
            setup: find(Phase::Setup)?.map(Configured::trusted).transpose()?,
            verify,
            accept: accept.to_vec(),
            teardown: find(Phase::Teardown)?.and_then(|configured| configured.trusted().ok()),
            settings: project_commands::settings(session, target)?,
        })
    }

    pub fn accepts_breaches(&self) -> bool {
        self.accept.contains(&Override::BreaksRule)
    }

    pub fn caches(&self) -> &[PathGlob] {
        &self.settings.caches
    }

    /// A digest of all that `setup` rests on at `commit`; `None` unless the project has declared that.
    pub fn setup_digest(&self, repo: &Repo, commit: Oid) -> Result<Option<Oid>> {
        let Some(declared) = &self.settings.setup_inputs else { return Ok(None) };
        let mut text = self.copied_files(repo)?;
        if let Some(setup) = &self.setup {
            let inputs = SetupInputs::of(repo, commit, &setup.line, declared)?;
            text += &format!("{}\0{}\0{}", self.target, setup.line, inputs.listing());
        }
        text.extend(self.caches().iter().map(|glob| format!("{glob}\0")));
        Oid::digest(text.as_bytes()).map(Some)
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
            &self.accepts_breaches().to_string(),
            &serde_json::to_string(&self.settings)?,
            &self.copied_files(repo)?,
        ];
        Oid::digest(parts.join("\0").as_bytes())
    }

    /// The state of the files that `.worktreeinclude` names.
    fn copied_files(&self, repo: &Repo) -> Result<String> {
        let Some(source) = repo.owners_checkout(&self.target)? else { return Ok(String::new()) };
        let is_cache = |path: RepoPath| untracked::is_cache(&source.root, &path, self.caches());

        let mut text = String::new();
        for path in repo.included_for(&source, Some(&self.target))? {
            if !path.ancestors().any(is_cache) {
                text += &format!(
                    "{:x} ",
                    untracked::fingerprint(&path, &disk::real_path(&path.on_disk(&source.root)))
                );
            }
        }
        Ok(text)
    }
}
