//! `--run-checks`. The flag is the user's word that the judging policy's commands may run.

use crate::decisions::rules::{DueCheck, Hit};
use crate::finding::{Context, Error, Result, Severity};
use crate::git::{Branch, Checkout, HookClone, Oid, Repo, Scope};
use crate::policy::{Phase, Policy};
use crate::project_commands::{ProjectCommand, Variables};
use crate::task::session::Session;

pub struct Checks<'a> {
    pub session: &'a Session,
    /// The repository may hold commits that were made only for this run.
    pub repo: &'a Repo,
    pub policy: &'a Policy,
}

pub fn not_run(due: &[DueCheck], are_needed: bool) -> Vec<Hit> {
    let say = |check: &DueCheck| match check.not_run("nobody asked for that") {
        finding if are_needed => finding
            .with_severity(Severity::Error)
            .hint("`--run-checks` runs it, and `--skip-checks` goes without"),
        finding => finding.hint("`--run-checks` runs it"),
    };
    due.iter().map(say).map(Hit::remark).collect()
}

impl Checks<'_> {
    /// On the files of `commit`, or with none on those of the checkout. Another commit gets a
    /// throwaway clone, with copies of the checkout's ignored files for its tools.
    pub fn run(&self, due: &[DueCheck], commit: Option<Oid>) -> Result<Vec<Hit>> {
        let repo = self.repo;
        let mut hits = Vec::new();

        let checkout = repo.here.checkout();
        let head = repo.head(&repo.here.git_dir)?;
        let branch = head.branch.or(Branch::new("msd-check")).context("there is no branch")?;
        let is_at_hand = |checkout: &Checkout| {
            Ok::<_, Error>(
                commit.is_none()
                    || commit == head.commit
                        && repo.dirt(checkout, Scope::Quick)?.paths().is_empty(),
            )
        };

        let mut clone;
        let root = match &checkout {
            Some(checkout) if is_at_hand(checkout)? => &checkout.root,
            _ => {
                let commit = commit.or(head.commit).context("HEAD names no commit")?;
                clone = HookClone::new(
                    repo,
                    &branch,
                    commit,
                    repo.commit(commit)?.tree,
                    checkout.as_ref(),
                )?;
                checkout.iter().try_for_each(|checkout| clone.copy_ignored(checkout))?;
                clone.root()
            }
        };

        let variables = Variables::new(repo, "triage", &branch)?;
        for check in due {
            let Some(line) = &check.line else {
                hits.push(Hit::remark(check.undefined()));
                continue;
            };
            let command = ProjectCommand::new(repo, self.policy, Phase::Check, line)?;
            match command.run(self.session, root, &variables) {
                Err(cause) if cause.is_refusal() => hits.push(check.failed(&cause)),
                ending => ending?,
            }
        }
        Ok(hits)
    }
}
