//! One set of tests that the guess has found.

use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;

/// The tests of one folder, and how they are run from there.
pub struct Suite {
    pub folder: RepoPath,
    pub setup: Option<String>,
    pub verify: String,
}

/// The suites of one language, or a sentence on tests that may be left out.
pub type Suites = Result<Vec<Suite>, String>;

impl Suite {
    pub fn new(folder: &RepoPath, setup: Option<&str>, verify: &str) -> Self {
        Self { folder: folder.clone(), setup: setup.map(str::to_owned), verify: verify.to_owned() }
    }

    pub fn seen_from_root(&self, line: &str) -> String {
        if self.folder == RepoPath::default() {
            return line.to_owned();
        }
        format!("(cd ./{} && {line})", shell(self.folder.text()))
    }
}
