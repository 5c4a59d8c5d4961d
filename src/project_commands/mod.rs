//! The project's own commands: which applies, whether it may run, and running it.

pub mod foreign;
mod inputs;
pub mod isolation;
mod mentions;
mod transcript;
mod variables;

use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;

use crate::base::escape::shell;
use crate::base::pattern::PathGlob;
use crate::base::process_group::{self, ChildStreams, Ending, Leftovers};
use crate::base::{interrupt, privacy, process, wording};
use crate::finding::{Code, Context, Finding, Next, Result, hint};
use crate::git::{Branch, Checkout, Repo};
use crate::policy::{Commands, File, Phase, Policy, Retries, Timeout};
use crate::shell::script;
use crate::task::session::Session;
use crate::task::store::Trust;
use crate::task::store::settings_snapshot::{SettingsSnapshot, UndoneSetting};

pub use inputs::{SetupInputs, is_lock_file, is_manifest};
pub use transcript::{Transcript, last_lines};
pub use variables::{ID_MARK, PHASE_MARK, Variables, id_of};

/// A command as it is configured, which may still lack the user's trust.
pub struct Configured {
    command: ProjectCommand,
    untrusted: Option<Finding>,
}

#[derive(Clone)]
pub struct ProjectCommand {
    phase: Phase,
    pub line: String,
    pub timeout: Timeout,
}

/// The command for work that lands on `target`: `own`, else git's setting, else the project's.
pub fn find(
    session: &Session,
    target: &Branch,
    phase: Phase,
    own: Option<&str>,
) -> Result<Option<Configured>> {
    let repo = &session.repo;
    let policy = session.policy_on(Some(target))?;
    let own = own.map(str::to_owned).or_else(|| repo.config(&format!("msd.{}", phase.key())));
    match (own, policy.commands.get(phase)) {
        (Some(own), _) if own.trim().is_empty() => Ok(None),
        (Some(own), _) => Ok(Some(Configured {
            command: ProjectCommand::new(repo, &policy, phase, &own)?,
            untrusted: None,
        })),
        (None, line) => line.map(|line| of_policy(session, target, phase, line)).transpose(),
    }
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

    for (key, globs) in
        [("caches", &mut commands.caches), ("setupInputs", &mut commands.setup_inputs)]
    {
        for glob in repo.values_of("msd", key) {
            globs.push(PathGlob::try_from(glob).map_err(|cause| wrong(key, cause))?);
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
        Some(own) => Ok(own),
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

impl ProjectCommand {
    /// For a caller who has the user's word that it may run.
    pub fn new(repo: &Repo, policy: &Policy, phase: Phase, line: &str) -> Result<Self> {
        let own = repo.config("msd.timeout").map(Timeout::try_from).transpose();
        let own = own
            .map_err(|cause| Finding::error(Code::Usage, format!("git's msd.timeout: {cause}")))?;
        let timeout = own.or(policy.commands.timeout).unwrap_or(Timeout::USUAL);
        Ok(Self { phase, line: line.replace("\r\n", "\n"), timeout })
    }
    /// The warning for a command that can succeed though its tests fail.
    pub fn hidden_failure(&self) -> Option<Finding> {
        let filter = script::hiding_filter(&self.line)?;
        let message = format!(
            "`{}` pipes into `{filter}`, which succeeds even if the command before it fails",
            self.phase.key()
        );
        let hint = "take the pipe out, since the output is logged anyway, or use `bash -o pipefail -c '…'`";
        Some(Finding::warning(Code::HiddenFailure, message).hint(hint))
    }

    /// Runs it in `folder`. If it does not succeed, that is a refusal with no hint.
    pub fn run(&self, session: &Session, folder: &Path, variables: &Variables) -> Result<()> {
        let scratch = privacy::temporary_folder()?;
        self.run_with(session, folder, &scratch.path().join("config"), variables)
    }

    /// As [`Self::run`], in the gate, where `verify` sees the global settings that `setup` has made.
    pub fn run_in_gate(
        &self,
        session: &Session,
        gate: &Checkout,
        variables: &Variables,
    ) -> Result<()> {
        self.run_with(session, &gate.root, &gate.global_settings_file(), variables)
    }

    /// As [`Self::run`], in a worktree, which shares the repository's settings. Those that the
    /// command has changed are put back.
    pub fn run_in_worktree(
        &self,
        session: &Session,
        root: &Path,
        variables: &Variables,
    ) -> Result<()> {
        interrupt::put_off(|| {
            let snapshot = SettingsSnapshot::take(&session.repo)?;
            let ending = self.run(session, root, variables);

            for UndoneSetting { key, value } in snapshot.restore(&session.repo)? {
                let change =
                    value.map_or("unset".into(), |value| format!("set to {}", shell(value)));
                let phase = self.phase.key();
                let note = format!(
                    "git's {key} was {change} while `{phase}` ran. That would hold for every checkout, so it is put back."
                );
                process::relay(note.as_bytes());
            }
            ending
        })?
    }

    fn run_with(
        &self,
        session: &Session,
        folder: &Path,
        global_settings: &Path,
        variables: &Variables,
    ) -> Result<()> {
        let key = self.phase.key();
        let mut command = Command::new("sh");
        variables.set_for(&mut command);
        isolation::apply(isolation::without_virtualenv(&session.environment), &mut command);
        isolation::shield_global_settings(&session.environment, global_settings, &mut command)?;
        command
            .args(["-c", &script::failing_early(&self.line)])
            .current_dir(folder)
            .env(PHASE_MARK, key);

        let mut transcript = Transcript::begin(&session.repo, &variables.logged_as, key)?;
        process::relay(format!("{key} for {}", variables.subject(self.phase)).as_bytes());

        // A server that `setup` starts is meant to stay.
        let leftovers =
            if self.phase == Phase::Setup { Leftovers::Stay } else { Leftovers::AreStopped };
        let listen = &mut |output: &[u8]| {
            transcript.add(output);
            ControlFlow::Continue(())
        };
        let heeds_signals = matches!(self.phase, Phase::Setup | Phase::Teardown);
        let ending = process_group::run(
            command,
            ChildStreams { heeds_signals, ..ChildStreams::default() },
            self.timeout.duration(),
            leftovers,
            listen,
        )
        .with_context(|| format!("cannot run `{key}` in {}", folder.display()))?;

        if !matches!(ending, Ending::Exited(status) if status.success()) {
            transcript.keep();
        }
        let end = transcript.finish();
        let how = match ending {
            Ending::Exited(status) if status.success() => return Ok(()),
            Ending::Exited(status) => format!("failed ({status})"),
            Ending::TimedOut | Ending::CutOff => format!("timed out after {}", self.timeout),
        };
        Err(Finding::error(self.failure_code(), format!("`{key}` {how}{end}")).into())
    }

    fn failure_code(&self) -> Code {
        match self.phase {
            Phase::Setup => Code::SetupFailed,
            Phase::Verify => Code::VerifyFailed,
            Phase::Teardown => Code::TeardownFailed,
            Phase::Regenerate | Phase::Check | Phase::Agent => Code::CommandFailed,
        }
    }
}
