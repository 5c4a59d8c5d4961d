//! git's settings, which the gate shares with every other checkout and a fresh clone would not.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use crate::base::wording;
use crate::finding::{Code, Finding, Result};
use crate::git::{self, Checkout, Oid, Repo};

/// Sections that other people's commands change in the course of their work.
const BUSY_SECTIONS: &[&str] = &["branch.", "remote.", "submodule.", "msd.", "lfs."];

/// Each as its key and value on two lines.
pub struct SharedSettings(BTreeSet<String>);

impl SharedSettings {
    pub fn now(repo: &Repo) -> Result<Self> {
        repo.local_settings().map(Self)
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.0.iter().find_map(|setting| setting.strip_prefix(key)?.strip_prefix('\n'))
    }

    /// Takes back each setting that has since come to name the gate, which holds work that has not passed.
    pub fn lead_away_from(&self, repo: &Repo, gate: &Checkout) -> Result<()> {
        let folder = gate.root.to_string_lossy();
        let now = Self::now(repo)?;
        for (key, value) in now.0.difference(&self.0).filter_map(|setting| setting.split_once('\n'))
        {
            if value.contains(&*folder) {
                git::set_in_file(
                    &repo.common_dir().join("config"),
                    key,
                    self.value(key).map(OsStr::new),
                )?;
            }
        }
        Ok(())
    }

    /// The warning for what `verify` has changed since.
    pub fn changes(&self, repo: &Repo) -> Result<Option<Finding>> {
        let now = Self::now(repo)?;
        let keys = self.0.symmetric_difference(&now.0).filter_map(|setting| setting.lines().next());
        let keys: BTreeSet<_> = keys
            .filter(|key| !BUSY_SECTIONS.iter().any(|section| key.starts_with(section)))
            .collect();
        if keys.is_empty() {
            return Ok(None);
        }
        let message = format!(
            "git's {} changed while `verify` ran, and holds for every checkout and every later run",
            wording::list(keys)
        );
        Ok(Some(
            Finding::warning(Code::VerifyChangedFiles, message)
                .hint("`git config --local --list` shows the settings"),
        ))
    }

    /// git prefers a submodule's address in the settings to that in `.gitmodules`, so the gate never
    /// uses a new one. Refuses one that leads nowhere, and warns of one that it cannot try.
    pub fn try_new_addresses(
        &self,
        repo: &Repo,
        target_tip: Oid,
        commit: Oid,
    ) -> Result<Vec<Finding>> {
        let mut warnings = Vec::new();
        if !self.0.iter().any(|setting| setting.starts_with("submodule.")) {
            return Ok(warnings);
        }

        let known = repo.submodule_addresses(target_tip)?;
        for (key, address) in repo.submodule_addresses(commit)? {
            if known.get(&key) == Some(&address)
                || self.value(&key).is_none_or(|used| used == address)
            {
                continue;
            }
            if address.starts_with('.') {
                let message =
                    format!("the gate has used git's {key}, and not the new address {address}");
                warnings.push(
                    Finding::warning(Code::ForeignPath, message)
                        .hint("`git submodule sync` takes it over"),
                );
            } else if !repo.can_clone_submodule(&address) {
                let message =
                    format!(".gitmodules gives the address {address}, from which git cannot clone");
                return Err(Finding::error(Code::SetupFailed, message).into());
            }
        }
        Ok(warnings)
    }
}
