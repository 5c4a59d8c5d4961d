//! `sync`: the owner brings a worktree's target in, and that becomes its base.

mod hand_over;
mod source;

use std::path::PathBuf;
use std::sync::Arc;

use super::shared::rebase::{self, Rebased};
use super::shared::upstream;
use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Context, Finding, Result, Severity, refuse_on_error};
use crate::git::{Branch, Change, Checkout, Merged, Oid, Repo, Scope};
use crate::session::Session;
use crate::steps::{Deed, Done, HeadMove, NewCommit, Synced};
use crate::store::{Assignment, Receipt, ReportKind, WorkerReport};
use crate::transaction::{Plan, Transaction};
use crate::worktree::{Judgement, State, Worktree, obstacles, problems, reflog, stack, state};
use source::Source;

pub struct Request {
    /// None means all.
    pub names: Vec<PathBuf>,
    pub rebase: bool,
    pub hand_over: bool,
    pub fetch: bool,
    /// Whether it is the published branch that comes in, and not the target.
    pub pull: bool,
    /// For the merge commit.
    pub message: Option<String>,
}

/// A worktree that is fit to be synced.
struct Subject<'w> {
    worktree: &'w Worktree,
    assignment: &'w Assignment,
    checkout: &'w Checkout,
    tip: Oid,
    has_landed: bool,
}

/// How the source comes in.
enum Route {
    Nothing,
    FastForward,
    Rebase(Rebased),
    Merge { merged: Oid, tree: Oid },
    HandOver { merged: Oid, tree: Oid, conflicts: Vec<RepoPath> },
}

struct Syncing<'w> {
    subject: Subject<'w>,
    source: Source,
    route: Route,
    message: Option<String>,
}

pub fn run(transaction: &Transaction<'_>, request: &Request) -> Result<()> {
    let Transaction { session, repo, .. } = transaction;
    upstream::attend_for(transaction, &request.names, None, request.fetch || request.pull)?;

    if request.names.is_empty() {
        let mut all = Worktree::all(session)?;
        all.retain(|worktree| worktree.assignment.is_some() || !worktree.problems.is_empty());
        stack::parents_first(repo, &mut all, |worktree| worktree.name.clone())?;
        transaction.each(
            &all,
            |worktree| worktree.name.clone(),
            |worktree| sync_if_due(transaction, &worktree.refreshed(repo), request),
        );
    }

    let mut names = request.names.clone();
    stack::parents_first(repo, &mut names, |name| name.display().to_string())?;
    transaction.each(
        &names,
        |name| name.display().to_string(),
        |name| {
            let worktree = Worktree::find(session, name)?;
            let judged = state::judge(session, &worktree, None)?;
            transaction.carry_out(&plan(session, &worktree, &judged, request)?)
        },
    );
    Ok(())
}

/// With `--all`: what has landed, or is still finishing the last merge, is passed over.
fn sync_if_due(
    transaction: &Transaction<'_>,
    worktree: &Worktree,
    request: &Request,
) -> Result<()> {
    let judged = state::judge(transaction.session, worktree, None)?;
    if worktree.is_finishing_merge() {
        transaction.remark(worktree.unfit().map(|unfit| unfit.with_severity(Severity::Note)));
    } else if judged.work != State::Landed {
        transaction.carry_out(&plan(transaction.session, worktree, &judged, request)?)?;
    }
    Ok(())
}

fn plan<'w>(
    session: &Session,
    worktree: &'w Worktree,
    judged: &Judgement,
    request: &Request,
) -> Result<Syncing<'w>> {
    let repo = &session.repo;
    let subject = Subject::of(repo, worktree, judged)?;
    let source = if request.pull {
        Source::published(repo, subject.assignment)?
    } else {
        Source::of(session, worktree, subject.assignment, subject.has_landed, request.fetch)?
    };
    let route = subject.route(repo, &source, request)?;

    let syncing = Syncing { subject, source, route, message: request.message.clone() };
    syncing.require_room(repo)?;
    Ok(syncing)
}

impl<'w> Subject<'w> {
    fn of(repo: &Repo, worktree: &'w Worktree, judged: &Judgement) -> Result<Self> {
        let (Some(assignment), Some(checkout)) = (&worktree.assignment, worktree.sound()) else {
            refuse_on_error(worktree.unfit())?;
            let finding = match worktree.sound() {
                Some(_) => Finding::error(
                    Code::Unassigned,
                    "it has no assignment, so its target is not known",
                ),
                None => Finding::error(Code::Missing, "its folder is gone"),
            };
            return Err(finding.hint(worktree.sync_hint(&judged.target, "")).into());
        };

        refuse_on_error(worktree.unfit().or(worktree.lost_target(repo)))?;
        refuse_on_error(problems::misdirection(repo, checkout, &judged.policy))?;
        // A forbidden move stays on record, and is for `land` to weigh.
        let blocks = judged.blocks.iter().filter(|block| block.code != Code::RoleExceeded);
        refuse_on_error(blocks.cloned())?;

        let tip = worktree.head.commit.context("its HEAD names no commit")?;
        Ok(Self { worktree, assignment, checkout, tip, has_landed: judged.work == State::Landed })
    }

    fn route(&self, repo: &Repo, source: &Source, request: &Request) -> Result<Route> {
        let needs_restack = !source.superseded.is_empty();
        if repo.contains(source.commit, self.tip)? && source.commit != self.tip {
            return Ok(Route::FastForward);
        }
        if repo.contains(self.tip, source.commit)? && !needs_restack {
            return Ok(Route::Nothing);
        }

        if request.rebase || needs_restack {
            match self.rebased(repo, source) {
                Ok(rebased) => return Ok(Route::Rebase(rebased)),
                // A merge may manage what a rebase cannot, and only a merge can be handed over.
                Err(error) if error.is_refusal() && (request.hand_over || !request.rebase) => {}
                Err(error) => {
                    let merge = format!("`{}` merges instead", self.worktree.command("sync"));
                    return Err(error
                        .with_hint_for(Code::Conflict, self.hand_over_hint(source))
                        .with_hint_for(Code::HasWork, merge));
                }
            }
        }
        self.merged(repo, source, request)
    }

    fn rebased(&self, repo: &Repo, source: &Source) -> Result<Rebased> {
        let mut work =
            rebase::work_to_replay(repo, self.worktree, source.commit, &source.superseded)?;
        if source.lacks_base {
            work.extend(repo.commits_without(self.assignment.base, &[source.commit])?);
        }
        rebase::rebase(repo, self.worktree, &work, source.commit)
    }

    fn merged(&self, repo: &Repo, source: &Source, request: &Request) -> Result<Route> {
        let merged = source.to_merge(repo)?;
        if repo.merge_base(self.tip, merged)?.is_none() {
            return Err(problems::unrelated(repo, &source.name).into());
        }

        match repo.merge_trees(Some(self.checkout), self.tip, merged)? {
            Merged::Tree(tree) => Ok(Route::Merge { merged, tree }),
            Merged::Conflicts { paths, marked } if request.hand_over => {
                Ok(Route::HandOver { merged, tree: marked, conflicts: paths })
            }
            Merged::Conflicts { paths, .. } => {
                let message =
                    format!("it conflicts with {} in {}", source.name, wording::list(paths));
                Err(Finding::error(Code::Conflict, message)
                    .hint(self.hand_over_hint(source))
                    .into())
            }
        }
    }

    fn hand_over_hint(&self, source: &Source) -> String {
        let sync = self.worktree.command("sync");
        let pull = if source.published.is_some() { " --pull" } else { "" };
        format!("nothing was changed; `{sync}{pull} --hand-over` leaves it to its worker")
    }

    fn branch(&self) -> Result<&Branch> {
        self.assignment.branch.as_ref().ok_or_else(|| {
            let hint = format!("`{}` puts it on one", self.worktree.command("repair"));
            Finding::error(Code::Detached, "it is on no branch").hint(hint).into()
        })
    }
}

impl Syncing<'_> {
    /// What will change in the worktree's files.
    fn changes(&self, repo: &Repo) -> Result<Arc<[Change]>> {
        let tree = match &self.route {
            Route::Nothing => return Ok(Arc::default()),
            Route::FastForward => repo.commit(self.source.commit)?.tree,
            Route::Rebase(rebased) => repo.commit(rebased.tip)?.tree,
            Route::Merge { tree, .. } | Route::HandOver { tree, .. } => *tree,
        };
        repo.tree_changes(Some(repo.commit(self.subject.tip)?.tree), tree)
    }

    /// Refuses if an uncommitted edit, or an untracked or ignored file, is in the way.
    fn require_room(&self, repo: &Repo) -> Result<()> {
        if let Route::Nothing = self.route {
            return Ok(());
        }

        let (checkout, changes) = (self.subject.checkout, self.changes(repo)?);
        let dirt = repo.dirt(checkout, Scope::Quick)?;
        if let Route::HandOver { .. } = self.route {
            refuse_on_error(problems::staged(checkout, &dirt))?;
        }
        let branch = Some(self.subject.branch()?);
        refuse_on_error(obstacles::to_move(repo, checkout, branch, &changes, &dirt)?).map(drop)
    }

    fn message(&self) -> Result<String> {
        if let Some(given) = &self.message {
            return Ok(given.clone());
        }
        Ok(format!("Merge branch '{}' into {}", self.source.name, self.subject.branch()?))
    }

    /// Where the worktree's HEAD will be. `write` makes a merge commit.
    fn destination(&self, write: impl FnOnce(NewCommit) -> Result<Oid>) -> Result<Oid> {
        match &self.route {
            Route::Nothing | Route::HandOver { .. } => Ok(self.subject.tip),
            Route::FastForward => Ok(self.source.commit),
            Route::Rebase(rebased) => Ok(rebased.tip),
            Route::Merge { merged, tree } => write(NewCommit {
                branch: self.subject.branch()?.clone(),
                tree: *tree,
                parents: vec![self.subject.tip, *merged],
                message: self.message()?,
            }),
        }
    }

    /// The assignment as it will be once the source has come in.
    fn assignment(&self) -> Assignment {
        let mut assignment = Assignment { next_base: None, ..self.subject.assignment.clone() };
        let is_rebased = matches!(self.route, Route::Rebase(_));
        if self.source.published.is_none() && (is_rebased || !self.source.lacks_base) {
            assignment.base = self.source.commit;
        }
        if self.source.lost_parent.is_some() {
            assignment.on = None;
        }
        if !self.source.superseded.is_empty() {
            assignment.receipt = None;
        }

        let (commit, target) = (self.source.commit, assignment.target.clone());
        if self.subject.has_landed
            && matches!(&self.route, Route::Rebase(rebased) if rebased.tip == commit)
        {
            // Nothing else would show any more that it had work.
            let branch = assignment.branch.clone();
            assignment.receipt = Some(Receipt {
                branch,
                tip: commit,
                target,
                result: Some(commit),
                excesses: Vec::new(),
            });
        }
        if let (Some(published), Some(_)) = (&mut assignment.published, &self.source.published) {
            // Those commits are its own work now, which a rebase replays.
            published.pushed = commit;
        }
        assignment
    }

    fn move_to(&self, transaction: &Transaction<'_>, to: Oid) -> Result<()> {
        let repo = transaction.repo;
        let Subject { worktree, checkout, tip, .. } = self.subject;
        let is_rebase = matches!(self.route, Route::Rebase(_));

        let mut head_move = if is_rebase {
            rebase::ask_hook(repo, checkout, self.source.commit)?;
            HeadMove::reset(checkout, worktree.head.clone(), self.subject.branch()?, Some(tip), to)
        } else {
            HeadMove::fast_forward(checkout, worktree.head.clone(), to)
        };
        head_move.assignment = Some(self.assignment());
        head_move.keeps_mark = true;

        let left = Vec::from_iter(is_rebase.then_some(tip));
        transaction.move_head_keeping(worktree, head_move, &left, reflog::SYNC_ACTION)?;

        // Only the worker's own commit or edit withdraws `done`.
        match worktree.report(repo, || false)? {
            Some(report) if report.kind == ReportKind::Done => {
                WorkerReport { tip: to, ..report }.leave_in(repo, checkout)
            }
            _ => Ok(()),
        }
    }

    fn done(&self, commit: Oid) -> Done {
        let how = match &self.route {
            Route::Nothing => Synced::Already,
            Route::FastForward => Synced::FastForward,
            Route::Rebase(rebased) => Synced::Rebase(rebased.commits),
            Route::Merge { .. } => Synced::Merge,
            Route::HandOver { conflicts, .. } => Synced::HandOver(conflicts.clone()),
        };
        let deed = Deed::Synced { source: self.source.name.clone(), how };
        Done { commit: Some(commit), ..Done::to(self.subject.worktree, deed) }
    }
}

impl Plan for Syncing<'_> {
    fn warnings(&self) -> Vec<Finding> {
        let lost = self.source.lost_parent.iter().map(|parent| {
            let message = format!("{parent} has gone without landing, so its work is taken out");
            Finding::warning(Code::Missing, message)
        });
        match &self.route {
            Route::Rebase(rebased) => lost.chain(rebased.dropped.clone()).collect(),
            _ => lost.collect(),
        }
    }

    fn preview(&self, session: &Session) -> Result<Done> {
        let to = self.destination(|commit| commit.draft(&session.repo))?;
        if let Some(branch) = &self.subject.assignment.branch {
            session.repo.plan_tip(branch, to);
        }
        Ok(self.done(to))
    }

    fn apply(&self, transaction: &Transaction<'_>) -> Result<Done> {
        let repo = transaction.repo;
        let to = self.destination(|commit| commit.make(repo, Some(self.subject.checkout)))?;
        match self.route {
            Route::Nothing => {
                self.subject.worktree.require_unmoved(repo)?;
                self.assignment().save(repo)?;
            }
            Route::HandOver { merged, .. } => {
                let (worktree, base) = (self.subject.worktree, self.assignment().base);
                hand_over::begin(transaction, worktree, merged, base, &self.message()?)?;
            }
            _ => self.move_to(transaction, to)?,
        }
        transaction.remark(problems::stale_submodules(self.subject.checkout, &self.changes(repo)?));
        Ok(self.done(to))
    }
}
