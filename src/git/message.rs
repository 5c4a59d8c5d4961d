//! What a commit says, and who wrote it.

use std::fmt;

use super::{Oid, Repo};
use crate::finding::{Context, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Person {
    pub name: String,
    pub email: String,
}

#[derive(Clone)]
pub struct CommitMessage {
    pub text: String,
    /// `None` for the user who is running the command.
    pub author: Option<Person>,
}

impl From<String> for CommitMessage {
    fn from(text: String) -> Self {
        Self { text, author: None }
    }
}

impl fmt::Display for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} <{}>", self.name, self.email)
    }
}

impl Repo {
    /// The first paragraph of a commit's message, on one line.
    pub fn subject(&self, id: Oid) -> Result<String> {
        let text = self.message(id)?.text;
        Ok(gix::objs::commit::MessageRef::from_bytes(text.as_bytes()).summary().to_string())
    }

    /// A commit's whole message and its author, whatever encoding they are stored in.
    pub fn message(&self, id: Oid) -> Result<CommitMessage> {
        let data = self.gix().find_commit(id.0)?.take_data();
        let commit = gix::objs::CommitRef::from_bytes(&data, id.0.kind())?;
        if commit.encoding.is_some() {
            return self.message_recoded(id);
        }

        let author = commit.author()?;
        let author = Person { name: author.name.to_string(), email: author.email.to_string() };
        Ok(CommitMessage { text: commit.message.to_string(), author: Some(author) })
    }

    /// Only git knows every name that `i18n.commitEncoding` can have.
    fn message_recoded(&self, id: Oid) -> Result<CommitMessage> {
        let git = self.git().run("rev-list -1 --no-commit-header --encoding=UTF-8");
        let output = git.arg("--format=%an%n%ae%n%B").arg(id.to_string()).stdout()?;
        let output = String::from_utf8_lossy(&output);
        let mut fields = output.splitn(3, '\n').map(String::from);
        let mut next = || fields.next().context("cannot read `git rev-list`");

        let author = Person { name: next()?, email: next()? };
        Ok(CommitMessage { text: next()?, author: Some(author) })
    }
}
