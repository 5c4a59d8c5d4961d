//! Submodule addresses that the work has changed.

use crate::finding::{Code, Finding, Result};
use crate::git::{Oid, Repo};

/// git prefers a submodule's address in the settings to that in `.gitmodules`, so the gate never
/// uses a new one. Refuses one that leads nowhere.
pub fn try_new_addresses(repo: &Repo, target_tip: Oid, commit: Oid) -> Result<()> {
    if repo.values_of("submodule", "url").is_empty() {
        return Ok(());
    }

    let known = repo.submodule_addresses(target_tip)?;
    let project =
        repo.remote_url("origin").unwrap_or_else(|| repo.project_folder().display().to_string());
    for (key, written) in repo.submodule_addresses(commit)? {
        let address = absolute(&project, &written);
        let is_untried = known.get(&key) != Some(&written)
            && repo.config(&key).is_some_and(|used| used != address);
        if is_untried && !repo.can_clone_submodule(&address) {
            let message =
                format!(".gitmodules gives the address {written}, from which git cannot clone");
            return Err(Finding::error(Code::SetupFailed, message).into());
        }
    }
    Ok(())
}

/// git reads an address that starts with `./` or `../` from the project's own.
fn absolute(project: &str, address: &str) -> String {
    if !address.starts_with("./") && !address.starts_with("../") {
        return address.to_owned();
    }
    let mut start = format!("{}/", project.trim_end_matches('/'));
    let mut rest = address.trim_start_matches("./");
    while let Some(further) = rest.strip_prefix("../") {
        start.pop();
        start.truncate(start.rfind(['/', ':']).map_or(0, |at| at + 1));
        rest = further;
    }
    start + rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_relative_address_is_read_from_the_projects() {
        for (project, address, expected) in [
            ("https://example.com/acme/shop.git", "../lib.git", "https://example.com/acme/lib.git"),
            ("git@example.com:acme/shop/", "../../other/lib", "git@example.com:other/lib"),
            ("/srv/shop", "./lib", "/srv/shop/lib"),
            ("/srv/shop", "/srv/lib", "/srv/lib"),
        ] {
            assert_eq!(super::absolute(project, address), expected);
        }
    }
}
