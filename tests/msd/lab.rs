//! The fixture: a throwaway folder with a repository `r`, and a shell in a cleared environment.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-msd");

/// `put FILE [LINE…]` writes a file, `ci FILE [LINE…]` also commits it, `swap FILE SED` edits one,
/// and `hook NAME CODE` writes a git hook.
pub const PRELUDE: &str = r#"set -e
put() { f=$1; shift; mkdir -p "$(dirname "$f")"; [ $# = 0 ] && set -- "$f"; printf '%s\n' "$@" > "$f"; }
ci() { put "$@"; git add -f -- "$1"; git commit -qm "write $1"; }
swap() { sed "$2" "$1" > .swapped; mv .swapped "$1"; }
hook() { h=$(git rev-parse --git-common-dir)/hooks/$1; put "$h" '#!/bin/sh' "$2"; chmod +x "$h"; }
"#;

pub struct Lab {
    pub root: PathBuf,
    _folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { root: folder.path().canonicalize().unwrap(), _folder: folder }
    }

    /// `r` on `main`, with one commit.
    pub fn new() -> Self {
        Self::with_init("-b main")
    }

    pub fn with_init(options: &str) -> Self {
        let lab = Self::empty();
        let files = "put README.md; put src/main.rs; put .gitignore .env target/ ignored/";
        lab.sh(".", &format!("git init -q --template= {options} r; cd r; {files}; git add .; git commit -qm start"));
        lab
    }

    /// With `w` on `agent-a`, as a host would make it, and `main` one commit ahead.
    pub fn behind() -> Self {
        Self::new().then("r", "git worktree add -q ../w -b agent-a; ci later")
    }

    /// With `r` on `phase`, and `w` forked from a `main` that has diverged from it.
    pub fn diverged() -> Self {
        Self::new().then("r", "git branch phase; ci on-main; git worktree add -q ../w -b agent-a; git switch -q phase; ci on-phase")
    }

    /// With `w` dispatched as `a`.
    pub fn dispatched(options: &str) -> Self {
        Self::new().then("r", &format!("git msd dispatch a --path ../w {options}"))
    }

    /// With `w` dispatched as `a`, and one commit in it.
    pub fn worked() -> Self {
        Self::dispatched("").then("w", "ci work")
    }

    /// With the starter policy committed.
    pub fn governed() -> Self {
        Self::new().then("r", "git msd init; git add .; git commit -qm policy")
    }

    /// With these lines as the committed commands.toml, which nobody has trusted yet.
    pub fn with_commands(lines: &str) -> Self {
        let lab = Self::governed();
        lab.write("r/policy/commands.toml", lines);
        lab.then("r", "git add .; git commit -qm commands")
    }

    pub fn trusting(lines: &str) -> Self {
        Self::with_commands(lines).then("r", "git msd trust")
    }

    /// Dispatches `name` into the folder of that name, and runs `script` there.
    #[track_caller]
    pub fn work(&self, name: &str, script: &str) -> &Self {
        self.sh("r", &format!("git msd dispatch {name} --path ../{name} --no-setup --task 'Do {name}'; cd ../{name}; {script}"));
        self
    }

    /// How many lines a file has; none if it is absent.
    pub fn count(&self, path: &str) -> usize {
        std::fs::read_to_string(self.root.join(path)).unwrap_or_default().lines().count()
    }

    /// Runs the commands of a finding's `next`, each where the one who may run it stands.
    #[track_caller]
    pub fn follow(&self, finding: &Value) {
        let steps = finding["next"].as_array().unwrap();
        assert!(!steps.is_empty(), "no command in {finding}");
        for step in steps {
            let argv: Vec<_> = step["argv"]
                .as_array()
                .unwrap()
                .iter()
                .map(|word| word.as_str().unwrap())
                .collect();
            let folder = match step["who"].as_str().unwrap() {
                "owner" => "r".to_owned(),
                _ => self.sh("r", &format!("git msd path {}", finding["worktree"])),
            };
            Run::of(self.command(&folder, argv[0]).args(&argv[1..]), b"").ok();
        }
    }

    /// The guard's answer to a shell line in `folder`.
    pub fn guard(&self, folder: &str, line: &str) -> Run {
        let payload = serde_json::json!({"cwd": self.root.join(folder), "tool_name": "Bash", "tool_input": {"command": line}});
        self.feed(folder, &["guard"], payload.to_string())
    }

    /// The gate's folder.
    #[track_caller]
    pub fn gate(&self) -> String {
        self.sh("r", "dirname \"$(cat .git/msd/gate/gitdir)\"")
    }

    pub fn then(self, folder: &str, script: &str) -> Self {
        self.sh(folder, script);
        self
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let path = format!(
            "{}:{}/tests/bin:{}",
            Path::new(BINARY).parent().unwrap().display(),
            env!("CARGO_MANIFEST_DIR"),
            std::env::var("PATH").unwrap()
        );
        let fixed = [
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_AUTHOR_NAME", "Test"),
            ("GIT_AUTHOR_EMAIL", "test@example.invalid"),
            ("GIT_COMMITTER_NAME", "Test"),
            ("GIT_COMMITTER_EMAIL", "test@example.invalid"),
            ("GIT_AUTHOR_DATE", "2026-01-01T00:00:00Z"),
            ("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z"),
            ("GIT_EDITOR", "true"),
            ("GIT_ALLOW_PROTOCOL", "file"),
        ];
        let own = [("PATH", path), ("HOME", self.root.join("home").display().to_string())];
        let ceiling =
            ("GIT_CEILING_DIRECTORIES", self.root.parent().unwrap().display().to_string());
        fixed
            .map(|(name, value)| (name, value.to_owned()))
            .into_iter()
            .chain(own)
            .chain([ceiling])
            .collect()
    }

    pub fn command(&self, folder: &str, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root.join(folder)).env_clear().envs(self.environment());
        command
    }

    pub fn try_sh(&self, folder: &str, script: &str) -> Run {
        Run::of(self.command(folder, "sh").args(["-c", &format!("{PRELUDE}{script}")]), b"")
    }

    /// What a script prints. It must succeed, and if it does not, the trace shows where it stopped.
    #[track_caller]
    pub fn sh(&self, folder: &str, script: &str) -> String {
        let run = self.try_sh(folder, &format!("set -x\n{script}"));
        assert_eq!(run.code, 0, "{script}\n{}{}", run.stdout, run.stderr);
        run.stdout.trim_end().to_owned()
    }

    /// `git msd ARGS --format json`, where `args` is shell text.
    pub fn msd(&self, folder: &str, args: &str) -> Run {
        self.try_sh(folder, &format!("git msd --format json {args}"))
    }

    /// The binary itself, with exactly these arguments and this input.
    pub fn feed(&self, folder: &str, args: &[&str], input: impl AsRef<[u8]>) -> Run {
        Run::of(self.command(folder, BINARY).args(args), input.as_ref())
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        std::fs::write(self.root.join(path), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).expect(path).trim_end().to_owned()
    }

    #[track_caller]
    pub fn read_bytes(&self, path: &str) -> Vec<u8> {
        std::fs::read(self.root.join(path)).expect(path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    #[track_caller]
    pub fn rev(&self, folder: &str, revision: &str) -> String {
        self.sh(folder, &format!("git rev-parse --verify {revision}"))
    }

    /// The row of `status` for a worktree.
    #[track_caller]
    pub fn row(&self, name: &str) -> Value {
        let status = self.msd("r", "status").json();
        status["worktrees"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .unwrap_or_else(|| panic!("{status:#}"))
            .clone()
    }

    /// The events of `log ARGS`, each as its kind and its name.
    #[track_caller]
    pub fn events(&self, args: &str) -> Vec<String> {
        let log = self.msd("r", &format!("log {args}")).ok().json();
        let words = |event: &Value| {
            format!("{} {}", event["kind"].as_str().unwrap(), event["name"].as_str().unwrap())
        };
        log["events"].as_array().unwrap().iter().map(words).collect()
    }

    /// Every file of the lab with its bytes.
    pub fn bytes(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut files, mut pending) = (BTreeMap::new(), vec![self.root.clone()]);
        while let Some(path) = pending.pop() {
            if path.is_dir() && !path.is_symlink() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            }
            files.insert(path.clone(), std::fs::read(path).unwrap_or_default());
        }
        files
    }

    /// A checkout's HEAD, index and files, and whether a merge is under way.
    pub fn checkout_state(&self, folder: &str) -> String {
        let git = "git rev-parse HEAD --symbolic-full-name HEAD; git ls-files -s; git rev-parse -q --verify MERGE_HEAD || true";
        self.sh(
            folder,
            &format!("{git}; find . -name .git -prune -o -type f -exec cksum {{}} + | sort"),
        )
    }

    /// Drops whatever no ref holds.
    pub fn collect_garbage(&self) {
        self.sh("r", "git reflog expire --expire=now --all; git gc -q --prune=now");
    }
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The program may refuse before it has read everything.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    pub fn findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().unwrap().clone()
    }

    pub fn has(&self, code: &str) -> bool {
        self.findings().iter().any(|finding| finding["code"] == code)
    }

    /// Asserts that the command gave an answer, and that `code` is no part of it. `status` exits 0
    /// whatever it finds, so a check that failed to run must not pass for one that found nothing.
    #[track_caller]
    pub fn lacks(self, code: &str) {
        let run = self.ok();
        let is_unwanted =
            |finding: &Value| finding["code"] == code || finding["severity"] == "error";
        assert!(!run.findings().iter().any(is_unwanted), "{}", run.stdout);
    }

    #[track_caller]
    pub fn finding(&self, code: &str) -> Value {
        self.findings()
            .into_iter()
            .find(|finding| finding["code"] == code)
            .unwrap_or_else(|| panic!("no {code} in {}", self.stdout))
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts the exit code and the code of the first error, and returns that finding.
    #[track_caller]
    pub fn refused(self, exit: i32, code: &str) -> Value {
        let run = self.exits(exit);
        let first =
            run.findings().into_iter().find(|finding| finding["severity"] == "error").unwrap();
        assert_eq!(
            (&first["code"], &run.json()["ok"]),
            (&code.into(), &false.into()),
            "{}",
            run.stdout
        );
        first
    }
}

#[track_caller]
pub fn assert_says(value: &Value, words: &str) {
    assert!(value.as_str().is_some_and(|text| text.contains(words)), "{value} lacks {words:?}");
}

/// A property-test runner with a fixed seed.
pub fn seeded(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(48),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..Config::default()
    })
}

/// A lab whose refs are in a reftable, which needs git 2.45. With an older git the test fails,
/// unless the one who runs it has said to leave such tests out.
pub fn with_reftable() -> Option<Lab> {
    if std::env::var_os("MSD_TEST_OLD_GIT").is_some() {
        return None;
    }
    let probe = Lab::empty().try_sh(".", "git init -q --ref-format=reftable r");
    assert_eq!(probe.code, 0, "this git has no reftable; set MSD_TEST_OLD_GIT=1 to go without");
    Some(Lab::with_init("-b main --ref-format=reftable"))
}
