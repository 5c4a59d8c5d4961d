//! One run in the gate's worktree, which must end as it would in a fresh clone.
//!
//! Whatever outlives a run could change the next verdict. So each run starts by stopping the last
//! one's processes, writing the commit, and deleting every untracked file but the caches and what
//! `setup` made. If some of that is gone or changed, or `setup` would now make something else, it
//! runs again. The mark vouches for a `setup` only once that has succeeded, so a kill costs just time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::recipe::Recipe;
use super::untracked::{self, Inventory, Untracked};
use crate::base::repo_path::RepoPath;
use crate::base::{processes, wording};
use crate::finding::{Code, Context, Finding, Result, ensure};
use crate::git::{Checkout, Oid};
use crate::policy::Phase;
use crate::project_commands::Variables;
use crate::project_commands::foreign::Surroundings;
use crate::session::Session;
use crate::steps::{gate_checkout, included};
use crate::store::GateMark;
use crate::store::gate::Provided;

/// A process of `setup` that lives this much longer is taken for a server.
const SHORT_LIVED: Duration = Duration::from_millis(500);

/// Sections of git's settings that other people's commands change in the course of their work.
const BUSY_SECTIONS: &[&str] = &["branch.", "remote.", "submodule.", "msd.", "lfs."];

pub struct Workspace<'a> {
    pub session: &'a Session,
    pub recipe: &'a Recipe,
    pub checkout: Checkout,
    pub variables: Variables,
}

impl Workspace<'_> {
    /// Verifies `commit` for the work called `name`, and returns the warnings about a pass. A failure
    /// of `setup` or `verify` is a refusal.
    pub fn verify(&self, name: &str, commit: Oid) -> Result<Vec<Finding>> {
        let repo = &self.session.repo;
        self.stop(Phase::Verify)?;
        let inventory = self.prepare(commit)?;

        let surroundings = Surroundings::of(self.session, &self.checkout)?;
        let mut warnings = surroundings.in_environment();
        warnings.extend(surroundings.among_files(&inventory.leads));

        let edits = self.edits()?;
        let settings = repo.local_settings()?;
        let ending = self.recipe.verify.run(
            self.session,
            &self.checkout.root,
            &self.variables.clone().on_behalf_of(name),
        );
        self.stop(Phase::Verify)?;
        ending?;

        warnings.extend(changed_files(&edits, &self.edits()?));
        warnings.extend(changed_settings(&settings, &repo.local_settings()?));
        Ok(warnings)
    }

    /// Also finds those that have left the command's process group.
    fn stop(&self, phase: Phase) -> Result<()> {
        let left = processes::stop(|| self.variables.leftovers(phase));
        let names = left.iter().map(|process| format!("{} (pid {})", process.name, process.id));
        ensure!(
            left.is_empty(),
            "the gate's last `{}` has left processes that cannot be stopped: {}",
            phase.key(),
            wording::list(names)
        );
        Ok(())
    }

    /// Makes the worktree the commit, plus what `setup` makes of it.
    fn prepare(&self, commit: Oid) -> Result<Inventory> {
        let repo = &self.session.repo;
        let mut mark = GateMark::read(repo, &self.checkout)?;
        let wanted = self.recipe.setup_digest(repo, commit)?;

        let is_current = mark.set_up == Some(wanted) && mark.provided.is_some();
        if !is_current {
            self.tear_down(&mut mark)?;
            mark.provided = None;
        }

        self.load(commit, &mut mark)?;
        let untracked = Untracked::of(repo, &self.checkout, self.recipe.caches())?;
        let provided = mark.provided.take().unwrap_or_default();
        let (inventory, damaged) = self.sweep(&untracked, &provided)?;

        let has_lost_server = mark.has_server && self.variables.leftovers(Phase::Setup).is_empty();
        if is_current && damaged.is_empty() && !mark.edits_tracked_files && !has_lost_server {
            return Ok(inventory);
        }

        self.tear_down(&mut mark)?;
        damaged.iter().try_for_each(|top| untracked.remove(top))?;
        self.set_up(wanted, mark)
    }

    fn load(&self, commit: Oid, mark: &mut GateMark) -> Result<()> {
        let repo = &self.session.repo;
        let mut attributes = repo.changes(None, commit)?.to_vec();
        attributes.retain(|file| file.path.name() == ".gitattributes");
        let listing: String = attributes
            .iter()
            .filter_map(|file| Some(format!("{} {}\0", file.path, file.new?.id)))
            .collect();

        let attributes = Some(Oid::digest(listing.as_bytes())?);
        if mark.attributes != attributes {
            repo.forget_files(&self.checkout)?;
            mark.attributes = attributes;
            mark.leave_in(repo, &self.checkout)?;
        }

        // A run may have left what git cannot write over, such as a read-only folder.
        if repo.overwrite(&self.checkout, commit).is_err() {
            gate_checkout::empty(repo, &self.checkout)?;
            repo.overwrite(&self.checkout, commit).context("cannot write the gate's files")?;
        }
        Ok(())
    }

    /// Deletes what was not provided. Returns what is left, and the provided things that are no longer whole.
    fn sweep(
        &self,
        untracked: &Untracked<'_>,
        provided: &[Provided],
    ) -> Result<(Inventory, Vec<RepoPath>)> {
        let known = Inventory::fingerprints(provided);
        let sweep = || -> Result<_> {
            let inventory = untracked.keep_only(&|fingerprint| known.contains(&fingerprint))?;
            let found = Inventory::fingerprints(&inventory.provided);
            let damaged = provided.iter().filter(|top| {
                !top.fingerprints.iter().all(|fingerprint| found.contains(fingerprint))
            });
            Ok((inventory, damaged.map(|top| top.top.clone()).collect::<Vec<_>>()))
        };

        // A new copy has the fingerprint of the old one, so a run that writes to a copy costs no `setup`.
        let (inventory, damaged) = sweep()?;
        if !damaged.is_empty() && self.copy_included()? > 0 {
            return sweep();
        }
        Ok((inventory, damaged))
    }

    fn copy_included(&self) -> Result<usize> {
        let repo = &self.session.repo;
        repo.primary().map_or(Ok(0), |primary| included::copy(repo, &primary, &self.checkout))
    }

    /// Ends what an earlier `setup` has started, so that the next does not find its port taken.
    fn tear_down(&self, mark: &mut GateMark) -> Result<()> {
        if mark.is_set_up() {
            // Its output has been shown. If it has left something in the way, `setup` will say so.
            if let Some(teardown) = &self.recipe.teardown {
                let _ = teardown.run(self.session, &self.checkout.root, &self.variables);
            }
            self.stop(Phase::Setup)?;
        }
        *mark = GateMark { attributes: mark.attributes, ..GateMark::default() };
        mark.leave_in(&self.session.repo, &self.checkout)
    }

    fn set_up(&self, digest: Oid, mut mark: GateMark) -> Result<Inventory> {
        let repo = &self.session.repo;
        self.copy_included()?;

        if let Some(setup) = &self.recipe.setup {
            mark.needs_teardown = true;
            mark.leave_in(repo, &self.checkout)?;

            let edits = self.edits()?;
            setup.run(self.session, &self.checkout.root, &self.variables)?;
            mark.edits_tracked_files = self.edits()? != edits;
            mark.has_server =
                !processes::wait_for_none(SHORT_LIVED, || self.variables.leftovers(Phase::Setup));
        }

        // Listed anew, since `setup` may have checked submodules out.
        let mut inventory = Untracked::of(repo, &self.checkout, self.recipe.caches())?.list()?;
        mark.set_up = Some(digest);
        mark.provided = Some(std::mem::take(&mut inventory.provided));

        // If the list is past the limit of a stored file, every run is set up afresh.
        let _ = mark.leave_in(repo, &self.checkout);
        Ok(inventory)
    }

    /// The tracked files that differ from the commit, with their fingerprints.
    fn edits(&self) -> Result<BTreeMap<RepoPath, u64>> {
        let mut edits = BTreeMap::new();
        for path in self.session.repo.edited_since_overwrite(&self.checkout)? {
            let fingerprint = untracked::fingerprint(&path, &path.on_disk(&self.checkout.root));
            edits.insert(path, fingerprint);
        }
        Ok(edits)
    }
}

fn changed_files(
    before: &BTreeMap<RepoPath, u64>,
    after: &BTreeMap<RepoPath, u64>,
) -> Option<Finding> {
    let changed: Vec<_> = after.keys().filter(|path| before.get(path) != after.get(path)).collect();
    changed.first()?;
    let message = format!(
        "`verify` changed {}, so what passed is not what was committed",
        wording::list(changed)
    );
    let hint = "have it only check, or end it with `git diff --exit-code`";
    Some(Finding::warning(Code::VerifyChangedFiles, message).hint(hint))
}

fn changed_settings(before: &BTreeSet<String>, after: &BTreeSet<String>) -> Option<Finding> {
    let keys = before.symmetric_difference(after).filter_map(|setting| setting.lines().next());
    let keys: BTreeSet<_> =
        keys.filter(|key| !BUSY_SECTIONS.iter().any(|section| key.starts_with(section))).collect();
    keys.first()?;
    let message = format!(
        "git's {} changed while `verify` ran, and holds for every checkout and every later run",
        wording::list(keys)
    );
    Some(
        Finding::warning(Code::VerifyChangedFiles, message)
            .hint("`git config --local --list` shows the settings"),
    )
}
