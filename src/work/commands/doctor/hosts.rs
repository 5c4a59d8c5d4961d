//! Worktrees in which a host that the project has set up would run no guard.

use super::examination::Doctor;
use crate::finding::{Code, Finding, Result};
use crate::hosts::{HOSTS, Host, settings};

pub(super) fn unguarded(doctor: &Doctor<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let Some(primary) = doctor.repo.primary() else { return Ok(findings) };
    let environment = &doctor.session.environment;
    let is_for_user = |host: &Host| {
        let own =
            environment.home.iter().map(|home| environment.user_settings(host.user_file, home));
        // Claude Code's local settings reach the worktrees from the primary checkout.
        let local =
            (host.name == "claude").then(|| primary.root.join(".claude/settings.local.json"));
        own.chain(local).any(|file| settings::has_guard(&file))
    };

    for host in HOSTS.iter().filter(|host| settings::has_guard(&primary.root.join(host.file))) {
        for worktree in doctor.workers().filter(|_| !is_for_user(host)) {
            if worktree
                .sound()
                .is_none_or(|checkout| settings::has_guard(&checkout.root.join(host.file)))
            {
                continue;
            }

            let message =
                format!("its {} lacks the guard, so {} runs unguarded there", host.file, host.name);
            let hint = format!(
                "commit that file, then `{}`; or `git msd install {} --user`",
                worktree.command("sync"),
                host.name
            );
            findings
                .push(Finding::warning(Code::Unguarded, message).about(&worktree.name).hint(hint));
        }
    }
    Ok(findings)
}
