//! `git msd` against plain git, in repositories that it builds:
//! `cargo bench --bench speed -- [usual|large|tree|scale|night|lifecycle [REPOSITORY]]`.

mod lifecycle;
mod measure;
mod night;
mod repository;
mod scale;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use measure::{Job, compare, msd, run};
use repository::{do_git, git, source};

const FILES: usize = 3000;
const TASK_FILES: usize = 90;

struct Size {
    name: &'static str,
    worktrees: usize,
    records: usize,
    commits: usize,
}

const SIZES: [Size; 2] = [
    Size { name: "usual", worktrees: 30, records: 100, commits: 10_000 },
    Size { name: "large", worktrees: 300, records: 1000, commits: 100_000 },
];

fn main() {
    // Cargo adds `--bench`.
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with("--")).collect();
    let is_wanted = |name: &str| args.first().is_none_or(|wanted| wanted == name);

    if is_wanted("lifecycle") {
        lifecycle::measure(measure::scratch_folder().path(), args.get(1).map(String::as_str));
    }
    if is_wanted("night") {
        night::measure(measure::scratch_folder().path());
    }
    if is_wanted("scale") {
        scale::measure(measure::scratch_folder().path());
    }
    if is_wanted("tree") {
        tree::measure(measure::scratch_folder().path());
    }
    for size in SIZES.iter().filter(|size| is_wanted(size.name)) {
        let folder = measure::scratch_folder();
        println!(
            "\n{}: {} worktrees, {} more records, {} commits",
            size.name, size.worktrees, size.records, size.commits
        );
        let (primary, worktrees) = build(folder.path(), size);
        measure::header();
        workers(&primary, &worktrees[0]);
        status(&primary, &worktrees);
    }
}

fn tasks(number: usize, status: &str) -> (String, String) {
    (
        format!(".project/tasks/tasks-{}.md", number % TASK_FILES),
        format!(
            "---\nstatus: {status}\n---\n- [x] T001 one\n{}",
            "- [ ] T002 another\n".repeat(20)
        ),
    )
}

/// The files of one commit. The last one brings the sources, the task files and the records.
fn files_of(commit: usize, size: &Size) -> Vec<(String, String)> {
    let mut files = vec![("history".to_owned(), commit.to_string())];
    if commit + 1 < size.commits {
        return files;
    }

    files.extend((0..FILES).map(|number| (source(number), format!("// {number}\n"))));
    files.extend((0..TASK_FILES).map(|number| tasks(number, "ready")));
    for number in 0..size.records {
        let record = format!("# Idea {number}\n\n## Why\n\nIt is upkeep.\n");
        let sidecar = format!("[[forbid]]\nid = 'idea-{number}'\npaths = ['idea-{number}/**']\n");
        files.push((format!("out-of-scope/idea-{number}.md"), record));
        files.push((format!("out-of-scope/idea-{number}.toml"), sidecar));
    }
    files
}

/// Each worktree has a commit and a task file in progress, and main has moved on by ten commits.
fn build(folder: &Path, size: &Size) -> (PathBuf, Vec<PathBuf>) {
    let primary = folder.join("r");
    repository::import(folder, (0..size.commits).map(|commit| files_of(commit, size)));
    run(&mut msd(&primary, "init"), 0);
    do_git(&primary, &["add .", "commit -m policy"]);
    let worktrees: Vec<_> =
        (0..size.worktrees).map(|number| folder.join(format!("r.worktrees/w{number}"))).collect();
    for (number, worktree) in worktrees.iter().enumerate() {
        run(&mut msd(&primary, &format!("dispatch w{number}")), 0);
        std::fs::write(worktree.join(source(number)), "work\n").unwrap();
        do_git(worktree, &["commit -am work"]);
        let (path, text) = tasks(number, "in-progress");
        std::fs::write(worktree.join(path), text).unwrap();
    }
    do_git(&primary, &["worktree add ../host -b agent-host"]);
    for number in 0..10 {
        std::fs::write(primary.join(source(FILES - 1 - number)), "later\n").unwrap();
        do_git(&primary, &["commit -am later"]);
    }
    // An index as young as its files would make the baseline's git read them all.
    std::thread::sleep(std::time::Duration::from_secs(2));
    (primary, worktrees)
}

/// A hook on a shell line, for which it must exit with `code`.
fn hook(worktree: &Path, name: &str, line: &str, code: i32) -> Job<'static> {
    let file = worktree.with_file_name("payload.json");
    let payload =
        serde_json::json!({"cwd": worktree, "tool_name": "Bash", "tool_input": {"command": line}});
    std::fs::write(&file, payload.to_string()).unwrap();

    let mut hook = msd(worktree, name);
    Job::new(move || run(hook.stdin(std::fs::File::open(&file).unwrap()), code))
}

fn workers(primary: &Path, worktree: &Path) {
    let mut rev_parse = Job::of(git(worktree, "rev-parse HEAD"));
    compare("`check`", 300, &mut Job::of(msd(worktree, "check")), &mut rev_parse);
    for (what, line, code) in [
        ("`guard`, passing", "cargo test && git commit -am done", 0),
        ("`guard`, denying", "git reset --hard main", 2),
    ] {
        compare(what, 300, &mut hook(worktree, "guard", line, code), &mut rev_parse);
    }
    let mut after_tool = hook(worktree, "hook after-tool", "cargo test", 0);
    compare("The hook after a tool call", 300, &mut after_tool, &mut rev_parse);
    let host = primary.with_file_name("host");
    let fall_behind =
        || Box::new(|| assert!(do_git(&host, &["reset --hard main~10", "status"]) > 0));
    let mut by_hand = Job {
        prepare: fall_behind(),
        ..Job::new(|| do_git(&host, &["status", "merge --ff-only main"]))
    };
    compare(
        "`align`",
        30,
        &mut Job { prepare: fall_behind(), ..Job::of(msd(&host, "align")) },
        &mut by_hand,
    );
    compare("`check`, unassigned", 300, &mut Job::of(msd(&host, "check")), &mut rev_parse);
    // As before any owner's command has run under this policy.
    std::fs::remove_dir_all(primary.join(".git/msd/verified")).unwrap();
    compare(
        "`check`, reading every sidecar",
        100,
        &mut Job::of(msd(worktree, "check")),
        &mut rev_parse,
    );
    compare(
        "`guard`, reading every sidecar",
        100,
        &mut hook(worktree, "guard", "git commit -am done", 0),
        &mut rev_parse,
    );

    do_git(primary, &["worktree remove ../host", "branch -D agent-host"]);
    run(&mut msd(primary, "reap"), 0);
}

fn status(primary: &Path, worktrees: &[PathBuf]) {
    let plain = || {
        let next = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for _ in 0..std::thread::available_parallelism().unwrap().get() {
                scope.spawn(|| {
                    while let Some(worktree) = worktrees.get(next.fetch_add(1, Ordering::Relaxed)) {
                        do_git(worktree, &["status --porcelain"]);
                    }
                });
            }
        });
        do_git(primary, &["for-each-ref --format=%(refname)%(ahead-behind:main) refs/heads"])
    };
    compare(
        "`status`",
        600 / worktrees.len() + 3,
        &mut Job::of(msd(primary, "status")),
        &mut Job::new(plain),
    );
}
