//! Holding what a tool call would do against one caller's role.

use super::reach::{self, Reach};
use crate::base::capability::{Capabilities, Capability};
use crate::base::disk;
use crate::base::repo_path::RepoPath;
use crate::finding::{Finding, Result};
use crate::git::{Files, Repo};
use crate::shell::{Demand, Effects};
use crate::task::private_files;
use crate::task::session::{Caller, Session};

/// What a tool call needs, and why the caller may not make it.
pub struct Assessment {
    /// With `outside`, if it is aimed at another checkout.
    pub needs: Capabilities,
    pub refusals: Vec<Finding>,
}

pub fn effects(session: &Session, caller: &Caller, effects: &Effects) -> Result<Assessment> {
    let mut assessment = Assessment { needs: Capabilities::NONE, refusals: Vec::new() };
    for step in &effects.steps {
        assessment.step(session, caller, step)?;
    }
    for branch in &effects.pushes {
        assessment.refuse(session.push_refusal(caller, branch)?);
    }

    if let Some(checkout) = session.repo.here.checkout() {
        for add in &effects.forced_adds {
            // git itself will refuse a folder or a pathspec that it cannot list.
            let paths = session.repo.untracked_named(&checkout, &add.folder, &add.pathspecs);
            assessment
                .refuse(private_files::refusal_to_stage(&session.repo, paths.unwrap_or_default())?);
        }
    }

    for write in &effects.writes {
        for reach in Reach::of(&session.repo, write)? {
            let subject = || format!("changing {}", reach.path.display());
            assessment.need(caller, reach.needs(&caller.policy)?, subject);

            let denied = reach
                .inside
                .as_ref()
                .and_then(|path| caller.policy.deny_paths_refusal(&caller.authority, path));
            let hint = "leave the file as it is, and report what it needs";
            assessment.refuse(denied.map(|finding| finding.hint(hint)));
            assessment.refuse(out_of_scope(
                &session.repo,
                caller,
                &reach,
                effects.undoings.contains(write),
            )?);
        }
    }
    Ok(assessment)
}

/// What cannot end up in a commit is in every task's scope, and so is undoing a step outside it.
fn out_of_scope(
    repo: &Repo,
    caller: &Caller,
    reach: &Reach,
    is_undoing: bool,
) -> Result<Option<Finding>> {
    let (Some(path), Some(checkout), Some(assignment)) =
        (&reach.inside, repo.here.checkout(), &caller.assignment)
    else {
        return Ok(None);
    };
    let Some(refusal) = caller.authority.scope_refusal(path) else { return Ok(None) };

    // A glob's matches are judged one by one, and a folder may be where the task's files are.
    let is_glob = !disk::exists(&reach.path) && path.text().contains(['*', '?']);
    let is_tasks_folder = path.bytes().is_empty()
        || assignment.only.iter().any(|glob| !glob.is_negated() && glob.folder() == *path);
    let is_ignored = || {
        repo.ignored_among(&checkout, &[path.clone(), path.join("_")])
            .is_ok_and(|ignored| !ignored.is_empty())
            && !is_committed(repo, caller, path)
    };
    let is_merged_in =
        assignment.is_finishing_merge(&checkout) && assignment.conflicted.contains(path);
    if is_glob || is_tasks_folder || is_merged_in || is_ignored() {
        return Ok(None);
    }

    if is_undoing && let Some(head) = caller.head.commit {
        let has_strayed = repo
            .changes(Some(assignment.basis.start), head)?
            .iter()
            .any(|change| change.path.is_within(path));
        if has_strayed || !is_committed(repo, caller, path) {
            return Ok(None);
        }
    }
    Ok(Some(
        refusal.hint("leave the file as it is; if the task needs it, `git msd report stuck WHY`"),
    ))
}

fn is_committed(repo: &Repo, caller: &Caller, path: &RepoPath) -> bool {
    let files = caller.head.commit.and_then(|head| Files::of_commit(repo, head).ok());
    files.is_none_or(|files| !matches!(files.exactly(path), Ok(None)))
}

impl Assessment {
    fn step(&mut self, session: &Session, caller: &Caller, step: &Demand) -> Result<()> {
        let command = &step.command;
        self.need(caller, step.needs, || format!("`{command}`"));

        let Some(folder) = &step.folder else {
            let subject =
                || format!("`{command}` would run in a folder that is not known yet, and so");
            self.need(caller, Capability::Outside.into(), subject);
            return Ok(());
        };
        if *folder != session.environment.folder {
            let folder = disk::real_path(folder);
            let Some(holder) = reach::holder(&session.repo, &folder) else { return Ok(()) };
            if holder.git_dir != session.repo.here.git_dir {
                let subject = || format!("`{command}` would run in {}, and", folder.display());
                self.need(caller, Capability::Outside.into(), subject);
                return Ok(());
            }
        }

        if step.commits && self.refusals.is_empty() {
            self.refuse(
                session
                    .commit_refusal(caller)?
                    .map(|refusal| refusal.suffixed(format!(": `{command}`"))),
            );
        }
        Ok(())
    }

    /// Each capability is refused once, for the first thing that needs it.
    fn need(&mut self, caller: &Caller, needs: Capabilities, subject: impl Fn() -> String) {
        for capability in needs.without(self.needs).iter() {
            let refusal = caller.refusal(capability);
            self.refuse(
                refusal.map(|refusal| {
                    refusal.suffixed(format!(": {} needs `{capability}`", subject()))
                }),
            );
        }
        self.needs = self.needs | needs;
    }

    /// A model reads every refusal, so a line that earns thousands gets the first few.
    fn refuse(&mut self, refusal: Option<Finding>) {
        const MOST: usize = 20;
        self.refusals.extend(refusal.filter(|_| self.refusals.len() < MOST));
    }
}
