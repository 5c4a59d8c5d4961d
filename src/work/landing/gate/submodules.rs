//! Submodule addresses that the work has changed.

use crate::finding::{Code, Finding, Result};
use crate::git::{Oid, Repo};

/// git prefers a submodule's address in the settings to that in `.gitmodules`, so the gate never
/// uses a new one. Refuses one that leads nowhere, and warns of one that it cannot try.
pub fn try_new_addresses(repo: &Repo, target_tip: Oid, commit: Oid) -> Result<Vec<Finding>> {
    let mut warnings = Vec::new();
    if repo.values_of("submodule", "url").is_empty() {
        return Ok(warnings);
    }

    let known = repo.submodule_addresses(target_tip)?;
    for (key, address) in repo.submodule_addresses(commit)? {
        if known.get(&key) == Some(&address) || repo.config(&key).is_none_or(|used| used == address)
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
