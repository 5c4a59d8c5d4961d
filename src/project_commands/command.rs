//! Running one of the project's commands, in an environment of its own.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::Path;

use super::foreign::Surroundings;
use super::{Transcript, Variables, isolation};
use crate::base::escape::shell;
use crate::base::process_group::{self, ChildStreams, Ending, Leftovers};
use crate::base::processes::{Launch, PHASE_MARK};
use crate::base::{interrupt, privacy, process};
use crate::finding::{Code, Context, Finding, Result};
use crate::git::{Checkout, Repo};
use crate::policy::{Phase, Policy, Timeout};
use crate::shell::script;
use crate::task::session::Session;
use crate::task::store::running;
use crate::task::store::settings_snapshot::{SettingsSnapshot, UndoneSetting};

/// The shell's exit code for a program that it cannot find.
const NOT_FOUND: i32 = 127;

#[derive(Clone)]
pub struct ProjectCommand {
    phase: Phase,
    pub line: String,
    pub timeout: Timeout,
}

/// Where a command runs.
#[derive(Clone, Copy)]
enum Place<'a> {
    Gate(&'a Checkout),
    /// With its git directory, unless git does not list it.
    Worktree(&'a Path, Option<&'a Path>),
    Elsewhere(&'a Path),
}

impl ProjectCommand {
    /// For a caller who has the user's word that it may run.
    pub fn new(repo: &Repo, policy: &Policy, phase: Phase, line: &str) -> Result<Self> {
        let configured = repo.config("msd.timeout").map(Timeout::try_from).transpose();
        let configured = configured
            .map_err(|cause| Finding::error(Code::Usage, format!("git's msd.timeout: {cause}")))?;
        let timeout = configured.or(policy.commands.timeout).unwrap_or(Timeout::USUAL);
        Ok(Self { phase, line: line.replace("\r\n", "\n"), timeout })
    }

    /// Runs it in `folder`. If it does not succeed, that is a refusal with no hint.
    pub fn run(&self, session: &Session, folder: &Path, variables: &Variables) -> Result<()> {
        self.run_at(session, Place::Elsewhere(folder), variables)
    }

    /// As [`Self::run`], in the gate, where `verify` sees the global settings that `setup` has made.
    pub fn run_in_gate(
        &self,
        session: &Session,
        gate: &Checkout,
        variables: &Variables,
    ) -> Result<()> {
        let ending = self.run_at(session, Place::Gate(gate), variables);
        running::forget_command(&gate.git_dir).and(ending)
    }

    /// As [`Self::run`], in a worktree, which shares the repository's settings. Those that the
    /// command has changed are put back.
    pub fn run_in_worktree(
        &self,
        session: &Session,
        root: &Path,
        variables: &Variables,
    ) -> Result<()> {
        let repo = &session.repo;
        let git_dir = repo.linked_at(root)?.map(|checkout| checkout.git_dir);
        interrupt::put_off(|| {
            let snapshot = SettingsSnapshot::take(repo)?;
            let ending = self.run_at(session, Place::Worktree(root, git_dir.as_deref()), variables);

            for UndoneSetting { key, value } in snapshot.restore(repo)? {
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

    fn run_at(&self, session: &Session, place: Place<'_>, variables: &Variables) -> Result<()> {
        let repo = &session.repo;
        let key = self.phase.key();
        let scratch = privacy::temporary_folder()?;
        let (folder, git_dir, global_settings) = match place {
            Place::Gate(gate) => (&*gate.root, Some(&*gate.git_dir), gate.global_settings_file()),
            Place::Worktree(root, git_dir) => (root, git_dir, scratch.path().join("config")),
            Place::Elsewhere(folder) => (folder, None, scratch.path().join("config")),
        };

        let mut command = script::strict_command(&self.line);
        variables.set_for(&mut command);
        command.current_dir(folder).env("PWD", folder).env(PHASE_MARK, key).env("CI", "true");
        isolation::apply(isolation::without_virtualenv(&session.environment), &mut command);
        isolation::shield_global_settings(&session.environment, &global_settings, &mut command)?;
        let surroundings = Surroundings::of(session, folder)?;
        surroundings.redirect_search_paths(&mut command);
        if let Place::Gate(_) = place {
            surroundings.leave_out_shared_builds(&mut command);
        }

        let launched = RefCell::new(None);
        let on_start = |launch: &Launch| {
            if let Place::Gate(gate) = place {
                // The watchdog stops it even if this cannot be written.
                let _ = running::note_command(repo, &gate.git_dir, launch);
            }
            launched.replace(Some(launch.clone()));
        };
        let should_stop = || matches!(place, Place::Worktree(..)) && interrupt::is_pending();
        let streams = ChildStreams {
            on_start: Some(&on_start),
            should_stop: Some(&should_stop),
            ..ChildStreams::default()
        };

        let mut transcript = Transcript::begin(repo, &variables.logged_as, key)?;
        process::relay(format!("{key} for {}", variables.subject(self.phase)).as_bytes());
        let listen = &mut |output: &[u8]| {
            transcript.add(output);
            ControlFlow::Continue(())
        };
        // A server that `setup` starts is meant to stay.
        let leftovers =
            if self.phase == Phase::Setup { Leftovers::Stay } else { Leftovers::AreStopped };
        let ending =
            process_group::run(command, streams, self.timeout.duration(), leftovers, listen)
                .with_context(|| format!("cannot run `{key}` in {}", folder.display()))?;

        let how = match ending {
            Ending::Exited(status) if status.success() => {
                transcript.finish();
                return match (leftovers, git_dir, launched.take()) {
                    (Leftovers::Stay, Some(git_dir), Some(launch)) => {
                        running::note_servers(repo, git_dir, &launch)
                    }
                    _ => Ok(()),
                };
            }
            Ending::Exited(status) if status.code() == Some(NOT_FOUND) => match transcript
                .missing_program()
            {
                Some(program) => format!("cannot start, since the program `{program}` is missing"),
                None => format!("failed ({status})"),
            },
            Ending::Exited(status) => format!("failed ({status})"),
            Ending::TimedOut => format!("timed out after {}", self.timeout),
            Ending::CutOff => "was interrupted".into(),
        };
        transcript.keep();
        Err(Finding::error(self.failure_code(), format!("`{key}` {how}{}", transcript.finish()))
            .into())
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
