//! The project's own commands: which applies, whether it may run, and running it.

pub mod command;
pub mod foreign;
mod inputs;
pub mod isolation;
mod mentions;
mod transcript;
mod variables;

use crate::base::pattern::PathGlob;
use crate::base::wording;
use crate::finding::{Code, Finding, Next, Result, hint};
use crate::git::{Branch, Repo};
use crate::policy::{Commands, File, Phase, Retries};
use crate::task::session::Session;
use crate::task::store::Trust;

pub use command::ProjectCommand;
pub use inputs::{SetupInputs, is_lock_file, is_manifest};
pub use mentions::Mentions;
pub use transcript::{Transcript, last_lines};
pub use variables::{ID_MARK, Variables, id_of};

/// A command as it is configured, which may still lack the user's trust.
pub struct Configured {
    command: ProjectCommand,
    untrusted: Option<Finding>,
}

/// The command for work that lands on `target`: the `given` one, else git's setting, else the project's.
pub fn find(
    session: &Session,
    target: &Branch,
    phase: Phase,
    given: Option<&str>,
) -> Result<Option<Configured>> {
    let repo = &session.repo;
    let policy = session.policy_on(Some(target))?;
    match (given.map(str::to_owned).or_else(|| users_own(repo, phase)), policy.commands.get(phase))
    {
        (Some(line), _) if line.trim().is_empty() => Ok(None),
        (Some(line), _) => Ok(Some(Configured {
            command: ProjectCommand::new(repo, &policy, phase, &line)?,
            untrusted: None,
        })),
        (None, line) => line.map(|line| of_policy(session, target, phase, line)).transpose(),
    }
}

fn users_own(repo: &Repo, phase: Phase) -> Option<String> {
    repo.config(&format!("msd.{}", phase.key()))
}

/// The refusal for a target of which nobody has said what its `verify` is, or that it has none.
pub fn unverified(session: &Session, target: &Branch) -> Result<Option<Finding>> {
    if users_own(&session.repo, Phase::Verify).is_some()
        || session.policy_on(Some(target))?.commands.names_verify()
    {
        return Ok(None);
    }
    let message = format!("{target} has no `verify`, so work would go there untested");
    let hint = "commit one in the policy's commands.toml, which `git msd init --minimal` writes; `verify = \"\"` says that there is none";
    Ok(Some(Finding::error(Code::Unverified, message).hint(hint)))
}

/// A line of the commands.toml on `target`.
pub fn of_policy(
    session: &Session,
    target: &Branch,
    phase: Phase,
    line: &str,
) -> Result<Configured> {
    let repo = &session.repo;
    let policy = session.policy_on(Some(target))?;

    let mut untrusted = None;
    if !Trust::read(repo)?.covers(&policy.commands) {
        let message = format!(
            "the project's `{}` has not been trusted as it now stands: {}",
            phase.key(),
            wording::shorten(line, 200)
        );
        let finding = Finding::error(Code::UntrustedCommands, message)
            .at(policy.source(File::Commands, &[phase.key()]))
            .hint(hint!(
                "read the commands; if they are sound, `{}`",
                trust_command(session, target)?
            ));
        untrusted = Some(finding);
    }

    Ok(Configured { command: ProjectCommand::new(repo, &policy, phase, line)?, untrusted })
}

/// The project's settings for the gate, with the user's own from git's config.
pub fn settings(session: &Session, target: &Branch) -> Result<Commands> {
    let repo = &session.repo;
    let mut commands = session.policy_on(Some(target))?.commands.clone();
    let wrong =
        |key: &str, cause: String| Finding::error(Code::Usage, format!("git's msd.{key}: {cause}"));

    let globs = |key: &str| -> Result<Vec<PathGlob>> {
        let texts = repo.values_of("msd", key).into_iter().filter(|text| !text.is_empty());
        texts
            .map(|text| PathGlob::try_from(text).map_err(|cause| wrong(key, cause).into()))
            .collect()
    };
    commands.caches.extend(globs("caches")?);
    for (key, declared) in
        [("setupInputs", &mut commands.setup_inputs), ("tests", &mut commands.tests)]
    {
        if !repo.values_of("msd", key).is_empty() {
            declared.get_or_insert_default().extend(globs(key)?);
        }
    }
    if let Some(text) = repo.config("msd.retries") {
        let number =
            text.parse::<i64>().map_err(|_| wrong("retries", format!("`{text}` is no number")))?;
        commands.retries =
            Some(Retries::try_from(number).map_err(|cause| wrong("retries", cause))?);
    }
    Ok(commands)
}

/// The branch whose commands a plain `trust` is about: the caller's, else the default.
pub fn usual_branch(session: &Session) -> Result<Branch> {
    match session.repo.head(&session.repo.here.git_dir)?.branch {
        Some(found) => Ok(found),
        None => session.require_default_branch().cloned(),
    }
}

fn trust_command(session: &Session, target: &Branch) -> Result<Next> {
    let trust = Next::owner("trust");
    if usual_branch(session).is_ok_and(|usual| usual == *target)
        || session.repo.tip(target)?.is_none()
    {
        return Ok(trust);
    }
    Ok(trust.arg(target))
}

impl Configured {
    pub fn line(&self) -> &str {
        &self.command.line
    }

    /// Refuses a command that the user has not trusted.
    pub fn trusted(self) -> Result<ProjectCommand> {
        self.untrusted.map_or(Ok(self.command), |refusal| Err(refusal.into()))
    }
}
