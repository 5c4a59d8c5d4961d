//! One attempt: an agent in a worktree, from its start to the note of how it went.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant, SystemTime};

use jiff::SignedDuration;

use super::guard::Guard;
use super::task::Task;
use crate::base::process_group::{self, ChildStreams, Ending, Leftovers};
use crate::base::processes::{Launch, PHASE_MARK};
use crate::base::repo_path::RepoPath;
use crate::base::{disk, process, relocate, wording};
use crate::finding::{Context, Result};
use crate::git::{Checkout, GitEnvironment, Oid, Repo, Scope};
use crate::policy::Phase;
use crate::project_commands::{Transcript, Variables};
use crate::shell::script;
use crate::task::session::{Environment, Session};
use crate::task::store::notes::AgentExit;
use crate::task::store::{Attempts, running};
use crate::work::commands::brief::{self, Brief};
use crate::work::worktree::{Worktree, other_gits};

/// How long an agent may go on once it has reported, unless a tenth of its timeout is less.
const GRACE: Duration = Duration::from_secs(60);
/// How often the queue looks for that report.
const REPORT_LOOK: Duration = Duration::from_millis(500);

/// The shell's exit codes for a command that it cannot execute, and for one that it cannot find.
const CANNOT_RUN: [i32; 2] = [126, 127];

/// How a run ended.
#[derive(Default)]
struct End {
    /// This and the next are parts of a sentence.
    how: String,
    last_words: String,
    has_failed: bool,
    is_not_found: bool,
}

/// What an agent has come to.
pub struct Attempt {
    pub has_reported: bool,
    /// Whether it has changed its worktree, or given any report.
    pub has_acted: bool,
    /// Whether it has failed or timed out.
    pub has_failed: bool,
    pub is_not_found: bool,
    /// It completes "the agent …".
    pub ending: String,
    /// For the task's record.
    pub story: String,
    pub guard: Guard,
}

/// It differs once an agent has changed anything in the worktree.
#[derive(PartialEq)]
pub struct Footprint {
    tip: Option<Oid>,
    edits: Vec<(RepoPath, Option<SystemTime>)>,
}

impl Footprint {
    pub fn of(repo: &Repo, worktree: &Worktree) -> Self {
        let edits = worktree.sound().and_then(|checkout| {
            let dirt = repo.dirt(checkout, Scope::EachFile).ok()?;
            let with_time =
                |path: &RepoPath| (path.clone(), disk::modified(&path.on_disk(&checkout.root)));
            Some(dirt.paths().iter().map(|path| with_time(path)).collect())
        });
        Self { tip: worktree.head.commit, edits: edits.unwrap_or_default() }
    }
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

/// Stops what an agent has left running, and deletes the lock files that its git has left.
fn stop_leftovers(repo: &Repo, task: &Task) -> Result<()> {
    let Some(checkout) = task.worktree.sound() else { return Ok(()) };
    running::stop_unfinished_command(repo, &checkout.git_dir)?;

    let locks = repo.locks_of(checkout, task.worktree.own_branch())?;
    if !locks.is_empty() && !other_gits::any_runs_in(std::slice::from_ref(checkout)) {
        locks.iter().try_for_each(|lock| relocate::remove(lock))?;
    }
    Ok(())
}

/// Whether a report of the running agent's stands, but for any edits.
fn has_reported(repo: &Repo, worktree: &Worktree, has_edits: bool) -> Result<bool> {
    Ok(Attempts::of(worktree.notes(repo)?).has_reported
        && worktree.refreshed(repo).report(repo, || Ok(has_edits))?.is_some())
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
    /// The caller has the task's claim, has noted the start, and notes the end.
    pub fn attempt(&self, environment: &Environment, task: &Task) -> Result<Attempt> {
        let session = Session::open(environment)?;
        let repo = &session.repo;
        let checkout = task.worktree.sound().context("it has no checkout")?;
        let before = Footprint::of(repo, &task.worktree);

        let end = self.run(&session, task, checkout).unwrap_or_else(|error| End {
            how: format!("could not be started: {error}"),
            has_failed: true,
            ..End::default()
        });
        stop_leftovers(repo, task)?;
        let is_guard_silent = running::end_wait_for_guard(&checkout.git_dir);

        let worktree = task.worktree.refreshed(repo);
        let after = Footprint::of(repo, &worktree);
        let has_reported = has_reported(repo, &worktree, !after.edits.is_empty())?;
        let has_acted = after != before || Attempts::of(worktree.notes(repo)?).has_reported;

        let mut story = String::from(if has_reported {
            "the agent reported"
        } else {
            "the agent gave no report"
        });
        if !has_reported && after.tip != before.tip {
            story += ", made progress in new commits";
        }
        if worktree.is_finishing_merge() {
            story += ", left the merge unfinished";
        } else if !after.edits.is_empty() {
            story += &format!(
                ", left {} uncommitted",
                wording::list(after.edits.iter().map(|(path, _)| path))
            );
        }
        // The last words of one that has reported say nothing that its report does not.
        let ending = if has_reported { end.how } else { end.how + &end.last_words };
        let guard = if is_guard_silent && has_acted {
            Guard::never_called(environment, &checkout.root, &self.line)
        } else {
            Guard::Sound
        };
        let End { has_failed, is_not_found, .. } = end;
        Ok(Attempt {
            story: format!("{story}, and {ending}"),
            has_reported,
            has_acted,
            has_failed,
            is_not_found,
            ending,
            guard,
        })
    }

    fn run(&self, session: &Session, task: &Task, checkout: &Checkout) -> Result<End> {
        let repo = &session.repo;
        let number = task.attempt();
        let mut command = script::command_as_typed(&self.line);
        variables(repo, task)?.set_for(&mut command);
        command.current_dir(&checkout.root).env("PWD", &checkout.root);
        command
            .env(PHASE_MARK, Phase::Agent.key())
            .env("MSD_ROLE", task.assignment.role.as_str())
            .env("MSD_ATTEMPT", number.to_string());

        // Counted before the brief is written, so that the brief has all of them.
        let notes = task.worktree.standing(repo)?.count;
        let input = process::input_file(self.brief(session, task, checkout)?.as_bytes())?;

        // The claim keeps other queues away even if this cannot be written.
        let announce = |launch: &Launch| {
            let _ = running::note_command(repo, &checkout.git_dir, launch);
            let _ = running::announce(repo, &checkout.git_dir, launch.leader, notes);
        };
        let (last_look, last_unreported) = (Cell::new(Instant::now()), Cell::new(Instant::now()));
        let has_had_its_grace = || {
            if last_look.get().elapsed() < REPORT_LOOK {
                return false;
            }
            last_look.set(Instant::now());
            if !has_reported(repo, &task.worktree, false).unwrap_or(false) {
                last_unreported.set(Instant::now());
            }
            last_unreported.get().elapsed() >= REPORT_LOOK + GRACE.min(self.timeout / 10)
        };
        let streams = ChildStreams {
            should_stop: Some(&has_had_its_grace),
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
            Ending::CutOff => "was stopped, since it went on after its report".to_owned(),
            Ending::TimedOut => {
                format!("timed out after {:#}", SignedDuration::try_from(self.timeout)?)
            }
        };
        let is_not_found = matches!(ending, Ending::Exited(status)
            if status.code().is_some_and(|code| CANNOT_RUN.contains(&code)));
        let has_failed = !matches!(ending, Ending::Exited(status) if status.success());
        Ok(End { how, last_words: transcript.finish(), has_failed, is_not_found })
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
