//! One run in the gate's worktree, which must end as it would in a fresh clone.
//!
//! Whatever outlives a run could change the next verdict. So each run writes the commit, deletes every
//! untracked file but the caches, and runs `setup`. Where the project has declared `setup_inputs`, what
//! `setup` made stays instead, unless some of it is gone or changed, or an input has changed. The mark
//! vouches for a `setup` only once that has succeeded, so a kill costs just time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::checks::Check;
use super::recipe::Recipe;
use super::submodules;
use super::untracked::{self, Inventory, Untracked};
use crate::base::processes::Process;
use crate::base::repo_path::RepoPath;
use crate::base::{disk, process, processes, wording};
use crate::finding::{Code, Context, Finding, Hint, Result, Severity, ensure, refuse_on_error};
use crate::git::{Checkout, Oid};
use crate::project_commands::Variables;
use crate::project_commands::foreign::Surroundings;
use crate::task::session::Session;
use crate::task::store::gate::Provided;
use crate::task::store::{GateMark, running};
use crate::work::landing::Override;
use crate::work::steps::{gate_checkout, included};

/// A process of `setup` that lives this much longer is taken for a server.
const SHORT_LIVED: Duration = Duration::from_millis(500);

/// A `setup` that takes longer than this is worth reusing.
const SLOW: Duration = Duration::from_secs(2);

/// A run in which every command succeeded.
pub struct Pass {
    pub warnings: Vec<Finding>,
    /// The tracked files that `verify` or a check has changed.
    pub changed: BTreeSet<RepoPath>,
}

pub struct Workspace<'a> {
    pub session: &'a Session,
    pub recipe: &'a Recipe,
    pub checks: &'a [Check],
    pub checkout: Checkout,
    pub variables: Variables,
}

impl Workspace<'_> {
    /// Verifies `commit` for the work called `name`. A failure of `setup` or `verify` is a refusal.
    pub fn verify(&self, name: &str, commit: Oid) -> Result<Pass> {
        let repo = &self.session.repo;
        let target_tip = repo.require_tip(&self.recipe.target)?;
        submodules::try_new_addresses(repo, target_tip, commit)?;
        let mut warnings = Vec::new();

        require_stopped(running::stop_unfinished_command(repo, &self.checkout.git_dir)?)?;
        let inventory = self.prepare(commit, &mut warnings)?;
        warnings.extend(self.foreign_paths(&inventory)?);

        let edits = self.edits()?;
        let variables = self.variables.clone().on_behalf_of(name);
        if let Some(verify) = &self.recipe.verify {
            verify.run_in_gate(self.session, &self.checkout, &variables)?;
        }
        let mut changed = changed_files(&edits, &self.edits()?);

        for Check { due, command } in self.checks {
            // A formatter may have mended what the check is there to find.
            if self.edits()? != edits {
                repo.overwrite(&self.checkout, commit)?;
                // Only `setup` can make its own edits again.
                if !edits.is_empty() {
                    self.prepare(commit, &mut warnings)?;
                }
            }
            let ending = command.run_in_gate(self.session, &self.checkout, &variables);
            changed.extend(changed_files(&edits, &self.edits()?));
            let breach = match ending {
                Ok(()) => continue,
                Err(cause) if cause.is_refusal() => due.failed(&cause).into_objection(),
                Err(failure) => return Err(failure),
            };
            if due.binds() && !self.recipe.accepts_breaches() {
                return Err(breach.into());
            }
            warnings.push(breach.into_warning());
        }

        Ok(Pass { warnings, changed })
    }

    /// Refuses if something there would have the commands run another checkout's code.
    fn foreign_paths(&self, inventory: &Inventory) -> Result<Vec<Finding>> {
        let surroundings = Surroundings::of(self.session, &self.checkout.root)?;
        let found =
            surroundings.among_files(&inventory.leads).into_iter().chain(surroundings.above());
        refuse_on_error(found.map(|finding| {
            let way_out = finding.hint.as_ref().map(Hint::to_string).unwrap_or_default();
            let refusal = finding.prefixed("in the gate, ").with_severity(Severity::Error);
            let hint = format!("{way_out}; if that is harmless, add `--accept foreign-path`");
            Override::apply(&self.recipe.accept, refusal.hint(hint))
        }))
    }

    /// Makes the checkout the commit, plus what `setup` makes of it.
    fn prepare(&self, commit: Oid, warnings: &mut Vec<Finding>) -> Result<Inventory> {
        let repo = &self.session.repo;
        let mut mark = GateMark::read(repo, &self.checkout)?;
        let wanted = self.recipe.setup_digest(repo, commit)?;

        if wanted.is_some() && mark.set_up == wanted {
            self.load(commit, &mut mark)?;
            if let Some(inventory) = self.reuse(&mut mark)? {
                return Ok(inventory);
            }
        }
        self.tear_down(&mut mark)?;
        self.load(commit, &mut mark)?;

        // On top of a part of its own output, `setup` may fail, or think that it has nothing to do.
        let caches = self.untracked(&mark)?.keep_only(&|_| false)?.in_caches(&self.checkout.root);
        self.set_up(wanted, mark, &caches, warnings)
    }

    /// Deletes all that the last `setup` did not make. `None` if some of what it made is gone or changed.
    fn reuse(&self, mark: &mut GateMark) -> Result<Option<Inventory>> {
        let Some(provided) = mark.provided.take() else { return Ok(None) };
        let mut untracked = self.untracked(mark)?;
        untracked.keeps_packages = true;

        let (inventory, mut damaged) = self.sweep(&untracked, &provided)?;
        let is_gone = |path: &&RepoPath| !disk::exists(&path.on_disk(&self.checkout.root));
        damaged.extend(mark.in_caches.iter().find(is_gone).cloned());
        if !damaged.is_empty() {
            process::relay(
                format!("setup runs again, since a run has changed {}", wording::list(damaged))
                    .as_bytes(),
            );
            return Ok(None);
        }
        let has_lost_server = mark.has_server && self.servers().is_empty();
        Ok((!mark.edits_tracked_files && !has_lost_server).then_some(inventory))
    }

    fn servers(&self) -> Vec<Process> {
        running::servers(&self.session.repo, &self.checkout.git_dir)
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
        let target = &self.recipe.target;
        repo.owners_checkout(target)?
            .map_or(Ok(0), |source| included::copy(repo, &source, &self.checkout, Some(target)))
    }

    /// Ends what an earlier `setup` has started, so that the next does not find its port taken.
    fn tear_down(&self, mark: &mut GateMark) -> Result<()> {
        if mark.needs_teardown {
            // Its output has been shown. If it has left something in the way, `setup` will say so.
            if let Some(teardown) = &self.recipe.teardown {
                let _ = teardown.run_in_gate(self.session, &self.checkout, &self.variables);
            }
            require_stopped(processes::stop(|| self.servers()))?;
        }
        self.checkout.forget_saved_settings()?;
        *mark = GateMark {
            attributes: mark.attributes,
            has_advised: mark.has_advised,
            in_caches: std::mem::take(&mut mark.in_caches),
            ..GateMark::default()
        };
        mark.leave_in(&self.session.repo, &self.checkout)
    }

    /// `cached` is what the caches hold before it.
    fn set_up(
        &self,
        digest: Option<Oid>,
        mut mark: GateMark,
        cached: &BTreeSet<RepoPath>,
        warnings: &mut Vec<Finding>,
    ) -> Result<Inventory> {
        let repo = &self.session.repo;
        self.copy_included()?;

        if let Some(setup) = &self.recipe.setup {
            mark.needs_teardown = true;
            mark.leave_in(repo, &self.checkout)?;

            let edits = self.edits()?;
            let began = Instant::now();
            setup.run_in_gate(self.session, &self.checkout, &self.variables)?;
            if digest.is_none() && began.elapsed() >= SLOW && !mark.has_advised {
                mark.has_advised = true;
                warnings.push(slow_setup(began.elapsed()));
            }
            self.checkout.save_settings()?;
            mark.edits_tracked_files = self.edits()? != edits;
            mark.has_server =
                digest.is_some() && !processes::wait_for_none(SHORT_LIVED, || self.servers());
        }

        // Listed anew, since `setup` may have checked submodules out.
        let mut untracked = self.untracked(&mark)?;
        untracked.keeps_packages = true;
        let mut inventory = untracked.list()?;
        let mut in_caches = inventory.in_caches(&self.checkout.root);
        in_caches.retain(|path| !cached.contains(path) || mark.in_caches.contains(path));
        mark.in_caches = in_caches;
        mark.set_up = digest;
        mark.provided = digest.map(|_| std::mem::take(&mut inventory.provided));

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
) -> BTreeSet<RepoPath> {
    after.keys().filter(|path| before.get(path) != after.get(path)).cloned().collect()
}

fn require_stopped(left: Vec<Process>) -> Result<()> {
    let names = left.iter().map(|process| format!("{} (pid {})", process.name, process.id));
    ensure!(
        left.is_empty(),
        "the gate's last run has left processes that cannot be stopped: {}",
        wording::list(names)
    );
    Ok(())
}

fn slow_setup(time: Duration) -> Finding {
    let message =
        format!("`setup` took {} s, and runs before every run of the gate", time.as_secs());
    let hint = "if it reads only manifests and lock files, `setup_inputs = []` in commands.toml has the gate reuse its output; list any other file that it reads there";
    Finding::note(Code::SlowSetup, message).hint(hint)
}
