//! `doctor --fix`: the few repairs that are certain.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::base::capability::Capability;
use crate::base::disk;
use crate::finding::Result;
use crate::git::{self, Checkout, Link, Repo};
use crate::task::session::Session;
use crate::work::steps::{Done, DoneKind, Effects, Fix, detail};
use crate::work::transaction::{self, Outcome, RunOptions, Transaction};
use crate::work::worktree::{Worktree, problems};

/// Mends what is certain, and returns a session that sees the mended settings.
pub fn run(session: &Session, options: &RunOptions<'_>, outcome: &mut Outcome) -> Result<Session> {
    require_owner(session)?;
    for fix in plan(session)? {
        let applied = if options.mode.is_dry_run() { Ok(()) } else { apply(&session.repo, &fix) };
        match applied {
            Ok(()) => outcome.done.push(done(fix)),
            Err(error) => outcome.findings.extend(error.findings()),
        }
    }

    // Any transaction settles the journal as it begins.
    let session = Session::at(session.repo.here.clone(), &session.environment)?.writing();
    if !options.mode.is_dry_run() && !transaction::interrupted(&session.repo).is_empty() {
        let settled = Transaction::run(&session, options, |_| Ok(()));
        outcome
            .findings
            .extend(settled.map_or_else(|error| error.findings(), |settled| settled.findings));
    }
    Ok(session)
}

/// Damage can hide the policy. Then the primary checkout is trusted to be the owner's.
fn require_owner(session: &Session) -> Result<()> {
    match session.caller() {
        Ok(caller) => caller.require(Capability::Worktree),
        Err(error) if session.repo.here.is_linked() || session.environment.narrowing.narrows() => {
            Err(error)
        }
        Err(_) => Ok(()),
    }
}

fn plan(session: &Session) -> Result<Vec<Fix>> {
    let repo = &session.repo;
    let mut fixes = Vec::new();
    if let Some(primary) = repo.primary() {
        if let Some(file) = repo.bare_setting(&primary.git_dir) {
            fixes.push(Fix::Config { file, key: "core.bare", value: Some("false") });
        }
        if let Some(file) = needless_core_worktree(repo, &primary)? {
            fixes.push(Fix::Config { file, key: "core.worktree", value: None });
        }
    }

    for worktree in Worktree::all(session)? {
        let (Some(checkout), Link::Broken(_)) = (worktree.checkout, worktree.link) else {
            continue;
        };
        // Its `.git` is gone or leads nowhere, or it was found at another place than git has it.
        let is_cut = checkout
            .pointed_at()
            .map_or(!checkout.has_dot_git(), |other| !other.exists() || other == checkout.git_dir);
        if is_cut && checkout.root.is_dir() && repo.holds_files(&checkout) {
            fixes.push(Fix::Relink(checkout));
        }
    }
    Ok(fixes)
}

/// The file that sets a misleading `core.worktree`. Beside a `.git` folder the setting is needless,
/// if it names a checkout of this repository or nothing.
fn needless_core_worktree(repo: &Repo, primary: &Checkout) -> Result<Option<PathBuf>> {
    let Some((value, file)) = repo.layout_setting(&primary.git_dir, "core.worktree") else {
        return Ok(None);
    };
    let folder = disk::real_path(&primary.git_dir.join(value));
    let checkouts = repo.checkouts()?;

    let misleads =
        checkouts.iter().any(|checkout| problems::core_worktree(repo, checkout).is_some());
    let is_needless = primary.git_dir.ends_with(".git")
        && repo.holds_files(primary)
        && (!folder.exists() || checkouts.iter().any(|checkout| checkout.root == folder));
    Ok((misleads && is_needless).then_some(file))
}

/// Each is one write. None takes the owner's lock, since the damage may keep a transaction from beginning.
fn apply(repo: &Repo, fix: &Fix) -> Result<()> {
    match fix {
        Fix::Config { file, key, value } => git::set_in_file(file, key, value.map(OsStr::new))?,
        Fix::Relink(checkout) => repo.tie(checkout)?,
    }
    Effects::of_event(detail::event(&done(fix.clone()))).apply(repo)
}

fn done(fix: Fix) -> Done {
    let name = match &fix {
        Fix::Config { key, .. } => key.to_string(),
        Fix::Relink(checkout) => checkout.root.display().to_string(),
    };
    Done::named(name, DoneKind::Fixed(fix))
}
