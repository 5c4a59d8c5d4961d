//! What can speak against landing a task's work: whose each objection is, and how it is worded.

use std::path::PathBuf;

use crate::base::repo_path::RepoPath;
use crate::base::wording;
use crate::finding::{Code, Finding, Hint, Next, Party, Severity, Source, Who, hint};
use crate::git::{Branch, Oid};
use crate::policy::{File, Lesson};
use crate::task::store::Name;
use crate::work::worktree::returns::Return;
use crate::work::worktree::{Judgement, Worktree, problems};

/// A variant that holds a [`Finding`] is one that other commands find too, in the same words.
pub enum Objection {
    /// The worktree is broken, off its branch or its base, or has made a forbidden move.
    Blocked(Finding),
    Uncommitted(Finding),
    Empty,
    NoTarget,
    OnProtectedBranch(Branch),
    PublishOnly,
    /// The target has undone its last landing.
    Undone(Finding),
    DeniedPath(Finding),
    PrivateFile(Finding),
    BreaksRule(Finding),
    /// It breaks a rule by a change to the policy itself, on which a maintainer has to decide.
    WeakensPolicy(Finding),
    DuplicateNumber(Finding),
    ConflictMarkers(Vec<Source>),
    MassDeletion {
        deleted: usize,
        total: usize,
    },
    UnpushedSubmodule {
        path: RepoPath,
        folder: PathBuf,
        commit: Oid,
    },
    NoReflog,
    Unreviewed,
    /// The reviewer's command leaves it to the owner, in these words.
    Asked(String),
    /// With what it has changed in the tests, and how the old ones fail.
    ChangesTests(String),
    DropsLandedWork(Vec<RepoPath>),
    /// It gives these submodules commits that the target has moved past.
    SetsBack(Vec<RepoPath>),
    /// With its worker's words.
    Stuck(Option<String>),
    /// It is on the branch of this task, and is not tied to that task's record.
    OnTasksBranch(Name),
    /// Its worker has not acted on a review, a revert or a new task.
    Returned(Return),
    /// Its worker has acted on one, but has not reported since.
    Unreported(Return),
    /// `suggestion` names a setting that would settle such a conflict.
    Conflict {
        paths: Vec<RepoPath>,
        suggestion: String,
    },
    NotAFastForward {
        has_merge: bool,
    },
    StrayChange(Vec<RepoPath>),
    /// An objection to the task `name`, whose commits have come with this one's base.
    Carried {
        name: String,
        objection: Box<Objection>,
    },
}

impl Objection {
    pub fn party(&self) -> Party {
        match self {
            Self::Uncommitted(_)
            | Self::Empty
            | Self::DeniedPath(_)
            | Self::PrivateFile(_)
            | Self::BreaksRule(_)
            | Self::DuplicateNumber(_)
            | Self::ConflictMarkers(_)
            | Self::Unreported(_)
            | Self::Conflict { .. }
            | Self::NotAFastForward { .. } => Party::Worker,

            Self::Blocked(_)
            | Self::NoTarget
            | Self::OnProtectedBranch(_)
            | Self::PublishOnly
            | Self::Undone(_)
            | Self::WeakensPolicy(_)
            | Self::MassDeletion { .. }
            | Self::UnpushedSubmodule { .. }
            | Self::NoReflog
            | Self::Unreviewed
            | Self::Asked(_)
            | Self::ChangesTests(_)
            | Self::DropsLandedWork(_)
            | Self::SetsBack(_)
            | Self::Stuck(_)
            | Self::OnTasksBranch(_)
            | Self::Returned(_)
            | Self::StrayChange(_)
            | Self::Carried { .. } => Party::Owner,
        }
    }

    /// As it is said where the work is to go by `land`.
    pub fn against(self, worktree: &Worktree, judged: &Judgement) -> Finding {
        Wording { worktree, judged, deliver: &judged.land_command(worktree) }.of(self)
    }
}

/// All that the words of an objection depend on.
pub struct Wording<'a> {
    pub worktree: &'a Worktree,
    pub judged: &'a Judgement,
    /// The command that is to take the work to its target, and so the one to give an `--accept`.
    pub deliver: &'a Next,
}

impl Wording<'_> {
    pub fn of(&self, objection: Objection) -> Finding {
        let party = objection.party();
        self.words(objection).for_party(party)
    }

    fn accept(&self, code: Code) -> Next {
        self.deliver.with("--accept").arg(code.name())
    }

    /// The owner's two answers to work that is held.
    fn release_or_return(&self) -> Hint {
        let diff = self.worktree.command("diff");
        let changes = self.worktree.command("review").with("--changes TEXT");
        hint!(
            "if the work is sound, `{}`, and if not, `{changes}`; `{diff}` shows it",
            approval(self.worktree, self.judged.work.tip)
        )
    }

    fn words(&self, objection: Objection) -> Finding {
        let Self { worktree, judged, deliver } = *self;
        let Judgement { target, policy, work, .. } = judged;

        match objection {
            Objection::Blocked(finding)
            | Objection::Uncommitted(finding)
            | Objection::Undone(finding)
            | Objection::DuplicateNumber(finding) => finding,

            Objection::Empty => {
                let what = if work.commits.is_empty() {
                    "it has no commit of its own"
                } else {
                    "its commits change no file"
                };
                let reap = worktree.command("reap");
                Finding::error(Code::Empty, format!("{what}, so there is nothing to land"))
                    .citing(policy.lesson(Lesson::AskGit))
                    .hint(hint!(
                        "`{}` looks for work that went elsewhere; `{reap}` removes it",
                        Next::owner("doctor")
                    ))
            }
            Objection::NoTarget => {
                Finding::error(Code::Unassigned, "it has no assignment, so its target is not known")
                    .hint(deliver.clone())
            }
            Objection::OnProtectedBranch(branch) => Finding::error(
                Code::ProtectedBranch,
                format!("it is on {branch}, which is protected or is the target"),
            ),
            Objection::PublishOnly => Finding::error(
                Code::PublishOnly,
                "work reaches its target only by a pull request here",
            )
            .at(policy.source(File::Worktrees, &["deliver"]))
            .hint(worktree.command("publish")),
            Objection::DeniedPath(finding) => finding.hint(hint!(
                "read the change; if it is sound, `{}`",
                self.accept(Code::DeniedPath)
            )),
            Objection::PrivateFile(finding) => {
                let way_out = finding.hint.as_ref().map(Hint::to_string).unwrap_or_default();
                let accept = self.accept(Code::PrivateFile);
                finding.hint(hint!(
                    "its worker can {way_out}; if the file is meant for the project, the owner runs `{accept}`"
                ))
            }
            Objection::BreaksRule(finding) | Objection::WeakensPolicy(finding) => {
                if !finding.is_error() || finding.hint.is_some() {
                    return finding;
                }
                let accept = self.accept(Code::BreaksRule);
                finding.hint(hint!(
                    "its worker mends it with another commit; for an exception, the owner runs `{accept}`"
                ))
            }
            Objection::ConflictMarkers(places) => {
                let message = format!(
                    "it has committed the markers of a conflict: {}",
                    wording::list(&places)
                );
                let accept = self.accept(Code::ConflictMarkers);
                Finding::error(Code::ConflictMarkers, message).at(places.first().cloned()).hint(hint!(
                    "its worker resolves the conflict in another commit; if the lines are meant, the owner runs `{accept}`"
                ))
            }
            Objection::MassDeletion { deleted, total } => {
                let look = worktree.command("diff").with("-- --stat");
                Finding::error(
                    Code::MassDeletion,
                    format!("it deletes {deleted} of the project's {total} files"),
                )
                .hint(hint!(
                    "read `{look}`; if that is meant, `{}`",
                    self.accept(Code::MassDeletion)
                ))
            }
            Objection::UnpushedSubmodule { path, folder, commit } => {
                let message = format!(
                    "it points the submodule {path} at {}, which only this worktree holds",
                    commit.short()
                );
                let push = Next::new(Who::Owner, "git -C")
                    .arg(folder.display())
                    .with("push origin")
                    .arg(format!("HEAD:refs/heads/{}", worktree.name));
                let accept = self.accept(Code::UnpushedSubmodule);
                Finding::error(Code::UnpushedSubmodule, message)
                    .hint(hint!("`{}` first, or `{accept}`", push))
            }
            Objection::NoReflog => Finding::warning(
                Code::NoReflog,
                "its reflog is absent or incomplete, so its role cannot be audited in full",
            ),
            Objection::Unreviewed => Finding::error(
                Code::Unreviewed,
                format!("its commit {} has not been approved", work.tip.short()),
            )
            .at(policy.source(File::Worktrees, &["review"]))
            .hint(self.release_or_return()),
            Objection::Asked(text) => {
                let message =
                    format!("the reviewer leaves it to you: {}", wording::shorten(&text, 1600));
                Finding::error(Code::Unreviewed, message).hint(self.release_or_return())
            }
            Objection::ChangesTests(message) => {
                Finding::error(Code::ChangesTests, message).hint(self.release_or_return())
            }
            Objection::DropsLandedWork(paths) => {
                let message = format!(
                    "its merge has thrown away what {target} had changed in {}",
                    wording::list(paths)
                );
                Finding::error(Code::DropsLandedWork, message).hint(self.release_or_return())
            }
            Objection::SetsBack(paths) => {
                let message = format!(
                    "it sets the submodule {} back to a commit that {target} has moved past",
                    wording::list(paths)
                );
                Finding::error(Code::DropsLandedWork, message).hint(self.release_or_return())
            }
            Objection::Stuck(why) => problems::stuck(why.as_deref())
                .with_severity(Severity::Error)
                .hint(self.release_or_return()),
            Objection::OnTasksBranch(name) => {
                let adopt =
                    Next::owner("adopt").arg(worktree.path().unwrap_or("PATH".as_ref()).display());
                Finding::error(Code::InUse, format!("its branch belongs to the task {name}"))
                    .hint(hint!("`{}` makes this that task's worktree", adopt))
            }
            Objection::Returned(cause) => {
                let approve = approval(worktree, work.tip);
                cause.finding().with_severity(Severity::Error).hint(hint!(
                    "its worker mends it, and runs `git msd report done`; if it is sound as it is, `{}`",
                    approve
                ))
            }
            Objection::Unreported(cause) => cause.finding().into_warning(),
            Objection::Conflict { paths, suggestion } => {
                let hand_over = worktree.sync_hint(target, "--hand-over");
                Finding::error(
                    Code::Conflict,
                    format!("it conflicts with {target} in {}", wording::list(paths)),
                )
                .hint(hint!("{} leaves that to its worker{suggestion}", hand_over))
            }
            Objection::NotAFastForward { has_merge } => {
                // A rebase would drop what was resolved in a merge.
                let flag = if has_merge { "" } else { "--rebase" };
                Finding::error(
                    Code::Diverged,
                    format!("{target} has moved on, and the strategy is ff-only"),
                )
                .hint(worktree.sync_hint(target, flag))
            }
            Objection::StrayChange(paths) => {
                let message = format!(
                    "landing it would change {} on {target}, which none of its commits has changed",
                    wording::list(paths)
                );
                let diff = worktree.command("diff");
                Finding::error(Code::StrayChange, message).hint(hint!(
                    "read `{diff}`; if that is meant, `{}`",
                    self.accept(Code::StrayChange)
                ))
            }
            Objection::Carried { name, objection } => {
                self.words(*objection).prefixed(format!("it carries commits of {name}, where "))
            }
        }
    }
}

/// The command that approves this very commit.
pub fn approval(worktree: &Worktree, tip: Oid) -> Next {
    worktree.command("review").with("--approve --commit").arg(tip.short())
}

/// What to do about work that fails together with its target.
pub fn way_to_mend(worktree: &Worktree, judged: &Judgement) -> Hint {
    if judged.work.drift.behind.is_empty() {
        return "its worker mends it with another commit".into();
    }
    hint!("{} gives its worker the same files to mend", worktree.sync_hint(&judged.target, ""))
}
