//! One run in the gate's worktree, which must end as it would in a fresh clone.
//!
//! Whatever outlives a run could change the next verdict. So each run starts by stopping the last
//! one's processes, writing the commit, and deleting every untracked file but the caches and what
//! `setup` made. If some of that is gone or changed, or `setup` would now make something else, it
//! runs again. The mark vouches for a `setup` only once that has succeeded, so a kill costs just time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::checks::Check;
use super::recipe::Recipe;
use super::submodules;
use super::untracked::{self, Inventory, Untracked};
use crate::base::repo_path::RepoPath;
use crate::base::{disk, process, processes, wording};
use crate::finding::{Code, Context, Finding, Result, ensure};
use crate::git::{Checkout, Oid};
use crate::policy::Phase;
use crate::project_commands::foreign::Surroundings;
use crate::project_commands::{ProjectCommand, Variables};
use crate::task::session::Session;
use crate::task::store::GateMark;
use crate::task::store::gate::Provided;
use crate::work::steps::{gate_checkout, included};

/// A process of `setup` that lives this much longer is taken for a server.
const SHORT_LIVED: Duration = Duration::from_millis(500);

pub struct Workspace<'a> {
    pub session: &'a Session,
    pub recipe: &'a Recipe,
    pub checks: &'a [Check],
    pub checkout: Checkout,
    pub variables: Variables,
}

impl Workspace<'_> {
    /// Verifies `commit` for the work called `name`, and returns the warnings about a pass. A failure
    /// of `setup` or `verify` is a refusal.
    pub fn verify(&self, name: &str, commit: Oid) -> Result<Vec<Finding>> {
        let repo = &self.session.repo;
        let target_tip = repo.require_tip(&self.recipe.target)?;
        let mut warnings = submodules::try_new_addresses(repo, target_tip, commit)?;
        warnings.extend(self.run(name, commit)?);
        Ok(warnings)
    }

    fn run(&self, name: &str, commit: Oid) -> Result<Vec<Finding>> {
        let repo = &self.session.repo;
        self.stop(Phase::Verify)?;
        if !self.checks.is_empty() {
            self.stop(Phase::Check)?;
        }
        let inventory = self.prepare(commit)?;

        let surroundings = Surroundings::of(self.session, &self.checkout)?;
        let mut warnings = surroundings.in_environment();
        warnings.extend(surroundings.among_files(&inventory.leads));

        let edits = self.edits()?;
        let variables = self.variables.clone().on_behalf_of(name);
        if let Some(verify) = &self.recipe.verify {
            self.run_to_its_end(verify, Phase::Verify, &variables)??;
        }
        let mut changed = changed_files(&edits, &self.edits()?);

        for Check { due, command } in self.checks {
            // A formatter may have mended what the check is there to find.
            if self.edits()? != edits {
                repo.overwrite(&self.checkout, commit)?;
                // Only `setup` can make its own edits again.
                if !edits.is_empty() {
                    self.prepare(commit)?;
                }
            }
            let Err(cause) = self.run_to_its_end(command, Phase::Check, &variables)? else {
                continue;
            };
            let breach = due.failed(&cause).into_objection();
            if due.binds() && !self.recipe.accepts_breaches {
                return Err(breach.into());
            }
            warnings.push(breach.into_warning());
        }

        if changed.is_none() && !self.checks.is_empty() {
            changed = changed_files(&edits, &self.edits()?);
        }
        warnings.extend(changed);
        Ok(warnings)
    }

    /// The inner result is the command's own refusal.
    fn run_to_its_end(
        &self,
        command: &ProjectCommand,
        phase: Phase,
        variables: &Variables,
    ) -> Result<Result<()>> {
        let ending = command.run_in_gate(self.session, &self.checkout, variables);
        self.stop(phase)?;
        match ending {
            Err(failure) if !failure.is_refusal() => Err(failure),
            ending => Ok(ending),
        }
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
        }

        self.load(commit, &mut mark)?;
        let untracked = self.untracked(&mark)?;
        if is_current {
            let (inventory, mut damaged) =
                self.sweep(&untracked, &mark.provided.take().unwrap_or_default())?;
            let is_gone = |path: &&RepoPath| !disk::exists(&path.on_disk(&self.checkout.root));
            damaged.extend(mark.in_caches.iter().find(is_gone).cloned());

            let has_lost_server =
                mark.has_server && self.variables.leftovers(Phase::Setup).is_empty();
            if damaged.is_empty() && !mark.edits_tracked_files && !has_lost_server {
                return Ok(inventory);
            }
            if !damaged.is_empty() {
                process::relay(
                    format!("setup runs again, since a run has changed {}", wording::list(damaged))
                        .as_bytes(),
                );
            }
            self.tear_down(&mut mark)?;
        }

        // On top of a part of its own output, `setup` may fail, or think that it has nothing to do.
        let caches = untracked.keep_only(&|_| false)?.in_caches(&self.checkout.root);
        self.set_up(wanted, mark, &caches)
    }

    fn untracked(&self, mark: &GateMark) -> Result<Untracked<'_>> {
        let mut untracked =
            Untracked::of(&self.session.repo, &self.checkout, self.recipe.caches())?;
        untracked.has_server = mark.has_server;
        Ok(untracked)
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
                let _ = teardown.run_in_gate(self.session, &self.checkout, &self.variables);
            }
            self.stop(Phase::Setup)?;
        }
        self.checkout.forget_saved_settings()?;
        *mark = GateMark {
            attributes: mark.attributes,
            in_caches: std::mem::take(&mut mark.in_caches),
            ..GateMark::default()
        };
        mark.leave_in(&self.session.repo, &self.checkout)
    }

    /// `cached` is what the caches hold before it.
    fn set_up(
        &self,
        digest: Oid,
        mut mark: GateMark,
        cached: &BTreeSet<RepoPath>,
    ) -> Result<Inventory> {
        let repo = &self.session.repo;
        self.copy_included()?;

        if let Some(setup) = &self.recipe.setup {
            mark.needs_teardown = true;
            mark.leave_in(repo, &self.checkout)?;

            let edits = self.edits()?;
            setup.run_in_gate(self.session, &self.checkout, &self.variables)?;
            self.checkout.save_settings()?;
            mark.edits_tracked_files = self.edits()? != edits;
            mark.has_server =
                !processes::wait_for_none(SHORT_LIVED, || self.variables.leftovers(Phase::Setup));
        }

        // Listed anew, since `setup` may have checked submodules out.
        let mut inventory = self.untracked(&mark)?.list()?;
        let mut in_caches = inventory.in_caches(&self.checkout.root);
        in_caches.retain(|path| !cached.contains(path) || mark.in_caches.contains(path));
        mark.in_caches = in_caches;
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
