//! What to do about a finding: words for a person, and the commands in them as data.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::escape::shell;

/// Who may run a command.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Who {
    Owner,
    /// In the worktree that the finding is about.
    Worker,
}

/// A command that can be run as it stands. It is displayed as a shell line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Next {
    pub who: Who,
    argv: Vec<String>,
}

impl Next {
    /// Any program. `words` are fixed text, split at spaces.
    pub fn new(who: Who, words: &str) -> Self {
        Self { who, argv: Vec::new() }.with(words)
    }

    /// One of the owner's `git msd` commands.
    pub fn owner(words: &str) -> Self {
        Self::new(Who::Owner, "git msd").with(words)
    }

    /// One of a worker's `git msd` commands.
    pub fn worker(words: &str) -> Self {
        Self::new(Who::Worker, "git msd").with(words)
    }

    /// Adds fixed words.
    pub fn with(&self, words: &str) -> Self {
        words.split_whitespace().fold(self.clone(), Self::arg)
    }

    /// Adds one argument, whatever text it holds.
    pub fn arg(mut self, argument: impl fmt::Display) -> Self {
        self.argv.push(argument.to_string());
        self
    }

    /// The same git command, as if started in `folder`.
    pub fn in_folder(&self, folder: &Path) -> Self {
        let mut command = self.clone();
        command.argv.splice(1..1, ["-C".to_owned(), folder.display().to_string()]);
        command
    }

    pub fn steps(&self) -> &[Self] {
        std::slice::from_ref(self)
    }
}

impl fmt::Display for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = self.argv.iter().map(shell).collect();
        f.write_str(&words.join(" "))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hint {
    text: String,
    /// The commands of its first way out, in order. The text may mention other ways.
    steps: Vec<Next>,
}

impl Hint {
    pub fn new(text: String, steps: &[&[Next]]) -> Self {
        Self { text, steps: steps.concat() }
    }

    pub fn steps(&self) -> &[Next] {
        &self.steps
    }

    /// Whether following it takes the owner.
    pub fn is_for_owner(&self) -> bool {
        self.steps.iter().any(|step| step.who == Who::Owner)
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<String> for Hint {
    fn from(text: String) -> Self {
        Self::new(text, &[])
    }
}

impl From<&str> for Hint {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Next> for Hint {
    fn from(next: Next) -> Self {
        Self::new(format!("`{next}`"), &[next.steps()])
    }
}

/// Formats a [`Hint`]. Each positional argument is a [`Next`] or another hint, and is a step of the
/// way out. A command that the text names inline, as in `{abandon}`, is only mentioned.
macro_rules! hint {
    ($text:literal $(, $step:expr)* $(,)?) => {
        $crate::finding::Hint::new(format!($text $(, $step)*), &[$($step.steps()),*])
    };
}

pub(crate) use hint;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_way_out_is_a_step_and_an_argument_stays_one_word() {
        let land = Next::owner("land").arg("a b").with("--accept reverted");
        let abandon = Next::owner("reap --abandon").arg("a b");
        let hint = hint!("`{}`, or `{abandon}`", land);

        assert_eq!(
            hint.to_string(),
            "`git msd land 'a b' --accept reverted`, or `git msd reap --abandon 'a b'`"
        );
        assert_eq!(hint.steps().len(), 1);
        assert_eq!(hint.steps()[0].argv, ["git", "msd", "land", "a b", "--accept", "reverted"]);
    }
}
