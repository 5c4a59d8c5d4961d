//! The commands that `init --minimal` guesses.

use crate::lab::Lab;

const HAS_TESTS: &str = r#"'{"scripts": {"test": "jest"}}'"#;

/// The value of `key` that is guessed after `files` have been made; empty if there is none.
fn guessed(files: &str, key: &str) -> String {
    let lab = Lab::new().then("r", &format!("{files}; git add -A; git commit -qm project"));
    lab.sh("r", "git msd init --minimal; git msd init --minimal; git msd lint --strict");
    assert_eq!(lab.sh("r", "ls policy"), "commands.toml\nmsd.toml");
    let commands: toml::Table = lab.read("r/policy/commands.toml").parse().unwrap();
    commands.get(key).and_then(toml::Value::as_str).unwrap_or_default().to_owned()
}

#[test]
fn the_guess_tests_every_part_of_the_project() {
    let workspace = r#"'{"workspaces": ["p/*"], "scripts": {"test": "jest"}}'"#;
    for (files, verify) in [
        (
            "put Cargo.toml; put Cargo.lock; put fuzz/Cargo.toml; put pyproject.toml".into(),
            "cargo test --locked",
        ),
        ("put Cargo.toml '[workspace]'; put core/Cargo.toml".into(), "cargo test --workspace"),
        (
            "put go.mod; put a_test.go; put v2/go.mod; put v2/a_test.go".into(),
            "go test ./... && (cd ./v2 && go test ./...)",
        ),
        (format!("put pnpm-lock.yaml; put package.json {HAS_TESTS}"), "pnpm test"),
        (
            format!("put package.json {workspace}; put p/a/package.json {HAS_TESTS}"),
            "npm test && npm test --workspaces --if-present",
        ),
        (
            format!("put api/setup.py; put api/tests/test_a.py; put web/package.json {HAS_TESTS}"),
            "(cd ./api && .venv/bin/python -m pytest) && (cd ./web && npm test)",
        ),
    ] {
        assert_eq!(guessed(&files, "verify"), verify, "{files}");
    }
}

#[test]
fn python_gets_its_own_virtualenv_with_what_the_tests_need() {
    for (files, part) in [
        ("put setup.py", "python3 -m venv .venv"),
        ("put setup.py; put requirements/test.txt pytest-cov", "-e . -r requirements/test.txt"),
        (
            "put pyproject.toml '[project.optional-dependencies]' 'dev = [\"pytest\"]'",
            "-e '.[dev]'",
        ),
        (
            "put uv.lock; put pyproject.toml '[dependency-groups]' 'tests = [\"pytest\"]'",
            "uv sync --locked --group tests",
        ),
    ] {
        let setup = guessed(&format!("put tests/test_a.py; {files}"), "setup");
        assert!(setup.contains(part), "{setup}");
    }
}

#[test]
fn there_is_no_verify_where_some_tests_would_be_left_out() {
    for files in [
        "put package.json {}",
        "put Cargo.toml; put web/package.json {}; put web/a.test.js",
        "put setup.py; put app/tests.py",
    ] {
        assert_eq!(guessed(files, "verify"), "", "{files}");
    }
}

#[test]
fn a_single_file_of_tests_is_named_to_pytest() {
    assert_eq!(
        guessed("put setup.py; put test.py", "verify"),
        ".venv/bin/python -m pytest test.py"
    );
}
