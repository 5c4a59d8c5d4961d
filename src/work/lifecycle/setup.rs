//! Running the project's `setup` in a worktree: once it is made, and when its dependencies change.

use std::time::SystemTime;

use crate::base::repo_path::RepoPath;
use crate::base::{disk, relocate};
use crate::finding::{Code, Finding, Next, Result, hint};
use crate::git::{Branch, Oid};
use crate::policy::Phase;
use crate::project_commands::foreign::Surroundings;
use crate::project_commands::{self, Configured, ProjectCommand, SetupInputs, Variables};
use crate::task::session::Session;
use crate::task::store::{Assignment, running};
use crate::work::transaction::Transaction;
use crate::work::worktree::problems;

pub struct Setup(Option<ProjectCommand>);

impl Setup {
    /// Refuses a command that is not trusted, before anything is made.
    pub fn find(session: &Session, target: &Branch, is_wanted: bool) -> Result<Self> {
        if !is_wanted {
            return Ok(Self(None));
        }
        let configured = project_commands::find(session, target, Phase::Setup, None)?;
        configured.map(Configured::trusted).transpose().map(Self)
    }

    pub fn run(&self, transaction: &Transaction<'_>, assignment: &Assignment) -> Result<()> {
        let Transaction { session, repo, .. } = transaction;
        if transaction.is_dry_run() {
            return Ok(());
        }

        let Some(checkout) = repo.linked_at(&assignment.path)? else { return Ok(()) };
        transaction.check_out_submodules(&checkout)?;
        if let Some(command) = &self.0 {
            let variables = Variables::new(repo, assignment.name.as_str(), &assignment.target)?;
            // Until it is over, no queue may start an agent there.
            let mark = running::announce(repo, &checkout.git_dir, std::process::id(), usize::MAX)?;
            let began = SystemTime::now();
            let ending = transaction
                .unlocked(|| command.run_in_worktree(session, &assignment.path, &variables));
            relocate::remove(&mark)?;
            ending.map_err(|error| {
                let again = assignment.command("repair").with("--setup");
                let hint = hint!("the worktree is kept; `{}` tries again", again);
                error.with_hint_for(Code::SetupFailed, hint)
            })?;
            // Another command may have removed the worktree meanwhile.
            if repo.linked_at(&assignment.path)?.is_none() {
                return Ok(());
            }
            running::note_setup(repo, &checkout.git_dir, began..SystemTime::now())?;
        }
        // Installing the packages is what usually makes that folder.
        let mut warnings = Vec::from_iter(problems::absent_hooks(repo, &checkout));

        let has_copies =
            repo.here.root.as_ref().is_some_and(|root| root.join(".worktreeinclude").exists());
        if has_copies || self.0.is_some() {
            // Warnings are not worth failing for, once the worktree is there.
            let files = disk::files_below(&checkout.root).unwrap_or_default();
            let files: Vec<_> =
                files.iter().filter_map(|file| RepoPath::inside(&checkout.root, file)).collect();
            let surroundings = Surroundings::of(session, &checkout.root)?;
            warnings.extend(surroundings.among_files(&files));
            warnings.extend(surroundings.in_environment());
        }
        transaction.remark(warnings.into_iter().map(|finding| finding.about(&assignment.name)));
        Ok(())
    }
}

/// Runs `setup` in a worktree whose files have gone from one of `commits` to the other, if the gate
/// would for the same change. It cannot while one of its inputs is among the `conflicted` paths.
pub fn set_up_again(
    transaction: &Transaction<'_>,
    assignment: &Assignment,
    commits: [Oid; 2],
    conflicted: &[RepoPath],
) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    let Some(configured) = project_commands::find(session, &assignment.target, Phase::Setup, None)?
    else {
        return Ok(());
    };

    let further =
        project_commands::settings(session, &assignment.target)?.setup_inputs.unwrap_or_default();
    let [before, after] =
        commits.map(|commit| SetupInputs::of(repo, commit, configured.line(), &further));
    let after = after?;
    if before? == after {
        return Ok(());
    }

    let again = assignment.command("repair").with("--setup");
    let stale = |why: &str| {
        Finding::warning(
            Code::Behind,
            format!("its dependencies have changed, and `setup` has not run, since {why}"),
        )
    };
    match configured.trusted() {
        Ok(_) if conflicted.iter().any(|path| after.has(path)) => {
            transaction.remark([stale("a file that it reads has a conflict")
                .hint(hint!("once that is resolved, `{}`", again))]);
        }
        Ok(command) => Setup(Some(command)).run(transaction, assignment)?,
        Err(_) => transaction.remark([stale("it is not trusted").hint(hint!(
            "read it; if it is sound, `{}`, then `{}`",
            Next::owner("trust").arg(&assignment.target),
            again
        ))]),
    }
    Ok(())
}
