//! Which files decide what passing means, and the target's copies of them.

use std::sync::LazyLock;

use crate::base::decode;
use crate::base::limits::SETTINGS_BYTES;
use crate::base::pattern::{GlobList, PathGlob};
use crate::base::repo_path::RepoPath;
use crate::finding::Result;
use crate::git::{Change, Oid, Repo, TreeEntry};
use crate::policy::Commands;
use crate::project_commands::{self, Mentions};

/// Each may lie in any folder.
const TESTS: &str = "test tests spec e2e testdata __tests__ __snapshots__ __mocks__ test.* tests.* test_*.* *_test.* *_tests.* \
    *_spec.* *.test.* *.spec.* *.test-d.* *.snap *.bats";

/// Adding one of these changes what passing means as much as editing one does.
const RUNNER_SETTINGS: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini setup.cfg noxfile.py .coveragerc \
    sitecustomize.py jest.config.* jest.setup.* setupTests.* vitest.config.* vitest.workspace.* vitest.setup.* vite.config.* .mocharc* \
    ava.config.* karma.conf.* playwright.config.* .nycrc* .c8rc* .npmrc .yarnrc .yarnrc.yml \
    pnpm-workspace.yaml .pnpmfile.* bunfig.toml GNUmakefile .rspec phpunit.xml* nextest.toml .cargo/config.toml";

/// The parts of a manifest that are a runner's settings. The rest is the work's own to change.
const IN_PACKAGE_JSON: &[&str] = &["scripts", "jest", "ava", "mocha", "tap", "c8", "nyc"];
const IN_PYPROJECT: &[&[&str]] = &[
    &["tool", "pytest"],
    &["tool", "coverage"],
    &["tool", "tox"],
    &["tool", "poetry", "plugins", "pytest11"],
    &["project", "entry-points", "pytest11"],
];

fn anywhere(names: &str) -> Vec<PathGlob> {
    names
        .split_whitespace()
        .filter_map(|name| PathGlob::try_from(format!("**/{name}")).ok())
        .collect()
}

static USUAL_TESTS: LazyLock<Vec<PathGlob>> = LazyLock::new(|| anywhere(TESTS));
static USUAL_SETTINGS: LazyLock<Vec<PathGlob>> = LazyLock::new(|| anywhere(RUNNER_SETTINGS));

#[derive(Clone, Copy, PartialEq)]
pub enum TestKind {
    Test,
    RunnerSettings,
    /// `verify` or a check names it. It may be a script of the tests, or the code that they test.
    Named,
}

/// A change to one such file.
#[derive(Clone)]
pub struct TestChange {
    pub change: Change,
    pub kind: TestKind,
    /// The file with the target's tests or settings in it; `None` if the target has no such file.
    pub restored: Option<TreeEntry>,
}

impl TestChange {
    /// A new test takes nothing away from the target's.
    pub fn is_new_test(&self) -> bool {
        self.kind == TestKind::Test && self.change.old.is_none()
    }
}

/// Those of the changes from `before` to `commit` that are to such files.
pub fn among(
    repo: &Repo,
    commands: &Commands,
    verify: Option<&str>,
    [before, commit]: [Oid; 2],
) -> Result<Vec<TestChange>> {
    let lines: Vec<_> = verify.into_iter().chain(commands.check_lines()).collect();
    let named = Mentions::in_script(&lines.join("\n"));

    let mut found = Vec::new();
    let scripts = scripts_of_package(repo, before).unwrap_or_default();
    for change in repo.changes(Some(before), commit)?.iter() {
        let path = &change.path;
        let whole = |kind| Some((kind, change.old));
        let test = match &commands.tests {
            Some(declared) if declared.covers(path) && USUAL_SETTINGS.covers(path) => {
                whole(TestKind::RunnerSettings)
            }
            Some(declared) => declared.covers(path).then_some((TestKind::Test, change.old)),
            None if USUAL_SETTINGS.covers(path) => whole(TestKind::RunnerSettings),
            None if USUAL_TESTS.covers(path) => whole(TestKind::Test),
            None if project_commands::is_manifest(path) => with_old_settings(repo, change)?
                .map(|entry| (TestKind::RunnerSettings, Some(entry))),
            None if change.old.is_some() && (named.has_file(path) || scripts.contains(path)) => {
                whole(TestKind::Named)
            }
            None => None,
        };
        found.extend(test.map(|(kind, restored)| TestChange {
            change: change.clone(),
            kind,
            restored,
        }));
    }
    Ok(found)
}

/// The work's manifest with the target's settings for the test runner, if the work has changed those.
fn with_old_settings(repo: &Repo, change: &Change) -> Result<Option<TreeEntry>> {
    let (Some(old), Some(new)) = (change.old, change.new) else { return Ok(None) };
    let text = |entry: TreeEntry| decode::text(&repo.blob(entry.id, SETTINGS_BYTES).ok()?).ok();
    let (Some(before), Some(after)) = (text(old), text(new)) else { return Ok(None) };

    let restored = match &*change.path.name() {
        "package.json" => package_with_old_settings(&before, &after),
        "pyproject.toml" => pyproject_with_old_settings(&before, &after),
        _ => None,
    };
    restored
        .map(|text| Ok(TreeEntry { id: repo.write_blob(text.into_bytes())?, ..new }))
        .transpose()
}

fn package_with_old_settings(before: &str, after: &str) -> Option<String> {
    let [before, after] =
        [before, after].map(|text| serde_json::from_str::<serde_json::Map<_, _>>(text).ok());
    let (before, after) = (before?, after?);
    let mut restored = after.clone();
    for &key in IN_PACKAGE_JSON {
        match before.get(key) {
            Some(value) => restored.insert(key.to_owned(), value.clone()),
            None => restored.shift_remove(key),
        };
    }
    (restored != after).then(|| format!("{:#}\n", serde_json::Value::Object(restored)))
}

fn pyproject_with_old_settings(before: &str, after: &str) -> Option<String> {
    let [before, after] = [before, after].map(|text| text.parse::<toml::Table>().ok());
    let (before, after) = (before?, after?);
    let mut restored = after.clone();
    for keys in IN_PYPROJECT {
        let (last, tables) = keys.split_last()?;
        let of = |manifest: &toml::Table| {
            tables
                .iter()
                .try_fold(manifest, |table, key| table.get(*key)?.as_table())?
                .get(*last)
                .cloned()
        };
        if of(&before) == of(&after) {
            continue;
        }
        let table = tables.iter().try_fold(&mut restored, |table, key| {
            table.entry(*key).or_insert(toml::Table::new().into()).as_table_mut()
        })?;
        match of(&before) {
            Some(value) => table.insert((*last).to_owned(), value),
            None => table.remove(*last),
        };
    }
    (restored != after).then(|| restored.to_string())
}

/// The shell scripts that the test scripts of the package.json in `commit` run.
fn scripts_of_package(repo: &Repo, commit: Oid) -> Option<Vec<RepoPath>> {
    let entry = repo.entry_at(commit, &RepoPath::new("package.json")).ok()??;
    let package: serde_json::Value =
        serde_json::from_str(&decode::text(&repo.blob(entry.id, SETTINGS_BYTES).ok()?).ok()?)
            .ok()?;
    let scripts = package["scripts"].as_object()?.iter().filter(|(name, _)| name.contains("test"));
    let words = scripts
        .filter_map(|(_, script)| script.as_str())
        .flat_map(|script| script.split([' ', ';']));
    Some(
        words
            .filter_map(RepoPath::normal)
            .filter(|path| path.has_extension(&["sh", "bash"]))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_names_are_tests_in_any_folder() {
        for path in [
            "tests/data/a.json",
            "pkg/a_test.go",
            "src/a.test.tsx",
            "test.js",
            "a/test_b.py",
            "src/__snapshots__/a.snap",
        ] {
            assert!(USUAL_TESTS.covers(&RepoPath::new(path)), "{path}");
        }
        for path in ["src/contest.py", "src/testing.py", "docs/latest/index.md"] {
            assert!(!USUAL_TESTS.covers(&RepoPath::new(path)), "{path}");
        }
    }

    #[test]
    fn only_the_runners_part_of_a_manifest_is_put_back() {
        let before = r#"{"scripts": {"test": "jest"}, "version": "1"}"#;
        assert_eq!(package_with_old_settings(before, &before.replace('1', "2")), None);
        let restored = package_with_old_settings(
            before,
            r#"{"scripts": {"test": "true"}, "jest": {}, "version": "2"}"#,
        )
        .unwrap();
        assert_eq!(
            restored.replace([' ', '\n'], ""),
            r#"{"scripts":{"test":"jest"},"version":"2"}"#
        );

        assert_eq!(pyproject_with_old_settings("a = 1", "a = 2"), None);
        let restored =
            pyproject_with_old_settings("a = 1", "a = 2\ntool.pytest.addopts = '-k none'").unwrap();
        assert!(restored.contains("a = 2") && !restored.contains("pytest"));
    }
}
