//! One attempt: an agent in a worktree, from its start to the note of how it went.

use std::io::{Seek, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::task::Task;
use crate::base::process_group::{self, ChildStreams, Ending, Leftovers};
use crate::base::processes::{Launch, PHASE_MARK};
use crate::base::wording;
use crate::finding::{Code, Context, Finding, Result};
use crate::git::{Checkout, Dirt, GitEnvironment, Repo, Scope};
use crate::hosts::{HOSTS, Host, settings};
use crate::policy::Phase;
use crate::project_commands::{Transcript, Variables};
use crate::shell::script;
use crate::task::session::{Environment, Session};
use crate::task::store::notes::AgentExit;
use crate::task::store::{Attempts, running};
use crate::work::commands::brief::{self, Brief};

/// An agent that ends within this time and gives no report has failed at once.
const AT_ONCE: Duration = Duration::from_secs(10);

/// The shell's exit codes for a command that it cannot execute, and for one that it cannot find.
const CANNOT_RUN: [i32; 2] = [126, 127];

/// How a run ended.
#[derive(Default)]
struct End {
    /// This and the next are parts of a sentence.
    how: String,
    last_words: String,
    is_not_found: bool,
}

#[derive(Clone)]
pub struct AgentCommand {
    pub line: String,
    pub timeout: Duration,
    /// Puts a brief into words.
    pub wording: fn(&Brief) -> String,
}

fn variables(repo: &Repo, task: &Task) -> Result<Variables> {
    Variables::new(repo, task.name().as_str(), &task.assignment.target)
}

/// Also those that have left the agent's session.
fn stop_leftovers(repo: &Repo, task: &Task) -> Result<()> {
    if let Some(checkout) = task.worktree.sound() {
        running::stop_unfinished_command(repo, &checkout.git_dir)?;
    }
    Ok(())
}

/// Ends the attempt that a queue which has died has left open.
pub fn recover(repo: &Repo, task: &Task) -> Result<()> {
    stop_leftovers(repo, task)?;
    task.end_attempt(
        repo,
        AgentExit::Interrupted,
        "the agent was stopped together with its queue".into(),
    )
}

impl AgentCommand {
    /// Returns the warnings about it. The caller has the task's claim, and has noted the start.
    pub fn attempt(&self, environment: &Environment, task: &Task) -> Result<Vec<Finding>> {
        let session = Session::open(environment)?;
        let repo = &session.repo;
        let checkout = task.worktree.sound().context("it has no checkout")?;
        let began = Instant::now();

        let end = self.run(&session, task, checkout).unwrap_or_else(|error| End {
            how: format!("could not be started: {error}"),
            ..End::default()
        });
        stop_leftovers(repo, task)?;
        let is_guard_silent = running::end_wait_for_guard(&checkout.git_dir);

        let now = Task { worktree: task.worktree.refreshed(repo), ..task.clone() };
        let dirt = now.worktree.sound().and_then(|checkout| repo.dirt(checkout, Scope::Quick).ok());
        let edits: Vec<_> = dirt.iter().flat_map(Dirt::paths).collect();
        let has_reported = Attempts::of(now.worktree.notes(repo)?, Timestamp::MIN).has_reported
            && now.worktree.report(repo, || Ok(!edits.is_empty()))?.is_some();
        let how = match (has_reported, began.elapsed() < AT_ONCE.min(self.timeout)) {
            (true, _) => AgentExit::Reported,
            (false, true) if end.is_not_found => AgentExit::NotFound,
            (false, true) => AgentExit::AtOnce,
            (false, false) => AgentExit::Unreported,
        };

        let mut text = String::from(if has_reported {
            "the agent reported"
        } else {
            "the agent gave no report"
        });
        if now.worktree.is_finishing_merge() {
            text += ", left the merge unfinished";
        } else if !edits.is_empty() {
            text += &format!(", left {} uncommitted", wording::list(&edits));
        }
        // The last words of one that has reported say nothing that its report does not.
        let ending = if has_reported { end.how } else { end.how + &end.last_words };
        now.end_attempt(repo, how, format!("{text}, and {ending}"))?;

        let has_acted =
            has_reported || !edits.is_empty() || now.worktree.head != task.worktree.head;
        Ok(Vec::from_iter(
            (is_guard_silent && has_acted)
                .then(|| unguarded(environment, task, checkout))
                .flatten(),
        ))
    }

    fn run(&self, session: &Session, task: &Task, checkout: &Checkout) -> Result<End> {
        let repo = &session.repo;
        let number = task.facts.attempts.started + 1;
        let mut command = script::command_as_typed(&self.line);
        variables(repo, task)?.set_for(&mut command);
        command.current_dir(&checkout.root).env("PWD", &checkout.root);
        command
            .env(PHASE_MARK, Phase::Agent.key())
            .env("MSD_ROLE", task.assignment.role.as_str())
            .env("MSD_ATTEMPT", number.to_string());

        // Counted before the brief is written, so that the brief has all of them.
        let notes = task.worktree.standing(repo)?.count;
        let mut input = tempfile::tempfile()?;
        input.write_all(self.brief(session, task, checkout)?.as_bytes())?;
        input.rewind()?;

        // The claim keeps other queues away even if this cannot be written.
        let announce = |launch: &Launch| {
            let _ = running::note_command(repo, &checkout.git_dir, launch);
            let _ = running::announce(repo, &checkout.git_dir, launch.leader, notes);
        };
        let streams = ChildStreams {
            input: Some(input),
            on_start: Some(&announce),
            ..ChildStreams::default()
        };
        let mut transcript =
            Transcript::begin(repo, task.name().as_str(), &format!("agent-{number}"))?;
        running::await_guard(&checkout.git_dir)?;
        let ending = process_group::run(
            command,
            streams,
            self.timeout,
            Leftovers::AreStopped,
            &mut |output| {
                transcript.add(output);
                ControlFlow::Continue(())
            },
        )?;

        let how = match ending {
            Ending::Exited(status) if status.success() => "exited".to_owned(),
            Ending::Exited(status) => format!("failed ({status})"),
            Ending::TimedOut | Ending::CutOff => {
                format!("timed out after {:#}", SignedDuration::try_from(self.timeout)?)
            }
        };
        let is_not_found = matches!(ending, Ending::Exited(status)
            if status.code().is_some_and(|code| CANNOT_RUN.contains(&code)));
        Ok(End { how, last_words: transcript.finish(), is_not_found })
    }

    fn brief(&self, session: &Session, task: &Task, checkout: &Checkout) -> Result<String> {
        let inside = Environment {
            folder: checkout.root.clone(),
            git: GitEnvironment::default(),
            ..session.environment.clone()
        };
        let mut brief = brief::run(&Session::open(&inside)?)?;
        brief.earlier_attempt = task.facts.attempts.trouble.clone();
        Ok((self.wording)(&brief))
    }
}

/// The warning for a guard that is installed, and that the agent's host has never called.
fn unguarded(environment: &Environment, task: &Task, checkout: &Checkout) -> Option<Finding> {
    let is_installed = |host: &Host| {
        let for_user =
            environment.home.iter().map(|home| environment.user_settings(host.user_file, home));
        for_user.chain([checkout.root.join(host.file)]).any(|file| settings::has_guard(&file))
    };
    let hosts: Vec<_> =
        HOSTS.iter().filter(|host| is_installed(host)).map(|host| host.name).collect();
    hosts.first()?;

    let message = format!(
        "the guard is installed for {}, but was never called while its agent worked",
        wording::list(hosts)
    );
    let hint = "a host runs no hook in a folder that it does not trust; the manual's page on the queue has a line for each";
    Some(Finding::warning(Code::Unguarded, message).about(task.name()).hint(hint))
}
