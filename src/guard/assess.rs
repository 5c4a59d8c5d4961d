//! Holding what a tool call would do against one caller's role.

use super::reach::{self, Reach};
use crate::base::capability::{Capabilities, Capability};
use crate::base::disk;
use crate::finding::{Finding, Result};
use crate::session::{Caller, Session};
use crate::shell::{Demand, Effects};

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
        }
    }
    Ok(assessment)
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
                refusal.map(|own| own.suffixed(format!(": {} needs `{capability}`", subject()))),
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
