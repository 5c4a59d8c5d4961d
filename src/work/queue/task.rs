//! One assignment, as the queue observes it.

use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use jiff::Timestamp;

use super::decide::{Below, Facts, Stage};
use super::{below, prerequisites};
use crate::base::processes::{self, Process};
use crate::finding::{Context, Result, refuse_on_error};
use crate::git::{Oid, Repo};
use crate::task::session::Session;
use crate::task::store::notes::AgentExit;
use crate::task::store::{
    Assignment, Attempts, Author, Event, EventKind, Name, Note, NoteKind, ReportKind, Standing,
    running,
};
use crate::work::steps::Effects;
use crate::work::worktree::{State, Worktree, state};

#[derive(Clone)]
pub struct Task {
    pub worktree: Worktree,
    pub assignment: Assignment,
    pub facts: Facts,
    /// When its worker reported that it is done.
    pub done_at: Option<Timestamp>,
    /// Whether its worker has reported a commit done again that has failed the gate.
    pub disputes_failure: bool,
    pub target_tip: Option<Oid>,
    /// Whether it is to start on the newest target, and lacks some of that.
    pub lags: bool,
}

/// Whether a commit conflicts with a tip of its target, for each pair that has been tried.
pub type Conflicts = Rc<RefCell<HashMap<(Oid, Oid), bool>>>;

/// All that a command's refusal of a task rests on, besides its target.
#[derive(Clone, PartialEq)]
pub struct Revision {
    token: String,
    tip: Option<Oid>,
    last_word: Option<String>,
    below: Below,
}

/// One look at the repository.
pub struct Observer<'s> {
    pub session: &'s Session,
    /// When the queue began.
    began: Timestamp,
    processes: OnceCell<Vec<Process>>,
    conflicts: Conflicts,
}

impl Task {
    pub fn name(&self) -> &Name {
        &self.assignment.name
    }

    /// The number of the start that is next, as the task was observed.
    pub fn attempt(&self) -> u32 {
        self.facts.attempts.started + 1
    }

    pub fn awaits_setup(&self) -> bool {
        self.assignment.defers_setup && self.facts.attempts.started == 0
    }

    pub fn revision(&self) -> Revision {
        Revision {
            token: self.assignment.token.clone(),
            tip: self.worktree.head.commit,
            last_word: self.facts.attempts.last_word.clone(),
            below: self.facts.below,
        }
    }

    /// Adds a note of the queue's, which the log shows too.
    pub fn note(&self, repo: &Repo, kind: NoteKind, text: String) -> Result<()> {
        let tip = self.worktree.head.commit.unwrap_or(self.assignment.basis.base);
        self.add(repo, Note::new(Author::Queue, kind, tip, Some(text)))
    }

    /// Ends the attempt that is open. The queue may have been killed between a note and its event, so
    /// the log is given the start again, and the end first. It takes each once.
    pub fn end_attempt(&self, repo: &Repo, how: AgentExit, text: String) -> Result<()> {
        let Some(start) = Attempts::of(self.worktree.notes(repo)?).open else {
            return Ok(());
        };
        let tip = self.worktree.head.commit.unwrap_or(start.tip);
        let end = Note::new(Author::Queue, NoteKind::Exited { how }, tip, Some(text));
        let end = Note { id: format!("{}-end", start.id), ..end };

        let mut events = Effects::default();
        let is_recovery = how == AgentExit::Interrupted;
        events.log(
            &self.worktree,
            is_recovery.then(|| self.event_of(&start)).into_iter().chain([self.event_of(&end)]),
        );
        events.apply(repo)?;
        self.add(repo, end)
    }

    fn add(&self, repo: &Repo, note: Note) -> Result<()> {
        let mut effects = Effects::default();
        effects.log(&self.worktree, [self.event_of(&note)]);
        effects.note(&self.worktree, note);
        effects.apply(repo)
    }

    fn event_of(&self, note: &Note) -> Event {
        let kind = match note.kind {
            NoteKind::Started => EventKind::Started,
            NoteKind::Exited { .. } => EventKind::Exited,
            NoteKind::Stuck => EventKind::Stuck,
            _ => EventKind::Returned,
        };
        let event =
            Event::new(kind, self.name(), Some(note.tip), note.text.as_deref().unwrap_or_default());
        Event { id: note.id.clone(), time: note.time, ..event }
    }
}

/// A worker that has resolved a conflict is not to blame if other work has then landed first, so
/// such attempts are not held against its next conflict.
fn finished_merges(repo: &Repo, worktree: &Worktree, assignment: &Assignment) -> Result<u32> {
    let mut count = 0;
    for &merged in assignment.handed_over.iter().collect::<HashSet<_>>() {
        count += u32::from(worktree.head.commit.map_or(Ok(false), |tip| repo.holds(tip, merged))?);
    }
    Ok(count)
}

impl<'s> Observer<'s> {
    pub fn new(session: &'s Session, began: Timestamp, conflicts: Conflicts) -> Self {
        Self { session, began, conflicts, processes: OnceCell::new() }
    }

    /// `None` for a worktree that has no assignment. What cannot be observed is unfit.
    pub fn task(&self, worktree: Worktree) -> Option<Task> {
        let assignment = worktree.assignment.clone()?;
        let facts =
            Facts { stage: Stage::Unfit, has_task: assignment.task.is_some(), ..Facts::default() };
        let target_tip = self.session.repo.tip(&assignment.target).ok().flatten();
        let mut task = Task {
            worktree,
            assignment,
            facts,
            done_at: None,
            disputes_failure: false,
            lags: false,
            target_tip,
        };
        if let Err(error) = self.fill_in(&mut task) {
            task.facts.stage = Stage::Unfit;
            task.worktree.problems.extend(error.findings());
        }
        Some(task)
    }

    /// The same task as it is now, unless it has gone.
    pub fn again(&self, task: &Task) -> Option<Task> {
        self.task(task.worktree.found_again(&self.session.repo).ok()?)
    }

    fn fill_in(&self, task: &mut Task) -> Result<()> {
        let repo = &self.session.repo;
        let worktree = &task.worktree;
        let standing = worktree.standing(repo)?;
        task.facts.attempts = Attempts::of(worktree.notes(repo)?);

        refuse_on_error(worktree.problems.clone())?;
        task.facts.stage = self.stage(worktree, &task.assignment, &standing)?;
        if worktree.is_finishing_merge() {
            task.facts.attempts.spent = task.facts.attempts.spent.saturating_sub(finished_merges(
                repo,
                worktree,
                &task.assignment,
            )?);
        }
        task.done_at = standing.done_at();
        task.disputes_failure =
            standing.failure.is_some() && standing.unanswered_failure().is_none();
        let is_under_way = matches!(
            task.facts.stage,
            Stage::Open | Stage::Failed { .. } | Stage::GivenUp | Stage::Done
        );
        if is_under_way && !worktree.is_finishing_merge() {
            task.facts.below = below::of(self.session, worktree, &task.assignment)?;
        }
        task.facts.is_occupied = worktree.is_running(repo) || !self.occupants(worktree).is_empty();

        let assignment = &task.assignment;
        task.facts.contested.clone_from(&assignment.conflicted);
        let (Some(tip), Some(target_tip)) = (worktree.head.commit, task.target_tip) else {
            return Ok(());
        };
        match task.facts.stage {
            Stage::Done | Stage::Outdated => {
                let changes = repo.changes(repo.merge_base(tip, target_tip)?, tip)?;
                task.facts.changed = changes.iter().map(|change| change.path.clone()).collect();
            }
            Stage::Open | Stage::GivenUp if !worktree.is_finishing_merge() => {
                let is_free_to_move = assignment.follows_target
                    && assignment.basis.parent.is_none()
                    && assignment.published.is_none();
                task.lags = is_free_to_move && !repo.contains(tip, target_tip)?;
                task.facts.has_prerequisite = task.facts.attempts.started == 0
                    && !prerequisites::unmet(repo, assignment)?.is_empty();
            }
            _ => {}
        }
        task.facts.wants_preparing = task.lags || task.awaits_setup();
        Ok(())
    }

    /// A pull request whose branch is gone may have been merged with changes, and conflicts with itself.
    fn is_outdated(&self, assignment: &Assignment, tip: Oid) -> Result<bool> {
        let repo = &self.session.repo;
        let Some(published) = &assignment.published else { return Ok(false) };
        let pair = (tip, repo.require_tip(&assignment.target)?);
        if repo.last_seen(&published.to)?.is_none() || repo.contains(pair.0, pair.1)? {
            return Ok(false);
        }
        Ok(match self.conflicts.borrow_mut().entry(pair) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                *unknown.insert(!repo.conflicts_between(&[pair])?.concat().is_empty())
            }
        })
    }

    fn stage(
        &self,
        worktree: &Worktree,
        assignment: &Assignment,
        standing: &Standing,
    ) -> Result<Stage> {
        let repo = &self.session.repo;
        refuse_on_error(worktree.lost_target(repo))?;
        let tip = worktree.head.commit.context("its HEAD names no commit")?;
        let report = standing.report().map(|report| report.kind);

        // A judgement is dear, and `land` makes its own of work that is done.
        let was_delivered = worktree.is_published()
            || worktree.history.landings.last().is_some_and(|last| last.tip == tip);
        let may_have_landed = standing.returns().is_empty()
            && (was_delivered
                || report.is_none() && assignment.task.is_none() && tip != assignment.basis.base
                || assignment.published.is_some());
        if may_have_landed
            && report != Some(ReportKind::Stuck)
            && state::judge(self.session, worktree, None)?.state() == State::Landed
        {
            // The owner may have landed only a first part of the task.
            let is_finished =
                report.is_some() || assignment.task.is_none() || assignment.published.is_some();
            return Ok(if is_finished || worktree.sound().is_none() {
                Stage::Landed
            } else {
                Stage::Open
            });
        }

        let is_done = report == Some(ReportKind::Done) && !worktree.is_finishing_merge();
        Ok(match (report, standing.unanswered_failure()) {
            (Some(ReportKind::Stuck), _) if standing.is_given_up() => Stage::GivenUp,
            (Some(ReportKind::Stuck), _) => Stage::Stuck,
            _ if below::is_out(worktree, standing) => {
                if self.is_outdated(assignment, tip)? {
                    Stage::Outdated
                } else {
                    Stage::Published
                }
            }
            _ if worktree.sound().is_none() && !is_done => Stage::Unfit,
            (_, Some(failure)) if !worktree.is_finishing_merge() => Stage::Failed {
                is_behind: !repo.contains(tip, repo.require_tip(&assignment.target)?)?,
                is_old: is_done && failure.time < self.began,
            },
            _ if is_done => Stage::Done,
            _ => Stage::Open,
        })
    }

    /// The processes that stand in a worktree, but for the servers that its `setup` has left.
    pub fn occupants(&self, worktree: &Worktree) -> Vec<&Process> {
        let Some(checkout) = worktree.sound() else { return Vec::new() };
        let all = self.processes.get_or_init(processes::all);
        let mut inside: Vec<_> =
            all.iter().filter(|process| process.folder.starts_with(&checkout.root)).collect();
        if !inside.is_empty() {
            let servers = running::servers(&self.session.repo, &checkout.git_dir);
            inside.retain(|process| servers.iter().all(|server| server.id != process.id));
        }
        inside
    }
}
