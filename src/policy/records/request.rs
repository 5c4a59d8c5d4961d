//! References to issues and pull requests.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IssueRef {
    /// The repository's name without its owner, in lower case; `None` for a bare `#12`.
    pub repository: Option<String>,
    pub number: u64,
}

impl IssueRef {
    /// Every `#12`, `name#12` and issue, pull request or discussion URL in the text.
    pub fn all_in(text: &str) -> Vec<Self> {
        let is_edge = |c: char| c.is_whitespace() || "()[]<>,;\"'`*".contains(c);
        text.split(is_edge).flat_map(Self::in_word).collect()
    }

    fn in_word(word: &str) -> Vec<Self> {
        if word.contains("://") {
            let parts: Vec<_> = word.split('/').filter(|part| *part != "-").collect();
            let kinds = ["issues", "pull", "discussions", "merge_requests"];
            let at =
                parts.windows(3).find(|parts| kinds.contains(&parts[1].to_lowercase().as_str()));
            return at.and_then(|parts| Self::new(parts[0], parts[2])).into_iter().collect();
        }

        let pieces: Vec<_> = word.split('#').collect();
        pieces
            .windows(2)
            .filter_map(|pair| Self::new(pair[0].rsplit('/').next()?, pair[1]))
            .collect()
    }

    fn new(repository: &str, rest: &str) -> Option<Self> {
        let digits = rest.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
        let name = repository.to_lowercase();
        let named = !["", "pr", "issue"].contains(&name.as_str());
        Some(Self { repository: named.then_some(name), number: digits.parse().ok()? })
    }

    /// Whether both mean one request, where a bare number is one of the repository `home`.
    pub fn is_same(&self, other: &Self, home: Option<&str>) -> bool {
        let names = (self.repository.as_deref().or(home), other.repository.as_deref().or(home));
        self.number == other.number && names.0.zip(names.1).is_none_or(|(one, other)| one == other)
    }
}

impl fmt::Display for IssueRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.repository.as_deref().unwrap_or_default(), self.number)
    }
}
