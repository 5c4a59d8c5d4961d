//! `doctor --fix`: the few repairs that are certain.

use std::path::PathBuf;

use anyhow::Result;

use super::doctor::examine;
use super::{Action, Done, Manner, Outcome, Owner, Session, journal, place};
use crate::capability::Capability;
use crate::disk;
use crate::git::{self, Checkout};
use crate::report::Finding;

/// A repair that is certain.
enum Fix {
    Set { file: PathBuf, key: &'static str, value: Option<&'static str> },
    Relink(Checkout),
}

/// Mends what is certain, and then examines again.
pub fn fix(session: &Session, manner: &Manner<'_>) -> Result<Outcome> {
    // Damage can hide the policy. Then the primary checkout is trusted to be the owner's.
    match session.caller() {
        Ok(caller) => caller.require(Capability::Worktree)?,
        Err(error) if session.repo.here.is_linked() || session.around.narrowing.narrows() => {
            return Err(error);
        }
        Err(_) => {}
    }
    let mut outcome = Outcome::default();
    for fix in certain_fixes(session)? {
        let (name, detail) = match &fix {
            Fix::Set { file, key, value } => (
                key.to_string(),
                format!(
                    "{} in {}",
                    value.map_or("unset".into(), |value| format!("set to {value}")),
                    file.display()
                ),
            ),
            Fix::Relink(checkout) => {
                (checkout.root.display().to_string(), "wrote its .git file again".to_owned())
            }
        };
        let applied = match fix {
            _ if manner.dry_run => Ok(()),
            Fix::Set { file, key, value } => git::set_in_file(&file, key, value.map(AsRef::as_ref)),
            Fix::Relink(checkout) => checkout.write_link(),
        };
        match applied {
            Ok(()) => outcome.done.push(Done {
                action: Action::Fixed,
                name,
                path: None,
                branch: None,
                detail,
            }),
            Err(error) => outcome.findings.extend(Finding::all_of(&error)),
        }
    }
    let session = Session::at(session.repo.here.clone(), &session.around)?;
    if !manner.dry_run && !journal::interrupted(&session.repo).is_empty() {
        let recovered = Owner::begin(&session, manner).map(|owner| owner.run(|_| Ok(())).findings);
        outcome.findings.extend(recovered.unwrap_or_else(|error| Finding::all_of(&error)));
    }
    outcome.findings.extend(examine(&session));
    Ok(outcome)
}

fn certain_fixes(session: &Session) -> Result<Vec<Fix>> {
    let (repo, mut fixes) = (&session.repo, Vec::new());
    if let Some(primary) = repo.primary() {
        fixes.extend(repo.bare_setting(&primary.git_dir).map(|file| Fix::Set {
            file,
            key: "core.bare",
            value: Some("false"),
        }));
        let checkouts = repo.checkouts()?;
        let misleads =
            checkouts.iter().any(|checkout| place::core_worktree(repo, checkout).is_some());
        // Beside a `.git` folder the setting is needless, if it names a checkout of this repository or nothing.
        if let Some((value, file)) = repo
            .layout_setting(&primary.git_dir, "core.worktree")
            .filter(|_| misleads && primary.git_dir.ends_with(".git"))
        {
            let folder = disk::real_path(&primary.git_dir.join(value));
            if repo.holds_files(&primary)
                && (!folder.exists() || checkouts.iter().any(|checkout| checkout.root == folder))
            {
                fixes.push(Fix::Set { file, key: "core.worktree", value: None });
            }
        }
    }
    for checkout in repo.linked()? {
        let is_cut = checkout
            .pointed_at()
            .map_or(!disk::exists(&checkout.root.join(".git")), |other| !other.exists());
        if is_cut && checkout.root.is_dir() && repo.holds_files(&checkout) {
            fixes.push(Fix::Relink(checkout));
        }
    }
    Ok(fixes)
}
