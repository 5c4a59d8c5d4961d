//! Why work has come back to its worker.

use serde::Serialize;

use super::Worktree;
use crate::base::wording;
use crate::finding::{Code, Finding, Hint, Next, Result, hint};
use crate::git::Repo;
use crate::task::store::{Author, Note, NoteKind};

/// A finding quotes only so many characters. The brief has the whole text.
const QUOTED: usize = 1600;

#[derive(Clone, Serialize)]
pub struct Return {
    #[serde(skip)]
    pub id: String,
    pub kind: ReturnKind,
    pub text: String,
    /// For a failure, the last lines that the command printed.
    pub output: Vec<String>,
    /// For an answer to a `stuck` report, that report's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReturnKind {
    Review,
    Revert,
    Failure,
    Conflict,
    Task,
}

/// Oldest first.
pub fn of(repo: &Repo, worktree: &Worktree) -> Result<Vec<Return>> {
    let standing = worktree.standing(repo)?;
    let mut returns: Vec<_> = standing.returns().into_iter().filter_map(Return::of).collect();
    returns.retain(|cause| cause.kind != ReturnKind::Conflict || worktree.is_finishing_merge());
    Ok(returns)
}

/// All that the owner has said in reviews since the task was set, each with the question that it answers.
/// It goes on holding after its worker has reported.
pub fn owners_words(repo: &Repo, worktree: &Worktree) -> Result<Vec<String>> {
    let (mut words, mut question) = (Vec::new(), None);
    for Note { kind, author, text, .. } in worktree.notes(repo)? {
        match (kind, author) {
            (NoteKind::NewTask, _) => words.clear(),
            (NoteKind::Stuck, Author::Worker) => question = text,
            (NoteKind::Done, _) => question = None,
            (NoteKind::Changes, Author::Owner) => {
                let asked = question
                    .take()
                    .map(|question| format!("The worker asked: {question}\n"))
                    .unwrap_or_default();
                words.extend(text.map(|text| format!("{asked}The owner said: {text}")));
            }
            _ => {}
        }
    }
    Ok(words)
}

/// The note for work that a review, a revert or a new task has returned.
pub fn sent_back(repo: &Repo, worktree: &Worktree) -> Result<Option<Finding>> {
    let cause = worktree.standing(repo)?.sent_back().and_then(Return::of);
    let hint = hint!("its worker mends it, and runs `{}`", Next::worker("report done"));
    Ok(cause.map(|cause| cause.finding().hint(hint)))
}

/// The owner's answer to work that is stuck: by its worker's word, or since the queue has given it up.
pub fn answer_to_stuck(worktree: &Worktree, is_given_up: bool) -> Hint {
    let review = worktree.command("review").with("--changes TEXT");
    if is_given_up {
        return hint!(
            "`{}` gives it new attempts, and `{review}` does so with advice",
            worktree.command("queue").with("--retry")
        );
    }
    let abandon = worktree.command("reap --abandon");
    hint!("`{review}` answers it, and `{abandon}` drops it")
}

impl Return {
    pub fn of(note: &Note) -> Option<Self> {
        let (kind, untold) = match note.kind {
            NoteKind::Changes => (ReturnKind::Review, ""),
            NoteKind::Reverted => (ReturnKind::Revert, "no reason was given"),
            NoteKind::Failed => (ReturnKind::Failure, "`verify` failed"),
            NoteKind::HandedOver => (ReturnKind::Conflict, ""),
            NoteKind::NewTask => (ReturnKind::Task, "`git msd brief` has the new one"),
            _ => return None,
        };
        let text = note.text.clone().unwrap_or(untold.into());
        Some(Self {
            id: note.id.clone(),
            kind,
            text,
            output: note.output.clone(),
            question: note.question.clone(),
        })
    }

    /// A note with no hint.
    pub fn finding(&self) -> Finding {
        let (code, lead) = match self.kind {
            ReturnKind::Review => (Code::Returned, "a review asks for changes"),
            ReturnKind::Revert => (Code::Returned, "its landing was reverted"),
            ReturnKind::Failure => (Code::VerifyFailed, "the gate refused it"),
            ReturnKind::Conflict => (Code::Conflict, "a merge was handed over"),
            ReturnKind::Task => (Code::Returned, "the owner has changed its task"),
        };
        // A failure ends with the place of its log, and has a limit of its own.
        let text = if self.kind == ReturnKind::Failure {
            self.text.clone()
        } else {
            wording::shorten(&self.text, QUOTED)
        };
        Finding::note(code, format!("{lead}: {text}"))
    }
}
