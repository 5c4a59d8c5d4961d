//! The project's own policy and records, embedded: the defaults, and what `init` starts from.

use std::sync::OnceLock;

use serde::de::DeserializeOwned;

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $path)))),*]
    };
}

pub const FILES: &[(&str, &str)] = embed![
    "policy/msd.toml",
    "policy/roles.toml",
    "policy/worktrees.toml",
    "policy/state.toml",
    "decisions/0001-executor-and-delegate-roles.md",
    "decisions/0001-executor-and-delegate-roles.toml",
    "decisions/0002-ask-git-which-branch-holds-the-work.md",
    "decisions/0002-ask-git-which-branch-holds-the-work.toml",
    "decisions/0003-state-rides-the-branch.md",
    "decisions/0003-state-rides-the-branch.toml",
    "decisions/0004-align-before-work.md",
    "decisions/0004-align-before-work.toml",
    "decisions/0005-check-core-bare-after-delegation.md",
    "decisions/0005-check-core-bare-after-delegation.toml",
    "out-of-scope/delegated-planning.md",
    "out-of-scope/delegated-planning.toml",
    "out-of-scope/executor-self-repair.md",
    "out-of-scope/executor-self-repair.toml",
];

/// One built-in policy file, parsed when a default is first needed.
pub struct Defaults<T> {
    path: &'static str,
    parsed: OnceLock<T>,
}

impl<T: DeserializeOwned> Defaults<T> {
    pub const fn new(path: &'static str) -> Self {
        Self { path, parsed: OnceLock::new() }
    }

    pub fn get(&self) -> &T {
        self.parsed.get_or_init(|| {
            let text = FILES.iter().find(|file| file.0 == self.path).map_or("", |file| file.1);
            toml::from_str(text).expect("the built-in policy is valid")
        })
    }

    /// A repository's own value, or else the built-in one.
    pub fn or<'a, V>(&'a self, own: &'a T, key: impl Fn(&'a T) -> &'a Option<V>) -> &'a V {
        key(own)
            .as_ref()
            .or_else(|| key(self.get()).as_ref())
            .expect("the built-in policy sets every key")
    }
}
