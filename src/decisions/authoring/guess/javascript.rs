//! The suites of npm, pnpm, Yarn and Bun.

use super::suite::{Suite, Suites};
use super::survey::Survey;
use crate::base::repo_path::RepoPath;

struct Manager {
    known_by: &'static [&'static str],
    install: &'static str,
    test: &'static str,
    /// Runs the script of each member of a workspace that has one.
    test_members: &'static str,
}

const NPM: Manager = Manager {
    known_by: &[],
    install: "npm install --no-package-lock",
    test: "npm test",
    test_members: "npm test --workspaces --if-present",
};
const BUN: Manager = Manager {
    known_by: &["bun.lock"],
    install: "bun install --frozen-lockfile",
    test: "bun run test",
    test_members: "bun run --filter '*' test",
};

/// The first that fits counts.
const MANAGERS: &[Manager] = &[
    Manager {
        known_by: &["pnpm-lock.yaml"],
        install: "pnpm install --frozen-lockfile",
        test: "pnpm test",
        test_members: "pnpm --recursive test",
    },
    Manager {
        known_by: &["yarn.lock", ".yarnrc.yml"],
        install: "yarn install --immutable",
        test: "yarn test",
        test_members: "yarn workspaces foreach --all --exclude . run test",
    },
    Manager {
        known_by: &["yarn.lock"],
        install: "yarn install --frozen-lockfile",
        test: "yarn test",
        test_members: "yarn workspaces run test",
    },
    BUN,
    Manager { known_by: &["bun.lockb"], ..BUN },
    Manager { known_by: &["package-lock.json"], install: "npm ci", ..NPM },
];

/// A script that has one of these words runs those of the workspace's members.
const RECURSIVE: &[&str] =
    &["--recursive", "--workspaces", "-r", "-ws", "lerna", "nx", "turbo", "workspaces"];

pub fn suites(survey: &Survey<'_>) -> Suites {
    let packages = survey.folders_with(&["package.json"]);
    let mut suites = Vec::new();
    let mut workspaces: Vec<&RepoPath> = Vec::new();
    for folder in &packages {
        if workspaces.iter().any(|root| folder.is_within(root)) && manager(survey, folder).is_none()
        {
            continue;
        }
        let manager = manager(survey, folder).unwrap_or(&NPM);
        let script = test_script(survey, folder);
        let mut verify = Vec::from_iter(script.as_ref().map(|_| manager.test));

        if is_workspace(survey, folder) {
            workspaces.push(folder);
            let mut members =
                packages.iter().filter(|member| *member != folder && member.is_within(folder));
            let is_recursive = script
                .iter()
                .flat_map(|script| script.split_whitespace())
                .any(|word| RECURSIVE.contains(&word));
            if !is_recursive && members.any(|member| test_script(survey, member).is_some()) {
                verify.push(manager.test_members);
            }
        }
        if !verify.is_empty() {
            suites.push(Suite::new(folder, Some(manager.install), &verify.join(" && ")));
        }
    }

    let root = RepoPath::default();
    let is_left_out = |path: &&RepoPath| {
        is_test(path) && !suites.iter().any(|suite| path.is_within(&suite.folder))
    };
    match survey.within(&root).find(is_left_out) {
        Some(test) if packages.iter().any(|package| test.is_within(package)) => {
            Err(format!("no `test` script of a package.json runs {test}"))
        }
        _ => Ok(suites),
    }
}

fn manager(survey: &Survey<'_>, folder: &RepoPath) -> Option<&'static Manager> {
    MANAGERS.iter().find(|manager| manager.known_by.iter().all(|name| survey.has(folder, name)))
}

/// The one that `npm init` writes tests nothing.
fn test_script(survey: &Survey<'_>, folder: &RepoPath) -> Option<String> {
    let package = survey.json(folder, "package.json");
    package["scripts"]["test"]
        .as_str()
        .filter(|script| !script.contains("no test specified"))
        .map(str::to_owned)
}

fn is_workspace(survey: &Survey<'_>, folder: &RepoPath) -> bool {
    survey.json(folder, "package.json").get("workspaces").is_some()
        || survey
            .text(folder, "pnpm-workspace.yaml")
            .lines()
            .any(|line| line.starts_with("packages:"))
}

fn is_test(path: &RepoPath) -> bool {
    let stem = path.stem();
    path.has_extension(&["cjs", "js", "jsx", "mjs", "ts", "tsx"])
        && (stem.ends_with(".test") || stem.ends_with(".spec"))
}
