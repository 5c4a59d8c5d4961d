//! The suites of Python. Each gets a virtualenv in its own checkout, so that it imports that checkout's code.

use serde_json::Value;

use super::suite::{Suite, Suites};
use super::survey::Survey;
use crate::base::escape::shell;
use crate::base::repo_path::RepoPath;

const MANIFESTS: &[&str] =
    &["manage.py", "pyproject.toml", "requirements.txt", "setup.cfg", "setup.py"];

const MAKE_VIRTUALENV: &str = "python3 -m venv .venv && echo '*' > .venv/.gitignore";
const PYTHON: &str = ".venv/bin/python";

pub fn suites(survey: &Survey<'_>) -> Suites {
    let root = RepoPath::default();
    let projects = survey.folders_with(MANIFESTS);
    let mut tested = Vec::new();
    for test in survey.within(&root).filter(|path| is_test(path)) {
        let project = projects.iter().rfind(|project| test.is_within(project)).unwrap_or(&root);
        if !tested.contains(&project) {
            tested.push(project);
        }
    }

    if tested.is_empty() {
        return unusual_suite(survey, &projects);
    }
    tested.sort();
    Ok(tested.into_iter().map(|folder| suite(survey, folder, "")).collect())
}

/// For a project whose tests have no name that pytest looks for. One file at its top can be named.
fn unusual_suite(survey: &Survey<'_>, projects: &[RepoPath]) -> Suites {
    let is_unusual_test = |path: &&RepoPath| {
        let is_named_so =
            ["test", "tests"].contains(&&*path.stem()) || path.parent().name() == "tests";
        path.has_extension(&["py"])
            && is_named_so
            && projects.iter().any(|project| path.is_within(project))
    };
    let root = RepoPath::default();
    match survey.within(&root).filter(is_unusual_test).collect::<Vec<_>>()[..] {
        [] => Ok(Vec::new()),
        [only] if projects.contains(&only.parent()) && !survey.has(&only.parent(), "manage.py") => {
            Ok(vec![suite(survey, &only.parent(), &format!(" {}", shell(only.name())))])
        }
        [first, ..] => Err(format!("pytest would not find {first}, which looks like a test")),
    }
}

fn is_test(path: &RepoPath) -> bool {
    let stem = path.stem();
    path.has_extension(&["py"]) && (stem.starts_with("test_") || stem.ends_with("_test"))
}

/// `arguments` go after the command that runs the tests.
fn suite(survey: &Survey<'_>, folder: &RepoPath, arguments: &str) -> Suite {
    let project = survey.toml(folder, "pyproject.toml");
    let is_locked_by_uv = folder
        .ancestors()
        .chain([RepoPath::default()])
        .any(|folder| survey.has(&folder, "uv.lock"));
    let (setup, verify) = if is_locked_by_uv {
        with_uv(&project)
    } else if survey.has(folder, "poetry.lock") {
        with_poetry(&project)
    } else {
        with_pip(survey, folder, &project)
    };
    Suite::new(folder, Some(&setup), &(verify + arguments))
}

/// Whether a list or a table of requirements names pytest or one of its plugins.
fn has_pytest(requirements: &Value) -> bool {
    requirements.to_string().to_lowercase().contains("\"pytest")
}

/// Of a table of groups or extras, the one that has pytest. One that is only for the tests comes first.
fn group_with_pytest(groups: &Value) -> Option<String> {
    let fitting = groups.as_object()?.iter().filter(|(_, group)| has_pytest(group));
    fitting.map(|(name, _)| name).min_by_key(|name| !name.starts_with("test")).map(shell)
}

fn has_extras(project: &Value) -> bool {
    project["project"]["optional-dependencies"].is_object()
        || project["tool"]["poetry"]["extras"].is_object()
}

fn with_uv(project: &Value) -> (String, String) {
    let mut setup = String::from("uv sync --locked");
    let extra = group_with_pytest(&project["project"]["optional-dependencies"]);
    if has_extras(project) && project["tool"]["uv"]["conflicts"].is_null() {
        setup += " --all-extras";
    } else if let Some(extra) = &extra {
        setup += &format!(" --extra {extra}");
    }
    let group = group_with_pytest(&project["dependency-groups"]);
    if let Some(group) = group.as_ref().filter(|group| *group != "dev") {
        setup += &format!(" --group {group}");
    }

    let is_declared = extra.or(group).is_some()
        || has_pytest(&project["project"])
        || has_pytest(&project["tool"]["uv"]);
    let verify = if is_declared {
        "uv run --no-sync pytest"
    } else {
        "uv run --no-sync --with pytest pytest"
    };
    (setup, verify.into())
}

fn with_poetry(project: &Value) -> (String, String) {
    let mut setup = String::from("poetry install");
    if has_extras(project) {
        setup += " --all-extras";
    }
    let groups = &project["tool"]["poetry"]["group"];
    let group =
        group_with_pytest(groups).or_else(|| group_with_pytest(&project["dependency-groups"]));
    if let Some(group) = group.filter(|group| groups[group]["optional"] == true) {
        setup += &format!(" --with {group}");
    }
    (setup, "poetry run pytest".into())
}

fn with_pip(survey: &Survey<'_>, folder: &RepoPath, project: &Value) -> (String, String) {
    let mut steps = vec![MAKE_VIRTUALENV.to_owned()];
    let mut wanted = Vec::new();

    let extra = group_with_pytest(&project["project"]["optional-dependencies"]);
    let is_package = project["project"].is_object()
        || project["build-system"].is_object()
        || survey.has(folder, "setup.py");
    match &extra {
        Some(extra) => wanted.push(format!("-e '.[{extra}]'")),
        None if is_package => wanted.push("-e .".into()),
        None => {}
    }
    if survey.has(folder, "requirements.txt") {
        wanted.push("-r requirements.txt".into());
    }

    let mut is_declared = true;
    if let Some(group) = group_with_pytest(&project["dependency-groups"]) {
        // pip reads these groups from version 25.1.
        steps.push(format!("{PYTHON} -m pip install --quiet 'pip>=25.1'"));
        wanted.push(format!("--group {group}"));
    } else if let Some(file) = requirements_with_pytest(survey, folder).filter(|_| extra.is_none())
    {
        wanted.extend((file != "requirements.txt").then(|| format!("-r {}", shell(file))));
    } else {
        is_declared = extra.is_some();
    }

    let is_for_django = !is_declared && survey.has(folder, "manage.py");
    wanted.extend((!is_declared && !is_for_django).then(|| "pytest".into()));
    if !wanted.is_empty() {
        steps.push(format!("{PYTHON} -m pip install --quiet {}", wanted.join(" ")));
    }
    (
        steps.join(" && "),
        format!("{PYTHON} {}", if is_for_django { "manage.py test" } else { "-m pytest" }),
    )
}

/// Its path from `folder`. One that is only for the tests comes first.
fn requirements_with_pytest(survey: &Survey<'_>, folder: &RepoPath) -> Option<String> {
    let lists = survey
        .within(folder)
        .filter(|path| path.has_extension(&["txt"]))
        .map(|path| path.seen_from(folder));
    lists
        .filter(|path| {
            path.contains("requirements")
                && survey.text(folder, path).lines().any(|line| line.starts_with("pytest"))
        })
        .min_by_key(|path| (!path.contains("test"), path.len()))
}
